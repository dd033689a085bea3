// Replaces a check at every access by one test of the extremes, made before the units run.
//
//   i = cube_pos * 64 + unit_pos           launch: x.size <= y.size              if (i < x.size) y[i] = x[i]
//   if (i < x.size)                  =>
//     y[i] = x[i] if in_range(i, y.size)   cube:   cube_pos * 64 + 63 < both     y[i] = x[i]
//
// For a cube, guards and clamps that only matter at the edge of the data are assumed away as well. That leaves the
// interior with no masks, and with addresses that a vector unit can load whole.
#include <algorithm>
#include <bit>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/bounds.hpp"
#include "passes/guesses.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

Kernel arguments_of(const Kernel& kernel) {
  Kernel empty;
  empty.settings = kernel.settings;
  empty.memories = kernel.memories;
  empty.scalars = kernel.scalars;
  empty.locations = kernel.locations;
  return empty;
}

bool stands_for_load(const Kernel& kernel, const ir::Inst& inst) {
  return inst.op == Op::select && kernel[inst.operands[0]].op == Op::in_range;
}

/// The values that are needed as long as all is in range.
std::vector<bool> find_needed_in_range(const Kernel& kernel) {
  std::vector<bool> needed(kernel.insts.size());
  for (const ir::Function& function : kernel.functions) {
    if (function.result != none) needed[function.result] = true;
  }
  for (auto value = static_cast<Value>(kernel.insts.size()); value-- > 0;) {
    const ir::Inst& inst = kernel[value];
    if (!needed[value] && ir::is_pure(inst.op)) continue;
    for (std::size_t i = 0; i < (stands_for_load(kernel, inst) ? 2 : inst.operands.size()); ++i)
      needed[inst.operands[i]] = true;
  }
  return needed;
}

class Assumer final : public ir::Rewriter {
 public:
  Assumer(const Kernel& from, std::optional<Extent> extent, Guards guards)
      : Rewriter(from), test_(arguments_of(from)), bounds_(from, extent, test_) {
    if (extent && extent != Extent::launch) guesses_.emplace(from, *extent, guards);
    if (extent == Extent::launch) assume_flat_grid();
  }

  std::optional<Assumed> finish() {
    Kernel result = run();
    if (!changed) return std::nullopt;
    const Value holds = bounds_.emit_condition(requirements_);
    return Assumed{checked(std::move(result), "assume_checks"), checked(std::move(test_.kernel), "its test"), holds};
  }

 private:
  void assume_flat_grid() {
    is_flat_ = !asks_for_rows(source) && contains(source, is_upper_axis);
    for (int axis = 1; is_flat_ && axis < 3; ++axis)
      bounds_.require(requirements_, bounds_.cube_count(axis), {none, 1});
  }

  /// Adds `low + gap <= high` to `needed`, unless that is impossible or would be a bad bet.
  bool order(Requirements& needed, const Interval& low, int gap, const Interval& high) {
    Requirements own;
    if (!bounds_.require(own, low.high + gap, high.low)) return false;
    if (!own.empty() && (low.high.loose || high.low.loose)) return false;
    for (const Requirements* part : {&std::as_const(own), &low.requirements, &high.requirements})
      Bounds::merge(needed, *part);
    return true;
  }

  bool assume_order(Value low, int gap, Value high) {
    Requirements needed;
    return order(needed, bounds_.of(low), gap, bounds_.of(high)) && commit(needed);
  }

  bool commit(const Requirements& needed) {
    Bounds::merge(requirements_, needed);
    return changed = true;
  }

  bool assume_in_range(Value index, Value size) {
    if (!Bounds::covers(source.type_of(index))) return false;
    const Interval interval = bounds_.of(index);
    Requirements needed;
    return order(needed, {}, 0, interval) && order(needed, interval, 1, bounds_.of(size)) && commit(needed);
  }

  bool assume_verdict(const ir::Inst& test, bool value) {
    const Value a = test.operands[0], b = test.operands[1];
    if (test.op == Op::lt) return value ? assume_order(a, 1, b) : assume_order(b, 0, a);
    // The interior lies after a first position, and before any other.
    const Value edge = guesses_->is_fixed(a) ? a : b, position = edge == a ? b : a;
    return guesses_->is_first_position(edge) ? assume_order(edge, 1, position) : assume_order(position, 1, edge);
  }

  bool assume_winner(const ir::Inst& clamp, Value winner) {
    const Value loser = clamp.operands[clamp.operands[0] == winner ? 1 : 0];
    return clamp.op == Op::min ? assume_order(winner, 0, loser) : assume_order(loser, 0, winner);
  }

