// The kernels of this folder without barriers, as one would write them for a GPU, with no thought for a CPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// How far each place is from the target, by the haversine formula.
inline void great_circle(Array<const Place> places, Array<const Place> target, Array<double> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  auto a = places[i], b = target[0];
  F64 north = sin((a.field(&Place::latitude) - b.field(&Place::latitude)) / 2);
  F64 east = sin((a.field(&Place::longitude) - b.field(&Place::longitude)) / 2);
  F64 narrowing = cos(a.field(&Place::latitude)) * cos(b.field(&Place::latitude));
  out[i] = EARTH_DIAMETER * asin(sqrt(north * north + narrowing * east * east));
}

/// How steadily the gradient points outwards on the best of some circles round each pixel. The gradients have a margin.
inline void outline_score(Floats gx, Floats gy, Integers offsets, Floats normals, Array<float> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y(), pitch = w + 2 * CIRCLE_MARGIN;
  if_ (x >= w || y >= h) cubelet::return_();
  F32 best = 0;
  for (Index circle : range(CIRCLES)) {
    F32 sum = 0, squares = 0;
    for (Index k : range(CIRCLE_POINTS)) {
      Index point = 2 * (circle * CIRCLE_POINTS + k);
      Index i = (y + CIRCLE_MARGIN + offsets[point + 1]) * pitch + x + CIRCLE_MARGIN + offsets[point];
      F32 outwards = gx[i] * normals[2 * k] + gy[i] * normals[2 * k + 1];
      sum += outwards;
      squares += outwards * outwards;
    }
    F32 mean = sum / CIRCLE_POINTS;
    best = max(best, mean * mean * (CIRCLE_POINTS - 1) / (squares - sum * mean));
  }
  out[y * w + x] = best;
}

/// A diagonal of the table of the cheapest ways to multiply a chain of matrices. A unit tries each split of its span.
inline void matrix_chain(Tensor<const int> costs, Integers sizes, Array<int> out, Index span) {
  Index i = absolute_pos(), j = i + span;
  if_ (j >= costs.shape(0)) cubelet::return_();
  I32 least = 1 << 30;
  for (Index k : range(i, j))
    least = min(least, costs(i, k) + costs(k + 1, j) + sizes[i] * sizes[k + 1] * sizes[j + 1]);
  out[i] = least;
}

/// Spreads each sample of a scan, which is x, y and a value, over the cells less than two away.
inline void gridding(Floats samples, Array<float> out, Index n, Index side) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  F32 x = samples[3 * i], y = samples[3 * i + 1], value = samples[3 * i + 2];
  for (Index row : range(max(Index(y) - 1, 0), min(Index(y) + 3, side))) {
    for (Index column : range(max(Index(x) - 1, 0), min(Index(x) + 3, side))) {
      F32 dx = F32(column) - x, dy = F32(row) - y, window = 1 - 0.25f * (dx * dx + dy * dy);
      if_ (window > 0) cubelet::atomic::add(out[row * side + column], value * window * window);
    }
  }
}

/// Bernstein's ChaCha20 cipher. A unit has a block of 16 words.
inline void chacha(Array<const std::uint32_t> state, Array<const std::uint32_t> in, Array<std::uint32_t> out, Index n) {
  Index block = absolute_pos();
  if_ (block >= n) cubelet::return_();
  U32 first[16], x[16];
  for (int k = 0; k < 16; ++k) first[k] = state[k];
  first[12] += U32(block);
  for (int k = 0; k < 16; ++k) x[k] = first[k];
  const auto stir = [&](int a, int b, int c, int turn) {
    x[a] += x[b];
    x[c] ^= x[a];
    x[c] = x[c] << turn | x[c] >> (32 - turn);
  };
  const auto quarter = [&](int a, int b, int c, int d) {
    stir(a, b, d, 16), stir(c, d, b, 12), stir(a, b, d, 8), stir(c, d, b, 7);
  };
  for ([[maybe_unused]] Index round : range(10)) {
    for (int k = 0; k < 4; ++k) quarter(k, 4 + k, 8 + k, 12 + k);
    for (int k = 0; k < 4; ++k) quarter(k, 4 + (k + 1) % 4, 8 + (k + 2) % 4, 12 + (k + 3) % 4);
  }
  for (int k = 0; k < 16; ++k) out[16 * block + k] = in[16 * block + k] ^ (x[k] + first[k]);
}

/// Each eigenvalue of a symmetric tridiagonal matrix. Sturm's sequence counts those below a guess.
inline void bisection(Array<const double> diagonal, Array<const double> beside, Array<double> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  F64 low = -SPECTRUM_BOUND, high = SPECTRUM_BOUND;
  while_ ((high - low) * (1LL << PRECISION_BITS) > abs(low + high)) {
    F64 middle = (low + high) / 2, pivot = 1;
    Index below = 0;
    for (Index k : range(n)) {
      pivot = diagonal[k] - middle - beside[k] * beside[k] / pivot;
      if_ (pivot < 0) ++below;
    }
    if_ (below > i) {
      high = middle;
    } else {
      low = middle;
    }
  }
  out[i] = (low + high) / 2;
}

