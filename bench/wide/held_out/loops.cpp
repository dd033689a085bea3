// The kernels of kernels.hpp as plain loops.
#include "../loops.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "../constants.h"
#include "constants.h"
#include "field_loops.inc"

namespace {

struct Arrow {
  float x, y, z;

  Arrow operator+(Arrow b) const { return {x + b.x, y + b.y, z + b.z}; }
  Arrow operator-(Arrow b) const { return {x - b.x, y - b.y, z - b.z}; }
  Arrow operator*(float factor) const { return {x * factor, y * factor, z * factor}; }
  float dot(Arrow b) const { return x * b.x + y * b.y + z * b.z; }
  Arrow unit() const { return *this * (1 / std::sqrt(dot(*this))); }
};

inline float to_ground(Arrow from, Arrow along) {
  return along.y < 0 ? lesser(NOTHING_NEAR, (GROUND - from.y) / along.y) : NOTHING_NEAR;
}

inline float to_ball(Floats ball, Arrow from, Arrow along) {
  const Arrow offset = from - Arrow{ball[0], ball[1], ball[2]};
  const float b = offset.dot(along), gap = b * b - offset.dot(offset) + ball[3] * ball[3];
  const float distance = -b - std::sqrt(greater(gap, 0.0f));
  return lesser(gap, distance) > 0 ? distance : NOTHING_NEAR;
}

/// The rays go side by side.
float open_share(Floats balls, int count, Arrow point, Arrow normal, std::uint32_t state) {
  float xs[SKY_RAYS], ys[SKY_RAYS], zs[SKY_RAYS], angles[SKY_RAYS], nearest[SKY_RAYS];
  for (int ray = 0; ray < SKY_RAYS; ++ray) {
    zs[ray] = 2 * (real(draw(state)) * 0x1p-24f) - 1;
    angles[ray] = TWO_PI * (real(draw(state)) * 0x1p-24f);
  }
  // Apart, since GCC joins a sine and a cosine into a call that it cannot vectorise.
  LANES for (int ray = 0; ray < SKY_RAYS; ++ray) xs[ray] = std::cos(angles[ray]);
  LANES for (int ray = 0; ray < SKY_RAYS; ++ray) {
    const float ring = std::sqrt(1 - zs[ray] * zs[ray]);
    const Arrow along = (normal + Arrow{ring * xs[ray], ring * std::sin(angles[ray]), zs[ray]}).unit();
    xs[ray] = along.x, ys[ray] = along.y, zs[ray] = along.z;
    nearest[ray] = to_ground(point, along);
  }
  for (int k = 0; k < count; ++k) {
    LANES for (int ray = 0; ray < SKY_RAYS; ++ray) {
      nearest[ray] = lesser(nearest[ray], to_ball(balls + 4 * k, point, {xs[ray], ys[ray], zs[ray]}));
    }
  }
  return static_cast<float>(std::ranges::count(nearest, NOTHING_NEAR)) / SKY_RAYS;
}

inline float logistic(float x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

extern "C" {

void eliminate(Floats a, Floats factors, float* __restrict out, int pivot, int n) {
  EVEN_THREADS for (int row = pivot + 1; row < n; ++row) {
    const float factor = factors[row];
    LANES for (int x = pivot; x < n; ++x) out[row * n + x] = a[row * n + x] - factor * a[pivot * n + x];
  }
}

/// The weights ascend, so a count of those below the draw, which vectorises, finds the place in each stretch.
void roulette(Floats running, Floats draws, Floats xs, Floats ys, float* __restrict out, int n) {
  constexpr int stretch = 256;
  THREADS for (int i = 0; i < n; ++i) {
    const float own = draws[i];
    int below = 0;
    for (int first = 0; first < n && below == first; first += stretch) {
      const int end = lesser(first + stretch, n);
      for (int k = first; k < end; ++k) below += running[k] < own;
    }
    out[i] = xs[std::min(below, n - 1)];
    out[n + i] = ys[std::min(below, n - 1)];
  }
}

void covariance(Floats data, float* __restrict out, int rows, int n) {
  THREADS for (int a = 0; a < n; ++a) {
    std::vector<float> sums(n);
    for (int row = 0; row < rows; ++row) {
      const float own = data[row * n + a];
      LANES for (int b = a; b < n; ++b) sums[b] += own * data[row * n + b];
    }
    for (int b = a; b < n; ++b) out[a * n + b] = out[b * n + a] = sums[b] / real(rows - 1);
  }
}

void lennard_jones(Floats atoms, Integers neighbours, float* __restrict out, int n, int count) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const float x = atoms[4 * i], y = atoms[4 * i + 1], z = atoms[4 * i + 2];
    float fx = 0, fy = 0, fz = 0;
    for (int k = 0; k < count; ++k) {
      const int j = 4 * neighbours[k * n + i];
      const float dx = x - atoms[j], dy = y - atoms[j + 1], dz = z - atoms[j + 2], square = dx * dx + dy * dy + dz * dz;
      const float inverse = real(square < CUTOFF_SQUARED) / square, sixth = inverse * inverse * inverse;
      const float force = inverse * sixth * (48 * sixth - 24);
      fx += dx * force;
      fy += dy * force;
      fz += dz * force;
    }
    out[4 * i] = fx, out[4 * i + 1] = fy, out[4 * i + 2] = fz, out[4 * i + 3] = 0;
  }
}

void sobel(Bytes in, std::uint8_t* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const Bytes above = in + std::max(y - 1, 0) * w, own = in + y * w, below = in + std::min(y + 1, h - 1) * w;
    const auto strength = [=](int left, int x, int right) {
      const int falling = below[right] - above[left], rising = above[right] - below[left];
      const auto across = static_cast<std::int16_t>(falling + rising + 2 * (own[right] - own[left]));
      const auto down = static_cast<std::int16_t>(falling - rising + 2 * (below[x] - above[x]));
      return static_cast<std::uint8_t>(
          lesser(static_cast<std::uint16_t>(std::abs(across) + std::abs(down)), std::uint16_t{255}));
    };
    std::uint8_t* __restrict const row = out + y * w;
    const int last = w - 1;
    row[0] = strength(0, 0, 1);
    LANES for (int x = 1; x < last; ++x) row[x] = strength(x - 1, x, x + 1);
    row[last] = strength(last - 1, last, last);
  }
}

