#pragma once

#include <cmath>
#include <initializer_list>
#include <random>

#include "ir/type.hpp"

namespace cubelet::fuzz {

/// Draws the same numbers from a seed with every compiler, as the standard distributions do not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(engine_() % count); }
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }
  bool percent(int chance) { return below(100) < chance; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  template <class T>
  const T& pick(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }

  /// A value that is small, or at an edge of its type, or anything.
  ir::Bits bits(Elem elem) {
    const std::int64_t kind = below(10);
    if (elem == Elem::index) return ir::from_integer(elem, ir::to_integer(Elem::i32, bits(Elem::i32)));
    if (kind >= 8 || elem == Elem::boolean) return engine_() & ir::all_ones(elem);
    if (ir::is_float(elem)) {
      if (kind == 7) return pick<ir::Bits>({1, ir::from_double(elem, HUGE_VAL) - 1, special(elem), special(elem)});
      const auto whole = static_cast<double>(between(-40, 40));
      return ir::from_double(elem, whole / pick({1.0, 1.0, 2.0, 7.0, 1000.0}));
    }
    if (kind < 6) return ir::from_integer(elem, between(kind < 4 ? 0 : -20, 20));
    const ir::Bits power = ir::Bits{1} << (kind == 6 ? ir::bits_of(elem) - 1 : below(ir::bits_of(elem)));
    return (power + between(-2, 1)) & ir::all_ones(elem);
  }

 private:
  ir::Bits special(Elem elem) {
    return ir::from_double(elem, pick({0.0, -0.0, HUGE_VAL, -HUGE_VAL, std::nan(""), 0x1p31, -0x1p31, 0x1p32, 0x1p63}));
  }

  std::mt19937_64 engine_;
};

}  // namespace cubelet::fuzz
