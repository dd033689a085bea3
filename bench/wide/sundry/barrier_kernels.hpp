// Kernels with barriers from many fields, as one would write them for a GPU.
#pragma once

#include <cfloat>
#include <climits>

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// Adds a residual, and divides each row by the root of its mean square. A cube has a row, and reads it twice.
inline void rms_norm(Tensor<const float> x, Tensor<const float> residual, Floats weights, Tensor<float> out) {
  Index row = cube_pos(), n = x.shape(1);
  F32 squares = 0;
  for (Index j : range(unit_pos(), n, cubelet::cube_dim())) {
    F32 sum = x(row, j) + residual(row, j);
    squares += sum * sum;
  }
  F32 scale = rsqrt(cubelet::cube::sum(squares) / F32(n) + 1e-6f);
  for (Index j : range(unit_pos(), n, cubelet::cube_dim()))
    out(row, j) = (x(row, j) + residual(row, j)) * scale * weights[j];
}

/// The router of a mixture of experts picks the best few for each token. A plane has a token, and agrees on each pick
/// by a butterfly of shuffles.
inline void route_experts(Tensor<const float> scores, Tensor<int> out) {
  const int width = cubelet::plane_dim(), planes = cubelet::cube_dim() / width;
  Index lane = cubelet::unit_pos_plane(), first = cube_pos() * planes + cubelet::plane_pos();
  for (Index token : range(first, scores.shape(0), cubelet::cube_count() * planes)) {
    F32 ceiling = FLT_MAX;
    for (Index k : range(CHOSEN_EXPERTS)) {
      F32 best = -FLT_MAX;
      I32 expert = 0;
      const auto consider = [&](F32 score, I32 other) {
        if_ (score > best && score < ceiling) {
          best = score;
          expert = other;
        }
      };
      for (Index e : range(lane, EXPERTS, width)) consider(scores(token, e), I32(e));
      for (int mask = width / 2; mask > 0; mask /= 2)
        consider(cubelet::plane::shuffle_xor(best, mask), cubelet::plane::shuffle_xor(expert, mask));
      if_ (lane == 0) out(token, k) = expert;
      ceiling = best;
    }
  }
}

/// One new token attends to a cache of halves. A cube has a head. Its units first take tokens, and then features.
inline void attend_cache(Floats queries, Array<const f16> keys, Array<const f16> values, Array<float> out,
                         Index tokens) {
  constexpr int size = SMALL_CUBE;
  Array<float> query = shared<float>(size), scores = shared<float>(LONGEST_CONTEXT), scratch = shared<float>(size);
  Index t = unit_pos(), first = cube_pos() * tokens * size;
  query[t] = queries[absolute_pos()];
  sync_cube();
  F32 high = -FLT_MAX;
  for (Index token : range(t, tokens, size)) {
    F32 score = 0;
    for (Index k : range(size)) score += query[k] * F32(keys[first + token * size + k]);
    scores[token] = score * ATTENTION_SCALE;
    high = max(high, score * ATTENTION_SCALE);
  }
  scratch[t] = high;
  sync_cube();
  for (int distance = size / 2; distance > 0; distance /= 2) {
    if_ (t < distance) scratch[t] = max(scratch[t], scratch[t + distance]);
    sync_cube();
  }
  high = scratch[0];
  sync_cube();
  F32 share = 0, sum = 0;
  for (Index token : range(t, tokens, size)) {
    scores[token] = exp(scores[token] - high);
    share += scores[token];
  }
  F32 total = tree_total(scratch, share);
  for (Index token : range(tokens)) sum += scores[token] * F32(values[first + token * size + t]);
  out[absolute_pos()] = sum / total;
}

