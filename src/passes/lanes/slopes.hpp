// How fast integers change with others, as far as sums and products tell. Wrapping is ignored.
#pragma once

#include "ir/rewriter.hpp"

namespace cubelet::passes {

struct Slope {
  enum Kind : std::uint8_t { number, unknown_number, irregular } kind = number;
  std::int64_t value = 0;

  bool is(std::int64_t wanted) const { return kind == number && value == wanted; }
};

/// The slope of each value with the unit's position on an axis. What comes from a variable is irregular.
std::vector<Slope> slopes_by_unit(const ir::Kernel& kernel, std::uint64_t axis = 0);
/// The slope of each value with the counter of a `for`.
std::vector<Slope> slopes_by_round(const ir::Kernel& kernel, ir::Value loop);

/// Whether the value follows from positions and arguments alone, or from the values before `start`, in a few steps.
bool is_formula(const ir::Kernel& kernel, ir::Value value, ir::Value start = 0);
/// Whether two values follow in the same way from those before `start`, in a few steps.
bool are_one_formula(const ir::Kernel& kernel, ir::Value first, ir::Value second, ir::Value start);
/// Computes such a value where `start` is.
ir::Value emit_formula(ir::Rewriter& out, ir::Value value, ir::Value start);

/// Which values go into the address of some access.
std::vector<bool> find_address_parts(const ir::Kernel& kernel);
/// An address as something else plus a small number, which may be 0.
std::pair<ir::Value, std::int64_t> split_address(const ir::Kernel& kernel, ir::Value address);
/// Whether an access's guard is just that its address is in its memory.
bool is_own_check(const ir::Kernel& kernel, const ir::Inst& access);

/// Whether its order among the stores matters. What is nested in it does not count.
bool touches_memory(const ir::Kernel& kernel, const ir::Inst& inst);

/// Whether a real loop holds no other, nothing that makes units meet, and no jump.
bool is_plain_loop(const ir::Kernel& kernel, ir::Value loop);

/// Emits a round of `loop` in which a flat cube's units take the positions from `first` on, as far as `end`, and then
/// wait for each other. `first` is not negative, and is below `end`.
void emit_round_of_cube(ir::Rewriter& out, ir::Value loop, ir::Value first, ir::Value end);

}  // namespace cubelet::passes
