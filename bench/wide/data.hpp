// What problems are made of.
#pragma once

#include <cmath>
#include <type_traits>
#include <utility>

#include "halves.hpp"
#include "problems.hpp"

namespace wide {

template <class T>
constexpr Element element_of() {
  if (std::is_floating_point_v<T>) return sizeof(T) == 8 ? Element::f64 : Element::f32;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? Element::i16 : Element::u16;
  return sizeof(T) == 1 ? Element::u8 : Element::i32;
}

template <class T>
Data as_data(const std::vector<T>& values) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
  return {element_of<T>(), {bytes.begin(), bytes.end()}};
}

/// `value(i)` for each `i` up to `count`.
template <class T>
Data tabulated(int count, const auto& value) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<T>(value(i));
  return as_data(values);
}

/// From `low` up to `high`, the same everywhere.
template <class T>
std::vector<T> numbers(int count, double low, double high) {
  std::vector<T> values(count);
  auto state = static_cast<std::uint64_t>(static_cast<std::int64_t>(count + 1000 * (high + 3 * low + 10)));
  for (T& value : values) {
    state = state * 6364136223846793005 + 1442695040888963407;
    value = static_cast<T>(low + (high - low) * static_cast<double>(state >> 40) / (1 << 24));
  }
  return values;
}

inline Data floats(int count, double low = 0, double high = 1) { return as_data(numbers<float>(count, low, high)); }
inline Data doubles(int count, double low = 0, double high = 1) { return as_data(numbers<double>(count, low, high)); }
inline Data integers(int count, int end) { return as_data(numbers<int>(count, 0, end)); }
inline Data bytes(int count, int end = 256) { return as_data(numbers<std::uint8_t>(count, 0, end)); }
template <class T>
Data zeros(int count) {
  return as_data(std::vector<T>(count));
}

/// Whole multiples of `step`, from `low` up to `high`.
inline Data multiples(int count, double low, double high, double step) {
  const std::vector<double> drawn = numbers<double>(count, low, high);
  return tabulated<float>(count, [&](int i) { return std::floor(drawn[i] / step) * step; });
}

inline Data halves(int count, double low, double high) {
  std::vector<std::uint16_t> bits;
  for (const float value : numbers<float>(count, low, high)) bits.push_back(to_half(value));
  return {Element::f16, as_data(bits).bytes};
}

/// Symmetric matrices, one after another, of numbers from -1 to 1 with `boost` added to the diagonal.
template <class T>
Data dominant(int count, int side, double boost) {
  const std::vector<double> drawn = numbers<double>(count * side * side, -1, 1);
  return tabulated<T>(count * side * side, [&](int i) {
    const int row = i / side % side, column = i % side;
    return row == column ? drawn[i] + boost : drawn[row < column ? i : i + (column - row) * (side - 1)];
  });
}

/// Where each node's neighbours start, and the neighbours. Most nodes have a few, and some have up to 40.
inline std::pair<Data, Data> graph(int nodes) {
  std::vector<int> starts = {0};
  for (const double drawn : numbers<double>(nodes, 0, 1))
    starts.push_back(starts.back() + static_cast<int>(2 / (0.05 + drawn)));
  return {as_data(starts), integers(starts.back(), nodes)};
}

inline Data matrix(Data data, int columns) {
  data.columns = columns;
  return data;
}

inline Data in_pairs(Data data) {
  data.width = 2;
  return data;
}

inline Data in_fours(Data data) {
  data.width = 4;
  return data;
}

/// `full * scale`, rounded up to a multiple.
inline int scaled(int full, double scale, int multiple = 1) {
  return (static_cast<int>(full * scale) + multiple) / multiple * multiple;
}

/// Enough units for `count`, in whole cubes.
inline int covering(int count, int cube) { return (count + cube - 1) / cube * cube; }

/// With enough cubes of a given size for the units.
inline Problem in_cubes(std::vector<Data> buffers, std::vector<int> numbers, std::array<int, 2> units,
                        std::array<int, 2> cube, double tolerance = 0, double strays = 0) {
  return {std::move(buffers),
          std::move(numbers),
          {covering(units[0], cube[0]), covering(units[1], cube[1])},
          cube,
          tolerance,
          strays};
}

inline constexpr double rounding = 2e-5;

}  // namespace wide
