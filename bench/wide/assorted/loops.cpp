// The kernels of kernels.hpp as plain loops.
#include "../loops.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "../constants.h"
#include "constants.h"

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

/// 24 random bits.
inline int draw(std::uint32_t& state) {
  state = NEXT_RANDOM(state);
  return static_cast<int>(state >> 8);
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

inline float catmull_rom(float a, float b, float c, float d, float t) {
  return b + 0.5f * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)));
}

void cubics_down(Floats a, Floats b, Floats c, Floats d, float t, float* __restrict out, int count) {
  LANES for (int x = 0; x < count; ++x) out[x] = catmull_rom(a[x], b[x], c[x], d[x], t);
}

void cubics_along(Floats line, float step, float* __restrict out, int count) {
  LANES for (int x = 0; x < count; ++x) {
    const float u = (real(x) + 0.5f) * step + 0.5f;
    const int k = static_cast<int>(u);
    out[x] = catmull_rom(line[k], line[k + 1], line[k + 2], line[k + 3], u - real(k));
  }
}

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

void alpha_blend(const std::uint32_t* __restrict front, const std::uint32_t* __restrict back,
                 std::uint32_t* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const std::uint32_t over = front[i], under = back[i], alpha = over >> 24;
    // Two channels share a word, and shifts do the division by 255.
    const auto pair = [alpha](std::uint32_t a, std::uint32_t b) {
      const std::uint32_t sums = (a & 0xff00ff) * alpha + (b & 0xff00ff) * (255 - alpha) + 0x800080;
      return (sums + (sums >> 8 & 0xff00ff)) >> 8 & 0xff00ff;
    };
    out[i] = 0xff000000 | pair(over, under) | pair(over >> 8, under >> 8) << 8;
  }
}

void tone_map(Floats in, float* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const Floats from = in + 3 * y * w;
    float* __restrict const to = out + 3 * y * w;
    LANES for (int x = 0; x < w; ++x) {
      const float luminance = 0.2126f * from[3 * x] + 0.7152f * from[3 * x + 1] + 0.0722f * from[3 * x + 2];
      const float gain = (1 + luminance / WHITE_SQUARED) / (1 + luminance);
      for (int c = 0; c < 3; ++c) to[3 * x + c] = lesser(from[3 * x + c] * gain, 1.0f);
    }
    // The lesser of the line and the curve is the right one. A call under a condition would not be vectorised.
    LANES for (int i = 0; i < 3 * w; ++i) {
      to[i] = lesser(12.92f * to[i], 1.055f * std::pow(greater(to[i], 0.0031308f), 1 / 2.4f) - 0.055f);
    }
  }
}

/// A row meets each of its nine shifted neighbours in turn.
void jump_flood(Integers seeds, int* __restrict out, int jump, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    std::vector<int> storage(w, 1 << 30);
    int* __restrict const least = storage.data(), * __restrict const best = out + y * w;
    std::fill_n(best, w, -1);
    for (int row = y < jump ? y : y - jump; row <= std::min(y + jump, h - 1); row += jump) {
      for (const int shift : {-jump, 0, jump}) {
        const int begin = std::max(-shift, 0), end = std::min(w - shift, w), first = row * w + shift;
        LANES for (int x = begin; x < end; ++x) {
          const int seed = seeds[first + x], across = (seed & 0x7fff) - x, down = (seed >> 16) - y;
          const int square = (across * across + down * down) | (seed >> 31 & 1 << 30), before = best[x];
          best[x] = square < least[x] ? seed : before;
          least[x] = lesser(least[x], square);
        }
      }
    }
  }
}

