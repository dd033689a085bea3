// The default key of a tuning, and grids of parameters.
#include <algorithm>
#include <bit>
#include <cubelet/runtime/tunable.hpp>

#include "ir/type.hpp"
#include "support/fail.hpp"

namespace cubelet {

int TuneParameters::operator[](std::string_view name) const {
  for (const auto& [known, value] : values_) {
    if (known == name) return value;
  }
  fail(ErrorKind::argument, {}, "there is no parameter \"{}\" in \"{}\".", name, text());
}

std::string TuneParameters::text() const {
  std::string text;
  for (const auto& [name, value] : values_) text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  return text;
}

namespace detail {
namespace {

constexpr std::size_t max_grid_points = 10'000;

/// "<=4096/16": the power of 2 that it rounds up to, and the largest up to 16 that divides it.
std::string class_of(std::int64_t size) {
  if (size <= 0) return size == 0 ? "0" : "negative";
  const auto bits = static_cast<std::uint64_t>(size);
  return fmt::format("<={}/{}", std::bit_ceil(bits), 1 << std::min(std::countr_zero(bits), 4));
}

}  // namespace

std::vector<TuneParameters> grid_points(const std::vector<TuneAxis>& axes, Location where) {
  std::size_t count = 1;
  for (const TuneAxis& axis : axes) {
    if (axis.values.empty()) fail(ErrorKind::argument, where, "the parameter \"{}\" has no values to try.", axis.name);
    count *= axis.values.size();
    if (count > max_grid_points) fail(ErrorKind::limit, where, "a grid has at most {} candidates.", max_grid_points);
  }
  std::vector<TuneParameters> points;
  for (std::size_t point = 0; point < count; ++point) {
    std::vector<std::pair<std::string, int>> values;
    std::size_t step = count;
    for (const TuneAxis& axis : axes) {
      step /= axis.values.size();
      values.emplace_back(axis.name, axis.values[point / step % axis.values.size()]);
    }
    points.emplace_back(std::move(values));
  }
  return points;
}

void add_to_key(std::string& key, const RawBuffer& buffer, ElementType type) {
  const RawBuffer::Layout& layout = buffer.layout;
  key += fmt::format("{}{}x{}[", key.empty() ? "" : " ", ir::name_of(type.elem), std::max(type.words, layout.width));
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    key += fmt::format("{}{}", axis > 0 ? ", " : "", class_of(layout.shape[axis]));
    if (!layout.contiguous) key += fmt::format(" step {}", class_of(layout.strides[axis]));
  }
  key += ']';
}

void add_to_key(std::string& key, std::int64_t number, bool is_size) {
  key += fmt::format("{}{}", key.empty() ? "" : " ", is_size ? class_of(number) : std::to_string(number));
}

}  // namespace detail
}  // namespace cubelet
