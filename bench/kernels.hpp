// The six kernels as one would write them for a GPU. kernels.cl has the same in OpenCL C.
#pragma once

#include <cubelet/cubelet.hpp>
#include <numbers>

#include "constants.hpp"

namespace bench {

using cubelet::Array, cubelet::F32, cubelet::I32, cubelet::Index, cubelet::Var;

inline void saxpy(Array<const float> x, Array<float> y, F32 factor) {
  Index i = cubelet::absolute_pos();
  if_ (i < y.size()) y[i] = factor * x[i] + y[i];
}

inline void gelu(Array<const float> x, Array<float> y) {
  Index i = cubelet::absolute_pos();
  if_ (i < x.size()) {
    F32 v = x[i];
    y[i] = 0.5f * v * (1 + erf(v * (std::numbers::sqrt2_v<float> / 2)));
  }
}

/// One sum per cube.
inline void sum(Array<const float> x, Array<float> sums) {
  Array<float> partial = cubelet::shared<float>(tree_size);
  Index unit = cubelet::unit_pos(), i = cubelet::absolute_pos();
  F32 value = 0;
  if_ (i < x.size()) value = x[i];
  partial[unit] = value;
  cubelet::sync_cube();
  for (int half = tree_size / 2; half > 0; half /= 2) {
    if_ (unit < half) partial[unit] += partial[unit + half];
    cubelet::sync_cube();
  }
  if_ (unit == 0) sums[cubelet::cube_pos()] = partial[0];
}

/// Square matrices, whose side is a multiple of the tile's.
inline void matmul(Array<const float> a, Array<const float> b, Array<float> c, Index n) {
  Array<float> a_tile = cubelet::shared<float>(tile * tile), b_tile = cubelet::shared<float>(tile * tile);
  Index x = cubelet::unit_pos_x(), y = cubelet::unit_pos_y();
  Index column = cubelet::absolute_pos_x(), row = cubelet::absolute_pos_y();
  F32 total = 0;
  for (Index start : cubelet::range(0, n, tile)) {
    a_tile[y * tile + x] = a[row * n + start + x];
    b_tile[y * tile + x] = b[(start + y) * n + column];
    cubelet::sync_cube();
    for (int k = 0; k < tile; ++k) total += a_tile[y * tile + k] * b_tile[k * tile + x];
    cubelet::sync_cube();
  }
  c[row * n + column] = total;
}

inline void mandelbrot(Array<int> counts, Index n, F32 step) {
  Index column = cubelet::absolute_pos_x(), row = cubelet::absolute_pos_y();
  if_ (column < n && row < n) {
    F32 cx = view_left + step * F32(column), cy = view_top + step * F32(row);
    F32 x = 0, y = 0;
    I32 count = 0;
    while_ (count < max_rounds && x * x + y * y <= 4) {
      F32 next_x = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next_x;
      ++count;
    }
    counts[row * n + column] = count;
  }
}

inline void nbody(Array<const Body> bodies, Array<float> accelerations) {
  Index i = cubelet::absolute_pos();
  if_ (i < bodies.size()) {
    Var<Body> self = bodies[i];
    F32 ax = 0, ay = 0, az = 0;
    for (Index j : cubelet::range(bodies.size())) {
      Var<Body> other = bodies[j];
      F32 dx = other.field(&Body::x) - self.field(&Body::x);
      F32 dy = other.field(&Body::y) - self.field(&Body::y);
      F32 dz = other.field(&Body::z) - self.field(&Body::z);
      F32 inverse = 1 / sqrt(softening + dx * dx + dy * dy + dz * dz);
      F32 pull = other.field(&Body::mass) * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    accelerations[3 * i] = ax;
    accelerations[3 * i + 1] = ay;
    accelerations[3 * i + 2] = az;
  }
}

}  // namespace bench
