#include "ops/register_tile.hpp"

#include <algorithm>

namespace cubelet::library {

Tile tile_of_registers(const Processor& processor, Elem sum, std::int64_t rows, std::int64_t columns) {
  constexpr int sums_in_flight = 8;  // Two products start in each cycle, and each takes four.
  const int lanes = processor.lanes(sum);
  const int room = processor.registers * processor.register_bytes / (lanes * bytes_of(sum));
  Tile best = {};
  double least = 0;
  for (const int down : {2, 3, 4, 6, 8}) {
    for (int across = 1; across <= 4 && down <= rows && (down + 1) * across < room; ++across) {
      // In half cycles, by products or by loads. Those of the right factor come from further away, and the loop adds a
      // little.
      const double each = std::max({down * across, down + across, sums_in_flight}) + across / 4.0 + 1;
      const double cost = each * static_cast<double>(divide_up(rows, down) * divide_up(columns, across * lanes));
      if (best.rows != 0 && cost >= least) continue;
      best = {down, across * lanes, 0};
      least = cost;
    }
  }
  return best;
}

}  // namespace cubelet::library
