#include "ops/sort_rounds.hpp"

#include "ops/key_order.hpp"

namespace cubelet::library {
namespace {

/// `Mask` has a bit for each unit of a plane.
template <class Mask>
Index take_place_among(const Array<int>& next, const Index& digit) {
  Var<Mask> peers(plane::ballot(true));
  for (int bit = 0; bit < digit_bits; ++bit) {
    // As a sign, a bit takes half the instructions to test and to spread.
    const I32 sign = I32(digit) << (31 - bit);
    peers &= ~(Var<Mask>(plane::ballot(sign < 0)) ^ Var<Mask>(sign >> 31));
  }
  const I32 before(popcount(peers & ((Var<Mask>(1) << Var<Mask>(unit_pos_plane())) - 1))), first = next[digit];
  sync_plane();
  if_ (before == 0) next[digit] = first + I32(popcount(peers));
  sync_plane();
  return first + before;
}

}  // namespace

Index take_place(const Array<int>& next, const Index& digit) {
  if (cube_dim() == 1) return Index(next[digit]++);
  return plane_dim() <= 32 ? take_place_among<std::uint32_t>(next, digit)
                           : take_place_among<std::uint64_t>(next, digit);
}

void for_each_round(const Call& call, const Buffers& lines, const std::function<void(int, const Buffers&)>& move) {
  AnyBuffer keys = lines[0], values = lines[1];
  const int rounds = bytes_of(keys.elem);
  for (int round = 0; round < rounds; ++round) {
    // The rounds take turns between the results and other room, so that the last writes the results.
    const bool is_last = round + 1 == rounds, is_direct = (rounds - round) % 2 == 1;
    const auto room = [&](const AnyBuffer& result, Elem elem) {
      return is_last || (is_direct && result.exists() && result.elem == elem)
                 ? result
                 : call.empty_lines(keys, keys.shape(-2), elem);
    };
    const AnyBuffer next_keys = room(lines[2], keys.elem);
    const AnyBuffer next_values =
        lines[3].exists() ? room(lines[3], values.exists() ? values.elem : Elem::i32) : AnyBuffer();
    move(round, {keys, values, next_keys, next_values});
    keys = next_keys;
    values = next_values;
  }
}

}  // namespace cubelet::library