/// A layer of 3 by 3 convolutions. Each input plane's tile and weights pass through shared memory, and a unit keeps a
/// sum for each filter.
inline void conv_tiles(Floats in, Floats weights, Array<float> out, Index w, Index h) {
  constexpr int side = BLOCK_SIDE + 2;
  Array<float> tile = shared<float>(side * side), taps = shared<float>(9 * TILE_FILTERS);
  Index t = unit_pos(), x = absolute_pos_x(), y = absolute_pos_y();
  F32 sums[TILE_FILTERS];
  for (Index c : range(TILE_INPUTS)) {
    for (Index k : range(t, side * side, cubelet::cube_dim())) {
      Index u = cube_pos_x() * BLOCK_SIDE + k % side - 1, v = cube_pos_y() * BLOCK_SIDE + k / side - 1;
      if_ (u >= 0 && u < w && v >= 0 && v < h) {
        tile[k] = in[(c * h + v) * w + u];
      } else {
        tile[k] = 0;
      }
    }
    if_ (t < 9 * TILE_FILTERS) taps[t] = weights[c * 9 * TILE_FILTERS + t];
    sync_cube();
    for (int k = 0; k < 9; ++k) {
      F32 pixel = tile[(unit_pos_y() + k / 3) * side + unit_pos_x() + k % 3];
      for (int f = 0; f < TILE_FILTERS; ++f) sums[f] += pixel * taps[9 * f + k];
    }
    sync_cube();
  }
  if_ (x < w && y < h) {
    for (int f = 0; f < TILE_FILTERS; ++f) out[(f * h + y) * w + x] = sums[f];
  }
}

/// The first pass of an integral image. A cube scans a row a stretch at a time, and carries the total on.
inline void integral_rows(Tensor<const std::uint8_t> in, Tensor<int> out) {
  Array<int> total = shared<int>(1);
  Index row = cube_pos(), w = in.shape(1);
  I32 carry = 0;
  for (Index first : range(0, w, CUBE)) {
    Index x = first + unit_pos();
    I32 level = 0;
    if_ (x < w) level = I32(in(row, x));
    I32 sum = carry + cubelet::cube::inclusive_sum(level);
    if_ (x < w) out(row, x) = sum;
    if_ (unit_pos() == CUBE - 1) total[0] = sum;
    sync_cube();
    carry = total[0];
  }
}

/// The best shift of each block of a video's frame, under its sum of absolute differences. A unit tries one shift. The
/// earlier frame has a margin of half a block.
inline void motion_search(Tensor<const std::uint8_t> frame, Tensor<const std::uint8_t> earlier, Array<int> out) {
  constexpr int side = BLOCK_SIDE;
  Array<std::uint8_t> block = shared<std::uint8_t>(side * side), window = shared<std::uint8_t>(4 * side * side);
  Array<int> best = shared<int>(1);
  Index tx = unit_pos_x(), ty = unit_pos_y(), x = absolute_pos_x(), y = absolute_pos_y();
  block[ty * side + tx] = frame(y, x);
  for (int v : {0, side}) {
    for (int u : {0, side}) window[(ty + v) * 2 * side + tx + u] = earlier(y + v, x + u);
  }
  if_ (unit_pos() == 0) best[0] = INT_MAX;
  sync_cube();
  I32 sum = 0;
  for (Index v : range(side)) {
    for (Index u : range(side)) sum += abs(I32(block[v * side + u]) - I32(window[(ty + v) * 2 * side + tx + u]));
  }
  atomic::min(best[0], sum << 8 | I32(unit_pos()));
  sync_cube();
  if_ (unit_pos() == 0) out[cube_pos()] = best[0];
}

/// A step of k-means on colours: the sums and the count of the pixels that are nearest to each colour of a palette.
inline void palette_sums(Integers pixels, Integers palette, Array<int> out) {
  Array<int> colours = shared<int>(3 * PALETTE_SIZE), sums = shared<int>(4 * PALETTE_SIZE);
  Index t = unit_pos();
  if_ (t < 3 * PALETTE_SIZE) colours[t] = palette[t];
  if_ (t < 4 * PALETTE_SIZE) sums[t] = 0;
  sync_cube();
  for (Index i : range(absolute_pos(), pixels.size(), cubelet::cube_count() * CUBE)) {
    I32 red = pixels[i] & 255, green = pixels[i] >> 8 & 255, blue = pixels[i] >> 16 & 255, least = INT_MAX;
    Index nearest = 0;
    for (Index k : range(PALETTE_SIZE)) {
      I32 r = red - colours[3 * k], g = green - colours[3 * k + 1], b = blue - colours[3 * k + 2];
      if_ (r * r + g * g + b * b < least) {
        least = r * r + g * g + b * b;
        nearest = k;
      }
    }
    atomic::add(sums[4 * nearest], red);
    atomic::add(sums[4 * nearest + 1], green);
    atomic::add(sums[4 * nearest + 2], blue);
    atomic::add(sums[4 * nearest + 3], 1);
  }
  sync_cube();
  if_ (t < 4 * PALETTE_SIZE) atomic::add(out[t], sums[t]);
}

