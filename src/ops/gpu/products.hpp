// The products that NVIDIA's GPUs do in pipelines. Each gives false, and does nothing, if the device, the types or the
// alignment rule that out.
#pragma once

#include "ops/operands.hpp"
#include "ops/window.hpp"

namespace cubelet::library {

bool multiply_in_pipeline(const Call& call, Operands given);

/// For one group of channels. `bias` need not exist.
bool convolve_in_pipeline(const Call& call, const AnyBuffer& x, const AnyBuffer& weights, const AnyBuffer& bias,
                          const AnyBuffer& out, const Window& window);

}  // namespace cubelet::library
