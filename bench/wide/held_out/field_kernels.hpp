// Kernels without barriers from images, signals, simulation, finance and databases, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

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
