// The kernels of kernels.hpp as plain loops.
#include "../loops.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "../constants.h"
#include "constants.h"

namespace {

[[gnu::always_inline]] inline double volume_part(const double (&p)[8][3], int a, int b, int c, int d) {
  double e[3], f[3], g[3];
#pragma GCC unroll 3
  for (int k = 0; k < 3; ++k)
    e[k] = p[a][k] - p[b][k] + p[c][k] - p[d][k], f[k] = p[6][k] - p[a][k], g[k] = p[d][k] - p[0][k];
  return e[0] * (f[1] * g[2] - f[2] * g[1]) + e[1] * (f[2] * g[0] - f[0] * g[2]) + e[2] * (f[0] * g[1] - f[1] * g[0]);
}

inline float lorenzo_level(float value) { return std::rint(value * LORENZO_GAIN); }

inline std::uint16_t lorenzo_code(float difference) {
  const int change = whole(difference);
  return static_cast<std::uint16_t>(std::abs(change) < LORENZO_RADIUS ? change + LORENZO_RADIUS : 0);
}

/// Out of line, since GCC would otherwise jam the loop over the channels into this one, and vectorise neither.
[[gnu::noinline]] void add_bytes(int* __restrict sums, Bytes from, int count) {
  LANES for (int t = 0; t < count; ++t) sums[t] += from[t];
}

inline int paeth_guess(int left, int above, int corner) {
  const int guess = left + above - corner;
  const int a = std::abs(guess - left), b = std::abs(guess - above), c = std::abs(guess - corner);
  return a <= lesser(b, c) ? left : b <= c ? above : corner;
}

inline int disagreement(const std::uint8_t* above, const std::uint8_t* below) {
  return std::abs(above[-1] - below[-1]) + std::abs(above[0] - below[0]) + std::abs(above[1] - below[1]);
}

}  // namespace

extern "C" {

void fold_columns(Floats columns, float* __restrict out, int n, int side, int taps) {
  EVEN_THREADS for (int channel = 0; channel < n / (side * side); ++channel) {
    float* const plane = out + channel * side * side;
    LANES for (int i = 0; i < side * side; ++i) plane[i] = 0;
    for (int tap = 0; tap < taps * taps; ++tap) {
      const int dy = taps / 2 - tap / taps, dx = taps / 2 - tap % taps;
      const int left = greater(-dx, 0), right = lesser(side - dx, side);
      const Floats from = columns + (channel * taps * taps + tap) * side * side;
      for (int y = greater(-dy, 0); y < lesser(side - dy, side); ++y) {
        LANES for (int x = left; x < right; ++x) plane[y * side + x] += from[(y + dy) * side + x + dx];
      }
    }
  }
}

/// Each row of the transform takes a pass along a line of tiles, so that few streams are written at once.
void winograd_input(Floats in, float* __restrict out, int n, int across) {
  const int pitch = 2 * across + 2, firsts[] = {0, 1, 2, 1}, seconds[] = {2, 2, 1, 3};
  EVEN_THREADS for (int plane = 0; plane < n / (across * across); ++plane) {
    for (int y = 0; y < 4; ++y) {
      const float sign = y == 1 ? 1 : -1;
      for (int line = 0; line < across; ++line) {
        const Floats p = in + (plane * pitch + 2 * line + firsts[y]) * pitch;
        const Floats q = in + (plane * pitch + 2 * line + seconds[y]) * pitch;
        float* const to = out + 4 * y * n + (plane * across + line) * across;
        LANES for (int x = 0; x < across; ++x) {
          const float a = p[2 * x] + sign * q[2 * x], b = p[2 * x + 1] + sign * q[2 * x + 1];
          const float c = p[2 * x + 2] + sign * q[2 * x + 2], d = p[2 * x + 3] + sign * q[2 * x + 3];
          to[x] = a - c, to[n + x] = b + c, to[2 * n + x] = c - b, to[3 * n + x] = b - d;
        }
      }
    }
  }
}

/// A thread has its own features, so it needs no atomics. Their count is a multiple of 128.
void embedding_gradient(Integers words, Floats gradients, float* __restrict out, int features, int tokens) {
  constexpr int strip = 128;
  EVEN_THREADS for (int first = 0; first < features; first += strip) {
    for (int token = 0; token < tokens; ++token) {
      const int word = words[token];
      if (word == IGNORED_WORD) continue;
      LANES for (int k = 0; k < strip; ++k) out[word * features + first + k] += gradients[token * features + first + k];
    }
  }
}

void upsample_add(Floats coarse, Floats lateral, float* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    LANES for (int x = 0; x < w / 2; ++x) {
      const float value = coarse[y / 2 * (w / 2) + x];
      out[y * w + 2 * x] = lateral[y * w + 2 * x] + value;
      out[y * w + 2 * x + 1] = lateral[y * w + 2 * x + 1] + value;
    }
  }
}

