// Random arrays and variables of structs, and accesses to them, whole and by field.
#include <algorithm>

#include "generator.hpp"
#include "structs.hpp"

namespace cubelet::fuzz {

Node Generator::choose_struct() {
  const std::int64_t number = random_.below(struct_count);
  layout_ = &layout_of(number);
  return {"struct", {}, {number}};
}

void Generator::declare_structs() {
  const auto declare = [&](const char* head, std::vector<std::int64_t> numbers) {
    numbers.insert(numbers.begin(), next_id_++);
    declarations_.push_back({head, {}, std::move(numbers)});
  };
  const auto flag = [&](int chance) -> std::int64_t { return random_.percent(chance) ? 1 : 0; };
  // A length counts structs and an address their words, which differs most where a test compares with a small length.
  const auto length = [&](std::int64_t count) { return random_.percent(25) ? random_.below(4) : length_near(count); };
  const auto margin = [&] { return random_.pick<std::int64_t>({0, 0, 64, 1, 3}); };

  for (std::int64_t count = random_.between(1, 2); count > 0; --count) declare("input", {length(total_), margin()});
  const std::int64_t slots = random_.pick({1, 1, 1, 2, 3});
  declare("output", {length_near(total_ * slots), margin(), random_.pick({0, 0, 0, 1, 2}), slots, flag(30),
                     random_.pick({0, 0, 0, 1, -1}), flag(20), flag(35)});
  if (random_.percent(20)) declare("matrix", {random_.between(1, 9), length(units_), flag(30), random_.below(3)});
  if (random_.percent(15)) declare("table", {random_.between(1, 20)});
  if (random_.percent(20)) declare("argument", {random_.below(1000)});
  if (random_.percent(35)) declare("local", {random_.pick({1, 2, 3, 8})});
  if (random_.percent(40)) {
    const std::int64_t stride = random_.pick({1, 1, 2}), most = 6144 / static_cast<std::int64_t>(layout_->size);
    declare("shared", {std::clamp<std::int64_t>(length(units_ * stride), 1, most), flag(15), flag(20), stride,
                       random_.pick({0, 0, 1, -1}), flag(20)});
  }
}

const Node* Generator::find_structs(std::initializer_list<std::string_view> heads) { return find(heads, true); }

Node Generator::field_of(Node whole, std::int64_t field) const {
  return {"field", layout_->fields[field].elem, {field}, {std::move(whole)}};
}

Node Generator::emit_fields(const Node& whole, int chance) {
  Node all{"do"};
  for (std::int64_t field = 0; field < std::ssize(layout_->fields); ++field) {
    if (random_.percent(chance)) all.children.push_back({"emit", {}, {}, {field_of(whole, field)}});
  }
  return all;
}

Node Generator::struct_at(const Node& array, int depth, Sameness sameness) {
  if (array.head == "argument") return {"struct_in", {}, {array.id()}};
  const auto where = [&] {
    const Node index = depth <= 0 ? small_index(0, sameness) : subscript(random_.percent(15) ? uniform : sameness);
    const bool is_short = array.numbers[1] < 10 && random_.percent(60);
    return is_short ? Node{"bit_and", index.type, {}, {index, constant(index.type, random_.pick({1, 3}))}} : index;
  };
  Node element{"struct_at", {}, {array.id(), random_.below(2)}, {where()}};
  if (array.head == "matrix") element.children.push_back(where());
  return element;
}

Node Generator::readable_struct(int depth, Sameness sameness) {
  if (sameness == uniform) return struct_at(*find_structs({"input", "matrix", "table", "argument"}), depth, sameness);
  if (!struct_variables_.empty() && random_.percent(25)) return {"struct_in", {}, {random_.pick(struct_variables_)}};
  const Node& array = random_.percent(25) ? *find_structs({"output", "local"})
                                          : *find_structs({"input", "matrix", "table", "argument", "shared"});
  return struct_at(array, depth, sameness);
}

Node Generator::writable_struct() {
  const Node* array = find_structs({"shared"});
  if (array == nullptr || !in_phase(array->id()) || random_.percent(25)) {
    if (!struct_variables_.empty() && random_.percent(35)) return {"struct_in", {}, {random_.pick(struct_variables_)}};
    array = find_structs({"output", "local"});
  }
  return struct_at(*array, 1, varying);
}

Node Generator::field_load(int depth, Sameness sameness) {
  Node whole = readable_struct(depth, sameness);
  if (random_.percent(25)) whole = {"struct_copy", {}, {}, {whole}};
  return field_of(whole, random_.below(std::ssize(layout_->fields)));
}

Node Generator::struct_store(const Node& to) {
  if (random_.percent(40))
    return {"set_struct", {}, {}, {to, readable_struct(2, random_.percent(15) ? uniform : varying)}};
  const Node* const output = find_structs({"output"});
  Node all{"do"};
  const std::int64_t count = std::ssize(layout_->fields),
                     run = random_.pick<std::int64_t>({1, 1, 2, std::min<std::int64_t>(count, 5)});
  for (std::int64_t k = random_.below(count), end = k + run; k < end; ++k) {
    const Elem elem = layout_->fields[k % count].elem;
    const bool may_be_atomic = to.id() == output->id() && (elem == Elem::i32 || elem == Elem::u32);
    const char* const head = elem == Elem::boolean || random_.percent(75) ? "set_field"
                             : may_be_atomic && random_.percent(40)       ? "count_in_field"
                                                                          : "add_to_field";
    all.children.push_back({head, {}, {k % count}, {to, value(elem, run == 1 ? 2 : 1, any_sameness())}});
  }
  return all;
}

/// Reads and writes of one struct, close together. A copy moves words, so the same bytes are accessed as two types.
Node Generator::mixed_accesses() {
  const Node place = writable_struct(), words = {"struct_copy", {}, {}, {place}};
  const auto read = [](Node field) { return Node{"emit", {}, {}, {std::move(field)}}; };
  Node all{"do"};
  for (std::int64_t steps = random_.between(3, 7), k = random_.below(8); steps > 0; --steps) {
    const std::int64_t field = k % std::ssize(layout_->fields);
    all.children.push_back(choose({
        {4, [&] { return read(field_of(words, field)); }},
        {3, [&] { return read(field_of(place, field)); }},
        {4, [&] { return Node{"set_field", {}, {field}, {place, leaf(layout_->fields[field].elem, varying)}}; }},
        {1, [&] { return Node{"set_struct", {}, {}, {place, readable_struct(0, varying)}}; }},
    }));
    // A read of what has just been written is what a wrong order shows in.
    if (all.children.back().head == "emit" || random_.percent(40)) ++k;
  }
  return all;
}

Node Generator::let_struct() {
  const Node from = readable_struct(1, any_sameness());
  return {"let_struct", {}, {struct_variables_.emplace_back(next_id_++)}, {from}};
}

Node Generator::struct_statement() {
  const int nest = statements_left_ >= 0 ? 1 : 0;
  const Node* const shared = find_structs({"shared"});
  const auto some_fields = [&] {
    const Node reads = emit_fields(readable_struct(2, varying), 70);
    if (random_.percent(40)) return Node(reads);
    return Node{"if", {}, {}, {condition(1, varying), reads, {"do"}}};
  };
  const auto within_size = [&] {
    const Node& array = *find_structs({"input"});
    const Node i = address(2, varying), size = {"size", index_type, {array.id()}};
    const Node test = {random_.pick({"lt", "lt", "le"}), bool_type, {}, {i, size}};
    return Node{"if", {}, {}, {test, emit_fields({"struct_at", {}, {array.id(), 0}, {i}}, 70), {"do"}}};
  };
  const auto through_variable = [&] {
    Node all{"do", {}, {}, {let_struct()}};
    const Node variable = {"struct_in", {}, {struct_variables_.back()}};
    all.children.push_back(struct_store(variable));
    if (nest == 1 && random_.percent(40)) all.children.push_back(block());
    struct_variables_.pop_back();
    all.children.push_back({"set_struct", {}, {}, {writable_struct(), variable}});
    return all;
  };
  const auto phase = [&] {
    const Node own = struct_store({"struct_at", {}, {shared->id(), 0}, {index_constant(0)}});
    const Node body = {"do", {}, {}, {own, nest == 1 ? body_of("phase", shared->id(), uniform) : Node{"do"}}};
    const Node other = struct_at(*shared, 1, varying);
    return Node{"do", {}, {}, {{"phase", {}, {shared->id(), -1}, {body}}, emit_fields(other, 70)}};
  };
  return choose({
      {5, [&] { return struct_store(writable_struct()); }},
      {4, some_fields},
      {2, within_size},
      {3, through_variable},
      {5, [&] { return mixed_accesses(); }},
      {may_sync() && shared != nullptr && !in_phase(shared->id()) ? 10 : 0, phase},
  });
}

}  // namespace cubelet::fuzz
