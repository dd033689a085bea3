// Kernels with barriers after Rodinia, Parboil, SHOC and the CUDA samples, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// Several steps of heat on a chip in one launch. Tiles overlap, and each step leaves one more ring of a tile stale.
inline void heat_pyramid(Floats temperatures, Floats powers, Array<float> out, Index w, Index h, Index steps) {
  constexpr int side = BLOCK_SIDE;
  Array<float> now = shared<float>(side * side), next = shared<float>(side * side), power = shared<float>(side * side);
  Index tx = unit_pos_x(), ty = unit_pos_y(), t = ty * side + tx;
  Index x = cube_pos_x() * (side - 2 * steps) - steps + tx, y = cube_pos_y() * (side - 2 * steps) - steps + ty;
  Bool exists = x >= 0 && x < w && y >= 0 && y < h, computed;
  if_ (exists) {
    now[t] = temperatures[y * w + x];
    power[t] = powers[y * w + x];
  }
  sync_cube();
  Index west = select(x > 0, t - 1, t), east = select(x < w - 1, t + 1, t);
  Index north = select(y > 0, t - side, t), south = select(y < h - 1, t + side, t);
  for (Index i : range(steps)) {
    computed = exists && tx > i && tx < side - 1 - i && ty > i && ty < side - 1 - i;
    if_ (computed) next[t] = HEAT_STEP(now[t], now[west] + now[east] + now[north] + now[south], power[t]);
    sync_cube();
    if_ (i == steps - 1) break_();
    if_ (computed) now[t] = next[t];
    sync_cube();
  }
  if_ (computed) out[y * w + x] = next[t];
}

/// A blocked LU factorisation takes the product of the first column and row of blocks from each of the others.
inline void lu_update(Floats m, Array<float> out, Index n) {
  Array<float> row = shared<float>(BLOCK_SIDE * BLOCK_SIDE), column = shared<float>(BLOCK_SIDE * BLOCK_SIDE);
  Index tx = unit_pos_x(), ty = unit_pos_y();
  Index x = (cube_pos_x() + 1) * BLOCK_SIDE + tx, y = (cube_pos_y() + 1) * BLOCK_SIDE + ty;
  row[ty * BLOCK_SIDE + tx] = m[ty * n + x];
  column[ty * BLOCK_SIDE + tx] = m[y * n + tx];
  sync_cube();
  F32 sum = 0;
  for (Index k : range(BLOCK_SIDE)) sum += column[ty * BLOCK_SIDE + k] * row[k * BLOCK_SIDE + tx];
  out[y * n + x] = m[y * n + x] - sum;
}

/// The potential of the atoms within a cutoff. A cube lies over one bin, and caches the 5 by 5 bins around it. A bin
/// ends at its first atom without a charge, and the bins have a margin of two.
inline void near_potential(Vectors bins, Tensor<float> out) {
  Array<Vec<float>> cache = shared<Vec<float>>(25 * BIN_ATOMS, 4);
  Index t = unit_pos(), pitch = cubelet::cube_count_x() + 4;
  if_ (t < 25 * BIN_ATOMS) {
    Index bin = t / BIN_ATOMS;
    cache[t] = bins[((cube_pos_y() + bin / 5) * pitch + cube_pos_x() + bin % 5) * BIN_ATOMS + t % BIN_ATOMS];
  }
  sync_cube();
  F32 x = F32(absolute_pos_x()) / 2, y = F32(absolute_pos_y()) / 2, energy = 0;
  for (Index bin : range(25)) {
    for (Index k : range(BIN_ATOMS)) {
      Vector atom = cache[bin * BIN_ATOMS + k];
      if_ (atom[3] == 0) break_();
      F32 dx = atom[0] - x, dy = atom[1] - y, r2 = dx * dx + dy * dy + atom[2] * atom[2];
      if_ (r2 < ATOM_REACH_SQUARED) {
        F32 fade = 1 - r2 * (1.0f / ATOM_REACH_SQUARED);
        energy += atom[3] * rsqrt(r2) * fade * fade;
      }
    }
  }
  out(absolute_pos_y(), absolute_pos_x()) = energy;
}

