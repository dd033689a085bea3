#include "passes/bounds.hpp"

#include <algorithm>
#include <utility>

#include "passes/addresses.hpp"
#include "passes/guards.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// Only the latest facts about a value are used, which keeps a long run of guards linear.
constexpr std::size_t max_facts = 6;

}  // namespace

Bounds::Bounds(const Kernel& kernel, std::optional<Extent> extent, ir::Builder& test)
    : kernel_(kernel),
      ranges_(kernel),
      test_(test),
      heights_(kernel.insts.size(), max_height + 1),
      knows_grid_(extent) {
  if (extent == Extent::cubes || extent == Extent::units) {
    spanned_ = extent == Extent::cubes ? Op::cube_pos : Op::absolute_pos;
    span_ = Span::parameters(test, *spanned_);
  }
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    const bool is_own = inst.op == Op::unit_pos || (inst.op == Op::cube_pos && extent == Extent::launch) ||
                        (inst.op == spanned_ && inst.immediate == 0);
    // A float could round otherwise in the test than in the kernel.
    if (!ir::is_pure(inst.op) || is_own || inst.type.width != 1 || ir::is_float(inst.type.elem)) return;
    if (!extent && inst.op != Op::constant) return;
    heights_[value] = 0;
    for (const Value operand : inst.operands) heights_[value] = std::max(heights_[value], heights_[operand] + 1);
  });
  find_courses();
  find_assignments();
}

void Bounds::find_courses() {
  courses_.resize(kernel_.insts.size());
  walk(kernel_, [&](Value value) {
    const ir::Inst& inst = kernel_[value];
    Course& course = courses_[value];
    if (is_own_position(inst) && inst.immediate == 0) course = Course::position;
    for (const Value operand : inst.operands) course = std::max(course, courses_[operand]);
    if (inst.op == Op::div && course == Course::position) course = Course::quotient;
    if (inst.op == Op::for_ && course == Course::quotient) course = Course::round_of_quotient;
  });
}

void Bounds::find_assignments() {
  const std::vector<int> sets = count_sets(kernel_);
  for (const std::vector<Value>& region : kernel_.regions) {
    for (std::size_t i = 2; i < region.size(); ++i) {
      const Value variable = region[i - 2];
      const ir::Inst &branch = kernel_[region[i - 1]], &read = kernel_[region[i]];
      if (branch.op != Op::if_ || read.op != Op::get || read.operands[0] != variable || sets[variable] != 1) continue;
      for (int side = 0; side < 2; ++side) {
        for (const Value set : kernel_.regions[branch.regions[side]]) {
          if (kernel_[set].op == Op::set && kernel_[set].operands[0] == variable)
            assignments_[region[i]] = {region[i - 1], kernel_[set].operands[1], side == 0};
        }
      }
    }
  }
}

/// If the variable has not the value that it would have kept, it was set.
void Bounds::learn_of_variable(Value read, bool value, int depth) {
  const auto found = assignments_.find(read);
  if (found == assignments_.end()) return;
  const auto [branch, assigned, side] = found->second;
  const Value condition = kernel_[branch].operands[0];
  const auto is_not = [&](Value a, Value b) { return kernel_[a].op == Op::bit_not && kernel_[a].operands[0] == b; };
  const Value first = kernel_[kernel_[read].operands[0]].operands[0];
  std::optional<ir::Bits> kept = kernel_.constant(first);
  if (first == condition) kept = !side;
  if (is_not(first, condition) || is_not(condition, first)) kept = side;
  if (kept != !value) return;
  learn(condition, side, depth + 1);
  learn(assigned, value, depth + 1);
}

Value Bounds::copy_to_test(Value value) {
  if (const auto found = copies_.find(value); found != copies_.end()) return found->second;
  ir::Inst inst = kernel_[value];
  for (Value& operand : inst.operands) operand = copy_to_test(operand);
  inst.location = inst.name = 0;
  return copies_[value] = test_.make(std::move(inst));
}

Bound Bounds::bound_of(Value term, bool loose) {
  const std::optional<ir::Bits> bits = test_.kernel().constant(term);
  return bits ? as_bound(ir::to_integer(Elem::i64, *bits), loose) : Bound{term, 0, loose};
}

Bound Bounds::exactly(Value value) { return bound_of(test_.convert(copy_to_test(value), Elem::i64), false); }

