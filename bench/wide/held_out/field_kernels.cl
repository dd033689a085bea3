// The kernels of field_kernels.hpp in OpenCL C.

#ifdef KERNEL_alpha_blend
kernel void alpha_blend(global const uint* restrict front, global const uint* restrict back, global uint* restrict out,
                        int n) {
  int i = get_global_id(0);
  if (i < n) {
    uint over = front[i], under = back[i], alpha = over >> 24, pixel = 0xff000000;
    UNROLL for (int shift = 0; shift < 24; shift += 8) {
      pixel |= ((over >> shift & 255) * alpha + (under >> shift & 255) * (255 - alpha) + 127) / 255 << shift;
    }
    out[i] = pixel;
  }
}
#endif

#ifdef KERNEL_tone_map
float to_srgb(float linear) { return linear <= 0.0031308f ? 12.92f * linear : 1.055f * pow(linear, 1 / 2.4f) - 0.055f; }

kernel void tone_map(Floats in, global float* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), i = 3 * (y * w + x);
  if (x >= w || y >= h) return;
  float luminance = 0.2126f * in[i] + 0.7152f * in[i + 1] + 0.0722f * in[i + 2];
  float gain = (1 + luminance / WHITE_SQUARED) / (1 + luminance);
  UNROLL for (int c = 0; c < 3; ++c) out[i + c] = to_srgb(min(in[i + c] * gain, 1.0f));
}
#endif

#ifdef KERNEL_jump_flood
kernel void jump_flood(Integers seeds, global int* restrict out, int jump, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), best = -1, least = 1 << 30;
  if (x >= w || y >= h) return;
  for (int dy = -1; dy < 2; ++dy) {
    for (int dx = -1; dx < 2; ++dx) {
      int row = y + dy * jump, column = x + dx * jump;
      if (row < 0 || row >= h || column < 0 || column >= w) continue;
      int seed = seeds[row * w + column];
      if (seed < 0) continue;
      int across = (seed & 0xffff) - x, down = (seed >> 16) - y, square = across * across + down * down;
      if (square < least) {
        least = square;
        best = seed;
      }
    }
  }
  out[y * w + x] = best;
}
#endif

#ifdef KERNEL_bicubic
float catmull_rom(const float* p, float t) {
  return p[1] +
         0.5f * t * (p[2] - p[0] + t * (2 * p[0] - 5 * p[1] + 4 * p[2] - p[3] + t * (3 * (p[1] - p[2]) + p[3] - p[0])));
}

kernel void bicubic(Floats in, global float* restrict out, int w, int h, int out_w, int out_h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < out_w && y < out_h) {
    float u = (x + 0.5f) * w / out_w - 0.5f, v = (y + 0.5f) * h / out_h - 0.5f, rows[4], pixels[4];
    int left = floor(u), top = floor(v);
    UNROLL for (int j = 0; j < 4; ++j) {
      UNROLL for (int i = 0; i < 4; ++i) {
        pixels[i] = in[clamp(top + j - 1, 0, h - 1) * w + clamp(left + i - 1, 0, w - 1)];
      }
      rows[j] = catmull_rom(pixels, u - left);
    }
    out[y * out_w + x] = catmull_rom(rows, v - top);
  }
}
#endif

#ifdef KERNEL_spectrum_product
kernel void spectrum_product(global const float2* restrict a, global const float2* restrict b,
                             global float2* restrict out, int n, int length) {
  int i = get_global_id(0);
  if (i < n) {
    float2 p = a[i], q = b[i];
    out[i] = (float2)(p.x * q.x - p.y * q.y, p.x * q.y + p.y * q.x) * (1.0f / length);
  }
}
#endif

#ifdef KERNEL_ising
kernel void ising(global const char* restrict black, global const char* restrict white, Floats randoms,
                  global char* restrict out, int w, int h) {
  int i = get_global_id(0), y = i / w, x = i % w;
  if (y >= h) return;
  int above = y > 0 ? y - 1 : h - 1, below = y + 1 < h ? y + 1 : 0;
  int left = x > 0 ? x - 1 : w - 1, right = x + 1 < w ? x + 1 : 0;
  char spin = black[i];
  char around = white[above * w + x] + white[i] + white[below * w + x] + white[y * w + (y % 2 == 1 ? right : left)];
  if (randoms[i] < exp(-2 * COUPLING * (around * spin))) spin = -spin;
  out[i] = spin;
}
#endif

#ifdef KERNEL_bounce
#define WALLS(axis)         \
  if (p.axis > 1) {         \
    p.axis = 1;             \
    v.axis *= REBOUND;      \
  } else if (p.axis < -1) { \
    p.axis = -1;            \
    v.axis *= REBOUND;      \
  }
