// A gather costs a load for each lane, however wide. So neighbouring elements are gathered together, and the emitter
// transposes them. A loop along a row is first unrolled, to have such neighbours.
//
//   a = load x[p]; b = load x[p + 1]    =>    v: vec4 = load x[p]
//   c = load x[p + 2]; d = load x[p + 3]      a = v[0]; b = v[1]; c = v[2]; d = v[3]
#include <algorithm>
#include <map>

#include "passes/lanes/lanes.hpp"
#include "passes/lanes/slopes.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

constexpr int run = 4;
constexpr std::size_t longest_unrolled = 40, most_loops = 16;

bool can_merge(const Kernel& kernel, const Uniformity& uniformity, const ir::Inst& inst) {
  return inst.op == Op::load && uniformity[inst.operands[0]].varying && inst.type.width == 1 &&
         ir::size_of(inst.type) == 4 && kernel.is_invariant(inst.immediate);
}

std::vector<Value> find_loops_along_rows(const Kernel& kernel, int lanes) {
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  std::vector<Value> chosen;
  std::size_t looked_at = 0;
  walk(kernel, Kernel::body, [&](Value loop) {
    const ir::Inst& inst = kernel[loop];
    if (inst.op != Op::for_ || inst.immediate != 0 || kernel.constant(inst.operands[2]) != 1 ||
        uniformity.leaves_apart(loop) || kernel.regions[inst.regions[0]].size() > longest_unrolled ||
        !is_plain_loop(kernel, loop) || ++looked_at > most_loops) {
      return;
    }
    const std::vector<Slope> slopes = slopes_by_round(kernel, loop);
    const auto walks_row = [&](Value value) {
      const ir::Inst& load = kernel[value];
      return can_merge(kernel, uniformity, load) && slopes[load.operands[0]].is(1) && slopes[load.operands[1]].is(0);
    };
    if (std::ranges::any_of(kernel.regions[inst.regions[0]], walks_row)) chosen.push_back(loop);
  });
  return chosen;
}

Kernel unroll_along_rows(Kernel kernel, int lanes) {
  const std::vector<Value> chosen = find_loops_along_rows(kernel, lanes);
  for (const Value loop : chosen) kernel[loop].immediate = 2 * run;
  return chosen.empty() ? kernel : clean_up(unroll_in_part(kernel));
}

struct Member {
  Value lowest = none;  ///< The load of its group that has the lowest address, and that comes first.
  int component = 0;
};

/// The loads of a group have one guard and no jump between them, so a lane makes all or none.
std::vector<Member> find_groups(const Kernel& kernel, int lanes) {
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  const std::vector<bool> jumps = find_holders(kernel, [](const ir::Inst& inst) { return ir::is_jump(inst.op); });
  std::vector<Member> members(kernel.insts.size());
  for (const std::vector<Value>& region : kernel.regions) {
    std::map<std::tuple<std::uint64_t, Elem, Value, Value, std::int64_t>, Value> loads;
    for (const Value value : region) {
      const ir::Inst& inst = kernel[value];
      if (jumps[value]) loads.clear();
      if (!can_merge(kernel, uniformity, inst)) continue;
      const ir::Inst& sum = kernel[inst.operands[0]];
      const std::optional<ir::Bits> bits = sum.op == Op::add ? kernel.constant(sum.operands[1]) : std::nullopt;
      const std::int64_t offset = bits ? ir::to_integer(Elem::i32, *bits & ir::all_ones(Elem::i32)) : 0;
      if (bits && offset != ir::to_integer(sum.type.elem, *bits)) continue;
      const auto at = [&](std::int64_t back) {
        return std::tuple(inst.immediate, inst.type.elem, inst.operands[1], bits ? sum.operands[0] : inst.operands[0],
                          offset - back);
      };
      loads[at(0)] = value;
      std::vector<Value> group;
      for (int back = run - 1; back >= 0 && loads.contains(at(back)); --back) group.push_back(loads[at(back)]);
      if (group.size() < run || std::ranges::min(group) != group[0]) continue;
      for (int k = 0; k < run; ++k) {
        members[group[k]] = {group[0], k};
        loads.erase(at(k));
      }
    }
  }
  return members;
}

}  // namespace

bool walks_along_rows(const Kernel& kernel, int lanes) { return !find_loops_along_rows(kernel, lanes).empty(); }

Kernel merge_gathers(const Kernel& kernel, int lanes) {
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  if (lanes % run != 0 || !contains(kernel, [&](const ir::Inst& inst) { return can_merge(kernel, uniformity, inst); }))
    return kernel;
  const Kernel unrolled = unroll_along_rows(kernel, lanes);
  const std::vector<Member> members = find_groups(unrolled, lanes);
  std::map<Value, Value> vectors;
  const auto change = [&](ir::Rewriter& out, Value old) {
    const auto [lowest, component] = members[old];
    if (lowest == none) return out.copy(old);
    if (lowest == old) {
      ir::Inst wide = out.translated(old);
      wide.type.width = run;
      vectors[old] = out.append(std::move(wide));
    }
    return out.append(Op::extract, unrolled.type_of(old), {vectors.at(lowest)}, component);
  };
  return remove_dead_code(checked(ir::rewrite_each(unrolled, change), "merge_gathers"));
}

}  // namespace cubelet::passes
