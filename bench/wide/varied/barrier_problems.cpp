// The problems of the kernels of this folder with barriers. A result in integers must be exact.
#include <cmath>

#include "../constants.h"
#include "../data.hpp"
#include "constants.h"

namespace wide::problems {
namespace {

/// Towards a patch of the sky. A coordinate has eleven bits, so that no cosine is rounded.
Data directions(int count, double spread) {
  const std::vector<double> drawn = numbers<double>(2 * count, -spread, spread);
  std::vector<float> all;
  for (int i = 0; i < 2 * count; i += 2) {
    for (const double coordinate : {drawn[i], drawn[i + 1], 1.0})
      all.push_back(static_cast<float>(std::round(2048 * coordinate / std::hypot(drawn[i], drawn[i + 1], 1.0)) / 2048));
  }
  return as_data(all);
}

}  // namespace

/// Each bin's angle is a fixed share of the one before.
Problem pair_angles(double scale) {
  const int n = scaled(600, std::sqrt(scale), SKY_TILE) + SKY_TILE;
  std::vector<float> edges;
  for (int k = 0; k < SKY_BINS; ++k) edges.push_back(static_cast<float>(std::cos(2 * std::pow(0.8, k))));
  return {{directions(n, 1), directions(n, 0.9), as_data(edges), zeros<int>(SKY_BINS)},
          {n},
          {n, n / SKY_TILE},
          {SKY_TILE, 1}};
}

Problem radix_split(double scale) {
  const int n = scaled(400'000, scale, KEYS_EACH * SORT_UNITS), shift = 8;
  return {{bytes(4 * n), zeros<int>(n)}, {shift, n}, {n / KEYS_EACH, 1}, {SORT_UNITS, 1}};
}

Problem blocked_gemm(double scale) {
  const int n = 28 * GEMM_UNITS, rows = scaled(380, scale, 4 * GEMM_UNITS);
  return {{matrix(floats(rows * n, -1, 1), n), matrix(floats(n * n), n), matrix(zeros<float>(rows * n), n)},
          {rows, n},
          {n / 4, rows / 4},
          {GEMM_UNITS, GEMM_UNITS},
          rounding};
}

/// The diagonal barely dominates, so that even the last step counts. That magnifies rounding up to a hundred times.
Problem cyclic_solve(double scale) {
  const int n = scaled(200'000, scale, EQUATIONS);
  std::vector<double> lower = numbers<double>(n, -0.495, -0.48), upper = numbers<double>(n, -0.495, -0.47);
  for (int first = 0; first < n; first += EQUATIONS) lower[first] = upper[first + EQUATIONS - 1] = 0;
  return {{as_data(lower), as_data(upper), doubles(n, -1, 1), zeros<double>(n)}, {n}, {n, 1}, {EQUATIONS, 1}, 1e-13};
}

Problem attention(double scale) {
  const int tokens = 4 * QUERY_TILE, heads = scaled(10, scale) + 1, n = heads * tokens * HEAD_SIZE;
  return {{floats(n, -1, 1), floats(n, -0.8, 0.8), floats(n, -2, 2), zeros<float>(n)},
          {tokens, heads},
          {tokens, heads},
          {QUERY_TILE, 1},
          rounding};
}

Problem int4_matvec(double scale) {
  const int n = 4096, rows = scaled(760, scale, CUBE / ROW_UNITS);
  return {{bytes(rows * n / 2), halves(rows * n / SCALE_GROUP, 0.01, 0.1), floats(n, -1, 1), zeros<float>(rows)},
          {n, rows},
          {ROW_UNITS, rows},
          {ROW_UNITS, CUBE / ROW_UNITS},
          rounding};
}

/// The boxes lie on whole pixels, so that no area is rounded.
Problem overlaps(double scale) {
  const int n = scaled(2400, std::sqrt(scale), MASK_BITS), words = n / MASK_BITS;
  const std::vector<int> corners = numbers<int>(2 * n, 0, 400), sizes = numbers<int>(2 * n, 50, 250);
  std::vector<float> boxes;
  for (int i = 0; i < 2 * n; i += 2) {
    for (const int edge : {corners[i], corners[i + 1], corners[i] + sizes[i], corners[i + 1] + sizes[i + 1]})
      boxes.push_back(static_cast<float>(edge));
  }
  return {{as_data(boxes), zeros<int>(2 * n * words)}, {n}, {n, words}, {MASK_BITS, 1}};
}

/// The symbols are noise, so that every cost counts. A real signal takes the same steps.
Problem viterbi(double scale) {
  const int frames = scaled(200, scale);
  return {{bytes(2 * frames * FRAME_BITS), zeros<std::uint8_t>(frames * FRAME_BITS)},
          {frames},
          {frames * STATES, 1},
          {STATES, 1}};
}

/// Blots with ragged edges.
Problem label_tiles(double scale) {
  const int w = 30 * LABEL_TILE, h = scaled(230, scale, LABEL_TILE);
  std::vector<std::uint8_t> colours;
  for (const double noise : numbers<double>(w * h, -0.3, 0.3)) {
    const int i = static_cast<int>(colours.size()), x = i % w, y = i / w;
    colours.push_back(std::sin(x / 4.0) * std::sin(y / 3.0 + x / 20.0) > noise);
  }
  return {{as_data(colours), zeros<int>(w * h)}, {w, h}, {w, h}, {LABEL_TILE, LABEL_TILE}};
}

}  // namespace wide::problems