  /// `(x + w + number) % w` or the same without the first `w`, where the kernel tests `x < w`, wraps only at the edge.
  std::optional<Value> assume_unwrapped(const ir::Inst& remainder) {
    const Value size = remainder.operands[1];
    Value position = remainder.operands[0];
    const auto take = [&](int term, bool is_it) {
      if (is_it) position = source[position].operands[1 - term];
      return is_it;
    };
    const auto term = [&](int i) { return source[position].op == Op::add ? source[position].operands[i] : position; };
    const bool is_sum = source[position].op == Op::add && !source[position].natural;
    const std::optional<ir::Bits> bits = is_sum ? source.constant(term(1)) : std::nullopt;
    std::int64_t number = take(1, bits.has_value()) ? ir::to_integer(remainder.type.elem, *bits) : 0;
    if (const std::optional<ir::Bits> known = source.constant(size); known && *known <= INT32_MAX && number > wide_cube)
      number -= static_cast<std::int64_t>(*known);
    if (source[position].op == Op::add && !take(0, term(0) == size)) take(1, term(1) == size);
    // As in `(x % w + w) % w`.
    const bool is_unwrapped = unwrapped_.contains(position) && source[position].operands[1] == size && number == 0;
    if ((!guesses_->is_below(position, size) && !is_unwrapped) || number < -wide_cube || number > wide_cube)
      return std::nullopt;

    const Interval interval = bounds_.of(position);
    Requirements needed;
    // The sum is below twice the size. A signed one that wraps also shows by its sign.
    const Bound half = as_bound(Range::of_type(remainder.type.elem).high / 2);
    const bool may_hide_wrap = is_unwrapped || !ir::is_signed(remainder.type.elem);
    if (may_hide_wrap && !order(needed, bounds_.of(size), 0, {half, half})) return std::nullopt;
    const bool is_inside = is_unwrapped || (order(needed, {}, 0, bounds_.of(remainder.operands[0])) &&
                                            order(needed, {}, static_cast<int>(-number), interval) &&
                                            order(needed, interval, static_cast<int>(number) + 1, bounds_.of(size)));
    return is_inside && commit(needed) ? std::optional(apply_integer(Op::add, mapped(position), number)) : std::nullopt;
  }

  /// A guard as it is at an access. A check may have been moved out of the branches that make it certain.
  Value guard_here(Value old, int depth) {
    const ir::Inst& inst = source[old];
    if (inst.op == Op::in_range && assume_in_range(inst.operands[0], inst.operands[1])) return boolean(true);
    if (inst.op == Op::bit_not && source[inst.operands[0]].op == Op::in_range) {
      return apply(Op::bit_not, guard_here(inst.operands[0], depth));  // The report of validate mode.
    }
    if (inst.op != Op::bit_and || depth > 2 * detail::max_rank) return mapped(old);
    const Value first = guard_here(inst.operands[0], depth + 1);
    return apply(Op::bit_and, first, guard_here(inst.operands[1], depth + 1));
  }

  void visit_scoped(ir::RegionId from, Value condition, bool value) {
    const std::size_t count = bounds_.fact_count();
    if (condition != none) bounds_.learn(condition, value);
    visit_region(from);
    bounds_.forget_since(count);
  }

  void rewrite_body(ir::RegionId old) override { visit_scoped(old, none, false); }

  /// The value of a bool of the result, if what was assumed decides it.
  std::optional<bool> outcome(Value condition, int depth = 0) const {
    constexpr int deepest = 8;
    const ir::Inst& inst = kernel[condition];
    if (inst.op == Op::constant) return inst.immediate != 0;
    if (depth == deepest || (inst.op != Op::bit_not && inst.op != Op::bit_and && inst.op != Op::bit_or))
      return std::nullopt;
    const std::optional<bool> a = outcome(inst.operands[0], depth + 1);
    if (inst.op == Op::bit_not) return a ? std::optional(!*a) : std::nullopt;
    const std::optional<bool> b = outcome(inst.operands[1], depth + 1);
    const bool decisive = inst.op == Op::bit_or;
    return a == decisive || b == decisive ? decisive : a && b ? a : std::nullopt;
  }