/// The points are tested in batches. Their count is a multiple of `abreast`.
void ball_query(Floats points, Floats centres, int* __restrict out, int n, int count) {
  THREADS for (int i = 0; i < n; ++i) {
    const float x = centres[3 * i], y = centres[3 * i + 1], z = centres[3 * i + 2];
    int* const members = out + i * BALL_MEMBERS;
    int found = 0;
    for (int first = 0; first < count && found < BALL_MEMBERS; first += abreast) {
      const Floats batch = points + 3 * first;
      std::uint32_t inside = 0;
      for (int j = 0; j < abreast; ++j) {
        const float dx = batch[3 * j] - x, dy = batch[3 * j + 1] - y, dz = batch[3 * j + 2] - z;
        inside |= static_cast<std::uint32_t>(dx * dx + dy * dy + dz * dz < BALL_RADIUS_SQUARED) << j;
      }
      for (; inside != 0 && found < BALL_MEMBERS; inside &= inside - 1)
        members[found++] = first + std::countr_zero(inside);
    }
    for (int k = found; k < BALL_MEMBERS; ++k) members[k] = members[0];
  }
}

/// The last batch of a row overlaps the one before it.
void cost_volume(Floats first, Floats second, float* __restrict out, int w, int h, int channels) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    for (int shift = 0; shift < COST_SPAN * COST_SPAN; ++shift) {
      const int dx = shift % COST_SPAN - COST_REACH, v = y + shift / COST_SPAN - COST_REACH;
      float* const row = out + (shift * h + y) * w;
      LANES for (int x = 0; x < w; ++x) row[x] = 0;
      if (v < 0 || v >= h) continue;
      for (int next = greater(-dx, 0), right = lesser(w - dx, w); next < right; next += abreast) {
        const int left = lesser(next, right - abreast);
        float sums[abreast] = {};
        for (int c = 0; c < channels; ++c) {
          const Floats a = first + (c * h + y) * w + left, b = second + (c * h + v) * w + left + dx;
          LANES for (int x = 0; x < abreast; ++x) sums[x] += a[x] * b[x];
        }
        LANES for (int x = 0; x < abreast; ++x) row[left + x] = sums[x] / real(channels);
      }
    }
  }
}

void advantages(Floats rewards, Floats values, Bytes ends, float* __restrict out, int n, int steps) {
  constexpr int strip = 1024;
  EVEN_THREADS for (int first = 0; first < n; first += strip) {
    const int count = lesser(strip, n - first);
    float running[strip] = {};
    for (int t = steps - 1; t >= 0; --t) {
      LANES for (int k = 0; k < count; ++k) {
        const int i = t * n + first + k;
        const float discount = REWARD_DISCOUNT * (1 - real(ends[i]));
        running[k] = rewards[i] + discount * values[i + n] - values[i] + discount * TRACE_DECAY * running[k];
        out[i] = running[k];
      }
    }
  }
}

void join_channels(Floats first, Floats second, float* __restrict out, int n, int left, int right) {
  EVEN_THREADS for (int pixel = 0; pixel < n / (left + right); ++pixel) {
    float* const to = out + pixel * (left + right);
    LANES for (int k = 0; k < left; ++k) to[k] = first[pixel * left + k];
    LANES for (int k = 0; k < right; ++k) to[left + k] = second[pixel * right + k];
  }
}

