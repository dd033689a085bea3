// A unit that compares its own row with each of many others gathers the same elements in every round. They are gathered
// once, and kept lane beside lane.
//
//   for c {                                     for j in 0..min(n, most) { store kept[j][lane], load x[p + j] }
//     for j in 0..n { f(load x[p + j]) }  =>    for c {
//   }                                             for j in 0..n { f(j < most ? load kept[j][lane] : load x[p + j]) }
//                                               }
#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/likely.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

constexpr std::int64_t most_bytes = 256 << 10;
constexpr std::size_t most_loads = 16;
constexpr int fewest_rounds = 3;

struct Row {
  Value inner;
  std::uint32_t memory = none;
};

class RowKeeper final : public ir::Rewriter {
 public:
  RowKeeper(const Kernel& from, int lanes)
      : Rewriter(from),
        lanes_(lanes),
        uniformity_(Uniformity::across_lanes(from, lanes)),
        patterns_(guess_patterns(from, uniformity_)),
        jumps_(find_jumps(from)) {
    walk(from, Kernel::body, [&](Value outer) {
      if (!counts_up(outer) || uniformity_.leaves_apart(outer) ||
          known_rounds(from, outer).value_or(fewest_rounds) < fewest_rounds)
        return;
      for (const Value inner : from.regions[from[outer].regions[0]]) {
        if (counts_up(inner)) find_rows(outer, inner);
        if (jumps_[inner] && !ir::is_loop(source[inner].op)) break;
      }
    });
  }

  bool has_work() const { return !rows_.empty(); }

 private:
  bool counts_up(Value loop) const {
    return source[loop].op == Op::for_ && source[loop].type == source.index() &&
           to_wide(source.index(), source.constant(source[loop].operands[2]).value_or(0)) > 0;
  }

  /// Whether it follows from the counter of `inner` and from values before `outer`.
  bool repeats(Value value, Value outer, Value inner, int& steps) const {
    if (value < outer || value == inner) return true;
    return --steps >= 0 && ir::is_pure(source[value].op) &&
           std::ranges::all_of(source[value].operands, [&](Value part) { return repeats(part, outer, inner, steps); });
  }

  void find_rows(Value outer, Value inner) {
    const ir::Inst& loop = source[inner];
    if (source.constant(loop.operands[0]) != 0 || source.constant(loop.operands[2]) != 1 || loop.operands[1] >= outer)
      return;
    for (const Value value : source.regions[loop.regions[0]]) {
      const ir::Inst& load = source[value];
      if (load.op != Op::load || load.type.width != 1 || load.type.elem == Elem::boolean ||
          !source.is_invariant(load.immediate) || kept_.size() == most_loads ||
          (jumps_[inner] && !can_hold_to_memory(source, load)))
        continue;
      const Spread& spread = uniformity_[load.operands[0]];
      const bool is_apart =
          spread.varying ? patterns_[load.operands[0]] >= Likely::near : std::abs(spread.stride().value_or(0)) > 2;
      int steps = 64;
      if (!is_apart || !repeats(load.operands[0], outer, inner, steps) ||
          !repeats(load.operands[1], outer, inner, steps))
        continue;
      rows_[outer][inner].push_back(value);
      kept_[value] = {inner};
      bytes_of_round_ += lanes_ * ir::size_of(load.type);
    }
  }

  std::int64_t most_rounds() const { return most_bytes / bytes_of_round_; }

  Value place_of(Value counter) {
    const Value lane = append(Op::lane, kernel.index(), {}, lanes_);
    return apply(Op::add, apply_integer(Op::mul, counter, lanes_), lane);
  }

  void fill(Value outer, Value inner, const std::vector<Value>& loads) {
    const Value end = apply_integer(Op::min, operand(inner, 1), most_rounds());
    for_range(integer(kernel.index(), 0), end, integer(kernel.index(), 1), [&](Value counter) {
      const auto known = [&](Value part) { return part == inner ? counter : part < outer ? mapped(part) : none; };
      for (const Value old : loads) {
        ir::Inst load = source[old];
        // After a jump, a unit may never have come to this round.
        const Naturals naturals = jumps_[inner] ? Naturals::dropped : Naturals::kept;
        for (Value& part : load.operands) part = emit_formula(*this, part, naturals, known);
        if (jumps_[inner])
          load.operands[1] = apply(Op::bit_and, load.operands[1], emit_is_in_memory(*this, load, load.operands[0]));
        std::uint32_t& memory = kept_.at(old).memory;
        memory = add_memory({.space = ir::Space::shared, .type = load.type, .count = most_rounds() * lanes_});
        store(memory, place_of(counter), append(std::move(load)));
      }
    });
  }

  Value rewrite(Value old) override {
    if (const auto found = rows_.find(old); found != rows_.end()) {
      if_then(apply(Op::lt, operand(old, 0), operand(old, 1)), [&] {
        for (const auto& [inner, loads] : found->second) fill(old, inner, loads);
      });
    }
    const auto found = kept_.find(old);
    if (found == kept_.end()) return copy(old);
    const Value counter = mapped(found->second.inner), result = variable(constant(source[old].type, 0));
    if_else(
        apply_integer(Op::lt, counter, most_rounds()),
        [&] { set(result, load(found->second.memory, source[old].type, place_of(counter))); },
        [&] { set(result, copy(old)); });
    return get(result);
  }

  int lanes_;
  Uniformity uniformity_;
  std::vector<Likely> patterns_;
  std::vector<bool> jumps_;
  std::map<Value, std::map<Value, std::vector<Value>>> rows_;  ///< The loads, by outer and inner loop.
  std::map<Value, Row> kept_;                                  ///< By load.
  std::int64_t bytes_of_round_ = 0;
};

}  // namespace

Kernel keep_rows(const Kernel& kernel, int lanes) {
  if (lanes == 1 || !has_op(kernel, Op::for_)) return kernel;
  RowKeeper keeper(kernel, lanes);
  return keeper.has_work() ? clean_up(checked(keeper.run(), "keep_rows")) : kernel;
}

}  // namespace cubelet::passes
