// Ways through memory that a back end may rearrange, and that random addresses would seldom hit upon.
#include "generator.hpp"

namespace cubelet::fuzz {

Node Generator::walk() {
  const Node& array = *find({"input"});
  const std::int64_t counter = next_id_++;
  const Node k = {"get", index_type, {counter}}, size = extent();
  const Node own =
      random_.percent(70) ? Node{"absolute_pos", index_type, {random_.pick({0, 3})}} : small_index(1, varying);
  const auto number = [&](std::int64_t low, std::int64_t high) { return index_constant(random_.between(low, high)); };
  const auto on = [&](const char* head, const Node& a, const Node& b) { return Node{head, index_type, {}, {a, b}}; };
  const Node stride =
      random_.percent(60) ? Node{"get", index_type, {variables_[random_.pick({0, 1, 1})].id}} : number(1, 200);

  const std::size_t visible = variables_.size();
  const Node total = let(leaf(array.type, varying), varying), so_far = {"get", array.type, {total.id()}};
  const auto take = [&](const Node& address) {
    const Node next = {"load", array.type, {array.id(), 0}, {address}};
    const Node merged = array.type.elem == Elem::boolean ? Node{"bit_xor", array.type, {}, {so_far, next}}
                                                         : Node{"sub", array.type, {}, {next, so_far}};
    return Node{"set", {}, {total.id()}, {merged}};
  };
  const auto loop = [&](const Node& begin, const Node& end, const Node& step, std::vector<Node> body) {
    if (random_.percent(25)) body.push_back(store());
    return Node{"for", index_type, {counter, 0}, {begin, end, step, {"do", {}, {}, std::move(body)}}};
  };
  const auto counted = [&](const Node& address) {
    return loop(number(0, 1), on("min", size, number(5, 40)), index_constant(random_.pick({1, 1, 1, 3})),
                {take(address)});
  };
  const auto neighbours = [&] {
    const Node first = random_.percent(50) ? on("mul", own, stride) : address(2, varying);
    Node all{"do"};
    for (std::int64_t i = random_.between(-2, 0), end = random_.between(3, 8); i < end; ++i)
      all.children.push_back(take(on("add", first, index_constant(i))));
    return all;
  };
  const auto ragged = [&] {
    const Node begin = on("rem", on("mul", own, own), number(5, 300));
    return loop(begin, on("add", begin, on("rem", own, number(2, 9))), number(1, 1), {take(k), take(on("add", k, k))});
  };
  const auto grid_stride = [&] {
    const Node step = on("mul", {"cube_count", index_type, {3}}, index_constant(units_));
    return loop(on("add", own, number(0, 1)), on("max", size, number(0, 20 * total_)), step, {take(k)});
  };
  Node walked = choose({
      {4, [&] { return counted(on("add", on("mul", k, stride), own)); }},
      {4, [&] { return counted(on("add", on("mul", own, stride), k)); }},
      {2, neighbours},
      {1, ragged},
      {2, grid_stride},
      {2,
       [&] {
         return take(on("rem", on("add", random_.percent(50) ? on("add", own, size) : own, number(-3, 3)), size));
       }},
      {1, [&] { return take(on("bit_xor", own, number(1, 70))); }},
      {1, [&] { return take(on("add", on("mul", on("div", own, stride), number(1, 9)), on("rem", own, stride))); }},
  });
  if (random_.percent(60))
    walked = {"if", {}, {}, {{"lt", bool_type, {}, {own, size}}, {"do", {}, {}, {walked}}, {"do"}}};
  variables_.resize(visible);
  return {"do", {}, {}, {total, walked, {"emit", {}, {}, {so_far}}}};
}

}  // namespace cubelet::fuzz
