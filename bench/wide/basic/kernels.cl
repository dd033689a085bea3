// The kernels of kernels.hpp and barrier_kernels.hpp in OpenCL C.

#ifdef KERNEL_hotspot
kernel void hotspot(Floats heat, Floats power, global float* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  float own = heat[y * w + x];
  float across = heat[y * w + max(x - 1, 0)] + heat[y * w + min(x + 1, w - 1)] - 2 * own;
  float down = heat[max(y - 1, 0) * w + x] + heat[min(y + 1, h - 1) * w + x] - 2 * own;
  out[y * w + x] = own + 0.5f * (power[y * w + x] + 0.1f * across + 0.2f * down + 0.01f * (80 - own));
}
#endif

#ifdef KERNEL_grey
kernel void grey(Bytes rgb, global uchar* restrict out, int n) {
  int i = get_global_id(0);
  if (i < n) out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}
#endif

#ifdef KERNEL_stencil3d
kernel void stencil3d(Floats in, global float* restrict out, int w, int h, int depth) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x > 0 && x < w - 1 && y > 0 && y < h - 1) {
    for (int z = 1; z < depth - 1; ++z) {
      int i = (z * h + y) * w + x;
      out[i] = 0.4f * in[i] + 0.1f * (in[i - 1] + in[i + 1] + in[i - w] + in[i + w] + in[i - w * h] + in[i + w * h]);
    }
  }
}
#endif

#ifdef KERNEL_grid_stride
kernel void grid_stride(Floats a, Floats b, global float* restrict out, int n) {
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) out[i] = a[i] + 3 * b[i];
}
#endif

#ifdef KERNEL_matvec
kernel void matvec(Floats a, Floats x, global float* restrict out, int rows, int n) {
  int row = get_global_id(0);
  if (row < rows) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * x[k];
    out[row] = sum;
  }
}
#endif

#ifdef KERNEL_sepia
kernel void sepia(Bytes in, global uchar* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < w && y < h) {
    int i = 3 * (y * w + x);
    float r = in[i], g = in[i + 1], b = in[i + 2];
    out[i] = fmin(0.393f * r + 0.769f * g + 0.189f * b, 255);
    out[i + 1] = fmin(0.349f * r + 0.686f * g + 0.168f * b, 255);
    out[i + 2] = fmin(0.272f * r + 0.534f * g + 0.131f * b, 255);
  }
}
#endif

#ifdef KERNEL_transpose
kernel void transpose(Floats in, global float* restrict out, int w, int h) {
  local float tile[TILE * (TILE + 1)];
  int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
  UNROLL for (int j = 0; j < TILE; j += TILE_ROWS) tile[(y + j) * (TILE + 1) + x] = in[(top + y + j) * w + left + x];
  SYNC;
  UNROLL for (int j = 0; j < TILE; j += TILE_ROWS) out[(left + y + j) * h + top + x] = tile[x * (TILE + 1) + y + j];
}
#endif

#ifdef KERNEL_histogram
kernel void histogram(Bytes in, global int* restrict out, int n) {
  local int bins[CUBE];
  int t = get_local_id(0);
  bins[t] = 0;
  SYNC;
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_add(&bins[in[i]], 1);
  SYNC;
  atomic_add(&out[t], bins[t]);
}
#endif

#ifdef KERNEL_pathfinder
kernel void pathfinder(Integers wall, global int* restrict out, int n) {
  local int costs[CUBE];
  int t = get_local_id(0), x = get_group_id(0) * (CUBE - 2 * PATH_STEPS) - PATH_STEPS + t;
  bool exists = x >= 0 && x < n;
  int cost = 1 << 20;
  if (exists) cost = wall[x];
  UNROLL for (int step = 1; step <= PATH_STEPS; ++step) {
    costs[t] = cost;
    SYNC;
    if (exists && t >= step && t < CUBE - step) cost = min(min(costs[t - 1], cost), costs[t + 1]) + wall[step * n + x];
    SYNC;
  }
  if (exists && t >= PATH_STEPS && t < CUBE - PATH_STEPS) out[x] = cost;
}
#endif

