// Writes what lavapipe 26 gets wrong in another way, which costs no driver much.
//
//   0 / x, x / 0       =>    -(-0 / x), -(x / -0)        since it takes the first for 0, and the second for anything
//   x / y              =>    the same, by selects        where it may find a 0 itself, by inlining or unrolling
//   rint x: f64        =>    |x| + 2^52 - 2^52, signed   since it rounds ties towards 0
//   floor x: f64       =>    rint x - (rint x > x)       and `ceil` and `trunc` likewise, since it takes any double
//                                                        above 2^24 for a whole number
#include "passes/gpu/avoid_driver_faults.hpp"

#include "ir/rewriter.hpp"
#include "passes/passes.hpp"
#include "passes/portable/term.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;
using portable::Term;

/// `op` is `rint`, `floor`, `ceil` or `trunc`.
Term round_double(Op op, Term x) {
  const Term size = x.apply(Op::abs), whole{x.out, x.out->real(Elem::f64, 0x1p52)},
             one{x.out, x.out->real(Elem::f64, 1)};
  const Term sign = x.bits() & INT64_MIN;
  Term rounded = size + whole - whole;
  if (op != Op::rint) rounded = select(size < rounded, rounded - one, rounded);
  if (op == Op::floor || op == Op::ceil) {
    const Term moves_outwards = op == Op::floor ? sign != 0 : sign == 0;
    rounded = select(moves_outwards & (rounded < size), rounded + one, rounded);
  }
  return select(size < whole, (rounded.bits() | sign).as(Elem::f64), x);
}

/// `x / y`, by a division that meets no +0.
Term divide(Term x, Term y) {
  const auto is_zero = [](Term term) {
    return (term.type().elem == Elem::f16 ? term.to(Elem::f32) : term).bits() == 0;
  };
  const Term x_is_zero = is_zero(x), y_is_zero = is_zero(y), minus_zero{x.out, x.out->real(x.type(), -0.0)};
  const Term dividend = select(x_is_zero, minus_zero, x);
  const Term quotient = dividend / select(y_is_zero, minus_zero, y);
  return select(x_is_zero ^ y_is_zero, -quotient, quotient);
}

}  // namespace

ir::Kernel avoid_driver_faults(const ir::Kernel& kernel, bool guards_divisions) {
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& inst = kernel[old];
    const bool rounds = inst.op == Op::rint || inst.op == Op::floor || inst.op == Op::ceil || inst.op == Op::trunc;
    if (rounds && inst.type.elem == Elem::f64) return round_double(inst.op, {&out, out.operand(old, 0)}).value;
    if (inst.op != Op::div || !ir::is_float(inst.type.elem)) return out.copy(old);
    if (guards_divisions) return divide({&out, out.operand(old, 0)}, {&out, out.operand(old, 1)}).value;
    for (const int side : {0, 1}) {
      if (kernel.constant(inst.operands[side]) != 0) continue;
      ir::Inst quotient = out.translated(old);
      quotient.operands[side] = out.real(inst.type, -0.0);
      return out.apply(Op::neg, out.append(std::move(quotient)));
    }
    return out.copy(old);
  };
  return checked(ir::rewrite_each(kernel, change), "avoid_driver_faults");
}

}  // namespace cubelet::passes
