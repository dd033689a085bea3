// Kernels without barriers from simulation, images and signals, as one would write them for a GPU.
#pragma once

#include <cfloat>

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// A depth, and the flows along both axes.
struct Water {
  F32 h, hu, hv;

  F32 along(const F32& flow) const { return flow * flow / h + HALF_G * h * h; }
  F32 across() const { return hu * hv / h; }
};

/// A step of the shallow-water equations inside the border, by Lax and Friedrichs's scheme. The quantities are planes.
inline void shallow_water(Floats state, Array<float> out, Index nx, Index ny) {
  Index x = absolute_pos_x(), y = absolute_pos_y(), i = y * nx + x, cells = nx * ny;
  if_ (x > 0 && x < nx - 1 && y > 0 && y < ny - 1) {
    const auto at = [&](Index k) { return Water{state[k], state[cells + k], state[2 * cells + k]}; };
    Water e = at(i + 1), w = at(i - 1), s = at(i + nx), n = at(i - nx);
    out[i] = 0.25f * (e.h + w.h + s.h + n.h) - HALF_COURANT * (e.hu - w.hu + s.hv - n.hv);
    out[cells + i] =
        0.25f * (e.hu + w.hu + s.hu + n.hu) - HALF_COURANT * (e.along(e.hu) - w.along(w.hu) + s.across() - n.across());
    out[2 * cells + i] =
        0.25f * (e.hv + w.hv + s.hv + n.hv) - HALF_COURANT * (e.across() - w.across() + s.along(s.hv) - n.along(n.hv));
  }
}

/// Over-relaxes Poisson's equation on the squares of one colour. The units of the other colour do nothing.
inline void red_black(Tensor<const float> p, Tensor<const float> source, Tensor<float> out, Index colour) {
  Index x = absolute_pos_x() + 1, y = absolute_pos_y() + 1;
  if_ (x >= p.shape(1) - 1 || y >= p.shape(0) - 1) return_();
  if_ ((x + y) % 2 != colour) return_();
  F32 balanced = 0.25f * (p(y, x - 1) + p(y, x + 1) + p(y - 1, x) + p(y + 1, x) - source(y, x));
  out(y, x) = p(y, x) + OVERRELAXATION * (balanced - p(y, x));
}

/// Cloud in cell: each particle shares its charge among the four nodes of the mesh around it.
inline void deposit(Floats xs, Floats ys, Floats charges, Tensor<float> mesh) {
  Index i = absolute_pos();
  if_ (i < charges.size()) {
    I32 column = I32(xs[i]), row = I32(ys[i]);
    F32 s = xs[i] - F32(column), t = ys[i] - F32(row), q = charges[i];
    atomic::add(mesh(row, column), q * (1 - s) * (1 - t));
    atomic::add(mesh(row, column + 1), q * s * (1 - t));
    atomic::add(mesh(row + 1, column), q * (1 - s) * t);
    atomic::add(mesh(row + 1, column + 1), q * s * t);
  }
}

/// Solves Kepler's equation for each orbit by Newton's method, and gives the distance from the focus.
inline void kepler(Doubles anomalies, Doubles eccentricities, Array<double> out) {
  Index i = absolute_pos();
  if_ (i >= out.size()) return_();
  F64 mean = anomalies[i], e = eccentricities[i], angle = mean, change = 1;
  while_ (abs(change) > CONVERGED) {
    change = (angle - e * sin(angle) - mean) / (1 - e * cos(angle));
    angle -= change;
  }
  out[i] = 1 - e * cos(angle);
}

/// Moves and turns each rigid body by a step. A pose is a position and a unit quaternion.
inline void rigid_bodies(Array<const Body> bodies, Array<float> poses, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Var<Body> body = bodies[i];
  poses[7 * i] = body.field<0>(&Body::position) + BODY_STEP * body.field<0>(&Body::velocity);
  poses[7 * i + 1] = body.field<1>(&Body::position) + BODY_STEP * body.field<1>(&Body::velocity);
  poses[7 * i + 2] = body.field<2>(&Body::position) + BODY_STEP * body.field<2>(&Body::velocity);
  F32 x = body.field<0>(&Body::turn), y = body.field<1>(&Body::turn), z = body.field<2>(&Body::turn),
      w = body.field<3>(&Body::turn);
  F32 p = body.field<0>(&Body::spin), q = body.field<1>(&Body::spin), r = body.field<2>(&Body::spin);
  Vector turn = make_vec(SPUN(x, y, z, w, p, q, r));
  turn *= rsqrt(dot(turn, turn));
  for (int c = 0; c < 4; ++c) poses[7 * i + 3 + c] = turn[c];
}

/// Undoes a lens's radial distortion, with bilinear sampling. What the camera did not see is black.
inline void undistort(Tensor<const std::uint8_t> in, Tensor<std::uint8_t> out) {
  Index x = absolute_pos_x(), y = absolute_pos_y(), w = in.shape(1), h = in.shape(0);
  if_ (x >= w || y >= h) return_();
  F32 dx = F32(x - w / 2), dy = F32(y - h / 2), r2 = (dx * dx + dy * dy) / F32(w * w);
  F32 u = dx * LENS_GAIN(r2) + F32(w / 2), v = dy * LENS_GAIN(r2) + F32(h / 2), level = 0;
  if_ (u >= 0 && v >= 0 && u < F32(w - 1) && v < F32(h - 1)) {
    I32 left = I32(u), top = I32(v);
    const auto line = [&](I32 row) { return mix(F32(in(row, left)), F32(in(row, left + 1)), u - F32(left)); };
    level = mix(line(top), line(top + 1), v - F32(top));
  }
  out(y, x) = Byte(level + 0.5f);
}

