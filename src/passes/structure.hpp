// Questions about a kernel's control flow, and arithmetic on loops, that several passes share.
#pragma once

#include <algorithm>

#include "ir/builder.hpp"

namespace cubelet::passes {

/// Calls `visit(jump)` for each `break` and `continue` that leaves `region`: those outside the loops nested in it.
template <class Visit>
void for_each_leaving_jump(const ir::Kernel& kernel, ir::RegionId region, Visit&& visit) {
  for (const ir::Value value : kernel.regions[region]) {
    const ir::Inst& inst = kernel[value];
    if (inst.op == ir::Op::break_ || inst.op == ir::Op::continue_) visit(value);
    if (inst.op != ir::Op::if_) continue;
    for (const ir::RegionId branch : inst.regions) for_each_leaving_jump(kernel, branch, visit);
  }
}

int count_leaving_jumps(const ir::Kernel& kernel, ir::RegionId region);
/// Whether either side of an `if` has one.
bool has_leaving_jump(const ir::Kernel& kernel, const ir::Inst& branch);

/// Whether a branch is `if (c) { sets; break }`.
bool only_leaves(const ir::Kernel& kernel, const ir::Inst& branch);

bool has_continue(const ir::Kernel& kernel, ir::Value loop);
/// Whether a `loop` never comes round again, as those made for `switch_`, `returning` and `return_` do not.
bool runs_once(const ir::Kernel& kernel, ir::Value loop);
/// Whether it is a loop that may come round again.
bool is_real_loop(const ir::Kernel& kernel, ir::Value value);

/// `walk`, with a guess at how often each instruction runs: `visit(value, times)`.
template <class Visit>
void walk_weighted(const ir::Kernel& kernel, ir::RegionId region, Visit&& visit, double times = 1) {
  constexpr double rounds = 8;
  for (const ir::Value value : kernel.regions[region]) {
    visit(value, times);
    for (const ir::RegionId nested : kernel[value].regions) {
      if (nested != ir::none)
        walk_weighted(kernel, nested, visit, is_real_loop(kernel, value) ? times * rounds : times);
    }
  }
}

/// For each instruction, whether `test(inst)` holds for it or for one nested in it.
template <class Test>
std::vector<bool> find_holders(const ir::Kernel& kernel, Test test) {
  std::vector<bool> holds(kernel.insts.size());
  const auto scan = [&](const auto& self, ir::RegionId region) -> bool {
    bool any = false;
    for (const ir::Value value : kernel.regions[region]) {
      bool found = test(kernel[value]);
      for (const ir::RegionId nested : kernel[value].regions)
        found = (nested != ir::none && self(self, nested)) || found;
      holds[value] = found;
      any = any || found;
    }
    return any;
  };
  for (const ir::Function& function : kernel.functions) scan(scan, function.body);
  scan(scan, ir::Kernel::body);
  return holds;
}

/// For each instruction, whether it is a jump or holds one.
std::vector<bool> find_jumps(const ir::Kernel& kernel);

/// For each variable, whether a loop that it is outside of sets it, and may come round again.
std::vector<bool> find_carried_variables(const ir::Kernel& kernel);

bool has_op(const ir::Kernel& kernel, ir::Op op);
bool has_real_loop(const ir::Kernel& kernel);
/// Whether it is meant for a grid of several rows. Otherwise it uses y and z only within `absolute_pos()` and its like.
bool asks_for_rows(const ir::Kernel& kernel);
/// Whether its results depend on which units form a plane.
bool needs_planes(const ir::Kernel& kernel);
/// Whether it is a reduction over the cube that gives the same in any order.
bool needs_no_order(const ir::Inst& inst);
/// As `needs_planes`, where one thread runs all of a cube, and so needs none for such a reduction.
bool needs_planes_in_turn(const ir::Kernel& kernel);
/// Whether the kernel accesses some memory of that space.
bool uses_space(const ir::Kernel& kernel, ir::Space space);

/// Whether it is a position in which the units of a cube differ.
inline bool is_own_position(const ir::Inst& inst) {
  return inst.op == ir::Op::unit_pos || inst.op == ir::Op::absolute_pos;
}

inline bool is_upper_axis(const ir::Inst& inst) {
  return (inst.op == ir::Op::cube_pos || inst.op == ir::Op::cube_count) && inst.immediate != 0;
}

inline bool is_barrier(const ir::Inst& inst) { return ir::info(inst.op).effect == ir::Effect::barrier; }

/// Whether its order among the stores matters. What is nested in it does not count.
bool touches_memory(const ir::Kernel& kernel, const ir::Inst& inst);

/// Whether it is a `for` that no `break` or `continue` leaves.
bool can_unroll(const ir::Kernel& kernel, ir::Value loop);

/// Whether it is a `for` with only pure code, accesses, variables and branches.
bool is_plain_loop(const ir::Kernel& kernel, ir::Value loop);

/// For each instruction, whether the whole cube must go through it together: it is or holds a barrier, or it is or
/// holds a jump out of a loop that holds one.
std::vector<bool> find_cube_wide(const ir::Kernel& kernel);

/// Emits what a unit that takes no part gives to a `cube_` operation. Under fast maths that is never a NaN.
ir::Value emit_identity(ir::Builder& out, const ir::Inst& collective);

/// Whether the step of a `for` is a negative constant. After `normalise_loops`, any other counts up.
bool counts_down(const ir::Kernel& kernel, ir::Value loop);

/// Whether it is a `for` whose step is 1, and whose counter is signed and of a word or more.
bool counts_by_one(const ir::Kernel& kernel, ir::Value value);

/// The rounds of a `for` whose bounds are constants. A number too large for the result is clamped.
std::optional<std::int64_t> known_rounds(const ir::Kernel& kernel, ir::Value loop);

/// Emits the number of rounds of a `for` with these bounds, as the unsigned type of their size.
ir::Value emit_rounds(ir::Builder& out, ir::Value begin, ir::Value end, ir::Value step);

}  // namespace cubelet::passes
