// In a cube's own memory, lanes that are off can be read and written back, which is quicker than a masked move. That
// needs an address that is known to be valid, so a check on which all lanes agree becomes a branch. So does that of a
// load from a buffer, as of the row that a subscript from memory picks.
//
//   store s[16 * j + lane], v if in_range(j, 9)    =>    if (in_range(j, 9)) store s[16 * j + lane], v
#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

Kernel branch_on_checks(const Kernel& kernel, int lanes) {
  const auto is_checked = [&](const ir::Inst& inst) {
    if ((inst.op != Op::load && inst.op != Op::store) || kernel.constant(inst.operands[1])) return false;
    return kernel.memories[inst.immediate].space == ir::Space::shared || (inst.op == Op::load && inst.type.width == 1);
  };
  if (!contains(kernel, is_checked)) return kernel;
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& inst = kernel[old];
    if (!is_checked(inst) || !uniformity.is_uniform(inst.operands[1]) || uniformity[inst.operands[0]].offsets.empty())
      return out.copy(old);
    ir::Inst access = out.translated(old);
    const Value guard = std::exchange(access.operands[1], out.boolean(true));
    if (inst.op == Op::store) {
      out.if_then(guard, [&] { out.append(access); });
      return ir::none;
    }
    const Value result = out.variable(out.constant(inst.type, 0));
    out.if_then(guard, [&] { out.set(result, out.append(access)); });
    return out.get(result);
  };
  return clean_up(checked(ir::rewrite_each(kernel, change), "branch_on_checks"));
}

}  // namespace cubelet::passes
