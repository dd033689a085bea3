// The kernels of suite_kernels.hpp in OpenCL C.

#ifdef KERNEL_atax
kernel void atax(Floats a, Floats x, global float* restrict y, int ny, int nx) {
  int j = get_global_id(0);
  if (j < ny) {
    y[j] = 0;
    for (int i = 0; i < nx; ++i) y[j] += a[i * ny + j] * x[i];
  }
}
#endif

#ifdef KERNEL_gesummv
kernel void gesummv(Floats a, Floats b, Floats x, global float* restrict y, int n) {
  int i = get_global_id(0);
  if (i < n) {
    float first = 0, second = 0;
    for (int j = 0; j < n; ++j) {
      first += a[i * n + j] * x[j];
      second += b[i * n + j] * x[j];
    }
    y[i] = GAIN_ALPHA * first + GAIN_BETA * second;
  }
}
#endif

#ifdef KERNEL_nine_weights
kernel void nine_weights(Floats a, global float* restrict b, int ni) {
  const int nj = FIXED_WIDTH;
  int j = get_global_id(0), i = get_global_id(1);
  if (i > 0 && i < ni - 1 && j > 0 && j < nj - 1) b[i * nj + j] = NINE_WEIGHTS(a, i * nj + j);
}
#endif

#ifdef KERNEL_doitgen
kernel void doitgen(Floats a, Floats c4, global float* restrict out, int np, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  int line = i / np, p = i % np;
  float sum = 0;
  for (int s = 0; s < np; ++s) sum += a[line * np + s] * c4[s * np + p];
  out[i] = sum;
}
#endif

#ifdef KERNEL_standardise
kernel void standardise(Floats data, Floats means, Floats deviations, global float* restrict out, int w, int h) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i < h && j < w) out[i * w + j] = (data[i * w + j] - means[j]) / (sqrt((float)h) * deviations[j]);
}
#endif

#ifdef KERNEL_trmm
kernel void trmm(Doubles a, Doubles b, global double* restrict out, int m, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i >= m || j >= n) return;
  double sum = b[i * n + j];
  for (int k = i + 1; k < m; ++k) sum += a[k * m + i] * b[k * n + j];
  out[i * n + j] = GAIN_ALPHA * sum;
}
#endif

#ifdef KERNEL_heat3d
kernel void heat3d(Doubles a, global double* restrict b, int n) {
  int cell = get_global_id(0);
  int k = cell % n, j = cell / n % n, i = cell / (n * n);
  if (i >= 1 && i < n - 1 && j >= 1 && j < n - 1 && k >= 1 && k < n - 1) {
    b[cell] = DIFFUSION * SECOND_DIFFERENCE(a, cell, n * n) + DIFFUSION * SECOND_DIFFERENCE(a, cell, n) +
              DIFFUSION * SECOND_DIFFERENCE(a, cell, 1) + a[cell];
  }
}
#endif

#ifdef KERNEL_scaled_gemm
kernel void scaled_gemm(Floats a, Floats b, Floats c, global float* restrict out, int ni, int nj, int nk) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i < ni && j < nj) {
    out[i * nj + j] = GAIN_BETA * c[i * nj + j];
    for (int k = 0; k < nk; ++k) out[i * nj + j] += GAIN_ALPHA * a[i * nk + k] * b[k * nj + j];
  }
}
#endif

#ifdef KERNEL_srad_update
kernel void srad_update(Integers next, Floats slopes, Floats c, Floats image, global float* restrict out, int n,
                        int rows) {
  int i = get_group_id(0) * CUBE + get_local_id(0);
  int row = i % rows, column = i / rows;
  if (i < n) {
    float own = c[i], south = c[next[row] + rows * column], east = c[row + rows * next[rows + column]];
    float divergence = own * slopes[i] + south * slopes[n + i] + own * slopes[2 * n + i] + east * slopes[3 * n + i];
    out[i] = image[i] + DIFFUSION * divergence;
  }
}
#endif

