// `map`, `convert` and `copy`.
#include <algorithm>
#include <bit>
#include <cubelet/ops/map.hpp>

#include "ops/strategies.hpp"

namespace cubelet {
namespace library {
namespace {

using detail::TracedFunction;

constexpr int tile_side = 32, tile_pitch = tile_side + 1;

/// With no function, the one operand.
void write_mapped(const Element& to, int width, TracedFunction function, const std::vector<Element>& operands) {
  if (function == nullptr) return to.set(operands[0]);
  const Element result = to.zeros();
  for (int k = 0; k < width; ++k) {
    std::vector<Element> components;
    for (const Element& operand : operands) components.push_back(operand.component(k));
    result.component(k).set(function(components));
  }
  to.set(result);
}

/// Units lie along the last axis, and the grid's y counts the others. With `is_flat`, they lie along all of them.
void map_elements(const Sink& out, const Sources& inputs, Comptime<TracedFunction> function, Comptime<bool> is_flat,
                  const Index& count) {
  if_ (absolute_pos_x() >= count) return_();
  Position position = *is_flat ? out.unravel(absolute_pos_x(), out.rank()) : out.unravel(cube_pos_y(), out.rank() - 1);
  if (!*is_flat) position.push_back(absolute_pos_x());
  std::vector<Element> operands;
  for (const Source& input : inputs) operands.push_back(input(position).copy());
  write_mapped(out(position), out.width(), *function, operands);
}

/// A cube takes a tile of the last two axes. The inputs in `turned` lie along the first of these, so they are read that
/// way into shared memory.
void map_tiles(const Sink& out, const Sources& inputs, Comptime<TracedFunction> function, Comptime<unsigned> turned) {
  const Position outer = out.unravel(cube_pos_z(), out.rank() - 2);
  const Index top = cube_pos_y() * tile_side, left = cube_pos_x() * tile_side, across = unit_pos_x();
  const auto is_inside = [&](const Index& row, const Index& column) {
    return (top + row < out.shape(-2)) & (left + column < out.shape(-1));
  };
  std::vector<std::function<Element(const Index&)>> tiles(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if ((*turned >> i & 1) == 0) continue;
    tiles[i] = inputs[i].shared_like(tile_side * tile_pitch);
    for (const Index& first : range(0, tile_side, cube_dim_y())) {
      const Index column = first + unit_pos_y();
      if_ (is_inside(across, column)) {
        tiles[i](column * tile_pitch + across).set(inputs[i](outer, {top + across, left + column}));
      }
    }
  }
  sync_cube();
  for (const Index& first : range(0, tile_side, cube_dim_y())) {
    const Index row = first + unit_pos_y();
    if_ (is_inside(row, across)) {
      std::vector<Element> operands;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        operands.push_back(
            (tiles[i] ? tiles[i](across * tile_pitch + row) : inputs[i](outer, {top + row, left + across})).copy());
      }
      write_mapped(out(outer, {top + row, left + across}), out.width(), *function, operands);
    }
  }
}

/// Up to `most`, the widest vectors that the buffers can all be cut into, unless they repeat along the last axis.
int common_width(const Buffers& buffers, int most) {
  std::int64_t bits = most;
  for (const AnyBuffer& buffer : buffers) {
    if (buffer.raw.layout.width > 1 || buffer.stride(-1) > 1) return 1;
    if (buffer.stride(-1) == 0) continue;
    bits |= buffer.shape(-1) | 16 / bytes_of(buffer.elem);
    for (int axis = 0; axis + 1 < buffer.rank(); ++axis) bits |= buffer.stride(axis);
  }
  return buffers[0].size() == 1 ? 1 : static_cast<int>(bits & -bits);
}

/// Launches `map_tiles` if that helps. The first buffer is the result.
bool launch_tiles(const Call& call, const Plan& plan, TracedFunction function, Buffers buffers) {
  constexpr std::int64_t least_side = 8;
  const int last = buffers[0].rank() - 1;
  int along = -1;
  unsigned turned = 0;
  std::int64_t room = call.properties().max_shared_memory;
  for (std::size_t i = 1; i < std::min<std::size_t>(buffers.size(), 32) && buffers[0].shape(last) >= least_side; ++i) {
    const Shape& strides = buffers[i].strides();
    const int axis = static_cast<int>(std::ranges::find(strides, 1) - strides.begin());
    if (axis >= last || strides[last] <= 1 || buffers[i].shape(axis) < least_side) continue;
    // Some devices keep narrow elements in whole words there.
    room -= tile_side * tile_pitch * std::max(buffers[i].raw.layout.element_bytes, 4);
    if (room < 0 || (along >= 0 && axis != along)) break;
    along = axis;
    turned |= 1U << (i - 1);
  }
  if (turned == 0) return false;

  Shape order;
  for (int axis = 0; axis <= last; ++axis) order.push_back(axis == along ? last - 1 : axis == last - 1 ? along : axis);
  for (AnyBuffer& buffer : buffers) buffer.raw = buffer.raw.permuted(order, {});
  const AnyBuffer& out = buffers[0];
  const Dim3 cubes = {divide_up(out.shape(-1), tile_side), divide_up(out.shape(-2), tile_side),
                      product_of(part_of(out.shape(), 0, -2))};
  call.launch<map_tiles>({.cubes = cubes, .units = {tile_side, std::min(plan.rows, plan.units / tile_side)}}, out,
                         Buffers(buffers.begin() + 1, buffers.end()), function, turned);
  return true;
}

void launch_map(const Call& call, const Plan& plan, TracedFunction function, Buffers buffers) {
  if (launch_tiles(call, plan, function, buffers)) return;
  const int width = common_width(buffers, plan.items);
  for (AnyBuffer& buffer : buffers) {
    if (width > 1 && buffer.stride(-1) == 1) buffer.raw = buffer.raw.vectorized(width, {});
  }
  constexpr std::int64_t shortest_row = 24;
  const AnyBuffer& out = buffers[0];
  const bool is_flat = out.rank() > 1 && out.shape(-1) < shortest_row;
  const std::int64_t count = is_flat ? out.size() : out.shape(-1);
  const int units = out.rank() > 1 && !is_flat && count < 2 * plan.units ? 32 : plan.units;
  call.launch<map_elements>({.cubes = {divide_up(count, units), out.size() / count}, .units = units}, out,
                            Buffers(buffers.begin() + 1, buffers.end()), function, is_flat, count);
}

void map_onto(const Call& call, TracedFunction function, const Buffers& inputs, const AnyBuffer& out) {
  static const Strategies strategies("map", {{.units = 256, .rows = 1}, {.units = 1024, .rows = 4}},
                                     {{.units = 256, .items = 8, .rows = 8},
                                      {.units = 128, .items = 4, .rows = 4},
                                      {.units = 256, .items = 1, .rows = 8}});
  if (out.size() == 0) return;
  Buffers buffers = {out};
  for (const AnyBuffer& input : inputs) buffers.push_back(broadcast(input, out.shape()));
  const Buffers merged = merge_axes(std::move(buffers));
  strategies.run(call, merged, [&](const Call& on, const Plan& plan) { launch_map(on, plan, function, merged); });
}

}  // namespace

void copy_elements(const Call& call, const AnyBuffer& from, const AnyBuffer& to) {
  // As bits, a device can copy a type that it cannot compute with.
  const bool converts = from.elem != to.elem;
  map_onto(call, nullptr, {converts ? from : as_bits(from)}, converts ? to : as_bits(to));
}

}  // namespace library

