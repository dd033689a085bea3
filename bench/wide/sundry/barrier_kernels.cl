// The kernels of barrier_kernels.hpp in OpenCL C. What planes and cubes do there goes through local memory here.

// Leaves the running sums of the group's values in `scratch`.
#define RUNNING_SUMS(scratch, value)                              \
  scratch[t] = value;                                             \
  SYNC;                                                           \
  UNROLL for (int distance = 1; distance < CUBE; distance *= 2) { \
    int earlier = t >= distance ? scratch[t - distance] : 0;      \
    SYNC;                                                         \
    scratch[t] += earlier;                                        \
    SYNC;                                                         \
  }

#ifdef KERNEL_rms_norm
kernel void rms_norm(Floats x, Floats residual, Floats weights, global float* restrict out, int rows, int n) {
  local float scratch[CUBE];
  int t = get_local_id(0), first = get_group_id(0) * n;
  float squares = 0;
  for (int j = t; j < n; j += CUBE) {
    float sum = x[first + j] + residual[first + j];
    squares += sum * sum;
  }
  TREE_TOTAL(scratch, squares, CUBE);
  float scale = rsqrt(scratch[0] / n + 1e-6f);
  for (int j = t; j < n; j += CUBE) out[first + j] = (x[first + j] + residual[first + j]) * scale * weights[j];
}
#endif

#ifdef KERNEL_route_experts
kernel void route_experts(Floats scores, global int* restrict out, int n) {
  local float bests[SMALL_CUBE];
  local int experts[SMALL_CUBE];
  const int teams = SMALL_CUBE / TEAM;
  int t = get_local_id(0), lane = t % TEAM;
  for (int first = get_group_id(0) * teams; first < n; first += get_num_groups(0) * teams) {
    int token = min(first + t / TEAM, n - 1);
    float ceiling = FLT_MAX;
    for (int k = 0; k < CHOSEN_EXPERTS; ++k) {
      float best = -FLT_MAX;
      int expert = 0;
      for (int e = lane; e < EXPERTS; e += TEAM) {
        float score = scores[token * EXPERTS + e];
        if (score > best && score < ceiling) {
          best = score;
          expert = e;
        }
      }
      bests[t] = best;
      experts[t] = expert;
      SYNC;
      UNROLL for (int distance = TEAM / 2; distance > 0; distance /= 2) {
        if (lane < distance && bests[t + distance] > bests[t]) {
          bests[t] = bests[t + distance];
          experts[t] = experts[t + distance];
        }
        SYNC;
      }
      if (lane == 0 && first + t / TEAM < n) out[token * CHOSEN_EXPERTS + k] = experts[t];
      ceiling = bests[t - lane];
      SYNC;
    }
  }
}
#endif

#ifdef KERNEL_attend_cache
kernel void attend_cache(Floats queries, global const half* restrict keys, global const half* restrict values,
                         global float* restrict out, int tokens, int heads) {
  local float query[SMALL_CUBE], scores[LONGEST_CONTEXT], scratch[SMALL_CUBE];
  const int size = SMALL_CUBE;
  int t = get_local_id(0), first = get_group_id(0) * tokens * size;
  query[t] = queries[get_global_id(0)];
  SYNC;
  float high = -FLT_MAX;
  for (int token = t; token < tokens; token += size) {
    float score = 0;
    for (int k = 0; k < size; ++k) score += query[k] * vload_half(first + token * size + k, keys);
    scores[token] = score * ATTENTION_SCALE;
    high = max(high, score * ATTENTION_SCALE);
  }
  scratch[t] = high;
  SYNC;
  UNROLL for (int distance = size / 2; distance > 0; distance /= 2) {
    if (t < distance) scratch[t] = max(scratch[t], scratch[t + distance]);
    SYNC;
  }
  high = scratch[0];
  SYNC;
  float share = 0, sum = 0;
  for (int token = t; token < tokens; token += size) {
    scores[token] = exp(scores[token] - high);
    share += scores[token];
  }
  TREE_TOTAL(scratch, share, size);
  for (int token = 0; token < tokens; ++token) sum += scores[token] * vload_half(first + token * size + t, values);
  out[get_global_id(0)] = sum / scratch[0];
}
#endif

