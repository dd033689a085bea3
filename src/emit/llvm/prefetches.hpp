// Which accesses ask for their memory ahead of time. A processor foresees long runs, and a cube that takes a tile,
// or goes through a volume or a matrix tile by tile, makes only short ones.
#pragma once

#include <unordered_map>

#include "passes/uniformity.hpp"

namespace cubelet::cpu {

/// For each such access, the `for` for whose next round it asks, or the `cube_pos` if it asks for a later cube.
/// Fused cubes make runs that are long enough, unless they fill a volume layer by layer.
std::unordered_map<ir::Value, ir::Value> find_prefetches(const ir::Kernel& kernel, const passes::Uniformity& uniformity,
                                                         bool is_fused);

}  // namespace cubelet::cpu