kernel void bounce(global const float4* restrict positions, global const float4* restrict velocities,
                   global float4* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float4 p = positions[i], v = velocities[i];
  v.y -= GRAVITY * FRAME_TIME;
  p += v * FRAME_TIME;
  WALLS(x);
  WALLS(y);
  WALLS(z);
  out[i] = p;
  out[n + i] = v;
}
#endif

#ifdef KERNEL_bond_yield
kernel void bond_yield(Doubles prices, Doubles coupons, Integers periods, global double* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  double rate = coupons[i] / prices[i];
  for (int attempt = 0; attempt < NEWTON_STEPS; ++attempt) {
    double discount = 1 / (1 + rate), worth = FACE_VALUE, slope = 0;
    for (int period = 0; period < periods[i]; ++period) {
      worth += coupons[i];
      slope = slope * discount + worth;
      worth *= discount;
    }
    double change = (worth - prices[i]) / (slope * discount * discount);
    rate += change;
    if (fabs(change) < 1e-10) break;
  }
  out[i] = rate;
}
#endif

#ifdef KERNEL_asian_option
float draw(uint* state) {
  *state = NEXT_RANDOM(*state);
  return ((*state >> 8) + 1) * 0x1p-24f;
}

kernel void asian_option(Floats terms, global float* restrict out, int paths, int steps) {
  int path = get_global_id(0);
  if (path < paths) {
    uint state = SCRAMBLE((uint)path);
    float dt = 1.0f / steps, drift = (RATE - 0.5f * VOLATILITY * VOLATILITY) * dt, spread = VOLATILITY * sqrt(dt);
    float price = terms[0], sum = 0;
    for (int k = 0; k < steps; ++k) {
      float radius = sqrt(-2 * log(draw(&state))), normal = radius * cos(TWO_PI * draw(&state));
      price *= exp(drift + spread * normal);
      sum += price;
    }
    out[path] = max(sum * dt - terms[1], 0.0f);
  }
}
#endif

#ifdef KERNEL_unpack_column
kernel void unpack_column(global const uint* restrict packed, Integers dictionary, global int* restrict out, int n,
                          int bits) {
  int i = get_global_id(0), word = i * bits / 32;
  if (i >= n) return;
  uint shift = i * bits % 32, code = packed[word] >> shift;
  if (shift + bits > 32) code |= packed[word + 1] << (32 - shift);
  out[i] = dictionary[code & ((1u << bits) - 1)];
}
#endif

#ifdef KERNEL_edit_distance
kernel void edit_distance(Bytes names, Integers lengths, Bytes query, global int* restrict out, int n, int letters) {
  int i = get_global_id(0);
  if (i >= n) return;
  int length = lengths[i], row[NAME_LENGTH + 1];
  for (int j = 0; j <= length; ++j) row[j] = j;
  for (int k = 0; k < letters; ++k) {
    int diagonal = row[0]++;
    for (int j = 0; j < length; ++j) {
      int above = row[j + 1];
      row[j + 1] = min(min(above, row[j]) + 1, diagonal + (names[i * NAME_LENGTH + j] != query[k]));
      diagonal = above;
    }
  }
  out[i] = row[length];
}
#endif

#ifdef KERNEL_common_friends
kernel void common_friends(Integers starts, Integers sources, Integers targets, global int* restrict out, int edges) {
  int edge = get_global_id(0);
  if (edge >= edges) return;
  int from = sources[edge], to = targets[edge], count = 0;
  int i = starts[from], i_end = starts[from + 1], j = starts[to], j_end = starts[to + 1];
  while (i < i_end && j < j_end) {
    int a = targets[i], b = targets[j];
    if (a == b) ++count;
    if (a <= b) ++i;
    if (a >= b) ++j;
  }
  out[edge] = count;
}
#endif

#ifdef KERNEL_in_polygon
kernel void in_polygon(Floats xs, Floats ys, Floats corners, global uchar* restrict out, int n, int sides) {
  int i = get_global_id(0);
  if (i < n) {
    float x = xs[i], y = ys[i];
    int turns = 0;
    for (int k = 0; k < sides; ++k) {
      float ax = corners[2 * k], ay = corners[2 * k + 1], bx = corners[2 * k + 2], by = corners[2 * k + 3];
      float leftwards = (bx - ax) * (y - ay) - (x - ax) * (by - ay);
      if (ay <= y) {
        if (by > y && leftwards > 0) ++turns;
      } else {
        if (by <= y && leftwards < 0) --turns;
      }
    }
    out[i] = turns != 0;
  }
}
#endif
