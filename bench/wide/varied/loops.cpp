// The kernels of this folder without barriers as plain loops.
#include "../loops.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "../halves.hpp"
#include "constants.h"

namespace {

using WordGroup = std::uint32_t[abreast];

inline void quarter_round(WordGroup& a, WordGroup& b, WordGroup& c, WordGroup& d) {
  LANES for (int i = 0; i < abreast; ++i) {
    d[i] = std::rotl(d[i] ^ (a[i] += b[i]), 16);
    b[i] = std::rotl(b[i] ^ (c[i] += d[i]), 12);
    d[i] = std::rotl(d[i] ^ (a[i] += b[i]), 8);
    b[i] = std::rotl(b[i] ^ (c[i] += d[i]), 7);
  }
}

/// Inlined, GCC jams two points' loops together and reads the second's gradients with gathers.
[[gnu::noinline]] void add_outwards(Floats gx, Floats gy, float nx, float ny, float* __restrict sums,
                                    float* __restrict squares, int count) {
  LANES for (int x = 0; x < count; ++x) {
    const float outwards = gx[x] * nx + gy[x] * ny;
    sums[x] += outwards;
    squares[x] += outwards * outwards;
  }
}

inline std::uint8_t middle_of(std::uint8_t a, std::uint8_t b, std::uint8_t c) {
  return greater(lesser(a, b), lesser(greater(a, b), c));
}

template <int Parity>
void demosaic_row(const std::uint16_t* __restrict raw, std::uint16_t* __restrict out, int w) {
  LANES for (int x = 1; x < w - 1; ++x) {
    const int own = raw[x], across = raw[x - 1] + raw[x + 1], down = raw[x - w] + raw[x + w];
    const int corners = raw[x - w - 1] + raw[x - w + 1] + raw[x + w - 1] + raw[x + w + 1];
    const bool is_green = (x & 1) != Parity;
    out[3 * x + 2 * Parity] = static_cast<std::uint16_t>(is_green ? across / 2 : own);
    out[3 * x + 1] = static_cast<std::uint16_t>(is_green ? own : (across + down) / 4);
    out[3 * x + 2 - 2 * Parity] = static_cast<std::uint16_t>(is_green ? down / 2 : corners / 4);
  }
}

}  // namespace

extern "C" {

void great_circle(const Place* __restrict places, const Place* target, double* __restrict out, int n) {
  const Place b = *target;
  const double narrowing = std::cos(b.latitude);
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const double latitude = places[i].latitude;
    const double north = std::sin((latitude - b.latitude) / 2),
                 east = std::sin((places[i].longitude - b.longitude) / 2);
    out[i] = EARTH_DIAMETER * std::asin(std::sqrt(north * north + std::cos(latitude) * narrowing * east * east));
  }
}

void outline_score(Floats gx, Floats gy, Integers offsets, Floats normals, float* __restrict out, int w, int h) {
  constexpr int strip = 320;
  const int pitch = w + 2 * CIRCLE_MARGIN;
  THREADS for (int y = 0; y < h; ++y) {
    for (int left = 0; left < w; left += strip) {
      const int count = std::min(strip, w - left);
      float best[strip] = {};
      for (int circle = 0; circle < CIRCLES; ++circle) {
        float sums[strip] = {}, squares[strip] = {};
        for (int k = 0; k < CIRCLE_POINTS; ++k) {
          const int point = 2 * (circle * CIRCLE_POINTS + k);
          const int first = (y + CIRCLE_MARGIN + offsets[point + 1]) * pitch + left + CIRCLE_MARGIN + offsets[point];
          add_outwards(gx + first, gy + first, normals[2 * k], normals[2 * k + 1], sums, squares, count);
        }
        LANES for (int x = 0; x < count; ++x) {
          const float mean = sums[x] / CIRCLE_POINTS;
          best[x] = greater(best[x], mean * mean * (CIRCLE_POINTS - 1) / (squares[x] - sums[x] * mean));
        }
      }
      std::copy_n(best, count, out + y * w + left);
    }
  }
}

void matrix_chain(Integers costs, Integers sizes, int* __restrict out, int span, int n) {
  THREADS_AND_LANES for (int i = 0; i < n - span; ++i) {
    const int j = i + span;
    int least = 1 << 30;
    for (int k = i; k < j; ++k)
      least = lesser(least, costs[i * n + k] + costs[(k + 1) * n + j] + sizes[i] * sizes[k + 1] * sizes[j + 1]);
    out[i] = least;
  }
}

void gridding(Floats samples, float* out, int n, int side) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    const float x = samples[3 * i], y = samples[3 * i + 1], value = samples[3 * i + 2];
    const int left = static_cast<int>(x) - 1, top = static_cast<int>(y) - 1;
    for (int row = std::max(top, 0); row < std::min(top + 4, side); ++row) {
      for (int column = std::max(left, 0); column < std::min(left + 4, side); ++column) {
        const float dx = real(column) - x, dy = real(row) - y, window = 1 - 0.25f * (dx * dx + dy * dy);
        if (window <= 0) continue;
        ATOMIC out[row * side + column] += value * window * window;
      }
    }
  }
}

