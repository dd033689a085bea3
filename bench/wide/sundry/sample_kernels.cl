// The kernels of sample_kernels.hpp in OpenCL C.

#ifdef KERNEL_block_sad
kernel void block_sad(Bytes frame, Bytes earlier, global ushort* restrict out, int n, int w) {
  const int shifts = SAD_SIDE * SAD_SIDE;
  int i = get_global_id(0);
  if (i >= n) return;
  int block = i / shifts, shift = i % shifts, left = block % (w / 4) * 4, top = block / (w / 4) * 4;
  int from_x = left + shift % SAD_SIDE, from_y = top + shift / SAD_SIDE, pitch = w + 2 * SAD_REACH, sum = 0;
  UNROLL for (int y = 0; y < 4; ++y) {
    UNROLL for (int x = 0; x < 4; ++x) {
      sum += abs(frame[(top + y) * w + left + x] - earlier[(from_y + y) * pitch + from_x + x]);
    }
  }
  out[i] = sum;
}
#endif

#ifdef KERNEL_jagged_spmv
kernel void jagged_spmv(Floats values, Integers columns, Integers diagonals, Integers lengths, Integers order, Floats x,
                        global float* restrict y, int n) {
  int row = get_global_id(0);
  if (row < n) {
    float sum = 0;
    for (int k = 0, count = lengths[row]; k < count; ++k) {
      int j = diagonals[k] + row;
      sum += values[j] * x[columns[j]];
    }
    y[order[row]] = sum;
  }
}
#endif

#ifdef KERNEL_wide_histogram
kernel void wide_histogram(Integers samples, global int* bins, int n) {
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(bins + samples[i]);
}
#endif

#ifdef KERNEL_md5_keys
kernel void md5_keys(global const uint* restrict sines, global uint* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  uint key = i, w[16] = {FOUR_DIGITS(key), FOUR_DIGITS(key / 10000), 0x80}, a = MD5_A, b = MD5_B, c = MD5_C, d = MD5_D;
  w[14] = 64;
  MD5_ROUNDS;
  out[i] = a + MD5_A;
}
#endif

#ifdef KERNEL_arrhenius
kernel void arrhenius(Floats temperatures, Floats terms, global float* restrict rates, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float logarithm = log(temperatures[i]), inverse = 1 / temperatures[i];
  UNROLL for (int r = 0; r < REACTIONS; ++r) {
    rates[r * n + i] = exp(terms[3 * r] + terms[3 * r + 1] * logarithm - terms[3 * r + 2] * inverse);
  }
}
#endif

#ifdef KERNEL_triad
kernel void triad(global const float4* restrict a, global const float4* restrict b, global float4* restrict c, int n) {
  int i = get_global_id(0);
  if (i < n) c[i] = a[i] + GAIN_ALPHA * b[i];
}
#endif

#ifdef KERNEL_walsh_pass
kernel void walsh_pass(Floats in, global float* restrict out, int n, int stride) {
  int position = get_global_id(0), low = position & (stride - 1);
  int i0 = ((position - low) << 2) + low, i1 = i0 + stride, i2 = i1 + stride, i3 = i2 + stride;
  float a = in[i0] + in[i2], b = in[i1] + in[i3], c = in[i0] - in[i2], d = in[i1] - in[i3];
  out[i0] = a + b;
  out[i1] = a - b;
  out[i2] = c + d;
  out[i3] = c - d;
}
#endif

#ifdef KERNEL_box_rows
kernel void box_rows(Floats in, global float* restrict out, int h, int w, int r) {
  int y = get_global_id(0);
  if (y >= h) return;
  in += y * w;
  out += y * w;
  float scale = 1.0f / (2 * r + 1), sum = in[0] * (r + 1);
  for (int x = 0; x < r; ++x) sum += in[x];
  for (int x = 0; x <= r; ++x) out[x] = (sum += in[x + r] - in[0]) * scale;
  for (int x = r + 1; x < w - r; ++x) out[x] = (sum += in[x + r] - in[x - r - 1]) * scale;
  for (int x = w - r; x < w; ++x) out[x] = (sum += in[w - 1] - in[x - r - 1]) * scale;
}
#endif

