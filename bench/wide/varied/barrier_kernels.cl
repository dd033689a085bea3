// The kernels of barrier_kernels.hpp in OpenCL C.

#ifdef KERNEL_pair_angles
kernel void pair_angles(Floats a, Floats b, Floats edges, global int* out, int n) {
  local float others[3 * SKY_TILE];
  local int bins[SKY_BINS];
  int t = get_local_id(0), own = 3 * get_global_id(0);
  UNROLL for (int k = 0; k < 3 * SKY_TILE; k += SKY_TILE) others[k + t] = b[3 * SKY_TILE * get_group_id(1) + k + t];
  if (t < SKY_BINS) bins[t] = 0;
  SYNC;
  float x = a[own], y = a[own + 1], z = a[own + 2];
  for (int j = 0; j < SKY_TILE; ++j) {
    float cosine = x * others[3 * j] + y * others[3 * j + 1] + z * others[3 * j + 2];
    int low = 0, high = SKY_BINS;
    while (high > low + 1) {
      int middle = (low + high) / 2;
      if (cosine < edges[middle]) {
        high = middle;
      } else {
        low = middle;
      }
    }
    atomic_inc(bins + low);
  }
  SYNC;
  if (t < SKY_BINS) atomic_add(out + t, bins[t]);
}
#endif

#ifdef KERNEL_radix_split
kernel void radix_split(global const uint* restrict in, global uint* restrict out, int shift, int n) {
  local uint moved[KEYS_EACH * SORT_UNITS];
  local int ones[SORT_UNITS];
  int t = get_local_id(0);
  uint keys[KEYS_EACH];
  UNROLL for (int k = 0; k < KEYS_EACH; ++k) keys[k] = in[KEYS_EACH * get_global_id(0) + k];
  for (int bit = shift; bit < shift + DIGIT_BITS; ++bit) {
    int own = 0;
    UNROLL for (int k = 0; k < KEYS_EACH; ++k) own += keys[k] >> bit & 1;
    ones[t] = own;
    SYNC;
    UNROLL for (int distance = 1; distance < SORT_UNITS; distance *= 2) {
      int earlier = t >= distance ? ones[t - distance] : 0;
      SYNC;
      ones[t] += earlier;
      SYNC;
    }
    int before = ones[t] - own, zeros = KEYS_EACH * SORT_UNITS - ones[SORT_UNITS - 1];
    UNROLL for (int k = 0; k < KEYS_EACH; ++k) {
      int one = keys[k] >> bit & 1;
      moved[one != 0 ? zeros + before : KEYS_EACH * t + k - before] = keys[k];
      before += one;
    }
    SYNC;
    UNROLL for (int k = 0; k < KEYS_EACH; ++k) keys[k] = moved[KEYS_EACH * t + k];
  }
  UNROLL for (int k = 0; k < KEYS_EACH; ++k) out[KEYS_EACH * get_global_id(0) + k] = keys[k];
}
#endif

#ifdef KERNEL_blocked_gemm
#define SIDE (4 * GEMM_UNITS)
kernel void blocked_gemm(Floats a, Floats b, global float* restrict out, int rows, int n) {
  local float left[SIDE * GEMM_UNITS], right[GEMM_UNITS * SIDE];
  int x = get_local_id(0), y = get_local_id(1), row = get_group_id(1) * SIDE + y, column = get_group_id(0) * SIDE + x;
  float sums[4][4] = {{0}};
  for (int first = 0; first < n; first += GEMM_UNITS) {
    UNROLL for (int i = 0; i < SIDE; i += GEMM_UNITS) {
      left[(y + i) * GEMM_UNITS + x] = a[(row + i) * n + first + x];
      right[y * SIDE + x + i] = b[(first + y) * n + column + i];
    }
    SYNC;
    for (int k = 0; k < GEMM_UNITS; ++k) {
      float across[4];
      UNROLL for (int j = 0; j < 4; ++j) across[j] = right[k * SIDE + x + j * GEMM_UNITS];
      UNROLL for (int i = 0; i < 4; ++i) {
        float factor = left[(y + i * GEMM_UNITS) * GEMM_UNITS + k];
        UNROLL for (int j = 0; j < 4; ++j) sums[i][j] += factor * across[j];
      }
    }
    SYNC;
  }
  UNROLL for (int i = 0; i < 4; ++i) {
    UNROLL for (int j = 0; j < 4; ++j) out[(row + i * GEMM_UNITS) * n + column + j * GEMM_UNITS] = sums[i][j];
  }
}
#endif

