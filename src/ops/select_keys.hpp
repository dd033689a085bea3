#pragma once

#include "ops/call.hpp"
#include "ops/key_order.hpp"

namespace cubelet::library {

/// Replaces lines of keys by shorter ones that still hold the `count` that come first in `order`, and `positions` by
/// where those were. They stay in the order of their positions. Lines that are not much longer than that are left.
void select_keys(const Call& call, Order order, std::int64_t count, AnyBuffer& keys, AnyBuffer& positions);

}  // namespace cubelet::library
