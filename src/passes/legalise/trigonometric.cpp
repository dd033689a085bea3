// Trigonometric functions and their inverses.
//
// An angle is reduced by subtracting a multiple of pi in three or four parts. For a huge one that is not enough, and
// its significand is multiplied by just those bits of 1 / (2 pi) that reach the fraction (Payne and Hanek's method).
#include <deque>
#include <numbers>

#include "passes/legalise/extended.hpp"

namespace cubelet::passes::expansions {
namespace {

using std::numbers::pi;

/// An angle as a number of steps, each a half or a quarter of a turn, and a rest of at most half a step.
template <class T>
struct Angle {
  Of<T> rest;
  Bits<T> steps;  ///< Only the lowest bit counts.
};

/// The fraction of `|x| / (2 pi)` as two words, the higher first.
template <class T>
std::array<Bits<T>, 2> fraction_of_turn(const Of<T>& x) {
  using F = Format<T>;
  const Bits<T> bits = bits_of(abs(x));
  const Bits<T> position = (bits >> F::fraction_bits) - (F::bias + F::fraction_bits - F::word_bits);

  // Moving the table by 16, 8, 4... words where `position` says so is quicker than a gather.
  std::deque<Bits<T>> words(std::begin(Coefficients<T>::turns_per_radian), std::end(Coefficients<T>::turns_per_radian));
  for (std::size_t distance = words.size() - 4; distance > 0; distance /= 2) {
    const Mask moves = (position & distance * F::word_bits) != 0;
    for (std::size_t i = 0; i < distance + 3 && i + distance < words.size(); ++i) {
      words[i] = select(moves, words[i + distance], words[i]);
    }
  }
  const auto window = [&](int i) { return words[i] << position | words[i + 1] >> 1 >> ~position; };

  const Bits<T> significand = (bits & F::fraction_mask) | (F::fraction_mask + 1);
  const Bits<T> middle = window(1);
  const Bits<T> carried = mul_high(significand, window(2));
  const Bits<T> low = significand * middle + carried;
  return {significand * window(0) + mul_high(significand, middle) + Bits<T>(low < carried), low};
}

/// `x` and `quarters` of a turn, in steps of `2^-step_bits` turns. For any `x` above 1.
template <class T>
Angle<T> reduce_huge(const Of<T>& x, int step_bits, int quarters) {
  using F = Format<T>;
  using Word = typename F::Word;
  constexpr int width = F::word_bits, piece = width * 2 / 3;
  const auto [first, second] = fraction_of_turn(x);
  const Bits<T> turn = first + (static_cast<Word>(quarters) << (width - 2));
  const Bits<T> high = turn << step_bits | second >> (width - step_bits);
  const Bits<T> low = second << step_bits;

  // The signed fraction of a step, in three pieces that each convert exactly.
  const auto as_signed = [](const Bits<T>& word) { return reinterpret<typename F::Signed>(word); };
  const Of<T> top = Of<T>(as_signed(high) >> (width - piece)) * two_to(-piece);
  const Of<T> middle = Of<T>(as_signed((high << piece | low >> (width - piece)) >> (width - piece)));
  const Of<T> bottom = Of<T>(as_signed(low << (2 * piece - width) >> (width - piece)));
  const Pair<T> sum = ordered_sum(top, middle * two_to(-2 * piece));
  const Pair<T> fraction = {sum.high, mad(bottom, two_to(-3 * piece), sum.low)};

  const double scale = two_to(1 - step_bits);
  const Pair<T> step = {Coefficients<T>::pi[0] * scale, Coefficients<T>::pi[1] * scale};
  const Of<T> rest = flip_sign((fraction * step).rounded(), bits_of(x));
  return {select(isfinite(x), rest, not_a_number), (turn + (F::sign_mask >> step_bits)) >> (width - step_bits)};
}

/// Parts of pi, of which the first multiplies exactly. Without fma, all but the last must.
template <class T>
std::span<const double> parts_of_pi() {
  if (has_fast_fma()) return Coefficients<T>::pi;
  return Coefficients<T>::short_pi;
}

template <class T>
Of<T> subtract_half_turns(const Of<T>& x, const Of<T>& n) {
  Of<T> rest = x;
  for (const double part : parts_of_pi<T>()) rest = mad(n, -part, rest);
  return rest;
}

/// This makes up for the roundings on the way, which the tangent would magnify.
template <class T>
Of<T> subtract_quarter_turns(const Of<T>& x, const Of<T>& n) {
  const std::span<const double> parts = parts_of_pi<T>();
  Pair<T> rest = {mad(n, -parts.front() / 2, x), -0.0};
  for (const double part : parts.subspan(1, parts.size() - 2)) {
    const Pair<T> product = has_fast_fma() ? exact_product<T>(n, -part / 2) : Pair<T>{n * (-part / 2), -0.0};
    const Pair<T> sum = ordered_sum(rest.high, product.high);
    rest = {sum.high, rest.low + (sum.low + product.low)};
  }
  return rest.high + mad(n, -parts.back() / 2, rest.low);
}

/// Replaces `angle` where `x` is too large for the parts of pi.
template <class T>
void mend_huge(Angle<T>& angle, const Of<T>& x, int step_bits, int quarters) {
  if (is_fast_math()) return;
  const Mask huge = abs(x) > (has_fast_fma() ? pick<T>(1e5, 1e12) : pick<T>(500, 1e6));
  if_ (huge.any()) {
    const Angle<T> reduced = reduce_huge(x, step_bits, quarters);
    angle.rest = select(huge, reduced.rest, angle.rest);
    angle.steps = select(huge, reduced.steps, angle.steps);
  }
}

/// The sine of an angle in half turns.
template <class T>
Of<T> sine(const Angle<T>& angle) {
  const Of<T> r = reinterpret<T>(bits_of(angle.rest) ^ angle.steps << (Format<T>::word_bits - 1));
  const Of<T> square = r * r;
  // Adding 0 makes the factor of r a positive zero, so that -0 stays.
  const Of<T> result = mad(r, mad(square, polynomial(square, Coefficients<T>::sin), 0), r);
  return between(result, -1, 1);  // One ULP too many would turn a later asin or sqrt(1 - s * s) into NaN.
}

template <class T>
Of<T> sin_of(const Of<T>& x) {
  const Rounded<T> n = nearest(x, 1 / pi);
  Angle<T> angle = {subtract_half_turns(x, n.value), n.bits};
  mend_huge(angle, x, 1, 0);
  return sine(angle);
}

template <class T>
Of<T> cos_of(const Of<T>& x) {
  const Of<T> a = abs(x);
  const Rounded<T> n = nearest(a + pi / 2, 1 / pi);
  Angle<T> angle = {subtract_half_turns(a, n.value - 0.5), n.bits};
  mend_huge(angle, a, 1, 1);
  return sine(angle);
}

template <class T>
Of<T> tan_of(const Of<T>& x) {
  const Rounded<T> n = nearest(x, 2 / pi);
  Angle<T> angle = {subtract_quarter_turns(x, n.value), n.bits};
  mend_huge(angle, x, 2, 0);
  const Of<T> tangent = odd_polynomial(angle.rest, angle.rest * angle.rest, Coefficients<T>::tan);
  return select(x == 0, x, select((angle.steps & 1) != 0, -1 / tangent, tangent));
}

/// `asin(a)` up to 1/2, and above that `asin(sqrt((1 - a) / 2))`, which is half of `acos(a)`.
template <class T>
Of<T> folded_asin(const Of<T>& a) {
  const Mask large = a > 0.5;
  const Of<T> square = select(large, mad(a, -0.5, 0.5), a * a);
  return odd_polynomial<T>(select(large, sqrt(square), a), square, Coefficients<T>::asin);
}

template <class T>
Of<T> asin_of(const Of<T>& x) {
  const Of<T> a = abs(x);
  const Of<T> angle = folded_asin(a);
  return with_sign_of(x, select(a > 0.5, mad(angle, -2, pi / 2), angle));
}

template <class T>
Of<T> acos_of(const Of<T>& x) {
  const Of<T> a = abs(x);
  const Of<T> angle = with_sign_of(x, folded_asin(a));
  return select(a > 0.5, mad(angle, 2, select(x < 0, Of<T>(pi), 0)), pi / 2 - angle);
}

/// The angle in the first quadrant whose tangent is `ratio`, at most 1, or where `steep` its inverse.
template <class T>
Of<T> quadrant_angle(const Of<T>& ratio, const Mask& steep) {
  const Of<T> angle = odd_polynomial(ratio, ratio * ratio, Coefficients<T>::atan);
  return select(steep, pi / 2 - angle, angle);
}

template <class T>
Of<T> atan_of(const Of<T>& x) {
  const Of<T> a = abs(x);
  const Mask steep = a > 1;
  return with_sign_of(x, quadrant_angle<T>(select(steep, 1 / a, a), steep));
}

template <class T>
Of<T> atan2_of(const Of<T>& y, const Of<T>& x) {
  const Of<T> rise = abs(y), run = abs(x);
  const Mask steep = rise > run;
  const Of<T> smaller = select(steep, run, rise);
  const Of<T> ratio = smaller / select(steep, rise, run);
  // Two zeros and two infinities have no quotient.
  const Of<T> angle = quadrant_angle<T>(select(rise == run, select(run == 0, run, 1), ratio), steep);
  return with_sign_of(y, select(signbit(x), pi - angle, angle));
}

template <class T>
Expansion find(Op op) {
  switch (op) {
    case Op::sin:
      return expansion<sin_of<T>>;
    case Op::cos:
      return expansion<cos_of<T>>;
    case Op::tan:
      return expansion<tan_of<T>>;
    case Op::asin:
      return expansion<asin_of<T>>;
    case Op::acos:
      return expansion<acos_of<T>>;
    case Op::atan:
      return expansion<atan_of<T>>;
    case Op::atan2:
      return expansion<atan2_of<T>>;
    default:
      return nullptr;
  }
}

}  // namespace

Expansion trigonometric(Op op, Elem elem) { return elem == Elem::f32 ? find<float>(op) : find<double>(op); }

}  // namespace cubelet::passes::expansions