/// Beyond the limit, the hyperbolic tangent is 1 either way.
void mish(Floats in, Floats biases, float* __restrict out, int n, int channels) {
  EVEN_THREADS for (int pixel = 0; pixel < n / channels; ++pixel) {
    LANES for (int k = 0; k < channels; ++k) {
      const float x = in[pixel * channels + k] + biases[k];
      out[pixel * channels + k] = x * std::tanh(std::log1p(std::exp(std::fmin(x, SOFTPLUS_LINEAR))));
    }
  }
}

void qubit_gate(Doubles state, Doubles gate, double* __restrict out, int n, int qubit) {
  const int stride = 1 << qubit;
  EVEN_THREADS for (int block = 0; block < n / stride; ++block) {
    const Doubles a = state + 4 * block * stride, b = a + 2 * stride;
    double *const low = out + 4 * block * stride, *const high = low + 2 * stride;
    LANES for (int i = 0; i < stride; ++i) {
      const double a_re = a[2 * i], a_im = a[2 * i + 1], b_re = b[2 * i], b_im = b[2 * i + 1];
      low[2 * i] = gate[0] * a_re - gate[1] * a_im + gate[2] * b_re - gate[3] * b_im;
      low[2 * i + 1] = gate[0] * a_im + gate[1] * a_re + gate[2] * b_im + gate[3] * b_re;
      high[2 * i] = gate[4] * a_re - gate[5] * a_im + gate[6] * b_re - gate[7] * b_im;
      high[2 * i + 1] = gate[4] * a_im + gate[5] * a_re + gate[6] * b_im + gate[7] * b_re;
    }
  }
}

/// The search has no branches. The count of points is a power of two, and the last lies above every energy.
void cross_sections(Doubles energies, Integers materials, Integers starts, Doubles densities, Doubles table,
                    double* __restrict out, int n) {
  constexpr int width = NUCLIDE_REACTIONS + 1;
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    const double energy = energies[i];
    double sums[NUCLIDE_REACTIONS] = {};
    for (int nuclide = starts[materials[i]]; nuclide < starts[materials[i] + 1]; ++nuclide) {
      int low = nuclide * NUCLIDE_POINTS * width;
      for (int step = NUCLIDE_POINTS / 2 * width; step >= width; step /= 2) low += (table[low + step] <= energy) * step;
      const Doubles below = table + low, above = below + width;
      const double share = (energy - below[0]) / (above[0] - below[0]);
      for (int k = 0; k < NUCLIDE_REACTIONS; ++k)
        sums[k] += densities[nuclide] * (below[1 + k] + share * (above[1 + k] - below[1 + k]));
    }
    for (int k = 0; k < NUCLIDE_REACTIONS; ++k) out[i * NUCLIDE_REACTIONS + k] = sums[k];
  }
}

void shock_viscosity(Doubles u, Doubles v, Doubles pressure, Doubles density, double* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    LANES for (int x = 0; x < w; ++x) {
      const int a = y * (w + 1) + x, b = a + w + 1, p = (y + 1) * (w + 2) + x + 1;
      const double ux = u[a + 1] + u[b + 1] - u[a] - u[b], vy = v[b] + v[b + 1] - v[a] - v[a + 1];
      const double uy = u[b] + u[b + 1] - u[a] - u[a + 1], vx = v[a + 1] + v[b + 1] - v[a] - v[b];
      const double px = (pressure[p + 1] - pressure[p - 1]) / 2, py = (pressure[p + w + 2] - pressure[p - w - 2]) / 2;
      const double square = greater<double>(px * px + py * py, FLAT_PRESSURE);
      const double limiter = (ux * px * px + vy * py * py + (uy + vx) * px * py) / (2 * square);
      const double width = std::sqrt(square) / greater<double>(greater(std::abs(px), std::abs(py)), FLAT_PRESSURE);
      const double squeeze = ux + vy < 0 ? lesser(limiter, 0.0) : 0;
      out[y * w + x] = 2 * density[y * w + x] * width * width * squeeze * squeeze;
    }
  }
}

void cell_volumes(Doubles xs, Doubles ys, Doubles zs, Integers corners, double* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    double p[8][3];
#pragma GCC unroll 8
    for (int k = 0; k < 8; ++k) {
      const int node = corners[8 * i + k];
      p[k][0] = xs[node], p[k][1] = ys[node], p[k][2] = zs[node];
    }
    out[i] = (volume_part(p, 3, 1, 7, 2) + volume_part(p, 4, 3, 5, 7) + volume_part(p, 1, 4, 2, 5)) / 12;
  }
}

