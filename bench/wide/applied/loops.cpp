// The applied kernels as plain loops.
#include "../loops.hpp"

#include <algorithm>
#include <cmath>

#include "../constants.h"
#include "constants.h"

namespace {

inline float slope(int hash, float dx, float dy) {
  const float u = (hash & 1) != 0 ? -dx : dx, v = (hash & 2) != 0 ? -dy : dy;
  return (hash & 4) != 0 ? u + 0.5f * v : 0.5f * u + v;
}

inline float blend(float t, float low, float high) { return low + t * t * t * (t * (6 * t - 15) + 10) * (high - low); }

struct Gas {
  float density, x, y, energy;

  float pressure() const { return 0.4f * (energy - 0.5f * (x * x + y * y) / density); }
  float fastest_wave() const { return std::sqrt(x * x + y * y) / density + std::sqrt(1.4f * pressure() / density); }
};

inline Gas gas_in(Floats state, int cell, int n) {
  return {state[cell], state[n + cell], state[2 * n + cell], state[3 * n + cell]};
}

}  // namespace

extern "C" {

void binomial(Floats price, Floats strike, Floats years, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const float dt = years[i] / TREE_STEPS, jump = VOLATILITY * std::sqrt(dt), up = std::exp(jump);
    const float growth = std::exp(RATE * dt), chance = (growth - 1 / up) / (up - 1 / up);
    const float of_up = chance / growth, of_down = (1 - chance) / growth;
    float values[TREE_STEPS + 1];
    for (int k = 0; k <= TREE_STEPS; ++k)
      values[k] = std::max(strike[i] - price[i] * std::exp(jump * real(2 * k - TREE_STEPS)), 0.0f);
    for (int nodes = TREE_STEPS; nodes > 0; --nodes) {
      for (int k = 0; k < nodes; ++k) values[k] = of_down * values[k] + of_up * values[k + 1];
    }
    out[i] = values[0];
  }
}

/// An octave at a time along each row, so that the innermost loop can be vectorised.
void turbulence(Integers table, float* __restrict out, int w, int h) {
  THREADS for (int y = 0; y < h; ++y) {
    for (int x = 0; x < w; ++x) out[y * w + x] = 0;
    float frequency = 0.013f, weight = 1;
    for (int octave = 0; octave < OCTAVES; ++octave) {
      const float v = real(y) * frequency, dy = v - std::floor(v);
      const int row = static_cast<int>(v) & 255;
      LANES for (int x = 0; x < w; ++x) {
        const float u = real(x) * frequency, dx = u - std::floor(u);
        const int column = static_cast<int>(u) & 255, left = table[column] + row, right = table[column + 1] + row;
        const float top = blend(dx, slope(table[left], dx, dy), slope(table[right], dx - 1, dy));
        const float bottom = blend(dx, slope(table[left + 1], dx, dy - 1), slope(table[right + 1], dx - 1, dy - 1));
        out[y * w + x] += weight * std::abs(blend(dy, top, bottom));
      }
      frequency *= 2;
      weight *= 0.5f;
    }
  }
}

