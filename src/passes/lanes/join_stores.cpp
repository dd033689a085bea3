// Where the lanes part, each side of a branch stores under a mask, or lane by lane. If a unit stores to one place
// whichever side it takes, one store after the branch needs no mask.
//
//   if (c) y[i] = a; else y[i] = b
//   y[i] = b; if (c) y[i] = a                   =>    if (c) v = a; else v = b
//   if (c) { y[i] = a; return }; y[i] = b             y[i] = v
#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;
using Values = std::span<const Value>;

constexpr std::size_t most_stores = 32;
/// Each link of a chain of `else if`s takes a round.
constexpr int longest_chain = 8;

bool has_store(const Kernel& kernel, ir::RegionId region) {
  return std::ranges::any_of(kernel.regions[region], [&](Value value) { return kernel[value].op == Op::store; });
}

class StoreJoiner final : public ir::Rewriter {
 public:
  explicit StoreJoiner(const Kernel& from)
      : Rewriter(from), matters_(find_holders(from, [&](const ir::Inst& inst) { return touches_memory(from, inst); })) {
    const std::vector<bool> is_common = find_common_to_row(from);
    const std::vector<bool> jumps = find_jumps(from);
    for (const Values insts : from.regions) {
      for (std::size_t i = 0; i < insts.size(); ++i) {
        const ir::Inst& inst = from[insts[i]];
        if (inst.op == Op::if_ && matters_[insts[i]] && !jumps[insts[i]] && !is_common[inst.operands[0]])
          plan(insts[i], insts.first(i));
      }
    }
  }

  bool has_work() const { return !leaders_.empty(); }

 private:
  /// The stores that nothing but other stores follows, from the last back.
  std::vector<Value> last_stores(Values insts) const {
    std::vector<Value> stores;
    for (auto value = insts.rbegin(); value != insts.rend() && stores.size() < most_stores; ++value) {
      if (!matters_[*value]) continue;
      if (source[*value].op != Op::store) break;
      stores.push_back(*value);
    }
    return stores;
  }

  /// Takes the store to `leader`'s place out of `stores`, if it can pass those that follow it.
  Value take_partner(std::vector<Value>& stores, Value leader, Value branch) const {
    const ir::Inst& a = source[leader];
    const auto found = std::ranges::find_if(
        stores, [&](Value store) { return source.may_overlap(a.immediate, source[store].immediate); });
    if (found == stores.end()) return none;
    const Value partner = *found;
    const ir::Inst& b = source[partner];
    if (a.immediate != b.immediate || source.accessed_type(a) != source.accessed_type(b) ||
        !are_one_formula(source, a.operands[0], b.operands[0], branch) ||
        !are_one_formula(source, a.operands[1], b.operands[1], branch)) {
      return none;
    }
    stores.erase(found);
    return partner;
  }

  void plan(Value branch, Values before) {
    Values first = source.regions[source[branch].regions[0]], second = source.regions[source[branch].regions[1]];
    const auto count = [&](Values insts) { return std::ranges::count_if(insts, [&](Value v) { return matters_[v]; }); };
    if (count(first) == 0) std::swap(first, second);
    const std::vector<Value> leaders = last_stores(first);
    // A store before the branch can wait until after it, if the branch only stores.
    const bool overwrites = count(second) == 0 && count(first) == std::ssize(leaders);
    std::vector<Value> others = last_stores(overwrites ? before : second);
    for (const Value leader : leaders) {
      const Value partner = take_partner(others, leader, branch);
      if (partner == none) break;
      leaders_[leader] = leaders_[partner] = leader;
      joined_[branch].insert(joined_[branch].begin(), leader);
    }
  }

  Value variable_of(Value leader) {
    const auto [found, is_new] = variables_.try_emplace(leader);
    if (is_new) found->second = variable(constant(source.accessed_type(source[leader]), 0));
    return found->second;
  }

  Value rewrite(Value old) override {
    if (const auto found = leaders_.find(old); found != leaders_.end()) {
      set(variable_of(found->second), operand(old, 2));
      return none;
    }
    const auto found = joined_.find(old);
    if (found == joined_.end()) return copy(old);
    for (const Value leader : found->second) variable_of(leader);
    copy(old);
    for (const Value leader : found->second) {
      ir::Inst store = source[leader];
      store.operands = {emit_formula(*this, store.operands[0], old), emit_formula(*this, store.operands[1], old),
                        get(variable_of(leader))};
      append(std::move(store));
    }
    return none;
  }

  std::vector<bool> matters_;
  std::map<Value, Value> leaders_;              ///< By store, the one of its pair whose address is kept.
  std::map<Value, std::vector<Value>> joined_;  ///< By branch, its leaders in order.
  std::map<Value, Value> variables_;            ///< By leader.
};

}  // namespace

Kernel join_stores(const Kernel& kernel) {
  int stores = 0;
  walk(kernel, [&](Value value) { stores += kernel[value].op == Op::store ? 1 : 0; });
  const auto stores_in_side = [&](const ir::Inst& inst) {
    return inst.op == Op::if_ && has_store(kernel, inst.regions[0]);
  };
  if (stores < 2 || !contains(kernel, stores_in_side)) return kernel;
  Kernel joined = nest_tails(kernel, Op::store);
  int round = 0;
  for (; round < longest_chain; ++round) {
    StoreJoiner joiner(joined);
    if (!joiner.has_work()) break;
    joined = clean_up(checked(joiner.run(), "join_stores"));
  }
  return round > 0 ? joined : kernel;
}

}  // namespace cubelet::passes
