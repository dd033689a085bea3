#include "passes/lanes/likely.hpp"

#include <algorithm>

namespace cubelet::passes {
namespace {

using ir::Op;

Likely guess(const ir::Kernel& kernel, const ir::Inst& inst, const Spread& spread, const std::vector<Likely>& known) {
  if (spread.is_uniform()) return Likely::same;
  if (!spread.varying) return spread.offsets[1] == 1 ? Likely::consecutive : Likely::irregular;
  if (!ir::is_pure(inst.op)) return Likely::data;
  const auto count = [&](Likely likely) {
    return std::ranges::count_if(inst.operands, [&](ir::Value operand) { return known[operand] == likely; });
  };
  if (count(Likely::data) > 0) return Likely::data;
  // The legaliser's division of integers ends in `trunc`.
  const bool divides = inst.op == Op::trunc || (inst.op == Op::div && ir::is_integer(inst.type.elem)) ||
                       (inst.op == Op::shift_right && !kernel.constant(inst.operands[1]));
  if (divides || inst.type.elem == Elem::boolean || count(Likely::same) == std::ssize(inst.operands))
    return Likely::same;
  const auto is_start_of_row = [&](ir::Value operand) {
    return kernel[operand].op == Op::mul && known[operand] == Likely::irregular;
  };
  if (inst.op == Op::add && std::ranges::any_of(inst.operands, is_start_of_row)) return Likely::irregular;
  constexpr Op keep_order[] = {Op::add, Op::sub,     Op::min,    Op::max, Op::select,
                               Op::rem, Op::bit_and, Op::bit_or, Op::abs, Op::convert};
  const bool keeps = std::ranges::find(keep_order, inst.op) != std::end(keep_order);
  return keeps && count(Likely::consecutive) > 0 ? Likely::consecutive : Likely::irregular;
}

}  // namespace

std::vector<Likely> guess_patterns(const ir::Kernel& kernel, const Uniformity& uniformity) {
  std::vector<Likely> known(kernel.insts.size(), Likely::data);
  walk(kernel, [&](ir::Value value) { known[value] = guess(kernel, kernel[value], uniformity[value], known); });
  return known;
}

}  // namespace cubelet::passes
