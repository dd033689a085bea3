// Kernels without barriers after Parboil, SHOC, the CUDA samples and ISPC's examples, as one would write them for a
// GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// The sum of absolute differences of each 4 by 4 block at each shift. The earlier frame has a margin.
inline void block_sad(Bytes frame, Bytes earlier, Array<std::uint16_t> out, Index n, Index w) {
  constexpr int shifts = SAD_SIDE * SAD_SIDE;
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index block = i / shifts, shift = i % shifts, left = block % (w / 4) * 4, top = block / (w / 4) * 4;
  Index from_x = left + shift % SAD_SIDE, from_y = top + shift / SAD_SIDE, pitch = w + 2 * SAD_REACH;
  I32 sum = 0;
  for (int y = 0; y < 4; ++y) {
    for (int x = 0; x < 4; ++x)
      sum += abs(I32(frame[(top + y) * w + left + x]) - I32(earlier[(from_y + y) * pitch + from_x + x]));
  }
  out[i] = Var<std::uint16_t>(sum);
}

/// A sparse matrix in jagged diagonals, times a vector. The rows are sorted by length, and `order` has their places.
inline void jagged_spmv(Floats values, Integers columns, Integers diagonals, Integers lengths, Integers order, Floats x,
                        Array<float> y) {
  Index row = absolute_pos();
  if_ (row < y.size()) {
    F32 sum = 0;
    for (I32 k : range(lengths[row])) {
      Index j = diagonals[k] + row;
      sum += values[j] * x[columns[j]];
    }
    y[order[row]] = sum;
  }
}

/// A histogram with too many bins for shared memory. The grid strides over the samples.
inline void wide_histogram(Integers samples, Array<int> bins) {
  for (Index i : range(absolute_pos(), samples.size(), cubelet::cube_count() * cubelet::cube_dim()))
    atomic::add(bins[samples[i]], 1);
}

/// A search for a password: the first word of the MD5 digest of each unit's number, as eight digits from the last.
inline void md5_keys(Words sines, Array<std::uint32_t> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  U32 key = U32(i), w[16], a = MD5_A, b = MD5_B, c = MD5_C, d = MD5_D;
  w[0] = FOUR_DIGITS(key);
  w[1] = FOUR_DIGITS(key / 10000);
  w[2] = 0x80;
  w[14] = 64;
  MD5_ROUNDS;
  out[i] = a + MD5_A;
}

/// The rate of each reaction of a flame at each cell's temperature, by Arrhenius's law with three terms.
inline void arrhenius(Floats temperatures, Floats terms, Array<float> rates, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F32 logarithm = log(temperatures[i]), inverse = 1 / temperatures[i];
  for (int r = 0; r < REACTIONS; ++r)
    rates[r * n + i] = exp(terms[3 * r] + terms[3 * r + 1] * logarithm - terms[3 * r + 2] * inverse);
}

/// STREAM's triad, on four floats for each unit.
inline void triad(Vectors a, Vectors b, Array<Vec<float>> c) {
  Index i = absolute_pos();
  if_ (i < c.size()) c[i] = a[i] + GAIN_ALPHA * b[i];
}

/// A pass of radix 4 of the Walsh-Hadamard transform, at a stride that is a power of two.
inline void walsh_pass(Floats in, Array<float> out, Index /*n*/, Index stride) {
  Index position = absolute_pos(), low = position & (stride - 1);
  Index i0 = ((position - low) << 2) + low, i1 = i0 + stride, i2 = i1 + stride, i3 = i2 + stride;
  F32 a = in[i0] + in[i2], b = in[i1] + in[i3], c = in[i0] - in[i2], d = in[i1] - in[i3];
  out[i0] = a + b;
  out[i1] = a - b;
  out[i2] = c + d;
  out[i3] = c - d;
}

/// A box filter by a sliding sum. A unit has a row, whose ends repeat outwards.
inline void box_rows(Floats image, Array<float> blurred, Index h, Index w, Index r) {
  Index y = absolute_pos();
  if_ (y >= h) return_();
  Floats in = image.slice(y * w, y * w + w);
  Array<float> out = blurred.slice(y * w, y * w + w);
  F32 scale = 1 / F32(2 * r + 1), sum = in[0] * F32(r + 1);
  for (Index x : range(r)) sum += in[x];
  const auto slide = [&](Index x, Index entering, Index leaving) {
    sum += in[entering] - in[leaving];
    out[x] = sum * scale;
  };
  for (Index x : range(r + 1)) slide(x, x + r, 0);
  for (Index x : range(r + 1, w - r)) slide(x, x + r, x - r - 1);
  for (Index x : range(w - r, w)) slide(x, w - 1, x - r - 1);
}

inline Vector complex_product(const Vector& a, const Vector& b) {
  return make_vec(a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]);
}

inline Vector conjugated(const Vector& a) { return make_vec(a[0], -a[1]); }

