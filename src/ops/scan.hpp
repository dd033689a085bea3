#pragma once

#include "ops/call.hpp"

namespace cubelet::library {

struct ScanRule {
  bool multiplies = false, is_inclusive = false;

  bool operator==(const ScanRule&) const = default;

  template <class T>
  Var<T> identity() const {
    return multiplies ? 1 : 0;
  }
  template <class T>
  Var<T> operator()(const Var<T>& a, const Var<T>& b) const {
    return multiplies ? a * b : a + b;
  }

  /// Gives `carry` with what the plane's units before this one have, and adds to it what all have.
  template <class T>
  Var<T> before_in_plane(const Var<T>& mine, Var<T>& carry) const {
    const Var<T> start = carry, others = multiplies ? plane::exclusive_product(mine) : plane::exclusive_sum(mine);
    carry = (*this)(start, plane::broadcast((*this)(others, mine), plane_dim() - 1));
    return (*this)(start, others);
  }
};

/// Along lines that are not empty. `out` may be `x`.
void scan_lines(const Call& call, ScanRule rule, const AnyBuffer& x, const AnyBuffer& out);

}  // namespace cubelet::library
