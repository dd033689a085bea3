// Replaces a check at every access by one test of the extremes, made before the units run.
//
//   i = cube_pos * 64 + unit_pos           launch: x.size <= y.size              if (i < x.size) y[i] = x[i]
//   if (i < x.size)                  =>
//     y[i] = x[i] if in_range(i, y.size)   cube:   cube_pos * 64 + 63 < both     y[i] = x[i]
//
// For a cube, guards and clamps that only matter at the edge of the data are assumed away as well. That leaves the
// interior with no masks, and with addresses that a vector unit can load whole.
#include <algorithm>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/bounds.hpp"
#include "passes/lanes/slopes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// What a value is computed from, as a set of bits.
enum Origin : std::uint8_t { from_lane = 1, from_cube = 2, from_counter = 4, from_remainder = 8, from_stride = 16 };

/// In a cube at least this wide, the units that run together share their y and z.
constexpr std::int64_t wide_cube = 16;
constexpr std::int64_t widest_border = 16;
/// As many instructions as it takes to store a constant.
constexpr std::size_t little_work = 10;

Kernel arguments_of(const Kernel& kernel) {
  Kernel empty;
  empty.settings = kernel.settings;
  empty.memories = kernel.memories;
  empty.scalars = kernel.scalars;
  empty.locations = kernel.locations;
  return empty;
}

class Assumer final : public ir::Rewriter {
 public:
  Assumer(const Kernel& from, std::optional<Extent> extent, Guards guards)
      : Rewriter(from),
        extent_(extent),
        guards_(guards),
        test_(arguments_of(from)),
        bounds_(from, extent, test_),
        origins_(from.insts.size()),
        verdicts_(from.insts.size()) {
    if (guards == Guards::all) slopes_ = slopes_by_unit(from);
    if (assumes_guards()) {
      walk(from, Kernel::body, [&](Value value) {
        origins_[value] = origin_of(from[value]);
        if (from[value].op == Op::for_ && !from.constant(from[value].operands[1]))
          loop_ends_.insert(from[value].operands[1]);
      });
      choose_guards(Kernel::body);
      walk(from, Kernel::body, [&](Value value) { choose_position(from[value]); });
      if (guards == Guards::of_volume && has_lone_border()) verdicts_.assign(verdicts_.size(), std::nullopt);
    }
    if (extent == Extent::launch) assume_flat_grid();
  }

  std::optional<Assumed> finish() {
    Kernel result = run();
    if (!changed_) return std::nullopt;
    const Value holds = bounds_.emit_condition(requirements_);
    return Assumed{checked(std::move(result), "assume_checks"), checked(std::move(test_.kernel), "its test"), holds};
  }

 private:
  bool assumes_guards() const { return extent_ && extent_ != Extent::launch; }

  std::uint8_t origin_of(const ir::Inst& inst) const {
    if (inst.op == Op::absolute_pos) return from_lane | from_cube;
    const bool rows_mix =
        guards_ == Guards::all || (source.settings.cube_dim.x < wide_cube && extent_ != Extent::units);
    if (inst.op == Op::unit_pos) return inst.immediate == 0 || rows_mix ? from_lane : 0;
    std::uint8_t origin = inst.op == Op::cube_pos ? from_cube : inst.op == Op::for_ ? from_counter : 0;
    for (const Value value : inst.operands) origin |= origins_[value];
    // A counter that takes long steps goes through all the data, and so meets its edge in every cube.
    const bool scales = inst.op == Op::mul && !source.constant(inst.operands[1]) && (origin & from_counter) != 0;
    // Nor is one that starts from the cube's position a small offset.
    const bool roams = inst.op == Op::for_ && (!source.constant(inst.operands[2]) || (origin & from_cube) != 0);
    if (scales || roams) origin |= from_stride;
    // A remainder of a position meets its edges again and again, within a cube.
    const bool is_remainder = inst.op == Op::rem || divisor_of_remainder(source, inst) != none;
    if (is_remainder && (origin & from_lane) != 0) origin |= from_remainder;
    return origin;
  }

