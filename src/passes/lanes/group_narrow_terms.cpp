// Integers may be summed in any order. Small terms that are summed apart stay small, so `narrow_integers` can keep
// them in narrow lanes, and widen only their sum.
//
//   s = s + a; s = s + b; s = s + c              =>    s = s + (a + b + c)
//   s = s << 1 | a; s = s << 1 | b; …            =>    s = s << 8 | (a << 7 | b << 6 | …)
#include <algorithm>
#include <bit>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// `(before << shift) op term`
struct Step {
  Value before = none, term = none;
  int shift = 0;
};

class Grouper final : public ir::Rewriter {
 public:
  explicit Grouper(const Kernel& from)
      : Rewriter(from),
        ranges_(from),
        uses_(count_uses(from)),
        is_narrow_(from.insts.size()),
        groups_(from.insts.size()) {
    walk(from, [&](Value value) {
      const ir::Inst& inst = from[value];
      const auto is_narrow = [&](Value used) { return is_narrow_[used]; };
      is_narrow_[value] = inst.op == Op::load ? ir::is_integer(inst.type.elem) && ir::size_of(inst.type) <= 2
                                              : ir::is_pure(inst.op) && !ir::is_float(inst.type.elem) &&
                                                    std::ranges::any_of(inst.operands, is_narrow);
    });
  }

 private:
  /// A value as `(base << shift) op sum`, both of the new kernel.
  struct Group {
    Value base = none, sum = none;
    int shift = 0;
    Range range = {};  ///< Of the sum.
  };

  std::optional<Step> as_step(const ir::Inst& inst) {
    if ((inst.op != Op::add && inst.op != Op::bit_or) || (inst.type != Elem::i32 && inst.type != Elem::u32))
      return std::nullopt;
    for (const int side : {1, 0}) {
      const Value term = inst.operands[side], before = inst.operands[1 - side];
      if (!is_narrow_[term] || !ranges_[term].within({-small_term, small_term})) continue;
      const ir::Inst& scaled = source[before];
      const bool is_scaled = (scaled.op == Op::shift_left || scaled.op == Op::mul) && uses_[before] == 1;
      const ir::Bits by = is_scaled ? source.constant(scaled.operands[1]).value_or(0) : 0;
      const ir::Bits shift = scaled.op != Op::mul ? by : std::has_single_bit(by) ? std::countr_zero(by) : 0;
      const Step step =
          shift > 0 && shift < 8 ? Step{scaled.operands[0], term, static_cast<int>(shift)} : Step{before, term};
      if (!fits(ranges_.of(inst), step.shift)) return step;
    }
    return std::nullopt;
  }

  /// Bits are gathered a byte at a time.
  static bool fits(Range range, int shift) {
    return shift > 0 ? range.within(Range::of_type(Elem::u8))
                     : range.within(Range::of_type(Elem::i16)) || range.within(Range::of_type(Elem::u16));
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    const std::optional<Step> step = as_step(inst);
    if (!step) return copy(old);
    const Range term = ranges_[step->term];
    const Group before = groups_[step->before];
    const Wide factor = Wide{1} << step->shift;
    // The bounds of a sum also hold for the bits of terms that are not negative.
    const Range range = {inst.op == Op::add                         ? before.range.low * factor + term.low
                         : std::min(before.range.low, term.low) < 0 ? INT32_MIN
                                                                    : 0,
                         before.range.high * factor + term.high};
    const bool joins = before.sum != none && source[step->before].op == inst.op && uses_[step->before] == 1 &&
                       fits(range, before.shift + step->shift) && before.shift + step->shift < 32;
    if (!joins) {
      groups_[old] = {mapped(step->before), mapped(step->term), step->shift, term};
      return copy(old);
    }
    changed = true;
    const Value sum = apply(inst.op, apply_integer(Op::shift_left, before.sum, step->shift), mapped(step->term));
    const Group& group = groups_[old] = {before.base, sum, before.shift + step->shift, range};
    return apply(inst.op, apply_integer(Op::shift_left, group.base, group.shift), sum);
  }

  static constexpr Wide small_term = 1 << 13;

  Ranges ranges_;
  std::vector<int> uses_;
  std::vector<bool> is_narrow_;  ///< Whether it comes from narrow integers in memory.
  std::vector<Group> groups_;
};

}  // namespace

Kernel group_narrow_terms(const Kernel& kernel) {
  const auto loads_narrow = [](const ir::Inst& inst) {
    return inst.op == Op::load && ir::is_integer(inst.type.elem) && ir::size_of(inst.type) <= 2;
  };
  if (!contains(kernel, loads_narrow)) return kernel;
  return run_and_clean_up(Grouper(kernel), "group_narrow_terms");
}

}  // namespace cubelet::passes
