// A result in integers must be exact. `rounding` allows for a float's sum of some hundred terms in another order.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "../constants.h"
#include "../data.hpp"
#include "constants.h"

namespace wide::problems {
namespace {

using Point = std::array<float, 3>;

struct Triangle {
  Point corner, a, b;
};

/// Adds the node for these triangles and all below it, halving along each axis in turn.
void add_nodes(std::vector<TreeNode>& nodes, std::vector<Triangle>& triangles, int first, int count, int axis) {
  TreeNode node = {{1e9f, 1e9f, 1e9f}, {-1e9f, -1e9f, -1e9f}, first, count};
  const std::span<Triangle> own = std::span(triangles).subspan(first, count);
  for (const auto& [corner, a, b] : own) {
    for (int k = 0; k < 3; ++k) {
      node.low[k] = std::min(node.low[k], corner[k] + std::min({0.0f, a[k], b[k]}));
      node.high[k] = std::max(node.high[k], corner[k] + std::max({0.0f, a[k], b[k]}));
    }
  }
  const std::size_t at = nodes.size();
  nodes.push_back(node);
  if (count <= 4) return;
  std::ranges::stable_sort(own, {}, [&](const Triangle& triangle) { return triangle.corner[axis]; });
  add_nodes(nodes, triangles, first, count / 2, (axis + 1) % 3);
  nodes[at].first = static_cast<int>(nodes.size());
  nodes[at].count = 0;
  add_nodes(nodes, triangles, first + count / 2, count - count / 2, (axis + 1) % 3);
}

}  // namespace

Problem merge_runs(double scale) {
  const int pairs = scaled(16'000, scale), run = 32, n = 2 * run * pairs;
  std::vector<float> keys = numbers<float>(n, 0, 1);
  for (int first = 0; first < n; first += run) std::ranges::sort(std::span(keys).subspan(first, run));
  return {{as_data(keys), zeros<float>(n)}, {pairs, run}, {pairs, 1}};
}

/// A cell that begins to fire magnifies the rounding of the steps before.
Problem membrane(double scale) {
  const int cells = scaled(12'000, scale), steps = 50;
  return {{floats(cells, -75, -45), floats(cells, 0, 20), zeros<float>(cells)}, {cells, steps}, {cells, 1}, {}, 1e-4};
}

Problem layer_sums(double scale) {
  const int n = scaled(500'000, scale, HIDDEN);
  return {{floats(n + 1), floats((n + 1) * (HIDDEN + 1), -1, 1), zeros<float>(n)},
          {n},
          {HIDDEN, n},
          {HIDDEN, HIDDEN},
          rounding};
}

/// A canonical code of 16 symbols, each as frequent as its length suits.
Problem huffman(double scale) {
  const int cubes = scaled(2000, scale);
  const std::vector<int> lengths = {2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 8, 8};
  std::vector<int> codes;
  std::vector<std::uint8_t> decoded;
  for (const int length : lengths) {
    const auto symbol = static_cast<std::uint8_t>(codes.size());
    codes.push_back(static_cast<int>(decoded.size()) >> (8 - length));
    decoded.insert(decoded.end(), 256 >> length, symbol);
  }
  std::vector<std::uint8_t> symbols = numbers<std::uint8_t>(cubes * CUBE * SYMBOLS_EACH, 0, 256);
  for (std::uint8_t& symbol : symbols) symbol = decoded[symbol];
  return {{as_data(symbols), as_data(codes), as_data(lengths), zeros<int>(cubes * (CUBE + 1))},
          {cubes},
          {cubes * CUBE, 1},
          {CUBE, 1}};
}

Problem syr2k(double scale) {
  const int n = scaled(400, std::sqrt(scale)), m = 300;
  return {{matrix(floats(n * m, -1, 1), m), matrix(floats(n * m), m), matrix(floats(n * n), n),
           matrix(zeros<float>(n * n), n)},
          {n, m},
          {n, n},
          {},
          rounding};
}

/// The diagonal is so large that errors do not grow.
Problem forward_solve(double scale) {
  const int n = 100, columns = scaled(4000, scale);
  std::vector<double> lower = numbers<double>(n * n, -1, 1);
  for (int i = 0; i < n; ++i) lower[i * n + i] += n;
  return {
      {matrix(as_data(lower), n), matrix(doubles(n * columns), columns), matrix(zeros<double>(n * columns), columns)},
      {n, columns},
      {columns, 1},
      {},
      1e-13};
}

Problem yee_step(double scale) {
  const int w = 2000, h = scaled(1500, scale);
  return {{doubles((w + 1) * h), doubles(w * (h + 1), -1, 0), zeros<double>(w * h)}, {w, h}, {w, h}, {}, 1e-14};
}

Problem deriche(double scale) {
  const int w = 2560, h = scaled(1440, scale);
  return {{floats(w * h), zeros<float>(w * h)}, {w, h}, {w, 1}, {}, rounding};
}

/// A fluid near rest, which flows round a row of pillars.
Problem boltzmann(double scale) {
  const int w = 120, h = 120, depth = scaled(20, scale), pitch = w * h * depth + 2 * (w * h + w);
  std::vector<float> fluid = numbers<float>(DIRECTIONS * pitch, 0.8, 1.2);
  for (int i = 0; i < DIRECTIONS * pitch; ++i) fluid[i] *= LATTICE_WEIGHT(i / pitch);
  std::vector<std::uint8_t> solid;
  for (int cell = 0; cell < w * h * depth; ++cell) solid.push_back(std::hypot(cell % w - 40, cell / w % 30 - 15) < 9);
  return {
      {as_data(fluid), as_data(solid), zeros<float>(DIRECTIONS * pitch)}, {w, h, depth}, {w, h * depth}, {}, rounding};
}

Problem mri_q(double scale) {
  const int n = scaled(16'000, scale), count = 256;
  std::vector<float> samples = numbers<float>(4 * count, -8, 8);
  for (int k = 0; k < count; ++k) samples[4 * k + 3] = std::abs(samples[4 * k + 3]);
  return {{floats(3 * n, -0.5, 0.5), as_data(samples), zeros<float>(2 * n)}, {n, count}, {n, 1}, {}, rounding};
}

/// The result is compared byte by byte. A level that lies half-way may round either way.
Problem bilateral(double scale) {
  const int w = 480, h = scaled(200, scale), radius = 3;
  std::vector<float> bell;
  for (int k = -radius; k <= radius; ++k) bell.push_back(static_cast<float>(std::exp(-k * k / 8.0)));
  return {{bytes(4 * w * h), as_data(bell), zeros<std::uint8_t>(4 * w * h)}, {w, h, radius}, {w, h}, {}, 1.01 / 255};
}

Problem nv12(double scale) {
  const int w = 3840, h = scaled(2158, scale, 2);
  return {{bytes(w * h), bytes(w * h / 2), zeros<std::uint8_t>(4 * w * h)}, {w, h}, {w / 2, h / 2}};
}

/// A cell holds one ball on average.
Problem collisions(double scale) {
  const int side = 32, depth = scaled(24, scale) + 1, n = side * side * depth;
  const std::vector<float> drawn = numbers<float>(3 * n, 0, 1);
  std::vector<std::array<float, 4>> positions;
  for (int i = 0; i < 3 * n; i += 3)
    positions.push_back({drawn[i] * side, drawn[i + 1] * side, drawn[i + 2] * (static_cast<float>(depth) - 0.001f), 0});
  const auto cell_of = [](const std::array<float, 4>& at) {
    return (static_cast<int>(at[2]) * side + static_cast<int>(at[1])) * side + static_cast<int>(at[0]);
  };
  std::ranges::stable_sort(positions, {}, cell_of);
  std::vector<int> starts;
  for (int cell = 0; cell <= n; ++cell)
    starts.push_back(static_cast<int>(std::ranges::lower_bound(positions, cell, {}, cell_of) - positions.begin()));
  std::vector<float> velocities = numbers<float>(4 * n, -1, 1);
  for (int i = 0; i < n; ++i) velocities[4 * i + 3] = 0;
  return {{as_data(starts), in_fours(as_data(positions)), in_fours(as_data(velocities)), in_fours(zeros<float>(4 * n))},
          {n, side, depth},
          {n, 1},
          {},
          rounding};
}

Problem wave3d(double scale) {
  const int w = 8 * PATCH_WIDTH, h = 24 * PATCH_HEIGHT, depth = scaled(38, scale) + 1;
  return {{floats((w + 2 * REACH) * (h + 2 * REACH) * (depth + 2 * REACH), -1, 1), floats(REACH + 1, 0.1, 1),
           zeros<float>(w * h * depth)},
          {w, h, depth},
          {w, h},
          {PATCH_WIDTH, PATCH_HEIGHT},
          rounding};
}

Problem fft(double scale) {
  const int signals = scaled(1000, scale), n = 2 * POINTS * signals;
  std::vector<float> twiddles;
  for (int k = 0; k < POINTS / 2; ++k) {
    twiddles.push_back(static_cast<float>(std::cos(2 * std::numbers::pi * k / POINTS)));
    twiddles.push_back(static_cast<float>(-std::sin(2 * std::numbers::pi * k / POINTS)));
  }
  return {{floats(n, -1, 1), as_data(twiddles), zeros<float>(n)},
          {signals},
          {signals * POINTS / 2, 1},
          {POINTS / 2, 1},
          rounding};
}

/// The right view is the left one, shifted more in each band of rows. Half its pixels are noise, so every term counts.
Problem stereo(double scale) {
  const int w = 20 * PATCH_WIDTH, h = scaled(200, scale, PATCH_HEIGHT), shifts = 16;
  const std::vector<std::uint8_t> left = numbers<std::uint8_t>(w * h, 0, 256);
  std::vector<std::uint8_t> right;
  for (const int noise : numbers<int>(w * h, 0, 512)) {
    const int i = static_cast<int>(right.size());
    right.push_back(noise < 256 ? noise : left[(i + i / w / 4 % shifts) % (w * h)]);
  }
  return {
      {as_data(left), as_data(right), zeros<std::uint8_t>(w * h)}, {w, h, shifts}, {w, h}, {PATCH_WIDTH, PATCH_HEIGHT}};
}

/// Triangles strewn through a box. The sides are even, so no ray is parallel to a face of one. A ray that grazes a
/// triangle has a less exact distance, and one that meets an edge may hit or miss.
Problem ray_cast(double scale) {
  const int w = scaled(160, std::sqrt(scale), 2), h = scaled(120, std::sqrt(scale), 2), count = 500;
  const std::vector<float> corners = numbers<float>(3 * count, -1, 1), edges = numbers<float>(6 * count, -0.3, 0.3);
  const auto point = [](const std::vector<float>& all, int i) {
    return Point{all[3 * i], all[3 * i + 1], all[3 * i + 2]};
  };
  std::vector<Triangle> triangles;
  for (int k = 0; k < count; ++k)
    triangles.push_back({point(corners, k), point(edges, 2 * k), point(edges, 2 * k + 1)});
  std::vector<TreeNode> nodes;
  add_nodes(nodes, triangles, 0, count, 2);
  return {{as_data(nodes), as_data(triangles), zeros<float>(w * h)}, {w, h}, {w, h}, {}, 1e-4, 2e-4};
}

/// Rolling ground, seen from straight above. Lengths are in pixels.
Problem tiled_lights(double scale) {
  const int w = 40 * SCREEN_TILE, h = scaled(352, scale, SCREEN_TILE), n = w * h;
  std::vector<float> surface(std::size_t{4} * n);
  for (int i = 0; i < n; ++i) {
    const int column = i % w, row = i / w;
    const double across = 0.6 * std::cos(column / 50.0), down = 0.5 * std::cos(row / 40.0);
    const double length = std::hypot(across, down, 1.0);
    const double planes[] = {100 + 30 * std::sin(column / 50.0) + 20 * std::sin(row / 40.0), across / length,
                             down / length, -1 / length};
    for (int k = 0; k < 4; ++k) surface[k * n + i] = static_cast<float>(planes[k]);
  }
  const std::vector<float> drawn = numbers<float>(7 * LIGHTS, 0, 1);
  std::vector<Light> lights;
  for (int k = 0; k < 7 * LIGHTS; k += 7) {
    lights.push_back({drawn[k] * w, drawn[k + 1] * 360, 20 + 120 * drawn[k + 2], 30 + 40 * drawn[k + 3], drawn[k + 4],
                      drawn[k + 5], drawn[k + 6]});
  }
  return {
      {as_data(surface), as_data(lights), zeros<float>(3 * n)}, {w, h}, {w, h}, {SCREEN_TILE, SCREEN_TILE}, rounding};
}

}  // namespace wide::problems
