#include "backends/cpu/cut.hpp"

#include <cstdlib>
#include <numeric>
#include <utility>

#include "backends/cpu/gangs.hpp"
#include "passes/cut_into_gangs.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"
#include "passes/transfers/transfers.hpp"

namespace cubelet::cpu {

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

bool is_eager() {
  static const bool is_set = std::getenv("CUBELET_TEST_CPU_EAGER") != nullptr;
  return is_set;
}

namespace {

/// What is done for each unit, before there are gangs.
Kernel rearrange_units(const Kernel& optimised, Role role, bool is_fused) {
  Kernel kernel = role == Role::edge ? optimised : passes::join_stores(passes::mask_short_windows(optimised));
  if (role != Role::border) kernel = passes::sweep_loops(kernel, is_fused);
  if (role == Role::main) kernel = passes::jam_rounds(kernel);
  return role == Role::edge ? kernel : passes::narrow_integers(kernel);
}

int count_lanes(const Kernel& kernel, const Target& target, Role role, bool is_fused) {
  const std::int64_t width = kernel.settings.cube_dim.x;
  if (role == Role::across) return static_cast<int>(width);
  // A narrow gang is more often all on or all off. Only a loop gains more from a wide one.
  const bool is_narrow = role == Role::edge || (role == Role::border && !passes::has_real_loop(kernel));
  const int lanes = is_narrow ? fewest_lanes(kernel, target) : choose_lanes(kernel, target, role == Role::jammed);
  return is_fused ? static_cast<int>(std::gcd(lanes, width)) : lanes;
}

}  // namespace

Cut cut(const Kernel& optimised, const Target& target, Role role, bool is_fused) {
  constexpr std::int64_t shortest_row = 64;
  const bool waits_apart = passes::waits_apart(optimised), is_edge = role == Role::edge;
  const bool had_barriers = contains(optimised, passes::is_barrier);
  Kernel kernel = waits_apart ? optimised : rearrange_units(optimised, role, is_fused);
  const std::int64_t span = is_fused ? choose_span(kernel) : 0;
  int lanes = count_lanes(kernel, target, role, is_fused);
  if (!is_edge && !waits_apart) kernel = passes::share_quotients(kernel, lanes, is_fused);
  const passes::Capabilities capabilities = capabilities_of(target);
  const auto in_gangs = [&] { return passes::cut_into_gangs(passes::legalise(kernel, capabilities), lanes, span); };
  Kernel gangs = passes::clean_up(waits_apart ? passes::cut_into_turns(kernel, capabilities) : in_gangs());
  if (!is_edge && !waits_apart && !had_barriers) gangs = passes::lay_lanes_across_channels(gangs, lanes);
  if (passes::has_op(kernel, Op::for_) && !waits_apart && !passes::needs_planes(kernel) && role != Role::across) {
    const int before = std::exchange(lanes, lanes_for_gathers(gangs, lanes, role == Role::jammed));
    if (lanes != before) gangs = passes::clean_up(in_gangs());
    if (lanes == 1) gangs = passes::check_loops_once(gangs);
    if (!is_edge) gangs = passes::lay_lanes_along_rows(gangs, lanes, is_eager() ? 0 : shortest_row, had_barriers);
  }
  if (!is_edge && !waits_apart) {
    // A quarter of the registers is left for the terms.
    const int room = std::max(target.register_count() * 3 / 4 * target.register_bytes() / lanes, 4);
    gangs = passes::split_crowded_loops(passes::align_rounds(gangs, lanes), lanes, room);
  }
  if (!is_edge) gangs = passes::branch_on_common_terms(gangs, lanes);
  if (target.isa == Isa::avx2 || target.isa == Isa::avx512) gangs = passes::guard_loads(gangs, lanes);
  if (!is_edge) {
    gangs = passes::check_loads_together(passes::unroll_along_rows(std::move(gangs), lanes), lanes);
    gangs = passes::merge_neighbours(gangs, lanes, had_barriers);
  }
  gangs = passes::count_rounds_once(gangs, lanes);
  if (!is_edge) gangs = passes::branch_on_checks(gangs, lanes);
  if (capabilities.fast_fma && kernel.settings.fuse_multiply_add) gangs = passes::fuse_shared_products(gangs);
  return {passes::normalise_loops(passes::unroll_in_part(gangs)), lanes, span};
}

}  // namespace cubelet::cpu
