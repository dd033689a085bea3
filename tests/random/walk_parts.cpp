// The grid and the arrays of a walk, and the statements that its shapes share.
#include <algorithm>
#include <array>
#include <bit>

#include "structs.hpp"
#include "walker.hpp"

namespace cubelet::fuzz {
namespace {

Node typed(Operand term, Type type) {
  return term.node.type.is_void() ? constant(type, term.node.id()) : std::move(term.node);
}

bool holds(const Node& node, std::string_view head) {
  return node.head == head || std::ranges::any_of(node.children, [&](const Node& child) { return holds(child, head); });
}

}  // namespace

Node apply(const char* head, Operand a, Operand b) {
  const Type type = a.node.type.is_void() ? b.node.type : a.node.type;
  const bool compares = std::ranges::count(std::array{"lt", "le", "eq", "ne"}, std::string_view(head)) > 0;
  return {head, compares ? type.with(Elem::boolean) : type, {}, {typed(std::move(a), type), typed(std::move(b), type)}};
}

Node minus(const Node& a, const Operand& b) { return a.type.elem == Elem::u32 ? apply("max", a, b) - b : a - b; }

const std::vector<Walker::Shape>& Walker::shapes() {
  static const std::vector<Shape> all = {
      {"elements", &Walker::elements, 7, 10, 4},
      {"records", &Walker::records, 4, 10, 4},
      {"powers", &Walker::powers, 1, 5, 4},
      {"pixels", &Walker::pixels, 12, 80, 4},
      {"columns", &Walker::columns, 7, 25, 4},
      {"products", &Walker::products, 7, 85, 4},
      {"rows", &Walker::rows, 8, 5, 4},
      {"row_maps", &Walker::row_maps, 5, 5, 4},
      {"centres", &Walker::centres, 5, 5, 4},
      {"grid_stride", &Walker::grid_stride, 11, 5, 4},
      {"cube_rows", &Walker::cube_rows, 6, 5, 4},
      {"ragged", &Walker::ragged, 7, 5, 4},
      {"search", &Walker::search, 6, 5, 4},
      {"layers", &Walker::layers, 8, 75, 8},
      {"neighbours", &Walker::neighbours, 8, 5, 8},
      {"counting", &Walker::counting, 4, 5, 8},
      {"lookups", &Walker::lookups, 9, 20, 4},
      {"resamples", &Walker::resamples, 9, 10, 4, 50},
      {"blends", &Walker::blends, 3, 10, 4},
      {"scatters", &Walker::scatters, 3, 5, 4},
      {"permutes", &Walker::permutes, 4, 5, 8, 40},
      {"boxes", &Walker::boxes, 7, 75, 4, 50},
      {"groups", &Walker::groups, 7, 65, 4, 50},
      {"pairs", &Walker::pairs, 4, 5, 8},
      {"blocks", &Walker::blocks, 2, 5, 4, 50},
      {"channels", &Walker::channels, 14, 5, 8, 80},
      {"subpixels", &Walker::subpixels, 8, 25, 4, 70},
      {"points", &Walker::points, 6, 5, 8},
      {"averages", &Walker::averages, 3, 5, 4},
      {"spans", &Walker::spans, 7, 5, 4, 50},
      {"overlaps", &Walker::overlaps, 4, 5, 4, 60},
      {"slices", &Walker::slices, 4, 5, 4, 60},
      {"triangles", &Walker::triangles, 8, 100, 55, 60},
      {"filters", &Walker::filters, 6, 5, 4, 60},
      {"lags", &Walker::lags, 4, 10, 15, 40},
      {"borders", &Walker::borders, 8, 5, 4, 60},
      {"choices", &Walker::choices, 8, 5, 4},
      {"tallies", &Walker::tallies, 4, 5, 8},
      {"histograms", &Walker::histograms, 4, 25, 40, 0, true},
      {"branches", &Walker::branches, 10, 5, 4, 40},
      {"leaders", &Walker::leaders, 6, 15, 8, 40},
      {"bytes", &Walker::bytes, 8, 5, 4, 70},
      {"quotients", &Walker::quotients, 2, 5, 4, 50},
      {"palettes", &Walker::palettes, 5, 5, 4, 60},
      {"dots", &Walker::dots, 4, 5, 4, 60},
      {"finds", &Walker::finds, 4, 5, 15, 70},
      {"upwinds", &Walker::upwinds, 3, 5, 4, 60},
      {"distances", &Walker::distances, 5, 5, 4, 60},
      {"offsets", &Walker::offsets, 5, 5, 20, 60},
      {"only_strides", &Walker::only_strides, 10, 40, 0, 50, false, true},
      {"runs", &Walker::runs, 7, 10, 10, 50},
      {"coordinates", &Walker::coordinates, 7, 5, 4, 50},
      {"last_tiles", &Walker::last_tiles, 4, 5, 15, 60},
      {"digits", &Walker::digits, 10, 3, 4, 70},
      {"nested_strides", &Walker::nested_strides, 6, 100, 4, 60},
      {"frames", &Walker::frames, 10, 100, 4, 60},
      {"parities", &Walker::parities, 8, 100, 4, 60},
      {"diagonals", &Walker::diagonals, 8, 0, 4, 60},
      {"butterflies", &Walker::butterflies, 4, 30, 25},
      {"window", &Walker::window, 6, 25, 15},
      {"tree", &Walker::tree, 5, 10, 15},
      {"strided", &Walker::strided, 3, 15, 25},
      {"wavefront", &Walker::wavefront, 3, 5, 65},
      {"tiles", &Walker::tiles, 6, 90, 70},
  };
  return all;
}

std::vector<std::string> Walker::shape_names() {
  std::vector<std::string> names;
  for (const Shape& shape : shapes()) names.emplace_back(shape.name);
  return names;
}

Node Walker::program(const std::vector<std::string>& names) {
  std::vector<const Shape*> lots;
  for (const Shape& shape : shapes()) {
    if (names.empty() || std::ranges::count(names, shape.name) > 0) lots.insert(lots.end(), shape.weight, &shape);
  }
  const Shape& shape = *random_.pick(lots);
  is_tidy_ = random_.percent(shape.tidy);
  choose_grid(shape);
  choose_types();
  Node program = start_program();
  if (random_.percent(15)) program.children.push_back({random_.pick({"validate", "unchecked"})});
  if (random_.percent(15)) program.children.push_back({"wide_addresses"});
  // Infinities and NaNs would soon be all that a sum holds.
  if (ir::is_float(stored_.elem) && random_.percent(85)) program.children.push_back({"small_numbers"});
  if (is_fused_) program.children.push_back({"fused"});
  if (random_.percent(15) || needs_structs_) program.children.push_back(choose_struct());

  has_asides_ = size_ > 1 && !is_tidy_ && !is_fused_ && random_.percent(25);
  if (has_asides_) {
    declare_arrays();
    variables_.push_back(
        {declare("argument", index_type, {random_.between(total_ / 2, total_)}).id(), index_type, uniform, 0, true});
  }
  Node body = sequence({(this->*shape.write)()});
  program.children.insert(program.children.end(), declarations_.begin(), declarations_.end());
  program.children.push_back(std::move(body));
  // GPUs allow no more than 64 units along z.
  if (random_.percent(15)) turn(program, cube_dim_.x <= 64 ? random_.between(1, 2) : 1);
  return program;
}

void Walker::turn(Node& node, std::int64_t axis) const {
  const bool is_position = node.head == "unit_pos" || node.head == "cube_pos" || node.head == "absolute_pos";
  // A shape may rely on how the axes are numbered in one line.
  if (is_position && node.id() == 3) {
    const char* const head = node.head.c_str();
    const Node cubes = node.head == "unit_pos" ? constant(index_type, 1) : where("cube_count", 0);
    node = where(head, 1) * (cubes * (node.head == "cube_pos" ? 1 : cube_dim_.x)) + where(head, 0);
  } else if (is_position || node.head == "cube_count") {
    if (node.id() == 0 || node.id() == axis) node.numbers[0] ^= axis;
  } else if (node.head == "cubes" || node.head == "units") {
    std::swap(node.numbers[0], node.numbers[axis]);
  }
  for (Node& child : node.children) turn(child, axis);
}

void Walker::choose_grid(const Shape& shape) {
  const bool is_small = random_.percent(shape.small_cubes);
  if (!random_.percent(shape.two_axes)) {
    cube_dim_ = is_small ? random_.pick({1, 2, 7, 8, 16, 16, 16, 32})
                         : random_.pick({32, 48, 64, 100, 128, 128, 128, 130, 256, 256});
    cubes_ = random_.between(1, cube_dim_.x > 130 ? 3 : 5);
  } else {
    cube_dim_ =
        is_small
            ? random_.pick<Dim3>({{4, 4}, {4, 4}, {8, 8}, {8, 8}, {16, 16}, {2, 2}, {8, 4}, {4, 8}, {5, 3}, {6, 6}})
            : random_.pick<Dim3>({{16, 16}, {32, 8}, {32, 4}, {128, 2}, {128, 1}, {64, 2}, {8, 8}, {16, 4}, {20, 7}});
    cubes_ = {random_.pick({1, 2, 3, 3, 4}), random_.pick({1, 2, 3, 3})};
  }
  // So that rows end within a gang.
  if (!is_small && random_.percent(15)) cube_dim_.x = std::max<std::int64_t>(cube_dim_.x - random_.between(1, 15), 5);
  if (shape.has_flat_cubes) cube_dim_ = random_.pick({16, 32, 48, 64, 80, 128, 256, 100});
  if (is_tidy_ && cube_dim_.x > 16) cube_dim_.x = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(cube_dim_.x));
  units_ = cube_dim_.product();
  if (shape.has_many_cubes) cubes_.x *= std::clamp<std::int64_t>(4096 / (units_ * cubes_.product()), 1, 40);
  total_ = units_ * cubes_.product();
  tame_ = true;
}

