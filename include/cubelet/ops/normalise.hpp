// Scaling each line of a tensor by its own statistics.
#pragma once

#include <cubelet/ops/into.hpp>

namespace cubelet {
namespace detail {

enum class Normaliser : std::uint8_t { softmax, layer_norm, rms_norm };

struct NormaliseJob {
  Normaliser kind;
  AnyBuffer x;
  int axis = -1;
  AnyBuffer weight = {}, bias = {};
  double epsilon = 0;
};

CUBELET_API RawBuffer normalise_buffer(const NormaliseJob& job, const Destination& to);

template <class T>
Buffer<T> normalised(const NormaliseJob& job, const Into<T>& into, SourceLine where) {
  static_assert(is_float<T>, "softmax, layer_norm and rms_norm take f16, bf16, float or double.");
  return Buffer<T>(normalise_buffer(job, into.from(where)));
}

}  // namespace detail

namespace ops {

/// `exp(x)` over its sum along the axis. Large values do not overflow.
template <class T>
Buffer<T> softmax(const Buffer<T>& x, int axis = -1, const Into<T>& into = {}, SourceLine where = this_line()) {
  return detail::normalised<T>({detail::Normaliser::softmax, x, axis}, into, where);
}

/// `(x - mean) / sqrt(variance + epsilon) * weight + bias` along the last axis. `weight` and `bias` may be `{}`.
template <class T>
Buffer<T> layer_norm(const Buffer<T>& x, const Buffer<T>& weight = {}, const Buffer<T>& bias = {},
                     double epsilon = 1e-5, const Into<T>& into = {}, SourceLine where = this_line()) {
  return detail::normalised<T>({detail::Normaliser::layer_norm, x, -1, weight, bias, epsilon}, into, where);
}

/// `x / sqrt(mean(x * x) + epsilon) * weight` along the last axis. `weight` may be `{}`.
template <class T>
Buffer<T> rms_norm(const Buffer<T>& x, const Buffer<T>& weight = {}, double epsilon = 1e-5, const Into<T>& into = {},
                   SourceLine where = this_line()) {
  return detail::normalised<T>({detail::Normaliser::rms_norm, x, -1, weight, {}, epsilon}, into, where);
}

}  // namespace ops
}  // namespace cubelet
