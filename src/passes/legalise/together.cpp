#include "passes/legalise/together.hpp"

#include <bit>

namespace cubelet::passes::expansions {
namespace {

using namespace ir;

/// The unit's number in its cube, from single axes, as after `lower_positions`.
Value unit_number(Builder& out) {
  const Dim3 size = out.kernel.settings.cube_dim;
  Value number = none;
  for (int axis = 2; axis >= 0; --axis) {
    if (size[axis] == 1 && axis > 0) continue;
    const Value position = out.append(Op::unit_pos, out.kernel.index(), {}, axis);
    number = number == none ? position : out.apply(Op::add, out.apply_integer(Op::mul, number, size[axis]), position);
  }
  return number;
}

}  // namespace

Value across_cube(Builder& out, const Inst& inst, bool repeated) {
  const Type type = inst.type, index = out.kernel.index();
  const auto combine = static_cast<Op>(inst.immediate);
  const int plane_dim = out.kernel.settings.device.plane_dim;
  const std::int64_t planes = (out.kernel.settings.cube_dim.product() + plane_dim - 1) / plane_dim;
  const auto in_plane = [&](Op op) { return out.append(op, type, inst.operands, inst.immediate); };

  const bool reduces = inst.op == Op::cube_reduce;
  const Value combined = in_plane(reduces ? Op::plane_reduce : Op::plane_inclusive);
  const Value own = inst.op == Op::cube_exclusive ? in_plane(Op::plane_exclusive) : combined;
  if (planes == 1) {
    out.append(Op::sync_cube, {});
    return reduces ? own : out.apply(combine, out.constant(type, identity(combine, type.elem)), own);
  }

  // A scan's total is in the plane's last unit. A ragged last plane lacks that one, but nothing comes after it.
  const std::uint32_t totals = out.add_memory(
      {.space = Space::shared, .type = type, .count = planes, .name = "plane_totals", .location = out.location});
  const auto address = [&](Value plane) { return out.apply_integer(Op::mul, plane, type.width); };
  const Value unit = unit_number(out);
  const Value plane = out.apply_integer(Op::shift_right, unit, std::countr_zero(static_cast<unsigned>(plane_dim)));
  const Value in_its_plane = out.apply_integer(Op::bit_and, unit, plane_dim - 1);
  const Value writes = out.apply_integer(Op::eq, in_its_plane, reduces ? 0 : plane_dim - 1);
  out.append(Op::store, {}, {address(plane), writes, combined}, totals);
  out.append(Op::sync_cube, {});

  const Value zero = out.integer(index, 0), one = out.integer(index, 1);
  const Value sum =
      out.variable(reduces ? out.load(totals, type, zero) : out.constant(type, identity(combine, type.elem)));
  out.for_range(reduces ? one : zero, reduces ? out.integer(index, planes) : plane, one, [&](Value other) {
    const Value total = out.load(totals, type, address(other));
    out.set(sum, out.apply(combine, out.get(sum), total));
  });
  if (repeated) out.append(Op::sync_cube, {});
  return reduces ? out.get(sum) : out.apply(combine, out.get(sum), own);
}

Value atomic_by_exchange(Builder& out, const Inst& inst) {
  const Value address = inst.operands[0], guard = inst.operands[1];
  const auto have_same_bits = [&](Value a, Value b) {
    const Elem bits = unsigned_of_size(size_of(inst.type.elem));
    const Value first = out.bitcast(a, bits);
    return out.apply(Op::eq, first, out.bitcast(b, bits));
  };
  // Where the guard is false, both accesses give 0, which ends the loop.
  const Value before = out.variable(out.append(Op::atomic_load, inst.type, {address, guard}, inst.immediate));
  out.loop([&] {
    const Value expected = out.get(before);
    const Value desired = out.apply(combiner_of(inst.op), expected, inst.operands[2]);
    out.break_if(have_same_bits(desired, expected));
    const Value found =
        out.append(Op::atomic_compare_exchange, inst.type, {address, guard, expected, desired}, inst.immediate);
    out.break_if(have_same_bits(found, expected));
    out.set(before, found);
  });
  return out.get(before);
}

}  // namespace cubelet::passes::expansions
