// The items of a launch, which threads share out. An item is a cube, unless the borders between cubes mean nothing.
#pragma once

#include <cubelet/core/settings.hpp>

namespace cubelet::host {

struct Items {
  std::int64_t cube_width = 1, width = 1;  ///< Of a cube and of an item, along x, in any one measure.
  std::int64_t batch = 1;                  ///< So many in a row are best left to one thread.
  std::int64_t cost = -1;                  ///< Of one, roughly in instructions, or -1 if that is unknown.

  std::int64_t in_row(Dim3 cubes) const {
    return width == cube_width ? cubes.x : (cubes.x * cube_width + width - 1) / width;
  }
  std::int64_t in_grid(Dim3 cubes) const { return in_row(cubes) * cubes.y * cubes.z; }
};

}  // namespace cubelet::host
