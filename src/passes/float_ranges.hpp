// What values a `float` or a `double` can have, as far as clamps and the branches around it tell.
#pragma once

#include <cmath>

#include "passes/ranges.hpp"

namespace cubelet::passes {

struct FloatRange {
  double low = -HUGE_VAL, high = HUGE_VAL;
  bool may_be_nan = true;
};

struct FloatOperands {
  FloatRange first = {};
  bool second_may_be_nan = true;
};

/// For each instruction, what its operands are in the units that run it.
std::vector<FloatOperands> find_ranges_of_operands(const ir::Kernel& kernel, Ranges& integers);

}  // namespace cubelet::passes
