// The passes. Each is a function from IR to IR. The top comment of the file of its name shows what it does, but
// `remove_proven_checks` is a case of `assume_checks`. All expect `Index` to be resolved.
#pragma once

#include "ir/rewriter.hpp"

namespace cubelet::passes {

using ir::Kernel;

/// Verifies a pass's result when CUBELET_VERIFY is set, as it is in the tests, and hands it on.
Kernel checked(Kernel kernel, std::string_view pass);

/// Drops the bounds checks in unchecked mode, and adds their reports in validate mode.
/// Runs once, after `lower_matrices` and before all others.
Kernel apply_mode(const Kernel& kernel);

/// Inlines the functions that hold a barrier, a transfer, a `return` or a local array. The others are given the sources
/// that they read (positions, sizes and scalars) as parameters, so that they see nothing but those and memories.
Kernel lower_calls(const Kernel& kernel);

/// Writes the positions in terms of `unit_pos`, `cube_pos` and `cube_count` on single axes.
Kernel lower_positions(const Kernel& kernel);

Kernel promote_variables(const Kernel& kernel);
/// Folds, combines, shares common subexpressions, and moves what is invariant out of loops.
Kernel simplify(const Kernel& kernel);
Kernel remove_dead_code(const Kernel& kernel);
/// Unrolls loops as their hints say, and short ones of known length.
Kernel unroll_loops(const Kernel& kernel);
/// Follows the hints on the loops that are left, for a target that has no compiler of its own to pass them to.
Kernel unroll_in_part(const Kernel& kernel);
/// Turns local arrays whose addresses are all constants into variables.
Kernel promote_local_arrays(const Kernel& kernel);
/// Computes with scalars alone. Only accesses keep their vectors, and no function may give one.
Kernel split_vectors(const Kernel& kernel);

/// Keeps an element that each round of a loop stores in a variable, and stores it after the loop.
Kernel sink_stores(const Kernel& kernel);

/// Removes the bounds checks that the branches and loops around them make certain.
Kernel remove_proven_checks(const Kernel& kernel);
/// Removes those that follow from the unit's position alone, and hold in every unit that makes them.
Kernel prove_checks_by_trial(Kernel kernel);

/// `promote_variables`, `simplify` and `remove_dead_code`: what follows any pass that rewrites.
Kernel clean_up(const Kernel& kernel);
/// Runs a pass, and checks and cleans up its result. Unless it has `changed` something, gives its source as it was.
Kernel run_and_clean_up(ir::Rewriter&& pass, std::string_view name);

/// `lower_calls`, `lower_positions` and cleaning up.
Kernel lower_calls_and_positions(const Kernel& kernel);
/// The same after `lower_matrices` and `apply_mode`.
Kernel lower(const Kernel& kernel);
/// Unrolls loops, and removes what that makes needless.
Kernel optimise_lowered(Kernel kernel);
/// What every back end does first.
inline Kernel optimise(const Kernel& kernel) { return optimise_lowered(lower(kernel)); }

/// Replaces each `return` by jumps out of loops.
Kernel remove_returns(const Kernel& kernel);

/// Makes every unit of the cube reach every barrier and every `cube_` operation, those that have returned too.
/// If the kernel has a barrier, it has no `return` afterwards.
Kernel make_barriers_uniform(const Kernel& kernel);

/// Afterwards each `for` means what it does in C: `for (i = begin; i < end; i += step)`, with `>` if the step is a
/// negative constant, and the counter never overflows. Nothing may clean up after it.
Kernel normalise_loops(const Kernel& kernel);

/// The units for which one test decides whether checks are needed.
enum class Extent : std::uint8_t {
  launch,  ///< The condition reads scalars, sizes and `cube_count`. The grid is assumed flat if it may well be.
  cube,    ///< It may read `cube_pos` too.
  cubes,   ///< The same for a `Span` of cubes in a row, which the test takes as its parameters.
  units,   ///< The same for a `Span` of `absolute_pos`, in a kernel whose cubes were fused.
};

/// Which of a kernel's own guards and clamps, such as `i < n`, are assumed too, unless the extent is the launch.
enum class Guards : std::uint8_t {
  along_x,  ///< Those in which the units that run together differ.
  all,
  /// As `along_x`, but for a lone guard that keeps units from the start of each row too, where rows are short.
  of_volume,
};

/// A kernel without some of its bounds checks, and the condition under which it means the same.
struct Assumed {
  Kernel kernel;
  /// Straight-line, pure, scalar code in the body, with the memories and scalars of `kernel`.
  Kernel test;
  ir::Value holds = ir::none;  ///< A bool of `test`.
};

/// For a kernel that has been optimised. Gives nothing if no check can be dropped.
std::optional<Assumed> assume_checks(const Kernel& kernel, Extent extent, Guards guards = Guards::along_x);

}  // namespace cubelet::passes
