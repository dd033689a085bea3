// The kernels of this folder whose units work together, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// Quantises each token's activations to bytes around 128, by their greatest magnitude, whose own bytes end the row.
inline void quantise_rows(Tensor<const float> in, Tensor<std::uint8_t> out) {
  Array<float> peaks = shared<float>(CUBE);
  Index t = unit_pos(), row = cube_pos(), n = in.shape(1);
  F32 peak = 0;
  for (Index j : range(t, n, CUBE)) peak = max(peak, abs(in(row, j)));
  peaks[t] = peak;
  sync_cube();
  for (int distance = CUBE / 2; distance > 0; distance /= 2) {
    if_ (t < distance) peaks[t] = max(peaks[t], peaks[t + distance]);
    sync_cube();
  }
  peak = peaks[0];
  F32 gain = 127 / peak;
  for (Index j : range(t, n, CUBE)) out(row, j) = Byte(I32(rint(in(row, j) * gain)) + 128);
  if_ (t < 4) out(row, n + t) = Byte(cubelet::reinterpret<std::uint32_t>(peak) >> U32(8 * t));
}

/// Draws a token from each row of weights. A scan of the units' totals shows whose stretch holds the draw.
inline void sample_tokens(Tensor<const float> weights, Floats draws, Array<int> out) {
  Array<float> sums = shared<float>(CUBE);
  Index t = unit_pos(), row = cube_pos(), n = weights.shape(1);
  Index each = (n + CUBE - 1) / CUBE, first = t * each, last = min(first + each, n);
  F32 own = 0;
  for (Index j : range(first, last)) own += weights(row, j);
  sums[t] = own;
  sync_cube();
  for (int distance = 1; distance < CUBE; distance *= 2) {
    F32 earlier = 0;
    if_ (t >= distance) earlier = sums[t - distance];
    sync_cube();
    sums[t] += earlier;
    sync_cube();
  }
  F32 target = draws[row] * sums[CUBE - 1], running = sums[t] - own;
  if_ (running <= target && target < sums[t]) {
    for (Index j : range(first, last)) {
      running += weights(row, j);
      if_ (running > target) {
        out[row] = I32(j);
        break_();
      }
    }
  }
}

/// Each cube's share of a logistic regression's gradient. A unit has a sample's error, and then a feature's sum.
inline void logistic_gradient(Tensor<const float> samples, Bytes labels, Floats weights, Tensor<float> out) {
  Array<float> model = shared<float>(LOGISTIC_FEATURES), errors = shared<float>(LOGISTIC_SAMPLES);
  Index t = unit_pos(), first = cube_pos() * LOGISTIC_SAMPLES;
  if_ (t < LOGISTIC_FEATURES) model[t] = weights[t];
  sync_cube();
  F32 score = 0;
  for (Index k : range(LOGISTIC_FEATURES)) score += samples(first + t, k) * model[k];
  errors[t] = 1 / (1 + exp(-score)) - F32(labels[first + t]);
  sync_cube();
  if_ (t < LOGISTIC_FEATURES) {
    F32 sum = 0;
    for (Index j : range(LOGISTIC_SAMPLES)) sum += errors[j] * samples(first + j, t);
    out(cube_pos(), t) = sum;
  }
}

/// Greedy suppression among each cube's boxes, which come best first: one that is kept drops those much like it.
inline void suppress_boxes(Vectors boxes, Array<std::uint8_t> out) {
  Array<Vec<float>> tile = shared<Vec<float>>(CUBE, 4);
  Array<int> kept = shared<int>(CUBE);
  Index t = unit_pos();
  Vector own = boxes[absolute_pos()];
  F32 area = (own[2] - own[0]) * (own[3] - own[1]);
  tile[t] = own;
  kept[t] = 1;
  sync_cube();
  for (Index best : range(CUBE - 1)) {
    if_ (t > best && kept[best] != 0) {
      Vector other = tile[best];
      F32 w = max(min(own[2], other[2]) - max(own[0], other[0]), 0.0f);
      F32 h = max(min(own[3], other[3]) - max(own[1], other[1]), 0.0f);
      if_ (w * h > 0.5f * (area + (other[2] - other[0]) * (other[3] - other[1]) - w * h)) kept[t] = 0;
    }
    sync_cube();
  }
  out[absolute_pos()] = Byte(kept[t]);
}

/// Each cube inverts a matrix in place by Gauss and Jordan's elimination, without pivoting. A unit has an element.
inline void gauss_jordan(Floats matrices, Array<float> out) {
  Array<float> a = shared<float>(JORDAN_SIDE * JORDAN_SIDE);
  Index x = unit_pos_x(), y = unit_pos_y(), t = y * JORDAN_SIDE + x, i = cube_pos() * JORDAN_SIDE * JORDAN_SIDE + t;
  a[t] = matrices[i];
  sync_cube();
  for (Index k : range(JORDAN_SIDE)) {
    F32 scaled = select(x == k, 1, F32(a[k * JORDAN_SIDE + x])) / a[k * JORDAN_SIDE + k],
        factor = a[y * JORDAN_SIDE + k];
    sync_cube();
    if_ (y == k) {
      a[t] = scaled;
    } else {
      a[t] = select(x == k, 0, F32(a[t])) - factor * scaled;
    }
    sync_cube();
  }
  out[i] = a[t];
}

