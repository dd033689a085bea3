// What the kernels of this folder with barriers must give, each worked out by another method. These are never timed.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "../constants.h"
#include "../loops.hpp"
#include "constants.h"

extern "C" {

/// In order, in `double`.
void norm_gradient(Floats in, Floats gradients, Floats weights, Floats saved, float* out, int rows, int n) {
  for (int row = 0; row < rows; ++row) {
    const double mean = saved[2 * row], gain = saved[2 * row + 1];
    const auto normal = [&](int j) { return (in[row * n + j] - mean) * gain; };
    const auto slope = [&](int j) { return static_cast<double>(gradients[row * n + j]) * weights[j]; };
    double plain = 0, weighted = 0;
    for (int j = 0; j < n; ++j) plain += slope(j), weighted += slope(j) * normal(j);
    for (int j = 0; j < n; ++j)
      out[row * n + j] = static_cast<float>(gain * (slope(j) - (plain + normal(j) * weighted) / n));
  }
}

/// The matrix itself is scaled, in `double`.
void sinkhorn(Floats costs, float* out, int count, int rounds) {
  constexpr int side = SINKHORN_SIDE;
  std::vector<double> plan(side * side);
  const auto normalise = [&](int between, int along) {
    for (int line = 0; line < side; ++line) {
      double sum = 0;
      for (int k = 0; k < side; ++k) sum += plan[line * between + k * along];
      for (int k = 0; k < side; ++k) plan[line * between + k * along] /= sum;
    }
  };
  for (int first = 0; first < count * side * side; first += side * side) {
    for (int i = 0; i < side * side; ++i)
      plan[i] = std::exp(-SINKHORN_SHARPNESS * static_cast<double>(costs[first + i]));
    for (int round = 0; round < rounds; ++round) normalise(side, 1), normalise(1, side);
    for (int i = 0; i < side * side; ++i) out[first + i] = static_cast<float>(plan[i]);
  }
}

/// A bin at a time, in `double`.
void best_splits(Floats histograms, float* out, int count) {
  const auto worth = [](double g, double h) { return g * g / (h + LEAF_PENALTY); };
  for (int i = 0; i < count; ++i) {
    const Floats bins = histograms + 2 * i * CUBE;
    double gradient = 0, weight = 0, g = 0, h = 0, best = -1;
    for (int bin = 0; bin < CUBE; ++bin) gradient += bins[2 * bin], weight += bins[2 * bin + 1];
    for (int bin = 0; bin < CUBE; ++bin) {
      g += bins[2 * bin], h += bins[2 * bin + 1];
      const bool is_allowed = std::min(h, weight - h) >= LIGHTEST_LEAF;
      const double gain = is_allowed ? worth(g, h) + worth(gradient - g, weight - h) - worth(gradient, weight) : 0;
      if (gain > best) best = gain, out[2 * i] = static_cast<float>(gain), out[2 * i + 1] = real(bin);
    }
  }
}

/// One rotation at a time, row by row, in `double`.
void jacobi_eigenvalues(Floats matrices, float* out, int count) {
  constexpr int side = ROTATED_SIDE;
  for (int i = 0; i < count; ++i) {
    double a[side][side];
    for (int y = 0; y < side; ++y) std::copy_n(matrices + (i * side + y) * side, side, a[y]);
    for (int turn = 0; turn < 10 * side * side; ++turn) {
      const int p = turn / side % side, q = turn % side;
      if (p >= q || std::abs(a[p][q]) < 1e-12) continue;
      const double angle = std::atan(2 * a[p][q] / (a[q][q] - a[p][p])) / 2, c = std::cos(angle), s = std::sin(angle);
      const auto rotate = [&](double& u, double& v) { v = s * std::exchange(u, c * u - s * v) + c * v; };
      for (int k = 0; k < side; ++k) rotate(a[p][k], a[q][k]);
      for (int k = 0; k < side; ++k) rotate(a[k][p], a[k][q]);
    }
    for (int k = 0; k < side; ++k) out[i * side + k] = static_cast<float>(a[k][k]);
    std::sort(out + i * side, out + (i + 1) * side);
  }
}

/// Row by row.
void residual_norm(Doubles u, Doubles sources, double* out, int w, int h) {
  const int across = (w + RESIDUAL_WIDTH - 1) / RESIDUAL_WIDTH;
  for (int y = 1; y < h - 1; ++y) {
    for (int x = 1; x < w - 1; ++x) {
      const int i = y * w + x;
      const double residual = sources[i] + u[i - 1] + u[i + 1] + u[i - w] + u[i + w] - 4 * u[i];
      out[y / RESIDUAL_HEIGHT * across + x / RESIDUAL_WIDTH] += residual * residual;
    }
  }
}

/// Straight into the result.
void radial_profile(Floats image, float* out, int w, int h) {
  for (int y = 0; y < h; ++y) {
    for (int x = 0; x < w; ++x) {
      const int dx = 2 * (x - w / 2) + 1, dy = 2 * (y - h / 2) + 1,
                ring = static_cast<int>(std::sqrt(dx * dx + dy * dy) / 4);
      if (image[y * w + x] >= 0 && ring < PROFILE_RINGS) out[ring] += image[y * w + x], ++out[PROFILE_RINGS + ring];
    }
  }
}

/// Every column is tried.
void distance_rows(Integers in, int* out, int w, int h) {
  for (int i = 0; i < w * h; ++i) {
    const int x = i % w;
    int best = in[i] * in[i];
    for (int u = 0; u < w; ++u) best = std::min(best, in[i - x + u] * in[i - x + u] + (u - x) * (u - x));
    out[i] = best;
  }
}

/// By the whole of Hadamard's matrix.
void intra_modes(Bytes frame, int* out, int w, int h) {
  for (int block = 0; block < w * h / 64; ++block) {
    const auto at = [&](int x, int y) -> int {
      return frame[(block / (w / 8) * 8 + 1 + y) * (w + 1) + block % (w / 8) * 8 + 1 + x];
    };
    int edges = 8, errors[4][64], costs[4] = {0, 1, 2, 3};
    for (int k = 0; k < 8; ++k) edges += at(k, -1) + at(-1, k);
    for (int i = 0; i < 64; ++i) {
      const int x = i % 8, y = i / 8;
      const int blend = (7 - x) * at(-1, y) + (x + 1) * at(7, -1) + (7 - y) * at(x, -1) + (y + 1) * at(-1, 7);
      const int guesses[] = {at(x, -1), at(-1, y), edges / 16, (blend + 8) / 16};
      for (int mode = 0; mode < 4; ++mode) errors[mode][i] = at(x, y) - guesses[mode];
    }
    for (unsigned row = 0; row < 64; ++row) {
      int sums[4] = {};
      for (unsigned i = 0; i < 64; ++i) {
        const int sign = 1 - 2 * (std::popcount(row & i) % 2);
        for (int mode = 0; mode < 4; ++mode) sums[mode] += sign * errors[mode][i];
      }
      for (int mode = 0; mode < 4; ++mode) costs[mode] += 4 * std::abs(sums[mode]);
    }
    out[block] = std::ranges::min(costs);
  }
}

/// A check at a time, and each message from all the other inputs.
void ldpc_decode(const std::int16_t* received, Integers edges, std::int16_t* out, int words, int rounds) {
  constexpr int bits = LDPC_COLUMNS * LDPC_LIFT, checks = LDPC_LAYERS * LDPC_LIFT;
  std::copy_n(received, words * bits, out);
  for (int word = 0; word < words; ++word) {
    std::vector<std::array<int, LDPC_DEGREE>> messages(checks);
    for (int turn = 0; turn < rounds * checks; ++turn) {
      const int check = turn % checks;
      const auto belief = [&](int k) -> std::int16_t& {
        const Integers edge = edges + 2 * (check / LDPC_LIFT * LDPC_DEGREE + k);
        return out[word * bits + edge[0] * LDPC_LIFT + (check + edge[1]) % LDPC_LIFT];
      };
      int inputs[LDPC_DEGREE];
      for (int k = 0; k < LDPC_DEGREE; ++k) inputs[k] = belief(k) - messages[check][k];
      for (int k = 0; k < LDPC_DEGREE; ++k) {
        int size = 127, sign = 1;
        for (int j = 0; j < LDPC_DEGREE; ++j) {
          if (j != k) size = std::min(size, std::abs(inputs[j])), sign *= inputs[j] < 0 ? -1 : 1;
        }
        messages[check][k] = sign * (size * 3 / 4);
        belief(k) = static_cast<std::int16_t>(inputs[k] + messages[check][k]);
      }
    }
  }
}

/// By the partner of each stretch's first base, if it has one. A stretch excludes its end.
void fold_rna(Bytes strands, int* out, int count) {
  for (int strand = 0; strand < count; ++strand) {
    const Bytes bases = strands + strand * RNA_LENGTH;
    int most[RNA_LENGTH + 1][RNA_LENGTH + 1] = {};
    for (int i = RNA_LENGTH - 1; i >= 0; --i) {
      for (int end = i + 1; end <= RNA_LENGTH; ++end) {
        most[i][end] = most[i + 1][end];
        for (int k = i + RNA_HAIRPIN + 1; k < end; ++k) {
          if (bases[i] + bases[k] == 3) most[i][end] = std::max(most[i][end], 1 + most[i + 1][k] + most[k + 1][end]);
        }
      }
    }
    out[strand] = most[0][RNA_LENGTH];
  }
}

/// One stream after another, in `double`.
void bootstrap_ratios(Floats revenues, Floats visits, float* out, int replicates, int n) {
  for (int replicate = 0; replicate < replicates; ++replicate) {
    double above = 0, below = 0;
    for (int stream = 0; stream < CUBE; ++stream) {
      std::uint32_t state = SCRAMBLE(static_cast<std::uint32_t>(replicate * CUBE + stream));
      for (int draw = stream; draw < n; draw += CUBE) {
        state = NEXT_RANDOM(state);
        const std::int64_t row = std::int64_t{state} * n >> 32;
        above += revenues[row], below += visits[row];
      }
    }
    out[replicate] = static_cast<float>(above / below);
  }
}
}
