#pragma once

#include <cstdint>

namespace cubelet::cpu {

/// Who will launch a compiled kernel.
enum class Use : std::uint8_t {
  exported,          ///< Any program, which gives it only its arguments.
  any_launch,        ///< The runtime, which also looks after its tallies.
  regridded_launch,  ///< The same, on the grid of the kernel's `Regrid`, if it has one.
  tested_launch,     ///< The same, after it has made the kernel's launch test, if it has one.
};

}  // namespace cubelet::cpu
