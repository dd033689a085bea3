// If a kernel is one grid-stride loop, and no round can tell which unit runs it or what another round did, the rounds
// may be shared out anew. A CPU reads memory best from end to end.
//
//   for i in absolute_pos..n by units      =>    for first in cube * chunk..min(cube * chunk + chunk, n) by cube_dim {
//     y[i] = f(x[i])                               y[first + unit] = f(x[first + unit]); sync_cube
//                                                }
#include <algorithm>
#include <map>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/round_of_cube.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

class GridStride {
 public:
  explicit GridStride(const Kernel& kernel) : kernel_(kernel) {}

  /// The loop, if all else is pure, but for branches that the whole grid takes alike.
  Value find_loop(ir::RegionId region = Kernel::body) const {
    Value only = none;
    for (const Value value : kernel_.regions[region]) {
      const ir::Inst& inst = kernel_[value];
      if (ir::is_pure(inst.op) || inst.op == Op::var || (inst.op == Op::load && kernel_.is_invariant(inst.immediate)))
        continue;
      if (std::exchange(only, value) != none) return none;
    }
    if (only == none) return none;
    const ir::Inst& inst = kernel_[only];
    if (inst.op == Op::if_) return find_who_knows_unit(none)[inst.operands[0]] ? none : find_loop(inst.regions[0]);
    return is_plain_loop(kernel_, only) && axis_of(only) && has_free_rounds(only) ? only : none;
  }

  /// x, or all three.
  std::optional<std::uint64_t> axis_of(Value loop) const {
    const Value begin = kernel_[loop].operands[0];
    for (const std::uint64_t axis : {0, ir::all_axes}) {
      const ir::Inst& sum = kernel_[begin];
      const auto is_spelt_out = [&](int i) {
        return is_times_units(sum.operands[i], Op::cube_pos, axis) && is(sum.operands[1 - i], Op::unit_pos, axis);
      };
      const bool starts =
          is(begin, Op::absolute_pos, axis) || (sum.op == Op::add && (is_spelt_out(0) || is_spelt_out(1)));
      if (starts && is_times_units(kernel_[loop].operands[2], Op::cube_count, axis)) return axis;
    }
    return std::nullopt;
  }

 private:
  bool is(Value value, Op op, std::uint64_t axis) const {
    return kernel_[value].op == op && kernel_[value].immediate == axis;
  }
  bool is_times_units(Value value, Op op, std::uint64_t axis) const {
    const ir::Inst& inst = kernel_[value];
    return inst.op == Op::mul && is(inst.operands[0], op, axis) &&
           kernel_.constant(inst.operands[1]) == static_cast<ir::Bits>(kernel_.settings.cube_dim.x);
  }

  /// The values that depend on the unit's position, other than through the counter of `loop`.
  std::vector<bool> find_who_knows_unit(Value loop) const {
    std::vector<bool> knows_unit(kernel_.insts.size());
    walk(kernel_, Kernel::body, [&](Value value) {
      const ir::Inst& inst = kernel_[value];
      knows_unit[value] = inst.op == Op::unit_pos || inst.op == Op::cube_pos || inst.op == Op::absolute_pos ||
                          (value != loop && std::ranges::any_of(inst.operands, [&](Value v) { return knows_unit[v]; }));
    });
    return knows_unit;
  }

  bool has_free_rounds(Value loop) const {
    const std::vector<bool> knows_unit = find_who_knows_unit(loop);
    bool is_free = !knows_unit[kernel_[loop].operands[1]];
    // What can be written is touched only at the counter, through one argument.
    std::map<int, std::uint64_t> by_group;
    std::set<Value> own_variables;
    walk(kernel_, kernel_[loop].regions[0], [&](Value value) {
      const ir::Inst& inst = kernel_[value];
      // A variable from outside would carry something from round to round.
      if (inst.op == Op::var) own_variables.insert(value);
      const bool carries = (inst.op == Op::get || inst.op == Op::set) && !own_variables.contains(inst.operands[0]);
      is_free = is_free && !knows_unit[value] && !carries;
      if (!ir::is_access(inst.op) || kernel_.is_invariant(inst.immediate)) return;
      const ir::Memory& memory = kernel_.memories[inst.immediate];
      const ir::Inst& address = kernel_[inst.operands[0]];
      const bool is_own = memory.type.width == 1 ? inst.operands[0] == loop
                                                 : address.op == Op::mul && address.operands[0] == loop &&
                                                       kernel_.constant(address.operands[1]) == memory.type.width;
      is_free = is_free && memory.space == ir::Space::global && is_own && kernel_.accessed_type(inst) == memory.type &&
                by_group.try_emplace(memory.overlap_group, inst.immediate).first->second == inst.immediate;
    });
    return is_free;
  }

  const Kernel& kernel_;
};

void emit_chunk(ir::Rewriter& out, Value loop, std::uint64_t axis) {
  const Elem index = out.kernel.index();
  const auto wide = [&](Value value) { return out.convert(value, Elem::u64); };
  const Value units = out.integer(index, out.kernel.settings.cube_dim.x);
  const Value end = wide(out.apply_integer(Op::max, out.operand(loop, 1), 0)), step = wide(out.operand(loop, 2));
  const Value rounds = out.apply(Op::div, out.apply(Op::add, end, out.apply_integer(Op::sub, step, 1)), step);
  const Value chunk = out.apply(Op::mul, rounds, wide(units));
  const Value start = out.apply(Op::mul, wide(out.append(Op::cube_pos, index, {}, axis)), chunk);
  const auto within = [&](Value position) {
    return out.apply_integer(Op::max, out.convert(out.apply(Op::min, position, end), index), 0);
  };
  const Value stop = within(out.apply(Op::add, start, chunk));
  out.for_range(within(start), stop, units, [&](Value first) { emit_round_of_cube(out, loop, first, stop); });
}

}  // namespace

Kernel chunk_grid_strides(const Kernel& kernel) {
  const Dim3 dim = kernel.settings.cube_dim;
  const auto is_a_loop = [](const ir::Inst& inst) { return ir::is_loop(inst.op); };
  if (dim.x != dim.product() || !has_op(kernel, Op::cube_count) || !contains(kernel, is_a_loop)) return kernel;
  const bool is_plain = !contains(kernel, [](const ir::Inst& inst) {
    return !ir::is_pure(inst.op) && !ir::is_access(inst.op) && ir::info(inst.op).effect != ir::Effect::variable &&
           inst.op != Op::if_ && !ir::is_loop(inst.op) && inst.op != Op::break_;
  });
  // Cleaning up would move a check away from the access that validate mode reports it for.
  if (!is_plain || kernel.settings.mode == Mode::validate) return kernel;
  const Kernel clean = find_counters(convert_last(clean_up(kernel)));
  const GridStride shape(clean);
  const Value loop = shape.find_loop();
  if (loop == none) return kernel;
  const auto change = [&](ir::Rewriter& out, Value old) {
    if (old != loop) return out.copy(old);
    emit_chunk(out, loop, *shape.axis_of(loop));
    return none;
  };
  return checked(ir::rewrite_each(clean, change), "chunk_grid_strides");
}

}  // namespace cubelet::passes
