// A convolution is a product of the weights with a matrix that has a row for each channel and tap, and a column for
// each place. That matrix is never stored. The input is first spread out: padded, and split into a phase for each
// remainder of the stride. Each row is then one unbroken run of that copy, if the columns include the few that fall on
// its margin. Those are left out of the result. On a CPU, the columns may instead fill each line up to a whole number
// of registers.
#include <cubelet/ops/convolve.hpp>

#include "ops/depthwise.hpp"
#include "ops/gpu/products.hpp"
#include "ops/register_product.hpp"
#include "ops/window.hpp"

namespace cubelet {
namespace library {
namespace {

Shape phases_of(const Window& window) {
  Shape phases;
  for (int axis = 0; axis < window.axes(); ++axis) phases.push_back(std::min(window.stride[axis], window.reach(axis)));
  return phases;
}

/// What a spread axis has beyond the window's places.
std::int64_t margin_of(const Window& window, int axis) { return (window.reach(axis) - 1) / window.stride[axis]; }

/// `spread` has the axes batch, channels, phases and the spatial ones.
void spread_input(const Source& x, const Sink& spread, Comptime<Window> window) {
  const Position place = own_place(spread), phase = unravel(place[2], phases_of(*window));
  Position at = {place[0], place[1]};
  Bool is_inside = true;
  for (int axis = 0; axis < window->axes(); ++axis) {
    at.push_back(place[3 + axis] * window->stride[axis] + (phase[axis] - window->padding[axis]));
    is_inside &= (at.back() >= 0) & (at.back() < x.shape(2 + axis));
  }
  const Element value = spread(place).zeros();
  if_ (is_inside) value.set(x(at));
  spread(place).set(value);
}

/// `spread` and `weights` have their last axes merged. The last two spatial axes of `spread` had these sides, and a
/// line has `pitch` columns. `out` has one spatial axis if it has a place for each of the `columns`.
template <class Sum, class T>
void convolve_tiles(const Source& spread, const Source& weights, const Source& bias, const Sink& out,
                    Comptime<Window> window, Comptime<Tile> tile, Comptime<bool> in_registers, const Index& groups,
                    const Index& columns, const Index& height, const Index& width, const Index& pitch,
                    const Index& tiles_down, const Index& strips) {
  const Index image = cube_pos_z() / groups, group = cube_pos_z() % groups, rows = out.shape(1) / groups;
  const Index first_channel = group * (spread.shape(1) / groups), first_row = group * rows;

  // A step is a row of the filter, if that is short.
  const int last = window->axes() - 1, parts = window->size[last] <= 8 ? static_cast<int>(window->size[last]) : 1;
  const Shape steps = with_size(window->size, last, window->size[last] / parts);
  const auto patch = [&](const Index& column, const Index& step, const Index& part) {
    Position tap = unravel(step, steps);
    tap[last] += part;
    Index phase = 0, offset = 0;
    for (int axis = 0; axis < window->axes(); ++axis) {
      const Index distance = tap[axis] * window->dilation[axis];
      phase = phase * phases_of(*window)[axis] + distance % window->stride[axis];
      offset = offset * (axis == last ? width : height) + distance / window->stride[axis];
    }
    if (*in_registers) offset += (column - unit_pos()) / pitch * (width - pitch);
    return spread({}, {image, first_channel + step / product_of(steps), phase, column + offset});
  };
  const auto store = [&](const Index& row, const Index& column, const Element& sum) {
    const Index channel = first_row + row;
    const Element value = sum.copy();
    if (bias.exists()) value.set(sum.as<Sum>() + bias({}, {channel}).as<Sum>());
    if (out.rank() == 3) return out({}, {image, channel, column}).set(value);
    const auto store_in = [&](const Index& line) {
      const Index x = column - line * pitch, y = last == 2 ? line % height : line;
      Position at = {image, channel};
      if (last == 2) at.push_back(line / height);
      if_ ((x >= 0) & (x < out.shape(-1)) & (y < out.shape(-2))) out(at, {y, x}).set(value);
    };
    if (!*in_registers) return store_in(column / pitch);
    // The units' columns are neighbours, and those on one line are stored together.
    const Index first = column - unit_pos();
    for (const Index& line : range(first / pitch, (first + (cube_dim() - 1)) / pitch + 1)) store_in(line);
  };
  const auto weight = [&](const Index& row, const Index& k) { return weights({}, {first_row + row, k}); };
  const Product product{rows,  columns, weights.shape(1) / parts,     parts, weight,
                        patch, store,   product_of(window->size) == 1};
  *in_registers ? RegisterProduct<Sum>(product, *tile, tiles_down, strips).run() : product.run<Sum, T>(*tile);
}

/// For groups with too few output channels to fill a tile, as in a depthwise convolution.
template <class Sum>
void convolve_directly(const Source& x, const Source& weights, const Source& bias, const Sink& out,
                       Comptime<Window> window, const Index& groups) {
  const Position place = own_place(out);
  const Index channels = x.shape(1) / groups, first_channel = place[1] / (out.shape(1) / groups) * channels;
  Var<Sum> sum = bias.exists() ? bias({}, {place[1]}).as<Sum>() : Var<Sum>();
  for (const Index& channel : range(channels)) {
    for_each_tap(*window, x, place, first_channel + channel, [&](const Index& tap, const Element& element) {
      sum += weights({}, {place[1], channel * product_of(window->size) + tap}).as<Sum>() * element.as<Sum>();
    });
  }
  out(place).set(sum);
}

/// The same for a small window of two axes. A unit takes several rows of places, which share most of their elements.
template <class Sum>
void convolve_rows(const Source& x, const Source& weights, const Source& bias, const Sink& out, Comptime<Window> window,
                   Comptime<int> down, const Index& groups, const Index& rows_of_cube) {
  const Index column = absolute_pos_x(), first_top = cube_pos_y() * rows_of_cube;
  if_ (column >= out.shape(3)) return_();
  const Position place = out.unravel(cube_pos_z(), 2);
  const Index channels = x.shape(1) / groups, first_channel = place[1] / (out.shape(1) / groups) * channels;
  const Shape &size = window->size, &stride = window->stride, &dilation = window->dilation;
  for (const Index& top : range(first_top, min(first_top + rows_of_cube, out.shape(2)), *down)) {
    std::vector<Var<Sum>> sums(*down, bias.exists() ? bias({}, {place[1]}).as<Sum>() : Var<Sum>());
    for (const Index& channel : range(channels)) {
      for (std::int64_t line = 0; line < (*down - 1) * stride[0] + window->reach(0); ++line) {
        const Index y = top * stride[0] + (line - window->padding[0]);
        if_ ((y >= 0) & (y < x.shape(2))) {
          for (int across = 0; across < size[1]; ++across) {
            const Index at = column * stride[1] + (across * dilation[1] - window->padding[1]);
            const Var<Sum> element = only_if<Sum>((at >= 0) & (at < x.shape(3)), [&] {
              return x({}, {place[0], first_channel + channel, y, at}).as<Sum>();
            });
            for (int row = 0; row < *down; ++row) {
              const std::int64_t distance = line - row * stride[0], tap = distance / dilation[0];
              if (distance < 0 || distance % dilation[0] != 0 || tap >= size[0]) continue;
              sums[row] +=
                  weights({}, {place[1], channel * product_of(size) + (tap * size[1] + across)}).as<Sum>() * element;
            }
          }
        }
      }
    }
    for (int row = 0; row < *down; ++row) {
      if_ (top + row < out.shape(2)) out(place, {top + row, column}).set(sums[row]);
    }
  }
}

template <class Sum>
void convolve_without_tiles(const Call& call, const AnyBuffer& x, const AnyBuffer& filters, const AnyBuffer& bias,
                            const AnyBuffer& out, const Window& window, std::int64_t groups) {
  constexpr int down = 4, longest_reach = 7;
  if (window.axes() != 2 || window.reach(0) > longest_reach || window.size[1] > longest_reach || window.stride[0] > 2)
    return call.launch<convolve_directly<Sum>>(grid_of_places(call, out), x, filters, bias, out, window, groups);
  if (groups == x.shape(1) && convolve_in_bands(call, elem_of<Sum>(), x, filters, bias, out, window)) return;
  const int units = is_like_cpu(call) ? call.properties().plane_dim : 64, rows = is_like_cpu(call) ? 16 * down : down;
  const Dim3 cubes = {divide_up(out.shape(3), units), divide_up(out.shape(2), rows), out.shape(0) * out.shape(1)};
  call.launch<convolve_rows<Sum>>({.cubes = cubes, .units = units}, x, filters, bias, out, window, down, groups, rows);
}

/// With the axes batch, channels, phases and all the spatial ones as one.
AnyBuffer spread_out(const Call& call, const AnyBuffer& x, const Window& window, const Shape& sides) {
  const std::optional<AnyBuffer> flat = flattened(x, 2);
  if (flat && product_of(window.stride) == 1 && sides == part_of(x.shape(), 2, x.rank()))
    return with_new_axis(*flat, 2);
  const AnyBuffer spread =
      call.empty(part_of({x.shape(0), x.shape(1), product_of(phases_of(window))}, 0, 3, sides), x.elem);
  call.launch<spread_input>(grid_of_places(call, spread), as_bits(x), as_bits(spread), window);
  return call.flat(spread, 3);
}

template <class Sum, class T>
void convolve_as_product(const Call& call, const AnyBuffer& x, const AnyBuffer& filters, const AnyBuffer& bias,
                         const AnyBuffer& out, const Window& window, std::int64_t groups) {
  const int last = window.axes() - 1;
  Shape sides;
  std::int64_t lines = 1;
  for (int axis = 0; axis <= last; ++axis) {
    sides.push_back(out.shape(2 + axis) + margin_of(window, axis));
    if (axis < last) lines = (lines - 1) * sides[axis] + out.shape(2 + axis);
  }
  const AnyBuffer spread = spread_out(call, x, window, sides);
  const std::optional<AnyBuffer> direct = flattened(out, 2);
  const auto shape_for = [&](std::int64_t pitch) {
    return ProductShape{x.shape(0) * groups, out.shape(1) / groups, (lines - 1) * pitch + out.shape(-1),
                        filters.shape(1)};
  };

  product_strategies().run(call, {spread, filters}, [&](const Call& on, const Plan& plan) {
    const auto launch = [&](const Call& by, const AnyBuffer& weights, std::int64_t pitch, const RegisterTiles& tiles) {
      const std::int64_t columns = shape_for(pitch).columns;
      by.launch<convolve_tiles<Sum, T>>(tiles.grid, spread, weights, bias,
                                        direct && direct->shape(2) == columns ? *direct : out, window, tiles.tile,
                                        tiles.strips > 0, groups, columns, sides[std::max(last - 1, 0)], sides[last],
                                        pitch, tiles.tiles_down, tiles.strips);
    };
    const std::int64_t pitch = std::min(sides[last], round_up(out.shape(-1), processor_of(on).lanes(elem_of<Sum>())));
    if (const std::optional<RegisterTiles> tiles = plan_registers(on, plan, elem_of<Sum>(), shape_for(pitch)))
      return launch(with_wide_addresses(on), as_left_factor(on, filters, elem_of<Sum>()), pitch, *tiles);
    const auto [tile, grid] = plan_tiles(on, plan, elem_of<T>(), shape_for(sides[last]));
    launch(on, filters, sides[last], {tile, grid, 0, 0});
  });
}

}  // namespace
}  // namespace library

detail::RawBuffer detail::convolve(const AnyBuffer& x, const AnyBuffer& weights, const AnyBuffer& bias,
                                   const ops::ConvOptions& options, const Destination& to) {
  using namespace library;
  constexpr std::int64_t fewest_rows = 4;
  const Call call("conv", to, {x, weights}, {bias});
  const std::int64_t groups = options.groups;
  if (weights.rank() != x.rank())
    call.refuse("the input {} and the weights {} differ in rank.", x.shape(), weights.shape());
  const Window window = Window::checked(
      call, x, {part_of(weights.shape(), 2, weights.rank()), options.stride, options.padding, options.dilation});
  if (groups < 1 || weights.shape(0) % groups != 0 || weights.shape(1) * groups != x.shape(1)) {
    call.refuse("the input {} and the weights {} do not make {} groups of channels.", x.shape(), weights.shape(),
                groups);
  }
  if (bias.exists() && bias.shape() != Shape(weights.shape(0))) {
    call.refuse("the weights {} need a bias of shape ({}), not {}.", weights.shape(), weights.shape(0), bias.shape());
  }
  const std::optional<Elem> factor = factor_type(x.elem, x.elem);
  if (!factor) call.refuse("the input {} holds {}, but integers have at most 32 bits here.", x.shape(), x.elem);

  const Result result(call, to, part_of({x.shape(0), weights.shape(0)}, 0, 2, window.places(x)));
  const AnyBuffer& out = result.buffer;
  if (out.size() == 0 || (groups == 1 && convolve_in_pipeline(call, x, weights, bias, out, window)))
    return result.finish();

  const AnyBuffer filters = call.flat(weights, 1);
  with_product_types(*factor, [&]<class Sum, class T>() {
    if (weights.shape(0) / groups < fewest_rows || x.size() == 0)
      return convolve_without_tiles<Sum>(call, x, filters, bias, out, window, groups);
    convolve_as_product<Sum, T>(call, x, filters, bias, out, window, groups);
  });
  return result.finish();
}

}  // namespace cubelet
