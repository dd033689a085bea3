// The basic kernels without barriers, as one would write them for a GPU, with no thought for a CPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// A step of heat on a chip: five points, clamped at the edges.
inline void hotspot(Floats heat, Floats power, Array<float> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) cubelet::return_();
  F32 own = heat[y * w + x];
  F32 across = heat[y * w + max(x - 1, 0)] + heat[y * w + min(x + 1, w - 1)] - 2 * own;
  F32 down = heat[max(y - 1, 0) * w + x] + heat[min(y + 1, h - 1) * w + x] - 2 * own;
  out[y * w + x] = own + 0.5f * (power[y * w + x] + 0.1f * across + 0.2f * down + 0.01f * (80 - own));
}

inline void grey(Array<const std::uint8_t> rgb, Array<std::uint8_t> out, Index n) {
  Index i = absolute_pos();
  if_ (i < n) out[i] = Byte((77 * I32(rgb[3 * i]) + 150 * I32(rgb[3 * i + 1]) + 29 * I32(rgb[3 * i + 2])) >> 8);
}

/// Seven points. A unit walks along z.
inline void stencil3d(Floats in, Array<float> out, Index w, Index h, Index depth) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x > 0 && x < w - 1 && y > 0 && y < h - 1) {
    for (Index z : range(1, depth - 1)) {
      Index i = (z * h + y) * w + x;
      out[i] = 0.4f * in[i] + 0.1f * (in[i - 1] + in[i + 1] + in[i - w] + in[i + w] + in[i - w * h] + in[i + w * h]);
    }
  }
}

inline void grid_stride(Floats a, Floats b, Array<float> out, Index n) {
  for (Index i : range(absolute_pos(), n, cubelet::cube_count() * cubelet::cube_dim())) out[i] = a[i] + 3 * b[i];
}

/// One unit for each row.
inline void matvec(Floats a, Floats x, Array<float> out, Index rows, Index n) {
  Index row = absolute_pos();
  if_ (row < rows) {
    F32 sum = 0;
    for (Index k : range(n)) sum += a[row * n + k] * x[k];
    out[row] = sum;
  }
}

inline void sepia(Array<const std::uint8_t> in, Array<std::uint8_t> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x < w && y < h) {
    Index i = 3 * (y * w + x);
    F32 r = F32(in[i]), g = F32(in[i + 1]), b = F32(in[i + 2]);
    out[i] = Byte(min(0.393f * r + 0.769f * g + 0.189f * b, 255));
    out[i + 1] = Byte(min(0.349f * r + 0.686f * g + 0.168f * b, 255));
    out[i + 2] = Byte(min(0.272f * r + 0.534f * g + 0.131f * b, 255));
  }
}

/// The nearest centre to each point. Each feature of all the points lies together.
inline void kmeans(Floats points, Floats centres, Array<int> out, Index n, Index features, Index clusters) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  F32 least = 1e30f;
  I32 nearest = 0;
  for (Index c : range(clusters)) {
    F32 distance = 0;
    for (Index f : range(features)) {
      F32 d = points[f * n + i] - centres[c * features + f];
      distance += d * d;
    }
    if_ (distance < least) {
      least = distance;
      nearest = I32(c);
    }
  }
  out[i] = nearest;
}

inline void spmv(Array<const int> starts, Array<const int> columns, Floats values, Floats x, Array<float> out,
                 Index rows) {
  Index row = absolute_pos();
  if_ (row < rows) {
    F32 sum = 0;
    for (I32 k : range(starts[row], starts[row + 1])) sum += values[k] * x[columns[k]];
    out[row] = sum;
  }
}

/// The normal distribution's integral, by formula 26.2.17 of Abramowitz and Stegun.
inline F32 normal_below(F32 d) {
  F32 k = 1 / (1 + 0.2316419f * abs(d));
  F32 series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  F32 tail = 0.39894228f * exp(-0.5f * d * d) * series;
  if_ (d > 0) tail = 1 - tail;
  return tail;
}

inline void black_scholes(Floats price, Floats strike, Floats years, Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i < n) {
    F32 s = price[i], k = strike[i], t = years[i], spread = VOLATILITY * sqrt(t);
    F32 d = (log(s / k) + (RATE + 0.5f * VOLATILITY * VOLATILITY) * t) / spread;
    out[i] = s * normal_below(d) - k * exp(-RATE * t) * normal_below(d - spread);
  }
}

