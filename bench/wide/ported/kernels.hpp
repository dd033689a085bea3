// The ported kernels without barriers, as one would write them for a GPU, with no thought for a CPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

using FloatVector = cubelet::Var<Vec<float>>;

/// A pass of a merge sort. Each unit joins two sorted runs.
inline void merge_runs(Floats in, Array<float> out, Index pairs, Index run) {
  Index pair = absolute_pos();
  if_ (pair >= pairs) cubelet::return_();
  Index first = 2 * run * pair, middle = first + run, last = middle + run, a = first, b = middle;
  for (Index k : range(first, last)) {
    if_ (b == last || (a < middle && in[a] <= in[b])) {
      out[k] = in[a];
      ++a;
    } else {
      out[k] = in[b];
      ++b;
    }
  }
}

/// A step of an ion channel's gate towards its level at this voltage, by Rush and Larsen's method.
inline F32 gated(F32 gate, F32 v, float midpoint, float steepness, float slowest_at, float least, float extra) {
  F32 level = 1 / (1 + exp((midpoint - v) * steepness)), off = (v - slowest_at) * 0.03f;
  return level + (gate - level) * exp(-TIME_STEP / (least + extra * exp(-off * off)));
}

/// The voltage of each cell after some steps of Hodgkin and Huxley's equations.
inline void membrane(Floats voltage, Floats stimulus, Array<float> out, Index cells, Index steps) {
  Index i = absolute_pos();
  if_ (i >= cells) cubelet::return_();
  F32 v = voltage[i], current = stimulus[i], m = 0.05f, h = 0.6f, n = 0.3f;
  for ([[maybe_unused]] Index step : range(steps)) {
    m = gated(m, v, -40, 0.11f, -38, 0.04f, 0.46f);
    h = gated(h, v, -62, -0.14f, -67, 1.2f, 7.4f);
    n = gated(n, v, -53, 0.07f, -79, 1.1f, 4.7f);
    v += TIME_STEP * (current - 120 * m * m * m * h * (v - 50) - 36 * n * n * n * n * (v + 77) - 0.3f * (v + 54));
  }
  out[i] = v;
}

/// The lower triangle of a symmetric update of rank 2k.
inline void syr2k(Tensor<const float> a, Tensor<const float> b, Tensor<const float> c, Tensor<float> out) {
  Index j = absolute_pos_x(), i = absolute_pos_y();
  if_ (i < out.shape(0) && j <= i) {
    F32 sum = 0;
    for (Index k : range(a.shape(1))) sum += a(i, k) * b(j, k) + b(i, k) * a(j, k);
    out(i, j) = 1.5f * sum + 1.2f * c(i, j);
  }
}

/// Solves a lower triangular system. Each unit has one right-hand side, which is a column.
inline void forward_solve(Tensor<const double> lower, Tensor<const double> sides, Tensor<double> out) {
  Index column = absolute_pos();
  if_ (column >= out.shape(1)) cubelet::return_();
  for (Index i : range(lower.shape(0))) {
    F64 rest = sides(i, column);
    for (Index k : range(i)) rest -= lower(i, k) * out(k, column);
    out(i, column) = rest / lower(i, i);
  }
}

/// Advances the magnetic field in place, on Yee's staggered grid. `ex` has one more column, and `ey` one more row.
inline void yee_step(Array<const double> ex, Array<const double> ey, Array<double> hz, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x < w && y < h)
    hz[y * w + x] -= 0.7 * (ex[y * (w + 1) + x + 1] - ex[y * (w + 1) + x] + ey[(y + 1) * w + x] - ey[y * w + x]);
}

/// A recursive blur, down each column and then up it.
inline void deriche(Floats in, Array<float> out, Index w, Index h) {
  Index x = absolute_pos();
  if_ (x >= w) cubelet::return_();
  F32 in1 = 0, in2 = 0, out1 = 0, out2 = 0;
  for (Index y : range(h)) {
    F32 pixel = in[y * w + x], level = CAUSAL_0 * pixel + CAUSAL_1 * in1 + FEEDBACK_1 * out1 + FEEDBACK_2 * out2;
    out[y * w + x] = level;
    in1 = pixel;
    out2 = out1;
    out1 = level;
  }
  in1 = out1 = out2 = 0;
  for (Index y : range(h - 1, -1, -1)) {
    F32 level = ANTICAUSAL_1 * in1 + ANTICAUSAL_2 * in2 + FEEDBACK_1 * out1 + FEEDBACK_2 * out2;
    out[y * w + x] += level;
    in2 = in1;
    in1 = in[y * w + x];
    out2 = out1;
    out1 = level;
  }
}

