// Exponentials and hyperbolic functions. Each writes its argument as n ln 2 + r with |r| <= ln 2 / 2, takes a
// polynomial of r, and scales by 2^n.
#include <numbers>

#include "passes/legalise/extended.hpp"

namespace cubelet::passes::expansions {
namespace {

using std::numbers::log2e;

/// Powers of 2 beyond these are 0 and infinite, even when halved.
template <class T>
constexpr double lowest_power = -(Format<T>::bias + Format<T>::precision + 1);
template <class T>
constexpr double highest_power = Format<T>::bias + 3;

/// `x - n * (parts[0] + parts[1])`. The first product is exact.
template <class T>
Of<T> reduce(const Of<T>& x, const Of<T>& n, std::span<const double> parts) {
  return parts.empty() ? x - n : mad(n, -parts[1], mad(n, -parts[0], x));
}

struct Base {
  double log2;                         ///< Of the base.
  std::span<const double> log_of_2;    ///< To this base, in parts. None for base 2.
  std::span<const double> polynomial;  ///< P in base^r = 1 + r P(r).
};

/// `base^x * 2^shift`.
template <class T>
Of<T> raise(const Base& base, const Of<T>& x, int shift = 0) {
  constexpr int bias = Format<T>::bias;
  // With fast maths one factor scales, so subnormal results are 0 and the last half of a binade is infinite.
  const bool fast = is_fast_math();
  const double low = fast ? -bias - shift : lowest_power<T>, high = fast ? bias + 1 - shift : highest_power<T>;
  const Of<T> clamped = between(x, low / base.log2, high / base.log2);
  const Rounded<T> n = nearest(clamped, base.log2, (fast ? bias : 2 * bias) + shift);
  const Of<T> r = reduce(clamped, n.value, base.log_of_2);
  const Of<T> power = mad(r, polynomial(r, base.polynomial), 1);
  return fast ? power * power_of_two<T>(n.bits) : scale_by(power, n.bits);
}

template <class T>
constexpr Base base_e = {log2e, Coefficients<T>::ln_2, Coefficients<T>::exp};

template <class T>
Of<T> exp_of(const Of<T>& x) {
  return raise(base_e<T>, x);
}

template <class T>
Of<T> exp2_of(const Of<T>& x) {
  return raise({1, {}, Coefficients<T>::exp2}, x);
}

template <class T>
Of<T> exp10_of(const Of<T>& x) {
  return raise({std::numbers::ln10 * log2e, Coefficients<T>::log10_2, Coefficients<T>::exp10}, x);
}

template <class T>
Of<T> reduced_expm1(const Of<T>& r) {
  return mad(r * r, polynomial(r, Coefficients<T>::expm1), r);
}

/// `expm1(x) * 2^shift`, where `2^shift * exp(x)` is a normal number.
template <class T>
Of<T> moderate_expm1(const Of<T>& x, int shift) {
  const Rounded<T> n = nearest(x, log2e, Format<T>::bias + shift);
  const Of<T> scale = power_of_two<T>(n.bits);
  return mad(reduced_expm1(reduce(x, n.value, Coefficients<T>::ln_2)), scale, scale - two_to(shift));
}

template <class T>
Of<T> expm1_of(const Of<T>& x) {
  // Halved, since 2^n may overflow where the result does not. That would cost a subnormal its last bit.
  const Of<T> half = moderate_expm1(between(x, -40, pick<T>(89, 710)), -1);
  return select(abs(x) < two_to(-Format<T>::precision), x, half + half);
}

template <class T>
Of<T> tanh_of(const Of<T>& x) {
  const Of<T> a = at_most(abs(x), pick<T>(10, 20));
  const Of<T> excess = moderate_expm1(a + a, 0);
  return with_sign_of(x, excess / (excess + 2));
}

template <class T>
Of<T> cosh_of(const Of<T>& x) {
  const Of<T> half = raise(base_e<T>, abs(x), -1);
  return half + 0.25 / half;
}

template <class T>
Of<T> sinh_of(const Of<T>& x) {
  const Of<T> a = abs(x);
  const Of<T> half = raise(base_e<T>, a, -1);
  const Of<T> small = odd_polynomial(a, a * a, Coefficients<T>::sinh);
  return with_sign_of(x, select(a < 2, small, half - 0.25 / half));
}

template <class T>
Expansion find(Op op) {
  switch (op) {
    case Op::exp:
      return expansion<exp_of<T>>;
    case Op::exp2:
      return expansion<exp2_of<T>>;
    case Op::exp10:
      return expansion<exp10_of<T>>;
    case Op::expm1:
      return expansion<expm1_of<T>>;
    case Op::sinh:
      return expansion<sinh_of<T>>;
    case Op::cosh:
      return expansion<cosh_of<T>>;
    case Op::tanh:
      return expansion<tanh_of<T>>;
    default:
      return nullptr;
  }
}

}  // namespace

template <class T>
Exponential<T> extended_exp(const Pair<T>& x) {
  const Of<T> high = between(x.high, lowest_power<T> / log2e, highest_power<T> / log2e);
  const Of<T> low = select(high == x.high, x.low, 0);
  const Rounded<T> n = nearest(high, log2e, 2 * Format<T>::bias);
  const Of<T> leading = mad(n.value, -Coefficients<T>::ln_2[0], high);
  return {reduced_expm1(leading + mad(n.value, -Coefficients<T>::ln_2[1], low)), n.bits};
}
template Exponential<float> extended_exp(const Pair<float>& x);
template Exponential<double> extended_exp(const Pair<double>& x);

Expansion exponential(Op op, Elem elem) { return elem == Elem::f32 ? find<float>(op) : find<double>(op); }

}  // namespace cubelet::passes::expansions
