#include <algorithm>

#include "../constants.h"
#include "../data.hpp"
#include "constants.h"

namespace wide::problems {

Problem hotspot(double scale) {
  const int w = 3000, h = scaled(2000, scale);
  return {{floats(w * h, 60, 90), floats(w * h), zeros<float>(w * h)}, {w, h}, {w, h}, {}, rounding};
}

Problem grey(double scale) {
  const int n = scaled(16'000'000, scale);
  return {{bytes(3 * n), zeros<std::uint8_t>(n)}, {n}, {n, 1}};
}

Problem stencil3d(double scale) {
  const int side = 250, depth = scaled(128, scale) + 2, n = side * side * depth;
  return {{floats(n), zeros<float>(n)}, {side, side, depth}, {side, side}, {}, rounding};
}

Problem grid_stride(double scale) {
  const int n = scaled(12'000'000, scale);
  return {{floats(n), floats(n, 1, 2), zeros<float>(n)}, {n}, {128 * CUBE, 1}, {CUBE, 1}, rounding};
}

Problem matvec(double scale) {
  const int rows = scaled(4000, scale), n = 2000;
  return {{floats(rows * n), floats(n), zeros<float>(rows)}, {rows, n}, {rows, 1}, {}, rounding};
}

Problem sepia(double scale) {
  const int w = 3000, h = scaled(2000, scale);
  return {{bytes(3 * w * h), zeros<std::uint8_t>(3 * w * h)}, {w, h}, {w, h}, {}, 1.01 / 255};
}

Problem transpose(double scale) {
  const int w = 3008, h = scaled(2000, scale, TILE);
  return {{floats(w * h), zeros<float>(w * h)}, {w, h}, {w, h / TILE * TILE_ROWS}, {TILE, TILE_ROWS}};
}

Problem histogram(double scale) {
  const int n = scaled(16'000'000, scale);
  return {{bytes(n), zeros<int>(CUBE)}, {n}, {128 * CUBE, 1}, {CUBE, 1}};
}

Problem pathfinder(double scale) {
  const int n = scaled(500'000, scale), useful = CUBE - 2 * PATH_STEPS;
  return {{integers((PATH_STEPS + 1) * n, 10), zeros<int>(n)}, {n}, {(n + useful - 1) / useful * CUBE, 1}, {CUBE, 1}};
}

Problem scan(double scale) {
  const int n = scaled(4'000'000, scale, CUBE);
  return {{integers(n, 100), zeros<int>(n)}, {n}, {n, 1}, {CUBE, 1}};
}

Problem bitonic(double scale) {
  const int n = scaled(500'000, scale, CUBE);
  return {{floats(n), zeros<float>(n)}, {n}, {n, 1}, {CUBE, 1}};
}

Problem kmeans(double scale) {
  const int n = scaled(200'000, scale), features = 16, clusters = 20;
  return {
      {floats(n * features), floats(clusters * features), zeros<int>(n)}, {n, features, clusters}, {n, 1}, {}, 0, 1e-4};
}

/// Rows of 4 to 27 entries, near the diagonal.
Problem spmv(double scale) {
  const int rows = scaled(250'000, scale);
  std::vector<int> starts = {0};
  for (const int length : numbers<int>(rows, 4, 28)) starts.push_back(starts.back() + length);
  std::vector<int> columns = numbers<int>(starts.back(), 0, 4000);
  for (int row = 0; row < rows; ++row) {
    for (int k = starts[row]; k < starts[row + 1]; ++k) columns[k] = (columns[k] + row) % rows;
  }
  return {{as_data(starts), as_data(columns), floats(starts.back()), floats(rows), zeros<float>(rows)},
          {rows},
          {rows, 1},
          {},
          rounding};
}

Problem black_scholes(double scale) {
  const int n = scaled(2'000'000, scale);
  return {{floats(n, 5, 30), floats(n, 1, 100), floats(n, 0.25, 10), zeros<float>(n)}, {n}, {n, 1}, {}, rounding};
}

Problem monte_carlo(double scale) {
  const int n = scaled(20'000, scale), samples = 500;
  return {{zeros<int>(n)}, {n, samples}, {n, 1}, {}, 0, 1e-2};
}

Problem ray_march(double scale) {
  const int w = 640, h = scaled(480, scale);
  return {{zeros<float>(w * h)}, {w, h}, {w, h}, {}, 1e-3, 1e-2};
}

Problem div_mod(double scale) {
  const int images = scaled(7, scale), channels = 48, h = 110, w = 110, n = images * channels * h * w;
  return {{floats(images * channels * (h - 2) * (w - 2)), floats(channels), zeros<float>(n)},
          {n, channels, h, w},
          {n, 1},
          {},
          rounding};
}

Problem blur_rows(double scale) {
  const int w = 11 * CUBE, h = scaled(1500, scale);
  return {{floats(w * h), floats(2 * RADIUS + 1), zeros<float>(w * h)}, {w, h}, {w, h}, {CUBE, 1}, rounding};
}

Problem gemm(double scale) {
  const int rows = scaled(500, scale), n = 500;
  return {{floats(rows * n), floats(n * n), zeros<float>(rows * n)}, {rows, n}, {n, rows}, {}, rounding};
}

Problem column_spread(double scale) {
  const int rows = scaled(2000, scale) + 1, n = 4000;
  return {{floats(rows * n), zeros<float>(n)}, {rows, n}, {n, 1}, {}, rounding};
}

Problem binary_search(double scale) {
  const int n = scaled(500'000, scale), size = 50'000;
  std::vector<float> table = numbers<float>(size, 0, 1);
  std::ranges::sort(table);
  return {{as_data(table), floats(n), zeros<int>(n)}, {n, size}, {n, 1}};
}

Problem srad(double scale) {
  const int w = 2000, h = scaled(2000, scale);
  return {{floats(w * h, 1, 2), zeros<float>(w * h)}, {w, h}, {w, h}, {}, 1e-4};
}

Problem life(double scale) {
  const int w = 4000, h = scaled(3000, scale);
  return {{bytes(w * h, 2), zeros<std::uint8_t>(w * h)}, {w, h}, {w, h}};
}

Problem softmax(double scale) {
  const int rows = scaled(2000, scale), n = 2000;
  return {{floats(rows * n, -5, 5), zeros<float>(rows * n)}, {rows, n}, {rows * CUBE, 1}, {CUBE, 1}, rounding};
}

}  // namespace wide::problems