/// A stencil of nine points on doubles with a margin. The units at a tile's edges fetch its halo.
inline void nine_points(Tensor<const double> in, Tensor<double> out) {
  const int w = cubelet::cube_dim_x(), h = cubelet::cube_dim_y();
  Array<double> tile = shared<double>((w + 2) * (h + 2));
  Index tx = unit_pos_x(), ty = unit_pos_y(), x = absolute_pos_x(), y = absolute_pos_y();
  const auto at = [&](int dx, int dy) { return (ty + 1 + dy) * (w + 2) + tx + 1 + dx; };
  const auto fetch_row = [&](int dy) {
    tile[at(0, dy)] = in(y + 1 + dy, x + 1);
    if_ (tx == 0) tile[at(-1, dy)] = in(y + 1 + dy, x);
    if_ (tx == w - 1) tile[at(1, dy)] = in(y + 1 + dy, x + 2);
  };
  fetch_row(0);
  if_ (ty == 0) fetch_row(-1);
  if_ (ty == h - 1) fetch_row(1);
  sync_cube();
  F64 sides = tile[at(0, -1)] + tile[at(0, 1)] + tile[at(-1, 0)] + tile[at(1, 0)];
  F64 corners = tile[at(-1, -1)] + tile[at(1, -1)] + tile[at(-1, 1)] + tile[at(1, 1)];
  out(y, x) = 0.25 * tile[at(0, 0)] + 0.15 * sides + 0.05 * corners;
}

/// A sparse matrix times a vector, with a plane for each row. The planes of the grid stride over the rows.
inline void spmv_planes(Integers starts, Integers columns, Floats values, Floats x, Array<float> y) {
  const int width = cubelet::plane_dim(), planes = cubelet::cube_dim() / width;
  Index lane = cubelet::unit_pos_plane();
  for (Index row : range(cube_pos() * planes + cubelet::plane_pos(), y.size(), cubelet::cube_count() * planes)) {
    F32 sum = 0;
    for (Index j : range(starts[row] + lane, Index(starts[row + 1]), width)) sum += values[j] * x[columns[j]];
    sum = cubelet::plane::sum(sum);
    if_ (lane == 0) y[row] = sum;
  }
}

