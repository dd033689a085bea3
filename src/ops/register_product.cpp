#include "ops/register_product.hpp"

#include <algorithm>

#include "ops/operands.hpp"

namespace cubelet::library {

std::optional<RegisterTiles> plan_registers(const Call& call, const Plan& plan, Elem sum, const ProductShape& shape) {
  if (plan.items == 1 || shape.rows < 2 || shape.depth == 0) return std::nullopt;
  const Processor& processor = processor_of(call);
  const int units = processor.lanes(sum);
  Tile tile = tile_of_registers(processor, sum, shape.rows, shape.columns);
  tile.depth = shape.depth <= RegisterTiles::shallow ? RegisterTiles::shallow : RegisterTiles::deep;
  // Where the second cache has room for it, the left factor comes in runs that are long enough to be foreseen.
  if (shape.depth > RegisterTiles::deep && processor.register_bytes > 32) tile.depth = RegisterTiles::deepest;
  const int most_rows = RegisterTiles::most_rows(tile);
  const int bytes_across = RegisterTiles::most_bytes_across(tile, units * bytes_of(sum));
  if ((tile.depth + 1 + most_rows) * bytes_across / units > call.properties().max_local_memory) return std::nullopt;

  // How the work is cut changes no sum. A cube packs once for its tiles, and fetches the left factor once for its
  // strips.
  const std::int64_t all_tiles = divide_up(shape.rows, tile.rows), all_strips = divide_up(shape.columns, tile.columns);
  std::int64_t tiles_down = most_rows / tile.rows, strips = bytes_across / bytes_of(sum) / tile.columns;
  const auto cubes = [&] { return Dim3{divide_up(all_tiles, tiles_down), divide_up(all_strips, strips), shape.batch}; };
  tiles_down = std::min(tiles_down, all_tiles);
  strips = std::min(strips, all_strips);
  while (cubes().product() < 4 * std::max(processor.threads, 2) && (strips > 1 || tiles_down > 4)) {
    std::int64_t& larger = strips > 1 && tiles_down <= 4 * strips ? strips : tiles_down;
    larger = divide_up(larger, 2);
  }
  return RegisterTiles{
      tile, {.cubes = cubes(), .units = units}, divide_up(all_tiles, cubes().x), divide_up(all_strips, cubes().y)};
}

AnyBuffer as_left_factor(const Call& call, const AnyBuffer& matrices, Elem sum) {
  if (matrices.elem == sum && matrices.stride(-1) == 1) return matrices;
  AnyBuffer copy = call.empty(unrepeated(matrices).shape(), sum);
  copy_elements(call, unrepeated(matrices), copy);
  return copy;
}

}  // namespace cubelet::library
