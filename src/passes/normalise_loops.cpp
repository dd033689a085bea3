// A traced `for` takes a step of either sign and never overflows. This leaves only loops that mean the same in C.
//
//   for i in begin..end by step    =>    the same, if the ranges show that i + step fits
//                                        for u: unsigned in begin..max(end, 0) by step, if neither is negative
//                                        for k in 0..rounds { i = begin + k * step }, otherwise
#include "ir/rewriter.hpp"
#include "passes/passes.hpp"
#include "passes/ranges.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

class LoopNormaliser final : public ir::Rewriter {
 public:
  explicit LoopNormaliser(const Kernel& from) : Rewriter(from), ranges_(from) {}

 private:
  /// Emits a loop with these bounds, in which the old counter is `counter_from(new counter)`.
  template <class Counter>
  Value replace(Value old, std::vector<Value> bounds, Counter counter_from) {
    ir::Inst inst = source[old];
    inst.type = type_of(bounds[0]);
    inst.operands = std::move(bounds);
    const Value loop = open(std::move(inst));
    inside(kernel[loop].regions[0], [&] {
      bind(old, counter_from(loop));
      visit_region(source[old].regions[0]);
    });
    return loop;
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (inst.op != Op::for_) return copy(old);
    const Elem elem = inst.type.elem, as_unsigned = ir::unsigned_of_size(ir::size_of(elem));
    const Range counter = ranges_[old], steps = ranges_[inst.operands[2]];
    const bool rises = steps.low > 0, falls = steps.high < 0 && source.constant(inst.operands[2]);
    const Range next = {counter.low + steps.low, counter.high + steps.high};
    if ((rises || falls) && next.within(Range::of_type(elem))) return copy(old);

    const Value begin = operand(old, 0), end = operand(old, 1), step = operand(old, 2);
    if (rises && ir::is_signed(elem) && counter.low >= 0) {
      const Value limit = ranges_[inst.operands[1]].low >= 0 ? end : apply_integer(Op::max, end, 0);
      return replace(old, {convert(begin, as_unsigned), convert(limit, as_unsigned), convert(step, as_unsigned)},
                     [&](Value wide) { return convert(wide, elem); });
    }
    return replace(old, {integer(as_unsigned, 0), emit_rounds(*this, begin, end, step), integer(as_unsigned, 1)},
                   [&](Value round) { return apply(Op::add, begin, apply(Op::mul, convert(round, elem), step)); });
  }

  Ranges ranges_;
};

}  // namespace

Kernel normalise_loops(const Kernel& kernel) { return checked(LoopNormaliser(kernel).run(), "normalise_loops"); }

}  // namespace cubelet::passes
