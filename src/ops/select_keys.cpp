// A radix select. A cube finds the last key that it keeps a digit at a time from the highest, by counting the digits of
// the keys that agree with it so far. A long line is cut into chunks, and what each keeps is the line of another stage.
#include "ops/select_keys.hpp"

#include <algorithm>
#include <bit>

#include "ops/lines.hpp"

namespace cubelet::library {
namespace {

/// A rank that at least `ways` keys of each unit do not exceed, or the greatest of all if there are too few.
template <class Bits>
Var<Bits> bound_of(const Line& line, const Source& keys, const Order& order, const Index& begin, const Index& end,
                   int ways) {
  std::vector<Var<Bits>> least(ways, std::numeric_limits<Bits>::max());
  line.each(begin, end, ways,
            [&](const Index& i, int way) { least[way] = min(least[way], order.rank_of(line(keys, i).as<Bits>())); });
  return line.max(combine_all<Var<Bits>>(least, [](const Var<Bits>& a, const Var<Bits>& b) { return max(a, b); }));
}

/// With `ways`, a first pass rules out most keys, so that they need not be counted. The last chunk also takes what is
/// left over. Without `positions`, those are the keys' own.
template <class Bits>
void select_in_chunks(const Source& keys, const Source& positions, const Sink& out_keys, const Sink& out_positions,
                      Comptime<Order> order, Comptime<int> ways, const Index& count, const Index& chunk_length) {
  const Line line(keys, true);
  const Index begin = line.chunk * chunk_length;
  const Index end = select(line.chunk + 1 == cube_count_y(), keys.shape(-2), begin + chunk_length);
  const Array<int> found = shared<int>(digits);
  const Var<Bits> bound = *ways > 0 ? bound_of<Bits>(line, keys, *order, begin, end, *ways) : Var<Bits>();
  Var<Bits> last = 0, known = 0;
  I32 ties(count);  // How many to keep of those that agree with `last`.
  for (const Index& round : range(bytes_of(order->elem) - 1, -1, -1).unroll(1)) {
    const Var<Bits> shift(round * digit_bits);
    line.each(0, digits, 1, [&](const Index& digit, int /*way*/) { found[digit] = 0; });
    sync_cube();
    line.each(begin, end, 2, [&](const Index& i, int /*way*/) {
      const Var<Bits> rank = order->rank_of(line(keys, i).as<Bits>());
      const Bool agrees = (rank & known) == last;
      if_ (*ways > 0 ? agrees & (rank <= bound) : agrees) atomic::add(found[Index((rank >> shift) & (digits - 1))], 1);
    });
    sync_cube();
    I32 total = 0, before = 0, digit = 0;
    for (const Index& first : range(0, digits, cube_dim()).unroll(1)) {
      const I32 own = found[first + unit_pos()], so_far = total + cube::inclusive_sum(own);
      before = select(so_far < ties, so_far, before);
      digit += I32(so_far < ties);
      total += line.sum(own);
    }
    sync_cube();
    ties -= line.max(before);
    last |= Var<Bits>(line.sum(digit)) << shift;
    known |= Var<Bits>(digits - 1) << shift;
  }

  I32 earlier = 0, equal = 0;
  for (const Index& first : range(0, end - begin, cube_dim())) {
    const Bool exists = unit_pos() < end - begin - first;
    const Index i = begin + first + unit_pos();
    const Var<Bits> key = only_if<Bits>(exists, [&] { return line(keys, i).as<Bits>(); }), rank = order->rank_of(key);
    const Bool is_earlier = exists & (rank < last), is_equal = exists & (rank == last);
    const I32 both = I32(is_earlier) + (I32(is_equal) << 16), all = line.sum(both);
    if_ (all != 0) {
      const I32 others = cube::exclusive_sum(both), equal_before = equal + (others >> 16);
      if_ (is_earlier | (is_equal & (equal_before < ties))) {
        const Index to = line.chunk * count + Index(earlier + (others & 0xffff) + min(equal_before, ties));
        line(out_keys, to).set(key);
        line(out_positions, to).set(positions.exists() ? line(positions, i) : Element(i));
      }
    }
    earlier += all & 0xffff;
    equal += all >> 16;
  }
}

}  // namespace

void select_keys(const Call& call, Order order, std::int64_t count, AnyBuffer& keys, AnyBuffer& positions) {
  constexpr std::int64_t shortest_line = 257, least_gain = 4, most_ways = 8;
  // `depth` is the shortest chunk.
  static const Strategies strategies("select", {{.depth = 65536}, {.depth = 1024}},
                                     {{.units = 256, .depth = 8192}, {.units = 64, .depth = 1024}});
  const auto pays = [&](std::int64_t length) { return length >= std::max(shortest_line, least_gain * count); };
  if (!pays(keys.shape(-2))) return;
  const AnyBuffer given = keys;
  keys = call.empty_lines(given, count, given.elem);
  positions = call.empty_lines(given, count, Elem::i32);
  strategies.run(call, {given, keys}, [&](const Call& on, const Plan& plan) {
    const std::int64_t wanted = divide_up<std::int64_t>(enough_cubes(on), given.size() / given.shape(-2));
    // A CPU counts one key at a time, which takes far longer than to compare them.
    const bool bounds = is_like_cpu(on) && count <= most_ways * plan.units;
    const int ways = bounds ? static_cast<int>(std::bit_ceil<std::uint64_t>(divide_up(count, plan.units))) : 0;
    for (Buffers from = {given, {}}, to; from[0].shape(-2) > count; from = to) {
      const std::int64_t length = from[0].shape(-2);
      const std::int64_t chunk_length = std::max({length / wanted, std::int64_t{plan.depth}, 4 * least_gain * count});
      const std::int64_t chunks = std::max<std::int64_t>(length / chunk_length, 1);
      to = {keys, positions};
      if (chunks > 1)
        to = {on.empty_lines(given, chunks * count, given.elem), on.empty_lines(given, chunks * count, Elem::i32)};
      const Grid grid = grid_of_lines(from[0], true, plan.units, chunks);
      const auto launch = [&]<class Bits>() {
        on.launch<select_in_chunks<Bits>>(grid, from[0], from[1], to[0], to[1], order, ways, count,
                                          std::min(chunk_length, length));
      };
      bytes_of(order.elem) == 8 ? launch.template operator()<std::uint64_t>()
                                : launch.template operator()<std::uint32_t>();
    }
  });
}

}  // namespace cubelet::library
