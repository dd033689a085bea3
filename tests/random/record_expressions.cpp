// Traces expressions, and removes what the language leaves unspecified from their results.
#include <algorithm>

#include "recorder.hpp"
#include "trace/trace.hpp"

namespace cubelet::fuzz {
namespace {

using detail::Value;

Op op_named(std::string_view name) {
  const auto found = std::ranges::find(ir::op_table, name, &ir::OpInfo::name);
  if (found == ir::op_table.end()) throw std::runtime_error("no expression is called " + std::string(name));
  return static_cast<Op>(found - ir::op_table.begin());
}

/// `min` and `max` may give either zero.
Value one_zero(Value value, Type type) {
  return ir::is_float(type.elem) ? compute(Op::add, value, number(type, 0)) : value;
}

}  // namespace

Value number(Type type, std::int64_t value) {
  trace::Trace& trace = trace::Trace::at({});
  const ir::Value constant =
      trace.emit(Op::constant, type.elem, type.width > 1, {}, ir::from_integer(type.elem, value));
  if (type.width > 1) trace.fix_width(constant, type.width);
  return trace.handle(constant);
}

Value compute(Op op, Value a, Value b) { return detail::apply(op, a, b, {}); }

Value compute(Op op, Value a, std::int64_t b) {
  trace::Trace& trace = trace::Trace::at({});
  return compute(op, a, trace.handle(trace.constant_like(a.id, ir::from_integer(trace.elem_of(a.id), b))));
}

Value choose(Value condition, Value if_true, Value if_false) {
  return detail::apply(Op::select, condition, if_true, if_false, {});
}

Value converted(Value value, Elem to) { return detail::convert(value, {to}, {}); }

Value where_is(Op position, int axis) { return detail::source(position, Elem::index, axis, {}); }

Value one_nan(Value value, Type type) {
  if (!ir::is_float(type.elem)) return value;
  const Value nan = number(type, static_cast<std::int64_t>(ir::all_ones(type.elem) >> 1));
  return choose(compute(Op::ne, value, value), nan, value);
}

Value Recorder::value(const Node& node) {
  const std::string& head = node.head;
  const Type type = node.type;
  if (head == "constant") return number(type, node.numbers.at(0));
  if (head == "get") {
    const auto found = scope_.variables.find(node.id());
    return found == scope_.variables.end() ? number(type, 0) : detail::read(found->second, {});
  }
  if (head == "size" || head == "shape") {
    if (memory(node) == nullptr) return number(type, 0);
    const View& view = memory(node)->views[0];
    if (!node.children.empty()) {
      const Value begin = value(node[0]);
      return detail::size_of(detail::slice(view, begin, value(node[1]), {}), {});
    }
    return head == "size" ? detail::size_of(view, {})
                          : detail::extent(view, Op::shape, static_cast<int>(node.numbers.at(1)), {});
  }
  if (head == "load" || head == "load_slice") return load(node);
  if (head == "view_load") return view_load(node);
  if (head == "field") return field_value(node);
  if (head == "atomic") return atomic(node);
  if (head == "call") return call(node);
  if (head == "plane_pos") return detail::read(plane_pos().place(), {});
  if (head == "unit_pos_plane") return detail::read(unit_pos_plane().place(), {});
  if (head == "small") return compute(Op::bit_and, converted(value(node[0]), Elem::index), 7);
  if (head == "disguise") {  // No square leaves 2 over from 4, but that is more than a compiler knows.
    const Value square = compute(Op::mul, where_is(Op::unit_pos), where_is(Op::unit_pos));
    const Value never = compute(Op::eq, compute(Op::bit_and, square, 3), 2), real = value(node[0]);
    return choose(never, number(type, 0), real);
  }
  if (head == "and" || head == "or") {
    const Value left = value(node[0]);
    const detail::Mark after_left = detail::mark({});
    return detail::short_circuit(head == "and" ? Op::bit_and : Op::bit_or, left, after_left, value(node[1]), {});
  }
  if (head == "floor_div" || head == "floor_mod") {
    const Value dividend = value(node[0]);
    return detail::floor_divide(dividend, value(node[1]), head == "floor_mod", {});
  }
  if (head == "extract") {
    const Place vector = detail::declare(value(node[0]), {});
    return detail::read(detail::component(vector, component_number(node[1], node[0].type.width), {}), {});
  }
  return operation(node);
}

/// An operation of the op table.
Value Recorder::operation(const Node& node) {
  const Op op = op_named(node.head);
  const ir::OpInfo& info = ir::info(op);
  if (info.rule == ir::Rule::shuffle) return shuffle(op, node);
  if (info.rule == ir::Rule::source) {
    return detail::source(op, node.type.elem, node.numbers.empty() ? 0 : static_cast<int>(node.numbers[0]), {});
  }
  std::vector<Value> operands;
  for (const Node& child : node.children) operands.push_back(value(child));
  if (info.rule == ir::Rule::unary && info.effect != ir::Effect::pure) {
    // A device may sum 16-bit floats in more precision.
    const Op combine = combiners[node.numbers.at(0)];
    const bool widens = ir::is_float(node.type.elem) && ir::size_of(node.type.elem) == 2 && node.numbers[0] < 2;
    const Value given = widens ? converted(operands.at(0), Elem::f32) : operands.at(0);
    return one_zero(converted(detail::collective(op, combine, given, {}), node.type.elem), node.type);
  }
  switch (op) {
    case Op::convert:
      return converted(operands.at(0), node.type.elem);
    case Op::bitcast:
      return detail::bitcast(one_nan(operands.at(0), node[0].type), node.type.elem, {});
    case Op::copysign:
      return compute(op, operands.at(0), one_nan(operands.at(1), node.type));
    case Op::min:
    case Op::max:
      return one_zero(compute(op, operands.at(0), operands.at(1)), node.type);
    case Op::splat:
      return detail::with_width(detail::convert(operands.at(0), {node.type.elem, true}, {}), node.type.width, {});
    case Op::compose:
      return detail::compose(operands, {});
    default:
      if (operands.size() == 3) return detail::apply(op, operands[0], operands[1], operands[2], {});
      return operands.size() == 2 ? compute(op, operands[0], operands[1]) : detail::apply(op, operands.at(0), {});
  }
}

/// Gives 0 where the unit that is read is not active.
Value Recorder::shuffle(Op op, const Node& node) {
  const Value given = value(node[0]), lane = converted(detail::read(unit_pos_plane().place(), {}), Elem::i32);
  Value argument = converted(value(node[1]), Elem::i32), source = argument;
  if (op == Op::plane_shuffle_up || op == Op::plane_shuffle_down) {
    argument = compute(Op::bit_and, argument, 127);
    source = compute(op == Op::plane_shuffle_up ? Op::sub : Op::add, lane, argument);
    source = choose(compute(Op::lt, converted(source, Elem::u32), plane_dim()), source, lane);
  } else if (op == Op::plane_shuffle_xor) {
    source = compute(Op::bit_xor, lane, argument);
  }
  const Value active = detail::apply(Op::plane_ballot, number(bool_type, 1), {});
  const Value bit = converted(compute(Op::bit_and, source, plane_dim() - 1), Elem::u64);
  const Value is_active = converted(compute(Op::bit_and, compute(Op::shift_right, active, bit), 1), Elem::boolean);
  const Value shuffled = compute(op, given, argument);
  const Value test = detail::convert(is_active, {Elem::boolean, node.type.width > 1}, {});
  return choose(test, shuffled, number(node.type, 0));
}

/// A function is given every array, and is traced again for each set of phases.
Value Recorder::call(const Node& node) {
  const auto found = functions_.find(node.id());
  if (found == functions_.end()) return number(node.type, 0);
  const Node& function = *found->second;
  detail::CallSite site(&function, "[Function = helper]");
  for (const Node& argument : node.children) site.pass(detail::declare(value(argument), {}));
  for (const auto& [id, array] : scope_.memories) {
    for (const View& view : array.views) site.pass(view);
  }
  for (const auto& phase : phases_) site.pass(&phase, sizeof(phase));
  if (site.begin_body()) {
    Scope inner;
    for (const Node& parameter : function[0].children) inner.variables[parameter.id()] = site.take_variable();
    for (const auto& [id, array] : scope_.memories) {
      Memory& passed = inner.memories.try_emplace(id, Memory{array.declaration, {}}).first->second;
      while (passed.views.size() < array.views.size()) passed.views.push_back(site.take_view());
    }
    std::swap(scope_, inner);
    run(function[1]);
    const Place result = detail::declare(value(function[2]), {});
    std::swap(scope_, inner);
    site.end_body(&result);
  }
  return detail::read(site.finish(), {});
}

Value Recorder::component_number(const Node& node, int width) {
  if (node.head == "constant") return number(index_type, std::abs(node.numbers.at(0) % width));
  const Value any = value(node);
  if (builder_.settings().mode == Mode::checked) return detail::read(detail::declare(any, {}), {});
  return detail::floor_divide(any, number(index_type, width), true, {});
}

}  // namespace cubelet::fuzz
