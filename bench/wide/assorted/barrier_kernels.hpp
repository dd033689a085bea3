// The kernels of this folder whose units work together, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// Each cube seeks a key in a B+ tree, and each unit tries one branch. A node has one more key than it has links.
inline void btree_find(Integers keys, Integers links, Integers sought, Array<int> out, Index height) {
  Array<int> next = shared<int>(1);
  Index t = unit_pos();
  I32 key = sought[cube_pos()], node = 0;
  for ([[maybe_unused]] Index level : range(height)) {
    Index own = node * (FANOUT + 1) + t;
    if_ (keys[own] <= key && key < keys[own + 1]) next[0] = links[node * FANOUT + t];
    sync_cube();
    node = next[0];
    sync_cube();
  }
  if_ (keys[node * (FANOUT + 1) + t] == key) out[cube_pos()] = links[node * FANOUT + t];
}

/// Haar's wavelet transform of each cube's signal, through all its levels. The coarsest comes first.
inline void haar(Floats in, Array<float> out) {
  Array<float> means = shared<float>(2 * CUBE);
  Index t = unit_pos(), first = 2 * CUBE * cube_pos(), pairs = CUBE;
  means[t] = in[first + t];
  means[CUBE + t] = in[first + CUBE + t];
  while_ (pairs > 0) {
    sync_cube();
    F32 a, b;
    if_ (t < pairs) {
      a = means[2 * t];
      b = means[2 * t + 1];
      out[first + pairs + t] = (a - b) * ROOT_HALF;
    }
    sync_cube();
    if_ (t < pairs) means[t] = (a + b) * ROOT_HALF;
    pairs >>= 1;
  }
  if_ (t == 0) out[first] = means[0];
}

/// A transformer's layer normalisation, in halves. Each row has a cube.
inline void layer_norm(Tensor<const cubelet::f16> in, Floats gains, Floats biases, Tensor<cubelet::f16> out) {
  Index row = cube_pos(), n = in.shape(1);
  F32 sum = 0, squares = 0;
  for (Index j : range(unit_pos(), n, NORM_UNITS)) sum += F32(in(row, j));
  F32 mean = tree_total(shared<float>(NORM_UNITS), sum) / F32(n);
  for (Index j : range(unit_pos(), n, NORM_UNITS)) {
    F32 deviation = F32(in(row, j)) - mean;
    squares += deviation * deviation;
  }
  F32 scale = rsqrt(tree_total(shared<float>(NORM_UNITS), squares) / F32(n) + NORM_EPSILON);
  for (Index j : range(unit_pos(), n, NORM_UNITS))
    out(row, j) = cubelet::Var<cubelet::f16>((F32(in(row, j)) - mean) * scale * gains[j] + biases[j]);
}

/// A quantised dense layer, through square tiles that may overhang the matrices. The sums are scaled back to bytes.
inline void int8_gemm(Array<const std::int8_t> a, Array<const std::int8_t> b, Integers biases, Array<std::int8_t> out,
                      Index rows, Index columns, Index depth, Index shift) {
  Array<std::int8_t> left = shared<std::int8_t>(SQUARE * SQUARE), right = shared<std::int8_t>(SQUARE * SQUARE);
  Index x = unit_pos_x(), y = unit_pos_y(), column = absolute_pos_x(), row = absolute_pos_y();
  I32 sum = 0;
  for (Index first : range(0, depth, SQUARE)) {
    cubelet::Var<std::int8_t> from_a = 0, from_b = 0;
    if_ (row < rows && first + x < depth) from_a = a[row * depth + first + x];
    if_ (column < columns && first + y < depth) from_b = b[(first + y) * columns + column];
    left[y * SQUARE + x] = from_a;
    right[y * SQUARE + x] = from_b;
    sync_cube();
    for (int k = 0; k < SQUARE; ++k) sum += I32(left[y * SQUARE + k]) * I32(right[k * SQUARE + x]);
    sync_cube();
  }
  if_ (row < rows && column < columns)
    out[row * columns + column] = cubelet::Var<std::int8_t>(clamp((sum + biases[column]) >> I32(shift), -128, 127));
}

