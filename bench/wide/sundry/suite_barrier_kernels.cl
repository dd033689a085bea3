// The kernels of suite_barrier_kernels.hpp in OpenCL C. What planes do there goes through local memory here.

#ifdef KERNEL_heat_pyramid
kernel void heat_pyramid(Floats temperatures, Floats powers, global float* restrict out, int w, int h, int steps) {
  local float now[BLOCK_SIDE * BLOCK_SIDE], next[BLOCK_SIDE * BLOCK_SIDE], power[BLOCK_SIDE * BLOCK_SIDE];
  const int side = BLOCK_SIDE;
  int tx = get_local_id(0), ty = get_local_id(1), t = ty * side + tx;
  int x = get_group_id(0) * (side - 2 * steps) - steps + tx, y = get_group_id(1) * (side - 2 * steps) - steps + ty;
  bool exists = x >= 0 && x < w && y >= 0 && y < h, computed = false;
  if (exists) {
    now[t] = temperatures[y * w + x];
    power[t] = powers[y * w + x];
  }
  SYNC;
  int west = x > 0 ? t - 1 : t, east = x < w - 1 ? t + 1 : t;
  int north = y > 0 ? t - side : t, south = y < h - 1 ? t + side : t;
  for (int i = 0; i < steps; ++i) {
    computed = exists && tx > i && tx < side - 1 - i && ty > i && ty < side - 1 - i;
    if (computed) next[t] = HEAT_STEP(now[t], now[west] + now[east] + now[north] + now[south], power[t]);
    SYNC;
    if (i == steps - 1) break;
    if (computed) now[t] = next[t];
    SYNC;
  }
  if (computed) out[y * w + x] = next[t];
}
#endif

#ifdef KERNEL_lu_update
kernel void lu_update(Floats m, global float* restrict out, int n) {
  local float row[BLOCK_SIDE][BLOCK_SIDE], column[BLOCK_SIDE][BLOCK_SIDE];
  int tx = get_local_id(0), ty = get_local_id(1);
  int x = (get_group_id(0) + 1) * BLOCK_SIDE + tx, y = (get_group_id(1) + 1) * BLOCK_SIDE + ty;
  row[ty][tx] = m[ty * n + x];
  column[ty][tx] = m[y * n + tx];
  SYNC;
  float sum = 0;
  UNROLL for (int k = 0; k < BLOCK_SIDE; ++k) sum += column[ty][k] * row[k][tx];
  out[y * n + x] = m[y * n + x] - sum;
}
#endif

#ifdef KERNEL_near_potential
kernel void near_potential(global const float4* restrict bins, global float* restrict out, int w, int h) {
  local float4 cache[25 * BIN_ATOMS];
  int t = get_local_id(1) * BLOCK_SIDE + get_local_id(0), pitch = get_num_groups(0) + 4;
  if (t < 25 * BIN_ATOMS) {
    int bin = t / BIN_ATOMS;
    cache[t] = bins[((get_group_id(1) + bin / 5) * pitch + get_group_id(0) + bin % 5) * BIN_ATOMS + t % BIN_ATOMS];
  }
  SYNC;
  int column = get_global_id(0), row = get_global_id(1);
  float x = column / 2.0f, y = row / 2.0f, energy = 0;
  for (int bin = 0; bin < 25; ++bin) {
    UNROLL for (int k = 0; k < BIN_ATOMS; ++k) {
      float4 atom = cache[bin * BIN_ATOMS + k];
      if (atom.w == 0) break;
      float dx = atom.x - x, dy = atom.y - y, r2 = dx * dx + dy * dy + atom.z * atom.z;
      if (r2 < ATOM_REACH_SQUARED) {
        float fade = 1 - r2 * (1.0f / ATOM_REACH_SQUARED);
        energy += atom.w * rsqrt(r2) * fade * fade;
      }
    }
  }
  out[row * w + column] = energy;
}
#endif

#ifdef KERNEL_nine_points
void fetch_row(local double* to, Doubles from, int tx) {
  to[0] = from[0];
  if (tx == 0) to[-1] = from[-1];
  if (tx == 31) to[1] = from[1];
}