/// A step of a lattice Boltzmann fluid: collide, or bounce off a solid, and stream to the neighbours. Each direction
/// of all cells lies together, between margins that take what streams out.
inline void boltzmann(Floats in, Bytes solid, Array<float> out, Index w, Index h, Index depth) {
  constexpr int cx[] = LATTICE_X, cy[] = LATTICE_Y, cz[] = LATTICE_Z;
  Index x = absolute_pos_x(), row = absolute_pos_y();
  if_ (x >= w || row >= h * depth) cubelet::return_();
  Index cell = row * w + x, margin = w * h + w, pitch = w * h * depth + 2 * margin;
  F32 f[DIRECTIONS];
  for (int q = 0; q < DIRECTIONS; ++q) f[q] = in[q * pitch + margin + cell];
  if_ (solid[cell] != 0) {
    for (int q = 1; q < DIRECTIONS; q += 2) std::swap(f[q], f[q + 1]);
  } else {
    F32 density = 0;
    for (int q = 0; q < DIRECTIONS; ++q) density += f[q];
    F32 ux = (f[1] - f[2] + f[7] - f[8] + f[9] - f[10] + f[11] - f[12] + f[13] - f[14]) / density;
    F32 uy = (f[3] - f[4] + f[7] - f[8] - f[9] + f[10] + f[15] - f[16] + f[17] - f[18]) / density;
    F32 uz = (f[5] - f[6] + f[11] - f[12] - f[13] + f[14] + f[15] - f[16] - f[17] + f[18]) / density;
    F32 at_rest = 1 - 1.5f * (ux * ux + uy * uy + uz * uz);
    for (int q = 0; q < DIRECTIONS; ++q) {
      F32 along = cx[q] * ux + cy[q] * uy + cz[q] * uz;
      f[q] += RELAXATION * (LATTICE_WEIGHT(q) * density * (at_rest + along * (3 + 4.5f * along)) - f[q]);
    }
  }
  for (int q = 0; q < DIRECTIONS; ++q) out[q * pitch + margin + cell + (cz[q] * h + cy[q]) * w + cx[q]] = f[q];
}

/// A Fourier sum at each voxel, over the samples of a scan. Each coordinate of all voxels lies together.
inline void mri_q(Floats voxels, Array<const Sample> samples, Array<float> out, Index n, Index count) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  F32 x = voxels[i], y = voxels[n + i], z = voxels[2 * n + i], re = 0, im = 0;
  for (Index k : range(count)) {
    auto sample = samples[k];
    F32 phase =
        FULL_TURN * (sample.field(&Sample::x) * x + sample.field(&Sample::y) * y + sample.field(&Sample::z) * z);
    re += sample.field(&Sample::magnitude) * cos(phase);
    im += sample.field(&Sample::magnitude) * sin(phase);
  }
  out[i] = re;
  out[n + i] = im;
}

struct Triple {
  F32 x, y, z;
};

inline Triple operator-(const Triple& a, const Triple& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline F32 inner(const Triple& a, const Triple& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Triple cross(const Triple& a, const Triple& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

inline Triple unpacked(U32 pixel) {
  return {F32(pixel & 255) * (1.0f / 255), F32(pixel >> 8 & 255) * (1.0f / 255), F32(pixel >> 16 & 255) * (1.0f / 255)};
}

/// A blur of RGBA pixels that keeps edges, since a neighbour of another colour weighs less.
inline void bilateral(Array<const std::uint32_t> in, Floats bell, Array<std::uint32_t> out, Index w, Index h,
                      Index radius) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) cubelet::return_();
  Triple own = unpacked(in[y * w + x]), sum = {0, 0, 0};
  F32 total = 0;
  for (Index dy : range(-radius, radius + 1)) {
    for (Index dx : range(-radius, radius + 1)) {
      Triple other = unpacked(in[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)]), apart = other - own;
      F32 weight = bell[dy + radius] * bell[dx + radius] * exp(-COLOUR_FALLOFF * inner(apart, apart));
      sum = {sum.x + weight * other.x, sum.y + weight * other.y, sum.z + weight * other.z};
      total += weight;
    }
  }
  F32 gain = 255 / total;
  out[y * w + x] =
      U32(sum.x * gain + 0.5f) | U32(sum.y * gain + 0.5f) << 8 | U32(sum.z * gain + 0.5f) << 16 | 0xff000000U;
}