/// A derivative of the eighth order down the columns of periodic planes. A cube holds some whole columns.
inline void pencil_derivative(Tensor<const float> in, Tensor<float> out) {
  constexpr float weights[] = PENCIL_WEIGHTS;
  Array<float> tile = shared<float>((PENCIL_LENGTH + 2 * PENCIL_REACH) * PENCILS);
  Index tx = unit_pos_x(), ty = unit_pos_y(), x = absolute_pos_x(), top = cube_pos_y() * PENCIL_LENGTH;
  for (Index y : range(ty, PENCIL_LENGTH, PENCIL_ROWS)) tile[(y + PENCIL_REACH) * PENCILS + tx] = in(top + y, x);
  sync_cube();
  if_ (ty < PENCIL_REACH) {
    tile[ty * PENCILS + tx] = tile[(ty + PENCIL_LENGTH) * PENCILS + tx];
    tile[(ty + PENCIL_LENGTH + PENCIL_REACH) * PENCILS + tx] = tile[(ty + PENCIL_REACH) * PENCILS + tx];
  }
  sync_cube();
  for (Index y : range(ty, PENCIL_LENGTH, PENCIL_ROWS)) {
    Index centre = (y + PENCIL_REACH) * PENCILS + tx;
    F32 slope = 0;
    for (int k = 1; k <= PENCIL_REACH; ++k)
      slope += weights[k - 1] * (tile[centre + k * PENCILS] - tile[centre - k * PENCILS]);
    out(top + y, x) = slope;
  }
}

/// Haralick's contrast and entropy of each patch, from a table of the grey levels of pixels that lie side by side.
inline void cooccurrence(Tensor<const std::uint8_t> image, Array<float> out) {
  constexpr int cells = TEXTURE_LEVELS * TEXTURE_LEVELS, bin = 256 / TEXTURE_LEVELS;
  Array<int> table = shared<int>(cells);
  Index t = unit_pos(), left = cube_pos_x() * TEXTURE_PATCH, top = cube_pos_y() * TEXTURE_PATCH;
  table[t] = 0;
  sync_cube();
  for (Index y : range(unit_pos_y(), TEXTURE_PATCH, TEXTURE_LEVELS)) {
    for (Index x : range(unit_pos_x(), TEXTURE_PATCH - 1, TEXTURE_LEVELS)) {
      I32 a = I32(image(top + y, left + x)) / bin, b = I32(image(top + y, left + x + 1)) / bin;
      atomic::add(table[a * TEXTURE_LEVELS + b], 1);
    }
  }
  sync_cube();
  F32 share = F32(table[t]) / (TEXTURE_PATCH * (TEXTURE_PATCH - 1)), gap = F32(unit_pos_x() - unit_pos_y()),
      surprise = 0;
  if_ (share > 0) surprise = -share * log(share);
  F32 contrast = tree_total(shared<float>(cells), share * gap * gap),
      entropy = tree_total(shared<float>(cells), surprise);
  if_ (t == 0) {
    out[2 * cube_pos()] = contrast;
    out[2 * cube_pos() + 1] = entropy;
  }
}

/// How far each cube's window has moved between two frames, by Lucas and Kanade's iteration. A unit has a pixel.
inline void track_features(Floats before, Floats after, Integers corners, Array<float> out, Index n, Index w) {
  Array<float> first = shared<float>(TRACKED_PIXELS), second = shared<float>(TRACKED_PIXELS);
  Array<float> third = shared<float>(TRACKED_PIXELS);
  Index t = unit_pos(), feature = cube_pos(), i = corners[feature] + t / TRACKED_SIDE * w + t % TRACKED_SIDE;
  F32 own = before[i], gx = (before[i + 1] - before[i - 1]) / 2, gy = (before[i + w] - before[i - w]) / 2;
  F32 xx = tree_total(first, gx * gx), xy = tree_total(second, gx * gy), yy = tree_total(third, gy * gy);
  F32 inverse = 1 / (xx * yy - xy * xy), u = 0, v = 0;
  for ([[maybe_unused]] Index step : range(TRACKING_STEPS)) {
    Index j = i + I32(floor(v)) * w + I32(floor(u));
    F32 s = u - floor(u), upper = mix(after[j], after[j + 1], s), lower = mix(after[j + w], after[j + w + 1], s);
    F32 error = own - mix(upper, lower, v - floor(v));
    F32 bx = tree_total(first, error * gx), by = tree_total(second, error * gy);
    u += (yy * bx - xy * by) * inverse;
    v += (xx * by - xy * bx) * inverse;
  }
  if_ (t == 0 && feature < n) {
    out[2 * feature] = u;
    out[2 * feature + 1] = v;
  }
}

