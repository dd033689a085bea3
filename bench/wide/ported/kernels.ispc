// The kernels of kernels.hpp in ISPC.
#include "../prelude.isph"
#include "constants.h"

// Each lane keeps the heads of its two runs, so that a key costs one gather.
KERNEL(merge_runs, Floats keys, uniform float out[], Size pairs, Size run) {
  foreach (pair = begin ... end) {
    int first = 2 * run * pair;
    int middle = first + run, last = first + 2 * run;
    int a = first, b = middle;
    float head_a = keys[a], head_b = keys[b];
    for (Size k = 0; k < 2 * run; ++k) {
      bool from_first = or(b == last, and(a < middle, head_a <= head_b));
      out[first + k] = select(from_first, head_a, head_b);
      a += select(from_first, 1, 0);
      b += select(from_first, 0, 1);
      float next = keys[min(select(from_first, a, b), last - 1)];
      head_a = select(from_first, next, head_a);
      head_b = select(from_first, head_b, next);
    }
  }
}

static inline float gated(float gate, float v, uniform float midpoint, uniform float steepness,
                          uniform float slowest_at, uniform float least, uniform float extra) {
  float level = 1 / (1 + exp((midpoint - v) * steepness)), off = (v - slowest_at) * 0.03f;
  return level + (gate - level) * exp(-TIME_STEP / (least + extra * exp(-off * off)));
}

KERNEL(membrane, Floats voltage, Floats stimulus, uniform float out[], Size cells, Size steps) {
  foreach (i = begin ... end) {
    float v = voltage[i], current = stimulus[i], m = 0.05f, h = 0.6f, n = 0.3f;
    for (Size step = 0; step < steps; ++step) {
      m = gated(m, v, -40, 0.11f, -38, 0.04f, 0.46f);
      h = gated(h, v, -62, -0.14f, -67, 1.2f, 7.4f);
      n = gated(n, v, -53, 0.07f, -79, 1.1f, 4.7f);
      v += TIME_STEP * (current - 120 * m * m * m * h * (v - 50) - 36 * n * n * n * n * (v + 77) - 0.3f * (v + 54));
    }
    out[i] = v;
  }
}

// The longest rows go first, so that the threads finish together.
KERNEL(syr2k, Floats a, Floats b, Floats c, uniform float out[], Size n, Size m) {
  for (Size i = n - end; i < n - begin; ++i) {
    for (Size j = 0; j <= i; ++j) {
      float sum = 0;
      foreach (k = 0 ... m) sum += a[i * m + k] * b[j * m + k] + b[i * m + k] * a[j * m + k];
      out[i * n + j] = 1.5f * reduce_add(sum) + 1.2f * c[i * n + j];
    }
  }
}

KERNEL(forward_solve, Doubles lower, Doubles sides, uniform double out[], Size n, Size columns) {
  foreach (column = begin ... end) {
    for (Size i = 0; i < n; ++i) {
      double rest = sides[i * columns + column];
      for (Size k = 0; k < i; ++k) rest -= lower[i * n + k] * out[k * columns + column];
      out[i * columns + column] = over(rest, lower[i * n + i]);
    }
  }
}

KERNEL(yee_step, Doubles ex, Doubles ey, uniform double hz[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... w)
      hz[y * w + x] -= 0.7d * (ex[y * (w + 1) + x + 1] - ex[y * (w + 1) + x] + ey[(y + 1) * w + x] - ey[y * w + x]);
  }
}

// A row of a wide strip at a time, so that memory is read in order.
#define STRIP 512
KERNEL(deriche, Floats a, uniform float out[], Size w, Size h) {
  for (Size first = begin; first < end; first += STRIP) {
    Size count = min(STRIP, end - first);
    uniform float in1[STRIP], in2[STRIP], out1[STRIP], out2[STRIP];
    foreach (c = 0 ... count) in1[c] = out1[c] = out2[c] = 0;
    for (Size row = first; row < h * w; row += w) {
      foreach (c = 0 ... count) {
        float level = CAUSAL_0 * a[row + c] + CAUSAL_1 * in1[c] + FEEDBACK_1 * out1[c] + FEEDBACK_2 * out2[c];
        in1[c] = a[row + c];
        out2[c] = out1[c];
        out[row + c] = out1[c] = level;
      }
    }
    foreach (c = 0 ... count) in1[c] = in2[c] = out1[c] = out2[c] = 0;
    for (Size row = (h - 1) * w + first; row >= 0; row -= w) {
      foreach (c = 0 ... count) {
        float level = ANTICAUSAL_1 * in1[c] + ANTICAUSAL_2 * in2[c] + FEEDBACK_1 * out1[c] + FEEDBACK_2 * out2[c];
        in2[c] = in1[c];
        in1[c] = a[row + c];
        out2[c] = out1[c];
        out1[c] = level;
        out[row + c] += level;
      }
    }
  }
}

