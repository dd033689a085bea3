// Traces a program and its control flow.
#include <algorithm>

#include "recorder.hpp"

namespace cubelet::fuzz {
namespace {

using detail::Value;

class CountedLoop : public detail::Construct {
 public:
  CountedLoop(std::span<const Value> bounds, std::uint64_t unroll) {
    open(detail::ConstructKind::range_loop, bounds, unroll, {});
  }
  Value counter() const { return opened_; }
};

Bool as_bool(Value value) { return detail::make_var<bool>(value, {}); }

Dim3 dim_of(const Node& node) { return {node.numbers.at(0), node.numbers.at(1), node.numbers.at(2)}; }

}  // namespace

void write(detail::Place place, Value value) { detail::assign(place, detail::declare(value, {})); }

void when(Value condition, const std::function<void()>& then) {
  if_ (as_bool(condition)) {
    number(bool_type, 0);  // The tracer warns of a branch that records nothing.
    then();
  }
}

void count(std::span<const Value, 3> bounds, std::uint64_t unroll, const std::function<void(Value)>& body) {
  for (CountedLoop loop(bounds, unroll); loop.next_pass();) body(loop.counter());
}

TracedProgram Recorder::record(const Node& program, const DeviceProperties& device) {
  KernelSettings settings{.name = "random", .fuse_multiply_add = false, .device = device};
  TracedProgram start;
  for (const Node& node : program.children) {
    if (node.head == "cubes") start.cubes = dim_of(node);
    if (node.head == "units") settings.cube_dim = dim_of(node);
    if (node.head == "data") start.data_seed = node.numbers.at(0);
    if (node.head == "validate") settings.mode = Mode::validate;
    if (node.head == "unchecked") settings.mode = Mode::unchecked;
    if (node.head == "fused") settings.fuse_multiply_add = true;
    if (node.head == "debug_symbols") settings.debug_symbols = true;
    if (node.head == "wide_addresses") settings.address_type = AddressType::u64;
  }

  Recorder recorder(settings);
  recorder.result_ = std::move(start);
  const Node digest = {"digest", Elem::u32, {0}};
  recorder.declare(digest);
  for (const Node& node : program.children) node.head == "do" ? recorder.run(node) : recorder.declare(node);
  if (std::ranges::count(program.children, Node{"small_numbers"}) > 0 || settings.fuse_multiply_add) {
    for (BufferPlan& plan : recorder.result_.buffers) plan.small_integers = true;
  }
  recorder.result_.definition = KernelIntegrator(recorder.builder_.finish()).integrate(settings);
  return std::move(recorder.result_);
}

void Recorder::run(const Node& node) {
  const std::string& head = node.head;
  if (head == "do") {
    const std::map<std::int64_t, Place> visible = scope_.variables;
    for (const Node& statement : node.children) run(statement);
    scope_.variables = visible;
  } else if (head == "let") {
    scope_.variables[node.id()] = detail::declare(value(node[0]), {});
  } else if (head == "set" || head == "set_component") {
    if (!scope_.variables.contains(node.id())) return;
    Place place = scope_.variables[node.id()];
    if (head != "set") place = detail::component(place, component_number(node[0], detail::width_of(place, {})), {});
    write(place, value(node.children.back()));
  } else if (head == "if") {
    if_ (as_bool(value(node[0]))) {
      number(bool_type, 0);
      run(node[1]);
    } else {
      run(node[2]);
    }
  } else if (head == "block") {
    returning<void>([&](const Give<void>& give) {
      scope_.blocks[node.id()] = &give;
      run(node[0]);
      scope_.blocks.erase(node.id());
    });
  } else if (head == "last") {
    run(node[0]);
    return_();
  } else if (head == "emit") {
    emit(value(node[0]), node[0].type);
  } else if (head == "assert") {
    assert_(as_bool(value(node[0])));
  } else if (head == "sync_cube" || head == "sync_plane" || head == "fence") {
    detail::statement(head == "fence" ? Op::fence : head == "sync_cube" ? Op::sync_cube : Op::sync_plane, 0, {});
  } else {
    static const std::map<std::string, void (Recorder::*)(const Node&)> others = {
        {"for", &Recorder::for_loop},
        {"for_near", &Recorder::for_loop},
        {"while", &Recorder::while_loop},
        {"switch", &Recorder::switch_statement},
        {"break", &Recorder::jump},
        {"continue", &Recorder::jump},
        {"leave", &Recorder::jump},
        {"return", &Recorder::jump},
        {"view_store", &Recorder::view_store},
        {"store", &Recorder::store},
        {"let_struct", &Recorder::set_struct},
        {"set_struct", &Recorder::set_struct},
        {"set_field", &Recorder::set_field},
        {"add_to_field", &Recorder::set_field},
        {"count_in_field", &Recorder::set_field},
        {"approximate", &Recorder::accumulate},
        {"count", &Recorder::accumulate},
        {"ticket", &Recorder::accumulate},
        {"phase", &Recorder::phase},
        {"tree", &Recorder::tree},
        {"mark", &Recorder::mark},
        {"summarise", &Recorder::mark}};
    if (!others.contains(head)) throw std::runtime_error("no statement is called " + head);
    (this->*others.at(head))(node);
  }
}

void Recorder::run_loop_body(const Node& loop) {
  const std::int64_t breakable = std::exchange(scope_.breakable, loop.id()),
                     outer = std::exchange(scope_.loop, loop.id());
  run(loop.children.back());
  scope_.breakable = breakable;
  scope_.loop = outer;
}

void Recorder::for_loop(const Node& node) {
  // Through a variable, a step of 0 is no error while tracing.
  Value bounds[] = {value(node[0]), value(node[1]), detail::read(detail::declare(value(node[2]), {}), {})};
  if (node.head == "for_near") {  // The end lies up to 15 from the start, or at the end of the type if that is nearer.
    const Elem elem = node.type.elem == Elem::index ? Elem::i32 : node.type.elem;
    const Value span = compute(Op::bit_and, bounds[1], 15);
    const Value up = compute(Op::add, bounds[0], span), down = compute(Op::sub, bounds[0], span);
    const Value highest = number(node.type, ir::to_integer(elem, ir::identity(Op::min, elem)));
    const Value lowest = number(node.type, ir::to_integer(elem, ir::identity(Op::max, elem)));
    const Value above = choose(compute(Op::lt, up, bounds[0]), highest, up);
    const Value below = choose(compute(Op::lt, bounds[0], down), lowest, down);
    bounds[1] = choose(compute(Op::lt, bounds[2], 0), below, above);
  }
  count(bounds, node.numbers.at(1), [&](Value counter) {
    scope_.variables[node.id()] = detail::declare(counter, {});
    run_loop_body(node);
    scope_.variables.erase(node.id());
  });
}

void Recorder::while_loop(const Node& node) {
  if (node.numbers.at(1) == 0) {
    while_ (as_bool(value(node[0]))) run_loop_body(node);
    return;
  }
  I32 rounds = 0;
  while_ (rounds < node.numbers.at(1) && as_bool(value(node[0]))) {
    ++rounds;
    run_loop_body(node);
  }
}

void Recorder::switch_statement(const Node& node) {
  const std::int64_t outer = std::exchange(scope_.breakable, node.id());
  switch_ (detail::make_var<index_t>(value(node[0]), {})) {
    case_ (0, 3, 5) run(node[1]);
    case_ (1, 6) run(node[2]);
    if (node.children.size() > 3) {
      default_ run(node[3]);
    }
  }
  scope_.breakable = outer;
}

void Recorder::jump(const Node& node) {
  if (node.head == "return") return_();
  if (node.head == "break" && scope_.breakable == node.id()) break_();
  if (node.head == "continue" && scope_.loop == node.id()) continue_();
  if (node.head == "leave" && scope_.blocks.contains(node.id())) (*scope_.blocks[node.id()])();
}

}  // namespace cubelet::fuzz
