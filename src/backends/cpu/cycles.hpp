// A rough time for a cube, by which two ways to cut one kernel can be compared.
#pragma once

#include "emit/llvm/program.hpp"
#include "emit/llvm/target.hpp"

namespace cubelet::cpu {

struct Cycles {
  double all = 0;
  double scattered = 0;  ///< The part that goes to moving lanes of shared memory one by one, or shuffling them.
};

/// A loop of unknown length counts as a short one.
Cycles estimate_cycles(const Cut& cut, const Target& target);

}  // namespace cubelet::cpu
