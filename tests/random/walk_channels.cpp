// The shapes of real kernels whose items have parts: the channels of a pixel, and the components of a point.
#include <algorithm>

#include "walker.hpp"

namespace cubelet::fuzz {

/// `for (c : range(d)) out[i * d + c] = f(in[i * d + c])`, as a loop or written out.
Node Walker::channels() {
  /// What keeps the lanes from taking the channels in any order.
  enum Twist : std::uint8_t {
    alike,
    numbered,
    by_unit,
    weighted,
    turned,
    chained,
    summed,
    last_apart,
    left,
    reaching,
    padded
  };
  const Twist twist = random_.percent(45) ? alike : static_cast<Twist>(random_.between(numbered, padded));
  const bool is_loop = random_.percent(twist == reaching ? 80 : 45),
             in_place = random_.percent(twist == reaching ? 10 : 30), looks_up = random_.percent(15);
  const std::int64_t count = random_.pick({is_loop ? 1 : 2, 2, 3, 3, 3, 4, 4, 5, 9});
  const Size n = size_within(total_), taps = size(random_.pick({1, 2, 3, 3}));
  const Node i = grid_position(3), tap = fresh(position_), total = fresh(computed_), own = fresh(computed_);
  const Node d = is_loop ? size(count).node : constant(position_, count), pitch = twist == padded ? d + 1 : d;
  const std::int64_t length = (n.value + random_.pick({0, 3, 3})) * (count + (twist == padded ? 1 : 0));
  const Node in = items("input", length, false).array, out = items("plain", length, false).array;
  const Node gains = declare("input", stored_, {16, 0});
  const Node places = declare("cycle", Elem::i32, {length, count});
  const auto get = [&](const Node& array, const Node& at) { return adapted(element(array, at), computed_); };

  const auto start = [&](const Node& c, const Node& sum) {
    const Node value = get(in, i * pitch + (twist == turned ? (c + 1) % d : c));
    return define(sum, in_place ? combine(value, get(out, i * pitch + c)) : value);
  };
  const auto take = [&](const Node& c, const Node& sum) {
    const Node value = get(in, (i + tap) * pitch + c);
    return accumulate_in(sum, combine(value, get(gains, tap)));
  };
  const auto finish = [&](const Node& c, const Node& sum) {
    Node all = sequence({});
    const auto add = [&](const Node& value) { all.children.push_back(accumulate_in(sum, value)); };
    if (looks_up) add(get(gains, apply("bit_and", adapted(sum, Elem::i32), 15)));
    if (twist == numbered) add(adapted(c, computed_));
    if (twist == by_unit) add(own);
    if (twist == weighted) add(get(gains, c));
    if (twist == chained) add(get(out, i * pitch + (apply("max", c, 1) - 1)));
    if (twist == summed) all.children.push_back(accumulate_in(total, sum));
    if (twist == last_apart) all.children.push_back(only_if(equal(c + 1, d), accumulate_in(sum, sum)));
    if (twist == reaching) {  // Later channels are written too. The data tells where the unit's own ones end.
      const Node place = fresh(position_);
      const Node spread = only_if(below(place + tap, d), put(out, i * pitch + c + tap, sum));
      return sequence(
          {all, define(place, as_position(element(places, i * pitch + c))), loop(tap, 0, taps.node, 1, {spread})});
    }
    const Node store = put(out, i * pitch + c, sum), is_odd = below(0, apply("bit_and", adapted(sum, Elem::i32), 1));
    all.children.push_back(is_loop && random_.percent(25) ? only_if(is_odd, store) : store);
    if (twist == left) all.children.push_back(only_if(random_.pick({is_odd, below(1, taps.node)}), {"return"}));
    return all;
  };

  // Each channel gets the same draws, and so the same treatment.
  std::vector<Node> numbers, sums;
  for (std::int64_t c = 0; c < (is_loop ? 1 : count); ++c) {
    numbers.push_back(is_loop ? fresh(position_) : constant(position_, c));
    sums.push_back(fresh(computed_));
  }
  const auto for_each_channel = [&](std::vector<Node>& statements, const auto& make) {
    const Random before = random_;
    for (std::size_t c = 0; c < numbers.size(); ++c) {
      random_ = before;
      statements.push_back(make(numbers[c], sums[c]));
    }
  };
  std::vector<Node> body, round;
  for_each_channel(body, start);
  for_each_channel(round, take);
  if (random_.percent(40)) body.push_back(loop(tap, 0, taps.node, 1, round));
  for_each_channel(body, finish);
  const Node work = is_loop ? loop(numbers[0], random_.percent(95) ? 0 : 1, d, 1, body) : sequence(body);

  std::vector<Node> all = {define(own, read(input(n.value), i)), perhaps(i, work), aside(i)};
  if (twist == summed) all.push_back(write(output(n.value), i, total));
  if (random_.percent(5)) all.push_back({"emit", {}, {}, {get(out, i * pitch)}});
  return guarded({below(i, n.node)}, with_total(total, all));
}

/// `for (k : range(m)) { d = points[k] - own; if (dot(d, d) < limit) total += d }; if (...) out[i] = total`
Node Walker::points() {
  const int width = random_.pick({2, 2, 3, 3, 4, 4, 4, 4, 8});
  stored_ = {stored_.elem, width};
  computed_ = {computed_.elem, width};
  const Node i = grid_position(3), k = fresh(position_), total = fresh(computed_), own = fresh(computed_);
  const Node apart = fresh(computed_), distance = fresh(computed_.scalar());
  const Size n = size_within(total_), m = size(random_.below(total_ > 600 ? 4 : 8));
  const Node in = items("input", n.value, false).array;
  const auto part = [&](const Node& vector, std::int64_t c) {
    return Node{"extract", vector.type.scalar(), {}, {vector, index_constant(c)}};
  };
  const auto has_bits = [&](const Node& value) {
    const Node bits = apply("bit_and", adapted(value, Elem::i32), 3);
    return below(bits, random_.between(1, 3));
  };

  const bool is_kept = random_.percent(25);
  const Node others = !is_kept ? in : random_.percent(50) ? tile_near(8) : declare("local", stored_, {8});
  const Node other = is_kept || random_.percent(50) ? k + random_.pick({0, 0, 0, -1}) : elsewhere(i + k, n.value + 9);
  // A product that is fused would round differently.
  const auto square = [&](std::int64_t c) { return is_fused_ ? part(apart, c) : part(apart, c) * part(apart, c); };
  Node sum = square(0);
  for (std::int64_t c = 1; c < width; ++c) sum = sum + square(c);
  if (random_.percent(30)) sum = adapted(i + k, distance.type);  // The vectors may then stay whole.
  const auto rotated = [&] {
    Node vector = {"compose", computed_};
    for (std::int64_t c = 0; c < width; ++c) vector.children.push_back(part(total, (c + 1) % width));
    return assign(total, combine(vector, apart));
  };
  const auto set_component = [&] {
    const Node c = random_.percent(70) ? index_constant(random_.below(width)) : adapted(i + k, index_type) % width;
    return Node{"set_component", {}, {total.id()}, {c, distance}};
  };
  std::vector<Node> round = {define(apart, adapted(element(others, other), computed_) - own), define(distance, sum)};
  for (std::int64_t count = random_.between(1, 2); count > 0; --count) {
    const Node step = choose({
        {3, [&] { return accumulate_in(total, apart + adapted(distance, computed_)); }},
        {1, [&] { return assign(total, {"select", computed_, {}, {below(apart, total), own, total + apart}}); }},
        {1, rotated},
        {1, set_component},
    });
    round.push_back(random_.percent(50) ? only_if(has_bits(distance), step) : step);
  }
  round.push_back(interruption(k, i, distance));

  const Node place = choose({
      {4, [&] { return Node(i); }},
      {1, [&] { return n.node - 1 - i; }},
      {1, [&] { return apply("bit_xor", i, random_.between(1, 9)); }},
  });
  const Node store = write_fields(output(n.value), place, total);
  const Node work =
      with_total(total, {define(own, adapted(element(in, i), computed_)), perhaps(i, loop(k, 0, m.node, 1, round)),
                         aside(i), random_.percent(50) ? only_if(has_bits(total + own), store) : store});
  return sequence({others.head == "window" ? fill(others) : Node{"do"}, guarded({below(i, n.node)}, work)});
}

/// `out[i] = (a[i] + 2 * b[i] - 300) / 7` with bytes or halves, where the sum may or may not fit 16 bits.
Node Walker::averages() {
  using enum Elem;
  const Node i = grid_position(3);
  const Size n = size_within(total_);
  const Type type = {random_.pick({i32, i32, u32}), width_};
  const auto sample = [&] {
    const Node array = declare("input", type.with(random_.pick({u8, u8, u8, u8, i8, i8, u16, i16})), {n.value + 2, 0});
    const Node value = adapted(element(array, i + random_.below(3)), type);
    return value * random_.pick({1, 1, 1, 1, 2, 3, 128, 129, 257, 258, -1});
  };
  Node all = sequence({});
  for (std::int64_t count = random_.between(1, 3); count > 0; --count) {
    Node value = sample();
    if (random_.percent(50)) value = value + sample();
    if (random_.percent(40)) value = value + random_.pick({1, 4, 127, -1, -128, -300, 32512, 65280, -32768});
    const std::int64_t divisor =
        random_.pick({2, 3, 3, 5, 7, 9, 16, 25, 255, 1000, 32767, 32768, 65535, 65536, -1, -3});
    value = apply(random_.pick({"div", "div", "div", "rem", "rem", "floor_div"}), value, divisor);
    if (random_.percent(25)) value = apply(random_.pick({"min", "max", "shift_right", "div"}), value, 3);
    const Node out = declare("plain", type.with(random_.pick({u8, u8, i16, i32})), {n.value, 0, 0});
    all.children.push_back(put(out, i, value));
  }
  return guarded({below(i, n.node)}, all);
}

/// A unit, or a round of a grid-stride loop, for each channel: `out[i] = in[f(i / 3) * 3 + g(i % 3)]`.
Node Walker::subpixels() {
  const bool has_rows = total_ != cube_dim_.x * cubes_.x, strides = !has_rows && random_.percent(30);
  const Node unit = grid_position(has_rows ? 0 : 3), i = strides ? fresh(position_) : unit, total = fresh(computed_);
  const std::int64_t count = random_.pick({2, 2, 3, 3, 3, 4, 4, 5, 7});
  const std::int64_t units = cube_dim_.x * cubes_.x * (strides ? random_.between(1, 3) : 1);
  const Size w = size(random_.pick<std::int64_t>({random_.between(1, 40), 16, 32}));
  const std::int64_t whole = units - units % (count * (units > count * w.value && random_.percent(70) ? w.value : 1));
  const Size n = size(whole + (random_.percent(80) ? 0 : random_.pick<std::int64_t>({-1, 1, count, -whole - count})));
  const Node d = random_.percent(75) ? constant(position_, count) : size(count).node;
  const Node pitch = random_.pick({w.node * d, w.node * d, size(w.value * count + random_.pick({0, 0, 1})).node});
  const bool shifts = (count == 2 || count == 4) && random_.percent(40);
  const auto pixel_of = [&](const Node& at) { return shifts ? apply("shift_right", at, count / 2) : at / d; };
  const auto channel_of = [&](const Node& at) {
    return shifts ? apply("bit_and", at, count - 1) : random_.percent(80) ? at % d : at - at / d * d;
  };
  std::vector<Node> body;
  for (std::int64_t left = random_.between(1, 3); left > 0; --left) {
    const Node place = random_.pick({i, i, i % pitch}) + random_.pick({0, 0, 0, 0, 1, -1, -2, 5});
    const Node pixel = pixel_of(place), c = channel_of(place);
    const Node at = random_.pick({pixel * d + (d - 1 - c), c * w.node + pixel, (w.node - 1 - pixel % w.node) * d + c,
                                  pixel / w.node + c, i / pitch * pitch + pixel, place / 2 + place % 2,
                                  clamped(pixel - 1, w.node) * d + c});
    const Node step = accumulate_in(total, read(snug_input(units), at));
    body.push_back(random_.percent(70) ? step : only_if(equal(c, random_.between(-1, 2)), step));
  }
  if (random_.percent(10)) body.push_back(only_if(equal(channel_of(i), 1), {"return"}));
  const Node row = has_rows ? grid_position(1) * units : constant(position_, 0);
  body.push_back(write(output(std::max(units, total_)), has_rows ? row + i : i, total));
  const Node work = with_total(total, body);
  if (strides) return loop(i, unit, n.node, as_position(where("cube_count")) * units_, {work});
  return random_.percent(85) ? guarded({below(i, n.node)}, work) : work;
}

}  // namespace cubelet::fuzz
