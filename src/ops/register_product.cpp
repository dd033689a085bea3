#include "ops/register_product.hpp"

#include <algorithm>

namespace cubelet::library {

std::optional<RegisterTiles> plan_registers(const Call& call, const Plan& plan, Elem sum, const ProductShape& shape) {
  // A plane of floats is two registers. Planes of 32 mean AVX-512, which has twice as many.
  const int plane = call.properties().plane_dim, units = std::max(plane * 4 / bytes_of(sum), 1);
  const Tile tile = {plan.items, plane >= 32 ? 2 * units : units, 256};
  const std::int64_t bytes_across = std::max(RegisterTiles::most_bytes_across, tile.columns * bytes_of(sum));
  const bool fits =
      (tile.depth + RegisterTiles::most_rows) * bytes_across / units <= call.properties().max_local_memory;
  if (plan.items == 1 || shape.rows < tile.rows || shape.depth == 0 || !fits) return std::nullopt;

  // How the work is cut changes no sum. A cube packs once for its tiles, and fetches the left factor once for its
  // strips.
  const std::int64_t all_tiles = divide_up(shape.rows, tile.rows), all_strips = divide_up(shape.columns, tile.columns);
  std::int64_t tiles_down = RegisterTiles::most_rows / tile.rows, strips = bytes_across / bytes_of(sum) / tile.columns;
  const auto cubes = [&] { return Dim3{divide_up(all_tiles, tiles_down), divide_up(all_strips, strips), shape.batch}; };
  tiles_down = std::min(tiles_down, all_tiles);
  strips = std::min(strips, all_strips);
  while (cubes().product() < 4 * std::max(cpu_threads(), 2) && (strips > 1 || tiles_down > 4)) {
    std::int64_t& larger = strips > 1 && tiles_down <= 4 * strips ? strips : tiles_down;
    larger = divide_up(larger, 2);
  }
  return RegisterTiles{
      tile, {.cubes = cubes(), .units = units}, divide_up(all_tiles, cubes().x), divide_up(all_strips, cubes().y)};
}

}  // namespace cubelet::library
