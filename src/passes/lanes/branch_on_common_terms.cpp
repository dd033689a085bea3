// A test of a tile's row is the same in every lane. As part of a mask it is spread over the lanes and combined there.
//
//   if (y > k && x > k && y < n) f()    =>    if (y > k && y < n) { if (x > k) f() }
#include "ir/rewriter.hpp"
#include "passes/guards.hpp"
#include "passes/lanes/lanes.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

struct Terms {
  std::vector<Term> common, own;
};

void take_apart(const Kernel& kernel, const Uniformity& uniformity, Term term, Terms& terms, int depth) {
  constexpr int deepest = 8;
  if (uniformity.is_uniform(term.first)) return terms.common.push_back(term);
  const std::size_t common = terms.common.size(), own = terms.own.size();
  if (depth < deepest) {
    for (const Term& part : parts_of(kernel, term)) take_apart(kernel, uniformity, part, terms, depth + 1);
  }
  if (terms.common.size() > common) return;
  terms.own.resize(own);
  terms.own.push_back(term);
}

}  // namespace

Kernel branch_on_common_terms(const Kernel& kernel, int lanes) {
  const auto has_terms = [&](const ir::Inst& inst) {
    if (inst.op != Op::if_ || !kernel.regions[inst.regions[1]].empty()) return false;
    const ir::Inst& test = kernel[inst.operands[0]];
    return test.op == Op::bit_and || (test.op == Op::bit_not && kernel[test.operands[0]].op == Op::bit_or);
  };
  if (!contains(kernel, has_terms)) return kernel;
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  const auto change = [&](ir::Rewriter& out, Value old) {
    Terms terms;
    if (has_terms(kernel[old])) take_apart(kernel, uniformity, {kernel[old].operands[0], true}, terms, 0);
    if (terms.common.empty() || terms.own.empty()) return out.copy(old);
    out.if_then(emit_all(out, terms.common),
                [&] { out.if_then(emit_all(out, terms.own), [&] { out.visit_region(kernel[old].regions[0]); }); });
    out.changed = true;
    return none;
  };
  return run_and_clean_up(ir::RewriterOf(kernel, change), "branch_on_common_terms");
}

}  // namespace cubelet::passes
