#pragma once

#include "emit/llvm/module.hpp"

namespace cubelet::cpu {

/// About how many instructions a cube takes, or -1 if that depends on the arguments.
std::int64_t estimate_cost(const Cut& cut);

}  // namespace cubelet::cpu
