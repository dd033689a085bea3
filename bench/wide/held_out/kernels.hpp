// The kernels of this folder without barriers, as one would write them for a GPU, with no thought for a CPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// Each head of each query weighs a few bilinear samples of a square map, which has zeros around it.
inline void deformable_attention(Floats values, Floats places, Floats weights, Array<float> out, Index n, Index side,
                                 Index channels) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index channel = i % channels, slot = i / channels, head = slot % DEFORMABLE_HEADS;
  const auto at = [&](Index u, Index v) {
    F32 value = 0;
    if_ (u >= 0 && u < side && v >= 0 && v < side)
      value = values[((v * side + u) * DEFORMABLE_HEADS + head) * channels + channel];
    return value;
  };
  F32 sum = 0;
  for (Index point : range(DEFORMABLE_POINTS)) {
    Index k = slot * DEFORMABLE_POINTS + point;
    F32 x = places[2 * k] * F32(side) - 0.5f, y = places[2 * k + 1] * F32(side) - 0.5f;
    Index u = Index(floor(x)), v = Index(floor(y));
    F32 s = x - F32(u), t = y - F32(v);
    sum += weights[k] * ((1 - s) * (1 - t) * at(u, v) + s * (1 - t) * at(u + 1, v) + (1 - s) * t * at(u, v + 1) +
                         s * t * at(u + 1, v + 1));
  }
  out[i] = sum;
}

/// The share of each Gaussian in each sample. A row of the model is the means, the precisions and a log weight.
inline void mixture_posteriors(Tensor<const float> samples, Tensor<const float> model, Tensor<float> out) {
  Index i = absolute_pos(), features = samples.shape(1), components = model.shape(0);
  if_ (i >= samples.shape(0)) return_();
  F32 peak = -1e30f, total = 0;
  for (Index k : range(components)) {
    F32 squares = 0;
    for (Index f : range(features)) {
      F32 gap = samples(i, f) - model(k, f);
      squares += gap * gap * model(k, features + f);
    }
    F32 score = model(k, 2 * features) - 0.5f * squares;
    out(i, k) = score;
    peak = max(peak, score);
  }
  for (Index k : range(components)) {
    F32 share = exp(out(i, k) - peak);
    out(i, k) = share;
    total += share;
  }
  for (Index k : range(components)) out(i, k) /= total;
}

/// Pads each plane with its mirror image, in which the edge is not repeated.
inline void reflect_pad(Floats in, Array<float> out, Index n, Index w, Index h, Index pad) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index wide = w + 2 * pad, high = h + 2 * pad, plane = i / (wide * high);
  Index x = abs(i % wide - pad), y = abs(i / wide % high - pad);
  if_ (x >= w) x = 2 * (w - 1) - x;
  if_ (y >= h) y = 2 * (h - 1) - y;
  out[i] = in[(plane * h + y) * w + x];
}

/// A neural field's features: each level blends the hashed corners of a point's cell. `size` is a power of two.
inline void hash_encoding(Floats points, Vectors table, Floats resolutions, Array<Vec<float>> out, Index n,
                          Index levels, Index size) {
  Index i = absolute_pos_x(), level = absolute_pos_y();
  if_ (i >= n || level >= levels) return_();
  U32 cell[3];
  F32 part[3];
  for (int axis = 0; axis < 3; ++axis) {
    F32 place = points[3 * i + axis] * resolutions[level] + 0.5f;
    cell[axis] = U32(I32(place));
    part[axis] = place - floor(place);
  }
  Vector sum = 0;
  for (int corner = 0; corner < 8; ++corner) {
    F32 weight = 1;
    for (int axis = 0; axis < 3; ++axis) weight *= (corner >> axis & 1) != 0 ? part[axis] : 1 - part[axis];
    U32 slot = GRID_HASH(cell[0] + (corner & 1), cell[1] + (corner >> 1 & 1), cell[2] + (corner >> 2)) & U32(size - 1);
    sum += table[level * size + Index(slot)] * weight;
  }
  out[level * n + i] = sum;
}

