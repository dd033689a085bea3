#include "ops/stockham.hpp"

#include <algorithm>

namespace cubelet::library {

std::int64_t Turn::room_for(std::int64_t length) const {
  constexpr int stagger = 16;  // Keeps the arrays out of the same sets of a cache.
  if (early == 0) return length;
  const std::vector<int> radices = *radices_of(length);
  std::int64_t room = length, span = 1;
  for (int number = 0; number < early; ++number) {
    span *= radices[number];
    room = std::max(room, span * round_up(length / span, units));
  }
  return room + stagger;
}

Turn plan_turn(std::int64_t length, int most_units) {
  const std::vector<int> radices = *radices_of(length);
  Turn best = {most_units, 0};
  std::int64_t least = INT64_MAX;
  for (int units = most_units; units >= 4; units /= 2) {
    for (int early = 1; early < std::ssize(radices); ++early) {
      std::int64_t registers = 0, span = 1;
      for (int number = 0; number < std::ssize(radices); span *= radices[number++]) {
        const std::int64_t along = number < early ? length / span / radices[number] : span;
        registers += length / along * divide_up(along, units);
      }
      if (registers >= least) continue;
      least = registers;
      best = {units, early};
    }
  }
  return best;
}

}  // namespace cubelet::library
