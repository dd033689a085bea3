#include "passes/matrices/plan.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

MatrixPlan::MatrixPlan(const ir::Kernel& kernel, IsNative has_product)
    : kernel_(kernel), is_native_(std::move(has_product)) {
  // A factor that has two roles keeps the first, and is copied for the other.
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if ((inst.op != Op::matrix_mma && !ir::TileProduct::is(inst)) || !is_native(inst)) return;
    homes_.emplace(inst.operands[0], Home::registers);
    if (inst.op == Op::each) return;
    for (const auto& [factor, role] : {std::pair(inst.operands[1], Home::left), {inst.operands[2], Home::right}}) {
      Home& home = homes_.emplace(factor, role).first->second;
      if (home == Home::registers) home = role;
    }
  });
  if (is_empty()) return;
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (inst.op == Op::matrix_mma && !is_native(inst)) {
      for (const Value matrix : inst.operands) homes_[matrix] = Home::portable;
    }
    const bool is_access = inst.op == Op::matrix_get || inst.op == Op::matrix_set;
    if (is_access && home_of(inst.operands[0]) == Home::registers && !is_at_own_element(inst)) {
      homes_[inst.operands[0]] = Home::portable;
    }
  });
}

Home MatrixPlan::home_of(Value matrix) const {
  const auto found = homes_.find(matrix);
  return found == homes_.end() ? Home::portable : found->second;
}

bool MatrixPlan::follows_fragments(Value each) const {
  bool found = home_of(kernel_[each].operands[0]) == Home::registers;
  walk(kernel_, kernel_[each].regions[0], [&](Value value) {
    for (const Value operand : kernel_[value].operands) found = found || home_of(operand) == Home::registers;
  });
  return found;
}

bool MatrixPlan::is_at_own_element(const ir::Inst& access) const {
  const ir::Inst &row = kernel_[access.operands[1]], &column = kernel_[access.operands[2]];
  if (row.op != Op::each_row || column.op != Op::each_column) return false;
  const Value covered = kernel_[row.operands[0]].operands[0];
  return kernel_[covered].immediate == kernel_[access.operands[0]].immediate;
}

}  // namespace cubelet::passes
