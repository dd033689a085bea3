// Logarithms, and what is built on them or shares their first step: writing x as 2^k (1 + f), with 1 + f between
// sqrt(1/2) and sqrt(2).
#include <numbers>

#include "passes/legalise/extended.hpp"

namespace cubelet::passes::expansions {
namespace {

using std::numbers::ln2;

template <class T>
struct Decomposed {
  Of<T> k, f;
};

template <class T>
Decomposed<T> decompose_normal(const Of<T>& x) {
  using F = Format<T>;
  constexpr auto start = F::bits(std::numbers::sqrt2 / 2);
  const Bits<T> moved = bits_of(x) - start;
  const Of<T> f = reinterpret<T>((moved & F::fraction_mask) + start) - 1;
  if constexpr (sizeof(T) == 4) {
    return {Of<T>(reinterpret<typename F::Signed>(moved) >> F::fraction_bits), f};
  }
  // Most vector units can neither shift signed 64-bit integers nor convert them.
  const Bits<T> biased = (moved + F::bits(1)) >> F::fraction_bits;
  return {reinterpret<T>(biased | F::bits(F::rounder)) - (F::rounder + F::bias), f};
}

/// The logarithm of an `x` that is not both finite and above 0.
template <class T>
Of<T> special_log(const Of<T>& x) {
  return select(x == 0, -infinity, select(x < 0, not_a_number, x));
}

/// Where the logarithm is infinite or NaN, so is `k`, and `f` is finite.
template <class T>
Decomposed<T> decompose(const Of<T>& x) {
  Decomposed<T> parts = decompose_normal(x);
  if (is_fast_math()) return parts;
  const Mask rare = !is_positive_normal(x);
  if_ (rare.any()) {
    const Of<T> raised = x * two_to(Format<T>::precision);
    const Decomposed<T> subnormal = decompose_normal(raised);
    const Of<T> k = select(is_positive_normal(raised), subnormal.k - Format<T>::precision, special_log(x));
    parts.k = select(rare, k, parts.k);
    parts.f = select(rare, subnormal.f, parts.f);
  }
  return parts;
}

Of<float> reduced_log1p(const Of<float>& f) { return mad(f * f, polynomial(f, Coefficients<float>::log1p), f); }

Of<double> reduced_log1p(const Of<double>& f) {
  const Of<double> s = f / (f + 2);  // 2 s is f - s f.
  const Of<double> square = s * s;
  return mad(s, mad(square, polynomial(square, Coefficients<double>::log_ratio), -f), f);
}

template <class T>
Of<T> log_of(const Of<T>& x) {
  const auto [k, f] = decompose(x);
  return mad(k, ln2, reduced_log1p(f));
}

template <class T>
Of<T> log2_of(const Of<T>& x) {
  const auto [k, f] = decompose(x);
  return mad(reduced_log1p(f), std::numbers::log2e, k);
}

template <class T>
Of<T> log10_of(const Of<T>& x) {
  const auto [k, f] = decompose(x);
  const auto& parts = Coefficients<T>::log10_2;
  return mad(k, parts[0], mad(reduced_log1p(f), std::numbers::log10e, k * parts[1]));
}

template <class T>
Of<T> log1p_of(const Of<T>& x) {
  using F = Format<T>;
  // k comes from the rounded 1 + x, and f from x itself: f = x / 2^k + (1 / 2^k - 1). 4 / 2^k is never subnormal.
  const Of<T> sum = x + 1;
  const Bits<T> exponent = (bits_of(sum) - F::bits(std::numbers::sqrt2 / 2)) & ~F::fraction_mask;
  const Of<T> f = reinterpret<T>(bits_of(x) - exponent) + mad(reinterpret<T>(F::bits(4) - exponent), 0.25, -1);
  Of<T> result = mad(decompose_normal(sum).k, ln2, reduced_log1p(f));
  if (is_fast_math()) return result;
  const Mask rare = !is_positive_normal(sum);
  if_ (rare.any()) result = select(rare, special_log(sum), result);
  return select(x == 0, x, result);
}

/// `log1p(argument)`, which is what asinh and acosh are, or `log(2 a)` where `a` is so large that 1 is lost beside it.
template <class T>
Of<T> inverse_hyperbolic(const Of<T>& a, const Of<T>& argument) {
  const Mask large = a > two_to(Format<T>::precision / 2 + 1);
  return log1p_of<T>(select(large, a - 1, argument)) + select(large, Of<T>(ln2), 0);
}

template <class T>
Of<T> asinh_of(const Of<T>& x) {
  const Of<T> a = abs(x);
  return with_sign_of(x, inverse_hyperbolic(a, mad(a, a / (sqrt(mad(a, a, 1)) + 1), a)));
}

template <class T>
Of<T> acosh_of(const Of<T>& x) {
  const Of<T> excess = select(x < 1, not_a_number, x - 1);
  return inverse_hyperbolic(x, excess + sqrt(mad(excess, excess, excess + excess)));
}

template <class T>
Of<T> atanh_of(const Of<T>& x) {
  const Of<T> a = abs(x);
  return with_sign_of(x, log1p_of((a + a) / (1 - a)) * 0.5);
}

/// `magnitude`, which is `|x|^y` for ordinary arguments, with the sign and the special cases.
template <class T>
Of<T> special_pow(const Of<T>& x, const Of<T>& y, const Mask& y_is_huge, const Of<T>& magnitude) {
  const Of<T> a = abs(x);
  const Of<T> extreme = select((a > 1) == (y > 0), Of<T>(infinity), 0);
  const Of<T> positive = select(a == 1, 1, select((a == 0) | isinf(x) | y_is_huge, extreme, magnitude));
  const Mask whole = trunc(y) == y;
  const Of<T> half = y * 0.5;
  const Of<T> result = select(whole & (trunc(half) != half), copysign(positive, x), positive);
  const Mask invalid = isnan(x) | isnan(y) | ((x < 0) & isfinite(x) & !whole);
  return select((x == 1) | (y == 0), 1, select(invalid, not_a_number, select(y == 1, x, result)));
}

template <class T>
Of<T> pow_of(const Of<T>& x, const Of<T>& y) {
  const Pair<T> logarithm = extended_log(abs(x));
  const Pair<T> product = exact_product(y, logarithm.high);
  Of<T> result = extended_exp<T>({product.high, mad(y, logarithm.low, product.low)}).rounded();
  // From here on, every power but those of 1 overflows or vanishes.
  const Mask y_is_huge = !(abs(y) < two_to(Format<T>::precision + 12));
  if_ ((y_is_huge | (y == 1) | !is_positive_normal(x)).any()) result = special_pow(x, y, y_is_huge, result);
  return result;
}

template <class T>
Of<T> cbrt_of(const Of<T>& x) {
  const auto [k, f] = decompose(abs(x));
  const Rounded<T> third = nearest(k, 1.0 / 3, Format<T>::bias);
  const Of<T> rest = mad(third.value, -3, k);
  const auto by_rest = [&](double above) { return select(rest == 0, 1, select(rest > 0, Of<T>(above), 1 / above)); };
  // One step of Newton's method, with the inverse root standing in for the division.
  const Of<T> cube = (f + 1) * by_rest(2);
  const Of<T> inverse = polynomial(f, Coefficients<T>::inverse_cbrt) * by_rest(1 / std::cbrt(2.0));
  const Of<T> inverse_square = inverse * inverse;
  const Of<T> guess = cube * inverse_square;
  const Of<T> root = mad(mad(guess * guess, guess, -cube), inverse_square * (-1.0 / 3), guess);
  return select(isfinite(x) & (x != 0), with_sign_of(x, root * power_of_two<T>(third.bits)), x);
}

template <class T>
Expansion find(Op op) {
  switch (op) {
    case Op::log:
      return expansion<log_of<T>>;
    case Op::log2:
      return expansion<log2_of<T>>;
    case Op::log10:
      return expansion<log10_of<T>>;
    case Op::log1p:
      return expansion<log1p_of<T>>;
    case Op::asinh:
      return expansion<asinh_of<T>>;
    case Op::acosh:
      return expansion<acosh_of<T>>;
    case Op::atanh:
      return expansion<atanh_of<T>>;
    case Op::pow:
      return expansion<pow_of<T>>;
    case Op::cbrt:
      return expansion<cbrt_of<T>>;
    default:
      return nullptr;
  }
}

}  // namespace

template <class T>
Pair<T> extended_log(const Of<T>& x) {
  using C = Coefficients<T>;
  const auto [k, f] = decompose(x);
  // log(1 + f) = 2 s + 2 s^3 / 3 + ..., where s = f / (2 + f). `s_low` is what rounding took from s.
  const Of<T> inverse = 1 / (f + 2);
  const Of<T> s = f * inverse;
  const Of<T> twice_s = s + s;
  const Pair<T> s_times_f = exact_product(s, f);
  const Of<T> s_low = (f - twice_s - s_times_f.high - s_times_f.low) * inverse;

  const Pair<T> square = exact_product(s, s);
  const Pair<T> cube = exact_product(square.high, s);
  const Of<T> tail = mad(square.high, polynomial(square.high, C::log_ratio_tail), C::two_thirds[1]);
  const Pair<T> series = Pair<T>{cube.high, mad(square.low, s, cube.low)} * Pair<T>{C::two_thirds[0], tail};
  const Of<T> slope = mad(mad(square.high, 2, 2), square.high, 2);

  const Pair<T> fraction = ordered_sum(twice_s, series.high);
  const Pair<T> sum = ordered_sum(k * C::ln_2[0], fraction.high);
  return ordered_sum(sum.high, mad(k, C::ln_2[1], mad(s_low, slope, fraction.low + sum.low) + series.low));
}
template Pair<float> extended_log(const Of<float>& x);
template Pair<double> extended_log(const Of<double>& x);

Expansion logarithmic(Op op, Elem elem) { return elem == Elem::f32 ? find<float>(op) : find<double>(op); }

}  // namespace cubelet::passes::expansions
