// A flat position is often taken apart into a row and a column. Most gangs lie within one row, and a second version of
// the kernel can know that: its row is one scalar, and its columns are consecutive.
//
//                          first = i - lane
//   f(i / w, i % w)   =>   if (first % w + lanes <= w) f(first / w, first % w + lane) else f(i / w, i % w)
//
// Nor does a column wrap or meet a clamp there, as in `(x + 1) % w` and `max(x - 1, 0)`.
// That is done for the whole of a kernel without barriers, or else for the rounds of one loop.
#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/ranges.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

constexpr std::size_t longest_kernel = 400, most_divisions = 8;

bool divides(const ir::Inst& inst) { return inst.op == Op::div || inst.op == Op::rem; }

/// Whether it divides by a power of 2 that is not known yet, as `i >> bits` and `i & (side - 1)` do.
bool takes_bits(const Kernel& kernel, const ir::Inst& inst) {
  const auto is_mask = [&](Value value) { return split_address(kernel, value).second == -1; };
  return inst.op == Op::shift_right ? !kernel.constant(inst.operands[1])
                                    : inst.op == Op::bit_and && std::ranges::any_of(inst.operands, is_mask);
}

/// The short regions without barriers that may get a second version, the best first. The last `else` between the
/// barriers of a loop is where `sweep_loops` puts a full round.
std::vector<ir::RegionId> find_candidates(const Kernel& kernel) {
  constexpr std::size_t most = 4;
  const std::vector<bool> barriers = find_holders(kernel, is_barrier);
  std::vector<ir::RegionId> regions = {contains(kernel, is_barrier) ? ir::none : Kernel::body};
  walk(kernel, Kernel::body, [&](Value loop) {
    if (kernel[loop].op != Op::for_) return;
    if (!barriers[loop] && regions.size() < most) regions.push_back(kernel[loop].regions[0]);
    for (const Value value : kernel.regions[kernel[loop].regions[0]]) {
      const ir::Inst& inst = kernel[value];
      if (barriers[loop] && inst.op == Op::if_ && !barriers[value] && !kernel.regions[inst.regions[1]].empty())
        regions.front() = inst.regions[1];
    }
  });
  std::erase_if(regions, [&](ir::RegionId region) {
    return region == ir::none || kernel.regions[region].empty() || count_insts(kernel, region) > longest_kernel;
  });
  return regions;
}

/// How a value differs between the lanes of a gang that lies inside a row.
enum class Course : std::uint8_t { other, fixed, position, column };

/// The divisions of a position by something that is likely to be longer than a gang, and the clamps of their
/// remainders.
struct Turns {
  std::vector<Course> courses;
  std::set<Value> chosen = {};
  std::set<std::pair<Value, Value>> divisions = {};

  bool moves(Value value) const { return courses[value] >= Course::position; }
};

