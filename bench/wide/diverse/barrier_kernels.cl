// The kernels of barrier_kernels.hpp in OpenCL C.

#ifdef KERNEL_quantise_rows
kernel void quantise_rows(Floats in, global uchar* restrict out, int rows, int n) {
  local float peaks[CUBE];
  int t = get_local_id(0), row = get_group_id(0);
  float peak = 0;
  for (int j = t; j < n; j += CUBE) peak = max(peak, fabs(in[row * n + j]));
  peaks[t] = peak;
  SYNC;
  UNROLL for (int distance = CUBE / 2; distance > 0; distance /= 2) {
    if (t < distance) peaks[t] = max(peaks[t], peaks[t + distance]);
    SYNC;
  }
  peak = peaks[0];
  float gain = 127 / peak;
  for (int j = t; j < n; j += CUBE) out[row * (n + 4) + j] = (int)rint(in[row * n + j] * gain) + 128;
  if (t < 4) out[row * (n + 4) + n + t] = as_uint(peak) >> 8 * t;
}
#endif

#ifdef KERNEL_sample_tokens
kernel void sample_tokens(Floats weights, Floats draws, global int* restrict out, int rows, int n) {
  local float sums[CUBE];
  int t = get_local_id(0), row = get_group_id(0);
  int each = (n + CUBE - 1) / CUBE, first = t * each, last = min(first + each, n);
  float own = 0;
  for (int j = first; j < last; ++j) own += weights[row * n + j];
  sums[t] = own;
  SYNC;
  UNROLL for (int distance = 1; distance < CUBE; distance *= 2) {
    float earlier = t >= distance ? sums[t - distance] : 0;
    SYNC;
    sums[t] += earlier;
    SYNC;
  }
  float target = draws[row] * sums[CUBE - 1], running = sums[t] - own;
  if (running <= target && target < sums[t]) {
    for (int j = first; j < last; ++j) {
      running += weights[row * n + j];
      if (running > target) {
        out[row] = j;
        break;
      }
    }
  }
}
#endif

#ifdef KERNEL_logistic_gradient
kernel void logistic_gradient(Floats samples, Bytes labels, Floats weights, global float* restrict out, int batches) {
  local float model[LOGISTIC_FEATURES], errors[LOGISTIC_SAMPLES];
  int t = get_local_id(0), batch = get_group_id(0), first = batch * LOGISTIC_SAMPLES;
  if (t < LOGISTIC_FEATURES) model[t] = weights[t];
  SYNC;
  float score = 0;
  for (int k = 0; k < LOGISTIC_FEATURES; ++k) score += samples[(first + t) * LOGISTIC_FEATURES + k] * model[k];
  errors[t] = 1 / (1 + exp(-score)) - labels[first + t];
  SYNC;
  if (t < LOGISTIC_FEATURES) {
    float sum = 0;
    for (int j = 0; j < LOGISTIC_SAMPLES; ++j) sum += errors[j] * samples[(first + j) * LOGISTIC_FEATURES + t];
    out[batch * LOGISTIC_FEATURES + t] = sum;
  }
}
#endif

#ifdef KERNEL_suppress_boxes
kernel void suppress_boxes(global const float4* restrict boxes, global uchar* restrict out, int lists) {
  local float4 tile[CUBE];
  local int kept[CUBE];
  int t = get_local_id(0), i = get_global_id(0);
  float4 own = boxes[i];
  float area = (own.z - own.x) * (own.w - own.y);
  tile[t] = own;
  kept[t] = 1;
  SYNC;
  for (int best = 0; best < CUBE - 1; ++best) {
    if (t > best && kept[best] != 0) {
      float4 other = tile[best];
      float w = max(min(own.z, other.z) - max(own.x, other.x), 0.0f);
      float h = max(min(own.w, other.w) - max(own.y, other.y), 0.0f);
      if (w * h > 0.5f * (area + (other.z - other.x) * (other.w - other.y) - w * h)) kept[t] = 0;
    }
    SYNC;
  }
  out[i] = kept[t];
}
#endif

#ifdef KERNEL_gauss_jordan
kernel void gauss_jordan(Floats matrices, global float* restrict out, int count) {
  local float a[JORDAN_SIDE * JORDAN_SIDE];
  int x = get_local_id(0), y = get_local_id(1), t = y * JORDAN_SIDE + x;
  int i = get_group_id(0) * JORDAN_SIDE * JORDAN_SIDE + t;
  a[t] = matrices[i];
  SYNC;
  for (int k = 0; k < JORDAN_SIDE; ++k) {
    float scaled = (x == k ? 1 : a[k * JORDAN_SIDE + x]) / a[k * JORDAN_SIDE + k], factor = a[y * JORDAN_SIDE + k];
    SYNC;
    if (y == k) {
      a[t] = scaled;
    } else {
      a[t] = (x == k ? 0 : a[t]) - factor * scaled;
    }
    SYNC;
  }
  out[i] = a[t];
}
#endif

