#include "backends/cpu/plan.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "passes/cut_into_gangs.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/slopes.hpp"
#include "passes/legalise/legalise.hpp"
#include "passes/lower_matrices.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"
#include "passes/transfers/transfers.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::cpu {
namespace {

using ir::Kernel;
using ir::Op;

/// A mask must fit in a word.
constexpr int max_lanes = 64;

passes::Capabilities capabilities_of(const Target& target) {
  passes::Capabilities table;
  table.fast_fma = target.isa != Isa::sse4;
  table.remove_maths({Elem::f32, Elem::f64});
  table.remove_arithmetic({Elem::f16, Elem::bf16});
  table.remove_conversions({Elem::f16, Elem::bf16});
  if (target.isa != Isa::sse4) table.add_conversions(Elem::f16, Elem::f32);
  table.remove({Op::div, Op::rem}, {Elem::i8, Elem::i16, Elem::i32, Elem::u8, Elem::u16, Elem::u32});
  return table;
}

/// Three quarters of the registers hold sums: 6 x 64 floats with AVX-512, 6 x 16 with AVX2 and NEON, and 4 x 8 with
/// SSE4, which also needs room for each product.
passes::MatrixTiling tiling_of(const Kernel& kernel, const Target& target) {
  const int registers = target.isa == Isa::sse4 ? 8 : target.isa == Isa::avx2 ? 12 : 24;
  const int sums = std::max(registers * target.register_bytes() / 4 / std::max(kernel.settings.device.plane_dim, 8), 1);
  const int columns = static_cast<int>(std::bit_floor<unsigned>(std::max(sums / 6, 1)));
  return {.rows = sums / columns, .columns = columns, .is_roomy = true};
}

/// How many units run together, if a value is to take about `registers` registers.
int choose_lanes(const Kernel& kernel, const Target& target, int registers) {
  if (passes::needs_planes(kernel) || passes::waits_apart(kernel)) return kernel.settings.device.plane_dim;
  int widest = 4, widest_scalar = 4;
  walk(kernel, [&](ir::Value value) {
    const ir::Inst& inst = kernel[value];
    const bool is_data = ir::is_access(inst.op) || (inst.op == Op::var && ir::is_float(inst.type.elem));
    if (!is_data) return;
    widest = std::max(widest, ir::size_of(kernel.accessed_type(inst)));
    widest_scalar = std::max(widest_scalar, ir::size_of(kernel.accessed_type(inst).elem));
  });
  const auto lanes =
      std::bit_floor(static_cast<std::uint64_t>(std::max(registers * target.register_bytes() / widest, 4)));
  const auto units = std::bit_ceil(static_cast<std::uint64_t>(kernel.settings.cube_dim.product()));
  // A cube that is no wider than a register was sized for it.
  if (std::cmp_less_equal(units * widest_scalar, target.register_bytes())) return static_cast<int>(units);
  return static_cast<int>(std::min(lanes, units));
}

/// Whether the kernel is likely to wait on long chains of arithmetic, which more lanes fill with other work. In a loop
/// that diverges they would only wait for each other, and in a long kernel they cost too much time to compile.
bool waits_on_latency(const Kernel& kernel) {
  constexpr std::size_t longest = 120;
  if (count_insts(kernel, Kernel::body) > longest) return false;
  const passes::Uniformity uniformity = passes::Uniformity::across_cube(kernel);
  bool has_chain = false, diverges = false;
  walk(kernel, [&](ir::Value value) {
    const Op op = kernel[value].op;
    has_chain = has_chain || ir::info(op).approximate || ir::is_loop(op);
    diverges = diverges || (ir::is_loop(op) && uniformity.leaves_apart(value));
    // Scalar loads and stores gain nothing, and each lane adds code.
    diverges = diverges || passes::is_barrier(kernel[value]) || ir::is_atomic(op);
  });
  return has_chain && !diverges;
}

/// Each lane that has addresses of its own takes a general register, and a run of memory for the processor to foresee.
int lanes_for_gathers(const Kernel& gangs, int lanes) {
  constexpr int most_rows = 8;
  const passes::Uniformity uniformity = passes::Uniformity::across_lanes(gangs, lanes);
  if (passes::is_bound_by_gathers(gangs, uniformity)) return 1;
  return lanes > most_rows && passes::walks_along_rows(gangs, uniformity) ? most_rows : lanes;
}

/// How many units along x a thread takes at once, of fused cubes. Long runs are best for memory, unless the rows of a
/// cube are likely to share what they keep in the first cache.
std::int64_t choose_span(const Kernel& kernel) {
  constexpr std::int64_t longest = 1 << 20, units_in_sweep = 2048, tile_width = 128;
  const Dim3 dim = kernel.settings.cube_dim;
  const auto in_cubes = [&](std::int64_t units) { return std::max<std::int64_t>(units / dim.x, 1) * dim.x; };
  if (contains(kernel, passes::is_barrier)) return in_cubes(units_in_sweep / (dim.y * dim.z));
  const std::vector<passes::Slope> slopes = passes::slopes_by_unit(kernel);
  const bool jumps_about = contains(kernel, [&](const ir::Inst& inst) {
    return ir::is_access(inst.op) && slopes[inst.operands[0]].kind == passes::Slope::unknown_number;
  });
  return in_cubes(jumps_about && dim.x != dim.product() ? tile_width : longest);
}

enum class Role : std::uint8_t { main, edge };

Cut cut(const Kernel& optimised, const Target& target, Role role, bool is_fused = false) {
  const bool waits_apart = passes::waits_apart(optimised);
  const Kernel kernel = waits_apart ? optimised : passes::sweep_loops(optimised, is_fused);
  const std::int64_t width = kernel.settings.cube_dim.x, span = is_fused ? choose_span(kernel) : 0;
  // Two registers to a value hide the latency of most instructions. The edge is rare, and one compiles sooner.
  int lanes = choose_lanes(kernel, target, role == Role::edge ? 1 : 2);
  if (role == Role::main && waits_on_latency(kernel)) {
    const int more = choose_lanes(kernel, target, 4);
    if (more <= max_lanes && width % more == 0) lanes = more;
  }
  if (is_fused) lanes = static_cast<int>(std::gcd(lanes, width));
  const passes::Capabilities capabilities = capabilities_of(target);
  const auto in_gangs = [&] { return passes::cut_into_gangs(passes::legalise(kernel, capabilities), lanes, span); };
  Kernel gangs = passes::clean_up(waits_apart ? passes::cut_into_turns(kernel, capabilities) : in_gangs());
  if (passes::has_op(kernel, Op::for_) && !waits_apart && !passes::needs_planes(kernel)) {
    const int before = std::exchange(lanes, lanes_for_gathers(gangs, lanes));
    if (lanes != before) gangs = passes::clean_up(in_gangs());
    if (lanes == 1) gangs = passes::check_loops_once(gangs);
  }
  if (target.isa == Isa::avx2 || target.isa == Isa::avx512) gangs = passes::guard_loads(gangs, lanes);
  gangs = passes::merge_neighbours(passes::unroll_along_rows(std::move(gangs), lanes), lanes);
  gangs = passes::count_rounds_once(gangs, lanes);
  if (capabilities.fast_fma && kernel.settings.fuse_multiply_add) gangs = passes::fuse_shared_products(gangs);
  return {passes::normalise_loops(passes::unroll_in_part(gangs)), lanes, span};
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
    is_linear = is_linear && (source != cube || (std::ranges::count(linear, inst.op) > 0 && inst.type.elem != Elem::u64));
  });
  // A choice between two numbers is exact only for one cube.
  return is_linear && !contains(kernel, [&](const ir::Inst& inst) {
    return inst.op == Op::select && ir::is_integer(inst.type.elem) &&
           std::ranges::any_of(kernel[inst.operands[0]].operands, [&](ir::Value v) { return sources[v] == cube; });
  });
}

