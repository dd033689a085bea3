// Runs a grid on the calling thread, each unit as a fiber that goes on until it must wait. So units drift as far apart
// as a GPU may let them, and a mask or a barrier that is wrong shows as a fault.
#pragma once

#include <string>

#include "abi.hpp"

namespace shim {

struct Grid {
  Xyz cube_count, cube_dim;
  unsigned shared_bytes, plane_dim;
};

struct Outcome {
  Fault fault = Fault::none;
  std::string what = {};
};

/// One at a time in a process.
Outcome run_grid(const Kernel& kernel, const Grid& grid, void** arguments);

}  // namespace shim
