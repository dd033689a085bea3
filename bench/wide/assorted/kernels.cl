// The kernels of kernels.hpp in OpenCL C.

#ifdef KERNEL_eliminate
kernel void eliminate(Floats a, Floats factors, global float* restrict out, int pivot, int n) {
  int column = pivot + get_global_id(0), row = pivot + 1 + get_global_id(1);
  if (row < n && column < n) out[row * n + column] = a[row * n + column] - factors[row] * a[pivot * n + column];
}
#endif

#ifdef KERNEL_roulette
kernel void roulette(Floats running, Floats draws, Floats xs, Floats ys, global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i < n) {
    int chosen = n - 1;
    for (int k = 0; k < n; ++k) {
      if (running[k] >= draws[i]) {
        chosen = k;
        break;
      }
    }
    out[i] = xs[chosen];
    out[n + i] = ys[chosen];
  }
}
#endif

#ifdef KERNEL_covariance
kernel void covariance(Floats data, global float* restrict out, int rows, int n) {
  int a = get_global_id(0);
  if (a >= n) return;
  for (int b = a; b < n; ++b) {
    float sum = 0;
    for (int row = 0; row < rows; ++row) sum += data[row * n + a] * data[row * n + b];
    sum /= rows - 1;
    out[a * n + b] = sum;
    out[b * n + a] = sum;
  }
}
#endif

#ifdef KERNEL_lennard_jones
kernel void lennard_jones(global const float4* restrict atoms, Integers neighbours, global float4* restrict out, int n,
                          int count) {
  int i = get_global_id(0);
  if (i >= n) return;
  float4 own = atoms[i];
  float fx = 0, fy = 0, fz = 0;
  for (int k = 0; k < count; ++k) {
    float4 other = atoms[neighbours[k * n + i]];
    float dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z, square = dx * dx + dy * dy + dz * dz;
    if (square < CUTOFF_SQUARED) {
      float inverse = 1 / square, sixth = inverse * inverse * inverse, force = inverse * sixth * (48 * sixth - 24);
      fx += dx * force;
      fy += dy * force;
      fz += dz * force;
    }
  }
  out[i] = (float4)(fx, fy, fz, 0);
}
#endif

#ifdef KERNEL_sobel
#define AT(dx, dy) in[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)]
kernel void sobel(Bytes in, global uchar* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  int across = AT(1, -1) + 2 * AT(1, 0) + AT(1, 1) - AT(-1, -1) - 2 * AT(-1, 0) - AT(-1, 1);
  int down = AT(-1, 1) + 2 * AT(0, 1) + AT(1, 1) - AT(-1, -1) - 2 * AT(0, -1) - AT(1, -1);
  out[y * w + x] = min(abs(across) + abs(down), 255u);
}
#endif

#ifdef KERNEL_voxel_cases
kernel void voxel_cases(Bytes volume, Integers vertices, global int* restrict out, int bits, int depth) {
  int i = get_global_id(0), side = 1 << bits, x = i & (side - 1), y = (i >> bits) & (side - 1), z = i >> (2 * bits);
  if (z < depth) {
    int inside = 0;
    UNROLL for (int k = 0; k < 8; ++k) {
      int cx = min(x + k % 2, side - 1), cy = min(y + k / 2 % 2, side - 1), cz = min(z + k / 4, depth - 1);
      inside += (volume[(cz * side + cy) * side + cx] < ISO_LEVEL) << k;
    }
    out[i] = vertices[inside];
  }
}
#endif

#ifdef KERNEL_sobol
kernel void sobol(global const uint* restrict directions, global float* restrict out, int n, int dimensions) {
  int i = get_global_id(0), dimension = get_global_id(1);
  if (i >= n || dimension >= dimensions) return;
  uint code = i ^ (i >> 1), bits = 0;
  for (int k = 32 * dimension; code != 0; code >>= 1, ++k) {
    if (code & 1) bits ^= directions[k];
  }
  out[dimension * n + i] = (bits >> 8) * 0x1p-24f;
}
#endif