kernel void nine_points(Doubles in, global double* restrict out, int w, int h) {
  local double tile[8 + 2][32 + 2];
  int tx = get_local_id(0), ty = get_local_id(1), x = get_global_id(0), y = get_global_id(1);
  local double *above = tile[ty] + tx + 1, *own = tile[ty + 1] + tx + 1, *below = tile[ty + 2] + tx + 1;
  fetch_row(own, in + (y + 1) * (w + 2) + x + 1, tx);
  if (ty == 0) fetch_row(above, in + y * (w + 2) + x + 1, tx);
  if (ty == 7) fetch_row(below, in + (y + 2) * (w + 2) + x + 1, tx);
  SYNC;
  double sides = above[0] + below[0] + own[-1] + own[1], corners = above[-1] + above[1] + below[-1] + below[1];
  out[y * w + x] = 0.25 * own[0] + 0.15 * sides + 0.05 * corners;
}
#endif

#ifdef KERNEL_spmv_planes
kernel void spmv_planes(Integers starts, Integers columns, Floats values, Floats x, global float* restrict y, int n) {
  local float sums[SMALL_CUBE];
  const int teams = SMALL_CUBE / TEAM;
  int t = get_local_id(0), lane = t % TEAM;
  for (int first = get_group_id(0) * teams; first < n; first += get_num_groups(0) * teams) {
    int row = first + t / TEAM;
    float sum = 0;
    if (row < n) {
      for (int j = starts[row] + lane, end = starts[row + 1]; j < end; j += TEAM) sum += values[j] * x[columns[j]];
    }
    sums[t] = sum;
    SYNC;
    UNROLL for (int distance = TEAM / 2; distance > 0; distance /= 2) {
      if (lane < distance) sums[t] += sums[t + distance];
      SYNC;
    }
    if (lane == 0 && row < n) y[row] = sums[t];
  }
}
#endif

