// The kernels that are compared with nvcc's. Each has a twin in this folder, with the same guards, written in CUDA.
#pragma once

#include <cubelet/lang.hpp>
#include <numbers>

namespace cubelet::bench {

inline constexpr int tile = 32, tile_rows = 8;

inline void saxpy(F32 a, Array<const Vec<float>> x, Array<Vec<float>> y) {
  Index i = absolute_pos();
  if_ (i < x.size()) y[i] = a * x[i] + y[i];
}

inline void gelu(Array<const Vec<float>> x, Array<Vec<float>> y) {
  Index i = absolute_pos();
  if_ (i < x.size()) {
    Var<Vec<float>> v = x[i];
    y[i] = v * (1 + erf(v * (1 / std::numbers::sqrt2))) * 0.5;
  }
}

inline void reduction(Array<const Vec<float>> x, Array<float> total) {
  F32 sum = 0;
  for (Index i : range(absolute_pos(), x.size(), cube_count() * cube_dim())) {
    Var<Vec<float>> v = x[i];
    sum += (v[0] + v[1]) + (v[2] + v[3]);
  }
  sum = plane::sum(sum);
  if_ (unit_pos_plane() == 0) atomic::add(total[0], sum);
}

inline void transpose(Tensor<const float> in, Tensor<float> out) {
  Array<float> staged = shared<float>(tile * (tile + 1));
  Index x = unit_pos_x(), y = unit_pos_y(), left = cube_pos_x() * tile, top = cube_pos_y() * tile;
  for (int k = 0; k < tile; k += tile_rows) {
    if_ (top + y + k < in.shape(0) && left + x < in.shape(1))
      staged[(y + k) * (tile + 1) + x] = in(top + y + k, left + x);
  }
  sync_cube();
  for (int k = 0; k < tile; k += tile_rows) {
    if_ (left + y + k < in.shape(1) && top + x < in.shape(0))
      out(left + y + k, top + x) = staged[x * (tile + 1) + y + k];
  }
}

}  // namespace cubelet::bench
