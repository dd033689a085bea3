// Neighbouring units often read neighbouring elements, and then all move far on. A gang that runs such a loop alone
// uses a few bytes of each page, which no cache foresees. A barrier in the loop puts the loop over the gangs inside it.
//
//   for r in 0..rows {                    for first in 0..rows by 8 {
//     sum += a[r * n + column]      =>      for r in first..min(first + 8, rows) { sum += a[r * n + column] }
//   }                                       sync_cube
//                                         }
//
//   for i in base + unit..n by step =>    for first in base..n by step { if (unit < n - first) f(first + unit);
//   sync_cube }
#include <algorithm>

#include "passes/lanes/lanes.hpp"
#include "passes/lanes/slopes.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// A gang's rounds between barriers. They share the moves of its variables from and to memory.
constexpr std::int64_t rounds_at_once = 8;
constexpr std::int64_t long_stride_bytes = 512, fewest_units = 128;
constexpr std::size_t longest_body = 300, most_loops = 16, deepest_address = 12;

class Sweeper final : public ir::Rewriter {
 public:
  explicit Sweeper(const Kernel& from)
      : Rewriter(from), uniformity_(Uniformity::across_cube(from)), ranges_(from), by_unit_(slopes_by_unit(from)) {}

  bool changed() const { return swept_ > 0; }

 private:
  /// Whether the value follows from positions and arguments alone, and from the counter of `loop`.
  bool is_formula(Value value, Value loop, std::size_t depth = 0) const {
    const ir::Inst& inst = source[value];
    return value == loop ||
           (depth < deepest_address && ir::is_pure(inst.op) &&
            std::ranges::all_of(inst.operands, [&](Value part) { return is_formula(part, loop, depth + 1); }));
  }

  /// Such a value in the cube's first unit.
  Value in_first_unit(Value value, Value loop, Value counter) {
    if (value == loop) return counter;
    ir::Inst inst = source[value];
    if (inst.op == Op::unit_pos) return integer(inst.type, 0);
    for (Value& part : inst.operands) part = in_first_unit(part, loop, counter);
    inst.natural = false;
    return append(std::move(inst));
  }

  /// An access of the loop whose units lie side by side, and whose rounds lie far apart or may.
  Value find_striding_access(Value loop) {
    const std::vector<Slope> by_round = slopes_by_round(source, loop);
    const Wide step = ranges_[source[loop].operands[2]].high;
    Value found = none;
    walk(source, source[loop].regions[0], [&](Value value) {
      const ir::Inst& inst = source[value];
      if (!ir::is_access(inst.op) || source.memories[inst.immediate].space != ir::Space::global) return;
      const ir::Type type = source.accessed_type(inst);
      const Slope across = by_unit_[inst.operands[0]], along = by_round[inst.operands[0]];
      const bool is_dense = across.kind == Slope::number && across.value > 0 && across.value <= 4 * type.width;
      const bool strides =
          along.kind == Slope::unknown_number ||
          (along.kind == Slope::number && along.value * step * ir::size_of(type.elem) >= long_stride_bytes);
      if (is_dense && strides && is_formula(inst.operands[0], loop)) found = value;
    });
    return found;
  }

  void sweep_uniform(Value loop) {
    const Value end = operand(loop, 1), step = operand(loop, 2), block = apply_integer(Op::mul, step, rounds_at_once);
    for_range(operand(loop, 0), end, block, [&](Value first) {
      ir::Inst inner = translated(loop);
      inner.operands = {first, natural(Op::add, first, apply(Op::min, apply(Op::sub, end, first), block)), step};
      copy_as(loop, std::move(inner));
      append(Op::sync_cube, {});
    });
  }

  /// Where only some units take part, a short stride suggests that they are few, and the others would only cost time.
  void sweep_if_far(Value loop, const ir::Inst& access) {
    const Value address = access.operands[0], begin = operand(loop, 0);
    const Value here = in_first_unit(address, loop, begin);
    const Value stride = apply(Op::sub, in_first_unit(address, loop, apply(Op::add, begin, operand(loop, 2))), here);
    if_else(
        apply_integer(Op::lt, stride, source.settings.cube_dim.x), [&] { copy(loop); }, [&] { sweep_uniform(loop); });
  }