/// Estimates the instructions of one cube.
class Estimator {
 public:
  explicit Estimator(const Cut& cut) : cut_(cut), kernel_(cut.kernel), ranges_(cut.kernel) {}

  std::optional<std::int64_t> cost_of(ir::RegionId region) {
    constexpr std::int64_t most = 1 << 28;
    std::int64_t cost = 0;
    for (const ir::Value value : kernel_.regions[region]) {
      const ir::Inst& inst = kernel_[value];
      std::int64_t own = 1;
      const ir::RegionId callee = inst.op == Op::call ? kernel_.functions[inst.immediate].body : ir::none;
      for (const ir::RegionId inner : {callee, inst.regions[0], inst.regions[1]}) {
        const std::optional<std::int64_t> nested = inner == ir::none ? 0 : cost_of(inner);
        if (!nested) return std::nullopt;
        own += *nested;
      }
      if (inst.op == Op::loop && !passes::runs_once(kernel_, value)) return std::nullopt;
      const std::optional<std::int64_t> rounds = inst.op == Op::for_ ? most_rounds(value) : 1;
      if (!rounds) return std::nullopt;
      cost = std::min(cost + own * std::min(*rounds, most), most);
    }
    return cost;
  }

 private:
  /// Whether the value is an end of the span, which is at most clamped and converted.
  bool ends_span(ir::Value value) const {
    const ir::Inst& inst = kernel_[value];
    const bool keeps = inst.op == Op::min || inst.op == Op::max || inst.op == Op::convert;
    return keeps ? ends_span(inst.operands[0]) : inst.op == Op::param && cut_.longest_span > 0;
  }

