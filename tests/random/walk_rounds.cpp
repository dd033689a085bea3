// The shapes of real kernels in which one round of a loop meets what an earlier round read, wrote or counted.
#include <algorithm>

#include "walker.hpp"

namespace cubelet::fuzz {

/// `for (z : range(1, d - 1)) out[(z * h + y) * w + x] = f(in[... z - 1], in[... z], in[... z + 1])`
Node Walker::layers() {
  enum Ends : std::uint8_t { skipped, kept_inside, tested, overrun };
  enum Source : std::uint8_t { apart, in_place, same_buffer };
  enum Carried : std::uint8_t { nothing, sum, last_layers };
  const Ends ends = random_.pick({skipped, skipped, kept_inside, tested, overrun});
  const Source source = random_.pick({apart, apart, apart, apart, in_place, same_buffer});
  const Carried carried = random_.pick({nothing, nothing, sum, last_layers});

  const Pixel pixel = own_pixel();
  const Node &x = pixel.x, &y = pixel.y, &w = pixel.w.node, &h = pixel.h.node;
  const Size d = size(random_.percent(12) ? random_.below(3)
                                          : random_.between(3, std::clamp<std::int64_t>(most_rounds / total_, 7, 24)));
  const std::int64_t layer = pixel.w.value * pixel.h.value;
  // In the same buffer the input follows the output, further on than any tap can stray.
  const std::int64_t offset = source == same_buffer ? layer * (d.value + 3) : 0;
  Items out = output(offset + layer * d.value), in = source == apart ? input(layer * d.value) : out;
  if (random_.percent(70)) in.fields = out.fields = 1;

  const Node z = fresh(position_), total = fresh(computed_), behind = fresh(computed_), here = fresh(computed_),
             ahead = fresh(computed_);
  const bool is_nested = random_.percent(60), keeps_sides_inside = random_.percent(40);
  const auto at = [&](const Node& level, const Node& row, const Node& column) {
    return is_nested ? (level * h + row) * w + column : row * w + column + level * (w * h);
  };
  const auto own = [&](const Node& level) {
    return read(in, at(ends == kept_inside ? clamped(level, d.node - 1) : level, y, x) + offset);
  };
  const auto take = [&](std::int64_t by) {
    const Node step = accumulate_in(total, own(z + by));
    return ends != tested ? step : only_if(by < 0 ? below(0, z) : below(z + 1, d.node), step);
  };
  const Node first = constant(position_, ends == skipped ? 1 : 0), end = ends == skipped ? minus(d.node, 1) : d.node;

  std::vector<Node> start, body;
  if (carried == last_layers) {
    start = {define(behind, own(first - 1)), define(here, own(first))};
    body = {define(ahead, own(z + 1)), accumulate_in(total, combine(behind, here)), accumulate_in(total, ahead),
            assign(behind, here), assign(here, ahead)};
  } else {
    body = {take(-1), accumulate_in(total, own(z)), take(1)};
    if (random_.percent(25)) body.erase(body.begin() + random_.below(3));
  }
  for (std::int64_t count = source == in_place ? 0 : random_.pick({0, 0, 1, 2, 4}); count > 0; --count) {
    Node column = x + (count <= 2 ? 2 * count - 3 : 0), row = y + (count > 2 ? 2 * count - 7 : 0);
    if (keeps_sides_inside) {
      column = clamped(column, w - 1);
      row = clamped(row, h - 1);
    }
    body.push_back(accumulate_in(total, read(in, at(z, row, column) + offset)));
  }
  body.insert(body.end(), {interruption(z, x, total), perhaps(z, write(out, at(z, y, x), total)), aside(z)});
  if (carried != sum) body = {with_total(total, body)};

  start.push_back(choose({
      {10, [&] { return loop(z, first, end, 1, body); }},
      {1, [&] { return loop(z, first, end, 2, body); }},
      {1, [&] { return loop(z, minus(end, 1), first, -1, body); }},
      {1, [&] { return loop(z, first + x % 3, minus(end, y % 2), 1, body); }},
  }));
  if (carried != nothing && random_.percent(50))
    start.push_back(write(output(layer), y * w + x, carried == sum ? total : behind));
  std::vector<Node> tests = {below(x, w), below(y, h)};
  if (random_.percent(50)) tests = {below(0, x), below(x, minus(w, 1)), below(0, y), below(y, minus(h, 1))};
  return guarded(tests, with_total(total, start));
}

/// Reads the elements `j` and `other`, and may write either.
Node Walker::neighbour_round(const Node& array, const AtIndex& at, const Node& j, const Node& other,
                             const Node& total) {
  const Node a = fresh(computed_), b = fresh(computed_);
  const auto get = [&](const Node& k) { return adapted(element(array, at(k)), computed_); };
  std::vector<Node> round = {define(a, get(j)), define(b, get(other))};
  if (random_.percent(30)) std::swap(round[0], round[1]);
  const auto if_unordered = [&](const Node& work) {
    const Node key = adapted(b - a, computed_.scalar());
    return only_if(computed_.width == 1 ? below(b, a) : below(key, 1), work);
  };
  const int writes = array.head == "input" ? 0 : 1;
  round.push_back(choose({
      {2, [&] { return accumulate_in(total, combine(a, b)); }},
      {8 * writes, [&] { return put(array, at(j), combine(a, b)); }},
      {2 * writes, [&] { return put(array, at(other), combine(a, b)); }},
      {writes, [&] { return if_unordered(put(array, at(j), b)); }},
      {2 * writes, [&] { return if_unordered(sequence({put(array, at(j), b), put(array, at(other), a)})); }},
      {writes,
       [&] { return sequence({put(array, at(j), apply("min", a, b)), put(array, at(other), apply("max", a, b))}); }},
      {writes, [&] { return sequence({accumulate_in(total, a), put(array, at(j), combine(total, b))}); }},
  }));
  if (random_.percent(15)) round.push_back(accumulate_in(total, get(random_.pick({j, other}))));
  return sequence(std::move(round));
}

Node Walker::insertion_sort(const Node& array, const AtIndex& at, const Node& n) {
  const Node next = fresh(position_), j = fresh(position_), key = fresh(array.type);
  const Node before = element(array, at(j - 1)), is_larger = adapted(below(key, before), bool_type);
  return loop(
      next, 1, n, 1,
      {define(key, element(array, at(next))), define(j, next),
       repeat_while(j.id(), apply("and", below(0, j), is_larger), {put(array, at(j), before), assign(j, j - 1)}),
       put(array, at(j), key)});
}

/// `for (pass : range(n)) for (j : range(n - 1 - pass)) v[j] = f(v[j], v[j + 1])`, or only the inner loop.
Node Walker::neighbours() {
  enum Storage : std::uint8_t { local, own_row, own_column, read_only };
  const Storage storage = random_.pick({local, local, local, own_row, own_column, read_only});
  const bool is_nested = random_.percent(55), strays = random_.percent(30);
  const std::int64_t length = random_.percent(10) ? random_.below(3) : random_.between(3, is_nested ? 18 : 70);
  const std::int64_t reach = random_.pick({1, 1, 1, 1, -1, -1, 2});
  const Node i = grid_position(3), j = fresh(position_), pass = fresh(position_), total = fresh(computed_);
  const Node n = random_.percent(35) ? constant(position_, length) : size(length).node;
  const Size count = size_within(std::min<std::int64_t>(total_, 300));

  // A row that is written has room on both sides for the subscripts that stray.
  const std::int64_t room = storage == own_row && strays ? 2 : 0;
  const std::int64_t pitch =
      storage == read_only ? random_.pick<std::int64_t>({length, length, 1, 0}) : length + 2 * room;
  const Node array =
      storage == local
          ? declare("local", stored_, {std::max<std::int64_t>(length + random_.pick({0, 0, 0, 1, 9, -1, -3}), 1)})
      : storage == read_only ? items("input", count.value * pitch + length, false).array
                             : items("plain", count.value * pitch, false).array;
  const Node row = i * size(pitch).node + room;
  const AtIndex at = [&](const Node& k) {
    return storage == local ? k : storage == own_column ? k * count.node + i : row + k;
  };

  std::vector<Node> body = {neighbour_round(array, at, j, j + reach, total)};
  if (storage != read_only && random_.percent(12))
    body.push_back(put(array, at((j * 3 + random_.pick({i, n})) % n), total));
  body.push_back(aside(j));
  const Node way_out = interruption(j, i, total);
  body.insert(body.begin() + random_.below(2), way_out);
  const auto along = [&](const Node& from, const Node& to) {
    const Node begin = from + (reach < 0 && !strays ? 1 : 0), end = minus(to, reach > 0 && !strays ? reach : 0);
    if (position_.elem != Elem::u32 && random_.percent(20)) return loop(j, end - 1, begin - 1, -1, body);
    return loop(j, begin, end, random_.percent(90) ? 1 : 2, body);
  };
  const Node zero = constant(position_, 0), top = random_.percent(85) ? n : minus(n, i % 4);
  const int nested = is_nested ? 1 : 0;
  const Node work = choose({
      {1 - nested, [&] { return along(zero, top); }},
      {4 * nested, [&] { return loop(pass, 0, top, 1, {along(zero, top - pass)}); }},
      {4 * nested, [&] { return loop(pass, top, 0, -1, {along(zero, pass)}); }},
      {nested, [&] { return loop(pass, 0, top, 1, {along(pass, top)}); }},
      {nested, [&] { return loop(pass, 0, 3, 1, {along(pass % 2, top)}); }},
      {storage != read_only ? 2 * nested : 0, [&] { return insertion_sort(array, at, top); }},
  });

  std::vector<Node> all = {perhaps(i, work)};
  if (storage == local) {
    const Node given = read(input(count.value * length), j * count.node + i);
    all.insert(all.begin(), loop(j, 0, n, 1, {put(array, j, given)}));
    const Node gather = accumulate_in(total, adapted(element(array, j), computed_));
    all.push_back(loop(j, 0, random_.percent(75) ? n : zero + 1, 1, {gather}));
  }
  all.push_back(write(output(count.value), i, total));
  return guarded({below(i, count.node)}, with_total(total, all));
}

/// `while` loops with a counter, many of which no `range` could stand for: the counter wraps, stands still or skips,
/// or the bound moves.
Node Walker::counting() {
  using enum Elem;
  const Type type = random_.percent(65) ? position_ : Type(random_.pick({i32, u32, i64, i16, u8}));
  const Elem narrow = type.elem == index ? i32 : type.elem;
  const Node i = grid_position(3), k = fresh(type), end = fresh(type), rounds = fresh(i32), total = fresh(computed_);
  const Size n = size_within(total_);
  const auto given = [&](std::int64_t low, std::int64_t high) {
    return adapted(size(random_.between(low, high)).node, type);
  };
  const auto own = [&](std::int64_t limit) { return adapted(i % limit, type); };

  // Only a loop that might not end gets a limit, since the limit is a second way out.
  const bool may_wrap = random_.percent(20);
  bool may_go_on = may_wrap;
  const Node base = constant(type, may_wrap ? ir::to_integer(narrow, ir::identity(Op::min, narrow)) - 12 : 0);
  const Node begin = base + (random_.percent(50) ? own(7) : given(0, 3));
  const Node bound = base + (random_.percent(30) ? own(13) : given(0, 12));
  const auto unsure = [&](const Node& node) {
    may_go_on = true;
    return node;
  };
  const Node next = choose({
      {6, [&] { return k + random_.pick({1, 1, 1, 2, 5}); }},
      {2, [&] { return k + given(1, 4); }},
      {1, [&] { return k + own(3) + 1; }},
      {1, [&] { return k * 2 + 1; }},
      {1, [&] { return unsure(k + given(-1, 1)); }},
  });
  const Node test = choose({
      {6, [&] { return below(k, end); }},
      {2, [&] { return at_most(k, end); }},
      {1, [&] { return unsure(apply("ne", k, end)); }},
      {1, [&] { return below(k + 1, end); }},
  });

  const Node item = as_position(k - base), is_odd = equal(apply("bit_and", adapted(total, i32), 1), 1);
  const Node at = random_.percent(50) ? item * n.node + i : i + item;
  std::vector<Node> body = {accumulate_in(total, read(input(n.value * 12), at)), aside(item)};
  body.insert(body.begin() + random_.pick({0, 1, 2, 2, 2}), assign(k, next));
  const Node upset = choose({
      {10, [&] { return Node{"do"}; }},
      {1, [&] { return only_if(is_odd, assign(k, unsure(k + 1))); }},
      {1, [&] { return only_if(is_odd, assign(end, unsure(end - 1))); }},
      {1, [&] { return only_if(unsure(is_odd), {"continue", {}, {k.id()}}); }},
      {1, [&] { return only_if(is_odd, {"break", {}, {k.id()}}); }},
  });
  body.insert(body.begin() + random_.below(4), upset);
  if (may_go_on)
    body.insert(body.begin(), {assign(rounds, rounds + 1), only_if(below(14, rounds), {"break", {}, {k.id()}})});
  const Node after = random_.percent(50) ? Node{"emit", {}, {}, {k}} : Node{"do"};
  return guarded(
      {below(i, n.node)},
      with_total(total, {define(k, begin), define(end, bound), define(rounds, constant(i32, 0)),
                         perhaps(i, repeat_while(k.id(), test, body)), after, write(output(n.value), i, total)}));
}

}  // namespace cubelet::fuzz
