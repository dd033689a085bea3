// Recording barriers, clusters and copies of arrays.
#include "trace/transfers.hpp"

#include <algorithm>
#include <cubelet/lang/cluster.hpp>
#include <cubelet/lang/staging.hpp>

namespace cubelet {
namespace trace {

ir::Value TransferTrace::rule(ir::Value holds, ir::Value value, const std::string& before, const std::string& after) {
  const std::uint32_t message = trace.add_message({ir::MessageKind::out_of_range,
                                                   {before + ' ', ' ' + after + ", so it counts for ", " bytes"},
                                                   {Elem::i64, Elem::i64}});
  const ir::Value shown = trace.apply(Op::select, holds, number(0), value);
  return trace.emit(Op::in_range, Elem::boolean, false, {shown, trace.convert(holds, Elem::index)}, message);
}

std::pair<ir::Value, ir::Value> TransferTrace::subscript(detail::Value index, ir::Value size, std::uint32_t message) {
  const Check check = make_check(trace, trace.resolve(index), size, message);
  const ir::Value holds = trace.emit(Op::in_range, Elem::boolean, false, {check.index, check.size}, message);
  return {holds, either(holds, trace.convert(check.index, Elem::index), 0)};
}

ir::Value TransferTrace::holds_tile(const ViewData& slice, std::int64_t elements, int alignment,
                                    const std::string& whose) {
  const ir::Value address = with(Op::mul, offset_of(slice), slice.element_bytes());
  const ir::Value fits = rule(trace.apply(Op::le, number(elements), slice.size), slice.size, whose + " array has",
                              fmt::format("elements, and its tile {}", elements));
  return both(fits, rule(is_multiple(address, alignment), address, whose + " tile starts at byte",
                         fmt::format("of its array, which is no multiple of {}", alignment)));
}

ir::Value TransferTrace::swizzled(ir::Value index, int span, int element_bytes) {
  const ir::Value line = with(Op::bit_and, with(Op::shift_right, index, 3), (span - 16) / element_bytes);
  return trace.apply(Op::bit_xor, index, line);
}

void TransferTrace::expose(const ViewData& view, int alignment) {
  ir::Memory& array = memory(view.memory);
  if (array.space != ir::Space::shared || array.window_on != none) {
    trace.fail("\"{}\" must be in this cube's shared memory here. Make it with shared<T>(count).", array.name);
  }
  array.exposed = true;
  array.alignment = std::max(array.alignment, alignment);
}

std::uint32_t TransferTrace::window_on(std::uint32_t origin) {
  const std::vector<ir::Memory>& all = trace.builder.kernel.memories;
  const auto found = std::ranges::find(all, origin, &ir::Memory::window_on);
  if (found != all.end()) return static_cast<std::uint32_t>(found - all.begin());
  return trace.builder.add_memory({.space = ir::Space::shared,
                                   .type = all[origin].type,
                                   .name = all[origin].name,
                                   .location = all[origin].location,
                                   .window_on = origin});
}

ViewData TransferTrace::own_barrier(const detail::View& barrier) {
  const ViewData& view = trace.resolve(barrier);
  if (memory(view.memory).window_on != none) trace.fail("on another cube's barrier, a unit can only arrive.");
  return view;
}

void TransferTrace::branch(ir::Value condition, const std::function<void()>& then,
                           const std::function<void()>& otherwise) {
  const ir::RegionId outer = trace.builder.region;
  const ir::Value inst = trace.emit_statement(Op::if_, {condition});
  for (int side = 0; side < 2; ++side) {
    const ir::RegionId region = trace.add_region();
    trace.builder.kernel[inst].regions[side] = region;
    trace.enter(region);
    if (side == 0 || otherwise) (side == 0 ? then : otherwise)();
    trace.leave_for(outer);
  }
}

}  // namespace trace

namespace detail {
namespace {

using trace::TransferTrace;
using trace::ViewData;

std::uint32_t deadlock_message(trace::Trace& trace, std::string_view cause) {
  return trace.add_message({ir::MessageKind::assertion, {fmt::format("deadlock, since {}", cause)}});
}

void record_wait(Op op, std::string_view name, int pending, Location where) {
  trace::Trace& trace = trace::Trace::at(where);
  if (pending < 0 || pending > 63) trace.fail("{} leaves 0 to 63 groups under way, not {}.", name, pending);
  trace.emit_statement(op, {}, pending);
}

}  // namespace

View make_barriers(int count, int arrivals, Location where) {
  TransferTrace in(where);
  if (!in.trace.constructs.empty()) {
    in.trace.fail("a Barrier is made inside a traced branch, loop or called helper. Make it before.");
  }
  if (count < 1) in.trace.fail("there cannot be {} barriers.", count);
  if (arrivals < 1 || arrivals > ir::max_barrier_count) {
    in.trace.fail("a barrier's phase takes 1 to {} arrivals, not {}.", ir::max_barrier_count, arrivals);
  }
  const View view = allocate(true, {Elem::u64}, count, 0, where);
  ir::Memory& memory = in.trace.builder.kernel.memories.back();
  memory.name = "barriers";
  memory.exposed = true;
  memory.arrivals = arrivals;
  return view;
}

View pick_barrier(const View& barriers, Value index, Location where) {
  TransferTrace in(where);
  ViewData view = in.trace.resolve(barriers);
  const auto [exists, position] =
      in.subscript(index, view.size, range_message(in.trace, view.memory, trace::whole_array));
  view.offset = position;
  view.size = in.trace.convert(exists, Elem::index);
  return in.trace.add_view(std::move(view));
}

void use_barrier(Op op, const View& barrier, Value operand, Location where) {
  TransferTrace in(where);
  const ViewData view = op == Op::barrier_arrive ? in.trace.resolve(barrier) : in.own_barrier(barrier);
  ir::Value number = in.trace.resolve(operand);
  std::uint32_t message = 0;
  if (op == Op::barrier_wait) {
    number = in.with(Op::bit_and, number, 1);
    message =
        deadlock_message(in.trace, "the phase that this waits for lacks arrivals or bytes, and no plane can go on.");
  } else {
    const ir::Value fits = in.rule(in.between(number, 0, ir::max_barrier_count), number, "a barrier expects",
                                   fmt::format("bytes, which is not 0 to {}", ir::max_barrier_count));
    number = in.either(fits, number, 0);
  }
  in.branch(in.exists(view),
            [&] { in.trace.emit_statement(op, {in.offset_of(view), number}, ir::pack_fields(view.memory, message)); });
}

void record_arrival_after_reading(const View& barrier, Location where) {
  TransferTrace in(where);
  const ViewData view = in.trace.resolve(barrier);
  in.branch(in.exists(view), [&] {
    in.trace.emit_statement(Op::barrier_arrive, {in.offset_of(view), in.number(0)}, ir::pack_fields(view.memory, 1));
  });
}

void copy_bulk(const View& from, const View& to, const View* barrier, Location where) {
  TransferTrace in(where);
  const ViewData source = in.trace.resolve(from), target = in.trace.resolve(to);
  const ViewData &global = barrier != nullptr ? source : target, &array = barrier != nullptr ? target : source;
  if (in.memory(global.memory).space != ir::Space::global) {
    in.trace.fail("\"{}\" must be a buffer here.", in.memory(global.memory).name);
  }
  if (source.width != target.width) {
    in.trace.fail("a copy cannot go from vectors of width {} to vectors of width {}.", source.width, target.width);
  }
  if (array.type.elem == Elem::index) in.trace.fail("a copy cannot move Index, whose width varies.");
  in.expose(array, 16);
  const auto in_bytes = [&](ir::Value elements) { return in.with(Op::mul, elements, source.element_bytes()); };
  const ir::Value fits = in.rule(in.trace.apply(Op::le, source.size, target.size), source.size, "a copy of",
                                 "elements does not fit where it goes");
  const ir::Value in_array = in_bytes(in.offset_of(array)), in_buffer = in_bytes(in.offset_of(global));
  const ir::Value bytes = in_bytes(source.size);
  if (barrier == nullptr) {
    return in.branch(fits, [&] {
      in.trace.emit_statement(Op::bulk_store, {in_array, in_buffer, bytes},
                              ir::pack_fields(global.memory, array.memory));
    });
  }
  const ViewData counter = in.own_barrier(*barrier);
  const ir::Value position = in.offset_of(counter);
  const auto load = [&] {
    in.trace.emit_statement(Op::bulk_load, {in_array, position, in_buffer, bytes},
                            ir::pack_fields(global.memory, array.memory, counter.memory));
  };
  // Those that wait for a load that is dropped must still go on.
  const auto drop = [&] {
    const ir::Value counted = in.either(in.between(bytes, 0, ir::max_barrier_count), bytes, 0);
    in.trace.emit_statement(Op::barrier_complete, {position, counted}, counter.memory);
  };
  in.branch(in.exists(counter), [&] { in.branch(fits, load, drop); });
}

void record_wait_stores(int pending, Location where) { record_wait(Op::wait_stores, "wait_stores", pending, where); }

void record_wait_loads(int pending, Location where) { record_wait(Op::wait_chunks, "wait_loads", pending, where); }

Value cluster_position(bool of_cluster, int axis, Location where) {
  TransferTrace in(where);
  const Dim3 dim = in.trace.builder.kernel.settings.cluster_dim;
  const auto source = [&](Op op, int along) { return in.trace.emit(op, Elem::index, false, {}, along); };
  const auto position = [&](int along) {
    return in.with(of_cluster ? Op::div : Op::rem, source(Op::cube_pos, along), dim[along]);
  };
  if (axis != ir::all_axes) return in.trace.handle(position(axis));
  ir::Value number = position(2);
  for (int along = 1; along >= 0; --along) {
    const ir::Value extent =
        of_cluster ? in.with(Op::div, source(Op::cube_count, along), dim[along]) : in.number(dim[along]);
    const ir::Value scaled = in.trace.apply(Op::mul, number, extent);
    number = in.trace.apply(Op::add, scaled, position(along));
  }
  return in.trace.handle(number);
}

View view_in_cube(const View& view, Value cube, Location where) {
  TransferTrace in(where);
  ViewData data = in.trace.resolve(view);
  in.expose(data, 1);
  const std::int64_t bytes = in.memory(data.memory).bytes();
  if (bytes % data.element_bytes() != 0) {
    in.trace.fail("in_cube needs whole elements, but the array has {} bytes and an element {}.", bytes,
                  data.element_bytes());
  }
  const std::uint32_t message = in.trace.add_message(
      {ir::MessageKind::out_of_range, {"there is no cube ", " in a cluster of ", ""}, {Elem::i64, Elem::i64}});
  const auto [exists, rank] = in.subscript(cube, in.number(in.cluster_cubes()), message);
  data.size = in.either(exists, data.size, 0);
  if (in.cluster_cubes() > 1 && bytes > 0) {
    const ir::Value first = in.with(Op::mul, rank, bytes / data.element_bytes());
    data.offset = in.trace.apply(Op::add, first, in.offset_of(data));
    data.memory = in.window_on(data.memory);
  }
  return in.trace.add_view(std::move(data));
}

void record_sync_cluster(Location where) {
  TransferTrace in(where);
  const char* const cause = "not every plane of the cluster reaches this sync_cluster.";
  in.trace.emit_statement(Op::sync_cube, {}, in.cluster_cubes() == 1 ? 0 : 1 + deadlock_message(in.trace, cause));
}

}  // namespace detail
}  // namespace cubelet