void chacha(const std::uint32_t* state, const std::uint32_t* __restrict in, std::uint32_t* __restrict out, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    WordGroup x[16];
    for (int k = 0; k < 16; ++k) std::ranges::fill(x[k], state[k]);
    for (int i = 0; i < abreast; ++i) x[12][i] += first + i;
    for (int round = 0; round < 10; ++round) {
      for (int k = 0; k < 4; ++k) quarter_round(x[k], x[4 + k], x[8 + k], x[12 + k]);
      for (int k = 0; k < 4; ++k) quarter_round(x[k], x[4 + (k + 1) % 4], x[8 + (k + 2) % 4], x[12 + (k + 3) % 4]);
    }
    for (int i = 0; i < abreast; ++i) x[12][i] += first + i;
    for (int i = 0; i < std::min(abreast, n - first); ++i) {
      for (int k = 0; k < 16; ++k) out[16 * (first + i) + k] = in[16 * (first + i) + k] ^ (x[k][i] + state[k]);
    }
  }
}

/// Units that go side by side halve their intervals until all are narrow enough.
void bisection(Doubles diagonal, Doubles beside, double* __restrict out, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    double middles[abreast] = {};
    bool is_wide = true;
    for (double width = SPECTRUM_BOUND; is_wide; width /= 2) {
      double pivots[abreast];
      std::int64_t below[abreast] = {};
      std::ranges::fill(pivots, 1);
      for (int k = 0; k < n; ++k) {
        const double own = diagonal[k], square = beside[k] * beside[k];
        LANES for (int i = 0; i < abreast; ++i) {
          pivots[i] = own - middles[i] - square / pivots[i];
          below[i] += pivots[i] < 0;
        }
      }
      is_wide = false;
      for (int i = 0; i < abreast; ++i) {
        middles[i] += below[i] > first + i ? -width / 2 : width / 2;
        is_wide |= width * (1LL << PRECISION_BITS) > std::abs(2 * middles[i]);
      }
    }
    std::copy_n(middles, std::min(abreast, n - first), out + first);
  }
}

void volume_render(Bytes volume, float* __restrict out, int w, int h, int side) {
  const float last = real(side - 1);
  THREADS for (int row = 0; row < h; ++row) {
    LANES for (int column = 0; column < w; ++column) {
      const float u = real(column) / real(w) - 0.5f, v = real(row) / real(h) - 0.5f;
      const float dz = 1 / std::sqrt(u * u + v * v + 1);
      float x = last * (0.5f + 0.5f * u), y = last * (0.5f + 0.5f * v), z = 0, light = 0, visible = 1;
      while (lesser(x, y) >= 0 && greater(greater(x, y), z) < last && visible > HIDDEN_BELOW) {
        const int i = (static_cast<int>(z) * side + static_cast<int>(y)) * side + static_cast<int>(x);
        const auto line = [&](int at) { return mix(volume[at], volume[at + 1], x - std::floor(x)); };
        const auto plane = [&](int at) { return mix(line(at), line(at + side), y - std::floor(y)); };
        const float density = mix(plane(i), plane(i + side * side), z - std::floor(z));
        const float absorbed = visible * OPACITY * greater(density - CLEAR_BELOW, 0.0f);
        light += absorbed * density;
        visible -= absorbed;
        x += u * dz;
        y += v * dz;
        z += dz;
      }
      out[row * w + column] = light;
    }
  }
}

/// A row of the result at a time, with its two ends apart.
void conv_layer(Floats in, Floats weights, Floats biases, float* __restrict out, int side, int channels, int filters) {
  EVEN_THREADS for (int line = 0; line < filters * side; ++line) {
    const int y = line % side, filter = line / side;
    float* __restrict const sums = out + line * side;
    std::fill_n(sums, side, biases[filter]);
    for (int row = std::max(y - 1, 0); row < std::min(y + 2, side); ++row) {
      for (int c = 0; c < channels; ++c) {
        const Floats taps = weights + (filter * channels + c) * 9 + 3 * (row - y + 1), p = in + (c * side + row) * side;
        sums[0] += taps[1] * p[0] + taps[2] * p[1];
        LANES for (int x = 1; x < side - 1; ++x) sums[x] += taps[0] * p[x - 1] + taps[1] * p[x] + taps[2] * p[x + 1];
        sums[side - 1] += taps[0] * p[side - 2] + taps[1] * p[side - 1];
      }
    }
    for (int x = 0; x < side; ++x) sums[x] = greater(sums[x], 0.0f);
  }
}

/// To take the top row twice does not change the largest.
void max_pool(Floats in, float* __restrict out, int side, int planes) {
  EVEN_THREADS for (int line = 0; line < planes * side; ++line) {
    const Floats own = in + 4 * line * side, above = line % side == 0 ? own : own - 2 * side, below = own + 2 * side;
    const auto column = [&](int at) { return greater(greater(above[at], own[at]), below[at]); };
    out[line * side] = greater(column(0), column(1));
    LANES for (int x = 1; x < side; ++x) out[line * side + x] =
        greater(greater(column(2 * x - 1), column(2 * x)), column(2 * x + 1));
  }
}

