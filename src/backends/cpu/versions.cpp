#include "backends/cpu/versions.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/cut.hpp"
#include "backends/cpu/cycles.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/memory_limit.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"

namespace cubelet::cpu {
namespace {

using ir::Kernel;
using ir::Op;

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

/// Whether it stores layer after layer in a loop, or its cubes are deep and its gangs cannot start at their guard.
bool goes_through_volume(const Kernel& kernel, Fusion fusion) {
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
  bool found = dim.z > 1 && fusion.is_aligned;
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

Interior assume_interior(const Kernel& kernel, passes::Extent extent, Fusion fusion) {
  // The rows of a cube can only go in step if all are inside.
  if (passes::may_jam_rows(kernel)) {
    std::optional<passes::Assumed> assumed = passes::assume_checks(kernel, extent, passes::Guards::all);
    if (std::optional<Kernel> jammed = passes::jam_rows(assumed ? assumed->kernel : kernel))
      return {std::move(assumed), std::move(jammed)};
  }
  const bool has_short_rows = extent == passes::Extent::units && goes_through_volume(kernel, fusion);
  return {passes::assume_checks(kernel, extent, has_short_rows ? passes::Guards::of_volume : passes::Guards::along_x)};
}

Interior find_interior(const Kernel& kernel, passes::Extent extent, Fusion fusion) {
  if (const std::optional<Kernel> even = passes::even_out_loops(kernel, extent)) {
    Interior interior = assume_interior(*even, extent, fusion);
    if (interior.assumed && passes::is_surely_even(interior.assumed->kernel)) return interior;
  }
  return assume_interior(kernel, extent, fusion);
}

std::int64_t shared_bytes(const Kernel& kernel) { return passes::bytes_used(kernel, ir::Space::shared); }

/// The program whose interior has a cube in each lane, if that is much quicker than `by_units`.
std::optional<Program> plan_across_cubes(const Kernel& kernel, const Target& target, const Cut& by_units) {
  constexpr std::int64_t most_scratch_bytes = 256 << 10;
  constexpr double least_scattered = 0.25;
  // The estimate leaves out that loads wait for stores which they overlap, as wide ones more often do.
  const double least_gain = target.isa == Isa::avx512 ? 1 : 1.3;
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

}  // namespace

Program plan_versions(const Kernel& optimised, const Target& target, Fusion fusion) {
  using passes::Extent;
  const std::int64_t width = fusion.width;
  const Extent extent = width > 0 ? Extent::units : is_linear_in_cube(optimised) ? Extent::cubes : Extent::cube;
  auto [assumed, jammed] = find_interior(optimised, extent, fusion);
  const std::optional<ir::Bits> certain = assumed ? assumed->test.constant(assumed->holds) : 1;
  const Kernel& inside = assumed && certain != 0 ? assumed->kernel : optimised;
  fusion.may_overlap = fusion.may_overlap && assumed && !certain;
  Cut main =
      jammed && certain != 0 ? cut(*jammed, target, Role::jammed, fusion) : cut(inside, target, Role::main, fusion);
  if (std::optional<Program> across = certain == 0 ? std::nullopt : plan_across_cubes(optimised, target, main))
    return std::move(*across);
  if (assumed && !certain) {
    const Role role = passes::asks_for_rows(optimised) && width > 0 ? Role::border : Role::edge;
    return {cut(optimised, target, role, fusion), std::move(main), std::move(assumed->test), assumed->holds, extent};
  }
  if (width == 0 || optimised.settings.cube_dim.x % main.lanes == 0) return {std::move(main)};
  // The edge only has to end the rows.
  return {.general = cut(inside, target, Role::edge, fusion), .interior = std::move(main), .extent = extent};
}

}  // namespace cubelet::cpu
