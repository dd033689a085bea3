// A window that is cut off at the edge of the data starts at another round in each lane, and so its loads are gathers.
// If all lanes go through the whole window, their addresses keep their distances.
//
//   for k in max(i - 1, 0)..min(i + 2, n) { f(k) }    =>    for k in i - 1..i + 2 { if (0 <= k && k < n) f(k) }
#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/polynomial.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

constexpr std::int64_t longest_window = 16;

/// The operands of `bound` if it is that clamp, and else itself. The loop lies within each of them.
std::vector<Value> unclamped(const Kernel& kernel, Value bound, Op clamp) {
  return kernel[bound].op == clamp ? kernel[bound].operands : std::vector{bound};
}

/// The start and the length of a window that holds all the rounds of a loop.
std::optional<std::pair<Value, std::int64_t>> find_window(const Kernel& kernel, const std::vector<Slope>& slopes,
                                                          Value loop) {
  const ir::Inst& inst = kernel[loop];
  if (!counts_by_one(kernel, loop) || !can_unroll(kernel, loop)) return std::nullopt;
  for (const Value begin : unclamped(kernel, inst.operands[0], Op::max)) {
    if (slopes[begin].is(0)) continue;
    for (const Value end : unclamped(kernel, inst.operands[1], Op::min)) {
      Polynomial length(kernel, end);
      length.add(Polynomial(kernel, begin), -1);
      const std::int64_t rounds = length.constant_term();
      if (rounds > 0 && rounds <= longest_window && length.is(rounds)) return std::pair(begin, rounds);
    }
  }
  return std::nullopt;
}

}  // namespace

Kernel mask_short_windows(const Kernel& kernel) {
  const auto starts_anywhere = [&](const ir::Inst& inst) {
    return inst.op == Op::for_ && !kernel.constant(inst.operands[0]);
  };
  // Which units meet in a round must not change.
  if (!contains(kernel, starts_anywhere) || needs_planes(kernel)) return kernel;
  const std::vector<Slope> slopes = slopes_by_unit(kernel);
  const std::vector<bool> barriers = find_holders(kernel, is_barrier);
  bool changed = false;
  const auto change = [&](ir::Rewriter& out, Value old) {
    const auto window = barriers[old] ? std::nullopt : find_window(kernel, slopes, old);
    if (!window) return out.copy(old);
    const ir::Type type = kernel[old].type;
    out.for_range(out.integer(type, 0), out.integer(type, window->second), out.integer(type, 1), [&](Value round) {
      // A sum that wraps is below the start.
      const Value counter = out.apply(Op::add, out.mapped(window->first), round);
      const Value has_begun = out.apply(Op::le, out.operand(old, 0), counter);
      out.bind(old, counter);
      out.if_then(out.apply(Op::bit_and, has_begun, out.apply(Op::lt, counter, out.operand(old, 1))),
                  [&] { out.visit_region(kernel[old].regions[0]); });
    });
    changed = true;
    return ir::none;
  };
  const Kernel masked = ir::rewrite_each(kernel, change);
  return changed ? clean_up(unroll_loops(clean_up(checked(masked, "mask_short_windows")))) : kernel;
}

}  // namespace cubelet::passes
