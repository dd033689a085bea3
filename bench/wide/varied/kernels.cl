// The kernels of kernels.hpp in OpenCL C.

#ifdef KERNEL_great_circle
kernel void great_circle(global const struct Place* restrict places, global const struct Place* restrict target,
                         global double* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  struct Place a = places[i], b = target[0];
  double north = sin((a.latitude - b.latitude) / 2), east = sin((a.longitude - b.longitude) / 2);
  out[i] = EARTH_DIAMETER * asin(sqrt(north * north + cos(a.latitude) * cos(b.latitude) * east * east));
}
#endif

#ifdef KERNEL_outline_score
kernel void outline_score(Floats gx, Floats gy, Integers offsets, Floats normals, global float* restrict out, int w,
                          int h) {
  int x = get_global_id(0), y = get_global_id(1), pitch = w + 2 * CIRCLE_MARGIN;
  if (x >= w || y >= h) return;
  float best = 0;
  for (int circle = 0; circle < CIRCLES; ++circle) {
    float sum = 0, squares = 0;
    for (int k = 0; k < CIRCLE_POINTS; ++k) {
      int point = 2 * (circle * CIRCLE_POINTS + k);
      int i = (y + CIRCLE_MARGIN + offsets[point + 1]) * pitch + x + CIRCLE_MARGIN + offsets[point];
      float outwards = gx[i] * normals[2 * k] + gy[i] * normals[2 * k + 1];
      sum += outwards;
      squares += outwards * outwards;
    }
    float mean = sum / CIRCLE_POINTS;
    best = max(best, mean * mean * (CIRCLE_POINTS - 1) / (squares - sum * mean));
  }
  out[y * w + x] = best;
}
#endif

#ifdef KERNEL_matrix_chain
kernel void matrix_chain(Integers costs, Integers sizes, global int* restrict out, int span, int n) {
  int i = get_global_id(0), j = i + span, least = 1 << 30;
  if (j >= n) return;
  for (int k = i; k < j; ++k)
    least = min(least, costs[i * n + k] + costs[(k + 1) * n + j] + sizes[i] * sizes[k + 1] * sizes[j + 1]);
  out[i] = least;
}
#endif

#ifdef KERNEL_gridding
DEFINE_ADD_FLOAT(global)

kernel void gridding(Floats samples, global int* out, int n, int side) {
  int i = get_global_id(0);
  if (i >= n) return;
  float x = samples[3 * i], y = samples[3 * i + 1], value = samples[3 * i + 2];
  for (int row = max((int)y - 1, 0); row < min((int)y + 3, side); ++row) {
    for (int column = max((int)x - 1, 0); column < min((int)x + 3, side); ++column) {
      float dx = column - x, dy = row - y, window = 1 - 0.25f * (dx * dx + dy * dy);
      if (window > 0) add_float(out + row * side + column, value * window * window);
    }
  }
}
#endif

#ifdef KERNEL_chacha
#define STIR(a, b, c, turn) x[a] += x[b], x[c] = rotate(x[c] ^ x[a], turn##U)
#define QUARTER(a, b, c, d) STIR(a, b, d, 16), STIR(c, d, b, 12), STIR(a, b, d, 8), STIR(c, d, b, 7)
kernel void chacha(global const uint* restrict state, global const uint* restrict in, global uint* restrict out,
                   int n) {
  int block = get_global_id(0);
  if (block >= n) return;
  uint first[16], x[16];
  UNROLL for (int k = 0; k < 16; ++k) x[k] = first[k] = state[k] + (k == 12 ? block : 0);
  for (int round = 0; round < 10; ++round) {
    UNROLL for (int k = 0; k < 4; ++k) QUARTER(k, 4 + k, 8 + k, 12 + k);
    UNROLL for (int k = 0; k < 4; ++k) QUARTER(k, 4 + (k + 1) % 4, 8 + (k + 2) % 4, 12 + (k + 3) % 4);
  }
  UNROLL for (int k = 0; k < 16; ++k) out[16 * block + k] = in[16 * block + k] ^ (x[k] + first[k]);
}
#endif

