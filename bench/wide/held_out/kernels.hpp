// Kernels without barriers from suites and machine learning, as one would write them for a GPU, with no thought for a
// CPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// A step of Gaussian elimination: each row below the pivot's loses a multiple of it.
inline void eliminate(Tensor<const float> a, Floats factors, Tensor<float> out, Index pivot) {
  Index column = pivot + absolute_pos_x(), row = pivot + 1 + absolute_pos_y();
  if_ (row < a.shape(0) && column < a.shape(1)) out(row, column) = a(row, column) - factors[row] * a(pivot, column);
}

/// A particle filter's resampling. Each unit copies the first particle whose running weight reaches its draw.
inline void roulette(Floats running, Floats draws, Floats xs, Floats ys, Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i < n) {
    Index chosen = n - 1;
    for (Index k : range(n)) {
      if_ (running[k] >= draws[i]) {
        chosen = k;
        cubelet::break_();
      }
    }
    out[i] = xs[chosen];
    out[n + i] = ys[chosen];
  }
}

/// Of columns whose means are 0. A unit pairs its column with each later one, and fills both triangles.
inline void covariance(Floats data, Array<float> out, Index rows, Index n) {
  Index a = absolute_pos();
  if_ (a >= n) cubelet::return_();
  for (Index b : range(a, n)) {
    F32 sum = 0;
    for (Index row : range(rows)) sum += data[row * n + a] * data[row * n + b];
    sum /= F32(rows - 1);
    out[a * n + b] = sum;
    out[b * n + a] = sum;
  }
}

/// The force on each atom from those on its list that are near enough. The k-th neighbours of all atoms lie together.
inline void lennard_jones(Array<const cubelet::Vec<float>> atoms, Integers neighbours, Array<cubelet::Vec<float>> out,
                          Index n, Index count) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  auto own = atoms[i];
  F32 fx = 0, fy = 0, fz = 0;
  for (Index k : range(count)) {
    auto other = atoms[neighbours[k * n + i]];
    F32 dx = own[0] - other[0], dy = own[1] - other[1], dz = own[2] - other[2], square = dx * dx + dy * dy + dz * dz;
    if_ (square < CUTOFF_SQUARED) {
      F32 inverse = 1 / square, sixth = inverse * inverse * inverse, force = inverse * sixth * (48 * sixth - 24);
      fx += dx * force;
      fy += dy * force;
      fz += dz * force;
    }
  }
  out[i] = cubelet::make_vec(fx, fy, fz, F32(0));
}

/// The strength of the edge at each pixel. The border repeats outwards.
inline void sobel(Bytes in, Array<std::uint8_t> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) cubelet::return_();
  const auto at = [&](int dx, int dy) { return I32(in[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)]); };
  I32 across = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
  I32 down = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
  out[y * w + x] = Byte(min(abs(across) + abs(down), 255));
}

/// The first step of marching cubes: how many vertices each voxel needs, by which of its corners are inside. A slice's
/// side is a power of two.
inline void voxel_cases(Bytes volume, Integers vertices, Array<int> out, Index bits, Index depth) {
  Index i = absolute_pos(), side = Index(1) << bits;
  Index x = i & (side - 1), y = (i >> bits) & (side - 1), z = i >> (2 * bits);
  if_ (z < depth) {
    I32 inside = 0;
    for (int k = 0; k < 8; ++k) {
      Index cx = min(x + k % 2, side - 1), cy = min(y + k / 2 % 2, side - 1), cz = min(z + k / 4, depth - 1);
      inside += I32(volume[(cz * side + cy) * side + cx] < ISO_LEVEL) << k;
    }
    out[i] = vertices[inside];
  }
}

/// Sobol's quasi-random points. Each bit of a point's Gray code brings in one of its dimension's 32 directions.
inline void sobol(Array<const std::uint32_t> directions, Array<float> out, Index n, Index dimensions) {
  Index i = absolute_pos_x(), dimension = absolute_pos_y();
  if_ (i >= n || dimension >= dimensions) cubelet::return_();
  U32 code = U32(i ^ (i >> 1)), bits = 0;
  Index k = 32 * dimension;
  while_ (code != 0) {
    if_ ((code & 1) != 0) bits ^= directions[k];
    code >>= 1;
    ++k;
  }
  out[dimension * n + i] = F32(bits >> 8) * 0x1p-24f;
}

struct Arrow {
  F32 x, y, z;

  Arrow operator+(const Arrow& b) const { return {x + b.x, y + b.y, z + b.z}; }
  Arrow operator-(const Arrow& b) const { return {x - b.x, y - b.y, z - b.z}; }
  Arrow operator*(const F32& factor) const { return {x * factor, y * factor, z * factor}; }
  F32 dot(const Arrow& b) const { return x * b.x + y * b.y + z * b.z; }
  Arrow unit() const { return *this * rsqrt(dot(*this)); }
};

/// How far a ray goes before it meets the ground or a ball, and the normal there. A ball is x, y, z and a radius.
inline F32 first_hit(Floats balls, Index count, const Arrow& from, const Arrow& along, Arrow& normal) {
  F32 nearest = NOTHING_NEAR;
  normal = {0, 1, 0};
  if_ (along.y < 0) nearest = min(nearest, (GROUND - from.y) / along.y);
  for (Index k : range(count)) {
    Arrow offset = from - Arrow{balls[4 * k], balls[4 * k + 1], balls[4 * k + 2]};
    F32 radius = balls[4 * k + 3], b = offset.dot(along), gap = b * b - offset.dot(offset) + radius * radius;
    if_ (gap > 0) {
      F32 distance = -b - sqrt(gap);
      if_ (distance > 0 && distance < nearest) {
        nearest = distance;
        normal = (offset + along * distance) * (1 / radius);
      }
    }
  }
  return nearest;
}

