// A masked move is slower than a plain one, so a check on which all lanes agree becomes a branch, as does that of the
// row that a subscript from memory picks. In a cube's own memory, lanes that are off can then be read and written back.
//
//   store s[16 * j + lane], v if in_range(j, 9)    =>    if (in_range(j, 9)) store s[16 * j + lane], v
//
// Where neighbouring lanes write to a buffer, and only their places in it are checked, the gang's ends are tested. So
// they are for a load of narrow elements from a tensor, whose mask would take several registers.
#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/whole_gang.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

Kernel branch_on_checks(const Kernel& kernel, int lanes) {
  const auto is_shared = [&](const ir::Inst& inst) {
    return kernel.memories[inst.immediate].space == ir::Space::shared;
  };
  const auto is_checked = [&](const ir::Inst& inst) {
    return ir::is_access(inst.op) && !kernel.constant(inst.operands[1]) &&
           (inst.op != Op::load || inst.type.width == 1 || is_shared(inst));
  };
  if (!contains(kernel, is_checked)) return kernel;
  const std::vector<bool> is_used = find_used(kernel);
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& inst = kernel[old];
    if (!is_checked(inst) || uniformity[inst.operands[0]].offsets.empty() || (ir::is_atomic(inst.op) && is_used[old]))
      return out.copy(old);
    const bool is_common = uniformity.is_uniform(inst.operands[1]);
    const bool has_cheap_mask = inst.op == Op::load && (ir::size_of(inst.type) >= 4 || is_own_check(kernel, inst));
    if (!is_common && (has_cheap_mask || is_shared(inst) || !has_test_for_gang(kernel, uniformity, inst.operands[1])))
      return out.copy(old);
    ir::Inst access = out.translated(old);
    access.operands[1] = out.boolean(true);
    const Value passes = emit_test_for_gang(out, uniformity, lanes, inst.operands[1]);
    const Value result = inst.op == Op::load ? out.variable(out.constant(inst.type, 0)) : ir::none;
    const auto keep = [&](Value value) {
      if (result != ir::none) out.set(result, value);
    };
    const auto unless_common = [&] {
      if (!is_common) keep(out.copy(old));
    };
    out.if_else(passes, [&] { keep(out.append(access)); }, unless_common);
    return result != ir::none ? out.get(result) : ir::none;
  };
  return clean_up(checked(ir::rewrite_each(kernel, change), "branch_on_checks"));
}

}  // namespace cubelet::passes
