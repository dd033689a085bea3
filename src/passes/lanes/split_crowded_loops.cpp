// A GPU has registers for a unit's whole block of sums. Where a CPU has not, the loop runs once for each part of them.
//
//   for k { a += x[k] * u[k]; b += x[k] * v[k]; … }    =>    for k { a += x[k] * u[k]; … }
//                                                            for k { b += x[k] * v[k]; … }
#include <algorithm>
#include <map>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

constexpr std::size_t longest_body = 600, most_loops = 8;

int bytes_of_variables(const Kernel& kernel, const ir::Inst& loop) {
  int bytes = 0;
  for (const Value value : kernel.regions[loop.regions[0]])
    bytes += kernel[value].op == Op::set ? ir::size_of(kernel.type_of(kernel[value].operands[0])) : 0;
  return bytes;
}

/// The `set`s of a loop's body, in groups that need nothing of each other. Empty if that would gain nothing.
std::vector<std::set<Value>> find_groups(const Kernel& kernel, const Uniformity& uniformity, Value loop,
                                         int bytes_for_each_lane) {
  const std::vector<Value>& body = kernel.regions[kernel[loop].regions[0]];
  std::vector<Value> sets;
  int operations = 0;
  const auto is_operation = [&](Value value) { return ir::is_pure(kernel[value].op) && uniformity[value].varying; };
  for (const Value value : body) {
    const ir::Inst& inst = kernel[value];
    const bool gathers = inst.op == Op::load && uniformity[inst.operands[0]].varying;
    if (gathers || (!ir::is_pure(inst.op) && inst.op != Op::load && inst.op != Op::get && inst.op != Op::set))
      return {};
    operations += is_operation(value) ? 1 : 0;
    if (inst.op == Op::set) sets.push_back(value);
  }
  const int bytes = bytes_of_variables(kernel, kernel[loop]);
  const std::size_t count = std::min<std::size_t>((bytes + bytes_for_each_lane - 1) / bytes_for_each_lane, sets.size());
  if (count < 2) return {};

  // Sums belong together if they share what is dearest to load, which is what differs between the lanes.
  std::map<Value, Value> last_loads;
  for (const Value value : body) {
    Value& last = last_loads[value];
    if (kernel[value].op == Op::load && !uniformity.is_uniform(value)) last = value;
    for (const Value used : kernel[value].operands) last = std::max(last, last_loads[used]);
  }
  std::ranges::sort(sets, {}, [&](Value set) { return std::pair(last_loads[set], kernel[set].operands[1]); });
  std::vector<std::set<Value>> groups(count);
  std::map<Value, std::size_t> group_of;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    groups[i * count / sets.size()].insert(sets[i]);
    if (!group_of.emplace(kernel[sets[i]].operands[0], i * count / sets.size()).second) return {};
  }
  int repeated = 0;
  for (std::size_t group = 0; group < count; ++group) {
    std::set<Value> needed = groups[group];
    for (auto value = body.rbegin(); value != body.rend(); ++value) {
      if (!needed.contains(*value)) continue;
      const ir::Inst& inst = kernel[*value];
      if (inst.op == Op::get && group_of.try_emplace(inst.operands[0], group).first->second != group) return {};
      needed.insert(inst.operands.begin(), inst.operands.end());
      repeated += is_operation(*value) ? 1 : 0;
    }
  }
  return 4 * repeated <= 5 * operations ? groups : std::vector<std::set<Value>>();
}

}  // namespace

Kernel split_crowded_loops(const Kernel& kernel, int lanes, int bytes_for_each_lane) {
  const auto is_crowded = [&](const ir::Inst& inst) {
    return inst.op == Op::for_ && kernel.regions[inst.regions[0]].size() <= longest_body &&
           bytes_of_variables(kernel, inst) > bytes_for_each_lane;
  };
  if (!contains(kernel, is_crowded)) return kernel;
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  std::size_t split = 0;
  const auto change = [&](ir::Rewriter& out, Value old) {
    if (split == most_loops || !is_crowded(kernel[old]) || uniformity.leaves_apart(old)) return out.copy(old);
    const std::vector<std::set<Value>> groups = find_groups(kernel, uniformity, old, bytes_for_each_lane);
    if (groups.empty()) return out.copy(old);
    for (const std::set<Value>& group : groups) {
      const Value loop = out.open(out.translated(old));
      out.bind(old, loop);
      out.inside(out.kernel[loop].regions[0], [&] {
        for (const Value value : kernel.regions[kernel[old].regions[0]]) {
          if (kernel[value].op != Op::set || group.contains(value)) out.visit(value);
        }
      });
    }
    ++split;
    return ir::none;
  };
  const Kernel result = ir::rewrite_each(kernel, change);
  return split > 0 ? clean_up(checked(result, "split_crowded_loops")) : kernel;
}

}  // namespace cubelet::passes