/// Down the columns first, into a line with a margin of two, and then along it.
void bicubic(Floats in, float* __restrict out, int w, int h, int out_w, int out_h) {
  const float across = real(w) / real(out_w), down = real(h) / real(out_h);
  EVEN_THREADS for (int y = 0; y < out_h; ++y) {
    std::vector<float> line(w + 4);
    const float v = (real(y) + 0.5f) * down + 0.5f;
    const int below = static_cast<int>(v);
    const auto row = [&](int k) { return in + std::clamp(below + k, 0, h - 1) * w; };
    cubics_down(row(-2), row(-1), row(0), row(1), v - real(below), &line[2], w);
    line[0] = line[1] = line[2];
    line[w + 3] = line[w + 2] = line[w + 1];
    cubics_along(line.data(), across, out + y * out_w, out_w);
  }
}

void spectrum_product(Floats a, Floats b, float* __restrict out, int n, int length) {
  const float scale = 1 / real(length);
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const float re = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
    const float im = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
    out[2 * i] = re * scale;
    out[2 * i + 1] = im * scale;
  }
}

void ising(const std::int8_t* __restrict black, const std::int8_t* __restrict white, Floats randoms,
           std::int8_t* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const int up = y > 0 ? -w : (h - 1) * w, down = y + 1 < h ? w : -y * w, odd = y % 2, side = 2 * odd - 1;
    const auto update = [=](int i, int beside) {
      const int around = white[i + up] + white[i] + white[i + down] + white[beside], spin = black[i];
      out[i] = static_cast<std::int8_t>(randoms[i] < std::exp(-2 * COUPLING * real(around * spin)) ? -spin : spin);
    };
    const int end = (y + 1) * w - odd, edge = y * w + odd * (w - 1);
    LANES for (int i = y * w + 1 - odd; i < end; ++i) update(i, i + side);
    update(edge, edge - side * (w - 1));
  }
}

/// A component at a time. The fourth is at rest inside the box, so the walls leave it alone.
void bounce(Floats positions, Floats velocities, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < 4 * n; ++i) {
    const float v = velocities[i] - real((i & 3) == 1) * (GRAVITY * FRAME_TIME), p = positions[i] + v * FRAME_TIME;
    out[i] = lesser(greater(p, -1.0f), 1.0f);
    out[4 * n + i] = v * (std::abs(p) > 1 ? REBOUND : 1);
  }
}

/// Bonds that go side by side take steps until all have settled. A period after one's end changes nothing.
void bond_yield(Doubles prices, Doubles coupons, Integers periods, double* __restrict out, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    double rates[abreast], ends[abreast], largest = 1;
    for (int i = 0; i < abreast; ++i) rates[i] = coupons[first + i] / prices[first + i], ends[i] = periods[first + i];
    const int most = *std::max_element(periods + first, periods + first + abreast);
    for (int attempt = 0; attempt < NEWTON_STEPS && largest >= 1e-10; ++attempt) {
      double discounts[abreast], worths[abreast], slopes[abreast] = {};
      for (int i = 0; i < abreast; ++i) discounts[i] = 1 / (1 + rates[i]), worths[i] = FACE_VALUE;
      for (int period = 0; period < most; ++period) {
        LANES for (int i = 0; i < abreast; ++i) {
          const double is_due = greater(lesser(ends[i] - period, 1.0), 0.0);
          const double worth = worths[i] + is_due * coupons[first + i], factor = 1 + is_due * (discounts[i] - 1);
          slopes[i] = slopes[i] * factor + is_due * worth;
          worths[i] = worth * factor;
        }
      }
      largest = 0;
      for (int i = 0; i < abreast; ++i) {
        const double change = (worths[i] - prices[first + i]) / (slopes[i] * discounts[i] * discounts[i]);
        rates[i] += change;
        largest = greater(largest, std::abs(change));
      }
    }
    std::ranges::copy(rates, out + first);
  }
}

