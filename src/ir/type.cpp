#include "ir/type.hpp"

#include <fmt/core.h>

#include <bit>
#include <ostream>

#include "support/minifloat.hpp"

namespace cubelet {
namespace ir {
namespace {

detail::MinifloatFormat format_of(Elem minifloat) {
  constexpr detail::MinifloatFormat bytes[] = {{2, 1}, {2, 3}, {3, 2}, {4, 3}, {5, 2}, {8, 0}};
  if (minifloat == Elem::tf32) return {8, 10};
  return bytes[static_cast<int>(minifloat) - static_cast<int>(Elem::e2m1)];
}

}  // namespace

std::string_view name_of(Elem elem) {
  constexpr std::string_view names[] = {"index", "e2m1", "e2m3", "e3m2", "e4m3", "e5m2", "ue8m0",
                                        "f16",   "bf16", "tf32", "f32",  "f64",  "i8",   "i16",
                                        "i32",   "i64",  "u8",   "u16",  "u32",  "u64",  "bool"};
  return names[static_cast<int>(elem)];
}

std::string name_of(Type type) {
  if (type.is_void()) return "void";
  return type.width == 1 ? std::string(name_of(type.elem)) : fmt::format("{}x{}", name_of(type.elem), type.width);
}

Bits from_double(Elem elem, double value) {
  if (is_minifloat(elem)) {
    const auto [exponent_bits, fraction_bits] = format_of(elem);
    return detail::round_to_minifloat(value, exponent_bits, fraction_bits);
  }
  switch (elem) {
    case Elem::f16:
      return f16(value).bits;
    case Elem::bf16:
      return bf16(value).bits;
    case Elem::f32:
      return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    default:
      return std::bit_cast<Bits>(value);
  }
}

double to_double(Elem elem, Bits bits) {
  if (is_minifloat(elem)) {
    const auto [exponent_bits, fraction_bits] = format_of(elem);
    return detail::widen_minifloat(static_cast<std::uint32_t>(bits), exponent_bits, fraction_bits);
  }
  switch (elem) {
    case Elem::f16:
      return f16::from_bits(static_cast<std::uint16_t>(bits));
    case Elem::bf16:
      return bf16::from_bits(static_cast<std::uint16_t>(bits));
    case Elem::f32:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    default:
      return std::bit_cast<double>(bits);
  }
}

std::string to_string(Elem elem, Bits bits) {
  if (elem == Elem::boolean) return bits != 0 ? "true" : "false";
  if (is_signed(elem)) return std::to_string(to_integer(elem, bits));
  if (is_unsigned(elem)) return std::to_string(bits);
  const double value = to_double(elem, bits);
  return elem == Elem::f64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
}

}  // namespace ir

std::ostream& operator<<(std::ostream& out, Elem elem) { return out << ir::name_of(elem); }

}  // namespace cubelet
