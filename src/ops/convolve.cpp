// A convolution is a product of the weights with a matrix that has a row for each channel and tap, and a column for
// each place. That matrix is never stored. The input is first spread out: padded, and split into a phase for each
// remainder of the stride. Each row is then one unbroken run of that copy, if the columns include the few that fall on
// its margin. Those are cut from the result afterwards.
#include <cubelet/ops/convolve.hpp>

#include "ops/gpu/products.hpp"
#include "ops/product.hpp"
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

/// `spread`, `weights` and `out` have their last axes merged. The last two spatial axes of `spread` had these sides.
template <class Sum, class T>
void convolve_tiles(const Source& spread, const Source& weights, const Source& bias, const Sink& out,
                    Comptime<Window> window, Comptime<Tile> tile, const Index& groups, const Index& height,
                    const Index& width, const Index& strips) {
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
    return spread({}, {image, first_channel + step / product_of(steps), phase, column + offset});
  };
  const auto store = [&](const Index& row, const Index& column, const Element& sum) {
    const Index channel = first_row + row;
    out({}, {image, channel, column}).set(bias.exists() ? sum.as<Sum>() + bias({}, {channel}).as<Sum>() : sum);
  };
  const auto weight = [&](const Index& row, const Index& step, const Index& part) {
    return weights({}, {first_row + row, step * parts + part});
  };
  const Product product{rows, out.shape(2), weights.shape(1) / parts, parts, weight, patch, store};
  tile->depth == 0 ? product.run_in_registers<Sum>(*tile, strips, false) : product.run<Sum, T>(*tile);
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
  std::int64_t columns = 1;
  for (int axis = 0; axis <= last; ++axis) {
    sides.push_back(out.shape(2 + axis) + margin_of(window, axis));
    columns = (columns - 1) * sides[axis] + out.shape(2 + axis);
  }
  const AnyBuffer spread = spread_out(call, x, window, sides);
  const std::optional<AnyBuffer> direct = flattened(out, 2);
  const bool is_direct = direct && direct->shape(2) == columns;
  const AnyBuffer wide = is_direct ? *direct : call.empty(part_of(out.shape(), 0, 2, sides), out.elem);
  const AnyBuffer sums = sliced(call.flat(wide, 2), 2, 0, columns);

  const ProductShape shape{x.shape(0) * groups, out.shape(1) / groups, columns, filters.shape(1)};
  product_strategies().run(call, {spread, filters}, [&](Call on, const Plan& plan) {
    const auto launch = [&](const Tile& tile, const Grid& grid, std::int64_t strips) {
      on.launch<convolve_tiles<Sum, T>>(grid, spread, filters, bias, sums, window, tile, groups,
                                        sides[std::max(last - 1, 0)], sides[last], strips);
    };
    // Reading the input where it lies pays when the taps find it in the cache.
    const std::optional<RegisterTiles> tiles = plan_registers(on, plan, detail::elem_of<Sum>(), shape);
    if (tiles && columns >= tiles->tile.columns && x.elem == detail::elem_of<Sum>() && product_of(window.size) > 1) {
      on.options.address_type = RegisterTiles::address_type;
      return launch(tiles->tile, tiles->grid, tiles->strips);
    }
    const auto [tile, grid] = plan_tiles(on, plan, detail::elem_of<T>(), shape);
    launch(tile, grid, 0);
  });
  if (!is_direct) copy_elements(call, restrided(wide, out.shape(), wide.strides()), out);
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
    if (weights.shape(0) / groups < fewest_rows || x.size() == 0) {
      return call.launch<convolve_directly<Sum>>(grid_of_places(call, out), x, filters, bias, out, window, groups);
    }
    convolve_as_product<Sum, T>(call, x, filters, bias, out, window, groups);
  });
  return result.finish();
}

}  // namespace cubelet
