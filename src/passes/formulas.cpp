#include "passes/formulas.hpp"

#include <algorithm>
#include <utility>

#include "passes/structure.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

bool is_formula(const ir::Kernel& kernel, Value value, Value start) {
  constexpr int longest = 200;
  int steps = 0;
  const auto follows = [&](const auto& self, Value part) -> bool {
    if (part < start) return true;
    return ++steps <= longest && ir::is_pure(kernel[part].op) &&
           std::ranges::all_of(kernel[part].operands, [&](Value operand) { return self(self, operand); });
  };
  return follows(follows, value);
}

bool is_known_at_launch(const ir::Kernel& kernel, Value value) {
  const auto is_exact = [&](const auto& self, Value part) -> bool {
    const ir::Inst& inst = kernel[part];
    return !ir::is_float(inst.type.elem) && inst.type.width == 1 && !is_own_position(inst) && inst.op != Op::cube_pos &&
           std::ranges::all_of(inst.operands, [&](Value operand) { return self(self, operand); });
  };
  return is_formula(kernel, value) && is_exact(is_exact, value);
}

bool are_one_formula(const ir::Kernel& kernel, Value first, Value second, Value start) {
  const auto match = [&](const auto& self, Value a, Value b) -> bool {
    if (a == b) return true;
    const ir::Inst &x = kernel[a], &y = kernel[b];
    // Once the mode is applied, the message of a check no longer matters.
    return x.op == y.op && x.type == y.type && ir::is_pure(x.op) && x.natural == y.natural &&
           (x.immediate == y.immediate || x.op == Op::in_range) &&
           std::ranges::equal(x.operands, y.operands, [&](Value p, Value q) { return self(self, p, q); });
  };
  return is_formula(kernel, first, start) && is_formula(kernel, second, start) && match(match, first, second);
}

Value emit_formula(ir::Rewriter& out, Value value, Naturals naturals, const std::function<Value(Value)>& known) {
  if (const Value given = known(value); given != ir::none) return given;
  ir::Inst inst = out.source[value];
  inst.natural = inst.natural && naturals == Naturals::kept;
  for (Value& part : inst.operands) part = emit_formula(out, part, naturals, known);
  return out.append(std::move(inst));
}

Value emit_formula(ir::Rewriter& out, Value value, Value start) {
  return emit_formula(out, value, Naturals::kept,
                      [&](Value part) { return part < start ? out.mapped(part) : ir::none; });
}

Value emit_at_launch(ir::Rewriter& out, Value value) {
  return emit_formula(out, value, Naturals::dropped, [](Value /*part*/) { return ir::none; });
}

Value emit_position(ir::Builder& out, int axis) {
  const Elem index = out.kernel.index();
  const Value cube = out.append(Op::cube_pos, index, {}, axis);
  const Value first = out.natural(Op::mul, cube, out.integer(index, out.kernel.settings.cube_dim[axis]));
  return out.natural(Op::add, first, out.append(Op::unit_pos, index, {}, axis));
}

}  // namespace cubelet::passes