void Walker::choose_types() {
  using enum Elem;
  position_ = is_tidy_ || random_.percent(80) ? index : random_.pick({i32, i32, u32, i64});
  const Elem elem =
      random_.pick({f32, f32, f32, f32, f32, f32, i32, i32, u32, u8, u8, u8, i8, u16, i16, f16, f64, i64});
  width_ = !is_tidy_ && random_.percent(8) ? random_.pick({2, 3, 4}) : 1;
  stored_ = {elem, width_};
  computed_ = ir::size_of(elem) >= 4 || random_.percent(25) ? stored_ : stored_.with(random_.pick({i32, f32}));
  elems_ = {computed_.elem, i32};
  is_fused_ = (computed_.elem == f32 || computed_.elem == f64) && random_.percent(30);
}

Node Walker::declare(const char* head, Type type, std::vector<std::int64_t> numbers) {
  numbers.insert(numbers.begin(), next_id_++);
  return declarations_.emplace_back(Node{head, type, std::move(numbers)});
}

Walker::Size Walker::size(std::int64_t value) {
  if (random_.percent(15)) return {constant(position_, value), value};
  return {{"get", position_, {declare("argument", position_, {value}).id()}}, value};
}

Walker::Size Walker::size_within(std::int64_t extent) {
  return size(std::max<std::int64_t>(
      extent - random_.pick<std::int64_t>({0, 0, 1, 3, random_.below(40), random_.below(extent)}), 1));
}

