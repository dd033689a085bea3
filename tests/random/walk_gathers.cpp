// The shapes of real kernels whose units go to elements that are near each other, or that are whole vectors.
#include <algorithm>

#include "walker.hpp"

namespace cubelet::fuzz {

/// `out[i] = in[i * stride]`, `in[i / 2]` or `in[Index(i * scale)]`, of any kind of memory or of a slice of it.
Node Walker::resamples() {
  const Node i = grid_position(3), total = fresh(computed_);
  const Size n = size_of_data();
  const std::int64_t period = random_.pick<std::int64_t>({n.value, n.value, 4, 8, 16, 32, 64});
  const std::int64_t up = random_.pick({0, 1, 1, 1, 2, 2, 3, 5}), down = random_.pick({1, 1, 2, 3, 4});
  const std::int64_t shift = random_.pick({0, 0, 0, 1, -1, -3});
  const std::int64_t reach = (period - 1) * up / down + shift + 1;
  const std::int64_t length = std::max<std::int64_t>(reach - random_.pick({0, 0, 0, 1, 1, 2, 9}), 0);

  const std::int64_t bits = random_.pick({0, 2, 3, 4, 5, 6, 33});
  const Node own = choose({
      {6, [&] { return period == n.value ? i : apply("bit_and", i, period - 1); }},
      {2, [&] { return apply("bit_and", i + random_.pick({0, 0, 0, 3, 16}), size(period).node - 1); }},
      {2, [&] { return apply("shift_right", i + random_.pick({0, 0, 0, 3, -16}), size(bits).node); }},
  });
  const Node factor = random_.percent(50) ? size(up).node : constant(position_, up);
  const auto real = [&](const Node& number) { return adapted(number, Elem::f32); };
  const Node scaled =
      random_.percent(75) ? own * factor / down : as_position(real(own) * (real(factor) / real(index_constant(down))));
  const Node at = random_.percent(80) ? scaled + shift : clamped(scaled + shift, size(length).node - 1);

  const std::int64_t spare = random_.pick({0, 0, 1, 20}), kept = std::clamp<std::int64_t>(length + spare, 1, 500);
  const Node array = choose({
      {5, [&] { return declare("input", stored_, {length + spare, random_.pick({0, 64})}); }},
      {2, [&] { return declare("matrix", stored_.scalar(), {2, length, 0, random_.below(3)}); }},
      {2, [&] { return declare("table", stored_.scalar(), {kept}); }},
      {2, [&] { return declare("window", stored_, {kept}); }},
  });
  const auto tap = [&](const Node& where) -> Node {
    if (array.head == "matrix") return {"load", array.type, {array.id(), 0}, {constant(position_, 1), where}};
    if (spare == 0) return element(array, where);
    return {"load_slice", array.type, {array.id(), 0}, {where, index_constant(0), index_constant(length)}};
  };
  Node taps = sequence({});
  for (std::int64_t k = random_.pick({1, 1, 2, 3}); k-- > 0;)
    taps.children.push_back(accumulate_in(total, adapted(tap(at + k), computed_)));
  const Node work = with_total(total, {perhaps(i, taps), write(output(n.value), i, total)});
  return sequence({array.head == "window" ? fill(array) : Node{"do"}, guarded({below(i, n.node)}, work)});
}

/// Whole vectors at subscripts from data, as in skinning. They may come from a helper that is too long to inline.
Node Walker::blends() {
  const Elem elem = random_.pick({Elem::f32, Elem::f32, Elem::f32, Elem::f64, Elem::i32});
  stored_ = computed_ = {elem, random_.pick({4, 4, 4, 2, 8})};
  is_fused_ = is_fused_ && ir::is_float(elem);
  const Node i = grid_position(3), total = fresh(computed_), key = fresh(position_);
  const Size n = size_within(total_);
  const std::int64_t rows = random_.pick({1, 3, 40}), fields = random_.pick({1, 2, 4});
  const Node table = snug_input(rows * fields).array;
  std::vector<Node> body;
  for (std::int64_t left = random_.between(1, 4); left > 0; --left) {
    const Node keys = declare("subscripts", Elem::i32, {n.value, rows + random_.pick({0, 0, 1})});
    Node all = sequence({define(key, as_position(element(keys, i)))});
    for (std::int64_t k = 0; k < fields; ++k) {
      Node value = element(table, key * fields + k);
      if (random_.percent(8)) {
        Node mix = sequence({});
        for (int step = 0; step < 30; ++step) mix.children.push_back(assign(key, apply("bit_xor", key * 5, step)));
        value = in_helper(mix, element(table, apply("bit_and", key, 3)));
      }
      all.children.push_back(assign(total, total + value));
    }
    body.push_back(perhaps(i, all));
  }
  body.push_back(put(declare("plain", stored_, {n.value, 0, 0}), i, total));
  return guarded({below(i, n.node)}, with_total(total, body));
}

/// `if (is_active[i]) for (k : range(first[i], last[i])) atomic::add(sums[keys[k]], x[i])`, and sums down columns.
Node Walker::scatters() {
  using enum Elem;
  const Node i = grid_position(3), k = fresh(position_);
  const Size n = size_within(total_);
  const Type type = random_.pick({i32, u32, i64, u64, f32, f64});
  const std::int64_t op = ir::is_float(type.elem) ? 0 : random_.below(commutative_atomics);
  const Node sums = declare("counter", type, {n.value - random_.pick({0, 0, 1}), op});
  const Node term = adapted(element(declare("input", i8, {n.value, 0}), i), type);
  const auto update = [&](const Node& key) { return Node{"count", {}, {sums.id()}, {key, term}}; };
  const Node flag = element(declare("subscripts", i32, {n.value, 4}), i);
  const Node is_active = below(flag, random_.between(1, 4));
  if (random_.percent(50)) {
    const Size rounds = size(random_.below(5));
    const Node dense = loop(k, 0, rounds.node, 1, {update(random_.percent(50) ? i : i + k - 1)});
    return guarded({below(i, n.node)}, random_.percent(50) ? dense : only_if(is_active, dense));
  }
  const Node starts = declare("starts", i32, {n.value + 1, 5}),
             keys = declare("subscripts", i32, {2 * n.value, n.value});
  const Node begin = as_position(element(starts, i)), end = as_position(element(starts, i + 1));
  const Node walk = loop(k, begin, end, 1, {update(element(keys, k))});
  return guarded({below(i, n.node)}, only_if(is_active, walk));
}

/// Each unit writes the fields of a record that lies elsewhere, and perhaps beyond the end: `out[3 * (i ^ key) + c] =
/// …`.
Node Walker::permutes() {
  const Node i = grid_position(3), total = fresh(computed_);
  const Size n = size_of_data();
  const std::int64_t fields = random_.between(2, 4);
  const Node key = as_position(element(declare("subscripts", Elem::i32, {1, 64}), constant(position_, 0)));
  const Node first = apply("bit_xor", i, key) * fields;
  const Node out = items("plain", n.value * fields + random_.between(-3, 3), false).array;
  std::vector<Node> body;
  for (std::int64_t c = 0; c < fields + random_.pick({0, 0, 0, 1}); ++c) {
    body.push_back(
        accumulate_in(total, random_.percent(90) ? read(input(n.value), i) : adapted(element(out, first), computed_)));
    body.push_back(put(out, first + c % fields, total));
  }
  return guarded({below(i, n.node)}, with_total(total, {perhaps(i, sequence(body))}));
}

}  // namespace cubelet::fuzz
