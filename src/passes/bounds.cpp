#include "passes/bounds.hpp"

#include <algorithm>
#include <cmath>

#include "passes/lanes/slopes.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// Every finite bound is required to be within this, so that a sum or a difference of two fits in an i64.
constexpr std::int64_t limit = std::int64_t{1} << 60;
constexpr std::int64_t infinity = 2 * limit;
/// A larger factor is a hash's, which is meant to wrap.
constexpr std::int64_t largest_stride = 1 << 24;
/// Only the latest facts about a value are used, which keeps a long run of guards linear.
constexpr std::size_t max_facts = 4;

bool is_finite(Bound bound) { return std::abs(bound.offset) <= limit; }
bool is_finite(const Interval& interval) { return is_finite(interval.low) && is_finite(interval.high); }
bool is_point(const Interval& interval) {
  return interval.low.term == interval.high.term && interval.low.offset == interval.high.offset;
}
bool is_tight(const Interval& interval) { return is_finite(interval) && !interval.low.loose && !interval.high.loose; }
bool is_number(const Interval& interval) { return is_point(interval) && interval.low.term == none; }

Bound number(Wide value, bool loose = false) {
  return {none, value > limit ? infinity : value < -limit ? -infinity : static_cast<std::int64_t>(value), loose};
}

/// Whether a `select` takes its last operand, a remainder, unless the sign of that differs from its divisor's.
bool is_floor_mod(const Kernel& kernel, const ir::Inst& choice) {
  const Value remainder = choice.operands[2];
  const auto tests_signs = [&](Value term) {
    if (kernel[term].op != Op::lt || kernel.constant(kernel[term].operands[1]) != 0) return false;
    const ir::Inst& both = kernel[kernel[term].operands[0]];
    return both.op == Op::bit_xor &&
           std::ranges::is_permutation(both.operands, std::array{remainder, kernel[remainder].operands[1]});
  };
  const ir::Inst& condition = kernel[choice.operands[0]];
  return kernel[remainder].op == Op::rem && condition.op == Op::bit_and &&
         std::ranges::any_of(condition.operands, tests_signs);
}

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
  find_assignments();
}

void Bounds::find_assignments() {
  std::unordered_map<Value, int> sets;
  walk(kernel_, [&](Value value) {
    if (kernel_[value].op == Op::set) ++sets[kernel_[value].operands[0]];
  });
  for (const std::vector<Value>& region : kernel_.regions) {
    for (std::size_t i = 2; i < region.size(); ++i) {
      const Value variable = region[i - 2];
      const ir::Inst &branch = kernel_[region[i - 1]], &read = kernel_[region[i]];
      if (branch.op != Op::if_ || read.op != Op::get || read.operands[0] != variable || sets[variable] != 1) continue;
      for (int side = 0; side < 2; ++side) {
        for (const Value set : kernel_.regions[branch.regions[side]]) {
          if (kernel_[set].op == Op::set && kernel_[set].operands[0] == variable)
            assignments_[region[i]] = {branch.operands[0], kernel_[set].operands[1], side == 0};
        }
      }
    }
  }
}

/// If the variable has not the value that it would have kept, it was set.
void Bounds::learn_of_variable(Value read, bool value, int depth) {
  const auto found = assignments_.find(read);
  if (found == assignments_.end()) return;
  const auto [condition, assigned, side] = found->second;
  const auto is_not = [&](Value a, Value b) { return kernel_[a].op == Op::bit_not && kernel_[a].operands[0] == b; };
  const Value first = kernel_[kernel_[read].operands[0]].operands[0];
  std::optional<ir::Bits> kept = kernel_.constant(first);
  if (first == condition) kept = !side;
  if (is_not(first, condition) || is_not(condition, first)) kept = side;
  if (kept != !value) return;
  learn(condition, side, depth + 1);
  learn(assigned, value, depth + 1);
}

