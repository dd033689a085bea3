// The lanes of a gang may fall into a few runs, within each of which the addresses are known distances apart. Those of
// `t / 8 * pitch + t % 8` do, and those of `x % 2 * plane + x / 2`.
#pragma once

#include "passes/uniformity.hpp"

namespace cubelet::cpu {

struct Run {
  std::vector<std::int64_t> lanes, offsets;  ///< The offsets count from the first lane's value.

  /// Its scalars among those of the gang, where each lane has so many.
  std::vector<std::int64_t> scalars(int width) const;
};

/// Empty unless the value varies, and has runs of four lanes or more on average.
std::vector<Run> find_runs(const ir::Kernel& kernel, const passes::Uniformity& uniformity, int lanes, ir::Value value);

}  // namespace cubelet::cpu
