// The problems of field_kernels.hpp and data_kernels.hpp. A result in integers must be exact, unless it says otherwise.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>

#include "../constants.h"
#include "../data.hpp"
#include "constants.h"

namespace wide::problems {
namespace {

/// Where each of some runs starts, and where the last ends.
std::vector<int> run_starts(int runs, int shortest, int longest) {
  std::vector<int> starts = numbers<int>(runs + 1, shortest, longest + 1);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  return starts;
}

}  // namespace

Problem shallow_water(double scale) {
  const int w = 1000, h = scaled(700, scale) + 2, n = w * h;
  const std::vector<float> drawn = numbers<float>(3 * n, -0.5, 0.5);
  const auto quantity = [&](int i) { return drawn[i] + (i < n ? 2 : 0); };
  return in_cubes({tabulated<float>(3 * n, quantity), zeros<float>(3 * n)}, {w, h}, {w, h}, {16, 16}, 1e-6);
}

Problem red_black(double scale) {
  const int w = 1538, h = scaled(1500, scale) + 3, n = w * h;
  const Data p = matrix(floats(n), w), source = matrix(floats(n, -1, 1), w);
  return {{p, source, matrix(zeros<float>(n), w)}, {1, w, h}, {w - 2, h - 2}, {}, 1e-6};
}

/// The particles are roughly in the order of their rows.
Problem deposit(double scale) {
  const int n = scaled(80'000, scale), side = 257;
  const std::vector<double> drawn = numbers<double>(n, 0, 7.9);
  const Data ys = tabulated<float>(n, [&](int i) { return (side - 9.0) * i / n + drawn[i]; });
  const Data mesh = matrix(zeros<float>(side * side), side);
  return {{floats(n, 0, side - 1.01), ys, floats(n), mesh}, {n, side}, {n, 1}, {}, 1e-6};
}

Problem kepler(double scale) {
  const int n = scaled(40'000, scale, 8);
  return {{doubles(n, 0, TWO_PI), doubles(n, 0, 0.7), zeros<double>(n)}, {n}, {n, 1}, {}, 1e-14};
}

Problem rigid_bodies(double scale) {
  const int n = scaled(220'000, scale);
  return in_cubes({floats(13 * n, -1, 1), zeros<float>(7 * n)}, {n}, {n, 1}, {CUBE, 1}, 1e-6);
}

/// Rounding may move a pixel by a level, or decide whether it is seen.
Problem undistort(double scale) {
  const int w = scaled(1270, std::sqrt(scale), 32), h = w * 9 / 16;
  return {{matrix(bytes(w * h), w), matrix(zeros<std::uint8_t>(w * h), w)}, {w, h}, {w, h}, {}, 1.5 / 255, 2e-5};
}

Problem to_planes(double scale) {
  const int w = 1500, h = scaled(1000, scale) + 1;
  return in_cubes({bytes(3 * w * h), zeros<float>(3 * w * h)}, {w, h}, {w, h}, {32, 8}, 1e-6);
}

Problem census(double scale) {
  const int w = 1242, h = scaled(1100, scale) + 4;
  return in_cubes({bytes(w * h), zeros<std::uint32_t>(w * h)}, {w, h}, {w, h}, {16, 16});
}

Problem lab_colour(double scale) {
  const int n = scaled(250'000, scale, 32);
  const std::vector<float> drawn = numbers<float>(4 * n, 0.01, 1);
  const auto channel = [&](int i) { return drawn[i] * drawn[i] * drawn[i]; };
  return {{in_fours(tabulated<float>(4 * n, channel)), in_fours(zeros<float>(4 * n))}, {n}, {n, 1}, {}, 5e-6};
}

/// Rounding may decide between two centres.
Problem superpixels(double scale) {
  const int w = 800, h = scaled(600, scale, SUPERPIXEL), columns = w / SUPERPIXEL, count = columns * h / SUPERPIXEL;
  const std::vector<float> drawn = numbers<float>(5 * count, 0, 1);
  const Data centres = tabulated<float>(5 * count, [&](int i) {
    const int cell[] = {i / 5 % columns, i / 5 / columns};
    return i % 5 < 2 ? SUPERPIXEL * (cell[i % 5] + 0.25 + 0.5 * drawn[i]) : drawn[i];
  });
  return {{floats(3 * w * h), matrix(centres, 5), zeros<int>(w * h)}, {w, h}, {w, h}, {}, 0, 1e-5};
}

Problem decimate(double scale) {
  const int n = scaled(200'000, scale), taps = 64;
  return in_cubes({floats(DECIMATION * n + taps, -1, 1), floats(taps, -0.1, 0.1), zeros<float>(n)}, {n, taps}, {n, 1},
                  {CUBE, 1}, 1e-6);
}

Problem biquads(double scale) {
  const int channels = 1000, frames = scaled(1200, scale), n = channels * frames;
  const Data terms = tabulated<float>(5 * SECTIONS, [](int i) {
    const int section = i / 5;
    const double radius = 0.6 + 0.08 * section, five[] = {0.2, 0.4, 0.2, -1.2 * radius, radius * radius};
    return five[i % 5];
  });
  return in_cubes({matrix(floats(n, -1, 1), channels), matrix(terms, 5), matrix(zeros<float>(n), channels)},
                  {channels, frames}, {channels, 1}, {64, 1}, 2e-6);
}

/// A delay of hundreds of samples is rounded to some hundred-thousandths of one.
Problem beamform(double scale) {
  const int elements = 64, w = elements * ELEMENT_PITCH, h = std::min(scaled(200, scale) + 1, 900);
  const Data echoes = matrix(floats(elements * ECHO_SAMPLES, -1, 1), ECHO_SAMPLES);
  return {{echoes, matrix(zeros<float>(w * h), w)}, {w, h, elements}, {w, h}, {}, 1e-4};
}

Problem mu_law(double scale) {
  const int n = scaled(4'000'000, scale);
  const std::vector<float> drawn = numbers<float>(n, -1, 1);
  const auto sample = [&](int i) { return 32767 * drawn[i] * drawn[i] * drawn[i]; };
  return {{tabulated<std::int16_t>(n, sample), zeros<std::uint8_t>(n)}, {n}, {n, 1}};
}

Problem gelu_gradient(double scale) {
  const int n = scaled(1'000'000, scale);
  return in_cubes({floats(n, -4, 4), floats(n, -1, 1), zeros<float>(n)}, {n}, {512 * CUBE, 1}, {CUBE, 1}, 8e-6);
}

Problem deconvolve(double scale) {
  const int images = scaled(7, scale), area = UP_SIDE * UP_SIDE, n = images * UP_OUTPUTS * 4 * area;
  const Data weights = floats(UP_INPUTS * UP_OUTPUTS * 16, -1, 1);
  return {{floats(images * UP_INPUTS * area), weights, zeros<float>(n)}, {n}, {n, 1}, {}, 1e-6};
}

Problem local_response(double scale) {
  const int channels = 96, area = 27 * 27, n = scaled(15, scale) * channels * area;
  return in_cubes({floats(n, 0, 10), zeros<float>(n)}, {n, channels, area}, {n, 1}, {CUBE, 1}, 2e-6);
}

Problem cross_entropy(double scale) {
  const int n = scaled(60'000, scale, 32), classes = 10;
  const Data logits = matrix(floats(n * classes, -5, 5), classes);
  return {{logits, integers(n, classes), matrix(zeros<float>(n * classes), classes)}, {n, classes}, {n, 1}, {}, 2e-6};
}

Problem dequantise(double scale) {
  const int n = scaled(1'000'000, scale, QUANTISED_BYTES);
  return {{bytes(n), floats(n / QUANTISED_BYTES, 0.05, 0.2), halves(2 * n, 0, 0)}, {n}, {n, 1}};
}

Problem split_heads(double scale) {
  const int tokens = 197, heads = 12, size = 64, n = scaled(23, scale) * tokens * heads * size;
  return in_cubes({floats(n), floats(heads * size, -1, 1), zeros<float>(n)}, {n, tokens, heads, size}, {n, 1},
                  {CUBE, 1});
}

/// A highlight magnifies the rounding of its angle.
Problem shade(double scale) {
  const int w = 640, h = scaled(360, scale) + 1, n = 4 * w * h;
  const std::vector<float> drawn = numbers<float>(n, -1, 1);
  const Data surfaces = tabulated<float>(n, [&](int i) { return i % 4 < 2 ? drawn[i] : 0.7 + 0.3 * drawn[i]; });
  const std::vector<float> suns = {0, 0.6, 0.8, 3, 0.8, 0, 0.6, 1, -0.6, -0.64, 0.48, 2, -0.96, 0, 0.28, 0.5};
  return in_cubes({in_fours(surfaces), in_fours(floats(n)), in_fours(as_data(suns)), in_fours(zeros<float>(n))}, {w, h},
                  {w, h}, {16, 16}, 1e-4);
}

/// The points are a picture's pixels, which the light sees askew.
Problem soft_shadows(double scale) {
  const int w = 640, h = scaled(480, scale), n = w * h, side = 512;
  const auto askew = [=](double across, double down) {
    return tabulated<float>(n, [=](int i) {
      const int column = i % w, row = i / w;
      return across * column / w + down * row / h;
    });
  };
  const Data map = matrix(floats(side * side), side);
  return {{askew(0.85, 0.15), askew(0.1, 0.9), floats(n, 0.3, 0.7), map, zeros<float>(n)}, {n, side}, {n, 1}, {}, 1e-6};
}

Problem morton(double scale) {
  const int n = scaled(1'000'000, scale, 16);
  return {{matrix(floats(3 * n, -0.01, 1.01), 3), zeros<std::uint32_t>(n)}, {n}, {n, 1}};
}

Problem heston(double scale) {
  const int n = scaled(10'000, scale, 32), steps = 52;
  return in_cubes({zeros<float>(n)}, {n, steps}, {n, 1}, {128, 1}, 4e-6);
}

/// Rounding may decide a default.
Problem loan_losses(double scale) {
  const int n = scaled(5000, scale, 32), count = 300;
  const std::vector<float> drawn = numbers<float>(3 * count, 0, 1);
  const auto field = [&](int i) { return i % 3 == 0 ? 2 + 3 * drawn[i] : i % 3 == 1 ? drawn[i] : 100 * drawn[i]; };
  return {{tabulated<float>(3 * count, field), floats(n, -2, 2), zeros<float>(n)}, {n, count}, {n, 1}, {}, 1e-6, 4e-4};
}

/// Half of the filter's bits are set, as in one that is full.
Problem bloom_probe(double scale) {
  const int n = scaled(400'000, scale), words = 1 << 16;
  return {{bytes(8 * n), bytes(4 * words), zeros<std::uint8_t>(n)}, {n, words}, {n, 1}};
}

/// One string in ten has the word. The text ends with a margin.
Problem like_match(double scale) {
  const int n = scaled(50'000, scale);
  const std::string_view word = "special";
  const std::vector<int> offsets = run_starts(n, 20, 80), chances = numbers<int>(n, 0, 120);
  std::vector<char> text = numbers<char>(offsets.back() + 64, 'a', 'z' + 1);
  for (int row = 0; row < n; ++row) {
    if (chances[row] < 12) std::ranges::copy(word, text.begin() + offsets[row] + chances[row]);
  }
  return in_cubes(
      {as_data(text), as_data(offsets), as_data(std::vector(word.begin(), word.end())), zeros<std::uint8_t>(n)},
      {n, static_cast<int>(word.size())}, {n, 1}, {CUBE, 1});
}

Problem expand_runs(double scale) {
  const int n = scaled(120'000, scale);
  const std::vector<int> starts = run_starts(n, 1, 24);
  return {{as_data(starts), integers(n, 1000), zeros<int>(starts.back())}, {n}, {n, 1}};
}

Problem page_rank(double scale) {
  const int n = scaled(80'000, scale);
  const auto [starts, sources] = graph(n);
  return in_cubes({starts, sources, floats(n, 0, 2.0 / n), as_data(numbers<int>(n, 1, 12)), zeros<float>(n)}, {n},
                  {n, 1}, {CUBE, 1}, 1e-6);
}

/// A node's parent is any earlier one, but one node in five is a root.
Problem find_roots(double scale) {
  const int n = scaled(150'000, scale);
  const std::vector<double> drawn = numbers<double>(n, 0, 1.25);
  return {{tabulated<int>(n, [&](int i) { return i * std::min(drawn[i], 1.0); }), zeros<int>(n)}, {n}, {n, 1}};
}

}  // namespace wide::problems
