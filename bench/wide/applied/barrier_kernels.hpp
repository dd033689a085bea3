// The applied kernels whose units work together, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// Needleman and Wunsch's table for a pair of sequences, an anti-diagonal at a time. It gives the last row.
inline void alignment(Bytes sequences, Integers scores, Array<int> out) {
  constexpr int pitch = SEQUENCE + 1;
  Array<int> table = shared<int>(std::int64_t{pitch} * pitch), second = shared<int>(SEQUENCE);
  Index t = unit_pos(), pair = 2 * SEQUENCE * cube_pos();
  I32 letter = I32(sequences[pair + t]);
  second[t] = I32(sequences[pair + SEQUENCE + t]);
  table[t + 1] = -GAP * I32(t + 1);
  table[(t + 1) * pitch] = -GAP * I32(t + 1);
  if_ (t == 0) table[0] = 0;
  sync_cube();
  for (Index diagonal : range(2 * SEQUENCE - 1)) {
    Index column = diagonal - t, corner = t * pitch + column;
    if_ (column >= 0 && column < SEQUENCE) {
      I32 matched = table[corner] + scores[letter * LETTERS + second[column]];
      table[corner + pitch + 1] = max(matched, max(table[corner + 1], table[corner + pitch]) - GAP);
    }
    sync_cube();
  }
  out[absolute_pos()] = table[SEQUENCE * pitch + t + 1];
}

/// Each cube factors a small matrix into a lower and an upper triangle.
inline void lu_blocks(Floats in, Array<float> out) {
  Array<float> a = shared<float>(std::int64_t{BLOCK} * BLOCK);
  Index x = unit_pos_x(), y = unit_pos_y(), i = (cubelet::cube_pos_x() * BLOCK + y) * BLOCK + x;
  a[y * BLOCK + x] = in[i];
  sync_cube();
  for (Index k : range(BLOCK - 1)) {
    if_ (y > k && x == k) a[y * BLOCK + k] /= a[k * BLOCK + k];
    sync_cube();
    if_ (y > k && x > k) a[y * BLOCK + x] -= a[y * BLOCK + k] * a[k * BLOCK + x];
    sync_cube();
  }
  out[i] = a[y * BLOCK + x];
}

/// The force on each particle of a box and its potential, from the boxes around. A particle is x, y, z and a charge.
inline void box_forces(Integers starts, Integers near, Array<const double> particles, Array<double> out) {
  Array<double> others = shared<double>(std::int64_t{4} * BOX_PARTICLES);
  Index t = unit_pos(), box = cube_pos(), own = 4 * (box * BOX_PARTICLES + min(t, BOX_PARTICLES - 1));
  F64 x = particles[own], y = particles[own + 1], z = particles[own + 2], fx = 0, fy = 0, fz = 0, potential = 0;
  for (I32 k : range(starts[box], starts[box + 1])) {
    for (Index j : range(t, 4 * BOX_PARTICLES, BOX_UNITS)) others[j] = particles[4 * BOX_PARTICLES * near[k] + j];
    sync_cube();
    if_ (t < BOX_PARTICLES) {
      for (Index j : range(BOX_PARTICLES)) {
        F64 dx = x - others[4 * j], dy = y - others[4 * j + 1], dz = z - others[4 * j + 2];
        F64 energy = others[4 * j + 3] * exp(-0.5 * (dx * dx + dy * dy + dz * dz));
        fx += energy * dx;
        fy += energy * dy;
        fz += energy * dz;
        potential += energy;
      }
    }
    sync_cube();
  }
  if_ (t < BOX_PARTICLES) {
    out[own] = fx;
    out[own + 1] = fy;
    out[own + 2] = fz;
    out[own + 3] = potential;
  }
}

/// The quantised cosine transform of each 8 by 8 pixels, as in JPEG.
inline void dct_blocks(Tensor<const std::uint8_t> in, Floats basis, Floats steps, Tensor<std::int16_t> out) {
  Array<float> pixels = shared<float>(64), rows = shared<float>(64);
  Index x = unit_pos_x(), y = unit_pos_y();
  pixels[8 * y + x] = F32(in(absolute_pos_y(), absolute_pos_x())) - 128;
  sync_cube();
  F32 along = 0, down = 0;
  for (int k = 0; k < 8; ++k) along += basis[8 * x + k] * pixels[8 * y + k];
  rows[8 * y + x] = along;
  sync_cube();
  for (int k = 0; k < 8; ++k) down += basis[8 * y + k] * rows[8 * k + x];
  out(absolute_pos_y(), absolute_pos_x()) = cubelet::Var<std::int16_t>(rint(down / steps[8 * y + x]));
}

}  // namespace wide::kernels
