// Where the units of a cube go through shared memory by strides, diagonals or butterflies, neighbouring units make bad
// lanes. The same unit of neighbouring cubes makes a perfect one: it takes the same branches, and has the same address
// in an array of its own. So one unit takes the place of each cube, and runs that cube's units one after another.
//
//   shared s                                       local s
//   s[unit] = x[cube * 64 + unit]                  for u in 0..64 { s[u] = x[(cube + unit) * 64 + u] }
//   sync_cube                                =>
//   if (unit % 8 == 0) s[unit] += s[unit + 4]      for u in 0..64 { if (u % 8 == 0) s[u] += s[u + 4] }
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/cut_into_gangs.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

bool may_make_cubes_units(const Kernel& kernel) {
  if (!uses_space(kernel, ir::Space::shared) || needs_planes(kernel)) return false;
  const std::vector<bool> is_used = find_used(kernel);
  bool is_in_the_way = false;
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    // A cube that looks at an atomic's result may be waiting for another.
    const bool is_awkward =
        ir::is_atomic(inst.op) && (is_used[value] || kernel.memories[inst.immediate].space != ir::Space::global);
    is_in_the_way = is_in_the_way || is_awkward || inst.op == Op::call || inst.op == Op::report ||
                    ir::info(inst.op).effect == ir::Effect::fence;
  });
  return !is_in_the_way && std::ranges::none_of(kernel.memories, &ir::Memory::exposed);
}

Kernel make_cubes_units(const Kernel& kernel, int cubes) {
  Kernel serial = clean_up(cut_into_gangs(kernel, 1));
  serial.settings.cube_dim = {cubes};
  for (const std::uint32_t memory : serial.memories_in(ir::Space::shared))
    serial.memories[memory].space = ir::Space::local;
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& inst = serial[old];
    if (inst.op != Op::cube_pos || inst.immediate != 0) return out.copy(old);
    const Value first = out.copy(old);
    return out.natural(Op::add, first, out.append(Op::unit_pos, inst.type, {}, 0));
  };
  return checked(ir::rewrite_each(serial, change), "make_cubes_units");
}

}  // namespace cubelet::passes
