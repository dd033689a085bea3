// The windows of convolutions and pools, over tensors whose axes are batch, channels and the spatial ones.
#pragma once

#include "ops/strategies.hpp"

namespace cubelet::library {

/// Each has a number for every spatial axis.
struct Window {
  Shape size, stride, padding, dilation;

  /// Spreads single numbers over the axes of `x`, and refuses what is out of range or does not fit it.
  static Window checked(const Call& call, const AnyBuffer& x, const Window& given);

  int axes() const { return size.rank(); }
  std::int64_t reach(int axis) const { return (size[axis] - 1) * dilation[axis] + 1; }
  /// How many places the window has along each axis of `x`.
  Shape places(const AnyBuffer& x) const;

  bool operator==(const Window&) const = default;
};

/// The number of `sizes`' elements that is `number`, as a position. The sizes are known when tracing.
Position unravel(const Index& number, const Shape& sizes);

/// A unit for each element of `out`, side by side along its last axis.
Grid grid_of_places(const Call& call, const AnyBuffer& out);
/// The same in cubes of up to `plan.rows` by `plan.columns` units.
Grid grid_of_places(const Plan& plan, const AnyBuffer& out);
/// In a kernel on that grid: the unit's position in `out`. A unit that has none returns.
Position own_place(const AnyTensor& out);

/// Calls `use(tap, element)` for each tap of the window at `place` that falls on an element of `channel` of `x`.
void for_each_tap(const Window& window, const Source& x, const Position& place, const Index& channel,
                  const std::function<void(const Index& tap, const Element& element)>& use);

}  // namespace cubelet::library
