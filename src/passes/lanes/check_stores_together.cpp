// A scatter that keeps its check cannot share a move with its neighbours. Nearly always all lanes pass, and one branch
// can ask that for stores that follow each other.
//
//   store y[p], a if in_range(p, n)                  if (all lanes pass both) { store y[p], a; store y[p + 1], b }
//   store y[p + 1], b if in_range(p + 1, n)    =>    else { the stores as they were }
#include <algorithm>
#include <map>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

/// Each run is compiled twice.
constexpr std::size_t most_stores = 16, most_runs = 16;

/// Whether two of the stores are of neighbouring elements, and have guards of their own.
bool has_record(const Kernel& kernel, const std::vector<Value>& stores) {
  std::map<std::tuple<std::uint64_t, Value, std::int64_t>, Value> guards;
  for (const Value store : stores) {
    const auto [base, offset] = split_address(kernel, kernel[store].operands[0]);
    guards[{kernel[store].immediate, base, offset}] = kernel[store].operands[1];
  }
  return std::ranges::any_of(guards, [&](const auto& each) {
    const auto [memory, base, offset] = each.first;
    const auto next = guards.find({memory, base, offset + 1});
    return next != guards.end() && next->second != each.second;
  });
}

/// Scatters with nothing between them that could tell when they are made, by the last of them.
std::map<Value, std::vector<Value>> find_runs(const Kernel& kernel, int lanes) {
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  std::map<Value, std::vector<Value>> runs;
  for (const std::vector<Value>& region : kernel.regions) {
    std::vector<Value> run;
    const auto close = [&] {
      if (has_record(kernel, run)) runs[run.back()] = run;
      run.clear();
    };
    for (const Value value : region) {
      const ir::Inst& inst = kernel[value];
      const bool scatters = inst.op == Op::store && uniformity[inst.operands[0]].varying;
      const bool is_aloof = ir::is_pure(inst.op) || (inst.op == Op::load && kernel.is_invariant(inst.immediate));
      if (scatters) run.push_back(value);
      if (scatters ? run.size() == most_stores : !is_aloof) close();
    }
    close();
  }
  return runs;
}

}  // namespace

Kernel check_stores_together(const Kernel& kernel, int lanes) {
  const auto is_checked = [&](const ir::Inst& inst) {
    return inst.op == Op::store && !kernel.constant(inst.operands[1]);
  };
  if (lanes == 1 || !contains(kernel, is_checked)) return kernel;
  const std::map<Value, std::vector<Value>> runs = find_runs(kernel, lanes);
  if (runs.empty() || runs.size() > most_runs) return kernel;
  std::set<Value> moved;
  for (const auto& [last, stores] : runs) moved.insert(stores.begin(), stores.end());

  const auto change = [&](ir::Rewriter& out, Value old) {
    const auto run = runs.find(old);
    if (run == runs.end()) return moved.contains(old) ? ir::none : out.copy(old);
    Value passes = out.boolean(true);
    for (const Value store : run->second) passes = out.apply(Op::bit_and, passes, out.operand(store, 1));
    const auto emit_stores = [&](bool are_checked) {
      for (const Value store : run->second) {
        ir::Inst inst = out.translated(store);
        if (!are_checked) inst.operands[1] = out.boolean(true);
        out.append(std::move(inst));
      }
    };
    out.if_else(out.plane_reduce(Op::bit_and, passes), [&] { emit_stores(false); }, [&] { emit_stores(true); });
    return ir::none;
  };
  return clean_up(checked(ir::rewrite_each(kernel, change), "check_stores_together"));
}

}  // namespace cubelet::passes
