// The ways in which a kernel takes a flat position apart.
#pragma once

#include "passes/guards.hpp"
#include "passes/passes.hpp"

namespace cubelet::passes {

/// A quotient or a remainder.
struct Split {
  enum Spelling : std::uint8_t { divisor, bits, mask };

  ir::Value dividend, by;
  Spelling spelling;
  bool is_remainder;
};

std::optional<Split> as_split(const Kernel& kernel, const ir::Inst& inst);
/// The divisor, if it is a constant.
std::optional<ir::Bits> known_size(const Kernel& kernel, const Split& split);

/// Whether it converts an `Index` that is not negative without changing it.
bool keeps_position(const Kernel& kernel, const ir::Inst& inst);

/// Whether a value is one of a kernel's `guards`, and holds something below a size that is known at the launch.
bool ends_grid(const Kernel& kernel, std::span<const Term> guards, ir::Value value);

/// The kernel for a grid that has only one row of cubes.
Kernel on_one_axis(const Kernel& kernel);

}  // namespace cubelet::passes