/// The spectrum of an ocean's waves at a later time. Each wave turns at its own rate, and so does its mirror image.
inline void ocean(Vectors start, Array<Vec<float>> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  F32 kx = F32(x - w / 2) * WAVE_NUMBER, ky = F32(y - h / 2) * WAVE_NUMBER;
  F32 phase = sqrt(9.81f * sqrt(kx * kx + ky * ky)) * OCEAN_TIME;
  if_ (x < w && y < h) {
    Vector turn = make_vec(cos(phase), sin(phase)), mirror = start[(h - 1 - y) * w + w - 1 - x];
    out[y * w + x] = complex_product(start[y * w + x], turn) + complex_product(conjugated(mirror), conjugated(turn));
  }
}

/// From uniform numbers to normal ones, by Moro's inversion. The grid strides over them.
inline void inverse_normal(Floats shares, Array<float> out, Index n) {
  for (Index i : range(absolute_pos(), n, cubelet::cube_count() * cubelet::cube_dim())) {
    F32 p = shares[i], y = p - 0.5f, normal;
    if_ (abs(y) < 0.42f) {
      F32 z = y * y;
      normal = y * MORO_CENTRE(z);
    } else {
      F32 z = log(-log(select(y > 0, 1 - p, p)));
      normal = MORO_TAIL(z);
      if_ (y < 0) normal = -normal;
    }
    out[i] = normal;
  }
}

/// A Jacobi step of Horn and Schunck's optical flow, whose two components are planes. The border repeats outwards.
inline void optical_flow(Floats ix, Floats iy, Floats it, Floats flow, Array<float> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  Index i = y * w + x, n = w * h;
  Index left = select(x > 0, i - 1, i), right = select(x < w - 1, i + 1, i);
  Index up = select(y > 0, i - w, i), down = select(y < h - 1, i + w, i);
  F32 u = (flow[left] + flow[right] + flow[up] + flow[down]) * 0.25f;
  F32 v = (flow[n + left] + flow[n + right] + flow[n + up] + flow[n + down]) * 0.25f;
  F32 share = (ix[i] * u + iy[i] * v + it[i]) / (ix[i] * ix[i] + iy[i] * iy[i] + FLOW_SMOOTHNESS);
  out[i] = u - ix[i] * share;
  out[n + i] = v - iy[i] * share;
}

/// A Julia set, coloured by how soon each point escapes.
inline void julia(Tensor<int> picture) {
  Index column = absolute_pos_x(), row = absolute_pos_y(), w = picture.shape(1), h = picture.shape(0);
  if_ (column < w && row < h) {
    F32 scale = 3.2f / F32(w), x = F32(column - w / 2) * scale, y = F32(row - h / 2) * scale;
    I32 count = 0;
    while_ (count < JULIA_LIMIT && x * x + y * y < 4) {
      F32 next = x * x - y * y + JULIA_RE;
      y = 2 * x * y + JULIA_IM;
      x = next;
      ++count;
    }
    picture(row, column) = select(count < JULIA_LIMIT, JULIA_COLOUR(count), 0);
  }
}

/// A step of sound through a volume, with a stencil of 19 points. The grid's rows run through all the slices.
inline void acoustic(Floats now, Floats before, Floats speeds, Array<float> out, Index side, Index depth) {
  Index x = absolute_pos_x(), y = absolute_pos_y() % side, z = absolute_pos_y() / side;
  if_ (x < 3 || x >= side - 3 || y < 3 || y >= side - 3 || z < 3 || z >= depth - 3) return_();
  Index slice = side * side, i = z * slice + y * side + x;
  out[i] = 2 * now[i] - before[i] + speeds[i] * WIDE_LAPLACIAN(now, i, side, slice);
}

/// Worley's noise: how much further the second nearest point is than the nearest. Each cell hashes to one point.
inline void cell_noise(Array<float> out, Index w, Index h) {
  Index column = absolute_pos_x(), row = absolute_pos_y();
  if_ (column >= w || row >= h) return_();
  F32 x = F32(column) * NOISE_SCALE, y = F32(row) * NOISE_SCALE, nearest = 8, second = 8;
  for (int j = -1; j <= 1; ++j) {
    for (int i = -1; i <= 1; ++i) {
      I32 cell_x = I32(floor(x)) + i, cell_y = I32(floor(y)) + j;
      U32 cell = U32(cell_y * 1024 + cell_x), hash = SCRAMBLE(cell);
      F32 dx = F32(cell_x) + F32(hash & 0xffff) / 65536 - x, dy = F32(cell_y) + F32(hash >> 16) / 65536 - y;
      F32 apart = dx * dx + dy * dy;
      if_ (apart < nearest) {
        second = nearest;
        nearest = apart;
      } else if_ (apart < second) {
        second = apart;
      }
    }
  }
  out[row * w + column] = sqrt(second) - sqrt(nearest);
}

}  // namespace wide::kernels
