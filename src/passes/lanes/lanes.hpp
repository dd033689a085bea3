// Passes that only make a CPU's code quicker.
#pragma once

#include "passes/passes.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::passes {

// Before `lower_calls`.

/// Inlines the short helpers that access memory or give an `Index`, which may be a subscript.
ir::Kernel inline_short_calls(const ir::Kernel& kernel);

// On any kernel that was cleaned up.

/// Computes as an `Index` the parts of addresses that were converted from one.
ir::Kernel convert_last(const ir::Kernel& kernel);
/// Writes out the few rounds of each `while` whose end follows from constants.
ir::Kernel unroll_whiles(ir::Kernel kernel);
/// Writes the variables that step through memory in terms of their loops' counters, and makes `for`s of such `while`s.
ir::Kernel find_counters(ir::Kernel kernel);

/// Hands on in a variable what a round of a loop stores and the next one loads.
ir::Kernel carry_stores(const ir::Kernel& kernel);

/// Where a branch that has a `wanted` instruction jumps to the end of its region, makes the rest its other side.
ir::Kernel nest_tails(const ir::Kernel& kernel, ir::Op wanted);
/// Puts what a chain of `&&` leads to under its first term, if that tests a position.
ir::Kernel nest_conditions(const ir::Kernel& kernel);
/// Computes each component of short vectors as a scalar, if that saves shuffles, or whenever it can if `is_eager`.
ir::Kernel take_vectors_apart(const ir::Kernel& kernel, bool is_eager);
/// Gives each component of a shared array of vectors a plane of its own, where that saves shuffles.
ir::Kernel split_shared_vectors(const ir::Kernel& kernel);

// On a kernel that was optimised. What they give is only for the launches that pass its test.

/// For unsigned or wide loops, guards and divisions of positions, where their sizes fit an `Index` and are not
/// negative.
std::optional<Assumed> assume_sizes_fit(const ir::Kernel& kernel);
/// Drops the `while` that `find_counters` keeps for a grid-stride loop whose counter could wrap.
std::optional<Assumed> assume_strides_count(const ir::Kernel& kernel);
/// In a kernel that may stride over its grid, a position that is taken apart and put together again is itself.
std::optional<Assumed> rejoin_positions(const ir::Kernel& kernel);
/// The kernel in which a unit takes all the channels of a pixel, for the launches that cover whole pixels.
std::optional<Assumed> group_channels(const ir::Kernel& kernel);
/// For cubes of one row: the kernel for the same grid of taller cubes, if `jam_rows` would then save loads.
std::optional<Assumed> stack_rows(const ir::Kernel& kernel);

// On a kernel that was optimised, before it is cut into gangs.

/// Counts from 0 the loops that are equally long for all units away from the edge of the data. The result asserts what
/// it takes for granted, and is right only once `assume_checks` has settled that, as `is_surely_even` tells.
std::optional<ir::Kernel> even_out_loops(ir::Kernel kernel, Extent extent);
bool is_surely_even(const ir::Kernel& kernel);

/// Has each unit go through the whole of a short window that the edge of the data may cut off, under a branch.
ir::Kernel mask_short_windows(const ir::Kernel& kernel);

/// The axis along which neighbouring units have neighbouring elements, if it is clearly another than x. Otherwise 0.
int choose_axis_of_lanes(const ir::Kernel& kernel);
/// The kernel for a grid in which x and that axis have changed places.
ir::Kernel turn_grid(const ir::Kernel& kernel, int axis);

/// The kernel for cubes of half the width, in which a unit does the work of two, if even and odd ones differ.
std::optional<ir::Kernel> pair_units(const ir::Kernel& kernel);

/// The kernel with `absolute_pos` for all that it asks of x, unless the borders between its cubes matter.
std::optional<ir::Kernel> fuse_cubes(const ir::Kernel& kernel);
/// The same with no `return`, so that a unit can do the work of several in turn.
std::optional<ir::Kernel> fuse_for_repeating(const ir::Kernel& kernel);

/// A quick test, which a kernel must pass before `jam_rows`.
bool may_jam_rows(const ir::Kernel& kernel);
/// The kernel with fewer rows in a cube, each doing the work of several, if that saves loads.
std::optional<ir::Kernel> jam_rows(const ir::Kernel& kernel);

/// Moves the stores that a unit makes whichever side of a diverging branch it takes to after the branch.
ir::Kernel join_stores(const ir::Kernel& kernel);

/// Takes several rounds of a loop in step, if they load the same elements in a loop inside it.
ir::Kernel jam_rounds(const ir::Kernel& kernel);

/// Whether it has shared memory, and no fences, plane operations, calls, reports or atomics but updates of buffers.
bool may_make_cubes_units(const ir::Kernel& kernel);
/// The kernel in which each unit does all the work of a cube. Its cube at x stands for so many `cubes` from x on, which
/// are no more than a cube had units.
ir::Kernel make_cubes_units(const ir::Kernel& kernel, int cubes);

/// Sums the small terms of a long sum apart, for `narrow_integers`.
ir::Kernel group_narrow_terms(const ir::Kernel& kernel);
/// Computes in 8 or 16 bits what comes from narrow integers and fits. It also takes gangs.
ir::Kernel narrow_integers(const ir::Kernel& kernel);
/// Under fast maths. `has_rsqrt`: that of floats is quick.
ir::Kernel multiply_by_inverses(const ir::Kernel& kernel, bool has_rsqrt);
/// Runs once the divisions and maths functions that both sides of a diverging branch have.
ir::Kernel share_slow_steps(ir::Kernel kernel);
/// Computes `pow` without a logarithm, for the constant exponents that allow it.
ir::Kernel expand_powers(const ir::Kernel& kernel);
/// Divides small integers as floats, where others take doubles.
ir::Kernel divide_small_numbers(const ir::Kernel& kernel);

