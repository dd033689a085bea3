// The kernels of kernels.hpp as plain loops.
#include "../loops.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "../constants.h"
#include "../halves.hpp"
#include "constants.h"

namespace {

template <class T>
T squared(T value) {
  return value * value;
}

[[gnu::always_inline]] inline std::pair<float, float> flow_at(Floats field, float x, float y, int w, int h) {
  x = clamped(x, 0.0f, real(w - 1)), y = clamped(y, 0.0f, real(h - 1));
  const int u = lesser(whole(x), w - 2), v = lesser(whole(y), h - 2), at = 2 * (v * w + u);
  const float s = x - real(u), t = y - real(v);
  return {bilinear(field, at, 2 * w, s, t, 2), bilinear(field, at + 1, 2 * w, s, t, 2)};
}

/// Stirling's series, four further on. The threads would share the global that `std::lgamma` writes.
inline float log_gamma(float a) {
  const float z = a + 4, r = 1 / z;
  return (z - 0.5f) * std::log(z) - z + 0.9189385f + r * (1.0f / 12 - r * r * (1.0f / 360 - r * r * (1.0f / 1260))) -
         std::log(a * (a + 1) * (a + 2) * (a + 3));
}

/// From five rows, and five columns.
[[gnu::always_inline]] inline float phase_step(const float* const (&rows)[5], int ll, int l, int x, int r, int rr) {
  const auto potential = [](float c, float around) { return c * c * c - c - PHASE_STIFFNESS * (around - 4 * c); };
  const float c = rows[2][x], west = rows[2][l], east = rows[2][r], north = rows[1][x], south = rows[3][x];
  const float nw = rows[1][l], ne = rows[1][r], sw = rows[3][l], se = rows[3][r];
  const float flow = potential(west, rows[2][ll] + c + nw + sw) + potential(east, c + rows[2][rr] + ne + se) +
                     potential(north, nw + ne + rows[0][x] + c) + potential(south, sw + se + c + rows[4][x]) -
                     4 * potential(c, west + east + north + south);
  return c + PHASE_STEP * flow;
}

inline int six_taps(const std::uint8_t* p, int step) {
  return SIX_TAPS(p[-2 * step], p[-step], p[0], p[step], p[2 * step], p[3 * step]);
}

}  // namespace

extern "C" {

void deformable_attention(Floats values, Floats places, Floats weights, float* __restrict out, int n, int side,
                          int channels) {
  EVEN_THREADS for (int slot = 0; slot < n / channels; ++slot) {
    float* const sums = out + slot * channels;
    for (int k = slot * DEFORMABLE_POINTS; k < (slot + 1) * DEFORMABLE_POINTS; ++k) {
      const float x = places[2 * k] * real(side) - 0.5f, y = places[2 * k + 1] * real(side) - 0.5f;
      const float* from[4];
      float shares[4];
#pragma GCC unroll 4
      for (int j = 0; j < 4; ++j) {
        const int u = whole(std::floor(x)) + j % 2, v = whole(std::floor(y)) + j / 2;
        const bool inside = u >= 0 && u < side && v >= 0 && v < side;
        from[j] = values + (inside ? ((v * side + u) * DEFORMABLE_HEADS + slot % DEFORMABLE_HEADS) * channels : 0);
        shares[j] = inside ? weights[k] * (1 - std::abs(x - real(u))) * (1 - std::abs(y - real(v))) : 0;
      }
      const bool is_first = k == slot * DEFORMABLE_POINTS;
      LANES for (int c = 0; c < channels; ++c) sums[c] = (is_first ? 0 : sums[c]) + shares[0] * from[0][c] +
                                                         shares[1] * from[1][c] + shares[2] * from[2][c] +
                                                         shares[3] * from[3][c];
    }
  }
}

/// A batch of samples is transposed, so that they lie side by side. Their count is a multiple of a batch's.
void mixture_posteriors(Floats samples, Floats model, float* __restrict out, int n, int features, int components) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    float batch[MIXTURE_MOST][abreast], scores[MIXTURE_MOST][abreast], peaks[abreast], totals[abreast] = {};
    for (int j = 0; j < abreast; ++j) {
      peaks[j] = -1e30f;
      for (int f = 0; f < features; ++f) batch[f][j] = samples[(first + j) * features + f];
    }
    for (int k = 0; k < components; ++k) {
      const Floats own = model + k * (2 * features + 1);
      float squares[abreast] = {};
      for (int f = 0; f < features; ++f) {
        LANES for (int j = 0; j < abreast; ++j) squares[j] += squared(batch[f][j] - own[f]) * own[features + f];
      }
      LANES for (int j = 0; j < abreast; ++j) {
        scores[k][j] = own[2 * features] - 0.5f * squares[j];
        peaks[j] = greater(peaks[j], scores[k][j]);
      }
    }
    for (int k = 0; k < components; ++k) {
      LANES for (int j = 0; j < abreast; ++j) totals[j] += scores[k][j] = std::exp(scores[k][j] - peaks[j]);
    }
    for (int j = 0; j < abreast; ++j) {
      for (int k = 0; k < components; ++k) out[(first + j) * components + k] = scores[k][j] / totals[j];
    }
  }
}

