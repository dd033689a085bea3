// The kernels of this folder whose units work together, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// The gradient of a layer normalisation's inputs. Each row has a cube, and its mean and gain from the forward pass.
inline void norm_gradient(Tensor<const float> in, Tensor<const float> gradients, Floats weights, Floats saved,
                          Tensor<float> out) {
  Index t = unit_pos(), row = cube_pos(), n = in.shape(1);
  F32 mean = saved[2 * row], gain = saved[2 * row + 1], plain = 0, weighted = 0;
  for (Index j : range(t, n, CUBE)) {
    F32 slope = gradients(row, j) * weights[j];
    plain += slope;
    weighted += slope * (in(row, j) - mean) * gain;
  }
  plain = cubelet::cube::sum(plain) / F32(n);
  weighted = cubelet::cube::sum(weighted) / F32(n);
  for (Index j : range(t, n, CUBE))
    out(row, j) = gain * (gradients(row, j) * weights[j] - plain - (in(row, j) - mean) * gain * weighted);
}

/// Each cube turns a matrix of costs into a soft matching, by scaling its rows and its columns in turn to sums of 1.
inline void sinkhorn(Floats costs, Array<float> out, Index /*count*/, Index rounds) {
  constexpr int side = SINKHORN_SIDE, pitch = side + 1;
  Array<float> affinity = shared<float>(side * pitch), rows = shared<float>(side), columns = shared<float>(side);
  Index t = unit_pos(), first = cube_pos() * side * side;
  for (Index y : range(side)) affinity[y * pitch + t] = exp(-SINKHORN_SHARPNESS * costs[first + y * side + t]);
  columns[t] = 1;
  sync_cube();
  for ([[maybe_unused]] Index round : range(rounds)) {
    F32 across = 0, down = 0;
    for (Index x : range(side)) across += affinity[t * pitch + x] * columns[x];
    rows[t] = 1 / across;
    sync_cube();
    for (Index y : range(side)) down += affinity[y * pitch + t] * rows[y];
    columns[t] = 1 / down;
    sync_cube();
  }
  for (Index y : range(side)) out[first + y * side + t] = rows[y] * affinity[y * pitch + t] * columns[t];
}

/// The gain and the bin of a boosted tree's best split of each histogram. A bin is a gradient and a weight.
inline void best_splits(Vectors histograms, Array<float> out) {
  Array<float> totals = shared<float>(2);
  Index t = unit_pos();
  Vector own = histograms[absolute_pos()];
  F32 gradient = cubelet::cube::inclusive_sum(F32(own[0])), weight = cubelet::cube::inclusive_sum(F32(own[1]));
  if_ (t == CUBE - 1) {
    totals[0] = gradient;
    totals[1] = weight;
  }
  sync_cube();
  const auto worth = [](F32 g, F32 h) { return g * g / (h + LEAF_PENALTY); };
  F32 gain = 0;
  if_ (weight >= LIGHTEST_LEAF && totals[1] - weight >= LIGHTEST_LEAF)
    gain = worth(gradient, weight) + worth(totals[0] - gradient, totals[1] - weight) - worth(totals[0], totals[1]);
  F32 best = cubelet::cube::max(gain);
  I32 bin = cubelet::cube::min(select(gain == best, I32(t), CUBE));
  if_ (t == 0) {
    out[2 * cube_pos()] = best;
    out[2 * cube_pos() + 1] = F32(bin);
  }
}

/// The sorted eigenvalues of each cube's symmetric matrix, by Jacobi's rotations. A round pairs all the rows.
inline void jacobi_eigenvalues(Floats matrices, Array<float> out) {
  constexpr int side = ROTATED_SIDE, pitch = side + 1;
  Array<float> a = shared<float>(side * pitch), cosines = shared<float>(side / 2), sines = shared<float>(side / 2);
  Index x = unit_pos_x(), pair = unit_pos_y();
  for (Index y : range(pair, side, side / 2)) a[y * pitch + x] = matrices[(cube_pos() * side + y) * side + x];
  sync_cube();
  for (Index round : range(ROTATED_SWEEPS * (side - 1))) {
    Index p = (round + pair) % (side - 1), q = select(pair == 0, side - 1, (round + side - 1 - pair) % (side - 1));
    if_ (x == 0) {
      F32 off = a[p * pitch + q], tangent = 0;
      if_ (abs(off) > 1e-9f) {
        F32 ratio = (a[q * pitch + q] - a[p * pitch + p]) / (2 * off);
        tangent = copysign(1 / (abs(ratio) + sqrt(ratio * ratio + 1)), ratio);
      }
      F32 cosine = rsqrt(tangent * tangent + 1);
      cosines[pair] = cosine;
      sines[pair] = tangent * cosine;
    }
    sync_cube();
    F32 c = cosines[pair], s = sines[pair];
    const auto rotate = [&](Index i, Index j) {
      F32 u = a[i], v = a[j];
      a[i] = c * u - s * v;
      a[j] = s * u + c * v;
      sync_cube();
    };
    rotate(p * pitch + x, q * pitch + x);
    rotate(x * pitch + p, x * pitch + q);
  }
  if_ (pair == 0) {
    F32 own = a[x * pitch + x];
    Index rank = 0;
    for (Index k : range(side)) {
      if_ (a[k * pitch + k] < own || (a[k * pitch + k] == own && k < x)) ++rank;
    }
    out[cube_pos() * side + rank] = own;
  }
}

