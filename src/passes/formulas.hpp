// Values that can be computed again elsewhere.
#pragma once

#include <functional>

#include "ir/rewriter.hpp"

namespace cubelet::passes {

/// Whether the value follows from positions and arguments alone, or from the values before `start`, in a few steps.
bool is_formula(const ir::Kernel& kernel, ir::Value value, ir::Value start = 0);
/// Whether it follows exactly from the arguments and the grid. A float could round otherwise when it is computed again.
bool is_known_at_launch(const ir::Kernel& kernel, ir::Value value);
/// Whether two values follow in the same way from those before `start`, in a few steps.
bool are_one_formula(const ir::Kernel& kernel, ir::Value first, ir::Value second, ir::Value start);
/// `Inst::natural` only holds where the instruction runs.
enum class Naturals : std::uint8_t { kept, dropped };
/// Computes a value again, from the parts of it for which `known` gives something other than `none`.
ir::Value emit_formula(ir::Rewriter& out, ir::Value value, Naturals naturals,
                       const std::function<ir::Value(ir::Value)>& known);
/// Computes a formula where `start` is.
ir::Value emit_formula(ir::Rewriter& out, ir::Value value, ir::Value start);
/// Computes a value that `is_known_at_launch` from the arguments and the grid.
ir::Value emit_at_launch(ir::Rewriter& out, ir::Value value);
/// Emits a unit's position in the grid, for the cubes of the kernel that is being built.
ir::Value emit_position(ir::Builder& out, int axis);

}  // namespace cubelet::passes
