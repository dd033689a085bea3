// What the kernels of this folder with barriers must give, each worked out by another method. These are never timed.
#include <algorithm>
#include <climits>
#include <cmath>
#include <complex>
#include <iterator>
#include <map>
#include <numeric>
#include <vector>

#include "../constants.h"
#include "../halves.hpp"
#include "../loops.hpp"
#include "constants.h"

namespace {

/// The sum of `term(i)` for each `i` up to `count`.
double sum_of(int count, const auto& term) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += term(i);
  return sum;
}

/// Sets each element of a picture to `value(x, y)`.
template <class T>
void paint(T* out, int w, int h, const auto& value) {
  for (int i = 0; i < w * h; ++i) out[i] = static_cast<T>(value(i % w, i / w));
}

}  // namespace

extern "C" {

void heat_pyramid(Floats temperatures, Floats powers, float* out, int w, int h, int steps) {
  std::copy_n(temperatures, w * h, out);
  for (int step = 0; step < steps; ++step) {
    const std::vector<float> now(out, out + w * h);
    const auto at = [&](int x, int y) { return now[std::clamp(y, 0, h - 1) * w + std::clamp(x, 0, w - 1)]; };
    paint(out, w, h, [&](int x, int y) {
      return HEAT_STEP(at(x, y), at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1), powers[y * w + x]);
    });
  }
}

void lu_update(Floats m, float* out, int n) {
  paint(out, n, n, [=](int x, int y) {
    if (x < BLOCK_SIDE || y < BLOCK_SIDE) return 0.0;
    return m[y * n + x] - sum_of(BLOCK_SIDE, [=](int k) { return m[y * n + k] * m[k * n + x]; });
  });
}

/// Each atom adds to the points around it.
void near_potential(Floats bins, float* out, int w, int h) {
  for (int i = 0; i < (w / BLOCK_SIDE + 4) * (h / BLOCK_SIDE + 4) * BIN_ATOMS; ++i) {
    const Floats atom = bins + 4 * i;
    const int column = whole(2 * atom[0]), row = whole(2 * atom[1]), reach = 26;
    for (int y = std::max(row - reach, 0); y < std::min(row + reach, h); ++y) {
      for (int x = std::max(column - reach, 0); x < std::min(column + reach, w); ++x) {
        const double r = std::hypot(atom[0] - 0.5 * x, atom[1] - 0.5 * y, atom[2]);
        const double fade = std::max(1 - r * r / ATOM_REACH_SQUARED, 0.0);
        out[y * w + x] += static_cast<float>(atom[3] / r * fade * fade);
      }
    }
  }
}

void nine_points(Doubles in, double* out, int w, int h) {
  constexpr double weights[] = {0.05, 0.15, 0.05, 0.15, 0.25, 0.15, 0.05, 0.15, 0.05};
  paint(out, w, h, [&](int x, int y) {
    return sum_of(9, [&](int k) { return weights[k] * in[(y + k / 3) * (w + 2) + x + k % 3]; });
  });
}

void spmv_planes(Integers starts, Integers columns, Floats values, Floats x, float* y, int n) {
  for (int row = 0; row < n; ++row) {
    for (int j = starts[row]; j < starts[row + 1]; ++j) y[row] += values[j] * x[columns[j]];
  }
}

void gravity_tiles(Floats bodies, float* out, int n) {
  paint(out, 4, n, [=](int axis, int i) {
    return sum_of(axis == 3 ? 0 : n, [=](int j) {
      const auto apart = [=](int c) { return bodies[4 * j + c] - bodies[4 * i + c]; };
      const double r2 = SOFTENING + sum_of(3, [=](int c) { return apart(c) * apart(c); });
      return bodies[4 * j + 3] * apart(axis) / (r2 * std::sqrt(r2));
    });
  });
}

void tiled_matmul(Floats a, Floats b, float* c, int wa, int wb, int ha) {
  paint(c, wb, ha, [=](int x, int y) { return sum_of(wa, [=](int k) { return a[y * wa + k] * b[k * wb + x]; }); });
}

void shuffle_sum(Floats in, float* out, int n, int cubes) {
  std::vector<double> sums(cubes);
  for (int i = 0; i < n; ++i) sums[i / PAIRED % cubes] += in[i];
  std::ranges::copy(sums, out);
}

void scalar_products(Floats a, Floats b, float* out, int pairs, int size) {
  for (int i = 0; i < pairs; ++i)
    out[i] = static_cast<float>(std::inner_product(a + i * size, a + (i + 1) * size, b + i * size, 0.0));
}

void blur_columns(Floats in, Floats taps, float* out, int w, int h) {
  paint(out, w, h, [=](int x, int y) {
    return sum_of(2 * COLUMN_REACH + 1, [=](int k) {
      const int row = y + COLUMN_REACH - k;
      return row >= 0 && row < h ? taps[k] * in[row * w + x] : 0;
    });
  });
}