/// A line's faces first, since two voxels share each.
void voxel_cases(Bytes volume, Integers vertices, int* __restrict out, int bits, int depth) {
  const int side = 1 << bits;
  EVEN_THREADS for (int z = 0; z < depth; ++z) {
    std::vector<std::uint8_t> storage(side + 1);
    std::uint8_t* __restrict const faces = storage.data();
    for (int y = 0, length = side; y < side; ++y) {
      const int first = (z * side + y) * side, down = y < side - 1 ? side : 0, deeper = z < depth - 1 ? side * side : 0;
      const Bytes a = volume + first, b = a + down, c = a + deeper, d = c + down;
      LANES for (int x = 0; x < length; ++x) {
        faces[x] = static_cast<std::uint8_t>((a[x] < ISO_LEVEL ? 1 : 0) | (b[x] < ISO_LEVEL ? 4 : 0) |
                                             (c[x] < ISO_LEVEL ? 16 : 0) | (d[x] < ISO_LEVEL ? 64 : 0));
      }
      faces[side] = faces[side - 1];
      LANES for (int x = 0; x < length; ++x) out[first + x] = vertices[faces[x] + 2 * faces[x + 1]];
    }
  }
}

void sobol(const std::uint32_t* directions, float* __restrict out, int n, int dimensions) {
  const auto length = static_cast<int>(std::bit_width(static_cast<unsigned>(n)));
  EVEN_THREADS for (int dimension = 0; dimension < dimensions; ++dimension) {
    for (int first = 0; first < n; first += abreast) {
      std::uint32_t codes[abreast], bits[abreast] = {};
      for (int i = 0; i < abreast; ++i) codes[i] = (first + i) ^ (first + i) >> 1;
      for (int k = 0; k < length; ++k) {
        const std::uint32_t direction = directions[32 * dimension + k];
        LANES for (int i = 0; i < abreast; ++i) bits[i] ^= direction & -(codes[i] >> k & 1);
      }
      for (int i = 0; i < std::min(abreast, n - first); ++i)
        out[dimension * n + first + i] = real(static_cast<int>(bits[i] >> 8)) * 0x1p-24f;
    }
  }
}

void occlusion(Floats balls, float* __restrict out, int w, int h, int count) {
  THREADS for (int y = 0; y < h; ++y) {
    for (int x = 0; x < w; ++x) {
      const Arrow view = Arrow{real(x) / real(w) - 0.5f, 0.25f - 0.75f * real(y) / real(h), -1}.unit();
      Arrow normal = {0, 1, 0};
      float nearest = to_ground({}, view);
      for (const float* ball = balls; ball < balls + 4 * count; ball += 4) {
        if (const float distance = to_ball(ball, {}, view); distance < nearest) {
          nearest = distance;
          normal = (view * distance - Arrow{ball[0], ball[1], ball[2]}) * (1 / ball[3]);
        }
      }
      const std::uint32_t pixel = y * w + x;
      const Arrow point = view * nearest + normal * 1e-3f;
      out[pixel] = nearest < NOTHING_NEAR ? open_share(balls, count, point, normal, SCRAMBLE(pixel)) : 0;
    }
  }
}