  bool sweep(Value loop) {
    const ir::Inst& inst = source[loop];
    const Value begin = inst.operands[0], end = inst.operands[1], step = inst.operands[2];
    const bool is_regular = is_plain_loop(source, loop) && count_insts(source, inst.regions[0]) <= longest_body &&
                            ir::size_of(inst.type) >= 4 && ranges_[begin].low >= 0 && ranges_[step].low > 0 &&
                            ranges_[end].high > 2 * rounds_at_once * ranges_[step].low && uniformity_.is_uniform(end) &&
                            uniformity_.is_uniform(step);
    const Value access = is_regular && looked_at_++ < most_loops ? find_striding_access(loop) : none;
    if (access == none) return false;
    if (uniformity_.is_uniform(begin)) {
      const bool are_formulas = is_formula(begin, none) && is_formula(end, none);
      if (!source.constant(step) || ranges_[step].high > 1 << 20 || (!all_are_here_ && !are_formulas)) return false;
      all_are_here_ ? sweep_uniform(loop) : sweep_if_far(loop, source[access]);
      return true;
    }
    const Dim3 dim = source.settings.cube_dim;
    if (!all_are_here_ || dim.x != dim.product() || !is_position_plus_uniform(begin)) return false;
    const Value limit = operand(loop, 1);
    for_range(in_first_unit(begin, none, none), limit, operand(loop, 2),
              [&](Value first) { emit_round_of_cube(*this, loop, first, limit); });
    return true;
  }

  /// With no wrapping on the way.
  bool is_position_plus_uniform(Value value) {
    const ir::Inst& inst = source[value];
    if (inst.op == Op::unit_pos) return inst.immediate == 0;
    if (ranges_[value].low < 0 || !ir::is_signed(inst.type.elem) || !is_formula(value, none)) return false;
    if (inst.op == Op::convert)
      return ir::size_of(inst.type) >= ir::size_of(source.type_of(inst.operands[0])) &&
             is_position_plus_uniform(inst.operands[0]);
    if (inst.op != Op::add) return false;
    const bool first_varies = !uniformity_.is_uniform(inst.operands[0]);
    return uniformity_.is_uniform(inst.operands[first_varies ? 1 : 0]) &&
           is_position_plus_uniform(inst.operands[first_varies ? 0 : 1]);
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (ir::region_count(inst.op) == 0 || is_repeated_) return copy(old);
    if (inst.op == Op::for_ && sweep(old)) {
      ++swept_;
      return none;
    }
    // A loop around the one that strides is likely to find its data in a cache.
    is_repeated_ = ir::is_loop(inst.op) && !runs_once(source, old);
    const bool parts = inst.op == Op::if_ ? !uniformity_.is_uniform(inst.operands[0]) : uniformity_.jumps_apart(old);
    const bool before = std::exchange(all_are_here_, all_are_here_ && !parts);
    const Value result = copy(old);
    all_are_here_ = before;
    is_repeated_ = false;
    return result;
  }

  void rewrite_body(ir::RegionId old) override {
    is_repeated_ = old != Kernel::body;
    visit_region(old);
  }

  Uniformity uniformity_;
  Ranges ranges_;
  std::vector<Slope> by_unit_;
  bool all_are_here_ = true, is_repeated_ = false;
  std::size_t looked_at_ = 0, swept_ = 0;
};

}  // namespace

Kernel sweep_loops(const Kernel& kernel) {
  // With a barrier, each unit of the cube would need its own copy of local memory.
  const std::vector<std::uint32_t> used = memories_used(kernel, Kernel::body);
  const bool has_local =
      std::ranges::any_of(used, [&](auto m) { return kernel.memories[m].space == ir::Space::local; });
  const bool has_loop = contains(kernel, [](const ir::Inst& inst) { return inst.op == Op::for_; });
  if (!has_loop || has_local || kernel.settings.cube_dim.product() < fewest_units) return kernel;
  const Kernel prepared = promote_variables(remove_returns(kernel));
  Sweeper sweeper(prepared);
  const Kernel swept = checked(sweeper.run(), "sweep_loops");
  return sweeper.changed() ? clean_up(swept) : kernel;
}

}  // namespace cubelet::passes
