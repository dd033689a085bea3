// Windows that slide over tensors whose axes are batch, channels, and 1 to 3 spatial ones.
#pragma once

#include <cubelet/ops/matmul.hpp>

namespace cubelet {
namespace ops {

/// Each `Shape` has a number for every spatial axis, or one for all.
struct ConvOptions {
  Shape stride = 1;
  Shape padding = 0;  ///< On both sides.
  Shape dilation = 1;
  int groups = 1;
};

struct PoolOptions {
  Shape size = 2;
  Shape stride = {};  ///< Left empty, it is the size.
  Shape padding = 0;
  Shape dilation = 1;
};

}  // namespace ops

namespace detail {
CUBELET_API RawBuffer convolve(const AnyBuffer& x, const AnyBuffer& weights, const AnyBuffer& bias,
                               const ops::ConvOptions& options, const Destination& to);
CUBELET_API RawBuffer pool(bool averages, const AnyBuffer& x, const ops::PoolOptions& options, const Destination& to);
}  // namespace detail

namespace ops {

/// A convolution as in PyTorch, which does not flip the filter. The axes of `weights` are output channels, the input
/// channels of a group, and the filter's. `bias` has an element for each output channel, or is `{}`.
template <class T>
Buffer<ProductOf<T>> conv(const Buffer<T>& x, const Buffer<T>& weights, const Buffer<ProductOf<T>>& bias = {},
                          const ConvOptions& options = {}, const Into<ProductOf<T>>& into = {},
                          SourceLine where = this_line()) {
  return Buffer<ProductOf<T>>(detail::convolve(x, weights, bias, options, into.from(where)));
}

/// The greatest element of each window, or NaN if it has one. Padding never counts.
template <class T>
Buffer<T> max_pool(const Buffer<T>& x, const PoolOptions& options = {}, const Into<T>& into = {},
                   SourceLine where = this_line()) {
  return Buffer<T>(detail::pool(false, x, options, into.from(where)));
}

/// The mean of each window. Padding counts as zeros.
template <class T>
Buffer<T> average_pool(const Buffer<T>& x, const PoolOptions& options = {}, const Into<T>& into = {},
                       SourceLine where = this_line()) {
  static_assert(detail::is_float<T>, "average_pool takes f16, bf16, float or double.");
  return Buffer<T>(detail::pool(true, x, options, into.from(where)));
}

}  // namespace ops
}  // namespace cubelet
