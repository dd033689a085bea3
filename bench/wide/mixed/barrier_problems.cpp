// The problems of the kernels of this folder with barriers. A result in integers must be exact.
#include <cmath>
#include <utility>

#include "../constants.h"
#include "../data.hpp"
#include "constants.h"

namespace wide::problems {
namespace {

/// With a unit for each pixel, in square cubes.
Problem in_tiles(std::vector<Data> buffers, int w, int h, double tolerance) {
  return in_cubes(std::move(buffers), {w, h}, {w, h}, {TILE_SIDE, TILE_SIDE}, tolerance);
}

}  // namespace

/// About half of the rows have a tie for the highest.
Problem arg_max(double scale) {
  const int rows = scaled(96, scale) + 3, n = 50257;
  return {{matrix(multiples(rows * n, -16, 16, 0x1p-10), n), zeros<int>(rows)}, {rows, n}, {rows * CUBE, 1}, {CUBE, 1}};
}

Problem chamfer(double scale) {
  const int n = scaled(5000, scale), m = 2500;
  return {{floats(3 * n), floats(3 * m), zeros<float>(n)}, {n, m}, {covering(n, CUBE), 1}, {CUBE, 1}, 1e-6};
}

Problem selective_scan(double scale) {
  const int rows = scaled(383, scale), n = 2048;
  return {{matrix(floats(rows * n, -1, 1), n), matrix(floats(rows * n, 0.001, 0.1), n), floats(rows, 0.3, 4),
           matrix(zeros<float>(rows * n), n)},
          {rows, n},
          {rows * SCAN_UNITS, 1},
          {SCAN_UNITS, 1},
          rounding};
}

Problem ctc_loss(double scale) {
  const int n = scaled(63, scale), frames = 120, letters = 29, longest = CTC_STATES / 2;
  return {{floats(n * frames * letters, -6, -1), matrix(as_data(numbers<int>(n * longest, 1, letters)), longest),
           as_data(numbers<int>(n, 15, longest)), zeros<float>(n)},
          {frames, letters, n},
          {n * CTC_STATES, 1},
          {CTC_STATES, 1},
          rounding};
}

Problem code_search(double scale) {
  const int n = scaled(250'000, scale);
  return {{floats(CODE_PARTS * PART_SIZE), floats(CODE_PARTS * 256 * PART_SIZE),
           matrix(bytes(n * CODE_PARTS), CODE_PARTS), zeros<float>(n)},
          {n},
          {covering(n, LIST_LENGTH) / LIST_LENGTH * CUBE, 1},
          {CUBE, 1},
          rounding};
}

Problem moments(double scale) {
  const int rows = scaled(1023, scale), n = 56 * 56;
  return {{matrix(floats(rows * n, -1, 3), n), zeros<float>(2 * rows)}, {rows, n}, {rows * CUBE, 1}, {CUBE, 1}, 2e-6};
}

Problem gram_schmidt(double scale) {
  const int count = scaled(127, scale), n = count * BASIS_ROWS * BASIS_COLUMNS;
  return {{floats(n, -1, 1), zeros<float>(n)}, {n}, {count * BASIS_COLUMNS, 1}, {BASIS_COLUMNS, 1}, rounding};
}

Problem conjugate(double scale) {
  const int count = scaled(127, scale), n = count * UNKNOWNS;
  return {
      {dominant<double>(count, UNKNOWNS, 20), doubles(n, -1, 1), zeros<double>(n)}, {n}, {n, 1}, {UNKNOWNS, 1}, 1e-11};
}

Problem two_opt(double scale) {
  const int n = scaled(199, scale);
  const std::vector<int> drawn = numbers<int>(n * CITIES, 0, 1 << 24);
  std::vector<int> tours(n * CITIES);
  for (int i = 0; i < n * CITIES; ++i) {
    tours[i] = i % CITIES;
    std::swap(tours[i], tours[i - drawn[i] % (i % CITIES + 1)]);
  }
  return {{in_pairs(floats(2 * CITIES, 0, 1000)), as_data(tours), zeros<float>(n)},
          {n},
          {n * CITIES, 1},
          {CITIES, 1},
          2e-6};
}

/// The 95th percentile of positive floats, which are ordered as their bits are.
Problem quantile(double scale) {
  const int rows = scaled(127, scale), n = 10'000;
  const std::vector<float> drawn = numbers<float>(rows * n, -8, 8);
  return {{matrix(tabulated<float>(rows * n, [&](int i) { return std::exp(drawn[i]); }), n), zeros<int>(rows)},
          {n * 95 / 100, rows, n},
          {rows * 256, 1},
          {256, 1}};
}

/// There are 300 keys, scattered over a wide range, and some are much commoner than others.
Problem group_by(double scale) {
  const int n = scaled(500'000, scale), end = 100'000;
  const std::vector<int> used = numbers<int>(300, 1, end);
  const std::vector<double> drawn = numbers<double>(n, 0, 1);
  return {{tabulated<int>(n, [&](int i) { return used[static_cast<int>(300 * drawn[i] * drawn[i])]; }),
           integers(n, 100), zeros<int>(end)},
          {n},
          {scaled(31, scale) * CUBE, 1},
          {CUBE, 1}};
}

/// The 256th power of 62 is -1.
Problem ntt(double scale) {
  const int n = scaled(1500, scale) * DEGREE;
  const auto root = [](int k) {
    int power = 1;
    for (int bit = DEGREE / 2, factor = 62; bit > 0; bit /= 2, factor = factor * factor % MODULUS) {
      if ((k & bit) != 0) power = power * factor % MODULUS;
    }
    return power;
  };
  return {{as_data(numbers<std::uint16_t>(n, 0, MODULUS)), tabulated<int>(DEGREE, root), zeros<std::uint16_t>(n)},
          {n},
          {n / 2, 1},
          {DEGREE / 2, 1}};
}

Problem knapsack(double scale) {
  const int n = scaled(99, scale), items = 75;
  return {{matrix(as_data(numbers<int>(n * items, 1, 120)), items), matrix(integers(n * items, 500), items),
           matrix(zeros<int>(n * CAPACITIES), CAPACITIES)},
          {items, n},
          {n * CUBE, 1},
          {CUBE, 1}};
}

Problem harris(double scale) {
  const int w = 1000, h = scaled(750, scale);
  return in_tiles({matrix(floats(w * h), w), matrix(zeros<float>(w * h), w)}, w, h, rounding);
}

Problem denoise(double scale) {
  const int w = 250, h = scaled(180, scale);
  return in_tiles({matrix(floats(w * h), w), matrix(zeros<float>(w * h), w)}, w, h, rounding);
}

/// One cell in a hundred is a source.
Problem travel_times(double scale) {
  const int w = 640, h = scaled(479, scale, TILE_SIDE);
  const std::vector<float> drawn = numbers<float>(w * h, 0, 100);
  return in_tiles({matrix(tabulated<float>(w * h, [&](int i) { return drawn[i] < 1 ? drawn[i] : 50; }), w),
                   matrix(floats(w * h, 0.5, 2), w), matrix(zeros<float>(w * h), w)},
                  w, h, 2e-6);
}

Problem mipmaps(double scale) {
  const int w = 1024, h = scaled(1023, scale, TILE_SIDE);
  return in_tiles({matrix(floats(4 * w * h), 2 * w), zeros<float>(w * h / 256 * (256 + 64 + 16 + 4 + 1))}, w, h, 1e-6);
}

Problem lifting(double scale) {
  const int w = 1280, h = scaled(1023, scale, 2 * TILE_SIDE);
  return {
      {matrix(bytes(w * h), w), matrix(zeros<std::int16_t>(w * h), w)}, {w, h}, {w / 2, h / 2}, {TILE_SIDE, TILE_SIDE}};
}

Problem gradient_bins(double scale) {
  const int w = 640, h = scaled(479, scale, CELL_SIDE);
  return {{matrix(bytes(w * h), w), zeros<float>(w / CELL_SIDE * (h / CELL_SIDE) * BEARINGS)},
          {w, h},
          {w, h},
          {CELL_SIDE, CELL_SIDE},
          rounding};
}

/// Hamming's window.
Problem autocorrelate(double scale) {
  const int n = scaled(299, scale);
  const auto window = [](int k) {
    return 0.54 - 0.46 * std::cos(TWO_PI * static_cast<double>(k) / (FRAME_LENGTH - 1));
  };
  return {{as_data(numbers<std::int16_t>((n + 1) * (FRAME_LENGTH / 2), -6000, 9000)),
           tabulated<float>(FRAME_LENGTH, window), zeros<float>(n * LAGS)},
          {n},
          {n * LAGS, 1},
          {LAGS, 1},
          rounding};
}

}  // namespace wide::problems
