// The kinds of element types, and the types that kernels compute in.
#pragma once

#include "support/with_type.hpp"

namespace cubelet::library {

constexpr bool is_real(Elem elem) { return elem >= Elem::e2m1 && elem <= Elem::f64; }
constexpr bool is_signed_integer(Elem elem) { return elem >= Elem::i8 && elem <= Elem::i64; }
constexpr bool is_unsigned_integer(Elem elem) { return elem >= Elem::u8 && elem <= Elem::u64; }

inline int bytes_of(Elem elem) {
  int bytes = 0;
  with_type(elem, [&]<class T>() { bytes = sizeof(T); });
  return bytes;
}

/// The type of at least 32 bits in which such elements are computed with.
inline Elem widened(Elem elem) {
  if (bytes_of(elem) == 8) return elem;
  return is_real(elem) ? Elem::f32 : is_unsigned_integer(elem) ? Elem::u32 : Elem::i32;
}

template <class Use>
void with_widened(Elem elem, Use use) {
  among<float, double, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t>(widened(elem), use);
}

template <class Use>
void with_float(Elem elem, Use use) {
  among<float, double>(elem == Elem::f64 ? elem : Elem::f32, use);
}

}  // namespace cubelet::library