/// RWKV's mixing over time. A unit has a channel of a sequence. `rates` is all the decays, then the latest's bonuses.
inline void weighted_keys(Floats keys, Floats values, Floats rates, Array<float> out, Index n, Index channels,
                          Index steps) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index channel = i % channels, first = i / channels * steps * channels + channel;
  F32 decay = rates[channel], bonus = rates[channels + channel], above = 0, below = 0, level = -30;
  for (Index step : range(steps)) {
    Index at = first + step * channels;
    F32 key = keys[at], value = values[at], peak = max(level, bonus + key);
    F32 past = exp(level - peak), now = exp(bonus + key - peak);
    out[at] = (past * above + now * value) / (past * below + now);
    peak = max(level + decay, key);
    past = exp(level + decay - peak);
    now = exp(key - peak);
    above = past * above + now * value;
    below = past * below + now;
    level = peak;
  }
}

/// The loss of each predicted box by its generalised intersection over union with its target.
inline void giou_loss(Vectors predicted, Vectors targets, Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Vector a = predicted[i], b = targets[i];
  F32 w = min(a[2], b[2]) - max(a[0], b[0]), h = min(a[3], b[3]) - max(a[1], b[1]), common = 0;
  if_ (w > 0 && h > 0) common = w * h;
  F32 either = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - common;
  F32 hull = (max(a[2], b[2]) - min(a[0], b[0])) * (max(a[3], b[3]) - min(a[1], b[1]));
  out[i] = 1 - common / (either + 1e-7f) + (hull - either) / (hull + 1e-7f);
}

/// A graph attention layer's weights: a softmax over each node's edges. A unit has one head of one node.
inline void edge_softmax(Integers starts, Integers neighbours, Floats sources, Floats targets, Array<float> out,
                         Index n, Index heads) {
  Index i = absolute_pos();
  if_ (i >= n * heads) return_();
  Index node = i / heads, head = i % heads, first = starts[node], last = starts[node + 1];
  const auto score = [&](Index edge) {
    F32 sum = targets[i] + sources[Index(neighbours[edge]) * heads + head];
    return select(sum > 0, sum, 0.2f * sum);
  };
  F32 peak = -1e30f, total = 0;
  for (Index edge : range(first, last)) peak = max(peak, score(edge));
  for (Index edge : range(first, last)) {
    F32 weight = exp(score(edge) - peak);
    out[edge * heads + head] = weight;
    total += weight;
  }
  for (Index edge : range(first, last)) out[edge * heads + head] /= total;
}

/// A DDIM step with classifier-free guidance, in halves. A sample's terms are its guidance and two levels of signal.
inline void guided_step(Array<const f16> latents, Array<const f16> plain, Array<const f16> prompted, Floats terms,
                        Array<f16> out, Index n, Index size) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index sample = i / size;
  F32 guidance = terms[3 * sample], now = terms[3 * sample + 1], next = terms[3 * sample + 2];
  F32 noise = mix(F32(plain[i]), F32(prompted[i]), guidance);
  F32 clean = clamp((F32(latents[i]) - sqrt(1 - now) * noise) * rsqrt(now), -1.0f, 1.0f);
  out[i] = Var<f16>(sqrt(next) * clean + sqrt(1 - next) * noise);
}

/// The pull and the potential at each body, by Barnes and Hut's octree. A node is a centre and a mass, and comes before
/// its children. Beyond its squared reach it stands for them, and the walk skips them.
inline void tree_gravity(Vectors bodies, Vectors nodes, Floats reaches, Integers skips, Array<Vec<float>> out, Index n,
                         Index count) {
  Index i = absolute_pos(), node = 0;
  if_ (i >= n) return_();
  Vector own = bodies[i];
  F32 ax = 0, ay = 0, az = 0, potential = 0;
  while_ (node < count) {
    Vector other = nodes[node];
    F32 dx = other[0] - own[0], dy = other[1] - own[1], dz = other[2] - own[2], r2 = dx * dx + dy * dy + dz * dz;
    if_ (r2 > reaches[node]) {
      F32 inverse = rsqrt(r2 + TREE_SOFTENING), depth = other[3] * inverse, pull = depth * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
      potential -= depth;
      node = skips[node];
    } else {
      ++node;
    }
  }
  out[i] = make_vec(ax, ay, az, potential);
}

