#pragma once

#include <cstdint>

namespace cubelet::cpu {

/// Who will launch a compiled kernel.
enum class Use : std::uint8_t {
  exported,       ///< Any program, which gives it only its arguments.
  any_launch,     ///< The runtime, which also looks after its tallies.
  sized_launch,   ///< The same, if the kernel's premise holds, and on the grid of its `Regrid`.
  tested_launch,  ///< The same, where a test of the launch may also stand in for the bounds checks.
  usual_launch,   ///< The same, where its sizes are also whole pixels.
};

}  // namespace cubelet::cpu
