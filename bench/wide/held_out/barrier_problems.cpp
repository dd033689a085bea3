// The problems of the kernels of this folder with barriers. A result in integers must be exact.
#include <algorithm>
#include <cmath>

#include "../constants.h"
#include "../data.hpp"
#include "constants.h"

namespace wide::problems {

Problem norm_gradient(double scale) {
  const int rows = scaled(1023, scale), n = 1280;
  return in_cubes({matrix(floats(rows * n, -1, 3), n), matrix(floats(rows * n, -1, 1.5), n), floats(n, 0.5, 1.5),
                   floats(2 * rows, 0.8, 1.1), matrix(zeros<float>(rows * n), n)},
                  {rows, n}, {rows * CUBE, 1}, {CUBE, 1}, 1e-6);
}

Problem sinkhorn(double scale) {
  const int count = scaled(63, scale), n = count * SINKHORN_SIDE * SINKHORN_SIDE;
  return in_cubes({floats(n), zeros<float>(n)}, {count, 20}, {count * SINKHORN_SIDE, 1}, {SINKHORN_SIDE, 1}, 2e-6);
}

/// The bins have few digits, so that no sum is rounded.
Problem best_splits(double scale) {
  const int count = scaled(3000, scale), n = count * CUBE;
  const std::vector<int> drawn = numbers<int>(2 * n, 0, 1024);
  const auto value = [&](int i) { return i % 2 == 0 ? (drawn[i] - 512) / 128.0 : (drawn[i] + 1) / 1024.0; };
  return in_cubes({in_pairs(tabulated<float>(2 * n, value)), zeros<float>(2 * count)}, {count}, {n, 1}, {CUBE, 1},
                  1e-6);
}

Problem jacobi_eigenvalues(double scale) {
  const int count = scaled(99, scale), side = ROTATED_SIDE;
  return in_cubes({dominant<float>(count, side, 0), zeros<float>(count * side)}, {count}, {count * side, side / 2},
                  {side, side / 2}, rounding);
}

Problem residual_norm(double scale) {
  const int w = 1026, h = scaled(1023, scale) + 2;
  const int tiles = covering(w, RESIDUAL_WIDTH) / RESIDUAL_WIDTH * covering(h, RESIDUAL_HEIGHT) / RESIDUAL_HEIGHT;
  return in_cubes({matrix(doubles(w * h), w), matrix(doubles(w * h, -1, 1), w), zeros<double>(tiles)}, {w, h}, {w, h},
                  {RESIDUAL_WIDTH, RESIDUAL_HEIGHT}, 1e-14);
}

/// The pixels have few digits, so that the order of the sums does not matter.
Problem radial_profile(double scale) {
  const int w = 900, h = scaled(899, scale), cubes = scaled(63, scale);
  return in_cubes({multiples(w * h, -0.125, 8, 0x1p-6), zeros<float>(2 * PROFILE_RINGS)}, {w, h, cubes},
                  {cubes * PROFILE_RINGS, 1}, {PROFILE_RINGS, 1});
}

/// One pixel in 1000 is marked.
Problem distance_rows(double scale) {
  const int w = 640, h = scaled(479, scale);
  std::vector<int> gaps = numbers<int>(w * h, 0, 1000);
  for (int& gap : gaps) gap = gap == 0 ? 0 : w;
  for (int i = w; i < w * h; ++i) gaps[i] = std::min(gaps[i], gaps[i - w] + 1);
  for (int i = w * (h - 1) - 1; i >= 0; --i) gaps[i] = std::min(gaps[i], gaps[i + w] + 1);
  return in_cubes({matrix(as_data(gaps), w), matrix(zeros<int>(w * h), w)}, {w, h}, {h * CUBE, 1}, {CUBE, 1});
}

Problem intra_modes(double scale) {
  const int w = 640, h = scaled(359, scale, 8), pitch = w + 1;
  const std::vector<double> noise = numbers<double>(pitch * (h + 1), -8, 8);
  const auto pixel = [&](int i) {
    const int x = i % pitch, y = i / pitch;
    return 128 + 55 * std::sin(0.0004 * x * x) + 55 * std::sin(0.0007 * y * y + 0.02 * x) + noise[i];
  };
  return in_cubes({matrix(tabulated<std::uint8_t>(pitch * (h + 1), pixel), pitch), zeros<int>(w * h / 64)}, {w, h},
                  {w, h}, {8, 8});
}

/// Words of zeros under noise. Each layer takes one of every four columns, and each column is in three layers.
Problem ldpc_decode(double scale) {
  const int words = scaled(31, scale), n = words * LDPC_COLUMNS * LDPC_LIFT, edges = LDPC_LAYERS * LDPC_DEGREE;
  const std::vector<int> rotations = numbers<int>(edges, 0, LDPC_LIFT), noise = numbers<int>(2 * n, -14, 14);
  const auto entry = [&](int i) {
    const int layer = i / 2 / LDPC_DEGREE, k = i / 2 % LDPC_DEGREE;
    return i % 2 == 0 ? 4 * k + (layer + k * (layer / 4)) % 4 : rotations[i / 2];
  };
  return in_cubes({tabulated<std::int16_t>(n, [&](int i) { return 14 + noise[2 * i] + noise[2 * i + 1]; }),
                   tabulated<int>(2 * edges, entry), zeros<std::int16_t>(n)},
                  {words, 8}, {words * LDPC_LIFT, 1}, {LDPC_LIFT, 1});
}

Problem fold_rna(double scale) {
  const int count = scaled(127, scale);
  return in_cubes({bytes(count * RNA_LENGTH, 4), zeros<int>(count)}, {count}, {count * RNA_LENGTH, 1}, {RNA_LENGTH, 1});
}

Problem bootstrap_ratios(double scale) {
  const int replicates = scaled(399, scale), n = 10'000;
  return in_cubes({floats(n, 0, 50), multiples(n, 1, 9, 1), zeros<float>(replicates)}, {replicates, n},
                  {replicates * CUBE, 1}, {CUBE, 1}, 1e-6);
}

}  // namespace wide::problems
