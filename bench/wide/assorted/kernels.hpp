// The kernels of this folder without barriers, as one would write them for a GPU, with no thought for a CPU.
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

/// Lays RGBA pixels over opaque ones, by their alpha.
inline void alpha_blend(Array<const std::uint32_t> front, Array<const std::uint32_t> back, Array<std::uint32_t> out) {
  Index i = absolute_pos();
  if_ (i < out.size()) {
    U32 over = front[i], under = back[i], alpha = over >> 24, pixel = 0xff000000;
    for (int shift = 0; shift < 24; shift += 8)
      pixel |= ((over >> shift & 255) * alpha + (under >> shift & 255) * (255 - alpha) + 127) / 255 << shift;
    out[i] = pixel;
  }
}

inline F32 to_srgb(F32 linear) {
  return select(linear <= 0.0031308f, 12.92f * linear, 1.055f * pow(linear, 1 / 2.4f) - 0.055f);
}

/// RGB of a high dynamic range to sRGB, by Reinhard's curve on the luminance.
inline void tone_map(Floats in, Array<float> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) cubelet::return_();
  Index i = 3 * (y * w + x);
  F32 luminance = 0.2126f * in[i] + 0.7152f * in[i + 1] + 0.0722f * in[i + 2];
  F32 gain = (1 + luminance / WHITE_SQUARED) / (1 + luminance);
  for (int c = 0; c < 3; ++c) out[i + c] = to_srgb(min(in[i + c] * gain, 1));
}

/// A pass of jump flooding: each pixel takes the nearest seed that it or eight others know. A seed is 16 bits of y and
/// 16 of x, or -1.
inline void jump_flood(Tensor<const int> seeds, Tensor<int> out, Index jump) {
  I32 x = I32(absolute_pos_x()), y = I32(absolute_pos_y());
  if_ (x >= seeds.shape(1) || y >= seeds.shape(0)) cubelet::return_();
  I32 best = -1, least = 1 << 30;
  for (Index dy : range(-1, 2)) {
    for (Index dx : range(-1, 2)) {
      Index row = y + dy * jump, column = x + dx * jump;
      if_ (row < 0 || row >= seeds.shape(0) || column < 0 || column >= seeds.shape(1)) cubelet::continue_();
      I32 seed = seeds(row, column);
      if_ (seed < 0) cubelet::continue_();
      I32 across = (seed & 0xffff) - x, down = (seed >> 16) - y, square = across * across + down * down;
      if_ (square < least) {
        least = square;
        best = seed;
      }
    }
  }
  out(y, x) = best;
}

inline F32 catmull_rom(const F32 (&p)[4], F32 t) {
  return p[1] +
         0.5f * t * (p[2] - p[0] + t * (2 * p[0] - 5 * p[1] + 4 * p[2] - p[3] + t * (3 * (p[1] - p[2]) + p[3] - p[0])));
}

/// Enlarges a picture with cubics through 4 by 4 pixels. The border repeats outwards.
inline void bicubic(Tensor<const float> in, Tensor<float> out) {
  Index x = absolute_pos_x(), y = absolute_pos_y(), w = in.shape(1), h = in.shape(0);
  if_ (x < out.shape(1) && y < out.shape(0)) {
    F32 u = (F32(x) + 0.5f) * F32(w) / F32(out.shape(1)) - 0.5f,
        v = (F32(y) + 0.5f) * F32(h) / F32(out.shape(0)) - 0.5f;
    Index left = Index(floor(u)), top = Index(floor(v));
    F32 rows[4], pixels[4];
    for (int j = 0; j < 4; ++j) {
      for (int i = 0; i < 4; ++i) pixels[i] = in(clamp(top + j - 1, 0, h - 1), clamp(left + i - 1, 0, w - 1));
      rows[j] = catmull_rom(pixels, u - F32(left));
    }
    out(y, x) = catmull_rom(rows, v - F32(top));
  }
}

/// The middle of a convolution by FFT: complex numbers multiplied, and divided by the transform's length.
inline void spectrum_product(Array<const cubelet::Vec<float>> a, Array<const cubelet::Vec<float>> b,
                             Array<cubelet::Vec<float>> out, Index n, Index length) {
  Index i = absolute_pos();
  if_ (i < n) {
    auto p = a[i], q = b[i];
    out[i] = cubelet::make_vec(p[0] * q[0] - p[1] * q[1], p[0] * q[1] + p[1] * q[0]) * (1 / F32(length));
  }
}

/// A Metropolis step for the spins on the black squares of a torus. Each colour has its own array.
inline void ising(Array<const std::int8_t> black, Array<const std::int8_t> white, Floats randoms,
                  Array<std::int8_t> out, Index w, Index h) {
  Index i = absolute_pos(), y = i / w, x = i % w;
  if_ (y >= h) cubelet::return_();
  Index above = select(y > 0, y - 1, h - 1), below = select(y + 1 < h, y + 1, 0);
  Index left = select(x > 0, x - 1, w - 1), right = select(x + 1 < w, x + 1, 0);
  auto spin = black[i];
  auto around = white[above * w + x] + white[i] + white[below * w + x] + white[y * w + select(y % 2 == 1, right, left)];
  if_ (randoms[i] < exp(-2 * COUPLING * F32(around * spin))) spin = -spin;
  out[i] = spin;
}