#ifdef KERNEL_cyclic_solve
kernel void cyclic_solve(Doubles lower, Doubles upper, Doubles sides, global double* restrict out, int n) {
  local double as[EQUATIONS], cs[EQUATIONS], ds[EQUATIONS];
  int t = get_local_id(0), i = get_global_id(0);
  double a = lower[i], c = upper[i], d = sides[i];
  UNROLL for (int distance = 1; distance < EQUATIONS; distance *= 2) {
    as[t] = a;
    cs[t] = c;
    ds[t] = d;
    SYNC;
    int before = max(t - distance, 0), after = min(t + distance, EQUATIONS - 1);
    double scale = 1 / (1 - a * cs[before] - c * as[after]);
    d = scale * (d - a * ds[before] - c * ds[after]);
    a *= -scale * as[before];
    c *= -scale * cs[after];
    SYNC;
  }
  out[i] = d;
}
#endif

#ifdef KERNEL_attention
kernel void attention(Floats queries, Floats keys, Floats values, global float* restrict out, int tokens, int heads) {
  local float ks[QUERY_TILE * HEAD_SIZE], vs[QUERY_TILE * HEAD_SIZE];
  int token = get_global_id(0), head = get_global_id(1) * tokens * HEAD_SIZE, end = (get_group_id(0) + 1) * QUERY_TILE;
  float query[HEAD_SIZE], sums[HEAD_SIZE] = {0}, peak = -1e30f, total = 0;
  UNROLL for (int d = 0; d < HEAD_SIZE; ++d) query[d] = queries[head + token * HEAD_SIZE + d];
  for (int first = 0; first < end; first += QUERY_TILE) {
    for (int i = get_local_id(0); i < QUERY_TILE * HEAD_SIZE; i += QUERY_TILE) {
      ks[i] = keys[head + first * HEAD_SIZE + i];
      vs[i] = values[head + first * HEAD_SIZE + i];
    }
    SYNC;
    for (int j = 0; j < min(token - first + 1, QUERY_TILE); ++j) {
      float score = 0;
      UNROLL for (int d = 0; d < HEAD_SIZE; ++d) score += query[d] * ks[j * HEAD_SIZE + d];
      float higher = max(peak, score), fade = exp(peak - higher), weight = exp(score - higher);
      UNROLL for (int d = 0; d < HEAD_SIZE; ++d) sums[d] = sums[d] * fade + weight * vs[j * HEAD_SIZE + d];
      total = total * fade + weight;
      peak = higher;
    }
    SYNC;
  }
  UNROLL for (int d = 0; d < HEAD_SIZE; ++d) out[head + token * HEAD_SIZE + d] = sums[d] / total;
}
#endif

#ifdef KERNEL_int4_matvec
kernel void int4_matvec(Bytes weights, global const half* restrict scales, Floats x, global float* restrict out, int n,
                        int rows) {
  local float sums[CUBE];
  int lane = get_local_id(0), row = get_global_id(1), t = get_local_id(1) * ROW_UNITS + lane;
  float sum = 0;
  for (int k = 2 * lane; k < n; k += 2 * ROW_UNITS) {
    int pair = weights[(row * n + k) / 2];
    sum += vload_half((row * n + k) / SCALE_GROUP, scales) * (((pair & 15) - 8) * x[k] + ((pair >> 4) - 8) * x[k + 1]);
  }
  sums[t] = sum;
  UNROLL for (int distance = ROW_UNITS / 2; distance > 0; distance /= 2) {
    SYNC;
    if (lane < distance) sums[t] += sums[t + distance];
  }
  if (lane == 0) out[row] = sums[t];
}
#endif