#ifdef KERNEL_gravity_tiles
kernel void gravity_tiles(global const float4* restrict bodies, global float4* restrict out, int n) {
  local float4 tile[CUBE];
  int t = get_local_id(0);
  float4 own = bodies[get_global_id(0)];
  float ax = 0, ay = 0, az = 0;
  for (int k = 0; k < n / CUBE; ++k) {
    tile[t] = bodies[k * CUBE + t];
    SYNC;
#pragma unroll 8
    for (int j = 0; j < CUBE; ++j) {
      float4 other = tile[j];
      float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
      float inverse = rsqrt(dx * dx + dy * dy + dz * dz + SOFTENING), pull = other.w * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    SYNC;
  }
  out[get_global_id(0)] = (float4)(ax, ay, az, 0);
}
#endif

#ifdef KERNEL_tiled_matmul
kernel void tiled_matmul(Floats a, Floats b, global float* restrict c, int wa, int wb, int ha) {
  local float as[BLOCK_SIDE][BLOCK_SIDE], bs[BLOCK_SIDE][BLOCK_SIDE];
  int tx = get_local_id(0), ty = get_local_id(1);
  int a_first = wa * BLOCK_SIDE * get_group_id(1), b_first = BLOCK_SIDE * get_group_id(0);
  float sum = 0;
  for (int first = a_first; first < a_first + wa; first += BLOCK_SIDE, b_first += BLOCK_SIDE * wb) {
    as[ty][tx] = a[first + wa * ty + tx];
    bs[ty][tx] = b[b_first + wb * ty + tx];
    SYNC;
    UNROLL for (int k = 0; k < BLOCK_SIDE; ++k) sum += as[ty][k] * bs[k][tx];
    SYNC;
  }
  c[get_global_id(1) * wb + get_global_id(0)] = sum;
}
#endif

#ifdef KERNEL_shuffle_sum
kernel void shuffle_sum(Floats in, global float* restrict out, int n, int cubes) {
  local float partial[CUBE];
  int t = get_local_id(0);
  float sum = 0;
  for (int i = get_group_id(0) * PAIRED + t; i < n; i += PAIRED * cubes) {
    sum += in[i];
    if (i + CUBE < n) sum += in[i + CUBE];
  }
  TREE_TOTAL(partial, sum, CUBE);
  if (t == 0) out[get_group_id(0)] = partial[0];
}
#endif

#ifdef KERNEL_scalar_products
kernel void scalar_products(Floats a, Floats b, global float* restrict out, int pairs, int size) {
  local float sums[ACCUMULATORS];
  int t = get_local_id(0);
  for (int pair = get_group_id(0); pair < pairs; pair += get_num_groups(0)) {
    for (int k = t; k < ACCUMULATORS; k += CUBE) {
      float sum = 0;
      for (int i = pair * size + k; i < (pair + 1) * size; i += ACCUMULATORS) sum += a[i] * b[i];
      sums[k] = sum;
    }
    SYNC;
    UNROLL for (int stride = ACCUMULATORS / 2; stride > 0; stride /= 2) {
      for (int k = t; k < stride; k += CUBE) sums[k] += sums[stride + k];
      SYNC;
    }
    if (t == 0) out[pair] = sums[0];
  }
}
#endif

#ifdef KERNEL_blur_columns
kernel void blur_columns(Floats in, Floats taps, global float* restrict out, int w, int h) {
  local float tile[BLOCK_SIDE][(COLUMN_STEPS + 2) * COLUMN_REACH + 1];
  const int reach = COLUMN_REACH;
  int tx = get_local_id(0), ty = get_local_id(1), x = get_global_id(0);
  int top = ((int)get_group_id(1) * COLUMN_STEPS - 1) * reach + ty;
  UNROLL for (int i = 0; i < COLUMN_STEPS + 2; ++i) {
    tile[tx][ty + i * reach] = top + i * reach >= 0 && top + i * reach < h ? in[(top + i * reach) * w + x] : 0;
  }
  SYNC;
  UNROLL for (int i = 1; i <= COLUMN_STEPS; ++i) {
    float sum = 0;
    UNROLL for (int j = -reach; j <= reach; ++j) sum += taps[reach - j] * tile[tx][ty + i * reach + j];
    out[(top + i * reach) * w + x] = sum;
  }
}
#endif

#ifdef KERNEL_byte_counters
kernel void byte_counters(global const uint* restrict words, global int* restrict out, int n, int cubes) {
  local uchar counters[COUNTER_BINS][COUNTER_BINS];
  int t = get_local_id(0), sum = 0;
  UNROLL for (int bin = 0; bin < COUNTER_BINS; ++bin) counters[bin][t] = 0;
  for (int i = get_global_id(0); i < n; i += cubes * COUNTER_BINS) {
    uint word = words[i];
    UNROLL for (int shift = 2; shift < 32; shift += 8) counters[word >> shift & 63][t] += 1;
  }
  SYNC;
  UNROLL for (int k = 0; k < COUNTER_BINS; ++k) sum += counters[t][(t + k) & (COUNTER_BINS - 1)];
  out[get_global_id(0)] = sum;
}
#endif

#ifdef KERNEL_option_tree
double payoff(Doubles option, double jump, int leaf) {
  return max(option[0] * exp(jump * (2 * leaf - OPTION_STEPS)) - option[1], 0.0);
}

kernel void option_tree(Doubles options, global double* restrict out, int n) {
  local double firsts[SMALL_CUBE + 1];
  int t = get_local_id(0);
  Doubles option = options + 3 * get_group_id(0);
  double dt = option[2] / OPTION_STEPS, jump = VOLATILITY * sqrt(dt), growth = exp(RATE * dt);
  double up = (growth - exp(-jump)) / (exp(jump) - exp(-jump)) / growth, down = 1 / growth - up, calls[LEAVES_EACH + 1];
  UNROLL for (int k = 0; k < LEAVES_EACH; ++k) calls[k] = payoff(option, jump, t * LEAVES_EACH + k);
  if (t == 0) firsts[SMALL_CUBE] = payoff(option, jump, OPTION_STEPS);
  for (int nodes = OPTION_STEPS; nodes > 0; --nodes) {
    firsts[t] = calls[0];
    SYNC;
    calls[LEAVES_EACH] = firsts[t + 1];
    SYNC;
    if (t * LEAVES_EACH < nodes) {
      UNROLL for (int k = 0; k < LEAVES_EACH; ++k) calls[k] = up * calls[k + 1] + down * calls[k];
    }
  }
  if (t == 0) out[get_group_id(0)] = calls[0];
}
#endif

#ifdef KERNEL_odd_even_sort
void order(local uint* keys, local int* values, int a, int b) {
  if (keys[a] > keys[b]) {
    uint key = keys[a];
    int value = values[a];
    keys[a] = keys[b];
    values[a] = values[b];
    keys[b] = key;
    values[b] = value;
  }
}

kernel void odd_even_sort(global const uint* restrict in_keys, Integers in_values, global int* restrict out, int n) {
  local uint keys[PAIRED];
  local int values[PAIRED];
  int t = get_local_id(0), first = get_group_id(0) * PAIRED + t;
  UNROLL for (int k = 0; k < PAIRED; k += CUBE) {
    keys[t + k] = in_keys[first + k];
    values[t + k] = in_values[first + k];
  }
  UNROLL for (int size = 2; size <= PAIRED; size *= 2) {
    UNROLL for (int stride = size / 2; stride > 0; stride /= 2) {
      SYNC;
      int place = 2 * t - (t & (stride - 1));
      if (stride == size / 2) {
        order(keys, values, place, place + stride);
      } else if ((t & (size / 2 - 1)) >= stride) {
        order(keys, values, place - stride, place);
      }
    }
  }
  SYNC;
  UNROLL for (int k = 0; k < PAIRED; k += CUBE) out[first + k] = values[t + k];
}
#endif

#ifdef KERNEL_rank_sort
int count_below(local const int* keys, int run, int bound) {
  int count = 0;
  for (int stride = run; stride > 0; stride >>= 1) {
    int further = min(count + stride, run);
    if (keys[further - 1] < bound) count = further;
  }
  return count;
}

kernel void rank_sort(Integers in, global int* restrict out, int n) {
  local int keys[PAIRED];
  int t = get_local_id(0), first = get_group_id(0) * PAIRED + t;
  keys[t] = in[first];
  keys[t + CUBE] = in[first + CUBE];
  // PoCL 7 gives a wrong order if this loop is unrolled.
  for (int run = 1; run < PAIRED; run <<= 1) {
    int own = t & (run - 1), start = 2 * (t - own);
    SYNC;
    int a = keys[start + own], b = keys[start + run + own];
    int a_rank = own + count_below(keys + start + run, run, a), b_rank = own + count_below(keys + start, run, b + 1);
    SYNC;
    keys[start + a_rank] = a;
    keys[start + b_rank] = b;
  }
  SYNC;
  out[first] = keys[t];
  out[first + CUBE] = keys[t + CUBE];
}
#endif

#ifdef KERNEL_blelloch_scan
kernel void blelloch_scan(Integers in, global int* restrict out, int n) {
  local int tree[PADDED(PAIRED)];
  int t = get_local_id(0), first = get_group_id(0) * PAIRED + t, offset = 1;
  tree[PADDED(t)] = in[first];
  tree[PADDED(t + CUBE)] = in[first + CUBE];
  UNROLL for (int busy = CUBE; busy > 0; busy /= 2, offset *= 2) {
    SYNC;
    if (t < busy) {
      int a = offset * (2 * t + 1) - 1, b = a + offset;
      tree[PADDED(b)] += tree[PADDED(a)];
    }
  }
  if (t == 0) tree[PADDED(PAIRED - 1)] = 0;
  UNROLL for (int busy = 1; busy < PAIRED; busy *= 2) {
    offset /= 2;
    SYNC;
    if (t < busy) {
      int a = offset * (2 * t + 1) - 1, b = a + offset, left = tree[PADDED(a)];
      tree[PADDED(a)] = tree[PADDED(b)];
      tree[PADDED(b)] += left;
    }
  }
  SYNC;
  out[first] = tree[PADDED(t)];
  out[first + CUBE] = tree[PADDED(t + CUBE)];
}
#endif
