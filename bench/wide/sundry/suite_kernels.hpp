// Kernels without barriers after PolyBench and Rodinia, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// A transposed matrix times a vector. A unit has a column, and sums in the result.
inline void atax(Floats a, Floats x, Array<float> y, Index ny, Index nx) {
  Index j = absolute_pos();
  if_ (j < ny) {
    y[j] = 0;
    for (Index i : range(nx)) y[j] += a[i * ny + j] * x[i];
  }
}

/// The weighted sum of two matrices' products with one vector. A unit has a row of both.
inline void gesummv(Floats a, Floats b, Floats x, Array<float> y, Index n) {
  Index i = absolute_pos();
  if_ (i < n) {
    F32 first = 0, second = 0;
    for (Index j : range(n)) {
      first += a[i * n + j] * x[j];
      second += b[i * n + j] * x[j];
    }
    y[i] = GAIN_ALPHA * first + GAIN_BETA * second;
  }
}

/// A 3 by 3 convolution inside the border, whose weights and width are constants.
inline void nine_weights(Floats a, Array<float> b, Index ni) {
  constexpr int nj = FIXED_WIDTH;
  Index j = absolute_pos_x(), i = absolute_pos_y();
  if_ (i > 0 && i < ni - 1 && j > 0 && j < nj - 1) b[i * nj + j] = NINE_WEIGHTS(a, i * nj + j);
}

/// Multiplies the last axis of a tensor by a square matrix. A unit has one element of the result.
inline void doitgen(Floats a, Floats c4, Array<float> out, Index np) {
  Index i = absolute_pos();
  if_ (i >= out.size()) return_();
  Index line = i / np, p = i % np;
  F32 sum = 0;
  for (Index s : range(np)) sum += a[line * np + s] * c4[s * np + p];
  out[i] = sum;
}

/// Centres and scales each column, so that the products of columns are correlations.
inline void standardise(Tensor<const float> data, Floats means, Floats deviations, Tensor<float> out) {
  Index j = absolute_pos_x(), i = absolute_pos_y();
  if_ (i < data.shape(0) && j < data.shape(1))
    out(i, j) = (data(i, j) - means[j]) / (sqrt(F32(data.shape(0))) * deviations[j]);
}

/// The transpose of a lower triangle with ones on its diagonal, times a matrix.
inline void trmm(Tensor<const double> a, Tensor<const double> b, Tensor<double> out) {
  Index j = absolute_pos_x(), i = absolute_pos_y(), m = b.shape(0);
  if_ (i >= m || j >= b.shape(1)) return_();
  F64 sum = b(i, j);
  for (Index k : range(i + 1, m)) sum += a(k, i) * b(k, j);
  out(i, j) = GAIN_ALPHA * sum;
}

/// A step of heat inside a cube of doubles. A unit finds its cell from a flat position.
inline void heat3d(Doubles a, Array<double> b, Index n) {
  Index cell = absolute_pos();
  Index k = cell % n, j = cell / n % n, i = cell / (n * n);
  if_ (i >= 1 && i < n - 1 && j >= 1 && j < n - 1 && k >= 1 && k < n - 1) {
    b[cell] = DIFFUSION * SECOND_DIFFERENCE(a, cell, n * n) + DIFFUSION * SECOND_DIFFERENCE(a, cell, n) +
              DIFFUSION * SECOND_DIFFERENCE(a, cell, 1) + a[cell];
  }
}

/// BLAS's general product of matrices. A unit sums in the result.
inline void scaled_gemm(Floats a, Floats b, Floats c, Array<float> out, Index ni, Index nj, Index nk) {
  Index j = absolute_pos_x(), i = absolute_pos_y();
  if_ (i < ni && j < nj) {
    out[i * nj + j] = GAIN_BETA * c[i * nj + j];
    for (Index k : range(nk)) out[i * nj + j] += GAIN_ALPHA * a[i * nk + k] * b[k * nj + j];
  }
}

/// The second half of speckle-reducing diffusion, on a picture stored by columns. `next` has the row after each row,
/// then the column after each column. The slopes are planes for north, south, west and east.
inline void srad_update(Integers next, Floats slopes, Floats c, Floats image, Array<float> out, Index n, Index rows) {
  Index i = cube_pos() * CUBE + unit_pos();
  Index row = i % rows, column = i / rows;
  if_ (i < n) {
    F32 own = c[i], south = c[next[row] + rows * column], east = c[row + rows * next[rows + column]];
    F32 divergence = own * slopes[i] + south * slopes[n + i] + own * slopes[2 * n + i] + east * slopes[3 * n + i];
    out[i] = image[i] + DIFFUSION * divergence;
  }
}

