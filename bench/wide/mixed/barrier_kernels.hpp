// Kernels with barriers from machine learning, linear algebra, search and databases, as one would write them for a GPU.
#pragma once

#include <cfloat>

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// The first place of the highest score in each row. A cube has a row, and a tree carries scores and places.
inline void arg_max(Tensor<const float> scores, Array<int> out) {
  Array<float> highs = shared<float>(CUBE);
  Array<int> places = shared<int>(CUBE);
  Index t = unit_pos(), row = cube_pos();
  F32 high = -FLT_MAX;
  I32 place = 0;
  for (Index j : range(t, scores.shape(1), CUBE)) {
    if_ (scores(row, j) > high) {
      high = scores(row, j);
      place = I32(j);
    }
  }
  highs[t] = high;
  places[t] = place;
  for (int distance = CUBE / 2; distance > 0; distance /= 2) {
    sync_cube();
    Index other = t + distance;
    if_ (t < distance && (highs[other] > highs[t] || (highs[other] == highs[t] && places[other] < places[t]))) {
      highs[t] = highs[other];
      places[t] = places[other];
    }
  }
  if_ (t == 0) out[row] = places[0];
}

/// The squared distance from each point of one cloud to the nearest of another, which passes through shared memory.
inline void chamfer(Floats from, Floats to, Array<float> out, Index n, Index m) {
  Array<float> batch = shared<float>(3 * CUBE);
  Index t = unit_pos(), i = absolute_pos(), own = 3 * min(i, n - 1);
  F32 x = from[own], y = from[own + 1], z = from[own + 2], least = FLT_MAX;
  for (Index first : range(0, m, CUBE)) {
    Index count = min(m - first, CUBE);
    for (Index k : range(t, 3 * count, CUBE)) batch[k] = to[3 * first + k];
    sync_cube();
    for (Index k : range(count)) {
      F32 dx = batch[3 * k] - x, dy = batch[3 * k + 1] - y, dz = batch[3 * k + 2] - z;
      least = min(least, dx * dx + dy * dy + dz * dz);
    }
    sync_cube();
  }
  if_ (i < n) out[i] = least;
}

/// Mamba's recurrence along each channel: the state decays, and takes in a share of the input. A cube goes through its
/// row in chunks. A unit composes a few steps, and a scan composes the units'.
inline void selective_scan(Tensor<const float> in, Tensor<const float> deltas, Floats rates, Tensor<float> out) {
  Array<float> gains = shared<float>(SCAN_UNITS), sums = shared<float>(SCAN_UNITS);
  Index t = unit_pos(), row = cube_pos();
  F32 carried = 0;
  for (Index chunk : range(0, in.shape(1), SCAN_UNITS * STEPS_EACH)) {
    Index first = chunk + t * STEPS_EACH;
    F32 decays[STEPS_EACH], inputs[STEPS_EACH], gain = 1, sum = 0;
    for (int k = 0; k < STEPS_EACH; ++k) {
      decays[k] = exp(-rates[row] * deltas(row, first + k));
      inputs[k] = deltas(row, first + k) * in(row, first + k);
      gain *= decays[k];
      sum = sum * decays[k] + inputs[k];
    }
    gains[t] = gain, sums[t] = sum;
    sync_cube();
    for (int distance = 1; distance < SCAN_UNITS; distance *= 2) {
      if_ (t >= distance) {
        sum += gain * sums[t - distance];
        gain *= gains[t - distance];
      }
      sync_cube();
      gains[t] = gain, sums[t] = sum;
      sync_cube();
    }
    F32 state = carried;
    if_ (t > 0) state = carried * gains[t - 1] + sums[t - 1];
    for (int k = 0; k < STEPS_EACH; ++k) {
      state = state * decays[k] + inputs[k];
      out(row, first + k) = state;
    }
    carried = carried * gains[SCAN_UNITS - 1] + sums[SCAN_UNITS - 1];
    sync_cube();
  }
}

