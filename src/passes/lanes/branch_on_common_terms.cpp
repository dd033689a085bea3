// A test of a tile's row is the same in every lane. As part of a mask it is spread over the lanes and combined there.
//
//   if (y > k && x > k && y < n) f()    =>    if (y > k && y < n) { if (x > k) f() }
#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

struct Terms {
  std::vector<Value> common, own;
};

void take_apart(const Kernel& kernel, const Uniformity& uniformity, Value condition, Terms& terms, int depth) {
  constexpr int deepest = 8;
  if (uniformity.is_uniform(condition)) return terms.common.push_back(condition);
  const std::size_t common = terms.common.size(), own = terms.own.size();
  if (kernel[condition].op == Op::bit_and && depth < deepest) {
    for (const Value term : kernel[condition].operands) take_apart(kernel, uniformity, term, terms, depth + 1);
  }
  if (terms.common.size() > common) return;
  terms.own.resize(own);
  terms.own.push_back(condition);
}

}  // namespace

Kernel branch_on_common_terms(const Kernel& kernel, int lanes) {
  const auto has_terms = [&](const ir::Inst& inst) {
    return inst.op == Op::if_ && kernel[inst.operands[0]].op == Op::bit_and && kernel.regions[inst.regions[1]].empty();
  };
  if (!contains(kernel, has_terms)) return kernel;
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  bool changed = false;
  const auto change = [&](ir::Rewriter& out, Value old) {
    Terms terms;
    if (has_terms(kernel[old])) take_apart(kernel, uniformity, kernel[old].operands[0], terms, 0);
    if (terms.common.empty() || terms.own.empty()) return out.copy(old);
    const auto all_of = [&](const std::vector<Value>& some) {
      Value all = out.boolean(true);
      for (const Value term : some) all = out.apply(Op::bit_and, all, out.mapped(term));
      return all;
    };
    out.if_then(all_of(terms.common),
                [&] { out.if_then(all_of(terms.own), [&] { out.visit_region(kernel[old].regions[0]); }); });
    changed = true;
    return none;
  };
  const Kernel branched = ir::rewrite_each(kernel, change);
  return changed ? clean_up(checked(branched, "branch_on_common_terms")) : kernel;
}

}  // namespace cubelet::passes
