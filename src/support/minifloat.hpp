// How the floats that only store are encoded.
#pragma once

#include <cstdint>

namespace cubelet::detail {

/// A *magnitude* is the exponent and fraction fields as one number.
struct MinifloatFormat {
  int exponent_bits, fraction_bits;

  constexpr bool is_scale() const { return fraction_bits == 0; }
  /// The unused bits below the fraction.
  constexpr int padding() const { return fraction_bits == 10 ? 13 : 0; }
  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  constexpr std::uint32_t magnitude_mask() const { return (1U << (exponent_bits + fraction_bits)) - 1; }
  constexpr std::uint32_t sign() const { return is_scale() ? 0 : magnitude_mask() + 1; }

  constexpr bool has_nan() const { return exponent_bits >= 4; }
  constexpr std::uint32_t nan() const { return magnitude_mask(); }
  constexpr bool has_infinity() const { return exponent_bits >= 5 && !is_scale(); }
  constexpr std::uint32_t infinity() const { return magnitude_mask() >> fraction_bits << fraction_bits; }
  constexpr bool is_infinity(std::uint32_t magnitude) const { return has_infinity() && magnitude == infinity(); }
  /// What a number becomes that is too large: infinity for tf32, and else the largest finite magnitude.
  constexpr std::uint32_t limit() const {
    if (has_infinity()) return padding() > 0 ? infinity() : infinity() - 1;
    return has_nan() ? nan() - 1 : magnitude_mask();
  }
};

}  // namespace cubelet::detail
