// The shapes of real kernels that compute subscripts from data: tables, interpolation and sampling.
#include <algorithm>
#include <bit>

#include "walker.hpp"

namespace cubelet::fuzz {

/// A subscript for an axis of that extent, which it need not lie within.
Node Walker::from_data(const Node& item, const Node& total, Type type, std::int64_t extent) {
  const auto datum = [&](Type of) { return element(declare("input", of, {total_, 0}), item); };
  const auto listed = [&](std::int64_t limit) {
    return element(declare("subscripts", Elem::i32, {total_, limit}), item);
  };
  const auto scaled = [&] {
    const Node real = adapted(listed(4 * extent + 8) - 4, Elem::f32) / adapted(index_constant(4), Elem::f32);
    return random_.percent(50) ? Node{"floor", Elem::f32, {}, {real}} : real;
  };
  const auto hashed = [&] {
    const Node product = datum(Elem::u32) * 2654435761;
    return apply("shift_right", product, random_.pick({0, 16, 24, 28}));
  };
  return adapted(
      choose({
          {4, [&] { return listed(extent + random_.pick({0, 0, 2})); }},
          {2, [&] { return listed(extent + 6) - 3; }},
          {3, scaled},
          {3,
           [&] {
             return datum(random_.pick({Elem::u8, Elem::u8, Elem::i8, Elem::u16, Elem::i32, Elem::i64, Elem::f32}));
           }},
          {2, hashed},
          {1, [&] { return item + as_position(listed(5)) - 2; }},
          {2, [&] { return Node(total); }},
      }),
      type);
}

/// A way to keep subscripts `reach` short of `bound`, whose value is `extent`. Many of the ways fail to.
Walker::AtIndex Walker::bounding(const Node& bound, std::int64_t extent, std::int64_t reach) {
  const std::int64_t slack = random_.pick<std::int64_t>({reach, reach, reach, reach - 1, 0});
  const Node end = slack == 0 ? bound : bound - slack, last = bound - (slack + 1);
  const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(extent)));
  const std::int64_t mask = power * random_.pick({1, 1, 1, 2}) - 1;
  return random_.pick<AtIndex>({
      [=](const Node& k) { return clamped(k, last); },
      [=](const Node& k) { return clamped(k, last); },
      [=](const Node& k) { return apply("max", apply("min", k, last), 0); },
      [=](const Node& k) { return apply("min", k, last); },
      [=](const Node& k) { return Node{"select", k.type, {}, {below(k, end), k, last}}; },
      [=](const Node& k) { return apply("bit_and", k, mask); },
      [=](const Node& k) { return apply("bit_and", k, mask); },
      [=](const Node& k) { return apply("bit_and", k, bound - 1); },
      [=](const Node& k) { return k % end; },
      [=](const Node& k) { return Node{"abs", k.type, {}, {k}} % end; },
      [=](const Node& k) { return apply("floor_mod", k, end); },
      [](const Node& k) { return k; },
      [](const Node& k) { return k; },
      [](const Node& k) { return k; },
  });
}