/// The sum of each column. A cube has a strip of them, and its rows of units take turns at the matrix's rows.
inline void bias_gradient(Floats gradients, Array<float> out, Index rows, Index n) {
  Array<float> parts = shared<float>(STRIP_ROWS * STRIP_WIDTH);
  Index x = unit_pos_x(), y = unit_pos_y(), column = absolute_pos_x();
  F32 sum = 0;
  if_ (column < n) {
    for (Index row : range(y, rows, STRIP_ROWS)) sum += gradients[row * n + column];
  }
  parts[y * STRIP_WIDTH + x] = sum;
  sync_cube();
  if_ (y == 0 && column < n) {
    for (int k = 1; k < STRIP_ROWS; ++k) sum += parts[k * STRIP_WIDTH + x];
    out[column] = sum;
  }
}

/// Each cube thins a cloud of points. It keeps picking the point that is farthest from all the earlier picks.
inline void farthest_points(Floats points, Array<int> out, Index picks) {
  Array<float> gaps = shared<float>(CLOUD_POINTS), widest = shared<float>(CUBE);
  Array<int> places = shared<int>(CUBE);
  Floats cloud = points.slice(3 * CLOUD_POINTS * cube_pos(), 3 * CLOUD_POINTS * (cube_pos() + 1));
  Index t = unit_pos();
  I32 last = 0;
  for (Index i : range(t, CLOUD_POINTS, CUBE)) gaps[i] = 1e30f;
  for (Index pick : range(picks)) {
    F32 x = cloud[3 * last], y = cloud[3 * last + 1], z = cloud[3 * last + 2], best = -1;
    I32 place = 0;
    for (Index i : range(t, CLOUD_POINTS, CUBE)) {
      F32 dx = cloud[3 * i] - x, dy = cloud[3 * i + 1] - y, dz = cloud[3 * i + 2] - z;
      F32 gap = min(gaps[i], dx * dx + dy * dy + dz * dz);
      gaps[i] = gap;
      place = select(gap > best, I32(i), place);
      best = max(best, gap);
    }
    widest[t] = best;
    places[t] = place;
    sync_cube();
    for (int distance = CUBE / 2; distance > 0; distance /= 2) {
      Index other = t + distance;
      if_ (t < distance && (widest[other] > widest[t] || (widest[other] == widest[t] && places[other] < places[t]))) {
        widest[t] = widest[other];
        places[t] = places[other];
      }
      sync_cube();
    }
    last = places[0];
    if_ (t == 0) out[cube_pos() * picks + pick] = last;
    sync_cube();
  }
}

/// A convolution with a square mask, through a tile with a halo. Zeros lie around the picture.
inline void filter2d(Floats in, Floats mask, Array<float> out, Index w, Index h) {
  constexpr int side = SQUARE + MASK_SIDE - 1;
  Array<float> tile = shared<float>(side * side);
  Index left = cubelet::cube_pos_x() * SQUARE - MASK_SIDE / 2, top = cubelet::cube_pos_y() * SQUARE - MASK_SIDE / 2;
  for (Index i : range(unit_pos(), side * side, SQUARE * SQUARE)) {
    Index row = top + i / side, column = left + i % side;
    if_ (row >= 0 && row < h && column >= 0 && column < w) {
      tile[i] = in[row * w + column];
    } else {
      tile[i] = 0;
    }
  }
  sync_cube();
  F32 sum = 0;
  for (Index dy : range(MASK_SIDE)) {
    for (Index dx : range(MASK_SIDE))
      sum += mask[dy * MASK_SIDE + dx] * tile[(unit_pos_y() + dy) * side + unit_pos_x() + dx];
  }
  if_ (absolute_pos_x() < w && absolute_pos_y() < h) out[absolute_pos_y() * w + absolute_pos_x()] = sum;
}