inline U32 mixed(U32 x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

/// How many random points fall in a circle.
inline void monte_carlo(Array<int> out, Index n, Index samples) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  I32 hits = 0;
  for (Index s : range(samples)) {
    U32 first = mixed(U32(i * samples + s)), second = mixed(first + 1);
    F32 x = F32(first >> 8) * 0x1p-24f, y = F32(second >> 8) * 0x1p-24f;
    if_ (x * x + y * y < 1) ++hits;
  }
  out[i] = hits;
}

/// How far each ray goes over a floor, among rows of spheres.
inline void ray_march(Array<float> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) cubelet::return_();
  F32 dx = 2 * F32(x) / F32(w) - 1, dy = 1 - 2 * F32(y) / F32(h), dz = 1 / sqrt(dx * dx + dy * dy + 1), t = 0;
  dx *= dz;
  dy *= dz;
  for (Index step [[maybe_unused]] : range(MARCH_STEPS)) {
    F32 px = dx * t, py = dy * t, pz = dz * t;
    px -= 4 * floor(px * 0.25f) + 2;
    pz -= 4 * floor(pz * 0.25f) + 2;
    F32 distance = min(sqrt(px * px + py * py + pz * pz) - 1, py + 1);
    if_ (distance < 0.001f || t > 40) cubelet::break_();
    t += distance;
  }
  out[y * w + x] = min(t, 40);
}

/// Pads images with a border of one, and scales each channel.
inline void div_mod(Floats in, Floats scales, Array<float> out, Index n, Index channels, Index h, Index w) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  Index x = i % w, y = i / w % h, image = i / w / h;
  F32 value = 0;
  if_ (x > 0 && x < w - 1 && y > 0 && y < h - 1) value = in[(image * (h - 2) + y - 1) * (w - 2) + x - 1];
  out[i] = value * scales[image % channels];
}

/// One unit for each element of the product.
inline void gemm(Floats a, Floats b, Array<float> out, Index rows, Index n) {
  Index column = absolute_pos_x(), row = absolute_pos_y();
  if_ (column < n && row < rows) {
    F32 sum = 0;
    for (Index k : range(n)) sum += a[row * n + k] * b[k * n + column];
    out[row * n + column] = sum;
  }
}

/// The standard deviation of each column.
inline void column_spread(Floats a, Array<float> out, Index rows, Index n) {
  Index column = absolute_pos();
  if_ (column < n) {
    F32 mean = 0, squares = 0;
    for (Index row : range(rows)) mean += a[row * n + column];
    mean /= F32(rows);
    for (Index row : range(rows)) {
      F32 d = a[row * n + column] - mean;
      squares += d * d;
    }
    out[column] = sqrt(squares / F32(rows));
  }
}

inline void binary_search(Floats table, Floats keys, Array<int> out, Index n, Index size) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  F32 key = keys[i];
  Index low = 0, high = size;
  while_ (low < high) {
    Index middle = (low + high) / 2;
    if_ (table[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  out[i] = I32(low);
}

/// The coefficient of speckle-reducing diffusion.
inline void srad(Floats in, Array<float> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y(), i = y * w + x;
  if_ (x >= w || y >= h) cubelet::return_();
  F32 own = in[i], north = 0, south = 0, west = 0, east = 0;
  if_ (y > 0) north = in[i - w] - own;
  if_ (y < h - 1) south = in[i + w] - own;
  if_ (x > 0) west = in[i - 1] - own;
  if_ (x < w - 1) east = in[i + 1] - own;
  F32 gradient = (north * north + south * south + west * west + east * east) / (own * own);
  F32 curve = (north + south + west + east) / own, level = 1 + 0.25f * curve;
  F32 q = (0.5f * gradient - 0.0625f * curve * curve) / (level * level);
  out[i] = clamp(1 / (1 + (q - 0.05f) / 0.0525f), 0, 1);
}

/// Conway's, on a torus.
inline void life(Array<const std::uint8_t> in, Array<std::uint8_t> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) cubelet::return_();
  I32 alive = 0;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) alive += I32(in[(y + dy + h) % h * w + (x + dx + w) % w]);
  }
  out[y * w + x] = Byte(alive == 3 || (alive == 4 && in[y * w + x] != 0));
}

}  // namespace wide::kernels