/// Semi-global matching's path from left to right. A cube has a row of the picture, and a unit a disparity.
inline void aggregate_costs(Bytes costs, Array<std::uint16_t> out, Index w) {
  Array<int> previous = shared<int>(PATH_DISPARITIES), least = shared<int>(PATH_DISPARITIES);
  Index d = unit_pos(), first = cube_pos() * w * PATH_DISPARITIES + d;
  I32 own = 0;
  for (Index x : range(w)) {
    previous[d] = own;
    least[d] = own;
    sync_cube();
    for (int distance = PATH_DISPARITIES / 2; distance > 0; distance /= 2) {
      if_ (d < distance) least[d] = min(least[d], least[d + distance]);
      sync_cube();
    }
    I32 best = min(own, least[0] + JUMP_PENALTY);
    if_ (d > 0) best = min(best, previous[d - 1] + STEP_PENALTY);
    if_ (d < PATH_DISPARITIES - 1) best = min(best, previous[d + 1] + STEP_PENALTY);
    own = I32(costs[first + x * PATH_DISPARITIES]) + best - least[0];
    out[first + x * PATH_DISPARITIES] = Var<std::uint16_t>(own);
    sync_cube();
  }
}

/// The last phase of a round of blocked shortest paths: each tile tries the ways through the pivot tile's nodes.
inline void min_plus(Integers distances, Array<int> out, Index n, Index pivot) {
  Array<int> to = shared<int>(PATHS_TILE * PATHS_TILE), from = shared<int>(PATHS_TILE * PATHS_TILE);
  Index tx = unit_pos_x(), ty = unit_pos_y(), x = absolute_pos_x(), y = absolute_pos_y();
  to[ty * PATHS_TILE + tx] = distances[y * n + pivot * PATHS_TILE + tx];
  from[ty * PATHS_TILE + tx] = distances[(pivot * PATHS_TILE + ty) * n + x];
  sync_cube();
  I32 best = distances[y * n + x];
  for (int k = 0; k < PATHS_TILE; ++k) best = min(best, to[ty * PATHS_TILE + k] + from[k * PATHS_TILE + tx]);
  out[y * n + x] = best;
}

/// How many of the first `diagonal` keys of a merge come from the first of two sorted stretches.
inline Index merge_split(const auto& first, const Index& a, const Index& a_count, const auto& second, const Index& b,
                         const Index& b_count, const Index& diagonal) {
  Index low = max(diagonal - b_count, 0), high = min(diagonal, a_count);
  while_ (low < high) {
    Index middle = (low + high) / 2;
    if_ (first[a + middle] <= second[b + diagonal - 1 - middle]) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// Merges two sorted arrays. Searches along diagonals give each cube its tile, and each unit its few keys of that.
inline void merge_path(Integers first, Integers second, Array<int> out, Index a_total, Index b_total) {
  Array<int> keys = shared<int>(MERGE_TILE), splits = shared<int>(2);
  Index t = unit_pos(), start = cube_pos() * MERGE_TILE;
  if_ (t < 2) splits[t] = I32(merge_split(first, 0, a_total, second, 0, b_total, start + t * MERGE_TILE));
  sync_cube();
  Index a_start = splits[0], a_count = splits[1] - a_start;
  for (Index j : range(t, MERGE_TILE, MERGE_UNITS)) {
    if_ (j < a_count) {
      keys[j] = first[a_start + j];
    } else {
      keys[j] = second[start - a_start + j - a_count];
    }
  }
  sync_cube();
  Index a = merge_split(keys, 0, a_count, keys, a_count, MERGE_TILE - a_count, t * MERGE_EACH);
  Index b = a_count + t * MERGE_EACH - a;
  I32 merged[MERGE_EACH];
  for (I32& key : merged) {
    if_ (b >= MERGE_TILE || (a < a_count && keys[a] <= keys[b])) {
      key = keys[a];
      ++a;
    } else {
      key = keys[b];
      ++b;
    }
  }
  sync_cube();
  for (int k = 0; k < MERGE_EACH; ++k) keys[t * MERGE_EACH + k] = merged[k];
  sync_cube();
  for (Index j : range(t, MERGE_TILE, MERGE_UNITS)) out[start + j] = keys[j];
}

/// Encodes each cube's values as runs: their count, and then each one's value and length.
inline void encode_runs(Integers values, Tensor<int> out) {
  Array<int> ranks = shared<int>(CUBE), starts = shared<int>(CUBE + 1);
  Index t = unit_pos(), i = absolute_pos(), block = cube_pos();
  Bool is_head = t == 0 || values[i] != values[i - 1];
  ranks[t] = I32(is_head);
  sync_cube();
  for (int distance = 1; distance < CUBE; distance *= 2) {
    I32 earlier = 0;
    if_ (t >= distance) earlier = ranks[t - distance];
    sync_cube();
    ranks[t] += earlier;
    sync_cube();
  }
  I32 count = ranks[CUBE - 1];
  if_ (is_head) starts[ranks[t] - 1] = I32(t);
  if_ (t == 0) {
    starts[count] = CUBE;
    out(block, 0) = count;
  }
  sync_cube();
  if_ (t < count) {
    out(block, 1 + 2 * t) = values[block * CUBE + starts[t]];
    out(block, 2 + 2 * t) = starts[t + 1] - starts[t];
  }
}

}  // namespace wide::kernels