/// The loss of connectionist temporal classification, for an utterance in each cube. A unit has a place in the
/// transcript, in which blanks, which are letter 0, lie around the letters. The scores are logarithms.
inline void ctc_loss(Floats scores, Tensor<const int> transcripts, Integers lengths, Array<float> out, Index frames,
                     Index letters) {
  Array<float> alphas = shared<float>(2 * CTC_STATES);
  Index s = unit_pos(), own = cube_pos(), states = 2 * lengths[own] + 1;
  I32 letter = 0;
  if_ (s < states && s % 2 == 1) letter = transcripts(own, s / 2);
  Bool may_skip = letter != 0 && s > 1 && letter != transcripts(own, s / 2 - 1);
  alphas[s] = select(s < 2, scores[own * frames * letters + letter], IMPOSSIBLE);
  sync_cube();
  for (Index frame : range(1, frames)) {
    Index now = frame % 2 * CTC_STATES + s, before = (frame - 1) % 2 * CTC_STATES + s;
    if_ (s < states) {
      F32 a = alphas[before], b = IMPOSSIBLE, c = IMPOSSIBLE;
      if_ (s > 0) b = alphas[before - 1];
      if_ (may_skip) c = alphas[before - 2];
      F32 high = max(a, max(b, c));
      alphas[now] =
          high + log(exp(a - high) + exp(b - high) + exp(c - high)) + scores[(own * frames + frame) * letters + letter];
    }
    sync_cube();
  }
  if_ (s == 0) {
    Index last = (frames - 1) % 2 * CTC_STATES + states - 1;
    F32 a = alphas[last], b = alphas[last - 1];
    out[own] = -max(a, b) - log(1 + exp(-abs(a - b)));
  }
}

/// The squared distance from a query to vectors stored by product quantisation, as a byte for each part. A cube first
/// tabulates the distances to all 256 centres of each part.
inline void code_search(Floats query, Floats centres, Tensor<const std::uint8_t> codes, Array<float> out, Index n) {
  Array<float> table = shared<float>(CODE_PARTS * 256);
  for (Index k : range(unit_pos(), CODE_PARTS * 256, CUBE)) {
    F32 sum = 0;
    for (int j = 0; j < PART_SIZE; ++j) {
      F32 gap = query[k / 256 * PART_SIZE + j] - centres[k * PART_SIZE + j];
      sum += gap * gap;
    }
    table[k] = sum;
  }
  sync_cube();
  Index first = cube_pos() * LIST_LENGTH;
  for (Index i : range(first + unit_pos(), min(first + LIST_LENGTH, n), CUBE)) {
    F32 sum = 0;
    for (int part = 0; part < CODE_PARTS; ++part) sum += table[256 * part + I32(codes(i, part))];
    out[i] = sum;
  }
}

/// The mean and the variance of each row, by Welford's updates. A tree merges those of the units.
inline void moments(Tensor<const float> in, Array<float> out) {
  Array<float> counts = shared<float>(CUBE), means = shared<float>(CUBE), squares = shared<float>(CUBE);
  Index t = unit_pos(), row = cube_pos();
  F32 count = 0, mean = 0, square = 0;
  for (Index j : range(t, in.shape(1), CUBE)) {
    F32 value = in(row, j), gap = value - mean;
    count += 1;
    mean += gap / count;
    square += gap * (value - mean);
  }
  for (int distance = CUBE / 2; distance > 0; distance /= 2) {
    if_ (t >= distance && t < 2 * distance) counts[t] = count, means[t] = mean, squares[t] = square;
    sync_cube();
    if_ (t < distance) {
      F32 theirs = counts[t + distance], gap = means[t + distance] - mean, share = theirs / (count + theirs);
      mean += gap * share;
      square += squares[t + distance] + gap * gap * count * share;
      count += theirs;
    }
  }
  if_ (t == 0) out[2 * row] = mean, out[2 * row + 1] = square / count;
}