/// A frame of video to RGBA, by BT.601. A unit has the 2 by 2 pixels that share a colour.
inline void nv12(Bytes luma, Bytes chroma, Array<std::uint32_t> out, Index w, Index h) {
  Index x = 2 * absolute_pos_x(), y = 2 * absolute_pos_y();
  if_ (x >= w || y >= h) cubelet::return_();
  I32 u = I32(chroma[y / 2 * w + x]) - 128, v = I32(chroma[y / 2 * w + x + 1]) - 128;
  const auto channel = [](I32 level) { return U32(clamp(level >> 8, 0, 255)); };
  for (int dy = 0; dy < 2; ++dy) {
    for (int dx = 0; dx < 2; ++dx) {
      Index i = (y + dy) * w + x + dx;
      I32 grey = 298 * (I32(luma[i]) - 16) + 128;
      out[i] = channel(grey + 409 * v) | channel(grey - 100 * u - 208 * v) << 8 | channel(grey + 516 * u) << 16 |
               0xff000000U;
    }
  }
}

/// The force on each ball from those that it touches. The balls are sorted into cells, which are as wide as they are.
inline void collisions(Integers starts, Array<const Vec<float>> positions, Array<const Vec<float>> velocities,
                       Array<Vec<float>> out, Index n, Index side, Index depth) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  FloatVector position = positions[i], velocity = velocities[i], force = cubelet::splat(F32(0), 4);
  for (Index dz : range(-1, 2)) {
    for (Index dy : range(-1, 2)) {
      for (Index dx : range(-1, 2)) {
        Index x = I32(position[0]) + dx, y = I32(position[1]) + dy, z = I32(position[2]) + dz;
        if_ (x < 0 || x >= side || y < 0 || y >= side || z < 0 || z >= depth) cubelet::continue_();
        Index cell = (z * side + y) * side + x;
        for (I32 j : range(starts[cell], starts[cell + 1])) {
          FloatVector apart = positions[j] - position;
          F32 square = dot(apart, apart);
          if_ (j != i && square < 1) {
            F32 distance = sqrt(square);
            force += (1 - distance) * (0.1f * (velocities[j] - velocity) - apart * (0.5f / distance));
          }
        }
      }
    }
  }
  out[i] = force;
}

/// How far each pixel's ray goes among triangles, through a tree of boxes. A triangle is a corner and two edges.
inline void ray_cast(Array<const TreeNode> nodes, Floats triangles, Array<float> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) cubelet::return_();
  Triple eye = {0, 0, EYE_Z}, ray = {(F32(x) + 0.5f) / F32(w) - 0.5f, (F32(y) + 0.5f) / F32(h) - 0.5f, 1.5f};
  Triple inverse = {1 / ray.x, 1 / ray.y, 1 / ray.z};
  const auto triple_at = [&](I32 i) { return Triple{triangles[i], triangles[i + 1], triangles[i + 2]}; };
  Array<int> stack = cubelet::local<int>(STACK_DEPTH);
  I32 waiting = 1;
  stack[0] = 0;
  F32 nearest = HORIZON;
  while_ (waiting > 0) {
    --waiting;
    I32 at = stack[waiting];
    auto node = nodes[at];
    F32 enter = 0, leave = nearest;
    const auto clip = [&](F32 low, F32 high, F32 from, F32 scale) {
      F32 a = (low - from) * scale, b = (high - from) * scale;
      enter = max(enter, min(a, b));
      leave = min(leave, max(a, b));
    };
    clip(node.field<0>(&TreeNode::low), node.field<0>(&TreeNode::high), eye.x, inverse.x);
    clip(node.field<1>(&TreeNode::low), node.field<1>(&TreeNode::high), eye.y, inverse.y);
    clip(node.field<2>(&TreeNode::low), node.field<2>(&TreeNode::high), eye.z, inverse.z);
    if_ (enter > leave) cubelet::continue_();
    I32 first = node.field(&TreeNode::first), count = node.field(&TreeNode::count);
    if_ (count == 0) {
      stack[waiting] = first;
      stack[waiting + 1] = at + 1;
      waiting += 2;
    }
    for (I32 k : range(first, first + count)) {
      Triple from = eye - triple_at(9 * k), a = triple_at(9 * k + 3), b = triple_at(9 * k + 6);
      Triple p = cross(ray, b), q = cross(from, a);
      F32 scale = 1 / inner(a, p), u = inner(from, p) * scale, v = inner(ray, q) * scale, t = inner(b, q) * scale;
      if_ (u >= 0 && v >= 0 && u + v <= 1 && t > 0 && t < nearest) nearest = t;
    }
  }
  out[y * w + x] = nearest;
}

}  // namespace wide::kernels