/// A step of particles that fall in a box and rebound from its walls. It gives all the positions, then the velocities.
inline void bounce(Array<const cubelet::Vec<float>> positions, Array<const cubelet::Vec<float>> velocities,
                   Array<cubelet::Vec<float>> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  auto p = positions[i], v = velocities[i];
  v[1] -= GRAVITY * FRAME_TIME;
  p += v * FRAME_TIME;
  for (int axis = 0; axis < 3; ++axis) {
    if_ (p[axis] > 1) {
      p[axis] = 1;
      v[axis] *= REBOUND;
    } else if_ (p[axis] < -1) {
      p[axis] = -1;
      v[axis] *= REBOUND;
    }
  }
  out[i] = p;
  out[n + i] = v;
}

/// The rate for each period at which a bond's payments are worth its price, by Newton's method.
inline void bond_yield(Array<const double> prices, Array<const double> coupons, Integers periods, Array<double> out,
                       Index n) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  F64 rate = coupons[i] / prices[i];
  for ([[maybe_unused]] Index attempt : range(NEWTON_STEPS)) {
    F64 discount = 1 / (1 + rate), worth = FACE_VALUE, slope = 0;
    for ([[maybe_unused]] I32 period : range(periods[i])) {
      worth += coupons[i];
      slope = slope * discount + worth;
      worth *= discount;
    }
    F64 change = (worth - prices[i]) / (slope * discount * discount);
    rate += change;
    if_ (abs(change) < 1e-10) cubelet::break_();
  }
  out[i] = rate;
}

/// What a call on a year's mean price pays on each random path. The terms are the price now and the strike.
inline void asian_option(Floats terms, Array<float> out, Index paths, Index steps) {
  Index path = absolute_pos();
  if_ (path < paths) {
    U32 state = SCRAMBLE(U32(path));
    const auto random = [&] {
      state = NEXT_RANDOM(state);
      return F32((state >> 8) + 1) * 0x1p-24f;
    };
    F32 dt = 1 / F32(steps), drift = (RATE - 0.5f * VOLATILITY * VOLATILITY) * dt, spread = VOLATILITY * sqrt(dt);
    F32 price = terms[0], sum = 0;
    for ([[maybe_unused]] Index step : range(steps)) {
      F32 radius = sqrt(-2 * log(random())), normal = radius * cos(TWO_PI * random());
      price *= exp(drift + spread * normal);
      sum += price;
    }
    out[path] = max(sum * dt - terms[1], 0);
  }
}

/// Decodes a column whose values are packed as places in a dictionary, of `bits` bits each.
inline void unpack_column(Array<const std::uint32_t> packed, Integers dictionary, Array<int> out, Index n, Index bits) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  Index word = i * bits / 32;
  U32 shift = U32(i * bits % 32), code = packed[word] >> shift;
  if_ (shift + U32(bits) > 32) code |= packed[word + 1] << (32 - shift);
  out[i] = dictionary[code & ((U32(1) << U32(bits)) - 1)];
}

/// Levenshtein's distance from a query to each name. A unit keeps one row of the table.
inline void edit_distance(Tensor<const std::uint8_t> names, Integers lengths, Bytes query, Array<int> out) {
  Index i = absolute_pos();
  if_ (i >= names.shape(0)) cubelet::return_();
  Index length = lengths[i];
  Array<int> row = cubelet::local<int>(NAME_LENGTH + 1);
  for (Index j : range(length + 1)) row[j] = I32(j);
  for (Index k : range(query.size())) {
    I32 diagonal = row[0];
    row[0] += 1;
    for (Index j : range(length)) {
      I32 above = row[j + 1];
      row[j + 1] = min(min(above, row[j]) + 1, diagonal + I32(names(i, j) != query[k]));
      diagonal = above;
    }
  }
  out[i] = row[length];
}

/// For each edge of a graph, how many neighbours its ends share. A unit walks their two sorted lists.
inline void common_friends(Integers starts, Integers sources, Integers targets, Array<int> out, Index edges) {
  Index edge = absolute_pos();
  if_ (edge >= edges) cubelet::return_();
  I32 from = sources[edge], to = targets[edge], count = 0;
  I32 i = starts[from], i_end = starts[from + 1], j = starts[to], j_end = starts[to + 1];
  while_ (i < i_end && j < j_end) {
    I32 a = targets[i], b = targets[j];
    if_ (a == b) ++count;
    if_ (a <= b) ++i;
    if_ (a >= b) ++j;
  }
  out[edge] = count;
}

/// Whether a polygon winds round each point. Its last corner repeats the first.
inline void in_polygon(Floats xs, Floats ys, Floats corners, Array<std::uint8_t> out, Index n, Index sides) {
  Index i = absolute_pos();
  if_ (i < n) {
    F32 x = xs[i], y = ys[i];
    I32 turns = 0;
    for (Index k : range(sides)) {
      F32 ax = corners[2 * k], ay = corners[2 * k + 1], bx = corners[2 * k + 2], by = corners[2 * k + 3];
      F32 leftwards = (bx - ax) * (y - ay) - (x - ax) * (by - ay);
      if_ (ay <= y) {
        if_ (by > y && leftwards > 0) ++turns;
      } else {
        if_ (by <= y && leftwards < 0) --turns;
      }
    }
    out[i] = Byte(turns != 0);
  }
}

}  // namespace wide::kernels
