// The problems of suite_kernels.hpp and sample_kernels.hpp. A result in integers must be exact.
#include <algorithm>
#include <cmath>
#include <functional>

#include "../constants.h"
#include "../data.hpp"
#include "constants.h"

namespace wide::problems {

Problem atax(double scale) {
  const int ny = 4000, nx = scaled(1200, scale);
  return in_cubes({floats(nx * ny), floats(nx, -1, 1), zeros<float>(ny)}, {ny, nx}, {ny, 1}, {CUBE, 1}, 4e-6);
}

Problem gesummv(double scale) {
  const int n = scaled(1900, std::sqrt(scale));
  return in_cubes({floats(n * n), floats(n * n, -1, 1), floats(n, -1, 1), zeros<float>(n)}, {n}, {n, 1}, {CUBE, 1},
                  4e-6);
}

Problem nine_weights(double scale) {
  const int h = scaled(1200, scale) + 2, n = FIXED_WIDTH * h;
  return in_cubes({floats(n), zeros<float>(n)}, {h}, {FIXED_WIDTH, h}, {32, 8}, 1e-6);
}

Problem doitgen(double scale) {
  const int np = 160, n = scaled(1200, scale) * np;
  return {{floats(n), floats(np * np, -1, 1), zeros<float>(n)}, {np, n}, {n, 1}, {}, 2e-6};
}

Problem standardise(double scale) {
  const int w = 1200, h = scaled(2900, scale) + 1;
  const Data data = matrix(floats(w * h), w), out = matrix(zeros<float>(w * h), w);
  return {{data, floats(w, 0.4, 0.6), floats(w, 0.2, 0.4), out}, {w, h}, {w, h}, {}, 1e-6};
}

Problem trmm(double scale) {
  const int m = scaled(299, std::sqrt(scale)), n = 320;
  const Data a = matrix(doubles(m * m, -1, 1), m), b = matrix(doubles(m * n), n);
  return {{a, b, matrix(zeros<double>(m * n), n)}, {m, n}, {n, m}, {}, 1e-14};
}

Problem heat3d(double scale) {
  const int side = scaled(109, std::cbrt(scale)), n = side * side * side;
  return {{doubles(n), zeros<double>(n)}, {side}, {n, 1}, {}, 1e-14};
}

Problem scaled_gemm(double scale) {
  const int ni = scaled(299, scale), nj = 330, nk = 280;
  return in_cubes({floats(ni * nk), floats(nk * nj, -1, 1), floats(ni * nj), zeros<float>(ni * nj)}, {ni, nj, nk},
                  {nj, ni}, {32, 8}, 2e-6);
}

Problem srad_update(double scale) {
  const int rows = 502, columns = scaled(1900, scale), n = rows * columns;
  const auto next = [=](int i) { return i < rows ? std::min(i + 1, rows - 1) : std::min(i - rows + 1, columns - 1); };
  return in_cubes(
      {tabulated<int>(rows + columns, next), floats(4 * n, -1, 1), floats(n), floats(n, 1, 3), zeros<float>(n)},
      {n, rows}, {n, 1}, {CUBE, 1}, 1e-6);
}

Problem adjust_weights(double scale) {
  const int inputs = scaled(105'000, scale, HIDDEN_NODES), size = (inputs + 1) * (HIDDEN_NODES + 1);
  return in_cubes({floats(HIDDEN_NODES + 1, -1, 1), floats(inputs + 1), floats(size), floats(size, -0.1, 0.1),
                   zeros<float>(2 * size)},
                  {inputs}, {HIDDEN_NODES, inputs}, {HIDDEN_NODES, HIDDEN_NODES}, 1e-6);
}

Problem cluster_gain(double scale) {
  const int n = scaled(110'000, scale), dimensions = 32;
  const std::vector<float> drawn = numbers<float>(3 * n, 0, 1);
  std::vector<Member> members;
  for (int i = 0; i < 3 * n; i += 3)
    members.push_back({1 + drawn[i], 3 + 5 * drawn[i + 1], static_cast<int>(OPEN_CENTRES * drawn[i + 2])});
  return in_cubes({as_data(members), floats(n * dimensions), zeros<float>(n * (OPEN_CENTRES + 1))},
                  {n, dimensions, n / 3}, {n, 1}, {CUBE, 1}, 2e-6);
}

Problem likelihood(double scale) {
  const int n = scaled(20'000, scale), side = 256;
  std::vector<int> disk;
  for (int y = -4; y <= 4; ++y) {
    for (int x = -4; x <= 4; ++x) {
      if (x * x + y * y < 25) disk.insert(disk.end(), {x, y});
    }
  }
  return in_cubes({doubles(n, 0, side), doubles(n, 0, side - 1), as_data(disk), bytes(side * side), zeros<double>(n)},
                  {n, side}, {n, 1}, {128, 1}, 1e-14);
}

Problem step_factor(double scale) {
  const int n = scaled(950'000, scale);
  const std::vector<float> drawn = numbers<float>(5 * n, -0.5, 0.5);
  const auto variable = [&](int i) { return drawn[i] + (i < n ? 1.5 : i < 4 * n ? 0 : 3); };
  return {{tabulated<float>(5 * n, variable), floats(n, 0.5, 2), zeros<float>(n)}, {n}, {n, 1}, {}, 2e-6};
}

Problem swap_features(double scale) {
  const int n = scaled(80'000, scale), features = 34;
  return in_cubes({floats(n * features), zeros<float>(n * features)}, {n, features}, {n, 1}, {CUBE, 1});
}

Problem match_template(double scale) {
  const int w = 320, h = scaled(240, scale) + 1, side = 15, pitch = w + side - 1;
  const Data image = matrix(floats(pitch * (h + side - 1)), pitch),
             pattern = matrix(floats(side * side, -0.1, 0.1), side);
  return {{image, pattern, matrix(zeros<float>(w * h), w)}, {w, h, side}, {w, h}, {}, 2e-6};
}

/// The reads come from the genome, with one base in twenty drawn afresh.
Problem trie_walk(double scale) {
  const int n = scaled(20'000, scale), bases = 24, places = 3000;
  const std::vector<int> genome = numbers<int>(places + bases, 0, 4), starts = numbers<int>(n, 0, places);
  std::vector<int> children(4);
  for (int place = 0; place < places; ++place) {
    for (int k = 0, node = 0; k < bases; ++k) {
      const int branch = 4 * node + genome[place + k];
      if (children[branch] == 0) {
        children[branch] = static_cast<int>(children.size() / 4);
        children.resize(children.size() + 4);
      }
      node = children[branch];
    }
  }
  const std::vector<int> errors = numbers<int>(n * bases, 0, 80);
  const auto base = [&](int i) { return errors[i] < 4 ? errors[i] : genome[starts[i / bases] + i % bases]; };
  const Data reads = matrix(tabulated<std::uint8_t>(n * bases, base), bases);
  return {{matrix(as_data(children), 4), reads, zeros<int>(n)}, {n, bases}, {n, 1}};
}

Problem block_sad(double scale) {
  const int w = 176, h = scaled(143, scale, 4), n = w * h / 16 * SAD_SIDE * SAD_SIDE;
  return in_cubes({bytes(w * h), bytes((w + 2 * SAD_REACH) * (h + 2 * SAD_REACH)), zeros<std::uint16_t>(n)}, {n, w},
                  {n, 1}, {64, 1});
}

/// A row's entries lie near the diagonal.
Problem jagged_spmv(double scale) {
  const int n = scaled(60'000, scale);
  const std::vector<int> drawn = numbers<int>(n, 4, 28);
  std::vector<int> order, lengths, diagonals = {0}, columns;
  for (int row = 0; row < n; ++row) order.push_back(row);
  std::ranges::stable_sort(order, std::greater(), [&](int row) { return drawn[row]; });
  for (const int row : order) lengths.push_back(drawn[row]);
  const std::vector<int> offsets = numbers<int>(n + lengths[0], 0, 500);
  for (int k = 0; k < lengths[0]; ++k) {
    for (int row = 0; row < n && lengths[row] > k; ++row) columns.push_back((order[row] + offsets[row + k]) % n);
    diagonals.push_back(static_cast<int>(columns.size()));
  }
  return {{floats(diagonals.back(), -1, 1), as_data(columns), as_data(diagonals), as_data(lengths), as_data(order),
           floats(n), zeros<float>(n)},
          {n},
          {n, 1},
          {},
          1e-6};
}

/// The samples are commonest in the middle.
Problem wide_histogram(double scale) {
  const int n = scaled(150'000, scale), bins = 1 << 18;
  const std::vector<int> drawn = numbers<int>(2 * n, 0, 0.5 * bins);
  return in_cubes({tabulated<int>(n, [&](int i) { return drawn[i] + drawn[n + i]; }), zeros<int>(bins)}, {n},
                  {64 * CUBE, 1}, {CUBE, 1});
}

Problem md5_keys(double scale) {
  const int n = scaled(150'000, scale);
  const auto sine = [](int k) { return std::abs(std::sin(k + 1)) * 0x1p32; };
  return {{tabulated<std::uint32_t>(64, sine), zeros<std::uint32_t>(n)}, {n}, {n, 1}};
}

Problem arrhenius(double scale) {
  const int n = scaled(50'000, scale);
  const std::vector<float> drawn = numbers<float>(3 * REACTIONS, 0, 1);
  const auto term = [&](int i) { return drawn[i] * (i % 3 == 0 ? 2 : i % 3 == 1 ? 0.3 : 3000); };
  return in_cubes({floats(n, 800, 2500), tabulated<float>(3 * REACTIONS, term), zeros<float>(REACTIONS * n)}, {n},
                  {n, 1}, {128, 1}, 4e-6);
}

Problem triad(double scale) {
  const int n = scaled(620'000, scale);
  return {
      {in_fours(floats(4 * n)), in_fours(floats(4 * n, -1, 1)), in_fours(zeros<float>(4 * n))}, {n}, {n, 1}, {}, 1e-6};
}

Problem walsh_pass(double scale) {
  const int stride = 2048, n = scaled(900'000, scale, stride);
  return in_cubes({floats(4 * n, -1, 1), zeros<float>(4 * n)}, {n, stride}, {n, 1}, {CUBE, 1}, 1e-6);
}

Problem box_rows(double scale) {
  const int w = 1280, h = scaled(1000, scale), radius = 14;
  return in_cubes({floats(w * h), zeros<float>(w * h)}, {h, w, radius}, {h, 1}, {64, 1}, 2e-6);
}

Problem ocean(double scale) {
  const int w = 512, h = scaled(800, scale) + 1;
  return in_cubes({in_pairs(floats(2 * w * h, -1, 1)), in_pairs(zeros<float>(2 * w * h))}, {w, h}, {w, h}, {16, 16},
                  1e-5);
}

Problem inverse_normal(double scale) {
  const int n = scaled(600'000, scale);
  return in_cubes({floats(n, 1e-6, 1 - 1e-6), zeros<float>(n)}, {n}, {128 * 128, 1}, {128, 1}, 4e-6);
}

Problem optical_flow(double scale) {
  const int w = 960, h = scaled(1000, scale) + 1, n = w * h;
  const Data ix = floats(n, -1, 1), iy = floats(n, -0.9, 0.9), it = floats(n, -0.5, 0.5);
  return {{ix, iy, it, floats(2 * n, -2, 2), zeros<float>(2 * n)}, {w, h}, {w, h}, {}, 1e-6};
}

/// Near the set, rounding decides when a point escapes.
Problem julia(double scale) {
  const int w = scaled(620, std::sqrt(scale), 32), h = w * 9 / 16;
  return in_cubes({matrix(zeros<int>(w * h), w)}, {w, h}, {w, h}, {16, 16}, 0, 5e-3);
}

Problem acoustic(double scale) {
  const int side = 134, depth = scaled(56, scale) + 6, n = side * side * depth;
  const Data now = floats(n, -1, 1), before = floats(n), speeds = floats(n, 0.05, 0.1);
  return {{now, before, speeds, zeros<float>(n)}, {side, depth}, {side, side * depth}, {}, 1e-6};
}

Problem cell_noise(double scale) {
  const int w = 800, h = scaled(500, scale) + 1;
  return {{zeros<float>(w * h)}, {w, h}, {w, h}, {}, 2e-6};
}

}  // namespace wide::problems
