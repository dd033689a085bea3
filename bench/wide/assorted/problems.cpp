// The problems of the kernels of kernels.hpp. A result in integers must be exact.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "../constants.h"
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

Problem alpha_blend(double scale) {
  const int n = scaled(4'000'000, scale);
  return {{bytes(4 * n), bytes(4 * n, 250), zeros<int>(n)}, {n}, {n, 1}};
}

/// The values span twelve stops, and some lie on each part of the curve.
Problem tone_map(double scale) {
  const int w = 960, h = scaled(540, scale) + 1;
  const std::vector<float> stops = numbers<float>(3 * w * h, -9, 3);
  return {{tabulated<float>(3 * w * h, [&](int i) { return std::exp2(stops[i]); }), zeros<float>(3 * w * h)},
          {w, h},
          {w, h},
          {},
          rounding};
}

/// A middle pass: half of the pixels know a seed, which is up to 64 away on each axis.
Problem jump_flood(double scale) {
  const int w = 1920, h = scaled(1080, scale) + 1, jump = 16;
  const std::vector<int> drawn = numbers<int>(w * h, 0, 2 * 128 * 128);
  const auto seed = [&](int i) {
    const int x = std::clamp(i % w + drawn[i] % 128 - 64, 0, w - 1),
              y = std::clamp(i / w + drawn[i] / 128 - 64, 0, h - 1);
    return drawn[i] < 128 * 128 ? y << 16 | x : -1;
  };
  return {{matrix(tabulated<int>(w * h, seed), w), matrix(zeros<int>(w * h), w)}, {jump, w, h}, {w, h}};
}

/// A position near 720 is rounded by up to 6e-5, and noise rises by up to its whole range from pixel to pixel.
Problem bicubic(double scale) {
  const int out_w = 1920, out_h = scaled(1080, scale, 8), w = out_w * 3 / 8, h = out_h * 3 / 8;
  return {{matrix(floats(w * h), w), matrix(zeros<float>(out_w * out_h), out_w)},
          {w, h, out_w, out_h},
          {out_w, out_h},
          {},
          2e-4};
}

/// Each result is a few operations on numbers below 1.
Problem spectrum_product(double scale) {
  const int length = 4096, n = scaled(3'000'000, scale, length);
  return {{in_pairs(floats(2 * n, -1, 1)), in_pairs(floats(2 * n, -0.9, 0.9)), in_pairs(zeros<float>(2 * n))},
          {n, length},
          {n, 1},
          {},
          1e-6};
}

/// The random numbers have eight bits, so that none lies within rounding of a flip's odds.
Problem ising(double scale) {
  const int w = 1024, h = scaled(2047, scale, 2);
  const std::vector<int> drawn = numbers<int>(2 * w * h, 0, 4);
  const auto spins = [&](int first) {
    return tabulated<std::int8_t>(w * h, [&](int i) { return drawn[first + i] == 0 ? -1 : 1; });
  };
  return {{spins(0), spins(w * h), multiples(w * h, 0, 1, 0x1p-8), zeros<std::int8_t>(w * h)}, {w, h}, {w * h, 1}};
}

/// The numbers have ten bits after the point, so that nothing is rounded.
Problem bounce(double scale) {
  const int n = scaled(900'000, scale);
  const std::vector<int> drawn = numbers<int>(4 * n, -4096, 4096);
  return {{in_fours(multiples(4 * n, -1, 1, 0x1p-10)),
           in_fours(tabulated<float>(4 * n, [&](int i) { return i % 4 == 3 ? 0 : drawn[i] / 1024.0; })),
           in_fours(zeros<float>(8 * n))},
          {n},
          {n, 1}};
}

/// From 1 to 30 years, in halves. The error is the price's rounding over its slope, since the last step is tiny.
Problem bond_yield(double scale) {
  const int n = scaled(40'000, scale, 32);
  return {{doubles(n, 85, 110), doubles(n, 0.5, 4), as_data(numbers<int>(n, 2, 61)), zeros<double>(n)},
          {n},
          {n, 1},
          {},
          1e-13};
}

Problem asian_option(double scale) {
  const int paths = scaled(24'000, scale), steps = 52;
  return {{as_data(std::vector{100.0f, 95.0f}), zeros<float>(paths)}, {paths, steps}, {paths, 1}, {}, rounding};
}

Problem unpack_column(double scale) {
  const int n = scaled(4'000'000, scale, 32), bits = 11;
  return {{bytes(n / 8 * bits + 4), integers(1 << bits, 1'000'000), zeros<int>(n)}, {n, bits}, {n, 1}};
}

/// There are eight letters, so that many match.
Problem edit_distance(double scale) {
  const int n = scaled(100'000, scale, 32), letters = 12;
  return {{matrix(bytes(n * NAME_LENGTH, 8), NAME_LENGTH), as_data(numbers<int>(n, 4, NAME_LENGTH + 1)),
           bytes(letters, 8), zeros<int>(n)},
          {n, letters},
          {n, 1}};
}

/// A node has 4 to 40 neighbours, among the 200 nodes around it.
Problem common_friends(double scale) {
  const int nodes = scaled(3000, scale) + 200, reach = 200;
  const std::vector<int> degrees = numbers<int>(nodes, 4, 41), drawn = numbers<int>(nodes * reach, 0, reach);
  std::vector<int> starts = {0}, sources, targets;
  for (int node = 0; node < nodes; ++node) {
    for (int k = 0; k < reach; ++k) {
      if (drawn[node * reach + k] >= degrees[node]) continue;
      sources.push_back(node);
      targets.push_back(std::clamp(node - reach / 2, 0, nodes - reach) + k);
    }
    starts.push_back(static_cast<int>(targets.size()));
  }
  const int edges = starts.back();
  return {{as_data(starts), as_data(sources), as_data(targets), zeros<int>(edges)}, {edges}, {edges, 1}};
}

/// A ragged island. Coordinates are whole numbers below 2000, so that no product is rounded.
Problem in_polygon(double scale) {
  const int n = scaled(200'000, scale, 32), sides = 100;
  const std::vector<double> radii = numbers<double>(sides, 600, 1000);
  const auto corner = [&](int i) {
    const int k = i / 2 % sides;
    const double angle = double{TWO_PI} * k / sides;
    return std::round(1000 + radii[k] * (i % 2 == 0 ? std::cos(angle) : std::sin(angle)));
  };
  return {{multiples(n, 0, 2000, 1), multiples(n, 0, 1999, 1), tabulated<float>(2 * sides + 2, corner),
           zeros<std::uint8_t>(n)},
          {n, sides},
          {n, 1}};
}

}  // namespace wide::problems