/// Equalises the histogram of each region of a picture. What a bin has above the limit is spread over them all.
inline void equalise(Tensor<const std::uint8_t> in, Tensor<std::uint8_t> out, Index limit) {
  Array<int> bins = shared<int>(256), excess = shared<int>(1);
  Index t = unit_pos(), left = cubelet::cube_pos_x() * REGION, top = cubelet::cube_pos_y() * REGION;
  const auto each_pixel = [&](const auto& visit) {
    for (Index y : range(unit_pos_y(), REGION, SQUARE)) {
      for (Index x : range(unit_pos_x(), REGION, SQUARE)) visit(top + y, left + x);
    }
  };
  bins[t] = 0;
  if_ (t == 0) excess[0] = 0;
  sync_cube();
  each_pixel([&](Index y, Index x) { cubelet::atomic::add(bins[in(y, x)], 1); });
  sync_cube();
  if_ (bins[t] > limit) {
    cubelet::atomic::add(excess[0], bins[t] - I32(limit));
    bins[t] = I32(limit);
  }
  sync_cube();
  I32 running = bins[t] + excess[0] / 256;
  for (int distance = 1; distance < 256; distance *= 2) {
    bins[t] = running;
    sync_cube();
    if_ (t >= distance) running += bins[t - distance];
    sync_cube();
  }
  bins[t] = running * 255 / (REGION * REGION);
  sync_cube();
  each_pixel([&](Index y, Index x) { out(y, x) = Byte(bins[in(y, x)]); });
}

/// Gaussian splatting. Each tile blends its list from front to back, and fetches it in batches. Each colour is a plane.
inline void splats(Array<const Splat> all, Integers starts, Integers listed, Array<float> out, Index w, Index h) {
  Array<Splat> batch = shared<Splat>(CUBE);
  Index x = absolute_pos_x(), y = absolute_pos_y(), t = unit_pos(), end = starts[cube_pos() + 1];
  F32 colour[3], visible = 1;
  for (Index first : range(Index(starts[cube_pos()]), end, CUBE)) {
    sync_cube();
    if_ (first + t < end) batch[t] = all[listed[first + t]];
    sync_cube();
    for (Index k : range(min(end - first, CUBE))) {
      if_ (visible < 1e-4f) cubelet::break_();
      auto& splat = batch[k];
      F32 dx = splat.field(&Splat::x) - F32(x), dy = splat.field(&Splat::y) - F32(y);
      F32 power = -0.5f * (splat.field(&Splat::xx) * dx * dx + splat.field(&Splat::yy) * dy * dy) -
                  splat.field(&Splat::xy) * dx * dy;
      F32 alpha = min(splat.field(&Splat::opacity) * exp(power), 0.99f);
      if_ (alpha < 1.0f / 255) cubelet::continue_();
      colour[0] += splat.field<0>(&Splat::colour) * alpha * visible;
      colour[1] += splat.field<1>(&Splat::colour) * alpha * visible;
      colour[2] += splat.field<2>(&Splat::colour) * alpha * visible;
      visible *= 1 - alpha;
    }
  }
  for (int c = 0; c < 3; ++c) out[(c * h + y) * w + x] = colour[c];
}

/// The Laplacian on each brick of a spectral-element mesh: derivatives along the three axes, weighed by the geometry,
/// then their transposes. A unit has a column of nodes.
inline void element_laplace(Array<const double> in, Array<const double> geometry, Array<const double> derivative,
                            Array<double> out) {
  constexpr int layer = NODES * NODES, brick = layer * NODES;
  Array<double> d = shared<double>(layer), u = shared<double>(brick);
  Array<double> ux = shared<double>(brick), uy = shared<double>(brick), uz = shared<double>(brick);
  Index x = unit_pos_x(), y = unit_pos_y(), t = unit_pos(), first = cube_pos() * brick;
  d[t] = derivative[t];
  for (Index z : range(NODES)) u[z * layer + t] = in[first + z * layer + t];
  sync_cube();
  for (Index z : range(NODES)) {
    F64 along_x = 0, along_y = 0, along_z = 0;
    for (int k = 0; k < NODES; ++k) {
      along_x += d[x * NODES + k] * u[z * layer + y * NODES + k];
      along_y += d[y * NODES + k] * u[z * layer + k * NODES + x];
      along_z += d[z * NODES + k] * u[k * layer + t];
    }
    Index node = z * layer + t;
    ux[node] = along_x * geometry[3 * first + node];
    uy[node] = along_y * geometry[3 * first + brick + node];
    uz[node] = along_z * geometry[3 * first + 2 * brick + node];
  }
  sync_cube();
  for (Index z : range(NODES)) {
    F64 sum = 0;
    for (int k = 0; k < NODES; ++k) {
      sum += d[k * NODES + x] * ux[z * layer + y * NODES + k] + d[k * NODES + y] * uy[z * layer + k * NODES + x] +
             d[k * NODES + z] * uz[k * layer + t];
    }
    out[first + z * layer + t] = sum;
  }
}

