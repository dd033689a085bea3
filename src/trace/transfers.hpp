// What the tracing of barriers, clusters and tensor maps has in common.
#pragma once

#include <functional>

#include "ir/transfer.hpp"
#include "trace/trace.hpp"

namespace cubelet::trace {

/// The current trace, with short words for arithmetic on `Index`.
class TransferTrace {
 public:
  explicit TransferTrace(Location where) : trace(Trace::at(where)) {}

  ir::Value number(std::int64_t value) { return trace.integer(Elem::index, value); }
  ir::Value with(Op op, ir::Value value, std::int64_t other) { return trace.apply(op, value, number(other)); }
  ir::Value both(ir::Value first, ir::Value second) { return trace.apply(Op::bit_and, first, second); }
  ir::Value either(ir::Value condition, ir::Value value, std::int64_t otherwise) {
    return trace.apply(Op::select, condition, value, number(otherwise));
  }
  ir::Value between(ir::Value value, std::int64_t low, std::int64_t high) {
    return both(trace.apply(Op::le, number(low), value), with(Op::le, value, high));
  }
  /// `of` is a power of 2.
  ir::Value is_multiple(ir::Value value, int of) { return with(Op::eq, with(Op::bit_and, value, of - 1), 0); }
  ir::Value offset_of(const ViewData& view) { return view.offset == none ? number(0) : view.offset; }
  /// Of a view of one barrier, which is empty if its subscript was out of range.
  ir::Value exists(const ViewData& barrier) { return with(Op::ne, barrier.size, 0); }
  ir::Memory& memory(std::uint32_t id) { return trace.builder.kernel.memories[id]; }
  int cluster_cubes() const { return static_cast<int>(trace.builder.kernel.settings.cluster_dim.product()); }

  /// `holds`, as a bounds check: it is true in unchecked mode, and validate mode reports a breach as
  /// "`before` `value` `after`, so it counts for 0 bytes".
  ir::Value rule(ir::Value holds, ir::Value value, const std::string& before, const std::string& after);
  /// Whether a subscript is below `size`, as a bounds check, and the subscript as an `Index` that is 0 if not.
  std::pair<ir::Value, ir::Value> subscript(detail::Value index, ir::Value size, std::uint32_t message);
  /// Whether a slice starts a tile of so many elements, as bounds checks. `whose` is as in "a copy's".
  ir::Value holds_tile(const ViewData& slice, std::int64_t elements, int alignment, const std::string& whose);
  /// Where a swizzle of `span` bytes moves the element at `index`.
  ir::Value swizzled(ir::Value index, int span, int element_bytes);
  /// Marks the view's memory as one that copies reach. Throws unless it is this cube's shared memory.
  void expose(const ViewData& view, int alignment);
  /// The same memory in all the cubes of the cluster.
  std::uint32_t window_on(std::uint32_t origin);
  /// Throws unless the barrier is this cube's.
  ViewData own_barrier(const detail::View& barrier);
  void branch(ir::Value condition, const std::function<void()>& then, const std::function<void()>& otherwise = {});

  Trace& trace;
};

}  // namespace cubelet::trace
