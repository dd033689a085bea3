#include "passes/lanes/round_of_cube.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

void emit_round_of_cube(ir::Rewriter& out, Value loop, Value first, Value end) {
  const Elem elem = out.type_of(first).elem;
  const Value unit = out.convert(out.append(Op::unit_pos, out.kernel.index(), {}, 0), elem);
  const Value left = out.apply(Op::sub, end, first);
  const auto run = [&] {
    out.bind(loop, out.natural(Op::add, first, unit));
    out.visit_region(out.source[loop].regions[0]);
  };
  out.if_else(
      out.apply_integer(Op::lt, left, out.kernel.settings.cube_dim.x),
      [&] { out.if_then(out.apply(Op::lt, unit, left), run); }, run);
  out.append(Op::sync_cube, {});
}

}  // namespace cubelet::passes
