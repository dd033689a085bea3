// The problems of the kernels of kernels.hpp. A result in integers must be exact, but for rounded colours and sound.
#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>

#include "../constants.h"
#include "../data.hpp"
#include "constants.h"

namespace wide::problems {
namespace {

/// An octree of bodies of one mass, whose coordinates are whole numbers below 1024. They are scaled to below 1.
struct Octree {
  using Point = std::array<int, 3>;
  std::vector<float> bodies, nodes, reaches;
  std::vector<int> skips;

  void add(const std::vector<Point>& points, int side, float mass) {
    const std::size_t node = skips.size();
    const auto count = static_cast<float>(points.size());
    const bool is_leaf = points.size() == 1 || side == 1;
    for (int axis = 0; axis < 3; ++axis) {
      double sum = 0;
      for (const Point& point : points) sum += point[axis];
      nodes.push_back(static_cast<float>(std::round(sum / count) / 1024));
    }
    nodes.push_back(mass * count);
    reaches.push_back(is_leaf ? 0 : static_cast<float>(std::pow(side / 1024.0 / 0.6, 2)));
    skips.push_back(0);
    if (is_leaf) {
      for (std::size_t k = 0; k < points.size(); ++k) bodies.insert(bodies.end(), nodes.end() - 4, nodes.end());
    } else {
      std::vector<Point> octants[8];
      const auto half = [&](int coordinate) { return coordinate / (side / 2) % 2; };
      for (const Point& p : points) octants[half(p[0]) + 2 * half(p[1]) + 4 * half(p[2])].push_back(p);
      for (const std::vector<Point>& octant : octants) {
        if (!octant.empty()) add(octant, side / 2, mass);
      }
    }
    skips[node] = static_cast<int>(skips.size());
  }
};

/// Waves of three lengths, from -1 to 1.
double hills(int x, int y) {
  return 0.5 * std::sin(0.031 * x + 1) * std::cos(0.027 * y) + 0.35 * std::sin(0.083 * x - 0.071 * y) +
         0.15 * std::sin(0.47 * x + 0.59 * y);
}

}  // namespace

/// The queries go through the map in order, and each looks around its own place.
Problem deformable_attention(double scale) {
  const int side = 64, channels = 32, slots = scaled(4095, scale) * DEFORMABLE_HEADS, n = slots * channels;
  const int samples = slots * DEFORMABLE_POINTS;
  const std::vector<int> offsets = numbers<int>(2 * samples, -1024, 1024);
  const auto place = [&](int i) {
    const int query = i / (2 * DEFORMABLE_POINTS * DEFORMABLE_HEADS);
    return ((i % 2 == 0 ? query : query / side) % side + offsets[i] / 256.0) / side;
  };
  return {{floats(side * side * DEFORMABLE_HEADS * channels, -1, 1), tabulated<float>(2 * samples, place),
           floats(samples, 0, 0.5), zeros<float>(n)},
          {n, side, channels},
          {n, 1},
          {},
          1e-6};
}

Problem mixture_posteriors(double scale) {
  const int n = scaled(40'000, scale, 32), features = 13, components = 32, pitch = 2 * features + 1;
  return {{matrix(floats(n * features, 0, 2), features), matrix(floats(components * pitch, 0.25, 1.75), pitch),
           matrix(zeros<float>(n * components), components)},
          {n, features, components},
          {n, 1},
          {},
          3e-6};
}

Problem reflect_pad(double scale) {
  const int w = 128, h = 128, pad = 3, planes = scaled(511, scale), n = planes * (w + 2 * pad) * (h + 2 * pad);
  return {{floats(planes * w * h, -1, 1), zeros<float>(n)}, {n, w, h, pad}, {n, 1}};
}

/// The coordinates have few digits, so that no place is rounded.
Problem hash_encoding(double scale) {
  const int n = scaled(20'000, scale, 16), levels = 16, size = 1 << 15;
  return {{multiples(3 * n, 0, 1, 0x1p-12), in_pairs(floats(2 * levels * size, -1, 1)),
           tabulated<float>(levels, [](int level) { return std::floor(16 * std::pow(1.38, level)); }),
           in_pairs(zeros<float>(2 * levels * n))},
          {n, levels, size},
          {n, levels},
          {},
          5e-7};
}

Problem weighted_keys(double scale) {
  const int channels = 768, steps = 128, n = scaled(7, scale) * channels;
  return {
      {floats(n * steps, -3, 3), floats(n * steps, -1, 1), floats(2 * channels, -1, -0.05), zeros<float>(n * steps)},
      {n, channels, steps},
      {n, 1},
      {},
      3e-6};
}

Problem giou_loss(double scale) {
  const int n = scaled(1'200'000, scale, 16);
  const auto boxes = [&](double spread) {
    const std::vector<float> places = numbers<float>(2 * n, 0, spread), sizes = numbers<float>(2 * n, 20, spread);
    return in_fours(tabulated<float>(
        4 * n, [&](int i) { return places[i / 4 * 2 + i % 2] + (i % 4 < 2 ? 0 : sizes[i / 4 * 2 + i % 2]); }));
  };
  return {{boxes(100), boxes(120), zeros<float>(n)}, {n}, {n, 1}, {}, 1e-6};
}

Problem edge_softmax(double scale) {
  const int n = scaled(30'000, scale), heads = 8;
  const auto [starts, neighbours] = graph(n);
  const int edges = static_cast<int>(neighbours.bytes.size() / sizeof(int));
  return {{starts, neighbours, floats(n * heads, -3, 3), floats(n * heads, -2, 2), zeros<float>(edges * heads)},
          {n, heads},
          {n * heads, 1},
          {},
          1e-6};
}

/// A result may be the next half.
Problem guided_step(double scale) {
  const int size = 3 * 128 * 128, samples = scaled(63, scale), n = samples * size;
  const std::vector<double> drawn = numbers<double>(samples, 0.1, 0.9);
  const auto term = [&](int i) { return i % 3 == 0 ? 1 + 2 * drawn[i / 3] : drawn[i / 3] + 0.05 * (i % 3 - 1); };
  return {{halves(n, -2, 2), halves(n, -0.5, 0.5), halves(n, -0.6, 0.6), tabulated<float>(3 * samples, term),
           halves(n, 0, 0)},
          {n, size},
          {n, 1},
          {},
          1e-3};
}

/// A cluster, in the order of the tree. The coordinates have few digits, so that no distance is rounded.
Problem tree_gravity(double scale) {
  const int n = scaled(4000, scale, 16);
  const std::vector<int> drawn = numbers<int>(6 * n, 0, 512);
  std::vector<Octree::Point> points(n);
  for (int i = 0; i < 3 * n; ++i) points[i / 3][i % 3] = drawn[2 * i] + drawn[2 * i + 1];
  Octree tree;
  tree.add(points, 1024, 1 / static_cast<float>(n));
  return {{in_fours(as_data(tree.bodies)), in_fours(as_data(tree.nodes)), as_data(tree.reaches), as_data(tree.skips),
           in_fours(zeros<float>(4 * n))},
          {n, static_cast<int>(tree.skips.size())},
          {n, 1},
          {},
          2e-6};
}

Problem link_products(double scale) {
  const int sites = scaled(50'000, scale);
  return {{in_pairs(floats(72 * sites, -1, 1)), in_pairs(floats(72, -1, 1)), in_pairs(zeros<float>(72 * sites))},
          {sites},
          {36 * sites, 1},
          {},
          5e-7};
}

/// Some of the points yield, and some do not.
Problem plastic_return(double scale) {
  const int n = scaled(250'000, scale);
  const std::vector<double> drawn = numbers<double>(7 * n, -1, 1);
  return {{tabulated<double>(7 * n, [&](int i) { return i < 6 * n ? 120 * drawn[i] : 0.01 * (1 + drawn[i]); }),
           doubles(6 * n, -2e-4, 2e-4), zeros<double>(7 * n)},
          {n},
          {n, 1},
          {},
          1e-14};
}

Problem spline_orbitals(double scale) {
  const int orbitals = 192, n = scaled(2000, scale), cells = 16, side = cells + 3;
  return {{floats(side * side * side * orbitals, -1, 1), floats(3 * n), zeros<float>(n * orbitals)},
          {orbitals, n, cells},
          {orbitals, n},
          {},
          1e-6};
}

/// Eddies in a steady wind. Rounding may decide at which step a seed leaves.
Problem streamlines(double scale) {
  const int n = scaled(4000, scale, 32), w = 256, h = 256;
  const auto component = [&](int i) {
    const int column = i / 2 % w, row = i / 2 / w;
    const double x = 0.04 * column, y = 0.04 * row;
    return i % 2 == 0 ? 0.5 + 0.6 * std::sin(x) * std::cos(y) : -0.6 * std::cos(x) * std::sin(y);
  };
  return {{in_pairs(tabulated<float>(2 * w * h, component)), in_pairs(floats(2 * n, 0, w - 1)),
           in_pairs(zeros<float>(2 * n))},
          {n, w, h, 50},
          {n, 1},
          {},
          2e-6,
          5e-4};
}

Problem gamma_tail(double scale) {
  const int n = scaled(120'000, scale);
  return {{multiples(n, 0.5, 8, 0.5), floats(n, 0.05, 12), zeros<float>(n)}, {n}, {n, 1}, {}, rounding};
}

/// The eigenvalues lie apart, since the arc cosine loses digits where two meet.
Problem principal_stresses(double scale) {
  const int n = scaled(500'000, scale, 32);
  const std::vector<float> drawn = numbers<float>(6 * n, -0.6, 0.6);
  const auto component = [&](int i) { return drawn[i] + (i % 6 < 3 ? 2.0 * ((i + i / 6) % 3 - 1) : 0); };
  return {{matrix(tabulated<float>(6 * n, component), 6), matrix(zeros<float>(3 * n), 3)}, {n}, {n, 1}, {}, 3e-6};
}

Problem phase_field(double scale) {
  const int w = 1536, h = scaled(1532, scale) + 3;
  return {{floats(w * h, -1, 1), zeros<float>(w * h)}, {w, h}, {w, h}, {}, 5e-7};
}

Problem pack_uyvy(double scale) {
  const int pairs = 1920, h = scaled(2159, scale);
  return {{bytes(8 * pairs * h), zeros<std::uint8_t>(4 * pairs * h)}, {pairs, h}, {pairs, h}};
}

Problem half_pixels(double scale) {
  const int w = 1920, h = scaled(1080, scale, MOTION_BLOCK), blocks = w * h / (MOTION_BLOCK * MOTION_BLOCK);
  return {{bytes((w + 2 * MOTION_MARGIN) * (h + 2 * MOTION_MARGIN)), as_data(numbers<int>(2 * blocks, -24, 24)),
           zeros<std::uint8_t>(w * h)},
          {w, h},
          {w, h}};
}

/// A rough sheet, whose squares are cut along either diagonal.
Problem vertex_normals(double scale) {
  const int w = 400, h = scaled(300, scale) + 1, n = w * h;
  const std::vector<float> jitter = numbers<float>(3 * n, -0.3, 0.3);
  const std::vector<int> cuts = numbers<int>(n, 0, 2);
  std::vector<int> corners, starts = {0}, faces;
  for (int a = 0; a < n - w; ++a) {
    if (a % w == w - 1) continue;
    const int b = a + 1, c = b + w, d = a + w;
    corners.insert(corners.end(), {a, b, cuts[a] != 0 ? c : d, c, d, cuts[a] != 0 ? a : b});
  }
  std::vector<std::vector<int>> around(n);
  for (int k = 0; k < std::ssize(corners); ++k) around[corners[k]].push_back(k / 3);
  for (const std::vector<int>& own : around) {
    faces.insert(faces.end(), own.begin(), own.end());
    starts.push_back(static_cast<int>(faces.size()));
  }
  const auto coordinate = [&](int i) {
    const int place[] = {i / 3 % w, i / 3 / w, 0};
    return static_cast<float>(place[i % 3]) + jitter[i];
  };
  return {{tabulated<float>(3 * n, coordinate), as_data(corners), as_data(starts), as_data(faces), zeros<float>(3 * n)},
          {n},
          {n, 1},
          {},
          1e-6};
}

/// The view turns and pans. The motions have few digits, so that no place is rounded.
Problem temporal_resolve(double scale) {
  const int w = 960, h = scaled(530, scale) + 9;
  const auto motion = [&](int i) {
    const int x = i / 2 % w - w / 2, y = i / 2 / w - h / 2;
    return std::round(64 * (i % 2 == 0 ? 2.5 - 0.01 * y : 0.01 * x)) / 64;
  };
  return {{in_fours(floats(4 * w * h)), in_fours(floats(4 * w * h, -0.2, 1.2)),
           in_pairs(tabulated<float>(2 * w * h, motion)), in_fours(zeros<float>(4 * w * h))},
          {w, h},
          {w, h},
          {},
          5e-7};
}

Problem area_resize(double scale) {
  const int w = 800, h = scaled(445, scale, 5), from_w = w / 5 * 12, from_h = h / 5 * 12;
  return {{matrix(tabulated<std::uint8_t>(
                      from_w * from_h,
                      [&](int i) { return std::clamp(128 + 150 * hills(i % from_w, i / from_w), 0.0, 255.0); }),
                  from_w),
           matrix(zeros<std::uint8_t>(w * h), w)},
          {w, h, from_w, from_h},
          {w, h},
          {},
          1.01 / 255};
}

/// Two loud tones, which clip at times. A sample may be rounded the other way.
Problem chorus(double scale) {
  const int n = scaled(480'000, scale, 256), voices = 3;
  const auto sample = [](int i) { return 17'000 * std::sin(0.0143 * i + i % 2) + 9000 * std::sin(0.0431 * i); };
  return {{tabulated<std::int16_t>(2 * (CHORUS_LEAD + n), sample), as_data(numbers<int>(voices, 40'000, 200'000)),
           zeros<std::int16_t>(2 * n)},
          {n, voices},
          {n, 1},
          {},
          1.01 / 32767};
}

/// The heights are whole numbers, so that no product is rounded.
Problem viewshed(double scale) {
  const int w = 280, h = scaled(239, scale) + 20;
  return {{tabulated<float>(w * h, [&](int i) { return std::round(100 * hills(i % w, i / w)); }),
           zeros<std::uint8_t>(w * h)},
          {w, h, w * 2 / 5, h / 2},
          {w, h}};
}

Problem oil_paint(double scale) {
  const int w = 320, h = scaled(178, scale) + 1;
  const std::vector<double> noise = numbers<double>(3 * w * h, -20, 20);
  const auto channel = [&](int i) { return 128 + 105 * hills(i / 3 % w + 9 * (i % 3), i / 3 / w) + noise[i]; };
  return {{tabulated<std::uint8_t>(3 * w * h, channel), zeros<std::uint8_t>(3 * w * h)}, {w, h, 3}, {w, h}};
}

/// Most numbers take one byte, and some take two or three.
Problem decode_varints(double scale) {
  const int n = scaled(30'000, scale), fields = 24;
  const std::vector<double> drawn = numbers<double>(n * fields, 0, 1);
  std::vector<std::uint8_t> stream;
  std::vector<int> starts;
  for (int i = 0; i < n * fields; ++i) {
    if (i % fields == 0) starts.push_back(static_cast<int>(stream.size()));
    int code = static_cast<int>(40 / (0.0005 + drawn[i])) - 39;
    for (; code >= 128; code >>= 7) stream.push_back(static_cast<std::uint8_t>(code | 128));
    stream.push_back(static_cast<std::uint8_t>(code));
  }
  return {{as_data(stream), as_data(starts), zeros<int>(n * fields)}, {n, fields}, {n, 1}};
}

/// Any bases are the transform of some circular genomes. The reads come from those, with one base in 100 misread.
Problem backward_search(double scale) {
  const int n = scaled(20'000, scale, 32), length = 36, rows = scaled(1'000'000, scale, 32);
  const std::vector<int> bases = numbers<int>(rows, 0, 4), faults = numbers<int>(n * length, 0, 100);
  std::vector<std::uint32_t> index((rows / 32 + 1) * RANK_WORDS);
  std::vector<int> earlier(rows), places = numbers<int>(n, 0, rows);
  int next[4] = {};
  for (const int base : bases) {
    for (int later = base + 1; later < 4; ++later) ++next[later];
  }
  for (int row = 0; row <= rows; ++row) {
    std::uint32_t* const block = &index[row / 32 * RANK_WORDS];
    if (row % 32 == 0) std::ranges::copy(next, block);
    if (row == rows) break;
    block[4] |= (bases[row] & 1u) << row % 32, block[5] |= (bases[row] >> 1 & 1u) << row % 32;
    earlier[row] = next[bases[row]]++;
  }
  std::vector<std::uint8_t> reads(n * length);
  for (int i = n * length - 1; i >= 0; --i) {
    int& row = places[i / length];
    reads[i] = static_cast<std::uint8_t>(bases[row] ^ (faults[i] == 0));
    row = earlier[row];
  }
  return {{as_data(index), as_data(reads), zeros<int>(2 * n)}, {n, length, rows}, {n, 1}};
}

/// One letter in 500 is N.
Problem translate_codons(double scale) {
  const int n = scaled(1'000'000, scale);
  const std::vector<int> drawn = numbers<int>(3 * n + 2, 0, 2000);
  constexpr std::string_view code = "KNNKTTTTIIIMRSSRQHHQPPPPLLLLRRRR*YY*SSSSLFFL*CCWEDDEAAAAVVVVGGGG";
  return {{tabulated<std::uint8_t>(3 * n + 2, [&](int i) { return drawn[i] < 4 ? 'N' : "ACTG"[drawn[i] % 4]; }),
           tabulated<std::uint8_t>(64, [&](int i) { return code[i]; }), zeros<std::uint8_t>(3 * n)},
          {n},
          {n, 1}};
}

/// The numbers have up to eight digits, and one in eight is negative.
Problem format_integers(double scale) {
  const int n = scaled(300'000, scale);
  const std::vector<double> digits = numbers<double>(n, 0, 8);
  std::vector<int> values = numbers<int>(n, 0, 8), starts = {0};
  for (int i = 0; i < n; ++i) {
    values[i] = (values[i] == 0 ? -1 : 1) * static_cast<int>(std::pow(10, digits[i]));
    starts.push_back(starts.back() + static_cast<int>(std::to_string(values[i]).size()));
  }
  return {{as_data(values), as_data(starts), zeros<std::uint8_t>(starts.back())}, {n}, {n, 1}};
}

Problem default_swaps(double scale) {
  const int n = scaled(80'000, scale, 32), issuers = 500, quarters = 4 * HAZARD_YEARS;
  return {{as_data(numbers<int>(n, 4, quarters + 1)), integers(n, issuers), floats(n, 0.005, 0.05),
           floats(issuers * HAZARD_YEARS, 0.005, 0.12),
           tabulated<float>(quarters, [](int quarter) { return std::exp(-0.0075 * (quarter + 1)); }), zeros<float>(n)},
          {n},
          {n, 1},
          {},
          1e-5};
}

Problem vote_labels(double scale) {
  const int n = scaled(50'000, scale);
  const auto [starts, neighbours] = graph(n);
  return {{starts, neighbours, integers(n, 24), zeros<int>(n)}, {n}, {n, 1}};
}

/// About a third of the pairs are one name with a few slips.
Problem jaro_winkler(double scale) {
  const int n = scaled(30'000, scale);
  std::vector<std::uint8_t> names = numbers<std::uint8_t>(2 * n * JARO_PITCH, 'a', 'z' + 1);
  std::vector<int> lengths = numbers<int>(2 * n, 5, 21);
  const std::vector<int> kinds = numbers<int>(n, 0, 3), slips = numbers<int>(n * JARO_PITCH, 0, 8);
  for (int i = 0; i < n; ++i) {
    if (kinds[i] != 0) continue;
    lengths[2 * i + 1] = lengths[2 * i];
    for (int k = 0; k < JARO_PITCH; ++k) {
      if (slips[i * JARO_PITCH + k] != 0) names[(2 * i + 1) * JARO_PITCH + k] = names[2 * i * JARO_PITCH + k];
    }
  }
  return {{as_data(names), as_data(lengths), zeros<float>(n)}, {n}, {n, 1}, {}, 5e-7};
}

}  // namespace wide::problems
