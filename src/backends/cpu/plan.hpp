// The passes that a kernel goes through for a CPU, and the choices made on the way.
#pragma once

#include "emit/llvm/module.hpp"

namespace cubelet::cpu {

/// `kernel` is what `to_ir` gives.
Program plan_program(const ir::Kernel& kernel, const Target& target);

/// What `Object::cube_cost` holds.
std::int64_t estimate_cost(const Cut& cut);

}  // namespace cubelet::cpu
