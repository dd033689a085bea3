// The rounds of a grid-stride loop need no order if each stores at its counter. One may take that apart first, and put
// it together again.
//
//   store y[i / n * n + i % n]    =>    store y[i]      if n > 0
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/premise.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

class Rejoiner final : public ir::Rewriter {
 public:
  Rejoiner(const Kernel& from, Premise& test) : Rewriter(from), test_(test), same_(from.insts.size(), none) {}

 private:
  Value as_rejoined(Value old) const { return same_[old] != none ? same_[old] : old; }

  /// The other operand of a product with this factor, or `none`.
  Value other_factor(Value product, Value factor) const {
    const ir::Inst& inst = source[product];
    if (inst.op != Op::mul || std::ranges::count(inst.operands, factor) == 0) return none;
    return as_rejoined(inst.operands[inst.operands[0] == factor ? 1 : 0]);
  }

  /// The `x` of `x / d * d + x % d`, or `none`. If that is `p / c`, the quotient may be written `p / (c * d)`.
  Value rejoin(Value multiple, Value remainder) {
    if (source[remainder].op != Op::rem) return none;
    const Value whole = source[remainder].operands[0], divisor = source[remainder].operands[1];
    const Value quotient = other_factor(multiple, divisor);
    if (quotient == none || source[quotient].op != Op::div) return none;
    const Value dividend = source[quotient].operands[0], by = source[quotient].operands[1];
    const bool is_direct = dividend == whole && by == divisor;
    const bool is_at_once = source[whole].op == Op::div && source[whole].operands[0] == dividend &&
                            other_factor(by, divisor) == source[whole].operands[1];
    if ((!is_direct && !is_at_once) || !is_known_at_launch(source, by)) return none;
    const Value size = emit_at_launch(test_, divisor), product = emit_at_launch(test_, by);
    const Value zero = test_.integer(source.index(), 0);
    test_.require(test_.apply(Op::lt, zero, size));
    if (is_direct) return whole;
    // The product has not wrapped.
    test_.require(test_.apply(Op::lt, zero, product));
    test_.require(
        test_.apply(Op::eq, test_.apply(Op::div, product, size), emit_at_launch(test_, source[whole].operands[1])));
    return whole;
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    for (int side = 0; side < 2 && inst.op == Op::add && inst.type == source.index(); ++side) {
      same_[old] = rejoin(inst.operands[side], inst.operands[1 - side]);
      if (same_[old] == none) continue;
      changed = true;
      return mapped(same_[old]);
    }
    return copy(old);
  }

  Premise& test_;
  std::vector<Value> same_;  ///< What each sum of the source is, if it puts that together again.
};

}  // namespace

std::optional<Assumed> rejoin_positions(const Kernel& kernel) {
  if (!has_op(kernel, Op::cube_count) || !has_op(kernel, Op::for_)) return std::nullopt;
  Premise test(kernel);
  Rejoiner rejoiner(kernel, test);
  const Kernel rejoined = rejoiner.run();
  if (!rejoiner.changed) return std::nullopt;
  return test.behind(clean_up(checked(rejoined, "rejoin_positions")));
}

}  // namespace cubelet::passes
