#pragma once

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// Whether it is a `for` with a step of 1, which the lanes may start at different places.
inline bool may_start_ragged(const ir::Kernel& kernel, const ir::Inst& inst) {
  return inst.op == ir::Op::for_ && !kernel.constant(inst.operands[0]) && kernel.constant(inst.operands[2]) == 1;
}

}  // namespace cubelet::passes