#ifdef KERNEL_overlaps
float area(struct Box box) { return (box.right - box.left) * (box.bottom - box.top); }

kernel void overlaps(global const struct Box* restrict boxes, global ulong* restrict out, int n) {
  local struct Box others[MASK_BITS];
  int t = get_local_id(0), row = get_group_id(1), column = get_group_id(0);
  if (column < row) return;
  others[t] = boxes[column * MASK_BITS + t];
  SYNC;
  struct Box a = boxes[row * MASK_BITS + t];
  ulong mask = 0;
  for (int j = row == column ? t + 1 : 0; j < MASK_BITS; ++j) {
    struct Box b = others[j];
    float w = min(a.right, b.right) - max(a.left, b.left), h = min(a.bottom, b.bottom) - max(a.top, b.top);
    float common = max(w, 0.0f) * max(h, 0.0f);
    if (common > 0.5f * (area(a) + area(b) - common)) mask |= 1UL << j;
  }
  out[(row * MASK_BITS + t) * (n / MASK_BITS) + column] = mask;
}
#endif

#ifdef KERNEL_viterbi
int mismatch(int bits, int a, int b) {
  return (a ^ 255 * (popcount(bits & TAPS_A) & 1)) + (b ^ 255 * (popcount(bits & TAPS_B) & 1));
}

kernel void viterbi(Bytes symbols, global uchar* restrict out, int frames) {
  local int costs[2 * STATES];
  local uchar choices[FRAME_BITS * STATES];
  int state = get_local_id(0), first = get_group_id(0) * FRAME_BITS;
  costs[state] = 0;
  SYNC;
  for (int step = 0; step < FRAME_BITS; ++step) {
    int a = symbols[2 * (first + step)], b = symbols[2 * (first + step) + 1];
    int from_low = costs[step % 2 * STATES + (state >> 1)] + mismatch(state, a, b);
    int from_high = costs[step % 2 * STATES + ((state + STATES) >> 1)] + mismatch(state + STATES, a, b);
    costs[(step + 1) % 2 * STATES + state] = min(from_low, from_high);
    choices[step * STATES + state] = from_high < from_low;
    SYNC;
  }
  if (state != 0) return;
  for (int step = FRAME_BITS - 1; step >= 0; --step) {
    out[first + step] = state & 1;
    state = (state + STATES * choices[step * STATES + state]) >> 1;
  }
}
#endif

#ifdef KERNEL_label_tiles
kernel void label_tiles(Bytes in, global int* restrict out, int w, int h) {
  local int colours[CUBE], labels[CUBE], changed;
  int x = get_local_id(0), y = get_local_id(1), t = y * LABEL_TILE + x, i = get_global_id(1) * w + get_global_id(0);
  int colour = in[i], label = t;
  colours[t] = colour;
  labels[t] = label;
  do {
    SYNC;
    if (x > 0 && colours[t - 1] == colour) label = min(label, labels[t - 1]);
    if (x < LABEL_TILE - 1 && colours[t + 1] == colour) label = min(label, labels[t + 1]);
    if (y > 0 && colours[t - LABEL_TILE] == colour) label = min(label, labels[t - LABEL_TILE]);
    if (y < LABEL_TILE - 1 && colours[t + LABEL_TILE] == colour) label = min(label, labels[t + LABEL_TILE]);
    if (t == 0) changed = 0;
    SYNC;
    if (label < labels[t]) {
      labels[t] = label;
      changed = 1;
    }
    SYNC;
  } while (changed != 0);
  out[i] = label;
}
#endif
