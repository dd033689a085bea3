// Traces the accesses to structs and their fields. Their arrays are kept free of races as all others are.
#include <cstring>

#include "recorder.hpp"

namespace cubelet::fuzz {

using detail::Place;
using detail::Value;

/// Shrinking may change the struct, so any number names some field.
const Field& Recorder::field_of(const Node& access) const {
  return layout().fields[access.numbers.at(0) % layout().fields.size()];
}

void Recorder::declare_struct_argument(const Node& node) {
  const std::vector<std::uint8_t> bytes = random_structs(layout(), 1, node.numbers.at(1));
  const Elem word = layout().type.elem;
  for (std::size_t at = 0; at < bytes.size(); at += ir::size_of(word)) {
    std::memcpy(&result_.scalars.emplace_back(word, 0).second, &bytes[at], ir::size_of(word));
  }
  with_struct(struct_number_, [&]<class T>(T /*zero*/) { scope_.variables[node.id()] = builder_.scalar<T>().place(); });
}

Place Recorder::counting_struct(Value first) {
  const Place whole = detail::declare(layout().type, nullptr, {});
  for (const Field& field : layout().fields) {
    const Value counted = compute(Op::add, first, static_cast<std::int64_t>(field.offset));
    write(detail::field(whole, {field.elem}, field.offset, {}), converted(counted, field.elem));
  }
  return whole;
}

void Recorder::use_struct(const Node& node, bool writes, const std::function<void(Place)>& use) {
  if (node.head == "struct_copy") return use(copy_of(node[0], nullptr));
  if (node.head == "struct_in") {
    if (scope_.variables.contains(node.id())) use(scope_.variables[node.id()]);
  } else if (node.head != "struct_at") {
    throw std::runtime_error("no struct is called " + node.head);
  } else if (const Memory* const array = memory(node)) {
    const View* const view = writes ? written_view(node) : &array->views[node.numbers.at(1) % array->views.size()];
    if (view != nullptr) with_element(*view, permitted(*array->declaration, *view, node), use);
  }
}

Place Recorder::copy_of(const Node& node, const Field* field) {
  Place result = detail::declare(field == nullptr ? layout().type : detail::ElementType{field->elem}, nullptr, {});
  use_struct(node, false, [&](Place whole) {
    const Place copy =
        detail::declare_copy(field == nullptr ? whole : detail::field(whole, {field->elem}, field->offset, {}), {});
    if (builder_.settings().mode == Mode::unchecked) return detail::assign(result, copy);
    result = copy;
  });
  return result;
}

Value Recorder::field_value(const Node& node) {
  return converted(detail::read(copy_of(node[0], &field_of(node)), {}), node.type.elem);
}

void Recorder::set_struct(const Node& node) {
  const Place from = copy_of(node.children.back(), nullptr);
  if (node.head == "let_struct") {
    scope_.variables[node.id()] = from;
  } else {
    use_struct(node[0], true, [&](Place to) { detail::assign(to, from); });
  }
}

void Recorder::set_field(const Node& node) {
  const Field& field = field_of(node);
  const Value given = converted(value(node[1]), field.elem);
  use_struct(node[0], true, [&](Place whole) {
    const Place part = detail::field(whole, {field.elem}, field.offset, {});
    if (node.head == "set_field") return write(part, given);
    if (node.head == "add_to_field") return detail::update(part, Op::add, given, {});
    detail::apply_atomic(Op::atomic_add, part, std::array{given}, {});
  });
}

}  // namespace cubelet::fuzz
