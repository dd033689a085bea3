// Neighbouring units often read neighbouring elements, and then all move far on. A gang that runs such a loop alone
// uses a few bytes of each page, which no cache foresees. A barrier in the loop puts the loop over the gangs inside it.
//
//   for r in 0..rows {                    for first in 0..rows by 8 {
//     sum += a[r * n + column]      =>      for r in first..min(first + 8, rows) { sum += a[r * n + column] }
//   }                                       sync_cube
//                                         }
//
//   for i in base + unit..n by step {     for first in base..n by step {
//     f(i)                          =>      if (unit < n - first) f(first + unit)
//   }                                       sync_cube
//                                         }
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/passes.hpp"
#include "passes/slopes.hpp"
#include "passes/span.hpp"
#include "passes/structure.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// A gang's rounds between barriers. They share the moves of its variables from and to memory, but each is one more run
/// of memory for the processor to foresee.
constexpr std::int64_t rounds_at_once = 8, rounds_without_variables = 2;
constexpr std::int64_t long_stride_bytes = 512, fewest_units = 128, longest_step = 1 << 20;
constexpr std::size_t longest_body = 120, most_loops = 16;

class Sweeper final : public ir::Rewriter {
 public:
  explicit Sweeper(const Kernel& from)
      : Rewriter(from), uniformity_(Uniformity::across_cube(from)), ranges_(from), by_unit_(slopes_by_unit(from)) {}

 private:
  /// Which way the units went that are here. `none` if that is not simple to say.
  struct Condition {
    Value value = none;
    bool is_true = false;
  };

  enum class Unit : std::uint8_t { first, middle };

  /// A formula as one unit of the cube has it, or of the span of fused cubes.
  Value in_unit(Value value, Unit unit) {
    return emit_formula(*this, value, Naturals::dropped, [&](Value part) {
      const ir::Inst& inst = source[part];
      if (inst.op == Op::unit_pos)
        return integer(inst.type,
                       unit == Unit::first ? 0 : source.settings.cube_dim[static_cast<int>(inst.immediate)] / 2);
      if (inst.op != Op::absolute_pos) return none;
      if (unit == Unit::first) return span_.first;
      return apply(Op::add, span_.first, apply_integer(Op::shift_right, apply(Op::sub, span_.end, span_.first), 1));
    });
  }

  /// Whether the loop has an access whose units lie side by side, and whose rounds lie far apart or may.
  bool takes_long_strides(Value loop) {
    const std::vector<Slope> by_round = slopes_by_round(source, loop);
    const Range steps = ranges_[source[loop].operands[2]];
    const Wide step = std::max(steps.high, -steps.low);
    bool found = false;
    walk(source, source[loop].regions[0], [&](Value value) {
      const ir::Inst& inst = source[value];
      if (!ir::is_access(inst.op) || source.memories[inst.immediate].space != ir::Space::global) return;
      const ir::Type type = source.accessed_type(inst);
      const Slope across = by_unit_[inst.operands[0]], along = by_round[inst.operands[0]];
      const bool is_dense = across.kind == Slope::number && across.value > 0 && across.value <= 4 * type.width;
      const bool strides =
          along.kind == Slope::unknown_number ||
          (along.kind == Slope::number && std::abs(along.value) * step * ir::size_of(type.elem) >= long_stride_bytes);
      found = found || (is_dense && strides);
    });
    return found;
  }

  bool falls(Value loop) { return ranges_[source[loop].operands[2]].high < 0; }

  /// Whether it may have many rounds, and the distance from its counter to its end never wraps.
  bool is_long_and_tame(Value loop) {
    const std::vector<Value>& bounds = source[loop].operands;
    const Range begin = ranges_[bounds[0]], end = ranges_[bounds[1]], step = ranges_[bounds[2]];
    if (falls(loop))
      return end.low >= -1 && step.low >= -longest_step && begin.high > 2 * rounds_at_once * -step.low &&
             uniformity_.is_uniform(bounds[0]);
    return begin.low >= 0 && step.low > 0 && end.high > 2 * rounds_at_once * step.low;
  }

  void sweep_uniform(Value loop) {
    const bool has_variables = std::ranges::any_of(source.regions[source[loop].regions[0]],
                                                   [&](Value value) { return source[value].op == Op::set; });
    const Value end = operand(loop, 1), step = operand(loop, 2);
    const Value block = apply_integer(Op::mul, step, has_variables ? rounds_at_once : rounds_without_variables);
    for_range(operand(loop, 0), end, block, [&](Value first) {
      ir::Inst inner = translated(loop);
      const Value left = apply(Op::sub, end, first);
      const Value stop = falls(loop) ? apply(Op::add, first, apply(Op::max, left, block))
                                     : natural(Op::add, first, apply(Op::min, left, block));
      inner.operands = {first, stop, step};
      copy_as(loop, std::move(inner));
      append(Op::sync_cube, {});
    });
  }

  /// Every gang goes through a swept loop, even if none of its units came here. If the unit in the middle did, most are
  /// likely to have, and the loop's bounds are meant.
  void sweep_if_most_come(Value loop) {
    Value comes = boolean(true);
    for (const auto& [condition, is_true] : conditions_) {
      const Value value = in_unit(condition, Unit::middle);
      comes = apply(Op::bit_and, comes, is_true ? value : apply(Op::bit_not, value));
    }
    if_else(comes, [&] { sweep_uniform(loop); }, [&] { copy(loop); });
  }

