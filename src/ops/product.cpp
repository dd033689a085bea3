#include "ops/product.hpp"

#include <algorithm>

#include "ops/processor.hpp"

namespace cubelet::library {
namespace {

/// The side, up to `most`, of the fewest equal tiles that cover `length`. It is a multiple of `step`, to keep the
/// number of different kernels small.
int even_side(std::int64_t length, int most, int step) {
  const std::int64_t tiles = divide_up(std::max<std::int64_t>(length, 1), most);
  return static_cast<int>(
      std::clamp<std::int64_t>(round_up(divide_up(length, tiles), step), std::min(step, most), most));
}

int halved(int side) { return static_cast<int>(round_up(side / 2, side > 32 ? 16 : 8)); }

}  // namespace

std::optional<Elem> factor_type(Elem left, Elem right) {
  const auto is_small_integer = [](Elem elem) {
    return elem == Elem::boolean || (!is_real(elem) && bytes_of(elem) <= 4);
  };
  if (is_small_integer(left) && is_small_integer(right)) return left == Elem::i8 && right == left ? left : Elem::i32;
  if (!is_real(left) || !is_real(right) || (left == Elem::f64) != (right == Elem::f64)) return std::nullopt;
  return left == right && left >= Elem::e4m3 && left != Elem::ue8m0 ? left : Elem::f32;
}

/// With more than one of `items`, a tile is registers if the shape allows.
const Strategies& product_strategies() {
  static const Strategies strategies("product",
                                     {{.items = 6, .rows = 144, .columns = 128, .depth = 128},
                                      {.rows = 144, .columns = 128, .depth = 128},
                                      {.rows = 96, .columns = 256, .depth = 96}},
                                     {{.units = 128, .rows = 64, .columns = 64, .depth = 32},
                                      {.units = 256, .rows = 128, .columns = 128, .depth = 64},
                                      {.units = 64, .rows = 32, .columns = 32, .depth = 32}});
  return strategies;
}

std::pair<Tile, Grid> plan_tiles(const Call& call, const Plan& plan, Elem factor, const ProductShape& shape) {
  const bool on_cpu = is_like_cpu(call);
  Tile most = {plan.rows, plan.columns, plan.depth};
  for (;; most.rows >= most.columns ? most.rows = halved(most.rows) : most.columns = halved(most.columns)) {
    const Tile tile = {even_side(shape.rows, most.rows, on_cpu && shape.rows <= 8 ? 8 : 16),
                       even_side(shape.columns, most.columns, shape.columns <= 16 ? 16 : 32),
                       even_side(shape.depth, most.depth, 32)};
    const Dim3 cubes = {divide_up(shape.columns, tile.columns), divide_up(shape.rows, tile.rows), shape.batch};
    // Narrow factors may be kept in whole words.
    const std::int64_t bytes =
        (tile.rows * tile.columns + (tile.rows + tile.columns) * tile.depth) * std::max(bytes_of(factor), 4);
    const bool is_smallest = std::max(most.rows, most.columns) <= 16;
    const bool leaves_cores_idle =
        on_cpu && std::max(most.rows, most.columns) > 64 && cubes.product() < 2 * processor_of(call).threads;
    if (is_smallest || (bytes <= call.properties().max_shared_memory && !leaves_cores_idle)) {
      return {tile, {.cubes = cubes, .units = plan.units}};
    }
  }
}

}  // namespace cubelet::library