/// Lattice QCD: each of a site's four links, a complex 3 by 3 matrix, times its direction's. A unit has an element.
inline void link_products(Vectors links, Vectors factors, Array<Vec<float>> out, Index sites) {
  Index i = absolute_pos();
  if_ (i >= 36 * sites) return_();
  Index site = i / 36, direction = i % 36 / 9, row = i % 9 / 3, column = i % 3;
  F32 re = 0, im = 0;
  for (int k = 0; k < 3; ++k) {
    Vector a = links[site * 36 + direction * 9 + row * 3 + k], b = factors[direction * 9 + k * 3 + column];
    re += a[0] * b[0] - a[1] * b[1];
    im += a[0] * b[1] + a[1] * b[0];
  }
  out[i] = make_vec(re, im);
}

/// A step of strain in a metal, whose stress returns to von Mises's surface where it yields. The state is planes of
/// three normal stresses, three shears and the plastic strain.
inline void plastic_return(Doubles state, Doubles strains, Array<double> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F64 swelling = strains[i] + strains[n + i] + strains[2 * n + i], plastic = state[6 * n + i], s[6], squares = 0;
  for (int k = 0; k < 6; ++k) s[k] = state[k * n + i] + 2 * STEEL_SHEAR * strains[k * n + i];
  F64 mean = (s[0] + s[1] + s[2]) / 3, pressure = mean + STEEL_LAME * swelling;
  for (int k = 0; k < 3; ++k) {
    s[k] -= mean;
    squares += s[k] * s[k] + 2 * s[k + 3] * s[k + 3];
  }
  F64 mises = sqrt(1.5 * squares), excess = mises - (STEEL_YIELD + STEEL_HARDENING * plastic);
  if_ (excess > 0) {
    F64 flow = excess / (3 * STEEL_SHEAR + STEEL_HARDENING), kept = 1 - 3 * STEEL_SHEAR * flow / mises;
    for (F64& component : s) component *= kept;
    plastic += flow;
  }
  for (int k = 0; k < 3; ++k) {
    out[k * n + i] = s[k] + pressure;
    out[(k + 3) * n + i] = s[k + 3];
  }
  out[6 * n + i] = plastic;
}

/// Quantum Monte Carlo: each orbital at each electron, by tricubic B-splines. The orbitals of a knot lie together.
inline void spline_orbitals(Floats knots, Floats electrons, Array<float> out, Index orbitals, Index n, Index cells) {
  Index orbital = absolute_pos_x(), i = absolute_pos_y(), side = cells + 3;
  if_ (orbital >= orbitals || i >= n) return_();
  F32 x = electrons[3 * i] * F32(cells), y = electrons[3 * i + 1] * F32(cells), z = electrons[3 * i + 2] * F32(cells);
  Index u = Index(x), v = Index(y), w = Index(z);
  F32 r = x - F32(u), s = y - F32(v), t = z - F32(w), sum = 0;
  F32 a[4] = SPLINE_BASIS(r), b[4] = SPLINE_BASIS(s), c[4] = SPLINE_BASIS(t);
  for (int j = 0; j < 4; ++j) {
    for (int k = 0; k < 4; ++k) {
      Index at = (((u + j) * side + v + k) * side + w) * orbitals + orbital;
      sum += a[j] * b[k] *
             (c[0] * knots[at] + c[1] * knots[at + orbitals] + c[2] * knots[at + 2 * orbitals] +
              c[3] * knots[at + 3 * orbitals]);
    }
  }
  out[i * orbitals + orbital] = sum;
}

/// Where a flow carries each seed, by steps of Runge and Kutta's fourth order. One that leaves the field stops.
inline void streamlines(Vectors field, Vectors seeds, Array<Vec<float>> out, Index n, Index w, Index h, Index steps) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  const auto velocity = [&](Vector place) {
    F32 x = clamp(F32(place[0]), 0.0f, F32(w - 1)), y = clamp(F32(place[1]), 0.0f, F32(h - 1));
    Index u = min(Index(x), w - 2), v = min(Index(y), h - 2), at = v * w + u;
    F32 s = x - F32(u), t = y - F32(v);
    return mix(mix(field[at], field[at + 1], s), mix(field[at + w], field[at + w + 1], s), t);
  };
  Vector p = seeds[i];
  for ([[maybe_unused]] Index step : range(steps)) {
    if_ (p[0] < 0 || p[0] > F32(w - 1) || p[1] < 0 || p[1] > F32(h - 1)) break_();
    Vector a = velocity(p), b = velocity(p + a * 0.5f), c = velocity(p + b * 0.5f), d = velocity(p + c);
    p += (a + (b + c) * 2.0f + d) / 6.0f;
  }
  out[i] = p;
}

