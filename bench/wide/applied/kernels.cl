// The kernels of kernels.hpp and barrier_kernels.hpp in OpenCL C.

#ifdef KERNEL_binomial
kernel void binomial(Floats price, Floats strike, Floats years, global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float dt = years[i] / TREE_STEPS, jump = VOLATILITY * sqrt(dt), up = exp(jump), growth = exp(RATE * dt);
  float chance = (growth - 1 / up) / (up - 1 / up), of_up = chance / growth, of_down = (1 - chance) / growth;
  float values[TREE_STEPS + 1];
  for (int k = 0; k <= TREE_STEPS; ++k) values[k] = max(strike[i] - price[i] * exp(jump * (2 * k - TREE_STEPS)), 0.0f);
  for (int nodes = TREE_STEPS; nodes > 0; --nodes) {
    for (int k = 0; k < nodes; ++k) values[k] = of_down * values[k] + of_up * values[k + 1];
  }
  out[i] = values[0];
}
#endif

#ifdef KERNEL_turbulence
float slope(int hash, float dx, float dy) {
  float u = hash & 1 ? -dx : dx, v = hash & 2 ? -dy : dy;
  return hash & 4 ? u + 0.5f * v : 0.5f * u + v;
}

float blend(float t, float low, float high) { return low + t * t * t * (t * (6 * t - 15) + 10) * (high - low); }

kernel void turbulence(Integers table, global float* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  float sum = 0, frequency = 0.013f, weight = 1;
  UNROLL for (int octave = 0; octave < OCTAVES; ++octave) {
    float u = x * frequency, v = y * frequency, dx = u - floor(u), dy = v - floor(v);
    int column = (int)u & 255, row = (int)v & 255, left = table[column] + row, right = table[column + 1] + row;
    float top = blend(dx, slope(table[left], dx, dy), slope(table[right], dx - 1, dy));
    float bottom = blend(dx, slope(table[left + 1], dx, dy - 1), slope(table[right + 1], dx - 1, dy - 1));
    sum += weight * fabs(blend(dy, top, bottom));
    frequency *= 2;
    weight *= 0.5f;
  }
  out[y * w + x] = sum;
}
#endif

#ifdef KERNEL_euler_flux
typedef struct {
  float density, x, y, energy;
} Gas;

Gas gas_in(Floats state, int cell, int n) {
  return (Gas){state[cell], state[n + cell], state[2 * n + cell], state[3 * n + cell]};
}
float pressure(Gas g) { return 0.4f * (g.energy - 0.5f * (g.x * g.x + g.y * g.y) / g.density); }
float fastest_wave(Gas g) { return sqrt(g.x * g.x + g.y * g.y) / g.density + sqrt(1.4f * pressure(g) / g.density); }

kernel void euler_flux(Integers neighbours, Floats normals, Floats state, global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  Gas a = gas_in(state, i, n), flux = {0, 0, 0, 0};
  float pa = pressure(a), wave = fastest_wave(a);
  UNROLL for (int face = 0; face < FACES; ++face) {
    int other = neighbours[face * n + i];
    float nx = normals[2 * face * n + i], ny = normals[(2 * face + 1) * n + i];
    if (other == WALL) {
      flux.x += pa * nx;
      flux.y += pa * ny;
    } else {
      Gas b = {1.4f, 0.3f, 0, 2.6f};
      if (other != FAR_FIELD) b = gas_in(state, other, n);
      float pb = pressure(b), damping = max(wave, fastest_wave(b)) * sqrt(nx * nx + ny * ny);
      float ua = (a.x * nx + a.y * ny) / a.density, ub = (b.x * nx + b.y * ny) / b.density;
      flux.density += 0.5f * (a.density * ua + b.density * ub + damping * (a.density - b.density));
      flux.x += 0.5f * (a.x * ua + b.x * ub + (pa + pb) * nx + damping * (a.x - b.x));
      flux.y += 0.5f * (a.y * ua + b.y * ub + (pa + pb) * ny + damping * (a.y - b.y));
      flux.energy += 0.5f * ((a.energy + pa) * ua + (b.energy + pb) * ub + damping * (a.energy - b.energy));
    }
  }
  out[i] = flux.density;
  out[n + i] = flux.x;
  out[2 * n + i] = flux.y;
  out[3 * n + i] = flux.energy;
}
#endif

#ifdef KERNEL_bfs_level
kernel void bfs_level(Integers starts, Integers edges, Bytes frontier, Bytes visited, global uchar* restrict next,
                      int n) {
  int node = get_global_id(0);
  if (node < n && frontier[node] != 0) {
    for (int k = starts[node]; k < starts[node + 1]; ++k) {
      if (visited[edges[k]] == 0) next[edges[k]] = 1;
    }
  }
}
#endif

#ifdef KERNEL_rotation
kernel void rotation(global const ushort* restrict in, global ushort* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  float dx = x - 0.5f * w, dy = y - 0.5f * h;
  float u = COSINE * dx - SINE * dy + 0.5f * w, v = SINE * dx + COSINE * dy + 0.5f * h, level = 0;
  if (u >= 0 && u < w - 1 && v >= 0 && v < h - 1) {
    int column = u, row = v, i = row * w + column;
    float across = u - column, down = v - row;
    float top = (1 - across) * in[i] + across * in[i + 1], bottom = (1 - across) * in[i + w] + across * in[i + w + 1];
    level = (1 - down) * top + down * bottom;
  }
  out[y * w + x] = level + 0.5f;
}
#endif

