#pragma once

#include "passes/launch_test.hpp"

namespace cubelet::passes {

/// The grid of two axes that stands in for a flat one.
struct Regrid {
  LaunchTest columns, rows;  ///< Of cubes. There are no columns if the launch must stay flat.

  /// What the kernel is to see as `cube_count`. Its z is the x of the launch, and no cube lies along it.
  std::optional<Dim3> cube_count(std::span<const std::uint64_t> info, Dim3 launched) const;
};

struct Unflattened {
  Kernel kernel;
  Regrid regrid;
};

/// Beyond these, a launch stays flat.
struct RowLimits {
  std::int64_t shortest_row = 1;
  /// Units, in rows that are no multiple of 16, unless a remainder is split again.
  std::int64_t most_unaligned = INT64_MAX;
};

/// For a kernel that was optimised, and takes its position apart.
std::optional<Unflattened> unflatten_grid(const Kernel& kernel, RowLimits limits);

}  // namespace cubelet::passes
