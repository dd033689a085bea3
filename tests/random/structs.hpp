// The structs that a random program may hold. `(struct n)` chooses one, for all its declarations that have no type.
#pragma once

#include <algorithm>
#include <array>
#include <cubelet/cubelet.hpp>
#include <tuple>
#include <vector>

#include "ir/type.hpp"

namespace cubelet::fuzz {

/// A scalar within an element.
struct Field {
  Elem elem;
  std::size_t offset;
};

/// Has the size and the alignment of a struct with members of these types.
template <class... Members>
struct StructOf {
  static constexpr std::array<Field, sizeof...(Members)> fields = [] {
    std::size_t end = 0;
    const auto next = [&](Elem elem, std::size_t size) {
      end = (end + size - 1) / size * size + size;
      return Field{elem, end - size};
    };
    return std::array{next(detail::elem_of<Members>(), sizeof(Members))...};
  }();

  alignas(std::max(
      {sizeof(Members)...})) std::array<std::byte, fields.back().offset + std::array{sizeof(Members)...}.back()> bytes;
};

/// A struct moves as words of 1, 2 or 4 bytes. These have each, fields both narrower and wider than their words, and
/// padding inside and at the end. The last has more words than any vector has components.
using Structs = std::tuple<
    StructOf<std::int32_t, std::int32_t, std::int32_t, std::int32_t>, StructOf<std::uint8_t, std::int8_t, std::uint8_t>,
    StructOf<std::int16_t, std::uint8_t, f16>, StructOf<float>, StructOf<float, std::uint32_t>,
    StructOf<std::uint8_t, float, std::int16_t, bool>, StructOf<float, float, float, std::int32_t, std::uint16_t>,
    StructOf<std::uint8_t, std::uint8_t, std::uint16_t, std::int32_t>, StructOf<double, std::int32_t, std::int64_t>,
    StructOf<std::int8_t, double, float, std::uint64_t, bf16, double, std::uint32_t, std::int64_t, std::int16_t>>;
inline constexpr std::int64_t struct_count = std::tuple_size_v<Structs>;

/// Calls `use(T())` with one of `Structs`.
template <class Use>
void with_struct(std::int64_t number, Use use) {
  std::int64_t position = 0;
  std::apply([&](auto... zero) { ((position++ == number ? use(zero) : void()), ...); }, Structs());
}

struct Layout {
  detail::ElementType type;
  std::size_t size;
  std::vector<Field> fields;
  std::vector<Field> fields_and_padding;  ///< Each byte of padding is a `u8`.
};

const Layout& layout_of(std::int64_t number);

/// `count` structs whose fields and padding follow from `seed`.
std::vector<std::uint8_t> random_structs(const Layout& layout, std::int64_t count, std::uint64_t seed);

}  // namespace cubelet::fuzz