#ifdef KERNEL_tridiagonal
kernel void tridiagonal(Doubles rates, Doubles in, global double* restrict upper, global double* restrict out, int rows,
                        int n) {
  int row = get_global_id(0);
  if (row >= rows) return;
  double c = 0, d = 0, x = 0;
  for (int j = 0; j < n; ++j) {
    double rate = rates[row * n + j], pivot = 1 / (1 + 2 * rate - rate * c);
    upper[row * n + j] = c = rate * pivot;
    out[row * n + j] = d = (in[row * n + j] + rate * d) * pivot;
  }
  for (int j = n - 1; j >= 0; --j) out[row * n + j] = x = out[row * n + j] + upper[row * n + j] * x;
}
#endif

#ifdef KERNEL_floyd_warshall
kernel void floyd_warshall(Integers in, global int* restrict out, int via, int n) {
  int to = get_global_id(0), from = get_global_id(1);
  if (from < n && to < n) out[from * n + to] = min(in[from * n + to], in[from * n + via] + in[via * n + to]);
}
#endif

#ifdef KERNEL_longest_match
kernel void longest_match(Bytes text, Bytes patterns, global uchar* restrict out, int n, int count, int length) {
  int i = get_global_id(0);
  if (i >= n) return;
  int longest = 0;
  for (int p = 0; p < count; ++p) {
    int k = 0;
    while (k < length && text[i + k] == patterns[p * length + k]) ++k;
    longest = max(longest, k);
  }
  out[i] = longest;
}
#endif

#ifdef KERNEL_alignment
kernel void alignment(Bytes sequences, Integers scores, global int* restrict out, int pairs) {
  enum { pitch = SEQUENCE + 1 };
  local int table[pitch * pitch], second[SEQUENCE];
  int t = get_local_id(0), pair = 2 * SEQUENCE * get_group_id(0), letter = sequences[pair + t];
  second[t] = sequences[pair + SEQUENCE + t];
  table[t + 1] = table[(t + 1) * pitch] = -GAP * (t + 1);
  if (t == 0) table[0] = 0;
  SYNC;
  UNROLL for (int diagonal = 0; diagonal < 2 * SEQUENCE - 1; ++diagonal) {
    int column = diagonal - t, corner = t * pitch + column;
    if (column >= 0 && column < SEQUENCE) {
      int matched = table[corner] + scores[letter * LETTERS + second[column]];
      table[corner + pitch + 1] = max(matched, max(table[corner + 1], table[corner + pitch]) - GAP);
    }
    SYNC;
  }
  out[get_global_id(0)] = table[SEQUENCE * pitch + t + 1];
}
#endif

#ifdef KERNEL_lu_blocks
kernel void lu_blocks(Floats in, global float* restrict out, int count) {
  local float a[BLOCK * BLOCK];
  int x = get_local_id(0), y = get_local_id(1), i = (get_group_id(0) * BLOCK + y) * BLOCK + x;
  a[y * BLOCK + x] = in[i];
  SYNC;
  UNROLL for (int k = 0; k < BLOCK - 1; ++k) {
    if (y > k && x == k) a[y * BLOCK + k] /= a[k * BLOCK + k];
    SYNC;
    if (y > k && x > k) a[y * BLOCK + x] -= a[y * BLOCK + k] * a[k * BLOCK + x];
    SYNC;
  }
  out[i] = a[y * BLOCK + x];
}
#endif

#ifdef KERNEL_box_forces
kernel void box_forces(Integers starts, Integers near, Doubles particles, global double* restrict out, int boxes) {
  local double others[4 * BOX_PARTICLES];
  int t = get_local_id(0), box = get_group_id(0), own = 4 * (box * BOX_PARTICLES + min(t, BOX_PARTICLES - 1));
  double x = particles[own], y = particles[own + 1], z = particles[own + 2], fx = 0, fy = 0, fz = 0, potential = 0;
  for (int k = starts[box]; k < starts[box + 1]; ++k) {
    for (int j = t; j < 4 * BOX_PARTICLES; j += BOX_UNITS) others[j] = particles[4 * BOX_PARTICLES * near[k] + j];
    SYNC;
    if (t < BOX_PARTICLES) {
      UNROLL for (int j = 0; j < BOX_PARTICLES; ++j) {
        double dx = x - others[4 * j], dy = y - others[4 * j + 1], dz = z - others[4 * j + 2];
        double energy = others[4 * j + 3] * exp(-0.5 * (dx * dx + dy * dy + dz * dz));
        fx += energy * dx;
        fy += energy * dy;
        fz += energy * dz;
        potential += energy;
      }
    }
    SYNC;
  }
  if (t < BOX_PARTICLES) {
    out[own] = fx;
    out[own + 1] = fy;
    out[own + 2] = fz;
    out[own + 3] = potential;
  }
}
#endif

#ifdef KERNEL_dct_blocks
kernel void dct_blocks(Bytes in, Floats basis, Floats steps, global short* restrict out, int w, int h) {
  local float pixels[64], rows[64];
  int x = get_local_id(0), y = get_local_id(1), i = get_global_id(1) * w + get_global_id(0);
  pixels[8 * y + x] = in[i] - 128;
  SYNC;
  float along = 0, down = 0;
  UNROLL for (int k = 0; k < 8; ++k) along += basis[8 * x + k] * pixels[8 * y + k];
  rows[8 * y + x] = along;
  SYNC;
  UNROLL for (int k = 0; k < 8; ++k) down += basis[8 * y + k] * rows[8 * k + x];
  out[i] = rint(down / steps[8 * y + x]);
}
#endif
