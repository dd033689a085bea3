// The gangs of one row of a flat position have the same quotient. With a loop for each row, all that follows from it
// leaves the loop over the gangs.
//
//   for i in a..b by lanes {              for each row, from `next` {
//     f(i / w, i % w)              =>       q = next / w;  r = next % w
//   }                                       for i in next..min(b, next + w - r) by lanes { f(q, r + i - next) }
//                                         }
#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

constexpr std::size_t most_divisions = 16;
constexpr int most_loops = 4, fewest_gangs = 8;

/// How lane 0 of a value changes from gang to gang, within a row.
enum class Course : std::uint8_t { other, fixed, follows };

class RowSplitter final : public ir::Rewriter {
 public:
  RowSplitter(const Kernel& from, int lanes)
      : Rewriter(from), lanes_(lanes), uniformity_(Uniformity::across_lanes(from, lanes)), ranges_(from) {}

 private:
  bool is_over_gangs(Value loop) {
    const ir::Inst& inst = source[loop];
    return inst.op == Op::for_ && inst.type == source.index() && source.constant(inst.operands[2]) == lanes_ &&
           uniformity_.is_uniform(loop) && !uniformity_.leaves_apart(loop) && ranges_[loop].low >= 0 &&
           std::int64_t{1} << std::min(uniformity_[loop].zero_bits, 32) >= lanes_ &&
           count_leaving_jumps(source, inst.regions[0]) == 0;
  }

  /// Whether its rows may well have several gangs.
  bool has_long_rows(const ir::Inst& division) {
    const Wide most = ranges_[division.operands[1]].high;
    const Wide longest = division.op == Op::shift_right ? Wide{1} << std::clamp<Wide>(most, 0, 32) : most;
    return longest >= Wide{fewest_gangs} * lanes_;
  }

  /// Whether its lane 0 follows from the counter, and from what all lanes agree on before the loop.
  bool is_known_ahead(Value value, Value loop) const {
    int steps = 200;
    const auto follows = [&](const auto& self, Value part) -> bool {
      if (part <= loop && uniformity_.is_uniform(part)) return true;
      return --steps >= 0 && ir::is_pure(source[part].op) && !uniformity_[part].varying &&
             std::ranges::all_of(source[part].operands, [&](Value operand) { return self(self, operand); });
    };
    return follows(follows, value);
  }

  std::vector<Value> find_divisions(Value loop) {
    std::vector<Value> divisions;
    std::map<Value, Course> courses = {{loop, Course::follows}};
    const auto course_of = [&](Value value) { return value < loop ? Course::fixed : courses[value]; };
    walk(source, source[loop].regions[0], [&](Value value) {
      const ir::Inst& inst = source[value];
      if (!ir::is_pure(inst.op) || !ir::is_integer(inst.type.elem) || inst.type.width != 1 ||
          uniformity_[value].varying)
        return;
      const auto is_fixed = [&](Value operand) { return course_of(operand) == Course::fixed; };
      if (std::ranges::all_of(inst.operands, is_fixed) || uniformity_[value].zero_bits == ir::bits_of(inst.type.elem)) {
        courses[value] = Course::fixed;
        return;
      }
      if (ir::size_of(inst.type) != ir::size_of(source[loop].type) || inst.operands.size() > 2) return;
      const Value a = inst.operands.front(), b = inst.operands.back();
      const bool first_follows = course_of(a) == Course::follows && (is_fixed(b) || inst.op == Op::convert);
      const bool divides = inst.op == Op::div || inst.op == Op::rem || inst.op == Op::shift_right;
      if (divides && first_follows && uniformity_.is_uniform(value) && has_long_rows(inst) &&
          divisions.size() < most_divisions && is_known_ahead(value, loop)) {
        divisions.push_back(value);
        courses[value] = inst.op == Op::rem ? Course::follows : Course::fixed;
      } else if (inst.op == Op::add ? first_follows || (is_fixed(a) && course_of(b) == Course::follows)
                                    : first_follows && (inst.op == Op::sub || inst.op == Op::convert)) {
        courses[value] = Course::follows;
      }
    });
    return divisions;
  }