/// The light along a fan of rays through a volume, from front to back, until they leave it or the rest is hidden.
inline void volume_render(Bytes volume, Array<float> out, Index w, Index h, Index side) {
  Index column = absolute_pos_x(), row = absolute_pos_y();
  if_ (column >= w || row >= h) cubelet::return_();
  F32 last = F32(side - 1), u = F32(column) / F32(w) - 0.5f, v = F32(row) / F32(h) - 0.5f;
  F32 dz = rsqrt(u * u + v * v + 1), x = last * (0.5f + 0.5f * u), y = last * (0.5f + 0.5f * v), z = 0;
  F32 light = 0, visible = 1;
  const auto mix = [](F32 a, F32 b, F32 t) { return a + t * (b - a); };
  while_ (min(x, y) >= 0 && max(max(x, y), z) < last && visible > HIDDEN_BELOW) {
    Index i = (Index(z) * side + Index(y)) * side + Index(x);
    const auto line = [&](Index at) { return mix(F32(volume[at]), F32(volume[at + 1]), x - floor(x)); };
    const auto plane = [&](Index at) { return mix(line(at), line(at + side), y - floor(y)); };
    F32 density = mix(plane(i), plane(i + side * side), z - floor(z));
    F32 absorbed = visible * OPACITY * max(density - CLEAR_BELOW, 0);
    light += absorbed * density;
    visible -= absorbed;
    x += u * dz;
    y += v * dz;
    z += dz;
  }
  out[row * w + column] = light;
}

/// A 3 by 3 convolution of square planes with zeros around them, then a bias and ReLU.
inline void conv_layer(Floats in, Floats weights, Floats biases, Array<float> out, Index side, Index channels,
                       Index filters) {
  Index x = absolute_pos_x(), y = absolute_pos_y() % side, filter = absolute_pos_y() / side;
  if_ (x >= side || filter >= filters) cubelet::return_();
  F32 sum = biases[filter];
  for (Index c : range(channels)) {
    for (int k = 0; k < 9; ++k) {
      Index row = y + k / 3 - 1, column = x + k % 3 - 1;
      if_ (row >= 0 && row < side && column >= 0 && column < side)
        sum += weights[(filter * channels + c) * 9 + k] * in[(c * side + row) * side + column];
    }
  }
  out[(filter * side + y) * side + x] = max(sum, 0);
}

/// The largest of every second window of 3 by 3, cut off at the edges. `side` is the result's, and half the input's.
inline void max_pool(Floats in, Array<float> out, Index side, Index planes) {
  Index x = absolute_pos_x(), y = absolute_pos_y() % side, plane = absolute_pos_y() / side, full = 2 * side;
  if_ (x >= side || plane >= planes) cubelet::return_();
  F32 peak = -1e30f;
  for (Index row : range(max(2 * y - 1, 0), min(2 * y + 2, full))) {
    for (Index column : range(max(2 * x - 1, 0), min(2 * x + 2, full)))
      peak = max(peak, in[(plane * full + row) * full + column]);
  }
  out[(plane * side + y) * side + x] = peak;
}

/// A step of the AdamW optimiser. It gives all the new weights, then the means, then the squares.
inline void adam(Floats weights, Floats gradients, Floats means, Floats squares, Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  F32 g = gradients[i], mean = MEAN_DECAY * means[i] + (1 - MEAN_DECAY) * g;
  F32 square = SQUARE_DECAY * squares[i] + (1 - SQUARE_DECAY) * g * g;
  out[i] = WEIGHT_DECAY * weights[i] - LEARNING_STEP * mean / (sqrt(square) + 1e-8f);
  out[n + i] = mean;
  out[2 * n + i] = square;
}

/// A transformer's rotary embedding, in halves. A unit turns a pair that lies half a head apart.
inline void rotary(Array<const cubelet::f16> in, Floats cosines, Floats sines, Array<cubelet::f16> out, Index heads,
                   Index tokens) {
  Index pair = absolute_pos_x() % HEAD_PAIRS, head = absolute_pos_x() / HEAD_PAIRS, token = absolute_pos_y();
  if_ (head >= heads || token >= tokens) cubelet::return_();
  Index i = (token * heads + head) * 2 * HEAD_PAIRS + pair;
  F32 a = F32(in[i]), b = F32(in[i + HEAD_PAIRS]);
  F32 c = cosines[token * HEAD_PAIRS + pair], s = sines[token * HEAD_PAIRS + pair];
  out[i] = cubelet::Var<cubelet::f16>(a * c - b * s);
  out[i + HEAD_PAIRS] = cubelet::Var<cubelet::f16>(a * s + b * c);
}

