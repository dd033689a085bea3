// Testing whether any lane takes a branch costs more than a masked load does.
//
//   if (c) { set v, load x[i] * 2 }    =>    doubled = (load x[i] if c) * 2
//                                            set v, select(c, doubled, get v)
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/passes.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

constexpr int most_operations = 10;

bool is_worth_guarding(const Kernel& kernel, const Uniformity& uniformity, const ir::Inst& branch) {
  if (branch.op != Op::if_ || uniformity.is_uniform(branch.operands[0]) || !kernel.regions[branch.regions[1]].empty())
    return false;
  int operations = 0, loads = 0;
  for (const Value value : kernel.regions[branch.regions[0]]) {
    const ir::Inst& inst = kernel[value];
    if (inst.op == Op::load) {
      const bool is_dense = uniformity[inst.operands[0]].stride() == inst.type.width;
      // Shared memory needs no mask under a branch, and narrow types have no masked loads.
      if (!is_dense || ir::size_of(inst.type.elem) < 4 || kernel.memories[inst.immediate].space != ir::Space::global)
        return false;
      ++loads;
    } else if (inst.op != Op::set && (!ir::is_pure(inst.op) || inst.op == Op::div || inst.op == Op::sqrt)) {
      return false;
    }
    operations += uniformity.is_uniform(value) ? 0 : 1;
  }
  return loads > 0 && operations <= most_operations;
}

}  // namespace

Kernel guard_loads(const Kernel& kernel, int lanes) {
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  const auto is_chosen = [&](const ir::Inst& inst) { return is_worth_guarding(kernel, uniformity, inst); };
  if (!contains(kernel, is_chosen)) return kernel;
  const auto change = [&](ir::Rewriter& out, Value old) {
    if (!is_chosen(kernel[old])) return out.copy(old);
    const Value condition = out.operand(old, 0);
    for (const Value value : kernel.regions[kernel[old].regions[0]]) {
      ir::Inst inst = out.translated(value);
      if (inst.op == Op::load) inst.operands[1] = out.apply(Op::bit_and, inst.operands[1], condition);
      if (inst.op == Op::set) {
        const Value taken = out.splat(condition, out.type_of(inst.operands[0]).width);
        inst.operands[1] = out.apply(Op::select, taken, inst.operands[1], out.get(inst.operands[0]));
      }
      out.bind(value, out.append(std::move(inst)));
    }
    return ir::none;
  };
  return clean_up(checked(ir::rewrite_each(kernel, change), "guard_loads"));
}

}  // namespace cubelet::passes