void embedding_bag(const std::uint16_t* __restrict table, Integers starts, Integers words, float* __restrict out,
                   int features, int bags) {
  EVEN_THREADS for (int bag = 0; bag < bags; ++bag) {
    float* __restrict const sums = out + bag * features;
    std::fill_n(sums, features, 0);
    for (int k = starts[bag]; k < starts[bag + 1]; ++k) {
      const std::uint16_t* const row = table + words[k] * features;
      LANES for (int j = 0; j < features; ++j) sums[j] += std::bit_cast<float>(std::uint32_t{row[j]} << 16);
    }
    const float count = real(std::max(starts[bag + 1] - starts[bag], 1));
    LANES for (int j = 0; j < features; ++j) sums[j] /= count;
  }
}

/// A plane of the result at a time: a shifted copy, whose edges are then cleared.
void im2col(Floats in, float* __restrict out, int side, int channels, int window) {
  const int area = side * side;
  EVEN_THREADS for (int plane = 0; plane < channels * window * window; ++plane) {
    const int channel = plane / window / window, dy = plane / window % window - window / 2;
    const int dx = plane % window - window / 2, shift = dy * side + dx;
    const int begin = std::max(-shift, 0), end = std::min(area - shift, area);
    float* const to = out + plane * area;
    std::fill_n(to, begin, 0);
    std::copy_n(in + channel * area + shift + begin, end - begin, to + begin);
    std::fill(to + end, to + area, 0);
    for (int x = dx < 0 ? 0 : side - dx; x < (dx < 0 ? -dx : side); ++x) {
      for (int y = 0; y < side; ++y) to[y * side + x] = 0;
    }
  }
}

void batch_norm(Floats in, Floats shortcut, const Channel* channels, float* __restrict out, int area, int count,
                int n) {
  EVEN_THREADS for (int plane = 0; plane < n / area; ++plane) {
    const Channel channel = channels[plane % count];
    const float gain = channel.gain / std::sqrt(channel.variance + NORM_EPSILON);
    LANES for (int i = plane * area; i < (plane + 1) * area; ++i) {
      out[i] = greater((in[i] - channel.mean) * gain + channel.bias + shortcut[i], 0.0f);
    }
  }
}

void lstm_cell(Floats gates, Floats biases, Floats cells, float* __restrict out, int n, int rows) {
  EVEN_THREADS for (int row = 0; row < rows; ++row) {
    LANES for (int j = 0; j < n; ++j) {
      const auto gate = [&](int k) { return gates[(4 * row + k) * n + j] + biases[k * n + j]; };
      const float cell = logistic(gate(1)) * cells[row * n + j] + logistic(gate(0)) * std::tanh(gate(2));
      out[2 * row * n + j] = logistic(gate(3)) * std::tanh(cell);
      out[2 * row * n + n + j] = cell;
    }
  }
}

void dropout(Floats in, float* __restrict out, int n, int seed) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    std::uint32_t words[4 * abreast];
    LANES for (int i = 0; i < abreast; ++i) {
      std::uint32_t a = first + i, b = 0, c = 0, d = 0;
      for (std::uint32_t round = 0; round < PHILOX_ROUNDS; ++round) {
        const std::uint64_t from_a = std::uint64_t{a} * PHILOX_A, from_c = std::uint64_t{c} * PHILOX_B;
        a = static_cast<std::uint32_t>(from_c >> 32) ^ b ^ (seed + round * WEYL_A);
        c = static_cast<std::uint32_t>(from_a >> 32) ^ d ^ (round * WEYL_B);
        b = static_cast<std::uint32_t>(from_c);
        d = static_cast<std::uint32_t>(from_a);
      }
      words[4 * i] = a, words[4 * i + 1] = b, words[4 * i + 2] = c, words[4 * i + 3] = d;
    }
    const int count = 4 * std::min(abreast, n - first);
    LANES for (int k = 0; k < count; ++k) out[4 * first + k] =
        in[4 * first + k] * (words[k] >= DROP_BELOW ? KEPT_GAIN : 0);
  }
}

/// Some samples go down a tree side by side, so that their loads overlap. A leaf's children are itself.
void forest(const Decision* nodes, Integers roots, Floats samples, float* __restrict out, int rows, int features,
            int trees) {
  constexpr int group = 8;
  EVEN_THREADS for (int first = 0; first < rows; first += group) {
    float scores[group] = {};
    for (int tree = 0; tree < trees; ++tree) {
      int at[group];
      std::ranges::fill(at, roots[tree]);
      for (int all_features = 0; all_features >= 0;) {
        all_features = -1;
        for (int i = 0; i < group; ++i) {
          const Decision node = nodes[at[i]];
          const bool is_less = samples[(first + i) * features + greater(node.feature, 0)] < node.value;
          at[i] = node.right + is_less * (node.left - node.right);
          all_features &= nodes[at[i]].feature;
        }
      }
      for (int i = 0; i < group; ++i) scores[i] += nodes[at[i]].value;
    }
    std::ranges::copy(scores, out + first);
  }
}
}
