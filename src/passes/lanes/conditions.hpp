// What a compiled kernel takes for granted of its launches.
#pragma once

#include "passes/lanes/unflatten_grid.hpp"

namespace cubelet::passes {

/// A launch must meet those of these that there are, in this order.
struct Conditions {
  std::optional<LaunchTest> premise = {};       ///< That the sizes are what they nearly always are.
  std::optional<LaunchTest> whole_pixels = {};  ///< The same, but an image of odd width may well fail it.
  std::optional<Regrid> regrid = {};
  std::optional<LaunchTest> in_range = {};  ///< Stands in for bounds checks. It sees the grid that `regrid` gives.

  bool are_none() const { return !premise && !whole_pixels && !regrid && !in_range; }
};

}  // namespace cubelet::passes
