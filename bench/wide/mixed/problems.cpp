// The problems of the kernels of this folder without barriers. A result in integers must be exact.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "../constants.h"
#include "../data.hpp"
#include "constants.h"

namespace wide::problems {

Problem rank_two(double scale) {
  const int n = scaled(1500, std::sqrt(scale));
  return {{matrix(doubles(n * n), n), doubles(2 * n, -1, 1), doubles(2 * n, -1, 2), matrix(zeros<double>(n * n), n)},
          {n},
          {n, n},
          {},
          1e-14};
}

Problem coulomb(double scale) {
  const int w = 192, h = scaled(160, scale) + 1, count = 300;
  const std::vector<float> drawn = numbers<float>(4 * count, 0, 1);
  const auto atom = [&](int i) {
    return i % 4 == 3 ? 2 * drawn[i] - 1 : i % 4 == 2 ? 1 + 20 * drawn[i] : 90 * drawn[i];
  };
  return {{in_fours(tabulated<float>(4 * count, atom)), zeros<float>(w * h)}, {count, w, h}, {w, h}, {}, rounding};
}

/// The flow is a lattice of whirls.
Problem advect(double scale) {
  const int w = 1024, h = scaled(768, scale) + 1;
  const auto velocity = [=](int i) {
    const int column = i / 2 % w, row = i / 2 / w;
    const double x = 0.02 * column + 1, y = 0.02 * row + 1;
    return i % 2 == 0 ? 9 * std::sin(x) * std::cos(y) : -9 * std::cos(x) * std::sin(y);
  };
  return {{in_pairs(tabulated<float>(2 * w * h, velocity)), matrix(floats(w * h), w), matrix(zeros<float>(w * h), w)},
          {w, h},
          {w, h},
          {},
          rounding};
}

Problem prolong(double scale) {
  const int w = 2049, h = scaled(1022, scale, 2) + 1;
  return {{matrix(doubles((w / 2 + 1) * (h / 2 + 1), -1, 1), w / 2 + 1), matrix(doubles(w * h), w),
           matrix(zeros<double>(w * h), w)},
          {w, h},
          {w, h},
          {},
          1e-14};
}

Problem weno(double scale) {
  const int n = scaled(800'000, scale);
  return {{doubles(n + 4), zeros<double>(n)}, {n}, {n, 1}, {}, 1e-13};
}

Problem gray_scott(double scale) {
  const int w = 1280, h = scaled(1024, scale) + 1;
  return {{floats(w * h), floats(w * h, 0, 0.5), zeros<float>(2 * w * h)}, {w, h}, {w, h}, {}, 2e-6};
}

Problem cloth(double scale) {
  const int w = 512, h = scaled(384, scale) + 1;
  const auto shaken = [=](double reach) {
    const std::vector<float> drawn = numbers<float>(4 * w * h, -reach, reach);
    return in_fours(tabulated<float>(4 * w * h, [&](int i) {
      const int rest[] = {i / 4 % w, i / 4 / w, 0};
      return i % 4 == 3 ? 0 : static_cast<float>(rest[i % 4]) + drawn[i];
    }));
  };
  return {{shaken(0.3), shaken(0.2), in_fours(zeros<float>(4 * w * h))}, {w, h}, {w, h}, {}, 1e-6};
}

Problem boris(double scale) {
  const int n = scaled(300'000, scale), side = 129;
  const std::vector<float> drawn = numbers<float>(4 * n, 0, 1);
  return {{tabulated<float>(4 * n, [&](int i) { return i < 2 * n ? (side - 1) * drawn[i] : drawn[i] - 0.5f; }),
           floats(3 * side * side, -2, 2), zeros<float>(4 * n)},
          {n, side},
          {n, 1},
          {},
          1e-6};
}

/// The time is too short for chaos to magnify the rounding much.
Problem lorenz(double scale) {
  const int n = scaled(30'000, scale, 32), steps = 50;
  return {{floats(3 * n, -15, 25), zeros<float>(3 * n)}, {n, steps}, {n, 1}, {}, rounding};
}

/// Rounding may decide whether a photon has left.
Problem photons(double scale) {
  const int n = scaled(50'000, scale);
  return {{zeros<float>(n)}, {n}, {n, 1}, {}, rounding, 1e-4};
}

Problem cholesky(double scale) {
  const int n = scaled(60'000, scale, 32);
  return {{dominant<float>(n, FREEDOMS, FREEDOMS), floats(n * FREEDOMS, -1, 1), zeros<float>(n * FREEDOMS)},
          {n},
          {n, 1},
          {},
          rounding};
}

Problem libor(double scale) {
  const int n = scaled(4000, scale, 32), expiry = 16;
  const auto curve = [](int k) { return k < TENORS ? 0.04 + 0.0005 * k : 0.25 - 0.003 * (k - TENORS); };
  return {{tabulated<float>(2 * TENORS, curve), floats(expiry * n, -1.73, 1.73), zeros<float>(n)},
          {n, expiry},
          {n, 1},
          {},
          rounding};
}

Problem drawdown(double scale) {
  const int n = scaled(10'000, scale, 32), days = 252;
  return {{matrix(floats(n * days, -0.04, 0.04), days), zeros<float>(n)}, {n, days}, {n, 1}, {}, rounding};
}

/// A result that lies half-way between two halves may round to either.
Problem swiglu(double scale) {
  const int n = 5632, rows = scaled(256, scale) + 1;
  return {{matrix(halves(2 * rows * n, -3, 3), 2 * n), matrix(halves(rows * n, 0, 0), n)},
          {n, rows},
          {n, rows},
          {},
          0x1p-10};
}

Problem quantise(double scale) {
  const int channels = 192, n = scaled(28 * 28 * 32, scale) * channels;
  return {{floats(n, -3, 5), floats(channels, 20, 40), integers(channels, 128), zeros<std::uint8_t>(n)},
          {channels, n},
          {n, 1}};
}

Problem depthwise(double scale) {
  const int channels = 144, w = 112, h = scaled(111, scale), n = channels * w * h;
  return {{floats(n, 0, 3), floats(9 * channels, -0.6, 1), zeros<float>(n)}, {channels, w, h}, {n, 1}, {}, rounding};
}

/// Some boxes overhang the map.
Problem roi_align(double scale) {
  const int count = scaled(63, scale), channels = 64, side = 50, n = count * channels * POOLED * POOLED;
  const std::vector<float> drawn = numbers<float>(4 * count, 0, 1);
  return {{floats(channels * side * side),
           tabulated<float>(4 * count, [&](int i) { return i % 4 < 2 ? 40 * drawn[i] - 2 : 4 + 20 * drawn[i]; }),
           zeros<float>(n)},
          {channels, side, n},
          {n, 1},
          {},
          rounding};
}

Problem pixel_shuffle(double scale) {
  const int w = 640, h = scaled(359, scale), n = 12 * w * h;
  return {{floats(n), zeros<float>(n)}, {w, h, n}, {n, 1}};
}

Problem decode_boxes(double scale) {
  const int side = 40, classes = 80, n = scaled(7, scale) * 3 * side * side;
  return {{matrix(floats(n * (5 + classes), -4, 2), 5 + classes), floats(6, 1, 8), matrix(zeros<float>(6 * n), 6)},
          {side, classes, n},
          {n, 1},
          {},
          2e-6};
}

/// A label beyond the classes is the background.
Problem focal_loss(double scale) {
  const int classes = 80, anchors = scaled(12'000, scale), n = anchors * classes;
  return {{floats(n, -6, 3), integers(anchors, 3 * classes), zeros<float>(n)}, {classes, n}, {n, 1}, {}, rounding};
}

/// A middle round: half of the nodes have a colour.
Problem colour_graph(double scale) {
  const int n = scaled(200'000, scale);
  const auto [starts, neighbours] = graph(n);
  const std::vector<int> drawn = numbers<int>(n, 0, 12);
  return {{starts, neighbours, integers(n, 1 << 24),
           tabulated<int>(n, [&](int i) { return std::max(drawn[i] - 5, 0); }), zeros<int>(n)},
          {n},
          {n, 1}};
}

Problem random_walks(double scale) {
  const int n = scaled(20'000, scale, 32), length = 40;
  const auto [starts, neighbours] = graph(n);
  return {{starts, neighbours, matrix(zeros<int>(n * length), length)}, {n, length}, {n, 1}};
}

Problem count_kmers(double scale) {
  const int n = scaled(150'000, scale, 32);
  return {{as_data(numbers<std::uint8_t>(n + KMER - 1, 0, 4.01)), zeros<int>(1 << 2 * KMER)}, {n}, {n, 1}};
}

/// Most prices have two decimals, one in ten is negative, and one in fifty is missing.
Problem parse_prices(double scale) {
  const int n = scaled(250'000, scale);
  const std::vector<double> sizes = numbers<double>(n, 0, 5);
  const std::vector<int> kinds = numbers<int>(n, 0, 1'000'000);
  std::string text;
  std::vector<int> starts = {0};
  for (int i = 0; i < n; ++i) {
    const int kind = kinds[i] % 100, decimals = kinds[i] / 100 % 10 < 4 ? kinds[i] / 100 % 10 : 2;
    if (kind < 10) text += '-';
    text += kind < 98 ? std::to_string(static_cast<int>(std::pow(10, sizes[i]))) : "n/a";
    if (decimals > 0) text += '.' + std::to_string(1000 + kinds[i] / 1000).substr(1, decimals);
    starts.push_back(static_cast<int>(text.size()));
  }
  text += "    ";
  return {{as_data(std::vector<std::uint8_t>(text.begin(), text.end())), as_data(starts), zeros<int>(n)}, {n}, {n, 1}};
}

Problem calendar(double scale) {
  const int n = scaled(2'000'000, scale);
  return {{integers(n, 2'000'000'000), zeros<int>(n)}, {n}, {n, 1}};
}

/// The table holds the fractions of the cube roots and the square roots of the first primes.
Problem sha256(double scale) {
  const int n = scaled(40'000, scale, 32);
  std::vector<int> primes;
  for (int k = 2; primes.size() < 64; ++k) {
    if (std::ranges::all_of(primes, [k](int prime) { return k % prime != 0; })) primes.push_back(k);
  }
  const auto fraction = [&](int k) {
    return std::fmod(k < 64 ? std::cbrt(primes[k]) : std::sqrt(primes[k - 64]), 1) * 0x1p32;
  };
  return {{bytes(64 * n), tabulated<std::uint32_t>(72, fraction), zeros<int>(8 * n)}, {n}, {n, 1}};
}

Problem tanimoto(double scale) {
  const int n = scaled(150'000, scale);
  return {{bytes(8 * PRINT_WORDS * n), bytes(8 * PRINT_WORDS), zeros<float>(n)}, {n}, {n, 1}, {}, 1e-6};
}

Problem motif_scan(double scale) {
  const int n = scaled(500'000, scale, 32), length = 15;
  return {{bytes(n + length - 1, 4), matrix(floats(4 * length, -2, 1.5), 4), zeros<float>(n)},
          {n, length},
          {n, 1},
          {},
          rounding};
}

/// The shape is a disc.
Problem erode(double scale) {
  const int w = 1920, h = scaled(1080, scale) + 1, radius = 2, side = 2 * radius + 1;
  const auto is_inside = [=](int i) {
    const int dx = i % side - radius, dy = i / side - radius;
    return dx * dx + dy * dy <= radius * (radius + 1);
  };
  return {{matrix(bytes(w * h), w), matrix(tabulated<std::uint8_t>(side * side, is_inside), side),
           matrix(zeros<std::uint8_t>(w * h), w)},
          {w, h, radius},
          {w, h}};
}

/// One pixel in sixteen is grey.
Problem to_hsv(double scale) {
  const int n = scaled(1600 * 900, scale);
  const std::vector<int> drawn = numbers<int>(n, 0, 1 << 24);
  return {{tabulated<int>(n, [&](int i) { return drawn[i] % 16 == 0 ? (drawn[i] >> 16) * 0x10101 : drawn[i]; }),
           zeros<float>(3 * n)},
          {n},
          {n, 1},
          {},
          1e-6};
}

/// Patches of texture lie among flat ones.
Problem thin_edges(double scale) {
  const int w = 1920, h = scaled(1080, scale) + 2;
  std::vector<float> gx = numbers<float>(w * h, -1, 1), gy = numbers<float>(w * h, -1.01, 1.01);
  for (int i = 0; i < w * h; ++i) {
    if ((i % w / 50 + i / w / 30) % 3 != 0) gx[i] *= 0.1f, gy[i] *= 0.1f;
  }
  return {{as_data(gx), as_data(gy), tabulated<float>(w * h, [&](int i) { return std::hypot(gx[i], gy[i]); }),
           zeros<std::uint8_t>(w * h)},
          {w, h},
          {w, h}};
}

/// The colours drift, with some noise, and a few are out of range.
Problem grade(double scale) {
  const int n = scaled(800 * 600, scale, 32), side = 33;
  const std::vector<float> noise = numbers<float>(4 * n, -0.05, 0.05);
  const auto channel = [&](int i) { return 0.5 + 0.48 * std::sin(0.0007 * (1 + i % 4 * 0.37) * i) + noise[i]; };
  return {{in_fours(tabulated<float>(4 * n, channel)), in_fours(floats(4 * side * side * side)),
           in_fours(zeros<float>(4 * n))},
          {side, n},
          {n, 1},
          {},
          rounding};
}

Problem back_project(double scale) {
  const int side = scaled(191, std::sqrt(scale)), count = 90, bins = 3 * side / 2 + 4;
  const auto direction = [=](int i) {
    const int view = i / 2;
    return std::cos(TWO_PI * (0.5 * view / count - 0.25 * (i % 2)));
  };
  return {
      {matrix(floats(count * bins), bins), in_pairs(tabulated<float>(2 * count, direction)), zeros<float>(side * side)},
      {side, count, bins},
      {side, side},
      {},
      rounding};
}

Problem binarise(double scale) {
  const int w = 1700, h = scaled(2200, scale) + 1, radius = 15, pitch = w + 1;
  const std::vector<std::uint8_t> pixels = numbers<std::uint8_t>(w * h, 0, 256);
  std::vector<int> sums(pitch * (h + 1));
  for (int y = 0; y < h; ++y) {
    for (int x = 0, row = 0; x < w; ++x) {
      row += pixels[y * w + x];
      sums[(y + 1) * pitch + x + 1] = sums[y * pitch + x + 1] + row;
    }
  }
  return {{matrix(as_data(pixels), w), matrix(as_data(sums), pitch), matrix(zeros<std::uint8_t>(w * h), w)},
          {w, h, radius},
          {w, h}};
}

/// Small codes are the commoner, so that the level wanders. Each step is a tenth more than the last.
Problem adpcm(double scale) {
  const int n = scaled(3000, scale, 32), count = n * BLOCK_BYTES;
  const std::vector<double> drawn = numbers<double>(2 * count, -1, 1);
  const auto code = [&](int i) { return (drawn[i] < 0 ? 8 : 0) + static_cast<int>(7.99 * std::pow(drawn[i], 4)); };
  return {{tabulated<std::uint8_t>(count, [&](int i) { return code(2 * i) + 16 * code(2 * i + 1); }),
           integers(n, LAST_LEVEL + 1), tabulated<int>(LAST_LEVEL + 1, [](int k) { return 7.4 * std::pow(1.1, k); }),
           zeros<std::int16_t>(2 * count)},
          {n},
          {n, 1}};
}

Problem demodulate(double scale) {
  const int n = scaled(1'200'000, scale);
  std::vector<double> phases = numbers<double>(n + 1, -2.5, 2.5);
  std::partial_sum(phases.begin(), phases.end(), phases.begin());
  const auto part = [&](int i) { return 2000 * (i % 2 == 0 ? std::cos(phases[i / 2]) : std::sin(phases[i / 2])); };
  return {{tabulated<std::int16_t>(2 * n + 2, part), zeros<float>(n)}, {n}, {n, 1}, {}, rounding};
}

Problem compress_bc1(double scale) {
  const int w = 512, h = scaled(255, scale) + 1;
  return {{matrix(integers(16 * w * h, 1 << 24), 4 * w), zeros<int>(2 * w * h)}, {w, h}, {w, h}};
}

/// The corners lie within 6 pixels of a centre, and half of the triangles face away.
Problem rasterise(double scale) {
  const int n = scaled(40'000, scale), w = 640, h = 480;
  const std::vector<int> centres = numbers<int>(n, 0, w * h), drawn = numbers<int>(9 * n, 0, 1 << 16);
  const auto number = [&](int i) {
    return i % 3 == 2 ? drawn[i] : (i % 3 == 0 ? centres[i / 9] % w : centres[i / 9] / w) + drawn[i] % 13 - 6;
  };
  return {{matrix(tabulated<int>(9 * n, number), 9), matrix(zeros<int>(w * h), w)}, {n, w, h}, {n, 1}};
}

/// All the numbers are short binary fractions, so that nothing is rounded.
Problem frustum_cull(double scale) {
  const int n = scaled(800'000, scale, 32);
  const std::vector<int> drawn = numbers<int>(6 * n, 0, 1600);
  const std::vector<float> planes = {0.75,  0.125,  0.625, 20, -0.75, 0.125, 0.625, 20, 0.125, 0.875,  0.5, 15,
                                     0.125, -0.875, 0.5,   15, 0,     0.125, 1,     30, 0,     -0.125, -1,  90};
  return {{tabulated<float>(6 * n, [&](int i) { return (i % 6 < 3 ? drawn[i] - 800 : drawn[i] % 40) / 8.0; }),
           in_fours(as_data(planes)), zeros<std::uint8_t>(n)},
          {n},
          {n, 1}};
}

/// The camera is turned a little, and sees a wavy wall with holes in the middle of the volume. Rounding may decide a
/// voxel's pixel.
Problem fuse_depth(double scale) {
  const int side = scaled(127, std::cbrt(scale)), slices = side * 3 / 4, n = side * side * slices;
  const double voxel = 2.0 / side, focus = 525, cosine = std::cos(0.2), sine = std::sin(0.2);
  const double across[] = {cosine * voxel, 0, -sine * voxel, -0.83}, down[] = {0, voxel, 0, -1.01},
               ahead[] = {sine * voxel, 0, cosine * voxel, 1.1};
  const auto camera = [&](int k) {
    return k < 4   ? focus * across[k] + 0.5 * DEPTH_WIDTH * ahead[k]
           : k < 8 ? focus * down[k - 4] + 0.4993 * DEPTH_HEIGHT * ahead[k - 4]
                   : ahead[k - 8];
  };
  const auto depth = [](int i) {
    const int column = i % DEPTH_WIDTH, row = i / DEPTH_WIDTH;
    return i % 37 == 0 ? 0 : 2.1 + 0.3 * std::sin(0.02 * column) * std::cos(0.03 * row);
  };
  return {{matrix(tabulated<float>(DEPTH_WIDTH * DEPTH_HEIGHT, depth), DEPTH_WIDTH), tabulated<float>(12, camera),
           floats(n, -1, 1), floats(n, 1, 20), zeros<float>(n)},
          {side, slices},
          {side, side},
          {},
          rounding,
          1e-4};
}

}  // namespace wide::problems
