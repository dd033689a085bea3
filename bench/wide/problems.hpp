// The problems of the wide benchmark. Every contestant's kernel takes the buffers and then the numbers, in this order.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace wide {

enum class Element : std::uint8_t { f16, f32, f64, i16, i32, u8, u16 };

struct Data {
  Element element;
  std::vector<std::byte> bytes;
  int columns = 0;  ///< Of a matrix that Cubelet takes as a `Tensor`.
  int width = 1;    ///< Of elements that it takes as a `Vec`.
};

struct Problem {
  std::vector<Data> buffers;  ///< The last is the result, and starts as zeros.
  std::vector<int> numbers;
  std::array<int, 2> units;      ///< Of the whole grid.
  std::array<int, 2> cube = {};  ///< Zeros if the algorithm leaves it open.
  double tolerance = 0;          ///< A share of the largest result.
  double strays = 0;             ///< The share of results that may differ by more, where rounding decides a branch.
  std::string name = {};
};

struct Listing {
  const char* name;
  bool has_barriers;
  const char* group;  ///< "tuned_on" or "held_out".
  /// `scale` is 1 for the benchmark, and multiplies the amount of data.
  Problem (*make)(double scale);
};

namespace problems {
#define KERNEL(name, has_barriers, group) Problem name(double scale);
#include "list.inc"
#undef KERNEL
}  // namespace problems

std::span<const Listing> listings();

/// Throws unless `result` is what plain C++ gives.
void check(const Problem& problem, std::span<const std::byte> result);

}  // namespace wide
