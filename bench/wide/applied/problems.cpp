#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "../data.hpp"
#include "constants.h"

namespace wide::problems {

Problem binomial(double scale) {
  const int n = scaled(50'000, scale);
  return {{floats(n, 5, 30), floats(n, 1, 100), floats(n, 0.25, 10), zeros<float>(n)}, {n}, {n, 1}, {}, 1e-4};
}

/// The table is a permutation of 256, twice.
Problem turbulence(double scale) {
  const int w = 640, h = scaled(300, scale);
  const std::vector<float> keys = numbers<float>(256, 0, 1);
  std::vector<int> table(512);
  std::iota(table.begin(), table.end(), 0);
  std::ranges::sort(table.begin(), table.begin() + 256, {}, [&](int i) { return keys[i]; });
  std::copy_n(table.begin(), 256, table.begin() + 256);
  return {{as_data(table), zeros<float>(w * h)}, {w, h}, {w, h}, {}, 1e-4};
}

/// A cell's neighbours lie within a thousand of it. One face in fifty is a boundary.
Problem euler_flux(double scale) {
  const int n = scaled(300'000, scale);
  std::vector<int> neighbours = numbers<int>(FACES * n, 0, 2000);
  for (int k = 0; k < FACES * n; ++k) {
    const int drawn = neighbours[k];
    neighbours[k] = drawn % 100 == 0 ? WALL : drawn % 100 == 1 ? FAR_FIELD : std::clamp(k % n + drawn - 1000, 0, n - 1);
  }
  std::vector<float> state = numbers<float>(4 * n, -0.5, 0.5);
  for (int i = 0; i < n; ++i) {
    state[i] += 1.5f;
    state[3 * n + i] += 3;
  }
  return {{as_data(neighbours), floats(2 * FACES * n, -1, 1), as_data(state), zeros<float>(4 * n)},
          {n},
          {n, 1},
          {},
          rounding};
}

/// A middle level of a random graph: half the nodes are visited, and half of those are the frontier.
Problem bfs_level(double scale) {
  const int n = scaled(600'000, scale);
  std::vector<int> starts = {0};
  for (const int degree : numbers<int>(n, 2, 11)) starts.push_back(starts.back() + degree);
  std::vector<std::uint8_t> frontier, visited;
  for (const int level : numbers<int>(n, 0, 4)) {
    frontier.push_back(level == 1);
    visited.push_back(level <= 1);
  }
  return {{as_data(starts), integers(starts.back(), n), as_data(frontier), as_data(visited), zeros<std::uint8_t>(n)},
          {n},
          {n, 1}};
}

Problem rotation(double scale) {
  const int w = 1600, h = scaled(1200, scale);
  return {{matrix(as_data(numbers<std::uint16_t>(w * h, 0, 4096)), w), matrix(zeros<std::uint16_t>(w * h), w)},
          {w, h},
          {w, h},
          {},
          2.01 / 4000,
          1e-3};
}

Problem tridiagonal(double scale) {
  const int rows = scaled(800, scale), n = 1000, all = rows * n;
  return {{matrix(doubles(all, 0.1, 2), n), matrix(doubles(all), n), matrix(zeros<double>(all), n),
           matrix(zeros<double>(all), n)},
          {rows, n},
          {rows, 1},
          {},
          1e-12};
}

Problem floyd_warshall(double scale) {
  const int n = scaled(3000, std::sqrt(scale));
  return {{matrix(integers(n * n, 1000), n), matrix(zeros<int>(n * n), n)}, {n / 3, n}, {n, n}};
}

/// Over the four letters of DNA.
Problem longest_match(double scale) {
  const int n = scaled(400'000, scale), count = 8, length = 24;
  return {{bytes(n + length, 4), bytes(count * length, 4), zeros<std::uint8_t>(n)}, {n, count, length}, {n, 1}};
}

Problem alignment(double scale) {
  const int pairs = scaled(2500, scale), n = pairs * SEQUENCE;
  return {{bytes(2 * n, LETTERS), as_data(numbers<int>(LETTERS * LETTERS, -5, 9)), zeros<int>(n)},
          {pairs},
          {n, 1},
          {SEQUENCE, 1}};
}

/// The diagonals are so large that no rows need be exchanged.
Problem lu_blocks(double scale) {
  const int count = scaled(10'000, scale), n = count * BLOCK * BLOCK;
  std::vector<float> blocks = numbers<float>(n, -1, 1);
  for (int row = 0; row < count * BLOCK; ++row) blocks[row * BLOCK + row % BLOCK] += BLOCK;
  return {{as_data(blocks), zeros<float>(n)}, {count}, {count * BLOCK, BLOCK}, {BLOCK, BLOCK}, 1e-6};
}

/// Each box lists itself and those that touch it.
Problem box_forces(double scale) {
  const int side = 4, boxes = side * side * scaled(3, scale), n = 4 * boxes * BOX_PARTICLES;
  std::vector<int> starts = {0}, near;
  for (int box = 0; box < boxes; ++box) {
    for (int other = 0; other < boxes; ++other) {
      const int apart =
          std::max({std::abs(box % side - other % side), std::abs(box / side % side - other / side % side),
                    std::abs(box / side / side - other / side / side)});
      if (apart <= 1) near.push_back(other);
    }
    starts.push_back(static_cast<int>(near.size()));
  }
  return {{as_data(starts), as_data(near), doubles(n), zeros<double>(n)},
          {boxes},
          {boxes * BOX_UNITS, 1},
          {BOX_UNITS, 1},
          1e-11};
}

Problem dct_blocks(double scale) {
  const int w = 2048, h = scaled(1000, scale, 8);
  std::vector<float> basis;
  for (int wave = 0; wave < 8; ++wave) {
    for (int k = 0; k < 8; ++k) {
      basis.push_back(static_cast<float>(std::sqrt(wave == 0 ? 0.125 : 0.25) *
                                         std::cos((2 * k + 1) * wave * std::numbers::pi / 16)));
    }
  }
  return {{matrix(bytes(w * h), w), as_data(basis), floats(64, 4, 40), matrix(zeros<std::int16_t>(w * h), w)},
          {w, h},
          {w, h},
          {8, 8},
          0,
          1e-4};
}

}  // namespace wide::problems
