// Floats in few bits, with a scale for each block.
#pragma once

#include <cubelet/ops/into.hpp>

namespace cubelet {
namespace ops {

/// What a quantised number is kept as. The integers are symmetric: up to 127, 7 and 1 in size.
enum class Code : std::uint8_t { int8, int4, int2, e4m3, e5m2, e2m1 };

struct Quantisation {
  Code code = Code::int8;
  /// How many neighbours along the last axis share a scale. With 0, the whole tensor does.
  std::int64_t block = 0;

  bool operator==(const Quantisation&) const = default;
};

/// A tensor whose elements are each a code times a scale. It can be put together from buffers that were stored.
struct Quantised {
  Quantisation format;
  Shape shape;
  /// Of that shape, but that the last axis counts bytes. Neighbours share a byte, the first in the lowest bits.
  Buffer<std::uint8_t> codes;
  /// Of that shape, but that the last axis counts blocks; or of rank 0.
  Buffer<float> scales;
  bool is_transposed = false;

  /// The same with its last two axes exchanged, as for weights whose blocks lie along the depth of a product.
  Quantised transposed() const { return {format, shape, codes, scales, !is_transposed}; }
};

}  // namespace ops

namespace detail {
CUBELET_API ops::Quantised quantise_buffer(const AnyBuffer& x, const ops::Quantisation& format,
                                           const Destination& codes, const Destination& scales);
CUBELET_API RawBuffer dequantise_buffer(const ops::Quantised& x, const Destination& to);
}  // namespace detail

namespace ops {

/// Scales each block so that its largest number becomes the largest code, and rounds to the nearest.
template <class T>
Quantised quantise(const Buffer<T>& x, const Quantisation& format = {}, const Into<std::uint8_t>& into_codes = {},
                   const Into<float>& into_scales = {}, SourceLine where = this_line()) {
  static_assert(detail::is_float<T>, "quantise takes f16, bf16, float or double.");
  return detail::quantise_buffer(x, format, into_codes.from(where), into_scales.from(where));
}

/// Each code times its scale.
template <class T = float>
Buffer<T> dequantise(const Quantised& x, const Into<T>& into = {}, SourceLine where = this_line()) {
  static_assert(detail::is_float<T>, "dequantise gives f16, bf16, float or double.");
  return Buffer<T>(detail::dequantise_buffer(x, into.from(where)));
}

}  // namespace ops
}  // namespace cubelet
