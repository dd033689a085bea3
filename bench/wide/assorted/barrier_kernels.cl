// The kernels of barrier_kernels.hpp in OpenCL C.

#ifdef KERNEL_btree_find
kernel void btree_find(Integers keys, Integers links, Integers sought, global int* restrict out, int height, int n) {
  local int next;
  int t = get_local_id(0), key = sought[get_group_id(0)], node = 0;
  for (int level = 0; level < height; ++level) {
    int own = node * (FANOUT + 1) + t;
    if (keys[own] <= key && key < keys[own + 1]) next = links[node * FANOUT + t];
    SYNC;
    node = next;
    SYNC;
  }
  if (keys[node * (FANOUT + 1) + t] == key) out[get_group_id(0)] = links[node * FANOUT + t];
}
#endif

#ifdef KERNEL_haar
kernel void haar(Floats in, global float* restrict out, int n) {
  local float means[2 * CUBE];
  int t = get_local_id(0), first = 2 * CUBE * get_group_id(0);
  means[t] = in[first + t];
  means[CUBE + t] = in[first + CUBE + t];
  for (int pairs = CUBE; pairs > 0; pairs >>= 1) {
    SYNC;
    float a = 0, b = 0;
    if (t < pairs) {
      a = means[2 * t];
      b = means[2 * t + 1];
      out[first + pairs + t] = (a - b) * ROOT_HALF;
    }
    SYNC;
    if (t < pairs) means[t] = (a + b) * ROOT_HALF;
  }
  if (t == 0) out[first] = means[0];
}
#endif

#ifdef KERNEL_layer_norm
kernel void layer_norm(global const half* restrict in, Floats gains, Floats biases, global half* restrict out, int rows,
                       int n) {
  local float sums[NORM_UNITS], spreads[NORM_UNITS];
  int t = get_local_id(0), first = get_group_id(0) * n;
  float sum = 0, squares = 0;
  for (int j = t; j < n; j += NORM_UNITS) sum += vload_half(first + j, in);
  TREE_TOTAL(sums, sum, NORM_UNITS);
  float mean = sums[0] / n;
  for (int j = t; j < n; j += NORM_UNITS) {
    float deviation = vload_half(first + j, in) - mean;
    squares += deviation * deviation;
  }
  TREE_TOTAL(spreads, squares, NORM_UNITS);
  float scale = rsqrt(spreads[0] / n + NORM_EPSILON);
  for (int j = t; j < n; j += NORM_UNITS)
    vstore_half((vload_half(first + j, in) - mean) * scale * gains[j] + biases[j], first + j, out);
}
#endif

#ifdef KERNEL_int8_gemm
kernel void int8_gemm(global const char* restrict a, global const char* restrict b, Integers biases,
                      global char* restrict out, int rows, int columns, int depth, int shift) {
  local char left[SQUARE * SQUARE], right[SQUARE * SQUARE];
  int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1), sum = 0;
  for (int first = 0; first < depth; first += SQUARE) {
    left[y * SQUARE + x] = row < rows && first + x < depth ? a[row * depth + first + x] : 0;
    right[y * SQUARE + x] = column < columns && first + y < depth ? b[(first + y) * columns + column] : 0;
    SYNC;
    UNROLL for (int k = 0; k < SQUARE; ++k) sum += left[y * SQUARE + k] * right[k * SQUARE + x];
    SYNC;
  }
  if (row < rows && column < columns) out[row * columns + column] = clamp((sum + biases[column]) >> shift, -128, 127);
}
#endif

#ifdef KERNEL_bias_gradient
kernel void bias_gradient(Floats gradients, global float* restrict out, int rows, int n) {
  local float parts[STRIP_ROWS * STRIP_WIDTH];
  int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0);
  float sum = 0;
  if (column < n) {
    for (int row = y; row < rows; row += STRIP_ROWS) sum += gradients[row * n + column];
  }
  parts[y * STRIP_WIDTH + x] = sum;
  SYNC;
  if (y == 0 && column < n) {
    UNROLL for (int k = 1; k < STRIP_ROWS; ++k) sum += parts[k * STRIP_WIDTH + x];
    out[column] = sum;
  }
}
#endif

