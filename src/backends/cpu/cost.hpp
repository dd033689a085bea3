#pragma once

#include "emit/llvm/program.hpp"

namespace cubelet::cpu {

/// About how many instructions an item takes, or -1 if that depends on the arguments.
std::int64_t estimate_cost(const Program& program);

}  // namespace cubelet::cpu
