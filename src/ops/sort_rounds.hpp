// What the radix sorts share.
#pragma once

#include "ops/call.hpp"

namespace cubelet::library {

/// Calls `move(round, lines)` for each byte of a key, from the lowest. `lines` are the keys, the values, and the
/// results for each: those of the whole sort here, and those of a round there.
void for_each_round(const Call& call, const Buffers& lines,
                    const std::function<void(int round, const Buffers& lines)>& move);

/// In a kernel: the next place for a digit, to the plane's active units in their order.
Index take_place(const Array<int>& next, const Index& digit);

}  // namespace cubelet::library
