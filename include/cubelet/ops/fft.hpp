// Discrete Fourier transforms of any length along one axis, with NumPy's signs and scales.
#pragma once

#include <cubelet/ops/complex.hpp>
#include <cubelet/ops/into.hpp>

namespace cubelet {
namespace detail {

enum class Transform : std::uint8_t { fft, ifft, rfft, irfft };

/// `length` counts for `irfft` alone.
CUBELET_API RawBuffer transform_buffer(Transform kind, const RawBuffer& x, int axis, std::int64_t length,
                                       const Destination& to);

template <class T, class Result>
Buffer<Result> transformed(Transform kind, const RawBuffer& x, int axis, std::int64_t length, const Into<Result>& into,
                           SourceLine where) {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>, "A Fourier transform takes float or double.");
  return Buffer<Result>(transform_buffer(kind, x, axis, length, into.from(where, elem_of<T>())));
}

}  // namespace detail

namespace ops {

template <class T>
Buffer<Complex<T>> fft(const Buffer<Complex<T>>& x, int axis = -1, const Into<Complex<T>>& into = {},
                       SourceLine where = this_line()) {
  return detail::transformed<T>(detail::Transform::fft, x.raw(), axis, 0, into, where);
}

/// The inverse, which divides by the length.
template <class T>
Buffer<Complex<T>> ifft(const Buffer<Complex<T>>& x, int axis = -1, const Into<Complex<T>>& into = {},
                        SourceLine where = this_line()) {
  return detail::transformed<T>(detail::Transform::ifft, x.raw(), axis, 0, into, where);
}

/// Of `n` real numbers, the first `n / 2 + 1` coefficients. The others are their conjugates.
template <class T>
Buffer<Complex<T>> rfft(const Buffer<T>& x, int axis = -1, const Into<Complex<T>>& into = {},
                        SourceLine where = this_line()) {
  return detail::transformed<T>(detail::Transform::rfft, x.raw(), axis, 0, into, where);
}

/// The `length` real numbers whose `rfft` is `x`.
template <class T>
Buffer<T> irfft(const Buffer<Complex<T>>& x, std::int64_t length, int axis = -1, const Into<T>& into = {},
                SourceLine where = this_line()) {
  return detail::transformed<T>(detail::Transform::irfft, x.raw(), axis, length, into, where);
}

}  // namespace ops
}  // namespace cubelet
