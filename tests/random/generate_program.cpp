// The grid, the settings and the declarations of a random program.
#include <algorithm>

#include "generator.hpp"

namespace cubelet::fuzz {

Node Generator::choose(Choices choices) {
  int total = 0;
  for (const auto& choice : choices) total += choice.first;
  std::int64_t drawn = random_.below(total);
  return std::ranges::find_if(choices, [&](const auto& choice) { return (drawn -= choice.first) < 0; })->second();
}

Node Generator::program() {
  cube_dim_ = cube_shape();
  const bool flat = random_.percent(cube_dim_.y * cube_dim_.z == 1 ? 85 : 30);
  cubes_ = {random_.between(1, flat ? 5 : 3), flat ? 1 : random_.between(1, 3), flat ? 1 : random_.between(1, 2)};
  units_ = cube_dim_.product();
  total_ = units_ * cubes_.product();
  tame_ = random_.percent(45);
  width_ = random_.pick({1, 1, 1, 1, 1, 2, 2, 3, 4, 4, 4, 8, 16});
  elems_ = {random_.pick({Elem::i32, Elem::u32, Elem::f32})};
  for (std::int64_t more = random_.below(4); more > 0; --more) {
    using enum Elem;
    elems_.push_back(random_.pick({f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64}));
  }

  Node program = start_program();
  if (random_.percent(20)) program.children.push_back({random_.pick({"validate", "unchecked"})});
  if (random_.percent(25)) program.children.push_back({"wide_addresses"});
  if (random_.percent(4)) program.children.push_back({"debug_symbols"});
  if (random_.percent(25) || needs_structs_) program.children.push_back(choose_struct());

  declare_arrays();
  for (int count = random_.pick({0, 0, 0, 0, 1, 2}); count > 0; --count) declare_function();
  for (int i = 0; i < 4; ++i) {
    const Type type = i < 2 ? index_type : any_type().scalar();
    const std::int64_t number = i == 0   ? random_.between(total_ / 2, total_ + 2)
                                : i == 1 ? random_.between(tame_ ? 0 : -3, 6)
                                         : ir::to_integer(type.elem, random_.bits(type.elem));
    variables_.push_back({next_id_++, type, uniform, 0, i < 2});
    declarations_.push_back({"argument", type, {variables_.back().id, number}});
  }

  const std::size_t arguments = variables_.size();
  Node body{"do"};
  statements_left_ = std::min(random_.pick({1, 2, 3, 5, 8, 8, 12, 16, 24, usual_size}), size_);
  for (std::int64_t count = random_.below(3); count > 0; --count) {
    const Sameness sameness = any_sameness();
    body.children.push_back(let(leaf(any_type(), sameness), varying));
  }
  if (layout_ != nullptr && random_.percent(60)) body.children.push_back(let_struct());
  if (random_.percent(15)) body.children.push_back(early_exit());
  while (statements_left_ > 0) body.children.push_back(statement());
  const Node last = random_.percent(12) ? last_construct() : Node{"do"};
  for (const Variable& variable : std::span(variables_).subspan(arguments)) {
    body.children.push_back({"emit", {}, {}, {{"get", variable.type, {variable.id}}}});
  }
  for (const std::int64_t id : struct_variables_) body.children.push_back(emit_fields({"struct_in", {}, {id}}, 80));
  body.children.push_back(last);
  program.children.insert(program.children.end(), declarations_.begin(), declarations_.end());
  program.children.push_back(std::move(body));
  return program;
}

Dim3 Generator::cube_shape() {
  const std::int64_t kind = random_.below(10);
  if (kind < 3) return random_.pick({16, 32, 64, 64, 128, 256});
  if (kind < 6) return random_.pick<std::int64_t>({1, random_.between(2, 20), random_.between(2, 140), 33, 63, 100});
  if (kind < 8) return {random_.pick({1, 2, 4, 8, 16, 32}), random_.pick({2, 3, 4, 8})};
  return {random_.between(1, 19), random_.between(1, 5), random_.between(1, 3)};
}

std::int64_t Generator::length_near(std::int64_t count) {
  if (tame_ && random_.percent(60)) {
    const std::int64_t multiple = count * random_.between(2, 5);
    return multiple + random_.between(8, 40);
  }
  const std::int64_t multiple = count * random_.pick({1, 1, 1, 2, 3});
  const std::int64_t near = multiple + random_.pick({0, 0, -1, 1, -3, 2, -17, 16});
  return std::max<std::int64_t>(random_.percent(12) ? random_.below(count + 1) : near, 0);
}

Node Generator::start_program() {
  Node program{"program"};
  program.children = {{"cubes", {}, {cubes_.x, cubes_.y, cubes_.z}},
                      {"units", {}, {cube_dim_.x, cube_dim_.y, cube_dim_.z}},
                      {"data", {}, {random_.below(1000)}}};
  return program;
}

void Generator::declare_arrays() {
  const auto declare = [&](const char* head, Type type, std::vector<std::int64_t> numbers) {
    numbers.insert(numbers.begin(), next_id_++);
    declarations_.push_back({head, type, std::move(numbers)});
  };
  const auto stored = [&] {
    const Type type = any_type();
    return type.elem == Elem::index ? type.with(Elem::i32) : type;
  };
  const auto flag = [&](int chance) -> std::int64_t { return random_.percent(chance) ? 1 : 0; };
  const auto margin = [&] { return random_.pick<std::int64_t>({0, 0, 64, 64, 1, 3, 18}); };
  const auto near = [&](std::int64_t count) { return std::max<std::int64_t>(count + random_.between(-3, 3), 1); };

  for (std::int64_t count = random_.between(1, 3); count > 0; --count) {
    const Type type = stored();
    declare("input", type, {length_near(total_), margin()});
  }
  for (std::int64_t count = random_.between(1, 2); count > 0; --count) {
    const Type type = stored();
    const std::int64_t slots = random_.pick({1, 1, 1, 2, 3, 4, 5});
    declare("output", type,
            {length_near(total_ * slots), margin(), random_.pick({0, 0, 0, 0, 1, 1, 2, 3}), slots, flag(30),
             tame_ ? flag(20) : random_.pick({0, 0, 1, -1, -5}), flag(20), flag(35)});
  }
  const Dim3 all = {cubes_.x * cube_dim_.x, cubes_.y * cube_dim_.y, cubes_.z * cube_dim_.z};
  if (const Type type = stored().scalar(); random_.percent(35)) {
    declare("matrix", type, {near(all.y + 2), near(all.x), flag(30), random_.below(3)});
  }
  if (const Type type = stored().scalar(); random_.percent(25)) {
    declare("image", type, {near(all.z), near(all.y), near(all.x), flag(30), random_.pick({0, 0, 1, -1})});
  }
  if (const Type type = stored().scalar(); random_.percent(15)) declare("table", type, {random_.between(1, 40)});
  if (const Type type = stored(); random_.percent(30)) declare("local", type, {random_.pick({1, 2, 4, 5, 8, 19})});
  for (int count = random_.pick({0, 0, 0, 1, 1, 2}); count > 0; --count) {
    const Type type = stored();
    const std::int64_t stride = random_.pick({1, 1, 1, 2, 3}), most = 16384 / ir::size_of(type);
    declare("shared", type,
            {std::clamp<std::int64_t>(length_near(units_ * stride), 1, most), flag(20), flag(20), stride,
             random_.pick({0, 0, 0, 1, -1}), flag(20)});
  }
  const Elem atomic = random_.pick({Elem::i32, Elem::u32, Elem::i64, Elem::u64, Elem::f32, Elem::f64});
  if (random_.percent(25)) {
    const std::int64_t length = random_.pick<std::int64_t>({1, 4, 13, total_});
    declare("counter", atomic, {length, random_.below(ir::is_float(atomic) ? 3 : commutative_atomics)});
  }
  if (const Type type = stored(); random_.percent(30)) declare("marks", type, {length_near(total_)});
  if (const Type type = stored(); random_.percent(15))
    declare("summary", type, {random_.pick<std::int64_t>({0, 0, random_.below(units_)})});
  if (random_.percent(10)) declare("tickets", ir::is_float(atomic) ? Elem::u32 : atomic, {random_.pick({1, 3, 20})});
  if (random_.percent(6)) declare("rough", random_.pick({Elem::f32, Elem::f32, Elem::f64, Elem::f16, Elem::bf16}), {});
  if (layout_ != nullptr) declare_structs();
}

void Generator::declare_function() {
  const bool may_hold_barriers = random_.percent(25);
  Node function{"function", any_type(), {next_id_++, may_hold_barriers ? 1 : 0}};
  in_function_ = true;
  divergence_ = may_hold_barriers ? 0 : 1;
  rounds_ = 8;
  statements_left_ = std::min(static_cast<int>(random_.between(1, 5)), size_);
  Node parameters{"parameters"};
  for (int i = 0; i < 3; ++i) {
    variables_.push_back({next_id_++, i == 0 ? function.type : i == 1 ? index_type : any_type(), varying, 0});
    parameters.children.push_back({"parameter", variables_.back().type, {variables_.back().id}});
  }
  function.children = {parameters, block(), value(function.type, 2, varying)};
  declarations_.push_back(std::move(function));
  variables_.clear();
  in_function_ = false;
  divergence_ = 0;
  rounds_ = 1;
}

Elem Generator::number_elem() { return random_.percent(20) ? Elem::index : random_.pick(elems_); }

Elem Generator::integer_elem() {
  const Elem elem = number_elem();
  return ir::is_float(elem) ? Elem::i32 : elem;
}

Type Generator::any_type() {
  const Elem elem = random_.percent(6) ? Elem::boolean : number_elem();
  return {elem, elem != Elem::index && random_.percent(40) ? width_ : 1};
}

const Node* Generator::find(std::initializer_list<std::string_view> heads, bool of_structs) {
  std::vector<const Node*> found;
  for (const Node& declaration : declarations_) {
    if (std::ranges::count(heads, declaration.head) > 0 && declaration.type.is_void() == of_structs)
      found.push_back(&declaration);
  }
  return found.empty() ? nullptr : random_.pick(found);
}

}  // namespace cubelet::fuzz
