// What the kernels of this folder with barriers must give, each worked out by another method. These are never timed.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "../constants.h"
#include "../halves.hpp"
#include "../loops.hpp"
#include "constants.h"

extern "C" {

/// By a binary search in each node.
void btree_find(Integers keys, Integers links, Integers sought, int* out, int height, int n) {
  for (int i = 0; i < n; ++i) {
    int node = 0, found = 0;
    for (int level = 0; level <= height; ++level) {
      const Integers own = keys + node * (FANOUT + 1);
      const auto branch = std::upper_bound(own, own + FANOUT, sought[i]) - own - 1;
      found = own[branch];
      node = links[node * FANOUT + branch];
    }
    if (found == sought[i]) out[i] = node;
  }
}

/// Each coefficient from the samples under its wavelet.
void haar(Floats in, float* out, int n) {
  const auto sum = [in](int first, int count) { return std::accumulate(in + first, in + first + count, 0.0); };
  for (int first = 0; first < n; first += 2 * CUBE) {
    out[first] = static_cast<float>(sum(first, 2 * CUBE) / std::sqrt(2 * CUBE));
    for (int pairs = 1, half = CUBE; half > 0; pairs *= 2, half /= 2) {
      for (int k = 0, at = first; k < pairs; ++k, at += 2 * half)
        out[first + pairs + k] = static_cast<float>((sum(at, half) - sum(at + half, half)) / std::sqrt(2 * half));
    }
  }
}

/// In `double`, in one pass.
void layer_norm(const std::uint16_t* in, Floats gains, Floats biases, std::uint16_t* out, int rows, int n) {
  for (int first = 0; first < rows * n; first += n) {
    const auto at = [&](int j) -> double { return wide::from_half(in[first + j]); };
    double sum = 0, squares = 0;
    for (int j = 0; j < n; ++j) sum += at(j), squares += at(j) * at(j);
    const double mean = sum / n, spread = std::sqrt(squares / n - mean * mean + NORM_EPSILON);
    for (int j = 0; j < n; ++j)
      out[first + j] = wide::to_half(static_cast<float>((at(j) - mean) / spread * gains[j] + biases[j]));
  }
}

void int8_gemm(const std::int8_t* a, const std::int8_t* b, Integers biases, std::int8_t* out, int rows, int columns,
               int depth, int shift) {
  for (int i = 0; i < rows * columns; ++i) {
    const int row = i / columns, column = i % columns;
    int sum = biases[column];
    for (int k = 0; k < depth; ++k) sum += a[row * depth + k] * b[k * columns + column];
    out[i] = static_cast<std::int8_t>(std::clamp(sum >> shift, -128, 127));
  }
}

void bias_gradient(Floats gradients, float* out, int rows, int n) {
  std::vector<double> sums(n);
  for (int i = 0; i < rows * n; ++i) sums[i % n] += gradients[i];
  std::ranges::transform(sums, out, [](double sum) { return static_cast<float>(sum); });
}

void farthest_points(Floats points, int* out, int picks, int clouds) {
  for (int cloud = 0; cloud < clouds; ++cloud) {
    const Floats own = points + 3 * CLOUD_POINTS * cloud;
    std::vector<float> gaps(CLOUD_POINTS, INFINITY);
    for (int pick = 0, last = 0; pick < picks; ++pick) {
      for (int i = 0; i < CLOUD_POINTS; ++i) {
        const auto square = [&](int c) {
          return (own[3 * i + c] - own[3 * last + c]) * (own[3 * i + c] - own[3 * last + c]);
        };
        gaps[i] = std::min(gaps[i], square(0) + square(1) + square(2));
      }
      out[cloud * picks + pick] = last = static_cast<int>(std::ranges::max_element(gaps) - gaps.begin());
    }
  }
}

/// Adds a shifted picture for each weight.
void filter2d(Floats in, Floats mask, float* out, int w, int h) {
  for (int k = 0; k < MASK_SIDE * MASK_SIDE; ++k) {
    const int dy = k / MASK_SIDE - MASK_SIDE / 2, dx = k % MASK_SIDE - MASK_SIDE / 2;
    for (int y = std::max(-dy, 0); y < std::min(h - dy, h); ++y) {
      for (int x = std::max(-dx, 0); x < std::min(w - dx, w); ++x)
        out[y * w + x] += mask[k] * in[(y + dy) * w + x + dx];
    }
  }
}

void equalise(Bytes in, std::uint8_t* out, int limit, int w, int h) {
  constexpr int area = REGION * REGION;
  for (int region = 0; region < w * h / area; ++region) {
    const int corner = (region / (w / REGION) * w + region % (w / REGION)) * REGION;
    const auto pixel = [=](int k) { return corner + k / REGION * w + k % REGION; };
    std::array<int, 256> bins = {};
    for (int k = 0; k < area; ++k) bins[in[pixel(k)]] = std::min(bins[in[pixel(k)]] + 1, limit);
    std::partial_sum(bins.begin(), bins.end(), bins.begin());
    for (int k = 0; k < area; ++k) {
      const int level = in[pixel(k)], running = bins[level] + (level + 1) * ((area - bins.back()) / 256);
      out[pixel(k)] = static_cast<std::uint8_t>(running * 255 / area);
    }
  }
}

void splats(const Splat* all, Integers starts, Integers listed, float* out, int w, int h) {
  for (int i = 0; i < w * h; ++i) {
    const int x = i % w, y = i / w, tile = y / SQUARE * (w / SQUARE) + x / SQUARE;
    double visible = 1;
    for (int k = starts[tile]; k < starts[tile + 1] && visible >= 1e-4; ++k) {
      const Splat& splat = all[listed[k]];
      const double dx = splat.x - real(x), dy = splat.y - real(y);
      const double square = splat.xx * dx * dx + 2 * splat.xy * dx * dy + splat.yy * dy * dy;
      const double alpha = std::min(splat.opacity * std::exp(-square / 2), 0.99);
      if (255 * alpha < 1) continue;
      for (int c = 0; c < 3; ++c) out[c * w * h + i] += static_cast<float>(splat.colour[c] * alpha * visible);
      visible *= 1 - alpha;
    }
  }
}

/// An axis at a time. Each derivative is spread straight back along its line.
void element_laplace(Doubles in, Doubles geometry, Doubles derivative, double* out, int bricks) {
  constexpr int brick = NODES * NODES * NODES;
  for (int axis = 0, stride = 1; axis < 3; ++axis, stride *= NODES) {
    for (int i = 0; i < bricks * brick; ++i) {
      const int place = i / stride % NODES, line = i - place * stride;
      double slope = 0;
      for (int k = 0; k < NODES; ++k) slope += derivative[place * NODES + k] * in[line + k * stride];
      slope *= geometry[(i / brick * 3 + axis) * brick + i % brick];
      for (int k = 0; k < NODES; ++k) out[line + k * stride] += derivative[place * NODES + k] * slope;
    }
  }
}

void revenue(const std::int16_t* days, Bytes discounts, Bytes quantities, Integers prices, std::int64_t* out, int n,
             int cubes) {
  for (int i = 0; i < n; ++i) {
    if (days[i] < FIRST_DAY || days[i] >= END_DAY || quantities[i] >= END_QUANTITY) continue;
    if (discounts[i] >= LEAST_DISCOUNT && discounts[i] <= MOST_DISCOUNT)
      out[i / CUBE % cubes] += std::int64_t{prices[i]} * discounts[i];
  }
}

void compact(Integers values, int* out, int limit, int n) {
  for (int i = 0; i < n; ++i) {
    int* const list = out + i / (CUBE * ROWS_EACH) * (CUBE * ROWS_EACH + 1);
    if (values[i] < limit) list[++list[0]] = i;
  }
}

/// A byte at a time, in the standard's four steps.
void aes(Bytes box, Bytes keys, Bytes in, std::uint8_t* out, int blocks) {
  const auto doubled = [](int byte) { return byte < 128 ? 2 * byte : 2 * byte ^ 0x11b; };
  for (int first = 0; first < 16 * blocks; first += 16) {
    int state[16], shifted[16];
    for (int k = 0; k < 16; ++k) state[k] = in[first + k] ^ keys[k];
    for (int round = 1; round <= AES_ROUNDS; ++round) {
      for (int k = 0; k < 16; ++k) shifted[k] = box[state[5 * k % 16]];
      for (int k = 0; k < 16; ++k) {
        const auto at = [&](int down) { return shifted[k / 4 * 4 + (k + down) % 4]; };
        state[k] =
            (round == AES_ROUNDS ? at(0) : doubled(at(0) ^ at(1)) ^ at(1) ^ at(2) ^ at(3)) ^ keys[16 * round + k];
      }
    }
    std::ranges::copy(state, out + first);
  }
}
}
