#include "backends/cpu/plan.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cpu/cut.hpp"
#include "backends/cpu/cycles.hpp"
#include "backends/cpu/gangs.hpp"
#include "passes/cut_into_gangs.hpp"
#include "passes/guesses.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lower_matrices.hpp"
#include "passes/memory_limit.hpp"
#include "passes/passes.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"
#include "passes/transfers/transfers.hpp"

namespace cubelet::cpu {
namespace {

using ir::Kernel;
using ir::Op;

constexpr int narrowest_item = 16, regrouped_width = 2 * max_lanes;

/// Three quarters of the registers hold sums: 6 x 64 floats with AVX-512, 6 x 16 with AVX2 and NEON, and 4 x 8 with
/// SSE4, which also needs room for each product.
passes::MatrixTiling tiling_of(const Kernel& kernel, const Target& target) {
  const int registers = target.isa == Isa::sse4 ? 8 : target.isa == Isa::avx2 ? 12 : 24;
  const int sums = std::max(registers * target.register_bytes() / 4 / std::max(kernel.settings.device.plane_dim, 8), 1);
  const int columns = static_cast<int>(std::bit_floor<unsigned>(std::max(sums / 6, 1)));
  return {.rows = sums / columns, .columns = columns, .is_roomy = true};
}

/// Whether bounds that are worked out from a span of cubes are as tight for one cube as its own position makes them.
bool is_linear_in_cube(const Kernel& kernel) {
  enum Source : std::uint8_t { arguments, cube, other };
  std::vector<Source> sources(kernel.insts.size(), other);
  bool is_linear = true;
  walk(kernel, Kernel::body, [&](ir::Value value) {
    const ir::Inst& inst = kernel[value];
    if (!ir::is_pure(inst.op) || inst.op == Op::unit_pos || !ir::is_integer(inst.type.elem)) return;
    Source& source = sources[value] = inst.op == Op::cube_pos && inst.immediate == 0 ? cube : arguments;
    for (const ir::Value operand : inst.operands) source = std::max(source, sources[operand]);
    constexpr Op linear[] = {Op::cube_pos, Op::add, Op::sub, Op::mul, Op::convert, Op::min, Op::max};
    is_linear =
        is_linear && (source != cube || (std::ranges::count(linear, inst.op) > 0 && inst.type.elem != Elem::u64));
  });
  // A choice between two numbers is exact only for one cube.
  return is_linear && !contains(kernel, [&](const ir::Inst& inst) {
           return inst.op == Op::select && ir::is_integer(inst.type.elem) &&
                  std::ranges::any_of(kernel[inst.operands[0]].operands,
                                      [&](ir::Value v) { return sources[v] == cube; });
         });
}

/// Whether its cubes are deep, or it stores layer after layer in a loop.
bool goes_through_volume(const Kernel& kernel) {
  constexpr int most_loops = 4;
  using passes::Slope;
  const Dim3 dim = kernel.settings.cube_dim;
  if (dim.y == 1) return false;
  const std::vector<Slope> by_row = passes::slopes_by_unit(kernel, 1);
  const auto is_far = [&](Slope slope) { return slope.kind == Slope::unknown_number || std::abs(slope.value) > dim.x; };
  const auto has_layers = [&](const std::vector<Slope>& by_layer) {
    return contains(kernel, [&](const ir::Inst& inst) {
      return inst.op == Op::store && is_far(by_row[inst.operands[0]]) && is_far(by_layer[inst.operands[0]]);
    });
  };
  int loops = 0;
  bool found = dim.z > 1;
  walk(kernel, Kernel::body, [&](ir::Value value) {
    if (kernel[value].op == Op::for_ && ++loops <= most_loops)
      found = found || has_layers(passes::slopes_by_round(kernel, value));
  });
  return found;
}

/// The kernel for most cubes, and when they may run it.
struct Interior {
  std::optional<passes::Assumed> assumed;
  std::optional<Kernel> jammed = {};
};

Interior assume_interior(const Kernel& kernel, passes::Extent extent) {
  // The rows of a cube can only go in step if all are inside.
  if (passes::may_jam_rows(kernel)) {
    std::optional<passes::Assumed> assumed = passes::assume_checks(kernel, extent, passes::Guards::all);
    if (std::optional<Kernel> jammed = passes::jam_rows(assumed ? assumed->kernel : kernel))
      return {std::move(assumed), std::move(jammed)};
  }
  const bool has_short_rows = extent == passes::Extent::units && goes_through_volume(kernel);
  return {passes::assume_checks(kernel, extent, has_short_rows ? passes::Guards::of_volume : passes::Guards::along_x)};
}

Interior find_interior(const Kernel& kernel, passes::Extent extent) {
  if (const std::optional<Kernel> even = passes::even_out_loops(kernel, extent)) {
    Interior interior = assume_interior(*even, extent);
    if (interior.assumed && passes::is_surely_even(interior.assumed->kernel)) return interior;
  }
  return assume_interior(kernel, extent);
}

std::int64_t shared_bytes(const Kernel& kernel) { return passes::bytes_used(kernel, ir::Space::shared); }

/// The program whose interior has a cube in each lane, if that is much quicker than `by_units`.
std::optional<Program> plan_across_cubes(const Kernel& kernel, const Target& target, const Cut& by_units) {
  constexpr std::int64_t most_scratch_bytes = 256 << 10;
  constexpr double least_scattered = 0.25, least_gain = 1.3;
  // Random programs have few cubes, and get groups of 2 and of 4 in equal parts.
  const int cubes = is_eager() ? 2 + 2 * static_cast<int>(kernel.insts.size() % 2) : target.plane_dim();
  if (kernel.settings.cube_dim.product() < cubes || !passes::may_make_cubes_units(kernel)) return std::nullopt;
  if (cubes * shared_bytes(kernel) > most_scratch_bytes) return std::nullopt;
  const Cycles before = estimate_cycles(by_units, target);
  if (!is_eager() && before.scattered < least_scattered * before.all) return std::nullopt;

  std::optional<passes::Assumed> assumed = passes::assume_checks(kernel, passes::Extent::cubes);
  if (assumed && assumed->test.constant(assumed->holds) == 0) assumed.reset();
  Cut across = cut(passes::make_cubes_units(assumed ? assumed->kernel : kernel, cubes), target, Role::across);
  across.cubes = cubes;
  const bool gains = least_gain * estimate_cycles(across, target).all <= before.all;
  if (shared_bytes(across.kernel) > most_scratch_bytes || (!gains && !is_eager())) return std::nullopt;
  // Small grids run the edge throughout.
  Program program{cut(kernel, target, Role::main), std::move(across)};
  program.fewest_groups = is_eager() ? 1 : 16;
  if (assumed) {
    program.test = std::move(assumed->test);
    program.holds = assumed->holds;
  }
  return program;
}

/// Each row of a grid has its edges, so they are most of a small image. A kernel that guards them itself is not likely
/// to rely on its checks there.
bool guards_its_rows(const Kernel& kernel) {
  return passes::asks_for_rows(kernel) && !passes::waits_apart(kernel) &&
         passes::Guesses(kernel, passes::Extent::cubes, passes::Guards::along_x).guards_x();
}

/// `width` is 0 unless the cubes were fused.
Program plan_versions(const Kernel& kernel, const Target& target, std::int64_t width) {
  using passes::Extent;
  const Extent extent = width > 0 ? Extent::units : is_linear_in_cube(kernel) ? Extent::cubes : Extent::cube;
  auto [assumed, jammed] = find_interior(kernel, extent);
  const std::optional<ir::Bits> certain = assumed ? assumed->test.constant(assumed->holds) : 1;
  if (certain == 0) assumed.reset(), jammed.reset();
  Cut main = jammed ? cut(*jammed, target, Role::jammed, width)
                    : cut(assumed ? assumed->kernel : kernel, target, Role::main, width);
  if (std::optional<Program> across = certain == 0 ? std::nullopt : plan_across_cubes(kernel, target, main))
    return std::move(*across);
  if (certain || !assumed) {
    if (width == 0 || kernel.settings.cube_dim.x % main.lanes == 0) return {std::move(main)};
    return {.general = cut(assumed ? assumed->kernel : kernel, target, Role::edge, width),
            .interior = std::move(main),
            .extent = extent};
  }
  const Role role = passes::asks_for_rows(kernel) && width > 0 ? Role::border : Role::edge;
  return {cut(kernel, target, role, width), std::move(main), std::move(assumed->test), assumed->holds, extent};
}

/// Whether a row of fused cubes may be cut anywhere, as suits the processor. A tall cube is likely to be as wide as its
/// grid, and an exported kernel is given any run of cubes.
bool may_regroup(Dim3 cube, Use use) {
  constexpr std::int64_t sized_for_register = 16, tallest = 4;
  return cube.product() > sized_for_register && cube.y <= tallest * cube.x && use != Use::exported;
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
  Program program = plan_versions(kernel, target, width);
  program.item_width = use == Use::exported ? width : choose_item_width(program);
  if (!strides->are_free) (program.interior ? *program.interior : program.general).spans.worthwhile = long_run;
  program.strides = std::move(strides);
  return program;
}

/// The same for a `while`, in the launches that pass a test.
std::optional<Program> plan_strides_of_while(const Kernel& kernel, const Target& target) {
  std::optional<passes::Assumed> assumed = passes::assume_while_counts(kernel);
  std::optional<passes::LaunchTest> test = assumed ? passes::LaunchTest::of(*assumed) : std::nullopt;
  std::optional<Program> program = test ? plan_strides(assumed->kernel, target, Use::tested_launch) : std::nullopt;
  if (program) program->launch_test = std::move(test);
  return program;
}

Program plan_cubes(Kernel kernel, const Target& target, Use use, bool regroups) {
  const Dim3 cube = kernel.settings.cube_dim;
  if (passes::waits_apart(kernel)) return {.general = cut(kernel, target, Role::main), .item_width = cube.x};
  if (std::optional<Program> strided = plan_strides(kernel, target, use)) return std::move(*strided);
  const bool may_fuse = regroups || cube.x % fewest_lanes(kernel, target, cube) == 0;
  const std::optional<Kernel> fused = may_fuse ? passes::fuse_cubes(kernel) : std::nullopt;
  const std::int64_t width = !fused ? 0 : regroups ? regrouped_width : cube.x;
  Program program = plan_versions(fused ? *fused : kernel, target, width);
  program.item_width = fused && regroups ? choose_item_width(program) : cube.x;
  return program;
}

Program plan_grid(Kernel kernel, const Target& target, Use use) {
  std::optional<passes::LaunchTest> test;
  if (use == Use::tested_launch && guards_its_rows(kernel)) test = passes::drop_checks(kernel);
  const int axis = use == Use::exported || passes::waits_apart(kernel) ? 0 : passes::choose_axis_of_lanes(kernel);
  const bool regroups = may_regroup(kernel.settings.cube_dim, use);
  Program program = plan_cubes(axis == 0 ? std::move(kernel) : passes::turn_grid(kernel, axis), target, use, regroups);
  program.launch_test = std::move(test);
  program.axis = axis;
  return program;
}

}  // namespace

passes::Abilities abilities_of(const Target& target) {
  return {.target = {capabilities_of(target)}, .clusters = passes::Abilities::Clusters::in_turns};
}

Kernel optimise_for(const Kernel& kernel, const Target& target) {
  const Kernel settled = passes::apply_mode(passes::lower_matrices(kernel, tiling_of(kernel, target)));
  const Kernel lowered = passes::lower_calls_and_positions(passes::inline_short_calls(settled));
  // A `continue` keeps a loop from being unrolled, and `returning` leaves branches that end in a `break`.
  const Kernel nested = passes::nest_conditions(passes::nest_tails(lowered, Op::continue_));
  const Kernel optimised = passes::optimise_lowered(nested);
  const Kernel scalar = passes::take_vectors_apart(passes::nest_tails(optimised, Op::break_), is_eager());
  const bool has_rsqrt = capabilities_of(target).has(Op::rsqrt, Elem::f32);
  return passes::find_counters(passes::convert_last(has_rsqrt ? passes::multiply_by_rsqrt(scalar) : scalar));
}

Program plan_program(const Kernel& kernel, const Target& target, Use use) {
  Kernel optimised = passes::wait_together(passes::lower_transfers(optimise_for(kernel, target), {}));
  std::vector<passes::Tally> tallies =
      use == Use::exported ? std::vector<passes::Tally>() : passes::find_tallies(optimised);
  std::optional<Program> program = use == Use::tested_launch ? plan_strides_of_while(optimised, target) : std::nullopt;
  if (!program) program = plan_grid(std::move(optimised), target, use);
  program->cube_width = kernel.settings.cube_dim[program->axis];
  program->tallies = std::move(tallies);
  return std::move(*program);
}

}  // namespace cubelet::cpu
