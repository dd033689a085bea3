// The applied kernels without barriers, as one would write them for a GPU, with no thought for a CPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// The price of a put, back from the leaves of a tree.
inline void binomial(Floats price, Floats strike, Floats years, Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  F32 dt = years[i] / TREE_STEPS, jump = VOLATILITY * sqrt(dt), up = exp(jump), growth = exp(RATE * dt);
  F32 chance = (growth - 1 / up) / (up - 1 / up), of_up = chance / growth, of_down = (1 - chance) / growth;
  Array<float> values = cubelet::local<float>(TREE_STEPS + 1);
  for (Index k : range(TREE_STEPS + 1)) values[k] = max(strike[i] - price[i] * exp(jump * F32(2 * k - TREE_STEPS)), 0);
  for (Index nodes : range(TREE_STEPS, 0, -1)) {
    for (Index k : range(nodes)) values[k] = of_down * values[k] + of_up * values[k + 1];
  }
  out[i] = values[0];
}

inline F32 slope(I32 hash, F32 dx, F32 dy) {
  F32 u = select((hash & 1) != 0, -dx, dx), v = select((hash & 2) != 0, -dy, dy);
  return select((hash & 4) != 0, u + 0.5f * v, 0.5f * u + v);
}

inline F32 blend(F32 t, F32 low, F32 high) { return low + t * t * t * (t * (6 * t - 15) + 10) * (high - low); }

/// Octaves of gradient noise.
inline void turbulence(Integers table, Array<float> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) cubelet::return_();
  F32 sum = 0, frequency = 0.013f, weight = 1;
  for ([[maybe_unused]] Index octave : range(OCTAVES)) {
    F32 u = F32(x) * frequency, v = F32(y) * frequency, dx = u - floor(u), dy = v - floor(v);
    I32 column = I32(u) & 255, row = I32(v) & 255, left = table[column] + row, right = table[column + 1] + row;
    F32 top = blend(dx, slope(table[left], dx, dy), slope(table[right], dx - 1, dy));
    F32 bottom = blend(dx, slope(table[left + 1], dx, dy - 1), slope(table[right + 1], dx - 1, dy - 1));
    sum += weight * abs(blend(dy, top, bottom));
    frequency *= 2;
    weight *= 0.5f;
  }
  out[y * w + x] = sum;
}

struct Gas {
  F32 density, x, y, energy;  // x and y are the momentum.

  F32 pressure() const { return 0.4f * (energy - 0.5f * (x * x + y * y) / density); }
  F32 fastest_wave() const { return sqrt(x * x + y * y) / density + sqrt(1.4f * pressure() / density); }
};

/// What flows out of each cell of an unstructured mesh, by Rusanov's scheme. Each quantity of all cells lies together.
inline void euler_flux(Integers neighbours, Floats normals, Floats state, Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  const auto gas_in = [&](Index cell) {
    return Gas{state[cell], state[n + cell], state[2 * n + cell], state[3 * n + cell]};
  };
  Gas a = gas_in(i), flux = {0, 0, 0, 0};
  F32 pa = a.pressure(), wave = a.fastest_wave();
  for (int face = 0; face < FACES; ++face) {
    I32 other = neighbours[face * n + i];
    F32 nx = normals[2 * face * n + i], ny = normals[(2 * face + 1) * n + i];
    if_ (other == WALL) {
      flux.x += pa * nx;
      flux.y += pa * ny;
    } else {
      Gas b = {1.4f, 0.3f, 0, 2.6f};
      if_ (other != FAR_FIELD) b = gas_in(other);
      F32 pb = b.pressure(), damping = max(wave, b.fastest_wave()) * sqrt(nx * nx + ny * ny);
      F32 ua = (a.x * nx + a.y * ny) / a.density, ub = (b.x * nx + b.y * ny) / b.density;
      flux.density += 0.5f * (a.density * ua + b.density * ub + damping * (a.density - b.density));
      flux.x += 0.5f * (a.x * ua + b.x * ub + (pa + pb) * nx + damping * (a.x - b.x));
      flux.y += 0.5f * (a.y * ua + b.y * ub + (pa + pb) * ny + damping * (a.y - b.y));
      flux.energy += 0.5f * ((a.energy + pa) * ua + (b.energy + pb) * ub + damping * (a.energy - b.energy));
    }
  }
  out[i] = flux.density;
  out[n + i] = flux.x;
  out[2 * n + i] = flux.y;
  out[3 * n + i] = flux.energy;
}