#ifdef KERNEL_conv_tiles
kernel void conv_tiles(Floats in, Floats weights, global float* restrict out, int w, int h) {
  local float tile[(BLOCK_SIDE + 2) * (BLOCK_SIDE + 2)], taps[9 * TILE_FILTERS];
  const int side = BLOCK_SIDE + 2;
  int tx = get_local_id(0), ty = get_local_id(1), t = ty * BLOCK_SIDE + tx, x = get_global_id(0), y = get_global_id(1);
  float sums[TILE_FILTERS] = {0};
  for (int c = 0; c < TILE_INPUTS; ++c) {
    for (int k = t; k < side * side; k += BLOCK_SIDE * BLOCK_SIDE) {
      int u = get_group_id(0) * BLOCK_SIDE + k % side - 1, v = get_group_id(1) * BLOCK_SIDE + k / side - 1;
      tile[k] = u >= 0 && u < w && v >= 0 && v < h ? in[(c * h + v) * w + u] : 0;
    }
    if (t < 9 * TILE_FILTERS) taps[t] = weights[c * 9 * TILE_FILTERS + t];
    SYNC;
    UNROLL for (int k = 0; k < 9; ++k) {
      float pixel = tile[(ty + k / 3) * side + tx + k % 3];
      UNROLL for (int f = 0; f < TILE_FILTERS; ++f) sums[f] += pixel * taps[9 * f + k];
    }
    SYNC;
  }
  if (x < w && y < h) {
    UNROLL for (int f = 0; f < TILE_FILTERS; ++f) out[(f * h + y) * w + x] = sums[f];
  }
}
#endif

#ifdef KERNEL_integral_rows
kernel void integral_rows(Bytes in, global int* restrict out, int w, int h) {
  local int sums[CUBE];
  int t = get_local_id(0), row = get_group_id(0), carry = 0;
  for (int first = 0; first < w; first += CUBE) {
    int x = first + t;
    RUNNING_SUMS(sums, x < w ? in[row * w + x] : 0);
    if (x < w) out[row * w + x] = carry + sums[t];
    carry += sums[CUBE - 1];
    SYNC;
  }
}
#endif

#ifdef KERNEL_motion_search
kernel void motion_search(Bytes frame, Bytes earlier, global int* restrict out, int w, int h) {
  local uchar block[BLOCK_SIDE][BLOCK_SIDE], window[2 * BLOCK_SIDE][2 * BLOCK_SIDE];
  local int best;
  const int side = BLOCK_SIDE;
  int tx = get_local_id(0), ty = get_local_id(1), t = ty * side + tx, x = get_global_id(0), y = get_global_id(1);
  block[ty][tx] = frame[y * w + x];
  UNROLL for (int v = 0; v <= side; v += side) {
    UNROLL for (int u = 0; u <= side; u += side) window[ty + v][tx + u] = earlier[(y + v) * (w + side) + x + u];
  }
  if (t == 0) best = INT_MAX;
  SYNC;
  int sum = 0;
  for (int v = 0; v < side; ++v) {
    UNROLL for (int u = 0; u < side; ++u) sum += abs(block[v][u] - window[ty + v][tx + u]);
  }
  atomic_min(&best, sum << 8 | t);
  SYNC;
  if (t == 0) out[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = best;
}
#endif

#ifdef KERNEL_palette_sums
kernel void palette_sums(Integers pixels, Integers palette, global int* out, int n) {
  local int colours[3 * PALETTE_SIZE], sums[4 * PALETTE_SIZE];
  int t = get_local_id(0);
  if (t < 3 * PALETTE_SIZE) colours[t] = palette[t];
  if (t < 4 * PALETTE_SIZE) sums[t] = 0;
  SYNC;
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
    int red = pixels[i] & 255, green = pixels[i] >> 8 & 255, blue = pixels[i] >> 16 & 255, least = INT_MAX, nearest = 0;
    UNROLL for (int k = 0; k < PALETTE_SIZE; ++k) {
      int r = red - colours[3 * k], g = green - colours[3 * k + 1], b = blue - colours[3 * k + 2];
      if (r * r + g * g + b * b < least) {
        least = r * r + g * g + b * b;
        nearest = k;
      }
    }
    atomic_add(sums + 4 * nearest, red);
    atomic_add(sums + 4 * nearest + 1, green);
    atomic_add(sums + 4 * nearest + 2, blue);
    atomic_inc(sums + 4 * nearest + 3);
  }
  SYNC;
  if (t < 4 * PALETTE_SIZE) atomic_add(out + t, sums[t]);
}
#endif

