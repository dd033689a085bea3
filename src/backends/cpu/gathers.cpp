// In a loop over a sparse row, each lane has its own length and its own addresses. A gang then makes as many loads as
// scalar code would, and more for the lanes that have finished.
#include "backends/cpu/gathers.hpp"

#include <algorithm>

#include "passes/lanes/lanes.hpp"
#include "passes/lanes/likely.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"

namespace cubelet::cpu {

using ir::Kernel;
using ir::Op;
using ir::Value;

namespace {

/// Whether some loop gathers at addresses that follow from the round before. Only many lanes hide how long that takes.
bool chases_addresses(const Kernel& gangs, const passes::Uniformity& uniformity) {
  const std::vector<bool> is_carried = passes::find_carried_variables(gangs);
  const std::vector<bool> follows = passes::find_derived(gangs, [&](const ir::Inst& inst) {
    return inst.op == Op::get && is_carried[inst.operands[0]] && uniformity[inst.operands[0]].varying;
  });
  return contains(gangs, [&](const ir::Inst& inst) {
    return inst.op == Op::load && follows[inst.operands[0]] && gangs.is_invariant(inst.immediate);
  });
}

}  // namespace

bool is_bound_by_gathers(const Kernel& kernel, const passes::Uniformity& uniformity, bool has_scatter) {
  constexpr int fewest_gathers = 2, operations_for_each = 2;
  // Addresses and their checks take no longer in scalar code than the gathers do.
  const auto is_work = [&](Value value) {
    const ir::Inst& inst = kernel[value];
    return ir::is_pure(inst.op) && uniformity[value].varying && inst.op != Op::in_range && inst.op != Op::add &&
           inst.type.elem != Elem::boolean;
  };
  // A scatter under a mask costs about as much as two, unless it is one instruction.
  const auto weigh_gather = [&](const ir::Inst& inst) {
    const int weight = inst.op == Op::load ? 1 : inst.op != Op::store ? 0 : has_scatter ? 1 : 2;
    return weight > 0 && uniformity[inst.operands[0]].varying ? weight : 0;
  };
  // Scalar code would branch on the data, and often foresee it wrongly. Around a store, a gang does so too.
  const auto only_chooses = [&](const ir::Inst& inst) {
    if (inst.op != Op::if_ || uniformity.is_uniform(inst.operands[0])) return false;
    return std::ranges::all_of(kernel.regions[inst.regions[0]], [&](Value value) {
      return ir::is_pure(kernel[value].op) || kernel[value].op == Op::load || kernel[value].op == Op::set;
    });
  };
  // A gang goes on with a search for as long as any lane does, in each round of the loop around it.
  const auto only_searches = [&](Value loop) {
    if (!passes::is_real_loop(kernel, loop) || !uniformity.jumps_apart(loop)) return false;
    int gathers = 0, operations = 0;
    walk(kernel, kernel[loop].regions[0], [&](Value value) {
      gathers += weigh_gather(kernel[value]);
      operations += is_work(value) ? 1 : 0;
    });
    return gathers > 0 && operations <= operations_for_each * gathers;
  };
  int gathers = 0, operations = 0;
  bool has_other_loop = false, has_choice = false, has_search = false;
  walk(kernel, [&](Value value) {
    operations += is_work(value) ? 1 : 0;
    if (!passes::is_real_loop(kernel, value)) return;
    const bool is_ragged = kernel[value].op == Op::for_ && uniformity[value].varying;
    const bool has_own_length = kernel[value].op == Op::for_ && uniformity[kernel[value].operands[1]].varying;
    bool holds_loop = false;
    walk(kernel, kernel[value].regions[0], [&](Value inner) {
      holds_loop = holds_loop || ir::is_loop(kernel[inner].op);
      has_choice = has_choice || (is_ragged && only_chooses(kernel[inner]));
      has_search = has_search || (has_own_length && only_searches(inner));
      gathers += is_ragged ? weigh_gather(kernel[inner]) : 0;
    });
    has_other_loop = has_other_loop || (!is_ragged && !holds_loop);
  });
  if (has_search && !passes::uses_space(kernel, ir::Space::shared)) return true;
  return !has_other_loop && !has_choice && gathers >= fewest_gathers && operations <= operations_for_each * gathers;
}

// The atomics are made lane by lane anyway, and the gang would work out addresses for many that are off.
bool scatters_from_few_lanes(const Kernel& kernel, const passes::Uniformity& uniformity) {
  constexpr int most_operations = 24;
  const std::vector<bool> is_picked = passes::find_picked_by_data(kernel, passes::guess_patterns(kernel, uniformity));
  const auto mostly_scatters = [&](Value loop) {
    int operations = 0, atomics = 0;
    walk(kernel, kernel[loop].regions[0], [&](Value value) {
      operations += uniformity[value].varying ? 1 : 0;
      atomics += ir::is_atomic(kernel[value].op) && uniformity[kernel[value].operands[0]].varying ? 1 : 0;
    });
    return atomics > 0 && operations <= most_operations * atomics;
  };
  bool scatters = false;
  walk(kernel, Kernel::body, [&](Value value) {
    scatters = scatters || (is_picked[value] && passes::is_real_loop(kernel, value) && mostly_scatters(value));
  });
  return scatters && !passes::uses_space(kernel, ir::Space::shared);
}

int count_gathers(const Kernel& gangs, const passes::Uniformity& uniformity) {
  int count = 0;
  walk(gangs, [&](Value value) {
    count += gangs[value].op == Op::load && uniformity[gangs[value].operands[0]].varying ? 1 : 0;
  });
  return count;
}

/// Each lane that has addresses of its own takes a general register, and a run of memory for the processor to foresee.
int lanes_for_gathers(const Kernel& gangs, const Target& target, int lanes, bool is_jammed) {
  constexpr int most_rows = 8;
  const passes::Uniformity uniformity = passes::Uniformity::across_lanes(gangs, lanes);
  const bool has_scatter = target.isa == Isa::avx512;
  if (is_bound_by_gathers(gangs, uniformity, has_scatter) || scatters_from_few_lanes(gangs, uniformity)) return 1;
  const int bytes = lanes > most_rows ? passes::bytes_along_rows(gangs, uniformity) : 0;
  if (bytes > 0 && chases_addresses(gangs, uniformity)) return lanes;
  // Rows at known distances take no registers.
  if (bytes > 0 && target.isa == Isa::avx512 && count_gathers(gangs, uniformity) == 0)
    return std::min(lanes, 4 * most_rows);
  // With one short step along one row, a round waits for the one before. Fewer rows leave half of 64 bytes empty.
  const bool takes_more = (bytes <= 4 && !is_jammed) || (target.isa == Isa::avx512 && lanes > 2 * most_rows);
  return bytes == 0 ? lanes : takes_more ? 2 * most_rows : most_rows;
}

}  // namespace cubelet::cpu
