// The ported kernels without barriers as plain loops.
#include "../loops.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "constants.h"

namespace {

/// How many units a thread takes side by side, so that the innermost loop can be vectorised.
constexpr int group = 32;

inline float gated(float gate, float v, float midpoint, float steepness, float slowest_at, float least, float extra) {
  const float level = 1 / (1 + std::exp((midpoint - v) * steepness)), off = (v - slowest_at) * 0.03f;
  return level + (gate - level) * std::exp(-TIME_STEP / (least + extra * std::exp(-off * off)));
}

[[gnu::always_inline]] inline void solve_columns(Doubles lower, Doubles sides, double* __restrict out, int n,
                                                 int columns, int count) {
  for (int i = 0; i < n; ++i) {
    double rest[group];
    for (int c = 0; c < count; ++c) rest[c] = sides[i * columns + c];
    for (int k = 0; k < i; ++k) {
      const double* const solved = out + k * columns;
      LANES for (int c = 0; c < count; ++c) rest[c] -= lower[i * n + k] * solved[c];
    }
    for (int c = 0; c < count; ++c) out[i * columns + c] = rest[c] / lower[i * n + i];
  }
}

inline float channel_of(std::uint32_t pixel, int channel) {
  return real(static_cast<int>(pixel >> 8 * channel & 255)) * (1.0f / 255);
}
inline std::uint32_t rounded(float level) { return static_cast<int>(std::floor(level + 0.5f)); }
inline std::uint32_t saturated(int level) { return std::min(std::max(level >> 8, 0), 255); }

inline std::uint32_t rgba(int luma, int u, int v) {
  const int grey = 298 * (luma - 16) + 128;
  return saturated(grey + 409 * v) | saturated(grey - 100 * u - 208 * v) << 8 | saturated(grey + 516 * u) << 16 |
         0xff000000U;
}

struct Triple {
  float x, y, z;
};

inline Triple triple_at(const float* first) { return {first[0], first[1], first[2]}; }
inline Triple operator-(Triple a, Triple b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline float inner(Triple a, Triple b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Triple cross(Triple a, Triple b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

inline float nearest_hit(const TreeNode* nodes, Floats triangles, Triple ray) {
  const float eye[] = {0, 0, EYE_Z}, inverse[] = {1 / ray.x, 1 / ray.y, 1 / ray.z};
  int stack[STACK_DEPTH], waiting = 1;
  stack[0] = 0;
  float nearest = HORIZON;
  while (waiting > 0) {
    const int at = stack[--waiting];
    const TreeNode& node = nodes[at];
    float enter = 0, leave = nearest;
    for (int axis = 0; axis < 3; ++axis) {
      const float a = (node.low[axis] - eye[axis]) * inverse[axis], b = (node.high[axis] - eye[axis]) * inverse[axis];
      enter = std::max(enter, std::min(a, b));
      leave = std::min(leave, std::max(a, b));
    }
    if (enter > leave) continue;
    if (node.count == 0) {
      stack[waiting++] = node.first;
      stack[waiting++] = at + 1;
    }
    for (int k = 9 * node.first; k < 9 * (node.first + node.count); k += 9) {
      const Triple from = triple_at(eye) - triple_at(triangles + k);
      const Triple a = triple_at(triangles + k + 3), b = triple_at(triangles + k + 6), p = cross(ray, b),
                   q = cross(from, a);
      const float scale = 1 / inner(a, p), u = inner(from, p) * scale, v = inner(ray, q) * scale,
                  t = inner(b, q) * scale;
      if (u >= 0 && v >= 0 && u + v <= 1 && t > 0 && t < nearest) nearest = t;
    }
  }
  return nearest;
}

}  // namespace

extern "C" {

/// The keys decide no branch while both runs last, since none could be predicted.
void merge_runs(Floats in, float* __restrict out, int pairs, int run) {
  THREADS_AND_LANES for (int pair = 0; pair < pairs; ++pair) {
    const int first = 2 * run * pair, middle = first + run, last = middle + run;
    int a = first, b = middle, k = first;
    while (a < middle && b < last) {
      const int from_first = in[a] <= in[b];
      out[k++] = std::min(in[a], in[b]);
      a += from_first;
      b += 1 - from_first;
    }
    for (int rest = a < middle ? a : b; k < last; ++k) out[k] = in[rest++];
  }
}

void membrane(Floats voltage, Floats stimulus, float* __restrict out, int cells, int steps) {
  THREADS for (int first = 0; first < cells; first += group) {
    const int count = std::min(group, cells - first);
    float ms[group], hs[group], ns[group];
    for (int c = 0; c < count; ++c) {
      out[first + c] = voltage[first + c];
      ms[c] = 0.05f;
      hs[c] = 0.6f;
      ns[c] = 0.3f;
    }
    for (int step = 0; step < steps; ++step) {
      LANES for (int c = 0; c < count; ++c) {
        const float v = out[first + c], current = stimulus[first + c];
        const float m = ms[c] = gated(ms[c], v, -40, 0.11f, -38, 0.04f, 0.46f);
        const float h = hs[c] = gated(hs[c], v, -62, -0.14f, -67, 1.2f, 7.4f);
        const float n = ns[c] = gated(ns[c], v, -53, 0.07f, -79, 1.1f, 4.7f);
        out[first + c] +=
            TIME_STEP * (current - 120 * m * m * m * h * (v - 50) - 36 * n * n * n * n * (v + 77) - 0.3f * (v + 54));
      }
    }
  }
}

void syr2k(Floats a, Floats b, Floats c, float* __restrict out, int n, int m) {
  THREADS for (int i = 0; i < n; ++i) {
    LANES for (int j = 0; j <= i; ++j) {
      float sum = 0;
      for (int k = 0; k < m; ++k) sum += a[i * m + k] * b[j * m + k] + b[i * m + k] * a[j * m + k];
      out[i * n + j] = 1.5f * sum + 1.2f * c[i * n + j];
    }
  }
}

/// A whole group has a known length, so that its sums can stay in registers.
void forward_solve(Doubles lower, Doubles sides, double* __restrict out, int n, int columns) {
  THREADS for (int first = 0; first < columns; first += group) {
    if (first + group <= columns) {
      solve_columns(lower, sides + first, out + first, n, columns, group);
    } else {
      solve_columns(lower, sides + first, out + first, n, columns, columns - first);
    }
  }
}

void yee_step(Doubles ex, Doubles ey, double* __restrict hz, int w, int h) {
  THREADS for (int y = 0; y < h; ++y) {
    LANES for (int x = 0; x < w; ++x) {
      hz[y * w + x] -= 0.7 * (ex[y * (w + 1) + x + 1] - ex[y * (w + 1) + x] + ey[(y + 1) * w + x] - ey[y * w + x]);
    }
  }
}

/// A row of a wide strip at a time, so that memory is read in order.
void deriche(Floats in, float* __restrict out, int w, int h) {
  constexpr int strip = 1280;
  EVEN_THREADS for (int first = 0; first < w; first += strip) {
    const int count = std::min(strip, w - first);
    float in1[strip] = {}, in2[strip] = {}, out1[strip] = {}, out2[strip] = {};
    for (int row = first; row < h * w; row += w) {
      LANES for (int c = 0; c < count; ++c) {
        const float level = CAUSAL_0 * in[row + c] + CAUSAL_1 * in1[c] + FEEDBACK_1 * out1[c] + FEEDBACK_2 * out2[c];
        in1[c] = in[row + c];
        out2[c] = out1[c];
        out[row + c] = out1[c] = level;
      }
    }
    for (int c = 0; c < count; ++c) in1[c] = out1[c] = out2[c] = 0;
    for (int row = (h - 1) * w + first; row >= 0; row -= w) {
      LANES for (int c = 0; c < count; ++c) {
        const float level = ANTICAUSAL_1 * in1[c] + ANTICAUSAL_2 * in2[c] + FEEDBACK_1 * out1[c] + FEEDBACK_2 * out2[c];
        in2[c] = in1[c];
        in1[c] = in[row + c];
        out2[c] = out1[c];
        out[row + c] += out1[c] = level;
      }
    }
  }
}

/// A direction at a time along a stretch of cells, so that few streams of memory are open at once.
void boltzmann(Floats in, Bytes solid, float* __restrict out, int w, int h, int depth) {
  constexpr int stretch = 1024;
  static constexpr int cx[] = LATTICE_X, cy[] = LATTICE_Y, cz[] = LATTICE_Z;
  const int cells = w * h * depth, margin = w * h + w, pitch = cells + 2 * margin;
  THREADS for (int first = 0; first < cells; first += stretch) {
    const int count = std::min(stretch, cells - first);
    float density[stretch] = {}, ux[stretch] = {}, uy[stretch] = {}, uz[stretch] = {}, at_rest[stretch];
#pragma GCC unroll 19
    for (int q = 0; q < DIRECTIONS; ++q) {
      const float* const f = in + q * pitch + margin + first;
      LANES for (int c = 0; c < count; ++c) {
        density[c] += f[c];
        ux[c] += real(cx[q]) * f[c];
        uy[c] += real(cy[q]) * f[c];
        uz[c] += real(cz[q]) * f[c];
      }
    }
    LANES for (int c = 0; c < count; ++c) {
      ux[c] /= density[c];
      uy[c] /= density[c];
      uz[c] /= density[c];
      at_rest[c] = 1 - 1.5f * (ux[c] * ux[c] + uy[c] * uy[c] + uz[c] * uz[c]);
    }
#pragma GCC unroll 19
    for (int q = 0; q < DIRECTIONS; ++q) {
      const float *const f = in + q * pitch + margin + first, *const back = in + OPPOSITE(q) * pitch + margin + first;
      float* const to = out + q * pitch + margin + first + (cz[q] * h + cy[q]) * w + cx[q];
      LANES for (int c = 0; c < count; ++c) {
        const float along = real(cx[q]) * ux[c] + real(cy[q]) * uy[c] + real(cz[q]) * uz[c], bounced = back[c];
        const float settled = LATTICE_WEIGHT(q) * density[c] * (at_rest[c] + along * (3 + 4.5f * along));
        const float collided = f[c] + RELAXATION * (settled - f[c]);
        to[c] = solid[first + c] != 0 ? bounced : collided;
      }
    }
  }
}

/// The sine has a loop of its own. Beside the cosine, g++ joins the two in a call that it cannot vectorise.
void mri_q(Floats voxels, const Sample* __restrict samples, float* __restrict out, int n, int count) {
  THREADS for (int first = 0; first < n; first += group) {
    const int length = std::min(group, n - first);
    float phases[group], re[group] = {}, im[group] = {};
    for (int k = 0; k < count; ++k) {
      const Sample s = samples[k];
      LANES for (int c = 0; c < length; ++c) {
        const int i = first + c;
        phases[c] = FULL_TURN * (s.x * voxels[i] + s.y * voxels[n + i] + s.z * voxels[2 * n + i]);
        re[c] += s.magnitude * std::cos(phases[c]);
      }
      LANES for (int c = 0; c < length; ++c) im[c] += s.magnitude * std::sin(phases[c]);
    }
    std::copy_n(re, length, out + first);
    std::copy_n(im, length, out + n + first);
  }
}

/// A neighbour at a time along each row, from rows that are unpacked and padded first.
void bilateral(const std::uint32_t* __restrict in, Floats bell, std::uint32_t* __restrict out, int w, int h,
               int radius) {
  const int padded = w + 2 * radius;
  THREADS for (int y = 0; y < h; ++y) {
    std::vector<float> rows(std::size_t{10} * padded);
    float *const own = rows.data(), *const others = own + 3 * padded, *const sums = others + 3 * padded;
    const auto unpack = [&](const std::uint32_t* row, float* planes) {
      for (int channel = 0; channel < 3; ++channel) {
        float* const plane = planes + channel * padded + radius;
        for (int x = 0; x < w; ++x) plane[x] = channel_of(row[x], channel);
        std::fill_n(plane - radius, radius, plane[0]);
        std::fill_n(plane + w, radius, plane[w - 1]);
      }
    };
    unpack(in + y * w, own);
    for (int dy = -radius; dy <= radius; ++dy) {
      unpack(in + std::clamp(y + dy, 0, h - 1) * w, others);
      for (int dx = 0; dx <= 2 * radius; ++dx) {
        const float nearness = bell[dy + radius] * bell[dx];
        LANES for (int x = 0; x < w; ++x) {
          const float r = others[x + dx], g = others[padded + x + dx], b = others[2 * padded + x + dx];
          const float dr = r - own[x + radius], dg = g - own[padded + x + radius],
                      db = b - own[2 * padded + x + radius];
          const float weight = nearness * std::exp(-COLOUR_FALLOFF * (dr * dr + dg * dg + db * db));
          sums[x] += weight * r;
          sums[padded + x] += weight * g;
          sums[2 * padded + x] += weight * b;
          sums[3 * padded + x] += weight;
        }
      }
    }
    LANES for (int x = 0; x < w; ++x) {
      const float gain = 255 / sums[3 * padded + x];
      out[y * w + x] = rounded(sums[x] * gain) | rounded(sums[padded + x] * gain) << 8 |
                       rounded(sums[2 * padded + x] * gain) << 16 | 0xff000000U;
    }
  }
}

void nv12(Bytes luma, Bytes chroma, std::uint32_t* __restrict out, int w, int h) {
  THREADS for (int y = 0; y < h; y += 2) {
    const std::uint8_t *const colours = chroma + y / 2 * w, *const top = luma + y * w, *const bottom = top + w;
    std::uint32_t *const upper = out + y * w, *const lower = upper + w;
    LANES for (int x = 0; x < w / 2; ++x) {
      const int u = colours[2 * x] - 128, v = colours[2 * x + 1] - 128;
      const int a = top[2 * x], b = top[2 * x + 1], c = bottom[2 * x], d = bottom[2 * x + 1];
      upper[2 * x] = rgba(a, u, v);
      upper[2 * x + 1] = rgba(b, u, v);
      lower[2 * x] = rgba(c, u, v);
      lower[2 * x + 1] = rgba(d, u, v);
    }
  }
}

/// Three cells in a row are one stretch of memory.
void collisions(Integers starts, Floats positions, Floats velocities, float* __restrict out, int n, int side,
                int depth) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const Triple position = triple_at(positions + 4 * i), velocity = triple_at(velocities + 4 * i);
    const int cx = static_cast<int>(position.x), cy = static_cast<int>(position.y), cz = static_cast<int>(position.z);
    Triple force = {0, 0, 0};
    for (int z = std::max(cz - 1, 0); z < std::min(cz + 2, depth); ++z) {
      for (int y = std::max(cy - 1, 0); y < std::min(cy + 2, side); ++y) {
        const int row = (z * side + y) * side, last = starts[row + std::min(cx + 2, side)];
        for (int j = starts[row + std::max(cx - 1, 0)]; j < last; ++j) {
          const Triple apart = triple_at(positions + 4 * j) - position;
          const float square = inner(apart, apart);
          if (j == i || square >= 1) continue;
          const Triple slip = triple_at(velocities + 4 * j) - velocity;
          const float distance = std::sqrt(square), push = 0.5f / distance;
          force.x += (1 - distance) * (0.1f * slip.x - apart.x * push);
          force.y += (1 - distance) * (0.1f * slip.y - apart.y * push);
          force.z += (1 - distance) * (0.1f * slip.z - apart.z * push);
        }
      }
    }
    out[4 * i] = force.x;
    out[4 * i + 1] = force.y;
    out[4 * i + 2] = force.z;
    out[4 * i + 3] = 0;
  }
}

void ray_cast(const TreeNode* nodes, Floats triangles, float* __restrict out, int w, int h) {
  THREADS for (int y = 0; y < h; ++y) {
    LANES for (int x = 0; x < w; ++x) {
      const Triple ray = {(real(x) + 0.5f) / real(w) - 0.5f, (real(y) + 0.5f) / real(h) - 0.5f, 1.5f};
      out[y * w + x] = nearest_hit(nodes, triangles, ray);
    }
  }
}
}
