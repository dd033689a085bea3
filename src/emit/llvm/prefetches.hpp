// Which accesses ask for their memory ahead of time. A processor foresees a few long runs, but not far ahead. A cube
// that takes a tile, or goes through a volume or a matrix tile by tile, makes only short ones.
#pragma once

#include <unordered_map>

#include "passes/uniformity.hpp"

namespace cubelet::cpu {

struct Prefetch {
  /// The `for` for whose next round it asks, or the `cube_pos` if it asks for a later cube. With `none`, it asks for
  /// what lies `bytes_ahead` in its run.
  ir::Value counter = ir::none;
  std::int64_t bytes_ahead = 0;
};

/// By the access.
std::unordered_map<ir::Value, Prefetch> find_prefetches(const ir::Kernel& kernel, const passes::Uniformity& uniformity,
                                                        bool is_fused);

}  // namespace cubelet::cpu
