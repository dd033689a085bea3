// fp4 numbers, two to a byte.
#pragma once

#include <cubelet/lang/functions.hpp>

namespace cubelet {

/// Two numbers as one byte.
template <class T>
  requires std::is_same_v<T, e2m1>
Var<e2m1x2> pack(const Var<T>& first, const Var<T>& second, detail::Location where = detail::here()) {
  using Pair = std::conditional_t<std::is_same_v<T, e2m1>, e2m1x2, T>;  // Dependent, so that only callers compile it.
  Var<Pair> pair(where);
  pair.field(&Pair::bits, where) =
      (reinterpret<std::uint8_t>(first, where) & 15) | reinterpret<std::uint8_t>(second, where) << 4;
  return pair;
}

/// The first number of `pair` if `half` is even, and the second if it is odd.
template <class Pair, class Half>
  requires std::is_same_v<Pair, e2m1x2>
Var<e2m1> unpack(const Var<Pair>& pair, const Half& half, detail::Location where = detail::here()) {
  const auto& bits = pair.field(&Pair::bits, where);
  using Byte = std::remove_cvref_t<decltype(bits)>;
  return reinterpret<e2m1>(bits >> Byte(half & 1, where) * 4 & 15, where);
}

}  // namespace cubelet