/// Has the gangs of a cube go through a loop side by side, where one alone would take long strides through memory.
ir::Kernel sweep_loops(const ir::Kernel& kernel, bool is_fused);

/// Adds a version for the gangs of `lanes` in which a position divided by a size is the same.
ir::Kernel share_quotients(const ir::Kernel& kernel, int lanes, bool is_fused);

// On a kernel that was cut into gangs and cleaned up.

/// Makes one of the branches that follow each other on one condition, if all lanes agree on that.
ir::Kernel join_branches(const ir::Kernel& kernel, int lanes);

/// Tests before a loop what all its rounds need, and all lanes agree on.
ir::Kernel hoist_guards(const ir::Kernel& kernel, int lanes);

/// Gives the gangs that lie in one row of a flat position a loop of their own.
ir::Kernel divide_once_per_row(const ir::Kernel& kernel, int lanes);

bool divides_by_variable(const ir::Kernel& kernel, const ir::Inst& inst);
/// Multiplies by an inverse where all lanes divide the same number by an argument. It leaves the cleaning up.
ir::Kernel divide_in_scalars(const ir::Kernel& kernel, int lanes);

/// Gathers a unit's row once, into scratch memory, if a loop goes through it again and again.
ir::Kernel keep_rows(const ir::Kernel& kernel, int lanes);

/// Makes before a branch the loads in it with which each lane goes along a row.
ir::Kernel load_rows_ahead(const ir::Kernel& kernel, int lanes);

/// Tests a loop's bounds before it, rather than its subscripts in each round.
ir::Kernel check_loops_once(const ir::Kernel& kernel, int lanes);
/// What that runs when its tests pass. It is only for looking at.
ir::Kernel as_if_loops_passed(const ir::Kernel& kernel);

/// Makes scalar code of the branches that only one lane can take.
ir::Kernel single_out_lanes(const ir::Kernel& kernel, int lanes);

/// Has the lanes take the rounds of one unit's loop side by side, where those go along a row and need no order.
ir::Kernel lay_lanes_along_rows(const ir::Kernel& kernel, int lanes, std::int64_t shortest_row, bool had_barriers);

/// Has the lanes try the rounds of one unit's long search side by side. If `is_eager`, a short one will do.
ir::Kernel search_along_rounds(const ir::Kernel& kernel, int lanes, bool is_eager);

/// Adds a version of a loop with one counter, for the gangs whose lanes agree on its bounds, if most are likely to.
ir::Kernel agree_on_bounds(const ir::Kernel& kernel, int lanes);

/// Gives a loop that the lanes start at different places one counter for all.
ir::Kernel align_rounds(const ir::Kernel& kernel, int lanes);

/// Runs a loop several times over, if its variables take more room in registers than each lane has.
ir::Kernel split_crowded_loops(const ir::Kernel& kernel, int lanes, int bytes_for_each_lane);

/// Has the lanes take interleaved channels in the order of memory, where all get the same treatment. For a kernel that
/// had no barriers.
ir::Kernel lay_lanes_across_channels(const ir::Kernel& kernel, int lanes);

/// The most bytes that a lane moves in a round of a loop in which it goes along rows of its own. 0 if there is none.
int bytes_along_rows(const ir::Kernel& kernel, const Uniformity& uniformity);
/// Unrolls those loops.
ir::Kernel unroll_along_rows(ir::Kernel kernel, int lanes);

/// Tests first, in a branch of its own, the part of a condition on which all lanes agree.
ir::Kernel branch_on_common_terms(const ir::Kernel& kernel, int lanes);

/// Gives a guard on positions and data a side without a mask, for the gangs that pass it whole.
ir::Kernel branch_on_whole_gangs(const ir::Kernel& kernel, int lanes);

/// Runs in every lane the short branches that write no memory.
ir::Kernel flatten_short_branches(const ir::Kernel& kernel, int lanes, bool has_masked_loads);

/// Loads each of the few runs of memory among which the data picks.
ir::Kernel load_each_choice(const ir::Kernel& kernel, int lanes);

/// Turns into branches the checks on which all lanes agree, and those that the ends of a gang settle for its stores.
ir::Kernel branch_on_checks(const ir::Kernel& kernel, int lanes);

/// Branches on whether all lanes pass the checks of a record that they gather.
ir::Kernel check_loads_together(const ir::Kernel& kernel, int lanes);

/// The same for those of a record that they scatter.
ir::Kernel check_stores_together(const ir::Kernel& kernel, int lanes);

/// Where the lanes' addresses are apart, moves a lane's neighbouring elements as one vector. If the kernel
/// `had_barriers`, a lane may see what another wrote.
ir::Kernel merge_neighbours(const ir::Kernel& kernel, int lanes, bool had_barriers);

/// Counts and tests a diverging loop's rounds in a scalar.
ir::Kernel count_rounds_once(const ir::Kernel& kernel, int lanes);

/// Merges selects that fall back on one value, and turns those that add or leave an integer into masks.
ir::Kernel merge_selects(const ir::Kernel& kernel);

/// Keeps the result of a branch in the variable that it ends up in, so that it is blended once. Nothing may clean up
/// after it.
ir::Kernel share_variables(const ir::Kernel& kernel, int lanes);

/// Fuses a product that several sums use into each of them. LLVM fuses only a product that one uses.
ir::Kernel fuse_shared_products(const ir::Kernel& kernel);

}  // namespace cubelet::passes