  Value rewrite_construct(Value old) {
    const ir::Inst& inst = source[old];
    const Value condition = inst.op == Op::if_ ? inst.operands[0] : none;
    ir::Inst copied = translated(old);
    if (condition != none) copied.operands[0] = guard_here(condition, 0);
    std::optional<bool> taken = condition != none ? outcome(copied.operands[0]) : std::nullopt;
    if (taken) bounds_.settle(old, *taken);
    const Value construct = open(std::move(copied));
    bind(old, construct);
    for (int i = 0; i < ir::region_count(inst.op); ++i) {
      if (taken == (i != 0)) continue;  // What that side would need could only fail the test.
      inside(kernel[construct].regions[i], [&] { visit_scoped(inst.regions[i], condition, i == 0); });
    }
    for (int i = 0; i < 2 && condition != none; ++i) {
      if (source.ends_in_jump(inst.regions[i])) bounds_.learn(condition, i != 0);
    }
    return construct;
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (ir::region_count(inst.op) > 0) return rewrite_construct(old);
    if (ir::is_access(inst.op)) {
      ir::Inst access = translated(old);
      access.operands[1] = guard_here(inst.operands[1], 0);
      return append(std::move(access));
    }
    if (stands_for_load(source, inst) && is_needed_[old])
      return apply(Op::select, guard_here(inst.operands[0], 0), operand(old, 1), operand(old, 2));
    if (is_flat_ && is_upper_axis(inst)) {
      changed = true;
      return integer(inst.type, inst.op == Op::cube_count ? 1 : 0);
    }
    if (const std::optional<Value> bits = divide_by_bits(old)) return *bits;
    return guesses_ ? rewrite_as_guessed(old) : copy(old);
  }

  /// A shift or a mask for a division by a power of 2, if it is known by now that `x - 1` is not negative.
  std::optional<Value> divide_by_bits(Value old) {
    const ir::Inst& inst = source[old];
    if ((inst.op != Op::div && inst.op != Op::rem) || !Bounds::covers(inst.type)) return std::nullopt;
    const std::int64_t divisor = ir::to_integer(inst.type.elem, source.constant(inst.operands[1]).value_or(0));
    const std::int64_t number = split_address(source, inst.operands[0]).second;
    if (divisor <= 1 || !std::has_single_bit<std::uint64_t>(divisor) || number >= 0) return std::nullopt;
    const Interval dividend = bounds_.of(inst.operands[0]);
    Requirements needed;
    const auto is_required = [&](const auto& need) {
      const auto found = requirements_.find(need.first);
      return found != requirements_.end() && found->second >= need.second;
    };
    if (!bounds_.require(needed, {}, dividend.low) || !std::ranges::all_of(needed, is_required)) return std::nullopt;
    commit(dividend.requirements);
    return inst.op == Op::rem
               ? apply_integer(Op::bit_and, operand(old, 0), divisor - 1)
               : apply_integer(Op::shift_right, operand(old, 0), std::countr_zero<std::uint64_t>(divisor));
  }

  Value rewrite_as_guessed(Value old) {
    const ir::Inst& inst = source[old];
    if (const std::optional<bool> verdict = guesses_->verdict(old); verdict && assume_verdict(inst, *verdict)) {
      bounds_.settle(old, *verdict);
      return boolean(*verdict);
    }
    if (const Value winner = guesses_->winner(old); winner != none && assume_winner(inst, winner))
      return mapped(winner);
    if (inst.op == Op::rem) {
      if (const std::optional<Value> unwrapped = assume_unwrapped(inst)) {
        unwrapped_.insert(old);
        return *unwrapped;
      }
    }
    if (unwrapped_.contains(remainder_in_sign_test(source, inst))) return boolean(false);
    return copy(old);
  }

  ir::Builder test_;
  Bounds bounds_;
  std::optional<Guesses> guesses_;
  std::vector<bool> is_needed_ = find_needed_in_range(source);
  std::set<Value> unwrapped_;  ///< Remainders that change nothing.
  Requirements requirements_;
  bool is_flat_ = false;
};

std::optional<Assumed> tidied(std::optional<Assumed> assumed) {
  if (!assumed) return std::nullopt;
  assumed->kernel = clean_up(assumed->kernel);

  // Most of the terms that were built on the way are not part of the condition.
  const Kernel& test = assumed->test;
  const std::vector<bool> needed = find_needed(test, assumed->holds);
  assumed->test =
      ir::rewrite_each(test, [&](ir::Rewriter& out, Value old) { return needed[old] ? out.copy(old) : none; });
  assumed->holds = static_cast<Value>(assumed->test.insts.size() - 1);
  return assumed;
}

}  // namespace

std::optional<Assumed> assume_checks(const Kernel& kernel, Extent extent, Guards guards) {
  return tidied(Assumer(kernel, extent, guards).finish());
}

Kernel remove_proven_checks(const Kernel& kernel) {
  const std::optional<Assumed> assumed = Assumer(kernel, std::nullopt, Guards::along_x).finish();
  return assumed ? clean_up(assumed->kernel) : kernel;
}

}  // namespace cubelet::passes
