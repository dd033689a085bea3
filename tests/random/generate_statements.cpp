// Random statements. A barrier stands only where no construct around it can part the units of a cube.
#include <algorithm>
#include <utility>

#include "generator.hpp"

namespace cubelet::fuzz {
namespace {

Node emit(Node value) { return {"emit", {}, {}, {std::move(value)}}; }

}  // namespace

Node Generator::block(std::vector<Node> start) {
  const std::size_t visible = variables_.size();
  Node statements{"do", {}, {}, std::move(start)};
  for (std::int64_t count = random_.between(1, 4); count > 0; --count) {
    if (statements_left_ <= 0 && !statements.children.empty()) break;
    statements.children.push_back(statement());
  }
  for (const Variable& variable : std::span(variables_).subspan(visible)) {
    if (random_.percent(60)) statements.children.push_back(emit({"get", variable.type, {variable.id}}));
  }
  variables_.resize(visible);
  return statements;
}

Node Generator::body_of(const std::string& head, std::int64_t id, Sameness sameness, std::int64_t rounds) {
  const int outer_divergence = divergence_;
  const std::size_t visible = variables_.size();
  divergence_ += sameness == varying ? 1 : 0;
  rounds_ *= rounds;
  targets_.push_back({head, id, divergence_, sameness});
  std::vector<Node> start;
  if (head == "loop" && random_.percent(30)) start = {early_exit(), assignment()};
  Node body = block(start);
  variables_.resize(visible);
  targets_.pop_back();
  rounds_ /= rounds;
  divergence_ = outer_divergence;
  return body;
}

Node Generator::statement() {
  const int nest = --statements_left_ >= 0 ? 1 : 0, loop = rounds_ * total_ < 6000 && rounds_ < 64 ? nest : 0;
  const Sameness sameness = any_sameness();
  const bool has_shared = find({"shared"}) != nullptr;
  return choose({
      {7, [&] { return let(value(any_type(), 3, sameness), sameness); }},
      {4, [&] { return let(small_index(2, sameness), sameness, true); }},
      {3, [&] { return let(address(2, sameness), sameness); }},
      {rounds_ > 1 ? 24 : 14, [&] { return assignment(); }},
      {6, [&] { return emit(value(any_type(), 3, varying)); }},
      {6, [&] { return emit(load(2, varying)); }},
      {!targets_.empty() && targets_.back().head == "phase" ? 40 : 12, [&] { return store(); }},
      {10 * nest, [&] { return branch(condition(2, sameness), sameness); }},
      {3, [&] { return reload(); }},
      {6 * nest, [&] { return guarded_access(); }},
      {targets_.empty() ? 3 : 12, [&] { return early_exit(); }},
      {9 * loop, [&] { return for_loop(); }},
      {2 * loop, [&] { return for_near_edge(); }},
      {4 * loop, [&] { return while_loop(); }},
      {2 * nest, [&] { return switch_statement(); }},
      {nest, [&, id = next_id_++] { return Node{"block", {}, {id}, {body_of("block", id, sameness)}}; }},
      {!may_sync() ? 0 : (has_shared ? 22 : 4) * (targets_.empty() ? nest : 2), [&] { return together(); }},
      {find({"counter", "tickets", "marks", "summary"}) != nullptr ? 12 : 0, [&] { return accumulate(); }},
      {layout_ != nullptr ? 45 : 0, [&] { return struct_statement(); }},
      {find({"rough"}) != nullptr ? 8 : 0, [&] { return rough(); }},
      {1, [&] { return Node{random_.pick({"sync_plane", "fence"})}; }},
  });
}

Node Generator::let(Node value, Sameness sameness, bool is_small) {
  variables_.push_back({next_id_++, value.type, sameness, divergence_, is_small});
  return {"let", {}, {variables_.back().id}, {std::move(value)}};
}

Node Generator::assignment() {
  std::vector<Variable> assignable;
  for (const Variable& variable : variables_) {
    if (variable.is_small || (variable.sameness == uniform && variable.divergence != divergence_)) continue;
    assignable.push_back(variable);
  }
  if (assignable.empty()) return let(value(any_type(), 2, varying), varying);
  const Variable to = random_.pick(assignable);
  // A value that is uniform, assigned by only some units, is what an analysis of uniformity gets wrong.
  const Sameness sameness = to.sameness == uniform || random_.percent(30) ? uniform : varying;
  if (to.type.width > 1 && random_.percent(25)) {
    const Node component = random_.percent(50) ? index_constant(random_.below(width_)) : address(1, sameness);
    return {"set_component", {}, {to.id}, {component, value(to.type.scalar(), 2, sameness)}};
  }
  Node next = to.type == index_type && random_.percent(60) ? address(1, sameness) : value(to.type, 2, sameness);
  if (to.type.elem != Elem::boolean && random_.percent(55)) {
    next = {random_.pick({"add", "add", "add", "sub", "mul", "max"}), to.type, {}, {{"get", to.type, {to.id}}, next}};
  }
  return {"set", {}, {to.id}, {next}};
}

Node Generator::store() {
  const Node* array = find({"output", "image", "local"});
  for (const Node& declaration : declarations_) {
    if (declaration.head == "shared" && !declaration.type.is_void() && in_phase(declaration.id()) &&
        random_.percent(75))
      array = &declaration;
  }
  const Node where =
      random_.percent(array->head == "shared" ? 10 : 50) ? index_constant(random_.below(5)) : subscript(any_sameness());
  const std::vector<std::int64_t> numbers = {array->id(), random_.below(2)};
  if (array->head == "image" && random_.percent(40))
    return {"view_store", {}, numbers, {where, value(array->type, 2, varying)}};
  if (array->type.width > 1 && random_.percent(25)) {
    return {"store", {}, numbers, {where, value(array->type.scalar(), 2, varying), address(1, any_sameness())}};
  }
  return {"store", {}, numbers, {where, value(array->type, 2, random_.percent(15) ? uniform : varying)}};
}

/// The same load before and after a store that may change it.
Node Generator::reload() {
  const Node written = store();
  const auto is_written = [&](const Node& array) { return !array.numbers.empty() && array.id() == written.id(); };
  const Node read = emit(
      {"load", std::ranges::find_if(declarations_, is_written)->type, {written.id(), random_.below(2)}, {written[0]}});
  if (random_.percent(60)) return {"do", {}, {}, {read, written, read}};
  return {
      "do", {}, {}, {read, {"if", {}, {}, {condition(1, any_sameness()), {"do", {}, {}, {written}}, {"do"}}}, read}};
}

Node Generator::branch(Node test, Sameness sameness, std::vector<Node> start) {
  divergence_ += sameness == varying ? 1 : 0;
  Node result{"if", {}, {}, {std::move(test), block(std::move(start)), random_.percent(35) ? block() : Node{"do"}}};
  divergence_ -= sameness == varying ? 1 : 0;
  return result;
}

/// `Index i = ...; if_ (i < x.size()) use(x[i])`, exactly or off by a little.
Node Generator::guarded_access() {
  const Node& array = *find({"input", "input", "shared", "table"});
  const auto about = [&](const Node& number) {
    if (random_.percent(65)) return number;
    return Node{"add", index_type, {}, {number, index_constant(random_.between(-2, 2))}};
  };
  const Node declared = let(address(2, varying), varying), i = {"get", index_type, {declared.id()}};
  const Node size = {"size", index_type, {array.id()}};
  Node test = {random_.pick({"lt", "lt", "lt", "le"}), bool_type, {}, {about(i), about(size)}};
  if (random_.percent(35)) {
    test = {
        random_.pick({"and", "bit_and"}), bool_type, {}, {{"le", bool_type, {}, {about(index_constant(0)), i}}, test}};
  }
  const Node use = emit({"load", array.type, {array.id(), 0}, {about(i)}});
  const Node outside = {"if", {}, {}, {{"bit_not", bool_type, {}, {test}}, {"do", {}, {}, {{"return"}}}, {"do"}}};
  Node result{"do", {}, {}, {declared}};
  if (random_.percent(15)) {
    result.children.insert(result.children.end(), {outside, use});
  } else {
    result.children.push_back(branch(test, varying, {use}));
  }
  variables_.pop_back();
  return result;
}

Node Generator::early_exit() {
  // A jump may not skip the barrier that ends a phase, nor part the units in a construct that keeps them together.
  std::vector<std::pair<Node, Sameness>> exits;
  bool may_break = true, may_continue = true;
  for (auto target = targets_.rbegin(); target != targets_.rend() && target->head != "phase"; ++target) {
    const auto offer = [&](const char* head) {
      if (target->sameness == uniform && target->divergence != divergence_) return;
      exits.emplace_back(Node{head, {}, {target->id}}, target->sameness);
    };
    if (target->head == "block") offer("leave");
    if (target->head != "block" && std::exchange(may_break, false)) offer("break");
    if (target->head == "loop" && std::exchange(may_continue, false)) offer("continue");
  }
  if (exits.empty() || random_.percent(15)) exits = {{Node{"return"}, varying}};
  const auto [jump, needed] = random_.pick(exits);
  const Node test = condition(2, needed == uniform || random_.percent(25) ? uniform : varying);
  if (jump.head == "return" && random_.percent(8)) return {"assert", {}, {}, {test}};

  Node taken{"do"};
  ++divergence_;
  if (random_.percent(40)) taken.children.push_back(random_.percent(60) ? assignment() : store());
  if (!taken.children.empty() && taken[0].head == "let") variables_.pop_back();
  --divergence_;
  taken.children.push_back(jump);
  if (random_.percent(4)) return taken;
  return random_.percent(85) ? Node{"if", {}, {}, {test, taken, {"do"}}} : Node{"if", {}, {}, {test, {"do"}, taken}};
}

/// Units that leave this return at once, so it may hold barriers although they leave at different times.
Node Generator::last_construct() {
  statements_left_ = std::min(8, size_);
  const std::int64_t id = next_id_++;
  const auto with_barrier = [&](Node body) {
    statements_left_ = 2;
    body.children.push_back(together());
    if (body.children.back().head == "let") {
      body.children.push_back(emit({"get", variables_.back().type, {variables_.back().id}}));
      variables_.pop_back();
    }
    return body;
  };
  const auto rounds = [&] {
    const Node end = random_.percent(50) ? extent() : index_constant(random_.between(1, 3 * units_));
    Node loop{"for", index_type, {id, random_.pick({0, 0, 2})}, {position(), end, index_constant(total_)}};
    variables_.push_back({id, index_type, varying, -1, true});
    loop.children.push_back(with_barrier(body_of("loop", id, uniform, 4)));
    variables_.pop_back();
    return loop;
  };
  const Node construct = choose({
      {3, [&] { return Node{"if", {}, {}, {condition(2, varying), with_barrier(block()), {"do"}}}; }},
      {2, rounds},
      {2,
       [&] {
         return Node{"while", {}, {id, 4}, {condition(2, varying), with_barrier(body_of("loop", id, uniform, 4))}};
       }},
  });
  return {"last", {}, {}, {construct}};
}

Node Generator::for_loop() {
  const Sameness sameness = any_sameness(), of_bounds = sameness == uniform || random_.percent(35) ? uniform : varying;
  const auto few = [&] { return Node{"small", index_type, {}, {value(integer_elem(), 2, of_bounds)}}; };
  const auto number = [&](std::int64_t low, std::int64_t high) { return index_constant(random_.between(low, high)); };
  const auto bounds = [](std::vector<Node> three) { return Node{"for", index_type, {}, std::move(three)}; };
  const Node whole_grid = {"mul", index_type, {}, {{"cube_count", index_type, {3}}, index_constant(units_)}};
  const int apart = of_bounds == varying ? 1 : 0;
  const Node start = small_index(1, of_bounds);
  Node loop = choose({
      {4, [&] { return bounds({number(0, 1), number(0, 9), number(1, 2)}); }},
      {4, [&] { return bounds({number(-1, 1), few(), number(1, 2)}); }},
      {2, [&] { return bounds({few(), number(-1, 1), number(-2, -1)}); }},
      {1, [&] { return bounds({few(), few(), {"sub", index_type, {}, {few(), number(0, 3)}}}); }},
      {3, [&] { return bounds({start, {"add", index_type, {}, {start, few()}}, number(1, 3)}); }},
      {1, [&] { return bounds({start, {"sub", index_type, {}, {start, number(1, 6)}}, number(-2, -1)}); }},
      {2, [&] { return bounds({number(0, 0), extent(), index_constant(std::max(units_, total_ / 2))}); }},
      {4 * apart, [&] { return bounds({{"absolute_pos", index_type, {3}}, extent(), whole_grid}); }},
      {2 * apart,
       [&] { return bounds({{"unit_pos", index_type, {3}}, number(1, 4 * units_), index_constant(units_)}); }},
  });
  loop.numbers = {next_id_++, random_.pick({0, 0, 0, 0, 0, 0, 2, 3, 4, 1 << 20})};
  variables_.push_back({loop.id(), index_type, of_bounds, -1, true});
  loop.children.push_back(body_of("loop", loop.id(), sameness, 6));
  variables_.pop_back();
  return loop;
}

/// A short loop in any integer type, which may start at an end of the type's range.
Node Generator::for_near_edge() {
  const Sameness sameness = any_sameness();
  const Type type = integer_elem();
  const Node step = random_.percent(60) ? constant(type, random_.pick({1, 2, 5, -1, -3, 100})) : leaf(type, sameness);
  Node loop{"for_near",
            type,
            {next_id_++, random_.pick({0, 0, 0, 2, 1 << 20})},
            {value(type, 1, sameness), leaf(type, sameness), step}};
  variables_.push_back({loop.id(), type, sameness, -1});
  loop.children.push_back(body_of("loop", loop.id(), sameness, 6));
  variables_.pop_back();
  return loop;
}

Node Generator::while_loop() {
  const Sameness sameness = any_sameness();
  const std::int64_t id = next_id_++;
  const Node test = random_.percent(25) ? constant(bool_type, 1) : condition(2, sameness);
  return {"while", {}, {id, random_.between(1, 7)}, {test, body_of("loop", id, sameness, 4)}};
}

Node Generator::switch_statement() {
  const Sameness sameness = any_sameness();
  const std::int64_t id = next_id_++;
  Node result{"switch", {}, {id}, {{"small", index_type, {}, {value(integer_elem(), 2, sameness)}}}};
  for (std::int64_t cases = random_.between(2, 3); cases > 0; --cases) {
    result.children.push_back(body_of("switch", id, sameness));
  }
  return result;
}

Node Generator::together() {
  const Node* const shared = find({"shared"});
  const Node* const function = targets_.empty() || shared == nullptr ? find({"function"}) : nullptr;
  const int is_free = shared != nullptr && !in_phase(shared->id()) ? 1 : 0;
  const auto phase = [&] {
    const bool is_atomic = shared->type.width == 1 && ir::is_integer(shared->type.elem) &&
                           ir::size_of(shared->type) >= 4 && random_.percent(30);
    Node result{"phase", {}, {shared->id(), is_atomic ? random_.below(commutative_atomics) : -1}};
    result.children = {body_of("phase", shared->id(), uniform)};
    if (result.numbers[1] < 0 && random_.percent(60)) {
      const Node own = {"store", {}, {shared->id(), 0}, {index_constant(0), value(shared->type, 2, varying)}};
      result.children[0].children.insert(result.children[0].children.begin(), own);
    }
    return Node{"do", {}, {}, {result, emit({"load", shared->type, {shared->id(), 0}, {subscript(varying)}})}};
  };
  const auto across_cube = [&] {
    const Type type = any_type();
    const char* const head = type.elem == Elem::boolean || random_.percent(60)
                                 ? "cube_reduce"
                                 : random_.pick({"cube_inclusive", "cube_exclusive"});
    const bool reduces = std::string_view(head) == "cube_reduce";
    const std::int64_t combiner = type.elem == Elem::boolean ? random_.between(4, 5) : random_.below(reduces ? 4 : 2);
    return let({head, type, {combiner}, {value(type, 2, varying)}}, reduces ? uniform : varying);
  };
  return choose({
      {3, [&] { return Node{"sync_cube"}; }},
      {4, across_cube},
      {12 * is_free, phase},
      {4 * is_free, [&] { return Node{"tree", {}, {shared->id()}, {small_index(1, uniform)}}; }},
      {function != nullptr ? 8 : 0, [&] { return let(call(*function, 2), varying); }},
  });
}

Node Generator::accumulate() {
  const Node& array = *find({"counter", "tickets", "marks", "summary"});
  if (array.head == "marks") return {"mark", {}, {array.id()}, {address(2, random_.percent(20) ? uniform : varying)}};
  if (array.head == "summary") return {"summarise", {}, {array.id()}, {value(array.type, 2, any_sameness())}};
  const Node where = random_.percent(40) ? index_constant(random_.below(2)) : address(2, any_sameness());
  if (array.head == "tickets") return {"ticket", {}, {array.id()}, {where}};
  return {"count", {}, {array.id()}, {where, value(array.type, 2, any_sameness())}};
}

Node Generator::rough() {
  std::vector<Op> functions;
  for (std::size_t op = 0; op < ir::op_table.size(); ++op) {
    // No bound holds for lgamma near its zeros.
    if (ir::op_table[op].approximate && static_cast<Op>(op) != Op::lgamma) functions.push_back(static_cast<Op>(op));
  }
  const Node& array = *find({"rough"});
  const ir::OpInfo& function = ir::info(random_.pick(functions));
  Node result{std::string(function.name), array.type, {}, {value(array.type, 2, any_sameness())}};
  if (function.rule == ir::Rule::binary) result.children.push_back(value(array.type, 1, any_sameness()));
  return {"approximate", {}, {array.id()}, {result}};
}

bool Generator::in_phase(std::int64_t array) const {
  return std::ranges::any_of(targets_, [&](const Target& target) { return target.id == array; });
}

}  // namespace cubelet::fuzz