void adam(Floats weights, Floats gradients, Floats means, Floats squares, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const float g = gradients[i], mean = MEAN_DECAY * means[i] + (1 - MEAN_DECAY) * g;
    const float square = SQUARE_DECAY * squares[i] + (1 - SQUARE_DECAY) * g * g;
    out[i] = WEIGHT_DECAY * weights[i] - LEARNING_STEP * mean / (std::sqrt(square) + 1e-8f);
    out[n + i] = mean;
    out[2 * n + i] = square;
  }
}

void rotary(const std::uint16_t* __restrict in, Floats cosines, Floats sines, std::uint16_t* __restrict out, int heads,
            int tokens) {
  EVEN_THREADS for (int head = 0; head < tokens * heads; ++head) {
    const int first = head * 2 * HEAD_PAIRS, angles = head / heads * HEAD_PAIRS;
    LANES for (int pair = 0; pair < HEAD_PAIRS; ++pair) {
      const float a = wide::from_half(in[first + pair]), b = wide::from_half(in[first + HEAD_PAIRS + pair]);
      const float c = cosines[angles + pair], s = sines[angles + pair];
      out[first + pair] = wide::to_half(a * c - b * s);
      out[first + HEAD_PAIRS + pair] = wide::to_half(a * s + b * c);
    }
  }
}

void top_k(Floats scores, int* __restrict out, int rows, int n) {
  EVEN_THREADS for (int row = 0; row < rows; ++row) {
    float best[KEPT];
    int* const places = out + row * KEPT;
    for (int k = 0; k < KEPT; ++k) best[k] = -1e30f, places[k] = -1;
    for (int column = 0; column < n; ++column) {
      const float score = scores[row * n + column];
      if (score <= best[KEPT - 1]) continue;
      int k = KEPT - 1;
      for (; k > 0 && best[k - 1] < score; --k) best[k] = best[k - 1], places[k] = places[k - 1];
      best[k] = score;
      places[k] = column;
    }
  }
}

void median(Bytes in, std::uint8_t* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 1; y < h - 1; ++y) {
    const Bytes above = in + (y - 1) * w, own = above + w, below = own + w;
    std::uint8_t* __restrict const row = out + y * w;
    const int end = w - 1;
    LANES for (int x = 1; x < end; ++x) {
      const auto low = [x](Bytes p) { return lesser(lesser(p[x - 1], p[x]), p[x + 1]); };
      const auto middle = [x](Bytes p) { return middle_of(p[x - 1], p[x], p[x + 1]); };
      const auto high = [x](Bytes p) { return greater(greater(p[x - 1], p[x]), p[x + 1]); };
      row[x] = middle_of(greater(greater(low(above), low(own)), low(below)),
                         middle_of(middle(above), middle(own), middle(below)),
                         lesser(lesser(high(above), high(own)), high(below)));
    }
  }
}

void demosaic(const std::uint16_t* raw, std::uint16_t* out, int w, int h) {
  EVEN_THREADS for (int y = 1; y < h - 1; ++y) {
    (y % 2 == 0 ? demosaic_row<0> : demosaic_row<1>)(raw + y * w, out + 3 * y * w, w);
  }
}

void hough(Bytes edges, Floats cosines, Floats sines, int* out, int w, int h) {
  const int reach = w + h;
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    for (int x = 0; x < w; ++x) {
      if (edges[y * w + x] == 0) continue;
      for (int angle = 0; angle < ANGLES; ++angle) {
        const int distance = static_cast<int>(real(x) * cosines[angle] + real(y) * sines[angle] + real(reach));
        ATOMIC out[angle * 2 * reach + distance] += 1;
      }
    }
  }
}

void resample(Floats in, Floats filters, float* __restrict out, int n, int taps) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const std::int64_t time = std::int64_t{i} * RATE_IN, first = time / RATE_OUT, phase = time % RATE_OUT;
    float sum = 0;
    for (int k = 0; k < taps; ++k) sum += filters[phase * taps + k] * in[first + k];
    out[i] = sum;
  }
}

void skinning(Floats vertices, Floats weights, Bytes joints, Floats bones, float* __restrict out, int n) {
  EVEN_THREADS for (int i = 0; i < 4 * n; i += 4) {
    const Floats p = vertices + i;
    float sum[4] = {};
    for (int k = 0; k < 4; ++k) {
      const Floats bone = bones + 16 * joints[i + k];
      LANES for (int c = 0; c < 4; ++c) sum[c] +=
          weights[i + k] * (bone[c] * p[0] + bone[4 + c] * p[1] + bone[8 + c] * p[2] + bone[12 + c]);
    }
    std::ranges::copy(sum, out + i);
  }
}

void hash_probe(const std::uint64_t* table, Integers values, const std::uint64_t* keys, int* __restrict out, int n,
                int bits) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const std::uint64_t key = keys[i];
    std::uint64_t slot = key * GOLDEN_RATIO >> (64 - bits);
    while (table[slot] != key && table[slot] != 0) slot = (slot + 1) & ((1U << bits) - 1);
    out[i] = table[slot] == key ? values[slot] : -1;
  }
}
}
