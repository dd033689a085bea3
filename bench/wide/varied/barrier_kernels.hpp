// The kernels of this folder whose units work together, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// Counts pairs of directions by the cosine between them, in uneven bins. A cube pairs a tile of `a` with one of `b`.
inline void pair_angles(Floats a, Floats b, Floats edges, Array<int> out) {
  Array<float> others = shared<float>(3 * SKY_TILE);
  Array<int> bins = shared<int>(SKY_BINS);
  Index t = unit_pos(), own = 3 * absolute_pos_x();
  for (int k = 0; k < 3 * SKY_TILE; k += SKY_TILE) others[k + t] = b[3 * SKY_TILE * cubelet::cube_pos_y() + k + t];
  if_ (t < SKY_BINS) bins[t] = 0;
  sync_cube();
  F32 x = a[own], y = a[own + 1], z = a[own + 2];
  for (Index j : range(SKY_TILE)) {
    F32 cosine = x * others[3 * j] + y * others[3 * j + 1] + z * others[3 * j + 2];
    Index low = 0, high = SKY_BINS;
    while_ (high > low + 1) {
      Index middle = (low + high) / 2;
      if_ (cosine < edges[middle]) {
        high = middle;
      } else {
        low = middle;
      }
    }
    cubelet::atomic::add(bins[low], 1);
  }
  sync_cube();
  if_ (t < SKY_BINS) cubelet::atomic::add(out[t], bins[t]);
}

/// Sorts each cube's keys by one digit, and keeps the order of equals. For each bit, the zeros move before the ones.
inline void radix_split(Array<const std::uint32_t> in, Array<std::uint32_t> out, Index shift) {
  Array<std::uint32_t> moved = shared<std::uint32_t>(KEYS_EACH * SORT_UNITS);
  Array<int> ones = shared<int>(SORT_UNITS);
  Index t = unit_pos();
  U32 keys[KEYS_EACH];
  for (int k = 0; k < KEYS_EACH; ++k) keys[k] = in[KEYS_EACH * absolute_pos() + k];
  for (Index bit : range(shift, shift + DIGIT_BITS)) {
    I32 own = 0;
    for (const U32& key : keys) own += I32(key >> U32(bit) & 1);
    ones[t] = own;
    sync_cube();
    for (int distance = 1; distance < SORT_UNITS; distance *= 2) {
      I32 earlier = 0;
      if_ (t >= distance) earlier = ones[t - distance];
      sync_cube();
      ones[t] += earlier;
      sync_cube();
    }
    Index before = ones[t] - own, zeros = KEYS_EACH * SORT_UNITS - ones[SORT_UNITS - 1];
    for (int k = 0; k < KEYS_EACH; ++k) {
      I32 one = I32(keys[k] >> U32(bit) & 1);
      moved[select(one != 0, zeros + before, KEYS_EACH * t + k - before)] = keys[k];
      before += one;
    }
    sync_cube();
    for (int k = 0; k < KEYS_EACH; ++k) keys[k] = moved[KEYS_EACH * t + k];
  }
  for (int k = 0; k < KEYS_EACH; ++k) out[KEYS_EACH * absolute_pos() + k] = keys[k];
}

/// A product of matrices through tiles in shared memory. A unit keeps 4 by 4 of its elements in registers.
inline void blocked_gemm(Tensor<const float> a, Tensor<const float> b, Tensor<float> out) {
  constexpr int side = 4 * GEMM_UNITS;
  Array<float> left = shared<float>(side * GEMM_UNITS), right = shared<float>(GEMM_UNITS * side);
  Index x = unit_pos_x(), y = unit_pos_y();
  Index row = cubelet::cube_pos_y() * side + y, column = cubelet::cube_pos_x() * side + x;
  F32 sums[4][4];
  for (Index first : range(0, a.shape(1), GEMM_UNITS)) {
    for (int i = 0; i < side; i += GEMM_UNITS) {
      left[(y + i) * GEMM_UNITS + x] = a(row + i, first + x);
      right[y * side + x + i] = b(first + y, column + i);
    }
    sync_cube();
    for (Index k : range(GEMM_UNITS)) {
      F32 across[4];
      for (int j = 0; j < 4; ++j) across[j] = right[k * side + x + j * GEMM_UNITS];
      for (int i = 0; i < 4; ++i) {
        F32 factor = left[(y + i * GEMM_UNITS) * GEMM_UNITS + k];
        for (int j = 0; j < 4; ++j) sums[i][j] += factor * across[j];
      }
    }
    sync_cube();
  }
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) out(row + i * GEMM_UNITS, column + j * GEMM_UNITS) = sums[i][j];
  }
}

