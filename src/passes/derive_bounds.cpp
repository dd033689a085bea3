// The bounds of each operation, from those of its operands.
#include <algorithm>
#include <numeric>

#include "passes/addresses.hpp"
#include "passes/bounds.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// A larger factor is a hash's, which is meant to wrap.
constexpr std::int64_t largest_stride = 1 << 24;

/// Whether a `select` takes its last operand, a remainder, unless the sign of that differs from its divisor's.
bool is_floor_mod(const Kernel& kernel, const ir::Inst& choice) {
  const ir::Inst& condition = kernel[choice.operands[0]];
  const auto tests_signs = [&](Value term) {
    return remainder_in_sign_test(kernel, kernel[term]) == choice.operands[2];
  };
  return condition.op == Op::bit_and && std::ranges::any_of(condition.operands, tests_signs);
}

}  // namespace

Value remainder_in_sign_test(const Kernel& kernel, const ir::Inst& test) {
  if (test.op != Op::lt || kernel.constant(test.operands[1]) != 0) return none;
  const ir::Inst& both = kernel[test.operands[0]];
  for (int i = 0; i < 2 && both.op == Op::bit_xor; ++i) {
    const ir::Inst& remainder = kernel[both.operands[i]];
    if (remainder.op == Op::rem && remainder.operands[1] == both.operands[1 - i]) return both.operands[i];
  }
  return none;
}

std::int64_t known_divisor(const Kernel& kernel, Value value, bool may_wrap, int depth) {
  constexpr int deepest = 5;
  const ir::Inst& inst = kernel[value];
  const auto of = [&](int i) { return known_divisor(kernel, inst.operands[i], true, depth + 1); };
  if (inst.op == Op::constant) {
    const std::int64_t number = ir::to_integer(inst.type.elem, inst.immediate);
    return !may_wrap && number > 0 && number <= largest_stride
               ? number
               : std::gcd(number & (largest_stride - 1), largest_stride);
  }
  if (depth == deepest) return 1;
  if (inst.op == Op::add || inst.op == Op::sub) return std::min(of(0), of(1));
  if (inst.op == Op::for_) return std::min(of(0), of(2));
  if (const std::optional<ir::Bits> bits = inst.op == Op::shift_left ? kernel.constant(inst.operands[1]) : std::nullopt)
    return *bits < 8 ? std::int64_t{1} << *bits : 1;
  if (inst.op != Op::mul) return 1;
  const bool by_number = kernel.constant(inst.operands[1]).has_value();
  return by_number && !may_wrap ? known_divisor(kernel, inst.operands[1], false)
                                : std::min(of(0) * of(1), largest_stride);
}

/// For an upper bound. One below 0 may rise instead.
Bound Bounds::round_down(Bound bound, std::int64_t multiple) {
  if (multiple == 1 || !is_finite(bound) || bound.loose) return bound;
  return combine(Op::sub, bound, combine(Op::rem, bound, as_bound(multiple)));
}

std::optional<Interval> Bounds::derive(Value value) {
  const ir::Inst& inst = kernel_[value];
  if (is_known_ahead(value)) return Interval{exactly(value), exactly(value)};
  if (inst.op == spanned_ && inst.immediate == 0) {
    const auto wide = [&](Value bound) { return bound_of(test_.convert(bound, Elem::i64), false); };
    return Interval{wide(span_.first), wide(span_.end) + -1};
  }
  if (inst.op == Op::cube_pos && knows_grid_)
    return Interval{as_bound(0), cube_count(static_cast<int>(inst.immediate)) + -1};
  if (inst.op == Op::for_) return derive_counter(inst);
  if (inst.op == Op::get) return derive_variable(value);
  if (!ir::is_pure(inst.op) || inst.operands.empty()) return std::nullopt;
  if (const auto found = settled_.find(inst.operands[0]); inst.op == Op::select && found != settled_.end())
    return of(inst.operands[found->second ? 1 : 2]);
  const Value first = inst.operands[inst.op == Op::select ? 1 : 0];
  if (!covers(kernel_.type_of(first))) return std::nullopt;
  if (std::optional<Interval> regrouped = derive_regrouped(inst)) return regrouped;

  const auto operand = [&](Value used, bool side) {
    return inst.op == Op::select ? of_side(used, inst.operands[0], side) : of(used);
  };
  Interval a = operand(first, true), b = operand(inst.operands.back(), false);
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
      // As in `i - frame * hop`, the two move together, which their bounds do not show.
      if (courses_[first] != Course::other && courses_[inst.operands[1]] == Course::round_of_quotient)
        a.low.loose = a.high.loose = true;
      return follow_window(
          inst, follow_counter(inst, bounded(combine(Op::sub, a.low, b.high), combine(Op::sub, a.high, b.low))));
    case Op::neg:
      if (!finite) break;
      return bounded(combine(Op::sub, as_bound(0), a.high), combine(Op::sub, as_bound(0), a.low));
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
      if (!require(b.requirements, as_bound(0), b.low)) break;
      return Interval{as_bound(0), b.high, b.requirements};
    case Op::mul:
      if (is_number(b) && std::abs(b.low.offset) > largest_stride && !inst.natural) break;
      return derive_product(a, b);
    case Op::div:
    case Op::rem:
      return derive_division(inst.op, a, b);
    case Op::shift_left:
    case Op::shift_right:
      if (inst.op == Op::shift_right && is_tight(a) && is_point(b) && !is_number(b))
        return derive_shift(inst, a, b.low);
      if (!is_number(b) || b.low.offset < 0 || b.low.offset >= std::min(ir::bits_of(inst.type.elem), 31)) break;
      b.low = b.high = as_bound(Wide{1} << b.low.offset);
      return inst.op == Op::shift_left ? derive_product(a, b) : derive_division(Op::div, a, b);
    default:
      break;
  }
  return std::nullopt;
}