void reflect_pad(Floats in, float* __restrict out, int n, int w, int h, int pad) {
  const int wide = w + 2 * pad, high = h + 2 * pad;
  EVEN_THREADS for (int line = 0; line < n / wide; ++line) {
    const int y = std::abs(line % high - pad);
    const Floats from = in + (line / high * h + lesser(y, 2 * (h - 1) - y)) * w;
    float* const to = out + line * wide + pad;
    LANES for (int x = 0; x < w; ++x) to[x] = from[x];
    for (int k = 1; k <= pad; ++k) to[-k] = from[k], to[w - 1 + k] = from[w - 1 - k];
  }
}

void hash_encoding(Floats points, Floats table, Floats resolutions, float* __restrict out, int n, int levels,
                   int size) {
  EVEN_THREADS for (int level = 0; level < levels; ++level) {
    const Floats entries = table + 2 * level * size;
    const float resolution = resolutions[level];
    LANES for (int i = 0; i < n; ++i) {
      const float x = points[3 * i] * resolution + 0.5f, y = points[3 * i + 1] * resolution + 0.5f,
                  z = points[3 * i + 2] * resolution + 0.5f;
      const std::uint32_t u = whole(x), v = whole(y), w = whole(z);
      const float r = x - real(whole(x)), s = y - real(whole(y)), t = z - real(whole(z));
      float a = 0, b = 0;
#pragma GCC unroll 8
      for (int corner = 0; corner < 8; ++corner) {
        const float weight = (corner & 1 ? r : 1 - r) * (corner & 2 ? s : 1 - s) * (corner & 4 ? t : 1 - t);
        const int slot =
            static_cast<int>(GRID_HASH(u + (corner & 1), v + (corner >> 1 & 1), w + (corner >> 2)) & (size - 1));
        a += entries[2 * slot] * weight, b += entries[2 * slot + 1] * weight;
      }
      out[2 * (level * n + i)] = a, out[2 * (level * n + i) + 1] = b;
    }
  }
}

/// A strip of channels takes each step together. Their count is a multiple of a strip's.
void weighted_keys(Floats keys, Floats values, Floats rates, float* __restrict out, int n, int channels, int steps) {
  constexpr int strip = 256;
  EVEN_THREADS for (int i = 0; i < n; i += strip) {
    const int left = i % channels, first = i / channels * steps * channels + left;
    float above[strip] = {}, below[strip] = {}, levels[strip];
    for (float& level : levels) level = -30;
    for (int step = 0; step < steps; ++step) {
      const int at = first + step * channels;
      LANES for (int j = 0; j < strip; ++j) {
        const float key = keys[at + j], value = values[at + j], raised = rates[channels + left + j] + key;
        float peak = greater(levels[j], raised), past = std::exp(levels[j] - peak), now = std::exp(raised - peak);
        out[at + j] = (past * above[j] + now * value) / (past * below[j] + now);
        const float faded = levels[j] + rates[left + j];
        peak = greater(faded, key), past = std::exp(faded - peak), now = std::exp(key - peak);
        above[j] = past * above[j] + now * value, below[j] = past * below[j] + now, levels[j] = peak;
      }
    }
  }
}

void giou_loss(Floats predicted, Floats targets, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const float *a = predicted + 4 * i, *b = targets + 4 * i;
    const float w = lesser(a[2], b[2]) - greater(a[0], b[0]), h = lesser(a[3], b[3]) - greater(a[1], b[1]);
    const float common = greater(w, 0.0f) * greater(h, 0.0f);
    const float either = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - common;
    const float hull = (greater(a[2], b[2]) - lesser(a[0], b[0])) * (greater(a[3], b[3]) - lesser(a[1], b[1]));
    out[i] = 1 - common / (either + 1e-7f) + (hull - either) / (hull + 1e-7f);
  }
}

