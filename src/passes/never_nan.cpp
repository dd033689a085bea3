#include "passes/never_nan.hpp"

#include <cmath>

namespace cubelet::passes {

using ir::Op;
using ir::Value;

std::vector<bool> find_never_nan(const ir::Kernel& kernel) {
  constexpr int most_rounds = 8;
  // Each variable is taken for a number until something else is assigned to it.
  std::vector<bool> is_number(kernel.insts.size()), may_get_nan(kernel.insts.size());
  const auto judge = [&](Value value) -> bool {
    const ir::Inst& inst = kernel[value];
    const auto of = [&](int operand) -> bool { return is_number[inst.operands[operand]]; };
    switch (inst.op) {
      case Op::constant:
        return !std::isnan(ir::to_double(inst.type.elem, inst.immediate));
      case Op::convert:
        return ir::is_integer(kernel.type_of(inst.operands[0]).elem);
      case Op::min:
      case Op::max:
        return of(0) || of(1);
      case Op::select:
        return of(1) && of(2);
      case Op::var:
        return of(0) && !may_get_nan[value];
      case Op::get:
      case Op::splat:
      case Op::abs:
      case Op::neg:
        return of(0);
      default:
        return false;
    }
  };
  for (int round = 0; round < most_rounds; ++round) {
    bool changed = false;
    walk(kernel, [&](Value value) {
      const ir::Inst& inst = kernel[value];
      is_number[value] =
          (inst.type.elem == Elem::f32 || inst.type.elem == Elem::f64) && !inst.type.is_void() && judge(value);
      if (inst.op == Op::set && is_number[inst.operands[0]] && !is_number[inst.operands[1]])
        may_get_nan[inst.operands[0]] = changed = true;
    });
    if (!changed) return is_number;
  }
  return std::vector<bool>(kernel.insts.size());
}

}  // namespace cubelet::passes
