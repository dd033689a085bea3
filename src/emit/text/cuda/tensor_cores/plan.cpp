#include "emit/text/cuda/tensor_cores/plan.hpp"

#include <tuple>

namespace cubelet::text {
namespace {

using ir::Op;
using ir::Value;

/// A unit has 255 registers, so a larger sum would only be spilled.
constexpr int most_registers = 256;

bool is_byte(Elem elem) { return elem == Elem::i8 || elem == Elem::u8; }
bool is_fp8(Elem elem) { return elem == Elem::e4m3 || elem == Elem::e5m2; }

bool multiplies(int architecture, Elem left, Elem right) {
  if (is_byte(left) && is_byte(right)) return true;
  if (is_fp8(left) && is_fp8(right)) return architecture >= 89;
  return left == right && (left == Elem::f16 || ((left == Elem::bf16 || left == Elem::tf32) && architecture >= 80));
}

}  // namespace

std::optional<FragmentLayout> choose_layout(const ir::Kernel& kernel, ir::MatrixShape shape, TensorCores cores) {
  if (shape.rows % 16 != 0 || shape.columns % 8 != 0) return std::nullopt;
  // A last warp that is not whole stays idle.
  const int warps = shape.of_cube ? static_cast<int>(kernel.settings.cube_dim.product()) / warp_units : 1;
  const int all_bands = shape.rows / 16, all_across = shape.columns / 8;

  // Then the most warps, and then the fewest bytes read from shared memory.
  const auto merit = [](const FragmentLayout& layout) {
    const int reads = layout.in_groups ? layout.bands * (8 + layout.run) : 2 * layout.bands + layout.run;
    return std::tuple(layout.in_groups, layout.warps(), -reads);
  };
  std::optional<FragmentLayout> best;
  for (int down = 1; down <= warps; ++down) {
    for (int across = 1; down * across <= warps; ++across) {
      if (all_bands % down != 0 || all_across % across != 0) continue;
      FragmentLayout layout{down, across, all_bands / down, all_across / across};
      layout.in_groups = cores.has_wgmma && down % group_warps == 0 && layout.run <= 32;
      if (layout.registers() <= most_registers && (!best || merit(layout) > merit(*best))) best = layout;
    }
  }
  return best;
}

TensorCorePlan::TensorCorePlan(const ir::Kernel& kernel, TensorCores cores) : kernel_(kernel), cores_(cores) {
  // A factor that has two roles keeps the first, and is copied for the other.
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (inst.op != Op::matrix_mma || !is_native(inst)) return;
    homes_.emplace(inst.operands[0], Home::registers);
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

bool TensorCorePlan::is_native(const ir::Inst& product) const {
  const Elem left = kernel_.type_of(product.operands[1]).elem, right = kernel_.type_of(product.operands[2]).elem;
  return multiplies(cores_.architecture, left, right) &&
         shape_of(kernel_, product.operands[1]).columns * ir::size_of(left) % step_bytes == 0 &&
         choose_layout(kernel_, shape_of(kernel_, product.operands[0]), cores_);
}

Home TensorCorePlan::home_of(Value matrix) const {
  const auto found = homes_.find(matrix);
  return found == homes_.end() ? Home::portable : found->second;
}

bool TensorCorePlan::follows_fragments(Value each) const {
  bool found = home_of(kernel_[each].operands[0]) == Home::registers;
  walk(kernel_, kernel_[each].regions[0], [&](Value value) {
    for (const Value operand : kernel_[value].operands) found = found || home_of(operand) == Home::registers;
  });
  return found;
}

bool TensorCorePlan::is_at_own_element(const ir::Inst& access) const {
  const ir::Inst &row = kernel_[access.operands[1]], &column = kernel_[access.operands[2]];
  if (row.op != Op::each_row || column.op != Op::each_column) return false;
  const Value covered = kernel_[row.operands[0]].operands[0];
  return kernel_[covered].immediate == kernel_[access.operands[0]].immediate;
}

}  // namespace cubelet::text