#ifdef KERNEL_bisection
kernel void bisection(Doubles diagonal, Doubles beside, global double* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  double low = -SPECTRUM_BOUND, high = SPECTRUM_BOUND;
  while ((high - low) * (1L << PRECISION_BITS) > fabs(low + high)) {
    double middle = (low + high) / 2, pivot = 1;
    int below = 0;
    for (int k = 0; k < n; ++k) {
      pivot = diagonal[k] - middle - beside[k] * beside[k] / pivot;
      if (pivot < 0) ++below;
    }
    if (below > i) {
      high = middle;
    } else {
      low = middle;
    }
  }
  out[i] = (low + high) / 2;
}
#endif

#ifdef KERNEL_volume_render
#define LINE(at) mix((float)volume[at], (float)volume[at + 1], x - floor(x))
#define PLANE(at) mix(LINE(at), LINE(at + side), y - floor(y))
kernel void volume_render(Bytes volume, global float* restrict out, int w, int h, int side) {
  int column = get_global_id(0), row = get_global_id(1);
  if (column >= w || row >= h) return;
  float last = side - 1, u = (float)column / w - 0.5f, v = (float)row / h - 0.5f;
  float dz = rsqrt(u * u + v * v + 1), x = last * (0.5f + 0.5f * u), y = last * (0.5f + 0.5f * v), z = 0;
  float light = 0, visible = 1;
  while (min(x, y) >= 0 && max(max(x, y), z) < last && visible > HIDDEN_BELOW) {
    int i = ((int)z * side + (int)y) * side + (int)x;
    float density = mix(PLANE(i), PLANE(i + side * side), z - floor(z));
    float absorbed = visible * OPACITY * max(density - CLEAR_BELOW, 0.0f);
    light += absorbed * density;
    visible -= absorbed;
    x += u * dz;
    y += v * dz;
    z += dz;
  }
  out[row * w + column] = light;
}
#endif

#ifdef KERNEL_conv_layer
kernel void conv_layer(Floats in, Floats weights, Floats biases, global float* restrict out, int side, int channels,
                       int filters) {
  int x = get_global_id(0), line = get_global_id(1), y = line % side, filter = line / side;
  if (x >= side || filter >= filters) return;
  float sum = biases[filter];
  for (int c = 0; c < channels; ++c) {
    UNROLL for (int k = 0; k < 9; ++k) {
      int row = y + k / 3 - 1, column = x + k % 3 - 1;
      if (row >= 0 && row < side && column >= 0 && column < side)
        sum += weights[(filter * channels + c) * 9 + k] * in[(c * side + row) * side + column];
    }
  }
  out[line * side + x] = max(sum, 0.0f);
}
#endif

#ifdef KERNEL_max_pool
kernel void max_pool(Floats in, global float* restrict out, int side, int planes) {
  int x = get_global_id(0), line = get_global_id(1), y = line % side, plane = line / side, full = 2 * side;
  if (x >= side || plane >= planes) return;
  float peak = -1e30f;
  for (int row = max(2 * y - 1, 0); row < min(2 * y + 2, full); ++row) {
    for (int column = max(2 * x - 1, 0); column < min(2 * x + 2, full); ++column)
      peak = max(peak, in[(plane * full + row) * full + column]);
  }
  out[line * side + x] = peak;
}
#endif

#ifdef KERNEL_adam
kernel void adam(Floats weights, Floats gradients, Floats means, Floats squares, global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float g = gradients[i], mean = MEAN_DECAY * means[i] + (1 - MEAN_DECAY) * g;
  float square = SQUARE_DECAY * squares[i] + (1 - SQUARE_DECAY) * g * g;
  out[i] = WEIGHT_DECAY * weights[i] - LEARNING_STEP * mean / (sqrt(square) + 1e-8f);
  out[n + i] = mean;
  out[2 * n + i] = square;
}
#endif

#ifdef KERNEL_rotary
kernel void rotary(global const half* restrict in, Floats cosines, Floats sines, global half* restrict out, int heads,
                   int tokens) {
  int pair = get_global_id(0) % HEAD_PAIRS, head = get_global_id(0) / HEAD_PAIRS, token = get_global_id(1);
  if (head >= heads || token >= tokens) return;
  int i = (token * heads + head) * 2 * HEAD_PAIRS + pair;
  float a = vload_half(i, in), b = vload_half(i + HEAD_PAIRS, in);
  float c = cosines[token * HEAD_PAIRS + pair], s = sines[token * HEAD_PAIRS + pair];
  vstore_half(a * c - b * s, i, out);
  vstore_half(a * s + b * c, i + HEAD_PAIRS, out);
}
#endif

