// A guard whose offset or limit comes from memory stays in the interior, since no test before the cube can settle it.
// Nearly all gangs still pass it whole, which their first and last lanes show, and then they need no mask.
//
//   if (i + d < n) f()    =>    if (first i + d + lanes - 1 < n) f() else if (i + d < n) f()
#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/whole_gang.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

/// Each chosen branch is compiled twice.
constexpr std::size_t most_insts_copied = 200;

}  // namespace

Kernel branch_on_whole_gangs(const Kernel& kernel, int lanes) {
  if (lanes == 1) return kernel;
  const std::vector<bool> is_loaded = find_derived(kernel, [](const ir::Inst& inst) { return inst.op == Op::load; });
  const auto tests_loaded = [&](const ir::Inst& inst) { return inst.op == Op::if_ && is_loaded[inst.operands[0]]; };
  if (!contains(kernel, tests_loaded)) return kernel;
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  const std::vector<bool> accesses = find_holders(kernel, [](const ir::Inst& inst) { return ir::is_access(inst.op); });
  std::size_t copied = 0;
  bool is_in_copy = false;
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& inst = kernel[old];
    if (is_in_copy || !tests_loaded(inst) || !accesses[old] || uniformity.is_uniform(inst.operands[0]) ||
        has_leaving_jump(kernel, inst) || !has_test_for_gang(kernel, uniformity, inst.operands[0])) {
      return out.copy(old);
    }
    const std::size_t length = count_insts(kernel, inst.regions[0]);
    if (copied + length > most_insts_copied) return out.copy(old);
    copied += length;
    const auto with_mask = [&] {
      is_in_copy = true;
      out.copy(old);
      is_in_copy = false;
    };
    out.if_else(
        emit_test_for_gang(out, uniformity, lanes, inst.operands[0]), [&] { out.visit_region(inst.regions[0]); },
        with_mask);
    return ir::none;
  };
  const Kernel branched = ir::rewrite_each(kernel, change);
  return copied > 0 ? clean_up(checked(branched, "branch_on_whole_gangs")) : kernel;
}

}  // namespace cubelet::passes
