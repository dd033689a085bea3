// The problems of the kernels of this folder without barriers. A result in integers must be exact.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "../data.hpp"
#include "constants.h"

namespace wide::problems {

using std::numbers::pi;

/// No place is near the target's antipode, where the formula magnifies rounding.
Problem great_circle(double scale) {
  const int n = scaled(250'000, scale);
  std::vector<double> places = numbers<double>(2 * n, -1, 1);
  for (int i = 0; i < n; ++i) places[2 * i + 1] *= 2;
  return {{as_data(places), as_data(std::vector{0.84, 0.2}), zeros<double>(n)}, {n}, {n, 1}, {}, 1e-14};
}

Problem outline_score(double scale) {
  const int w = 640, h = scaled(240, scale), padded = (w + 2 * CIRCLE_MARGIN) * (h + 2 * CIRCLE_MARGIN);
  const auto normal = [](int i) {
    const int point = i / 2;
    return i % 2 == 0 ? std::cos(2 * pi * point / CIRCLE_POINTS) : std::sin(2 * pi * point / CIRCLE_POINTS);
  };
  const auto offset = [&](int i) {
    const int radius = CIRCLE_MARGIN - i / (2 * CIRCLE_POINTS);
    return std::lround(radius * normal(i));
  };
  return {{floats(padded, -1, 1), floats(padded, -0.9, 0.9), tabulated<int>(2 * CIRCLES * CIRCLE_POINTS, offset),
           tabulated<float>(2 * CIRCLE_POINTS, normal), zeros<float>(w * h)},
          {w, h},
          {w, h},
          {},
          rounding};
}

/// The middle diagonal. The table is noise, so that any split may be the best.
Problem matrix_chain(double scale) {
  const int n = scaled(3000, std::sqrt(scale)), span = n / 2;
  return {{matrix(integers(n * n, 1'000'000), n), as_data(numbers<int>(n + 1, 10, 50)), zeros<int>(n - span)},
          {span, n},
          {n - span, 1}};
}

/// The samples lie on spokes through the centre, where some hundreds add up in any order.
Problem gridding(double scale) {
  const int side = 256, spokes = scaled(200, scale), n = spokes * side;
  std::vector<float> samples = numbers<float>(3 * n, -1, 1);
  for (int i = 0; i < n; ++i) {
    const int spoke = i / side;
    const double middle = (side - 1) / 2.0, along = i % side - middle, angle = pi * spoke / spokes;
    samples[3 * i] = static_cast<float>(middle + along * std::cos(angle));
    samples[3 * i + 1] = static_cast<float>(middle + along * std::sin(angle));
  }
  return {{as_data(samples), zeros<float>(side * side)}, {n, side}, {n, 1}, {}, rounding};
}

Problem chacha(double scale) {
  const int n = scaled(100'000, scale);
  return {{bytes(64), bytes(64 * n), zeros<int>(16 * n)}, {n}, {n, 1}};
}

/// Where rounding decides a count, two results may lie in neighbouring intervals, each up to 2^-39 of the value wide.
Problem bisection(double scale) {
  const int n = scaled(447, std::sqrt(scale));
  std::vector<double> beside = numbers<double>(n, 0.5, 1);
  beside[0] = 0;
  return {{doubles(n, -2, 2), as_data(beside), zeros<double>(n)}, {n}, {n, 1}, {}, std::ldexp(2, 1 - PRECISION_BITS)};
}

/// Clouds that thin out towards the faces. A position is a sum of some hundred steps, and the density's slope magnifies
/// its rounding. That also decides the last step of a few rays.
Problem volume_render(double scale) {
  const int w = scaled(100, std::sqrt(scale)), h = scaled(80, std::sqrt(scale)), side = 96;
  std::vector<double> fade, wave;
  for (int k = 0; k < side; ++k) {
    fade.push_back(std::min(1.0, 2 * std::sin(pi * k / side)));
    wave.push_back(std::sin(k / 5.0));
  }
  const auto density = [&](int i) {
    const int x = i % side, y = i / side % side, z = i / side / side;
    return 250 * fade[x] * fade[y] * fade[z] * std::abs(wave[x] * wave[y] * wave[z]);
  };
  return {{tabulated<std::uint8_t>(side * side * side, density), zeros<float>(w * h)},
          {w, h, side},
          {w, h},
          {},
          1e-4,
          1e-3};
}

Problem conv_layer(double scale) {
  const int side = 56, channels = 32, filters = scaled(46, scale) + 1;
  return {{floats(channels * side * side), floats(filters * channels * 9, -1, 1), floats(filters, 0, 4),
           zeros<float>(filters * side * side)},
          {side, channels, filters},
          {side, filters * side},
          {},
          rounding};
}

Problem max_pool(double scale) {
  const int side = 56, planes = scaled(511, scale), n = planes * side * side;
  return {{floats(4 * n, -1, 1), zeros<float>(n)}, {side, planes}, {side, planes * side}};
}

/// Each result is a few operations on numbers below 1.
Problem adam(double scale) {
  const int n = scaled(2'000'000, scale);
  return {{floats(n, -1, 1), floats(n, -0.5, 0.5), floats(n, -0.2, 0.2), floats(n, 0.01, 0.2), zeros<float>(3 * n)},
          {n},
          {n, 1},
          {},
          1e-6};
}

/// A result that lies half-way between two halves may round to either.
Problem rotary(double scale) {
  const int heads = 32, tokens = scaled(2047, scale), n = tokens * heads * 2 * HEAD_PAIRS;
  const auto angle = [](int i) {
    const int token = i / HEAD_PAIRS;
    return token * std::pow(10'000, -1.0 * (i % HEAD_PAIRS) / HEAD_PAIRS);
  };
  return {{halves(n, -1, 1), tabulated<float>(tokens * HEAD_PAIRS, [&](int i) { return std::cos(angle(i)); }),
           tabulated<float>(tokens * HEAD_PAIRS, [&](int i) { return std::sin(angle(i)); }), halves(n, 0, 0)},
          {heads, tokens},
          {heads * HEAD_PAIRS, tokens},
          {},
          0x1p-10};
}

Problem top_k(double scale) {
  const int rows = scaled(4000, scale), n = 1000;
  return {{matrix(floats(rows * n), n), matrix(zeros<int>(rows * KEPT), KEPT)}, {rows, n}, {rows, 1}};
}

Problem median(double scale) {
  const int w = 6000, h = scaled(4000, scale) + 2;
  return {{bytes(w * h), zeros<std::uint8_t>(w * h)}, {w, h}, {w, h}};
}

Problem demosaic(double scale) {
  const int w = 2560, h = scaled(1440, scale) + 2;
  return {{matrix(as_data(numbers<std::uint16_t>(w * h, 0, 65536)), w), matrix(zeros<std::uint16_t>(3 * w * h), 3 * w)},
          {w, h},
          {w, h}};
}

/// One pixel in a hundred is on an edge. The sines have ten bits, so that no distance is rounded.
Problem hough(double scale) {
  const int w = scaled(640, std::sqrt(scale)), h = scaled(480, std::sqrt(scale));
  const std::vector<int> drawn = numbers<int>(w * h, 0, 100);
  return {{tabulated<std::uint8_t>(w * h, [&](int i) { return drawn[i] == 0; }),
           tabulated<float>(ANGLES, [](int k) { return std::round(1024 * std::cos(pi * k / ANGLES)) / 1024; }),
           tabulated<float>(ANGLES, [](int k) { return std::round(1024 * std::sin(pi * k / ANGLES)) / 1024; }),
           zeros<int>(ANGLES * 2 * (w + h))},
          {w, h},
          {w, h}};
}

Problem resample(double scale) {
  const int n = scaled(720'000, scale, RATE_OUT), taps = 32;
  return {{floats(n / RATE_OUT * RATE_IN + taps, -1, 1), floats(RATE_OUT * taps, -0.2, 0.2), zeros<float>(n)},
          {n, taps},
          {n, 1},
          {},
          rounding};
}

/// Vertices that follow each other mostly hang on the same few bones.
Problem skinning(double scale) {
  const int n = scaled(600'000, scale), bones = 64;
  const std::vector<int> drawn = numbers<int>(4 * n, 0, 6);
  return {{in_fours(floats(4 * n, -1, 1)), in_fours(floats(4 * n, 0, 0.5)),
           tabulated<std::uint8_t>(4 * n, [&](int i) { return (i / 1000 + drawn[i]) % bones; }),
           in_fours(floats(16 * bones, -1, 1)), in_fours(zeros<float>(4 * n))},
          {n},
          {n, 1},
          {},
          rounding};
}

/// The table is half full, and has half of the keys that are sought.
Problem hash_probe(double scale) {
  const int n = scaled(400'000, scale), bits = 17, slots = 1 << bits;
  const std::vector<int> low = numbers<int>(slots, 1, 1 << 24);
  const auto key = [&](int k) { return static_cast<std::uint64_t>(k) << 32 | static_cast<std::uint64_t>(low[k]); };
  std::vector<std::uint64_t> table(slots);
  std::vector<int> values(slots);
  for (int k = 0; k < slots / 2; ++k) {
    std::uint64_t slot = key(k) * GOLDEN_RATIO >> (64 - bits);
    while (table[slot] != 0) slot = (slot + 1) % slots;
    table[slot] = key(k);
    values[slot] = k;
  }
  const std::vector<int> sought = numbers<int>(n, 0, slots);
  return {{as_data(table), as_data(values), tabulated<std::uint64_t>(n, [&](int i) { return key(sought[i]); }),
           zeros<int>(n)},
          {n, bits},
          {n, 1}};
}

}  // namespace wide::problems
