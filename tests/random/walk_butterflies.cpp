// Subscripts that follow from the unit's position by tricks with bits. They are worked out here for each unit too, so
// that an array can be just long enough, or one element too short.
#include <algorithm>

#include "walker.hpp"

namespace cubelet::fuzz {
namespace {

/// An expression that is never negative, with its value in each unit of the cube.
struct Known {
  Node node;
  std::vector<std::int64_t> values;
};

Known compute(Op op, const Known& a, const Known& b) {
  const ir::OpInfo& info = ir::info(op);
  Known result = {apply(std::string(info.name).c_str(), a.node, b.node), {}};
  for (std::size_t unit = 0; unit < a.values.size(); ++unit) {
    const Elem elem = result.node.type == bool_type ? Elem::boolean : Elem::i64;
    result.values.push_back(static_cast<std::int64_t>(info.fold(elem, Elem::i64, a.values[unit], b.values[unit], 0)));
  }
  return result;
}

Known compute(Op op, const Known& a, std::int64_t b) {
  return compute(op, a, {constant(a.node.type, b), std::vector(a.values.size(), b)});
}

/// A butterfly's first element, a swizzle, a Gray code, a transpose, a partner or a square.
Known scrambled(const Known& t, Random& random) {
  const std::int64_t distance = std::int64_t{1} << random.below(5);
  const Known low = compute(Op::bit_and, t, distance - 1), high = compute(Op::div, t, distance);
  return random.pick({
      compute(Op::sub, compute(Op::mul, t, 2), low),
      compute(Op::bit_xor, t, compute(Op::rem, high, 8)),
      compute(Op::bit_xor, t, compute(Op::shift_right, t, 1)),
      compute(Op::add, compute(Op::mul, low, 5), high),
      compute(Op::bit_xor, t, distance + 1),
      compute(Op::add, compute(Op::rem, compute(Op::mul, t, t), 37), low),
  });
}

}  // namespace

/// `if (t < pairs) total += tile[2 * t - (t & 7) + 8]`
Node Walker::butterflies() {
  const auto position = [&] {
    const std::int64_t axis = cube_dim_.y == 1 ? random_.pick({0, 3}) : random_.pick({0, 1, 3, 3});
    Known known = {as_position(where("unit_pos", axis)), {}};
    for (std::int64_t unit = 0; unit < units_; ++unit)
      known.values.push_back(axis == 0 ? unit % cube_dim_.x : axis == 1 ? unit / cube_dim_.x : unit);
    return known;
  };
  const Node i = grid_position(3), total = fresh(computed_);
  std::vector<Node> all;
  for (std::int64_t count = random_.between(1, 3); count > 0; --count) {
    const Known t = position(), asked = random_.percent(70) ? t : scrambled(position(), random_);
    Known at = scrambled(t, random_);
    if (random_.percent(30)) at = scrambled(at, random_);
    const std::int64_t edge = random_.pick(asked.values);
    const Known test = compute(Op::lt, asked, edge + random_.below(2));
    const bool is_else = random_.percent(30), is_tested = random_.percent(75);
    const bool fits_else = is_else != random_.percent(20);
    std::int64_t least = std::ranges::max(at.values), most = 0;
    for (std::int64_t unit = 0; unit < units_; ++unit) {
      if (is_tested && (test.values[unit] != 0) == fits_else) continue;
      least = std::min(least, at.values[unit]);
      most = std::max(most, at.values[unit]);
    }
    const std::int64_t first = least + (random_.percent(15) ? 1 : 0);
    const std::int64_t length = std::clamp<std::int64_t>(most - first + (random_.percent(25) ? 0 : 1), 1, 500);
    const Node array =
        random_.percent(70) ? declare("window", computed_, {length}) : declare("table", stored_.scalar(), {length});
    if (array.head == "window") all.push_back(fill(array));

    // With one of the two joints, the data lets in units that the position would keep out.
    const Node flag = below(0, element(declare("subscripts", Elem::i32, {total_, 3}), i));
    const Node condition =
        random_.percent(70) ? test.node : apply(random_.pick({"bit_and", "bit_or"}), test.node, flag);
    const Node take = accumulate_in(total, adapted(element(array, at.node - first), computed_));
    all.push_back(!is_tested ? take
                  : is_else  ? only_if(condition, {"do"}, sequence({take}))
                             : only_if(condition, take));
    if (random_.percent(15)) all.push_back(take);
  }
  all.push_back(write(output(total_), i, total));
  return with_total(total, all);
}

}  // namespace cubelet::fuzz
