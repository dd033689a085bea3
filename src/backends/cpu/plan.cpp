#include "backends/cpu/plan.hpp"

#include <algorithm>
#include <bit>

#include "passes/cut_into_gangs.hpp"
#include "passes/legalise/legalise.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"

namespace cubelet::cpu {
namespace {

using ir::Kernel;
using ir::Op;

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

/// How many units run together, if a value is to take about `registers` registers.
int choose_lanes(const Kernel& kernel, const Target& target, int registers) {
  if (passes::needs_planes(kernel)) return kernel.settings.device.plane_dim;
  int widest = 4;
  walk(kernel, [&](ir::Value value) {
    const ir::Inst& inst = kernel[value];
    const bool is_data = ir::is_access(inst.op) || (inst.op == Op::var && ir::is_float(inst.type.elem));
    if (is_data) widest = std::max(widest, ir::size_of(kernel.accessed_type(inst)));
  });
  const auto lanes =
      std::bit_floor(static_cast<std::uint64_t>(std::max(registers * target.register_bytes() / widest, 4)));
  const auto units = std::bit_ceil(static_cast<std::uint64_t>(kernel.settings.cube_dim.product()));
  return static_cast<int>(std::min(lanes, units));
}

Cut cut(const Kernel& kernel, const Target& target, int registers) {
  const int lanes = choose_lanes(kernel, target, registers);
  const Kernel legal = passes::legalise(kernel, capabilities_of(target));
  const Kernel gangs = passes::clean_up(passes::cut_into_gangs(legal, lanes));
  return {passes::normalise_loops(passes::unroll_in_part(gangs)), lanes};
}

std::optional<std::int64_t> cost_of(const Kernel& kernel, ir::RegionId region) {
  constexpr std::int64_t most = 1 << 28;
  std::int64_t cost = 0;
  for (const ir::Value value : kernel.regions[region]) {
    const ir::Inst& inst = kernel[value];
    std::optional<std::int64_t> own = inst.op == Op::call ? cost_of(kernel, kernel.functions[inst.immediate].body) : 1;
    for (int i = 0; i < ir::region_count(inst.op) && own; ++i) {
      const std::optional<std::int64_t> nested = cost_of(kernel, inst.regions[i]);
      own = nested ? std::optional(*own + *nested) : std::nullopt;
    }
    const std::optional<std::int64_t> rounds = inst.op == Op::for_ ? passes::known_rounds(kernel, value)
                                               : inst.op == Op::loop && !passes::runs_once(kernel, value)
                                                   ? std::nullopt
                                                   : std::optional<std::int64_t>(1);
    if (!own || !rounds) return std::nullopt;
    cost = std::min(cost + *own * std::min(*rounds, most), most);
  }
  return cost;
}

}  // namespace

Program plan_program(const Kernel& kernel, const Target& target) {
  // Two registers to a value hide the latency of most instructions. The edge is rare, and one compiles sooner.
  constexpr int interior_registers = 2, edge_registers = 1;
  const Kernel optimised = passes::optimise(kernel);
  std::optional<passes::Assumed> assumed = passes::assume_checks(optimised, passes::Extent::cube);
  const std::optional<ir::Bits> certain = assumed ? assumed->test.constant(assumed->holds) : 0;
  if (certain) return {cut(*certain == 1 ? assumed->kernel : optimised, target, interior_registers)};
  return {cut(optimised, target, edge_registers), cut(assumed->kernel, target, interior_registers),
          std::move(assumed->test), assumed->holds};
}

std::int64_t estimate_cost(const Cut& cut) { return cost_of(cut.kernel, Kernel::body).value_or(-1); }

}  // namespace cubelet::cpu
