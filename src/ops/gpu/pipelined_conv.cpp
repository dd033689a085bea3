// A convolution as a product with a row for each place of the window, and a column for each output channel. An im2col
// map gathers the rows: a step of the depth is one tap, for some of the input channels.
#include <algorithm>

#include "ops/gpu/producer.hpp"
#include "ops/gpu/products.hpp"

namespace cubelet::library {
namespace {

/// `x` has the axes batch, the spatial ones and channels, and `weights` taps, output channels and input channels.
template <class Sum, class T>
void convolve_with_producer(TensorMap<const T, Im2col> x, TensorMap<const T, Tiled> weights, const Output& out,
                            Comptime<Pipeline> pipeline, Comptime<Window> window) {
  const Stages<T> pixels(x, *pipeline, true, true), filters(weights, *pipeline, false, true);
  const int depth = pipeline->tile.depth, axes = window->axes();
  const Index steps_per_tap = divide_up(x.shape(-1), depth);
  const auto load = [&](const Corner& corner, const Index& step, const Index& stage, const Barrier& full) {
    const Index tap = step / steps_per_tap, channel = (step - tap * steps_per_tap) * depth;
    Position at(axes + 2), offsets = unravel(tap, window->size);
    at[0] = corner.row;
    for (int axis = axes; axis-- > 0;) {
      const std::int64_t padding = window->padding[axis], stride = window->stride[axis];
      const Index places = (x.shape(1 + axis) + (2 * padding - window->reach(axis))) / stride + 1;
      const Index rest = at[0] / places;
      at[1 + axis] = (at[0] - rest * places) * stride - padding;
      at[0] = rest;
      offsets[axis] *= window->dilation[axis];
    }
    at.back() = channel;
    x.load(pixels.box(stage, 0), at, offsets, full);
    filters.load_for_cluster(weights, stage, full, [&](const Index& box) {
      return Position{tap, corner.column + box * weights.tile_shape(-2), channel};
    });
  };
  const auto multiply = [&](plane::Matrix<Sum>& sum, const Index& stage) {
    mma_async(sum, pixels.matrix(stage), filters.matrix(stage));
  };
  const Index steps = steps_per_tap * product_of(window->size);
  ProducedProduct<Sum>{*pipeline, out, steps, pixels.bytes() + filters.bytes(), load, multiply}.run();
}

template <class Sum>
Var<Sum> add_bias(Var<Sum> sum, Var<Sum> bias) {
  return sum + bias;
}

/// Nothing if the map's fields have too few bits for the window.
std::optional<Im2col> gathering(const Window& window) {
  const std::int64_t range = 1 << 16 / window.axes();
  Im2col map{.element_strides = window.stride};
  for (int axis = 0; axis < window.axes(); ++axis) {
    const std::int64_t span = window.reach(axis) - 1, lower = -window.padding[axis], upper = -lower - span;
    const bool fits = std::min(lower, upper) >= -range / 2 && upper < range / 2 && span < range;
    if (!fits || window.stride[axis] > 8) return std::nullopt;
    map.lower_corner.push_back(lower);
    map.upper_corner.push_back(upper);
  }
  return map;
}

AnyBuffer channels_last(const AnyBuffer& images) {
  const auto moved = [](const Shape& given) {
    return part_of(Shape(given[0]), 0, 1, part_of(given, 2, given.rank(), Shape(given[1])));
  };
  return restrided(images, moved(images.shape()), moved(images.strides()));
}

/// The buffer, or a copy.
AnyBuffer mappable(const Call& call, const AnyBuffer& buffer) {
  if (can_be_mapped(buffer)) return buffer;
  AnyBuffer copy = empty_for_map(call, buffer.shape(), buffer.elem);
  copy_elements(call, buffer, copy);
  return copy;
}

/// With the axes taps, output channels and input channels.
AnyBuffer arranged_filters(const Call& call, const AnyBuffer& weights) {
  const AnyBuffer flat = call.flat(weights, 2);
  return mappable(call, restrided(flat, {flat.shape(2), flat.shape(0), flat.shape(1)},
                                  {flat.stride(2), flat.stride(0), flat.stride(1)}));
}

}  // namespace

bool convolve_in_pipeline(const Call& call, const AnyBuffer& x, const AnyBuffer& weights, const AnyBuffer& bias,
                          const AnyBuffer& out, const Window& window) {
  // A step takes 128 bytes of channels, so with few of them it would multiply mostly zeros.
  constexpr std::int64_t fewest_channel_bytes = 32;
  const std::int64_t channels = x.shape(1), filters = out.shape(1);
  const ProductShape shape{1, out.size() / filters, filters, channels * product_of(window.size)};
  const std::optional<Im2col> gather = gathering(window);
  if (weights.elem != x.elem || channels * bytes_of(x.elem) < fewest_channel_bytes || x.size() == 0 || !gather ||
      std::max(x.size(), out.size()) > INT32_MAX / 2 || feed_for(call, x.elem, shape) != Feed::producer) {
    return false;
  }
  const AnyBuffer images = mappable(call, channels_last(x)), taps = arranged_filters(call, weights);
  const AnyBuffer wanted = channels_last(out);
  const std::optional<AnyBuffer> direct = as_rows(wanted);
  const bool is_direct = direct && can_be_mapped(*direct);
  const AnyBuffer written = is_direct ? wanted : empty_for_map(call, wanted.shape(), out.elem);

  with_pipeline_types(x.elem, [&]<class Sum, class T>() {
    OutputBuffers sums{as_rows(written).value_or(AnyBuffer()), {}, nullptr};
    if (bias.exists()) {
      sums.extras = {broadcast(bias, sums.out.shape())};
      sums.epilogue = detail::call_traced<add_bias<Sum>, Sum, Sum>;
    }
    sums.is_mapped = sums.can_map();
    const PipelinedProduct product{Feed::producer, x.elem, shape, sums.is_mapped ? bytes_of(out.elem) : 0};
    product.run(call, {images, taps, sums.out},
                [&, kind = *gather](const Call& on, const Pipeline& pipeline, const Grid& grid) mutable {
                  const auto [rows, columns, depth] = pipeline.tile;
                  kind.pixels = rows;
                  kind.channels = depth;
                  kind.swizzle = swizzle_of(depth * std::int64_t{sizeof(T)});
                  const Tiled boxes = swizzled_tiles(taps, columns / pipeline.cluster, depth);
                  on.launch<convolve_with_producer<Sum, T>>(grid, tensor_map(Buffer<T>(images.raw), kind),
                                                            tensor_map(Buffer<T>(taps.raw), boxes), sums, pipeline,
                                                            window);
                });
  });
  if (!is_direct) copy_elements(call, written, wanted);
  return true;
}

}  // namespace cubelet::library