/// The discounts given on the sales that pass a filter. The grid strides over the table, and each cube gives a sum.
inline void revenue(Array<const std::int16_t> days, Bytes discounts, Bytes quantities, Integers prices,
                    Array<std::int64_t> out, Index n) {
  cubelet::I64 sum = 0;
  for (Index i : range(absolute_pos(), n, cubelet::cube_count() * CUBE)) {
    if_ (days[i] >= FIRST_DAY && days[i] < END_DAY && discounts[i] >= LEAST_DISCOUNT && discounts[i] <= MOST_DISCOUNT &&
         quantities[i] < END_QUANTITY)
      sum += cubelet::I64(prices[i]) * cubelet::I64(discounts[i]);
  }
  sum = tree_total(shared<std::int64_t>(CUBE), sum);
  if_ (unit_pos() == 0) out[cube_pos()] = sum;
}

/// Each cube counts its rows whose value is below a limit, then lists them in order. Its first unit adds up the counts.
inline void compact(Integers values, Tensor<int> out, Index limit) {
  Array<int> places = shared<int>(CUBE);
  Index t = unit_pos(), first = absolute_pos() * ROWS_EACH;
  I32 count = 0;
  for (int k = 0; k < ROWS_EACH; ++k) count += I32(values[first + k] < limit);
  places[t] = count;
  sync_cube();
  if_ (t == 0) {
    I32 total = 0;
    for (Index unit : range(CUBE)) {
      I32 own = places[unit];
      places[unit] = total;
      total += own;
    }
    out(cube_pos(), 0) = total;
  }
  sync_cube();
  I32 place = places[t];
  for (int k = 0; k < ROWS_EACH; ++k) {
    if_ (values[first + k] < limit) out(cube_pos(), ++place) = I32(first + k);
  }
}

/// AES-128 on a block for each unit. A table in shared memory does both the substitution and the mixing of a column.
inline void aes(Bytes box, Array<const std::uint32_t> keys, Array<const std::uint32_t> in, Array<std::uint32_t> out) {
  Array<std::uint32_t> table = shared<std::uint32_t>(256);
  Index i = 4 * absolute_pos();
  U32 once = U32(box[unit_pos()]), twice = once << 1 ^ (once >> 7) * 0x11b;
  table[unit_pos()] = twice | once << 8 | once << 16 | (once ^ twice) << 24;
  sync_cube();
  U32 state[4], next[4];
  for (int c = 0; c < 4; ++c) state[c] = in[i + c] ^ keys[c];
  const auto look_up = [&](int c, int r) -> U32 { return table[state[(c + r) % 4] >> 8 * r & 255]; };
  const auto turn = [](U32 word, int bits) { return word << bits | word >> (32 - bits); };
  for (Index round : range(1, AES_ROUNDS)) {
    for (int c = 0; c < 4; ++c)
      next[c] = look_up(c, 0) ^ turn(look_up(c, 1), 8) ^ turn(look_up(c, 2), 16) ^ turn(look_up(c, 3), 24);
    for (int c = 0; c < 4; ++c) state[c] = next[c] ^ keys[4 * round + c];
  }
  for (int c = 0; c < 4; ++c) {
    U32 word = keys[4 * AES_ROUNDS + c];
    for (int r = 0; r < 4; ++r) word ^= (look_up(c, r) >> 8 & 255) << 8 * r;
    out[i + c] = word;
  }
}

}  // namespace wide::kernels