/// The pull on each body from all the others, which pass through shared memory. A body is x, y, z and a mass.
inline void gravity_tiles(Vectors bodies, Array<Vec<float>> out) {
  Array<Vec<float>> tile = shared<Vec<float>>(cubelet::cube_dim(), 4);
  Vector own = bodies[absolute_pos()];
  F32 ax = 0, ay = 0, az = 0;
  for (Index k : range(cubelet::cube_count())) {
    tile[unit_pos()] = bodies[k * cubelet::cube_dim() + unit_pos()];
    sync_cube();
    for (Index j : range(cubelet::cube_dim()).unroll(8)) {
      Vector other = tile[j];
      F32 dx = other[0] - own[0], dy = other[1] - own[1], dz = other[2] - own[2];
      F32 inverse = rsqrt(dx * dx + dy * dy + dz * dz + SOFTENING), pull = other[3] * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    sync_cube();
  }
  out[absolute_pos()] = make_vec(ax, ay, az, F32(0));
}

/// The textbook product of matrices through square tiles, which divide the matrices evenly.
inline void tiled_matmul(Floats a, Floats b, Array<float> c, Index wa, Index wb) {
  constexpr int side = BLOCK_SIDE;
  Array<float> as = shared<float>(side * side), bs = shared<float>(side * side);
  Index tx = unit_pos_x(), ty = unit_pos_y(), a_first = wa * side * cube_pos_y(), b_first = side * cube_pos_x();
  F32 sum = 0;
  for (Index first : range(a_first, a_first + wa, side)) {
    as[ty * side + tx] = a[first + wa * ty + tx];
    bs[ty * side + tx] = b[b_first + wb * ty + tx];
    sync_cube();
    for (int k = 0; k < side; ++k) sum += as[ty * side + k] * bs[k * side + tx];
    sync_cube();
    b_first += side * wb;
  }
  c[absolute_pos_y() * wb + absolute_pos_x()] = sum;
}

/// Each cube's share of a sum. A unit strides over the data two at a time, and each plane adds up by shuffles.
inline void shuffle_sum(Floats in, Array<float> out, Index n) {
  const int width = cubelet::plane_dim(), planes = CUBE / width;
  Array<float> partial = shared<float>(planes);
  F32 sum = 0;
  for (Index i : range(cube_pos() * PAIRED + unit_pos(), n, PAIRED * cubelet::cube_count())) {
    sum += in[i];
    if_ (i + CUBE < n) sum += in[i + CUBE];
  }
  for (int distance = width / 2; distance > 0; distance /= 2) sum += cubelet::plane::shuffle_down(sum, distance);
  if_ (cubelet::unit_pos_plane() == 0) partial[cubelet::plane_pos()] = sum;
  sync_cube();
  if_ (unit_pos() == 0) {
    for (Index k : range(1, planes)) sum += partial[k];
    out[cube_pos()] = sum;
  }
}

/// The products of pairs of vectors. The cubes stride over the pairs, with more partial sums than they have units.
inline void scalar_products(Floats a, Floats b, Array<float> out, Index pairs, Index size) {
  Array<float> sums = shared<float>(ACCUMULATORS);
  for (Index pair : range(cube_pos(), pairs, cubelet::cube_count())) {
    for (Index k : range(unit_pos(), ACCUMULATORS, cubelet::cube_dim())) {
      F32 sum = 0;
      for (Index i : range(pair * size + k, (pair + 1) * size, ACCUMULATORS)) sum += a[i] * b[i];
      sums[k] = sum;
    }
    sync_cube();
    for (int stride = ACCUMULATORS / 2; stride > 0; stride /= 2) {
      for (Index k : range(unit_pos(), stride, cubelet::cube_dim())) sums[k] += sums[stride + k];
      sync_cube();
    }
    if_ (unit_pos() == 0) out[pair] = sums[0];
  }
}

/// The pass of a separable filter down the columns. A unit has several pixels, and zeros lie beyond the picture.
inline void blur_columns(Floats in, Floats taps, Array<float> out, Index w, Index h) {
  constexpr int reach = COLUMN_REACH, pitch = (COLUMN_STEPS + 2) * reach + 1;
  Array<float> tile = shared<float>(BLOCK_SIDE * pitch);
  Index x = absolute_pos_x(), top = (cube_pos_y() * COLUMN_STEPS - 1) * reach + unit_pos_y();
  Index own = unit_pos_x() * pitch + unit_pos_y();
  for (int i = 0; i < COLUMN_STEPS + 2; ++i) {
    F32 pixel = 0;
    if_ (top + i * reach >= 0 && top + i * reach < h) pixel = in[(top + i * reach) * w + x];
    tile[own + i * reach] = pixel;
  }
  sync_cube();
  for (int i = 1; i <= COLUMN_STEPS; ++i) {
    F32 sum = 0;
    for (int j = -reach; j <= reach; ++j) sum += taps[reach - j] * tile[own + i * reach + j];
    out[(top + i * reach) * w + x] = sum;
  }
}

/// Each cube's histogram of the top six bits of bytes, without atomics: a unit has a counter of a byte for each bin.
inline void byte_counters(Words words, Array<int> out) {
  Array<std::uint8_t> counters = shared<std::uint8_t>(COUNTER_BINS * COUNTER_BINS);
  Index t = unit_pos();
  for (Index bin : range(COUNTER_BINS)) counters[bin * COUNTER_BINS + t] = 0;
  for (Index i : range(absolute_pos(), words.size(), cubelet::cube_count() * COUNTER_BINS)) {
    U32 word = words[i];
    for (int shift = 2; shift < 32; shift += 8) counters[I32(word >> shift & 63) * COUNTER_BINS + t] += 1;
  }
  sync_cube();
  I32 sum = 0;
  for (Index k : range(COUNTER_BINS)) sum += I32(counters[t * COUNTER_BINS + ((t + k) & (COUNTER_BINS - 1))]);
  out[absolute_pos()] = sum;
}

/// A cube prices a call on a binomial tree. A unit keeps some nodes in registers, and takes one from the next unit. An
/// option is a price, a strike and its years.
inline void option_tree(Tensor<const double> options, Array<double> out) {
  Array<double> firsts = shared<double>(SMALL_CUBE + 1);
  Index t = unit_pos(), option = cube_pos();
  F64 dt = options(option, 2) / OPTION_STEPS, jump = VOLATILITY * sqrt(dt), growth = exp(RATE * dt);
  F64 up = (growth - exp(-jump)) / (exp(jump) - exp(-jump)) / growth, down = 1 / growth - up, calls[LEAVES_EACH + 1];
  const auto payoff = [&](Index leaf) {
    return max(options(option, 0) * exp(jump * F64(2 * leaf - OPTION_STEPS)) - options(option, 1), 0);
  };
  for (int k = 0; k < LEAVES_EACH; ++k) calls[k] = payoff(t * LEAVES_EACH + k);
  if_ (t == 0) firsts[SMALL_CUBE] = payoff(OPTION_STEPS);
  for (Index nodes : range(OPTION_STEPS, 0, -1)) {
    firsts[t] = calls[0];
    sync_cube();
    calls[LEAVES_EACH] = firsts[t + 1];
    sync_cube();
    if_ (t * LEAVES_EACH < nodes) {
      for (int k = 0; k < LEAVES_EACH; ++k) calls[k] = up * calls[k + 1] + down * calls[k];
    }
  }
  if_ (t == 0) out[option] = calls[0];
}

/// Orders each cube's values by their keys, with Batcher's odd-even merge sort. A unit has two of them.
inline void odd_even_sort(Words in_keys, Integers in_values, Array<int> out) {
  Array<std::uint32_t> keys = shared<std::uint32_t>(PAIRED);
  Array<int> values = shared<int>(PAIRED);
  Index t = unit_pos(), first = cube_pos() * PAIRED + t;
  for (int half : {0, CUBE}) {
    keys[t + half] = in_keys[first + half];
    values[t + half] = in_values[first + half];
  }
  const auto order = [&](Index a, Index b) {
    if_ (keys[a] > keys[b]) {
      std::swap(keys[a], keys[b]);
      std::swap(values[a], values[b]);
    }
  };
  for (int size = 2; size <= PAIRED; size *= 2) {
    for (int stride = size / 2; stride > 0; stride /= 2) {
      sync_cube();
      Index place = 2 * t - (t & (stride - 1));
      if (stride == size / 2) {
        order(place, place + stride);
      } else {
        if_ ((t & (size / 2 - 1)) >= stride) order(place - stride, place);
      }
    }
  }
  sync_cube();
  for (int half : {0, CUBE}) out[first + half] = values[t + half];
}

/// Sorts each cube's keys by merging runs: each key finds its rank in the other run by a binary search.
inline void rank_sort(Integers in, Array<int> out) {
  Array<int> keys = shared<int>(PAIRED);
  Index t = unit_pos(), first = cube_pos() * PAIRED + t, run = 1;
  keys[t] = in[first];
  keys[t + CUBE] = in[first + CUBE];
  const auto count_below = [&](Index start, I32 bound) {
    Index count = 0, step = run;
    while_ (step > 0) {
      Index further = min(count + step, run);
      if_ (keys[start + further - 1] < bound) count = further;
      step >>= 1;
    }
    return count;
  };
  while_ (run < PAIRED) {
    Index own = t & (run - 1), start = 2 * (t - own);
    sync_cube();
    I32 a = keys[start + own], b = keys[start + run + own];
    Index a_rank = own + count_below(start + run, a), b_rank = own + count_below(start, b + 1);
    sync_cube();
    keys[start + a_rank] = a;
    keys[start + b_rank] = b;
    run <<= 1;
  }
  sync_cube();
  out[first] = keys[t];
  out[first + CUBE] = keys[t + CUBE];
}

/// Each cube's exclusive sums by Blelloch's sweeps up and down a tree, which is padded against conflicts of banks.
inline void blelloch_scan(Integers in, Array<int> out) {
  Array<int> tree = shared<int>(PADDED(PAIRED));
  Index t = unit_pos(), first = cube_pos() * PAIRED + t;
  tree[PADDED(t)] = in[first];
  tree[PADDED(t + CUBE)] = in[first + CUBE];
  int offset = 1;
  for (int busy = CUBE; busy > 0; busy /= 2, offset *= 2) {
    sync_cube();
    if_ (t < busy) {
      Index a = offset * (2 * t + 1) - 1, b = a + offset;
      tree[PADDED(b)] += tree[PADDED(a)];
    }
  }
  if_ (t == 0) tree[PADDED(PAIRED - 1)] = 0;
  for (int busy = 1; busy < PAIRED; busy *= 2) {
    offset /= 2;
    sync_cube();
    if_ (t < busy) {
      Index a = offset * (2 * t + 1) - 1, b = a + offset;
      I32 left = tree[PADDED(a)];
      tree[PADDED(a)] = tree[PADDED(b)];
      tree[PADDED(b)] += left;
    }
  }
  sync_cube();
  out[first] = tree[PADDED(t)];
  out[first + CUBE] = tree[PADDED(t + CUBE)];
}

}  // namespace wide::kernels
