#pragma once

#include "ops/window.hpp"

namespace cubelet::library {

/// Queues a convolution whose groups each have one input channel, if the device is a CPU and the shapes suit. Says
/// whether it did. The window is small and has two axes, which are merged in `filters`.
bool convolve_in_bands(const Call& call, Elem sum, const AnyBuffer& x, const AnyBuffer& filters, const AnyBuffer& bias,
                       const AnyBuffer& out, const Window& window);

}  // namespace cubelet::library