#ifdef KERNEL_time_warp
kernel void time_warp(Floats series, Floats pattern, global float* restrict out, int count) {
  local float wanted[SMALL_CUBE], costs[3][SMALL_CUBE];
  const int n = SMALL_CUBE;
  int i = get_local_id(0);
  float own = series[get_global_id(0)];
  wanted[i] = pattern[i];
  SYNC;
  for (int diagonal = 0; diagonal < 2 * n - 1; ++diagonal) {
    int j = diagonal - i, now = diagonal % 3, last = (diagonal + 2) % 3, older = (diagonal + 1) % 3;
    if (j >= 0 && j < n) {
      float least = diagonal == 0 ? 0 : FLT_MAX;
      if (j > 0) least = costs[last][i];
      if (i > 0) least = min(least, costs[last][i - 1]);
      if (i > 0 && j > 0) least = min(least, costs[older][i - 1]);
      costs[now][i] = least + fabs(own - wanted[j]);
    }
    SYNC;
  }
  if (i == n - 1) out[get_group_id(0)] = costs[(2 * n - 2) % 3][i];
}
#endif

#ifdef KERNEL_matched_filter
kernel void matched_filter(global const float2* restrict signal, global const float2* restrict pulse,
                           global float* restrict out, int n) {
  local float2 samples[CUBE + PULSE_LENGTH], taps[PULSE_LENGTH];
  int t = get_local_id(0), i = get_global_id(0);
  samples[t] = signal[i];
  if (t < PULSE_LENGTH) {
    samples[CUBE + t] = signal[i + CUBE];
    taps[t] = pulse[t];
  }
  SYNC;
  float re = 0, im = 0;
  UNROLL for (int k = 0; k < PULSE_LENGTH; ++k) {
    float2 a = samples[t + k], b = taps[k];
    re += a.x * b.x + a.y * b.y;
    im += a.y * b.x - a.x * b.y;
  }
  out[i] = re * re + im * im;
}
#endif

#ifdef KERNEL_sandpile
kernel void sandpile(Integers in, global int* restrict out, int w, int h) {
  local int spills[BLOCK_SIDE * BLOCK_SIDE], unstable;
  const int side = BLOCK_SIDE;
  int tx = get_local_id(0), ty = get_local_id(1), t = ty * side + tx, i = get_global_id(1) * w + get_global_id(0);
  int grains = in[i];
  bool again = true;
  while (again) {
    if (t == 0) unstable = 0;
    spills[t] = grains / 4;
    SYNC;
    grains %= 4;
    if (tx > 0) grains += spills[t - 1];
    if (tx < side - 1) grains += spills[t + 1];
    if (ty > 0) grains += spills[t - side];
    if (ty < side - 1) grains += spills[t + side];
    if (grains >= 4) unstable = 1;
    SYNC;
    again = unstable != 0;
    SYNC;
  }
  out[i] = grains;
}
#endif