/// The regularised upper incomplete gamma function, as for the p-values of chi-squared tests.
inline void gamma_tail(Floats shapes, Floats points, Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F32 a = shapes[i], x = points[i], front = exp(a * log(x) - x - lgamma(a));
  if_ (x < a + 1) {
    F32 term = 1 / a, sum = term;
    for (Index k : range(1, GAMMA_TERMS)) {
      term *= x / (a + F32(k));
      sum += term;
      if_ (term < sum * GAMMA_CLOSE) break_();
    }
    out[i] = 1 - front * sum;
  } else {
    F32 b = x + 1 - a, c = 1e30f, d = 1 / b, fraction = d;
    for (Index k : range(1, GAMMA_TERMS)) {
      F32 above = F32(k) * (a - F32(k));
      b += 2;
      d = 1 / (above * d + b);
      c = b + above / c;
      fraction *= c * d;
      if_ (abs(c * d - 1) < GAMMA_CLOSE) break_();
    }
    out[i] = front * fraction;
  }
}

/// The eigenvalues of symmetric 3 by 3 tensors, greatest first. A tensor is xx, yy, zz, xy, yz and xz.
inline void principal_stresses(Tensor<const float> in, Tensor<float> out) {
  Index i = absolute_pos();
  if_ (i >= in.shape(0)) return_();
  F32 mean = (in(i, 0) + in(i, 1) + in(i, 2)) / 3;
  F32 a = in(i, 0) - mean, b = in(i, 1) - mean, c = in(i, 2) - mean, d = in(i, 3), e = in(i, 4), f = in(i, 5);
  F32 spread = sqrt((a * a + b * b + c * c + 2 * (d * d + e * e + f * f)) / 6 + 1e-12f);
  F32 determinant = a * (b * c - e * e) - d * (d * c - e * f) + f * (d * e - b * f);
  F32 angle = acos(clamp(determinant / (2 * spread * spread * spread), -1.0f, 1.0f)) / 3;
  F32 high = 2 * spread * cos(angle), low = 2 * spread * cos(angle + TWO_PI / 3);
  out(i, 0) = mean + high;
  out(i, 1) = mean - high - low;
  out(i, 2) = mean + low;
}

/// A step of Cahn and Hilliard's equation, by which an alloy separates, on a torus.
inline void phase_field(Floats in, Array<float> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  const auto at = [&](int dx, int dy) -> F32 { return in[(y + dy + h) % h * w + (x + dx + w) % w]; };
  const auto potential = [&](int dx, int dy) {
    F32 c = at(dx, dy), bend = at(dx - 1, dy) + at(dx + 1, dy) + at(dx, dy - 1) + at(dx, dy + 1) - 4 * c;
    return c * c * c - c - PHASE_STIFFNESS * bend;
  };
  F32 flow = potential(-1, 0) + potential(1, 0) + potential(0, -1) + potential(0, 1) - 4 * potential(0, 0);
  out[y * w + x] = at(0, 0) + PHASE_STEP * flow;
}

/// A BGRA frame to UYVY, by BT.709. A unit has the two pixels that share a colour.
inline void pack_uyvy(Bytes in, Array<std::uint8_t> out, Index pairs, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= pairs || y >= h) return_();
  Index from = (y * pairs + x) * 8, to = (y * pairs + x) * 4;
  I32 b0 = I32(in[from]), g0 = I32(in[from + 1]), r0 = I32(in[from + 2]);
  I32 b1 = I32(in[from + 4]), g1 = I32(in[from + 5]), r1 = I32(in[from + 6]);
  out[to] = Byte(PAIR_BLUE(r0 + r1, g0 + g1, b0 + b1));
  out[to + 1] = Byte(STUDIO_LUMA(r0, g0, b0));
  out[to + 2] = Byte(PAIR_RED(r0 + r1, g0 + g1, b0 + b1));
  out[to + 3] = Byte(STUDIO_LUMA(r1, g1, b1));
}