#ifdef KERNEL_scan
kernel void scan(Integers in, global int* restrict out, int n) {
  local int sums[CUBE];
  int t = get_local_id(0);
  sums[t] = in[get_global_id(0)];
  SYNC;
  UNROLL for (int distance = 1; distance < CUBE; distance *= 2) {
    int before = 0;
    if (t >= distance) before = sums[t - distance];
    SYNC;
    sums[t] += before;
    SYNC;
  }
  out[get_global_id(0)] = sums[t];
}
#endif

#ifdef KERNEL_bitonic
kernel void bitonic(Floats in, global float* restrict out, int n) {
  local float keys[CUBE];
  int t = get_local_id(0);
  keys[t] = in[get_global_id(0)];
  SYNC;
  UNROLL for (int run = 2; run <= CUBE; run *= 2) {
    UNROLL for (int distance = run / 2; distance > 0; distance /= 2) {
      int other = t ^ distance;
      if (other > t) {
        float a = keys[t], b = keys[other];
        if ((a > b) == ((t & run) == 0)) {
          keys[t] = b;
          keys[other] = a;
        }
      }
      SYNC;
    }
  }
  out[get_global_id(0)] = keys[t];
}
#endif

#ifdef KERNEL_kmeans
kernel void kmeans(Floats points, Floats centres, global int* restrict out, int n, int features, int clusters) {
  int i = get_global_id(0);
  if (i >= n) return;
  float least = 1e30f;
  int nearest = 0;
  for (int c = 0; c < clusters; ++c) {
    float distance = 0;
    for (int f = 0; f < features; ++f) {
      float d = points[f * n + i] - centres[c * features + f];
      distance += d * d;
    }
    if (distance < least) {
      least = distance;
      nearest = c;
    }
  }
  out[i] = nearest;
}
#endif

#ifdef KERNEL_spmv
kernel void spmv(Integers starts, Integers columns, Floats values, Floats x, global float* restrict out, int rows) {
  int row = get_global_id(0);
  if (row < rows) {
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
    out[row] = sum;
  }
}
#endif

#ifdef KERNEL_black_scholes
float normal_below(float d) {
  float k = 1 / (1 + 0.2316419f * fabs(d));
  float series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  float tail = 0.39894228f * exp(-0.5f * d * d) * series;
  if (d > 0) tail = 1 - tail;
  return tail;
}

kernel void black_scholes(Floats price, Floats strike, Floats years, global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i < n) {
    float s = price[i], k = strike[i], t = years[i], spread = VOLATILITY * sqrt(t);
    float d = (log(s / k) + (RATE + 0.5f * VOLATILITY * VOLATILITY) * t) / spread;
    out[i] = s * normal_below(d) - k * exp(-RATE * t) * normal_below(d - spread);
  }
}
#endif

#ifdef KERNEL_monte_carlo
uint mixed(uint x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

kernel void monte_carlo(global int* restrict out, int n, int samples) {
  int i = get_global_id(0);
  if (i >= n) return;
  int hits = 0;
  for (int s = 0; s < samples; ++s) {
    uint first = mixed(i * samples + s), second = mixed(first + 1);
    float x = (first >> 8) * 0x1p-24f, y = (second >> 8) * 0x1p-24f;
    if (x * x + y * y < 1) ++hits;
  }
  out[i] = hits;
}
#endif

#ifdef KERNEL_ray_march
kernel void ray_march(global float* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  float dx = 2.0f * x / w - 1, dy = 1 - 2.0f * y / h, dz = 1 / sqrt(dx * dx + dy * dy + 1), t = 0;
  dx *= dz;
  dy *= dz;
  for (int step = 0; step < MARCH_STEPS; ++step) {
    float px = dx * t, py = dy * t, pz = dz * t;
    px -= 4 * floor(px * 0.25f) + 2;
    pz -= 4 * floor(pz * 0.25f) + 2;
    float distance = fmin(sqrt(px * px + py * py + pz * pz) - 1, py + 1);
    if (distance < 0.001f || t > 40) break;
    t += distance;
  }
  out[y * w + x] = fmin(t, 40);
}
#endif

#ifdef KERNEL_div_mod
kernel void div_mod(Floats in, Floats scales, global float* restrict out, int n, int channels, int h, int w) {
  int i = get_global_id(0);
  if (i >= n) return;
  int x = i % w, y = i / w % h, image = i / w / h;
  float value = 0;
  if (x > 0 && x < w - 1 && y > 0 && y < h - 1) value = in[(image * (h - 2) + y - 1) * (w - 2) + x - 1];
  out[i] = value * scales[image % channels];
}
#endif

#ifdef KERNEL_blur_rows
kernel void blur_rows(Floats in, Floats weights, global float* restrict out, int w, int h) {
  local float row[CUBE + 2 * RADIUS];
  int t = get_local_id(0), left = get_group_id(0) * CUBE, y = get_global_id(1);
  for (int i = t; i < CUBE + 2 * RADIUS; i += CUBE) row[i] = in[y * w + clamp(left + i - RADIUS, 0, w - 1)];
  SYNC;
  float sum = 0;
  UNROLL for (int k = 0; k <= 2 * RADIUS; ++k) sum += weights[k] * row[t + k];
  out[y * w + left + t] = sum;
}
#endif

#ifdef KERNEL_gemm
kernel void gemm(Floats a, Floats b, global float* restrict out, int rows, int n) {
  int column = get_global_id(0), row = get_global_id(1);
  if (column < n && row < rows) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
    out[row * n + column] = sum;
  }
}
#endif