#ifdef KERNEL_pencil_derivative
kernel void pencil_derivative(Floats in, global float* restrict out, int w, int planes) {
  const float weights[] = PENCIL_WEIGHTS;
  local float tile[(PENCIL_LENGTH + 2 * PENCIL_REACH) * PENCILS];
  int tx = get_local_id(0), ty = get_local_id(1), x = get_global_id(0), top = get_group_id(1) * PENCIL_LENGTH;
  for (int y = ty; y < PENCIL_LENGTH; y += PENCIL_ROWS) tile[(y + PENCIL_REACH) * PENCILS + tx] = in[(top + y) * w + x];
  SYNC;
  if (ty < PENCIL_REACH) {
    tile[ty * PENCILS + tx] = tile[(ty + PENCIL_LENGTH) * PENCILS + tx];
    tile[(ty + PENCIL_LENGTH + PENCIL_REACH) * PENCILS + tx] = tile[(ty + PENCIL_REACH) * PENCILS + tx];
  }
  SYNC;
  for (int y = ty; y < PENCIL_LENGTH; y += PENCIL_ROWS) {
    int centre = (y + PENCIL_REACH) * PENCILS + tx;
    float slope = 0;
    UNROLL for (int k = 1; k <= PENCIL_REACH; ++k) {
      slope += weights[k - 1] * (tile[centre + k * PENCILS] - tile[centre - k * PENCILS]);
    }
    out[(top + y) * w + x] = slope;
  }
}
#endif

#ifdef KERNEL_cooccurrence
kernel void cooccurrence(Bytes image, global float* restrict out, int w, int h) {
  local int table[TEXTURE_LEVELS * TEXTURE_LEVELS];
  local float contrasts[TEXTURE_LEVELS * TEXTURE_LEVELS], entropies[TEXTURE_LEVELS * TEXTURE_LEVELS];
  const int bin = 256 / TEXTURE_LEVELS;
  int tx = get_local_id(0), ty = get_local_id(1), t = ty * TEXTURE_LEVELS + tx;
  int left = get_group_id(0) * TEXTURE_PATCH, top = get_group_id(1) * TEXTURE_PATCH;
  table[t] = 0;
  SYNC;
  for (int y = ty; y < TEXTURE_PATCH; y += TEXTURE_LEVELS) {
    for (int x = tx; x < TEXTURE_PATCH - 1; x += TEXTURE_LEVELS) {
      int a = image[(top + y) * w + left + x] / bin, b = image[(top + y) * w + left + x + 1] / bin;
      atomic_inc(&table[a * TEXTURE_LEVELS + b]);
    }
  }
  SYNC;
  float share = (float)table[t] / (TEXTURE_PATCH * (TEXTURE_PATCH - 1)), gap = tx - ty;
  float surprise = share > 0 ? -share * log(share) : 0;
  TREE_TOTAL(contrasts, share * gap * gap, TEXTURE_LEVELS * TEXTURE_LEVELS);
  TREE_TOTAL(entropies, surprise, TEXTURE_LEVELS * TEXTURE_LEVELS);
  if (t == 0) {
    int patch = get_group_id(1) * get_num_groups(0) + get_group_id(0);
    out[2 * patch] = contrasts[0];
    out[2 * patch + 1] = entropies[0];
  }
}
#endif

#ifdef KERNEL_track_features
kernel void track_features(Floats before, Floats after, Integers corners, global float* restrict out, int n, int w) {
  local float first[TRACKED_PIXELS], second[TRACKED_PIXELS], third[TRACKED_PIXELS];
  int t = get_local_id(0), feature = get_group_id(0), i = corners[feature] + t / TRACKED_SIDE * w + t % TRACKED_SIDE;
  float own = before[i], gx = (before[i + 1] - before[i - 1]) / 2, gy = (before[i + w] - before[i - w]) / 2;
  TREE_TOTAL(first, gx * gx, TRACKED_PIXELS);
  float xx = first[0];
  TREE_TOTAL(second, gx * gy, TRACKED_PIXELS);
  float xy = second[0];
  TREE_TOTAL(third, gy * gy, TRACKED_PIXELS);
  float yy = third[0], inverse = 1 / (xx * yy - xy * xy), u = 0, v = 0;
  for (int turn = 0; turn < TRACKING_STEPS; ++turn) {
    int j = i + (int)floor(v) * w + (int)floor(u);
    float s = u - floor(u), upper = mix(after[j], after[j + 1], s), lower = mix(after[j + w], after[j + w + 1], s);
    float error = own - mix(upper, lower, v - floor(v));
    TREE_TOTAL(first, error * gx, TRACKED_PIXELS);
    float bx = first[0];
    TREE_TOTAL(second, error * gy, TRACKED_PIXELS);
    float by = second[0];
    u += (yy * bx - xy * by) * inverse;
    v += (xx * by - xy * bx) * inverse;
  }
  if (t == 0 && feature < n) {
    out[2 * feature] = u;
    out[2 * feature + 1] = v;
  }
}
#endif

