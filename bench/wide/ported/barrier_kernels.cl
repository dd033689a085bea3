// The kernels of barrier_kernels.hpp in OpenCL C.

#ifdef KERNEL_layer_sums
kernel void layer_sums(Floats in, Floats weights, global float* restrict out, int n) {
  local float inputs[HIDDEN], products[HIDDEN * HIDDEN];
  int x = get_local_id(0), y = get_local_id(1), node = get_global_id(1) + 1;
  if (x == 0) inputs[y] = in[node];
  SYNC;
  products[y * HIDDEN + x] = weights[node * (HIDDEN + 1) + x + 1] * inputs[y];
  SYNC;
  UNROLL for (int span = 2; span <= HIDDEN; span *= 2) {
    if (y % span == 0) products[y * HIDDEN + x] += products[(y + span / 2) * HIDDEN + x];
    SYNC;
  }
  if (y == 0) out[get_group_id(1) * HIDDEN + x] = products[x];
}
#endif

#ifdef KERNEL_huffman
kernel void huffman(Bytes symbols, global const uint* restrict codes, Integers lengths, global uint* restrict out,
                    int cubes) {
  local int starts[CUBE];
  local uint words[CUBE];
  int t = get_local_id(0), first = get_group_id(0) * (CUBE + 1), length = 0;
  uint bits = 0;
  UNROLL for (int k = 0; k < SYMBOLS_EACH; ++k) {
    int symbol = symbols[SYMBOLS_EACH * get_global_id(0) + k];
    bits = bits << lengths[symbol] | codes[symbol];
    length += lengths[symbol];
  }
  starts[t] = length;
  words[t] = 0;
  UNROLL for (int step = 1, busy = CUBE / 2; step < CUBE; step *= 2, busy /= 2) {
    SYNC;
    if (t < busy) starts[step * (2 * t + 2) - 1] += starts[step * (2 * t + 1) - 1];
  }
  if (t == 0) {
    out[first] = starts[CUBE - 1];
    starts[CUBE - 1] = 0;
  }
  UNROLL for (int step = CUBE / 2, busy = 1; step > 0; step /= 2, busy *= 2) {
    SYNC;
    if (t < busy) {
      int left = step * (2 * t + 1) - 1, right = left + step, before = starts[left];
      starts[left] = starts[right];
      starts[right] += before;
    }
  }
  SYNC;
  int word = starts[t] / 32, offset = starts[t] % 32;
  bits <<= 32 - length;
  atomic_or(&words[word], bits >> offset);
  if (offset + length > 32) atomic_or(&words[word + 1], bits << (32 - offset));
  SYNC;
  out[first + 1 + t] = words[t];
}
#endif

#ifdef KERNEL_wave3d
kernel void wave3d(Floats in, Floats weights, global float* restrict out, int w, int h, int depth) {
  enum { pitch = PATCH_WIDTH + 2 * REACH };
  local float patch[pitch * (PATCH_HEIGHT + 2 * REACH)];
  int tx = get_local_id(0), ty = get_local_id(1), x = get_global_id(0), y = get_global_id(1);
  int row = w + 2 * REACH, plane = row * (h + 2 * REACH), own = (ty + REACH) * pitch + tx + REACH;
  int top = (y + REACH) * row + x + REACH;
  float column[2 * REACH + 1];
  UNROLL for (int k = 0; k < 2 * REACH; ++k) column[k + 1] = in[top + k * plane];
  for (int z = 0; z < depth; ++z) {
    int i = top + (z + REACH) * plane;
    UNROLL for (int k = 0; k < 2 * REACH; ++k) column[k] = column[k + 1];
    column[2 * REACH] = in[i + REACH * plane];
    patch[own] = column[REACH];
    if (ty < REACH) {
      patch[own - REACH * pitch] = in[i - REACH * row];
      patch[own + PATCH_HEIGHT * pitch] = in[i + PATCH_HEIGHT * row];
    }
    if (tx < REACH) {
      patch[own - REACH] = in[i - REACH];
      patch[own + PATCH_WIDTH] = in[i + PATCH_WIDTH];
    }
    SYNC;
    float sum = weights[0] * column[REACH];
    UNROLL for (int k = 1; k <= REACH; ++k) {
      sum += weights[k] * (column[REACH - k] + column[REACH + k] + patch[own - k] + patch[own + k] +
                           patch[own - k * pitch] + patch[own + k * pitch]);
    }
    out[(z * h + y) * w + x] = sum;
    SYNC;
  }
}
#endif