/// Only if it is settled whether the variable was set.
std::optional<Interval> Bounds::derive_variable(Value read) {
  const auto set = assignments_.find(read);
  const auto taken = set != assignments_.end() ? settled_.find(set->second.branch) : settled_.end();
  if (taken == settled_.end()) return std::nullopt;
  return of(taken->second == set->second.side ? set->second.value : kernel_[kernel_[read].operands[0]].operands[0]);
}

/// `row + x + k` as `row + (x + k)`, where a guard has tested the second term.
std::optional<Interval> Bounds::derive_regrouped(const ir::Inst& sum) {
  if (sum.op != Op::add || sum.natural) return std::nullopt;
  for (int side = 0; side < 2; ++side) {
    const ir::Inst& inner = kernel_[sum.operands[side]];
    for (int i = 0; i < 2 && inner.op == Op::add; ++i) {
      const auto found = compared_sums_.find(std::minmax(inner.operands[i], sum.operands[1 - side]));
      if (found == compared_sums_.end() || facts_about_[found->second].empty()) continue;
      Interval tested = of(found->second);
      const Interval rest = of(inner.operands[1 - i]);
      if (!is_finite(tested) || !is_finite(rest)) continue;
      merge(tested.requirements, rest.requirements);
      return Interval{combine(Op::add, tested.low, rest.low), combine(Op::add, tested.high, rest.high),
                      tested.requirements};
    }
  }
  return std::nullopt;
}

/// The bounds of `i + k` and `i - k` are tighter than those of their terms say, if `k` goes up to `n - i` or to `i`.
Interval Bounds::follow_counter(const ir::Inst& sum, Interval interval) {
  const int last = sum.op == Op::add && kernel_[sum.operands[1]].op != Op::for_ ? 0 : 1;
  const Value position = sum.operands[1 - last], counter = sum.operands[last];
  const ir::Inst& loop = kernel_[counter];
  if (!knows_grid_ || loop.op != Op::for_ || ranges_[loop.operands[2]].low <= 0 || !is_tight(interval)) return interval;
  const auto [end, more] = split_address(kernel_, loop.operands[1]);
  if (sum.op == Op::add && more == 0) follow_last_tile(position, end, interval);
  const bool goes_back = sum.op == Op::sub && end == position;
  if (!goes_back && (sum.op != Op::add || kernel_[end].op != Op::sub || kernel_[end].operands[1] != position))
    return interval;
  const Interval own = of(position), size = goes_back ? own : of(kernel_[end].operands[0]);
  if (!is_tight(own) || !is_tight(size)) return interval;
  // An end that wraps at the bottom would make the loop longer.
  Interval tightened = interval;
  const Bound least_end = (goes_back ? own.low : combine(Op::sub, size.low, own.high)) + more;
  if (!require(tightened.requirements, lowest_of(sum.type.elem), least_end)) return interval;
  merge(tightened.requirements, size.requirements);
  if (goes_back) tightened.low = tighter(Op::max, interval.low, as_bound(1 - more));
  if (!goes_back) tightened.high = tighter(Op::min, interval.high, size.high + (more - 1));
  return tightened;
}

