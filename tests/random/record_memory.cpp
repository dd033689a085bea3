// Declares and accesses a program's arrays. This file is what makes a program free of races:
//
//   (input id length margin), (table id length), (matrix id rows columns transposed padding)
//   (subscripts id length limit), (starts id length longest), (cycle id length period)
//       are only read. The last three hold numbers below `limit`, the starts of rows of up to `longest` elements, and
//       their own subscripts modulo `period`.
//   (output id length margin numbering slots planar offset reversed passed_twice), (image id z y x transposed shift)
//       give each unit elements of its own, and a subscript only chooses among those.
//   (shared id length in_global_memory by_columns stride offset reversed)
//       is written only inside a `phase`, between two barriers, and there a unit reads no element but its own.
//   (counter id length atomic), (tickets id length)
//       change only by atomics whose order does not show.
//   (marks id length)
//       may be written by any unit anywhere, but always with a value that follows from the subscript.
//   (summary id unit)
//       has an element for each cube, which one unit writes.
//   (local id length), (rough id)
//       are the unit's own.
//
// For these two it cannot, so the generator must, and the `check` device has the last word:
//
//   (plain id length margin passed_twice), (window id length)
//       are global and shared memory, accessed wherever the program says. If `passed_twice` is 2, the first argument is
//       read-only. A window starts unwritten, and may name an atomic as a counter does.
//
// An array that is declared with no type holds the program's struct.
#include "random.hpp"
#include "recorder.hpp"

