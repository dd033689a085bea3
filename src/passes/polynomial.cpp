#include "passes/polynomial.hpp"

#include <iterator>

namespace cubelet::passes {

using ir::Op;
using ir::Value;

Polynomial::Polynomial(const ir::Kernel& kernel, Value value, int depth) : type_(kernel.type_of(value)) {
  constexpr int deepest = 9;
  constexpr std::size_t most_terms = 24;
  const ir::Inst& inst = kernel[value];
  if (inst.op == Op::constant) {
    add_term({}, inst.immediate);
    return;
  }
  if (depth < deepest && inst.op == Op::neg) {
    add(Polynomial(kernel, inst.operands[0], depth + 1), -1);
    return;
  }
  if (depth < deepest && (inst.op == Op::add || inst.op == Op::sub || inst.op == Op::mul)) {
    const Polynomial a(kernel, inst.operands[0], depth + 1), b(kernel, inst.operands[1], depth + 1);
    if (inst.op == Op::mul) {
      for (const auto& [left, left_coefficient] : a.terms_) {
        for (const auto& [right, right_coefficient] : b.terms_) {
          std::vector<Value> product;
          std::ranges::merge(left, right, std::back_inserter(product));
          add_term(product, left_coefficient * right_coefficient);
        }
      }
    } else {
      add(a, 1);
      add(b, inst.op == Op::add ? 1 : -1);
    }
    if (terms_.size() <= most_terms) return;
  }
  terms_ = {{{value}, 1}};
}

void Polynomial::add_term(const std::vector<Value>& factors, ir::Bits coefficient) {
  ir::Bits& sum = terms_[factors];
  sum = (sum + coefficient) & ir::all_ones(type_.elem);
  if (sum == 0) terms_.erase(factors);
}

void Polynomial::add(const Polynomial& other, std::int64_t times) {
  for (const auto& [factors, coefficient] : other.terms_) add_term(factors, coefficient * static_cast<ir::Bits>(times));
}

void Polynomial::add_product(std::vector<Value> factors, std::int64_t times) {
  std::ranges::sort(factors);
  add_term(factors, static_cast<ir::Bits>(times));
}

Polynomial Polynomial::take_multiples_of(Value factor) {
  Polynomial multiples(type_);
  std::erase_if(terms_, [&](const auto& term) {
    std::vector<Value> others = term.first;
    const auto found = std::ranges::find(others, factor);
    if (found == others.end()) return false;
    others.erase(found);
    multiples.add_term(others, term.second);
    return true;
  });
  return multiples;
}

Value Polynomial::emit(ir::Rewriter& out) const {
  Value sum = out.integer(type_, 0);
  // The terms that are known first come first, so that their sum can leave the loops of the others.
  std::vector<std::pair<std::vector<Value>, ir::Bits>> terms(terms_.begin(), terms_.end());
  std::ranges::stable_sort(terms, {}, [](const auto& term) { return term.first.empty() ? 0 : term.first.back(); });
  for (const auto& [factors, coefficient] : terms) {
    Value term = out.constant(type_, coefficient);
    for (const Value factor : factors) term = out.apply(Op::mul, out.mapped(factor), term);
    sum = out.apply(Op::add, sum, term);
  }
  return sum;
}

}  // namespace cubelet::passes
