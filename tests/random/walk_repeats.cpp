// The shapes of real kernels whose loops go along a row that begins where the unit or the data says.
#include <algorithm>

#include "walker.hpp"

namespace cubelet::fuzz {

/// `for (c : range(centres)) for (j : range(n)) d += f(x[i * n + j], y[c * n + j])`, which reads a row again and again.
Node Walker::distances() {
  const Node i = grid_position(3), c = fresh(position_), j = fresh(position_);
  const Node total = fresh(computed_), sum = fresh(computed_);
  const Size n = size_of_data(), others = size(random_.pick({0, 1, 3, 5, 6}));
  const Size length = size(random_.between(0, std::clamp<std::int64_t>(most_rounds / total_ / 4, 3, 20)));
  const Items own = random_.percent(50) ? input(n.value * length.value) : snug_input(n.value * length.value);
  const Items all = input(others.value * length.value);
  const Node row = random_.percent(60) ? i : elsewhere(i, n.value);
  const Node end = random_.percent(75) ? length.node : minus(length.node, i % 3);
  const auto along = [&] {
    const Node at = row * length.node + random_.pick({j, j, j, j, j + 1, length.node - 1 - j, j + c});
    const Node term = read(own, at), step = accumulate_in(sum, term - read(all, c * length.node + j));
    const Node leave = random_.percent(25) ? interruption(j, i, sum) : Node{"do"};
    return sequence(
        {define(sum, total), loop(j, random_.pick({0, 0, 0, 0, 1}), end, 1, {leave, step}), accumulate_in(total, sum)});
  };
  const std::vector<Node> round = {random_.percent(25) ? interruption(c, i, total) : Node{"do"}, along(),
                                   random_.percent(20) ? along() : Node{"do"},
                                   random_.percent(15) ? write(output(n.value), i, total) : Node{"do"}};
  const Node walk = perhaps(i, loop(c, 0, others.node, 1, round));
  return guarded({below(i, n.node)}, with_total(total, {walk, write(output(n.value), i, total)}));
}

/// `for (k : range(a, b)) total += x[start[i] + k]`, up or down, where the counter may pass through a narrower type.
Node Walker::offsets() {
  using enum Elem;
  const Node i = grid_position(3), k = fresh(position_), total = fresh(computed_), start = fresh(position_);
  const Size n = size_of_data();
  const bool wraps = random_.percent(30);
  const std::int64_t first =
      wraps ? random_.pick({0, 0, 0, 120, 250}) : random_.pick({0, 0, 1, position_.elem == u32 ? 0 : -2});
  const std::int64_t rounds = wraps && total_ <= 256 ? 256 + random_.below(9) : random_.below(12);
  const std::int64_t spread = random_.pick({1, 8, 40});
  const Items in = snug_input(spread + (wraps ? first % 256 + 10 : first + rounds));
  const Node starts = declare("subscripts", i32, {n.value, spread + random_.pick({0, 0, 2})});
  const Size begin = size(first), last = size(first + rounds);
  const Node end = random_.percent(70) ? last.node : minus(last.node, as_position(element(starts, i)) % 4);
  std::vector<Node> body;
  for (std::int64_t left = random_.between(1, 2); left > 0; --left) {
    const Node counter = wraps ? as_position(adapted(k, random_.pick({u8, u8, i8}))) : k;
    const Node at = random_.pick({start + counter, start + counter, start + (last.node - 1 - counter),
                                  start + counter + 1, start + counter * 2 - k, start + counter * 2});
    const Node step = accumulate_in(total, read(in, at));
    body.push_back(random_.percent(85) ? step : only_if(below(k % 3, 2), step));
  }
  const Node walk = position_.elem == u32 || random_.percent(70)
                        ? loop(k, begin.node, end, random_.pick({1, 1, 1, 3}), body)
                        : loop(k, end - 1, begin.node - 1, random_.pick({-1, -1, -2}), body);
  const Node chosen = as_position(element(starts, random_.percent(60) ? i : as_position(where("cube_pos"))));
  return guarded({below(i, n.node)},
                 with_total(total, {define(start, chosen), perhaps(i, walk), write(output(n.value), i, total)}));
}

}  // namespace cubelet::fuzz
