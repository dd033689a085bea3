// Subscripts that are kept inside an array by a formula, whose bounds a back end may work out in place of a check.
#include <algorithm>

#include "walker.hpp"

namespace cubelet::fuzz {
namespace {

Node negated(const Node& a) { return {"neg", a.type, {}, {a}}; }

void collect_variables(const Node& node, std::vector<Node>& found) {
  if (node.head == "get" && std::ranges::count(found, node) == 0) found.push_back(node);
  for (const Node& child : node.children) collect_variables(child, found);
}

}  // namespace

/// Its parameters are the variables that it reads, under the same names.
Node Walker::in_helper(const Node& body, const Node& result) {
  Node call = {"call", result.type, {next_id_++}}, parameters = {"parameters"};
  collect_variables(sequence({body, result}), call.children);
  for (const Node& variable : call.children)
    parameters.children.push_back({"parameter", variable.type, {variable.id()}});
  declarations_.push_back({"function", result.type, {call.id(), 0}, {parameters, body, result}});
  return call;
}

Node Walker::either(const Node& test, const Node& yes, const Node& no) {
  if (yes.type.width == 1 && random_.percent(70)) return select(test, yes, no);
  const Node result = fresh(yes.type), leave = {"leave", {}, {result.id()}};
  const Node early = only_if(test, sequence({assign(result, yes), leave}));
  return in_helper({"block", {}, {result.id()}, {sequence({early, assign(result, no), leave})}}, result);
}

Node Walker::folded(const Node& at, const Size& extent) {
  const Node& n = extent.node;
  const std::int64_t repeats = random_.below(2);  // Whether the mirror shows the outermost element again.
  const Node before = negated(at) - repeats, beyond = n * 2 - (2 - repeats) - at, zero = constant(at.type, 0);
  const Node result = choose({
      {4, [&] { return either(below(at, 0), before, select(below(at, n), at, beyond)); }},
      {2, [&] { return either(at_most(n, at), beyond, select(below(at, 0), before, at)); }},
      {2, [&] { return lesser(apply("max", at, before), beyond); }},
      {1, [&] { return Node(n - 1 - Node{"abs", at.type, {}, {n - 1 - Node{"abs", at.type, {}, {at}}}}); }},
      {2, [&] { return either(below(at, 0), at + n, select(below(at, n), at, at - n)); }},
      {2, [&] { return either(below(at, 0), zero, select(below(at, n), at, n - 1)); }},
      {7, [&] { return apply("floor_mod", at, n); }},
      {1, [&] { return (at % n + n) % n; }},
  });
  return random_.percent(20) ? in_helper({"do"}, result) : result;
}

/// `total += x[mirrored(i - 2)] + x[floor_mod(i + 1, n)] + x[(i * 2654435761) & mask]`
Node Walker::borders() {
  const Node i = grid_position(3), total = fresh(computed_), k = fresh(position_);
  const Size n = size_of_data();
  const auto hashed = [&] {
    const std::int64_t mask = random_.pick({0, 7, 15, 63, 21, -1, -8});
    const Node key = random_.percent(60) ? i : as_position(element(declare("input", Elem::i32, {total_, 0}), i));
    const Node hash = key * random_.pick({3, 40503, 73856093, -1640531535}), kept = size(mask).node;
    const Node at = random_.percent(70) ? apply("bit_and", hash, kept) : apply("bit_and", kept, hash);
    return read(snug_input(mask < 0 ? 64 : mask + 1), at);
  };
  const auto near = [&](const Operand& offset) {
    // The border may also lie among the units, or before all of them.
    const Size extent = random_.percent(70) ? n : size(random_.pick<std::int64_t>({-3, 0, 1, 32, 64, n.value / 2}));
    const Node at = random_.percent(75) ? i + offset : negated(i) + (n.node - 1) + offset;
    // Without a load, no bounds check keeps the units at the border out of the interior.
    if (random_.percent(20)) return adapted(folded(at, extent), computed_);
    const Items in = snug_input(extent.value);
    if (random_.percent(85)) return read(in, random_.percent(85) ? folded(at, extent) : at);
    return either(below(at, extent.node), read(in, at), total);
  };
  // Each side of the choice reaches an end of the array only in the units next to where the test turns.
  const auto parted = [&] {
    const std::int64_t turn = random_.below(total_ / 32 + 1) * 32 + random_.between(-1, 1);
    const Node edge = size(turn).node, test = below(i, edge);
    const Node at = random_.percent(50) ? either(test, i, i + total_) : either(test, i - total_, i);
    return read(snug_input(total_), at);
  };
  // No formula bounds this one, so its check stays in the interior.
  const auto displaced = [&] {
    const Node shift = as_position(element(declare("subscripts", Elem::i32, {1, 3}), index_constant(0)));
    const Node at = i + shift - random_.below(3);
    return read(snug_input(total_), at);
  };
  std::vector<Node> body;
  for (std::int64_t count = is_tidy_ ? 1 : random_.between(1, 3); count > 0; --count) {
    body.push_back(choose({
        {8, [&] { return accumulate_in(total, near(random_.pick({-3, -1, -1, 0, 0, 1, 1, 2}))); }},
        {1, [&] { return loop(k, 0, 3, 1, {accumulate_in(total, near(k - 1))}); }},
        {2, [&] { return accumulate_in(total, hashed()); }},
        {2, [&] { return accumulate_in(total, parted()); }},
        {1, [&] { return accumulate_in(total, displaced()); }},
    }));
  }
  body.push_back(write(output(n.value), i, total));
  return guarded({below(i, n.node)}, with_total(total, body));
}

}  // namespace cubelet::fuzz