/// Adds up a few neighbouring elements of `table`, which has `count` of them in a row.
Node Walker::look_up(const Items& table, const Node& item, const Node& total) {
  using enum Elem;
  const Node& array = table.array;
  const bool is_tensor = array.head == "matrix";
  const std::int64_t rows = is_tensor ? array.numbers[1] : array.numbers[1] / (table.count * table.fields);
  const bool has_rows = is_tensor || rows > 1, bounds_each = random_.percent(30),
             is_view = is_tensor && random_.percent(15);
  const Type type = is_view || random_.percent(60) ? (is_view ? index_type : position_)
                                                   : Type(random_.pick({i32, i32, u32, i64, u8, i16}));
  const auto bound = [&](std::int64_t axis, std::int64_t extent) {
    const Node asked =
        is_tensor ? Node{"shape", index_type, {array.id(), axis}} : Node{"size", index_type, {array.id()}};
    const bool may_ask = is_tensor || (!has_rows && table.fields == 1);
    return adapted(choose({{may_ask ? 3 : 0, [&] { return Node(asked); }},
                           {1, [&] { return index_constant(extent); }},
                           {2, [&] { return size(extent).node; }}}),
                   type);
  };
  const std::int64_t first = random_.pick({0, 0, 0, -1}), across = random_.pick({1, 2, 2, 2, 3, 4});
  const std::int64_t down = has_rows ? random_.pick({1, 2, 2}) : 1, clamp_mode = random_.below(4);
  const Node u = fresh(type), v = fresh(type), width = bound(1, table.count), height = bound(0, rows);
  const AtIndex keep_u = bounding(width, table.count, bounds_each ? 0 : first + across - 1);
  const AtIndex keep_v = bounding(height, std::max<std::int64_t>(rows, 1), bounds_each ? 0 : down - 1);
  const auto start = [&](const Node& variable, const AtIndex& keep, std::int64_t extent) {
    const Node found = from_data(item, total, type, extent);
    return define(variable, bounds_each ? found : keep(found));
  };

  std::vector<Node> taps;
  for (std::int64_t tap = 0; tap < across * down; ++tap) {
    const Node right = u + (first + tap % across), lower = v + tap / across;
    const Node column = bounds_each ? keep_u(right) : right, row = bounds_each ? keep_v(lower) : lower;
    const Node tensor_element = {
        is_view ? "view_load" : "load",
        array.type,
        is_view ? std::vector<std::int64_t>{array.id(), clamp_mode, 0, 1} : std::vector<std::int64_t>{array.id(), 0},
        {row, column}};
    taps.push_back(accumulate_in(
        total, is_tensor ? adapted(tensor_element, computed_) : read(table, has_rows ? row * width + column : column)));
  }
  if (random_.percent(25)) std::ranges::reverse(taps);
  if (random_.percent(10)) taps.back() = only_if(below(u + 1, width), taps.back());
  Node all = sequence(std::move(taps));
  if (random_.percent(25)) {
    std::vector<Node> tests = {below(u, width - random_.pick<std::int64_t>({across - 1, across - 1, 0}))};
    if (random_.percent(70)) tests.push_back(below(-1, u));
    if (has_rows) tests.insert(tests.end(), {below(-1, v), below(v + (down - 1), height)});
    all = guarded(tests, all, false);
  }
  return sequence({start(u, keep_u, table.count), has_rows ? start(v, keep_v, rows) : Node{"do"}, all});
}

/// `k = clamp(f(in[i]), 0, n - 2); out[i] = g(table[k], table[k + 1])`, on one axis or two, once or in a loop.
Node Walker::lookups() {
  const Node i = grid_position(3), round = fresh(position_), total = fresh(computed_);
  const Size n = size_within(total_);
  const std::int64_t columns =
      layout_ != nullptr && random_.percent(35)
          ? random_.between(1, 3)
          : random_.pick<std::int64_t>({random_.between(1, 4), 8, 16, 32, 64, 256, random_.between(5, 300)});
  const std::int64_t rows = random_.pick<std::int64_t>({1, 2, 8, 16, random_.between(3, 30)});
  const auto one_field = [&](const Node& array) { return Items{array, columns, 1}; };
  Items table = {{}, columns, 1};
  const std::int64_t kind = random_.below(layout_ != nullptr ? 10 : 20);  // Only an input may hold structs.
  if (kind < 9) {
    table = input(kind < 6 ? columns : columns * rows);
    table.count = columns;
  } else if (kind < 16) {
    table = one_field(declare("matrix", stored_.scalar(),
                              {random_.percent(4) ? 0 : rows, columns, random_.pick({0, 0, 0, 1}), random_.below(3)}));
  } else if (kind < 18) {
    table = one_field(declare("table", stored_.scalar(), {columns}));
  } else {
    table =
        one_field(kind == 18 ? tile_near(columns) : declare("local", stored_, {std::min<std::int64_t>(columns, 32)}));
  }

  std::vector<Node> body = {perhaps(i, look_up(table, i, total))};
  if (random_.percent(25)) {
    const Size rounds = size(random_.below(5));
    body.push_back(loop(round, 0, rounds.node, 1, {look_up(table, i + round, total), interruption(round, i, total)}));
  }
  body.insert(body.end(), {aside(i), write(output(n.value), i, total)});
  return sequence({table.array.head == "window" ? fill(table.array) : Node{"do"},
                   guarded({below(i, n.node)}, with_total(total, body))});
}

}  // namespace cubelet::fuzz
