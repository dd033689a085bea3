#include "passes/guards.hpp"

#include <algorithm>

#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;
using Values = std::span<const Value>;

constexpr int deepest = 8;

class GuardFinder {
 public:
  GuardFinder(const ir::Kernel& kernel, ir::RegionId body) : kernel_(kernel) {
    if (kernel.regions[body].empty()) return;
    start_ = kernel.regions[body].front();
    scan(body, body == ir::Kernel::body ? Op::return_ : Op::continue_, 0);
  }

  std::vector<Term> terms;

 private:
  bool is_idle(Value value) const {
    const ir::Inst& inst = kernel_[value];
    if (inst.op == Op::set) return inst.operands[0] >= start_;
    if (ir::is_jump(inst.op) || (inst.op != Op::load && touches_memory(kernel_, inst))) return false;
    return std::ranges::all_of(inst.regions, [&](ir::RegionId region) {
      return region == ir::none || std::ranges::all_of(kernel_.regions[region], [&](Value v) { return is_idle(v); });
    });
  }

  /// Whether they do nothing, or only take the jump that does the same as to reach their end.
  bool are_idle(Values insts, Op exit) const {
    return std::ranges::all_of(insts, [&](Value value) { return kernel_[value].op == exit || is_idle(value); });
  }

  void add(Term term, int depth = 0) {
    const std::vector<Term> parts = parts_of(kernel_, term);
    if (depth == deepest || term.first < start_ || parts.empty()) return terms.push_back(term);
    for (const Term& part : parts) add(part, depth + 1);
  }

  void scan(ir::RegionId region, Op exit, int depth) {
    for (Values rest = kernel_.regions[region]; !rest.empty() && depth < deepest;) {
      const Value value = rest.front();
      const ir::Inst& inst = kernel_[value];
      rest = rest.subspan(1);
      if (is_idle(value)) continue;
      if (inst.op == Op::loop && runs_once(kernel_, value) && are_idle(rest, exit))
        return scan(inst.regions[0], Op::break_, depth + 1);
      if (inst.op != Op::if_) return;
      const auto side_is_idle = [&](int side) { return are_idle(kernel_.regions[inst.regions[side]], exit); };
      const auto gives_up = [&](int side) {
        return side_is_idle(side) && (kernel_.ends_in_jump(inst.regions[side]) || are_idle(rest, exit));
      };
      if (!gives_up(0) && !gives_up(1)) return;
      const int taken = gives_up(0) ? 1 : 0;
      add({inst.operands[0], taken == 0});
      if (side_is_idle(taken)) continue;
      if (are_idle(rest, exit)) scan(inst.regions[taken], exit, depth + 1);
      return;
    }
  }

  const ir::Kernel& kernel_;
  Value start_ = 0;
};

}  // namespace

std::vector<Term> parts_of(const ir::Kernel& kernel, Term term) {
  const auto [condition, value] = term;
  const ir::Inst& inst = kernel[condition];
  if (inst.op == Op::bit_not) return {{inst.operands[0], !value}};
  if (inst.op != (value ? Op::bit_and : Op::bit_or)) return {};
  return {{inst.operands[0], value}, {inst.operands[1], value}};
}

std::vector<Term> find_guards(const ir::Kernel& kernel, ir::RegionId body) { return GuardFinder(kernel, body).terms; }

Value emit_all(ir::Rewriter& out, std::span<const Term> terms) {
  Value all = out.boolean(true);
  for (const auto& [term, value] : terms)
    all = out.apply(Op::bit_and, all, value ? out.mapped(term) : out.apply(Op::bit_not, out.mapped(term)));
  return all;
}

}  // namespace cubelet::passes