/// Each cube makes the columns of a matrix orthonormal, by the modified Gram-Schmidt method. A unit has a column.
inline void gram_schmidt(Floats in, Array<float> out) {
  Array<float> a = shared<float>(BASIS_ROWS * BASIS_COLUMNS);
  Index t = unit_pos(), first = cube_pos() * (BASIS_ROWS * BASIS_COLUMNS);
  for (Index r : range(BASIS_ROWS)) a[r * BASIS_COLUMNS + t] = in[first + r * BASIS_COLUMNS + t];
  const auto product = [&](Index k) {
    F32 sum = 0;
    for (Index r : range(BASIS_ROWS)) sum += a[r * BASIS_COLUMNS + k] * a[r * BASIS_COLUMNS + t];
    return sum;
  };
  for (Index k : range(BASIS_COLUMNS)) {
    if_ (t == k) {
      F32 scale = rsqrt(product(k));
      for (Index r : range(BASIS_ROWS)) a[r * BASIS_COLUMNS + t] *= scale;
    }
    sync_cube();
    if_ (t > k) {
      F32 along = product(k);
      for (Index r : range(BASIS_ROWS)) a[r * BASIS_COLUMNS + t] -= along * a[r * BASIS_COLUMNS + k];
    }
  }
  for (Index r : range(BASIS_ROWS)) out[first + r * BASIS_COLUMNS + t] = a[r * BASIS_COLUMNS + t];
}

/// Each cube solves a symmetric system by conjugate gradients, until the residual is small. A unit has an unknown.
inline void conjugate(Doubles matrices, Doubles sides, Array<double> out) {
  Array<double> directions = shared<double>(UNKNOWNS), curvatures = shared<double>(UNKNOWNS),
                squares = shared<double>(UNKNOWNS);
  Index t = unit_pos(), first = cube_pos() * UNKNOWNS;
  F64 x = 0, residual = sides[first + t], direction = residual, norm = tree_total(squares, residual * residual);
  for ([[maybe_unused]] Index round : range(UNKNOWNS)) {
    if_ (norm < SOLVED_BELOW) break_();
    directions[t] = direction;
    sync_cube();
    F64 image = 0;
    for (Index k : range(UNKNOWNS)) image += matrices[(first + k) * UNKNOWNS + t] * directions[k];
    F64 step = norm / tree_total(curvatures, direction * image);
    x += step * direction;
    residual -= step * image;
    F64 new_norm = tree_total(squares, residual * residual);
    direction = residual + new_norm / norm * direction;
    norm = new_norm;
  }
  out[first + t] = x;
}

/// How much the best reversal of a stretch would shorten each cube's tour. A unit tries its edge with each later one.
inline void two_opt(Vectors cities, Integers tours, Array<float> out) {
  Array<Vec<float>> stops = shared<Vec<float>>(CITIES + 1, 2);
  Array<float> gains = shared<float>(CITIES);
  Index t = unit_pos();
  stops[t] = cities[tours[absolute_pos()]];
  if_ (t == 0) stops[CITIES] = stops[0];
  sync_cube();
  const auto apart = [&](Index a, Index b) {
    Vector gap = stops[a] - stops[b];
    return sqrt(dot(gap, gap));
  };
  F32 own = apart(t, t + 1), best = 0;
  for (Index j : range(t + 2, CITIES)) best = max(best, own + apart(j, j + 1) - apart(t, j) - apart(t + 1, j + 1));
  gains[t] = best;
  for (int distance = CITIES / 2; distance > 0; distance /= 2) {
    sync_cube();
    if_ (t < distance) gains[t] = max(gains[t], gains[t + distance]);
  }
  if_ (t == 0) out[cube_pos()] = gains[0];
}

