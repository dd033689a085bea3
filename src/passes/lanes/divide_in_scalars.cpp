// A quotient on which all lanes agree, as the row of a flat position is, is in the way of a gang's addresses. By an
// argument, it takes one product of scalars, where the legaliser's doubles take six steps.
//
//   a / b    =>    mul_high(u64(a) + 1, (2^64 - 1) / b), whose second factor leaves the loops
//
// That falls short of (a + 1) / b, by at most 2^-32, which is less than 1 / b. For b = 0 the factor is 0.
#include "ir/rewriter.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

bool divides_by_variable(const Kernel& kernel, const ir::Inst& inst) {
  return (inst.op == Op::div || inst.op == Op::rem) && ir::is_integer(inst.type.elem) &&
         !kernel.constant(inst.operands[1]);
}

Kernel divide_in_scalars(const Kernel& kernel, int lanes) {
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& inst = kernel[old];
    if (!divides_by_variable(kernel, inst) || (inst.type != Elem::i32 && inst.type != Elem::u32) ||
        !uniformity.is_uniform(old) || !is_formula(kernel, inst.operands[1])) {
      return out.copy(old);
    }
    const Value a = out.operand(old, 0), b = out.operand(old, 1);
    const auto size_of = [&](Value value) {
      return out.convert(out.convert(out.apply(Op::abs, value), Elem::u32), Elem::u64);
    };
    const Value factor = out.apply(Op::div, out.constant(Elem::u64, ~ir::Bits{0}), size_of(b));
    Value result =
        out.convert(out.apply(Op::mul_high, out.apply_integer(Op::add, size_of(a), 1), factor), inst.type.elem);
    if (ir::is_signed(inst.type.elem)) {
      const Value is_negative = out.apply_integer(Op::lt, out.apply(Op::bit_xor, a, b), 0);
      result = out.apply(Op::select, is_negative, out.apply(Op::neg, result), result);
    }
    if (inst.op == Op::div) return result;
    const Value rest = out.apply(Op::sub, a, out.apply(Op::mul, result, b));
    return out.apply(Op::select, out.apply_integer(Op::eq, b, 0), b, rest);
  };
  return checked(ir::rewrite_each(kernel, change), "divide_in_scalars");
}

}  // namespace cubelet::passes