  /// Whether `position` runs across the grid, and `edge` is the same for the whole launch.
  bool meets_edge(Value position, Value edge) const {
    const int ignored = loop_ends_.contains(edge) ? 0 : from_counter;
    return (origins_[position] & ~ignored) == (from_lane | from_cube) && bounds_.is_known_ahead(edge) &&
           origins_[edge] == 0 && Bounds::covers(source.type_of(edge));
  }

  /// Guesses that the interior takes the longer side of each branch. Gives the length of the region.
  std::size_t choose_guards(ir::RegionId from) {
    std::size_t rest = 0;
    for (auto value = source.regions[from].rbegin(); value != source.regions[from].rend(); ++value) {
      const ir::Inst& inst = source[*value];
      std::size_t sides[2] = {};
      for (int i = 0; i < ir::region_count(inst.op); ++i) sides[i] = choose_guards(inst.regions[i]);
      const auto work = [&](int i) { return sides[i] + (source.ends_in_jump(inst.regions[i]) ? 0 : rest); };
      if (inst.op == Op::if_) {
        const bool skips = std::min(work(0), work(1)) <= little_work;
        guess(inst.operands[0], work(0) >= work(1), 0, guards_ == Guards::all && skips);
      }
      rest += (ir::is_jump(inst.op) ? 0 : 1) + sides[0] + sides[1];
    }
    return rest;
  }

  /// Whether a test of the two cuts the grid along a diagonal, as `x <= y` does.
  bool meet_on_diagonal(Value a, Value b) const {
    const auto runs = [&](Value value) { return origins_[value] == (from_lane | from_cube); };
    const auto is_of_row = [&](Value value) { return slopes_[value].is(0); };
    return runs(a) && runs(b) && is_of_row(a) != is_of_row(b) && Bounds::covers(source.type_of(a));
  }

  /// Half of the grid lies beyond a diagonal, and so must have little to do.
  void guess(Value condition, bool value, int depth, bool takes_diagonals = false) {
    const ir::Inst& inst = source[condition];
    if (depth > 8) return;
    if (inst.op == Op::bit_not) return guess(inst.operands[0], !value, depth + 1, takes_diagonals);
    if (inst.op == (value ? Op::bit_and : Op::bit_or)) {
      for (const Value term : inst.operands) guess(term, value, depth + 1, takes_diagonals);
    }
    if (inst.op != Op::lt && (inst.op != Op::eq || value)) return;
    if (takes_diagonals && inst.op == Op::lt && meet_on_diagonal(inst.operands[0], inst.operands[1]))
      verdicts_[condition] = value;
    if (meets_edge(inst.operands[0], inst.operands[1]) || meets_edge(inst.operands[1], inst.operands[0])) {
      verdicts_[condition] = value;
      if (inst.op == Op::lt && value) extents_.emplace(inst.operands[0], inst.operands[1]);
    }
  }

  /// Whether a constant is where positions start, rather than a size.
  bool is_first_position(Value edge) const {
    const std::optional<ir::Bits> bits = source.constant(edge);
    return bits && ir::to_integer(source[edge].type.elem, *bits) <= widest_border;
  }
  bool is_last_position(Value edge) const {
    return std::ranges::any_of(extents_, [&](const auto& extent) {
      return split_address(source, extent.second).first == split_address(source, edge).first;
    });
  }