/// Each cube solves a tridiagonal system by parallel cyclic reduction. A step doubles the distance between the unknowns
/// of an equation. The diagonal is 1, the first `lower` is 0, and so is the last `upper`.
inline void cyclic_solve(Array<const double> lower, Array<const double> upper, Array<const double> sides,
                         Array<double> out) {
  Array<double> as = shared<double>(EQUATIONS), cs = shared<double>(EQUATIONS), ds = shared<double>(EQUATIONS);
  Index t = unit_pos(), i = absolute_pos();
  F64 a = lower[i], c = upper[i], d = sides[i];
  for (int distance = 1; distance < EQUATIONS; distance *= 2) {
    as[t] = a;
    cs[t] = c;
    ds[t] = d;
    sync_cube();
    Index before = max(t - distance, 0), after = min(t + distance, EQUATIONS - 1);
    F64 scale = 1 / (1 - a * cs[before] - c * as[after]);
    d = scale * (d - a * ds[before] - c * ds[after]);
    a *= -scale * as[before];
    c *= -scale * cs[after];
    sync_cube();
  }
  out[i] = d;
}

/// Causal attention with a running softmax. A unit has a query, and keys and values pass through shared memory.
inline void attention(Floats queries, Floats keys, Floats values, Array<float> out, Index tokens) {
  Array<float> ks = shared<float>(QUERY_TILE * HEAD_SIZE), vs = shared<float>(QUERY_TILE * HEAD_SIZE);
  Index token = absolute_pos_x(), head = absolute_pos_y() * tokens * HEAD_SIZE;
  F32 query[HEAD_SIZE], sums[HEAD_SIZE], peak = -1e30f, total = 0;
  for (int d = 0; d < HEAD_SIZE; ++d) query[d] = queries[head + token * HEAD_SIZE + d];
  for (Index first : range(0, (cubelet::cube_pos_x() + 1) * QUERY_TILE, QUERY_TILE)) {
    for (Index i : range(unit_pos(), QUERY_TILE * HEAD_SIZE, QUERY_TILE)) {
      ks[i] = keys[head + first * HEAD_SIZE + i];
      vs[i] = values[head + first * HEAD_SIZE + i];
    }
    sync_cube();
    for (Index j : range(min(token - first + 1, QUERY_TILE))) {
      F32 score = 0;
      for (int d = 0; d < HEAD_SIZE; ++d) score += query[d] * ks[j * HEAD_SIZE + d];
      F32 higher = max(peak, score), fade = exp(peak - higher), weight = exp(score - higher);
      for (int d = 0; d < HEAD_SIZE; ++d) sums[d] = sums[d] * fade + weight * vs[j * HEAD_SIZE + d];
      total = total * fade + weight;
      peak = higher;
    }
    sync_cube();
  }
  for (int d = 0; d < HEAD_SIZE; ++d) out[head + token * HEAD_SIZE + d] = sums[d] / total;
}

/// A matrix of 4-bit weights times a vector. Each group of weights has a scale, and each row of a cube a row of them.
inline void int4_matvec(Bytes weights, Array<const cubelet::f16> scales, Floats x, Array<float> out, Index n) {
  Array<float> sums = shared<float>(CUBE);
  Index lane = unit_pos_x(), row = absolute_pos_y(), t = unit_pos();
  F32 sum = 0;
  for (Index k : range(2 * lane, n, 2 * ROW_UNITS)) {
    I32 pair = I32(weights[(row * n + k) / 2]);
    sum += F32(scales[(row * n + k) / SCALE_GROUP]) * (F32((pair & 15) - 8) * x[k] + F32((pair >> 4) - 8) * x[k + 1]);
  }
  sums[t] = sum;
  for (int distance = ROW_UNITS / 2; distance > 0; distance /= 2) {
    sync_cube();
    if_ (lane < distance) sums[t] += sums[t + distance];
  }
  if_ (lane == 0) out[row] = sums[t];
}