/// The differences down a strip come first, and then those along it.
void lorenzo_codes(Floats field, std::uint16_t* __restrict out, int w, int h) {
  constexpr int strip = 1024;
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const Floats row = field + y * w, above = field + greater(y - 1, 0) * w;
    const float has_above = y > 0 ? 1 : 0;
    float down[strip + 1];
    down[0] = 0;
    for (int first = 0; first < w; first += strip) {
      const int count = lesser(strip, w - first);
      LANES for (int x = 0; x < count; ++x) {
        down[x + 1] = lorenzo_level(row[first + x]) - has_above * lorenzo_level(above[first + x]);
      }
      LANES for (int x = 0; x < count; ++x) out[y * w + first + x] = lorenzo_code(down[x + 1] - down[x]);
      down[0] = down[count];
    }
  }
}

/// The count of times is a multiple of the strip.
void dedisperse(Bytes samples, Floats delays, float* __restrict out, int n, int trials, int channels, int pitch) {
  constexpr int strip = 256;
  EVEN_THREADS for (int first = 0; first < n; first += strip) {
    for (int trial = 0; trial < trials; ++trial) {
      int sums[strip] = {};
      for (int channel = 0; channel < channels; ++channel) {
        const Bytes from = samples + channel * pitch + first + whole(real(trial) * delays[channel]);
        add_bytes(sums, from, strip);
      }
      LANES for (int t = 0; t < strip; ++t) out[trial * n + first + t] = real(sums[t]);
    }
  }
}

/// The count of times is a multiple of `abreast`.
void chebyshev_series(Doubles times, Doubles coefficients, double* __restrict out, int n, int terms) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    double x[abreast], last[abreast] = {}, before[abreast] = {};
    int rows[abreast];
    LANES for (int i = 0; i < abreast; ++i) {
      const int piece = static_cast<int>(times[first + i]);
      x[i] = 2 * (times[first + i] - piece) - 1, rows[i] = piece * terms;
    }
    for (int k = terms - 1; k > 0; --k) {
      LANES for (int i = 0; i < abreast; ++i) {
        const double next = 2 * x[i] * last[i] - before[i] + coefficients[rows[i] + k];
        before[i] = last[i], last[i] = next;
      }
    }
    LANES for (int i = 0; i < abreast; ++i) out[first + i] = x[i] * last[i] - before[i] + coefficients[rows[i]];
  }
}

void diagonal_spmv(Floats diagonals, Integers offsets, Floats x, float* __restrict out, int n, int count) {
  constexpr int strip = 2048;
  EVEN_THREADS for (int first = 0; first < n; first += strip) {
    const int last = lesser(first + strip, n);
    LANES for (int row = first; row < last; ++row) out[row] = 0;
    for (int k = 0; k < count; ++k) {
      const int offset = offsets[k], begin = greater(first, -offset), end = lesser(last, n - offset);
      LANES for (int row = begin; row < end; ++row) out[row] += diagonals[k * n + row] * x[row + offset];
    }
  }
}

void chroma_key(Integers front, Integers back, int* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const int own = front[i], behind = back[i];
    const float r = real(own & 255), g = real(own >> 8 & 255), b = real(own >> 16 & 255);
    const float blue = -0.169f * r - 0.331f * g + 0.5f * b - KEY_BLUE,
                red = 0.5f * r - 0.419f * g - 0.081f * b - KEY_RED;
    const float t = std::fmin(std::fmax((std::sqrt(blue * blue + red * red) - KEY_INNER) * KEY_SOFTNESS, 0.0f), 1.0f);
    const float alpha = t * t * (3 - 2 * t);
    const auto blended = [=](float value, int shift) {
      return whole(mix(real(behind >> shift & 255), value, alpha) + 0.5f) << shift;
    };
    out[i] = ~0xffffff | blended(r, 0) | blended(g, 8) | blended(b, 16);
  }
}

