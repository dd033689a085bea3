#include "passes/uses.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

std::vector<int> count_uses(const ir::Kernel& kernel) {
  std::vector<int> uses(kernel.insts.size());
  walk(kernel, [&](Value value) {
    for (const Value used : kernel[value].operands) ++uses[used];
  });
  for (const ir::Function& function : kernel.functions) {
    if (function.result != ir::none) ++uses[function.result];
  }
  return uses;
}

std::vector<bool> find_used(const ir::Kernel& kernel) {
  const std::vector<int> uses = count_uses(kernel);
  return {uses.begin(), uses.end()};
}

std::vector<int> count_sets(const ir::Kernel& kernel) {
  std::vector<int> sets(kernel.insts.size());
  walk(kernel, [&](Value value) {
    if (kernel[value].op == Op::set) ++sets[kernel[value].operands[0]];
  });
  return sets;
}

std::vector<bool> find_needed(const ir::Kernel& kernel, Value result) {
  std::vector<bool> needed(kernel.insts.size());
  needed[result] = true;
  for (Value value = result + 1; value-- > 0;) {
    for (const Value operand : kernel[value].operands) needed[operand] = needed[operand] || needed[value];
  }
  return needed;
}

std::vector<Value> find_last_uses(const ir::Kernel& kernel) {
  std::vector<Value> last_uses(kernel.insts.size());
  walk(kernel, [&](Value value) {
    for (const Value used : kernel[value].operands) last_uses[used] = value;
  });
  for (const ir::Function& function : kernel.functions) {
    if (function.result != ir::none) last_uses[function.result] = ir::none;
  }
  return last_uses;
}

Value truth_of(const ir::Kernel& kernel, const ir::Inst& inst) {
  return inst.op == Op::convert && kernel.type_of(inst.operands[0]).elem == Elem::boolean ? inst.operands[0] : ir::none;
}

}  // namespace cubelet::passes
