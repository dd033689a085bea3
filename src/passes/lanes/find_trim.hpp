#pragma once

#include "passes/passes.hpp"

namespace cubelet::passes {

/// The part of each row of fused cubes in which units do anything.
struct Trim {
  Kernel formulas;                             ///< Straight-line, pure, scalar code in the body.
  ir::Value first = ir::none, end = ir::none;  ///< `i64`s of that. Neither is negative.
  bool is_free = false;                        ///< Whether its gangs may start anywhere, and lose nothing by it.
  bool may_repeat = false;                     ///< Whether a unit may run twice, on any two threads.
};

/// For a kernel whose cubes were fused. Nothing unless it guards the end of its rows.
std::optional<Trim> find_trim(const Kernel& kernel);

}  // namespace cubelet::passes
