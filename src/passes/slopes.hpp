// How fast integers change with others, as far as sums and products tell. Wrapping is ignored.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::passes {

struct Slope {
  enum Kind : std::uint8_t { number, unknown_number, irregular } kind = number;
  std::int64_t value = 0;

  bool is(std::int64_t wanted) const { return kind == number && value == wanted; }
};

/// The slope of each value with the unit's position on an axis. What comes from a variable is irregular.
std::vector<Slope> slopes_by_unit(const ir::Kernel& kernel, std::uint64_t axis = 0);
/// The same along x as most gangs see it, which lie within one row of a flat position, and meet no clamp.
std::vector<Slope> slopes_within_row(const ir::Kernel& kernel);
/// For each value, whether the units of a row agree on it.
std::vector<bool> find_common_to_row(const ir::Kernel& kernel);
/// The slope of each value with one of the kernel's body, such as a position.
std::vector<Slope> slopes_by(const ir::Kernel& kernel, ir::Value source);
/// The slope of each value with the counter of a `for`.
std::vector<Slope> slopes_by_round(const ir::Kernel& kernel, ir::Value loop);

}  // namespace cubelet::passes