/// Dynamic time warping of each cube's series against a pattern. A unit has a row, and three anti-diagonals take turns.
inline void time_warp(Tensor<const float> series, Floats pattern, Array<float> out) {
  constexpr int n = SMALL_CUBE;
  Array<float> wanted = shared<float>(n), costs = shared<float>(3 * n);
  Index i = unit_pos();
  F32 own = series(cube_pos(), i);
  wanted[i] = pattern[i];
  sync_cube();
  for (Index diagonal : range(2 * n - 1)) {
    Index j = diagonal - i, now = diagonal % 3 * n, last = (diagonal + 2) % 3 * n, older = (diagonal + 1) % 3 * n;
    if_ (j >= 0 && j < n) {
      F32 least = select(diagonal == 0, F32(0), FLT_MAX);
      if_ (j > 0) least = costs[last + i];
      if_ (i > 0) least = min(least, costs[last + i - 1]);
      if_ (i > 0 && j > 0) least = min(least, costs[older + i - 1]);
      costs[now + i] = least + abs(own - wanted[j]);
    }
    sync_cube();
  }
  if_ (i == n - 1) out[cube_pos()] = costs[(2 * n - 2) % 3 * n + i];
}

/// Radar: the power of a complex signal's correlation with a pulse. Both pass through shared memory.
inline void matched_filter(Vectors signal, Vectors pulse, Array<float> out) {
  Array<Vec<float>> samples = shared<Vec<float>>(CUBE + PULSE_LENGTH, 2), taps = shared<Vec<float>>(PULSE_LENGTH, 2);
  Index t = unit_pos(), i = absolute_pos();
  samples[t] = signal[i];
  if_ (t < PULSE_LENGTH) {
    samples[CUBE + t] = signal[i + CUBE];
    taps[t] = pulse[t];
  }
  sync_cube();
  F32 re = 0, im = 0;
  for (Index k : range(PULSE_LENGTH)) {
    Vector a = samples[t + k], b = taps[k];
    re += a[0] * b[0] + a[1] * b[1];
    im += a[1] * b[0] - a[0] * b[1];
  }
  out[i] = re * re + im * im;
}

/// Topples each tile of a sandpile until it is stable. Grains that cross a tile's edge are lost.
inline void sandpile(Tensor<const int> in, Tensor<int> out) {
  constexpr int side = BLOCK_SIDE;
  Array<int> spills = shared<int>(side * side), unstable = shared<int>(1);
  Index tx = unit_pos_x(), ty = unit_pos_y(), t = unit_pos();
  I32 grains = in(absolute_pos_y(), absolute_pos_x());
  Bool again = true;
  while_ (again) {
    if_ (t == 0) unstable[0] = 0;
    spills[t] = grains / 4;
    sync_cube();
    grains %= 4;
    if_ (tx > 0) grains += spills[t - 1];
    if_ (tx < side - 1) grains += spills[t + 1];
    if_ (ty > 0) grains += spills[t - side];
    if_ (ty < side - 1) grains += spills[t + side];
    if_ (grains >= 4) atomic::store(unstable[0], 1);
    sync_cube();
    again = unstable[0] != 0;
    sync_cube();
  }
  out(absolute_pos_y(), absolute_pos_x()) = grains;
}

/// Projects the light that reaches each probe on nine spherical harmonics. One tree adds up all nine sums.
inline void light_probes(Vectors directions, Tensor<const float> radiance, Tensor<float> out) {
  Array<float> sums = shared<float>(9 * PROBE_UNITS);
  Index t = unit_pos(), probe = cube_pos();
  F32 own[9];
  for (Index ray : range(t, directions.size(), PROBE_UNITS)) {
    Vector d = directions[ray];
    F32 light = radiance(probe, ray) * d[3], harmonics[] = {HARMONICS(d[0], d[1], d[2])};
    for (int k = 0; k < 9; ++k) own[k] += light * harmonics[k];
  }
  for (int k = 0; k < 9; ++k) sums[9 * t + k] = own[k];
  sync_cube();
  Index distance = PROBE_UNITS / 2;
  while_ (distance > 0) {
    if_ (t < distance) {
      for (int k = 0; k < 9; ++k) sums[9 * t + k] += sums[9 * (t + distance) + k];
    }
    sync_cube();
    distance /= 2;
  }
  if_ (t < 9) out(probe, t) = sums[t];
}