/// Each tile's share of the squared residual of Poisson's equation, inside the border.
inline void residual_norm(Tensor<const double> u, Tensor<const double> sources, Array<double> out) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  F64 residual = 0;
  if_ (x > 0 && y > 0 && x < u.shape(1) - 1 && y < u.shape(0) - 1)
    residual = sources(y, x) - (4 * u(y, x) - u(y, x - 1) - u(y, x + 1) - u(y - 1, x) - u(y + 1, x));
  F64 total = tree_total(shared<double>(RESIDUAL_WIDTH * RESIDUAL_HEIGHT), residual * residual);
  if_ (unit_pos() == 0) out[cube_pos()] = total;
}

/// The sum of each ring of a diffraction image, and then the counts. A ring is two pixels wide, and a dead pixel is
/// negative. The grid strides over the image.
inline void radial_profile(Floats image, Array<float> out, Index w, Index h, Index cubes) {
  Array<float> sums = shared<float>(PROFILE_RINGS);
  Array<int> counts = shared<int>(PROFILE_RINGS);
  Index t = unit_pos();
  sums[t] = 0;
  counts[t] = 0;
  sync_cube();
  for (Index i : range(absolute_pos(), w * h, cubes * PROFILE_RINGS)) {
    F32 value = image[i], dx = F32(i % w - w / 2) + 0.5f, dy = F32(i / w - h / 2) + 0.5f;
    I32 ring = I32(0.5f * sqrt(dx * dx + dy * dy));
    if_ (value >= 0 && ring < PROFILE_RINGS) {
      atomic::add(sums[ring], value);
      atomic::add(counts[ring], 1);
    }
  }
  sync_cube();
  if_ (counts[t] > 0) {
    atomic::add(out[t], sums[t]);
    atomic::add(out[PROFILE_RINGS + t], F32(counts[t]));
  }
}

/// The second pass of a distance transform: squared distances, from those within each column. A cube has a row.
inline void distance_rows(Tensor<const int> in, Tensor<int> out) {
  Array<int> squares = shared<int>(LONGEST_DISTANCE_ROW);
  Index t = unit_pos(), y = cube_pos(), w = in.shape(1);
  for (Index x : range(t, w, CUBE)) squares[x] = in(y, x) * in(y, x);
  sync_cube();
  for (Index x : range(t, w, CUBE)) {
    I32 best = squares[x], k = 1;
    while_ (k* k < best) {
      if_ (x - k >= 0) best = min(best, squares[x - k] + k * k);
      if_ (x + k < w) best = min(best, squares[x + k] + k * k);
      ++k;
    }
    out(y, x) = best;
  }
}

/// A video encoder's best guess at each 8 by 8 block from its edges: from above, from the left, their mean, or a blend.
/// It gives four times the sum of the error's Hadamard magnitudes, plus the mode. A row and a column lead the frame.
inline void intra_modes(Tensor<const std::uint8_t> frame, Array<int> out) {
  Array<int> above = shared<int>(8), beside = shared<int>(8), errors = shared<int>(64);
  Index x = unit_pos_x(), y = unit_pos_y(), t = unit_pos(), left = 8 * cube_pos_x(), top = 8 * cube_pos_y();
  if_ (y == 0) above[x] = I32(frame(top, left + 1 + x));
  if_ (y == 1) beside[x] = I32(frame(top + 1 + x, left));
  sync_cube();
  I32 own = I32(frame(top + 1 + y, left + 1 + x)), edges = 8, best = 1 << 30;
  for (int k = 0; k < 8; ++k) edges += above[k] + beside[k];
  const I32 guesses[] = {
      above[x], beside[y], edges >> 4,
      (I32(7 - x) * beside[y] + I32(x + 1) * above[7] + I32(7 - y) * above[x] + I32(y + 1) * beside[7] + 8) >> 4};
  for (int mode = 0; mode < 4; ++mode) {
    I32 error = own - guesses[mode];
    for (int bit = 1; bit < 64; bit *= 2) {
      errors[t] = error;
      sync_cube();
      I32 other = errors[t ^ bit];
      error = select((t & bit) == 0, other + error, other - error);
      sync_cube();
    }
    best = min(best, 4 * cubelet::cube::sum(abs(error)) + mode);
  }
  if_ (t == 0) out[cube_pos()] = best;
}

