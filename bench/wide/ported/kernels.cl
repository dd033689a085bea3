// The kernels of kernels.hpp in OpenCL C.

#ifdef KERNEL_merge_runs
kernel void merge_runs(Floats in, global float* restrict out, int pairs, int run) {
  int pair = get_global_id(0);
  if (pair >= pairs) return;
  int first = 2 * run * pair, middle = first + run, last = middle + run, a = first, b = middle;
  for (int k = first; k < last; ++k) out[k] = b == last || (a < middle && in[a] <= in[b]) ? in[a++] : in[b++];
}
#endif

#ifdef KERNEL_membrane
float gated(float gate, float v, float midpoint, float steepness, float slowest_at, float least, float extra) {
  float level = 1 / (1 + exp((midpoint - v) * steepness)), off = (v - slowest_at) * 0.03f;
  return level + (gate - level) * exp(-TIME_STEP / (least + extra * exp(-off * off)));
}

kernel void membrane(Floats voltage, Floats stimulus, global float* restrict out, int cells, int steps) {
  int i = get_global_id(0);
  if (i >= cells) return;
  float v = voltage[i], current = stimulus[i], m = 0.05f, h = 0.6f, n = 0.3f;
  for (int step = 0; step < steps; ++step) {
    m = gated(m, v, -40, 0.11f, -38, 0.04f, 0.46f);
    h = gated(h, v, -62, -0.14f, -67, 1.2f, 7.4f);
    n = gated(n, v, -53, 0.07f, -79, 1.1f, 4.7f);
    v += TIME_STEP * (current - 120 * m * m * m * h * (v - 50) - 36 * n * n * n * n * (v + 77) - 0.3f * (v + 54));
  }
  out[i] = v;
}
#endif

#ifdef KERNEL_syr2k
kernel void syr2k(Floats a, Floats b, Floats c, global float* restrict out, int n, int m) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i < n && j <= i) {
    float sum = 0;
    for (int k = 0; k < m; ++k) sum += a[i * m + k] * b[j * m + k] + b[i * m + k] * a[j * m + k];
    out[i * n + j] = 1.5f * sum + 1.2f * c[i * n + j];
  }
}
#endif

#ifdef KERNEL_forward_solve
kernel void forward_solve(Doubles lower, Doubles sides, global double* restrict out, int n, int columns) {
  int column = get_global_id(0);
  if (column >= columns) return;
  for (int i = 0; i < n; ++i) {
    double rest = sides[i * columns + column];
    for (int k = 0; k < i; ++k) rest -= lower[i * n + k] * out[k * columns + column];
    out[i * columns + column] = rest / lower[i * n + i];
  }
}
#endif

#ifdef KERNEL_yee_step
kernel void yee_step(Doubles ex, Doubles ey, global double* restrict hz, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < w && y < h)
    hz[y * w + x] -= 0.7 * (ex[y * (w + 1) + x + 1] - ex[y * (w + 1) + x] + ey[(y + 1) * w + x] - ey[y * w + x]);
}
#endif

#ifdef KERNEL_deriche
kernel void deriche(Floats in, global float* restrict out, int w, int h) {
  int x = get_global_id(0);
  if (x >= w) return;
  float in1 = 0, in2 = 0, out1 = 0, out2 = 0;
  for (int y = 0; y < h; ++y) {
    float pixel = in[y * w + x], level = CAUSAL_0 * pixel + CAUSAL_1 * in1 + FEEDBACK_1 * out1 + FEEDBACK_2 * out2;
    in1 = pixel;
    out2 = out1;
    out[y * w + x] = out1 = level;
  }
  in1 = out1 = out2 = 0;
  for (int y = h - 1; y >= 0; --y) {
    float level = ANTICAUSAL_1 * in1 + ANTICAUSAL_2 * in2 + FEEDBACK_1 * out1 + FEEDBACK_2 * out2;
    in2 = in1;
    in1 = in[y * w + x];
    out2 = out1;
    out[y * w + x] += out1 = level;
  }
}
#endif

#ifdef KERNEL_boltzmann
kernel void boltzmann(Floats in, Bytes solid, global float* restrict out, int w, int h, int depth) {
  const int cx[] = LATTICE_X, cy[] = LATTICE_Y, cz[] = LATTICE_Z;
  int x = get_global_id(0), row = get_global_id(1);
  if (x >= w || row >= h * depth) return;
  int cell = row * w + x, margin = w * h + w, pitch = w * h * depth + 2 * margin;
  float f[DIRECTIONS];
  UNROLL for (int q = 0; q < DIRECTIONS; ++q) f[q] = in[q * pitch + margin + cell];
  if (solid[cell] != 0) {
    UNROLL for (int q = 1; q < DIRECTIONS; q += 2) {
      float forth = f[q];
      f[q] = f[q + 1];
      f[q + 1] = forth;
    }
  } else {
    float density = 0;
    UNROLL for (int q = 0; q < DIRECTIONS; ++q) density += f[q];
    float ux = (f[1] - f[2] + f[7] - f[8] + f[9] - f[10] + f[11] - f[12] + f[13] - f[14]) / density;
    float uy = (f[3] - f[4] + f[7] - f[8] - f[9] + f[10] + f[15] - f[16] + f[17] - f[18]) / density;
    float uz = (f[5] - f[6] + f[11] - f[12] - f[13] + f[14] + f[15] - f[16] - f[17] + f[18]) / density;
    float at_rest = 1 - 1.5f * (ux * ux + uy * uy + uz * uz);
    UNROLL for (int q = 0; q < DIRECTIONS; ++q) {
      float along = cx[q] * ux + cy[q] * uy + cz[q] * uz;
      f[q] += RELAXATION * (LATTICE_WEIGHT(q) * density * (at_rest + along * (3 + 4.5f * along)) - f[q]);
    }
  }
  UNROLL for (int q = 0; q < DIRECTIONS; ++q) out[q * pitch + margin + cell + (cz[q] * h + cy[q]) * w + cx[q]] = f[q];
}
#endif

