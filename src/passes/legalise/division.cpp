// Integer division through floats, for vector units, which have none.
//
// (|a| + 1/2) / |b| is at least 1 / (2 |b|) from any integer, which is far more than two roundings can move it, so
// cutting it off gives the quotient. Multiplying by 1 / b leaves no division in the vector code if b is uniform.
#include "passes/legalise/floats.hpp"

namespace cubelet::passes::expansions {
namespace {

template <class Integer>
Of<Integer> div_of(const Of<Integer>& a, const Of<Integer>& b) {
  using Real = std::conditional_t<sizeof(Integer) == 4, double, float>;
  const Of<Real> dividend(a), divisor(b);
  const Of<Real> inverse = select(divisor == 0, 0, 1 / divisor);
  const Of<Real> half = std::is_signed_v<Integer> ? copysign(0.5, dividend) : Of<Real>(0.5);
  // The low bits of the sum wrap as INT_MIN / -1 must, where a conversion would saturate.
  return Of<Integer>(bits_of(trunc((dividend + half) * inverse) + Format<Real>::rounder));
}

template <class Integer>
Of<Integer> rem_of(const Of<Integer>& a, const Of<Integer>& b) {
  return select(b == 0, 0, a - div_of(a, b) * b);
}

template <class Integer>
Expansion find(Op op) {
  return op == Op::div ? expansion<div_of<Integer>> : op == Op::rem ? expansion<rem_of<Integer>> : nullptr;
}

}  // namespace

Expansion integer_division(Op op, Elem elem) {
  switch (elem) {
    case Elem::i8:
      return find<std::int8_t>(op);
    case Elem::i16:
      return find<std::int16_t>(op);
    case Elem::i32:
      return find<std::int32_t>(op);
    case Elem::u8:
      return find<std::uint8_t>(op);
    case Elem::u16:
      return find<std::uint16_t>(op);
    case Elem::u32:
      return find<std::uint32_t>(op);
    default:
      return nullptr;
  }
}

}  // namespace cubelet::passes::expansions