#ifdef KERNEL_farthest_points
kernel void farthest_points(Floats points, global int* restrict out, int picks, int clouds) {
  local float gaps[CLOUD_POINTS], widest[CUBE];
  local int places[CUBE];
  global const float* cloud = points + 3 * CLOUD_POINTS * get_group_id(0);
  int t = get_local_id(0), last = 0;
  for (int i = t; i < CLOUD_POINTS; i += CUBE) gaps[i] = 1e30f;
  for (int pick = 0; pick < picks; ++pick) {
    float x = cloud[3 * last], y = cloud[3 * last + 1], z = cloud[3 * last + 2], best = -1;
    int place = 0;
    for (int i = t; i < CLOUD_POINTS; i += CUBE) {
      float dx = cloud[3 * i] - x, dy = cloud[3 * i + 1] - y, dz = cloud[3 * i + 2] - z;
      float gap = min(gaps[i], dx * dx + dy * dy + dz * dz);
      gaps[i] = gap;
      place = gap > best ? i : place;
      best = max(best, gap);
    }
    widest[t] = best;
    places[t] = place;
    SYNC;
    // PoCL 7 gives wrong results if this loop is unrolled.
    for (int distance = CUBE / 2; distance > 0; distance /= 2) {
      int other = t + distance;
      if (t < distance && (widest[other] > widest[t] || (widest[other] == widest[t] && places[other] < places[t]))) {
        widest[t] = widest[other];
        places[t] = places[other];
      }
      SYNC;
    }
    last = places[0];
    if (t == 0) out[get_group_id(0) * picks + pick] = last;
    SYNC;
  }
}
#endif

#ifdef KERNEL_filter2d
#define SIDE (SQUARE + MASK_SIDE - 1)
kernel void filter2d(Floats in, Floats mask, global float* restrict out, int w, int h) {
  local float tile[SIDE * SIDE];
  int x = get_local_id(0), y = get_local_id(1), own_x = get_global_id(0), own_y = get_global_id(1);
  int left = get_group_id(0) * SQUARE - MASK_SIDE / 2, top = get_group_id(1) * SQUARE - MASK_SIDE / 2;
  for (int i = y * SQUARE + x; i < SIDE * SIDE; i += SQUARE * SQUARE) {
    int row = top + i / SIDE, column = left + i % SIDE;
    tile[i] = row >= 0 && row < h && column >= 0 && column < w ? in[row * w + column] : 0;
  }
  SYNC;
  float sum = 0;
  UNROLL for (int dy = 0; dy < MASK_SIDE; ++dy) {
    UNROLL for (int dx = 0; dx < MASK_SIDE; ++dx) sum += mask[dy * MASK_SIDE + dx] * tile[(y + dy) * SIDE + x + dx];
  }
  if (own_x < w && own_y < h) out[own_y * w + own_x] = sum;
}
#endif

#ifdef KERNEL_equalise
kernel void equalise(Bytes in, global uchar* restrict out, int limit, int w, int h) {
  local int bins[256], excess;
  int t = get_local_id(1) * SQUARE + get_local_id(0), corner = (get_group_id(1) * w + get_group_id(0)) * REGION;
  bins[t] = 0;
  if (t == 0) excess = 0;
  SYNC;
  for (int y = get_local_id(1); y < REGION; y += SQUARE) {
    for (int x = get_local_id(0); x < REGION; x += SQUARE) atomic_inc(bins + in[corner + y * w + x]);
  }
  SYNC;
  if (bins[t] > limit) {
    atomic_add(&excess, bins[t] - limit);
    bins[t] = limit;
  }
  SYNC;
  int running = bins[t] + excess / 256;
  UNROLL for (int distance = 1; distance < 256; distance *= 2) {
    bins[t] = running;
    SYNC;
    if (t >= distance) running += bins[t - distance];
    SYNC;
  }
  bins[t] = running * 255 / (REGION * REGION);
  SYNC;
  for (int y = get_local_id(1); y < REGION; y += SQUARE) {
    for (int x = get_local_id(0); x < REGION; x += SQUARE) out[corner + y * w + x] = bins[in[corner + y * w + x]];
  }
}
#endif

#ifdef KERNEL_splats
kernel void splats(global const struct Splat* restrict all, Integers starts, Integers listed,
                   global float* restrict out, int w, int h) {
  local struct Splat batch[CUBE];
  int x = get_global_id(0), y = get_global_id(1), t = get_local_id(1) * SQUARE + get_local_id(0);
  int tile = get_group_id(1) * get_num_groups(0) + get_group_id(0), end = starts[tile + 1];
  float colour[3] = {0}, visible = 1;
  for (int first = starts[tile]; first < end; first += CUBE) {
    SYNC;
    if (first + t < end) batch[t] = all[listed[first + t]];
    SYNC;
    for (int k = 0; k < min(end - first, CUBE); ++k) {
      if (visible < 1e-4f) break;
      local const struct Splat* splat = batch + k;
      float dx = splat->x - x, dy = splat->y - y;
      float power = -0.5f * (splat->xx * dx * dx + splat->yy * dy * dy) - splat->xy * dx * dy;
      float alpha = min(splat->opacity * exp(power), 0.99f);
      if (alpha < 1.0f / 255) continue;
      UNROLL for (int c = 0; c < 3; ++c) colour[c] += splat->colour[c] * alpha * visible;
      visible *= 1 - alpha;
    }
  }
  UNROLL for (int c = 0; c < 3; ++c) out[(c * h + y) * w + x] = colour[c];
}
#endif