Value divisor_of_remainder(const Kernel& kernel, const ir::Inst& difference) {
  if (difference.op != Op::sub) return none;
  const ir::Inst& product = kernel[difference.operands[1]];
  for (int i = 0; i < 2 && product.op == Op::mul; ++i) {
    const ir::Inst& quotient = kernel[product.operands[i]];
    if (quotient.op == Op::div && quotient.operands == std::vector{difference.operands[0], product.operands[1 - i]})
      return quotient.operands[1];
  }
  return none;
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
  return bits ? number(ir::to_integer(Elem::i64, *bits), loose) : Bound{term, 0, loose};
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

void Bounds::learn(Value condition, bool value, int depth) {
  const ir::Inst& inst = kernel_[condition];
  if (depth > 8) return;
  if (inst.op == Op::bit_not) return learn(inst.operands[0], !value, depth + 1);
  if (inst.op == Op::get) return learn_of_variable(condition, value, depth);
  if (inst.op == (value ? Op::bit_and : Op::bit_or)) {
    for (const Value term : inst.operands) learn(term, value, depth + 1);
  }
  if ((inst.op != Op::lt && inst.op != Op::eq) || !covers(kernel_.type_of(inst.operands[0]))) return;
  const auto add = [&](Value low, Value high, int gap) {
    for (const Value subject : {low, high}) facts_about_[subject].push_back(facts_.size());
    facts_.push_back({low, high, gap});
    intervals_ = {};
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
  for (; facts_.size() > count; facts_.pop_back()) {
    for (const Value subject : {facts_.back().low, facts_.back().high}) facts_about_[subject].pop_back();
  }
}

Interval Bounds::from_range(Value value) {
  const Range range = ranges_[value];
  const bool loose = kernel_[value].op != Op::unit_pos && range.low != range.high;
  return {number(range.low, loose && range.low != 0), number(range.high, loose)};
}

Interval Bounds::of(Value value) {
  if (const auto found = intervals_.find(value); found != intervals_.end()) return found->second;
  Interval interval = intervals_[value] = from_range(value);  // What a fact that leads back here will see.
  if (depth_ == max_height || !covers(kernel_.type_of(value))) return interval;
  ++depth_;
  if (std::optional<Interval> derived = derive(value)) {
    const Range type = Range::of_type(kernel_.type_of(value).elem);
    const bool cannot_wrap =
        ir::size_of(kernel_.type_of(value)) < 8 && (kernel_[value].natural || is_known_ahead(value));
    const bool picks = kernel_[value].op == Op::min || kernel_[value].op == Op::max;
    // That data of any size does not wrap would be a bad bet.
    const auto stays = [&](Bound low, Bound high) {
      Requirements own;
      if (!require(own, low, high) || (!own.empty() && (low.loose || high.loose))) return false;
      merge(derived->requirements, own);
      return true;
    };
    if (cannot_wrap || picks ||
        (stays(number(std::max<Wide>(type.low, -limit)), derived->low) &&
         stays(derived->high, number(std::min<Wide>(type.high, limit))))) {
      interval = *derived;
    }
  }
  intervals_[value] = interval;
  if (!is_known_ahead(value)) narrow(interval, value);
  --depth_;
  return intervals_[value] = interval;
}

void Bounds::narrow(Interval& interval, Value value) {
  const auto found = facts_about_.find(value);
  if (found == facts_about_.end()) return;
  const std::span<const std::size_t> all = found->second;
  for (const std::size_t position : all.last(std::min(all.size(), max_facts))) {
    const Fact fact = facts_[position];
    const Interval other = of(fact.low == value ? fact.high : fact.low);
    merge(interval.requirements, other.requirements);
    if (fact.low == value) interval.high = tighter(Op::min, interval.high, other.high + -fact.gap);
    if (fact.high == value) interval.low = tighter(Op::max, interval.low, other.low + fact.gap);
  }
}

std::optional<Interval> Bounds::derive(Value value) {
  const ir::Inst& inst = kernel_[value];
  if (is_known_ahead(value)) return Interval{exactly(value), exactly(value)};
  if (inst.op == spanned_ && inst.immediate == 0) {
    const auto wide = [&](Value bound) { return bound_of(test_.convert(bound, Elem::i64), false); };
    return Interval{wide(span_.first), wide(span_.end) + -1};
  }
  if (inst.op == Op::cube_pos && knows_grid_)
    return Interval{number(0), cube_count(static_cast<int>(inst.immediate)) + -1};
  if (inst.op == Op::for_) return derive_counter(inst);
  if (!ir::is_pure(inst.op) || inst.operands.empty()) return std::nullopt;
  if (const auto found = settled_.find(inst.operands[0]); inst.op == Op::select && found != settled_.end())
    return of(inst.operands[found->second ? 1 : 2]);
  const Value first = inst.operands[inst.op == Op::select ? 1 : 0];
  if (!covers(kernel_.type_of(first))) return std::nullopt;

  Interval a = of(first), b = of(inst.operands.back());
  merge(a.requirements, b.requirements);
  const bool finite = is_finite(a) && is_finite(b);
  const auto bounded = [&](Bound low, Bound high) { return Interval{low, high, a.requirements}; };
  const auto wider = [&](Op op, Bound x, Bound y) { return !is_finite(x) ? x : !is_finite(y) ? y : combine(op, x, y); };
  switch (inst.op) {
    case Op::convert:
      return a;
    case Op::add:
      // An unsigned `i - 1` was written as a sum that wraps.
      if (inst.type.elem == Elem::u32 && is_number(b) && b.low.offset > UINT32_MAX - (1 << 24))
        b.low = b.high = b.low + -(std::int64_t{1} << 32);
      if (!finite) break;
      return follow_counter(inst, bounded(combine(Op::add, a.low, b.low), combine(Op::add, a.high, b.high)));
    case Op::sub:
      if (const Value divisor = divisor_of_remainder(kernel_, inst); divisor != none) {
        Interval size = of(divisor);
        merge(a.requirements, size.requirements);
        return derive_division(Op::rem, a, size);
      }
      if (!finite) break;
      return follow_counter(inst, bounded(combine(Op::sub, a.low, b.high), combine(Op::sub, a.high, b.low)));
    case Op::neg:
      if (!finite) break;
      return bounded(combine(Op::sub, number(0), a.high), combine(Op::sub, number(0), a.low));
    case Op::min:
      return bounded(wider(Op::min, a.low, b.low), tighter(Op::min, a.high, b.high));
    case Op::max:
      return bounded(tighter(Op::max, a.low, b.low), wider(Op::max, a.high, b.high));
    case Op::select: {
      if (is_floor_mod(kernel_, inst)) {
        const std::vector<Value>& divided = kernel_[inst.operands[2]].operands;
        Interval dividend = of(divided[0]), divisor = of(divided[1]);
        merge(dividend.requirements, divisor.requirements);
        return is_tight(dividend) ? derive_division(Op::rem, dividend, divisor) : std::nullopt;
      }
      const Interval either = bounded(wider(Op::min, a.low, b.low), wider(Op::max, a.high, b.high));
      return is_tight(either) && knows_grid_ ? derive_choice(kernel_[inst.operands[0]], a, b, either) : either;
    }
    case Op::bit_and:
      // Whatever is masked may have wrapped.
      b = of(is_known_ahead(first) && !is_known_ahead(inst.operands[1]) ? first : inst.operands[1]);
      if (!require(b.requirements, number(0), b.low)) break;
      return Interval{number(0), b.high, b.requirements};
    case Op::mul:
      if (is_number(b) && std::abs(b.low.offset) > largest_stride && !inst.natural) break;
      return derive_product(a, b);
    case Op::div:
    case Op::rem:
      return derive_division(inst.op, a, b);
    case Op::shift_left:
    case Op::shift_right:
      if (!is_number(b) || b.low.offset < 0 || b.low.offset >= std::min(ir::bits_of(inst.type.elem), 31)) break;
      b.low = b.high = number(Wide{1} << b.low.offset);
      return inst.op == Op::shift_left ? derive_product(a, b) : derive_division(Op::div, a, b);
    default:
      break;
  }
  return std::nullopt;
}

/// The bounds of `i + k` and `i - k` are tighter than those of their terms say, if `k` goes up to `n - i` or to `i`.
Interval Bounds::follow_counter(const ir::Inst& sum, Interval interval) {
  const Value position = sum.operands[0], counter = sum.operands[1];
  const ir::Inst& loop = kernel_[counter];
  if (!knows_grid_ || loop.op != Op::for_ || ranges_[loop.operands[2]].low <= 0 || !is_tight(interval)) return interval;
  const auto [end, more] = split_address(kernel_, loop.operands[1]);
  const bool goes_back = sum.op == Op::sub && end == position;
  if (!goes_back && (sum.op != Op::add || kernel_[end].op != Op::sub || kernel_[end].operands[1] != position))
    return interval;
  const Interval own = of(position), size = goes_back ? own : of(kernel_[end].operands[0]);
  if (!is_tight(own) || !is_tight(size)) return interval;
  // An end that wraps at the bottom would make the loop longer.
  Interval tightened = interval;
  const Bound least_end = (goes_back ? own.low : combine(Op::sub, size.low, own.high)) + more;
  if (!require(tightened.requirements, number(std::max<Wide>(Range::of_type(sum.type.elem).low, -limit)), least_end))
    return interval;
  merge(tightened.requirements, size.requirements);
  if (goes_back) tightened.low = tighter(Op::max, interval.low, number(1 - more));
  if (!goes_back) tightened.high = tighter(Op::min, interval.high, size.high + (more - 1));
  return tightened;
}

/// The side that no unit takes may be far out, as a mirrored position is.
Interval Bounds::derive_choice(const ir::Inst& test, const Interval& yes, const Interval& no, Interval either) {
  if (test.op != Op::lt || !covers(kernel_.type_of(test.operands[0]))) return either;
  const Interval a = of(test.operands[0]), b = of(test.operands[1]);
  if (!is_tight(a) || !is_tight(b)) return either;
  merge(either.requirements, a.requirements);
  merge(either.requirements, b.requirements);
  const Value always = test_.make(Op::lt, materialise(a.high), materialise(b.low)),
              ever = test_.make(Op::lt, materialise(a.low), materialise(b.high));
  for (Bound Interval::* const side : {&Interval::low, &Interval::high}) {
    const Value unless_always = test_.make(Op::select, ever, materialise(either.*side), materialise(no.*side));
    either.*side = bound_of(test_.make(Op::select, always, materialise(yes.*side), unless_always), false);
  }
  return either;
}

std::optional<Interval> Bounds::derive_product(Interval a, Interval b) {
  if (!is_finite(a) || !is_finite(b)) return std::nullopt;
  Requirements requirements = a.requirements;
  if (is_number(b) && b.low.offset < 0) std::swap(a.low, a.high);
  if (!is_number(b) && !(require(requirements, number(0), a.low) && require(requirements, number(0), b.low))) {
    return std::nullopt;
  }
  const auto multiply = [&](Bound x, Bound y) -> std::optional<Bound> {
    const Value left = materialise(x), right = materialise(y);
    const Value product = test_.make(Op::mul, left, right);
    const auto size = [&](Value value) { return std::max(-test_.ranges[value].low, test_.ranges[value].high); };
    if (size(left) * size(right) > 4 * Wide{limit}) {  // The product might wrap in an i64, where a double does not.
      const Value estimate = test_.make(Op::mul, test_.convert(left, Elem::f64), test_.convert(right, Elem::f64));
      const Value fits = test_.make(Op::lt, test_.make(Op::abs, estimate),
                                    test_.constant(Elem::f64, ir::from_double(Elem::f64, static_cast<double>(limit))));
      if (!require(requirements, number(1), bound_of(test_.convert(fits, Elem::i64), false))) return std::nullopt;
    }
    return bound_of(product, x.loose || y.loose);
  };
  const std::optional<Bound> low = multiply(a.low, b.low), high = multiply(a.high, b.high);
  return low && high ? std::optional(Interval{*low, *high, requirements}) : std::nullopt;
}

std::optional<Interval> Bounds::derive_division(Op op, Interval a, Interval b) {
  if (!is_finite(b) || !require(a.requirements, number(0), a.low) || !require(a.requirements, number(1), b.low)) {
    return std::nullopt;
  }
  if (op == Op::rem) return Interval{number(0), tighter(Op::min, a.high, b.high + -1), a.requirements};
  if (!is_finite(a)) return std::nullopt;
  return Interval{combine(Op::div, a.low, b.high), combine(Op::div, a.high, b.low), a.requirements};
}

std::optional<Interval> Bounds::derive_counter(const ir::Inst& loop) {
  const Interval begin = of(loop.operands[0]), end = of(loop.operands[1]), step = of(loop.operands[2]);
  Requirements requirements = begin.requirements;
  merge(requirements, end.requirements);
  if (ranges_[loop.operands[2]].high < 0) return Interval{end.low + 1, begin.high, requirements};
  merge(requirements, step.requirements);
  if (ranges_[loop.operands[2]].low < 0 && !require(requirements, number(0), step.low)) return std::nullopt;

  Bound last = end.high + -1;
  if (is_point(begin) && is_point(step) && is_finite(begin) && is_finite(step) && is_finite(last)) {
    const Bound span = combine(Op::max, combine(Op::sub, last, begin.low), number(0));
    last = combine(Op::sub, last, combine(Op::rem, span, step.low));
  }
  return Interval{begin.low, last, requirements};
}

}  // namespace cubelet::passes