/// The count of heads is a multiple of 8.
void edge_softmax(Integers starts, Integers neighbours, Floats sources, Floats targets, float* __restrict out, int n,
                  int heads) {
  EVEN_THREADS for (int node = 0; node < n; ++node) {
    const int first = starts[node], last = starts[node + 1];
    for (int head = 0; head < heads; head += 8) {
      float peaks[8], totals[8] = {};
      for (float& peak : peaks) peak = -1e30f;
      for (int edge = first; edge < last; ++edge) {
        const Floats from = sources + neighbours[edge] * heads + head;
        LANES for (int j = 0; j < 8; ++j) {
          const float sum = targets[node * heads + head + j] + from[j], score = greater(sum, 0.2f * sum);
          out[edge * heads + head + j] = score;
          peaks[j] = greater(peaks[j], score);
        }
      }
      for (int edge = first; edge < last; ++edge) {
        float* const own = out + edge * heads + head;
        LANES for (int j = 0; j < 8; ++j) totals[j] += own[j] = std::exp(own[j] - peaks[j]);
      }
      for (int edge = first; edge < last; ++edge) {
        LANES for (int j = 0; j < 8; ++j) out[edge * heads + head + j] /= totals[j];
      }
    }
  }
}

void guided_step(const std::uint16_t* __restrict latents, const std::uint16_t* __restrict plain,
                 const std::uint16_t* __restrict prompted, Floats terms, std::uint16_t* __restrict out, int n,
                 int size) {
  EVEN_THREADS for (int sample = 0; sample < n / size; ++sample) {
    const float guidance = terms[3 * sample], now = terms[3 * sample + 1], next = terms[3 * sample + 2];
    const float removed = std::sqrt(1 - now), gain = 1 / std::sqrt(now), kept = std::sqrt(next),
                added = std::sqrt(1 - next);
    LANES for (int i = sample * size; i < (sample + 1) * size; ++i) {
      const float noise = mix(wide::from_half(plain[i]), wide::from_half(prompted[i]), guidance);
      const float clean = clamped((wide::from_half(latents[i]) - removed * noise) * gain, -1.0f, 1.0f);
      out[i] = wide::to_half(kept * clean + added * noise);
    }
  }
}

void tree_gravity(Floats bodies, Floats nodes, Floats reaches, Integers skips, float* __restrict out, int n,
                  int count) {
  THREADS for (int i = 0; i < n; ++i) {
    const float x = bodies[4 * i], y = bodies[4 * i + 1], z = bodies[4 * i + 2];
    float ax = 0, ay = 0, az = 0, potential = 0;
    for (int node = 0; node < count;) {
      const float dx = nodes[4 * node] - x, dy = nodes[4 * node + 1] - y, dz = nodes[4 * node + 2] - z;
      const float r2 = dx * dx + dy * dy + dz * dz;
      if (r2 > reaches[node]) {
        const float inverse = 1 / std::sqrt(r2 + TREE_SOFTENING), depth = nodes[4 * node + 3] * inverse;
        const float pull = depth * inverse * inverse;
        ax += dx * pull, ay += dy * pull, az += dz * pull, potential -= depth;
        node = skips[node];
      } else {
        ++node;
      }
    }
    out[4 * i] = ax, out[4 * i + 1] = ay, out[4 * i + 2] = az, out[4 * i + 3] = potential;
  }
}

/// Each factor is written out as a real 6 by 6 matrix, with rows padded to 8.
void link_products(Floats links, Floats factors, float* __restrict out, int sites) {
  float terms[4][6][8] = {};
  for (int i = 0; i < 72; ++i) {
    terms[i / 18][i / 6 % 3 * 2][i % 6] = factors[i];
    terms[i / 18][i / 6 % 3 * 2 + 1][i % 6] = i % 2 == 0 ? -factors[i + 1] : factors[i - 1];
  }
  EVEN_THREADS for (int site = 0; site < sites; ++site) {
    for (int row = 0; row < 12; ++row) {
      const Floats a = links + site * 72 + row * 6;
      const auto& b = terms[row / 3];
      float sums[8];
      LANES for (int j = 0; j < 8; ++j) sums[j] =
          a[0] * b[0][j] + a[1] * b[1][j] + a[2] * b[2][j] + a[3] * b[3][j] + a[4] * b[4][j] + a[5] * b[5][j];
      std::memcpy(out + site * 72 + row * 6, sums, 6 * sizeof(float));
    }
  }
}