#ifdef KERNEL_column_spread
kernel void column_spread(Floats a, global float* restrict out, int rows, int n) {
  int column = get_global_id(0);
  if (column < n) {
    float mean = 0, squares = 0;
    for (int row = 0; row < rows; ++row) mean += a[row * n + column];
    mean /= rows;
    for (int row = 0; row < rows; ++row) {
      float d = a[row * n + column] - mean;
      squares += d * d;
    }
    out[column] = sqrt(squares / rows);
  }
}
#endif

#ifdef KERNEL_binary_search
kernel void binary_search(Floats table, Floats keys, global int* restrict out, int n, int size) {
  int i = get_global_id(0);
  if (i >= n) return;
  float key = keys[i];
  int low = 0, high = size;
  while (low < high) {
    int middle = (low + high) / 2;
    if (table[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  out[i] = low;
}
#endif

#ifdef KERNEL_srad
kernel void srad(Floats in, global float* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
  if (x >= w || y >= h) return;
  float own = in[i], north = 0, south = 0, west = 0, east = 0;
  if (y > 0) north = in[i - w] - own;
  if (y < h - 1) south = in[i + w] - own;
  if (x > 0) west = in[i - 1] - own;
  if (x < w - 1) east = in[i + 1] - own;
  float gradient = (north * north + south * south + west * west + east * east) / (own * own);
  float curve = (north + south + west + east) / own, level = 1 + 0.25f * curve;
  float q = (0.5f * gradient - 0.0625f * curve * curve) / (level * level);
  out[i] = clamp(1 / (1 + (q - 0.05f) / 0.0525f), 0.0f, 1.0f);
}
#endif

#ifdef KERNEL_life
kernel void life(Bytes in, global uchar* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  int alive = 0;
  UNROLL for (int dy = -1; dy <= 1; ++dy) {
    UNROLL for (int dx = -1; dx <= 1; ++dx) alive += in[(y + dy + h) % h * w + (x + dx + w) % w];
  }
  out[y * w + x] = alive == 3 || (alive == 4 && in[y * w + x] != 0);
}
#endif

#ifdef KERNEL_softmax
kernel void softmax(Floats in, global float* restrict out, int rows, int n) {
  local float tree[CUBE];
  int t = get_local_id(0), first = get_group_id(0) * n;
  float peak = -1e30f, total = 0;
  for (int i = t; i < n; i += CUBE) peak = fmax(peak, in[first + i]);
  tree[t] = peak;
  SYNC;
  UNROLL for (int part = CUBE / 2; part > 0; part /= 2) {
    if (t < part) tree[t] = fmax(tree[t], tree[t + part]);
    SYNC;
  }
  peak = tree[0];
  SYNC;
  for (int i = t; i < n; i += CUBE) total += exp(in[first + i] - peak);
  tree[t] = total;
  SYNC;
  UNROLL for (int part = CUBE / 2; part > 0; part /= 2) {
    if (t < part) tree[t] += tree[t + part];
    SYNC;
  }
  total = tree[0];
  for (int i = t; i < n; i += CUBE) out[first + i] = exp(in[first + i] - peak) / total;
}
#endif