  /// Guesses which of two positions the interior takes, as in `x > 0 ? x - 1 : x`.
  void choose_position(const ir::Inst& choice) {
    if (choice.op != Op::select || !Bounds::covers(choice.type) || verdicts_[choice.operands[0]]) return;
    const Value condition = choice.operands[0];
    const ir::Inst& test = source[condition];
    const auto moves = [&](int operand) { return (origins_[choice.operands[operand]] & from_lane) != 0; };
    if (!moves(1) && !moves(2)) return;
    if (test.op == Op::eq) return guess(condition, false, 0);
    if (moves(1) != moves(2)) return guess(condition, moves(1), 0);
    for (int side = 0; side < 2 && test.op == Op::lt; ++side) {
      const bool is_first = is_first_position(test.operands[side]);
      if (is_first || is_last_position(test.operands[side])) return guess(condition, is_first == (side == 0), 0);
    }
  }

  /// Whether one branch is all that meets the edges, and it meets the first. Its mask then costs less than to leave
  /// each row twice.
  bool has_lone_border() const {
    int branches = 0;
    bool meets_first = false, clamps = false;
    std::vector<bool> is_guessed(verdicts_.size());
    walk(source, Kernel::body, [&](Value value) {
      const ir::Inst& inst = source[value];
      const bool uses_guess = std::ranges::any_of(inst.operands, [&](Value used) { return is_guessed[used]; });
      is_guessed[value] = verdicts_[value] || (uses_guess && inst.type == ir::Type(Elem::boolean));
      branches += uses_guess && !is_guessed[value] ? 1 : 0;
      if (inst.operands.size() != 2) return;
      const Value a = inst.operands[0], b = inst.operands[1];
      meets_first = meets_first || (verdicts_[value] && (is_first_position(a) || is_first_position(b)));
      clamps = clamps || ((inst.op == Op::min || inst.op == Op::max) && (meets_edge(a, b) || meets_edge(b, a)));
    });
    return branches == 1 && meets_first && !clamps && !has_op(source, Op::rem);
  }

  /// A kernel that uses y and z only within `absolute_pos()` and its like is most likely launched along x alone.
  void assume_flat_grid() {
    const Dim3 dim = source.settings.cube_dim;
    bool asks = dim.y * dim.z > 1, implies = false;
    walk(source, [&](Value value) {
      for (const Value used : source[value].operands) {
        if (is_upper_axis(source[used])) (source[value].natural ? implies : asks) = true;
      }
    });
    is_flat_ = implies && !asks;
    for (int axis = 1; is_flat_ && axis < 3; ++axis)
      bounds_.require(requirements_, bounds_.cube_count(axis), {none, 1});
  }

  static bool is_upper_axis(const ir::Inst& inst) {
    return (inst.op == Op::cube_pos || inst.op == Op::cube_count) && inst.immediate != 0;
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
    return changed_ = true;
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
    const Value edge = origins_[a] == 0 ? a : b, position = edge == a ? b : a;
    return is_first_position(edge) ? assume_order(edge, 1, position) : assume_order(position, 1, edge);
  }

  /// The operand that a clamp lets through in the interior.
  std::optional<Value> assume_unclamped(const ir::Inst& clamp) {
    for (int i = 0; i < 2; ++i) {
      const Value position = clamp.operands[i], edge = clamp.operands[1 - i];
      if (!meets_edge(position, edge)) continue;
      if (clamp.op == Op::min ? assume_order(position, 0, edge) : assume_order(edge, 0, position))
        return mapped(position);
    }
    return std::nullopt;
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
    const std::int64_t number = take(1, bits.has_value()) ? ir::to_integer(remainder.type.elem, *bits) : 0;
    if (source[position].op == Op::add && !take(0, term(0) == size)) take(1, term(1) == size);
    const bool is_unwrapped = unwrapped_.contains({position, size}) && number == 0;  // As in `(x % w + w) % w`.
    if ((!extents_.contains({position, size}) && !is_unwrapped) || number < -wide_cube || number > wide_cube)
      return std::nullopt;

    const Interval interval = bounds_.of(position);
    Requirements needed;
    if (is_unwrapped) {
      // The sum is below twice the size.
      const Bound half = {
          none, static_cast<std::int64_t>(std::min<Wide>(Range::of_type(remainder.type.elem).high / 2, 1 << 30))};
      return order(needed, bounds_.of(size), 1, {half, half}) && commit(needed) ? std::optional(mapped(position))
                                                                                : std::nullopt;
    }
    const bool holds = order(needed, {}, 0, bounds_.of(remainder.operands[0])) &&
                       order(needed, {}, static_cast<int>(-number), interval) &&
                       order(needed, interval, static_cast<int>(number) + 1, bounds_.of(size)) && commit(needed);
    return holds ? std::optional(apply_integer(Op::add, mapped(position), number)) : std::nullopt;
  }

