// The order of keys, for sorting and selecting them a digit at a time.
#pragma once

#include "ops/any_tensor.hpp"

namespace cubelet::library {

inline constexpr int digit_bits = 8, digits = 1 << digit_bits;

/// How the bits of a key map to unsigned numbers in the wanted order.
struct Order {
  Elem elem;
  bool descending;

  bool operator==(const Order&) const = default;

  template <class Bits>
  Var<Bits> rank_of(const Var<Bits>& key) const {
    const Bits sign = Bits{1} << (8 * bytes_of(elem) - 1), all = sign | (sign - 1);
    Var<Bits> rank = is_signed_integer(elem) ? key ^ sign : key;
    if (is_real(elem)) {
      const int fraction_bits = elem == Elem::f16 ? 10 : elem == Elem::bf16 ? 7 : elem == Elem::f32 ? 23 : 52;
      const auto infinity = static_cast<Bits>(std::uint64_t{sign - 1} >> fraction_bits << fraction_bits);
      const Var<Bits> magnitude = key & (sign - 1);
      rank = select(magnitude > infinity, all, select(key < sign, sign + magnitude, sign - magnitude));
    }
    return descending ? rank ^ all : rank;
  }
};

template <class Bits>
Index digit_of(const Order& order, const Var<Bits>& key, const U32& shift) {
  return Index((order.rank_of(key) >> Var<Bits>(shift)) & (digits - 1));
}

}  // namespace cubelet::library
