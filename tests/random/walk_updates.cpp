// The shapes of real kernels in which several stores or atomics go to one element.
#include <algorithm>

#include "walker.hpp"

namespace cubelet::fuzz {

/// `if (c) out[i] = a; else out[i] = b`, or a store that a branch overwrites, or one before a jump.
Node Walker::choices() {
  const Node i = grid_position(3), round = fresh(position_), value = fresh(computed_), slot = fresh(position_);
  const bool is_in_loop = random_.percent(30);
  const Size n = size_within(total_), rounds = size(is_in_loop ? random_.below(4) : 1);
  const std::int64_t count = n.value * rounds.value, slots = random_.pick({1, 1, 2, 3});
  const Node item = is_in_loop ? round * n.node + i : i;
  const Node twice = declare("plain", stored_, {count * slots, 0, 1}),
             other = items("plain", count * slots, false).array;
  const Node arrays[] = {random_.percent(35) ? twice : items("plain", count * slots, false).array, other};

  // The unit has a few slots in each array. One that the data chooses may be any of the others.
  const auto any_store = [&] {
    const Node at = item * slots + (random_.percent(80) ? constant(position_, random_.below(slots)) : slot);
    return put(arrays[random_.percent(70) ? 0 : 1], at, value);
  };
  std::vector<Node> usual;
  for (std::int64_t left = random_.pick({1, 1, 2, 3}); left > 0; --left) usual.push_back(any_store());
  const auto test = [&] {
    const Node bits = adapted(random_.percent(75) ? value : i, Elem::i32);
    const Node masked = apply("bit_and", bits, random_.pick({1, 3, 6, 7}));
    return below(masked, random_.between(1, 3));
  };
  const Node exit = {
      is_in_loop ? random_.pick({"continue", "continue", "break", "return"}) : "return", {}, {round.id()}};
  const auto obstacle = [&] {
    const Node &last = usual.back(), &array = last.id() == other.id() ? other : arrays[0];
    return choose({
        {2, any_store},
        {2, [&] { return put(array, last[0], value); }},
        {2, [&] { return accumulate_in(value, adapted(element(array, last[0]), computed_)); }},
        {2, [&] { return only_if(test(), exit); }},
        {1, [&] { return aside(i); }},
    });
  };
  const auto side = [&] {
    std::vector<Node> stores = usual;
    if (random_.percent(10)) std::ranges::reverse(stores);
    if (random_.percent(5)) stores.pop_back();
    for (Node& store : stores) {
      store.children[1] = adapted(value + adapted(index_constant(random_.below(20)), computed_), stored_);
      if (random_.percent(4)) store.numbers[1] ^= 1;  // The other argument, if the buffer is passed twice.
    }
    if (random_.percent(20)) {
      const Node between = obstacle();
      stores.insert(stores.begin() + random_.between(0, std::ssize(stores)), between);
    }
    return sequence(std::move(stores));
  };

  Node work = side();
  for (std::int64_t links = random_.pick({1, 1, 1, 2, 3, 10}); links > 0; --links) {
    const Node condition = test(), taken = side();
    work = random_.pick({
        only_if(condition, taken, work),
        only_if(condition, taken, work),
        sequence({work, only_if(condition, taken)}),
        sequence({work, only_if(condition, {"do"}, taken)}),
        sequence({work, obstacle(), only_if(condition, taken)}),
        only_if(condition, taken, sequence({work, obstacle()})),
        sequence({only_if(condition, sequence({taken, exit})), work}),
    });
  }
  const Node chosen = as_position(element(declare("subscripts", Elem::i32, {count, slots}), item));
  const std::vector<Node> body = {define(value, read(input(count), item)), define(slot, chosen), work,
                                  random_.percent(20) ? Node{"emit", {}, {}, {value}} : Node{"do"}};
  return guarded({below(i, n.node)}, is_in_loop ? loop(round, 0, rounds.node, 1, body) : sequence(body));
}

/// `atomic::add(sums[keys[i]], x[i])`, where neighbours often have one key, and atomics that often change nothing.
Node Walker::tallies() {
  using enum Elem;
  const Node i = grid_position(3);
  const Size n = size_within(total_);
  Node all = sequence({});
  for (std::int64_t count = random_.between(1, 2); count > 0; --count) {
    const Type type = random_.pick({i32, i32, u32, i64, u64, f32, f32, f64});
    const std::int64_t op = random_.percent(40) ? 0 : random_.below(ir::is_float(type.elem) ? 3 : commutative_atomics);
    const Node term = adapted(element(declare("input", random_.pick({i8, i32}), {n.value, 0}), i), type);
    const std::int64_t bins = random_.pick<std::int64_t>({2, 5, 40, n.value});
    const std::int64_t run = random_.pick({1, 3, 20});
    const auto listed = [&](const char* head, std::int64_t limit) {
      return as_position(element(declare(head, i32, {n.value, limit}), i));
    };
    const Node key = choose({
        {3, [&] { return listed("starts", 2) / run; }},
        {2, [&] { return listed("subscripts", bins + 1); }},
        {2, [&] { return i / size(random_.between(1, 40)).node; }},
        {1, [&] { return i % bins; }},
    });
    // A thread copies a short array at once, and a longer one when it has taken enough locks.
    const std::int64_t first = random_.pick({0, 0, 1020, 4096});
    const auto shared = [&] {
      return Node{"count", {}, {declare("counter", type, {first + bins, op}).id()}, {key + first, term}};
    };
    const auto own = [&] {
      const Node array = declare("plain", type, {n.value, 0, 0});
      return Node{"emit", {}, {}, {{"atomic", type, {array.id(), 0, op}, {i, term, term}}}};
    };
    all.children.push_back(perhaps(i, choose({{3, shared}, {ir::is_float(type.elem) ? 0 : 1, own}})));
  }
  all = guarded({below(i, n.node)}, all);
  if (random_.percent(60)) return all;
  // These keep the cubes from being fused.
  const Node leave = only_if(equal(where("cube_pos") % 3, random_.below(4)), {"return"});
  return sequence({leave, random_.percent(60) ? barrier() : Node{"do"}, all});
}

/// Each cube counts in shared memory, and adds its counts to those of the grid.
Node Walker::histograms() {
  using enum Elem;
  const Type type = random_.pick({i32, i32, u32, i64, u64});
  const std::int64_t bins = random_.pick({1, 5, 64, 256, 300}), op = random_.percent(75) ? 0 : random_.below(3);
  const Node i = grid_position(3), t = as_position(where("unit_pos")), k = fresh(position_);
  const Size n = size_within(total_);
  const auto count_in = [](const Node& array, const Node& key, const Node& term) {
    return Node{"count", {}, {array.id()}, {key, term}};
  };
  std::vector<Node> clear, count, apply_all;
  for (std::int64_t left = random_.between(1, 2); left > 0; --left) {
    const Node own = declare("window", type, {bins, op});
    const Node all = declare("counter", type, {bins - random_.pick({0, 0, 0, 1}), op});
    const Node key = as_position(element(declare("subscripts", i32, {n.value, bins + random_.pick({0, 0, 2})}), i));
    const Node term = adapted(element(declare("input", i8, {n.value, 0}), i), type);
    const Node test = below(apply("bit_and", term, 7), random_.pick({1, 4, 7, 7}));
    // A unit that does not count may have a key far out of range.
    const Node update = count_in(own, random_.percent(50) ? key : select(test, key, key + (1 << 30)), term);
    clear.push_back(put(own, k, constant(type, 0)));
    count.push_back(random_.percent(60) ? only_if(test, update) : update);
    apply_all.push_back(count_in(all, k, element(own, k)));
  }
  // The cube that leaves may be the first or the last of those that a thread takes.
  const Node leave = only_if(equal(where("cube_pos") % 3, random_.below(6)), {"return"});
  return sequence({random_.percent(50) ? leave : Node{"do"}, loop(k, t, bins, units_, clear), barrier(),
                   guarded({below(i, n.node)}, sequence(count), false), barrier(),
                   loop(k, t, bins, units_, apply_all)});
}

}  // namespace cubelet::fuzz