  /// Whether it is the `xor` by which `floor_mod` compares the signs of a size and a remainder that does not wrap.
  bool have_one_sign(const ir::Inst& both) const {
    return both.op == Op::bit_xor && (unwrapped_.contains({both.operands[0], both.operands[1]}) ||
                                      unwrapped_.contains({both.operands[1], both.operands[0]}));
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

  Value rewrite_construct(Value old) {
    const ir::Inst& inst = source[old];
    const Value condition = inst.op == Op::if_ ? inst.operands[0] : none;
    ir::Inst copied = translated(old);
    if (condition != none) copied.operands[0] = guard_here(condition, 0);
    const Value construct = open(std::move(copied));
    bind(old, construct);
    for (int i = 0; i < ir::region_count(inst.op); ++i) {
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
    if (inst.op == Op::select && source[inst.operands[0]].op == Op::in_range)  // Stands for a load.
      return apply(Op::select, guard_here(inst.operands[0], 0), operand(old, 1), operand(old, 2));
    if (is_flat_ && is_upper_axis(inst)) {
      changed_ = true;
      return integer(inst.type, inst.op == Op::cube_count ? 1 : 0);
    }
    if (const std::optional<bool> verdict = verdicts_[old]; verdict && assume_verdict(inst, *verdict)) {
      bounds_.settle(old, *verdict);
      return boolean(*verdict);
    }
    if (assumes_guards() && (inst.op == Op::min || inst.op == Op::max)) {
      if (const std::optional<Value> unclamped = assume_unclamped(inst)) return *unclamped;
    }
    if (inst.op == Op::rem && !extents_.empty()) {
      if (const std::optional<Value> unwrapped = assume_unwrapped(inst)) {
        unwrapped_.emplace(old, inst.operands[1]);
        return *unwrapped;
      }
    }
    if (inst.op == Op::lt && source.constant(inst.operands[1]) == 0 && have_one_sign(source[inst.operands[0]]))
      return boolean(false);
    return copy(old);
  }

  std::optional<Extent> extent_;
  Guards guards_;
  ir::Builder test_;
  Bounds bounds_;
  std::vector<std::uint8_t> origins_;
  std::vector<Slope> slopes_;
  std::vector<std::optional<bool>> verdicts_;    ///< What the interior makes of each guard.
  std::set<std::pair<Value, Value>> extents_;    ///< Positions, and the sizes that guards keep them below.
  std::set<std::pair<Value, Value>> unwrapped_;  ///< Remainders that change nothing, and their divisors.
  std::set<Value> loop_ends_;  ///< A counter that goes as far as an edge takes every position across it.
  Requirements requirements_;
  bool is_flat_ = false, changed_ = false;
};

std::optional<Assumed> tidied(std::optional<Assumed> assumed) {
  if (!assumed) return std::nullopt;
  assumed->kernel = clean_up(assumed->kernel);

  // Most of the terms that were built on the way are not part of the condition.
  const Kernel& test = assumed->test;
  std::vector<bool> needed(test.insts.size());
  needed[assumed->holds] = true;
  for (Value value = assumed->holds + 1; value-- > 0;) {
    for (const Value operand : test[value].operands) needed[operand] = needed[operand] || needed[value];
  }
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