Bound Bounds::cube_count(int axis) {
  const Value count = test_.make({Op::cube_count, kernel_.index(), {}, static_cast<std::uint64_t>(axis)});
  return bound_of(test_.convert(count, Elem::i64), false);
}

Value Bounds::materialise(Bound bound) {
  const Value offset = test_.integer(Elem::i64, bound.offset);
  return bound.term == none ? offset : test_.make(Op::add, bound.term, offset);
}

Bound Bounds::combine(Op op, Bound a, Bound b) {
  const bool loose = a.loose || b.loose;
  if (op == Op::add || op == Op::sub) {
    Bound sum = {a.term, op == Op::add ? a.offset + b.offset : a.offset - b.offset, loose};
    if (b.term == none) return sum;
    const Bound terms = bound_of(test_.make(op, materialise({a.term}), b.term), loose);
    return terms + sum.offset;
  }
  if ((op == Op::min || op == Op::max) && a.term == b.term) {
    return {a.term, op == Op::min ? std::min(a.offset, b.offset) : std::max(a.offset, b.offset), loose};
  }
  return bound_of(test_.make(op, materialise(a), materialise(b)), loose);
}

/// Of two bounds that both hold, the better: by `min` for upper bounds, and by `max` for lower ones.
Bound Bounds::tighter(Op op, Bound a, Bound b) {
  if (!is_finite(a) || !is_finite(b)) return is_finite(a) ? a : b;
  if (a.loose != b.loose && (a.term != none || b.term != none)) return a.loose ? b : a;
  Bound best = combine(op, a, b);
  best.loose = a.loose && b.loose;
  return best;
}

bool Bounds::require(Requirements& requirements, Bound low, Bound high) {
  if (!is_finite(low) || !is_finite(high)) return false;
  const auto range = [&](Value term) { return term == none ? Range{} : test_.ranges[term]; };
  const std::int64_t gap = low.offset - high.offset;
  if (low.term == high.term) return gap <= 0;
  if (range(low.term).high + gap <= range(high.term).low) return true;
  if (range(low.term).low + gap > range(high.term).high) return false;
  merge(requirements, {{{low.term, high.term}, gap}});
  return true;
}

void Bounds::merge(Requirements& into, const Requirements& from) {
  for (const auto& [terms, gap] : from) {
    std::int64_t& known = into.try_emplace(terms, gap).first->second;
    known = std::max(known, gap);
  }
}

Value Bounds::emit_condition(const Requirements& requirements) {
  Value all = test_.constant(Elem::boolean, 1);
  for (const auto& [terms, gap] : requirements) {
    // A term that is compared with a number stands alone, since it is not yet known to leave room for the gap.
    const bool is_limit = terms.second == none;
    const Value low = materialise({terms.first, is_limit ? 0 : gap}),
                high = materialise({terms.second, is_limit ? -gap : 0});
    all = test_.make(Op::bit_and, all, test_.make(Op::le, low, high));
  }
  return all;
}

/// `simplify` moves the number of `x + 1` out of an address, and leaves it in the test.
void Bounds::add_fact(const Fact& fact) {
  facts_about_[fact.subject].push_back(facts_.size());
  facts_.push_back(fact);
  intervals_ = {};
  const ir::Inst& sum = kernel_[fact.subject];
  if (sum.op != Op::add || !ir::is_signed(sum.type.elem)) return;
  const auto [rest, number] = split_address(kernel_, fact.subject);
  if (number == 0) compared_sums_[std::minmax(sum.operands[0], sum.operands[1])] = fact.subject;
  if (number != 0 && fact.shift == 0) add_fact({rest, number, fact.is_below, fact.gap, fact.other});
}

void Bounds::learn(Value condition, bool value, int depth) {
  const ir::Inst& inst = kernel_[condition];
  if (depth > 8) return;
  if (inst.op == Op::get) return learn_of_variable(condition, value, depth);
  for (const auto& [part, wanted] : parts_of(kernel_, {condition, value})) learn(part, wanted, depth + 1);
  if ((inst.op != Op::lt && inst.op != Op::eq) || !covers(kernel_.type_of(inst.operands[0]))) return;
  const auto add = [&](Value low, Value high, int gap) {
    add_fact({low, 0, true, gap, high});
    add_fact({high, 0, false, gap, low});
  };
  // What is known of a conversion that keeps its value is known of what was converted.
  const auto unconverted = [&](Value term) {
    const Value from = kernel_[term].op == Op::convert ? kernel_[term].operands[0] : term;
    const bool keeps =
        covers(kernel_.type_of(from)) && ranges_[from].within(Range::of_type(kernel_.type_of(term).elem));
    return keeps ? from : term;
  };
  const Value a = unconverted(inst.operands[0]), b = unconverted(inst.operands[1]);
  if (inst.op == Op::lt) return value ? add(a, b, 1) : add(b, a, 0);
  if (value || ranges_[a].low >= ranges_[b].high) add(b, a, value ? 0 : 1);  // As `i != 0` says of a position.
  if (value) add(a, b, 0);
}