#ifdef KERNEL_adjust_weights
void adjust(Floats weights, Floats changes, global float* restrict out, int size, int i, float gradient) {
  float change = LEARNING_RATE * gradient + MOMENTUM * changes[i];
  out[i] = weights[i] + change;
  out[size + i] = change;
}

kernel void adjust_weights(Floats deltas, Floats layer, Floats weights, Floats changes, global float* restrict out,
                           int inputs) {
  int tx = get_local_id(0), ty = get_local_id(1), row = HIDDEN_NODES * get_group_id(1) + ty + 1, column = tx + 1;
  int size = (inputs + 1) * (HIDDEN_NODES + 1);
  adjust(weights, changes, out, size, row * (HIDDEN_NODES + 1) + column, deltas[column] * layer[row]);
  if (ty == 0 && get_group_id(1) == 0) adjust(weights, changes, out, size, column, deltas[column]);
}
#endif

#ifdef KERNEL_cluster_gain
kernel void cluster_gain(global const struct Member* restrict members, Floats coordinates, global float* restrict out,
                         int n, int dimensions, int candidate) {
  int i = get_global_id(0);
  if (i < n) {
    float cost = 0;
    for (int d = 0; d < dimensions; ++d) {
      float apart = coordinates[d * n + i] - coordinates[d * n + candidate];
      cost += apart * apart;
    }
    cost *= members[i].weight;
    float current = members[i].cost;
    int first = i * (OPEN_CENTRES + 1);
    if (cost < current) {
      out[first + OPEN_CENTRES] += cost - current;
    } else {
      out[first + members[i].centre] += current - cost;
    }
  }
}
#endif

#ifdef KERNEL_likelihood
kernel void likelihood(Doubles xs, Doubles ys, Integers disk, Bytes frame, global double* restrict out, int n,
                       int side) {
  int i = get_global_id(0);
  if (i >= n) return;
  double sum = 0;
  for (int k = 0; k < DISK_POINTS; ++k) {
    int x = (int)floor(xs[i] + 0.5) + disk[2 * k], y = (int)floor(ys[i] + 0.5) + disk[2 * k + 1];
    int place = abs(y * side + x);
    if (place >= side * side) place = 0;
    int level = frame[place];
    sum += PIXEL_EVIDENCE(level) / 50.0;
  }
  out[i] = sum / DISK_POINTS;
}
#endif

#ifdef KERNEL_step_factor
kernel void step_factor(Floats variables, Floats areas, global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float density = variables[i];
  float3 velocity = (float3)(variables[n + i], variables[2 * n + i], variables[3 * n + i]) / density;
  float speed_squared = dot(velocity, velocity);
  float pressure = (HEAT_RATIO - 1) * (variables[4 * n + i] - 0.5f * density * speed_squared);
  out[i] = 0.5f / (sqrt(areas[i]) * (sqrt(speed_squared) + sqrt(HEAT_RATIO * pressure / density)));
}
#endif

#ifdef KERNEL_swap_features
kernel void swap_features(Floats in, global float* restrict out, int n, int features) {
  int point = get_global_id(0);
  if (point < n) {
    for (int f = 0; f < features; ++f) out[f * n + point] = in[point * features + f];
  }
}
#endif

#ifdef KERNEL_match_template
kernel void match_template(Floats image, Floats pattern, global float* restrict out, int w, int h, int side) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  float sum = 0, squares = 0, product = 0;
  for (int v = 0; v < side; ++v) {
    for (int u = 0; u < side; ++u) {
      float pixel = image[(y + v) * (w + side - 1) + x + u];
      sum += pixel;
      squares += pixel * pixel;
      product += pixel * pattern[v * side + u];
    }
  }
  out[y * w + x] = product / sqrt(squares - sum * sum / (side * side));
}
#endif

#ifdef KERNEL_trie_walk
kernel void trie_walk(Integers children, Bytes reads, global int* restrict out, int n, int bases) {
  int read = get_global_id(0);
  if (read >= n) return;
  int node = 0, depth = 0;
  while (depth < bases) {
    node = children[4 * node + reads[read * bases + depth]];
    if (node == 0) break;
    ++depth;
  }
  out[read] = depth;
}
#endif
