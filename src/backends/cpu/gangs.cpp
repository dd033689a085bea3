#include "backends/cpu/gangs.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>
#include <utility>

#include "passes/slopes.hpp"
#include "passes/structure.hpp"
#include "passes/transfers/transfers.hpp"
#include "passes/uniformity.hpp"
#include "passes/uses.hpp"

namespace cubelet::cpu {
namespace {

using ir::Kernel;
using ir::Op;
using ir::Value;

/// Whether it only has short vectors, and only to move them, as `take_vectors_apart` leaves it.
bool only_moves_vectors(const Kernel& kernel) {
  const auto keeps_vector = [](const ir::Inst& inst) {
    const bool only_moves =
        inst.op == Op::load || inst.op == Op::compose || inst.op == Op::splat || inst.op == Op::constant;
    return inst.type.width > (only_moves ? 4 : 1);
  };
  return (passes::has_op(kernel, Op::extract) || passes::has_op(kernel, Op::compose)) &&
         !contains(kernel, keeps_vector);
}

/// Whether its vectors are only a small part of its work.
bool mostly_has_scalars(const Kernel& kernel) {
  int scalars = 0, components = 0;
  const passes::Uniformity uniformity = passes::Uniformity::across_cube(kernel);
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (uniformity.is_uniform(value) || inst.op == Op::compose || inst.op == Op::extract) return;
    (inst.type.width > 1 ? components : scalars) += inst.type.width;
  });
  return scalars >= 2 * components;
}

/// Whether it has loops, and no value in them is wider than a word.
bool loops_over_words(const Kernel& kernel) {
  const std::vector<bool> holds_wide = passes::find_holders(
      kernel, [](const ir::Inst& inst) { return !inst.type.is_void() && ir::size_of(inst.type) > 4; });
  bool are_words = passes::has_real_loop(kernel);
  walk(kernel,
       [&](Value value) { are_words = are_words && !(holds_wide[value] && passes::is_real_loop(kernel, value)); });
  return are_words;
}

/// How many units run together, if a value is to take about `registers` registers.
int lanes_in(const Kernel& kernel, const Target& target, Dim3 cube, int registers) {
  if (passes::needs_planes_in_turn(kernel) || passes::waits_apart(kernel)) return kernel.settings.device.plane_dim;
  int widest = 4, widest_scalar = 4;
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    const bool is_data = ir::is_access(inst.op) || (inst.op == Op::var && ir::is_float(inst.type.elem));
    if (!is_data) return;
    widest = std::max(widest, ir::size_of(kernel.accessed_type(inst)));
    widest_scalar = std::max(widest_scalar, ir::size_of(kernel.accessed_type(inst).elem));
  });
  if (widest == widest_scalar && widest > 4 && loops_over_words(kernel)) widest = widest_scalar = 4;
  if (widest > widest_scalar && (only_moves_vectors(kernel) || mostly_has_scalars(kernel))) widest = widest_scalar;
  const auto lanes =
      std::bit_floor(static_cast<std::uint64_t>(std::max(registers * target.register_bytes() / widest, 4)));
  const auto units = std::bit_ceil(static_cast<std::uint64_t>(cube.product()));
  // A cube that is no wider than a register was sized for it.
  if (std::cmp_less_equal(units * widest_scalar, target.register_bytes())) return static_cast<int>(units);
  return static_cast<int>(std::min(lanes, units));
}

/// How many floats of its own a unit keeps all through a loop.
int count_kept(const Kernel& kernel, const passes::Uniformity& uniformity, Value loop) {
  std::set<Value> inner, kept;
  walk(kernel, kernel[loop].regions[0], [&](Value value) {
    inner.insert(value);
    for (const Value used : kernel[value].operands) {
      if (!inner.contains(used) && !uniformity.is_uniform(used) && ir::is_float(kernel.type_of(used).elem))
        kept.insert(used);
    }
  });
  return static_cast<int>(kept.size());
}

/// The most values of its own that a unit holds at once.
int count_live(const Kernel& kernel, const passes::Uniformity& uniformity, const std::vector<passes::Slope>& slopes) {
  const std::vector<Value> last_uses = passes::find_last_uses(kernel);
  std::vector<int> changes(kernel.insts.size());
  walk(kernel, Kernel::body, [&](Value value) {
    const bool is_own = !uniformity.is_uniform(value) && slopes[value].kind == passes::Slope::irregular;
    if (!is_own || last_uses[value] == 0 || kernel[value].op == Op::get) return;
    changes[value] += kernel.type_of(value).width;
    changes[last_uses[value]] -= kernel.type_of(value).width;
  });
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return changes.empty() ? 0 : std::ranges::max(changes);
}