void plastic_return(Doubles state, Doubles strains, double* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const auto trial = [=](int k) { return state[k * n + i] + 2 * STEEL_SHEAR * strains[k * n + i]; };
    const double swelling = strains[i] + strains[n + i] + strains[2 * n + i], plastic = state[6 * n + i];
    const double mean = (trial(0) + trial(1) + trial(2)) / 3, pressure = mean + STEEL_LAME * swelling;
    const double a = trial(0) - mean, b = trial(1) - mean, c = trial(2) - mean, d = trial(3), e = trial(4),
                 f = trial(5);
    const double limit = STEEL_YIELD + STEEL_HARDENING * plastic;
    const double mises = greater(std::sqrt(1.5 * (a * a + b * b + c * c + 2 * (d * d + e * e + f * f))), limit);
    const double flow = (mises - limit) / (3 * STEEL_SHEAR + STEEL_HARDENING),
                 kept = 1 - 3 * STEEL_SHEAR * flow / mises;
    out[i] = a * kept + pressure, out[n + i] = b * kept + pressure, out[2 * n + i] = c * kept + pressure;
    out[3 * n + i] = d * kept, out[4 * n + i] = e * kept, out[5 * n + i] = f * kept, out[6 * n + i] = plastic + flow;
  }
}

void spline_orbitals(Floats knots, Floats electrons, float* __restrict out, int orbitals, int n, int cells) {
  const int side = cells + 3;
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    const float x = electrons[3 * i] * real(cells), y = electrons[3 * i + 1] * real(cells),
                z = electrons[3 * i + 2] * real(cells);
    const int u = whole(x), v = whole(y), w = whole(z);
    const float r = x - real(u), s = y - real(v), t = z - real(w);
    const float a[4] = SPLINE_BASIS(r), b[4] = SPLINE_BASIS(s), c[4] = SPLINE_BASIS(t);
    float* const sums = out + i * orbitals;
    LANES for (int m = 0; m < orbitals; ++m) sums[m] = 0;
    for (int j = 0; j < 16; ++j) {
      const Floats from = knots + (((u + j / 4) * side + v + j % 4) * side + w) * orbitals;
      const float weight = a[j / 4] * b[j % 4];
      LANES for (int m = 0; m < orbitals; ++m) sums[m] +=
          weight *
          (c[0] * from[m] + c[1] * from[orbitals + m] + c[2] * from[2 * orbitals + m] + c[3] * from[3 * orbitals + m]);
    }
  }
}

/// A batch of seeds takes each step together. Their count is a multiple of a batch's.
void streamlines(Floats field, Floats seeds, float* __restrict out, int n, int w, int h, int steps) {
  THREADS for (int first = 0; first < n; first += abreast) {
    float xs[abreast], ys[abreast];
    for (int j = 0; j < abreast; ++j) xs[j] = seeds[2 * (first + j)], ys[j] = seeds[2 * (first + j) + 1];
    for (int step = 0; step < steps; ++step) {
      LANES for (int j = 0; j < abreast; ++j) {
        const float x = xs[j], y = ys[j];
        const float margin = lesser(lesser(x, real(w - 1) - x), lesser(y, real(h - 1) - y));
        const float share = margin >= 0 ? 1.0f / 6 : 0;
        const auto [ax, ay] = flow_at(field, x, y, w, h);
        const auto [bx, by] = flow_at(field, x + 0.5f * ax, y + 0.5f * ay, w, h);
        const auto [cx, cy] = flow_at(field, x + 0.5f * bx, y + 0.5f * by, w, h);
        const auto [dx, dy] = flow_at(field, x + cx, y + cy, w, h);
        xs[j] = x + (ax + 2 * (bx + cx) + dx) * share, ys[j] = y + (ay + 2 * (by + cy) + dy) * share;
      }
    }
    for (int j = 0; j < abreast; ++j) out[2 * (first + j)] = xs[j], out[2 * (first + j) + 1] = ys[j];
  }
}

