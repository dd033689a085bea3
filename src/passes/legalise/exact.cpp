// Functions on floats that need no polynomial. All but `rsqrt` and `hypot` are exact.
#include "passes/legalise/floats.hpp"

namespace cubelet::passes::expansions {
namespace {

template <class T>
Of<T> round_of(const Of<T>& x) {
  // With 1/2 itself, the largest number below 1/2 would round up in the sum.
  return trunc(x + copysign(std::nextafter(T{0.5}, T{0}), x));
}

/// `rest` modulo `divisor`, both positive, if the quotient is below `2^quotient_bits`.
template <class T>
Of<T> division_step(const Of<T>& rest, const Of<T>& divisor) {
  const Of<T> quotient = -trunc(rest / divisor);  // Rounding may have made it one too large.
  const auto subtract = [&] {
    if (has_fast_fma()) return fma(quotient, divisor, rest);
    constexpr auto unit = typename Format<T>::Word{1} << Format<T>::precision / 2;
    const Of<T> leading = reinterpret<T>(bits_of(divisor) & ~(unit - 1));
    return rest + quotient * leading + quotient * (divisor - leading);
  };
  const Of<T> next = subtract();
  return select(next < 0, next + divisor, next);
}

template <class T>
int quotient_bits() {
  return has_fast_fma() ? Format<T>::precision - 2 : Format<T>::precision / 2 - 3;
}

/// `a` modulo `b`, of which neither is negative: long division, with as many bits a step as stay exact.
template <class T>
Of<T> long_division(const Of<T>& a, const Of<T>& b) {
  const double up = two_to(quotient_bits<T>()), down = 1 / up;
  const Mask valid = isfinite(a) & (b > 0);
  Of<T> rest = a;
  const auto is_too_far = [&](const Of<T>& divisor) { return valid & (a * down >= divisor); };
  if_ (is_too_far(b).any()) {
    Of<T> divisor = b;
    while_ (is_too_far(divisor).any()) divisor = select(is_too_far(divisor), divisor * up, divisor);
    while_ ((divisor > b).any()) {
      rest = division_step(rest, divisor);
      divisor = select(divisor > b, divisor * down, divisor);
    }
  }
  return select(valid, select(a < b, a, division_step(rest, b)), not_a_number);
}

/// The low bits of a tiny `b` are subnormal, and a device may flush them. So that is scaled up, and the rest with it.
template <class T>
Of<T> modulo(const Of<T>& a, const Of<T>& b) {
  const int steps = Format<T>::precision / quotient_bits<T>() + 1;
  const double scale = two_to(steps * quotient_bits<T>());
  const Mask is_tiny = b < Format<T>::smallest_normal * two_to(Format<T>::precision);
  const Of<T> divisor = select(is_tiny, b * scale, b);
  Of<T> rest = long_division(a, divisor);
  if_ (is_tiny.any()) {
    Of<T> scaled = rest;
    I32 step = 0;
    while_ (step < steps) {
      scaled = division_step<T>(scaled * two_to(quotient_bits<T>()), divisor);
      step += 1;
    }
    rest = select(is_tiny, scaled * (1 / scale), rest);
  }
  return rest;
}

template <class T>
Of<T> fmod_of(const Of<T>& x, const Of<T>& y) {
  return copysign(modulo(abs(x), abs(y)), x);
}

template <class T>
Of<T> remainder_of(const Of<T>& x, const Of<T>& y) {
  // What is left of an even number of divisors, from which a tie takes none or two more.
  const Of<T> b = abs(y);
  const Of<T> rest = modulo(abs(x), b + b);
  const Of<T> less_one = rest - b;
  const Of<T> nearest = select(rest + rest > b, select(less_one + less_one >= b, less_one - b, less_one), rest);
  return flip_sign(nearest, bits_of(x));
}

template <class T>
Of<T> ldexp_of(const Of<T>& x, const Of<std::int32_t>& exponent) {
  using F = Format<T>;
  constexpr int lowest = 1 - F::bias;
  const auto power = [](const Of<std::int32_t>& n) { return power_of_two<T>(Bits<T>(n + F::bias)); };
  Of<T> value = x;
  Of<std::int32_t> rest = exponent;
  if_ (((exponent < lowest) | (exponent > F::bias)).any()) {
    // A step down leaves enough for later that it rounds only what is going to vanish.
    for (int i = 0; i < 2; ++i) {
      const Of<std::int32_t> down = select(rest < lowest, Of<std::int32_t>(lowest + F::precision), 0);
      const Of<std::int32_t> step = select(rest > F::bias, F::bias, down);
      value *= power(step);
      rest -= step;
    }
    rest = clamp(rest, lowest, F::bias);
  }
  return value * power(rest);
}

template <class T>
Of<std::int32_t> ilogb_of(const Of<T>& x) {
  using F = Format<T>;
  using Exponent = Of<std::int32_t>;
  const Of<T> a = abs(x);
  const Mask subnormal = a < F::smallest_normal;
  const Exponent biased(bits_of<T>(select(subnormal, a * two_to(F::precision), a)) >> F::fraction_bits);
  const Exponent exponent = biased - select(subnormal, Exponent(F::bias + F::precision), F::bias);
  return select(a > 0, select(isinf(x), INT32_MAX, exponent), INT32_MIN);
}

template <class T>
Of<T> rsqrt_of(const Of<T>& x) {
  return 1 / sqrt(x);
}

template <class T>
Of<T> hypot_of(const Of<T>& x, const Of<T>& y) {
  using F = Format<T>;
  Of<T> sum = mad(x, x, y * y);
  if (is_fast_math()) return sqrt(sum);
  Of<T> factor = 1;
  const Mask rare = (!is_positive_normal(sum)) | (sum < F::smallest_normal * two_to(F::precision));
  if_ (rare.any()) {
    const double shrink = pick<T>(0x1p-70, 0x1p-560), grow = pick<T>(0x1p100, 0x1p800);
    const Of<T> scale = select(rare, select(sum > 1, Of<T>(shrink), grow), 1);
    const Of<T> a = x * scale, b = y * scale;
    sum = select(isinf(x) | isinf(y), infinity, mad(a, a, b * b));
    factor = 1 / scale;
  }
  return sqrt(sum) * factor;
}

template <class T>
Expansion find(Op op) {
  switch (op) {
    case Op::round:
      return expansion<round_of<T>>;
    case Op::fmod:
      return expansion<fmod_of<T>>;
    case Op::remainder:
      return expansion<remainder_of<T>>;
    case Op::nextafter:
      return expansion<next_after<T, typename Format<T>::Word>>;
    case Op::ldexp:
      return expansion<ldexp_of<T>>;
    case Op::ilogb:
      return expansion<ilogb_of<T>>;
    case Op::rsqrt:
      return expansion<rsqrt_of<T>>;
    case Op::hypot:
      return expansion<hypot_of<T>>;
    default:
      return nullptr;
  }
}

}  // namespace

Expansion exact(Op op, Elem elem) { return elem == Elem::f32 ? find<float>(op) : find<double>(op); }

}  // namespace cubelet::passes::expansions