/// What the choice of lanes rests on.
struct Survey {
  const Kernel& kernel;
  passes::Uniformity uniformity = passes::Uniformity::across_cube(kernel);
  std::vector<passes::Slope> slopes = passes::slopes_by_unit(kernel);
  int live = count_live(kernel, uniformity, slopes);
};

/// Whether even one register to a value leaves too few. So many values are work enough for the processor, unless a loop
/// diverges.
bool is_crowded(const Survey& survey, const Target& target) {
  return !passes::has_diverging_loop(survey.kernel, survey.uniformity) && 2 * survey.live > 3 * target.register_count();
}

/// What a round of a loop does in each unit.
struct Round {
  bool calls = false;  ///< A maths function.
  bool gathers = false, scatters = false;
  bool divides = false;  ///< Or takes a root.
  bool meets = false, accesses = false;
  int sums = 0;  ///< The floats that it hands on.
};

Round describe_round(const Survey& survey, Value loop) {
  const Kernel& kernel = survey.kernel;
  Round round;
  walk(kernel, kernel[loop].regions[0], [&](Value value) {
    const ir::Inst& inst = kernel[value];
    const bool gathers = inst.op == Op::load && kernel.is_invariant(inst.immediate) &&
                         survey.slopes[inst.operands[0]].kind == passes::Slope::irregular;
    const bool is_own = !survey.uniformity.is_uniform(value), computes = is_own && ir::is_float(inst.type.elem);
    round.calls = round.calls || (computes && ir::info(inst.op).approximate);
    round.gathers = round.gathers || (is_own && gathers);
    round.scatters =
        round.scatters || (inst.op == Op::store && kernel.memories[inst.immediate].space != ir::Space::shared &&
                           survey.slopes[inst.operands[0]].kind == passes::Slope::irregular);
    round.divides = round.divides || (computes && (inst.op == Op::sqrt || inst.op == Op::div));
    round.accesses = round.accesses || (ir::is_access(inst.op) && !survey.uniformity.is_uniform(inst.operands[0]));
    round.meets = round.meets || passes::is_barrier(inst);
    round.sums += inst.op == Op::get && inst.operands[0] < loop && ir::is_float(inst.type.elem) ? inst.type.width : 0;
  });
  return round;
}

/// Whether the kernel is likely to wait on long chains of arithmetic, which four registers to a value fill with other
/// work. In a long kernel they cost too much time to compile.
bool waits_on_latency(const Survey& survey, const Target& target) {
  const Kernel& kernel = survey.kernel;
  constexpr int longest = 150, longest_without_loop = 80, many_sums = 4;
  const int registers = target.register_count();
  int length = 0;
  walk(kernel, [&](Value value) {
    length += !survey.uniformity.is_uniform(value) && ir::info(kernel[value].op).effect != ir::Effect::variable ? 1 : 0;
  });
  // The fewer values it holds at once, the longer it may be.
  if (length > longest * (4 * survey.live <= registers ? 3 : 2 * survey.live <= registers ? 2 : 1)) return false;
  const bool has_barrier = contains(kernel, passes::is_barrier);
  bool has_chain = false, would_lose = false, has_rows = false;
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    has_chain = has_chain || (ir::info(inst.op).approximate && !has_barrier && length <= longest_without_loop);
    // Scalar loads and stores gain nothing, and each lane adds code.
    would_lose = would_lose || (ir::is_atomic(inst.op) && !has_barrier);
    const bool divides = (inst.op == Op::div || inst.op == Op::rem) && ir::is_integer(inst.type.elem);
    const auto may_split_gang = [&](Value divisor) {
      const std::optional<ir::Bits> known = kernel.constant(divisor);
      return !known || (*known >= 8 && std::cmp_less(*known, target.register_bytes()));
    };
    has_rows = has_rows || (divides && survey.slopes[inst.operands[0]].is(1) && may_split_gang(inst.operands[1]));
    if (!passes::is_real_loop(kernel, value)) return;
    const Round round = describe_round(survey, value);
    // A wide gang lies in one row less often, and one that does not pays for it in every round.
    would_lose = would_lose || (has_rows && round.accesses);
    if (round.meets) return;
    has_chain = true;
    const bool diverges = survey.uniformity.leaves_apart(value);
    // Beside a maths function, what is kept on the stack costs nothing.
    if (!diverges && round.calls && round.sums <= many_sums) return;
    const bool is_long = round.calls || round.gathers;
    const bool is_busy =
        round.sums >= many_sums || (is_long ? 2 : 4) * count_kept(kernel, survey.uniformity, value) > registers;
    const bool has_room = !is_busy && !(diverges && round.scatters && target.isa == Isa::avx512);
    const bool waits_anyway = diverges && survey.uniformity.jumps_apart(value) && (is_long || round.divides);
    would_lose = would_lose || (!has_room && !waits_anyway);
  });
  return has_chain && !would_lose;
}