  std::optional<std::int64_t> most_rounds(ir::Value loop) {
    const std::int64_t width = kernel_.settings.cube_dim.x;
    if (const std::optional<std::int64_t> known = passes::known_rounds(kernel_, loop)) return known;
    if (ends_span(kernel_[loop].operands[1])) return width / cut_.lanes;
    const passes::Range counter = ranges_[loop];
    return counter.within({0, width}) ? std::optional(static_cast<std::int64_t>(counter.high) + 1) : std::nullopt;
  }

  const Cut& cut_;
  const Kernel& kernel_;
  passes::Ranges ranges_;
};

}  // namespace

passes::Abilities abilities_of(const Target& target) {
  return {.target = {capabilities_of(target)}, .clusters = passes::Abilities::Clusters::in_turns};
}

Kernel optimise_for(const Kernel& kernel, const Target& target) {
  return passes::optimise(passes::lower_matrices(passes::chunk_grid_strides(kernel), tiling_of(kernel, target)));
}

Program plan_program(const Kernel& kernel, const Target& target) {
  Kernel optimised = passes::wait_together(passes::lower_transfers(optimise_for(kernel, target), {}));
  if (passes::waits_apart(optimised)) return {cut(optimised, target, Role::main)};
  // The ends of a span must be those of gangs.
  const bool has_whole_gangs = kernel.settings.cube_dim.x % choose_lanes(optimised, target, 1) == 0;
  std::optional<Kernel> fused = has_whole_gangs ? passes::fuse_cubes(optimised) : std::nullopt;
  const bool is_fused = fused.has_value();
  if (fused) optimised = std::move(*fused);

  using passes::Extent;
  const Extent extent = is_fused ? Extent::units : is_linear_in_cube(optimised) ? Extent::cubes : Extent::cube;
  std::optional<passes::Assumed> assumed = passes::assume_checks(optimised, extent);
  const std::optional<ir::Bits> certain = assumed ? assumed->test.constant(assumed->holds) : 0;
  if (certain) return {cut(*certain == 1 ? assumed->kernel : optimised, target, Role::main, is_fused)};
  return {cut(optimised, target, Role::edge, is_fused), cut(assumed->kernel, target, Role::main, is_fused),
          std::move(assumed->test), assumed->holds, extent};
}

std::int64_t estimate_cost(const Cut& cut) { return Estimator(cut).cost_of(Kernel::body).value_or(-1); }

}  // namespace cubelet::cpu