void gamma_tail(Floats shapes, Floats points, float* __restrict out, int n) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    const float a = shapes[i], x = points[i], front = std::exp(a * std::log(x) - x - log_gamma(a));
    if (x < a + 1) {
      float term = 1 / a, sum = term;
      for (int k = 1; k < GAMMA_TERMS; ++k) {
        term *= x / (a + real(k));
        sum += term;
        if (term < sum * GAMMA_CLOSE) break;
      }
      out[i] = 1 - front * sum;
    } else {
      float b = x + 1 - a, c = 1e30f, d = 1 / b, fraction = d;
      for (int k = 1; k < GAMMA_TERMS; ++k) {
        const float above = real(k) * (a - real(k));
        b += 2, d = 1 / (above * d + b), c = b + above / c;
        fraction *= c * d;
        if (std::abs(c * d - 1) < GAMMA_CLOSE) break;
      }
      out[i] = front * fraction;
    }
  }
}

/// A batch is transposed, since GCC does not vectorise records of six. The count is a multiple of a batch's.
void principal_stresses(Floats in, float* __restrict out, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    float s[6][abreast];
    for (int j = 0; j < abreast; ++j) {
      for (int k = 0; k < 6; ++k) s[k][j] = in[6 * (first + j) + k];
    }
    float* const to = out + 3 * first;
    LANES for (int j = 0; j < abreast; ++j) {
      const float mean = (s[0][j] + s[1][j] + s[2][j]) / 3;
      const float a = s[0][j] - mean, b = s[1][j] - mean, c = s[2][j] - mean, d = s[3][j], e = s[4][j], f = s[5][j];
      const float spread = std::sqrt((a * a + b * b + c * c + 2 * (d * d + e * e + f * f)) / 6 + 1e-12f);
      const float determinant = a * (b * c - e * e) - d * (d * c - e * f) + f * (d * e - b * f);
      const float angle = std::acos(clamped(determinant / (2 * spread * spread * spread), -1.0f, 1.0f)) / 3;
      const float high = 2 * spread * std::cos(angle), low = 2 * spread * std::cos(angle + TWO_PI / 3);
      to[3 * j] = mean + high, to[3 * j + 1] = mean - high - low, to[3 * j + 2] = mean + low;
    }
  }
}

void phase_field(Floats in, float* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const float* rows[5];
    for (int k = 0; k < 5; ++k) rows[k] = in + (y + k - 2 + h) % h * w;
    LANES for (int x = 2; x < w - 2; ++x) out[y * w + x] = phase_step(rows, x - 2, x - 1, x, x + 1, x + 2);
    for (int x = w - 2; x < w + 2; ++x)
      out[y * w + x % w] = phase_step(rows, (x - 2) % w, (x - 1) % w, x % w, (x + 1) % w, (x + 2) % w);
  }
}

/// A pixel is a word.
void pack_uyvy(Integers in, int* __restrict out, int pairs, int h) {
  THREADS_AND_LANES for (int i = 0; i < pairs * h; ++i) {
    const int p = in[2 * i], q = in[2 * i + 1];
    const int b0 = p & 255, g0 = p >> 8 & 255, r0 = p >> 16 & 255, b1 = q & 255, g1 = q >> 8 & 255, r1 = q >> 16 & 255;
    out[i] = PAIR_BLUE(r0 + r1, g0 + g1, b0 + b1) | STUDIO_LUMA(r0, g0, b0) << 8 |
             PAIR_RED(r0 + r1, g0 + g1, b0 + b1) << 16 | STUDIO_LUMA(r1, g1, b1) << 24;
  }
}

void half_pixels(Bytes reference, Integers motions, std::uint8_t* __restrict out, int w, int h) {
  const int pitch = w + 2 * MOTION_MARGIN, across = w / MOTION_BLOCK;
  EVEN_THREADS for (int block = 0; block < h / MOTION_BLOCK * across; ++block) {
    const int left = block % across * MOTION_BLOCK, top = block / across * MOTION_BLOCK;
    const int dx = motions[2 * block], dy = motions[2 * block + 1], step = dx & 1 ? 1 : pitch;
    for (int y = top; y < top + MOTION_BLOCK; ++y) {
      const Bytes p = reference + (y + MOTION_MARGIN + (dy >> 1)) * pitch + left + MOTION_MARGIN + (dx >> 1);
      std::uint8_t row[MOTION_BLOCK];
      if (dx & dy & 1) {
        LANES for (int x = 0; x < MOTION_BLOCK; ++x) {
          const auto at = [=](int k) { return six_taps(p + k * pitch + x, 1); };
          row[x] = byte(clamped((SIX_TAPS(at(-2), at(-1), at(0), at(1), at(2), at(3)) + 512) >> 10, 0, 255));
        }
      } else if ((dx | dy) & 1) {
        LANES for (int x = 0; x < MOTION_BLOCK; ++x) row[x] = byte(clamped((six_taps(p + x, step) + 16) >> 5, 0, 255));
      } else {
        std::memcpy(row, p, MOTION_BLOCK);
      }
      std::memcpy(out + y * w + left, row, MOTION_BLOCK);
    }
  }
}

