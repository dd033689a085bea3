// What the expansions on floats share.
//
// They run many lanes at a time, so the common path has no branch and no table, and what is rare stands in an `if_`
// that is skipped when no lane needs it. With fast maths most of those are left out.
#pragma once

#include <bit>
#include <cmath>
#include <cubelet/lang/control.hpp>
#include <cubelet/lang/maths.hpp>
#include <cubelet/lang/position.hpp>
#include <limits>

#include "passes/legalise/coefficients.hpp"
#include "passes/legalise/fragment.hpp"

namespace cubelet::passes::expansions {

/// A value of any width.
template <class T>
using Of = Var<Vec<T>>;
using Mask = Of<bool>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

inline bool has_fast_fma() { return detail::traced_settings({}).fuse_multiply_add; }
inline bool is_fast_math() { return detail::traced_settings({}).fast_math; }
inline double two_to(int exponent) { return std::ldexp(1.0, exponent); }

template <class T>
struct Format {
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  using Signed = std::make_signed_t<Word>;

  static constexpr int word_bits = sizeof(T) * 8;
  static constexpr int precision = std::numeric_limits<T>::digits;
  static constexpr int fraction_bits = precision - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr Word fraction_mask = (Word{1} << fraction_bits) - 1;
  static constexpr Word sign_mask = Word{1} << (word_bits - 1);
  static constexpr double smallest_normal = std::numeric_limits<T>::min();
  static constexpr double largest = std::numeric_limits<T>::max();
  /// Adding this rounds a small number to an integer, and leaves that in the low bits of the sum.
  static constexpr double rounder = 1.5 * static_cast<double>(Word{1} << fraction_bits);

  static constexpr Word bits(double value) { return std::bit_cast<Word>(static_cast<T>(value)); }
};

template <class T>
using Bits = Of<typename Format<T>::Word>;

template <class T>
constexpr double pick(double for_float, double for_double) {
  return sizeof(T) == 4 ? for_float : for_double;
}

template <class T>
Bits<T> bits_of(const Of<T>& x) {
  return reinterpret<typename Format<T>::Word>(x);
}

/// `a * b + c`, rounded once or twice.
template <class T, class B, class C>
Of<T> mad(const Of<T>& a, const B& b, const C& c) {
  return has_fast_fma() ? fma(a, b, c) : a * b + c;
}

/// Unlike `min` and `max`, these keep a NaN.
template <class T>
Of<T> at_most(const Of<T>& x, double limit) {
  return select(x > limit, limit, x);
}
template <class T>
Of<T> between(const Of<T>& x, double low, double high) {
  return at_most<T>(select(x < low, low, x), high);
}

/// `x`, negated where the top bit of `sign` is set.
template <class T>
Of<T> flip_sign(const Of<T>& x, const Bits<T>& sign) {
  return reinterpret<T>(bits_of(x) ^ (sign & Format<T>::sign_mask));
}

/// `copysign` for a magnitude whose sign bit is clear, which saves an operation.
template <class T>
Of<T> with_sign_of(const Of<T>& x, const Of<T>& magnitude) {
  return flip_sign(magnitude, bits_of(x));
}

/// False for zero, subnormal, negative and infinite numbers, and for NaN.
template <class T>
Mask is_positive_normal(const Of<T>& x) {
  using F = Format<T>;
  return bits_of(x) - F::bits(F::smallest_normal) <= F::bits(F::largest) - F::bits(F::smallest_normal);
}

/// The coefficients run from the constant term up.
template <class T>
Of<T> polynomial(const Of<T>& x, std::span<const double> coefficients) {
  const auto horner = [&](const Of<T>& variable, std::size_t first, std::size_t step, auto& self) -> Of<T> {
    if (first + step >= coefficients.size()) return coefficients[first];
    return mad(self(variable, first + step, step, self), variable, coefficients[first]);
  };
  if (coefficients.size() <= 10) return horner(x, 0, 1, horner);
  // One long chain would wait on latency. The last two steps stay in it, since they decide the rounding error.
  const Of<T> square = x * x;
  const Of<T> even = horner(square, 2, 2, horner);
  const Of<T> tail = mad(horner(square, 3, 2, horner), x, even);
  return mad(mad(tail, x, coefficients[1]), x, coefficients[0]);
}

/// `x + x^3 P(x^2)`, given `x` and its square.
template <class T>
Of<T> odd_polynomial(const Of<T>& x, const Of<T>& square, std::span<const double> coefficients) {
  return mad(x * square, polynomial(square, coefficients), x);
}

template <class T>
struct Rounded {
  Of<T> value;
  Bits<T> bits;  ///< The low bits are those of `value + offset`.
};

/// The integer nearest to `x * factor`, which must be small.
template <class T>
Rounded<T> nearest(const Of<T>& x, double factor, int offset = 0) {
  const double rounder = Format<T>::rounder + offset;
  const Of<T> sum = factor == 1 ? x + rounder : mad(x, factor, rounder);
  return {sum - rounder, bits_of(sum)};
}

/// 2 to a power, given the sum of that and the bias in the low bits.
template <class T>
Of<T> power_of_two(const Bits<T>& biased) {
  return reinterpret<T>(biased << Format<T>::fraction_bits);
}

/// For a float of any size, whose bits are a `Word`.
template <class T, class Word>
Of<T> next_after(const Of<T>& x, const Of<T>& y) {
  const Of<Word> bits = reinterpret<Word>(x);
  const Of<T> neighbour = reinterpret<T>(select((x < y) == (x > 0), bits + 1, bits - 1));
  const Of<T> smallest = copysign(reinterpret<T>(Of<Word>(1)), y);
  return select(isnan(x) | isnan(y), not_a_number, select(x == y, y, select(x == 0, smallest, neighbour)));
}

}  // namespace cubelet::passes::expansions
