// f16 and bf16 on a target that can only move their bits.
//
// Rounding twice to nearest can turn a number beside a tie into a tie. So where a wider result is not exact, it is
// first rounded to odd: cut off, with its last bit set if anything was lost.
#include "passes/legalise/extended.hpp"

namespace cubelet::passes::expansions {
namespace {

using Half = Of<std::uint16_t>;
using Word = Of<std::uint32_t>;

/// How far f16's exponent is from float's, in float's bits.
constexpr std::uint32_t rebias = (127 - 15) << 23;

Of<float> widen_bf16(const Of<bf16>& x) { return reinterpret<float>(Word(reinterpret<std::uint16_t>(x)) << 16); }

Of<float> widen_f16(const Of<f16>& x) {
  const Word bits(reinterpret<std::uint16_t>(x));
  const Of<std::int32_t> magnitude = reinterpret<std::int32_t>(bits & 0x7fff);
  const Word normal =
      (reinterpret<std::uint32_t>(magnitude) << 13) + select(magnitude < 0x7c00, Word(rebias), 2 * rebias);
  const Word subnormal = bits_of(Of<float>(magnitude) * 0x1p-24);
  return reinterpret<float>(select(magnitude < 0x400, subnormal, normal) | (bits & 0x8000) << 16);
}

/// `bits >> count`, to nearest with ties to even.
Word shift_rounding(const Word& bits, int count) {
  return (bits + ((1U << (count - 1)) - 1) + (bits >> count & 1)) >> count;
}

Of<bf16> round_to_bf16(const Of<float>& x) {
  const Word bits = bits_of(x);
  return reinterpret<bf16>(Half(select(isnan(x), bits >> 16 | 0x40, shift_rounding(bits, 16))));
}

Of<f16> round_to_f16(const Of<float>& x) {
  const Of<float> a = abs(x);
  const Word normal = min(shift_rounding(bits_of(a) - rebias, 13), 0x7c00);
  // The last place of 1/2 is that of f16's subnormals, so the sum does the rounding.
  const Word subnormal = bits_of(a + 0.5) - Format<float>::bits(0.5);
  const Word magnitude = select(isnan(x), 0x7e00, select(a < 0x1p-14, subnormal, normal));
  return reinterpret<f16>(Half(magnitude | (bits_of(x) >> 16 & 0x8000)));
}

/// `nearest + error`, rounded to odd. Only the sign of `error` counts, and NaN counts as 0.
template <class T, class Error>
Of<T> to_odd(const Of<T>& nearest, const Of<Error>& error) {
  const Bits<T> bits = bits_of(nearest);
  const Bits<T> cut = select(signbit(nearest) == signbit(error), bits, bits - 1);
  return reinterpret<T>(select(abs(error) > 0, cut | 1, bits));
}

template <class Narrow>
Of<Narrow> from_double(const Of<double>& x) {
  const Of<float> nearest(x);
  return Of<Narrow>(to_odd(nearest, x - Of<double>(nearest)));
}

/// f16 needs none of this: what float cannot hold exactly is infinite there.
template <class Integer, class Wide>
Of<bf16> from_integer(const Of<Integer>& x) {
  constexpr Integer exact_below = Integer{1} << Format<Wide>::precision;
  constexpr Integer lost = (Integer{1} << (Format<Wide>::word_bits - Format<Wide>::precision)) - 1;
  const Of<Integer> odd = (x | ((x & lost) + lost)) & static_cast<Integer>(~lost);
  return Of<bf16>(Of<Wide>(select((abs(x) & static_cast<Integer>(0 - exact_below)) == 0, x, odd)));
}

/// In `Wide`, the product is exact.
template <class Narrow, class Wide>
Of<Narrow> fma_of(const Of<Narrow>& a, const Of<Narrow>& b, const Of<Narrow>& c) {
  const Pair<Wide> sum = exact_sum(Of<Wide>(a) * Of<Wide>(b), Of<Wide>(c));
  return Of<Narrow>(to_odd(sum.high, sum.low));
}

template <class Narrow>
Of<Narrow> neg_of(const Of<Narrow>& x) {
  return reinterpret<Narrow>(reinterpret<std::uint16_t>(x) ^ 0x8000);
}

template <class Narrow>
Of<Narrow> abs_of(const Of<Narrow>& x) {
  return reinterpret<Narrow>(reinterpret<std::uint16_t>(x) & 0x7fff);
}

template <class Narrow>
Of<Narrow> copysign_of(const Of<Narrow>& x, const Of<Narrow>& sign) {
  return reinterpret<Narrow>((reinterpret<std::uint16_t>(x) & 0x7fff) | (reinterpret<std::uint16_t>(sign) & 0x8000));
}

template <class Narrow, class Wide>
Expansion find(Op op) {
  switch (op) {
    case Op::neg:
      return expansion<neg_of<Narrow>>;
    case Op::abs:
      return expansion<abs_of<Narrow>>;
    case Op::copysign:
      return expansion<copysign_of<Narrow>>;
    case Op::fma:
      return expansion<fma_of<Narrow, Wide>>;
    case Op::nextafter:
      return expansion<next_after<Narrow, std::uint16_t>>;
    default:
      return nullptr;
  }
}

}  // namespace

Expansion narrow_operation(Op op, Elem elem) {
  return elem == Elem::f16 ? find<f16, float>(op) : find<bf16, double>(op);
}

Expansion narrow_conversion(Elem from, Elem to) {
  if (to == Elem::f32) return from == Elem::f16 ? expansion<widen_f16> : expansion<widen_bf16>;
  if (to == Elem::f16) {
    return from == Elem::f32 ? expansion<round_to_f16> : from == Elem::f64 ? expansion<from_double<f16>> : nullptr;
  }
  if (to != Elem::bf16) return nullptr;
  switch (from) {
    case Elem::f32:
      return expansion<round_to_bf16>;
    case Elem::f64:
      return expansion<from_double<bf16>>;
    case Elem::i32:
      return expansion<from_integer<std::int32_t, float>>;
    case Elem::u32:
      return expansion<from_integer<std::uint32_t, float>>;
    case Elem::i64:
      return expansion<from_integer<std::int64_t, double>>;
    case Elem::u64:
      return expansion<from_integer<std::uint64_t, double>>;
    default:
      return nullptr;
  }
}

}  // namespace cubelet::passes::expansions