/// Whether most of its many operations each wait for the one before, as those of a hash do.
bool is_one_chain(const Survey& survey, const Target& target) {
  const Kernel& kernel = survey.kernel;
  constexpr int shortest = 32, longest = 200;
  const auto is_wide = [](const ir::Inst& inst) {
    return inst.type.width > 1 || (!inst.type.is_void() && ir::size_of(inst.type) > 4);
  };
  if (passes::has_real_loop(kernel) || contains(kernel, passes::is_barrier) || contains(kernel, is_wide)) return false;
  std::vector<int> cycles(kernel.insts.size());
  int length = 0;
  walk(kernel, Kernel::body, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (survey.uniformity.is_uniform(value)) return;
    for (const Value used : inst.operands) cycles[value] = std::max(cycles[value], cycles[used]);
    const bool is_slow = ir::is_float(inst.type.elem) || inst.op == Op::mul;
    cycles[value] += inst.op == Op::div || inst.op == Op::mul_high ? 7 : is_slow ? 3 : 1;
    ++length;
  });
  return length >= shortest && length <= longest && std::ranges::max(cycles) * 10 >= 7 * length &&
         2 * survey.live <= target.register_count();
}

/// Whether it mostly gathers vectors of 16 bytes or more, and computes with them whole. One unit then fills a register,
/// and a gang would only have to take its addresses apart.
bool gathers_whole_vectors(const Survey& survey) {
  const Kernel& kernel = survey.kernel;
  constexpr int fewest = 4;
  if (passes::needs_planes(kernel) || contains(kernel, passes::is_barrier) || only_moves_vectors(kernel)) return false;
  int gathers = 0, scalars = 0, vectors = 0;
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    const bool is_wide = !inst.type.is_void() && ir::size_of(inst.type) >= 16;
    gathers +=
        inst.op == Op::load && is_wide && survey.slopes[inst.operands[0]].kind == passes::Slope::irregular ? 1 : 0;
    if (ir::info(inst.op).fold != nullptr && ir::is_float(inst.type.elem)) ++(is_wide ? vectors : scalars);
  });
  // Scalar code is slow to work addresses out of floats.
  const bool rounds = contains(kernel, [&](const ir::Inst& inst) {
    return inst.op == Op::convert && ir::is_integer(inst.type.elem) &&
           ir::is_float(kernel.type_of(inst.operands[0]).elem);
  });
  return !rounds && gathers >= fewest && vectors >= 2 * scalars;
}

/// Whether it has integers of one or two bytes, side by side, and nothing wider but for a rare store.
bool is_narrow(const Kernel& kernel) {
  const std::vector<passes::Slope> slopes = passes::slopes_within_row(kernel);
  constexpr int rare = 8;
  int narrow = 0, wide = 0;
  const bool has_other = contains(kernel, [&](const ir::Inst& inst) {
    if (!ir::is_access(inst.op)) return ir::is_float(inst.type.elem) || inst.op == Op::call;
    const passes::Slope slope = slopes[inst.operands[0]];
    const bool is_wide = ir::size_of(kernel.accessed_type(inst)) > 2;
    if (slope.is(1)) ++(is_wide ? wide : narrow);
    return ir::is_atomic(inst.op) || (!slope.is(0) && (!slope.is(1) || (is_wide && inst.op == Op::load)));
  });
  return !has_other && rare * wide <= narrow;
}

}  // namespace