/// Each cube decodes a word of a quasi-cyclic LDPC code by layered min-sum, and gives its beliefs. A unit has one check
/// of each layer. An edge of the code is a column of blocks and a rotation.
inline void ldpc_decode(Array<const std::int16_t> received, Integers edges, Array<std::int16_t> out, Index /*words*/,
                        Index rounds) {
  constexpr int bits = LDPC_COLUMNS * LDPC_LIFT;
  Array<int> beliefs = shared<int>(bits);
  Array<std::int8_t> messages = shared<std::int8_t>(LDPC_LAYERS * LDPC_DEGREE * LDPC_LIFT);
  Index t = unit_pos(), first = cube_pos() * bits;
  for (Index i : range(t, bits, LDPC_LIFT)) beliefs[i] = I32(received[first + i]);
  for (Index edge : range(LDPC_LAYERS * LDPC_DEGREE)) messages[edge * LDPC_LIFT + t] = 0;
  sync_cube();
  for ([[maybe_unused]] Index round : range(rounds)) {
    for (Index layer : range(LDPC_LAYERS)) {
      Index places[LDPC_DEGREE];
      I32 inputs[LDPC_DEGREE], least = 127, second = 127, signs = 0;
      for (int k = 0; k < LDPC_DEGREE; ++k) {
        Index edge = layer * LDPC_DEGREE + k;
        places[k] = Index(edges[2 * edge]) * LDPC_LIFT + (t + Index(edges[2 * edge + 1])) % LDPC_LIFT;
        inputs[k] = beliefs[places[k]] - I32(messages[edge * LDPC_LIFT + t]);
        second = min(second, max(least, abs(inputs[k])));
        least = min(least, abs(inputs[k]));
        signs ^= inputs[k];
      }
      for (int k = 0; k < LDPC_DEGREE; ++k) {
        I32 size = select(abs(inputs[k]) == least, second, least) * 3 >> 2;
        I32 message = select((signs ^ inputs[k]) < 0, -size, size);
        messages[(layer * LDPC_DEGREE + k) * LDPC_LIFT + t] = Var<std::int8_t>(message);
        beliefs[places[k]] = inputs[k] + message;
      }
      sync_cube();
    }
  }
  for (Index i : range(t, bits, LDPC_LIFT)) out[first + i] = Var<std::int16_t>(beliefs[i]);
}

/// The most pairs that each cube's strand of RNA can form, by Nussinov's table. A unit has the stretches from one base.
/// Two bases pair if their codes add up to 3.
inline void fold_rna(Bytes strands, Array<int> out) {
  constexpr int pitch = RNA_LENGTH;
  Array<int> bases = shared<int>(RNA_LENGTH), table = shared<int>(RNA_LENGTH * pitch);
  Index i = unit_pos();
  bases[i] = I32(strands[absolute_pos()]);
  for (Index row : range(RNA_LENGTH)) table[row * pitch + i] = 0;
  sync_cube();
  for (Index span : range(RNA_HAIRPIN + 1, RNA_LENGTH)) {
    Index j = i + span;
    if_ (j < RNA_LENGTH) {
      I32 best = table[(i + 1) * pitch + j - 1] + I32(bases[i] + bases[j] == 3);
      for (Index k : range(i, j)) best = max(best, table[i * pitch + k] + table[(k + 1) * pitch + j]);
      table[i * pitch + j] = best;
    }
    sync_cube();
  }
  if_ (i == 0) out[cube_pos()] = table[RNA_LENGTH - 1];
}

/// Each cube draws a table's rows with replacement, and gives the ratio of the two columns' sums.
inline void bootstrap_ratios(Floats revenues, Floats visits, Array<float> out, Index /*replicates*/, Index n) {
  U32 state = SCRAMBLE(U32(absolute_pos()));
  F32 above = 0, below = 0;
  for ([[maybe_unused]] Index draw : range(unit_pos(), n, CUBE)) {
    state = NEXT_RANDOM(state);
    U32 row = mul_high(state, U32(n));
    above += revenues[row];
    below += visits[row];
  }
  above = tree_total(shared<float>(CUBE), above);
  below = tree_total(shared<float>(CUBE), below);
  if_ (unit_pos() == 0) out[cube_pos()] = above / below;
}

}  // namespace wide::kernels
