// Under fast maths, a root that is only divided by needs neither of the two slowest instructions.
//
//   a / sqrt(x)    =>    a * rsqrt(x)
#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

Kernel multiply_by_rsqrt(const Kernel& kernel) {
  if (!kernel.settings.fast_math || !has_op(kernel, Op::sqrt)) return kernel;
  std::vector<bool> is_divisor(kernel.insts.size());
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    is_divisor[value] = inst.op == Op::sqrt && inst.type.elem == Elem::f32;
    for (std::size_t i = 0; i < inst.operands.size(); ++i) {
      if (inst.op != Op::div || i == 0) is_divisor[inst.operands[i]] = false;
    }
  });
  for (const ir::Function& function : kernel.functions) {
    if (function.result != ir::none) is_divisor[function.result] = false;
  }
  const auto change = [&](ir::Rewriter& out, Value old) {
    if (is_divisor[old]) return out.apply(Op::rsqrt, out.operand(old, 0));
    if (kernel[old].op != Op::div || !is_divisor[kernel[old].operands[1]]) return out.copy(old);
    return out.apply(Op::mul, out.operand(old, 0), out.operand(old, 1));
  };
  return checked(ir::rewrite_each(kernel, change), "multiply_by_rsqrt");
}

}  // namespace cubelet::passes