void skeletonise(Bytes in, std::uint8_t* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 1; y < h - 1; ++y) {
    LANES for (int i = y * w + 1; i < (y + 1) * w - 1; ++i) {
      const std::uint8_t a = in[i - w], b = in[i - w + 1], c = in[i + 1], d = in[i + w + 1];
      const std::uint8_t e = in[i + w], f = in[i + w - 1], g = in[i - 1], k = in[i - w - 1];
      const std::uint8_t count = byte(a + b + c + d + e + f + g + k);
      const std::uint8_t rises =
          byte((~a & b) + (~b & c) + (~c & d) + (~d & e) + (~e & f) + (~f & g) + (~g & k) + (~k & a));
      const bool goes = (count >= 2) & (count <= 6) & (rises == 1) & (byte(c & e & (a | g)) == 0);
      out[i] = byte(in[i] & !goes);
    }
  }
}

/// With one neighbour, that one is the guess.
void paeth_filter(Bytes in, std::uint8_t* __restrict out, int w, int h) {
  for (int x = 0; x < PAETH_PIXEL; ++x) out[x] = in[x];
  LANES for (int x = PAETH_PIXEL; x < w; ++x) out[x] = byte(in[x] - in[x - PAETH_PIXEL]);
  EVEN_THREADS for (int y = 1; y < h; ++y) {
    for (int i = y * w; i < y * w + PAETH_PIXEL; ++i) out[i] = byte(in[i] - in[i - w]);
    LANES for (int i = y * w + PAETH_PIXEL; i < (y + 1) * w; ++i) {
      out[i] = byte(in[i] - paeth_guess(in[i - PAETH_PIXEL], in[i - w], in[i - w - PAETH_PIXEL]));
    }
  }
}

void panorama_view(Floats panorama, Floats turn, float* __restrict out, int w, int h, int around) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const float t = real(2 * y - h) / real(w);
    LANES for (int x = 0; x < w; ++x) {
      const float s = real(2 * x - w) / real(w), a = turn[0] * s + turn[1] * t + turn[2];
      const float b = turn[3] * s + turn[4] * t + turn[5], c = turn[6] * s + turn[7] * t + turn[8];
      const float u = (std::atan2(a, c) * TURNS_PER_RADIAN + 0.5f) * real(around);
      const float v = (std::atan2(b, std::sqrt(a * a + c * c)) * TURNS_PER_RADIAN + 0.25f) * real(around);
      const int left = lesser(whole(u), around - 1), top = lesser(whole(v), around / 2 - 2);
      const int step = left + 1 < around ? 1 : -left;
      out[y * w + x] = bilinear(panorama, top * around + left, around, u - real(left), v - real(top), step);
    }
  }
}

void deinterlace(Bytes field, std::uint8_t* __restrict out, int w, int h) {
  EVEN_THREADS for (int line = 0; line < h / 2; ++line) {
    const std::uint8_t *const above = field + line * w, *const below = field + lesser(line + 1, h / 2 - 1) * w;
    std::uint8_t *const kept = out + 2 * line * w, *const made = kept + w;
    LANES for (int x = 0; x < w; ++x) kept[x] = above[x];
    for (const int x : {0, 1, w - 2, w - 1}) made[x] = byte((above[x] + below[x] + 1) >> 1);
    LANES for (int x = 2; x < w - 2; ++x) {
      const int upright = disagreement(above + x, below + x), falling = disagreement(above + x - 1, below + x + 1);
      const int rising = disagreement(above + x + 1, below + x - 1);
      const int a = above[x] + below[x], b = above[x - 1] + below[x + 1], c = above[x + 1] + below[x - 1];
      made[x] = byte(((rising < lesser(upright, falling) ? c : falling < upright ? b : a) + 1) >> 1);
    }
  }
}

