// Where the lanes part, a gang runs both sides of a branch. A division or a maths function that is on both need only
// run once.
//
//   if (c) set v, exp(a) + 1 else set v, exp(b) * 2    =>    e = exp(select(c, a, b))
//                                                            set v, select(c, e + 1, e * 2)
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

bool is_slow(const ir::Inst& inst) {
  return ir::is_pure(inst.op) &&
         (ir::info(inst.op).approximate || inst.op == Op::sqrt || (inst.op == Op::div && ir::is_float(inst.type.elem)));
}

/// Whether both sides are short, only compute, and have the same slow steps in the same order.
bool has_common_steps(const Kernel& kernel, const ir::Inst& branch) {
  constexpr std::size_t longest_side = 24;
  if (branch.op != Op::if_) return false;
  std::vector<const ir::Inst*> steps[2];
  for (int side = 0; side < 2; ++side) {
    const std::vector<Value>& insts = kernel.regions[branch.regions[side]];
    if (insts.size() > longest_side) return false;
    for (const Value value : insts) {
      const ir::Inst& inst = kernel[value];
      if (!ir::is_pure(inst.op) && inst.op != Op::set && inst.op != Op::get) return false;
      if (is_slow(inst)) steps[side].push_back(&inst);
    }
  }
  // A constant operand makes a step quicker, or gives it another formula.
  const auto are_alike = [&](const ir::Inst* a, const ir::Inst* b) {
    const bool keeps_constant = a->operands.back() == b->operands.back() || a->op == Op::div ||
                                (!kernel.constant(a->operands.back()) && !kernel.constant(b->operands.back()));
    return a->op == b->op && a->type == b->type && keeps_constant &&
           kernel.type_of(a->operands.back()) == kernel.type_of(b->operands.back());
  };
  return !steps[0].empty() && std::ranges::equal(steps[0], steps[1], are_alike);
}

void emit_together(ir::Rewriter& out, const ir::Inst& branch) {
  const Kernel& kernel = out.source;
  const Value condition = out.mapped(branch.operands[0]);
  const auto choose = [&](Value yes, Value no) {
    return out.apply(Op::select, out.splat(condition, out.type_of(yes).width), yes, no);
  };
  std::span<const Value> rests[] = {kernel.regions[branch.regions[0]], kernel.regions[branch.regions[1]]};
  while (true) {
    for (int side = 0; side < 2; ++side) {
      for (std::span<const Value>& rest = rests[side]; !rest.empty() && !is_slow(kernel[rest.front()]);
           rest = rest.subspan(1)) {
        ir::Inst inst = out.translated(rest.front());
        inst.natural = false;
        if (inst.op == Op::set) {
          const Value kept = out.get(inst.operands[0]);
          inst.operands[1] = side == 0 ? choose(inst.operands[1], kept) : choose(kept, inst.operands[1]);
        }
        out.bind(rest.front(), out.append(std::move(inst)));
      }
    }
    if (rests[0].empty()) return;
    ir::Inst step = out.translated(rests[0].front());
    for (int i = 0; i < std::ssize(step.operands); ++i)
      step.operands[i] = choose(step.operands[i], out.operand(rests[1].front(), i));
    const Value result = out.append(std::move(step));
    for (std::span<const Value>& rest : rests) {
      out.bind(rest.front(), result);
      rest = rest.subspan(1);
    }
  }
}

}  // namespace

Kernel share_slow_steps(Kernel kernel) {
  // Each round frees the branch around one in a chain of `else if`.
  constexpr int most_rounds = 4;
  const auto may_share = [&](const ir::Inst& inst) { return has_common_steps(kernel, inst); };
  for (int round = 0; round < most_rounds && contains(kernel, may_share); ++round) {
    const std::vector<bool> is_common = find_common_to_row(kernel);
    bool changed = false;
    const Kernel shared = ir::rewrite_each(kernel, [&](ir::Rewriter& out, Value old) {
      if (!may_share(kernel[old]) || is_common[kernel[old].operands[0]]) return out.copy(old);
      emit_together(out, kernel[old]);
      changed = true;
      return ir::none;
    });
    if (!changed) break;
    kernel = clean_up(checked(shared, "share_slow_steps"));
  }
  return kernel;
}

}  // namespace cubelet::passes
