// The problems of the kernels of this folder with barriers. A result in integers must be exact, but for ties.
#include <algorithm>
#include <cmath>

#include "../constants.h"
#include "../data.hpp"
#include "constants.h"

namespace wide::problems {

/// The rounding of the gain may decide a value that lies half way between two codes.
Problem quantise_rows(double scale) {
  const int rows = scaled(1500, scale), n = 2048;
  return in_cubes({matrix(floats(rows * n, -3, 3), n), matrix(zeros<std::uint8_t>(rows * (n + 4)), n + 4)}, {rows, n},
                  {rows * CUBE, 1}, {CUBE, 1}, 0, 5e-5);
}

/// The weights have few digits, so that no sum is rounded.
Problem sample_tokens(double scale) {
  const int rows = scaled(255, scale), n = 8000;
  return in_cubes({matrix(multiples(rows * n, 0, 1, 0x1p-10), n), floats(rows, 0, 0.999), zeros<int>(rows)}, {rows, n},
                  {rows * CUBE, 1}, {CUBE, 1});
}

Problem logistic_gradient(double scale) {
  const int batches = scaled(250, scale), n = batches * LOGISTIC_SAMPLES;
  return in_cubes(
      {matrix(floats(n * LOGISTIC_FEATURES, -1, 1), LOGISTIC_FEATURES), bytes(n, 2),
       floats(LOGISTIC_FEATURES, -0.5, 0.5), matrix(zeros<float>(batches * LOGISTIC_FEATURES), LOGISTIC_FEATURES)},
      {batches}, {n, 1}, {LOGISTIC_SAMPLES, 1}, 1e-6);
}

/// The corners are whole numbers, so that no area is rounded.
Problem suppress_boxes(double scale) {
  const int lists = scaled(39, scale), n = lists * CUBE;
  const std::vector<int> places = numbers<int>(2 * n, 0, 200), sizes = numbers<int>(2 * n, 60, 140);
  const auto coordinate = [&](int i) { return places[i / 4 * 2 + i % 2] + i % 4 / 2 * sizes[i / 4 * 2 + i % 2]; };
  return in_cubes({in_fours(tabulated<float>(4 * n, coordinate)), zeros<std::uint8_t>(n)}, {lists}, {n, 1}, {CUBE, 1});
}

/// The diagonals are heavy, so no pivoting is needed.
Problem gauss_jordan(double scale) {
  const int count = scaled(2000, scale), n = count * JORDAN_SIDE * JORDAN_SIDE;
  const std::vector<float> drawn = numbers<float>(n, -1, 1);
  const auto element = [&](int i) { return drawn[i] + (i / JORDAN_SIDE % JORDAN_SIDE == i % JORDAN_SIDE ? 8.0 : 0.0); };
  return in_cubes({tabulated<float>(n, element), zeros<float>(n)}, {count}, {count * JORDAN_SIDE, JORDAN_SIDE},
                  {JORDAN_SIDE, JORDAN_SIDE}, 1e-6);
}

Problem pencil_derivative(double scale) {
  const int w = 5 * PENCILS, planes = scaled(127, scale), n = planes * PENCIL_LENGTH * w;
  return in_cubes({matrix(floats(n, -1, 1), w), matrix(zeros<float>(n), w)}, {w, planes}, {w, planes * PENCIL_ROWS},
                  {PENCILS, PENCIL_ROWS}, 5e-7);
}

/// Waves, under noise that grows from left to right.
Problem cooccurrence(double scale) {
  const int across = 25, down = scaled(15, scale), w = across * TEXTURE_PATCH, h = down * TEXTURE_PATCH;
  const std::vector<double> noise = numbers<double>(w * h, -60, 60);
  const auto pixel = [&](int i) {
    const int x = i % w, y = i / w;
    return 128 + 60 * std::sin(0.07 * x + 0.11 * y) + noise[i] * x / w;
  };
  return in_cubes({matrix(tabulated<std::uint8_t>(w * h, pixel), w), zeros<float>(2 * across * down)}, {w, h},
                  {across * TEXTURE_LEVELS, down * TEXTURE_LEVELS}, {TEXTURE_LEVELS, TEXTURE_LEVELS}, 1e-6);
}

/// A pattern with corners everywhere moves by up to a pixel. A window is given by its first pixel.
Problem track_features(double scale) {
  const int n = scaled(1200, scale), w = 640, h = scaled(440, scale) + 39, margin = 16;
  const auto frame = [&](double time) {
    return tabulated<float>(w * h, [&](int i) {
      const int row = i / w;
      const double x = i % w - time * std::sin(0.01 * row + 1), y = row - time * std::cos(0.013 * (i % w));
      return std::sin(0.55 * x + 0.1 * y) + std::sin(0.6 * y - 0.15 * x);
    });
  };
  const std::vector<int> xs = numbers<int>(n, margin, w - margin), ys = numbers<int>(n, margin, h - margin);
  return in_cubes(
      {frame(0), frame(1), tabulated<int>(n, [&](int i) { return ys[i] * w + xs[i]; }), zeros<float>(2 * n)}, {n, w},
      {n * TRACKED_PIXELS, 1}, {TRACKED_PIXELS, 1}, 1e-6);
}

Problem aggregate_costs(double scale) {
  const int w = 320, h = scaled(59, scale), n = w * h * PATH_DISPARITIES;
  return in_cubes({bytes(n, 64), zeros<std::uint16_t>(n)}, {w, h}, {h * PATH_DISPARITIES, 1}, {PATH_DISPARITIES, 1});
}

Problem min_plus(double scale) {
  const int n = scaled(1600, std::sqrt(scale), PATHS_TILE);
  return in_cubes({integers(n * n, 1000), zeros<int>(n * n)}, {n, n / PATHS_TILE / 2}, {n, n},
                  {PATHS_TILE, PATHS_TILE});
}

/// The keys fill whole tiles.
Problem merge_path(double scale) {
  const int tiles = scaled(400, scale), n = tiles * MERGE_TILE, a_total = n / 5 * 3;
  std::vector<int> first = numbers<int>(a_total, 0, 1 << 22), second = numbers<int>(n - a_total, 0, 1 << 22);
  std::ranges::sort(first);
  std::ranges::sort(second);
  return in_cubes({as_data(first), as_data(second), zeros<int>(n)}, {a_total, n - a_total}, {tiles * MERGE_UNITS, 1},
                  {MERGE_UNITS, 1});
}

/// A run has six values on average.
Problem encode_runs(double scale) {
  const int blocks = scaled(1200, scale), n = blocks * CUBE;
  std::vector<int> values = numbers<int>(n, 0, 600);
  for (int i = 1; i < n; ++i) {
    if (values[i] >= 100) values[i] = values[i - 1];
  }
  return in_cubes({as_data(values), matrix(zeros<int>(blocks * (2 * CUBE + 1)), 2 * CUBE + 1)}, {blocks}, {n, 1},
                  {CUBE, 1});
}

}  // namespace wide::problems
