#include "passes/matrices/plan.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

namespace {

constexpr int rows_of_a_band = 16, most_rows_of_a_column = 128;

/// Whether several units may run `region` for one element of `covered`.
bool can_be_repeated(const ir::Kernel& kernel, ir::RegionId region, Value covered) {
  bool can = true;
  walk(kernel, region, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    const ir::Effect effect = ir::info(inst.op).effect;
    can = can && effect != ir::Effect::write && effect != ir::Effect::output &&
          (inst.op != Op::matrix_set || inst.operands[0] == covered) &&
          (inst.op != Op::call || can_be_repeated(kernel, kernel.functions[inst.immediate].body, ir::none));
  });
  return can;
}

}  // namespace

MatrixPlan::MatrixPlan(const ir::Kernel& kernel, IsNative has_product, bool keeps_rows)
    : kernel_(kernel), is_native_(std::move(has_product)) {
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if ((inst.op == Op::matrix_mma || ir::TileProduct::is(inst)) && is_native(inst)) choose_homes(inst);
  });
  if (is_empty()) return;
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (inst.op == Op::matrix_mma && !is_native(inst)) {
      for (const Value matrix : inst.operands) homes_[matrix] = Home::portable;
    }
    if (inst.op != Op::matrix || !keeps_rows || ir::size_of(inst.type.elem) != 4) return;
    const ir::MatrixShape shape = shape_of(kernel, value);
    if (!shape.of_cube && shape.columns == 1 && shape.rows % rows_of_a_band == 0 && shape.rows <= most_rows_of_a_column)
      homes_[value] = Home::registers;
  });
  for (bool changed = true; changed;) {
    changed = evict(ir::Kernel::body, ir::none);
    for (const ir::Function& function : kernel.functions) changed |= evict(function.body, ir::none);
  }
}

/// A factor that has two roles keeps the first, and is copied for the other.
void MatrixPlan::choose_homes(const ir::Inst& product) {
  homes_.emplace(product.operands[0], Home::registers);
  if (product.op == Op::each) {
    if (!ir::TileProduct::of(kernel_, product).left.is_held()) return;
    const Value left = ir::find_other_matrix(kernel_, product);
    homes_.emplace(left, Home::registers);
    held_.insert(left);
    return;
  }
  for (const auto& [factor, role] : {std::pair(product.operands[1], Home::left), {product.operands[2], Home::right}}) {
    Home& home = homes_.emplace(factor, role).first->second;
    if (home == Home::registers) home = role;
  }
}

bool MatrixPlan::evict(ir::RegionId region, Value exempt) {
  bool changed = false;
  for (const Value value : kernel_.regions[region]) {
    const ir::Inst& inst = kernel_[value];
    if (ir::TileProduct::is(inst) && is_native(inst)) continue;
    const bool is_access = inst.op == Op::matrix_get || inst.op == Op::matrix_set;
    Value reduced = exempt;
    if ((is_access || inst.op == Op::each) && home_of(inst.operands[0]) == Home::registers) {
      const Value matrix = inst.operands[0];
      if (is_access ? matrix != exempt && !is_at_own_element(inst)
                    : shape_of(kernel_, matrix).columns == 1 && !can_be_repeated(kernel_, inst.regions[0], matrix)) {
        homes_[matrix] = Home::portable;
        changed = true;
      } else if (const auto reduction = ir::RowReduction::of(kernel_, inst)) {
        reduced = reduction->whole;
      }
    }
    for (int i = 0; i < ir::region_count(inst.op); ++i) changed |= evict(inst.regions[i], reduced);
  }
  return changed;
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
  if (row.op != Op::each_row) return false;
  const Value covered = kernel_[row.operands[0]].operands[0];
  const ir::MatrixShape own = shape_of(kernel_, access.operands[0]), other = shape_of(kernel_, covered);
  const bool is_here = column.op == Op::each_column && own.immediate() == other.immediate();
  if (own.columns > 1) return is_here;
  return home_of(covered) == Home::registers && !other.of_cube && own.rows == other.rows &&
         (is_here || (access.op == Op::matrix_get && kernel_.constant(access.operands[2]) == 0));
}

}  // namespace cubelet::passes