#ifdef KERNEL_fft
kernel void fft(Floats in, Floats twiddles, global float* restrict out, int signals) {
  enum { middle = POINTS / 2 };
  local float re[POINTS], im[POINTS];
  int t = get_local_id(0), first = get_group_id(0) * POINTS;
  UNROLL for (int k = 0; k < POINTS; k += middle) {
    re[t + k] = in[2 * (first + t + k)];
    im[t + k] = in[2 * (first + t + k) + 1];
  }
  SYNC;
  UNROLL for (int span = 1; span < POINTS; span *= 2) {
    int k = t & (span - 1), to = 2 * t - k, turn = k * (middle / span);
    float c = twiddles[2 * turn], s = twiddles[2 * turn + 1], a_re = re[t], a_im = im[t];
    float b_re = c * re[t + middle] - s * im[t + middle], b_im = s * re[t + middle] + c * im[t + middle];
    // Were these sums after the barrier, PoCL 7.1 would give a wrong result.
    float sum_re = a_re + b_re, sum_im = a_im + b_im, rest_re = a_re - b_re, rest_im = a_im - b_im;
    SYNC;
    re[to] = sum_re;
    im[to] = sum_im;
    re[to + span] = rest_re;
    im[to + span] = rest_im;
    SYNC;
  }
  UNROLL for (int k = 0; k < POINTS; k += middle) {
    out[2 * (first + t + k)] = re[t + k];
    out[2 * (first + t + k) + 1] = im[t + k];
  }
}
#endif

#ifdef KERNEL_stereo
kernel void stereo(Bytes left, Bytes right, global uchar* restrict out, int w, int h, int shifts) {
  enum { across = PATCH_WIDTH + 2 * WINDOW, down = PATCH_HEIGHT + 2 * WINDOW };
  local int differences[across * down], sums[PATCH_WIDTH * down];
  int tx = get_local_id(0), ty = get_local_id(1), best = 0, least = 1 << 30;
  int x0 = (int)get_group_id(0) * PATCH_WIDTH - WINDOW, y0 = (int)get_group_id(1) * PATCH_HEIGHT - WINDOW;
  for (int shift = 0; shift < shifts; ++shift) {
    for (int j = ty; j < down; j += PATCH_HEIGHT) {
      int row = clamp(y0 + j, 0, h - 1) * w;
      for (int i = tx; i < across; i += PATCH_WIDTH)
        differences[j * across + i] =
            abs(left[row + clamp(x0 + i, 0, w - 1)] - right[row + clamp(x0 + i - shift, 0, w - 1)]);
    }
    SYNC;
    for (int j = ty; j < down; j += PATCH_HEIGHT) {
      int sum = 0;
      UNROLL for (int k = 0; k <= 2 * WINDOW; ++k) sum += differences[j * across + tx + k];
      sums[j * PATCH_WIDTH + tx] = sum;
    }
    SYNC;
    int cost = 0;
    UNROLL for (int k = 0; k <= 2 * WINDOW; ++k) cost += sums[(ty + k) * PATCH_WIDTH + tx];
    if (cost < least) {
      least = cost;
      best = shift;
    }
  }
  out[get_global_id(1) * w + get_global_id(0)] = best;
}
#endif

#ifdef KERNEL_tiled_lights
kernel void tiled_lights(Floats surface, global const struct Light* restrict lights, global float* restrict out, int w,
                         int h) {
  local int depths[2], count, listed[LIGHTS];
  int column = get_global_id(0), row = get_global_id(1), i = row * w + column, n = w * h;
  int t = get_local_id(1) * SCREEN_TILE + get_local_id(0);
  float x = column, y = row, z = surface[i];
  if (t == 0) {
    depths[0] = 0x7f7fffff;
    depths[1] = 0;
    count = 0;
  }
  SYNC;
  atomic_min(&depths[0], as_int(z));
  atomic_max(&depths[1], as_int(z));
  SYNC;
  float left = (int)get_group_id(0) * SCREEN_TILE, top = (int)get_group_id(1) * SCREEN_TILE;
  float front = as_float(depths[0]), back = as_float(depths[1]);
  for (int k = t; k < LIGHTS; k += SCREEN_TILE * SCREEN_TILE) {
    struct Light light = lights[k];
    float dx = light.x - clamp(light.x, left, left + SCREEN_TILE),
          dy = light.y - clamp(light.y, top, top + SCREEN_TILE);
    float dz = light.z - clamp(light.z, front, back);
    if (dx * dx + dy * dy + dz * dz < light.radius * light.radius) listed[atomic_inc(&count)] = k;
  }
  SYNC;
  float nx = surface[n + i], ny = surface[2 * n + i], nz = surface[3 * n + i], red = 0, green = 0, blue = 0;
  for (int k = 0, last = count; k < last; ++k) {
    struct Light light = lights[listed[k]];
    float dx = light.x - x, dy = light.y - y, dz = light.z - z, distance = sqrt(dx * dx + dy * dy + dz * dz);
    float facing = (nx * dx + ny * dy + nz * dz) / distance, fade = 1 - distance / light.radius;
    if (fade > 0 && facing > 0) {
      float mirrored = dz / distance - 2 * facing * nz;
      float strength = fade * facing * (1 + powr(max(mirrored, 0.01f), SHININESS));
      red += strength * light.red;
      green += strength * light.green;
      blue += strength * light.blue;
    }
  }
  out[i] = red;
  out[n + i] = green;
  out[2 * n + i] = blue;
}
#endif
