// The lanes that are still in a loop have all made the same number of rounds. A counter that is read after the loop
// must be kept for each lane, but inside the loop a uniform twin can stand for it, and a limit on it becomes a plain
// branch.
//
//   loop {                                      loop {
//     if (!(n < 256 && c)) break        =>        if (!(twin < 256)) break
//     n += 1                                      if (!c) break
//   }                                             n += 1; twin += 1
//   use(n)                                      }
#include <unordered_map>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"
#include "passes/uniformity.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

class CounterTwinner final : public ir::Rewriter {
 public:
  CounterTwinner(const Kernel& from, int lanes) : Rewriter(from), sets_(count_sets(from)) {
    const Uniformity uniformity = Uniformity::across_lanes(from, lanes);
    walk(from, [&](Value loop) {
      if (!ir::is_loop(from[loop].op) || !uniformity.leaves_apart(loop)) return;
      for (const Value value : from.regions[from[loop].regions[0]]) {
        const ir::Inst& set = from[value];
        if (set.op != Op::set || !is_increment(set)) continue;
        const Value counter = set.operands[0];
        if (!uniformity.is_uniform(counter) && uniformity.is_uniform(from[counter].operands[0])) {
          twins_[counter] = {.head = from[set.operands[1]].operands[0]};
        }
      }
    });
  }

 private:
  struct Twin {
    Value head;  ///< The source's read at the head of the loop.
    Value variable = none;
  };

  bool is_increment(const ir::Inst& set) const {
    const ir::Inst& sum = source[set.operands[1]];
    return sets_[set.operands[0]] == 1 && sum.op == Op::add && ir::is_integer(sum.type.elem) &&
           source.constant(sum.operands[1]) && source[sum.operands[0]].op == Op::get &&
           source[sum.operands[0]].operands[0] == set.operands[0];
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (ir::info(inst.op).effect != ir::Effect::variable) return copy(old);
    const auto found = twins_.find(inst.op == Op::var ? old : inst.operands[0]);
    if (found == twins_.end()) return copy(old);
    Twin& twin = found->second;
    if (inst.op == Op::var) twin.variable = variable(operand(old, 0));
    if (inst.op == Op::get && old == twin.head) return get(twin.variable);
    if (inst.op != Op::set) return copy(old);
    set(twin.variable, operand(old, 1));
    set(operand(old, 0), apply(Op::add, get(operand(old, 0)), operand(inst.operands[1], 1)));
    return none;
  }

  std::vector<int> sets_;
  std::unordered_map<Value, Twin> twins_;
};

Kernel split_exits(const Kernel& kernel, int lanes) {
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  return ir::rewrite_each(kernel, [&](ir::Rewriter& out, Value old) {
    const ir::Inst& inst = kernel[old];
    if (inst.op != Op::if_ || !only_leaves(kernel, inst)) return out.copy(old);
    const bool negated = kernel[inst.operands[0]].op == Op::bit_not;
    const ir::Inst& test = kernel[negated ? kernel[inst.operands[0]].operands[0] : inst.operands[0]];
    if (test.op != (negated ? Op::bit_and : Op::bit_or) ||
        uniformity.is_uniform(test.operands[0]) == uniformity.is_uniform(test.operands[1])) {
      return out.copy(old);
    }
    for (const Value term : test.operands) {
      out.if_then(negated ? out.apply(Op::bit_not, out.mapped(term)) : out.mapped(term),
                  [&] { out.visit_region(inst.regions[0]); });
    }
    return none;
  });
}

}  // namespace

Kernel count_rounds_once(const Kernel& kernel, int lanes) {
  if (!has_op(kernel, Op::break_)) return kernel;
  return remove_dead_code(split_exits(checked(CounterTwinner(kernel, lanes).run(), "count_rounds_once"), lanes));
}

}  // namespace cubelet::passes