KERNEL(boltzmann, Floats a, Bytes solid, uniform float out[], Size w, Size h, Size depth) {
  static const Size cx[] = LATTICE_X, cy[] = LATTICE_Y, cz[] = LATTICE_Z;
  Size margin = w * h + w;
  Size pitch = w * h * depth + 2 * margin;
  foreach (cell = begin * w ... end * w) {
    float f[DIRECTIONS], density = 0;
#pragma unroll
    for (Size q = 0; q < DIRECTIONS; ++q) density += f[q] = a[q * pitch + margin + cell];
    float ux = (f[1] - f[2] + f[7] - f[8] + f[9] - f[10] + f[11] - f[12] + f[13] - f[14]) / density;
    float uy = (f[3] - f[4] + f[7] - f[8] - f[9] + f[10] + f[15] - f[16] + f[17] - f[18]) / density;
    float uz = (f[5] - f[6] + f[11] - f[12] - f[13] + f[14] + f[15] - f[16] - f[17] + f[18]) / density;
    float at_rest = 1 - 1.5f * (ux * ux + uy * uy + uz * uz);
    bool bounces = solid[cell] != 0;
#pragma unroll
    for (Size q = 0; q < DIRECTIONS; ++q) {
      float along = cx[q] * ux + cy[q] * uy + cz[q] * uz;
      float settled = LATTICE_WEIGHT(q) * density * (at_rest + along * (3 + 4.5f * along));
      Size to = q * pitch + margin + (cz[q] * h + cy[q]) * w + cx[q];
      out[to + cell] = select(bounces, f[OPPOSITE(q)], f[q] + RELAXATION * (settled - f[q]));
    }
  }
}

KERNEL(mri_q, Floats voxels, const uniform Sample samples[], uniform float out[], Size n, Size count) {
  foreach (i = begin ... end) {
    float x = voxels[i], y = voxels[n + i], z = voxels[2 * n + i], re = 0, im = 0;
    for (Size k = 0; k < count; ++k) {
      float sine, cosine;
      sincos(FULL_TURN * (samples[k].x * x + samples[k].y * y + samples[k].z * z), &sine, &cosine);
      re += samples[k].magnitude * cosine;
      im += samples[k].magnitude * sine;
    }
    out[i] = re;
    out[n + i] = im;
  }
}

static inline float channel_of(int pixel, Size channel) { return (pixel >> 8 * channel & 255) * (1.0f / 255); }

// Only the gangs at the ends of a row gather.
KERNEL(bilateral, Integers a, Floats bell, uniform int out[], Size w, Size h, Size radius) {
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... w) {
      uniform bool is_inside = all(and(x >= radius, x < w - radius));
      int own = a[y * w + x];
      float red = 0, green = 0, blue = 0, total = 0;
      for (Size dy = -radius; dy <= radius; ++dy) {
        Size row = clamp(y + dy, 0, h - 1) * w;
        for (Size dx = -radius; dx <= radius; ++dx) {
          int other = is_inside ? a[row + dx + x] : a[row + clamp(x + dx, 0, w - 1)];
          float r = channel_of(other, 0), g = channel_of(other, 1), b = channel_of(other, 2);
          float dr = r - channel_of(own, 0), dg = g - channel_of(own, 1), db = b - channel_of(own, 2);
          float weight = bell[dy + radius] * bell[dx + radius] * exp(-COLOUR_FALLOFF * (dr * dr + dg * dg + db * db));
          red += weight * r;
          green += weight * g;
          blue += weight * b;
          total += weight;
        }
      }
      float gain = 255 / total;
      out[y * w + x] =
          (int)(red * gain + 0.5f) | (int)(green * gain + 0.5f) << 8 | (int)(blue * gain + 0.5f) << 16 | 0xff000000;
    }
  }
}

static inline int saturated(int level) { return clamp(level >> 8, 0, 255); }
static inline uint64 rgba(int luma, int u, int v) {
  int grey = 298 * (luma - 16) + 128;
  return (uint32)(saturated(grey + 409 * v) | saturated(grey - 100 * u - 208 * v) << 8 |
                  saturated(grey + 516 * u) << 16 | 0xff000000);
}