#ifdef KERNEL_top_k
kernel void top_k(Floats scores, global int* restrict out, int rows, int n) {
  int row = get_global_id(0), places[KEPT];
  if (row >= rows) return;
  float best[KEPT];
  UNROLL for (int k = 0; k < KEPT; ++k) best[k] = -1e30f, places[k] = -1;
  for (int column = 0; column < n; ++column) {
    float score = scores[row * n + column];
    if (score <= best[KEPT - 1]) continue;
    int k = KEPT - 1;
    for (; k > 0 && best[k - 1] < score; --k) best[k] = best[k - 1], places[k] = places[k - 1];
    best[k] = score;
    places[k] = column;
  }
  UNROLL for (int k = 0; k < KEPT; ++k) out[row * KEPT + k] = places[k];
}
#endif

#ifdef KERNEL_median
uchar middle_of(uchar a, uchar b, uchar c) { return max(min(a, b), min(max(a, b), c)); }

kernel void median(Bytes in, global uchar* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < 1 || x >= w - 1 || y < 1 || y >= h - 1) return;
  uchar low = 0, middles[3], high = 255;
  UNROLL for (int k = 0; k < 3; ++k) {
    int i = (y + k - 1) * w + x;
    uchar a = in[i - 1], b = in[i], c = in[i + 1];
    low = max(low, min(min(a, b), c));
    middles[k] = middle_of(a, b, c);
    high = min(high, max(max(a, b), c));
  }
  out[y * w + x] = middle_of(low, middle_of(middles[0], middles[1], middles[2]), high);
}
#endif

#ifdef KERNEL_demosaic
kernel void demosaic(global const ushort* restrict raw, global ushort* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
  if (x < 1 || x >= w - 1 || y < 1 || y >= h - 1) return;
  int across = raw[i - 1] + raw[i + 1], down = raw[i - w] + raw[i + w], red, green, blue;
  if (x % 2 == y % 2) {
    red = raw[i];
    green = (across + down) / 4;
    blue = (raw[i - w - 1] + raw[i - w + 1] + raw[i + w - 1] + raw[i + w + 1]) / 4;
  } else {
    red = across / 2;
    green = raw[i];
    blue = down / 2;
  }
  out[3 * i] = y % 2 == 1 ? blue : red;
  out[3 * i + 1] = green;
  out[3 * i + 2] = y % 2 == 1 ? red : blue;
}
#endif

#ifdef KERNEL_hough
kernel void hough(Bytes edges, Floats cosines, Floats sines, global int* out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), reach = w + h;
  if (x < w && y < h && edges[y * w + x] != 0) {
    for (int angle = 0; angle < ANGLES; ++angle)
      atomic_inc(out + angle * 2 * reach + (int)(x * cosines[angle] + y * sines[angle] + reach));
  }
}
#endif

#ifdef KERNEL_resample
kernel void resample(Floats in, Floats filters, global float* restrict out, int n, int taps) {
  int i = get_global_id(0);
  if (i >= n) return;
  long time = (long)i * RATE_IN;
  int first = time / RATE_OUT, phase = time % RATE_OUT;
  float sum = 0;
  for (int k = 0; k < taps; ++k) sum += filters[phase * taps + k] * in[first + k];
  out[i] = sum;
}
#endif

#ifdef KERNEL_skinning
kernel void skinning(global const float4* restrict vertices, global const float4* restrict weights, Bytes joints,
                     global const float4* restrict bones, global float4* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float4 p = vertices[i], all = weights[i], sum = 0;
  float weight[] = {all.x, all.y, all.z, all.w};
  UNROLL for (int k = 0; k < 4; ++k) {
    int bone = 4 * joints[4 * i + k];
    sum += weight[k] * (bones[bone] * p.x + bones[bone + 1] * p.y + bones[bone + 2] * p.z + bones[bone + 3]);
  }
  out[i] = sum;
}
#endif

#ifdef KERNEL_hash_probe
kernel void hash_probe(global const ulong* restrict table, Integers values, global const ulong* restrict keys,
                       global int* restrict out, int n, int bits) {
  int i = get_global_id(0);
  if (i >= n) return;
  ulong key = keys[i];
  int slot = key * GOLDEN_RATIO >> (64 - bits);
  while (table[slot] != key && table[slot] != 0) slot = (slot + 1) & ((1 << bits) - 1);
  out[i] = table[slot] == key ? values[slot] : -1;
}
#endif
