// The problems of the kernels of kernels.hpp. A result in integers must be exact.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "../data.hpp"
#include "constants.h"

namespace wide::problems {
namespace {

/// Adds a tree and gives its root. Below the third level, one node in five is a leaf, and all are at the eighth.
int grow(std::vector<Decision>& nodes, const std::vector<float>& drawn, int features, int level) {
  const int own = static_cast<int>(nodes.size());
  nodes.push_back({-1, drawn[3 * own], own, own});
  if (level == 8 || (level > 3 && drawn[3 * own + 1] < 0.2)) return own;
  const int left = grow(nodes, drawn, features, level + 1), right = grow(nodes, drawn, features, level + 1);
  nodes[own] = {static_cast<int>(drawn[3 * own + 2] * static_cast<float>(features)), drawn[3 * own], left, right};
  return own;
}

}  // namespace

/// Each result is two operations on numbers below 1.
Problem eliminate(double scale) {
  const int n = scaled(2400, std::sqrt(scale)), pivot = n / 10;
  return {{matrix(floats(n * n, -1, 1), n), floats(n, -1, 1), matrix(zeros<float>(n * n), n)},
          {pivot, n},
          {n - pivot, n - pivot - 1},
          {},
          1e-6};
}

/// The draws are evenly spaced, as in systematic resampling.
Problem roulette(double scale) {
  const int n = scaled(10'000, std::sqrt(scale), 32);
  std::vector<double> running = numbers<double>(n, 0, 1);
  std::partial_sum(running.begin(), running.end(), running.begin());
  return {{tabulated<float>(n, [&](int i) { return running[i] / running.back(); }),
           tabulated<float>(n, [=](int i) { return (i + 0.3) / n; }), floats(n, 0, 640), floats(n, 0, 480),
           zeros<float>(2 * n)},
          {n},
          {n, 1}};
}

Problem covariance(double scale) {
  const int n = scaled(400, std::sqrt(scale)), rows = 400;
  return {{floats(rows * n, -1, 1), zeros<float>(n * n)}, {rows, n}, {n, 1}, {}, rounding};
}

/// A shaken crystal, in which an atom lists the 5 by 5 by 5 around it. A coordinate has eight bits after the point, so
/// that no distance near the cut-off is rounded.
Problem lennard_jones(double scale) {
  const int side = scaled(20, std::cbrt(scale)) + 4, n = side * side * side, count = 124;
  const std::vector<int> shakes = numbers<int>(4 * n, 0, 48);
  const auto coordinate = [&](int i) {
    const int atom = i / 4, cell[] = {atom % side, atom / side % side, atom / side / side, 0};
    return (280 * cell[i % 4] + shakes[i]) / 256.0;
  };
  const auto neighbour = [&](int i) {
    const int k = i / n + (i / n >= count / 2);
    return (i + n + ((k / 25 - 2) * side + k / 5 % 5 - 2) * side + k % 5 - 2) % n;
  };
  return {{in_fours(tabulated<float>(4 * n, coordinate)), tabulated<int>(count * n, neighbour),
           in_fours(zeros<float>(4 * n))},
          {n, count},
          {n, 1},
          {},
          rounding};
}

/// The noise is weak enough that most results are below 255.
Problem sobel(double scale) {
  const int w = 5120, h = scaled(2880, scale) + 1;
  return {{bytes(w * h, 100), zeros<std::uint8_t>(w * h)}, {w, h}, {w, h}};
}

/// The volume and the table are noise, so that every corner counts.
Problem voxel_cases(double scale) {
  const int bits = 7, depth = scaled(255, scale) + 1, n = depth << 2 * bits;
  return {{bytes(n), integers(256, 16), zeros<int>(n)}, {bits, depth}, {n, 1}};
}

/// Any directions take the same steps.
Problem sobol(double scale) {
  const int n = scaled(50'000, scale), dimensions = 64;
  return {{bytes(4 * 32 * dimensions), zeros<float>(n * dimensions)}, {n, dimensions}, {n, dimensions}};
}

/// A row of balls on the ground. Rounding decides whether a few rays graze one.
Problem occlusion(double scale) {
  const int w = scaled(240, std::sqrt(scale)), h = scaled(180, std::sqrt(scale)), count = 5;
  std::vector<float> balls;
  for (const float place : {-2.0f, -1.0f, 0.0f, 1.0f, 2.0f}) {
    const float radius = 0.3f + 0.05f * place;
    balls.insert(balls.end(), {0.55f * place, GROUND + radius, -2.5f - 0.2f * place * place, radius});
  }
  return {{as_data(balls), zeros<float>(w * h)}, {w, h, count}, {w, h}, {}, 1e-6, 2e-3};
}

/// A bag has up to 40 words.
Problem embedding_bag(double scale) {
  const int bags = scaled(12'000, scale) + 1, features = 128, words = scaled(30'000, scale);
  const std::vector<float> table = numbers<float>(words * features, -1, 1);
  std::vector<int> starts = numbers<int>(bags + 1, 0, 41);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  const auto upper_half = [&](int i) { return std::bit_cast<std::uint32_t>(table[i]) >> 16; };
  return {{matrix(tabulated<std::uint16_t>(words * features, upper_half), features), as_data(starts),
           integers(starts.back(), words), matrix(zeros<float>(bags * features), features)},
          {features, bags},
          {features, bags},
          {},
          1e-6};
}

Problem im2col(double scale) {
  const int side = 56, channels = scaled(383, scale), window = 3, n = channels * side * side;
  return {{floats(n, -1, 1), zeros<float>(n * window * window)}, {side, channels, window}, {n, 1}};
}

/// Each result is a few operations on numbers near 1.
Problem batch_norm(double scale) {
  const int area = 28 * 28, channels = 128, n = scaled(4'800'000, scale, area * channels);
  return {{floats(n, -1, 3), floats(n, -1, 1), floats(4 * channels, 0.5, 1.5), zeros<float>(n)},
          {area, channels, n},
          {n, 1},
          {},
          2e-6};
}

Problem lstm_cell(double scale) {
  const int n = 1024, rows = scaled(767, scale) + 1;
  return {{matrix(floats(4 * rows * n, -4, 4), 4 * n), floats(4 * n, -1, 1), matrix(floats(rows * n, -2, 2), n),
           matrix(zeros<float>(2 * rows * n), 2 * n)},
          {n, rows},
          {n, rows},
          {},
          rounding};
}

Problem dropout(double scale) {
  const int n = scaled(800'000, scale, 32), seed = 12'345;
  return {{in_fours(floats(4 * n, -1, 1)), in_fours(zeros<float>(4 * n))}, {n, seed}, {n, 1}};
}

Problem forest(double scale) {
  const int rows = scaled(4000, scale, 8), features = 28, trees = 50;
  const std::vector<float> drawn = numbers<float>(3 * 512 * trees, 0, 1);
  std::vector<Decision> nodes;
  const Data roots = tabulated<int>(trees, [&](int /*tree*/) { return grow(nodes, drawn, features, 0); });
  return {{as_data(nodes), roots, matrix(floats(rows * features), features), zeros<float>(rows)},
          {rows, features, trees},
          {rows, 1},
          {},
          rounding};
}

}  // namespace wide::problems