void vertex_normals(Floats points, Integers corners, Integers starts, Integers faces, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    float x = 0, y = 0, z = 0;
    for (int k = starts[i]; k < starts[i + 1]; ++k) {
      const int* const own = corners + 3 * faces[k];
      const float *a = points + 3 * own[0], *b = points + 3 * own[1], *c = points + 3 * own[2];
      const float ux = b[0] - a[0], uy = b[1] - a[1], uz = b[2] - a[2], vx = c[0] - a[0], vy = c[1] - a[1],
                  vz = c[2] - a[2];
      x += uy * vz - uz * vy, y += uz * vx - ux * vz, z += ux * vy - uy * vx;
    }
    const float gain = 1 / std::sqrt(x * x + y * y + z * z + 1e-20f);
    out[3 * i] = x * gain, out[3 * i + 1] = y * gain, out[3 * i + 2] = z * gain;
  }
}

void temporal_resolve(Floats frame, Floats history, Floats motions, float* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const float* const rows[] = {frame + 4 * greater(y - 1, 0) * w, frame + 4 * y * w,
                                 frame + 4 * lesser(y + 1, h - 1) * w};
    for (int x = 0; x < w; ++x) {
      const int i = y * w + x, left = 4 * greater(x - 1, 0), right = 4 * lesser(x + 1, w - 1);
      const float u = real(x) - motions[2 * i], v = real(y) - motions[2 * i + 1];
      if (u < 0 || v < 0 || u >= real(w - 1) || v >= real(h - 1)) {
        std::memcpy(out + 4 * i, frame + 4 * i, 4 * sizeof(float));
        continue;
      }
      const float s = u - std::floor(u), t = v - std::floor(v), *past = history + 4 * (whole(v) * w + whole(u));
      LANES for (int c = 0; c < 4; ++c) {
        const float own = frame[4 * i + c];
        float low = own, high = own;
#pragma GCC unroll 3
        for (int k = 0; k < 3; ++k) {
          const float p = rows[k][left + c], q = rows[k][4 * x + c], r = rows[k][right + c];
          low = lesser(lesser(low, p), lesser(q, r)), high = greater(greater(high, p), greater(q, r));
        }
        out[4 * i + c] = mix(clamped(bilinear(past, c, 4 * w, s, t, 4), low, high), own, FRESH_SHARE);
      }
    }
  }
}

/// The sums go down the columns first, and then along the row.
void area_resize(Bytes in, std::uint8_t* __restrict out, int w, int h, int from_w, int from_h) {
  const float across = real(from_w) / real(w), down = real(from_h) / real(h);
  const int taps = whole(std::ceil(across)) + 1;
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    std::vector<float> scratch(from_w + taps + w);
    float *const columns = scratch.data(), *const sums = columns + from_w + taps;
    const float top = real(y) * down, bottom = top + down;
    for (int v = whole(top); v < lesser(whole(std::ceil(bottom)), from_h); ++v) {
      const float height = lesser(real(v + 1), bottom) - greater(real(v), top);
      LANES for (int u = 0; u < from_w; ++u) columns[u] += real(in[v * from_w + u]) * height;
    }
    for (int k = 0; k < taps; ++k) {
      LANES for (int x = 0; x < w; ++x) {
        const float left = real(x) * across;
        const int u = whole(left) + k;
        sums[x] += columns[u] * greater(lesser(real(u + 1), left + across) - greater(real(u), left), 0.0f);
      }
    }
    std::uint8_t* const to = out + y * w;
    LANES for (int x = 0; x < w; ++x) to[x] = byte(lesser(whole(sums[x] / (across * down) + 0.5f), 255));
  }
}

