// `map`, `convert` and `copy`.
#include <algorithm>
#include <bit>
#include <cubelet/ops/map.hpp>

#include "ops/processor.hpp"
#include "ops/strategies.hpp"

namespace cubelet {
namespace library {
namespace {

using detail::TracedFunction;

constexpr int tile_side = 32, tile_pitch = tile_side + 1, block_padding = 16;

bool is_among(std::size_t input, unsigned set) { return input < 32 && (set >> input & 1) != 0; }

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

/// For a CPU. A cube takes a block of the last two axes, row by row. The inputs in `turned` lie along the first of
/// these, so each unit first reads a column of theirs into shared memory. With any such, a block has at most `side`
/// rows and columns.
void map_block(const Sink& out, const Sources& inputs, Comptime<TracedFunction> function, Comptime<unsigned> turned,
               Comptime<int> side, const Index& most_rows, const Index& most_columns) {
  const Position outer = out.unravel(cube_pos_z(), out.rank() - 2);
  const Index top = cube_pos_y() * most_rows, rows = min(most_rows, out.shape(-2) - top);
  const Index left = cube_pos_x() * most_columns, columns = min(most_columns, out.shape(-1) - left);
  const int pitch = *side + block_padding;
  std::vector<std::function<Element(const Index&)>> blocks(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_among(i, *turned)) continue;
    blocks[i] = inputs[i].shared_like(*side * pitch);
    for (const Index& first : range(0, columns, cube_dim())) {
      const Index column = first + unit_pos(), existing = left + min(column, columns - 1);
      for (const Index& row : range(rows)) blocks[i](row * pitch + column).set(inputs[i](outer, {top + row, existing}));
    }
  }
  const Index whole = columns / cube_dim() * cube_dim();
  for (const Index& row : range(rows)) {
    const auto map_at = [&](const Index& column) {
      std::vector<Element> operands;
      for (std::size_t i = 0; i < inputs.size(); ++i)
        operands.push_back(
            (blocks[i] ? blocks[i](row * pitch + column) : inputs[i](outer, {top + row, left + column})).copy());
      write_mapped(out(outer, {top + row, left + column}), out.width(), *function, operands);
    };
    for (const Index& first : range(0, whole, cube_dim())) map_at(first + unit_pos());
    if_ (whole + unit_pos() < columns) map_at(whole + unit_pos());
  }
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
    if (!is_among(i, *turned)) continue;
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

/// Of an element. Some devices keep narrow ones in whole words there.
int shared_bytes_of(const AnyBuffer& buffer) { return std::max(buffer.raw.layout.element_bytes, 4); }

/// Finds the inputs that lie along another axis than the result, which is the first buffer, and makes that axis the
/// last but one.
unsigned turn_axes(const Call& call, Buffers& buffers) {
  constexpr std::int64_t least_side = 8;
  const int last = buffers[0].rank() - 1;
  int along = -1;
  unsigned turned = 0;
  std::int64_t room = call.properties().max_shared_memory;
  for (std::size_t i = 1; i < std::min<std::size_t>(buffers.size(), 32) && buffers[0].shape(last) >= least_side; ++i) {
    const Shape& strides = buffers[i].strides();
    const int axis = static_cast<int>(std::ranges::find(strides, 1) - strides.begin());
    if (axis >= last || strides[last] <= 1 || buffers[i].shape(axis) < least_side) continue;
    room -= tile_side * (is_like_cpu(call) ? tile_side + block_padding : tile_pitch) * shared_bytes_of(buffers[i]);
    if (room < 0 || (along >= 0 && axis != along)) break;
    along = axis;
    turned |= 1U << (i - 1);
  }
  if (turned == 0) return 0;

  Shape order;
  for (int axis = 0; axis <= last; ++axis) order.push_back(axis == along ? last - 1 : axis == last - 1 ? along : axis);
  for (AnyBuffer& buffer : buffers) buffer.raw = buffer.raw.permuted(order, {});
  return turned;
}

Dim3 cubes_of_blocks(const AnyBuffer& out, std::int64_t rows, std::int64_t columns) {
  return {divide_up(out.shape(-1), columns), divide_up(out.shape(-2), rows), product_of(part_of(out.shape(), 0, -2))};
}

/// The side of the largest block whose turned inputs fit. Memory gives long runs far sooner than short ones.
int side_of_blocks(const Call& call, const Buffers& inputs, unsigned turned) {
  constexpr int longest = 7 * tile_side;
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) bytes += is_among(i, turned) ? shared_bytes_of(inputs[i]) : 0;
  int side = longest;
  while (side > tile_side && bytes * side * (side + block_padding) > call.properties().max_shared_memory)
    side -= tile_side;
  return side;
}

void launch_blocks(const Call& call, TracedFunction function, const AnyBuffer& out, const Buffers& inputs,
                   unsigned turned) {
  const Processor& processor = processor_of(call);
  const auto launch = [&](int units, int side, std::int64_t rows, std::int64_t columns) {
    with_wide_addresses(call).launch<map_block>({.cubes = cubes_of_blocks(out, rows, columns), .units = units}, out,
                                                inputs, function, turned, side, rows, columns);
  };
  if (turned != 0) {
    const int room = side_of_blocks(call, inputs, turned), enough = 4 * processor.threads;
    int side = room;
    while (side > tile_side && cubes_of_blocks(out, side, side).product() < enough) side -= tile_side;
    return launch(processor.lanes(Elem::f32), room, side, side);
  }
  constexpr std::int64_t elements = 8192, long_row = 128;
  const std::int64_t columns = divide_up(out.shape(-1), divide_up(out.shape(-1), elements));
  int units = 4;
  while (units < processor.lanes(Elem::f32) && std::int64_t{2} * units <= columns) units *= 2;
  launch(columns >= long_row ? 2 * units : units, 0, elements / columns, columns);
}

void launch_map(const Call& call, const Plan& plan, TracedFunction function, Buffers buffers) {
  constexpr std::int64_t shortest_row = 24;
  const unsigned turned = turn_axes(call, buffers);
  const auto inputs = [&] { return Buffers(buffers.begin() + 1, buffers.end()); };
  const AnyBuffer& out = buffers[0];
  if (is_like_cpu(call) && out.rank() > 1 && out.shape(-2) * out.shape(-1) >= shortest_row)
    return launch_blocks(call, function, out, inputs(), turned);
  if (turned != 0) {
    const Grid grid{.cubes = cubes_of_blocks(out, tile_side, tile_side),
                    .units = {tile_side, std::min(plan.rows, plan.units / tile_side)}};
    return call.launch<map_tiles>(grid, out, inputs(), function, turned);
  }
  const int width = common_width(buffers, plan.items);
  for (AnyBuffer& buffer : buffers) {
    if (width > 1 && buffer.stride(-1) == 1) buffer.raw = buffer.raw.vectorized(width, {});
  }
  const bool is_flat = out.rank() > 1 && out.shape(-1) < shortest_row;
  const std::int64_t count = is_flat ? out.size() : out.shape(-1);
  const int units = out.rank() > 1 && !is_flat && count < 2 * plan.units ? 32 : plan.units;
  call.launch<map_elements>({.cubes = {divide_up(count, units), out.size() / count}, .units = units}, out, inputs(),
                            function, is_flat, count);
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
