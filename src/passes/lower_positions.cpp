// Writes each position in terms of those that hardware has. The address type holds the number of units in the grid,
// so all of this arithmetic is natural.
//
//   absolute_pos x    =>    cube_pos x * 64 + unit_pos x
#include "ir/rewriter.hpp"
#include "passes/passes.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

class PositionLowering final : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Value primitive(Op op, int axis) { return append(op, source.index(), {}, axis); }
  Value units(int axis) { return integer(source.index(), source.settings.cube_dim[axis]); }

  Value position(Op op, int axis) {
    if (op != Op::absolute_pos) return primitive(op, axis);
    const Value first = natural(Op::mul, primitive(Op::cube_pos, axis), units(axis));
    return natural(Op::add, first, primitive(Op::unit_pos, axis));
  }

  Value extent(Op op, int axis) {
    if (op == Op::unit_pos) return units(axis);
    const Value cubes = primitive(Op::cube_count, axis);
    return op == Op::cube_pos ? cubes : natural(Op::mul, cubes, units(axis));
  }

  Value over_all_axes(Op op) {
    Value result = position(op, 2);
    for (int axis = 1; axis >= 0; --axis) {
      const Value scaled = natural(Op::mul, result, op == Op::cube_count ? position(op, axis) : extent(op, axis));
      result = op == Op::cube_count ? scaled : natural(Op::add, scaled, position(op, axis));
    }
    return result;
  }

  /// Whether `cubes * factor` is at most the units in the grid, as the step of a grid-stride loop is.
  bool counts_units(Value cubes, Value factor) const {
    const std::optional<ir::Bits> number = source.constant(factor);
    return source[cubes].op == Op::cube_count && number &&
           *number <= static_cast<ir::Bits>(source.settings.cube_dim.product());
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    const Op op = inst.op;
    if (op == Op::unit_pos || op == Op::cube_pos || op == Op::cube_count || op == Op::absolute_pos) {
      return inst.immediate == ir::all_axes ? over_all_axes(op) : position(op, static_cast<int>(inst.immediate));
    }
    const Value value = copy(old);
    if (op == Op::mul &&
        (counts_units(inst.operands[0], inst.operands[1]) || counts_units(inst.operands[1], inst.operands[0]))) {
      kernel[value].natural = true;
    }
    return value;
  }
};

}  // namespace

Kernel lower_positions(const Kernel& kernel) { return checked(PositionLowering(kernel).run(), "lower_positions"); }

}  // namespace cubelet::passes
