#pragma once

#include <cubelet/core/settings.hpp>

namespace cubelet {

/// With x and that axis exchanged.
inline Dim3 with_axis_first(Dim3 dim, std::int64_t axis) {
  return axis == 0 ? dim : axis == 1 ? Dim3(dim.y, dim.x, dim.z) : Dim3(dim.z, dim.y, dim.x);
}

}  // namespace cubelet