bool Bounds::require_no_wrap(Interval& interval, const Interval& term, Bound least, Bound most, Elem elem) {
  Interval required = interval;
  merge(required.requirements, term.requirements);
  if (!is_tight(term) || !require_of(required, lowest_of(elem), combine(Op::add, term.low, least)) ||
      !require_of(required, combine(Op::add, term.high, most), highest_of(elem))) {
    return false;
  }
  interval = std::move(required);
  return true;
}

/// What `sum` adds to `term`, if that is known ahead.
std::optional<Interval> Bounds::known_addend(Value sum, Value term) {
  constexpr int most_terms = 3;
  Interval added{as_bound(0), as_bound(0)};
  for (int taken = 0; sum != term; ++taken) {
    const ir::Inst& inst = kernel_[sum];
    if (taken == most_terms || (inst.op != Op::add && inst.op != Op::sub)) return std::nullopt;
    const int side = inst.op == Op::add && !is_known_ahead(inst.operands[1]) ? 0 : 1;
    if (!is_known_ahead(inst.operands[side])) return std::nullopt;
    const auto [rest, number] = split_address(kernel_, sum);
    const Interval part = rest != sum ? Interval{as_bound(number), as_bound(number)} : of(inst.operands[side]);
    if (!is_tight(part)) return std::nullopt;
    merge(added.requirements, part.requirements);
    const bool rises = rest != sum || inst.op == Op::add;
    added.low = combine(rises ? Op::add : Op::sub, added.low, rises ? part.low : part.high);
    added.high = combine(rises ? Op::add : Op::sub, added.high, rises ? part.high : part.low);
    sum = rest != sum ? rest : inst.operands[1 - side];
  }
  return added;
}

/// `k - i` is from -r to r, if `k` goes from `max(i - r, first)` up to `min(i + r + 1, n)`. The clamps may be left out.
Interval Bounds::follow_window(const ir::Inst& difference, Interval interval) {
  const ir::Inst& loop = kernel_[difference.operands[0]];
  if (loop.op != Op::for_ || ranges_[loop.operands[2]].low <= 0 || !is_tight(interval)) return interval;
  for (const Op clamp : {Op::max, Op::min}) {
    const Value limit = loop.operands[clamp == Op::max ? 0 : 1];
    for (const Value end : kernel_[limit].op == clamp ? kernel_[limit].operands : std::vector{limit}) {
      const Value middle = difference.operands[1];
      const std::optional<Interval> reach = known_addend(end, middle);
      if (!reach || !require_no_wrap(interval, of(middle), reach->low, reach->high, difference.type.elem)) continue;
      merge(interval.requirements, reach->requirements);
      Bound& bound = clamp == Op::max ? interval.low : interval.high;
      bound = tighter(clamp, bound, clamp == Op::max ? reach->low : reach->high + -1);
    }
  }
  return interval;
}