Walker::Items Walker::items(const char* head, std::int64_t count, bool of_structs) {
  const std::int64_t fields =
      of_structs || random_.percent(ir::size_of(stored_) < 4 ? 45 : 75) ? 1 : random_.pick({2, 3, 3, 4, 4});
  const std::int64_t spare =
      is_tidy_ || random_.percent(75) ? 0 : random_.pick<std::int64_t>({1, 40, -1, -5, -count / 3});
  std::vector<std::int64_t> numbers = {std::max<std::int64_t>(count * fields + spare, 0), random_.pick({0, 64, 3})};
  if (std::string_view(head) == "plain") numbers.push_back(random_.pick({0, 0, 0, 0, 1, 2}));
  return {declare(head, of_structs ? Type() : stored_, std::move(numbers)), count, fields};
}

Walker::Items Walker::input(std::int64_t count) {
  return items("input", count, layout_ != nullptr && random_.percent(75));
}

Walker::Items Walker::snug_input(std::int64_t count) {
  const std::int64_t lacking = random_.pick({0, 0, 0, 1, 1, 1, 2, 33});
  return {declare("input", stored_, {std::max<std::int64_t>(count - lacking, 0), random_.pick({0, 64})}), count, 1};
}

Walker::Items Walker::output(std::int64_t count) {
  return items("plain", count, layout_ != nullptr && random_.percent(60));
}

