// What the kernels of this folder with barriers must give, each worked out by another method. These are never timed.
#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <cmath>
#include <numeric>
#include <vector>

#include "../halves.hpp"
#include "../loops.hpp"
#include "constants.h"

namespace {

/// Labels the pixels of this colour that can be reached from here inside the tile. Those without a label hold -1.
void flood(Bytes colours, int* labels, int w, int x, int y, int colour, int label) {
  if (std::min(x, y) < 0 || std::max(x, y) >= LABEL_TILE) return;
  if (labels[y * w + x] != -1 || colours[y * w + x] != colour) return;
  labels[y * w + x] = label;
  for (const int step : {-1, 1}) {
    flood(colours, labels, w, x + step, y, colour, label);
    flood(colours, labels, w, x, y + step, colour, label);
  }
}

}  // namespace

extern "C" {

void pair_angles(Floats a, Floats b, Floats edges, int* out, int n) {
  for (int i = 0; i < 3 * n; i += 3) {
    for (int j = 0; j < 3 * n; j += 3) {
      const double cosine = std::inner_product(a + i, a + i + 3, b + j, 0.0);
      ++out[std::count_if(edges + 1, edges + SKY_BINS, [=](float edge) { return edge <= cosine; })];
    }
  }
}

void radix_split(const std::uint32_t* in, std::uint32_t* out, int shift, int n) {
  std::copy_n(in, n, out);
  for (int first = 0; first < n; first += KEYS_EACH * SORT_UNITS) {
    std::ranges::stable_sort(out + first, out + first + KEYS_EACH * SORT_UNITS, {},
                             [=](std::uint32_t key) { return (key >> shift) % (1 << DIGIT_BITS); });
  }
}

void blocked_gemm(Floats a, Floats b, float* __restrict out, int rows, int n) {
  for (int i = 0; i < rows * n; ++i) {
    for (int column = 0; column < n; ++column) out[i / n * n + column] += a[i] * b[i % n * n + column];
  }
}

/// By Thomas's algorithm, as one long system.
void cyclic_solve(Doubles lower, Doubles upper, Doubles sides, double* out, int n) {
  std::vector<double> pivots(n, 1);
  out[0] = sides[0];
  for (int i = 1; i < n; ++i) {
    pivots[i] -= lower[i] / pivots[i - 1] * upper[i - 1];
    out[i] = sides[i] - lower[i] / pivots[i - 1] * out[i - 1];
  }
  double next = 0;
  for (int i = n - 1; i >= 0; --i) next = out[i] = (out[i] - upper[i] * next) / pivots[i];
}

/// In `double`, where no score is so large that the peak must be taken off.
void attention(Floats queries, Floats keys, Floats values, float* out, int tokens, int heads) {
  for (int i = 0; i < heads * tokens; ++i) {
    const Floats query = queries + i * HEAD_SIZE;
    double sums[HEAD_SIZE] = {}, total = 0;
    for (int j = i - i % tokens; j <= i; ++j) {
      const double weight = std::exp(std::inner_product(query, query + HEAD_SIZE, keys + j * HEAD_SIZE, 0.0));
      for (int d = 0; d < HEAD_SIZE; ++d) sums[d] += weight * values[j * HEAD_SIZE + d];
      total += weight;
    }
    for (int d = 0; d < HEAD_SIZE; ++d) out[i * HEAD_SIZE + d] = static_cast<float>(sums[d] / total);
  }
}

void int4_matvec(Bytes weights, const std::uint16_t* scales, Floats x, float* out, int n, int rows) {
  for (int row = 0; row < rows; ++row) {
    double sum = 0;
    for (int k = 0; k < n; ++k) {
      const int i = row * n + k, level = k % 2 == 0 ? weights[i / 2] % 16 : weights[i / 2] / 16;
      sum += wide::from_half(scales[i / SCALE_GROUP]) * real(level - 8) * x[k];
    }
    out[row] = static_cast<float>(sum);
  }
}

void overlaps(const Box* boxes, std::uint64_t* out, int n) {
  const auto area = [](Box box) { return std::max(box.right - box.left, 0.0f) * std::max(box.bottom - box.top, 0.0f); };
  for (int i = 0; i < n; ++i) {
    for (int j = i + 1; j < n; ++j) {
      const Box a = boxes[i], b = boxes[j];
      const Box common = {std::max(a.left, b.left), std::max(a.top, b.top), std::min(a.right, b.right),
                          std::min(a.bottom, b.bottom)};
      if (3 * area(common) > area(a) + area(b)) out[i * (n / MASK_BITS) + j / MASK_BITS] |= 1ULL << j % MASK_BITS;
    }
  }
}

/// Each state carries its whole path forwards, so nothing is traced back.
void viterbi(Bytes symbols, std::uint8_t* out, int frames) {
  struct Path {
    int cost = 0;
    std::bitset<FRAME_BITS> bits;
  };
  for (int first = 0; first < frames * FRAME_BITS; first += FRAME_BITS) {
    std::array<Path, STATES> paths, next;
    for (int step = 0; step < FRAME_BITS; ++step) {
      for (unsigned bits = 0; bits < 2 * STATES; ++bits) {
        Path path = paths[bits / 2];
        path.cost += std::abs(symbols[2 * (first + step)] - std::popcount(bits & TAPS_A) % 2 * 255);
        path.cost += std::abs(symbols[2 * (first + step) + 1] - std::popcount(bits & TAPS_B) % 2 * 255);
        path.bits[step] = bits % 2 == 1;
        if (bits < STATES || path.cost < next[bits % STATES].cost) next[bits % STATES] = path;
      }
      paths = next;
    }
    for (int step = 0; step < FRAME_BITS; ++step) out[first + step] = paths[0].bits[step];
  }
}

void label_tiles(Bytes in, int* out, int w, int h) {
  std::fill_n(out, w * h, -1);
  for (int i = 0; i < w * h; ++i) {
    const int x = i % w % LABEL_TILE, y = i / w % LABEL_TILE, corner = i - y * w - x;
    flood(in + corner, out + corner, w, x, y, in[i], y * LABEL_TILE + x);
  }
}
}