/// A frame is a word. Their count is a multiple of a stretch's.
void chorus(Integers frames, Integers rates, int* __restrict out, int n, int voices) {
  constexpr int stretch = 256;
  const auto low = [](int frame) { return real(frame << 16 >> 16); };
  const auto high = [](int frame) { return real(frame >> 16); };
  const auto sample = [](float sum) { return clamped(whole(std::rint(sum)), -32768, 32767); };
  EVEN_THREADS for (int first = 0; first < n; first += stretch) {
    const Integers own = frames + CHORUS_LEAD + first;
    float left[stretch], right[stretch];
    LANES for (int j = 0; j < stretch; ++j) left[j] = low(own[j]), right[j] = high(own[j]);
    for (int voice = 0; voice < voices; ++voice) {
      const std::uint32_t rate = rates[voice];
      LANES for (int j = 0; j < stretch; ++j) {
        const float delay = CHORUS_DEPTH * std::sin(real(static_cast<int>((first + j) * rate)) * (TWO_PI * 0x1p-32f));
        const int at = j - CHORUS_DELAY - whole(std::floor(delay)), a = own[at], b = own[at - 1];
        const float part = delay - std::floor(delay);
        left[j] += CHORUS_WET * mix(low(a), low(b), part), right[j] += CHORUS_WET * mix(high(a), high(b), part);
      }
    }
    LANES for (int j = 0; j < stretch; ++j) out[first + j] = (sample(left[j]) & 0xffff) | sample(right[j]) << 16;
  }
}

void viewshed(Floats heights, std::uint8_t* __restrict out, int w, int h, int mast_x, int mast_y) {
  const Floats mast = heights + mast_y * w + mast_x;
  const float eye = *mast + MAST_HEIGHT;
  THREADS for (int y = 0; y < h; ++y) {
    for (int x = 0; x < w; ++x) {
      const int steps = greater(greater(std::abs(x - mast_x), std::abs(y - mast_y)), 1);
      const int dx = (x - mast_x) * 65536 / steps, dy = (y - mast_y) * 65536 / steps;
      const float rise = heights[y * w + x] - eye;
      int k = 1;
      while (k < steps &&
             (mast[((k * dy + 32768) >> 16) * w + ((k * dx + 32768) >> 16)] - eye) * real(steps) <= rise * real(k))
        ++k;
      out[y * w + x] = k == steps;
    }
  }
}

void oil_paint(Bytes in, std::uint8_t* __restrict out, int w, int h, int radius) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    for (int x = 0; x < w; ++x) {
      int bins[PAINT_LEVELS][4] = {};
      for (int v = greater(y - radius, 0); v < lesser(y + radius + 1, h); ++v) {
        for (int u = greater(x - radius, 0); u < lesser(x + radius + 1, w); ++u) {
          const Bytes p = in + 3 * (v * w + u);
          int* const bin = bins[(p[0] + p[1] + p[2]) * PAINT_LEVELS / 768];
          bin[0] += p[0], bin[1] += p[1], bin[2] += p[2], ++bin[3];
        }
      }
      int best = 0, most = 0;
      for (int level = 0; level < PAINT_LEVELS; ++level) {
        if (bins[level][3] > most) most = bins[level][3], best = level;
      }
      for (int c = 0; c < 3; ++c) out[3 * (y * w + x) + c] = byte(bins[best][c] / most);
    }
  }
}

void decode_varints(Bytes stream, Integers starts, int* __restrict out, int n, int fields) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    int at = starts[i], value = 0;
    for (int field = 0; field < fields; ++field) {
      std::uint32_t code = 0, piece = 128;
      for (int shift = 0; piece >= 128; shift += 7) piece = stream[at++], code |= (piece & 127) << shift;
      value += static_cast<int>(code >> 1) ^ -static_cast<int>(code & 1);
      out[i * fields + field] = value;
    }
  }
}

/// A batch of reads takes each step together, so that their look-ups overlap. The count is a multiple of a batch's.
void backward_search(Words index, Bytes reads, std::uint32_t* __restrict out, int n, int length, int rows) {
  const auto follow = [=](std::uint32_t row, std::uint32_t base) {
    const Words block = index + (row >> 5) * RANK_WORDS;
    const std::uint32_t same = (block[4] ^ ((base & 1) - 1)) & (block[5] ^ ((base >> 1) - 1));
    return block[base] + std::popcount(same & ((1u << (row & 31)) - 1));
  };
  EVEN_THREADS for (int batch = 0; batch < n; batch += abreast) {
    for (int i = batch; i < batch + abreast; ++i) out[2 * i] = 0, out[2 * i + 1] = rows;
    for (int k = length - 1; k >= 0; --k) {
      for (int i = batch; i < batch + abreast; ++i) {
        const std::uint32_t first = out[2 * i], last = out[2 * i + 1], base = reads[i * length + k];
        if (first != last) out[2 * i] = follow(first, base), out[2 * i + 1] = follow(last, base);
      }
    }
  }
}

