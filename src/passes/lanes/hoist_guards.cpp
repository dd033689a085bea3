// A test of the row is the same for all its gangs. Inside their loop it also holds back what the row loads and
// computes only once.
//
//   for x { if (y < h) f(x, g(a[y])) }    =>    if (y < h) { k = g(a[y]); for x { f(x, k) } }
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/guards.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

Kernel hoist_guards(const Kernel& kernel, int lanes) {
  std::optional<Uniformity> uniformity;
  const auto change = [&](ir::Rewriter& out, Value old) {
    if (kernel[old].op != Op::for_) return out.copy(old);
    std::vector<Term> terms = find_guards(kernel, kernel[old].regions[0]);
    std::erase_if(terms, [&](const Term& term) { return term.first > old; });
    if (!terms.empty() && !uniformity) uniformity.emplace(Uniformity::across_lanes(kernel, lanes));
    std::erase_if(terms, [&](const Term& term) { return !uniformity->is_uniform(term.first); });
    if (terms.empty()) return out.copy(old);
    out.changed = true;
    out.if_then(emit_all(out, terms), [&] { out.copy(old); });
    return ir::none;
  };
  return run_and_clean_up(ir::RewriterOf(kernel, change), "hoist_guards");
}

}  // namespace cubelet::passes
