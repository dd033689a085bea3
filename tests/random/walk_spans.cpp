// The shapes of real kernels in which a loop's bounds follow the unit's position.
#include <algorithm>
#include <limits>

#include "walker.hpp"

namespace cubelet::fuzz {

/// `for (k : range(i * n, min((i + 1) * n, size)))` over a chunk, or the same over a window around `i`.
Node Walker::spans() {
  /// What gives the units different numbers of rounds.
  enum Twist : std::uint8_t { even, ragged_end, ragged_start, clamped_by_unit, clamped_by_data, wrapping };
  const Twist twist = random_.percent(55) ? even : static_cast<Twist>(random_.between(ragged_end, wrapping));
  const bool is_chunk = random_.percent(50), may_be_negative = twist != wrapping && position_.elem != Elem::u32;
  const Node i = grid_position(3), k = fresh(position_), total = fresh(computed_);
  const Size count = size_within(total_), n = size(random_.between(may_be_negative ? -1 : 0, is_chunk ? 9 : 4));
  const Size length = size_within(count.value * (is_chunk ? std::max<std::int64_t>(n.value, 1) : 1));

  Node begin = is_chunk ? i * n.node : i - n.node;
  Node end = !is_chunk ? i + n.node + 1 : random_.percent(50) ? begin + n.node : (i + 1) * n.node;
  Node base = constant(position_, 0);
  if (twist == wrapping) {  // The bounds of a few units lie on both sides of the type's end.
    base = size(std::numeric_limits<std::int32_t>::max() - random_.below(length.value + 9)).node;
    begin = begin + base;
    end = end + base;
  } else {
    if (twist == ragged_end) end = minus(end, random_.percent(50) ? i % 3 : i / 50);
    if (twist == ragged_start) begin = begin + i % 2;
    if (!is_chunk && random_.percent(70)) begin = apply("max", begin, 0);
    if (twist == clamped_by_unit) end = apply("min", end, begin + i % 4);
    if (twist == clamped_by_data)
      end = apply("min", end, as_position(element(declare("subscripts", Elem::i32, {1, length.value}), base)));
    if (random_.percent(twist == clamped_by_data ? 20 : 70)) end = apply("min", end, length.node);
  }

  // Without a load, no bounds check keeps the units whose bounds are clamped or wrap out of the interior.
  const bool loads = twist != wrapping && random_.percent(70);
  const Node at = k - base, value = loads ? read(input(length.value), at) : adapted(at, computed_);
  std::vector<Node> body = {accumulate_in(total, value)};
  if (random_.percent(30)) body.push_back(accumulate_in(total, read(input(9), k - begin)));
  if (random_.percent(20)) body.push_back(accumulate_in(total, adapted(at, computed_)));
  if (is_chunk && random_.percent(40)) body.push_back(write(output(length.value), at, total));
  body.insert(body.end(), {interruption(k, i, total), aside(at)});
  const Node walk = {"for",
                     position_,
                     {k.id(), random_.pick({0, 0, 0, 0, 2})},
                     {begin, end, constant(position_, random_.percent(92) ? 1 : 2), sequence(body)}};
  return guarded({below(i, count.node)}, with_total(total, {perhaps(i, walk), write(output(count.value), i, total)}));
}

/// `own = x.slice(begin, end); for (k : range(own.size())) total += own[k]`
Node Walker::slices() {
  const Node i = grid_position(3), k = fresh(index_type), total = fresh(computed_);
  const Size n = size_of_data(), length = size(random_.pick({-1, 0, 1, 2, 3, 4, 8}));
  const Size stride = random_.percent(50) && length.value > 0 ? length : size(1);
  const std::int64_t back = random_.pick({0, 0, 1, 1, 2});
  const Node array = snug_input((n.value - 1) * stride.value - back + length.value).array;
  const Node begin = i * stride.node - back;
  const Node end = random_.percent(85) ? begin + length.node : begin + length.node - i / 50;
  const Node first = adapted(begin, index_type), last = adapted(end, index_type);
  const Node own = {"size", index_type, {array.id()}, {first, last}};
  const Node rounds = random_.pick({own, own, own + 1, index_constant(3)});
  const Node value = adapted({"load_slice", array.type, {array.id(), 0}, {k, first, last}}, computed_);
  const Node walk = loop(k, 0, rounds, 1, {accumulate_in(total, value)});
  const Node result = total + adapted(own, computed_);
  // Without a load, only the size keeps the units whose slices are clamped out of the interior.
  const Node work = random_.percent(70) ? perhaps(i, walk) : Node{"do"};
  return guarded({below(i, n.node)}, with_total(total, {work, write(output(n.value), i, result)}));
}

/// `if (x <= y) for (k : range(y + 1)) total += a[y * n + k] * b[k * w + x]`, with the diagonal or the triangle alone.
Node Walker::triangles() {
  const Node x = grid_position(0), y = grid_position(1), k = fresh(position_), total = fresh(computed_);
  const Size w = size_within(cube_dim_.x * cubes_.x), h = size_within(cube_dim_.y * cubes_.y);
  const Size n = size(random_.percent(50) ? h.value : random_.below(h.value + 3));
  Items left = input(h.value * (h.value + 8)), right = input((h.value + 8) * w.value);
  const Items out = output(w.value * h.value);
  left.fields = right.fields = 1;
  const Node own = y * w.node + x, zero = constant(position_, 0), other = fresh(position_);

  const Node factor = read(left, y * n.node + k), term = combine(factor, read(right, k * w.node + x));
  const Node step = accumulate_in(total, term);
  std::vector<Node> body = {random_.percent(85) ? step : write(out, own, combine(read(out, own), term))};
  // A variable that follows the counter alone still ends differently in each row.
  const bool counts = random_.percent(45);
  if (counts) body.push_back(perhaps(k, assign(other, random_.percent(50) ? other + 1 : k)));
  if (random_.percent(15)) body.push_back(interruption(k, y, total));
  if (random_.percent(15)) body.push_back(only_if(equal(k, size(random_.below(9)).node), {"return"}));
  if (random_.percent(8)) {
    const Node j = fresh(position_);
    body = {loop(j, minus(y, 1), random_.pick({y, k}) % 3 + minus(y, 1), 1, body)};
  }
  const Node band = size(random_.below(7)).node;
  const Node walk = choose({
      {4, [&] { return loop(k, 0, y + random_.below(2), 1, body); }},
      {4, [&] { return loop(k, y + random_.below(2), n.node, 1, body); }},
      {3, [&] { return loop(k, y, y + band, 1, body); }},
      {2, [&] { return loop(k, band, y, 1, body); }},
      {2, [&] { return loop(k, 0, band, 1, body); }},
      {1, [&] { return loop(k, y, n.node, 2, body); }},
      {1, [&] { return loop(k, x % 8, y + 1, 1, body); }},
      {1, [&] { return loop(k, 0, minus(n.node, y), 1, body); }},
  });
  const Node result = counts ? total + adapted(other, computed_) : total;
  Node work = with_total(total, {define(other, zero), walk, write(out, own, result)});

  if (random_.percent(50)) {
    // The grids are wider than they are high, so a diagonal through the corner would leave few cubes on one side.
    const Node row = y + size(random_.pick<std::int64_t>({0, random_.below(9), random_.below(w.value)})).node;
    const Node test = random_.pick({below(x, row), at_most(x, row), below(row, x), at_most(row, x)});
    const Node beyond = random_.percent(50) ? Node{"do"} : write_fields(out, own, adapted(zero, computed_));
    work = random_.percent(60) ? only_if(test, work, sequence({beyond}))
                               : sequence({only_if(test, sequence({beyond, {"return"}})), work});
  }
  return guarded({below(x, w.node), below(y, h.node)}, work);
}

/// `for (k : range(max(r - i, 0), min(taps, n + r - i))) total += x[i + k - r] * w[k]`, and its other spellings.
Node Walker::filters() {
  if (position_.elem == Elem::u32) position_ = Elem::i32;  // The bounds go below 0.
  const Node i = grid_position(3), k = fresh(position_), total = fresh(computed_), zero = constant(position_, 0);
  const Size length = size_of_data(), radius = size(random_.pick({-1, 0, 1, 1, 1, 2, 3, 4}));
  const Node &n = length.node, &r = radius.node;
  const Node taps = random_.percent(50) ? r * 2 + 1 : size(2 * radius.value + 1).node;
  // With room at both ends, no bounds check keeps the units whose bounds are clamped out of the interior.
  const std::int64_t room = random_.pick({0, 16});
  const Items in = snug_input(length.value + 2 * room), weights = snug_input(2 * (radius.value + room) + 1);
  const auto walk = [&](const Node& begin, const Node& end, const Node& at, const Node& tap) {
    const Node value = read(in, at + room);
    const Node weight = random_.percent(70) ? read(weights, tap + room) : adapted(tap, computed_);
    const Node step = accumulate_in(total, combine(value, weight));
    return loop(k, begin, end, 1, {step, interruption(k, i, total)});
  };
  const auto clamping = [&](const Node& low, const Node& first, const Node& high, const Node& last, const Node& at,
                            const Node& tap) {
    const Node begin = greater(low, first);
    return walk(begin, lesser(high, last), at, tap);
  };
  const Node back = {"neg", position_, {}, {i}};
  const Node work = choose({
      {3, [&] { return clamping(r - i, zero, taps, n + r - i, i + k - r, k); }},
      {3, [&] { return clamping(i - n + 1, zero, i + 1, taps, i - k, k); }},
      {3, [&] { return clamping(i - r, zero, i + r + 1, n, k, k - i + r); }},
      {2, [&] { return clamping(zero - r, back, r + 1, n - i, i + k, k + r); }},
      {2, [&] { return walk(apply("max", back, zero - r), lesser(n - 1 - i, r) + 1, i + k, k + r); }},
      {2, [&] { return walk(zero, lesser(taps, n - i), i + k, k); }},
      {2, [&] { return walk(zero, lesser(i + 1, taps), i - k, k); }},
  });
  const Node outputs = random_.percent(75) ? n : n + taps - 1;
  return guarded({below(i, outputs)}, with_total(total, {perhaps(i, work), write(output(total_), i, total)}));
}

/// `for (k : range(n - i)) total += x[i + k]` and `for (k : range(i + 1)) total += x[i - k]`.
Node Walker::lags() {
  const Node i = grid_position(3), k = fresh(position_), total = fresh(computed_);
  const Size n = size_within(total_);
  const bool is_ahead = random_.percent(50), wraps = random_.percent(20);
  const std::int64_t more = random_.between(-1, 2), step = 1 + total_ * total_ / most_rounds;
  constexpr std::int64_t lowest = std::numeric_limits<std::int32_t>::min();
  // An end that has wrapped says nothing of the subscript.
  const Node from = wraps ? size(is_ahead ? n.value + 1 : lowest).node : random_.percent(80) ? i : grid_position(1);
  const Node extent = wraps && position_.elem != Elem::u32 ? size(lowest).node : n.node;
  const Node end = (is_ahead ? extent - from : from) + more, at = is_ahead ? from + k : from - k;
  const Node shifted = is_ahead || wraps ? at : at + (more - random_.pick({1, 1, 2}));
  std::vector<Node> body = {accumulate_in(total, read(snug_input(n.value + (is_ahead ? more : 0)), shifted))};
  if (wraps || position_.elem == Elem::u32)
    body.push_back(only_if(below(wraps ? 3 : total_, k), {"break", {}, {k.id()}}));
  const Node walk = loop(k, 0, end, wraps ? 1 : step, body);
  return guarded({below(i, n.node)}, with_total(total, {walk, write(output(n.value), i, total)}));
}

/// The frames that cover a sample: `for (f : range((i - length) / hop + 1, i / hop + 1)) total += in[i + f * pitch]`.
Node Walker::overlaps() {
  const Node i = grid_position(3), f = fresh(position_), total = fresh(computed_);
  const Size n = size_of_data(), hop = size(random_.pick<std::int64_t>({2, 24, 32, 50, 64, 100}));
  const Size length = size(hop.value * random_.between(1, 3) + random_.pick({0, 0, 0, 5}));
  const Node first = select(below(i, length.node), constant(position_, 0), (i - length.node) / hop.node + 1);
  const Node last = i / hop.node + (random_.percent(80) ? constant(position_, 1) : i % 3);
  const Node end = random_.percent(50) ? last : lesser(last, n.node / hop.node);
  const Node step = accumulate_in(total, read(snug_input(3 * n.value), i + f * (length.node - hop.node)));
  const Node walk = perhaps(i, loop(f, first, end, 1, {step}));
  return guarded({below(i, n.node)}, with_total(total, {walk, write(output(n.value), i, total)}));
}

}  // namespace cubelet::fuzz