/// `c * first + k` is below `c * n`, if `k` goes up to `c * min(n - first, tile)`. The factor may be left out.
void Bounds::follow_last_tile(Value position, Value end, Interval& interval) {
  const auto factor_of = [&](Value value) {
    return kernel_[value].op == Op::mul ? kernel_.constant(kernel_[value].operands[1]) : std::nullopt;
  };
  const std::optional<ir::Bits> factor = factor_of(end);
  if (factor && (factor != factor_of(position) || *factor > largest_stride)) return;
  const Value first = factor ? kernel_[position].operands[0] : position,
              count = factor ? kernel_[end].operands[0] : end;
  for (int side = 0; side < 2 && kernel_[count].op == Op::min; ++side) {
    const ir::Inst& left = kernel_[kernel_[count].operands[side]];
    if (left.op != Op::sub || left.operands[1] != first) continue;
    // Tight bounds show that none of these has wrapped.
    const Interval parts[] = {of(left.operands[0]), of(kernel_[count].operands[side]), of(end), of(position)};
    const Bound times = as_bound(factor.value_or(1));
    const std::optional<Interval> size =
        std::ranges::all_of(parts, is_tight) ? derive_product(parts[0], {times, times}) : std::nullopt;
    if (!size) continue;
    // One that is known ahead is tight even if it has.
    const Interval start = of(first);
    const auto negated = [&](Bound bound) { return combine(Op::sub, as_bound(0), bound); };
    if (!is_tight(start) ||
        !require_no_wrap(interval, parts[0], negated(start.high), negated(start.low), left.type.elem))
      continue;
    const auto has_room_to_scale = [&](Value value) {
      const Interval term = of(value);
      const std::optional<Interval> product = is_tight(term) ? derive_product(term, {times, times}) : std::nullopt;
      return product && require_no_wrap(interval, *product, as_bound(0), as_bound(0), left.type.elem);
    };
    if (factor && !(has_room_to_scale(first) && has_room_to_scale(count))) continue;
    merge(interval.requirements, start.requirements);
    for (const Interval& part : parts) merge(interval.requirements, part.requirements);
    merge(interval.requirements, size->requirements);
    interval.high = tighter(Op::min, interval.high, size->high + -1);
  }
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
  if (is_point(a) && !is_point(b)) std::swap(a, b);
  if (is_number(b) && b.low.offset < 0) std::swap(a.low, a.high);
  // What is scaled by one pitch may have either sign.
  if (!is_number(b) &&
      !(require(requirements, as_bound(0), b.low) && (is_point(b) || require(requirements, as_bound(0), a.low)))) {
    return std::nullopt;
  }
  const auto multiply = [&](Bound x, Bound y) -> std::optional<Bound> {
    const Value left = materialise(x), right = materialise(y);
    const Value product = test_.make(Op::mul, left, right);
    const auto size = [&](Value value) { return std::max(-test_.ranges[value].low, test_.ranges[value].high); };
    // The product might wrap in an i64, where a double does not.
    if (size(left) * size(right) > 4 * Wide{bound_limit}) {
      const Value estimate = test_.make(Op::mul, test_.convert(left, Elem::f64), test_.convert(right, Elem::f64));
      const Value fits =
          test_.make(Op::lt, test_.make(Op::abs, estimate),
                     test_.constant(Elem::f64, ir::from_double(Elem::f64, static_cast<double>(bound_limit))));
      if (!require(requirements, as_bound(1), bound_of(test_.convert(fits, Elem::i64), false))) return std::nullopt;
    }
    return bound_of(product, x.loose || y.loose);
  };
  const std::optional<Bound> low = multiply(a.low, b.low), high = multiply(a.high, b.high);
  return low && high ? std::optional(Interval{*low, *high, requirements}) : std::nullopt;
}

std::optional<Interval> Bounds::derive_division(Op op, Interval a, Interval b) {
  if (!is_finite(b) || !require(a.requirements, as_bound(0), a.low) || !require(a.requirements, as_bound(1), b.low)) {
    return std::nullopt;
  }
  if (op == Op::rem) return Interval{as_bound(0), tighter(Op::min, a.high, b.high + -1), a.requirements};
  if (!is_finite(a)) return std::nullopt;
  return Interval{combine(Op::div, a.low, b.high), combine(Op::div, a.high, b.low), a.requirements};
}

/// To the right, by as many bits as an argument says.
std::optional<Interval> Bounds::derive_shift(const ir::Inst& shift, Interval a, Bound bits) {
  if (!require(a.requirements, as_bound(0), a.low) || !require(a.requirements, as_bound(0), bits) ||
      !require(a.requirements, bits, as_bound(ir::bits_of(shift.type.elem) - 1))) {
    return std::nullopt;
  }
  return Interval{combine(Op::shift_right, a.low, bits), combine(Op::shift_right, a.high, bits), a.requirements};
}

std::optional<Interval> Bounds::derive_counter(const ir::Inst& loop) {
  const Interval begin = of(loop.operands[0]), end = of(loop.operands[1]), step = of(loop.operands[2]);
  Requirements requirements = begin.requirements;
  merge(requirements, end.requirements);
  if (ranges_[loop.operands[2]].high < 0) return Interval{end.low + 1, begin.high, requirements};
  merge(requirements, step.requirements);
  if (ranges_[loop.operands[2]].low < 0 && !require(requirements, as_bound(0), step.low)) return std::nullopt;

  Bound last = end.high + -1;
  if (is_point(begin) && is_point(step) && is_finite(begin) && is_finite(step) && is_finite(last)) {
    const Bound span = combine(Op::max, combine(Op::sub, last, begin.low), as_bound(0));
    last = combine(Op::sub, last, combine(Op::rem, span, step.low));
  } else {
    last = round_down(
        last, std::min(known_divisor(kernel_, loop.operands[0], true), known_divisor(kernel_, loop.operands[2], true)));
  }
  return Interval{begin.low, last, requirements};
}

}  // namespace cubelet::passes
