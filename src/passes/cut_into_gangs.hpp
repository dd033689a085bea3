#pragma once

#include "passes/gang_loop.hpp"

namespace cubelet::passes {

/// Turns the code of one unit into the code of one cube for one thread, whose SIMD lanes run `lanes` units at a time: a
/// gang. The result has `lane` in place of `unit_pos`, and no barrier, `cube_` operation, `return` or local memory.
/// A kernel that `needs_planes_in_turn` must be given the width of a plane.
/// A kernel whose cubes were fused runs a `Span` of that `shape`, which must not be `overlapped` if it has barriers.
ir::Kernel cut_into_gangs(const ir::Kernel& kernel, int lanes, SpanShape shape = {});

}  // namespace cubelet::passes
