// A round that loads what the round before stored waits for memory to hand it on. A variable takes no time, and saves
// a gather where each unit has its own row.
//
//   for k in 1..n {                                    last = var (load c[0] if 1 < n)
//     store c[k], load c[k - 1] * load a[k]     =>     for k in 1..n {
//   }                                                    next = get last * load a[k]; store c[k], next; set last, next
//                                                      }
//
// The store is the loop's only one that can reach that memory, and nothing in the loop shows it another unit's.
#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/polynomial.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

constexpr std::size_t longest_loop = 400;

class CarryFinder {
 public:
  CarryFinder(const Kernel& kernel, Value loop) : kernel_(kernel), loop_(loop) {}

  /// Each load that a variable can stand for, with its store.
  std::vector<std::pair<Value, Value>> find() const {
    const std::vector<Value>& body = kernel_.regions[kernel_[loop_].regions[0]];
    if (kernel_.constant(kernel_[loop_].operands[2]).value_or(0) == 0 || !is_plain_loop(kernel_, loop_) ||
        count_insts(kernel_, kernel_[loop_].regions[0]) > longest_loop) {
      return {};
    }
    std::vector<Value> writes;
    bool is_closed = true;
    walk(kernel_, kernel_[loop_].regions[0], [&](Value value) {
      const Op op = kernel_[value].op;
      if (op == Op::store) return writes.push_back(value);
      is_closed = is_closed && (op == Op::load || !touches_memory(kernel_, kernel_[value]));
    });
    std::vector<std::pair<Value, Value>> found;
    for (auto store = body.begin(); is_closed && store != body.end(); ++store) {
      const auto may_overlap = [&](Value other) {
        return kernel_.may_overlap(kernel_[other].immediate, kernel_[*store].immediate);
      };
      if (kernel_[*store].op != Op::store || std::ranges::count_if(writes, may_overlap) != 1) continue;
      const auto load = std::find_if(body.begin(), store, [&](Value value) { return reads_next(value, *store); });
      if (load != store) found.emplace_back(*load, *store);
    }
    return found;
  }

 private:
  /// Whether `later` is in the next round what `earlier` is in this one.
  bool catches_up(Value later, Value earlier) const {
    if (kernel_.type_of(later) != kernel_[loop_].type || kernel_.type_of(earlier) != kernel_[loop_].type) return false;
    const auto is_older = [&](Value factor) { return factor < loop_; };
    Polynomial next(kernel_, later), start = next;
    const Polynomial slope = start.take_multiples_of(loop_);
    next.add(slope, ir::to_integer(kernel_[loop_].type.elem, kernel_[kernel_[loop_].operands[2]].immediate));
    return start.all_factors(is_older) && slope.all_factors(is_older) && next == Polynomial(kernel_, earlier);
  }

  /// Whether the guard `later` can only hold in the next round if `earlier` does in this one.
  bool implies(Value later, Value earlier) const {
    const ir::Inst &given = kernel_[later], &wanted = kernel_[earlier];
    if (kernel_.constant(earlier) == 1 || (later == earlier && later < loop_)) return true;
    if (wanted.op == Op::bit_and)
      return std::ranges::all_of(wanted.operands, [&](Value term) { return implies(later, term); });
    if (given.op == Op::bit_and)
      return std::ranges::any_of(given.operands, [&](Value term) { return implies(term, earlier); });
    return given.op == Op::in_range && wanted.op == Op::in_range && given.operands[1] == wanted.operands[1] &&
           given.operands[1] < loop_ && catches_up(given.operands[0], wanted.operands[0]);
  }

  bool reads_next(Value value, Value of_store) const {
    const ir::Inst &load = kernel_[value], &store = kernel_[of_store];
    return load.op == Op::load && load.immediate == store.immediate && load.type == kernel_.accessed_type(store) &&
           is_formula(kernel_, load.operands[0], loop_ + 1) && is_formula(kernel_, load.operands[1], loop_ + 1) &&
           catches_up(load.operands[0], store.operands[0]) && implies(load.operands[1], store.operands[1]);
  }

  const Kernel& kernel_;
  Value loop_;
};

}  // namespace

Kernel carry_stores(const Kernel& kernel) {
  std::map<Value, std::vector<std::pair<Value, Value>>> carried;
  walk(kernel, [&](Value loop) {
    if (kernel[loop].op != Op::for_) return;
    if (auto pairs = CarryFinder(kernel, loop).find(); !pairs.empty()) carried[loop] = std::move(pairs);
  });
  if (carried.empty()) return kernel;

  std::map<Value, Value> variables;
  const auto start = [&](ir::Rewriter& out, Value loop, Value load, Value store) {
    const Value begin = out.operand(loop, 0), end = out.operand(loop, 1);
    const auto known = [&](Value part) { return part == loop ? begin : part < loop ? out.mapped(part) : none; };
    ir::Inst first = kernel[load];
    for (Value& part : first.operands) part = emit_formula(out, part, Naturals::dropped, known);
    const Value is_entered = counts_down(kernel, loop) ? out.apply(Op::lt, end, begin) : out.apply(Op::lt, begin, end);
    first.operands[1] = out.apply(Op::bit_and, first.operands[1], is_entered);
    variables[load] = variables[store] = out.variable(out.append(std::move(first)));
  };
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& inst = kernel[old];
    if (const auto pairs = carried.find(old); pairs != carried.end()) {
      for (const auto& [load, store] : pairs->second) start(out, old, load, store);
    }
    const auto found = variables.find(old);
    if (found == variables.end()) return out.copy(old);
    if (inst.op == Op::store) {
      out.set(found->second, out.operand(old, 2));
      return out.copy(old);
    }
    const Value guard = out.splat(out.operand(old, 1), inst.type.width);
    return out.apply(Op::select, guard, out.get(found->second), out.constant(inst.type, 0));
  };
  return clean_up(checked(ir::rewrite_each(kernel, change), "carry_stores"));
}

}  // namespace cubelet::passes
