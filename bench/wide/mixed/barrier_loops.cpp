// What the kernels of this folder with barriers must give, each worked out by another method. These are never timed.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <valarray>
#include <vector>

#include "../constants.h"
#include "../loops.hpp"
#include "constants.h"

namespace {

double squared(double x) { return x * x; }

/// Its border repeats outwards.
struct Picture {
  const float* pixels;
  int w, h;

  double operator()(int x, int y) const { return pixels[std::clamp(y, 0, h - 1) * w + std::clamp(x, 0, w - 1)]; }
};

}  // namespace

extern "C" {

void arg_max(Floats scores, int* out, int rows, int n) {
  for (int row = 0; row < rows; ++row) {
    const Floats own = scores + row * n;
    out[row] = static_cast<int>(std::max_element(own, own + n) - own);
  }
}

void chamfer(Floats from, Floats to, float* out, int n, int m) {
  for (int i = 0; i < n; ++i) {
    double least = INFINITY;
    for (int k = 0; k < m; ++k) {
      double sum = 0;
      for (int c = 0; c < 3; ++c) sum += squared(to[3 * k + c] - from[3 * i + c]);
      least = std::min(least, sum);
    }
    out[i] = static_cast<float>(least);
  }
}

/// One step after another.
void selective_scan(Floats in, Floats deltas, Floats rates, float* out, int rows, int n) {
  for (int row = 0; row < rows; ++row) {
    double state = 0;
    for (int i = row * n; i < (row + 1) * n; ++i) {
      state = state * std::exp(static_cast<double>(-rates[row] * deltas[i])) + deltas[i] * in[i];
      out[i] = static_cast<float>(state);
    }
  }
}

/// With probabilities in `double`, in place.
void ctc_loss(Floats scores, Integers transcripts, Integers lengths, float* out, int frames, int letters, int n) {
  for (int own = 0; own < n; ++own) {
    const auto letter = [&](int s) { return s % 2 == 1 ? transcripts[own * (CTC_STATES / 2) + s / 2] : 0; };
    const int last = 2 * lengths[own];
    double chances[CTC_STATES] = {1};
    for (int frame = 0; frame < frames; ++frame) {
      for (int s = last; s >= 0; --s) {
        if (s > 0) chances[s] += chances[s - 1];
        if (s > 1 && letter(s) != letter(s - 2)) chances[s] += chances[s - 2];
        chances[s] *= std::exp(scores[(own * frames + frame) * letters + letter(s)]);
      }
    }
    out[own] = static_cast<float>(-std::log(chances[last] + chances[last - 1]));
  }
}

/// From the decoded vectors.
void code_search(Floats query, Floats centres, Bytes codes, float* out, int n) {
  for (int i = 0; i < n; ++i) {
    double sum = 0;
    for (int j = 0; j < CODE_PARTS * PART_SIZE; ++j) {
      const int part = j / PART_SIZE;
      sum += squared(query[j] - centres[(256 * part + codes[i * CODE_PARTS + part]) * PART_SIZE + j % PART_SIZE]);
    }
    out[i] = static_cast<float>(sum);
  }
}

/// From sums in `double`.
void moments(Floats in, float* out, int rows, int n) {
  for (int row = 0; row < rows; ++row) {
    double sum = 0, squares = 0;
    for (int i = row * n; i < (row + 1) * n; ++i) sum += in[i], squares += squared(in[i]);
    out[2 * row] = static_cast<float>(sum / n);
    out[2 * row + 1] = static_cast<float>(squares / n - squared(sum / n));
  }
}

/// By the classical method, in `double`.
void gram_schmidt(Floats in, float* out, int n) {
  for (int first = 0; first < n; first += BASIS_ROWS * BASIS_COLUMNS) {
    std::vector<std::valarray<double>> basis;
    for (int c = 0; c < BASIS_COLUMNS; ++c) {
      std::valarray<double> column(BASIS_ROWS);
      for (int r = 0; r < BASIS_ROWS; ++r) column[r] = in[first + r * BASIS_COLUMNS + c];
      std::valarray<double> rest = column;
      for (const std::valarray<double>& earlier : basis) rest -= (earlier * column).sum() * earlier;
      basis.emplace_back(rest / std::sqrt((rest * rest).sum()));
      for (int r = 0; r < BASIS_ROWS; ++r) out[first + r * BASIS_COLUMNS + c] = static_cast<float>(basis[c][r]);
    }
  }
}

/// By Gauss and Seidel's sweeps.
void conjugate(Doubles matrices, Doubles sides, double* out, int n) {
  for (int first = 0; first < n; first += UNKNOWNS) {
    for (int sweep = 0; sweep < 80; ++sweep) {
      for (int i = first; i < first + UNKNOWNS; ++i) {
        const Doubles row = matrices + i * UNKNOWNS;
        out[i] += (sides[i] - std::inner_product(row, row + UNKNOWNS, out + first, 0.0)) / row[i - first];
      }
    }
  }
}

/// From a table of the distances between the cities.
void two_opt(Floats cities, Integers tours, float* out, int n) {
  std::vector<double> table;
  for (int a = 0; a < 2 * CITIES; a += 2) {
    for (int b = 0; b < 2 * CITIES; b += 2)
      table.push_back(std::hypot(cities[a] - cities[b], cities[a + 1] - cities[b + 1]));
  }
  for (int own = 0; own < n; ++own) {
    const Integers tour = tours + own * CITIES;
    const auto apart = [&](int a, int b) { return table[tour[a % CITIES] * CITIES + tour[b % CITIES]]; };
    for (int j = 2; j < CITIES; ++j) {
      for (int i = 0; i < j - 1; ++i)
        out[own] = std::max(out[own],
                            static_cast<float>(apart(i, i + 1) + apart(j, j + 1) - apart(i, j) - apart(i + 1, j + 1)));
    }
  }
}

void quantile(const std::uint32_t* keys, std::uint32_t* out, int rank, int rows, int n) {
  for (int row = 0; row < rows; ++row) {
    std::vector<std::uint32_t> own(keys + row * n, keys + (row + 1) * n);
    std::ranges::nth_element(own, own.begin() + rank);
    out[row] = own[rank];
  }
}

void group_by(Integers keys, Integers values, int* out, int n) {
  for (int i = 0; i < n; ++i) out[keys[i]] += values[i];
}

/// Each pair of results is the polynomial at a root of the last layer and at its negative, by Horner's rule.
void ntt(const std::uint16_t* in, Integers roots, std::uint16_t* out, int n) {
  for (int first = 0; first < n; first += DEGREE) {
    std::uint32_t points[DEGREE], values[DEGREE] = {};
    for (int i = 0; i < DEGREE; ++i)
      points[i] = i % 2 == 0 ? roots[(DEGREE + i) / 2] : MODULUS - roots[(DEGREE + i) / 2];
    for (int k = DEGREE - 1; k >= 0; --k) {
      for (int i = 0; i < DEGREE; ++i) values[i] = (values[i] * points[i] + in[first + k]) % MODULUS;
    }
    std::ranges::copy(values, out + first);
  }
}

/// In one row, from the top down.
void knapsack(Integers weights, Integers values, int* out, int items, int n) {
  for (int i = 0; i < n * items; ++i) {
    int* const best = out + i / items * CAPACITIES;
    for (int room = CAPACITIES - 1; room >= weights[i]; --room)
      best[room] = std::max(best[room], best[room - weights[i]] + values[i]);
  }
}

void harris(Floats in, float* out, int w, int h) {
  const Picture at{in, w, h};
  for (int i = 0; i < w * h; ++i) {
    double xx = 0, xy = 0, yy = 0;
    for (int k = 0; k < 9; ++k) {
      const int x = i % w + k % 3 - 1, y = i / w + k / 3 - 1;
      const double gx = at(x + 1, y) - at(x - 1, y), gy = at(x, y + 1) - at(x, y - 1);
      xx += gx * gx, xy += gx * gy, yy += gy * gy;
    }
    out[i] = static_cast<float>(xx * yy - xy * xy - EDGE_PENALTY * squared(xx + yy));
  }
}

void denoise(Floats in, float* out, int w, int h) {
  const Picture at{in, w, h};
  for (int i = 0; i < w * h; ++i) {
    const int x = i % w, y = i / w;
    double sum = 0, weights = 0;
    for (int v = y - SEARCH_RADIUS; v <= y + SEARCH_RADIUS; ++v) {
      for (int u = x - SEARCH_RADIUS; u <= x + SEARCH_RADIUS; ++u) {
        double unlikeness = 0;
        for (int dy = -1; dy <= 1; ++dy) {
          for (int dx = -1; dx <= 1; ++dx) unlikeness += squared(at(x + dx, y + dy) - at(u + dx, v + dy));
        }
        const double weight = std::exp(-NOISE_FALLOFF * unlikeness);
        sum += weight * at(u, v), weights += weight;
      }
    }
    out[i] = static_cast<float>(sum / weights);
  }
}

/// Sweeps over the whole grid, in which a cell of another tile gives its first time.
void travel_times(Floats times, Floats slowness, float* out, int w, int h) {
  const Picture first{times, w, h};
  std::copy_n(times, w * h, out);
  for (int sweep = 0; sweep < SWEEPS; ++sweep) {
    const std::vector<float> before(out, out + w * h);
    for (int i = 0; i < w * h; ++i) {
      const int x = i % w, y = i / w;
      const auto at = [&](int u, int v) -> double {
        return (u ^ x) / TILE_SIDE == 0 && (v ^ y) / TILE_SIDE == 0 && u >= 0 && v >= 0 ? before[v * w + u]
                                                                                        : first(u, v);
      };
      const double a = std::min(at(x - 1, y), at(x + 1, y)), b = std::min(at(x, y - 1), at(x, y + 1)),
                   cost = slowness[i];
      const double lag = std::min(std::abs(a - b), cost);
      out[i] =
          std::min(out[i], static_cast<float>(std::min(a, b) + (lag + std::sqrt(2 * cost * cost - lag * lag)) / 2));
    }
  }
}

/// Each texel from all the pixels under it.
void mipmaps(Floats in, float* out, int w, int h) {
  for (int side = 2; side <= 2 * TILE_SIDE; side *= 2) {
    for (int top = 0; top < 2 * h; top += side) {
      for (int left = 0; left < 2 * w; left += side) {
        double sum = 0;
        for (int y = top; y < top + side; ++y)
          sum = std::accumulate(in + 2 * w * y + left, in + 2 * w * y + left + side, sum);
        *out++ = static_cast<float>(sum / squared(side));
      }
    }
  }
}

/// A line at a time, from a mirrored copy.
void lifting(Bytes in, std::int16_t* out, int w, int h) {
  constexpr int side = 2 * TILE_SIDE;
  const auto transform = [](std::int16_t* line, int stride) {
    int copy[side];
    for (int k = 0; k < side; ++k) copy[k] = line[k * stride];
    const auto at = [&](int k) { return copy[std::min(std::abs(k), 2 * side - 2 - k)]; };
    const auto detail = [&](int k) { return at(k) - ((at(k - 1) + at(k + 1)) >> 1); };
    for (int k = 0; k < TILE_SIDE; ++k) {
      line[k * stride] = static_cast<std::int16_t>(at(2 * k) + ((detail(2 * k - 1) + detail(2 * k + 1) + 2) >> 2));
      line[(TILE_SIDE + k) * stride] = static_cast<std::int16_t>(detail(2 * k + 1));
    }
  };
  for (int i = 0; i < w * h; ++i) out[i] = static_cast<std::int16_t>(in[i] - 128);
  for (int top = 0; top < h; top += side) {
    for (int x = 0; x < w; ++x) transform(out + top * w + x, w);
  }
  for (int first = 0; first < w * h; first += side) transform(out + first, 1);
}

/// Each bin takes what lies under its triangle.
void gradient_bins(Bytes in, float* out, int w, int h) {
  const std::vector<float> pixels(in, in + w * h);
  const Picture at{pixels.data(), w, h};
  for (int i = 0; i < w * h; ++i) {
    const int x = i % w, y = i / w, cell = y / CELL_SIDE * (w / CELL_SIDE) + x / CELL_SIDE;
    const double gx = at(x + 1, y) - at(x - 1, y), gy = at(x, y + 1) - at(x, y - 1), strength = std::hypot(gx, gy);
    const double place = std::atan2(gy, gx) / std::numbers::pi * BEARINGS;
    for (int bin = 0; bin < BEARINGS; ++bin) {
      const double gap = std::abs(place - bin - BEARINGS * std::round((place - bin) / BEARINGS));
      out[cell * BEARINGS + bin] += static_cast<float>(strength * std::max(1 - gap, 0.0));
    }
  }
}

void autocorrelate(const std::int16_t* sound, Floats window, float* out, int n) {
  for (int own = 0; own < n; ++own) {
    std::vector<double> frame(window, window + FRAME_LENGTH);
    const int first = own * (FRAME_LENGTH / 2);
    for (int k = 0; k < FRAME_LENGTH; ++k) frame[k] *= sound[first + k];
    for (int lag = 0; lag < LAGS; ++lag)
      out[own * LAGS + lag] =
          static_cast<float>(std::inner_product(frame.begin() + lag, frame.end(), frame.begin(), 0.0));
  }
}
}
