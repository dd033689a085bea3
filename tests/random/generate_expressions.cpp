// Random expressions. The children of a uniform one are uniform too, so shrinking to a child keeps it so.
#include "generator.hpp"

namespace cubelet::fuzz {
namespace {

Node on_indices(const char* head, std::vector<Node> operands) { return {head, index_type, {}, std::move(operands)}; }

}  // namespace

Node Generator::value(Type type, int depth, Sameness sameness) {
  if (depth <= 0 || random_.percent(12)) return leaf(type, sameness);
  const auto operand = [&](Type of) { return value(of, depth - 1, sameness); };
  const Node* const function = find({"function"});
  const int apart = sameness == varying ? 1 : 0, number = type.elem == Elem::boolean ? 0 : 1;
  const bool has_bits = number == 1 && type.elem != Elem::index;
  const auto bitcast = [&] {
    const int size = ir::size_of(type.elem);
    const Elem real = size == 2 ? random_.pick({Elem::f16, Elem::bf16}) : size == 4 ? Elem::f32 : Elem::f64;
    const Elem from = ir::is_float(type.elem) || size == 1 ? ir::signed_of_size(size) : real;
    return Node{"bitcast", type, {}, {operand(type.with(from))}};
  };
  const auto compose = [&] {
    Node vector{"compose", type};
    for (int i = 0; i < type.width; ++i) vector.children.push_back(value(type.scalar(), depth / 2, sameness));
    return vector;
  };
  return choose({
      {30, [&] { return type == bool_type ? condition(depth, sameness) : arithmetic(type, depth, sameness); }},
      {14, [&] { return adapted(load(depth, sameness), type); }},
      {5, [&] { return adapted(operand(any_type()), type); }},
      {4 * number, [&] { return adapted(address(depth - 1, sameness), type); }},
      {4, [&] { return Node{"select", type, {}, {operand(type.with(Elem::boolean)), operand(type), operand(type)}}; }},
      {has_bits ? 1 : 0, bitcast},
      {type.width > 1 && type.width <= 4 ? 4 : 0, compose},
      {4 * apart, [&] { return plane_operation(type, depth); }},
      {apart, [&] { return adapted(own_atomic(depth), type); }},
      {sameness == uniform && type.width == 1 ? 3 : 0, [&] { return Node{"disguise", type, {}, {operand(type)}}; }},
      {function != nullptr && function->numbers[1] == 0 && rounds_ < 40 ? 6 * apart : 0,
       [&] { return adapted(call(*function, depth), type); }},
  });
}

Node Generator::leaf(Type type, Sameness sameness) {
  std::vector<Node> all, matching;
  for (const Variable& variable : variables_) {
    if (sameness == uniform && variable.sameness == varying) continue;
    all.push_back({"get", variable.type, {variable.id}});
    if (variable.type == type) matching.push_back(all.back());
  }
  return choose({
      {4, [&] { return constant(type, static_cast<std::int64_t>(random_.bits(type.elem))); }},
      {matching.empty() ? 0 : 10, [&] { return random_.pick(matching); }},
      {all.empty() ? 0 : 4, [&] { return adapted(random_.pick(all), type); }},
      {sameness == varying ? 3 : 0, [&] { return adapted(position(), type); }},
      {sameness == varying ? 3 : 0, [&] { return adapted(load(0, varying), type); }},
  });
}

Node Generator::arithmetic(Type type, int depth, Sameness sameness) {
  const auto operand = [&](Type of) { return value(of, depth - 1, sameness); };
  const auto apply = [&](int count, std::initializer_list<const char*> heads) {
    Node result{random_.pick(heads), type};
    for (int i = 0; i < count; ++i) {
      result.children.push_back(i == 1 && random_.percent(35) ? leaf(type, uniform) : operand(type));
    }
    return result;
  };
  if (type.elem == Elem::boolean) {
    if (random_.percent(30)) return apply(2, {"bit_and", "bit_or", "bit_xor", "eq", "ne"});
    const Type compared = type.with(random_.pick(elems_));
    return {random_.pick({"lt", "le", "eq", "ne"}), type, {}, {operand(compared), operand(compared)}};
  }
  const int real = ir::is_float(type.elem) ? 1 : 0, integer = 1 - real;
  const auto exponent = [&] { return Node{"ilogb", type.with(Elem::i32), {}, {operand(type.with(Elem::f32))}}; };
  return choose({
      {40, [&] { return apply(2, {"add", "add", "sub", "mul"}); }},
      {14, [&] { return apply(2, {"div", "min", "max"}); }},
      {5, [&] { return apply(1, {"neg", "abs"}); }},
      {24 * integer, [&] { return apply(2, {"bit_and", "bit_or", "bit_xor", "shift_left", "shift_right"}); }},
      {10 * integer, [&] { return apply(2, {"rem", "rem", "floor_div", "floor_mod", "mul_high"}); }},
      {7 * integer,
       [&] { return apply(1, {"bit_not", "popcount", "leading_zeros", "trailing_zeros", "reverse_bits"}); }},
      {10 * real, [&] { return apply(1, {"sqrt", "floor", "ceil", "trunc", "round", "rint"}); }},
      {5 * real, [&] { return apply(3, {"fma"}); }},
      {3 * real, [&] { return apply(2, {"copysign", "copysign", "nextafter", "fmod", "remainder"}); }},
      {real, [&] { return Node{"ldexp", type, {}, {operand(type), operand(type.with(Elem::i32))}}; }},
      {real, [&] { return adapted(exponent(), type); }},
  });
}

Node Generator::condition(int depth, Sameness sameness) {
  const auto compare = [&](std::initializer_list<const char*> heads, std::vector<Node> sides) {
    if (random_.percent(25)) std::swap(sides[0], sides[1]);
    return Node{random_.pick(heads), bool_type, {}, std::move(sides)};
  };
  const auto part = [&] {
    return condition(depth - 1, sameness == varying && random_.percent(70) ? varying : uniform);
  };
  const auto ordered = [&](std::vector<Node> sides) {
    return compare({"lt", "lt", "le", "le", "ne", "eq"}, std::move(sides));
  };
  const int apart = sameness == varying ? 1 : 0, deep = depth > 0 ? 1 : 0;
  const auto periodic = [&] {
    const Node rest = on_indices("rem", {address(1, sameness), index_constant(random_.between(2, 5))});
    return compare({"eq", "ne"}, {rest, index_constant(random_.below(2))});
  };
  return choose({
      {6, [&] { return ordered({address(depth, sameness), extent()}); }},
      {3, [&] { return ordered({address(1, sameness), address(1, sameness)}); }},
      {4, periodic},
      {4 * apart, [&] { return ordered({position(), small_index(1, uniform)}); }},
      {3 * apart, [&] { return ordered({{"unit_pos", index_type, {3}}, index_constant(random_.between(0, units_))}); }},
      {6, [&] { return arithmetic(bool_type, depth, sameness); }},
      {5 * deep, [&] { return Node{random_.pick({"and", "and", "or"}), bool_type, {}, {part(), part()}}; }},
      {deep, [&] { return Node{"bit_not", bool_type, {}, {part()}}; }},
      {deep * apart, [&] { return plane_operation(bool_type, depth); }},
      {deep, [&] { return Node{"disguise", bool_type, {}, {part()}}; }},
  });
}

Node Generator::load(int depth, Sameness sameness) {
  if (layout_ != nullptr && random_.percent(35)) return field_load(depth, sameness);
  const Node* array = sameness == varying && random_.percent(25) ? find({"output", "image", "local"})
                                                                 : find({"input", "matrix", "table", "shared"});
  // In a phase a unit sees only its own element, and a function may be called in one.
  if (sameness == uniform && array->head == "shared" && (in_function_ || in_phase(array->id())))
    array = find({"input"});
  if (depth > 0 && random_.percent(array->head == "matrix" ? 40 : array->head == "input" ? 8 : 0)) {
    return view_load(*array, depth, sameness);
  }
  const auto where = [&] {
    if (depth <= 0) return small_index(0, sameness);
    return subscript(random_.percent(20) ? uniform : sameness);
  };
  Node result{"load", array->type, {array->id(), random_.below(2)}, {where()}};
  if (array->head == "matrix") {
    result.children.push_back(where());
    if (sameness == uniform || random_.percent(50)) return result;
    for (int axis = 0; axis < 2; ++axis) {
      const Node shift = index_constant(random_.pick({0, 0, 1, -1}));
      result.children[axis] = on_indices("add", {{"absolute_pos", index_type, {1 - axis}}, shift});
    }
  } else if (array->head == "input" && depth > 0 && random_.percent(12)) {
    result.head = "load_slice";
    result.children.insert(result.children.end(),
                           {address(1, sameness), random_.percent(70) ? extent() : address(1, sameness)});
  } else if ((array->head == "input" || array->head == "local") && random_.percent(20)) {
    result.type.width = result.type.width == 1 ? width_ : 1;  // The same memory, vectorized another way.
  }
  return result;
}

/// Mostly a stencil's tap, which a compiler proves to be inside for most cubes.
Node Generator::view_load(const Node& array, int depth, Sameness sameness) {
  const auto coordinate = [&](int axis) {
    if (sameness == uniform || random_.percent(35)) return address(depth - 1, sameness);
    return on_indices("add", {{"absolute_pos", index_type, {axis}}, index_constant(random_.between(-3, 3))});
  };
  Node result{"view_load",
              array.type,
              {array.id(), random_.below(4), random_.percent(25) ? 1 : 0, random_.pick({1, 2, 7, 16, 40})},
              {coordinate(1), coordinate(0)}};
  if (random_.percent(70)) return result;
  for (int i = 0; i < 2; ++i) result.children.push_back(small_index(1, uniform));
  for (int i = 0; i < 2; ++i)
    result.children.push_back(random_.percent(50) ? extent() : index_constant(random_.below(20)));
  return result;
}

Node Generator::plane_operation(Type type, int depth) {
  const bool is_bool = type.elem == Elem::boolean;
  const auto operand = [&](Type of) { return value(of, depth - 1, random_.percent(20) ? uniform : varying); };
  const auto shuffle = [&] {
    const char* const head =
        random_.pick({"plane_shuffle", "plane_shuffle_xor", "plane_shuffle_up", "plane_shuffle_down"});
    const Node unit =
        random_.percent(50) ? index_constant(random_.pick({0, 1, 1, 2, 3, 4, 8, 17})) : address(1, any_sameness());
    return Node{head, type, {}, {operand(type), unit}};
  };
  return choose({
      {5,
       [&] {
         return Node{"plane_reduce", type, {is_bool ? random_.between(4, 5) : random_.below(4)}, {operand(type)}};
       }},
      {is_bool ? 0 : 3,
       [&] {
         return Node{
             random_.pick({"plane_inclusive", "plane_exclusive"}), type, {random_.pick({0, 0, 1})}, {operand(type)}};
       }},
      {4, shuffle},
      {2, [&] { return Node{"plane_broadcast", type, {}, {operand(type), small_index(0, uniform)}}; }},
      {1, [&] { return adapted({"plane_elect", bool_type}, type); }},
      {2, [&] { return adapted({"plane_ballot", Elem::u64, {}, {condition(depth - 1, varying)}}, type); }},
  });
}

/// An atomic on an element that no other unit touches, so that its result is certain.
Node Generator::own_atomic(int depth) {
  const Node& array = *find({"output"});
  if (array.type.width > 1 || ir::size_of(array.type) < 4) return load(depth, varying);
  const std::int64_t which = ir::is_float(array.type.elem) ? random_.pick({0, 6}) : random_.below(std::ssize(atomics));
  return {"atomic",
          array.type,
          {array.id(), random_.below(2), which},
          {subscript(varying), value(array.type, depth - 1, varying), leaf(array.type, varying)}};
}

Node Generator::call(const Node& function, int depth) {
  Node result{"call", function.type, {function.id()}};
  for (const Node& parameter : function[0].children) {
    result.children.push_back(value(parameter.type, depth - 1, any_sameness()));
  }
  return result;
}

Node Generator::adapted(Node from, Type type) {
  if (from.type.width > 1 && from.type.width != type.width) {
    from = {"extract", from.type.scalar(), {}, {from, index_constant(random_.below(from.type.width))}};
  }
  if (from.type.elem != type.elem) from = {"convert", from.type.with(type.elem), {}, {from}};
  return from.type == type ? from : Node{"splat", type, {}, {from}};
}

Node Generator::position() {
  const std::int64_t axis = random_.pick({3, 3, 3, 0, 0, 1, cube_dim_.z * cubes_.z > 1 ? 2 : 0});
  if (random_.percent(6)) return {random_.pick({"plane_pos", "unit_pos_plane"}), index_type};
  return {random_.pick({"absolute_pos", "unit_pos"}), index_type, {axis}};
}

Node Generator::extent() {
  if (!in_function_ && random_.percent(30)) return {"get", index_type, {variables_[0].id}};
  if (random_.percent(10)) return index_constant(random_.below(total_ + 1));
  return {"size", index_type, {find({"input", "output"})->id()}};
}

Node Generator::small_index(int depth, Sameness sameness) {
  std::vector<Node> variables;
  for (const Variable& variable : variables_) {
    if (!variable.is_small || (sameness == uniform && variable.sameness == varying)) continue;
    // The newest, such as a loop's counter, are the likeliest.
    variables.insert(variables.end(), variables.size() / 2 + 1, {"get", index_type, {variable.id}});
    if (variables.size() > 40) variables.erase(variables.begin(), variables.begin() + 20);
  }
  const auto number = [&](std::int64_t low, std::int64_t high) { return index_constant(random_.between(low, high)); };
  const auto part = [&] { return small_index(depth - 1, sameness); };
  const int deep = depth > 0 ? 1 : 0;
  return choose({
      {sameness == varying ? 12 : 0, [&] { return position(); }},
      {variables.empty() ? 0 : 7, [&] { return random_.pick(variables); }},
      {sameness == varying ? 1 : 4, [&] { return number(tame_ ? 0 : -2, 9); }},
      {2,
       [&] {
         return Node{random_.pick({"cube_pos", "cube_pos", "cube_count"}), index_type, {random_.pick({3, 3, 0, 1})}};
       }},
      {8 * deep, [&] { return on_indices("add", {part(), number(tame_ ? 0 : -3, 3)}); }},
      {6 * deep, [&] { return on_indices("add", {part(), small_index(0, uniform)}); }},
      {5 * deep, [&] { return on_indices("mul", {part(), number(tame_ ? 2 : -2, 4)}); }},
      {4 * deep,
       [&] {
         std::vector<Node> operands = {part(), number(1, 17)};
         return on_indices(random_.percent(50) ? "div" : "rem", std::move(operands));
       }},
      {2 * deep, [&] { return on_indices("sub", {on_indices("sub", {extent(), number(0, 1)}), part()}); }},
  });
}

Node Generator::address(int depth, Sameness sameness) {
  if (depth <= 0 || random_.percent(tame_ ? 75 : 30)) return small_index(depth, sameness);
  const auto part = [&] { return address(depth - 1, sameness); };
  const auto fixed = [&] { return address(depth - 1, uniform); };
  const auto power = [&] { return std::int64_t{1} << random_.below(7); };
  const auto with = [&](std::initializer_list<const char*> heads, std::vector<Node> operands) {
    return on_indices(random_.pick(heads), std::move(operands));
  };
  const auto clamped = [&] {
    const Node last = on_indices("sub", {extent(), index_constant(random_.pick({1, 1, 0}))});
    return on_indices("min", {on_indices("max", {part(), index_constant(random_.pick({0, 0, -1}))}), last});
  };
  const auto through = [&] {  // Arithmetic in another type, which may wrap there.
    const Type type = random_.pick({Elem::i32, Elem::u32, Elem::i64, Elem::u64, Elem::u8, Elem::i8, Elem::i16});
    return adapted({random_.pick({"add", "sub", "mul"}), type, {}, {adapted(part(), type), leaf(type, uniform)}},
                   index_type);
  };
  const auto huge = [&] {
    return index_constant(random_.pick({0x7fffffff, 0x7ffffff0, 0x40000000, -0x7fffffff, 0x10000}));
  };
  return choose({
      {10, [&] { return with({"add", "add", "sub"}, {part(), part()}); }},
      {6, [&] { return on_indices("add", {on_indices("mul", {part(), fixed()}), part()}); }},
      {4, [&] { return on_indices("sub", {fixed(), part()}); }},
      {5, [&] { return with({"div", "rem", "floor_div", "floor_mod"}, {part(), fixed()}); }},
      {5, [&] { return with({"div", "rem", "mul", "bit_xor", "bit_or"}, {part(), index_constant(power())}); }},
      {3,
       [&] {
         return with({"bit_and", "bit_xor"}, {part(), index_constant(random_.percent(70) ? power() - 1 : -power())});
       }},
      {3, [&] { return with({"shift_left", "shift_right"}, {part(), index_constant(random_.below(5))}); }},
      {4, clamped},
      {3, [&] { return with({"min", "max"}, {part(), fixed()}); }},
      {2, [&] { return with({"abs", "neg", "bit_not"}, {part()}); }},
      {2, [&] { return on_indices("select", {condition(depth - 1, sameness), part(), part()}); }},
      {3, through},
      {2, [&] { return with({"add", "sub", "mul"}, {part(), huge()}); }},
      {6, [&] { return leaf(index_type, sameness); }},
  });
}

Node Generator::subscript(Sameness sameness) {
  const Node index = address(static_cast<int>(random_.between(1, 2)), sameness);
  if (random_.percent(tame_ ? 95 : 85)) return index;
  const Type type = random_.pick({Elem::i32, Elem::u32, Elem::i64, Elem::u64, Elem::u8, Elem::i16});
  if (random_.percent(70)) return adapted(index, type);
  return {"add", type, {}, {adapted(index, type), leaf(type, sameness)}};
}

}  // namespace cubelet::fuzz
