// Replaces each read of a variable by the value that it must have. Where paths merge, a new variable takes the place
// of a phi: it is declared just before the branch or loop, set only where a path leaves for the merge, and read only
// there.
//
//   v = var 0                        p = var 5
//   set v, 5                         if (c) { set p, 7 }
//   if (c) { set v, 6                use(get p)
//            set v, get v + 1 }  =>
//   use(get v)
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/passes.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

class Promoter final : public ir::Rewriter {
 public:
  explicit Promoter(const Kernel& from)
      : Rewriter(from), current_(from.insts.size(), none), depth_(from.insts.size()), assigned_(from.insts.size()) {
    std::vector<Value> around;
    for (const ir::Function& function : from.functions) find_assignments(function.body, around);
    find_assignments(Kernel::body, around);
  }

 private:
  struct Merge {
    Value variable;  ///< Of the source.
    Value phi;
    Value held;  ///< What `phi` holds if nothing sets it.
    bool is_set = false;
  };

  /// Lists, for each construct, the variables from outside it that are assigned inside it.
  void find_assignments(ir::RegionId from, std::vector<Value>& around) {
    for (const Value value : source.regions[from]) {
      const ir::Inst& inst = source[value];
      if (inst.op == Op::var) depth_[value] = around.size();
      if (inst.op == Op::set && depth_[inst.operands[0]] < around.size())
        assigned_[around.back()].push_back(inst.operands[0]);
      if (ir::region_count(inst.op) == 0) continue;

      around.push_back(value);
      for (int i = 0; i < ir::region_count(inst.op); ++i) find_assignments(inst.regions[i], around);
      around.pop_back();
      std::vector<Value>& variables = assigned_[value];
      std::ranges::sort(variables);
      variables.erase(std::unique(variables.begin(), variables.end()), variables.end());
      for (const Value variable : variables) {
        if (depth_[variable] < around.size()) assigned_[around.back()].push_back(variable);
      }
    }
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    switch (inst.op) {
      case Op::var:
        return current_[old] = operand(old, 0);
      case Op::get:
        return current_[inst.operands[0]];
      case Op::set:
        current_[inst.operands[0]] = operand(old, 1);
        return none;
      case Op::break_:
      case Op::continue_:
        leave_for(*loop_merges_);
        return copy(old);
      case Op::if_:
      case Op::loop:
      case Op::for_:
        return rewrite_construct(old);
      default:
        return copy(old);
    }
  }

  Value rewrite_construct(Value old) {
    const ir::Inst& inst = source[old];
    std::vector<Merge> merges;
    for (const Value assigned : assigned_[old]) {
      merges.push_back({assigned, variable(current_[assigned]), current_[assigned]});
      kernel[merges.back().phi].name = source[assigned].name;
    }
    const Value construct = open(translated(old));
    bind(old, construct);

    const bool repeats = ir::is_loop(inst.op);
    std::vector<Merge>* const outer = repeats ? std::exchange(loop_merges_, &merges) : loop_merges_;
    for (int i = 0; i < ir::region_count(inst.op); ++i) {
      inside(kernel[construct].regions[i], [&] {
        for (Merge& merge : merges) {
          if (repeats) merge.held = get(merge.phi);
          current_[merge.variable] = merge.held;
        }
        visit_region(inst.regions[i]);
        if (!jumped()) leave_for(merges);
      });
    }
    loop_merges_ = outer;
    for (const Merge& merge : merges)
      current_[merge.variable] = merge.is_set ? get(merge.phi) : kernel[merge.phi].operands[0];
    return construct;
  }

  void leave_for(std::vector<Merge>& merges) {
    for (Merge& merge : merges) {
      if (current_[merge.variable] == merge.held) continue;
      set(merge.phi, current_[merge.variable]);
      merge.is_set = true;
    }
  }

  std::vector<Value> current_;
  std::vector<std::size_t> depth_;
  std::vector<std::vector<Value>> assigned_;
  std::vector<Merge>* loop_merges_ = nullptr;
};

}  // namespace

Kernel promote_variables(const Kernel& kernel) { return checked(Promoter(kernel).run(), "promote_variables"); }

}  // namespace cubelet::passes