/// The key of a given rank in each cube's row, a byte at a time: it counts the next byte of the keys that still match.
inline void quantile(Tensor<const std::uint32_t> keys, Array<std::uint32_t> out, Index rank) {
  Array<int> counts = shared<int>(256), found = shared<int>(2);
  Index t = unit_pos(), row = cube_pos();
  U32 known = 0, mask = 0;
  I32 wanted = I32(rank);
  for (int shift = 24; shift >= 0; shift -= 8) {
    counts[t] = 0;
    sync_cube();
    for (Index j : range(t, keys.shape(1), 256)) {
      U32 key = keys(row, j);
      if_ ((key & mask) == known) atomic::add(counts[key >> shift & 255], 1);
    }
    sync_cube();
    if_ (t == 0) {
      I32 digit = 0;
      while_ (wanted >= counts[digit]) {
        wanted -= counts[digit];
        ++digit;
      }
      found[0] = digit;
    }
    sync_cube();
    known |= U32(found[0]) << shift;
    mask |= 255u << shift;
  }
  if_ (t == 0) out[row] = known;
}

/// The sum of the values for each key. A cube gathers its share in a hash table, whose empty slots hold 0, and then
/// adds that to the result.
inline void group_by(Integers keys, Integers values, Array<int> out, Index n) {
  Array<int> owners = shared<int>(GROUP_SLOTS), sums = shared<int>(GROUP_SLOTS);
  for (Index k : range(unit_pos(), GROUP_SLOTS, CUBE)) owners[k] = 0, sums[k] = 0;
  sync_cube();
  for (Index i : range(absolute_pos(), n, cubelet::cube_count() * CUBE)) {
    I32 key = keys[i];
    U32 slot = SCRAMBLE(U32(key)) >> 16;
    while_ (Bool(true)) {
      slot %= GROUP_SLOTS;
      I32 owner = atomic::compare_exchange(owners[slot], 0, key);
      if_ (owner == 0 || owner == key) break_();
      ++slot;
    }
    atomic::add(sums[slot], values[i]);
  }
  sync_cube();
  for (Index k : range(unit_pos(), GROUP_SLOTS, CUBE)) {
    if_ (owners[k] != 0) atomic::add(out[owners[k]], sums[k]);
  }
}

/// The number-theoretic transform of lattice cryptography, on a polynomial in each cube. A unit has one butterfly of
/// each layer. The roots and the results are in bit-reversed order.
inline void ntt(Array<const std::uint16_t> in, Integers roots, Array<std::uint16_t> out) {
  Array<int> terms = shared<int>(DEGREE);
  Index t = unit_pos(), first = cube_pos() * DEGREE;
  for (int k = 0; k < DEGREE; k += DEGREE / 2) terms[k + t] = I32(in[first + k + t]);
  sync_cube();
  for (int span = DEGREE / 2; span > 0; span /= 2) {
    Index group = t / span, low = group * span + t;
    I32 a = terms[low], b = roots[DEGREE / 2 / span + group] * terms[low + span] % MODULUS;
    terms[low] = select(a + b >= MODULUS, a + b - MODULUS, a + b);
    terms[low + span] = select(a < b, a - b + MODULUS, a - b);
    sync_cube();
  }
  for (int k = 0; k < DEGREE; k += DEGREE / 2) out[first + k + t] = Var<std::uint16_t>(terms[k + t]);
}

/// The most value that fits in each cube's knapsack, for every capacity. Two rows of the table take turns.
inline void knapsack(Tensor<const int> weights, Tensor<const int> values, Tensor<int> out, Index items) {
  Array<int> rows = shared<int>(2 * CAPACITIES);
  Index t = unit_pos(), own = cube_pos();
  for (Index room : range(t, CAPACITIES, CUBE)) rows[room] = 0;
  sync_cube();
  for (Index item : range(items)) {
    Index before = item % 2 * CAPACITIES, now = CAPACITIES - before;
    I32 weight = weights(own, item), value = values(own, item);
    for (Index room : range(t, CAPACITIES, CUBE)) {
      I32 best = rows[before + room];
      if_ (room >= weight) best = max(best, rows[before + room - weight] + value);
      rows[now + room] = best;
    }
    sync_cube();
  }
  for (Index room : range(t, CAPACITIES, CUBE)) out(own, room) = rows[items % 2 * CAPACITIES + room];
}

}  // namespace wide::kernels
