#include "subnormals.hpp"

#include <algorithm>

#include "codegen/definition.hpp"
#include "ir/rewriter.hpp"
#include "passes/portable/term.hpp"
#include "through_passes.hpp"

namespace cubelet::fuzz {
namespace {

using passes::portable::Term;

bool can_flush(Elem elem) { return elem == Elem::bf16 || elem == Elem::f32 || elem == Elem::f64; }
bool may_be_subnormal(const ir::Inst& inst) {
  return can_flush(inst.type.elem) && inst.op != Op::var && inst.op != Op::param;
}

ir::Bits all_but_sign(Elem elem) { return ir::all_ones(elem) >> 1; }
ir::Bits least_normal(Elem elem) { return ir::from_double(elem, elem == Elem::f64 ? 0x1p-1022 : 0x1p-126); }
Term size_bits(Term real) { return real.bits() & all_but_sign(real.type().elem); }

/// Its partial products may be subnormal, and are no values of the program.
bool multiplies_across_units(const ir::Inst& inst) {
  constexpr Op across[] = {Op::plane_reduce, Op::plane_inclusive, Op::plane_exclusive,
                           Op::cube_reduce,  Op::cube_inclusive,  Op::cube_exclusive};
  return can_flush(inst.type.elem) && std::ranges::count(across, inst.op) > 0 &&
         static_cast<Op>(inst.immediate) == Op::mul;
}

/// Gives a number between 0 and 1 the exponent of 1.
Term raised_to_one(Term real) {
  const Elem elem = real.type().elem;
  const ir::Bits one = ir::from_double(elem, 1);
  return select(size_bits(real) - 1 < one - 1, real.bits() | one, real.bits()).as(elem);
}

}  // namespace

ir::Bits flushed(Elem elem, ir::Bits bits) {
  return can_flush(elem) && (bits & all_but_sign(elem)) < least_normal(elem) ? bits & ~all_but_sign(elem) : bits;
}

TracedProgram with_normal_inputs(TracedProgram program) {
  for (auto& [elem, bits] : program.scalars) bits = flushed(elem, bits);
  for (BufferPlan& plan : program.buffers) plan.has_subnormals = false;
  return program;
}

TracedProgram refusing_subnormals(TracedProgram program) {
  ir::Kernel kernel = to_ir(program.definition);
  kernel.messages.push_back({ir::MessageKind::assertion, {"subnormal"}});
  const auto watch = [&](ir::Rewriter& out, ir::Value old) {
    if (kernel[old].op == Op::report) return ir::none;
    const auto report = [&] { out.append(Op::report, {}, {}, kernel.messages.size() - 1); };
    if (multiplies_across_units(kernel[old])) report();
    const Term result{&out, out.copy(old)};
    for (int i = 0; may_be_subnormal(kernel[old]) && i < result.type().width; ++i) {
      out.if_then((size_bits(result.component(i)) - 1 < least_normal(result.type().elem) - 1).value, report);
    }
    return result.value;
  };
  if (program.definition.settings.mode == Mode::validate) program.definition.settings.mode = Mode::checked;
  return with_kernel(std::move(program), rewrite_each(kernel, watch));
}

TracedProgram flushing_subnormals(TracedProgram program) {
  const ir::Kernel kernel = to_ir(program.definition);
  const auto flush = [&](ir::Rewriter& out, ir::Value old) {
    const ir::Inst& inst = kernel[old];
    if (inst.op == Op::constant) return out.constant(inst.type, flushed(inst.type.elem, inst.immediate));
    ir::Inst copy = out.translated(old);
    if (multiplies_across_units(inst)) copy.operands[0] = raised_to_one({&out, copy.operands[0]}).value;
    const Term result{&out, out.copy_as(old, std::move(copy))};
    if (!may_be_subnormal(inst) || inst.op == Op::get) return result.value;
    const Term size = size_bits(result);
    return select(size < least_normal(inst.type.elem), result.bits() ^ size, result.bits()).as(inst.type.elem).value;
  };
  return with_kernel(std::move(program), rewrite_each(kernel, flush));
}

}  // namespace cubelet::fuzz
