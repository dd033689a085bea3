// The bounds of a loop may come from a position that was divided by a size, as those of the frames around a sample do.
// Most gangs then agree on them, and with one counter for all lanes, their gathers become loads of runs.
//
//   for f in i / hop..n { x[i + f] }    =>    if (all have the same first) for f in first..n { x[i + f] }
//                                             else for f in i / hop..n { x[i + f] }
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/likely.hpp"
#include "passes/lanes/ragged.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

constexpr std::size_t longest_body = 100;

/// Whether only its counter keeps the lanes of some load from being evenly spaced.
bool gathers_by_counter(const Kernel& kernel, const Uniformity& uniformity, Value loop) {
  std::vector<Value> regular = {loop};
  const auto is_regular = [&](Value value) {
    return !uniformity[value].varying || std::ranges::binary_search(regular, value);
  };
  bool gains = false;
  walk(kernel, kernel[loop].regions[0], [&](Value value) {
    const ir::Inst& inst = kernel[value];
    const bool is_linear = inst.op == Op::add || inst.op == Op::sub || inst.op == Op::mul || inst.op == Op::convert;
    if (is_linear && std::ranges::all_of(inst.operands, is_regular)) regular.push_back(value);
    gains = gains || (inst.op == Op::load && uniformity[inst.operands[0]].varying && is_regular(inst.operands[0]));
  });
  return gains;
}

}  // namespace

Kernel agree_on_bounds(const Kernel& kernel, int lanes) {
  const auto may_be_ragged = [&](const ir::Inst& inst) { return may_start_ragged(kernel, inst); };
  if (lanes == 1 || !contains(kernel, may_be_ragged)) return kernel;
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  const std::vector<Likely> patterns = guess_patterns(kernel, uniformity);
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& loop = kernel[old];
    if (!may_be_ragged(loop) || uniformity.is_uniform(loop.operands[0]) || patterns[loop.operands[0]] != Likely::same ||
        !is_plain_loop(kernel, old) || count_insts(kernel, loop.regions[0]) > longest_body ||
        !gathers_by_counter(kernel, uniformity, old)) {
      return out.copy(old);
    }
    ir::Inst common = out.translated(old);
    Value agrees = out.boolean(true);
    for (const int side : {0, 1}) {
      if (uniformity.is_uniform(loop.operands[side]) || patterns[loop.operands[side]] != Likely::same) continue;
      common.operands[side] = out.plane_reduce(side == 0 ? Op::min : Op::max, out.operand(old, side));
      agrees = out.apply(Op::bit_and, agrees, out.apply(Op::eq, common.operands[side], out.operand(old, side)));
    }
    out.if_else(out.plane_reduce(Op::bit_and, agrees), [&] { out.copy_as(old, common); }, [&] { out.copy(old); });
    out.changed = true;
    return ir::none;
  };
  return run_and_clean_up(ir::RewriterOf(kernel, change), "agree_on_bounds");
}

}  // namespace cubelet::passes