void Bounds::forget_since(std::size_t count) {
  if (facts_.size() > count) intervals_ = {};
  for (; facts_.size() > count; facts_.pop_back()) facts_about_[facts_.back().subject].pop_back();
}

Interval Bounds::from_range(Value value) {
  const Range range = ranges_[value];
  const bool loose = kernel_[value].op != Op::unit_pos && range.low != range.high;
  return {as_bound(range.low, loose && range.low != 0), as_bound(range.high, loose)};
}

bool Bounds::require_of(Interval& interval, Bound low, Bound high) {
  Requirements own;
  if (!require(own, low, high) || (!own.empty() && (low.loose || high.loose))) return false;
  merge(interval.requirements, own);
  return true;
}

Interval Bounds::of(Value value) {
  if (const auto found = intervals_.find(value); found != intervals_.end()) return found->second;
  Interval interval = intervals_[value] = from_range(value);  // What a fact that leads back here will see.
  if (depth_ == max_height || !covers(kernel_.type_of(value))) return interval;
  ++depth_;
  bool may_wrap = true;
  if (std::optional<Interval> derived = derive(value)) {
    const Elem elem = kernel_.type_of(value).elem;
    const bool cannot_wrap =
        ir::size_of(kernel_.type_of(value)) < 8 && (kernel_[value].natural || is_known_ahead(value));
    // Its operands have met those limits, unless it was taken whole.
    const bool picks = (kernel_[value].op == Op::min || kernel_[value].op == Op::max) && !is_known_ahead(value);
    if (cannot_wrap || picks ||
        (require_of(*derived, lowest_of(elem), derived->low) &&
         require_of(*derived, derived->high, highest_of(elem)))) {
      interval = *derived;
      may_wrap = false;
    }
  }
  intervals_[value] = interval;
  if (!is_known_ahead(value)) {
    const Bound before = interval.high;
    narrow(interval, value);
    // As `3 * i + 2` is below `n` if `3 * i` is, and `n` is a multiple of 3.
    if (interval.high.term != before.term || interval.high.offset != before.offset)
      interval.high = round_down(interval.high, known_divisor(kernel_, value, may_wrap));
  }
  --depth_;
  return intervals_[value] = interval;
}

Interval Bounds::of_side(Value value, Value condition, bool side) {
  if (is_on_side_ || !knows_grid_) return of(value);
  // What is known elsewhere is kept, so that a long run of choices takes linear time.
  auto elsewhere = std::exchange(intervals_, {});
  const std::size_t count = fact_count();
  learn(condition, side);
  is_on_side_ = true;
  Interval interval = of(value);
  is_on_side_ = false;
  forget_since(count);
  intervals_ = std::move(elsewhere);
  return interval;
}

void Bounds::narrow(Interval& interval, Value value) {
  const auto found = facts_about_.find(value);
  if (found == facts_about_.end()) return;
  const std::span<const std::size_t> all = found->second;
  for (const std::size_t position : all.last(std::min(all.size(), max_facts))) {
    const Fact fact = facts_[position];
    const Elem elem = kernel_.type_of(value).elem;
    if (fact.shift < 0 && !require_of(interval, lowest_of(elem), interval.low + fact.shift)) continue;
    if (fact.shift > 0 && !require_of(interval, interval.high + fact.shift, highest_of(elem))) continue;
    const Interval other = of(fact.other);
    merge(interval.requirements, other.requirements);
    if (fact.is_below) interval.high = tighter(Op::min, interval.high, other.high + (-fact.gap - fact.shift));
    if (!fact.is_below) interval.low = tighter(Op::max, interval.low, other.low + (fact.gap - fact.shift));
  }
}

}  // namespace cubelet::passes