/// A level of a breadth-first search. Units that find the same node write the same value.
inline void bfs_level(Integers starts, Integers edges, Bytes frontier, Bytes visited, Array<std::uint8_t> next,
                      Index n) {
  Index node = absolute_pos();
  if_ (node < n && frontier[node] != 0) {
    for (I32 k : range(starts[node], starts[node + 1])) {
      I32 other = edges[k];
      if_ (visited[other] == 0) next[other] = 1;
    }
  }
}

/// Turns a picture about its centre, with bilinear sampling.
inline void rotation(Tensor<const std::uint16_t> in, Tensor<std::uint16_t> out) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= out.shape(1) || y >= out.shape(0)) cubelet::return_();
  F32 w = F32(in.shape(1)), h = F32(in.shape(0)), dx = F32(x) - 0.5f * w, dy = F32(y) - 0.5f * h;
  F32 u = COSINE * dx - SINE * dy + 0.5f * w, v = SINE * dx + COSINE * dy + 0.5f * h, level = 0;
  if_ (u >= 0 && u < w - 1 && v >= 0 && v < h - 1) {
    I32 column = I32(u), row = I32(v);
    F32 across = u - F32(column), down = v - F32(row);
    F32 top = (1 - across) * F32(in(row, column)) + across * F32(in(row, column + 1));
    F32 bottom = (1 - across) * F32(in(row + 1, column)) + across * F32(in(row + 1, column + 1));
    level = (1 - down) * top + down * bottom;
  }
  out(y, x) = cubelet::Var<std::uint16_t>(level + 0.5f);
}

/// An implicit step of diffusion along each row, by Thomas's algorithm.
inline void tridiagonal(Tensor<const double> rates, Tensor<const double> in, Tensor<double> upper, Tensor<double> out) {
  Index row = absolute_pos(), n = in.shape(1);
  if_ (row >= in.shape(0)) cubelet::return_();
  F64 c = 0, d = 0, x = 0;
  for (Index j : range(n)) {
    F64 rate = rates(row, j), pivot = 1 / (1 + 2 * rate - rate * c);
    c = rate * pivot;
    d = (in(row, j) + rate * d) * pivot;
    upper(row, j) = c;
    out(row, j) = d;
  }
  for (Index j : range(n - 1, -1, -1)) {
    x = out(row, j) + upper(row, j) * x;
    out(row, j) = x;
  }
}

/// The shortest distances, once paths may pass through one more node.
inline void floyd_warshall(Tensor<const int> in, Tensor<int> out, Index via) {
  Index to = absolute_pos_x(), from = absolute_pos_y();
  if_ (from < in.shape(0) && to < in.shape(1)) out(from, to) = min(in(from, to), in(from, via) + in(via, to));
}

/// At each place of a text, the longest start of any of the patterns.
inline void longest_match(Bytes text, Bytes patterns, Array<std::uint8_t> out, Index n, Index count, Index length) {
  Index i = absolute_pos();
  if_ (i >= n) cubelet::return_();
  Index longest = 0;
  for (Index p : range(count)) {
    Index k = 0;
    while_ (k < length && text[i + k] == patterns[p * length + k]) ++k;
    longest = max(longest, k);
  }
  out[i] = Byte(longest);
}

}  // namespace wide::kernels
