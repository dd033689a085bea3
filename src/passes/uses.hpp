// Which values a kernel computes from which.
#pragma once

#include <algorithm>

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// For each value, whether `test(inst)` holds for it or for one that it is computed from. Variables are not followed.
template <class Test>
std::vector<bool> find_derived(const ir::Kernel& kernel, Test test) {
  std::vector<bool> derived(kernel.insts.size());
  walk(kernel, [&](ir::Value value) {
    const ir::Inst& inst = kernel[value];
    derived[value] = test(inst) || std::ranges::any_of(inst.operands, [&](ir::Value used) { return derived[used]; });
  });
  return derived;
}

/// For each value, whether it is an operand or the result of a function.
std::vector<bool> find_used(const ir::Kernel& kernel);

/// For each value, how often it is one.
std::vector<int> count_uses(const ir::Kernel& kernel);

/// For each variable, how many `set`s it has.
std::vector<int> count_sets(const ir::Kernel& kernel);

/// For each value of straight-line code, whether it is `result` or goes into it.
std::vector<bool> find_needed(const ir::Kernel& kernel, ir::Value result);

/// For each value, its last user: 0 if it has none, and `none` for the result of a function.
std::vector<ir::Value> find_last_uses(const ir::Kernel& kernel);

/// The bool that a value is converted from, or `none`.
ir::Value truth_of(const ir::Kernel& kernel, const ir::Inst& inst);

}  // namespace cubelet::passes
