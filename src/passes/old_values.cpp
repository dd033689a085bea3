#include "passes/old_values.hpp"

#include <utility>

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

class Tracker {
 public:
  explicit Tracker(const ir::Kernel& kernel) : old(kernel.insts.size(), none), kernel_(kernel), held_(old) {}

  void scan(ir::RegionId region) {
    for (const Value value : kernel_.regions[region]) {
      const ir::Inst& inst = kernel_[value];
      if (inst.op == Op::var) hold(value, inst.operands[0]);
      if (inst.op == Op::get) hold(inst.operands[0], value);
      if (inst.op == Op::set) {
        old[value] = held_[inst.operands[0]];
        hold(inst.operands[0], inst.operands[1]);
      }
      if (inst.op == Op::if_) scan_branch(inst);
      if (ir::is_loop(inst.op)) scan_loop(inst);
    }
  }

  std::vector<Value> old;

 private:
  void hold(Value variable, Value value) { changes_.emplace_back(variable, std::exchange(held_[variable], value)); }

  /// Takes back what it learns there, and adds the variables that it touches to `touched`.
  void scan_apart(ir::RegionId region, std::vector<Value>& touched) {
    const std::size_t before = changes_.size();
    scan(region);
    for (; changes_.size() > before; changes_.pop_back()) {
      held_[changes_.back().first] = changes_.back().second;
      touched.push_back(changes_.back().first);
    }
  }

  void scan_branch(const ir::Inst& branch) {
    std::vector<Value> touched, left;
    for (const ir::RegionId side : branch.regions) scan_apart(side, kernel_.ends_in_jump(side) ? left : touched);
    for (const Value variable : touched) hold(variable, none);
  }

  void scan_loop(const ir::Inst& loop) {
    walk(kernel_, loop.regions[0], [&](Value value) {
      if (kernel_[value].op == Op::set) hold(kernel_[value].operands[0], none);
    });
    std::vector<Value> touched;
    scan_apart(loop.regions[0], touched);
  }

  const ir::Kernel& kernel_;
  std::vector<Value> held_;
  std::vector<std::pair<Value, Value>> changes_;  ///< A variable, and what it held before.
};

}  // namespace

std::vector<Value> find_old_values(const ir::Kernel& kernel) {
  Tracker tracker(kernel);
  for (const ir::Function& function : kernel.functions) tracker.scan(function.body);
  tracker.scan(ir::Kernel::body);
  return std::move(tracker.old);
}

bool keeps_with_zero(const ir::Inst& inst, std::ptrdiff_t position) {
  const bool commutes = inst.op == Op::add || inst.op == Op::bit_or || inst.op == Op::bit_xor;
  return ir::is_integer(inst.type.elem) && (commutes ? position < 2 : inst.op == Op::sub && position == 0);
}

}  // namespace cubelet::passes