/// Where the highest scores of each row are. A unit inserts them into a sorted list.
inline void top_k(Tensor<const float> scores, Tensor<int> out) {
  Index row = absolute_pos();
  if_ (row >= scores.shape(0)) cubelet::return_();
  Array<float> best = cubelet::local<float>(KEPT);
  Array<int> places = cubelet::local<int>(KEPT);
  for (int k = 0; k < KEPT; ++k) best[k] = -1e30f, places[k] = -1;
  for (Index column : range(scores.shape(1))) {
    F32 score = scores(row, column);
    if_ (score <= best[KEPT - 1]) cubelet::continue_();
    Index k = KEPT - 1;
    while_ (k > 0 && best[k - 1] < score) {
      best[k] = best[k - 1];
      places[k] = places[k - 1];
      --k;
    }
    best[k] = score;
    places[k] = I32(column);
  }
  for (int k = 0; k < KEPT; ++k) out(row, k) = places[k];
}

/// The median of each 3 by 3 pixels inside the border, from its sorted rows.
inline void median(Bytes in, Array<std::uint8_t> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x < 1 || x >= w - 1 || y < 1 || y >= h - 1) cubelet::return_();
  const auto middle_of = [](Byte a, Byte b, Byte c) { return max(min(a, b), min(max(a, b), c)); };
  Byte low = 0, middles[3], high = 255;
  for (int k = 0; k < 3; ++k) {
    Index i = (y + k - 1) * w + x;
    Byte a = in[i - 1], b = in[i], c = in[i + 1];
    low = max(low, min(min(a, b), c));
    middles[k] = middle_of(a, b, c);
    high = min(high, max(max(a, b), c));
  }
  out[y * w + x] = middle_of(low, middle_of(middles[0], middles[1], middles[2]), high);
}

/// A camera's RGGB mosaic to RGB inside the border, by the means of neighbours.
inline void demosaic(Tensor<const std::uint16_t> raw, Tensor<std::uint16_t> out) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x < 1 || x >= raw.shape(1) - 1 || y < 1 || y >= raw.shape(0) - 1) cubelet::return_();
  const auto at = [&](int dx, int dy) { return I32(raw(y + dy, x + dx)); };
  I32 across = at(-1, 0) + at(1, 0), down = at(0, -1) + at(0, 1), red, green, blue;
  if_ (x % 2 == y % 2) {
    red = at(0, 0);
    green = (across + down) / 4;
    blue = (at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1)) / 4;
  } else {
    red = across / 2;
    green = at(0, 0);
    blue = down / 2;
  }
  if_ (y % 2 == 1) std::swap(red, blue);
  out(y, 3 * x) = cubelet::Var<std::uint16_t>(red);
  out(y, 3 * x + 1) = cubelet::Var<std::uint16_t>(green);
  out(y, 3 * x + 2) = cubelet::Var<std::uint16_t>(blue);
}

/// Each pixel on an edge votes for the lines through it.
inline void hough(Bytes edges, Floats cosines, Floats sines, Array<int> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y(), reach = w + h;
  if_ (x < w && y < h && edges[y * w + x] != 0) {
    for (Index angle : range(ANGLES)) {
      Index distance = Index(F32(x) * cosines[angle] + F32(y) * sines[angle] + F32(reach));
      cubelet::atomic::add(out[angle * 2 * reach + distance], 1);
    }
  }
}

/// Sound from 44.1 to 48 kHz. Each phase between two samples has its own filter.
inline void resample(Floats in, Floats filters, Array<float> out, Index n, Index taps) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  cubelet::I64 time = cubelet::I64(i) * RATE_IN;
  Index first = Index(time / RATE_OUT), phase = Index(time % RATE_OUT);
  F32 sum = 0;
  for (Index k : range(taps)) sum += filters[phase * taps + k] * in[first + k];
  out[i] = sum;
}

/// Moves each vertex of a mesh with a blend of four bones. A bone is the four columns of a matrix.
inline void skinning(Array<const cubelet::Vec<float>> vertices, Array<const cubelet::Vec<float>> weights, Bytes joints,
                     Array<const cubelet::Vec<float>> bones, Array<cubelet::Vec<float>> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  cubelet::Var<cubelet::Vec<float>> p = vertices[i], weight = weights[i], sum = cubelet::splat(F32(0), 4);
  for (int k = 0; k < 4; ++k) {
    I32 bone = 4 * I32(joints[4 * i + k]);
    sum += weight[k] * (bones[bone] * p[0] + bones[bone + 1] * p[1] + bones[bone + 2] * p[2] + bones[bone + 3]);
  }
  out[i] = sum;
}

/// The value of each key in a table with linear probing, or -1. An empty slot holds 0.
inline void hash_probe(Array<const std::uint64_t> table, Integers values, Array<const std::uint64_t> keys,
                       Array<int> out, Index n, Index bits) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  cubelet::U64 key = keys[i];
  Index slot = Index(key * GOLDEN_RATIO >> cubelet::U64(64 - bits));
  while_ (table[slot] != key && table[slot] != 0) slot = (slot + 1) & (table.size() - 1);
  I32 value = -1;
  if_ (table[slot] == key) value = values[slot];
  out[i] = value;
}

}  // namespace wide::kernels