#ifdef KERNEL_occlusion
float inner(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
float3 unit(float3 a) { return a * rsqrt(inner(a, a)); }

float draw(uint* state) {
  *state = NEXT_RANDOM(*state);
  return (*state >> 8) * 0x1p-24f;
}

float first_hit(Floats balls, int count, float3 from, float3 along, float3* normal) {
  float nearest = NOTHING_NEAR;
  *normal = (float3)(0, 1, 0);
  if (along.y < 0) nearest = min(nearest, (GROUND - from.y) / along.y);
  for (int k = 0; k < count; ++k) {
    float3 offset = from - (float3)(balls[4 * k], balls[4 * k + 1], balls[4 * k + 2]);
    float radius = balls[4 * k + 3], b = inner(offset, along), gap = b * b - inner(offset, offset) + radius * radius;
    if (gap > 0) {
      float distance = -b - sqrt(gap);
      if (distance > 0 && distance < nearest) {
        nearest = distance;
        *normal = (offset + along * distance) * (1 / radius);
      }
    }
  }
  return nearest;
}

kernel void occlusion(Floats balls, global float* restrict out, int w, int h, int count) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  float3 view = unit((float3)((float)x / w - 0.5f, 0.25f - 0.75f * y / h, -1)), normal, unused;
  float distance = first_hit(balls, count, (float3)(0), view, &normal), open = 0;
  if (distance < NOTHING_NEAR) {
    float3 point = view * distance + normal * 1e-3f;
    uint state = SCRAMBLE((uint)(y * w + x));
    for (int ray = 0; ray < SKY_RAYS; ++ray) {
      float z = 2 * draw(&state) - 1, angle = TWO_PI * draw(&state), ring = sqrt(1 - z * z);
      float3 along = unit(normal + (float3)(ring * cos(angle), ring * sin(angle), z));
      if (first_hit(balls, count, point, along, &unused) >= NOTHING_NEAR) open += 1;
    }
  }
  out[y * w + x] = open / SKY_RAYS;
}
#endif

#ifdef KERNEL_embedding_bag
kernel void embedding_bag(global const ushort* restrict table, Integers starts, Integers words,
                          global float* restrict out, int features, int bags) {
  int feature = get_global_id(0), bag = get_global_id(1);
  if (bag < bags && feature < features) {
    int begin = starts[bag], end = starts[bag + 1];
    float sum = 0;
    for (int k = begin; k < end; ++k) sum += as_float((uint)table[words[k] * features + feature] << 16);
    out[bag * features + feature] = sum / max(end - begin, 1);
  }
}
#endif

#ifdef KERNEL_im2col
kernel void im2col(Floats in, global float* restrict out, int side, int channels, int window) {
  int i = get_global_id(0);
  if (i >= channels * side * side) return;
  int x = i % side, y = i / side % side, channel = i / side / side;
  int to = (channel * window * window * side + y) * side + x;
  for (int dy = 0; dy < window; ++dy) {
    for (int dx = 0; dx < window; ++dx) {
      int row = y + dy - window / 2, column = x + dx - window / 2;
      out[to] = row >= 0 && column >= 0 && row < side && column < side ? in[(channel * side + row) * side + column] : 0;
      to += side * side;
    }
  }
}
#endif

#ifdef KERNEL_batch_norm
kernel void batch_norm(Floats in, Floats shortcut, global const struct Channel* restrict channels,
                       global float* restrict out, int area, int count, int n) {
  int i = get_global_id(0);
  if (i < n) {
    struct Channel channel = channels[i / area % count];
    float normal = (in[i] - channel.mean) * rsqrt(channel.variance + NORM_EPSILON);
    out[i] = max(normal * channel.gain + channel.bias + shortcut[i], 0.0f);
  }
}
#endif

#ifdef KERNEL_lstm_cell
float logistic(float x) { return 1 / (1 + exp(-x)); }

#define GATE(k) (gates[(4 * row + k) * n + j] + biases[k * n + j])
kernel void lstm_cell(Floats gates, Floats biases, Floats cells, global float* restrict out, int n, int rows) {
  int j = get_global_id(0), row = get_global_id(1);
  if (j >= n || row >= rows) return;
  float cell = logistic(GATE(1)) * cells[row * n + j] + logistic(GATE(0)) * tanh(GATE(2));
  out[2 * row * n + j] = logistic(GATE(3)) * tanh(cell);
  out[2 * row * n + n + j] = cell;
}
#endif

#ifdef KERNEL_dropout
kernel void dropout(global const float4* restrict in, global float4* restrict out, int n, int seed) {
  int i = get_global_id(0);
  if (i >= n) return;
  uint a = i, b = 0, c = 0, d = 0, low_key = seed, high_key = 0;
  UNROLL for (int round = 0; round < PHILOX_ROUNDS; ++round) {
    uint next_a = mul_hi(c, PHILOX_B) ^ b ^ low_key, next_c = mul_hi(a, PHILOX_A) ^ d ^ high_key;
    b = c * PHILOX_B;
    d = a * PHILOX_A;
    a = next_a;
    c = next_c;
    low_key += WEYL_A;
    high_key += WEYL_B;
  }
  out[i] = select((float4)(0), in[i] * KEPT_GAIN, (uint4)(a, b, c, d) >= DROP_BELOW);
}
#endif

#ifdef KERNEL_forest
kernel void forest(global const struct Decision* restrict nodes, Integers roots, Floats samples,
                   global float* restrict out, int rows, int features, int trees) {
  int row = get_global_id(0);
  if (row >= rows) return;
  float score = 0;
  for (int tree = 0; tree < trees; ++tree) {
    struct Decision node = nodes[roots[tree]];
    while (node.feature >= 0)
      node = nodes[samples[row * features + node.feature] < node.value ? node.left : node.right];
    score += node.value;
  }
  out[row] = score;
}
#endif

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
