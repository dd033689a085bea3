#include "backends/cpu/plan.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cpu/capabilities.hpp"
#include "backends/cpu/cut.hpp"
#include "backends/cpu/gangs.hpp"
#include "backends/cpu/versions.hpp"
#include "emit/llvm/streaming.hpp"
#include "passes/guesses.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lower_matrices.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"
#include "passes/transfers/transfers.hpp"

namespace cubelet::cpu {
namespace {

using ir::Kernel;
using ir::Op;

constexpr int narrowest_item = 16, regrouped_width = 2 * max_lanes;

/// Each row of a grid has its edges, so they are most of a small image. A kernel that guards them itself is not likely
/// to rely on its checks there.
bool guards_its_rows(const Kernel& kernel) {
  return passes::asks_for_rows(kernel) && !passes::waits_apart(kernel) &&
         passes::Guesses(kernel, passes::Extent::cubes, passes::Guards::along_x).guards_x();
}

/// Whether a row of fused cubes may be cut anywhere, as suits the processor. A tall cube is likely to be as wide as its
/// grid, and an exported kernel is given any run of cubes.
bool may_regroup(Dim3 cube, Use use) {
  constexpr std::int64_t sized_for_register = 16, tallest = 4;
  return cube.product() > sized_for_register && cube.y <= tallest * cube.x && !use.is_exported;
}

/// The fewest units at which both versions of fused cubes can start.
int choose_item_width(const Program& program) {
  return std::max({program.general.lanes, program.main().lanes, narrowest_item});
}

std::optional<Program> plan_strides(Kernel& kernel, const Target& target, Use use) {
  constexpr std::int64_t long_run = 4096;
  const std::int64_t width = kernel.settings.cube_dim.x;
  std::optional<passes::Strides> strides =
      width % narrowest_item == 0 ? passes::make_rounds_units(kernel) : std::nullopt;
  if (!strides) return std::nullopt;
  Program program = plan_versions(kernel, target, {width});
  program.item_width = use.is_exported ? width : choose_item_width(program);
  if (!strides->are_free) (program.interior ? *program.interior : program.general).spans.worthwhile = long_run;
  program.strides = std::move(strides);
  return program;
}

/// A gang that is wider than the rows would leave all of them to the edge.
std::int64_t widest_gang_in(const passes::Trim& trim) {
  const passes::Wide longest = passes::Ranges(trim.formulas)[trim.end].high;
  return std::bit_floor<std::uint64_t>(std::clamp<passes::Wide>(longest, narrowest_item, regrouped_width));
}

Program plan_cubes(Kernel kernel, const Target& target, Use use, bool regroups) {
  const Dim3 cube = kernel.settings.cube_dim;
  if (passes::waits_apart(kernel)) return {.general = cut(kernel, target, Role::main), .item_width = cube.x};
  if (std::optional<Program> strided = plan_strides(kernel, target, use)) return std::move(*strided);
  const bool may_fuse = regroups || cube.x % fewest_lanes(kernel, target, cube) == 0;
  const std::optional<Kernel> fused = may_fuse ? passes::fuse_cubes(kernel) : std::nullopt;
  Fusion fusion{!fused ? 0 : regroups ? regrouped_width : cube.x};
  std::optional<passes::Trim> trim =
      fused && regroups && passes::asks_for_rows(kernel) ? passes::find_trim(*fused) : std::nullopt;
  // A loop costs more to repeat than the edge does to enter.
  if (trim) fusion = {widest_gang_in(*trim), !trim->is_free, trim->may_repeat && !passes::has_real_loop(kernel)};
  Program program = plan_versions(fused ? *fused : kernel, target, fusion);
  program.trim = std::move(trim);
  program.item_width = fused && regroups ? choose_item_width(program) : cube.x;
  return program;
}

Program plan_grid(Kernel kernel, const Target& target, Use use) {
  std::optional<passes::LaunchTest> test;
  if (use.in_range && guards_its_rows(kernel)) test = passes::drop_checks(kernel);
  const int axis = use.is_exported || passes::waits_apart(kernel) ? 0 : passes::choose_axis_of_lanes(kernel);
  const bool regroups = may_regroup(kernel.settings.cube_dim, use);
  if (axis != 0) kernel = passes::turn_grid(kernel, axis);
  if (std::optional<Kernel> paired = regroups ? passes::pair_units(kernel) : std::nullopt) kernel = std::move(*paired);
  const std::int64_t cube_width = kernel.settings.cube_dim.x;
  Program program = plan_cubes(std::move(kernel), target, use, regroups);
  program.conditions.in_range = std::move(test);
  program.axis = axis;
  program.cube_width = cube_width;
  return program;
}

std::optional<Program> plan_rows(const Kernel& kernel, const Target& target, Use use) {
  constexpr std::int64_t shortest_row = 12;
  // Light work gains more from streaming its stores, which only aligned gangs do.
  const std::int64_t most_unaligned = passes::has_real_loop(kernel) ? INT64_MAX : streamed_bytes / 4;
  std::optional<passes::Unflattened> rows = passes::unflatten_grid(kernel, {shortest_row, most_unaligned});
  if (!rows) return std::nullopt;
  Program program = plan_grid(std::move(rows->kernel), target, use);
  program.conditions.regrid = std::move(rows->regrid);
  return program;
}

/// Replaces the kernel by one that was `assumed`, and adds its test to `tests`, unless that gets too long.
void take_for_granted(std::optional<passes::Assumed> assumed, Kernel& kernel,
                      std::optional<passes::LaunchTest>& tests) {
  std::optional<passes::LaunchTest> test = assumed ? passes::LaunchTest::of(*assumed) : std::nullopt;
  if (test && tests) test = passes::LaunchTest::of_both(*tests, *test);
  if (!test) return;
  tests = std::move(test);
  kernel = std::move(assumed->kernel);
}

/// For the launches whose sizes are as one would expect.
Program plan_sized_launch(Kernel kernel, const Target& target, Use use) {
  std::optional<passes::LaunchTest> premise, whole_pixels;
  for (const auto assume : {passes::assume_sizes_fit, passes::assume_strides_count, passes::rejoin_positions})
    take_for_granted(assume(kernel), kernel, premise);
  if (use.whole_pixels) take_for_granted(passes::group_channels(kernel), kernel, whole_pixels);
  take_for_granted(passes::stack_rows(kernel), kernel, premise);
  std::optional<Program> program = use.regrid ? plan_rows(kernel, target, use) : std::nullopt;
  if (!program) program = plan_grid(std::move(kernel), target, use);
  program->conditions.premise = std::move(premise);
  program->conditions.whole_pixels = std::move(whole_pixels);
  return std::move(*program);
}

}  // namespace

Kernel optimise_for(const Kernel& kernel, const Target& target) {
  const Kernel settled = passes::apply_mode(passes::lower_matrices(kernel, tiling_of(kernel, target)));
  const Kernel lowered = passes::lower_calls_and_positions(passes::inline_short_calls(settled));
  // A `continue` keeps a loop from being unrolled, and `returning` leaves branches that end in a `break`.
  const Kernel nested = passes::nest_conditions(passes::nest_tails(lowered, Op::continue_));
  const Kernel optimised = passes::optimise_lowered(passes::unroll_whiles(nested));
  const Kernel scalar = passes::take_vectors_apart(passes::nest_tails(optimised, Op::break_), is_eager());
  const bool has_rsqrt = capabilities_of(target).has(Op::rsqrt, Elem::f32);
  const Kernel cheap = passes::expand_powers(passes::multiply_by_inverses(passes::share_slow_steps(scalar), has_rsqrt));
  return passes::carry_stores(passes::find_counters(passes::convert_last(cheap)));
}

Program plan_program(const Kernel& kernel, const Target& target, Use use) {
  Kernel optimised = passes::wait_together(passes::lower_transfers(optimise_for(kernel, target), {}));
  std::vector<passes::Tally> tallies = use.is_exported ? std::vector<passes::Tally>() : passes::find_tallies(optimised);
  std::vector<passes::SmallSize> small_sizes =
      use.small_sizes ? passes::find_small_sizes(optimised) : std::vector<passes::SmallSize>();
  Program program =
      use.premise ? plan_sized_launch(std::move(optimised), target, use) : plan_grid(std::move(optimised), target, use);
  passes::choose_locks(tallies, program.main().kernel, program.main().lanes);
  program.tallies = std::move(tallies);
  program.small_sizes = std::move(small_sizes);
  return program;
}

}  // namespace cubelet::cpu
