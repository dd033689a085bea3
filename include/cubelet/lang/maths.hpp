// C's maths functions, for f16, bf16, float and double and vectors of them. Each has C's special cases, and is exact
// where C's is and within 4 ULP otherwise.
#pragma once

#include <cubelet/lang/functions.hpp>

namespace cubelet {

#define CUBELET_FLOAT_UNARY(name) CUBELET_UNARY(name, detail::is_float<S>, "a float")
#define CUBELET_FLOAT_BINARY(name) CUBELET_BINARY(name, detail::is_float<S>, "floats")
CUBELET_FLOAT_UNARY(sqrt)
/// `1 / sqrt(x)`.
CUBELET_FLOAT_UNARY(rsqrt)
CUBELET_FLOAT_UNARY(cbrt)
CUBELET_FLOAT_UNARY(exp)
CUBELET_FLOAT_UNARY(exp2)
CUBELET_FLOAT_UNARY(exp10)
CUBELET_FLOAT_UNARY(expm1)
CUBELET_FLOAT_UNARY(log)
CUBELET_FLOAT_UNARY(log2)
CUBELET_FLOAT_UNARY(log10)
CUBELET_FLOAT_UNARY(log1p)
CUBELET_FLOAT_UNARY(sin)
CUBELET_FLOAT_UNARY(cos)
CUBELET_FLOAT_UNARY(tan)
CUBELET_FLOAT_UNARY(asin)
CUBELET_FLOAT_UNARY(acos)
CUBELET_FLOAT_UNARY(atan)
CUBELET_FLOAT_UNARY(sinh)
CUBELET_FLOAT_UNARY(cosh)
CUBELET_FLOAT_UNARY(tanh)
CUBELET_FLOAT_UNARY(asinh)
CUBELET_FLOAT_UNARY(acosh)
CUBELET_FLOAT_UNARY(atanh)
CUBELET_FLOAT_UNARY(erf)
CUBELET_FLOAT_UNARY(erfc)
CUBELET_FLOAT_UNARY(tgamma)
CUBELET_FLOAT_UNARY(lgamma)
CUBELET_FLOAT_UNARY(floor)
CUBELET_FLOAT_UNARY(ceil)
CUBELET_FLOAT_UNARY(trunc)
/// To the nearest integer, ties away from zero.
CUBELET_FLOAT_UNARY(round)
/// To the nearest integer, ties to even.
CUBELET_FLOAT_UNARY(rint)
CUBELET_FLOAT_BINARY(pow)
CUBELET_FLOAT_BINARY(atan2)
CUBELET_FLOAT_BINARY(hypot)
CUBELET_FLOAT_BINARY(fmod)
CUBELET_FLOAT_BINARY(remainder)
CUBELET_FLOAT_BINARY(copysign)
CUBELET_FLOAT_BINARY(nextafter)
#undef CUBELET_FLOAT_UNARY
#undef CUBELET_FLOAT_BINARY
#undef CUBELET_UNARY
#undef CUBELET_BINARY

/// `a * b + c`, rounded once.
template <class A, class B, class C>
  requires detail::Traced<A, B, C>
auto fma(const A& a, const B& b, const C& c, detail::Location where = detail::here()) {
  static_assert(detail::is_float<detail::ScalarOf<detail::CommonOf<A, B, C>>>, "fma takes floats.");
  return detail::map<detail::CommonOf<A, B, C>>(detail::Op::fma, where, a, b, c);
}

namespace detail {

enum class FloatTest : std::uint8_t { nan, infinite, finite, normal, negative };
CUBELET_API Value test_float(Value x, FloatTest test, Location where);

template <class T>
Var<Like<T, bool>> test_float(const Var<T>& x, FloatTest test, Location where) {
  static_assert(is_float<ScalarOf<T>>, "This test takes a float.");
  return make_var<Like<T, bool>>(test_float(read(x.place(), where), test, where), where);
}

}  // namespace detail

/// These five test the bits, so they hold under fast maths and on devices that do not promise IEEE.
template <class T>
auto isnan(const Var<T>& x, detail::Location where = detail::here()) {
  return detail::test_float(x, detail::FloatTest::nan, where);
}
template <class T>
auto isinf(const Var<T>& x, detail::Location where = detail::here()) {
  return detail::test_float(x, detail::FloatTest::infinite, where);
}
template <class T>
auto isfinite(const Var<T>& x, detail::Location where = detail::here()) {
  return detail::test_float(x, detail::FloatTest::finite, where);
}
template <class T>
auto isnormal(const Var<T>& x, detail::Location where = detail::here()) {
  return detail::test_float(x, detail::FloatTest::normal, where);
}
template <class T>
auto signbit(const Var<T>& x, detail::Location where = detail::here()) {
  return detail::test_float(x, detail::FloatTest::negative, where);
}

/// C's names for `abs`, `min`, `max` and `rint`.
template <class T>
Var<T> fabs(const Var<T>& x, detail::Location where = detail::here()) {
  return abs(x, where);
}
template <class A, class B>
  requires detail::Traced<A, B>
auto fmin(const A& a, const B& b, detail::Location where = detail::here()) {
  return min(a, b, where);
}
template <class A, class B>
  requires detail::Traced<A, B>
auto fmax(const A& a, const B& b, detail::Location where = detail::here()) {
  return max(a, b, where);
}
template <class T>
Var<T> nearbyint(const Var<T>& x, detail::Location where = detail::here()) {
  return rint(x, where);
}

/// `a - b` if that is positive, and 0 if not.
template <class A, class B>
  requires detail::Traced<A, B>
auto fdim(const A& a, const B& b, detail::Location where = detail::here()) {
  using T = detail::CommonOf<A, B>;
  const Var<T> x(a, where), y(b, where);
  return select(x <= y, 0, x - y, where);
}

/// `x` times 2 to the power `exponent`.
template <class T>
Var<T> ldexp(const Var<T>& x, detail::Operand<detail::Like<T, std::int32_t>> exponent) {
  static_assert(detail::is_float<detail::ScalarOf<T>>, "ldexp takes a float.");
  const detail::Location where = exponent.where;
  return detail::make_var<T>(detail::apply(detail::Op::ldexp, detail::read(x.place(), where), exponent.value, where),
                             where);
}
template <class T>
Var<T> scalbn(const Var<T>& x, detail::Operand<detail::Like<T, std::int32_t>> exponent) {
  return ldexp(x, exponent);
}

/// The exponent of `x`: INT_MIN for 0 and NaN, and INT_MAX for an infinity.
template <class T>
Var<detail::Like<T, std::int32_t>> ilogb(const Var<T>& x, detail::Location where = detail::here()) {
  static_assert(detail::is_float<detail::ScalarOf<T>>, "ilogb takes a float.");
  return detail::make_var<detail::Like<T, std::int32_t>>(
      detail::apply(detail::Op::ilogb, detail::read(x.place(), where), where), where);
}

/// The exponent of `x` as a float.
template <class T>
Var<T> logb(const Var<T>& x, detail::Location where = detail::here()) {
  const Var<T> finite(ilogb(x, where), where);  // INT_MIN stands for 0, and is replaced.
  return select(isfinite(x, where), select(x == 0, -__builtin_inf(), finite, where), abs(x, where), where);
}

/// The fraction of `x`, from 0.5 up to 1 in size, and in `exponent` its power of 2.
template <class T>
Var<T> frexp(const Var<T>& x, Var<detail::Like<T, std::int32_t>>& exponent, detail::Location where = detail::here()) {
  const Var<T> value(x, where);
  exponent = select(isfinite(value, where) & (value != 0), ilogb(value, where) + 1, 0, where);
  return ldexp(value, {-exponent, where});
}

/// The fractional part of `x`, and in `whole` the rest.
template <class T>
Var<T> modf(const Var<T>& x, Var<T>& whole, detail::Location where = detail::here()) {
  const Var<T> value(x, where);
  whole = trunc(value, where);
  return copysign(select(isinf(value, where), 0, value - trunc(value, where), where), value, where);
}

}  // namespace cubelet
