// Under fast maths, a divisor that serves several times is inverted once. A root that is only divided by needs neither
// of the two slowest instructions.
//
//   a / d, b / d    =>    a * (1 / d), b * (1 / d)
//   a / sqrt(x)     =>    a * rsqrt(x)
#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

Kernel multiply_by_inverses(const Kernel& kernel, bool has_rsqrt) {
  const auto divides = [](const ir::Inst& inst) {
    return inst.op == Op::div && (inst.type.elem == Elem::f32 || inst.type.elem == Elem::f64);
  };
  if (!kernel.settings.fast_math || !contains(kernel, divides)) return kernel;
  const std::vector<bool> is_common = find_common_to_row(kernel);
  std::vector<bool> is_lone_root(kernel.insts.size());
  std::vector<int> divisions(kernel.insts.size());
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    is_lone_root[value] = has_rsqrt && inst.op == Op::sqrt && inst.type.elem == Elem::f32;
    for (std::size_t i = 0; i < inst.operands.size(); ++i) {
      if (inst.op != Op::div || i == 0) is_lone_root[inst.operands[i]] = false;
    }
    // A constant that is left has no inverse.
    if (divides(inst) && !kernel.constant(inst.operands[1]))
      divisions[inst.operands[1]] += is_common[inst.operands[1]] && !is_common[value] ? 2 : 1;
  });
  for (const ir::Function& function : kernel.functions) {
    if (function.result != ir::none) is_lone_root[function.result] = false;
  }
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& inst = kernel[old];
    if (is_lone_root[old]) return out.apply(Op::rsqrt, out.operand(old, 0));
    if (!divides(inst) || (!is_lone_root[inst.operands[1]] && divisions[inst.operands[1]] < 2)) return out.copy(old);
    const Value divisor = out.operand(old, 1);
    const Value inverse =
        is_lone_root[inst.operands[1]] ? divisor : out.apply(Op::div, out.real(inst.type, 1), divisor);
    return out.apply(Op::mul, out.operand(old, 0), inverse);
  };
  return clean_up(checked(ir::rewrite_each(kernel, change), "multiply_by_inverses"));
}

}  // namespace cubelet::passes
