// The items of a launch, which threads share out. An item is a cube, unless the borders between cubes mean nothing.
#pragma once

#include "support/axes.hpp"

namespace cubelet::host {

struct Items {
  std::int64_t cube_width = 1, width = 1;  ///< Of a cube and of an item, along x, in any one measure.
  std::int64_t batch = 1;                  ///< So many in a row are best left to one thread.
  std::int64_t cost = -1;                  ///< Of one, roughly in instructions, or -1 if that is unknown.
  std::int64_t axis = 0;                   ///< Of the launch, which changes places with x.

  /// How many there are on each axis.
  Dim3 grid(Dim3 cubes) const {
    Dim3 items = with_axis_first(cubes, axis);
    if (width != cube_width) items.x = (items.x * cube_width + width - 1) / width;
    return items;
  }
};

}  // namespace cubelet::host