Turns find_turns(const Kernel& kernel, ir::RegionId region, int lanes) {
  const std::vector<Slope> slopes = slopes_by_unit(kernel);
  const std::vector<bool> is_address_part = find_address_parts(kernel);
  const Value start = kernel.regions[region].front();
  Ranges ranges(kernel);
  Turns turns{std::vector<Course>(kernel.insts.size())};
  const auto is_fixed = [&](Value value) { return turns.courses[value] == Course::fixed; };
  const auto divides_rows = [&](const ir::Inst& division) {
    const Value dividend = division.operands[0], divisor = division.operands[1];
    const Range size = ranges[divisor];
    const bool is_aligned = size.low == size.high && (size.low & (size.low - 1)) == 0;
    if (!turns.moves(dividend) || !is_fixed(divisor) || size.high < 2 * Wide{lanes}) return false;
    if (turns.courses[dividend] == Course::position) return !is_aligned || ranges[dividend].low < 0;
    // A column may well be divided by something short, unless it wraps around its row.
    return size.low == size.high || std::ranges::count(turns.divisions, divisor, &std::pair<Value, Value>::second) > 0;
  };
  const auto course_of = [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (slopes[value].is(0) || slopes[value].is(1)) return slopes[value].is(0) ? Course::fixed : Course::position;
    if (!ir::is_pure(inst.op) || !ir::is_integer(inst.type.elem) || inst.type.width != 1) return Course::other;
    if (std::ranges::all_of(inst.operands, is_fixed)) return Course::fixed;
    if (inst.operands.size() != 2 || ir::size_of(inst.type) < 4) return Course::other;
    const Value a = inst.operands[0], b = inst.operands[1], moving = is_fixed(a) ? b : a, edge = is_fixed(a) ? a : b;
    if (!turns.moves(moving) || !is_fixed(edge)) return Course::other;
    if (inst.op == Op::add || (inst.op == Op::sub && moving == a)) return Course::column;
    if (takes_bits(kernel, inst) && (inst.op == Op::bit_and || moving == a)) {
      if (turns.courses[moving] != Course::position || value < start || !is_formula(kernel, value, start))
        return Course::other;
      turns.chosen.insert(value);
      return inst.op == Op::bit_and ? Course::column : Course::fixed;
    }
    const bool is_long = ranges[edge].high >= 2 * Wide{lanes} - 1;
    if (inst.op == Op::bit_and)
      return is_long && std::has_single_bit(kernel.constant(edge).value_or(2) + 1) ? Course::column : Course::other;
    if (value < start || !is_formula(kernel, value, start)) return Course::other;
    const bool clamps = turns.courses[moving] == Course::column && is_address_part[value] &&
                        (inst.op == Op::min ? is_long : inst.op == Op::max && kernel.constant(edge) == 0);
    if (!clamps && !(divides(inst) && divides_rows(inst))) return Course::other;
    turns.chosen.insert(value);
    if (!clamps) turns.divisions.emplace(a, b);
    return inst.op == Op::div ? Course::fixed : Course::column;
  };
  walk(kernel, Kernel::body, [&](Value value) { turns.courses[value] = course_of(value); });
  // What is chosen must be computed within the region, and not only for a subscript that is out of range.
  std::set<Value> inside;
  const auto scan = [&](const auto& self, ir::RegionId from) -> void {
    for (const Value value : kernel.regions[from]) {
      const ir::Inst& inst = kernel[value];
      if (turns.chosen.contains(value)) inside.insert(value);
      const bool is_rare = inst.op == Op::if_ && kernel[inst.operands[0]].op == Op::bit_not &&
                           kernel[kernel[inst.operands[0]].operands[0]].op == Op::in_range;
      for (int i = is_rare ? 1 : 0; i < ir::region_count(inst.op); ++i) self(self, inst.regions[i]);
    }
  };
  scan(scan, region);
  turns.chosen = std::move(inside);
  return turns;
}

class Sharer final : public ir::Rewriter {
 public:
  Sharer(const Kernel& from, ir::RegionId shared, int lanes, bool is_fused, Turns turns)
      : Rewriter(from), shared_(shared), lanes_(lanes), is_fused_(is_fused), turns_(std::move(turns)) {}

 private:
  Value lane_as(ir::Type type) {
    const Value unit = append(is_fused_ ? Op::absolute_pos : Op::unit_pos, source.index(), {}, 0);
    return convert(apply_integer(Op::bit_and, unit, lanes_ - 1), type.elem);
  }

  void require(Value condition) { holds_ = apply(Op::bit_and, holds_, condition); }

  Value divide(Op op, Value position, Value size) {
    const ir::Type type = type_of(position);
    const Value lane = lane_as(type), first = apply(Op::sub, position, lane), start = apply(Op::rem, first, size);
    const Wide largest = Range::of_type(ir::signed_of_size(ir::size_of(type))).high - lanes_;
    require(apply(Op::in_range, first, integer(type, static_cast<std::int64_t>(largest))));
    require(apply(Op::le, integer(type, lanes_), size));
    require(apply(Op::le, start, apply_integer(Op::sub, size, lanes_)));
    return op == Op::div ? apply(Op::div, first, size) : apply(Op::add, start, lane);
  }

