#include "ir/fold.hpp"

#include <bit>
#include <climits>
#include <cmath>

namespace cubelet::ir::fold {
namespace {

constexpr Bits sign_bit(Elem elem) { return Bits{1} << (bits_of(elem) - 1); }

/// A double has over twice the precision of the narrower floats, so rounding its sum, product, quotient or square root
/// a second time gives what one rounding would.
template <class Function>
Bits as_double(Elem elem, Bits a, Bits b, Function function) {
  return from_double(elem, function(to_double(elem, a), to_double(elem, b)));
}

/// Evaluates in more precision than the result has.
template <class Function>
Bits precisely(Elem elem, Bits a, Bits b, Function function) {
  if (elem != Elem::f64) return as_double(elem, a, b, function);
  const long double x = to_double(elem, a), y = to_double(elem, b);
  return from_double(elem, static_cast<double>(function(x, y)));
}

template <class Function>
Bits arithmetic(Elem elem, Bits a, Bits b, Function function) {
  return is_float(elem) ? as_double(elem, a, b, function) : function(a, b) & all_ones(elem);
}

template <class Function>
Bits compare(Elem elem, Bits a, Bits b, Function function) {
  if (is_float(elem)) return function(to_double(elem, a), to_double(elem, b));
  return is_signed(elem) ? function(to_integer(elem, a), to_integer(elem, b)) : function(a, b);
}

bool is_nan(Elem elem, Bits a) { return is_float(elem) && std::isnan(to_double(elem, a)); }

Bits saturate(Elem to, double value) {
  if (std::isnan(value)) return 0;
  const double limit = std::ldexp(1.0, bits_of(to) - (is_signed(to) ? 1 : 0));
  if (is_unsigned(to)) return value >= limit ? all_ones(to) : value <= 0 ? 0 : static_cast<Bits>(value);
  if (value >= limit) return all_ones(to) >> 1;
  return value <= -limit ? sign_bit(to) : from_integer(to, static_cast<std::int64_t>(value));
}

Bits integer_to_float(Elem to, Elem from, Bits a) {
  const bool negative = is_signed(from) && to_integer(from, a) < 0;
  Bits magnitude = negative ? 0 - static_cast<Bits>(to_integer(from, a)) : a;
  // Bits that a double cannot hold leave a mark, so that the second rounding sees no false tie.
  if (to != Elem::f64 && magnitude >> 53 != 0 && (magnitude & 0x7ff) != 0)
    magnitude = (magnitude & ~Bits{0x7ff}) | 0x800;
  const auto value = static_cast<double>(magnitude);
  return from_double(to, negative ? -value : value);
}

/// a * b + c, rounded to odd, so that rounding it again to a narrow float is as good as rounding once.
double narrow_fma(double a, double b, double c) {
  const double product = a * b;  // Exact.
  const double sum = product + c;
  const double part = sum - product;
  const double error = (product - (sum - part)) + (c - part);
  if (!std::isfinite(sum) || error == 0 || (std::bit_cast<Bits>(sum) & 1) != 0) return sum;
  return std::nextafter(sum, error > 0 ? HUGE_VAL : -HUGE_VAL);
}

}  // namespace

#define CUBELET_FOLD(name)                                                                                          \
  Bits name([[maybe_unused]] Elem to, [[maybe_unused]] Elem from, [[maybe_unused]] Bits a, [[maybe_unused]] Bits b, \
            [[maybe_unused]] Bits c)

CUBELET_FOLD(add) {
  return arithmetic(to, a, b, [](auto x, auto y) { return x + y; });
}
CUBELET_FOLD(sub) {
  return arithmetic(to, a, b, [](auto x, auto y) { return x - y; });
}
CUBELET_FOLD(mul) {
  return arithmetic(to, a, b, [](auto x, auto y) { return x * y; });
}
CUBELET_FOLD(neg) { return is_float(to) ? a ^ sign_bit(to) : (0 - a) & all_ones(to); }

CUBELET_FOLD(div) {
  if (is_float(to)) return as_double(to, a, b, [](double x, double y) { return x / y; });
  if (b == 0) return 0;
  if (is_unsigned(to)) return a / b;
  return b == all_ones(to) ? neg(to, to, a, 0, 0) : from_integer(to, to_integer(to, a) / to_integer(to, b));
}

CUBELET_FOLD(rem) {
  if (b == 0) return 0;
  if (is_unsigned(to)) return a % b;
  return b == all_ones(to) ? 0 : from_integer(to, to_integer(to, a) % to_integer(to, b));
}

CUBELET_FOLD(abs) { return !is_unsigned(to) && (a & sign_bit(to)) != 0 ? neg(to, to, a, 0, 0) : a; }
CUBELET_FOLD(min) { return is_nan(to, a) || lt(to, to, b, a, 0) != 0 ? b : a; }
CUBELET_FOLD(max) { return is_nan(to, a) || lt(to, to, a, b, 0) != 0 ? b : a; }

CUBELET_FOLD(fma) {
  const double x = to_double(to, a), y = to_double(to, b), z = to_double(to, c);
  return from_double(to, to == Elem::f64 ? std::fma(x, y, z) : narrow_fma(x, y, z));
}

CUBELET_FOLD(mul_high) {
  __extension__ using Wide = unsigned __int128;
  const auto extend = [&](Bits x) { return is_signed(to) ? static_cast<Wide>(to_integer(to, x)) : Wide{x}; };
  return static_cast<Bits>(extend(a) * extend(b) >> bits_of(to)) & all_ones(to);
}

CUBELET_FOLD(bit_and) { return a & b; }
CUBELET_FOLD(bit_or) { return a | b; }
CUBELET_FOLD(bit_xor) { return a ^ b; }
CUBELET_FOLD(bit_not) { return ~a & all_ones(to); }
CUBELET_FOLD(shift_left) { return a << (b % bits_of(to)) & all_ones(to); }
CUBELET_FOLD(shift_right) {
  const Bits count = b % bits_of(to);
  return is_signed(to) ? from_integer(to, to_integer(to, a) >> count) : a >> count;
}
CUBELET_FOLD(popcount) { return std::popcount(a); }
CUBELET_FOLD(leading_zeros) { return std::countl_zero(a) - (64 - bits_of(to)); }
CUBELET_FOLD(trailing_zeros) { return a == 0 ? bits_of(to) : std::countr_zero(a); }
CUBELET_FOLD(reverse_bits) {
  Bits reversed = 0;
  for (int bit = 0; bit < bits_of(to); ++bit) reversed = reversed << 1 | (a >> bit & 1);
  return reversed;
}

CUBELET_FOLD(eq) {
  return compare(from, a, b, [](auto x, auto y) { return x == y; });
}
CUBELET_FOLD(ne) {
  return compare(from, a, b, [](auto x, auto y) { return x != y; });
}
CUBELET_FOLD(lt) {
  return compare(from, a, b, [](auto x, auto y) { return x < y; });
}
CUBELET_FOLD(le) {
  return compare(from, a, b, [](auto x, auto y) { return x <= y; });
}
CUBELET_FOLD(in_range) { return a < b; }
CUBELET_FOLD(select) { return a != 0 ? b : c; }
CUBELET_FOLD(bitcast) { return a; }

CUBELET_FOLD(convert) {
  if (to == from) return a;
  if (to == Elem::boolean) return is_float(from) ? to_double(from, a) != 0 : a != 0;
  if (is_float(from)) return is_float(to) ? from_double(to, to_double(from, a)) : saturate(to, to_double(from, a));
  return is_float(to) ? integer_to_float(to, from, a) : from_integer(to, to_integer(from, a));
}

CUBELET_FOLD(copysign) { return (a & ~sign_bit(to)) | (b & sign_bit(to)); }

CUBELET_FOLD(nextafter) {
  const double x = to_double(to, a), y = to_double(to, b);
  if (std::isnan(x) || std::isnan(y)) return from_double(to, x + y);
  if (x == y) return b;
  if (x == 0) return (b & sign_bit(to)) | 1;
  return (x < y) == (x > 0) ? a + 1 : a - 1;
}

CUBELET_FOLD(ldexp) {
  return from_double(to, std::ldexp(to_double(to, a), static_cast<int>(to_integer(Elem::i32, b))));
}

CUBELET_FOLD(ilogb) {
  const double x = to_double(from, a);
  return from_integer(to, x == 0 || std::isnan(x) ? INT_MIN : std::isinf(x) ? INT_MAX : std::ilogb(x));
}

#define CUBELET_FOLD_BY(evaluate, name, expression)                                        \
  CUBELET_FOLD(name) {                                                                     \
    return evaluate(to, a, b, [](auto x, [[maybe_unused]] auto y) { return expression; }); \
  }
#define CUBELET_FOLD_EXACT(name) CUBELET_FOLD_BY(as_double, name, std::name(x))
#define CUBELET_FOLD_MATH(name) CUBELET_FOLD_BY(precisely, name, std::name(x))

CUBELET_FOLD_EXACT(sqrt)
CUBELET_FOLD_EXACT(floor)
CUBELET_FOLD_EXACT(ceil)
CUBELET_FOLD_EXACT(trunc)
CUBELET_FOLD_EXACT(round)
CUBELET_FOLD_EXACT(rint)
CUBELET_FOLD_BY(as_double, fmod, std::fmod(x, y))
CUBELET_FOLD_BY(as_double, remainder, std::remainder(x, y))

CUBELET_FOLD_BY(precisely, rsqrt, 1 / std::sqrt(x))
CUBELET_FOLD_BY(precisely, exp10, std::pow(decltype(x){10}, x))
CUBELET_FOLD_BY(precisely, pow, std::pow(x, y))
CUBELET_FOLD_BY(precisely, atan2, std::atan2(x, y))
CUBELET_FOLD_BY(precisely, hypot, std::hypot(x, y))
CUBELET_FOLD_MATH(cbrt)
CUBELET_FOLD_MATH(exp)
CUBELET_FOLD_MATH(exp2)
CUBELET_FOLD_MATH(expm1)
CUBELET_FOLD_MATH(log)
CUBELET_FOLD_MATH(log2)
CUBELET_FOLD_MATH(log10)
CUBELET_FOLD_MATH(log1p)
CUBELET_FOLD_MATH(sin)
CUBELET_FOLD_MATH(cos)
CUBELET_FOLD_MATH(tan)
CUBELET_FOLD_MATH(asin)
CUBELET_FOLD_MATH(acos)
CUBELET_FOLD_MATH(atan)
CUBELET_FOLD_MATH(sinh)
CUBELET_FOLD_MATH(cosh)
CUBELET_FOLD_MATH(tanh)
CUBELET_FOLD_MATH(asinh)
CUBELET_FOLD_MATH(acosh)
CUBELET_FOLD_MATH(atanh)
CUBELET_FOLD_MATH(erf)
CUBELET_FOLD_MATH(erfc)
CUBELET_FOLD_MATH(tgamma)

CUBELET_FOLD(lgamma) {
  int sign = 0;  // std::lgamma writes its sign to a global, which threads would share.
  return from_double(to, static_cast<double>(::lgammal_r(to_double(to, a), &sign)));
}

}  // namespace cubelet::ir::fold