#ifdef KERNEL_mri_q
kernel void mri_q(Floats voxels, global const struct Sample* restrict samples, global float* restrict out, int n,
                  int count) {
  int i = get_global_id(0);
  if (i >= n) return;
  float x = voxels[i], y = voxels[n + i], z = voxels[2 * n + i], re = 0, im = 0;
  for (int k = 0; k < count; ++k) {
    struct Sample s = samples[k];
    float phase = FULL_TURN * (s.x * x + s.y * y + s.z * z);
    re += s.magnitude * cos(phase);
    im += s.magnitude * sin(phase);
  }
  out[i] = re;
  out[n + i] = im;
}
#endif

#ifdef KERNEL_bilateral
float channel_of(uint pixel, int channel) { return (int)(pixel >> 8 * channel & 255) * (1.0f / 255); }

kernel void bilateral(global const uint* restrict in, Floats bell, global uint* restrict out, int w, int h,
                      int radius) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  uint own = in[y * w + x];
  float red = 0, green = 0, blue = 0, total = 0;
  for (int dy = -radius; dy <= radius; ++dy) {
    for (int dx = -radius; dx <= radius; ++dx) {
      uint other = in[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];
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
      (int)(red * gain + 0.5f) | (int)(green * gain + 0.5f) << 8 | (int)(blue * gain + 0.5f) << 16 | 0xff000000U;
}
#endif

#ifdef KERNEL_nv12
uint channel(int level) { return clamp(level >> 8, 0, 255); }

kernel void nv12(Bytes luma, Bytes chroma, global uint* restrict out, int w, int h) {
  int x = 2 * get_global_id(0), y = 2 * get_global_id(1);
  if (x >= w || y >= h) return;
  int u = chroma[y / 2 * w + x] - 128, v = chroma[y / 2 * w + x + 1] - 128;
  UNROLL for (int dy = 0; dy < 2; ++dy) {
    UNROLL for (int dx = 0; dx < 2; ++dx) {
      int i = (y + dy) * w + x + dx, grey = 298 * (luma[i] - 16) + 128;
      out[i] = channel(grey + 409 * v) | channel(grey - 100 * u - 208 * v) << 8 | channel(grey + 516 * u) << 16 |
               0xff000000U;
    }
  }
}
#endif

#ifdef KERNEL_collisions
kernel void collisions(Integers starts, global const float4* restrict positions,
                       global const float4* restrict velocities, global float4* restrict out, int n, int side,
                       int depth) {
  int i = get_global_id(0);
  if (i >= n) return;
  float4 position = positions[i], velocity = velocities[i], force = 0;
  for (int dz = -1; dz <= 1; ++dz) {
    for (int dy = -1; dy <= 1; ++dy) {
      for (int dx = -1; dx <= 1; ++dx) {
        int x = (int)position.x + dx, y = (int)position.y + dy, z = (int)position.z + dz;
        if (x < 0 || x >= side || y < 0 || y >= side || z < 0 || z >= depth) continue;
        int cell = (z * side + y) * side + x;
        for (int j = starts[cell], last = starts[cell + 1]; j < last; ++j) {
          float4 apart = positions[j] - position;
          float square = dot(apart, apart);
          if (j != i && square < 1) {
            float distance = sqrt(square);
            force += (1 - distance) * (0.1f * (velocities[j] - velocity) - apart * (0.5f / distance));
          }
        }
      }
    }
  }
  out[i] = force;
}
#endif

#ifdef KERNEL_ray_cast
// Both runtimes are faster with these than with the built-in vload3, dot and cross.
float3 triple_at(global const float* first) { return (float3)(first[0], first[1], first[2]); }
float inner(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
float3 crossed(float3 a, float3 b) {
  return (float3)(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

kernel void ray_cast(global const struct TreeNode* restrict nodes, Floats triangles, global float* restrict out, int w,
                     int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  float3 eye = {0, 0, EYE_Z}, ray = {(x + 0.5f) / w - 0.5f, (y + 0.5f) / h - 0.5f, 1.5f}, inverse = 1 / ray;
  int stack[STACK_DEPTH], waiting = 1;
  stack[0] = 0;
  float nearest = HORIZON;
  while (waiting > 0) {
    int at = stack[--waiting];
    float3 low = (triple_at(nodes[at].low) - eye) * inverse, high = (triple_at(nodes[at].high) - eye) * inverse;
    float3 enter = min(low, high), leave = max(low, high);
    if (max(max(enter.x, enter.y), max(enter.z, 0.0f)) > min(min(leave.x, leave.y), min(leave.z, nearest))) continue;
    int first = nodes[at].first, count = nodes[at].count;
    if (count == 0) {
      stack[waiting++] = first;
      stack[waiting++] = at + 1;
    }
    for (int k = first; k < first + count; ++k) {
      float3 from = eye - triple_at(triangles + 9 * k), a = triple_at(triangles + 9 * k + 3),
             b = triple_at(triangles + 9 * k + 6);
      float3 p = crossed(ray, b), q = crossed(from, a);
      float scale = 1 / inner(a, p), u = inner(from, p) * scale, v = inner(ray, q) * scale, t = inner(b, q) * scale;
      if (u >= 0 && v >= 0 && u + v <= 1 && t > 0 && t < nearest) nearest = t;
    }
  }
  out[y * w + x] = nearest;
}
#endif