#ifdef KERNEL_aggregate_costs
kernel void aggregate_costs(Bytes costs, global ushort* restrict out, int w, int h) {
  local int previous[PATH_DISPARITIES], least[PATH_DISPARITIES];
  int d = get_local_id(0), first = get_group_id(0) * w * PATH_DISPARITIES + d, own = 0;
  for (int x = 0; x < w; ++x) {
    previous[d] = own;
    least[d] = own;
    SYNC;
    UNROLL for (int distance = PATH_DISPARITIES / 2; distance > 0; distance /= 2) {
      if (d < distance) least[d] = min(least[d], least[d + distance]);
      SYNC;
    }
    int best = min(own, least[0] + JUMP_PENALTY);
    if (d > 0) best = min(best, previous[d - 1] + STEP_PENALTY);
    if (d < PATH_DISPARITIES - 1) best = min(best, previous[d + 1] + STEP_PENALTY);
    own = costs[first + x * PATH_DISPARITIES] + best - least[0];
    out[first + x * PATH_DISPARITIES] = own;
    SYNC;
  }
}
#endif

#ifdef KERNEL_min_plus
kernel void min_plus(Integers distances, global int* restrict out, int n, int pivot) {
  local int to[PATHS_TILE * PATHS_TILE], from[PATHS_TILE * PATHS_TILE];
  int tx = get_local_id(0), ty = get_local_id(1), x = get_global_id(0), y = get_global_id(1);
  to[ty * PATHS_TILE + tx] = distances[y * n + pivot * PATHS_TILE + tx];
  from[ty * PATHS_TILE + tx] = distances[(pivot * PATHS_TILE + ty) * n + x];
  SYNC;
  int best = distances[y * n + x];
  UNROLL for (int k = 0; k < PATHS_TILE; ++k) best = min(best, to[ty * PATHS_TILE + k] + from[k * PATHS_TILE + tx]);
  out[y * n + x] = best;
}
#endif

#ifdef KERNEL_merge_path
#define DEFINE_MERGE_SPLIT(space)                                                                              \
  int split_##space(space const int* first, int a_count, space const int* second, int b_count, int diagonal) { \
    int low = max(diagonal - b_count, 0), high = min(diagonal, a_count);                                       \
    while (low < high) {                                                                                       \
      int middle = (low + high) / 2;                                                                           \
      if (first[middle] <= second[diagonal - 1 - middle]) {                                                    \
        low = middle + 1;                                                                                      \
      } else {                                                                                                 \
        high = middle;                                                                                         \
      }                                                                                                        \
    }                                                                                                          \
    return low;                                                                                                \
  }
DEFINE_MERGE_SPLIT(global)
DEFINE_MERGE_SPLIT(local)

kernel void merge_path(Integers first, Integers second, global int* restrict out, int a_total, int b_total) {
  local int keys[MERGE_TILE], splits[2];
  int t = get_local_id(0), start = get_group_id(0) * MERGE_TILE;
  if (t < 2) splits[t] = split_global(first, a_total, second, b_total, start + t * MERGE_TILE);
  SYNC;
  int a_start = splits[0], a_count = splits[1] - a_start;
  for (int j = t; j < MERGE_TILE; j += MERGE_UNITS)
    keys[j] = j < a_count ? first[a_start + j] : second[start - a_start + j - a_count];
  SYNC;
  int a = split_local(keys, a_count, keys + a_count, MERGE_TILE - a_count, t * MERGE_EACH);
  int b = a_count + t * MERGE_EACH - a, merged[MERGE_EACH];
  UNROLL for (int k = 0; k < MERGE_EACH; ++k) {
    merged[k] = b >= MERGE_TILE || (a < a_count && keys[a] <= keys[b]) ? keys[a++] : keys[b++];
  }
  SYNC;
  UNROLL for (int k = 0; k < MERGE_EACH; ++k) keys[t * MERGE_EACH + k] = merged[k];
  SYNC;
  for (int j = t; j < MERGE_TILE; j += MERGE_UNITS) out[start + j] = keys[j];
}
#endif

#ifdef KERNEL_encode_runs
kernel void encode_runs(Integers values, global int* restrict out, int blocks) {
  local int ranks[CUBE], starts[CUBE + 1];
  int t = get_local_id(0), i = get_global_id(0), block = get_group_id(0), first = block * (2 * CUBE + 1);
  bool is_head = t == 0 || values[i] != values[i - 1];
  ranks[t] = is_head;
  SYNC;
  UNROLL for (int distance = 1; distance < CUBE; distance *= 2) {
    int earlier = t >= distance ? ranks[t - distance] : 0;
    SYNC;
    ranks[t] += earlier;
    SYNC;
  }
  int count = ranks[CUBE - 1];
  if (is_head) starts[ranks[t] - 1] = t;
  if (t == 0) {
    starts[count] = CUBE;
    out[first] = count;
  }
  SYNC;
  if (t < count) {
    out[first + 1 + 2 * t] = values[block * CUBE + starts[t]];
    out[first + 2 + 2 * t] = starts[t + 1] - starts[t];
  }
}
#endif