void asian_option(Floats terms, float* __restrict out, int paths, int steps) {
  const float dt = 1 / real(steps), drift = (RATE - 0.5f * VOLATILITY * VOLATILITY) * dt;
  const float spread = VOLATILITY * std::sqrt(dt);
  EVEN_THREADS for (int first = 0; first < paths; first += abreast) {
    std::uint32_t states[abreast];
    float prices[abreast], sums[abreast] = {};
    for (std::uint32_t i = 0; i < abreast; ++i) states[i] = SCRAMBLE(first + i), prices[i] = terms[0];
    for (int step = 0; step < steps; ++step) {
      LANES for (int i = 0; i < abreast; ++i) {
        const float radius = std::sqrt(-2 * std::log(real(draw(states[i]) + 1) * 0x1p-24f));
        prices[i] *= std::exp(drift + spread * radius * std::cos(TWO_PI * (real(draw(states[i]) + 1) * 0x1p-24f)));
        sums[i] += prices[i];
      }
    }
    for (int i = 0; i < std::min(abreast, paths - first); ++i) out[first + i] = greater(sums[i] * dt - terms[1], 0.0f);
  }
}

/// A code lies whole in the word that starts at its first byte.
void unpack_column(Bytes packed, Integers dictionary, int* __restrict out, int n, int bits) {
  const std::uint32_t width = bits, mask = (1U << bits) - 1;
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    std::uint32_t word;
    std::memcpy(&word, packed + i * width / 8, sizeof word);
    out[i] = dictionary[word >> i * width % 8 & mask];
  }
}

/// Names go side by side, in bytes. Each fills a whole row, since what lies past its end changes nothing before.
void edit_distance(Bytes names, Integers lengths, Bytes query, int* __restrict out, int n, int letters) {
  using Byte = std::uint8_t;
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    Byte name[NAME_LENGTH][abreast], row[NAME_LENGTH + 1][abreast], diagonal[abreast];
    for (int j = 0; j < NAME_LENGTH; ++j) {
      for (int i = 0; i < abreast; ++i) name[j][i] = names[(first + i) * NAME_LENGTH + j];
      std::ranges::fill(row[j + 1], static_cast<Byte>(j + 1));
    }
    for (int k = 0; k < letters; ++k) {
      const Byte letter = query[k];
      std::ranges::fill(diagonal, static_cast<Byte>(k));
      std::ranges::fill(row[0], static_cast<Byte>(k + 1));
      for (int j = 0; j < NAME_LENGTH; ++j) {
        LANES for (int i = 0; i < abreast; ++i) {
          const Byte above = row[j + 1][i];
          row[j + 1][i] = lesser<Byte>(lesser(above, row[j][i]) + 1, diagonal[i] + (name[j][i] != letter));
          diagonal[i] = above;
        }
      }
    }
    for (int i = 0; i < abreast; ++i) out[first + i] = row[lengths[first + i]][i];
  }
}

void common_friends(Integers starts, Integers sources, Integers targets, int* __restrict out, int edges) {
  THREADS_AND_LANES for (int edge = 0; edge < edges; ++edge) {
    const int from = sources[edge], to = targets[edge], i_end = starts[from + 1], j_end = starts[to + 1];
    int count = 0;
    for (int i = starts[from], j = starts[to]; i < i_end && j < j_end;) {
      const int a = targets[i], b = targets[j];
      count += a == b;
      i += a <= b;
      j += a >= b;
    }
    out[edge] = count;
  }
}

void in_polygon(Floats xs, Floats ys, Floats corners, std::uint8_t* __restrict out, int n, int sides) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    int turns[abreast] = {};
    for (int k = 0; k < sides; ++k) {
      const float ax = corners[2 * k], ay = corners[2 * k + 1], bx = corners[2 * k + 2], by = corners[2 * k + 3];
      LANES for (int i = 0; i < abreast; ++i) {
        const float x = xs[first + i], y = ys[first + i], leftwards = (bx - ax) * (y - ay) - (x - ax) * (by - ay);
        turns[i] += ((ay <= y) & (by > y) & (leftwards > 0)) - ((ay > y) & (by <= y) & (leftwards < 0));
      }
    }
    for (int i = 0; i < abreast; ++i) out[first + i] = turns[i] != 0;
  }
}
}