void brief_descriptors(Bytes image, Floats points, Floats pattern, std::uint32_t* __restrict out, int n, int w) {
  EVEN_THREADS for (int point = 0; point < n / BRIEF_WORDS; ++point) {
    const Bytes centre = image + whole(points[4 * point + 1]) * w + whole(points[4 * point]);
    const float c = points[4 * point + 2], s = points[4 * point + 3];
    int offsets[64 * BRIEF_WORDS];
    LANES for (int place = 0; place < 64 * BRIEF_WORDS; ++place) {
      const float x = pattern[2 * place], y = pattern[2 * place + 1];
      offsets[place] = whole(std::rint(x * s + y * c) * real(w) + std::rint(x * c - y * s));
    }
    for (int k = 0; k < BRIEF_WORDS; ++k) {
      const int* const pairs = offsets + 64 * k;
      std::uint32_t word = 0;
      for (int bit = 31; bit >= 0; --bit) word = 2 * word + (centre[pairs[2 * bit]] < centre[pairs[2 * bit + 1]]);
      out[point * BRIEF_WORDS + k] = word;
    }
  }
}

void bezier_patches(Floats controls, float* __restrict out, int n) {
  float weights[4][BEZIER_SIDE];
  for (int step = 0; step < BEZIER_SIDE; ++step) {
    const float t = real(step) * (1.0f / (BEZIER_SIDE - 1)), s = 1 - t;
    weights[0][step] = s * s * s, weights[1][step] = 3 * s * s * t;
    weights[2][step] = 3 * s * t * t, weights[3][step] = t * t * t;
  }
  EVEN_THREADS for (int line = 0; line < n / BEZIER_SIDE; ++line) {
    const Floats own = controls + line / BEZIER_SIDE * 48;
    float* const to = out + 3 * line * BEZIER_SIDE;
    LANES for (int step = 0; step < BEZIER_SIDE; ++step) {
      float x = 0, y = 0, z = 0;
#pragma GCC unroll 16
      for (int k = 0; k < 16; ++k) {
        const float weight = weights[k / 4][line % BEZIER_SIDE] * weights[k % 4][step];
        x += weight * own[3 * k], y += weight * own[3 * k + 1], z += weight * own[3 * k + 2];
      }
      to[3 * step] = x, to[3 * step + 1] = y, to[3 * step + 2] = z;
    }
  }
}

void mel_bands(Floats powers, Floats filters, Integers edges, float* __restrict out, int bands, int frames, int bins) {
  EVEN_THREADS for (int frame = 0; frame < frames; ++frame) {
    float* const row = out + frame * bands;
    for (int band = 0; band < bands; ++band) {
      float sum = 0;
      for (int bin = edges[band]; bin < edges[band + 2]; ++bin)
        sum += powers[frame * bins + bin] * filters[band * bins + bin];
      row[band] = greater(sum, MEL_FLOOR);
    }
    LANES for (int band = 0; band < bands; ++band) row[band] = std::log(row[band]);
  }
}

/// The count of tones is a multiple of the batch, which is wide enough to hide the recurrence's latency.
void goertzel(Floats sound, Floats factors, float* __restrict out, int tones, int frames, int size) {
  constexpr int batch = 2 * abreast;
  EVEN_THREADS for (int frame = 0; frame < frames; ++frame) {
    for (int first = 0; first < tones; first += batch) {
      float last[batch] = {}, before[batch] = {};
      for (int t = 0; t < size; ++t) {
        const float sample = sound[frame * size + t];
        LANES for (int k = 0; k < batch; ++k) {
          const float next = sample + factors[first + k] * last[k] - before[k];
          before[k] = last[k], last[k] = next;
        }
      }
      LANES for (int k = 0; k < batch; ++k) {
        out[frame * tones + first + k] =
            last[k] * last[k] + before[k] * before[k] - factors[first + k] * last[k] * before[k];
      }
    }
  }
}

/// The size is a multiple of the hop, and the hop of the batch.
void overlap_add(Floats frames, Floats window, float* __restrict out, int n, int count, int size, int hop) {
  constexpr int batch = 2 * abreast;
  EVEN_THREADS for (int first = 0; first < n; first += batch) {
    float sums[batch] = {}, energies[batch] = {};
    for (int frame = greater(first - size + hop, 0) / hop; frame < lesser(first / hop + 1, count); ++frame) {
      const Floats weights = window + first - frame * hop, from = frames + frame * size + first - frame * hop;
      LANES for (int k = 0; k < batch; ++k) sums[k] += weights[k] * from[k], energies[k] += weights[k] * weights[k];
    }
    LANES for (int k = 0; k < batch; ++k) out[first + k] = sums[k] / energies[k];
  }
}

