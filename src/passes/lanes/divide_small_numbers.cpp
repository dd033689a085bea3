// The legaliser divides words as doubles. Small ones are as exact as floats, of which a register holds twice as many.
//
//   a / b    =>    b == 0 ? 0 : i32((f32(a) + 0.5) * (1 / f32(b)))
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/slopes.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

Kernel divide_small_numbers(const Kernel& kernel) {
  if (!contains(kernel, [&](const ir::Inst& inst) { return divides_by_variable(kernel, inst); })) return kernel;
  Ranges ranges(kernel);
  ranges.follow_branches();
  const auto is_small = [&](const ir::Inst& inst) {
    const auto fits = [&](Value operand) { return ranges[operand].within({0, 1 << 20}); };
    return divides_by_variable(kernel, inst) && ir::size_of(inst.type.elem) == 4 &&
           std::ranges::all_of(inst.operands, fits);
  };
  if (!contains(kernel, is_small)) return kernel;
  // `share_quotients` does better with a position.
  const std::vector<Slope> slopes = slopes_by_unit(kernel);
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& inst = kernel[old];
    if (!is_small(inst) || slopes[inst.operands[0]].kind != Slope::irregular) return out.copy(old);
    const ir::Type real = inst.type.with(Elem::f32);
    const Value a = out.operand(old, 0), b = out.operand(old, 1), is_zero = out.apply_integer(Op::eq, b, 0);
    const Value inverse = out.apply(Op::div, out.real(real, 1), out.convert(b, Elem::f32));
    const Value middle = out.apply(Op::add, out.convert(a, Elem::f32), out.real(real, 0.5));
    Value result = out.convert(out.convert(out.apply(Op::mul, middle, inverse), Elem::i32), inst.type.elem);
    if (inst.op == Op::rem) result = out.apply(Op::sub, a, out.apply(Op::mul, result, b));
    return out.apply(Op::select, is_zero, out.constant(inst.type, 0), result);
  };
  return clean_up(checked(ir::rewrite_each(kernel, change), "divide_small_numbers"));
}

}  // namespace cubelet::passes
