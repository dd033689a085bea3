// Settles what a bounds check does. Afterwards `in_range` is an ordinary comparison.
//
//   ok = in_range i, n    =>    unchecked: ok = true
//                               validate:  ok = in_range i, n; if (!ok) report i, n
#include "ir/rewriter.hpp"
#include "passes/passes.hpp"

namespace cubelet::passes {

Kernel apply_mode(const Kernel& kernel) {
  const Mode mode = kernel.settings.mode;
  if (mode == Mode::checked) return kernel;
  const auto change = [&](ir::Rewriter& out, ir::Value old) {
    if (kernel[old].op != ir::Op::in_range || kernel[old].immediate == ir::silent) return out.copy(old);
    if (mode == Mode::unchecked) return out.boolean(true);
    const ir::Value holds = out.copy(old);
    out.if_then(out.apply(ir::Op::bit_not, holds), [&] {
      const ir::Value index = out.convert(out.operand(old, 0), Elem::i64);
      out.append(ir::Op::report, {}, {index, out.convert(out.operand(old, 1), Elem::i64)}, kernel[old].immediate);
    });
    return holds;
  };
  return checked(ir::rewrite_each(kernel, change), "apply_mode");
}

}  // namespace cubelet::passes
