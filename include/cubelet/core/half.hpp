#pragma once

#include <cstdint>
#include <cubelet/core/export.hpp>

namespace cubelet {
namespace detail {

CUBELET_API std::uint16_t round_to_half(double value, int exponent_bits);
CUBELET_API float widen_half(std::uint16_t bits, int exponent_bits);

/// A 16-bit float on the host. It only stores: arithmetic goes through `float`.
template <int ExponentBits>
struct Half {
  std::uint16_t bits;

  Half() = default;
  Half(double value) : bits(round_to_half(value, ExponentBits)) {}
  operator float() const { return widen_half(bits, ExponentBits); }

  static Half from_bits(std::uint16_t bits) {
    Half half{};
    half.bits = bits;
    return half;
  }
};

}  // namespace detail

/// IEEE binary16.
using f16 = detail::Half<5>;
/// The upper half of a `float`.
using bf16 = detail::Half<8>;

}  // namespace cubelet