// An element is two pixels, so that nothing is gathered or scattered.
KERNEL(nv12, const uniform uint16 luma[], const uniform uint16 chroma[], uniform uint64 out[], Size w, Size h) {
  Size pairs = w / 2;
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... pairs) {
      int colour = chroma[y * pairs + x], top = luma[2 * y * pairs + x], bottom = luma[(2 * y + 1) * pairs + x];
      int u = (colour & 255) - 128, v = (colour >> 8) - 128;
      out[2 * y * pairs + x] = rgba(top & 255, u, v) | rgba(top >> 8, u, v) << 32;
      out[(2 * y + 1) * pairs + x] = rgba(bottom & 255, u, v) | rgba(bottom >> 8, u, v) << 32;
    }
  }
}

// Three cells in a row are one stretch of memory.
KERNEL(collisions, Integers starts, Floats positions, Floats velocities, uniform float out[], Size n, Size side,
       Size depth) {
  foreach (i = begin ... end) {
    float px = positions[4 * i], py = positions[4 * i + 1], pz = positions[4 * i + 2], fx = 0, fy = 0, fz = 0;
    float vx = velocities[4 * i], vy = velocities[4 * i + 1], vz = velocities[4 * i + 2];
    for (Size neighbour = 0; neighbour < 9; ++neighbour) {
      int x = px, y = (int)py + neighbour % 3 - 1, z = (int)pz + neighbour / 3 - 1;
      if (y >= 0 && y < side && z >= 0 && z < depth) {
        int row = (z * side + y) * side;
        for (int j = starts[row + max(x - 1, 0)], last = starts[row + min(x + 2, side)]; j < last; ++j) {
          float dx = positions[4 * j] - px, dy = positions[4 * j + 1] - py, dz = positions[4 * j + 2] - pz;
          float square = dx * dx + dy * dy + dz * dz;
          if (and(j != i, square < 1)) {
            float distance = sqrt(square);
            float push = 0.5f / distance;
            fx += (1 - distance) * (0.1f * (velocities[4 * j] - vx) - dx * push);
            fy += (1 - distance) * (0.1f * (velocities[4 * j + 1] - vy) - dy * push);
            fz += (1 - distance) * (0.1f * (velocities[4 * j + 2] - vz) - dz * push);
          }
        }
      }
    }
    out[4 * i] = fx;
    out[4 * i + 1] = fy;
    out[4 * i + 2] = fz;
    out[4 * i + 3] = 0;
  }
}

struct Triple {
  float x, y, z;
};

static inline float inner(Triple a, Triple b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline Triple cross(Triple a, Triple b) {
  Triple product = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  return product;
}

// A square of rays goes through the tree together, with one stack, so that nothing is gathered.
KERNEL(ray_cast, const uniform TreeNode nodes[], Floats triangles, uniform float out[], Size w, Size h) {
  foreach_tiled (y = begin ... end, x = 0 ... w) {
    Triple ray = {(x + 0.5f) / w - 0.5f, (y + 0.5f) / h - 0.5f, 1.5f};
    const uniform float eye[] = {0, 0, EYE_Z};
    float inverse[] = {1 / ray.x, 1 / ray.y, 1 / ray.z}, nearest = HORIZON;
    Size stack[STACK_DEPTH], waiting = 1;
    stack[0] = 0;
    while (waiting > 0) {
      Size at = stack[--waiting];
      float enter = 0, leave = nearest;
      for (Size axis = 0; axis < 3; ++axis) {
        float a = (nodes[at].low[axis] - eye[axis]) * inverse[axis];
        float b = (nodes[at].high[axis] - eye[axis]) * inverse[axis];
        enter = max(enter, min(a, b));
        leave = min(leave, max(a, b));
      }
      if (all(enter > leave)) continue;
      Size first = nodes[at].first, count = nodes[at].count;
      if (count == 0) {
        stack[waiting++] = first;
        stack[waiting++] = at + 1;
      }
      for (Size k = first; k < first + count; ++k) {
        Floats own = triangles + 9 * k;
        Triple from = {eye[0] - own[0], eye[1] - own[1], eye[2] - own[2]};
        Triple a = {own[3], own[4], own[5]}, b = {own[6], own[7], own[8]};
        Triple p = cross(ray, b), q = cross(from, a);
        float scale = 1 / inner(a, p);
        float u = inner(from, p) * scale, v = inner(ray, q) * scale, t = inner(b, q) * scale;
        nearest = select(and(and(min(u, v) >= 0, u + v <= 1), t > 0), min(t, nearest), nearest);
      }
    }
    out[y * w + x] = nearest;
  }
}
