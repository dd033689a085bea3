// Numbers as sums of two floats, for the few steps that need more precision than the result has, and the exponential
// and the logarithm that the other functions are built on.
#pragma once

#include "passes/legalise/floats.hpp"

namespace cubelet::passes::expansions {

/// `high + low`, of which `low` is much the smaller.
template <class T>
struct Pair {
  Of<T> high, low;

  Of<T> rounded() const { return high + low; }
  Pair operator-() const { return {-high, -low}; }
};

/// Exact if `a` is 0 or no smaller than `b`.
template <class T>
Pair<T> ordered_sum(const Of<T>& a, const Of<T>& b) {
  const Of<T> sum = a + b;
  return {sum, b - (sum - a)};
}

template <class T>
Pair<T> exact_sum(const Of<T>& a, const Of<T>& b) {
  const Of<T> sum = a + b;
  const Of<T> from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

/// Two parts that are short enough for their products to be exact.
template <class T>
Pair<T> halves(const Of<T>& x) {
  constexpr auto unit = typename Format<T>::Word{1} << (Format<T>::precision + 1) / 2;
  const Of<T> high = reinterpret<T>((bits_of(x) + unit / 2) & ~(unit - 1));
  return {high, x - high};
}

template <class T>
Pair<T> exact_product(const Of<T>& a, const Of<T>& b) {
  if (has_fast_fma()) {
    const Of<T> product = fma(a, b, 0);  // A plain product might be fused into the sums that use it.
    return {product, fma(a, b, -product)};
  }
  const Pair<T> x = halves(a), y = halves(b);
  const Of<T> product = a * b;
  return {product, x.high * y.high - product + x.high * y.low + x.low * y.high + x.low * y.low};
}

template <class T>
Pair<T> operator+(const Pair<T>& a, const Pair<T>& b) {
  const Pair<T> sum = exact_sum(a.high, b.high);
  return ordered_sum(sum.high, sum.low + (a.low + b.low));
}

template <class T>
Pair<T> operator*(const Pair<T>& a, const Pair<T>& b) {
  const Pair<T> product = exact_product(a.high, b.high);
  return {product.high, mad(a.high, b.low, mad(a.low, b.high, product.low))};
}

template <class T>
Pair<T> operator/(const Pair<T>& a, const Pair<T>& b) {
  const Of<T> inverse = 1 / b.high;
  const Of<T> quotient = a.high * inverse;
  const Pair<T> back = exact_product(quotient, b.high);
  return {quotient, ((a.high - back.high) + (a.low - mad(quotient, b.low, back.low))) * inverse};
}

template <class T>
Pair<T> choose(const Mask& condition, const Pair<T>& a, const Pair<T>& b) {
  return {select(condition, a.high, b.high), select(condition, a.low, b.low)};
}

/// `x * 2^n`, given `n + 2 * bias` in the low bits. It takes two factors to reach subnormals and infinity.
template <class T>
Of<T> scale_by(const Of<T>& x, const Bits<T>& twice_biased) {
  const Of<T> first = power_of_two<T>(twice_biased >> 1);
  return x * first * reinterpret<T>((twice_biased << Format<T>::fraction_bits) - bits_of(first));
}

/// `(1 + excess) * 2^n`.
template <class T>
struct Exponential {
  Of<T> excess;
  Bits<T> twice_biased;  ///< For `scale_by`.

  Of<T> rounded() const { return scale_by(excess + 1, twice_biased); }
};

/// For any `x.high`. Where the result overflows or vanishes, `x.low` does not matter.
template <class T>
Exponential<T> extended_exp(const Pair<T>& x);

/// Has 8 bits more than `T`, for a finite `x` above 0.
template <class T>
Pair<T> extended_log(const Of<T>& x);

}  // namespace cubelet::passes::expansions
