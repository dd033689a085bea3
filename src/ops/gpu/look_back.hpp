// Operations in which a cube takes one tile of a line, and waits for what the cubes of earlier tiles post on a board.
//
// - A tile's number is a ticket, so the cubes of all earlier tiles have started, in whatever order the device starts
//   cubes. CUDA promises that a unit which has started goes on. No cube waits for a later tile, so none waits for ever.
// - A word of the board holds both a value and the mark that it is posted, and nothing else passes between cubes. So
//   relaxed atomics suffice.
// - Each call has a board of its own, which its stream zeroes first. So does each replay of a graph.
#pragma once

#include "ops/gpu/architecture.hpp"
#include "ops/key_order.hpp"
#include "ops/scan.hpp"

namespace cubelet::library {

/// No other kind of device promises progress.
inline bool cubes_may_wait(const Call& call) { return architecture_of(call) != 0 && call.properties().plane_dim >= 8; }

/// In a kernel: how many cubes have called this before. It is a barrier.
template <class T>
Index take_ticket(Var<T>& counter) {
  const Array<int> ticket = shared<int>(1);
  if_ (unit_pos() == 0) ticket[0] = I32(atomic::add(counter, 1));
  sync_cube();
  return Index(ticket[0]);
}

/// `scan_lines` in one pass. It gives false, and does nothing, if cubes may not wait or the lines are short.
bool scan_with_look_back(const Call& call, ScanRule rule, const AnyBuffer& x, const AnyBuffer& out);

/// The same for a sort whose rounds each read the keys once. `lines` are the keys, the values, and the results for
/// each.
bool sort_with_look_back(const Call& call, Order order, const Buffers& lines);

}  // namespace cubelet::library
