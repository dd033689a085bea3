// An integer of a kernel as a sum of products. Like the kernel's arithmetic, the coefficients wrap.
#pragma once

#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"

namespace cubelet::passes {

class Polynomial {
 public:
  /// What is no sum, difference or product, or lies too deep, is a factor.
  Polynomial(const ir::Kernel& kernel, ir::Value value) : Polynomial(kernel, value, 0) {}

  void add(const Polynomial& other, std::int64_t times);
  void add_product(std::vector<ir::Value> factors, std::int64_t times);
  /// Takes out the terms that have this factor, and gives them with one less of it.
  Polynomial take_multiples_of(ir::Value factor);
  ir::Value emit(ir::Rewriter& out) const;

  template <class Test>
  bool all_factors(Test test) const {
    return std::ranges::all_of(terms_, [&](const auto& term) { return std::ranges::all_of(term.first, test); });
  }
  /// 1 or -1 if the terms with such a factor all have that sign. Otherwise, or if there are none, 0.
  template <class Test>
  int sign_with(Test test) const {
    bool has_sign[2] = {};
    for (const auto& [factors, coefficient] : terms_) {
      if (std::ranges::any_of(factors, test)) has_sign[as_signed(coefficient) > 0 ? 1 : 0] = true;
    }
    return has_sign[0] == has_sign[1] ? 0 : has_sign[1] ? 1 : -1;
  }
  std::int64_t constant_term() const { return terms_.contains({}) ? as_signed(terms_.at({})) : 0; }
  bool is(ir::Bits number) const { return terms_ == (number == 0 ? Terms{} : Terms{{{}, number}}); }
  bool operator==(const Polynomial&) const = default;

 private:
  /// By the factors, in rising order. No coefficient is 0.
  using Terms = std::map<std::vector<ir::Value>, ir::Bits>;

  explicit Polynomial(ir::Type type) : type_(type) {}
  Polynomial(const ir::Kernel& kernel, ir::Value value, int depth);
  std::int64_t as_signed(ir::Bits bits) const { return ir::to_integer(ir::signed_of_size(ir::size_of(type_)), bits); }
  void add_term(const std::vector<ir::Value>& factors, ir::Bits coefficient);

  ir::Type type_;
  Terms terms_;
};

}  // namespace cubelet::passes
