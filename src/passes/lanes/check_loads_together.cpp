// A gather that keeps its check is masked, and cannot share a move or its addresses with its neighbours. Nearly always
// all lanes pass, and one branch can ask that for several loads.
//
//   a = load x[p] if in_range(p, n)                  if (all lanes have in_range(p, n - 2)) {
//   b = load x[p + 1] if in_range(p + 1, n)    =>      a = load x[p]; b = load x[p + 1]; c = load x[p + 2]
//   c = load x[p + 2] if in_range(p + 2, n)          } else { the loads as they were }
#include <algorithm>
#include <map>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/likely.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

/// Each record is compiled twice.
constexpr std::size_t most_loads = 12, most_records = 32;
constexpr std::size_t most_checks = 96;  ///< Of one load.

/// The `in_range`s that a guard is made of. None if it has anything else, or very many.
std::vector<Value> find_checks(const Kernel& kernel, Value guard) {
  std::vector<Value> checks, open = {guard};
  while (!open.empty()) {
    const Value term = open.back();
    const ir::Inst& inst = kernel[term];
    open.pop_back();
    if (inst.op == Op::in_range && checks.size() < most_checks) {
      checks.push_back(term);
    } else if (inst.op == Op::bit_and) {
      open.insert(open.end(), inst.operands.rbegin(), inst.operands.rend());
    } else {
      return {};
    }
  }
  return checks;
}

/// The loads of neighbouring elements in a region, by the first of them.
std::map<Value, std::vector<Value>> find_records(const Kernel& kernel, int lanes) {
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  const std::vector<bool> jumps = find_jumps(kernel);
  const std::vector<Likely> patterns = guess_patterns(kernel, uniformity);
  std::map<Value, std::vector<Value>> records;
  for (const std::vector<Value>& region : kernel.regions) {
    std::map<std::pair<std::uint64_t, Value>, Value> open;
    for (const Value value : region) {
      const ir::Inst& inst = kernel[value];
      if (jumps[value]) open.clear();
      if (inst.op != Op::load || !kernel.is_invariant(inst.immediate)) continue;
      const bool gathers = uniformity[inst.operands[0]].varying && patterns[inst.operands[0]] > Likely::consecutive;
      if ((!gathers && lanes > 1) || find_checks(kernel, inst.operands[1]).empty()) continue;
      Value& first =
          open.try_emplace({inst.immediate, split_address(kernel, inst.operands[0]).first}, value).first->second;
      if (records[first].size() == most_loads || !is_formula(kernel, inst.operands[1], first)) first = value;
      records[first].push_back(value);
    }
  }
  std::erase_if(records, [&](const auto& record) {
    return record.second.size() < 2 && (lanes == 1 || kernel[record.first].type.width < 4);
  });
  return records;
}

/// For each value, its users, if all they do is to take a component of it or to widen it. The emitter does that best as
/// it loads.
std::map<Value, std::vector<Value>> find_unpackers(const Kernel& kernel) {
  std::map<Value, std::vector<Value>> unpackers;
  std::set<Value> used_as_they_are;
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    for (const Value used : inst.operands) {
      if (kernel[used].op != Op::load) continue;
      const bool widens =
          inst.op == Op::convert && ir::size_of(kernel.type_of(used).elem) < 4 && ir::size_of(inst.type.elem) == 4;
      unpackers[used].push_back(value);
      if (inst.op != Op::extract && !widens) used_as_they_are.insert(used);
    }
  });
  for (const ir::Function& function : kernel.functions) used_as_they_are.insert(function.result);
  std::erase_if(unpackers, [&](const auto& each) { return used_as_they_are.contains(each.first); });
  return unpackers;
}

class CheckJoiner final : public ir::Rewriter {
 public:
  CheckJoiner(const Kernel& from, int lanes, std::map<Value, std::vector<Value>> records)
      : Rewriter(from), lanes_(lanes), records_(std::move(records)), unpackers_(find_unpackers(from)) {}

 private:
  /// What leaves the branch for a load.
  std::vector<Value> results_of(Value load) const {
    const auto found = unpackers_.find(load);
    return found == unpackers_.end() ? std::vector{load} : found->second;
  }

  /// Of the subscripts that differ only by numbers, the least stands for all, if it leaves them room.
  Value emit_test(const std::vector<Value>& loads) {
    std::map<std::pair<Value, Value>, std::map<std::int64_t, Value>> by_subscript;
    for (const Value load : loads) {
      for (const Value check : find_checks(source, source[load].operands[1])) {
        const auto [base, offset] = split_address(source, source[check].operands[0]);
        by_subscript[{base, source[check].operands[1]}][offset] = check;
      }
    }
    Value passes = boolean(true);
    for (const auto& [subscript, by_offset] : by_subscript) {
      const auto [least, check] = *by_offset.begin();
      const Value first = emit_formula(*this, source[check].operands[0], loads[0]);
      Value room = emit_formula(*this, subscript.second, loads[0]);
      if (const std::int64_t reach = by_offset.rbegin()->first - least; reach > 0)
        room = apply_integer(Op::sub, apply_integer(Op::max, room, reach), reach);
      passes = apply(Op::bit_and, passes, append(Op::in_range, Elem::boolean, {first, room}, ir::silent));
    }
    if (lanes_ == 1) return passes;
    return plane_reduce(Op::bit_and, passes);
  }

  void emit_loads(const std::vector<Value>& loads, bool are_checked) {
    for (const Value old : loads) {
      ir::Inst load = source[old];
      load.operands = {emit_formula(*this, load.operands[0], loads[0]),
                       are_checked ? emit_formula(*this, load.operands[1], loads[0]) : boolean(true)};
      bind(old, append(load));
      for (const Value result : results_of(old)) set(variables_[result], result == old ? mapped(old) : copy(result));
    }
  }

  Value rewrite(Value old) override {
    if (const auto record = records_.find(old); record != records_.end()) {
      const std::vector<Value>& loads = record->second;
      const Value passes = emit_test(loads);
      for (const Value load : loads) {
        variables_[load] = ir::none;
        for (const Value result : results_of(load)) variables_[result] = variable(constant(source.type_of(result), 0));
      }
      if_else(passes, [&] { emit_loads(loads, false); }, [&] { emit_loads(loads, true); });
    }
    const auto found = variables_.find(old);
    return found == variables_.end() ? copy(old) : found->second == ir::none ? ir::none : get(found->second);
  }

  int lanes_;
  std::map<Value, std::vector<Value>> records_, unpackers_;
  std::map<Value, Value> variables_;
};

}  // namespace

Kernel check_loads_together(const Kernel& kernel, int lanes) {
  if (!has_op(kernel, Op::in_range)) return kernel;
  std::map<Value, std::vector<Value>> records = find_records(kernel, lanes);
  if (records.empty() || records.size() > most_records) return kernel;
  return clean_up(checked(CheckJoiner(kernel, lanes, std::move(records)).run(), "check_loads_together"));
}

}  // namespace cubelet::passes