int fewest_lanes(const Kernel& kernel, const Target& target, Dim3 cube) { return lanes_in(kernel, target, cube, 1); }

int choose_lanes(const Kernel& kernel, const Target& target, Dim3 cube, bool is_jammed) {
  const Survey survey{kernel};
  if (!passes::waits_apart(kernel) && gathers_whole_vectors(survey)) return 1;
  if (!is_jammed && (is_narrow(kernel) || waits_on_latency(survey, target) || is_one_chain(survey, target))) {
    // A loop that diverges also waits for its mask. A gang of wide numbers can have eight registers to fill that time.
    const bool waits_longer = target.isa == Isa::avx512 && !contains(kernel, passes::is_barrier) &&
                              passes::has_diverging_loop(kernel, survey.uniformity);
    for (int registers = waits_longer ? 8 : 4; registers >= 4; registers /= 2) {
      const int more = lanes_in(kernel, target, cube, registers);
      if (more <= max_lanes && cube.x % more == 0) return more;
    }
  }
  // A gang that spans two rows of a tile has two of every address, and one that overhangs a row has idle lanes.
  const int fewest = fewest_lanes(kernel, target, cube);
  const bool has_odd_rows = cube.x == fewest || (cube.x > 2 * fewest && cube.x <= 3 * fewest);
  if (cube.y > 1 && has_odd_rows) return fewest;
  // Two registers to a value hide the latency of most instructions.
  return lanes_in(kernel, target, cube, is_crowded(survey, target) ? 1 : 2);
}

/// A narrow gang is more often all on or all off, and clear of a clamp. Only a loop gains more from a wide one, and not
/// if each lane starts it elsewhere, or a clamp makes it pick bytes.
bool has_wide_border(const Kernel& kernel) {
  if (!passes::has_real_loop(kernel)) return false;
  const std::vector<passes::Slope> slopes = passes::slopes_by_unit(kernel);
  return !contains(kernel, [&](const ir::Inst& inst) {
    if (inst.op == Op::for_) return !slopes[inst.operands[0]].is(0);
    return inst.op == Op::load && ir::size_of(inst.type) < 4 &&
           slopes[inst.operands[0]].kind == passes::Slope::irregular;
  });
}

int lanes_in_one_tile(const Kernel& kernel, const Target& target, Dim3 cube, int lanes) {
  const int fewest = fewest_lanes(kernel, target, cube);
  if (lanes <= fewest) return lanes;
  const std::vector<passes::Slope> slopes = passes::slopes_by_unit(kernel);
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if ((inst.op != Op::div && inst.op != Op::shift_right) || !slopes[inst.operands[0]].is(1)) return;
    const ir::Bits known = kernel.constant(inst.operands[1]).value_or(0);
    const auto width = static_cast<int>(std::gcd(inst.op == Op::div ? known : ir::Bits{1} << known % 64, lanes));
    if (width >= fewest) lanes = width;
  });
  return lanes;
}

/// Long runs are best for memory, unless the rows of a cube share what they keep in the first cache, as they do in a
/// transpose. A kernel has barriers only from `sweep_loops`, and then keeps each unit's variables in memory.
Spans choose_spans(const Kernel& kernel, Dim3 cube) {
  constexpr std::int64_t longest = 1 << 20, units_in_sweep = 2048, narrowest_sweep = 256, tile_width = 128;
  const auto in_cubes = [&](std::int64_t units) { return std::max<std::int64_t>(units / cube.x, 1) * cube.x; };
  const std::int64_t rows = cube.y * cube.z;
  if (contains(kernel, passes::is_barrier)) {
    const std::int64_t sweep = in_cubes(std::max(units_in_sweep / rows, narrowest_sweep));
    return {sweep, std::max(sweep / 2, narrowest_sweep)};
  }
  const std::vector<passes::Slope> slopes = passes::slopes_by_unit(kernel);
  const bool crosses_rows = contains(kernel, [&](const ir::Inst& inst) {
    if (!ir::is_access(inst.op)) return false;
    const passes::Slope slope = slopes[inst.operands[0]];
    return slope.kind == passes::Slope::unknown_number ||
           (slope.kind == passes::Slope::number && slope.value >= tile_width);
  });
  return {in_cubes(crosses_rows && rows > 1 ? tile_width : longest), tile_width};
}

}  // namespace cubelet::cpu