Node Walker::grid_position(std::int64_t axis) {
  if (axis == 3 && total_ == cube_dim_.x * cubes_.x && random_.percent(50)) axis = 0;
  if (random_.percent(70) || (axis == 3 && units_ != cube_dim_.x)) return as_position(where("absolute_pos", axis));
  return as_position(where("cube_pos", axis)) * (axis == 3 ? units_ : cube_dim_[static_cast<int>(axis)]) +
         as_position(where("unit_pos", axis));
}

Walker::Pixel Walker::own_pixel() {
  const bool is_flat = total_ == cube_dim_.x * cubes_.x;
  const Size w = is_flat ? size(random_.between(3, 70)) : size_within(cube_dim_.x * cubes_.x);
  const Size h = size_within(is_flat ? total_ / w.value + 1 : cube_dim_.y * cubes_.y);
  const Node i = grid_position(0);
  return {is_flat ? i % w.node : i, is_flat ? i / w.node : grid_position(1), w, h};
}

Node Walker::element(const Node& array, const Node& subscript) {
  return {"load", array.type, {array.id(), random_.below(2)}, {subscript}};
}

Node Walker::put(const Node& array, const Node& subscript, const Node& value) {
  return {"store", {}, {array.id(), random_.below(2)}, {subscript, adapted(value, array.type)}};
}

Node Walker::read(const Items& from, const Node& item) {
  const bool is_struct = from.array.type.is_void(), is_copied = is_struct && random_.percent(40);
  const std::int64_t fields = is_struct ? std::ssize(layout_->fields) : from.fields;
  const auto field = [&](std::int64_t k) {
    if (!is_struct) return adapted(element(from.array, item * fields + k), computed_);
    const Node whole = {"struct_at", {}, {from.array.id(), random_.below(2)}, {item}};
    return adapted(field_of(is_copied ? Node{"struct_copy", {}, {}, {whole}} : whole, k), computed_);
  };
  const bool takes_all = random_.percent(fields > 4 ? 40 : 80);
  Node value = field(takes_all ? 0 : random_.below(fields));
  for (std::int64_t k = 1; takes_all && k < fields; ++k) value = combine(value, field(k));
  if (!is_fused_ || from.array.head != "input" || random_.percent(40)) return value;
  // A product of small integers is exact, so fusing it changes nothing.
  const Node first = field(0), product = first * field(fields - 1);
  const Node sum = apply(random_.pick({"add", "sub"}), product, value);
  return random_.percent(50) ? sum + (value - product) : sum - (product - first);
}

Node Walker::elsewhere(const Node& item, std::int64_t count) {
  const Node n = size(count).node, near = item + random_.between(-4, 4);
  return choose({
      {4, [&] { return item; }},
      {2, [&] { return Node(near); }},
      {3, [&] { return clamped(near, n - 1); }},
      {1, [&] { return (near + n) % n; }},
      {1, [&] { return n - 1 - item; }},
      {1, [&] { return apply("bit_xor", item, random_.between(1, 70)); }},
      {1, [&] { return item / random_.between(2, 9); }},
      {4,
       [&] {
         return as_position(
             element(declare("subscripts", Elem::i32, {count, count + random_.pick({0, 0, 0, 3})}), item));
       }},
  });
}

