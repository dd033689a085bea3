#include "backends/cpu/plan.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "passes/cut_into_gangs.hpp"
#include "passes/lanes/lanes.hpp"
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
  if (passes::is_bound_by_gathers(gangs, lanes)) return 1;
  return lanes > most_rows && passes::walks_along_rows(gangs, lanes) ? most_rows : lanes;
}

enum class Role : std::uint8_t { main, edge };

Cut cut(const Kernel& optimised, const Target& target, Role role, bool in_spans = false) {
  const bool waits_apart = passes::waits_apart(optimised);
  const Kernel kernel = waits_apart ? optimised : passes::sweep_loops(optimised);
  // Two registers to a value hide the latency of most instructions. The edge is rare, and one compiles sooner.
  int lanes = choose_lanes(kernel, target, role == Role::edge ? 1 : 2);
  if (role == Role::main && waits_on_latency(kernel)) {
    const int more = choose_lanes(kernel, target, 4);
    if (more <= max_lanes && kernel.settings.cube_dim.x % more == 0) lanes = more;
  }
  // Without its checks, a kernel may have lost the widest of its types.
  if (in_spans) lanes = std::min(lanes, static_cast<int>(kernel.settings.cube_dim.x));
  const passes::Capabilities capabilities = capabilities_of(target);
  const auto in_gangs = [&] { return passes::cut_into_gangs(passes::legalise(kernel, capabilities), lanes, in_spans); };
  Kernel gangs = passes::clean_up(waits_apart ? passes::cut_into_turns(kernel, capabilities) : in_gangs());
  const bool has_loop = contains(kernel, [](const ir::Inst& inst) { return inst.op == Op::for_; });
  if (has_loop && !waits_apart && !passes::needs_planes(kernel)) {
    const int before = std::exchange(lanes, lanes_for_gathers(gangs, lanes));
    if (lanes != before) gangs = passes::clean_up(in_gangs());
    if (lanes == 1) gangs = passes::check_loops_once(gangs);
  }
  if (target.isa == Isa::avx2 || target.isa == Isa::avx512) gangs = passes::guard_loads(gangs, lanes);
  gangs = passes::count_rounds_once(passes::merge_gathers(gangs, lanes), lanes);
  if (capabilities.fast_fma && kernel.settings.fuse_multiply_add) gangs = passes::fuse_shared_products(gangs);
  return {passes::normalise_loops(passes::unroll_in_part(gangs)), lanes};
}

/// Whether the units of a cube can run in any order, and a row is several gangs.
bool can_run_in_spans(const Kernel& kernel, const Target& target) {
  const auto width = static_cast<std::uint64_t>(kernel.settings.cube_dim.x);
  const auto is_shared = [&](std::uint32_t memory) { return kernel.memories[memory].space == ir::Space::shared; };
  return std::has_single_bit(width) && std::cmp_greater(width, choose_lanes(kernel, target, 2)) &&
         !contains(kernel, passes::is_barrier) && !passes::needs_planes(kernel) &&
         std::ranges::none_of(memories_used(kernel, Kernel::body), is_shared);
}

/// Also of a loop over the gangs of a span.
std::optional<std::int64_t> most_rounds(const Kernel& kernel, passes::Ranges& ranges, ir::Value loop) {
  if (const std::optional<std::int64_t> known = passes::known_rounds(kernel, loop)) return known;
  const passes::Range counter = ranges[loop];
  const bool is_short = counter.within({0, kernel.settings.cube_dim.x});
  return is_short ? std::optional(static_cast<std::int64_t>(counter.high) + 1) : std::nullopt;
}

std::optional<std::int64_t> cost_of(const Kernel& kernel, passes::Ranges& ranges, ir::RegionId region) {
  constexpr std::int64_t most = 1 << 28;
  std::int64_t cost = 0;
  for (const ir::Value value : kernel.regions[region]) {
    const ir::Inst& inst = kernel[value];
    std::int64_t own = 1;
    const ir::RegionId callee = inst.op == Op::call ? kernel.functions[inst.immediate].body : ir::none;
    for (const ir::RegionId inner : {callee, inst.regions[0], inst.regions[1]}) {
      const std::optional<std::int64_t> nested = inner == ir::none ? 0 : cost_of(kernel, ranges, inner);
      if (!nested) return std::nullopt;
      own += *nested;
    }
    if (inst.op == Op::loop && !passes::runs_once(kernel, value)) return std::nullopt;
    const std::optional<std::int64_t> rounds = inst.op == Op::for_ ? most_rounds(kernel, ranges, value) : 1;
    if (!rounds) return std::nullopt;
    cost = std::min(cost + own * std::min(*rounds, most), most);
  }
  return cost;
}

}  // namespace

passes::Abilities abilities_of(const Target& target) {
  return {.target = {capabilities_of(target)}, .clusters = passes::Abilities::Clusters::in_turns};
}

Kernel optimise_for(const Kernel& kernel, const Target& target) {
  return passes::optimise(passes::lower_matrices(passes::chunk_grid_strides(kernel), tiling_of(kernel, target)));
}

Program plan_program(const Kernel& kernel, const Target& target) {
  const Kernel optimised = passes::wait_together(passes::lower_transfers(optimise_for(kernel, target), {}));
  if (passes::waits_apart(optimised)) return {cut(optimised, target, Role::main)};
  const bool in_spans = can_run_in_spans(optimised, target);
  std::optional<passes::Assumed> assumed =
      in_spans ? passes::assume_checks_of_span(optimised) : passes::assume_checks(optimised, passes::Extent::cube);
  const std::optional<ir::Bits> certain = assumed ? assumed->test.constant(assumed->holds) : 0;
  if (certain) return {cut(*certain == 1 ? assumed->kernel : optimised, target, Role::main)};
  Program program{cut(optimised, target, Role::edge, in_spans), cut(assumed->kernel, target, Role::main, in_spans),
                  std::move(assumed->test), assumed->holds};
  constexpr int most_spans = 32;
  const auto width = static_cast<int>(kernel.settings.cube_dim.x);
  if (in_spans) program.shortest_span = std::max({program.general.lanes, program.interior->lanes, width / most_spans});
  return program;
}

std::int64_t estimate_cost(const Cut& cut) {
  passes::Ranges ranges(cut.kernel);
  return cost_of(cut.kernel, ranges, Kernel::body).value_or(-1);
}

}  // namespace cubelet::cpu