/// Backpropagation's step with momentum. It gives the weights, then their changes. The first row holds the biases, and
/// the first column is not used.
inline void adjust_weights(Floats deltas, Floats layer, Floats weights, Floats changes, Array<float> out) {
  Index tx = unit_pos_x(), ty = unit_pos_y(), row = HIDDEN_NODES * cube_pos_y() + ty + 1, column = tx + 1;
  const auto adjust = [&](Index i, F32 gradient) {
    F32 change = LEARNING_RATE * gradient + MOMENTUM * changes[i];
    out[i] = weights[i] + change;
    out[weights.size() + i] = change;
  };
  adjust(row * (HIDDEN_NODES + 1) + column, deltas[column] * layer[row]);
  if_ (ty == 0 && cube_pos_y() == 0) adjust(column, deltas[column]);
}

/// Streaming clustering: what each point would save if a candidate became a centre, or else lose if its own closed.
inline void cluster_gain(Array<const Member> members, Floats coordinates, Array<float> out, Index n, Index dimensions,
                         Index candidate) {
  Index i = absolute_pos();
  if_ (i < n) {
    F32 cost = 0;
    for (Index d : range(dimensions)) {
      F32 apart = coordinates[d * n + i] - coordinates[d * n + candidate];
      cost += apart * apart;
    }
    cost *= members[i].field(&Member::weight);
    F32 current = members[i].field(&Member::cost);
    Index first = i * (OPEN_CENTRES + 1);
    if_ (cost < current) {
      out[first + OPEN_CENTRES] += cost - current;
    } else {
      out[first + members[i].field(&Member::centre)] += current - cost;
    }
  }
}

/// A particle filter's likelihood: how like the object the disk of pixels round each particle is.
inline void likelihood(Doubles xs, Doubles ys, Integers disk, Bytes frame, Array<double> out, Index n, Index side) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F64 sum = 0;
  for (Index k : range(DISK_POINTS)) {
    I32 x = I32(floor(xs[i] + 0.5)) + disk[2 * k], y = I32(floor(ys[i] + 0.5)) + disk[2 * k + 1];
    Index place = abs(y * side + x);
    if_ (place >= frame.size()) place = 0;
    I32 level = I32(frame[place]);
    sum += F64(PIXEL_EVIDENCE(level)) / 50;
  }
  out[i] = sum / DISK_POINTS;
}

/// The longest stable step of time in each cell of a gas. The planes are density, three of momentum, and energy.
inline void step_factor(Floats variables, Floats areas, Array<float> out) {
  Index i = absolute_pos(), n = areas.size();
  if_ (i >= n) return_();
  F32 density = variables[i];
  Vector velocity = make_vec(variables[n + i], variables[2 * n + i], variables[3 * n + i]) / density;
  F32 speed_squared = dot(velocity, velocity);
  F32 pressure = (HEAT_RATIO - 1) * (variables[4 * n + i] - 0.5f * density * speed_squared);
  out[i] = 0.5f / (sqrt(areas[i]) * (sqrt(speed_squared) + sqrt(HEAT_RATIO * pressure / density)));
}

/// From the features of each point together to each feature of all points together. A unit has a point.
inline void swap_features(Floats in, Array<float> out, Index n, Index features) {
  Index point = absolute_pos();
  if_ (point < n) {
    for (Index f : range(features)) out[f * n + point] = in[point * features + f];
  }
}

/// The correlation of a pattern with each window of a picture, over the window's spread.
inline void match_template(Tensor<const float> image, Tensor<const float> pattern, Tensor<float> out) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= out.shape(1) || y >= out.shape(0)) return_();
  F32 sum = 0, squares = 0, product = 0;
  for (Index v : range(pattern.shape(0))) {
    for (Index u : range(pattern.shape(1))) {
      F32 pixel = image(y + v, x + u);
      sum += pixel;
      squares += pixel * pixel;
      product += pixel * pattern(v, u);
    }
  }
  out(y, x) = product / sqrt(squares - sum * sum / F32(pattern.size()));
}

/// How far each read of DNA leads down a tree of a genome's suffixes. A node has four children, or 0 for none.
inline void trie_walk(Tensor<const int> children, Tensor<const std::uint8_t> reads, Array<int> out) {
  Index read = absolute_pos();
  if_ (read >= reads.shape(0)) return_();
  I32 node = 0, depth = 0;
  while_ (depth < reads.shape(1)) {
    node = children(node, reads(read, depth));
    if_ (node == 0) break_();
    ++depth;
  }
  out[read] = depth;
}

}  // namespace wide::kernels
