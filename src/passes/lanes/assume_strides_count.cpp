// `find_counters` keeps a `while` for the launches in which its counter could wrap. A grid-stride loop is only seen for
// what it is once a test of the launch has ruled that out.
//
//   if (cannot_wrap) { for ... } else { loop ... }    =>    for ...      if cannot_wrap
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/premise.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// The condition on which `find_counters` has made a `for` of a `while` in the body, or `none`.
Value find_test_of_while(const Kernel& kernel) {
  const auto holds = [&](ir::RegionId side, Op op) {
    return std::ranges::any_of(kernel.regions[side], [&](Value value) { return kernel[value].op == op; });
  };
  for (const Value value : kernel.regions[Kernel::body]) {
    const ir::Inst& inst = kernel[value];
    if (inst.op == Op::if_ && holds(inst.regions[0], Op::for_) && holds(inst.regions[1], Op::loop) &&
        is_known_at_launch(kernel, inst.operands[0])) {
      return inst.operands[0];
    }
  }
  return none;
}

}  // namespace

std::optional<Assumed> assume_strides_count(const Kernel& kernel) {
  const Value cannot_wrap = has_op(kernel, Op::cube_count) ? find_test_of_while(kernel) : none;
  if (cannot_wrap == none) return std::nullopt;
  Premise test(kernel);
  test.require(emit_at_launch(test, cannot_wrap));
  const Kernel counted = ir::rewrite_each(
      kernel, [&](ir::Rewriter& out, Value old) { return old == cannot_wrap ? out.boolean(true) : out.copy(old); });
  return test.behind(clean_up(checked(counted, "assume_strides_count")));
}

}  // namespace cubelet::passes
