// If the units of a cube never meet, and only ask where they are along x in the whole grid, then the borders between
// cubes mean nothing. A thread can take a row of cubes as one, and go through memory in long runs.
//
//   y * w + cube_pos x * 16 + unit_pos x    =>    y * w + absolute_pos x
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

bool is_along_x(const ir::Inst& inst, Op op) { return inst.op == op && inst.immediate == 0; }

/// How much each value would change if a unit were counted as being of the next cube, a cube's width before its start.
/// Nothing if the kernel could tell.
std::optional<std::vector<ir::Bits>> find_drifts(const Kernel& kernel) {
  std::vector<ir::Bits> drifts(kernel.insts.size());
  bool can_tell = false;
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    ir::Bits& drift = drifts[value];
    if (is_along_x(inst, Op::cube_pos)) drift = 1;
    if (is_along_x(inst, Op::unit_pos)) drift = -kernel.settings.cube_dim.x;
    if (std::ranges::any_of(inst.operands, [&](Value operand) { return drifts[operand] != 0; })) {
      const ir::Bits a = drifts[inst.operands.front()], b = drifts[inst.operands.back()];
      const std::optional<ir::Bits> factor = kernel.constant(inst.operands.back());
      if (inst.op == Op::add || inst.op == Op::sub) {
        drift = inst.op == Op::add ? a + b : a - b;
      } else if (inst.op == Op::mul && factor) {
        drift = a * *factor;
      } else {
        can_tell = true;
      }
    }
    drift &= ir::all_ones(kernel.index());
  });
  return can_tell ? std::nullopt : std::optional(std::move(drifts));
}

}  // namespace

std::optional<Kernel> fuse_cubes(const Kernel& kernel) {
  if (uses_space(kernel, ir::Space::shared) || contains(kernel, is_barrier) || needs_planes(kernel))
    return std::nullopt;
  const std::optional<std::vector<ir::Bits>> drifts = find_drifts(kernel);
  if (!drifts) return std::nullopt;
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& inst = kernel[old];
    if (is_along_x(inst, Op::cube_pos)) return out.integer(inst.type, 0);
    if (is_along_x(inst, Op::unit_pos)) return out.append(Op::absolute_pos, inst.type, {}, 0);
    const Value value = out.copy(old);
    if ((*drifts)[old] != 0) out.kernel[value].natural = false;
    return value;
  };
  return clean_up(checked(ir::rewrite_each(kernel, change), "fuse_cubes"));
}

std::optional<Kernel> fuse_for_repeating(const Kernel& kernel) {
  const std::optional<Kernel> fused = fuse_cubes(kernel);
  return fused ? std::optional(clean_up(remove_returns(nest_tails(*fused, Op::return_)))) : std::nullopt;
}

}  // namespace cubelet::passes