Node Walker::lesser(const Node& a, const Node& b) {
  return random_.percent(75) ? apply("min", a, b)
                             : random_.pick({select(below(a, b), a, b), select(at_most(b, a), b, a)});
}

Node Walker::greater(const Node& a, const Node& b) {
  return random_.percent(75) ? apply("max", a, b)
                             : random_.pick({select(below(a, b), b, a), select(at_most(b, a), a, b)});
}

Node Walker::combine(const Node& a, const Node& b) {
  if (!ir::is_float(a.type.elem) && random_.percent(40)) return a * 3 + b;
  return random_.percent(40) ? b - a : apply(random_.pick({"add", "add", "add", "add", "sub", "max"}), a, b);
}

Node Walker::write_fields(const Items& to, const Node& item, const Node& value) {
  if (to.array.type.is_void()) return write_struct(to.array, item, value);
  Node all = sequence({});
  const std::int64_t skipped = to.fields > 1 && random_.percent(20) ? random_.below(to.fields) : -1;
  for (std::int64_t k = 0; k < to.fields; ++k) {
    if (k == skipped) continue;
    all.children.push_back(
        put(to.array, item * to.fields + k, k == 0 ? value : value + adapted(index_constant(k), computed_)));
  }
  return all;
}

/// Field by field, or whole from a variable, which starts as zeros or as the element.
Node Walker::write_struct(const Node& array, const Node& item, const Node& value) {
  const Node element = {"struct_at", {}, {array.id(), random_.below(2)}, {item}},
             variable = {"struct_in", {}, {next_id_++}};
  const bool is_whole = random_.percent(50), skips = random_.percent(30);
  Node all = sequence({});
  if (is_whole) all.children.push_back({"let_struct", {}, {variable.id()}, {random_.percent(50) ? element : variable}});
  for (std::int64_t k = 0; k < std::ssize(layout_->fields); ++k) {
    if (skips && random_.percent(40)) continue;
    const Node stored = adapted(value + adapted(index_constant(k), computed_), layout_->fields[k].elem);
    all.children.push_back({"set_field", {}, {k}, {is_whole ? variable : element, stored}});
  }
  if (is_whole) all.children.push_back({"set_struct", {}, {}, {element, variable}});
  return all;
}

Node Walker::write(const Items& to, const Node& item, const Node& value) {
  const Node result = fresh(computed_);
  Node all = sequence(
      {define(result, random_.percent(25) ? combine(value, read(to, item)) : value), write_fields(to, item, result)});
  if (random_.percent(10)) {  // Whether the other argument, if there are two, sees the store.
    const Node again = combine(result, read(to, item));
    all.children.push_back(to.array.type.is_void() ? write_struct(to.array, item, again)
                                                   : put(to.array, item * to.fields, again));
  }
  const Node whole = adapted(value, Elem::i32);
  if (random_.percent(6)) {
    const Node bins = declare("counter", Elem::i32, {random_.pick({1, 16, 24}), 0});
    all.children.push_back({"count", {}, {bins.id()}, {apply("bit_and", whole, 31), constant(Elem::i32, 1)}});
  }
  return random_.percent(10) ? only_if(below(apply("bit_and", whole, 3), 3), all) : all;
}

Node Walker::with_total(const Node& total, std::vector<Node> statements) {
  statements.insert(statements.begin(),
                    {"let", {}, {total.id()}, {adapted(index_constant(random_.below(3)), total.type)}});
  return sequence(std::move(statements));
}

