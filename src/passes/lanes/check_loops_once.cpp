// A loop whose bounds or offsets come from memory keeps its checks, since no test before the launch or the cube can
// settle them. A test of its first and last rounds takes their place.
//
//   for k in a..b {                                    if (all lanes have 0 <= p + a <= p + b - 1 < n)
//     f(load x[p + k] if in_range(p + k, n))     =>      for k in a..b { f(load x[p + k]) }
//   }                                                  else the loop as it was
#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/ranges.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

constexpr std::size_t longest = 100;
constexpr int most_loops = 8;  ///< Each is compiled twice.

class LoopChecker final : public ir::Rewriter {
 public:
  LoopChecker(const Kernel& from, int lanes, bool takes_for_granted = false)
      : Rewriter(from),
        lanes_(lanes),
        takes_for_granted_(takes_for_granted),
        ranges_(from),
        is_settled_(from.insts.size()) {}

 private:
  /// Whether a formula of the counter has its size throughout. In another type it could wrap between the first round
  /// and the last, and neither its slope nor its ends would show that.
  bool keeps_size(Value value, Value loop) const {
    return value <= loop ||
           (ir::size_of(source[value].type) == ir::size_of(source[loop].type) &&
            std::ranges::all_of(source[value].operands, [&](Value part) { return keeps_size(part, loop); }));
  }

  /// Checks whose subscripts go in step with the counter, each with its direction.
  std::vector<std::pair<Value, bool>> find_checks(Value loop) const {
    std::vector<Value> checks;
    walk(source, source[loop].regions[0], [&](Value value) {
      const ir::Inst& inst = source[value];
      if (inst.op == Op::in_range && inst.type.width == 1 && inst.operands[1] < loop &&
          source.type_of(inst.operands[0]) == source[loop].type && is_formula(source, inst.operands[0], loop + 1) &&
          keeps_size(inst.operands[0], loop)) {
        checks.push_back(value);
      }
    });
    std::vector<std::pair<Value, bool>> found;
    const std::vector<Slope> slopes = checks.empty() ? std::vector<Slope>() : slopes_by_round(source, loop);
    for (const Value check : checks) {
      const Slope slope = slopes[source[check].operands[0]];
      if (slope.is(1) || slope.is(-1)) found.emplace_back(check, slope.is(1));
    }
    return found;
  }

  /// In a round that may never run, so that nothing is known to be natural.
  Value in_round(Value value, Value loop, Value counter) {
    return emit_formula(*this, value, Naturals::dropped, [&](Value part) {
      return part == loop ? counter : part < loop ? mapped(part) : ir::none;
    });
  }

  /// Where each lane starts at its own number, the start of the first stands for all, and the test is one of scalars.
  Value first_start(Value loop, bool rises) {
    const bool is_lane = source[source[loop].operands[0]].op == Op::lane;
    return rises && is_lane ? integer(source[loop].type, 0) : operand(loop, 0);
  }

  Value emit_test(Value loop, bool rises, std::span<const std::pair<Value, bool>> checks) {
    const Value begin = first_start(loop, rises), end = operand(loop, 1);
    const Value low = rises ? begin : apply_integer(Op::add, end, 1),
                high = rises ? apply_integer(Op::add, end, -1) : begin;
    // Checks of one subscript share a test, against the least of their sizes.
    std::map<std::pair<Value, bool>, Value> sizes;
    for (const auto& [check, follows] : checks) {
      Value& size = sizes.try_emplace({source[check].operands[0], follows}, operand(check, 1)).first->second;
      size = apply(Op::min, size, operand(check, 1));
    }
    Value fits = boolean(true);
    for (const auto& [course, size] : sizes) {
      const auto [subscript, follows] = course;
      const Value least = in_round(subscript, loop, follows ? low : high);
      const Value most = in_round(subscript, loop, follows ? high : low);
      const Value is_inside = append(Op::in_range, Elem::boolean, {most, size}, ir::silent);
      const Elem bits = ir::unsigned_of_size(ir::size_of(type_of(least)));
      const Value least_bits = convert(least, bits);
      fits = apply(Op::bit_and, fits, apply(Op::bit_and, is_inside, apply(Op::le, least_bits, convert(most, bits))));
    }
    if (lanes_ == 1) return fits;
    fits = apply(Op::bit_or, fits, rises ? apply(Op::le, end, begin) : apply(Op::le, begin, end));
    return plane_reduce(Op::bit_and, fits);
  }

  Value rewrite(Value old) override {
    if (is_settled_[old]) return boolean(true);
    const ir::Inst& loop = source[old];
    if (loop.op != Op::for_ || loops_ == most_loops || !is_plain_loop(source, old) ||
        count_insts(source, loop.regions[0]) > longest)
      return copy(old);
    const Range step = ranges_[loop.operands[2]];
    const std::vector<std::pair<Value, bool>> checks = find_checks(old);
    if (checks.empty() || (step.low <= 0 && step.high >= 0)) return copy(old);
    ++loops_;
    changed = true;
    const auto copy_loop = [&](bool is_settled) {
      for (const auto& check : checks) is_settled_[check.first] = is_settled;
      copy(old);
    };
    if (takes_for_granted_) {
      copy_loop(true);
      return ir::none;
    }
    if_else(emit_test(old, step.low > 0, checks), [&] { copy_loop(true); }, [&] { copy_loop(false); });
    return ir::none;
  }

  int lanes_, loops_ = 0;
  bool takes_for_granted_;
  Ranges ranges_;
  std::vector<bool> is_settled_;
};

}  // namespace

Kernel as_if_loops_passed(const Kernel& kernel) { return remove_dead_code(LoopChecker(kernel, 1, true).run()); }

Kernel check_loops_once(const Kernel& kernel, int lanes) {
  if (!has_op(kernel, Op::in_range)) return kernel;
  return run_and_clean_up(LoopChecker(kernel, lanes), "check_loops_once");
}

}  // namespace cubelet::passes