detail::RawBuffer detail::map_buffers(TracedFunction function, const std::vector<AnyBuffer>& inputs,
                                      const Destination& to) {
  using namespace library;
  Call call("map", to, inputs);
  call.options.mode = Mode::checked;  // The function may subscript a table of its own.
  Shape shape;
  for (const AnyBuffer& input : inputs) {
    const std::optional<Shape> common = broadcast_shape(shape, input.shape());
    if (!common) call.refuse("the shapes {} and {} cannot be broadcast together.", shape, input.shape());
    shape = *common;
  }
  if (to.buffer.exists() && broadcast_shape(shape, to.buffer.shape()) == to.buffer.shape()) shape = to.buffer.shape();
  const Result result(call, to, shape, Result::may_replace_input);
  map_onto(call, function, inputs, result.buffer);
  return result.finish();
}

detail::RawBuffer detail::copy_buffer(const AnyBuffer& x, const Destination& to) {
  using namespace library;
  const Call call(x.elem == to.buffer.elem ? "copy" : "convert", to, {x});
  const AnyBuffer from = call.broadcast(x, (to.buffer.exists() ? to.buffer : x).shape(), "the input");
  const Result result(call, to, from.shape(), Result::may_replace_input);
  copy_elements(call, from, result.buffer);
  return result.finish();
}

}  // namespace cubelet
