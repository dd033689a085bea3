// The shapes of real kernels that sum over a box, over pairs, over groups of elements, or into many variables.
#include <algorithm>
#include <limits>

#include "walker.hpp"

namespace cubelet::fuzz {

/// `for (v : rows) for (u : columns) total += in[v * w + u]` around a pixel, whose loops are clamped or skip rounds.
Node Walker::boxes() {
  const Pixel pixel = own_pixel();
  const Size &w = pixel.w, &h = pixel.h;
  const Node total = fresh(computed_), u = fresh(position_), v = fresh(position_), zero = constant(position_, 0);
  const std::int64_t stride = random_.pick({1, 1, 1, 2}), before = random_.pick({0, 1, 1, 2});
  const std::int64_t side = random_.pick({1, 2, 3, 3}), beyond = random_.pick({0, 0, 0, 0, 1});
  const Node width = w.node * stride, height = h.node * stride;
  const Node x = pixel.x * stride - before, y = pixel.y * stride - before;
  const Items in = snug_input(w.value * h.value * stride * stride);
  const auto step = [&](const Node& at) { return accumulate_in(total, read(in, at)); };
  const auto clamping = [&](const Node& k, const Node& first, const Node& extent, const Node& body) {
    const Node begin = greater(first, zero);
    return loop(k, begin, lesser(first + side, extent + beyond), 1, {body});
  };
  const auto skipping = [&](const Node& k, const Node& first, const Node& extent, const Node& body) {
    const Node is_outside = apply("or", below(first + k, 0), at_most(extent + beyond, first + k));
    const Node rounds = size(side).node;
    return loop(k, 0, random_.percent(50) ? rounds : zero + side, 1,
                {only_if(is_outside, {"continue", {}, {k.id()}}), body});
  };
  const Node row = (y + v) * width;
  const Node box = random_.percent(50) && position_.elem != Elem::u32
                       ? clamping(v, y, height, clamping(u, x, width, step(v * width + u)))
                       : skipping(v, y, height, skipping(u, x, width, step(random_.pick({row + x + u, row + u + x}))));
  const Node store = write(output(w.value * h.value), pixel.y * w.node + pixel.x, total);
  return guarded({below(pixel.x, w.node), below(pixel.y, h.node)}, with_total(total, {box, store}));
}

/// `if (3 * i + 1 < n) total += in[3 * i + 2]`, with a product or a sum that may wrap, or in a loop with such a step.
Node Walker::groups() {
  using enum Elem;
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  const Type type = random_.percent(60) ? position_ : Type(random_.pick({i32, u32, i64, i16, u16, i8, u8}));
  const Pixel pixel = own_pixel();
  const Node own = pixel.y * pixel.w.node + pixel.x, i = adapted(random_.percent(50) ? own : pixel.x, type);
  const Node total = fresh(computed_), k = fresh(type);
  const auto given = [&](std::int64_t value) { return adapted(size(value).node, type); };
  const std::int64_t group = random_.pick({2, 3, 3, 4, 4, 6}), length = random_.between(0, 120);
  const std::int64_t tested = random_.pick<std::int64_t>({0, 0, 1, group - 1, -1}), taken = random_.between(-1, group);
  const Items in = snug_input(length);
  const Node n = random_.percent(50) ? given(length) : adapted({"size", index_type, {in.array.id()}}, type);
  const auto visit = [&](const Node& first) {
    std::vector<Node> tests = {below(first + adapted(index_constant(tested), type), n)};
    const std::int64_t floor = random_.below(2);
    if (random_.percent(60)) tests.push_back(below(floor, first + random_.between(0, 2)));
    return guarded(tests, accumulate_in(total, read(in, first + adapted(index_constant(taken), type))), false);
  };
  const Node work = choose({
      {4, [&] { return visit(i * group); }},
      {1, [&] { return visit(apply("shift_left", i, 2) + random_.pick({0, 2, 4})); }},
      {2,
       [&] {
         return visit((i + given(random_.pick<std::int64_t>({-5, most / group - 9, 2 * most / group}))) * group);
       }},
      {2, [&] { return visit(i + given(random_.pick<std::int64_t>({-5, most - 9, -most - 1}))); }},
      {3,
       [&] {
         const Node step = accumulate_in(total, read(in, k + std::max<std::int64_t>(taken, 0)));
         const Node begin = adapted(pixel.x % 8, type) * random_.pick<std::int64_t>({group, group, 2, 1});
         return Node{"for", type, {k.id(), 0}, {begin, n, constant(type, 8 * group), sequence({step})}};
       }},
  });
  const Node store = write(output(pixel.w.value * pixel.h.value), own, total);
  return guarded({below(pixel.x, pixel.w.node), below(pixel.y, pixel.h.node)}, with_total(total, {work, store}));
}

/// `for (j : range(i + 1, n)) total += f(x[i], x[3 * j])`, whose start may also come from data or lie past the end.
Node Walker::pairs() {
  using enum Elem;
  const Type type = random_.percent(70) ? position_ : Type(random_.pick({i32, u32, i64, i16, u8}));
  const Node i = grid_position(3), j = fresh(type), total = fresh(computed_), last = fresh(type);
  const Size count = size_within(total_),
             n = size(random_.below(std::min<std::int64_t>(4 * most_rounds / total_, 100)));
  const Node begin = choose({
      {2, [&] { return i % 64 + 1; }},
      {1, [&] { return i * 2; }},
      {2, [&] { return as_position(element(declare("subscripts", i32, {total_, n.value + 5}), i)) - 2; }},
  });
  std::vector<Node> body = {perhaps(i, accumulate_in(total, read(input(n.value), j))), assign(last, j)};
  if (random_.percent(25)) {
    const Node at = i * n.node + as_position(j);
    body.push_back(only_if(below(-1, adapted(j, i32)), write(output(count.value * n.value), at, total)));
  }
  const Node walk = loop(j, adapted(begin, type), adapted(n.node, type), 1, body);
  const Node store = write(output(count.value), i, total + adapted(last, computed_));
  return guarded({below(i, count.node)}, with_total(total, {define(last, constant(type, 0)), perhaps(i, walk), store}));
}

/// `for (k : range(n)) for each c: sums[c] += x[k * count + i] + w[k * width + c]`, with more sums than registers.
Node Walker::blocks() {
  const Node i = grid_position(3), k = fresh(position_), own = fresh(computed_);
  const Size count = size_within(total_), n = size(random_.below(4));
  const std::int64_t width = random_.pick({7, 13, 16, 25, 32});
  const Node x = snug_input(count.value * n.value).array, weights = snug_input(n.value * width).array;
  const Node out = declare("plain", stored_, {count.value * width, 0, 0});
  std::vector<Node> sums, all, round = {define(own, adapted(element(x, k * count.node + i), computed_))};
  for (std::int64_t c = 0; c < width; ++c) sums.push_back(fresh(computed_));
  // One sum may need another, of this round or of the last.
  const std::int64_t dependent = random_.percent(30) ? random_.below(width) : -1;
  for (std::int64_t c = 0; c < width; ++c) {
    const Node weight = c == dependent ? random_.pick(sums) : adapted(element(weights, k * width + c), computed_);
    all.push_back(define(sums[c], adapted(index_constant(c), computed_)));
    round.push_back(accumulate_in(sums[c], own + weight));
  }
  all.push_back(loop(k, 0, n.node, 1, round));
  for (std::int64_t c = 0; c < width; ++c) all.push_back(put(out, count.node * c + i, sums[c]));
  return guarded({below(i, count.node)}, sequence(all));
}

}  // namespace cubelet::fuzz