void base64(Bytes in, Bytes alphabet, std::uint8_t* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const int bits = in[3 * i] << 16 | in[3 * i + 1] << 8 | in[3 * i + 2];
    for (int k = 0; k < 4; ++k) out[4 * i + k] = alphabet[bits >> (18 - 6 * k) & 63];
  }
}

/// Several packets go side by side, to hide the latency of the table. Their count is a multiple of the batch.
void crc_packets(Bytes packets, Words table, std::uint32_t* __restrict out, int n, int length) {
  constexpr int batch = 8;
  EVEN_THREADS for (int first = 0; first < n; first += batch) {
    std::array<std::uint32_t, batch> crcs;
    crcs.fill(0xffffffffu);
    for (int k = 0; k < length; ++k) {
      LANES for (int i = 0; i < batch; ++i) {
        crcs[i] = table[(crcs[i] ^ packets[(first + i) * length + k]) & 255] ^ crcs[i] >> 8;
      }
    }
    for (int i = 0; i < batch; ++i) out[first + i] = ~crcs[i];
  }
}

void widest_paths(Integers starts, Integers neighbours, Integers capacities, Integers widths, int* out, int n) {
  EVEN_THREADS for (int node = 0; node < n; ++node) {
    const int own = widths[node];
    if (own == 0) continue;
    for (int edge = starts[node], end = starts[node + 1]; edge < end; ++edge) {
      const int other = neighbours[edge], offer = lesser(own, capacities[edge]);
      if (offer <= widths[other]) continue;
      int seen = __atomic_load_n(out + other, __ATOMIC_RELAXED);
      while (seen < offer &&
             !__atomic_compare_exchange_n(out + other, &seen, offer, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      }
    }
  }
}

/// The count of functions is a multiple of `abreast`.
void min_hash(Words shingles, Integers starts, Words factors, Words addends, std::uint32_t* __restrict out,
              int functions, int documents) {
  THREADS for (int document = 0; document < documents; ++document) {
    for (int first = 0; first < functions; first += abreast) {
      std::array<std::uint32_t, abreast> least;
      least.fill(0xffffffffu);
      for (int k = starts[document]; k < starts[document + 1]; ++k) {
        LANES for (int i = 0; i < abreast; ++i) {
          const std::uint32_t hash = shingles[k] * (factors[first + i] | 1) + addends[first + i];
          least[i] = lesser(least[i], hash ^ hash >> 15);
        }
      }
      LANES for (int i = 0; i < abreast; ++i) out[document * functions + first + i] = least[i];
    }
  }
}

void price_orders(Floats prices, Bytes discounts, Bytes modes, Integers promised, Integers delivered,
                  float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const int mode = modes[i];
    const float net = prices[i] * (1 - 0.01f * real(discounts[i]));
    const float by_air = 25 + 0.04f * net, in_bulk = greater(0.01f * net, 8.0f), by_road = net > 500 ? 0 : 12;
    const float freight = mode == BY_AIR ? by_air : mode == BY_RAIL || mode == BY_SHIP ? in_bulk : by_road;
    out[i] = net * (delivered[i] > promised[i] ? 0.9f : 1.0f) + freight;
  }
}

/// The top of the stack is in variables.
void queens(Integers boards, int* __restrict out, int n, int side) {
  const int full = (1 << side) - 1;
  THREADS for (int i = 0; i < n; ++i) {
    int stack[MOST_QUEENS][4], depth = 0, ways = 0;
    int taken = boards[3 * i], left = boards[3 * i + 1], right = boards[3 * i + 2],
        open = full & ~(taken | left | right);
    while (open != 0 || depth > 0) {
      if (open == 0) {
        const int* const top = stack[--depth];
        taken = top[0], left = top[1], right = top[2], open = top[3];
        continue;
      }
      const int bit = open & -open;
      int* const top = stack[depth++];
      top[0] = taken, top[1] = left, top[2] = right, top[3] = open ^ bit;
      taken |= bit, left = (left | bit) << 1, right = (right | bit) >> 1, open = full & ~(taken | left | right);
      ways += taken == full;
    }
    out[i] = ways;
  }
}
}