/// The volatility of each cube's portfolio, from the covariances of its assets.
inline void portfolio_risk(Doubles covariances, Doubles holdings, Array<double> out) {
  Array<double> weights = shared<double>(ASSETS);
  for (Index i : range(unit_pos(), ASSETS, SMALL_CUBE)) weights[i] = holdings[cube_pos() * ASSETS + i];
  sync_cube();
  F64 variance = 0;
  for (Index i : range(unit_pos(), ASSETS, SMALL_CUBE)) {
    F64 sum = 0;
    for (Index j : range(ASSETS)) sum += covariances[j * ASSETS + i] * weights[j];
    variance += weights[i] * sum;
  }
  variance = tree_total(shared<double>(SMALL_CUBE), variance);
  if_ (unit_pos() == 0) out[cube_pos()] = sqrt(variance);
}

/// Each cube lists its rows whose value lies in a range, in order. A ballot ranks them within each plane.
inline void select_rows(Integers column, Array<int> out, Index n, Index low, Index high) {
  Array<int> counts = shared<int>(CUBE / cubelet::plane_dim());
  Index row = absolute_pos(), lane = cubelet::unit_pos_plane();
  Bool passes = row < n && column[row] >= low && column[row] < high;
  cubelet::U64 votes = cubelet::plane::ballot(passes), earlier = (cubelet::U64(1) << cubelet::U64(lane)) - 1;
  if_ (lane == 0) counts[cubelet::plane_pos()] = I32(popcount(votes));
  sync_cube();
  I32 rank = I32(popcount(votes & earlier));
  for (Index k : range(cubelet::plane_pos())) rank += counts[k];
  if_ (passes) out[cube_pos() * CUBE + rank] = I32(row);
}

/// A cube joins a partition of two tables through chains in shared memory. Each probe sums the values of its matches.
inline void partition_join(Integers build_keys, Integers values, Integers probe_keys, Array<int> out) {
  Array<int> heads = shared<int>(BUILD_ROWS), links = shared<int>(BUILD_ROWS), keys = shared<int>(BUILD_ROWS);
  Index t = unit_pos(), built = cube_pos() * BUILD_ROWS, probed = cube_pos() * PROBE_ROWS;
  for (Index k : range(t, BUILD_ROWS, CUBE)) heads[k] = -1;
  sync_cube();
  for (Index k : range(t, BUILD_ROWS, CUBE)) {
    I32 key = build_keys[built + k];
    keys[k] = key;
    links[k] = atomic::exchange(heads[CHAIN_OF(key)], I32(k));
  }
  sync_cube();
  for (Index k : range(t, PROBE_ROWS, CUBE)) {
    I32 key = probe_keys[probed + k], entry = heads[CHAIN_OF(key)], sum = 0;
    while_ (entry >= 0) {
      if_ (keys[entry] == key) sum += values[built + entry];
      entry = links[entry];
    }
    out[probed + k] = sum;
  }
}

/// The triangles at each node of a directed graph. A cube keeps its node's sorted neighbours in shared memory, and
/// searches them for each neighbour's own.
inline void triangles_at(Integers starts, Integers targets, Array<int> out) {
  Array<int> own = shared<int>(MOST_NEIGHBOURS), total = shared<int>(1);
  Index t = unit_pos(), first = starts[cube_pos()], degree = starts[cube_pos() + 1] - first;
  for (Index k : range(t, degree, cubelet::cube_dim())) own[k] = targets[first + k];
  if_ (t == 0) total[0] = 0;
  sync_cube();
  I32 count = 0;
  for (Index k : range(degree)) {
    for (Index edge : range(starts[own[k]] + t, Index(starts[own[k] + 1]), cubelet::cube_dim())) {
      I32 wanted = targets[edge];
      Index low = 0, high = degree;
      while_ (low < high) {
        Index middle = (low + high) / 2;
        if_ (own[middle] < wanted) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      if_ (low < degree && own[low] == wanted) ++count;
    }
  }
  atomic::add(total[0], count);
  sync_cube();
  if_ (t == 0) out[cube_pos()] = total[0];
}

}  // namespace wide::kernels