  /// How many positions from `dividend` on have its quotient. At least 1.
  Value left_in_row(Op op, Value dividend, Value divisor) {
    const Elem index = source.index();
    const Value position = convert(dividend, index), zero = integer(index, 0), one = integer(index, 1);
    Value size = convert(divisor, index);
    if (op == Op::shift_right) size = apply(Op::shift_left, one, size);
    const Value left = apply(Op::sub, size, apply(Op::rem, position, size));
    const Value is_tame =
        apply(Op::bit_and, apply(Op::lt, zero, size),
              apply(Op::lt, zero, apply(Op::min, apply(Op::add, position, one), apply(Op::add, position, left))));
    return apply(Op::select, is_tame, left, one);
  }

  void emit_row(Value loop, std::span<const Value> divisions, Value next) {
    const Elem index = source.index();
    const Value end = operand(loop, 1),
                first = apply_integer(Op::bit_and, apply(Op::max, get(next), operand(loop, 0)), -lanes_);
    const auto in_first_lane = [&](Value value) {
      return emit_formula(*this, value, Naturals::dropped, [&](Value part) {
        if (part == loop) return first;
        if (source[part].op == Op::lane) return integer(source[part].type, 0);
        return part < loop && uniformity_.is_uniform(part) ? mapped(part) : none;
      });
    };
    Value length = apply(Op::sub, integer(index, static_cast<std::int64_t>(Range::of_type(index).high)), first);
    for (const Value value : divisions) {
      const ir::Inst& inst = source[value];
      const Value dividend = in_first_lane(inst.operands[0]), divisor = in_first_lane(inst.operands[1]);
      at_start_[value] = apply(inst.op, dividend, divisor);
      length = apply(Op::min, length, left_in_row(inst.op, dividend, divisor));
    }
    const Value stop = apply(Op::min, end, apply(Op::add, first, length));
    ir::Inst gangs = translated(loop);
    gangs.operands = {first, stop, gangs.operands[2]};
    row_ = {loop, first};
    copy_as(loop, std::move(gangs));
    row_ = {};
    at_start_.clear();
    const Value last = apply_integer(Op::bit_and, apply_integer(Op::add, stop, -1), -lanes_);
    break_unless(apply(Op::lt, integer(index, lanes_), apply(Op::sub, end, last)));
    set(next, apply_integer(Op::add, last, lanes_));
  }

  Value rewrite(Value old) override {
    if (const auto found = at_start_.find(old); found != at_start_.end()) {
      if (source[old].op != Op::rem) return found->second;
      const Value way = convert(natural(Op::sub, mapped(row_.loop), row_.first), source[old].type.elem);
      return ranges_[old].low >= 0 ? natural(Op::add, found->second, way) : apply(Op::add, found->second, way);
    }
    if (row_.loop != none || loops_ == most_loops || !is_over_gangs(old)) return copy(old);
    const std::vector<Value> divisions = find_divisions(old);
    if (divisions.empty()) return copy(old);
    ++loops_;
    changed = true;
    if_then(apply(Op::lt, operand(old, 0), operand(old, 1)), [&] {
      const Value next = variable(operand(old, 0));
      loop([&] { emit_row(old, divisions, next); });
    });
    return none;
  }

  struct Row {
    Value loop = none, first = none;
  };

  int lanes_, loops_ = 0;
  Uniformity uniformity_;
  Ranges ranges_;
  Row row_;
  std::map<Value, Value> at_start_;  ///< What each division gives in the first gang of the row.
};

}  // namespace

Kernel divide_once_per_row(const Kernel& kernel, int lanes) {
  const auto divides = [](const ir::Inst& inst) {
    return ir::is_integer(inst.type.elem) && (inst.op == Op::div || inst.op == Op::rem || inst.op == Op::shift_right);
  };
  if (lanes == 1 || !contains(kernel, divides)) return kernel;
  return run_and_clean_up(RowSplitter(kernel, lanes), "divide_once_per_row");
}

}  // namespace cubelet::passes
