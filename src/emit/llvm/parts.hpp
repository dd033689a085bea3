// LLVM takes more than linear time over a long function, so a long kernel is emitted as many short ones: its parts.
#pragma once

#include <unordered_map>

#include "ir/kernel.hpp"

namespace cubelet::cpu {

struct Parts {
  /// `result`, unless it is `none`, is used after the kernel's body.
  Parts(const ir::Kernel& kernel, ir::Value result);

  /// By the first instruction of each part, how many of its region it has. No jump leaves a part.
  std::unordered_map<ir::Value, std::size_t> lengths;
  /// The values and variables that are used outside the function that makes them, and so live in memory.
  std::vector<ir::Value> exported;
};

/// Whether each function makes this value for itself, rather than take it from another.
inline bool is_remade(const ir::Inst& inst) { return ir::is_pure(inst.op) && inst.operands.empty(); }

}  // namespace cubelet::cpu
