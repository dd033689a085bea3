// The kernels of kernels.hpp in ISPC.
#include "../constants.h"
#include "../prelude.isph"
#include "constants.h"

KERNEL(binomial, Floats price, Floats strike, Floats years, uniform float out[], Size n) {
  foreach (i = begin ... end) {
    float dt = years[i] / TREE_STEPS;
    float jump = VOLATILITY * sqrt(dt);
    float up = exp(jump), growth = exp(RATE * dt);
    float chance = (growth - 1 / up) / (up - 1 / up);
    float of_up = chance / growth, of_down = (1 - chance) / growth;
    float values[TREE_STEPS + 1], now = price[i], agreed = strike[i];
    for (Size k = 0; k <= TREE_STEPS; ++k) values[k] = max(agreed - now * exp(jump * (2 * k - TREE_STEPS)), 0.0f);
    for (Size nodes = TREE_STEPS; nodes > 0; --nodes) {
      for (Size k = 0; k < nodes; ++k) values[k] = of_down * values[k] + of_up * values[k + 1];
    }
    out[i] = values[0];
  }
}

static inline float slope(int hash, float dx, float dy) {
  float u = select((hash & 1) != 0, -dx, dx), v = select((hash & 2) != 0, -dy, dy);
  return select((hash & 4) != 0, u + 0.5f * v, 0.5f * u + v);
}

static inline float blend(float t, float low, float high) {
  return low + t * t * t * (t * (6 * t - 15) + 10) * (high - low);
}

KERNEL(turbulence, Integers table, uniform float out[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... w) {
      float sum = 0;
      uniform float frequency = 0.013f, weight = 1;
      for (Size octave = 0; octave < OCTAVES; ++octave) {
        uniform float v = y * frequency;
        uniform float dy = v - floor(v);
        Size row = (uniform int)v & 255;
        float u = x * frequency;
        float dx = u - floor(u);
        int column = (int)u & 255;
        int left = table[column] + row, right = table[column + 1] + row;
        float top = blend(dx, slope(table[left], dx, dy), slope(table[right], dx - 1, dy));
        float bottom = blend(dx, slope(table[left + 1], dx, dy - 1), slope(table[right + 1], dx - 1, dy - 1));
        sum += weight * abs(blend(dy, top, bottom));
        frequency *= 2;
        weight *= 0.5f;
      }
      out[y * w + x] = sum;
    }
  }
}

struct Gas {
  float density, x, y, energy;
};

static inline Gas gas_in(Floats state, int cell, Size n) {
  Gas gas = {state[cell], state[n + cell], state[2 * n + cell], state[3 * n + cell]};
  return gas;
}
static inline float pressure(Gas g) { return 0.4f * (g.energy - 0.5f * (g.x * g.x + g.y * g.y) / g.density); }
static inline float fastest_wave(Gas g) {
  return sqrt(g.x * g.x + g.y * g.y) / g.density + sqrt(1.4f * pressure(g) / g.density);
}

KERNEL(euler_flux, Integers neighbours, Floats normals, Floats state, uniform float out[], Size n) {
  foreach (i = begin ... end) {
    Gas a = gas_in(state, i, n), flux = {0, 0, 0, 0};
    float pa = pressure(a), wave = fastest_wave(a);
    for (Size face = 0; face < FACES; ++face) {
      int other = neighbours[face * n + i];
      float nx = normals[2 * face * n + i], ny = normals[(2 * face + 1) * n + i];
      if (other == WALL) {
        flux.x += pa * nx;
        flux.y += pa * ny;
      } else {
        Gas b = {1.4f, 0.3f, 0, 2.6f};
        if (other != FAR_FIELD) b = gas_in(state, other, n);
        float pb = pressure(b), damping = max(wave, fastest_wave(b)) * sqrt(nx * nx + ny * ny);
        float ua = (a.x * nx + a.y * ny) / a.density, ub = (b.x * nx + b.y * ny) / b.density;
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
}

KERNEL(bfs_level, Integers starts, Integers edges, Bytes frontier, Bytes visited, uniform uint8 next[], Size n) {
  foreach (node = begin ... end) {
    if (frontier[node] != 0) {
      for (int k = starts[node], last = starts[node + 1]; k < last; ++k) {
        int other = edges[k];
        if (visited[other] == 0) next[other] = 1;
      }
    }
  }
}

KERNEL(rotation, const uniform uint16 a[], uniform uint16 out[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... w) {
      float dx = x - 0.5f * w, dy = y - 0.5f * h;
      float u = COSINE * dx - SINE * dy + 0.5f * w, v = SINE * dx + COSINE * dy + 0.5f * h, level = 0;
      cif (u >= 0 && u < w - 1 && v >= 0 && v < h - 1) {
        int column = u, row = v;
        int i = row * w + column;
        float across = u - column, down = v - row;
        float top = (1 - across) * (int)a[i] + across * (int)a[i + 1];
        float bottom = (1 - across) * (int)a[i + w] + across * (int)a[i + w + 1];
        level = (1 - down) * top + down * bottom;
      }
      out[y * w + x] = (int)(level + 0.5f);
    }
  }
}

KERNEL(tridiagonal, Doubles rates, Doubles a, uniform double upper[], uniform double out[], Size rows, Size n) {
  foreach (row = begin ... end) {
    double c = 0, d = 0, x = 0;
    for (Size j = 0; j < n; ++j) {
      double rate = rates[row * n + j];
      double pivot = over(1, 1 + 2 * rate - rate * c);
      upper[row * n + j] = c = rate * pivot;
      out[row * n + j] = d = (a[row * n + j] + rate * d) * pivot;
    }
    for (Size j = n - 1; j >= 0; --j) out[row * n + j] = x = out[row * n + j] + upper[row * n + j] * x;
  }
}

KERNEL(floyd_warshall, Integers a, uniform int out[], Size via, Size n) {
  for (Size from = begin; from < end; ++from) {
    Size first_leg = a[from * n + via];
    foreach (to = 0 ... n) out[from * n + to] = min(a[from * n + to], first_leg + a[via * n + to]);
  }
}

// The lanes that still match have all come equally far, so the position is uniform and nothing is gathered.
KERNEL(longest_match, Bytes text, Bytes patterns, uniform uint8 out[], Size n, Size count, Size length) {
  foreach (i = begin ... end) {
    int longest = 0;
    for (Size p = 0; p < count; ++p) {
      bool matches = true;
      for (Size k = 0; k < length && any(matches); ++k) {
        matches &= text[i + k] == patterns[p * length + k];
        longest = select(matches, max(longest, k + 1), longest);
      }
    }
    out[i] = longest;
  }
}