void byte_counters(Bytes in, int* out, int n, int cubes) {
  for (int i = 0; i < 4 * n; ++i) ++out[i / 4 / COUNTER_BINS % cubes * COUNTER_BINS + in[i] / 4];
}

/// Weighs each leaf by the binomial distribution.
void option_tree(Doubles options, double* out, int n) {
  for (int i = 0; i < n; ++i) {
    const double dt = options[3 * i + 2] / OPTION_STEPS, up = std::exp(VOLATILITY * std::sqrt(dt));
    const double growth = std::exp(RATE * dt), odds = (growth - 1 / up) / (up - 1 / up);
    double weight = std::pow((1 - odds) / growth, OPTION_STEPS);
    for (int leaf = 0; leaf <= OPTION_STEPS; ++leaf) {
      out[i] += weight * std::max(options[3 * i] * std::pow(up, 2 * leaf - OPTION_STEPS) - options[3 * i + 1], 0.0);
      weight *= odds / (1 - odds) * (OPTION_STEPS - leaf) / (leaf + 1);
    }
  }
}

void odd_even_sort(Words keys, Integers values, int* out, int n) {
  std::iota(out, out + n, 0);
  for (int i = 0; i < n; i += PAIRED)
    std::sort(out + i, out + i + PAIRED, [=](int a, int b) { return keys[a] < keys[b]; });
  for (int i = 0; i < n; ++i) out[i] = values[out[i]];
}

void rank_sort(Integers in, int* out, int n) {
  std::copy_n(in, n, out);
  for (int i = 0; i < n; i += PAIRED) std::sort(out + i, out + i + PAIRED);
}

void blelloch_scan(Integers in, int* out, int n) {
  for (int i = 0; i < n; i += PAIRED) std::exclusive_scan(in + i, in + i + PAIRED, out + i, 0);
}

void rms_norm(Floats x, Floats residual, Floats weights, float* out, int rows, int n) {
  for (int first = 0; first < rows * n; first += n) {
    const auto sum = [=](int j) { return x[first + j] + residual[first + j]; };
    const double root = std::sqrt(sum_of(n, [=](int j) { return sum(j) * sum(j); }) / n + 1e-6);
    for (int j = 0; j < n; ++j) out[first + j] = static_cast<float>(sum(j) / root * weights[j]);
  }
}

void route_experts(Floats scores, int* out, int n) {
  for (int token = 0; token < n; ++token) {
    int order[EXPERTS];
    std::iota(order, order + EXPERTS, 0);
    std::ranges::partial_sort(order, order + CHOSEN_EXPERTS, {}, [=](int e) { return -scores[token * EXPERTS + e]; });
    std::copy_n(order, CHOSEN_EXPERTS, out + token * CHOSEN_EXPERTS);
  }
}

void attend_cache(Floats queries, const std::uint16_t* keys, const std::uint16_t* values, float* out, int tokens,
                  int heads) {
  constexpr int size = SMALL_CUBE;
  std::vector<double> weights(heads * tokens);
  paint(weights.data(), tokens, heads, [=](int token, int head) {
    const auto term = [=](int k) {
      return queries[head * size + k] * wide::from_half(keys[(head * tokens + token) * size + k]);
    };
    return std::exp(ATTENTION_SCALE * sum_of(size, term));
  });
  paint(out, size, heads, [&](int k, int head) {
    const double* const own = &weights[head * tokens];
    const auto term = [=](int token) {
      return own[token] * wide::from_half(values[(head * tokens + token) * size + k]);
    };
    return sum_of(tokens, term) / std::accumulate(own, own + tokens, 0.0);
  });
}

void conv_tiles(Floats in, Floats weights, float* out, int w, int h) {
  paint(out, w, TILE_FILTERS * h, [=](int x, int line) {
    return sum_of(9 * TILE_INPUTS, [=](int k) {
      const int c = k / 9, u = x + k % 3 - 1, v = line % h + k / 3 % 3 - 1;
      if (u < 0 || u >= w || v < 0 || v >= h) return 0.0f;
      return in[(c * h + v) * w + u] * weights[(c * TILE_FILTERS + line / h) * 9 + k % 9];
    });
  });
}

void integral_rows(Bytes in, int* out, int w, int h) {
  for (int i = 0; i < w * h; ++i) out[i] = in[i] + (i % w == 0 ? 0 : out[i - 1]);
}

