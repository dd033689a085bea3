// The shapes of real kernels that number their work in one line, and take that position apart again.
#include <algorithm>
#include <climits>

#include "walker.hpp"

namespace cubelet::fuzz {

/// A kernel that is only `for (i : range(absolute_pos(), n, units)) out[i + units] = f(out[i], a[i])`, over the whole
/// grid or over each of its rows.
Node Walker::only_strides() {
  const std::int64_t axis = random_.pick({0, 3, 3}), rows = axis == 0 ? cubes_.y : 1, units = total_ / rows;
  const Node i = fresh(position_), first = as_position(where("absolute_pos", axis));
  const Node step = as_position(where("cube_count", axis) * units_);
  const Size n = size(random_.pick({random_.below(units), units * random_.between(1, 4), random_.below(6 * units)}));
  const std::int64_t pitch = n.value + units + 1;
  const auto in_row = [&](const Node& at) { return rows == 1 ? at : as_position(where("cube_pos", 1)) * pitch + at; };
  const Items in = random_.percent(70) ? input(n.value) : snug_input(n.value);
  Items out = output(rows * pitch);
  if (random_.percent(80)) out.fields = 1;

  Node value = read(in, random_.percent(60) ? i : elsewhere(i, std::max<std::int64_t>(n.value, 1)));
  if (random_.percent(30)) {
    const Size w = size(random_.between(1, 400));
    value = combine(value, combine(read(in, i / w.node), read(in, i % w.node)));
  }
  if (random_.percent(15)) value = combine(value, read(in, constant(position_, 0)));
  if (random_.percent(5)) value = combine(value, adapted(first, computed_));
  const auto hand_on = [&](const Node& from, const Node& to) {
    const Node before = read(out, in_row(from));
    return write(out, in_row(to), combine(before + before, value));
  };
  const Node work = choose({
      {8, [&] { return write(out, in_row(i), value); }},
      {3, [&] { return hand_on(i, i + step); }},
      {2, [&] { return hand_on(i + step, i); }},
      {2, [&] { return hand_on(i % step, i % step); }},
      {1,
       [&] {
         const Node bins = declare("counter", Elem::i32, {24, 0});
         return Node{"count", {}, {bins.id()}, {i % 29, adapted(value, Elem::i32)}};
       }},
  });
  const Node end = choose({
      {8, [&] { return n.node; }},
      {1, [&] { return minus(n.node, size(random_.below(2 * n.value + 1)).node); }},
      {1, [&] { return n.node / size(random_.below(3)).node; }},
      {1, [&] { return apply("min", n.node, step * 2 + 1); }},
  });
  const std::vector<Node> body = {interruption(i, i, value), perhaps(i, work)};
  const Node walk = random_.percent(25) ? loop_by_hand(i, first, end, step, body) : loop(i, first, end, step, body);
  return random_.percent(80) ? walk : guarded({below(0, size(random_.below(5)).node)}, walk);
}

/// `out[i / 8 * pitch + i % 8] = in[i % 2 * plane + i / 2]`, whose lanes fall into a few runs.
Node Walker::runs() {
  const Node i = grid_position(3), total = fresh(computed_);
  const Size n = size_of_data();
  // A subscript that no other unit has, and a bound for it.
  const auto spread = [&] {
    const bool by_planes = random_.percent(40);
    const std::int64_t parts = by_planes ? random_.pick({2, 2, 4}) : random_.pick({4, 4, 8, 8, 16});
    const std::int64_t groups = (n.value + parts - 1) / parts, gap = random_.pick({1, 1, 1, 2, 3});
    const std::int64_t length = by_planes ? groups : parts;
    const Size pitch = size(gap * length + random_.pick({0, 0, 1, 37}));
    const Node quotient = i / parts, rest = random_.percent(70) ? i % parts : apply("bit_and", i, parts - 1);
    const Node along = by_planes ? quotient : rest;
    const Node at =
        (by_planes ? rest : quotient) * pitch.node + (random_.percent(80) ? along : length - 1 - along) * gap;
    return Size{at, ((by_planes ? parts : groups) - 1) * pitch.value + (length - 1) * gap + 1};
  };
  std::vector<Node> body;
  for (std::int64_t left = random_.between(1, 2); left > 0; --left) {
    const Size at = spread();
    const Items in = random_.percent(50) ? input(at.value) : snug_input(at.value);
    const Node step = accumulate_in(total, read(in, at.node + random_.pick({0, 0, 0, 1, -2})));
    body.push_back(random_.percent(70) ? step : only_if(below(0, i % random_.between(2, 9)), step));
  }
  const Size to = random_.percent(70) ? spread() : Size{i, n.value};
  body.push_back(perhaps(i, write(output(to.value), to.node, total)));
  // Otherwise the cubes are fused.
  if (random_.percent(30)) body.push_back({"emit", {}, {}, {where("unit_pos")}});
  return guarded({below(i, n.node)}, with_total(total, body));
}

/// `x = i % w; y = i / w % h; z = i / w / h`, or the same with shifts, for rows of any length and from any start.
Node Walker::coordinates() {
  const Node i = grid_position(3), total = fresh(computed_);
  const Size n = size_of_data();
  const Node flat =
      random_.percent(60) ? i : i + size(random_.pick<std::int64_t>({1, 16, 77, -90, INT_MAX - total_ / 2})).node;
  const Size w =
      size(random_.pick<std::int64_t>({random_.between(1, 70), random_.between(64, 600), 128, 192, 0, -150}));
  const Size h = size(random_.between(1, 4)), bits = size(random_.pick({0, 3, 5, 6, 7, 8, 31}));
  const bool shifts = random_.percent(20);
  const Node row = shifts ? apply("shift_right", flat, bits.node) : flat / w.node;
  const Node x = shifts                ? apply("bit_and", flat, apply("shift_left", 1, bits.node) - 1)
                 : random_.percent(80) ? flat % w.node
                                       : flat - row * w.node;
  const std::int64_t length = std::max<std::int64_t>(w.value, 1);
  std::vector<Node> body;
  for (std::int64_t left = random_.between(1, 3); left > 0; --left) {
    const std::int64_t near = random_.between(-2, 2);
    const Node at = random_.pick({x, x + near, (x + w.node + near) % w.node, clamped(x + near, w.node - 1), row,
                                  row % h.node, row / h.node, x / h.node, (x + row) % w.node, w.node - 1 - x});
    const Node step = accumulate_in(total, random_.percent(70) ? read(snug_input(length), at) : adapted(at, computed_));
    body.push_back(random_.percent(75) ? step : only_if(random_.pick({below(0, x), below(x, w.node)}), step));
  }
  if (random_.percent(15)) {  // A ring whose size is known.
    const std::int64_t ring = random_.between(n.value / 2 + 1, n.value);
    const Node at = (i + (ring + random_.between(-2, 2))) % ring;
    body.push_back(only_if(below(i, ring), accumulate_in(total, read(snug_input(ring), at))));
  }
  body.push_back(write(output(n.value), i, total));
  if (random_.percent(30)) body.push_back({"emit", {}, {}, {where("unit_pos")}});
  return guarded({below(i, n.node)}, with_total(total, body));
}

/// `for (first : range(0, n, tile)) for (k : range(3 * min(n - first, tile))) total += x[3 * first + k]`, or one such
/// tile for each cube or unit.
Node Walker::last_tiles() {
  const Node i = grid_position(3), first = fresh(position_), k = fresh(position_), total = fresh(computed_);
  const std::int64_t owners = random_.pick<std::int64_t>({0, 0, cubes_.product(), total_});
  const std::int64_t factor = random_.pick({1, 1, 2, 3}), length = random_.pick({2, 3, 8});
  const Size tile = size(length), n = size_within(length * (owners == 0 ? 3 : owners));
  const Node left = n.node - first + random_.pick({0, 0, 0, 0, 0, 1});
  const Node count = random_.percent(50) ? lesser(left, tile.node) : lesser(tile.node, left);
  const Node start = first * (random_.percent(90) ? factor : factor + 1);
  const Node at = (random_.percent(70) ? start + k : k + start) + random_.pick({0, 0, 0, 0, 1});
  const Node step = accumulate_in(total, read(snug_input(n.value * factor), at));
  // An unsigned count that has wrapped is still cut off by the tile.
  const Node inner = loop(k, 0, count * factor + random_.pick({0, 0, 0, 0, 0, 1}), 1, {step});
  const Node owner = owners == total_ ? i : as_position(where("cube_pos"));
  const Node walk =
      owners == 0 ? loop(first, 0, n.node, tile.node, {inner}) : sequence({define(first, owner * tile.node), inner});
  return with_total(total, {walk, write(output(total_), i, total)});
}

}  // namespace cubelet::fuzz