/// Prepares a picture for a network: from BGR bytes to normalised planes of red, green and blue.
inline void to_planes(Bytes bgr, Array<float> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x < w && y < h) {
    for (int c = 0; c < 3; ++c)
      out[(c * h + y) * w + x] = (F32(bgr[(y * w + x) * 3 + 2 - c]) / 255 - PLANE_MEAN(c)) / PLANE_SPREAD(c);
  }
}

/// The census transform inside the border: a bit for each of the 24 pixels around that is darker than the middle one.
inline void census(Bytes in, Array<std::uint32_t> out, Index w, Index h) {
  Index x = cube_pos_x() * cubelet::cube_dim_x() + unit_pos_x();
  Index y = cube_pos_y() * cubelet::cube_dim_y() + unit_pos_y();
  if_ (x < 2 || y < 2 || x >= w - 2 || y >= h - 2) return_();
  Byte middle = in[y * w + x];
  U32 bits = 0;
  for (Index dy : range(-2, 3)) {
    for (Index dx : range(-2, 3)) {
      if_ (dx != 0 || dy != 0) bits = bits << 1 | U32(in[(y + dy) * w + x + dx] < middle);
    }
  }
  out[y * w + x] = bits;
}

inline F32 lab_curve(F32 t) { return select(t > LAB_KNEE, cbrt(t), LAB_TOE(t)); }

/// Linear RGBA to CIELAB. A pixel keeps its alpha.
inline void lab_colour(Vectors pixels, Array<Vec<float>> out) {
  Index i = absolute_pos();
  if_ (i < pixels.size()) {
    Vector p = pixels[i];
    F32 x = lab_curve(WHITE_X(p[0], p[1], p[2])), y = lab_curve(WHITE_Y(p[0], p[1], p[2])),
        z = lab_curve(WHITE_Z(p[0], p[1], p[2]));
    out[i] = make_vec(116 * y - 16, 500 * (x - y), 200 * (y - z), p[3]);
  }
}

/// SLIC gives each pixel the nearest of nine centres, by place and colour. A centre is x, y and three channels.
inline void superpixels(Floats planes, Tensor<const float> centres, Array<int> labels, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y(), i = y * w + x, columns = w / SUPERPIXEL, rows = h / SUPERPIXEL;
  if_ (x >= w || y >= h) return_();
  Vector colour = make_vec(planes[i], planes[w * h + i], planes[2 * w * h + i]);
  F32 least = FLT_MAX;
  Index label = 0;
  for (Index row : range(y / SUPERPIXEL - 1, y / SUPERPIXEL + 2)) {
    for (Index column : range(x / SUPERPIXEL - 1, x / SUPERPIXEL + 2)) {
      if_ (row < 0 || row >= rows || column < 0 || column >= columns) cubelet::continue_();
      Index k = row * columns + column;
      F32 dx = F32(x) - centres(k, 0), dy = F32(y) - centres(k, 1);
      Vector unlike = colour - make_vec(centres(k, 2), centres(k, 3), centres(k, 4));
      F32 apart = dot(unlike, unlike) + COMPACTNESS * (dx * dx + dy * dy);
      if_ (apart < least) {
        least = apart;
        label = k;
      }
    }
  }
  labels[i] = I32(label);
}

/// A low-pass filter that keeps one sample in four.
inline void decimate(Floats samples, Floats taps, Array<float> out) {
  Index i = absolute_pos();
  if_ (i >= out.size()) return_();
  F32 sum = 0;
  for (Index k : range(taps.size())) sum += taps[k] * samples[DECIMATION * i + k];
  out[i] = sum;
}

/// A cascade of recursive filters of the second order. A unit has a channel, and a row holds a sample of each.
inline void biquads(Tensor<const float> in, Tensor<const float> terms, Tensor<float> out) {
  Index channel = absolute_pos();
  if_ (channel >= in.shape(1)) return_();
  F32 first[SECTIONS], second[SECTIONS];
  for (Index t : range(in.shape(0))) {
    F32 x = in(t, channel);
    for (int s = 0; s < SECTIONS; ++s) {
      F32 y = terms(s, 0) * x + first[s];
      first[s] = terms(s, 1) * x - terms(s, 3) * y + second[s];
      second[s] = terms(s, 2) * x - terms(s, 4) * y;
      x = y;
    }
    out(t, channel) = x;
  }
}

/// Ultrasound by delay and sum: each pixel adds what the elements within its aperture heard when its echo came.
inline void beamform(Tensor<const float> echoes, Tensor<float> image) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x < image.shape(1) && y < image.shape(0)) {
    F32 depth = F32(NEAREST_DEPTH + y), sum = 0;
    for (Index element : range(echoes.shape(0))) {
      F32 aside = F32(x - element * ELEMENT_PITCH);
      if_ (2 * abs(aside) < depth) {
        F32 delay = depth + sqrt(aside * aside + depth * depth);
        I32 sample = I32(delay);
        sum += mix(echoes(element, sample), echoes(element, sample + 1), delay - F32(sample));
      }
    }
    image(y, x) = sum;
  }
}

/// Compands sound from 16 bits to G.711's bytes: a sign, three bits of exponent and four of mantissa, all inverted.
inline void mu_law(Array<const std::int16_t> samples, Array<std::uint8_t> out) {
  Index i = absolute_pos();
  if_ (i >= samples.size()) return_();
  I32 level = I32(samples[i]), sign = 0;
  if_ (level < 0) {
    level = -level;
    sign = 0x80;
  }
  level = min(level, MU_CLIP) + MU_BIAS;
  I32 exponent = 24 - I32(leading_zeros(level));
  out[i] = Byte(~(sign | exponent << 4 | (level >> (exponent + 3) & 15)));
}

}  // namespace wide::kernels