/// H.264's prediction of a frame from one with a margin. Each block moves by a whole number of half pixels.
inline void half_pixels(Bytes reference, Integers motions, Array<std::uint8_t> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  Index block = y / MOTION_BLOCK * (w / MOTION_BLOCK) + x / MOTION_BLOCK, pitch = w + 2 * MOTION_MARGIN;
  Index dx = motions[2 * block], dy = motions[2 * block + 1];
  Index at = (y + MOTION_MARGIN + (dy >> 1)) * pitch + x + MOTION_MARGIN + (dx >> 1);
  const auto taps = [&](Index i, Index step) {
    const auto pixel = [&](int k) { return I32(reference[i + k * step]); };
    return SIX_TAPS(pixel(-2), pixel(-1), pixel(0), pixel(1), pixel(2), pixel(3));
  };
  I32 value;
  if_ ((dx & 1) != 0 && (dy & 1) != 0) {
    const auto row = [&](int k) { return taps(at + k * pitch, 1); };
    value = (SIX_TAPS(row(-2), row(-1), row(0), row(1), row(2), row(3)) + 512) >> 10;
  } else if_ ((dx & 1) != 0) {
    value = (taps(at, 1) + 16) >> 5;
  } else if_ ((dy & 1) != 0) {
    value = (taps(at, pitch) + 16) >> 5;
  } else {
    value = I32(reference[at]);
  }
  out[y * w + x] = Byte(clamp(value, 0, 255));
}

/// The normal at each vertex of a mesh, from the triangles around it, which weigh by their areas.
inline void vertex_normals(Floats points, Integers corners, Integers starts, Integers faces, Array<float> out,
                           Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F32 x = 0, y = 0, z = 0;
  for (I32 k : range(starts[i], starts[i + 1])) {
    I32 face = faces[k], a = corners[3 * face], b = corners[3 * face + 1], c = corners[3 * face + 2];
    F32 u[3], v[3];
    for (int axis = 0; axis < 3; ++axis) {
      u[axis] = points[3 * b + axis] - points[3 * a + axis];
      v[axis] = points[3 * c + axis] - points[3 * a + axis];
    }
    x += u[1] * v[2] - u[2] * v[1];
    y += u[2] * v[0] - u[0] * v[2];
    z += u[0] * v[1] - u[1] * v[0];
  }
  F32 gain = rsqrt(x * x + y * y + z * z + 1e-20f);
  out[3 * i] = x * gain;
  out[3 * i + 1] = y * gain;
  out[3 * i + 2] = z * gain;
}

/// Temporal antialiasing: blends each RGBA pixel with its history, which is held to the range of the 3 by 3 around it.
inline void temporal_resolve(Vectors frame, Vectors history, Vectors motions, Array<Vec<float>> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y(), i = y * w + x;
  if_ (x >= w || y >= h) return_();
  Vector own = frame[i], low = own, high = own, motion = motions[i];
  F32 u = F32(x) - motion[0], v = F32(y) - motion[1];
  if_ (u < 0 || v < 0 || u >= F32(w - 1) || v >= F32(h - 1)) {
    out[i] = own;
    return_();
  }
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) {
      Vector other = frame[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];
      low = min(low, other);
      high = max(high, other);
    }
  }
  Index at = Index(v) * w + Index(u);
  F32 s = u - floor(u), t = v - floor(v);
  Vector past = mix(mix(history[at], history[at + 1], s), mix(history[at + w], history[at + w + 1], s), t);
  out[i] = mix(clamp(past, low, high), own, FRESH_SHARE);
}

/// Shrinks a picture by any ratio. Each pixel is the mean of the area that it covers.
inline void area_resize(Tensor<const std::uint8_t> in, Tensor<std::uint8_t> out) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= out.shape(1) || y >= out.shape(0)) return_();
  F32 across = F32(in.shape(1)) / F32(out.shape(1)), down = F32(in.shape(0)) / F32(out.shape(0));
  F32 left = F32(x) * across, right = left + across, top = F32(y) * down, bottom = top + down, sum = 0;
  for (Index v : range(Index(top), min(Index(ceil(bottom)), in.shape(0)))) {
    F32 height = min(F32(v + 1), bottom) - max(F32(v), top);
    for (Index u : range(Index(left), min(Index(ceil(right)), in.shape(1))))
      sum += F32(in(v, u)) * height * (min(F32(u + 1), right) - max(F32(u), left));
  }
  out(y, x) = Byte(sum / (across * down) + 0.5f);
}

