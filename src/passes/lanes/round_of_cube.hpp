#pragma once

#include "ir/rewriter.hpp"

namespace cubelet::passes {

/// Emits a round of `loop` in which a flat cube's units take the positions from `first` on, as far as `end`, and then
/// wait for each other. `first` is not negative, and is below `end`.
void emit_round_of_cube(ir::Rewriter& out, ir::Value loop, ir::Value first, ir::Value end);

}  // namespace cubelet::passes
