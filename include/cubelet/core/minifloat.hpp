// Floats that only store: those of the OCP 8-bit and Microscaling specifications, and tf32.
#pragma once

#include <cstdint>
#include <cubelet/core/export.hpp>
#include <type_traits>

namespace cubelet {
namespace detail {

CUBELET_API std::uint32_t round_to_minifloat(double value, int exponent_bits, int fraction_bits);
CUBELET_API float widen_minifloat(std::uint32_t bits, int exponent_bits, int fraction_bits);

/// A number becomes the nearest one, ties to even. Beyond the largest, tf32 overflows and the others saturate.
template <int ExponentBits, int FractionBits>
struct Minifloat {
  using Bits = std::conditional_t<(ExponentBits + FractionBits > 8), std::uint32_t, std::uint8_t>;
  Bits bits;

  Minifloat() = default;
  Minifloat(double value) : bits(static_cast<Bits>(round_to_minifloat(value, ExponentBits, FractionBits))) {}
  operator float() const { return widen_minifloat(bits, ExponentBits, FractionBits); }

  static Minifloat from_bits(Bits bits) {
    Minifloat number{};
    number.bits = bits;
    return number;
  }
};

template <class T>
inline constexpr bool is_minifloat = false;
template <int ExponentBits, int FractionBits>
inline constexpr bool is_minifloat<Minifloat<ExponentBits, FractionBits>> = true;

}  // namespace detail

/// fp4, in the low bits of a byte. Up to 6, without NaN or infinity.
using e2m1 = detail::Minifloat<2, 1>;
/// fp6, in the low bits of a byte. Up to 7.5 and 28, without NaN or infinity.
using e2m3 = detail::Minifloat<2, 3>;
using e3m2 = detail::Minifloat<3, 2>;
/// fp8 up to 448, with NaN and without infinity.
using e4m3 = detail::Minifloat<4, 3>;
/// fp8 up to 57344, with NaN and infinity.
using e5m2 = detail::Minifloat<5, 2>;
/// A block's scale: a power of two from 2^-127 to 2^127, or NaN. It has no sign and no zero.
using ue8m0 = detail::Minifloat<8, 0>;
/// A `float` of which only the upper 19 bits count.
using tf32 = detail::Minifloat<8, 10>;

/// Two `e2m1` in a byte, the first in the low half.
struct e2m1x2 {
  std::uint8_t bits;

  e2m1x2() = default;
  e2m1x2(e2m1 first, e2m1 second) : bits(static_cast<std::uint8_t>((first.bits & 15) | second.bits << 4)) {}
  e2m1 operator[](int half) const { return e2m1::from_bits(bits >> (half & 1) * 4 & 15); }
};

}  // namespace cubelet
