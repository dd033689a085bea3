// A loop whose bounds come from memory keeps its checks, since no test before the launch or the cube can settle them.
// In scalar code they cost as much as the loop's own work, and a test of the bounds takes their place.
//
//   for k in a..b { f(load x[k] if in_range(k, n)) }    =>    if (0 <= a && b <= n) for k in a..b { f(load x[k]) }
//                                                             else the loop as it was
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/ranges.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

Kernel check_loops_once(const Kernel& kernel) {
  constexpr std::size_t longest = 100;
  Ranges ranges(kernel);
  std::vector<bool> is_settled(kernel.insts.size());
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& loop = kernel[old];
    if (is_settled[old]) return out.boolean(true);
    if (!is_plain_loop(kernel, old) || ranges[loop.operands[2]].low <= 0 ||
        count_insts(kernel, loop.regions[0]) > longest)
      return out.copy(old);

    std::vector<Value> inner, checks;
    walk(kernel, loop.regions[0], [&](Value value) {
      const ir::Inst& inst = kernel[value];
      inner.push_back(value);
      if (inst.op == Op::in_range && inst.operands[0] == old && inst.operands[1] != old &&
          std::ranges::count(inner, inst.operands[1]) == 0) {
        checks.push_back(value);
      }
    });
    if (checks.empty()) return out.copy(old);
    Value fits = out.apply(Op::le, out.integer(loop.type, 0), out.operand(old, 0));
    for (const Value check : checks)
      fits = out.apply(Op::bit_and, fits, out.apply(Op::le, out.operand(old, 1), out.operand(check, 1)));
    const auto copy = [&](bool settled) {
      for (const Value check : checks) is_settled[check] = settled;
      out.copy(old);
    };
    out.if_else(fits, [&] { copy(true); }, [&] { copy(false); });
    return ir::none;
  };
  return clean_up(checked(ir::rewrite_each(kernel, change), "check_loops_once"));
}

}  // namespace cubelet::passes
