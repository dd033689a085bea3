#pragma once

#include "passes/passes.hpp"

namespace cubelet::passes {

/// The rounds of a kernel that is one grid-stride loop.
struct Strides {
  struct End {
    ir::Kernel formula;  ///< Straight-line, pure, scalar code in the body.
    ir::Value value;     ///< An `Index` of that.
  };

  ir::Value loop;  ///< Over x, in the kernel as it was.
  End units;
  /// If there is a loop over y around it, the end of that. Its counter is then the kernel's `cube_pos` on y.
  std::optional<End> rows = {};
  std::int64_t cube_height = 1;  ///< As it is launched.
  bool has_all_axes = false;     ///< Otherwise each row of the grid has all the rounds.
  bool are_free = false;         ///< Whether they may run in any order. Otherwise those of one unit must keep theirs.
};

/// Whether it asks if the loop has a round, as a load does that was moved out of it.
inline bool tests_first_round(const ir::Inst& inst, const ir::Inst& loop) {
  return inst.op == ir::Op::lt && inst.operands[0] == loop.operands[0] && inst.operands[1] == loop.operands[1];
}

/// For a kernel that was optimised.
std::optional<Strides> find_strides(const ir::Kernel& kernel);

/// Rewrites such a kernel as one round, whose counter is `absolute_pos`, as if its cubes were one unit
/// wide and had been fused. Or does nothing.
std::optional<Strides> make_rounds_units(ir::Kernel& kernel);

}  // namespace cubelet::passes
