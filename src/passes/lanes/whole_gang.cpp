#include "passes/lanes/whole_gang.hpp"

#include <algorithm>

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

/// The operand of a comparison in which the lanes are evenly spaced, if they agree on the other.
std::optional<int> find_moving_side(const ir::Kernel& kernel, const Uniformity& uniformity, Term term) {
  const ir::Inst& test = kernel[term.first];
  if (test.type.width != 1 || (test.op != Op::lt && (test.op != Op::in_range || !term.second))) return std::nullopt;
  const int side = test.op == Op::lt && uniformity.is_uniform(test.operands[0]) ? 1 : 0;
  const bool moves = uniformity[test.operands[side]].stride().has_value();
  return moves && uniformity.is_uniform(test.operands[1 - side]) ? std::optional(side) : std::nullopt;
}

/// False if some term is neither such a comparison nor common to all lanes.
bool collect(const ir::Kernel& kernel, const Uniformity& uniformity, Term term, std::vector<Term>& terms, int& steps) {
  if (uniformity.is_uniform(term.first) || find_moving_side(kernel, uniformity, term)) {
    terms.push_back(term);
    return true;
  }
  const std::vector<Term> parts = parts_of(kernel, term);
  return --steps >= 0 && !parts.empty() &&
         std::ranges::all_of(parts, [&](Term part) { return collect(kernel, uniformity, part, terms, steps); });
}

/// Empty if there is no test.
std::vector<Term> find_terms(const ir::Kernel& kernel, const Uniformity& uniformity, Value condition) {
  int steps = 24;
  std::vector<Term> terms;
  if (!collect(kernel, uniformity, {condition, true}, terms, steps)) terms.clear();
  return terms;
}

Value emit_comparison(ir::Rewriter& out, const Uniformity& uniformity, int lanes, Term term, int side) {
  const ir::Inst& test = out.source[term.first];
  const Value own = out.operand(term.first, side), limit = out.operand(term.first, 1 - side);
  const std::int64_t stride = uniformity[test.operands[side]].stride().value_or(0);
  const Value lane = out.convert(out.append(Op::lane, out.kernel.index(), {}, lanes), out.type_of(own).elem);
  const Value first = out.apply(Op::sub, own, out.apply_integer(Op::mul, lane, stride));
  const Value last = out.apply_integer(Op::add, first, stride * (lanes - 1));
  const Value least = stride < 0 ? last : first, most = stride < 0 ? first : last;
  if (test.op == Op::in_range) {
    const auto is_inside = [&](Value end) { return out.append(Op::in_range, Elem::boolean, {end, limit}, ir::silent); };
    const Value starts_inside = is_inside(least);
    return out.apply(Op::bit_and, starts_inside, is_inside(most));
  }
  const Value nearest = (side == 0) == term.second ? most : least;
  const Value is_less = side == 0 ? out.apply(Op::lt, nearest, limit) : out.apply(Op::lt, limit, nearest);
  const Value passes = term.second ? is_less : out.apply(Op::bit_not, is_less);
  // Between ends that are in order, no lane has wrapped.
  return out.apply(Op::bit_and, passes, out.apply(Op::le, least, most));
}

}  // namespace

bool has_test_for_gang(const ir::Kernel& kernel, const Uniformity& uniformity, Value condition) {
  return !find_terms(kernel, uniformity, condition).empty();
}

Value emit_test_for_gang(ir::Rewriter& out, const Uniformity& uniformity, int lanes, Value condition) {
  Value all = out.boolean(true);
  for (const Term& term : find_terms(out.source, uniformity, condition)) {
    const std::optional<int> side =
        uniformity.is_uniform(term.first) ? std::nullopt : find_moving_side(out.source, uniformity, term);
    const Value passes = side ? emit_comparison(out, uniformity, lanes, term, *side) : emit_all(out, {&term, 1});
    all = out.apply(Op::bit_and, all, passes);
  }
  return all;
}

}  // namespace cubelet::passes