#ifdef KERNEL_light_probes
kernel void light_probes(global const float4* restrict directions, Floats radiance, global float* restrict out, int n,
                         int rays) {
  local float sums[PROBE_UNITS][9];
  int t = get_local_id(0), probe = get_group_id(0);
  float own[9] = {0};
  for (int ray = t; ray < rays; ray += PROBE_UNITS) {
    float4 d = directions[ray];
    float light = radiance[probe * rays + ray] * d.w, harmonics[] = {HARMONICS(d.x, d.y, d.z)};
    UNROLL for (int k = 0; k < 9; ++k) own[k] += light * harmonics[k];
  }
  UNROLL for (int k = 0; k < 9; ++k) sums[t][k] = own[k];
  SYNC;
  UNROLL for (int distance = PROBE_UNITS / 2; distance > 0; distance /= 2) {
    if (t < distance) {
      UNROLL for (int k = 0; k < 9; ++k) sums[t][k] += sums[t + distance][k];
    }
    SYNC;
  }
  if (t < 9) out[9 * probe + t] = sums[0][t];
}
#endif

#ifdef KERNEL_portfolio_risk
kernel void portfolio_risk(Doubles covariances, Doubles holdings, global double* restrict out, int n) {
  local double weights[ASSETS], scratch[SMALL_CUBE];
  int t = get_local_id(0);
  for (int i = t; i < ASSETS; i += SMALL_CUBE) weights[i] = holdings[get_group_id(0) * ASSETS + i];
  SYNC;
  double variance = 0;
  for (int i = t; i < ASSETS; i += SMALL_CUBE) {
    double sum = 0;
    for (int j = 0; j < ASSETS; ++j) sum += covariances[j * ASSETS + i] * weights[j];
    variance += weights[i] * sum;
  }
  TREE_TOTAL(scratch, variance, SMALL_CUBE);
  if (t == 0) out[get_group_id(0)] = sqrt(scratch[0]);
}
#endif

#ifdef KERNEL_select_rows
kernel void select_rows(Integers column, global int* restrict out, int n, int low, int high) {
  local int ranks[CUBE];
  int t = get_local_id(0), row = get_global_id(0), passes = row < n && column[row] >= low && column[row] < high;
  RUNNING_SUMS(ranks, passes);
  if (passes) out[get_group_id(0) * CUBE + ranks[t] - 1] = row;
}
#endif

#ifdef KERNEL_partition_join
kernel void partition_join(Integers build_keys, Integers values, Integers probe_keys, global int* restrict out, int n) {
  local int heads[BUILD_ROWS], links[BUILD_ROWS], keys[BUILD_ROWS];
  int t = get_local_id(0), built = get_group_id(0) * BUILD_ROWS, probed = get_group_id(0) * PROBE_ROWS;
  for (int k = t; k < BUILD_ROWS; k += CUBE) heads[k] = -1;
  SYNC;
  for (int k = t; k < BUILD_ROWS; k += CUBE) {
    int key = build_keys[built + k];
    keys[k] = key;
    links[k] = atomic_xchg(heads + CHAIN_OF(key), k);
  }
  SYNC;
  for (int k = t; k < PROBE_ROWS; k += CUBE) {
    int key = probe_keys[probed + k], sum = 0;
    for (int entry = heads[CHAIN_OF(key)]; entry >= 0; entry = links[entry]) {
      if (keys[entry] == key) sum += values[built + entry];
    }
    out[probed + k] = sum;
  }
}
#endif

#ifdef KERNEL_triangles_at
kernel void triangles_at(Integers starts, Integers targets, global int* restrict out, int n) {
  local int own[MOST_NEIGHBOURS], total;
  int t = get_local_id(0), node = get_group_id(0), first = starts[node], degree = starts[node + 1] - first, count = 0;
  for (int k = t; k < degree; k += get_local_size(0)) own[k] = targets[first + k];
  if (t == 0) total = 0;
  SYNC;
  for (int k = 0; k < degree; ++k) {
    for (int edge = starts[own[k]] + t, end = starts[own[k] + 1]; edge < end; edge += get_local_size(0)) {
      int wanted = targets[edge], low = 0, high = degree;
      while (low < high) {
        int middle = (low + high) / 2;
        if (own[middle] < wanted) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      if (low < degree && own[low] == wanted) ++count;
    }
  }
  atomic_add(&total, count);
  SYNC;
  if (t == 0) out[node] = total;
}
#endif
