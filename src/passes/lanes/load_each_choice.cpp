// Where the data picks one of a few neighbours, as the wind does in an upwind scheme, the lanes would gather. Each
// choice is a run of memory, so it is quicker to load them all.
//
//   load x[i + select(c, 1, w)]    =>    select(c, load x[i + 1], load x[i + w])
//
// The loads are held to their memory, since a choice that a unit does not make may lie outside.
#include <map>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/likely.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

constexpr int most_choices = 6, most_steps = 200;

class ChoiceLoader final : public ir::Rewriter {
 public:
  ChoiceLoader(const Kernel& from, int lanes)
      : Rewriter(from),
        uniformity_(Uniformity::across_lanes(from, lanes)),
        patterns_(guess_patterns(from, uniformity_)) {}

 private:
  /// An integer under the conditions that are `settled_`. It has neither field if the lanes would gather anyway.
  struct Form {
    std::optional<std::int64_t> stride = {};
    Value condition = none;  ///< One more on which it depends.
  };

  /// The value itself, or the side of a select that its settled condition picks.
  Value picked(Value value) const {
    const ir::Inst& inst = source[value];
    const auto found = inst.op == Op::select ? settled_.find(inst.operands[0]) : settled_.end();
    return found == settled_.end() ? value : picked(inst.operands[found->second ? 1 : 2]);
  }

  Form form_of(Value given, int& steps) const {
    const Value value = picked(given);
    const ir::Inst& inst = source[value];
    if (!uniformity_[value].varying) return {uniformity_[value].stride()};
    if (--steps < 0) return {};
    if (inst.op == Op::select) return {{}, patterns_[inst.operands[0]] == Likely::data ? inst.operands[0] : none};
    if (inst.op != Op::add && inst.op != Op::sub && inst.op != Op::mul) return {};
    const Form a = form_of(inst.operands[0], steps), b = a.stride ? form_of(inst.operands[1], steps) : a;
    if (!b.stride) return b;
    if (inst.op == Op::mul) return *a.stride == 0 && *b.stride == 0 ? a : Form();
    return {inst.op == Op::add ? *a.stride + *b.stride : *a.stride - *b.stride};
  }

  /// Gives `each()` for a condition that holds, and for one that does not.
  template <class Each>
  auto either_way(Value condition, Each each) {
    settled_[condition] = true;
    const auto yes = each();
    settled_[condition] = false;
    const auto no = each();
    settled_.erase(condition);
    return std::pair(yes, no);
  }

  /// More than `most_choices` unless each is a run.
  int count_choices(Value address) {
    int steps = most_steps;
    const Form form = form_of(address, steps);
    if (form.condition == none || std::ssize(settled_) == most_choices) return form.stride == 1 ? 1 : most_choices + 1;
    const auto [yes, no] = either_way(form.condition, [&]() -> int { return count_choices(address); });
    return yes + no;
  }

  Value emit_address(Value given) {
    const Value value = picked(given);
    if (!uniformity_[value].varying) return mapped(value);
    const Value first = emit_address(source[value].operands[0]);
    return apply(source[value].op, first, emit_address(source[value].operands[1]));
  }

  Value emit_choices(const ir::Inst& load) {
    int steps = most_steps;
    const Value condition = form_of(load.operands[0], steps).condition;
    if (condition == none) {
      const Value address = emit_address(load.operands[0]);
      return append(Op::load, load.type, {address, emit_is_in_memory(*this, load, address)}, load.immediate);
    }
    const auto [yes, no] = either_way(condition, [&]() -> Value { return emit_choices(load); });
    return apply(Op::select, mapped(condition), yes, no);
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (inst.op != Op::load || !uniformity_[inst.operands[0]].varying || inst.type.width != 1 ||
        source.memories[inst.immediate].space != ir::Space::global || !can_hold_to_memory(source, inst) ||
        count_choices(inst.operands[0]) > most_choices) {
      return copy(old);
    }
    changed = true;
    return emit_as_guarded(*this, old, emit_choices(inst));
  }

  Uniformity uniformity_;
  std::vector<Likely> patterns_;
  std::map<Value, bool> settled_;
};

}  // namespace

Kernel load_each_choice(const Kernel& kernel, int lanes) {
  const auto picks_integer = [](const ir::Inst& inst) {
    return inst.op == Op::select && ir::is_integer(inst.type.elem);
  };
  if (lanes < 4 || !contains(kernel, picks_integer)) return kernel;
  return run_and_clean_up(ChoiceLoader(kernel, lanes), "load_each_choice");
}

}  // namespace cubelet::passes