void motion_search(Bytes frame, Bytes earlier, int* out, int w, int h) {
  constexpr int side = BLOCK_SIDE;
  paint(out, w / side, h / side, [=](int column, int row) {
    int best = INT_MAX;
    for (int shift = 0; shift < side * side; ++shift) {
      const double sum = sum_of(side * side, [=](int k) {
        const int x = column * side + k % side, y = row * side + k / side;
        return std::abs(frame[y * w + x] - earlier[(y + shift / side) * (w + side) + x + shift % side]);
      });
      best = std::min(best, static_cast<int>(sum) * 256 + shift);
    }
    return best;
  });
}

void palette_sums(Bytes pixels, Integers palette, int* out, int n) {
  for (int i = 0; i < 4 * n; i += 4) {
    int apart[PALETTE_SIZE] = {};
    for (int k = 0; k < 3 * PALETTE_SIZE; ++k)
      apart[k / 3] += (pixels[i + k % 3] - palette[k]) * (pixels[i + k % 3] - palette[k]);
    int* const sums = out + 4 * (std::ranges::min_element(apart) - apart);
    for (int c = 0; c < 4; ++c) sums[c] += c < 3 ? pixels[i + c] : 1;
  }
}

/// A row at a time.
void time_warp(Floats series, Floats pattern, float* out, int count) {
  constexpr int n = SMALL_CUBE;
  for (int k = 0; k < count; ++k) {
    std::vector<float> above(n + 1, INFINITY), row = above;
    above[0] = 0;
    for (int i = 0; i < n; ++i, above = row) {
      for (int j = 0; j < n; ++j)
        row[j + 1] = std::min({row[j], above[j], above[j + 1]}) + std::abs(series[k * n + i] - pattern[j]);
    }
    out[k] = row[n];
  }
}

void matched_filter(const std::complex<float>* signal, const std::complex<float>* pulse, float* out, int n) {
  for (int i = 0; i < n; ++i) {
    std::complex<float> sum;
    for (int k = 0; k < PULSE_LENGTH; ++k) sum += signal[i + k] * std::conj(pulse[k]);
    out[i] = std::norm(sum);
  }
}

/// One cell at a time, since the order makes no difference.
void sandpile(Integers in, int* out, int w, int h) {
  std::copy_n(in, w * h, out);
  std::vector<int> waiting(w * h);
  std::iota(waiting.begin(), waiting.end(), 0);
  while (!waiting.empty()) {
    const int i = waiting.back(), x = i % w % BLOCK_SIDE, y = i / w % BLOCK_SIDE, spill = out[i] / 4;
    waiting.pop_back();
    out[i] %= 4;
    for (const int step : {x > 0 ? -1 : 0, x < BLOCK_SIDE - 1 ? 1 : 0, y > 0 ? -w : 0, y < BLOCK_SIDE - 1 ? w : 0}) {
      if (spill == 0 || step == 0) continue;
      out[i + step] += spill;
      waiting.push_back(i + step);
    }
  }
}

void light_probes(Floats directions, Floats radiance, float* out, int n, int rays) {
  paint(out, 9, n, [=](int k, int probe) {
    return sum_of(rays, [=](int ray) {
      const float *d = directions + 4 * ray, harmonics[] = {HARMONICS(d[0], d[1], d[2])};
      return radiance[probe * rays + ray] * d[3] * harmonics[k];
    });
  });
}

void portfolio_risk(Doubles covariances, Doubles holdings, double* out, int n) {
  for (int i = 0; i < n; ++i) {
    const double* const own = holdings + i * ASSETS;
    out[i] =
        std::sqrt(sum_of(ASSETS * ASSETS, [=](int k) { return own[k / ASSETS] * covariances[k] * own[k % ASSETS]; }));
  }
}

void select_rows(Integers column, int* out, int n, int low, int high) {
  for (int row = 0, place = 0; row < n; ++row) {
    if (row % CUBE == 0) place = row;
    if (column[row] >= low && column[row] < high) out[place++] = row;
  }
}

void partition_join(Integers build_keys, Integers values, Integers probe_keys, int* out, int n) {
  for (int part = 0; part < n; ++part) {
    std::map<int, int> sums;
    for (int i = part * BUILD_ROWS; i < (part + 1) * BUILD_ROWS; ++i) sums[build_keys[i]] += values[i];
    for (int i = part * PROBE_ROWS; i < (part + 1) * PROBE_ROWS; ++i) out[i] = sums[probe_keys[i]];
  }
}

void triangles_at(Integers starts, Integers targets, int* out, int n) {
  for (int node = 0; node < n; ++node) {
    std::vector<int> common;
    const int *first = targets + starts[node], *end = targets + starts[node + 1];
    for (const int* other = first; other != end; ++other)
      std::set_intersection(first, end, targets + starts[*other], targets + starts[*other + 1],
                            std::back_inserter(common));
    out[node] = static_cast<int>(common.size());
  }
}
}
