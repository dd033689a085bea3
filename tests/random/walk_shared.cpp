// The shapes of real kernels whose units work together in shared memory.
#include <algorithm>
#include <bit>

#include "walker.hpp"

namespace cubelet::fuzz {
namespace {

/// Which units of a tree's level work, and on which two elements. At any distance, no two of them share an element.
enum LevelKind : std::uint8_t { every_other, packed, halves, up_sweep, down_sweep, spread, butterfly };

}  // namespace

Node Walker::tile_near(std::int64_t length) {
  const std::int64_t spare = random_.percent(75) ? 0 : random_.pick<std::int64_t>({1, 16, -1, -3, -length / 3});
  return declare("window", computed_, {std::clamp<std::int64_t>(length + spare, 1, 32768 / ir::size_of(computed_))});
}

Node Walker::fill(const Node& tile) {
  const std::int64_t length = tile.numbers[1];
  const Node k = fresh(position_),
             value = read(input(length * cubes_.product()), as_position(where("cube_pos")) * length + k);
  return sequence({loop(k, as_position(where("unit_pos")), length, units_, {put(tile, k, value)}), barrier()});
}

Node Walker::drain(const Node& tile) {
  const std::int64_t length = tile.numbers[1];
  const Node k = fresh(position_), out = declare("plain", computed_, {length * cubes_.product(), 0, 0});
  return loop(k, as_position(where("unit_pos")), length, units_,
              {put(out, as_position(where("cube_pos")) * length + k, element(tile, k))});
}

/// The cube fills a tile in shared memory and meets. Each unit reads others' elements, and they meet again.
Node Walker::window_round(const Node& tile, const Items& in, const Node& round, const Node& total) {
  const Node t = as_position(where("unit_pos")), k = fresh(position_);
  const std::int64_t length = tile.numbers[1], halo = length - units_;
  const Node first = (round * cubes_.product() + as_position(where("cube_pos"))) * units_ - halo / 2;
  const auto fetch = [&](const Node& at) {
    return put(tile, at, read(in, random_.percent(50) ? first + at : clamped(first + at, in.count - 1)));
  };
  const Node filling = choose({
      {halo == 0 ? 6 : 0, [&] { return put(tile, t, combine(total, read(in, first + t))); }},
      {2, [&] { return loop(k, t, length, units_, {fetch(k)}); }},
      {halo <= units_ ? 2 : 0, [&] { return sequence({fetch(t), only_if(below(t, halo), fetch(t + units_))}); }},
  });
  const auto take = [&](const Node& at) { return accumulate_in(total, element(tile, at)); };
  const Node distance = apply("shift_left", 1, round), j = fresh(position_);
  const Node use = choose({
      {halo > 0 ? 6 : 0, [&] { return loop(j, 0, halo + 1, 1, {take(t + j)}); }},
      {2,
       [&] {
         return guarded({below(round, t), below(t, units_ - 1 - round)}, sequence({take(t - 1), take(t + 1)}), false);
       }},
      {2, [&] { return only_if(below(distance - 1, t), take(t - distance)); }},
      {2,
       [&] {
         return only_if(below(t, apply("shift_right", units_ / 2, round)),
                        take(t + apply("shift_right", units_ / 2, round)));
       }},
      {1, [&] { return take(apply("bit_xor", t, distance)); }},
      {2, [&] { return take(t % 8 * (units_ / 8) + t / 8); }},
      {1, [&] { return loop(j, 0, 4, 1, {take(t / 4 * 4 + j)}); }},
  });
  return sequence({filling, barrier(), use, barrier()});
}

Node Walker::window() {
  const Node round = fresh(position_), total = fresh(computed_);
  const Node tile = declare("window", computed_, {units_ + random_.pick({0, 0, 0, 2, 4, 7})});
  const Size rounds = size(random_.between(1, total_ > 1000 ? 2 : 5)), n = size_within(total_);
  const Items in = input(total_ * rounds.value);
  const Node work = choose({
      {3, [&] { return loop(round, 0, rounds.node, 1, {window_round(tile, in, round, total)}); }},
      {1, [&] { return window_round(tile, in, constant(position_, 0), total); }},
      {1,
       [&] {
         return sequence({window_round(tile, in, constant(position_, 0), total),
                          window_round(tile, in, constant(position_, 1), total)});
       }},
  });
  const Node i = grid_position(3), store = sequence({aside(i), write(output(n.value), i, total)});
  return with_total(total, {work, guarded({below(i, n.node)}, store)});
}

/// The levels of a tree over `span` elements, each with its barrier: written out, or from either kind of loop.
Node Walker::levels(std::int64_t span, bool widen, const Level& level) {
  const std::int64_t count = std::bit_width(static_cast<std::uint64_t>(span / 2));
  const auto step = [&](const Node& rising, const Node& falling) {
    return sequence({widen ? level(rising, falling) : level(falling, rising), barrier()});
  };
  const auto written_out = [&] {
    Node all = sequence({});
    for (std::int64_t k = 0; k < count; ++k)
      all.children.push_back(step(constant(position_, 1 << k), constant(position_, span / 2 >> k)));
    return all;
  };
  const auto by_shifts = [&] {
    const Node k = fresh(position_), end = random_.percent(70) ? constant(position_, count) : size(count).node;
    return loop(k, 0, end, 1, {step(apply("shift_left", 1, k), apply("shift_right", span / 2, k))});
  };
  const auto by_doubling = [&] {
    const Node rising = fresh(position_), falling = fresh(position_);
    const Node half = random_.percent(70) ? constant(position_, span / 2) : size(span / 2).node;
    const Node test = random_.percent(50) ? below(0, falling) : at_most(rising, half);
    const Node halved = random_.percent(50) ? falling / 2 : apply("shift_right", falling, 1);
    const std::int64_t id = next_id_++;
    return sequence(
        {define(rising, constant(position_, 1)), define(falling, half),
         repeat_while(id, test, {step(rising, falling), assign(rising, rising * 2), assign(falling, halved)})});
  };
  return choose({{2, written_out}, {3, by_shifts}, {3, by_doubling}});
}

Node Walker::tree_level(const Node& tile, std::int64_t kind, const AtIndex& at, const Node& distance,
                        const Node& pairs) {
  const Node t = as_position(where("unit_pos")), a = fresh(computed_), b = fresh(computed_);
  const auto join = [&](const Node& test, const Node& to, const Node& from) {
    Node work = sequence(
        {define(a, element(tile, at(to))), define(b, element(tile, at(from))), put(tile, at(to), combine(a, b))});
    if (kind == down_sweep || kind == butterfly) work.children.push_back(put(tile, at(from), a));
    return only_if(test, work);
  };
  const Node first = distance * 2 * t, last = distance * (t * 2 + 2) - 1;
  const Node is_among = random_.percent(70) ? below(t, pairs) : below(last, tile.numbers[1]);
  switch (kind) {
    case every_other:
      return join(equal(random_.percent(70) ? t % (distance * 2) : t - t / (distance * 2) * (distance * 2), 0), t,
                  t + distance);
    case packed:
      return join(is_among, first, first + distance);
    case halves:
      return join(below(t, distance), t, t + distance);
    case spread:
      return join(is_among, last + distance, last);
    case butterfly:
      return join(below(t, apply("bit_xor", t, distance)), t, apply("bit_xor", t, distance));
    default:
      return join(is_among, last, distance * (t * 2 + 1) - 1);
  }
}

/// A reduction, a network of exchanges, or the two sweeps of Blelloch's or of Brent and Kung's scan.
Node Walker::tree() {
  const std::int64_t kind =
      random_.pick({every_other, every_other, packed, halves, up_sweep, up_sweep, up_sweep, butterfly});
  const std::int64_t span = units_ * (kind == every_other || kind == butterfly ? 1 : random_.pick({1, 2, 2}));
  const std::int64_t bank_bits = random_.pick({0, 0, 0, 0, 4, 5});
  const AtIndex at = [&](const Node& k) { return bank_bits == 0 ? k : k + apply("shift_right", k, bank_bits); };
  const Node tile = tile_near(span + (bank_bits == 0 ? 0 : span >> bank_bits)), t = as_position(where("unit_pos"));
  const auto sweep = [&](std::int64_t of, bool widen) {
    return levels(span, widen,
                  [&](const Node& distance, const Node& pairs) { return tree_level(tile, of, at, distance, pairs); });
  };
  std::vector<Node> all = {fill(tile)};
  if (random_.percent(10)) all.push_back(only_if(below(size_within(units_).node, t), {"return"}));
  all.push_back(sweep(kind, kind != halves && random_.percent(85)));
  if (kind == up_sweep && random_.percent(80)) {
    all.push_back(only_if(equal(t, 0), put(tile, at(constant(position_, span - 1)), constant(computed_, 0))));
    all.push_back(barrier());
    all.push_back(sweep(random_.pick({down_sweep, down_sweep, spread}), false));
  }
  all.push_back(drain(tile));
  return sequence(std::move(all));
}

/// `if (t < m) tile[t * stride + a] = f(tile[t * stride + b])`, and after a barrier reads at another stride.
Node Walker::strided() {
  const std::int64_t stride = random_.pick({2, 2, 3, 4, 5, 8, 16, 17}), owners = std::min(units_, 1024 / stride);
  const Node tile = tile_near(owners * stride), t = as_position(where("unit_pos"));
  const Node round = fresh(position_), total = fresh(computed_);
  const auto for_some = [&](const Node& work) {
    const Node edge = random_.percent(50) ? constant(position_, random_.below(owners + 1))
                                          : round + size(random_.below(owners + 1)).node;
    return choose({
        {4, [&] { return only_if(below(t, edge), work); }},
        {2, [&] { return only_if(at_most(edge, t), work); }},
        {1, [&] { return only_if(equal(t, edge), work); }},
        {2, [&] { return guarded({below(round, t), below(t, edge)}, work, false); }},
        {2, [&] { return only_if(equal((t + round) % random_.pick({2, 3, 4, 16}), 0), work); }},
        {1, [&] { return only_if(below(as_position(where("unit_pos", 0)), random_.between(1, cube_dim_.x)), work); }},
        {1, [&] { return Node(work); }},
    });
  };
  const Node first = (random_.percent(75) ? t + random_.pick({0, 0, 0, 1, -1}) : owners - 1 - t) * stride;
  const auto own = [&] { return first + (round * random_.below(2)) % stride; };
  const auto fixed = [&] { return first + random_.below(stride); };
  Node writes = sequence({accumulate_in(total, element(tile, fixed()))}), reads = sequence({});
  for (std::int64_t count = random_.between(1, 3); count > 0; --count)
    writes.children.push_back(put(tile, random_.percent(70) ? fixed() : own(), total));
  const Node other = t * random_.pick<std::int64_t>({stride, stride, stride - 1, stride + 1, 1, -stride, -2}) + round;
  const Node start = random_.percent(70) ? other : other + (owners * stride - 1);
  for (std::int64_t k = random_.between(-1, 1), end = k + random_.between(1, 3); k < end; ++k)
    reads.children.push_back(accumulate_in(total, element(tile, start + k)));
  const Size rounds = size(random_.below(5));
  return with_total(total, {fill(tile),
                            loop(round, 0, rounds.node, 1, {for_some(writes), barrier(), for_some(reads), barrier()}),
                            drain(tile),
                            {"emit", {}, {}, {total}}});
}

/// The anti-diagonals of a square in turn, where a cell follows from those above it and to its left.
Node Walker::wavefront() {
  const std::int64_t side = std::min<std::int64_t>(units_, random_.pick({5, 8, 16, 16, 16, 32}));
  const std::int64_t pitch = side + random_.pick({1, 1, 1, 2, 4});
  const Node tile = tile_near((side + 1) * pitch), scores = random_.percent(50) ? tile_near(side * side) : Node{};
  const Node t = as_position(where("unit_pos")), m = fresh(position_), total = fresh(computed_);
  const Node across = random_.percent(85) ? constant(position_, pitch) : size(pitch).node;
  const Node n = random_.percent(70) ? constant(position_, side) : size(random_.below(side + 1)).node;
  const bool is_mirrored = random_.percent(30);
  const auto cell = [&](const Node& own, const Node& other) {
    const Node &x = is_mirrored ? other : own, &y = is_mirrored ? own : other;
    const auto take = [&](const Node& row, const Node& column) {
      return accumulate_in(total, element(tile, row * across + column));
    };
    return with_total(total, {take(y, x), take(y + 1, x), take(y, x + 1),
                              scores.head.empty() ? Node{"do"} : accumulate_in(total, element(scores, y * side + x)),
                              put(tile, (y + 1) * across + x + 1, total)});
  };
  std::vector<Node> all = {fill(tile), scores.head.empty() ? Node{"do"} : fill(scores)};
  if (random_.percent(50)) {
    const Node work = guarded({below(t, n), below(t, m + 1), below(m - t, n)}, cell(t, m - t), false);
    all.push_back(loop(m, 0, minus(n * 2, 1), 1, {work, barrier()}));
  } else {
    all.push_back(loop(m, 0, n, 1, {only_if(at_most(t, m), cell(t, m - t)), barrier()}));
    all.push_back(loop(m, minus(n, 1), 0, -1, {only_if(below(t, m), cell(t + n - m, n - 1 - t)), barrier()}));
  }
  all.push_back(drain(tile));
  return sequence(std::move(all));
}

/// A cube on two axes loads its part of an image with a halo, and works on the tile's rows and columns.
Node Walker::tiles() {
  const std::int64_t wide = cube_dim_.x, high = cube_dim_.y, side = std::min(wide, high);
  const std::int64_t reach = std::min<std::int64_t>(random_.pick({0, 0, 1, 1, 2}), wide),
                     rise = std::min(reach, high - 1);
  const std::int64_t pitch = wide + 2 * reach + random_.pick({0, 0, 1});
  const Node tile = tile_near((high + 2 * rise) * pitch), total = fresh(computed_), k = fresh(position_),
             round = fresh(position_);
  const Node tx = as_position(where("unit_pos", 0)), ty = as_position(where("unit_pos", 1));
  const Node x = grid_position(0), y = grid_position(1);
  const Size w = size_within(wide * cubes_.x), h = size_within(high * cubes_.y), rounds = size(random_.below(4));
  const Items in = input(w.value * h.value + 3 * wide);
  const std::int64_t edges = random_.pick({0, 0, 1, 2});
  const auto at = [&](const Node& column, const Node& row) { return (row + rise) * pitch + column + reach; };
  const auto fetch = [&](std::int64_t across, std::int64_t down) {
    return put(tile, at(tx + across, ty + down), tap(in, x + across + round * wide, y + down, w, h, edges));
  };
  const auto take = [&](const Node& column, const Node& row) {
    return accumulate_in(total, element(tile, at(column, row)));
  };

  // The corners of the halo are left unwritten.
  std::vector<Node> body = {fetch(0, 0)};
  if (reach > 0 && random_.percent(50)) {
    body.push_back(only_if(below(tx, reach), sequence({fetch(-reach, 0), fetch(wide, 0)})));
    body.push_back(only_if(below(ty, rise), sequence({fetch(0, -rise), fetch(0, high)})));
  } else if (reach > 0) {
    body.insert(body.end(),
                {only_if(below(tx, reach), fetch(-reach, 0)), only_if(at_most(wide - reach, tx), fetch(reach, 0)),
                 only_if(below(ty, rise), fetch(0, -rise)), only_if(at_most(high - rise, ty), fetch(0, rise))});
  }
  const auto cross = [&] {
    return sequence({take(tx - reach, ty), take(tx + reach, ty), take(tx, ty - rise), take(tx, ty + rise)});
  };
  const auto eliminate = [&] {
    const Node update = sequence({take(k, ty), take(tx, k), put(tile, at(tx, ty), total)});
    return sequence(
        {loop(k, 0, side - 1, 1, {guarded({below(k, tx), below(k, ty)}, update, false), barrier()}), take(tx, ty)});
  };
  const auto scan_rows = [&] {
    const Node scan = loop(k, 0, std::min<std::int64_t>(wide, 16), 1, {take(k, tx), put(tile, at(k, tx), total)});
    return sequence({guarded({below(ty, 1), below(tx, high)}, scan, false), barrier(), take(tx, ty)});
  };
  for (int pass = random_.pick({1, 1, 2}); pass > 0; --pass) {
    if (body.back() == barrier()) body.push_back(put(tile, at(tx, ty), total));
    const Node use = choose({
        {reach > 0 ? 8 : 0, cross},
        {3, [&] { return loop(k, 0, side, 1, {take(k, ty), take(tx, k)}); }},
        {2, [&] { return take(ty % wide, wide == high ? tx : tx % high); }},
        {1, [&] { return take(wide - 1 - tx, high - 1 - ty); }},
        {2, eliminate},
        {1, scan_rows},
    });
    body.insert(body.end(), {barrier(), use, barrier()});
  }
  const Node work = random_.percent(50) ? loop(round, 0, rounds.node, 1, body)
                                        : sequence({define(round, constant(position_, 0)), sequence(body)});
  const Node store = write(output(w.value * h.value), y * w.node + x, total);
  const std::vector<Node> inside = {below(x, w.node), below(y, h.node)};
  if (random_.percent(85)) return with_total(total, {work, guarded(inside, store)});
  const Node outside = apply("or", at_most(w.node, x), at_most(h.node, y));
  return with_total(total, {fill(tile), only_if(outside, {"return"}), work, store});
}

}  // namespace cubelet::fuzz