  Value take_bits(Op op, Value position, Value other) {
    const Value lane = lane_as(type_of(position)), first = apply(Op::sub, position, lane);
    require(apply_integer(Op::eq, apply_integer(Op::bit_and, first, lanes_ - 1), 0));
    if (op == Op::bit_and) {
      require(apply_integer(Op::eq, apply_integer(Op::bit_and, other, lanes_ - 1), lanes_ - 1));
      return apply(Op::add, apply(op, first, other), lane);
    }
    require(apply(Op::le, integer(type_of(other), std::countr_zero<unsigned>(lanes_)), other));
    require(apply_integer(Op::lt, other, ir::bits_of(type_of(position).elem)));
    return apply(op, first, other);
  }

  Value let_through(Op clamp, Value position, Value edge) {
    const Value first = apply(Op::sub, position, lane_as(type_of(position))),
                last = apply_integer(Op::add, first, lanes_ - 1);
    require(apply(Op::le, first, last));
    require(clamp == Op::min ? apply(Op::le, last, edge) : apply(Op::le, edge, first));
    return position;
  }

  /// A formula as it is if all that this requires holds.
  Value inside_row(Value value) {
    if (value < source.regions[shared_].front()) return mapped(value);
    if (const auto found = inside_.find(value); found != inside_.end()) return found->second;
    ir::Inst inst = source[value];
    for (Value& part : inst.operands) part = inside_row(part);
    inst.natural = false;
    if (!turns_.chosen.contains(value)) return inside_[value] = append(std::move(inst));
    if (divides(inst)) return inside_[value] = divide(inst.op, inst.operands[0], inst.operands[1]);
    const int side = turns_.moves(source[value].operands[0]) ? 0 : 1;
    const Value position = inst.operands[side], other = inst.operands[1 - side];
    const bool clamps = inst.op == Op::min || inst.op == Op::max;
    return inside_[value] = clamps ? let_through(inst.op, position, other) : take_bits(inst.op, position, other);
  }

  void rewrite_body(ir::RegionId old) override { visit_or_share(old); }

  void visit_or_share(ir::RegionId old) {
    if (old != shared_) return visit_region(old);
    holds_ = boolean(true);
    for (const Value value : turns_.chosen) inside_row(value);
    const auto in_general = [&] {
      inside_.clear();
      visit_region(old);
    };
    if_else(holds_, [&] { visit_region(old); }, in_general);
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (inst.op == Op::if_ && inst.regions[1] == shared_) {
      if_else(operand(old, 0), [&] { visit_region(inst.regions[0]); }, [&] { visit_or_share(shared_); });
      return ir::none;
    }
    if (inst.regions[0] == shared_) {
      const Value loop = open(translated(old));
      bind(old, loop);
      inside(kernel[loop].regions[0], [&] { visit_or_share(shared_); });
      return loop;
    }
    if (!turns_.chosen.contains(old) || !inside_.contains(old)) return copy(old);
    if (inst.op != Op::rem) return inside_[old];
    ir::Inst column = kernel[inside_[old]];
    column.natural = true;  // Only here, where the test has passed.
    return append(std::move(column));
  }

  ir::RegionId shared_;
  int lanes_;
  bool is_fused_;
  Turns turns_;
  std::map<Value, Value> inside_;
  Value holds_ = ir::none;
};

}  // namespace

Kernel share_quotients(const Kernel& kernel, int lanes, bool is_fused) {
  const auto may_give_column = [&](const ir::Inst& inst) {
    return divides(inst) || takes_bits(kernel, inst) || (inst.op == Op::bit_and && ir::is_integer(inst.type.elem));
  };
  if (!contains(kernel, may_give_column) || !kernel.functions.empty() || (is_fused && contains(kernel, is_barrier)))
    return kernel;
  const bool has_whole_gangs = kernel.settings.cube_dim.x % lanes == 0 && !needs_planes_in_turn(kernel);
  if (!is_fused && !has_whole_gangs) return kernel;
  for (const ir::RegionId region : find_candidates(kernel)) {
    Turns turns = find_turns(kernel, region, lanes);
    if (!turns.chosen.empty() && turns.divisions.size() <= most_divisions)
      return clean_up(checked(Sharer(kernel, region, lanes, is_fused, std::move(turns)).run(), "share_quotients"));
  }
  return kernel;
}

}  // namespace cubelet::passes