Node Walker::guarded(const std::vector<Node>& tests, Node body, bool may_return) {
  const bool returns = may_return && random_.percent(40), short_circuits = random_.percent(75);
  const auto term = [&](const Node& test) { return returns ? Node{"le", bool_type, {}, {test[1], test[0]}} : test; };
  const char* const joint = returns ? (short_circuits ? "or" : "bit_or") : (short_circuits ? "and" : "bit_and");
  Node all = term(tests[0]);
  for (const Node& test : std::span(tests).subspan(1)) all = apply(joint, all, term(test));
  return returns ? sequence({only_if(all, {"return"}), std::move(body)}) : only_if(all, std::move(body));
}

Node Walker::perhaps(const Node& item, Node body) {
  if (random_.percent(is_tidy_ ? 90 : 75)) return body;
  const auto flag = [&](const Node& which) {
    return below(0, element(declare("subscripts", Elem::i32, {total_, 4}), which));
  };
  const Node test = choose({
      {2, [&] { return flag(item); }},
      {1, [&] { return flag(index_constant(random_.below(2))); }},
      {1, [&] { return flag({"cube_pos", index_type, {3}}); }},
      {1, [&] { return below(0, size(random_.below(5)).node); }},
      {2, [&] { return below(item % random_.pick({2, 3, 16, 100}), 1); }},
      {1, [&] { return below(item, size(random_.below(total_)).node); }},
  });
  return random_.percent(80) ? only_if(test, std::move(body)) : only_if(test, {"do"}, sequence({std::move(body)}));
}

Node Walker::loop(const Node& counter, Operand begin, Operand end, Operand step, std::vector<Node> body) {
  const Type type = counter.type;
  const bool wraps = type.elem == Elem::u32 && step.node.head == "constant" && step.node.id() < 0;
  if (!wraps && !is_tidy_ && random_.percent(10))
    return loop_by_hand(counter, std::move(begin), std::move(end), std::move(step), std::move(body));
  return {"for",
          type,
          {counter.id(), random_.percent(90) ? 0 : random_.pick({2, 4})},
          {typed(std::move(begin), type), typed(std::move(end), type), typed(std::move(step), type),
           sequence(std::move(body))}};
}

Node Walker::loop_by_hand(const Node& counter, Operand begin, Operand end, Operand step, std::vector<Node> body) {
  const Node round = sequence(std::move(body));
  const bool steps_first = holds(round, "continue") || random_.percent(10);
  const bool descends = step.node.head == "constant" && step.node.id() < 0;
  const Node next = steps_first ? fresh(counter.type) : counter, advance = assign(next, next + std::move(step));
  const Node test = descends ? below(std::move(end), next) : below(next, std::move(end));
  std::vector<Node> steps =
      steps_first ? std::vector{define(counter, next), advance, round} : std::vector{round, advance};
  const bool breaks = random_.percent(10);
  if (breaks) steps.insert(steps.begin(), only_if(at_most(test[1], test[0]), {"break", {}, {counter.id()}}));
  return sequence({define(next, typed(std::move(begin), counter.type)),
                   repeat_while(counter.id(), breaks ? constant(bool_type, 1) : test, std::move(steps)),
                   random_.percent(25) ? Node{"emit", {}, {}, {next}} : Node{"do"}});
}

Node Walker::interruption(const Node& counter, const Node& unit, const Node& value) {
  if (random_.percent(80)) return {"do"};
  const Node test = choose({
      {2, [&] { return below(adapted(unit % 13, counter.type), counter); }},
      {1, [&] { return equal(counter, adapted(size(random_.below(6)).node, counter.type)); }},
      {2, [&] { return equal(apply("bit_and", adapted(value, Elem::i32), 7), 3); }},
  });
  return only_if(test, {random_.pick({"break", "break", "continue", "return"}), {}, {counter.id()}});
}

Node Walker::aside(const Node& item) {
  if (!has_asides_ || random_.percent(40)) return {"do"};
  const std::size_t visible = variables_.size();
  const Node named = let(adapted(item, index_type), varying);
  divergence_ = 1;  // So it holds no barrier.
  rounds_ = 64;     // Nor a loop.
  statements_left_ = 1;
  const Node result = block({named});
  variables_.resize(visible);
  return result;
}

}  // namespace cubelet::fuzz
