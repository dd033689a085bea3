// The problems of the kernels of this folder with barriers. A result in integers must be exact.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "../constants.h"
#include "../data.hpp"
#include "constants.h"

namespace wide::problems {
namespace {

/// With some flat cubes of a size.
Problem in_a_row(std::vector<Data> buffers, std::vector<int> numbers, int cubes, int size, double tolerance = 0) {
  return in_cubes(std::move(buffers), std::move(numbers), {cubes * size, 1}, {size, 1}, tolerance);
}

/// With a unit for each pixel, in square cubes.
Problem in_blocks(std::vector<Data> buffers, int w, int h, double tolerance = 0) {
  return in_cubes(std::move(buffers), {w, h}, {w, h}, {BLOCK_SIDE, BLOCK_SIDE}, tolerance);
}

}  // namespace

Problem heat_pyramid(double scale) {
  const int w = 512, h = scaled(400, scale), steps = 2, kept = BLOCK_SIDE - 2 * steps;
  const auto units = [](int cells) { return covering(cells, kept) / kept * BLOCK_SIDE; };
  return in_cubes({floats(w * h, 60, 100), floats(w * h), zeros<float>(w * h)}, {w, h, steps}, {units(w), units(h)},
                  {BLOCK_SIDE, BLOCK_SIDE}, 1e-6);
}

Problem lu_update(double scale) {
  const int rest = scaled(750, std::sqrt(scale), BLOCK_SIDE), n = rest + BLOCK_SIDE;
  return in_cubes({floats(n * n, -1, 1), zeros<float>(n * n)}, {n}, {rest, rest}, {BLOCK_SIDE, BLOCK_SIDE}, 1e-6);
}

/// A bin is as wide as a cube, and has from 2 to 8 atoms.
Problem near_potential(double scale) {
  const int w = 192, h = scaled(150, scale, BLOCK_SIDE), pitch = w / BLOCK_SIDE + 4,
            bins = pitch * (h / BLOCK_SIDE + 4);
  const std::vector<int> counts = numbers<int>(bins, 2, BIN_ATOMS + 1);
  const std::vector<double> drawn = numbers<double>(4 * bins * BIN_ATOMS, 0, 1);
  const Data atoms = tabulated<float>(4 * bins * BIN_ATOMS, [&](int i) {
    const int bin = i / 4 / BIN_ATOMS, place[] = {bin % pitch - 2, bin / pitch - 2};
    if (i % 4 == 3) return i / 4 % BIN_ATOMS >= counts[bin] ? 0 : drawn[i] < 0.5 ? drawn[i] - 1 : drawn[i];
    return i % 4 == 2 ? 0.5 + 6 * drawn[i] : 0.5 * BLOCK_SIDE * (place[i % 4] + drawn[i]);
  });
  return in_blocks({in_fours(atoms), matrix(zeros<float>(w * h), w)}, w, h, 2e-6);
}

Problem nine_points(double scale) {
  const int w = 1024, h = scaled(500, scale, 8);
  return in_cubes({matrix(doubles((w + 2) * (h + 2)), w + 2), matrix(zeros<double>(w * h), w)}, {w, h}, {w, h}, {32, 8},
                  1e-14);
}

Problem spmv_planes(double scale) {
  const int n = scaled(6000, scale);
  std::vector<int> starts = numbers<int>(n + 1, 20, 140);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  return in_a_row({as_data(starts), integers(starts[n], n), floats(starts[n], -1, 1), floats(n), zeros<float>(n)}, {n},
                  120, SMALL_CUBE, 1e-6);
}

Problem gravity_tiles(double scale) {
  const int n = scaled(2000, std::sqrt(scale), CUBE);
  return in_a_row({in_fours(floats(4 * n, 0, 4)), in_fours(zeros<float>(4 * n))}, {n}, n / CUBE, CUBE, 4e-6);
}

Problem tiled_matmul(double scale) {
  const int wa = 192, wb = 256, ha = scaled(190, scale, BLOCK_SIDE);
  return in_cubes({floats(ha * wa), floats(wa * wb, -1, 1), zeros<float>(ha * wb)}, {wa, wb, ha}, {wb, ha},
                  {BLOCK_SIDE, BLOCK_SIDE}, 2e-6);
}

Problem shuffle_sum(double scale) {
  const int n = scaled(2'000'000, scale), cubes = 64;
  return in_a_row({floats(n), zeros<float>(cubes)}, {n, cubes}, cubes, CUBE, 1e-6);
}

Problem scalar_products(double scale) {
  const int pairs = scaled(255, scale), size = 4096;
  return in_a_row({floats(pairs * size), floats(pairs * size, 0, 2), zeros<float>(pairs)}, {pairs, size}, 128, CUBE,
                  1e-6);
}

Problem blur_columns(double scale) {
  const int w = 768, h = scaled(760, scale, COLUMN_STEPS * COLUMN_REACH);
  return in_cubes({floats(w * h), floats(2 * COLUMN_REACH + 1), zeros<float>(w * h)}, {w, h}, {w, h / COLUMN_STEPS},
                  {BLOCK_SIDE, COLUMN_REACH}, 1e-6);
}

/// A unit has at most 252 bytes, so no counter overflows.
Problem byte_counters(double scale) {
  const int n = scaled(400'000, scale), cubes = n / (63 * COUNTER_BINS) + 1;
  return in_a_row({bytes(4 * n), zeros<int>(cubes * COUNTER_BINS)}, {n, cubes}, cubes, COUNTER_BINS);
}

Problem option_tree(double scale) {
  const int n = scaled(15, scale) + 1;
  const std::vector<double> drawn = numbers<double>(3 * n, 0.5, 1.5);
  const Data options = tabulated<double>(3 * n, [&](int i) { return (i % 3 == 2 ? 2 : 30) * drawn[i]; });
  return in_a_row({matrix(options, 3), zeros<double>(n)}, {n}, n, SMALL_CUBE, 2e-13);
}

/// No two keys are equal.
Problem odd_even_sort(double scale) {
  const int n = scaled(32'000, scale, PAIRED);
  const Data keys = tabulated<std::uint32_t>(n, [](std::uint32_t i) { return SCRAMBLE(i); });
  return in_a_row({keys, integers(n, 1 << 24), zeros<int>(n)}, {n}, n / PAIRED, CUBE);
}

Problem rank_sort(double scale) {
  const int n = scaled(32'000, scale, PAIRED);
  return in_a_row({integers(n, 10'000), zeros<int>(n)}, {n}, n / PAIRED, CUBE);
}

Problem blelloch_scan(double scale) {
  const int n = scaled(250'000, scale, PAIRED);
  return in_a_row({integers(n, 1000), zeros<int>(n)}, {n}, n / PAIRED, CUBE);
}

Problem rms_norm(double scale) {
  const int rows = scaled(255, scale), n = 3200;
  const Data x = matrix(floats(rows * n, -1, 1), n), residual = matrix(floats(rows * n, -2, 2), n);
  return in_a_row({x, residual, floats(n), matrix(zeros<float>(rows * n), n)}, {rows, n}, rows, CUBE, 1e-6);
}

/// No two scores of a token are equal.
Problem route_experts(double scale) {
  const int n = scaled(2500, scale);
  const std::vector<int> drawn = numbers<int>(n * EXPERTS, 0, 1 << 16);
  const Data scores =
      tabulated<float>(n * EXPERTS, [&](int i) { return (drawn[i] * EXPERTS + i % EXPERTS) * 0x1p-22; });
  return in_a_row({matrix(scores, EXPERTS), matrix(zeros<int>(n * CHOSEN_EXPERTS), CHOSEN_EXPERTS)}, {n}, 64,
                  SMALL_CUBE);
}

Problem attend_cache(double scale) {
  const int tokens = 300, heads = scaled(15, scale) + 1, n = heads * SMALL_CUBE;
  return in_a_row({floats(n, -3, 3), halves(n * tokens, -1, 1), halves(n * tokens, -2, 2), zeros<float>(n)},
                  {tokens, heads}, heads, SMALL_CUBE, 4e-6);
}

Problem conv_tiles(double scale) {
  const int w = 216, h = scaled(200, scale), n = w * h;
  return in_blocks(
      {floats(TILE_INPUTS * n), floats(9 * TILE_INPUTS * TILE_FILTERS, -1, 1), zeros<float>(TILE_FILTERS * n)}, w, h,
      1e-6);
}

Problem integral_rows(double scale) {
  const int w = 1000, h = scaled(300, scale);
  return in_a_row({matrix(bytes(w * h), w), matrix(zeros<int>(w * h), w)}, {w, h}, h, CUBE);
}

Problem motion_search(double scale) {
  const int w = 176, h = scaled(287, scale, BLOCK_SIDE), pitch = w + BLOCK_SIDE;
  const Data earlier = matrix(bytes(pitch * (h + BLOCK_SIDE)), pitch);
  return in_blocks({matrix(bytes(w * h), w), earlier, zeros<int>(w * h / (BLOCK_SIDE * BLOCK_SIDE))}, w, h);
}

Problem palette_sums(double scale) {
  const int n = scaled(100'000, scale);
  return in_a_row({integers(n, 1 << 24), integers(3 * PALETTE_SIZE, 256), zeros<int>(4 * PALETTE_SIZE)}, {n}, 32, CUBE);
}

Problem time_warp(double scale) {
  const int n = scaled(47, scale) + 1;
  return in_a_row({matrix(floats(n * SMALL_CUBE), SMALL_CUBE), floats(SMALL_CUBE), zeros<float>(n)}, {n}, n,
                  SMALL_CUBE);
}

Problem matched_filter(double scale) {
  const int n = scaled(65'000, scale, CUBE);
  const Data signal = in_pairs(floats(2 * (n + PULSE_LENGTH), -1, 1)),
             pulse = in_pairs(floats(2 * PULSE_LENGTH, -1, 1));
  return in_a_row({signal, pulse, zeros<float>(n)}, {n}, n / CUBE, CUBE, 2e-6);
}

Problem sandpile(double scale) {
  const int w = 160, h = scaled(120, scale, BLOCK_SIDE);
  return in_blocks({matrix(integers(w * h, 6), w), matrix(zeros<int>(w * h), w)}, w, h);
}

/// The rays lie on a spiral over the sphere. The fourth component is a ray's solid angle.
Problem light_probes(double scale) {
  const int n = scaled(600, scale), rays = 384;
  const Data directions = tabulated<float>(4 * rays, [=](int i) {
    const int ray = i / 4;
    const double z = (2.0 * ray + 1) / rays - 1, radius = std::sqrt(1 - z * z), angle = 2.39996 * ray;
    const double four[] = {radius * std::cos(angle), radius * std::sin(angle), z, 2 * TWO_PI / rays};
    return four[i % 4];
  });
  return in_a_row({in_fours(directions), matrix(floats(n * rays), rays), matrix(zeros<float>(9 * n), 9)}, {n, rays}, n,
                  PROBE_UNITS, 1e-6);
}

Problem portfolio_risk(double scale) {
  const int n = scaled(100, scale);
  return in_a_row({dominant<double>(1, ASSETS, 30), doubles(n * ASSETS), zeros<double>(n)}, {n}, n, SMALL_CUBE, 5e-14);
}

Problem select_rows(double scale) {
  const int n = scaled(300'000, scale);
  return in_cubes({integers(n, 1000), zeros<int>(n)}, {n, 200, 500}, {n, 1}, {CUBE, 1});
}

Problem partition_join(double scale) {
  const int n = scaled(47, scale) + 1;
  return in_a_row({integers(n * BUILD_ROWS, 2000), integers(n * BUILD_ROWS, 100), integers(n * PROBE_ROWS, 2000),
                   zeros<int>(n * PROBE_ROWS)},
                  {n}, n, CUBE);
}

/// A node links to some of the next ones: most to a few, and some to nearly all.
Problem triangles_at(double scale) {
  const int n = scaled(200, scale) + MOST_NEIGHBOURS;
  const std::vector<double> shares = numbers<double>(n, 0, 1), drawn = numbers<double>(n * MOST_NEIGHBOURS, 0, 1);
  std::vector<int> starts = {0}, targets;
  for (int node = 0; node < n; ++node) {
    for (int k = 0; k < std::min(MOST_NEIGHBOURS, n - 1 - node); ++k) {
      if (drawn[node * MOST_NEIGHBOURS + k] < 0.08 / (0.1 + shares[node])) targets.push_back(node + 1 + k);
    }
    starts.push_back(static_cast<int>(targets.size()));
  }
  return in_a_row({as_data(starts), as_data(targets), zeros<int>(n)}, {n}, n, 64);
}

}  // namespace wide::problems
