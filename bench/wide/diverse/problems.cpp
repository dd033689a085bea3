// The problems of the kernels of kernels.hpp. A result in integers must be exact, but for rounded colours.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>

#include "../constants.h"
#include "../data.hpp"
#include "constants.h"

namespace wide::problems {
namespace {

using std::numbers::pi;

/// Waves with some noise, in bytes.
Data wavy_picture(int w, int h) {
  const std::vector<float> noise = numbers<float>(w * h, -12, 12);
  return tabulated<std::uint8_t>(w * h, [&](int i) {
    const int x = i % w, y = i / w;
    return 128 + 60 * std::sin(0.09 * x + 0.05 * y) + 50 * std::sin(0.04 * x - 0.13 * y) + noise[i];
  });
}

/// Appends every board that has `rows` more queens.
void place_queens(std::vector<int>& boards, int side, int rows, int taken, int left, int right) {
  if (rows == 0) {
    boards.insert(boards.end(), {taken, left, right});
    return;
  }
  for (int bit = 1; bit < 1 << side; bit *= 2) {
    if (((taken | left | right) & bit) == 0)
      place_queens(boards, side, rows - 1, taken | bit, (left | bit) << 1, (right | bit) >> 1);
  }
}

}  // namespace

Problem fold_columns(double scale) {
  const int side = 56, taps = 3, n = scaled(383, scale) * side * side;
  return {{floats(n * taps * taps, -1, 1), zeros<float>(n)}, {n, side, taps}, {n, 1}, {}, 5e-7};
}

Problem winograd_input(double scale) {
  const int across = 28, pitch = 2 * across + 2, planes = scaled(599, scale), n = planes * across * across;
  return {{floats(planes * pitch * pitch, -1, 1), zeros<float>(16 * n)}, {n, across}, {n, 1}, {}, 3e-7};
}

/// A few words are common. The gradients have few digits, so that the order of the sums does not matter.
Problem embedding_gradient(double scale) {
  const int tokens = scaled(12'000, scale), features = 512, words = scaled(8000, scale);
  const std::vector<double> drawn = numbers<double>(tokens, 0, 1);
  return {{tabulated<int>(tokens, [&](int i) { return std::pow(words, drawn[i]) - 1; }),
           matrix(multiples(tokens * features, -1, 1, 0x1p-10), features),
           matrix(zeros<float>(words * features), features)},
          {features, tokens},
          {features, tokens}};
}

Problem upsample_add(double scale) {
  const int w = 160, h = 100 * scaled(639, scale);
  return {{matrix(floats(w * h / 4, -1, 1), w / 2), matrix(floats(w * h, -2, 2), w), matrix(zeros<float>(w * h), w)},
          {w, h},
          {w, h}};
}

/// The coordinates have few digits, so that no distance is rounded.
Problem ball_query(double scale) {
  const int n = scaled(6000, scale), count = 1024;
  return {{multiples(3 * count, 0, 1, 0x1p-10), multiples(3 * n, 0, 1, 0x1p-10), zeros<int>(n * BALL_MEMBERS)},
          {n, count},
          {n, 1}};
}

Problem cost_volume(double scale) {
  const int w = 128, h = scaled(55, scale) + 4, channels = 32, rows = COST_SPAN * COST_SPAN * h;
  return {{floats(channels * h * w, -1, 1), floats(channels * h * w, -0.5, 1), zeros<float>(rows * w)},
          {w, h, channels},
          {w, rows},
          {},
          1e-6};
}

/// An episode lasts 50 steps on average.
Problem advantages(double scale) {
  const int n = scaled(16'000, scale), steps = 200;
  const std::vector<int> drawn = numbers<int>(n * steps, 0, 50);
  return {{matrix(floats(n * steps, -1, 1), n), matrix(floats(n * (steps + 1), -2, 2), n),
           matrix(tabulated<std::uint8_t>(n * steps, [&](int i) { return drawn[i] == 0; }), n),
           matrix(zeros<float>(n * steps), n)},
          {n, steps},
          {n, 1},
          {},
          1e-6};
}

Problem join_channels(double scale) {
  const int pixels = scaled(75'000, scale), left = 96, right = 48, n = pixels * (left + right);
  return {{floats(pixels * left, -1, 1), floats(pixels * right, 0, 3), zeros<float>(n)}, {n, left, right}, {n, 1}};
}

Problem mish(double scale) {
  const int channels = 128, n = channels * scaled(10'000, scale);
  return {{floats(n, -6, 6), floats(channels, -1, 1), zeros<float>(n)}, {n, channels}, {n, 1}, {}, 1e-6};
}

/// Any matrix takes the same steps as a unitary one.
Problem qubit_gate(double scale) {
  const int qubit = 7, n = scaled(8191, scale) << qubit;
  return {{doubles(4 * n, -1e-3, 1e-3), doubles(8, -0.7, 0.7), zeros<double>(4 * n)}, {n, qubit}, {n, 1}, {}, 1e-15};
}

/// The first material, the fuel, has the most nuclides. Every table reaches from 0 to 1.
Problem cross_sections(double scale) {
  const std::vector<int> starts = {0, 34, 39, 43, 47, 74, 95, 104};
  const int n = scaled(5000, scale), nuclides = starts.back(), width = NUCLIDE_REACTIONS + 1;
  std::vector<double> table = numbers<double>(nuclides * NUCLIDE_POINTS * width, 0.05, 1);
  for (int first = 0; first < nuclides * NUCLIDE_POINTS; first += NUCLIDE_POINTS) {
    const int last = first + NUCLIDE_POINTS - 1;
    table[first * width] = 0;
    for (int point = first + 1; point <= last; ++point) table[point * width] += table[(point - 1) * width];
    for (int point = first; point <= last; ++point) table[point * width] /= table[last * width];
  }
  return {{doubles(n), integers(n, static_cast<int>(starts.size()) - 1), as_data(starts), doubles(nuclides),
           as_data(table), zeros<double>(n * NUCLIDE_REACTIONS)},
          {n},
          {n, 1},
          {},
          2e-15};
}

/// Waves cross the gas, so about half of it is under compression.
Problem shock_viscosity(double scale) {
  const int w = 960, h = scaled(958, scale) + 1;
  const auto wave = [](int columns, int rows, double across, double down) {
    const auto value = [=](int i) {
      const int x = i % columns, y = i / columns;
      return 2 + std::sin(across * x + down * y);
    };
    return matrix(tabulated<double>(columns * rows, value), columns);
  };
  return {{wave(w + 1, h + 1, 0.071, 0.023), wave(w + 1, h + 1, -0.031, 0.057), wave(w + 2, h + 2, 0.043, 0.037),
           matrix(doubles(w * h, 0.5, 1.5), w), matrix(zeros<double>(w * h), w)},
          {w, h},
          {w, h},
          {},
          5e-14};
}

/// A box of cells whose nodes are jostled.
Problem cell_volumes(double scale) {
  const int side = 50, pitch = side + 1, layers = scaled(59, scale), n = side * side * layers;
  const int nodes = pitch * pitch * (layers + 1), around[] = {0, 1, pitch + 1, pitch};
  const std::vector<double> jitter = numbers<double>(3 * nodes, -0.2, 0.2);
  const auto axis = [&](int k, int stride, int length) {
    return tabulated<double>(nodes, [&](int i) {
      const int place = i / stride % length;
      return place + jitter[3 * i + k];
    });
  };
  const auto corner = [&](int i) {
    const int cell = i / 8, k = i % 8;
    return ((cell / (side * side) + k / 4) * pitch + cell / side % side) * pitch + cell % side + around[k % 4];
  };
  return {{axis(0, 1, pitch), axis(1, pitch, pitch), axis(2, pitch * pitch, layers + 1), tabulated<int>(8 * n, corner),
           zeros<double>(n)},
          {n},
          {n, 1},
          {},
          2e-14};
}

/// A smooth field with noise and a few spikes.
Problem lorenzo_codes(double scale) {
  const int w = 3600, h = scaled(1798, scale) + 1;
  const std::vector<float> noise = numbers<float>(w * h, -0.02, 0.02);
  const auto value = [&](int i) {
    const int x = i % w, y = i / w;
    return 5 * std::sin(0.01 * x) * std::cos(0.02 * y) + noise[i] + (i % 1013 == 7 ? 3 : 0);
  };
  return {{matrix(tabulated<float>(w * h, value), w), matrix(zeros<std::uint16_t>(w * h), w)}, {w, h}, {w, h}};
}

/// A delay goes with the inverse square of the frequency.
Problem dedisperse(double scale) {
  const int n = scaled(4000, scale, 256), trials = 48, channels = 256, pitch = n + 6 * trials;
  const auto delay = [](int channel) { return 8 * (std::pow(1 - channel / 1100.0, -2) - 1); };
  return {
      {matrix(bytes(channels * pitch), pitch), tabulated<float>(channels, delay), matrix(zeros<float>(trials * n), n)},
      {n, trials, channels, pitch},
      {n, trials}};
}

/// The times are in order.
Problem chebyshev_series(double scale) {
  const int n = scaled(300'000, scale, 32), pieces = scaled(1000, scale), terms = 14;
  std::vector<double> times = numbers<double>(n, 0, pieces);
  std::ranges::sort(times);
  const std::vector<double> drawn = numbers<double>(pieces * terms, -1, 1);
  return {{as_data(times),
           matrix(tabulated<double>(pieces * terms, [&](int i) { return drawn[i] / (1 + i % terms); }), terms),
           zeros<double>(n)},
          {n, terms},
          {n, 1},
          {},
          3e-15};
}

/// The diagonals of a stencil of seven points.
Problem diagonal_spmv(double scale) {
  const int side = 90, n = side * side * (scaled(88, scale) + 1), count = 7;
  const std::vector<int> offsets = {-side * side, -side, -1, 0, 1, side, side * side};
  return {
      {floats(count * n, -1, 1), as_data(offsets), floats(n, -2, 2), zeros<float>(n)}, {n, count}, {n, 1}, {}, 5e-7};
}

/// Stretches of green screen lie between stretches of any colour. A channel may round to the next level.
Problem chroma_key(double scale) {
  const int n = scaled(2560 * 1440, scale), screen[] = {20, 190, 30, 200};
  const std::vector<int> drawn = numbers<int>(4 * n, 0, 255);
  const auto channel = [&](int i) { return i / 1300 % 2 == 0 ? screen[i % 4] + drawn[i] / 5 : drawn[i]; };
  return {{tabulated<std::uint8_t>(4 * n, channel), bytes(4 * n), zeros<std::uint8_t>(4 * n)}, {n}, {n, 1}, {}, 0.004};
}

/// Ridges, as in a fingerprint.
Problem skeletonise(double scale) {
  const int w = 2500, h = scaled(3000, scale) + 2;
  const auto ridge = [=](int i) {
    const int x = i % w, y = i / w;
    return std::sin(0.5 * x + 9 * std::sin(0.05 * y) + 4 * std::sin(0.021 * x)) > 0.2;
  };
  return {{matrix(tabulated<std::uint8_t>(w * h, ridge), w), matrix(zeros<std::uint8_t>(w * h), w)}, {w, h}, {w, h}};
}

Problem paeth_filter(double scale) {
  const int w = 1920 * PAETH_PIXEL, h = scaled(1079, scale) + 1;
  return {{wavy_picture(w, h), zeros<std::uint8_t>(w * h)}, {w, h}, {w, h}};
}

/// The camera is tilted, and looks across the seam. The panorama is smooth, since a place in it is good to 1e-3 pixels.
Problem panorama_view(double scale) {
  const int w = 800, h = scaled(449, scale) + 1, around = scaled(2047, std::sqrt(scale), 2);
  const double yaw = 2.7, tilt = 0.3, c = std::cos(yaw), s = std::sin(yaw), p = std::cos(tilt), q = std::sin(tilt);
  const double turn[] = {c, s * q, s * p, 0, p, -q, -s, c * q, c * p};
  const auto shade = [=](int i) {
    const int x = i % around, y = i / around;
    return 0.5 + 0.5 * std::sin(2 * pi * 5 * x / around) * std::cos(40.0 * y / around);
  };
  return {{tabulated<float>(around * around / 2, shade), tabulated<float>(9, [&](int i) { return turn[i]; }),
           zeros<float>(w * h)},
          {w, h, around},
          {w, h},
          {},
          5e-6};
}

Problem deinterlace(double scale) {
  const int w = 1920, h = scaled(4319, scale, 2);
  return {{matrix(wavy_picture(w, h / 2), w), matrix(zeros<std::uint8_t>(w * h), w)}, {w, h}, {w, h}};
}

/// The sines and cosines have few digits, so that the turned pattern is exact. It stays within 19 pixels.
Problem brief_descriptors(double scale) {
  const int w = 1280, h = scaled(680, scale) + 39, count = scaled(5000, scale), n = count * BRIEF_WORDS;
  const std::vector<double> drawn = numbers<double>(3 * count, 0, 1);
  std::vector<double> points;
  for (int i = 0; i < count; ++i) {
    const double angle = 2 * pi * drawn[3 * i + 2];
    points.insert(points.end(), {std::floor(19 + drawn[3 * i] * (w - 38)), std::floor(19 + drawn[3 * i + 1] * (h - 38)),
                                 std::round(1024 * std::cos(angle)) / 1024, std::round(1024 * std::sin(angle)) / 1024});
  }
  return {{wavy_picture(w, h), tabulated<float>(4 * count, [&](int i) { return points[i]; }),
           multiples(4 * 32 * BRIEF_WORDS, -13, 14, 1), zeros<int>(n)},
          {n, w},
          {n, 1}};
}

Problem bezier_patches(double scale) {
  const int patches = scaled(7000, scale), n = patches * BEZIER_SIDE * BEZIER_SIDE;
  return {{floats(48 * patches, -5, 5), zeros<float>(3 * n)}, {n}, {n, 1}, {}, 1e-6};
}

/// Triangular filters, which widen with the frequency.
Problem mel_bands(double scale) {
  const int frames = scaled(5000, scale) + 1, bands = 80, bins = 513;
  std::vector<int> edges(bands + 2);
  for (int k = 0; k < bands + 2; ++k) edges[k] = static_cast<int>(44.8 * (std::pow(12.43, k / (bands + 1.0)) - 1));
  const auto weight = [&](int i) {
    const double bin = i % bins, low = edges[i / bins], peak = edges[i / bins + 1], high = edges[i / bins + 2];
    return std::max(0.0, std::min((bin - low) / (peak - low), (high - bin) / (high - peak)));
  };
  return {{matrix(floats(frames * bins, 0, 40), bins), matrix(tabulated<float>(bands * bins, weight), bins),
           as_data(edges), matrix(zeros<float>(frames * bands), bands)},
          {bands, frames, bins},
          {bands, frames},
          {},
          5e-7};
}

/// A rising tone in noise.
Problem goertzel(double scale) {
  const int tones = 64, frames = scaled(4000, scale) + 1, size = 205;
  const std::vector<float> noise = numbers<float>(frames * size, -0.3, 0.3);
  const auto sample = [&](int i) {
    const int frame = i / size;
    return std::sin((0.4 + 2.0 * frame / frames) * (i % size)) + noise[i];
  };
  return {{matrix(tabulated<float>(frames * size, sample), size),
           tabulated<float>(tones, [](int k) { return 2 * std::cos(0.3 + 0.04 * k); }),
           matrix(zeros<float>(frames * tones), tones)},
          {tones, frames, size},
          {tones, frames},
          {},
          5e-6};
}

/// With Hamming's window.
Problem overlap_add(double scale) {
  const int count = scaled(4000, scale), size = 1024, hop = 256, n = (count - 1) * hop + size;
  return {{floats(count * size, -1, 1),
           tabulated<float>(size, [](int t) { return 0.54 - 0.46 * std::cos(2 * pi * t / size); }), zeros<float>(n)},
          {n, count, size, hop},
          {n, 1},
          {},
          5e-7};
}

Problem base64(double scale) {
  const int n = scaled(1'000'000, scale);
  const std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  return {{bytes(3 * n), tabulated<std::uint8_t>(64, [&](int i) { return alphabet[i]; }), zeros<std::uint8_t>(4 * n)},
          {n},
          {n, 1}};
}

Problem crc_packets(double scale) {
  const int n = scaled(15'000, scale, 8), length = 188;
  const auto entry = [](std::uint32_t crc) {
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0xedb88320u;
    return crc;
  };
  return {{bytes(n * length), tabulated<std::uint32_t>(256, entry), zeros<int>(n)}, {n, length}, {n, 1}};
}

/// A third of the nodes are reached.
Problem widest_paths(double scale) {
  const int n = scaled(80'000, scale);
  auto [starts, neighbours] = graph(n);
  const int edges = static_cast<int>(neighbours.bytes.size() / sizeof(int));
  const std::vector<int> drawn = numbers<int>(n, -2000, 1000);
  return {{std::move(starts), std::move(neighbours), as_data(numbers<int>(edges, 1, 1000)),
           tabulated<int>(n, [&](int i) { return std::max(drawn[i], 0); }), zeros<int>(n)},
          {n},
          {n, 1}};
}

Problem min_hash(double scale) {
  const int documents = scaled(1500, scale) + 1, functions = 128;
  std::vector<int> starts = {0};
  for (const int length : numbers<int>(documents, 20, 300)) starts.push_back(starts.back() + length);
  return {{bytes(4 * starts.back()), as_data(starts), bytes(4 * functions), bytes(4 * functions, 255),
           matrix(zeros<int>(documents * functions), functions)},
          {functions, documents},
          {functions, documents}};
}

/// No price is so near to a threshold that rounding could decide.
Problem price_orders(double scale) {
  const int n = scaled(3'000'000, scale);
  return {{multiples(n, 7, 2000, 7), bytes(n, 11), bytes(n, 5), as_data(numbers<int>(n, 10, 40)),
           as_data(numbers<int>(n, 1, 30)), zeros<float>(n)},
          {n},
          {n, 1},
          {},
          3e-7};
}

/// The host places the first four queens. A scale above 1 repeats the boards.
Problem queens(double scale) {
  const int side = 11;
  std::vector<int> boards;
  place_queens(boards, side, 4, 0, 0, 0);
  const int count = static_cast<int>(boards.size()), n = scaled(count / 3 - 1, scale);
  return {{tabulated<int>(3 * n, [&](int i) { return boards[i % count]; }), zeros<int>(n)}, {n, side}, {n, 1}};
}

}  // namespace wide::problems