#ifdef KERNEL_element_laplace
#define LAYER (NODES * NODES)
#define BRICK (LAYER * NODES)
kernel void element_laplace(Doubles in, Doubles geometry, Doubles derivative, global double* restrict out, int bricks) {
  local double d[LAYER], u[BRICK], ux[BRICK], uy[BRICK], uz[BRICK];
  int x = get_local_id(0), y = get_local_id(1), t = y * NODES + x, first = get_group_id(0) * BRICK;
  d[t] = derivative[t];
  for (int z = 0; z < NODES; ++z) u[z * LAYER + t] = in[first + z * LAYER + t];
  SYNC;
  for (int z = 0; z < NODES; ++z) {
    double along_x = 0, along_y = 0, along_z = 0;
    UNROLL for (int k = 0; k < NODES; ++k) {
      along_x += d[x * NODES + k] * u[z * LAYER + y * NODES + k];
      along_y += d[y * NODES + k] * u[z * LAYER + k * NODES + x];
      along_z += d[z * NODES + k] * u[k * LAYER + t];
    }
    int node = z * LAYER + t;
    ux[node] = along_x * geometry[3 * first + node];
    uy[node] = along_y * geometry[3 * first + BRICK + node];
    uz[node] = along_z * geometry[3 * first + 2 * BRICK + node];
  }
  SYNC;
  for (int z = 0; z < NODES; ++z) {
    double sum = 0;
    UNROLL for (int k = 0; k < NODES; ++k) {
      sum += d[k * NODES + x] * ux[z * LAYER + y * NODES + k] + d[k * NODES + y] * uy[z * LAYER + k * NODES + x] +
             d[k * NODES + z] * uz[k * LAYER + t];
    }
    out[first + z * LAYER + t] = sum;
  }
}
#endif

#ifdef KERNEL_revenue
kernel void revenue(global const short* restrict days, Bytes discounts, Bytes quantities, Integers prices,
                    global long* restrict out, int n, int groups) {
  local long sums[CUBE];
  int t = get_local_id(0);
  long sum = 0;
  for (int i = get_global_id(0); i < n; i += groups * CUBE) {
    if (days[i] >= FIRST_DAY && days[i] < END_DAY && discounts[i] >= LEAST_DISCOUNT && discounts[i] <= MOST_DISCOUNT &&
        quantities[i] < END_QUANTITY)
      sum += (long)prices[i] * discounts[i];
  }
  TREE_TOTAL(sums, sum, CUBE);
  if (t == 0) out[get_group_id(0)] = sums[0];
}
#endif

#ifdef KERNEL_compact
kernel void compact(Integers values, global int* restrict out, int limit, int n) {
  local int places[CUBE];
  global int* list = out + get_group_id(0) * (CUBE * ROWS_EACH + 1);
  int t = get_local_id(0), first = get_global_id(0) * ROWS_EACH, count = 0;
  UNROLL for (int k = 0; k < ROWS_EACH; ++k) count += values[first + k] < limit;
  places[t] = count;
  SYNC;
  if (t == 0) {
    int total = 0;
    for (int unit = 0; unit < CUBE; ++unit) {
      int own = places[unit];
      places[unit] = total;
      total += own;
    }
    list[0] = total;
  }
  SYNC;
  int place = places[t];
  UNROLL for (int k = 0; k < ROWS_EACH; ++k) {
    if (values[first + k] < limit) list[++place] = first + k;
  }
}
#endif

#ifdef KERNEL_aes
#define LOOK_UP(c, r) table[state[(c + r) % 4] >> 8 * r & 255]
uint turn(uint word, int bits) { return word << bits | word >> (32 - bits); }

kernel void aes(Bytes box, global const uint* restrict keys, global const uint* restrict in, global uint* restrict out,
                int blocks) {
  local uint table[256];
  int t = get_local_id(0), i = 4 * get_global_id(0);
  uint once = box[t], twice = once << 1 ^ (once >> 7) * 0x11b, state[4], next[4];
  table[t] = twice | once << 8 | once << 16 | (once ^ twice) << 24;
  SYNC;
  UNROLL for (int c = 0; c < 4; ++c) state[c] = in[i + c] ^ keys[c];
  for (int round = 1; round < AES_ROUNDS; ++round) {
    UNROLL for (int c = 0; c < 4; ++c) {
      next[c] = LOOK_UP(c, 0) ^ turn(LOOK_UP(c, 1), 8) ^ turn(LOOK_UP(c, 2), 16) ^ turn(LOOK_UP(c, 3), 24);
    }
    UNROLL for (int c = 0; c < 4; ++c) state[c] = next[c] ^ keys[4 * round + c];
  }
  UNROLL for (int c = 0; c < 4; ++c) {
    uint word = keys[4 * AES_ROUNDS + c];
    UNROLL for (int r = 0; r < 4; ++r) word ^= (LOOK_UP(c, r) >> 8 & 255) << 8 * r;
    out[i + c] = word;
  }
}
#endif