/// Adds copies of stereo sound whose delays swing, each at a rate in 2^-32 turns a frame. Some earlier frames lead it.
inline void chorus(Array<const std::int16_t> in, Integers rates, Array<std::int16_t> out, Index n, Index voices) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index now = CHORUS_LEAD + i;
  F32 sums[2] = {F32(in[2 * now]), F32(in[2 * now + 1])};
  for (Index voice : range(voices)) {
    F32 delay = CHORUS_DEPTH * sin(F32(I32(i) * rates[voice]) * (TWO_PI * 0x1p-32f)), part = delay - floor(delay);
    Index at = now - CHORUS_DELAY - Index(floor(delay));
    for (int c = 0; c < 2; ++c) sums[c] += CHORUS_WET * mix(F32(in[2 * at + c]), F32(in[2 * at - 2 + c]), part);
  }
  for (int c = 0; c < 2; ++c) out[2 * i + c] = Var<std::int16_t>(clamp(rint(sums[c]), -32768.0f, 32767.0f));
}

/// Marks the cells of a terrain that can be seen from a mast. A line of sight is walked with 16 bits of fraction.
inline void viewshed(Floats heights, Array<std::uint8_t> out, Index w, Index h, Index mast_x, Index mast_y) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  Index steps = max(max(abs(x - mast_x), abs(y - mast_y)), 1);
  Index dx = (x - mast_x) * 65536 / steps, dy = (y - mast_y) * 65536 / steps;
  F32 eye = heights[mast_y * w + mast_x] + MAST_HEIGHT, rise = heights[y * w + x] - eye;
  Byte seen = 1;
  for (Index k : range(1, steps)) {
    Index u = mast_x + ((k * dx + 32768) >> 16), v = mast_y + ((k * dy + 32768) >> 16);
    if_ ((heights[v * w + u] - eye) * F32(steps) > rise * F32(k)) {
      seen = 0;
      break_();
    }
  }
  out[y * w + x] = seen;
}

/// Gives each RGB pixel the mean colour of the commonest level of brightness around it.
inline void oil_paint(Bytes in, Array<std::uint8_t> out, Index w, Index h, Index radius) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  Array<int> counts = local<int>(PAINT_LEVELS), sums = local<int>(3 * PAINT_LEVELS);
  for (int k = 0; k < PAINT_LEVELS; ++k) counts[k] = 0;
  for (int k = 0; k < 3 * PAINT_LEVELS; ++k) sums[k] = 0;
  for (Index v : range(max(y - radius, 0), min(y + radius + 1, h))) {
    for (Index u : range(max(x - radius, 0), min(x + radius + 1, w))) {
      Index at = 3 * (v * w + u);
      I32 colour[3] = {I32(in[at]), I32(in[at + 1]), I32(in[at + 2])};
      I32 level = (colour[0] + colour[1] + colour[2]) * PAINT_LEVELS / 768;
      counts[level] += 1;
      for (int c = 0; c < 3; ++c) sums[3 * level + c] += colour[c];
    }
  }
  I32 best = 0, most = 0;
  for (int level = 0; level < PAINT_LEVELS; ++level) {
    if_ (counts[level] > most) {
      most = counts[level];
      best = level;
    }
  }
  for (int c = 0; c < 3; ++c) out[3 * (y * w + x) + c] = Byte(sums[3 * best + c] / most);
}

/// Decodes records of differences, each a zigzag number in groups of seven bits. A unit has a record.
inline void decode_varints(Bytes stream, Integers starts, Array<int> out, Index n, Index fields) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index at = starts[i];
  I32 value = 0;
  for (Index field : range(fields)) {
    U32 code = 0, shift = 0, piece = 128;
    while_ (piece >= 128) {
      piece = U32(stream[at]);
      code |= (piece & 127) << shift;
      shift += 7;
      ++at;
    }
    value += I32(code >> 1) ^ -I32(code & 1);
    out[i * fields + field] = value;
  }
}

/// The rows of an FM-index that start with each read of DNA. For each 32 rows the index has where each base leads, and
/// then the low and the high bits of their bases.
inline void backward_search(Words index, Bytes reads, Array<int> out, Index n, Index length, Index rows) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  const auto follow = [&](U32 row, U32 base) {
    U32 block = (row >> 5) * RANK_WORDS, lows = index[block + 4], highs = index[block + 5];
    U32 same = select((base & 1) != 0, lows, ~lows) & select((base & 2) != 0, highs, ~highs);
    return index[block + base] + U32(popcount(same & ((U32(1) << (row & 31)) - 1)));
  };
  U32 first = 0, last = U32(rows);
  for (Index k : range(length - 1, -1, -1)) {
    U32 base = U32(reads[i * length + k]);
    first = follow(first, base);
    last = follow(last, base);
    if_ (first == last) break_();
  }
  out[2 * i] = I32(first);
  out[2 * i + 1] = I32(last);
}

