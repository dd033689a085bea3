#include "structs.hpp"

#include <cstring>

#include "random.hpp"

namespace cubelet::fuzz {
namespace {

template <class T>
Layout describe(T /*zero*/) {
  Layout layout{detail::element_type<T>(), sizeof(T), {T::fields.begin(), T::fields.end()}, {}};
  for (std::size_t at = 0; at < sizeof(T); at += ir::size_of(layout.fields_and_padding.back().elem)) {
    const auto field = std::ranges::find(T::fields, at, &Field::offset);
    layout.fields_and_padding.push_back(field == T::fields.end() ? Field{Elem::u8, at} : *field);
  }
  return layout;
}

}  // namespace

const Layout& layout_of(std::int64_t number) {
  static const auto all = std::apply([](auto... zero) { return std::array{describe(zero)...}; }, Structs());
  return all.at(number);
}

std::vector<std::uint8_t> random_structs(const Layout& layout, std::int64_t count, std::uint64_t seed) {
  Random random(seed);
  std::vector<std::uint8_t> bytes(count * layout.size);
  for (std::size_t start = 0; start < bytes.size(); start += layout.size) {
    for (const Field& field : layout.fields_and_padding) {
      const ir::Bits bits = random.bits(field.elem);
      std::memcpy(&bytes[start + field.offset], &bits, ir::size_of(field.elem));
    }
  }
  return bytes;
}

}  // namespace cubelet::fuzz
