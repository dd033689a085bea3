// Lanes that start a loop at different places, as over a triangle, can wait for each other. They then share the
// counter, and what they load with it.
//
//   for j in i + 1..n { f(x[j]) }    =>    for j in least..most { if (j >= i + 1) f(x[j]) }
//                                          for j in most..n { f(x[j]) }
#include <algorithm>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/ragged.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

constexpr std::size_t longest_body = 200;

/// Whether a load that is not of one run of memory would be of one element, and no other access would suffer.
bool gains_from_common_counter(const Kernel& kernel, const Uniformity& uniformity, Value loop) {
  std::set<Value> common = {loop}, follows = {loop};
  bool gains = false, loses = false;
  walk(kernel, kernel[loop].regions[0], [&](Value value) {
    const ir::Inst& inst = kernel[value];
    const auto is_common = [&](Value used) {
      return common.contains(used) || (uniformity.is_uniform(used) && !follows.contains(used));
    };
    if (std::ranges::any_of(inst.operands, [&](Value used) { return follows.contains(used); })) follows.insert(value);
    if ((ir::is_pure(inst.op) || inst.op == Op::load) && std::ranges::all_of(inst.operands, is_common))
      common.insert(value);
    if (!ir::is_access(inst.op) || !follows.contains(inst.operands[0])) return;
    const Spread& spread = uniformity[inst.operands[0]];
    if (inst.op == Op::load && common.contains(value)) {
      gains = gains || spread.stride() != 1;
    } else {
      loses = loses || !spread.varying || common.contains(inst.operands[0]);
    }
  });
  return gains && !loses;
}

}  // namespace

Kernel align_rounds(const Kernel& kernel, int lanes) {
  const auto may_be_ragged = [&](const ir::Inst& inst) { return may_start_ragged(kernel, inst); };
  if (lanes == 1 || !contains(kernel, may_be_ragged)) return kernel;
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& loop = kernel[old];
    if (!may_be_ragged(loop) || uniformity.is_uniform(loop.operands[0]) || !uniformity.is_uniform(loop.operands[1]) ||
        !is_plain_loop(kernel, old) || count_insts(kernel, loop.regions[0]) > longest_body ||
        !gains_from_common_counter(kernel, uniformity, old)) {
      return out.copy(old);
    }
    const Value end = out.operand(old, 1), begin = out.apply(Op::min, out.operand(old, 0), end);
    const Value least = out.plane_reduce(Op::min, begin), most = out.plane_reduce(Op::max, begin);
    const auto emit_round = [&](Value counter) {
      out.bind(old, counter);
      out.visit_region(loop.regions[0]);
    };
    out.for_range(least, most, out.operand(old, 2),
                  [&](Value counter) { out.if_then(out.apply(Op::le, begin, counter), [&] { emit_round(counter); }); });
    out.for_range(most, end, out.operand(old, 2), emit_round);
    out.changed = true;
    return ir::none;
  };
  return run_and_clean_up(ir::RewriterOf(kernel, change), "align_rounds");
}

}  // namespace cubelet::passes