/// Translates DNA to protein in all three frames. The code is in the order A, C, T, G, and a codon with an N gives X.
inline void translate_codons(Bytes letters, Bytes code, Array<std::uint8_t> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  for (int frame = 0; frame < 3; ++frame) {
    I32 codon = 0;
    Bool is_known = true;
    for (int k = 0; k < 3; ++k) {
      I32 letter = I32(letters[3 * i + frame + k]);
      if_ (letter == int{'N'}) is_known = false;
      codon = codon << 2 | (letter >> 1 & 3);
    }
    out[frame * n + i] = select(is_known, code[codon], int{'X'});
  }
}

/// Writes a column of integers as decimal strings, whose starts an earlier pass has found.
inline void format_integers(Integers values, Integers starts, Array<std::uint8_t> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  I32 value = values[i], first = starts[i];
  if_ (value < 0) {
    out[first] = int{'-'};
    ++first;
  }
  U32 rest = U32(abs(value));
  for (I32 at : range(starts[i + 1] - 1, first - 1, -1)) {
    out[at] = Byte(rest % 10 + int{'0'});
    rest /= 10;
  }
}

/// What each credit default swap is worth to its buyer. An issuer has a hazard for each year, and a quarter a discount.
inline void default_swaps(Integers terms, Integers issuers, Floats spreads, Floats hazards, Floats discounts,
                          Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  I32 curve = issuers[i] * HAZARD_YEARS;
  F32 alive = 1, protection = 0, annuity = 0;
  for (I32 quarter : range(terms[i])) {
    F32 next = alive * exp(-0.25f * hazards[curve + quarter / 4]);
    protection += discounts[quarter] * (alive - next);
    annuity += discounts[quarter] * 0.125f * (alive + next);
    alive = next;
  }
  out[i] = LOSS_GIVEN_DEFAULT * protection - spreads[i] * annuity;
}

/// A round of label propagation: each node takes the commonest label among its neighbours, and the least of equals.
inline void vote_labels(Integers starts, Integers neighbours, Integers labels, Array<int> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  I32 first = starts[i], last = starts[i + 1], best = labels[i], most = 0;
  for (I32 edge : range(first, last)) {
    I32 label = labels[neighbours[edge]], votes = 0;
    for (I32 other : range(first, last)) {
      if_ (labels[neighbours[other]] == label) ++votes;
    }
    if_ (votes > most || (votes == most && label < best)) {
      most = votes;
      best = label;
    }
  }
  out[i] = best;
}

/// Jaro and Winkler's likeness of each pair of names, as in linking records. Each name has a slot and a length.
inline void jaro_winkler(Bytes names, Integers lengths, Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index a = 2 * i * JARO_PITCH, b = a + JARO_PITCH;
  I32 m = lengths[2 * i], l = lengths[2 * i + 1], reach = max(max(m, l) / 2 - 1, 0);
  U32 found = 0, taken = 0;
  for (I32 j : range(m)) {
    for (I32 k : range(max(j - reach, 0), min(j + reach + 1, l))) {
      if_ ((taken >> U32(k) & 1) == 0 && names[a + j] == names[b + k]) {
        found |= U32(1) << U32(j);
        taken |= U32(1) << U32(k);
        break_();
      }
    }
  }
  F32 matches = F32(popcount(found)), swapped = 0;
  while_ (found != 0) {
    if_ (names[a + Index(trailing_zeros(found))] != names[b + Index(trailing_zeros(taken))]) swapped += 0.5f;
    found &= found - 1;
    taken &= taken - 1;
  }
  I32 prefix = 0;
  while_ (prefix < min(min(m, l), 4) && names[a + prefix] == names[b + prefix]) ++prefix;
  F32 likeness = 0;
  if_ (matches > 0) likeness = (matches / F32(m) + matches / F32(l) + (matches - swapped) / matches) / 3;
  out[i] = likeness + 0.1f * F32(prefix) * (1 - likeness);
}

}  // namespace wide::kernels
