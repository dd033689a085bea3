// A blend is dearer than an `and` of masks, and lies in the way from one round of a loop to the next.
//
//   select(c, select(d, x, v), v)    =>    select(c && d, x, v)
//   select(c, v + x, v)              =>    v + select(c, x, 0), for integers
//   i32(c) << 3                      =>    select(c, 8, 0)
#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/old_values.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

class SelectMerger final : public ir::Rewriter {
 public:
  explicit SelectMerger(const Kernel& from) : Rewriter(from), uses_(count_uses(from)) {}

 private:
  Value negated(Value condition) { return apply(Op::bit_not, condition); }

  /// `changed` where `condition` holds and `kept` elsewhere, if there is a cheaper way than a select of its own.
  Value merge(Value condition, bool sense, Value changed, Value kept, int depth = 0) {
    constexpr int deepest = 4;
    const ir::Inst& inst = source[changed];
    if (uses_[changed] != 1) return none;
    const auto position = std::ranges::find(inst.operands, kept) - inst.operands.begin();
    const auto taken = [&] { return sense ? condition : negated(condition); };
    if (inst.op == Op::select && (position == 1 || position == 2)) {
      const Value inner = operand(changed, 0), next = inst.operands[3 - position];
      const Value both = apply(Op::bit_and, taken(), position == 2 ? inner : negated(inner));
      const Value merged = depth < deepest ? merge(both, true, next, kept, depth + 1) : none;
      return merged != none ? merged : apply(Op::select, both, mapped(next), mapped(kept));
    }
    if (!keeps_with_zero(inst, position)) return none;
    const Value term = inst.operands[1 - position];
    const std::int64_t step = ir::to_integer(inst.type.elem, source.constant(term).value_or(0));
    if (inst.op == Op::add && (step == 1 || step == -1) && ir::size_of(inst.type.elem) < 8)
      return apply(step == 1 ? Op::add : Op::sub, mapped(kept), convert(taken(), inst.type.elem));
    return apply(inst.op, mapped(kept), apply(Op::select, taken(), mapped(term), constant(inst.type, 0)));
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    Value merged = none;
    if (inst.op == Op::select) {
      merged = merge(operand(old, 0), true, inst.operands[1], inst.operands[2]);
      if (merged == none) merged = merge(operand(old, 0), false, inst.operands[2], inst.operands[1]);
    }
    const bool scales = (inst.op == Op::mul || inst.op == Op::shift_left) && ir::is_integer(inst.type.elem);
    for (int side = 0; scales && side < (inst.op == Op::mul ? 2 : 1); ++side) {
      const Value truth = truth_of(source, source[inst.operands[side]]);
      if (truth == none) continue;
      const Value scaled = apply(inst.op, integer(inst.type, 1), operand(old, 1 - side));
      merged = apply(Op::select, mapped(truth), scaled, constant(inst.type, 0));
    }
    return merged != none ? merged : copy(old);
  }

  std::vector<int> uses_;
};

}  // namespace

Kernel merge_selects(const Kernel& kernel) {
  const auto has_choice = [&](const ir::Inst& inst) { return inst.op == Op::select || truth_of(kernel, inst) != none; };
  if (!contains(kernel, has_choice)) return kernel;
  return remove_dead_code(checked(SelectMerger(kernel).run(), "merge_selects"));
}

}  // namespace cubelet::passes