  /// Emits a round of `loop` in which a flat cube's units take the positions from `first` on, as far as `end`, and then
  /// wait for each other. `first` is not negative, and is below `end`.
  void emit_round_of_cube(Value loop, Value first, Value end) {
    const Elem elem = type_of(first).elem;
    const bool is_fused = span_.first != none;
    const Value own = append(is_fused ? Op::absolute_pos : Op::unit_pos, kernel.index(), {}, 0);
    const Value unit = convert(is_fused ? natural(Op::sub, own, span_.first) : own, elem);
    const Value units =
        is_fused ? apply(Op::sub, span_.end, span_.first) : integer(kernel.index(), kernel.settings.cube_dim.x);
    const Value left = apply(Op::sub, end, first);
    const auto run = [&] {
      bind(loop, natural(Op::add, first, unit));
      visit_region(source[loop].regions[0]);
    };
    if_else(apply(Op::lt, left, convert(units, elem)), [&] { if_then(apply(Op::lt, unit, left), run); }, run);
    append(Op::sync_cube, {});
  }

  bool sweep(Value loop) {
    const ir::Inst& inst = source[loop];
    const Value begin = inst.operands[0], end = inst.operands[1], step = inst.operands[2];
    const bool is_regular = is_plain_loop(source, loop) && count_insts(source, inst.regions[0]) <= longest_body &&
                            ir::size_of(inst.type) >= 4 && is_long_and_tame(loop) && uniformity_.is_uniform(end) &&
                            uniformity_.is_uniform(step);
    if (!is_regular || looked_at_++ >= most_loops || !takes_long_strides(loop)) return false;
    const bool all_come = conditions_.empty();
    if (uniformity_.is_uniform(begin)) {
      const auto is_known = [&](const Condition& each) { return each.value != none && is_formula(source, each.value); };
      const bool are_formulas =
          is_formula(source, begin) && is_formula(source, end) && std::ranges::all_of(conditions_, is_known);
      if (!source.constant(step) || ranges_[step].high > longest_step || (!all_come && !are_formulas)) return false;
      all_come ? sweep_uniform(loop) : sweep_if_most_come(loop);
      return true;
    }
    const Dim3 dim = source.settings.cube_dim;
    if (!all_come || dim.x != dim.product() || !is_position_plus_uniform(begin)) return false;
    const Value limit = operand(loop, 1);
    for_range(in_unit(begin, Unit::first), limit, operand(loop, 2),
              [&](Value first) { emit_round_of_cube(loop, first, limit); });
    return true;
  }

  /// With no wrapping on the way.
  bool is_position_plus_uniform(Value value) {
    const ir::Inst& inst = source[value];
    if (is_own_position(inst)) return inst.immediate == 0;
    if (ranges_[value].low < 0 || !ir::is_signed(inst.type.elem) || !is_formula(source, value)) return false;
    if (inst.op == Op::convert)
      return ir::size_of(inst.type) >= ir::size_of(source.type_of(inst.operands[0])) &&
             is_position_plus_uniform(inst.operands[0]);
    if (inst.op != Op::add) return false;
    const bool first_varies = !uniformity_.is_uniform(inst.operands[0]);
    return uniformity_.is_uniform(inst.operands[first_varies ? 1 : 0]) &&
           is_position_plus_uniform(inst.operands[first_varies ? 0 : 1]);
  }

  Value rewrite_branch(Value old) {
    const ir::Inst& inst = source[old];
    const Value condition = inst.operands[0], branch = open(translated(old));
    // Lifting a barrier may turn any branch on data into a flag.
    const bool parts = !uniformity_.is_uniform(condition) || !is_formula(source, condition) || !conditions_.empty();
    const std::size_t outer = conditions_.size();
    bool parts_inside = false;
    for (int side = 0; side < 2; ++side) {
      if (parts) conditions_.push_back({condition, side == 0});
      inside(kernel[branch].regions[side], [&] { visit_region(inst.regions[side]); });
      parts_inside = parts_inside || conditions_.size() > outer;
      conditions_.resize(outer);
    }
    if (parts_inside && has_leaving_jump(source, inst))
      conditions_.push_back(only_leaves(source, inst) ? Condition{condition, false} : Condition());
    return branch;
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (ir::region_count(inst.op) == 0 || is_repeated_) return copy(old);
    if (inst.op == Op::for_ && sweep(old)) {
      changed = true;
      return none;
    }
    if (inst.op == Op::if_) return rewrite_branch(old);
    // A loop around the one that strides is likely to find its data in a cache.
    is_repeated_ = !runs_once(source, old);
    const std::size_t outer = conditions_.size();
    const Value result = copy(old);
    conditions_.resize(outer);
    is_repeated_ = false;
    return result;
  }

  void rewrite_body(ir::RegionId old) override {
    is_repeated_ = old != Kernel::body;
    // Inside a branch, lifting a barrier would leave these only to the units that take it.
    if (old == Kernel::body && has_op(source, Op::absolute_pos)) span_ = Span::parameters(*this, Op::absolute_pos);
    visit_region(old);
  }

  Uniformity uniformity_;
  Ranges ranges_;
  std::vector<Slope> by_unit_;
  Span span_;
  std::vector<Condition> conditions_;
  bool is_repeated_ = false;
  std::size_t looked_at_ = 0;
};

}  // namespace

Kernel sweep_loops(const Kernel& kernel, bool is_fused) {
  const bool is_small = !is_fused && kernel.settings.cube_dim.product() < fewest_units;
  // With a barrier, each unit of the cube would need its own copy of local memory.
  if (is_small || !has_op(kernel, Op::for_) || uses_space(kernel, ir::Space::local)) return kernel;
  const Kernel prepared = promote_variables(remove_returns(kernel));
  Sweeper sweeper(prepared);
  const Kernel swept = checked(sweeper.run(), "sweep_loops");
  if (!sweeper.changed) return kernel;
  // While a loop is still inside its branches, cleaning up would take their conditions for granted in its test.
  return clean_up(make_barriers_uniform(swept));
}

}  // namespace cubelet::passes