#ifdef KERNEL_ocean
float2 complex_product(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
float2 conjugated(float2 a) { return (float2)(a.x, -a.y); }

kernel void ocean(global const float2* restrict start, global float2* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  float kx = (x - w / 2) * WAVE_NUMBER, ky = (y - h / 2) * WAVE_NUMBER;
  float phase = sqrt(9.81f * sqrt(kx * kx + ky * ky)) * OCEAN_TIME;
  if (x < w && y < h) {
    float2 turn = (float2)(cos(phase), sin(phase)), mirror = start[(h - 1 - y) * w + w - 1 - x];
    out[y * w + x] = complex_product(start[y * w + x], turn) + complex_product(conjugated(mirror), conjugated(turn));
  }
}
#endif

#ifdef KERNEL_inverse_normal
kernel void inverse_normal(Floats shares, global float* restrict out, int n) {
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
    float p = shares[i], y = p - 0.5f, normal;
    if (fabs(y) < 0.42f) {
      float z = y * y;
      normal = y * MORO_CENTRE(z);
    } else {
      float z = log(-log(y > 0 ? 1 - p : p));
      normal = MORO_TAIL(z);
      if (y < 0) normal = -normal;
    }
    out[i] = normal;
  }
}
#endif

#ifdef KERNEL_optical_flow
kernel void optical_flow(Floats ix, Floats iy, Floats it, Floats flow, global float* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  int i = y * w + x, n = w * h;
  int left = x > 0 ? i - 1 : i, right = x < w - 1 ? i + 1 : i, up = y > 0 ? i - w : i, down = y < h - 1 ? i + w : i;
  float u = (flow[left] + flow[right] + flow[up] + flow[down]) * 0.25f;
  float v = (flow[n + left] + flow[n + right] + flow[n + up] + flow[n + down]) * 0.25f;
  float share = (ix[i] * u + iy[i] * v + it[i]) / (ix[i] * ix[i] + iy[i] * iy[i] + FLOW_SMOOTHNESS);
  out[i] = u - ix[i] * share;
  out[n + i] = v - iy[i] * share;
}
#endif

#ifdef KERNEL_julia
kernel void julia(global int* restrict picture, int w, int h) {
  int column = get_global_id(0), row = get_global_id(1);
  if (column < w && row < h) {
    float scale = 3.2f / w, x = (column - w / 2) * scale, y = (row - h / 2) * scale;
    int count = 0;
    while (count < JULIA_LIMIT && x * x + y * y < 4) {
      float next = x * x - y * y + JULIA_RE;
      y = 2 * x * y + JULIA_IM;
      x = next;
      ++count;
    }
    picture[row * w + column] = count < JULIA_LIMIT ? JULIA_COLOUR(count) : 0;
  }
}
#endif

#ifdef KERNEL_acoustic
kernel void acoustic(Floats now, Floats before, Floats speeds, global float* restrict out, int side, int depth) {
  int x = get_global_id(0), line = get_global_id(1), y = line % side, z = line / side;
  if (x < 3 || x >= side - 3 || y < 3 || y >= side - 3 || z < 3 || z >= depth - 3) return;
  int slice = side * side, i = z * slice + y * side + x;
  out[i] = 2 * now[i] - before[i] + speeds[i] * WIDE_LAPLACIAN(now, i, side, slice);
}
#endif

#ifdef KERNEL_cell_noise
kernel void cell_noise(global float* restrict out, int w, int h) {
  int column = get_global_id(0), row = get_global_id(1);
  if (column >= w || row >= h) return;
  float x = column * NOISE_SCALE, y = row * NOISE_SCALE, nearest = 8, second = 8;
  UNROLL for (int j = -1; j <= 1; ++j) {
    UNROLL for (int i = -1; i <= 1; ++i) {
      int cell_x = (int)floor(x) + i, cell_y = (int)floor(y) + j;
      uint cell = cell_y * 1024 + cell_x, hash = SCRAMBLE(cell);
      float dx = cell_x + (hash & 0xffff) / 65536.0f - x, dy = cell_y + (hash >> 16) / 65536.0f - y;
      float apart = dx * dx + dy * dy;
      if (apart < nearest) {
        second = nearest;
        nearest = apart;
      } else if (apart < second) {
        second = apart;
      }
    }
  }
  out[row * w + column] = sqrt(second) - sqrt(nearest);
}
#endif