/// For non-maximum suppression: a bit for each later box that shares more than half of their union with this one.
inline void overlaps(Array<const Box> boxes, Array<std::uint64_t> out, Index n) {
  Array<Box> others = shared<Box>(MASK_BITS);
  Index t = unit_pos(), row = cubelet::cube_pos_y(), column = cubelet::cube_pos_x();
  if_ (column < row) cubelet::return_();
  others[t] = boxes[column * MASK_BITS + t];
  sync_cube();
  const auto area = [](const cubelet::Var<Box>& box) {
    return (box.field(&Box::right) - box.field(&Box::left)) * (box.field(&Box::bottom) - box.field(&Box::top));
  };
  auto a = boxes[row * MASK_BITS + t];
  cubelet::U64 mask = 0;
  for (Index j : range(select(row == column, t + 1, 0), MASK_BITS)) {
    auto b = others[j];
    F32 w = min(a.field(&Box::right), b.field(&Box::right)) - max(a.field(&Box::left), b.field(&Box::left));
    F32 h = min(a.field(&Box::bottom), b.field(&Box::bottom)) - max(a.field(&Box::top), b.field(&Box::top));
    F32 common = max(w, 0) * max(h, 0);
    if_ (common > 0.5f * (area(a) + area(b) - common)) mask |= cubelet::U64(1) << cubelet::U64(j);
  }
  out[(row * MASK_BITS + t) * (n / MASK_BITS) + column] = mask;
}

/// Decodes a frame of a convolutional code from two soft bytes for each bit. A unit has a state, and the first then
/// traces the best path back from state 0.
inline void viterbi(Bytes symbols, Array<std::uint8_t> out) {
  Array<int> costs = shared<int>(2 * STATES);
  Array<std::uint8_t> choices = shared<std::uint8_t>(FRAME_BITS * STATES);
  I32 state = I32(unit_pos());
  Index first = cube_pos() * FRAME_BITS;
  costs[state] = 0;
  sync_cube();
  for (Index step : range(FRAME_BITS)) {
    I32 a = I32(symbols[2 * (first + step)]), b = I32(symbols[2 * (first + step) + 1]);
    const auto cost_of = [&](I32 bits) {
      return costs[step % 2 * STATES + (bits >> 1)] + (a ^ 255 * (popcount(bits & TAPS_A) & 1)) +
             (b ^ 255 * (popcount(bits & TAPS_B) & 1));
    };
    I32 from_low = cost_of(state), from_high = cost_of(state + STATES);
    costs[(step + 1) % 2 * STATES + state] = min(from_low, from_high);
    choices[step * STATES + state] = Byte(from_high < from_low);
    sync_cube();
  }
  if_ (state != 0) cubelet::return_();
  for (Index step : range(FRAME_BITS - 1, -1, -1)) {
    out[first + step] = Byte(state & 1);
    state = (state + STATES * I32(choices[step * STATES + state])) >> 1;
  }
}

/// Labels each region of one colour in a tile by its first pixel. The least label spreads until nothing changes.
inline void label_tiles(Bytes in, Array<int> out, Index w) {
  Array<int> colours = shared<int>(CUBE), labels = shared<int>(CUBE), changed = shared<int>(1);
  Index x = unit_pos_x(), y = unit_pos_y(), t = unit_pos(), i = absolute_pos_y() * w + absolute_pos_x();
  I32 colour = I32(in[i]), label = I32(t);
  colours[t] = colour;
  labels[t] = label;
  cubelet::Bool busy = true;
  while_ (busy) {
    sync_cube();
    if_ (x > 0 && colours[t - 1] == colour) label = min(label, labels[t - 1]);
    if_ (x < LABEL_TILE - 1 && colours[t + 1] == colour) label = min(label, labels[t + 1]);
    if_ (y > 0 && colours[t - LABEL_TILE] == colour) label = min(label, labels[t - LABEL_TILE]);
    if_ (y < LABEL_TILE - 1 && colours[t + LABEL_TILE] == colour) label = min(label, labels[t + LABEL_TILE]);
    if_ (t == 0) changed[0] = 0;
    sync_cube();
    if_ (label < labels[t]) {
      labels[t] = label;
      changed[0] = 1;
    }
    sync_cube();
    busy = changed[0] != 0;
  }
  out[i] = label;
}

}  // namespace wide::kernels
