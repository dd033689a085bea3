// The shapes of real kernels in which a unit's column decides what it does.
#include "walker.hpp"

namespace cubelet::fuzz {

/// Even and odd columns differ, as in upsampling: `if ((x + 1) % 2 == 0) total += in[y * w + (x - 1) / 2]`.
Node Walker::parities() {
  const Pixel pixel = own_pixel();
  const auto& [x, y, w, h] = pixel;
  const Node total = fresh(computed_);
  const Items in = random_.percent(60) ? input(w.value * h.value) : snug_input(w.value * h.value / 2);
  const auto near_x = [&] { return pixel.x + random_.between(-3, 3); };
  const auto half = [&] {
    const Node column = near_x();
    return random_.percent(60) ? column / 2 : apply("shift_right", column, 1);
  };
  const auto has_parity = [&] {
    const Node column = random_.percent(75) ? near_x() : pixel.x + pixel.y;
    const Node parity = random_.percent(60) ? column % 2 : apply("bit_and", column, 1);
    return equal(parity, random_.pick({0, 0, 1, 1, -1}));
  };
  const auto take = [&](const Node& column) {
    return accumulate_in(total, read(in, pixel.y / 2 * pixel.w.node + column));
  };
  std::vector<Node> body;
  for (std::int64_t left = random_.between(1, 3); left > 0; --left) {
    const Node test = has_parity(), taken = take(half());
    body.push_back(only_if(test, taken, random_.percent(50) ? sequence({take(near_x())}) : Node{"do"}));
  }
  if (random_.percent(40)) {
    const Node k = fresh(position_), first = x / 2;
    body.push_back(loop(k, first, lesser((x + 1) / 2 + 1, w.node / 2), 1, {take(k)}));
  }
  const Node store = write(output(w.value * h.value), y * w.node + x, total);
  body.push_back(random_.percent(75) ? store : only_if(has_parity(), store));
  return guarded({below(x, w.node), below(y, h.node)}, with_total(total, body));
}

/// Diagonals at offsets from memory: `column = i + offsets[k]; if (column >= 0 && column < n) total += in[column]`.
Node Walker::diagonals() {
  const Node i = grid_position(3), k = fresh(position_), total = fresh(computed_);
  const Size n = size_of_data();
  const Items offsets = input(8), in = random_.percent(70) ? input(3 * n.value) : snug_input(n.value);
  // An offset that is not reduced makes some columns wrap.
  const Node loaded = as_position(read(offsets, k)), offset = random_.percent(80) ? loaded % 40 - 9 : loaded;
  const std::int64_t stride = random_.pick({1, 1, 1, 2, 3, -1});
  const Node column = stride < 0 ? n.node - i + offset : i * stride + offset;
  std::vector<Node> tests = {random_.pick({below(column, n.node), at_most(column, n.node), below(i, n.node - offset)})};
  if (random_.percent(70)) tests.push_back(random_.pick({at_most(0, column), below(offset, i)}));
  if (random_.percent(20)) tests.push_back(below(0, offset));
  const Node take = accumulate_in(total, read(in, column));
  const Node round = random_.percent(70) ? guarded(tests, take, false)
                                         : only_if(tests.front(), take, sequence({accumulate_in(total, read(in, i))}));
  // A row that memory picks keeps the checks of its stores.
  const Node row = as_position(read(offsets, constant(position_, 0))) % 4;
  const Node store = write(output(3 * total_ + random_.between(0, 40)), row * total_ + i, total);
  return guarded({below(i, n.node)},
                 with_total(total, {loop(k, 0, size(random_.between(1, 6)).node, 1, {round}), store}));
}

}  // namespace cubelet::fuzz
