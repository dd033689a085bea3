// The basic kernels whose units work together, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

inline void transpose(Floats in, Array<float> out, Index w, Index h) {
  Array<float> tile = shared<float>(TILE * (TILE + 1));
  Index x = cubelet::unit_pos_x(), y = cubelet::unit_pos_y();
  Index left = cubelet::cube_pos_x() * TILE, top = cubelet::cube_pos_y() * TILE;
  for (int j = 0; j < TILE; j += TILE_ROWS) tile[(y + j) * (TILE + 1) + x] = in[(top + y + j) * w + left + x];
  sync_cube();
  for (int j = 0; j < TILE; j += TILE_ROWS) out[(left + y + j) * h + top + x] = tile[x * (TILE + 1) + y + j];
}

inline void histogram(Array<const std::uint8_t> in, Array<int> out, Index n) {
  Array<int> bins = shared<int>(CUBE);
  bins[unit_pos()] = 0;
  sync_cube();
  for (Index i : range(absolute_pos(), n, cubelet::cube_count() * CUBE)) cubelet::atomic::add(bins[in[i]], 1);
  sync_cube();
  cubelet::atomic::add(out[unit_pos()], bins[unit_pos()]);
}

/// The cheapest way down a wall of costs. Cubes overlap by as many columns as they take steps.
inline void pathfinder(Array<const int> wall, Array<int> out, Index n) {
  Array<int> costs = shared<int>(CUBE);
  Index t = unit_pos(), x = cube_pos() * (CUBE - 2 * PATH_STEPS) - PATH_STEPS + t;
  cubelet::Bool exists = x >= 0 && x < n;
  I32 cost = 1 << 20;
  if_ (exists) cost = wall[x];
  for (Index step : range(1, PATH_STEPS + 1)) {
    costs[t] = cost;
    sync_cube();
    if_ (exists && t >= step && t < CUBE - step) cost = min(min(costs[t - 1], cost), costs[t + 1]) + wall[step * n + x];
    sync_cube();
  }
  if_ (exists && t >= PATH_STEPS && t < CUBE - PATH_STEPS) out[x] = cost;
}

/// Each cube's running sums, after Hillis and Steele.
inline void scan(Array<const int> in, Array<int> out, Index /*n*/) {
  Array<int> sums = shared<int>(CUBE);
  Index t = unit_pos();
  sums[t] = in[absolute_pos()];
  sync_cube();
  for (int distance = 1; distance < CUBE; distance *= 2) {
    I32 before = 0;
    if_ (t >= distance) before = sums[t - distance];
    sync_cube();
    sums[t] += before;
    sync_cube();
  }
  out[absolute_pos()] = sums[t];
}

/// Sorts each cube's keys.
inline void bitonic(Floats in, Array<float> out, Index /*n*/) {
  Array<float> keys = shared<float>(CUBE);
  Index t = unit_pos();
  keys[t] = in[absolute_pos()];
  sync_cube();
  for (int run = 2; run <= CUBE; run *= 2) {
    for (int distance = run / 2; distance > 0; distance /= 2) {
      Index other = t ^ distance;
      if_ (other > t) {
        F32 a = keys[t], b = keys[other];
        if_ ((a > b) == ((t & run) == 0)) {
          keys[t] = b;
          keys[other] = a;
        }
      }
      sync_cube();
    }
  }
  out[absolute_pos()] = keys[t];
}

/// One pass of a separable filter, through a row in shared memory.
inline void blur_rows(Floats in, Floats weights, Array<float> out, Index w, Index /*h*/) {
  Array<float> row = shared<float>(CUBE + 2 * RADIUS);
  Index t = unit_pos(), left = cubelet::cube_pos_x() * CUBE, y = absolute_pos_y();
  for (Index i : range(t, CUBE + 2 * RADIUS, CUBE)) row[i] = in[y * w + clamp(left + i - RADIUS, 0, w - 1)];
  sync_cube();
  F32 sum = 0;
  for (int k = 0; k <= 2 * RADIUS; ++k) sum += weights[k] * row[t + k];
  out[y * w + left + t] = sum;
}

/// One cube for each row, with trees in shared memory.
inline void softmax(Floats in, Array<float> out, Index /*rows*/, Index n) {
  Array<float> tree = shared<float>(CUBE);
  Index t = unit_pos(), first = cube_pos() * n;
  const auto reduced = [&](F32 mine, auto combine) {
    tree[t] = mine;
    sync_cube();
    for (int half = CUBE / 2; half > 0; half /= 2) {
      if_ (t < half) tree[t] = combine(tree[t], tree[t + half]);
      sync_cube();
    }
    F32 all = tree[0];
    sync_cube();
    return all;
  };
  F32 peak = -1e30f, total = 0;
  for (Index i : range(t, n, CUBE)) peak = max(peak, in[first + i]);
  peak = reduced(peak, [](F32 a, F32 b) { return max(a, b); });
  for (Index i : range(t, n, CUBE)) total += exp(in[first + i] - peak);
  total = reduced(total, [](F32 a, F32 b) { return a + b; });
  for (Index i : range(t, n, CUBE)) out[first + i] = exp(in[first + i] - peak) / total;
}

}  // namespace wide::kernels