/// Ambient occlusion: how many random rays reach the sky from the point that each pixel sees.
inline void occlusion(Floats balls, Array<float> out, Index w, Index h, Index count) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) cubelet::return_();
  Arrow view = Arrow{F32(x) / F32(w) - 0.5f, 0.25f - 0.75f * F32(y) / F32(h), -1}.unit(), normal, unused;
  F32 distance = first_hit(balls, count, {0, 0, 0}, view, normal), open = 0;
  if_ (distance < NOTHING_NEAR) {
    Arrow point = view * distance + normal * 1e-3f;
    U32 state = SCRAMBLE(U32(y * w + x));
    const auto random = [&] {
      state = NEXT_RANDOM(state);
      return F32(state >> 8) * 0x1p-24f;
    };
    for ([[maybe_unused]] Index ray : range(SKY_RAYS)) {
      F32 z = 2 * random() - 1, angle = TWO_PI * random(), ring = sqrt(1 - z * z);
      Arrow along = (normal + Arrow{ring * cos(angle), ring * sin(angle), z}).unit();
      if_ (first_hit(balls, count, point, along, unused) >= NOTHING_NEAR) open += 1;
    }
  }
  out[y * w + x] = open / SKY_RAYS;
}

/// The mean of the table's rows for the words in each bag. A unit has one feature of one bag.
inline void embedding_bag(Tensor<const cubelet::bf16> table, Integers starts, Integers words, Tensor<float> out) {
  Index feature = absolute_pos_x(), bag = absolute_pos_y();
  if_ (bag < out.shape(0) && feature < out.shape(1)) {
    I32 begin = starts[bag], end = starts[bag + 1];
    F32 sum = 0;
    for (I32 k : range(begin, end)) sum += F32(table(words[k], feature));
    out(bag, feature) = sum / F32(max(end - begin, 1));
  }
}

/// Lays out the window round each pixel as a column, so that a convolution becomes a product of matrices.
inline void im2col(Floats in, Array<float> out, Index side, Index channels, Index window) {
  Index i = absolute_pos();
  if_ (i >= channels * side * side) cubelet::return_();
  Index x = i % side, y = i / side % side, channel = i / side / side;
  Index to = (channel * window * window * side + y) * side + x;
  for (Index dy : range(window)) {
    for (Index dx : range(window)) {
      Index row = y + dy - window / 2, column = x + dx - window / 2;
      F32 value = 0;
      if_ (row >= 0 && column >= 0 && row < side && column < side) value = in[(channel * side + row) * side + column];
      out[to] = value;
      to += side * side;
    }
  }
}

/// The end of a residual block, on planes of `area` pixels: batch normalisation, the shortcut and ReLU.
inline void batch_norm(Floats in, Floats shortcut, Array<const Channel> channels, Array<float> out, Index area) {
  Index i = absolute_pos();
  if_ (i < out.size()) {
    auto channel = channels[i / area % channels.size()];
    F32 normal = (in[i] - channel.field(&Channel::mean)) * rsqrt(channel.field(&Channel::variance) + NORM_EPSILON);
    out[i] = max(normal * channel.field(&Channel::gain) + channel.field(&Channel::bias) + shortcut[i], 0);
  }
}

inline F32 logistic(F32 x) { return 1 / (1 + exp(-x)); }

/// What an LSTM does after its products of matrices. A row of the result is the new hidden state, then the new cells.
inline void lstm_cell(Tensor<const float> gates, Floats biases, Tensor<const float> cells, Tensor<float> out) {
  Index j = absolute_pos_x(), row = absolute_pos_y(), n = cells.shape(1);
  if_ (j >= n || row >= cells.shape(0)) cubelet::return_();
  const auto gate = [&](int k) { return gates(row, k * n + j) + biases[k * n + j]; };
  F32 cell = logistic(gate(1)) * cells(row, j) + logistic(gate(0)) * tanh(gate(2));
  out(row, j) = logistic(gate(3)) * tanh(cell);
  out(row, n + j) = cell;
}

/// Zeroes values at random. A unit has four, and draws their four words from Philox.
inline void dropout(Array<const cubelet::Vec<float>> in, Array<cubelet::Vec<float>> out, Index n, Index seed) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  U32 a = U32(i), b = 0, c = 0, d = 0, low_key = U32(seed), high_key = 0;
  for (int round = 0; round < PHILOX_ROUNDS; ++round) {
    U32 next_a = mul_high(c, PHILOX_B) ^ b ^ low_key, next_c = mul_high(a, PHILOX_A) ^ d ^ high_key;
    b = c * PHILOX_B;
    d = a * PHILOX_A;
    a = next_a;
    c = next_c;
    low_key += WEYL_A;
    high_key += WEYL_B;
  }
  out[i] = select(cubelet::make_vec(a, b, c, d) >= DROP_BELOW, in[i] * KEPT_GAIN, 0);
}

/// The score of each sample from boosted decision trees.
inline void forest(Array<const Decision> nodes, Integers roots, Tensor<const float> samples, Array<float> out) {
  Index row = absolute_pos();
  if_ (row >= samples.shape(0)) cubelet::return_();
  F32 score = 0;
  for (Index tree : range(roots.size())) {
    auto node = nodes[roots[tree]];
    while_ (node.field(&Decision::feature) >= 0) {
      cubelet::Bool is_less = samples(row, node.field(&Decision::feature)) < node.field(&Decision::value);
      node = nodes[select(is_less, node.field(&Decision::left), node.field(&Decision::right))];
    }
    score += node.field(&Decision::value);
  }
  out[row] = score;
}

}  // namespace wide::kernels