void translate_codons(Bytes letters, Bytes code, std::uint8_t* __restrict out, int n) {
  const auto acid = [=](int a, int b, int c) {
    const std::uint8_t known = code[(a & 6) << 3 | (b & 6) << 1 | (c & 6) >> 1];
    return ((a == 'N') | (b == 'N') | (c == 'N')) ? byte('X') : known;
  };
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const Bytes p = letters + 3 * i;
    const int a = p[0], b = p[1], c = p[2], d = p[3], e = p[4];
    out[i] = acid(a, b, c), out[n + i] = acid(b, c, d), out[2 * n + i] = acid(c, d, e);
  }
}

void format_integers(Integers values, Integers starts, std::uint8_t* __restrict out, int n) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    const int value = values[i], first = starts[i] + (value < 0);
    out[starts[i]] = '-';  // A digit replaces it if there is no sign.
    std::uint32_t rest = std::abs(value);
    for (int at = starts[i + 1] - 1; at >= first; --at, rest /= 10)
      out[at] = static_cast<std::uint8_t>(rest % 10 + '0');
  }
}

/// A batch of swaps takes each quarter together. Their count is a multiple of a batch's.
void default_swaps(Integers terms, Integers issuers, Floats spreads, Floats hazards, Floats discounts,
                   float* __restrict out, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    float alive[abreast], protection[abreast] = {}, annuity[abreast] = {};
    int longest = 0;
    for (int j = 0; j < abreast; ++j) alive[j] = 1, longest = greater(longest, terms[first + j]);
    for (int quarter = 0; quarter < longest; ++quarter) {
      const float due = discounts[quarter];
      float rates[abreast];
      for (int j = 0; j < abreast; ++j) rates[j] = hazards[issuers[first + j] * HAZARD_YEARS + quarter / 4];
      LANES for (int j = 0; j < abreast; ++j) {
        const float next = alive[j] * std::exp(-0.25f * rates[j]);
        const float discount = due * real(quarter < terms[first + j]);
        protection[j] += discount * (alive[j] - next), annuity[j] += discount * 0.125f * (alive[j] + next);
        alive[j] = next;
      }
    }
    LANES for (int j = 0; j < abreast; ++j) out[first + j] =
        LOSS_GIVEN_DEFAULT * protection[j] - spreads[first + j] * annuity[j];
  }
}

void vote_labels(Integers starts, Integers neighbours, Integers labels, int* __restrict out, int n) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    const int first = starts[i], last = starts[i + 1];
    int best = labels[i], most = 0;
    for (int edge = first; edge < last; ++edge) {
      const int label = labels[neighbours[edge]];
      int votes = 0;
      for (int other = first; other < last; ++other) votes += labels[neighbours[other]] == label;
      if (votes > most || (votes == most && label < best)) most = votes, best = label;
    }
    out[i] = best;
  }
}

void jaro_winkler(Bytes names, Integers lengths, float* __restrict out, int n) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    const std::uint8_t *a = names + 2 * i * JARO_PITCH, *b = a + JARO_PITCH;
    const int m = lengths[2 * i], l = lengths[2 * i + 1], reach = greater(greater(m, l) / 2 - 1, 0);
    std::uint32_t found = 0, taken = 0;
    for (int j = 0; j < m; ++j) {
      for (int k = greater(j - reach, 0); k < lesser(j + reach + 1, l); ++k) {
        if (a[j] == b[k] && (taken >> k & 1) == 0) {
          found |= 1u << j, taken |= 1u << k;
          break;
        }
      }
    }
    const float matches = real(std::popcount(found));
    int swaps = 0, prefix = 0;
    for (; found != 0; found &= found - 1, taken &= taken - 1)
      swaps += a[std::countr_zero(found)] != b[std::countr_zero(taken)];
    while (prefix < lesser(lesser(m, l), 4) && a[prefix] == b[prefix]) ++prefix;
    const float likeness =
        matches > 0 ? (matches / real(m) + matches / real(l) + (matches - 0.5f * real(swaps)) / matches) / 3 : 0;
    out[i] = likeness + 0.1f * real(prefix) * (1 - likeness);
  }
}
}