namespace cubelet::fuzz {
namespace {

using detail::Value;

Value index_number(std::int64_t value) { return number(index_type, value); }

/// `(first * extent + second)`.
Value pair(Value first, Value extent, Value second) {
  return compute(Op::add, compute(Op::mul, first, extent), second);
}

/// A number that no other unit of the grid has, below their count.
Value unit_number(std::int64_t numbering) {
  const Value unit = where_is(Op::unit_pos), cube = where_is(Op::cube_pos);
  if (numbering == 0) return where_is(Op::absolute_pos);
  if (numbering == 1) return pair(cube, index_number(cube_dim()), unit);
  if (numbering == 2) return pair(unit, where_is(Op::cube_count), cube);
  const Value height = compute(Op::mul, where_is(Op::cube_count, 1), cube_dim_y());
  const Value depth = compute(Op::mul, where_is(Op::cube_count, 2), cube_dim_z());
  const Value x = where_is(Op::absolute_pos, 0), y = where_is(Op::absolute_pos, 1), z = where_is(Op::absolute_pos, 2);
  return pair(pair(x, height, y), depth, z);
}

Value own_shared(const Node& declaration) {
  const std::vector<std::int64_t>& numbers = declaration.numbers;
  Value unit = where_is(Op::unit_pos);
  if (numbers.at(3) != 0) {
    const Value x = where_is(Op::unit_pos, 0), y = where_is(Op::unit_pos, 1), z = where_is(Op::unit_pos, 2);
    unit = pair(pair(z, index_number(cube_dim_x()), x), index_number(cube_dim_y()), y);
  }
  if (numbers.at(6) != 0) unit = compute(Op::sub, index_number(cube_dim() - 1), unit);
  return compute(Op::add, compute(Op::mul, unit, std::max<std::int64_t>(numbers.at(4), 1)), numbers.at(5));
}

Value update(Op op, detail::Place element, std::initializer_list<Value> values) {
  return detail::apply_atomic(op, element, values, {});
}

}  // namespace

void Recorder::declare(const Node& node) {
  const std::string& head = node.head;
  const auto at = [&](std::size_t i) { return node.numbers.at(i); };
  const auto add = [&](const View& view) {
    scope_.memories.try_emplace(node.id(), Memory{&node, {}}).first->second.views.push_back(view);
  };
  const auto row = [&](std::int64_t length) { return BufferPlan{node.id(), node.type, {length}, {1}}; };
  const std::int64_t units = cube_dim() * result_.cubes.product();

  if (head == "function") {
    functions_[node.id()] = &node;
  } else if (head == "struct") {
    struct_number_ = at(0);
  } else if (head == "argument" && node.type.is_void()) {
    declare_struct_argument(node);
  } else if (head == "argument") {
    result_.scalars.emplace_back(node.type.elem, ir::from_integer(node.type.elem, at(1)));
    const auto take = [&](auto zero) { scope_.variables[node.id()] = builder_.scalar<decltype(zero)>().place(); };
    node.type == index_type ? take(index_t()) : with_elem(node.type.elem, take);
  } else if (head == "input" || head == "output") {
    BufferPlan plan = row(at(1));
    plan.margin = at(2);
    plan.writable = head == "output";
    add(bind(plan));
    plan.repeats_last = true;
    if (head == "output" && at(8) != 0) add(bind(plan));
  } else if (head == "plain") {
    BufferPlan plan = row(at(1));
    plan.margin = at(2);
    plan.writable = at(3) != 2;
    add(bind(plan));
    plan.writable = plan.repeats_last = true;
    if (at(3) != 0) add(bind(plan));
  } else if (head == "subscripts" || head == "starts" || head == "cycle") {
    BufferPlan plan = row(at(1));
    plan.writable = false;
    plan.limit = at(2);
    plan.ascends = head == "starts";
    plan.cycles = head == "cycle";
    add(bind(plan));
  } else if (head == "window") {
    add(detail::allocate(true, element_type(node.type), at(1), node.type.width, {}));
  } else if (head == "digest" || head == "rough" || head == "counter" || head == "tickets") {
    BufferPlan plan = row(head == "counter" ? at(1) : head == "tickets" ? 2 * at(1) : units);
    plan.small_integers = head == "counter";
    plan.approximate = head == "rough";
    add(bind(plan));
  } else if (head == "marks" || head == "summary") {
    add(bind(row(head == "marks" ? at(1) : result_.cubes.product())));
  } else if (head == "matrix") {
    add(bind({node.id(),
              node.type,
              {at(1), at(2)},
              at(3) != 0 ? Shape{1, at(1) + at(4)} : Shape{at(2) + at(4), 1},
              true,
              false}));
  } else if (head == "image") {
    const Shape strides = at(4) != 0 ? Shape{1, at(1), at(1) * at(2)} : Shape{at(2) * at(3), at(3), 1};
    add(bind({node.id(), node.type, {at(1), at(2), at(3)}, strides, true}));
  } else if (head == "table" && node.type.is_void()) {
    add(detail::constant_table(layout().type, random_structs(layout(), at(1), node.id()).data(), at(1), {}));
  } else if (head == "table") {
    Random random(node.id());
    std::vector<std::uint8_t> bytes;
    for (std::int64_t i = 0; i < at(1); ++i) {
      const ir::Bits bits = random.bits(node.type.elem);
      for (int byte = 0; byte < ir::size_of(node.type); ++byte)
        bytes.push_back(static_cast<std::uint8_t>(bits >> 8 * byte));
    }
    add(detail::constant_table(element_type(node.type), bytes.data(), at(1), {}));
  } else if (head == "local") {
    add(detail::allocate(false, element_type(node.type), at(1), node.type.width, {}));
    fill(memory(node)->views[0], node.type, index_number(0), 1);
  } else if (head == "shared" && at(2) != 0) {
    const View all = bind(row(at(1) * result_.cubes.product()));
    const Value first = compute(Op::mul, where_is(Op::cube_pos), at(1));
    add(detail::slice(all, first, compute(Op::add, first, at(1)), {}));
  } else if (head == "shared") {
    add(detail::allocate(true, element_type(node.type), at(1), node.type.width, {}));
    fill(memory(node)->views[0], node.type, where_is(Op::unit_pos), cube_dim());
    sync_cube();
  }
}

detail::ElementType Recorder::element_type(Type type) const {
  return type.is_void() ? layout().type : detail::ElementType{type.elem, type.width > 1};
}

detail::View Recorder::bind(BufferPlan plan) {
  plan.struct_number = struct_number_;
  result_.buffers.push_back(plan);
  const std::string name = "array" + std::to_string(plan.id);
  const int unit_axis = plan.strides[0] == 1                       ? 0
                        : plan.strides[plan.shape.rank() - 1] == 1 ? plan.shape.rank() - 1
                                                                   : -1;
  View view;
  with_contents(plan, [&]<class T>(T /*zero*/) {
    if (plan.is_tensor) {
      view = plan.writable ? builder_.tensor<T>(name, plan.shape.rank(), unit_axis).view()
                           : builder_.tensor<const T>(name, plan.shape.rank(), unit_axis).view();
    } else if (plan.type.width <= 1) {
      view = plan.writable ? builder_.array<T>(name).view() : builder_.array<const T>(name).view();
    } else if constexpr (!detail::is_record<T>) {
      view = plan.writable ? builder_.array<Vec<T>>(name, plan.type.width).view()
                           : builder_.array<const Vec<T>>(name, plan.type.width).view();
    }
  });
  return view;
}

void Recorder::fill(const View& view, Type type, Value first, std::int64_t step) {
  count(std::array{first, detail::size_of(view, {}), index_number(step)}, 0, [&](Value i) {
    if (type.is_void()) return detail::assign(detail::element(view, i, {}), counting_struct(i));
    write(detail::element(view, i, {}), detail::convert(compute(Op::add, i, 3), element_type(type), {}));
  });
}

const Recorder::Memory* Recorder::memory(const Node& access) const {
  const auto found = scope_.memories.find(access.id());
  return found == scope_.memories.end() ? nullptr : &found->second;
}

const detail::View* Recorder::written_view(const Node& store) const {
  const Memory* const array = memory(store);
  if (array == nullptr || (array->declaration->head == "shared" && !phases_.contains(store.id()))) return nullptr;
  const bool first_is_read_only = array->declaration->head == "plain" && array->declaration->numbers.at(3) == 2;
  return &array->views[first_is_read_only ? 1 : store.numbers.at(1) % array->views.size()];
}

void Recorder::with_element(const View& view, const std::vector<Value>& subscripts,
                            const std::function<void(Place)>& use) {
  const bool is_array = subscripts.size() == 1;
  const auto access = [&] {
    use(is_array ? detail::element(view, subscripts[0], {}) : detail::element(view, subscripts, {}));
  };
  if (builder_.settings().mode != Mode::unchecked) return access();
  Value inside = number(bool_type, 1);
  for (int axis = 0; axis < std::ssize(subscripts); ++axis) {
    const Value size = is_array ? detail::size_of(view, {}) : detail::extent(view, Op::shape, axis, {});
    const Value wide = converted(subscripts[axis], Elem::u64);
    inside = compute(Op::bit_and, inside, compute(Op::lt, wide, converted(size, Elem::u64)));
  }
  when(inside, access);
}

std::vector<Value> Recorder::permitted(const Node& declaration, const View& view, const Node& access) {
  if (declaration.head == "output") return {own_output(declaration, view, access[0])};
  if (declaration.head == "image") {
    return {where_is(Op::absolute_pos, 2), where_is(Op::absolute_pos, 1),
            compute(Op::add, where_is(Op::absolute_pos, 0), declaration.numbers.at(5))};
  }
  if (declaration.head == "matrix") return {value(access[0]), value(access[1])};
  const auto phase = phases_.find(declaration.id());
  return {phase != phases_.end() && phase->second < 0 ? own_shared(declaration) : value(access[0])};
}

Value Recorder::own_output(const Node& declaration, const View& view, const Node& slot) {
  const std::vector<std::int64_t>& numbers = declaration.numbers;
  const std::int64_t slots = std::max<std::int64_t>(numbers.at(4), 1);
  Value index = unit_number(numbers.at(3));
  if (slots > 1) {
    const Value chosen = detail::floor_divide(converted(value(slot), Elem::index), index_number(slots), true, {});
    index = numbers.at(5) != 0 ? pair(chosen, compute(Op::mul, where_is(Op::cube_count), cube_dim()), index)
                               : pair(index, index_number(slots), chosen);
  }
  if (numbers.at(6) != 0) index = compute(Op::add, index, numbers[6]);
  return numbers.at(7) != 0 ? compute(Op::sub, compute(Op::sub, detail::size_of(view, {}), 1), index) : index;
}

Value Recorder::load(const Node& node) {
  const Memory* const array = memory(node);
  const Place result = detail::declare(number(node.type, 0), {});
  if (array == nullptr || (phases_.contains(node.id()) && phases_[node.id()] >= 0)) return detail::read(result, {});
  const View& whole = array->views[node.numbers.at(1) % array->views.size()];
  const auto chosen = [&] {
    if (node.type != array->declaration->type)
      return detail::retype(whole, element_type(node.type), node.type.width, {});
    if (node.head == "load") return whole;
    const Value begin = value(node[1]);
    return detail::slice(whole, begin, value(node[2]), {});
  };
  const View view = chosen();
  Value loaded;
  const bool is_guarded = builder_.settings().mode == Mode::unchecked;
  with_element(view, permitted(*array->declaration, view, node), [&](Place element) {
    loaded = detail::read(element, {});
    if (is_guarded) write(result, loaded);
  });
  return is_guarded ? detail::read(result, {}) : loaded;
}

Value Recorder::atomic(const Node& node) {
  const Place result = detail::declare(number(node.type, 0), {});
  if (const Memory* const array = memory(node)) {
    const View& view = array->views[node.numbers.at(1) % array->views.size()];
    const Op op = atomics[node.numbers.at(2)];
    const Value first = value(node[1]), second = value(node[2]);
    with_element(view, permitted(*array->declaration, view, node), [&](Place element) {
      write(result,
            op == Op::atomic_compare_exchange ? update(op, element, {second, first}) : update(op, element, {first}));
    });
  }
  return detail::read(result, {});
}

void Recorder::store(const Node& node) {
  const View* const view = written_view(node);
  if (view == nullptr) return;
  const Memory* const array = memory(node);
  const Value stored = value(node[1]);
  const std::int64_t atomic = phases_.contains(node.id()) ? phases_[node.id()] : -1;
  with_element(*view, permitted(*array->declaration, *view, node), [&](Place element) {
    if (atomic >= 0) {
      update(atomics[atomic], element, {stored});
    } else if (node.children.size() > 2) {
      write(detail::component(element, component_number(node[2], array->declaration->type.width), {}), stored);
    } else {
      write(element, stored);
    }
  });
}

void Recorder::accumulate(const Node& node) {
  const Memory* const array = memory(node);
  if (array == nullptr) return;
  const View& view = array->views[0];
  const Type type = array->declaration->type;
  const Value first = value(node[0]);
  if (node.head == "approximate") return write(detail::element(view, where_is(Op::absolute_pos), {}), first);
  if (node.head == "count") {
    const Value given = value(node[1]);
    const Value exact = ir::is_float(type.elem) ? converted(converted(given, Elem::i8), type.elem) : given;
    return with_element(view, {first},
                        [&](Place element) { update(atomics[array->declaration->numbers.at(2)], element, {exact}); });
  }
  // Which unit draws which ticket is unspecified, but the sum of their squares shows that each is drawn once.
  const Value even = compute(Op::mul, first, 2);
  with_element(view, {even}, [&](Place element) {
    const Value drawn = update(Op::atomic_add, element, {number(type, 3)});
    update(Op::atomic_add, detail::element(view, compute(Op::add, even, 1), {}), {compute(Op::mul, drawn, drawn)});
  });
}

void Recorder::mark(const Node& node) {
  const Memory* const array = memory(node);
  if (array == nullptr) return;
  const Value given = value(node[0]);
  if (node.head == "summarise") {
    const Value is_writer = compute(Op::eq, where_is(Op::unit_pos), array->declaration->numbers.at(1));
    return when(is_writer, [&] { write(detail::element(array->views[0], where_is(Op::cube_pos), {}), given); });
  }
  const Value stored = detail::convert(compute(Op::add, given, 101), element_type(array->declaration->type), {});
  with_element(array->views[0], {given}, [&](Place element) { write(element, stored); });
}

void Recorder::phase(const Node& node) {
  if (!phases_.try_emplace(node.id(), node.numbers.at(1)).second) return;
  sync_cube();
  run(node[0]);
  sync_cube();
  phases_.erase(node.id());
}

/// One level of a reduction in shared memory.
void Recorder::tree(const Node& node) {
  const Memory* const array = memory(node);
  if (array == nullptr || phases_.contains(node.id())) return;
  const Op op = array->declaration->type.elem == Elem::boolean ? Op::bit_xor : Op::add;
  const Value half = value(node[0]), unit = where_is(Op::unit_pos);
  sync_cube();
  when(compute(Op::lt, unit, half), [&] {
    with_element(array->views[0], {compute(Op::add, unit, half)}, [&](Place other) {
      detail::update(detail::element(array->views[0], unit, {}), op, detail::read(other, {}), {});
    });
  });
  sync_cube();
}

/// Mixes a value into the unit's element of the digest.
void Recorder::emit(Value value, Type type) {
  const Place all = detail::declare(one_nan(value, type), {});
  const Place digest = detail::element(scope_.memories.at(0).views[0], where_is(Op::absolute_pos), {});
  Value hash = detail::read(digest, {});
  for (int i = 0; i < type.width; ++i) {
    Value bits = detail::read(type.width > 1 ? detail::component(all, index_number(i), {}) : all, {});
    if (ir::is_float(type.elem)) bits = detail::bitcast(bits, ir::unsigned_of_size(ir::size_of(type.elem)), {});
    if (ir::size_of(type.elem) == 8 &&
        (type.elem != Elem::index || builder_.settings().address_type == AddressType::u64)) {
      const Value high = converted(compute(Op::shift_right, bits, 32), Elem::u32);
      hash = compute(Op::add, compute(Op::mul, hash, 31), high);
    }
    hash = compute(Op::add, compute(Op::mul, hash, 31), converted(bits, Elem::u32));
  }
  write(digest, hash);
}

}  // namespace cubelet::fuzz
