// The shapes of real kernels whose units part for a few statements.
#include <algorithm>

#include "walker.hpp"

namespace cubelet::fuzz {

/// `if (x[i] > 0 && y[i + 1] < 3) { best = z[i]; if (...) ++count; }`, once or in a loop that units leave apart.
Node Walker::branches() {
  const Node i = grid_position(3), round = fresh(position_), key = fresh(Elem::i32);
  const Size n = size_of_data(), rounds = size(random_.below(7)), fixed = size(random_.between(-1, 40));
  const bool is_in_loop = random_.percent(55);
  const Type counted = random_.pick({Elem::i32, Elem::i32, Elem::u32, Elem::i64, Elem::u8, Elem::i16});
  const std::vector<Node> variables = {fresh(computed_), fresh(computed_), fresh(counted)};
  const Node keys = declare("subscripts", Elem::i32, {n.value + 8, 16});
  const std::vector<Items> arrays = {input(n.value), snug_input(n.value),
                                     snug_input(random_.pick<std::int64_t>({0, 1, 9, n.value / 2}))};
  const auto loaded = [&] {
    const Node at = choose({
        {4, [&] { return i + random_.pick({0, 0, 0, 1, -1, 17}); }},
        {is_in_loop ? 2 : 0, [&] { return i + round; }},
        {1, [&] { return is_in_loop ? round + fixed.node : fixed.node; }},
        {1, [&] { return i * random_.pick({2, -1}); }},
    });
    return read(random_.pick(arrays), at);
  };
  const auto simple_test = [&] {
    return choose({
        {4, [&] { return below(apply("bit_and", key, random_.pick({1, 3, 6, 12})), 2); }},
        {2, [&] { return below(adapted(loaded(), computed_.scalar()), adapted(key, computed_.scalar())); }},
        {2, [&] { return below(apply("bit_and", adapted(random_.pick(variables), Elem::i32), 3), 2); }},
        {1, [&] { return below(i, size(random_.below(total_)).node); }},
    });
  };
  const auto test = [&] {
    const Node first = simple_test();
    return random_.percent(70) ? first
                               : Node{random_.pick({"and", "and", "or"}), bool_type, {}, {first, simple_test()}};
  };
  const auto update = [&] {
    const Node& variable = random_.pick(variables);
    const Node term = adapted(choose({{3, loaded}, {2, [&] { return Node(key); }}}), variable.type);
    const auto picked = [&] {
      const Node holds = adapted(simple_test(), variable.type.with(Elem::boolean));
      return random_.percent(50) ? select(holds, term, variable) : select(holds, variable, term);
    };
    const bool is_whole = !ir::is_float(variable.type.elem);
    return assign(variable,
                  choose({
                      {3, [&] { return Node(term); }},
                      {3, [&] { return apply(random_.pick({"add", "sub", "max"}), variable, term); }},
                      {3, picked},
                      {1, [&] { return term - variable; }},
                      {1, [&] { return adapted(random_.pick(variables), variable.type); }},
                      {is_whole ? 2 : 0, [&] { return variable + random_.pick({1, 1, -1, 2}); }},
                      {is_whole ? 1 : 0, [&] { return apply(random_.pick({"bit_or", "bit_xor"}), term, variable); }},
                      {is_whole ? 1 : 0, [&] { return variable + adapted(simple_test(), variable.type) * term; }},
                  }));
  };
  const auto leave = [&] {
    const Node leaves = test(), last = update();
    const Node jump = {random_.pick({"break", "break", "break", "continue", "return"}), {}, {round.id()}};
    return random_.percent(50) ? only_if(leaves, sequence({last, jump})) : sequence({last, only_if(leaves, jump)});
  };
  const std::function<Node(int)> side = [&](int depth) {
    Node all = sequence({});
    const auto branch = [&] {
      const Node condition = test(), taken = side(depth + 1);
      if (random_.percent(20)) return only_if(condition, {"do"}, taken);
      return only_if(condition, taken, random_.percent(25) ? side(depth + 1) : Node{"do"});
    };
    for (std::int64_t left = random_.pick({1, 1, 2, depth == 0 ? 3 : 1}); left > 0; --left) {
      all.children.push_back(choose({
          {depth == 0 ? 1 : 6, update},
          {depth < 3 ? 5 - depth : 0, branch},
          {is_in_loop ? 1 : 0, leave},
          // It keeps the branches around it.
          {depth > 0 ? 1 : 0, [&] { return Node{"emit", {}, {}, {key}}; }},
      }));
    }
    return all;
  };

  std::vector<Node> body;
  for (const Node& variable : variables) body.push_back(define(variable, adapted(i % 3, variable.type)));
  const std::vector<Node> work = {define(key, element(keys, is_in_loop ? i + round : i)), side(0),
                                  is_in_loop && random_.percent(40) ? leave() : Node{"do"}};
  body.push_back(is_in_loop ? loop(round, 0, rounds.node, 1, work) : sequence(work));
  for (const Node& variable : variables) body.push_back({"emit", {}, {}, {variable}});
  return guarded({below(i, n.node)}, sequence(body));
}

/// `if (unit_pos() == n) f(x[i], i)`, where there may be no such unit, and `if (t < s && x[t + s] > x[t]) f()`.
Node Walker::leaders() {
  using enum Elem;
  const Node i = grid_position(3), t = as_position(where("unit_pos", random_.pick({0, 3})));
  const Node round = fresh(position_), k = fresh(position_), own = fresh(computed_), total = fresh(computed_);
  const Items in = snug_input(total_), out = output(total_);
  const Node flags = declare("subscripts", i32, {total_ + 40, 4});
  const auto number = [&] {
    const Node given = size(random_.pick<std::int64_t>({0, 0, -1, -1, -2, units_ - 1, random_.below(total_)})).node;
    return random_.percent(70) ? given : given + round;
  };
  const auto quotient = [&] {
    const Node place = adapted(i, random_.pick({i64, i64, i32})), divisor = place + random_.pick({0, 1, 1, 2});
    return Node{"emit", {}, {}, {apply(random_.pick({"div", "rem"}), 1000, divisor)}};
  };
  const auto work = [&] {
    Node all = sequence({});
    for (std::int64_t left = random_.between(1, 3); left > 0; --left) {
      all.children.push_back(choose({
          {3, [&] { return accumulate_in(total, own); }},
          {3, [&] { return accumulate_in(total, read(in, i + random_.between(-2, 2))); }},
          {2, [&] { return write(out, i, total); }},
          {3, quotient},
          {1, [&] { return loop(k, 0, i % 5, 1, {accumulate_in(total, read(in, k + t))}); }},
          {1, [&] { return Node{"count", {}, {declare("counter", i32, {8, 0}).id()}, {i % 9, adapted(own, i32)}}; }},
          {1, [&] { return Node{"emit", {}, {}, {{"plane_inclusive", i32, {0}, {adapted(i, i32)}}}}; }},
          {1, [&] { return interruption(round, i, total); }},
      }));
    }
    return all;
  };
  const auto flag = [&] { return below(0, element(flags, i + random_.pick({0, 1, 40}))); };
  const auto alone = [&] {
    const Node place = random_.pick({t, t, i, t + 1, t * 2, t % 16}), test = equal(place, number());
    const Node other = flag(), taken = work();
    return choose({
        {4, [&] { return only_if(test, taken); }},
        {1, [&] { return only_if(test, taken, work()); }},
        {2, [&] { return only_if(apply(random_.pick({"and", "bit_and", "bit_or"}), test, other), taken); }},
        {1, [&] { return only_if({"bit_not", bool_type, {}, {apply("bit_and", test, other)}}, work(), taken); }},
    });
  };
  const auto chain = [&] {
    Node test = below(t, size(random_.below(units_ + 1)).node);
    for (std::int64_t left = random_.between(1, 2); left > 0; --left)
      test = {random_.pick({"and", "and", "and", "or"}), bool_type, {}, {test, flag()}};
    const Node kept = fresh(bool_type), taken = work();
    return sequence({define(kept, test), random_.percent(15) ? work() : Node{"do"},
                     only_if(kept, taken, random_.percent(15) ? work() : Node{"do"}),
                     random_.percent(25) ? Node{"emit", {}, {}, {kept}} : Node{"do"}});
  };
  const std::vector<Node> steps = {choose({{3, alone}, {2, chain}}), choose({{1, alone}, {1, chain}})};
  const Size rounds = size(random_.between(1, 4));
  return with_total(total, {define(own, read(in, i)),
                            random_.percent(30) ? barrier() : Node{"do"},
                            random_.percent(40) ? loop(round, 0, rounds.node, 1, steps) : sequence(steps),
                            {"emit", {}, {}, {total}}});
}

}  // namespace cubelet::fuzz
