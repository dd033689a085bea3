// The problems of the kernels of this folder with barriers. A result in integers must be exact.
#include <algorithm>
#include <cmath>

#include "../constants.h"
#include "../data.hpp"
#include "constants.h"

namespace wide::problems {

/// A full tree, level by level, of the even numbers. A link of a leaf is a record's number.
Problem btree_find(double scale) {
  const int n = scaled(15'000, scale), height = 2, records = FANOUT * FANOUT * FANOUT;
  std::vector<int> keys;
  for (int span = 2 * records; span > 2; span /= FANOUT) {
    for (int first = 0; first < 2 * records; first += span) {
      for (int k = 0; k <= FANOUT; ++k) keys.push_back(first + k * (span / FANOUT));
    }
  }
  const int nodes = static_cast<int>(keys.size()) / (FANOUT + 1);
  return {{as_data(keys), tabulated<int>(nodes * FANOUT, [](int i) { return i + 1; }), integers(n, 2 * records),
           zeros<int>(n)},
          {height, n},
          {n * FANOUT, 1},
          {FANOUT, 1}};
}

/// A result passes through nine levels of two operations.
Problem haar(double scale) {
  const int n = scaled(500'000, scale, 2 * CUBE);
  return {{floats(n, -1, 1), zeros<float>(n)}, {n}, {n / 2, 1}, {CUBE, 1}, 2e-6};
}

/// A result that lies half-way between two halves may round to either.
Problem layer_norm(double scale) {
  const int n = 768, rows = scaled(1024, scale);
  return {{matrix(halves(rows * n, -1, 3), n), floats(n, 0.5, 1.5), floats(n, -0.5, 0.5),
           matrix(halves(rows * n, 0, 0), n)},
          {rows, n},
          {rows * NORM_UNITS, 1},
          {NORM_UNITS, 1},
          0x1p-10};
}

/// The shift lets a few results saturate.
Problem int8_gemm(double scale) {
  const int rows = scaled(196, scale), columns = 250, depth = 360, shift = 11;
  return {{bytes(rows * depth), bytes(depth * columns), as_data(numbers<int>(columns, -20'000, 20'000)),
           zeros<std::int8_t>(rows * columns)},
          {rows, columns, depth, shift},
          {covering(columns, SQUARE), covering(rows, SQUARE)},
          {SQUARE, SQUARE}};
}

Problem bias_gradient(double scale) {
  const int rows = scaled(4096, scale), n = 1000;
  return {{floats(rows * n, -1, 1), zeros<float>(n)},
          {rows, n},
          {covering(n, STRIP_WIDTH), STRIP_ROWS},
          {STRIP_WIDTH, STRIP_ROWS},
          rounding};
}

/// Coordinates are whole numbers below 2048, so that no distance is rounded.
Problem farthest_points(double scale) {
  const int clouds = scaled(7, scale), picks = 64;
  const std::vector<int> drawn = numbers<int>(3 * CLOUD_POINTS * clouds, 0, 2048);
  return {{as_data(std::vector<float>(drawn.begin(), drawn.end())), zeros<int>(clouds * picks)},
          {picks, clouds},
          {clouds * CUBE, 1},
          {CUBE, 1}};
}

Problem filter2d(double scale) {
  const int w = 600, h = scaled(250, scale);
  return {{floats(w * h), floats(MASK_SIDE * MASK_SIDE, -1, 1), zeros<float>(w * h)},
          {w, h},
          {covering(w, SQUARE), covering(h, SQUARE)},
          {SQUARE, SQUARE},
          rounding};
}

/// Faint noise on slow waves, so that a region has few levels and some pass the limit.
Problem equalise(double scale) {
  const int w = 20 * REGION, h = scaled(1000, scale, REGION), limit = 64;
  const std::vector<double> noise = numbers<double>(w * h, -20, 20);
  const auto level = [&](int i) {
    const int x = i % w, y = i / w;
    return 128 + 100 * std::sin(x / 90.0) * std::cos(y / 70.0) + noise[i];
  };
  return {{matrix(tabulated<std::uint8_t>(w * h, level), w), matrix(zeros<std::uint8_t>(w * h), w)},
          {limit, w, h},
          {w / REGION * SQUARE, h / REGION * SQUARE},
          {SQUARE, SQUARE}};
}

/// A tile lists the splats within three deviations. Rounding decides whether a few are too faint or hidden.
Problem splats(double scale) {
  const int w = 8 * SQUARE, h = scaled(40, scale, SQUARE), count = w * h / 6;
  const std::vector<float> drawn = numbers<float>(9 * count, 0, 1);
  std::vector<Splat> all;
  std::vector<float> reaches;
  for (const float* r = drawn.data(); r < drawn.data() + drawn.size(); r += 9) {
    const float across = 1 + 5 * r[2], down = 1 + 5 * r[3], lean = 1.2f * r[4] - 0.6f, gain = 1 / (1 - lean * lean);
    all.push_back({r[0] * w,
                   r[1] * static_cast<float>(h),
                   gain / (across * across),
                   -gain * lean / (across * down),
                   gain / (down * down),
                   r[5],
                   {r[6], r[7], r[8]}});
    reaches.push_back(3 * std::max(across, down) + SQUARE / 2.0f);
  }
  std::vector<int> starts = {0}, listed;
  for (int y = SQUARE / 2; y < h; y += SQUARE) {
    for (int x = SQUARE / 2; x < w; x += SQUARE) {
      for (int k = 0; k < count; ++k) {
        if (std::max(std::abs(double{all[k].x} - x), std::abs(double{all[k].y} - y)) < reaches[k]) listed.push_back(k);
      }
      starts.push_back(static_cast<int>(listed.size()));
    }
  }
  return {{as_data(all), as_data(starts), as_data(listed), zeros<float>(3 * w * h)},
          {w, h},
          {w, h},
          {SQUARE, SQUARE},
          rounding,
          1e-3};
}

Problem element_laplace(double scale) {
  const int bricks = scaled(1000, scale), n = bricks * NODES * NODES * NODES;
  return {{doubles(n, -1, 1), doubles(3 * n, 0.5, 1.5), doubles(NODES * NODES, -2, 2), zeros<double>(n)},
          {bricks},
          {bricks * NODES, NODES},
          {NODES, NODES},
          1e-14};
}

/// Seven years of sales, of which about one in fifty passes.
Problem revenue(double scale) {
  const int n = scaled(1'000'000, scale), cubes = scaled(127, scale);
  return {{as_data(numbers<std::int16_t>(n, 0, 2557)), bytes(n, 11), as_data(numbers<std::uint8_t>(n, 1, 51)),
           integers(n, 10'000'000), zeros<std::int64_t>(cubes)},
          {n, cubes},
          {cubes * CUBE, 1},
          {CUBE, 1}};
}

/// Three rows in ten pass.
Problem compact(double scale) {
  const int each = CUBE * ROWS_EACH, n = scaled(1'000'000, scale, each), limit = 300;
  return {{integers(n, 1000), matrix(zeros<int>(n / each * (each + 1)), each + 1)},
          {limit, n},
          {n / ROWS_EACH, 1},
          {CUBE, 1}};
}

/// The box and the keys are noise. The standard's take the same steps.
Problem aes(double scale) {
  const int blocks = scaled(50'000, scale, 256);
  return {{bytes(256), bytes(16 * (AES_ROUNDS + 1)), bytes(16 * blocks), zeros<int>(4 * blocks)},
          {blocks},
          {blocks, 1},
          {256, 1}};
}

}  // namespace wide::problems
