// The shapes of real kernels whose grid has little to do with the shape of their data.
#include <algorithm>
#include <bit>

#include "walker.hpp"

namespace cubelet::fuzz {

/// A position in a tensor of whole rows, taken apart in the usual ways, by one unit for each or by a grid-stride loop.
Node Walker::digits() {
  const bool strides = random_.percent(25);
  const Node i = strides ? fresh(position_) : grid_position(3), total = fresh(computed_);
  const std::int64_t width = random_.pick<std::int64_t>({random_.between(10, 40), random_.between(12, 130), 16, 32});
  const std::int64_t height = random_.between(1, 4), room = strides ? 3 * total_ : total_;
  const Size w = size(width), h = size(height);
  const std::int64_t spare = is_tidy_ ? 0 : random_.pick<std::int64_t>({0, 0, 0, 1, width});
  const Size n = size(std::max<std::int64_t>(room / width - random_.below(3), 1) * width + spare);
  const Node area = random_.percent(50) ? w.node * h.node : size(width * height + random_.pick({0, 0, 0, 0, 1})).node;
  const auto rest_of = [&](const Node& whole, const Node& part) {
    return random_.percent(75) ? whole % part : whole - whole / part * part;
  };
  const Node place = random_.percent(50) ? i : rest_of(i, area);
  const Node x = std::has_single_bit<std::uint64_t>(width) || random_.percent(5)
                     ? random_.pick({place % w.node, apply("bit_and", place, w.node - 1)})
                     : rest_of(place, w.node);
  const Node y = random_.percent(50) ? place / w.node % h.node : rest_of(i, area) / w.node;
  const Node z =
      random_.pick({i / area, i / w.node / h.node, apply("shift_right", i, size(random_.between(4, 6)).node)});
  const Items in = random_.percent(70) ? input(n.value) : snug_input(n.value);
  std::vector<Node> body;
  for (std::int64_t left = random_.between(1, 3); left > 0; --left) {
    const std::int64_t near = random_.between(-2, 2);
    const Node at = random_.pick({x, y, z, i, (z * h.node + y) * w.node + clamped(x + near, w.node - 1), x * h.node + y,
                                  select(below(x, w.node - 1), i + 1, i), select(below(0, y), i - w.node, i),
                                  (x + near) / 2, (x + near) % 4});
    const Node step = accumulate_in(total, random_.percent(80) ? read(in, at) : adapted(at, computed_));
    body.push_back(random_.percent(75) ? step : only_if(random_.pick({below(0, x), below(y + 1, h.node)}), step));
  }
  if (random_.percent(20)) {  // A window across the layers.
    const Node k = fresh(position_), layer = read(in, i + (k - y) * w.node);
    body.push_back(
        loop(k, greater(y - 1, constant(position_, 0)), lesser(y + 2, h.node), 1, {accumulate_in(total, layer)}));
  }
  if (random_.percent(10)) body.push_back(accumulate_in(total, adapted(where("cube_count", 0), computed_)));
  body.push_back(write(output(std::max(n.value, total_)), i, total));
  Node work = with_total(total, body);
  if (random_.percent(25)) work = guarded({below(0, x), below(x + 1, w.node)}, work, false);
  if (strides)
    return loop(i, as_position(where("absolute_pos")), n.node, as_position(where("cube_count") * units_), {work});
  return random_.percent(80) ? guarded({below(i, n.node)}, work) : work;
}

/// A grid-stride loop on each of two axes, whose rounds may read what the unit's earlier ones wrote.
Node Walker::nested_strides() {
  const std::int64_t across = cube_dim_.x * cubes_.x, down = cube_dim_.y * cubes_.y;
  const Node x = fresh(position_), y = fresh(position_);
  const Node step_x = as_position(where("cube_count", 0) * cube_dim_.x),
             step_y = as_position(where("cube_count", 1) * cube_dim_.y);
  const Size w = size(random_.below(3 * across)), h = size(random_.below(3 * down));
  const std::int64_t pitch = w.value + across;
  const Items in = random_.percent(70) ? input(w.value * h.value + 1) : snug_input(w.value * h.value + 1);
  const Items out = output(pitch * (h.value + down));
  Node value = read(in, y * w.node + x);
  if (random_.percent(50)) value = combine(value, read(in, random_.pick({x, y})));
  if (random_.percent(10)) value = combine(value, adapted(where("unit_pos", random_.below(2)), computed_));
  const Node own = y * pitch + x, first = y % step_y * pitch + x % step_x;
  const auto hand_on = [&](const Node& from, const Node& to) {
    const Node before = read(out, from);
    return write(out, to, combine(before + before, value));
  };
  const Node work = choose({
      {4, [&] { return write(out, own, value); }},
      {1, [&] { return hand_on(own, own + step_x); }},
      {1, [&] { return hand_on(own, own + step_y * pitch); }},
      {2, [&] { return hand_on(first, first); }},
  });
  const auto over = [&](std::int64_t axis, std::vector<Node> body) {
    return loop(axis == 0 ? x : y, as_position(where("absolute_pos", axis)), (axis == 0 ? w : h).node,
                axis == 0 ? step_x : step_y, std::move(body));
  };
  const std::int64_t inner = random_.percent(85) ? 0 : 1;
  const Node line = over(inner, {interruption(x, x, value), work});
  const Node& outer = inner == 0 ? y : x;
  return over(1 - inner, {interruption(outer, outer, read(in, outer)), line});
}

/// `if (x >= left && x < w - right) out[y * pitch + x] = f(in[y * pitch + x - left])`, with the frame left as it was.
Node Walker::frames() {
  const std::int64_t across = cube_dim_.x * cubes_.x, down = cube_dim_.y * cubes_.y;
  const std::int64_t moved = random_.pick({0, 0, 0, 1, 3}), pitch = across + moved;
  const Node x = grid_position(0) + moved, y = grid_position(1), total = fresh(computed_);
  const Size w = random_.percent(85) ? size_within(across) : size(across + random_.between(1, 40)),
             h = size_within(down);
  const Size left = size(random_.pick<std::int64_t>({0, 1, 1, 2, 5, 19, is_tidy_ ? 1 : -4}));
  const Node own = y * size(pitch).node + x;
  std::vector<Node> tests = {random_.percent(50) ? below(x, w.node - left.node) : below(x + 1, w.node),
                             below(y, h.node)};
  if (random_.percent(70)) tests.push_back(below(left.node - 1, x));
  if (random_.percent(20)) tests.push_back(below(x, size_within(across).node));
  if (random_.percent(20)) tests.push_back(below(0, y % size(3).node));
  const Items in = random_.percent(60) ? input(pitch * down) : snug_input(pitch * (h.value - 1) + w.value);
  std::vector<Node> body = {accumulate_in(total, read(in, own))};
  if (random_.percent(50)) body.push_back(accumulate_in(total, read(in, own - left.node)));
  if (random_.percent(30)) body.push_back(accumulate_in(total, read(in, y)));
  if (random_.percent(15)) body.push_back(accumulate_in(total, read(in, x / 2)));
  body.push_back(write(output(pitch * down), own, total));
  Node work = with_total(total, body);
  if (random_.percent(25))
    work = only_if(equal(x, random_.percent(50) ? left.node : w.node - 2), {"do"}, sequence({work}));
  if (random_.percent(20)) tests.push_back(below(adapted(read(in, own), Elem::i32), 9));
  if (random_.percent(85)) return guarded(tests, work);
  // The frame has work of its own.
  return sequence({guarded(tests, work, false), only_if(equal(x, moved), write(output(down), y, read(in, y)))});
}

}  // namespace cubelet::fuzz
