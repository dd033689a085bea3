// The types of IR values, and their constants as bits.
#pragma once

#include <cstdint>
#include <cubelet/core/elem.hpp>
#include <string>
#include <string_view>

namespace cubelet::ir {

/// A scalar (width 1) or a vector. Width 0 is "no value".
struct Type {
  Elem elem = Elem::boolean;
  std::uint8_t width = 0;

  constexpr Type() = default;
  constexpr Type(Elem scalar, int components = 1) : elem(scalar), width(static_cast<std::uint8_t>(components)) {}
  constexpr bool is_void() const { return width == 0; }
  constexpr Type scalar() const { return {elem}; }
  constexpr Type with(Elem other) const { return {other, width}; }
  bool operator==(const Type&) const = default;
};

constexpr bool is_float(Elem elem) { return elem >= Elem::e2m1 && elem <= Elem::f64; }
/// A float that is only moved and converted.
constexpr bool is_minifloat(Elem elem) { return (elem >= Elem::e2m1 && elem <= Elem::ue8m0) || elem == Elem::tf32; }
constexpr bool is_signed(Elem elem) { return elem == Elem::index || (elem >= Elem::i8 && elem <= Elem::i64); }
constexpr bool is_unsigned(Elem elem) { return elem >= Elem::u8 && elem <= Elem::u64; }
constexpr bool is_integer(Elem elem) { return is_signed(elem) || is_unsigned(elem); }

/// Bytes in memory. `index` counts as 8 until `resolve_index` has replaced it, and a bool is one byte, 0 or 1.
constexpr int size_of(Elem elem) {
  constexpr int sizes[] = {8, 1, 1, 1, 1, 1, 1, 2, 2, 4, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};
  return sizes[static_cast<int>(elem)];
}
constexpr int size_of(Type type) { return size_of(type.elem) * type.width; }
constexpr int bits_of(Elem elem) { return elem == Elem::boolean ? 1 : size_of(elem) * 8; }

constexpr Elem unsigned_of_size(int bytes) {
  return bytes == 1 ? Elem::u8 : bytes == 2 ? Elem::u16 : bytes == 4 ? Elem::u32 : Elem::u64;
}
constexpr Elem signed_of_size(int bytes) {
  return bytes == 1 ? Elem::i8 : bytes == 2 ? Elem::i16 : bytes == 4 ? Elem::i32 : Elem::i64;
}
/// What the legaliser leaves of a type: of a minifloat, its bits.
constexpr Elem erased(Elem elem) { return is_minifloat(elem) ? unsigned_of_size(size_of(elem)) : elem; }
constexpr Elem index_elem(AddressType address_type) { return address_type == AddressType::u32 ? Elem::i32 : Elem::i64; }

std::string_view name_of(Elem elem);
/// "f32", or "f32x4".
std::string name_of(Type type);

/// One scalar as it lies in memory, with zeros above it.
using Bits = std::uint64_t;

constexpr Bits all_ones(Elem elem) { return ~Bits{0} >> (64 - bits_of(elem)); }
constexpr Bits from_integer(Elem elem, std::int64_t value) { return static_cast<Bits>(value) & all_ones(elem); }
/// Extends by the sign if `elem` has one. A large u64 comes out negative.
constexpr std::int64_t to_integer(Elem elem, Bits bits) {
  const int unused = is_signed(elem) ? 64 - bits_of(elem) : 0;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}
/// Rounds to the nearest `elem`, ties to even. The minifloats of one byte saturate.
Bits from_double(Elem elem, double value);
double to_double(Elem elem, Bits bits);
/// The shortest decimal that reads back as the same number.
std::string to_string(Elem elem, Bits bits);

}  // namespace cubelet::ir
