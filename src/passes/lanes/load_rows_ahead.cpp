// A load under a branch is a gather, even if each lane goes along a row. Before the branch, it can share a move with
// those of the next rounds.
//
//   for k in 0..n {                             for k in 0..n {
//     if (k != i) f(load x[p + k])      =>        v = load x[p + k] if in_range(p + k, length x)
//   }                                             if (k != i) f(v)
//                                               }
#include <map>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/likely.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

constexpr std::size_t longest_body = 60, most_loops = 16;

/// By the branch that they are to come before.
std::multimap<Value, Value> find_loads(const Kernel& kernel, int lanes) {
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  const std::vector<Likely> patterns = guess_patterns(kernel, uniformity);
  std::multimap<Value, Value> loads;
  std::size_t looked_at = 0;
  walk(kernel, Kernel::body, [&](Value loop) {
    if (!counts_by_one(kernel, loop) || uniformity.leaves_apart(loop) || !is_plain_loop(kernel, loop) ||
        count_insts(kernel, kernel[loop].regions[0]) > longest_body || ++looked_at > most_loops) {
      return;
    }
    const std::vector<Slope> slopes = slopes_by_round(kernel, loop);
    for (const Value branch : kernel.regions[kernel[loop].regions[0]]) {
      if (kernel[branch].op != Op::if_ || !uniformity.parts_units(branch)) continue;
      const auto look_at = [&](Value value) {
        const ir::Inst& load = kernel[value];
        if (load.op != Op::load || !kernel.is_invariant(load.immediate) || load.type.width != 1) return;
        const Value address = load.operands[0];
        if (can_hold_to_memory(kernel, load) && slopes[address].is(1) && is_formula(kernel, address, branch) &&
            are_rows_apart(uniformity[address], patterns[address], lanes)) {
          loads.emplace(branch, value);
        }
      };
      for (const ir::RegionId side : kernel[branch].regions) walk(kernel, side, look_at);
    }
  });
  return loads;
}

}  // namespace

Kernel load_rows_ahead(const Kernel& kernel, int lanes) {
  if (lanes % 4 != 0 || !has_op(kernel, Op::for_) || !has_op(kernel, Op::if_)) return kernel;
  const std::multimap<Value, Value> loads = find_loads(kernel, lanes);
  if (loads.empty()) return kernel;
  std::map<Value, Value> loaded;
  const auto change = [&](ir::Rewriter& out, Value old) {
    for (auto [each, end] = loads.equal_range(old); each != end; ++each) {
      ir::Inst load = kernel[each->second];
      const Value address = emit_formula(out, load.operands[0], Naturals::dropped,
                                         [&](Value part) { return part < old ? out.mapped(part) : ir::none; });
      load.operands = {address, emit_is_in_memory(out, load, address)};
      loaded[each->second] = out.append(std::move(load));
    }
    const auto found = loaded.find(old);
    if (found == loaded.end()) return out.copy(old);
    return emit_as_guarded(out, old, found->second);
  };
  return clean_up(checked(ir::rewrite_each(kernel, change), "load_rows_ahead"));
}

}  // namespace cubelet::passes