void euler_flux(Integers neighbours, Floats normals, Floats state, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const Gas a = gas_in(state, i, n);
    const float pa = a.pressure(), wave = a.fastest_wave();
    Gas flux = {0, 0, 0, 0};
#pragma GCC unroll 4
    for (int face = 0; face < FACES; ++face) {
      const int other = neighbours[face * n + i];
      const float nx = normals[2 * face * n + i], ny = normals[(2 * face + 1) * n + i];
      if (other == WALL) {
        flux.x += pa * nx;
        flux.y += pa * ny;
      } else {
        const Gas b = other == FAR_FIELD ? Gas{1.4f, 0.3f, 0, 2.6f} : gas_in(state, other, n);
        const float pb = b.pressure(), damping = std::max(wave, b.fastest_wave()) * std::sqrt(nx * nx + ny * ny);
        const float ua = (a.x * nx + a.y * ny) / a.density, ub = (b.x * nx + b.y * ny) / b.density;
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

void bfs_level(Integers starts, Integers edges, Bytes frontier, Bytes visited, std::uint8_t* __restrict next, int n) {
  THREADS_AND_LANES for (int node = 0; node < n; ++node) {
    if (frontier[node] == 0) continue;
    for (int k = starts[node], last = starts[node + 1]; k < last; ++k) {
      if (visited[edges[k]] == 0) next[edges[k]] = 1;
    }
  }
}

void rotation(const std::uint16_t* __restrict in, std::uint16_t* __restrict out, int w, int h) {
  THREADS for (int y = 0; y < h; ++y) {
    LANES for (int x = 0; x < w; ++x) {
      const float dx = real(x) - 0.5f * real(w), dy = real(y) - 0.5f * real(h);
      const float u = COSINE * dx - SINE * dy + 0.5f * real(w), v = SINE * dx + COSINE * dy + 0.5f * real(h);
      float level = 0.5f;
      if (u >= 0 && u < real(w - 1) && v >= 0 && v < real(h - 1)) {
        const int column = static_cast<int>(u), row = static_cast<int>(v), i = row * w + column;
        const float across = u - real(column), down = v - real(row);
        const float top = (1 - across) * real(in[i]) + across * real(in[i + 1]);
        const float bottom = (1 - across) * real(in[i + w]) + across * real(in[i + w + 1]);
        level += (1 - down) * top + down * bottom;
      }
      out[y * w + x] = static_cast<std::uint16_t>(level);
    }
  }
}

void tridiagonal(Doubles rates, Doubles in, double* __restrict upper, double* __restrict out, int rows, int n) {
  THREADS_AND_LANES for (int row = 0; row < rows; ++row) {
    double c = 0, d = 0, x = 0;
    for (int j = 0; j < n; ++j) {
      const double rate = rates[row * n + j], pivot = 1 / (1 + 2 * rate - rate * c);
      upper[row * n + j] = c = rate * pivot;
      out[row * n + j] = d = (in[row * n + j] + rate * d) * pivot;
    }
    for (int j = n - 1; j >= 0; --j) out[row * n + j] = x = out[row * n + j] + upper[row * n + j] * x;
  }
}

void floyd_warshall(Integers in, int* __restrict out, int via, int n) {
  THREADS for (int from = 0; from < n; ++from) {
    const int first_leg = in[from * n + via];
    LANES for (int to = 0; to < n; ++to) {
      const int direct = in[from * n + to];
      out[from * n + to] = std::min(direct, first_leg + in[via * n + to]);
    }
  }
}

void longest_match(Bytes text, Bytes patterns, std::uint8_t* __restrict out, int n, int count, int length) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    int longest = 0;
    for (int p = 0; p < count; ++p) {
      int k = 0;
      while (k < length && text[i + k] == patterns[p * length + k]) ++k;
      longest = std::max(longest, k);
    }
    out[i] = longest;
  }
}

void alignment(Bytes sequences, Integers scores, int* out, int pairs) {
  for (int first = 0; first < pairs * SEQUENCE; first += SEQUENCE) {
    int* const last_row = out + first;
    for (int j = 0; j < SEQUENCE; ++j) last_row[j] = -GAP * (j + 1);
    for (int i = 0; i < SEQUENCE; ++i) {
      int corner = -GAP * i, left = corner - GAP;
      for (int j = 0; j < SEQUENCE; ++j) {
        const int score = scores[sequences[2 * first + i] * LETTERS + sequences[2 * first + SEQUENCE + j]];
        left = std::max({corner + score, last_row[j] - GAP, left - GAP});
        corner = last_row[j];
        last_row[j] = left;
      }
    }
  }
}

/// By Doolittle's sums.
void lu_blocks(Floats in, float* out, int count) {
  for (int first = 0; first < count * BLOCK * BLOCK; first += BLOCK * BLOCK) {
    float* const a = out + first;
    for (int y = 0; y < BLOCK; ++y) {
      for (int x = 0; x < BLOCK; ++x) {
        float rest = in[first + y * BLOCK + x];
        for (int k = 0; k < std::min(x, y); ++k) rest -= a[y * BLOCK + k] * a[k * BLOCK + x];
        a[y * BLOCK + x] = x < y ? rest / a[x * BLOCK + x] : rest;
      }
    }
  }
}

void box_forces(Integers starts, Integers near, Doubles particles, double* out, int boxes) {
  constexpr int each = 4 * BOX_PARTICLES;
  for (int own = 0; own < boxes * each; own += 4) {
    for (int k = starts[own / each]; k < starts[own / each + 1]; ++k) {
      for (int other = near[k] * each; other < (near[k] + 1) * each; other += 4) {
        double apart[3], square = 0;
        for (int axis = 0; axis < 3; ++axis) {
          apart[axis] = particles[own + axis] - particles[other + axis];
          square += apart[axis] * apart[axis];
        }
        const double energy = particles[other + 3] * std::exp(-0.5 * square);
        for (int axis = 0; axis < 3; ++axis) out[own + axis] += energy * apart[axis];
        out[own + 3] += energy;
      }
    }
  }
}

void dct_blocks(Bytes in, Floats basis, Floats steps, std::int16_t* out, int w, int h) {
  for (int y = 0; y < h; ++y) {
    for (int x = 0; x < w; ++x) {
      double sum = 0;
      for (int i = 0; i < 8; ++i) {
        for (int j = 0; j < 8; ++j)
          sum += basis[y % 8 * 8 + i] * basis[x % 8 * 8 + j] * real(in[(y / 8 * 8 + i) * w + x / 8 * 8 + j] - 128);
      }
      out[y * w + x] = static_cast<std::int16_t>(std::rint(sum / steps[y % 8 * 8 + x % 8]));
    }
  }
}
}
