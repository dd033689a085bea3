// The problems of the wide benchmark. Every contestant's kernel takes the buffers and then the numbers, in this order.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace wide {

enum class Element : std::uint8_t { f32, i32, u8 };

struct Data {
  Element element;
  std::vector<std::byte> bytes;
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
  /// `scale` is 1 for the benchmark, and multiplies the amount of data.
  Problem (*make)(double scale);
};

/// Every third is held out: the compiler is never tuned on it.
std::span<const Listing> listings();

/// Throws unless `result` is what plain C++ gives.
void check(const Problem& problem, std::span<const std::byte> result);

}  // namespace wide
