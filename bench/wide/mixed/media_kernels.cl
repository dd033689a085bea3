// The kernels of media_kernels.hpp in OpenCL C.

#ifdef KERNEL_erode
kernel void erode(Bytes in, Bytes shape, global uchar* restrict out, int w, int h, int radius) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  uchar darkest = 255;
  for (int dy = -radius; dy <= radius; ++dy) {
    for (int dx = -radius; dx <= radius; ++dx) {
      if (shape[(dy + radius) * (2 * radius + 1) + dx + radius] != 0 && y + dy >= 0 && y + dy < h && x + dx >= 0 &&
          x + dx < w)
        darkest = min(darkest, in[(y + dy) * w + x + dx]);
    }
  }
  out[y * w + x] = darkest;
}
#endif

#ifdef KERNEL_to_hsv
kernel void to_hsv(global const uint* restrict pixels, global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  uint pixel = pixels[i];
  float red = pixel & 255, green = pixel >> 8 & 255, blue = pixel >> 16 & 255;
  float high = max(red, max(green, blue)), chroma = high - min(red, min(green, blue)), hue = 0, saturation = 0;
  if (chroma > 0) {
    if (high == red) {
      hue = (green - blue) / chroma;
    } else if (high == green) {
      hue = 2 + (blue - red) / chroma;
    } else {
      hue = 4 + (red - green) / chroma;
    }
    if (hue < 0) hue += 6;
    saturation = chroma / high;
  }
  out[i] = hue / 6;
  out[n + i] = saturation;
  out[2 * n + i] = high / 255;
}
#endif

#ifdef KERNEL_thin_edges
kernel void thin_edges(Floats gx, Floats gy, Floats strengths, global uchar* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  float own = strengths[i];
  uchar edge = 0;
  if (own > WEAK_EDGE) {
    float across = gx[i], down = gy[i];
    int step;
    if (fabs(down) < fabs(across) * TAN_EIGHTH) {
      step = 1;
    } else if (fabs(across) < fabs(down) * TAN_EIGHTH) {
      step = w;
    } else {
      step = across * down > 0 ? w + 1 : w - 1;
    }
    if (own > strengths[i - step] && own >= strengths[i + step]) edge = own > STRONG_EDGE ? 2 : 1;
  }
  out[i] = edge;
}
#endif

#ifdef KERNEL_grade
#define TABLE_LINE(k) mix(table[k], table[k + 1], t.x)
#define TABLE_FACE(k) mix(TABLE_LINE(k), TABLE_LINE(k + side), t.y)

kernel void grade(global const float4* restrict pixels, global const float4* restrict table,
                  global float4* restrict out, int side, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float4 pixel = pixels[i], place = clamp(pixel, 0.0f, 1.0f) * (side - 1.0f), corner = min(floor(place), side - 2.0f);
  float4 t = place - corner;
  int first = ((int)corner.z * side + (int)corner.y) * side + (int)corner.x;
  float4 graded = mix(TABLE_FACE(first), TABLE_FACE(first + side * side), t.z);
  graded.w = pixel.w;
  out[i] = graded;
}
#endif

#ifdef KERNEL_back_project
kernel void back_project(Floats views, global const float2* restrict directions, global float* restrict out, int side,
                         int count, int bins) {
  int column = get_global_id(0), row = get_global_id(1);
  if (column >= side || row >= side) return;
  float x = column - side / 2, y = row - side / 2, sum = 0;
  for (int view = 0; view < count; ++view) {
    float2 direction = directions[view];
    float place = x * direction.x + y * direction.y + bins / 2;
    int bin = place;
    sum += mix(views[view * bins + bin], views[view * bins + bin + 1], place - bin);
  }
  out[row * side + column] = sum;
}
#endif

#ifdef KERNEL_binarise
kernel void binarise(Bytes in, Integers sums, global uchar* restrict out, int w, int h, int radius) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  int left = max(x - radius, 0), right = min(x + radius + 1, w), top = max(y - radius, 0),
      bottom = min(y + radius + 1, h);
  int above = top * (w + 1), below = bottom * (w + 1), area = (right - left) * (bottom - top);
  int sum = sums[below + right] - sums[below + left] - sums[above + right] + sums[above + left];
  out[y * w + x] = 100 * in[y * w + x] * area < INK_PER_CENT * sum ? 0 : 255;
}
#endif

#ifdef KERNEL_adpcm
kernel void adpcm(Bytes codes, Integers levels, Integers steps, global short* restrict out, int n) {
  int block = get_global_id(0);
  if (block >= n) return;
  int sample = 0, level = levels[block];
  for (int k = block * BLOCK_BYTES; k < (block + 1) * BLOCK_BYTES; ++k) {
    int pair = codes[k];
    UNROLL for (int part = 0; part < 2; ++part) {
      int code = pair >> 4 * part, size = code & 7, change = (2 * size + 1) * steps[level] >> 3;
      sample = clamp((code & 8) != 0 ? sample - change : sample + change, -32768, 32767);
      level = clamp(level + (size < 4 ? -1 : 2 * size - 6), 0, LAST_LEVEL);
      out[2 * k + part] = sample;
    }
  }
}
#endif

#ifdef KERNEL_demodulate
kernel void demodulate(global const short* restrict pairs, global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i < n) {
    float a = pairs[2 * i], b = pairs[2 * i + 1], c = pairs[2 * i + 2], d = pairs[2 * i + 3];
    out[i] = atan2(a * d - b * c, a * c + b * d);
  }
}
#endif

#ifdef KERNEL_compress_bc1
kernel void compress_bc1(Integers pixels, global int* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  int block[16], low[3] = {255, 255, 255}, high[3] = {0, 0, 0}, length = 1, choices = 0;
  UNROLL for (int k = 0; k < 16; ++k) {
    block[k] = pixels[(4 * y + k / 4) * 4 * w + 4 * x + k % 4];
    UNROLL for (int c = 0; c < 3; ++c) {
      low[c] = min(low[c], CHANNEL(block[k], c));
      high[c] = max(high[c], CHANNEL(block[k], c));
    }
  }
  UNROLL for (int c = 0; c < 3; ++c) length += (high[c] - low[c]) * (high[c] - low[c]);
  UNROLL for (int k = 0; k < 16; ++k) {
    int along = 0;
    UNROLL for (int c = 0; c < 3; ++c) along += 6 * (CHANNEL(block[k], c) - low[c]) * (high[c] - low[c]);
    choices |= (along < 3 * length ? (along < length ? 1 : 3) : (along < 5 * length ? 2 : 0)) << 2 * k;
  }
  out[2 * (y * w + x)] = RGB565(low[0], low[1], low[2]) << 16 | RGB565(high[0], high[1], high[2]);
  out[2 * (y * w + x) + 1] = choices;
}
#endif

#ifdef KERNEL_rasterise
kernel void rasterise(Integers triangles, global int* restrict out, int n, int w, int h) {
  int i = get_global_id(0), x[3], y[3], z[3];
  if (i >= n) return;
  UNROLL for (int k = 0; k < 3; ++k) {
    x[k] = triangles[9 * i + 3 * k], y[k] = triangles[9 * i + 3 * k + 1], z[k] = triangles[9 * i + 3 * k + 2];
  }
  int area = EDGE_SIDE(0, 1, x[2], y[2]);
  if (area <= 0) return;
  int left = max(min(x[0], min(x[1], x[2])), 0), right = min(max(x[0], max(x[1], x[2])) + 1, w);
  int top = max(min(y[0], min(y[1], y[2])), 0), bottom = min(max(y[0], max(y[1], y[2])) + 1, h);
  for (int row = top; row < bottom; ++row) {
    for (int column = left; column < right; ++column) {
      int a = EDGE_SIDE(1, 2, column, row), b = EDGE_SIDE(2, 0, column, row), c = area - a - b;
      if (a >= 0 && b >= 0 && c >= 0) atomic_max(out + row * w + column, (a * z[0] + b * z[1] + c * z[2]) / area);
    }
  }
}
#endif

#ifdef KERNEL_frustum_cull
kernel void frustum_cull(global const struct Bounds* restrict objects, global const float4* restrict planes,
                         global uchar* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  struct Bounds box = objects[i];
  uchar is_seen = 1;
  for (int k = 0; k < 6; ++k) {
    float4 plane = planes[k];
    float reach = plane.w + plane.x * box.centre[0] + fabs(plane.x) * box.extent[0] + plane.y * box.centre[1] +
                  fabs(plane.y) * box.extent[1] + plane.z * box.centre[2] + fabs(plane.z) * box.extent[2];
    if (reach < 0) {
      is_seen = 0;
      break;
    }
  }
  out[i] = is_seen;
}
#endif

#ifdef KERNEL_fuse_depth
#define CAMERA_ROW(k) (camera[k] * x + camera[k + 1] * y + camera[k + 2] * z + camera[k + 3])

kernel void fuse_depth(Floats depths, Floats camera, Floats distances, Floats weights, global float* restrict out,
                       int side, int slices) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= side || y >= side) return;
  for (int z = 0; z < slices; ++z) {
    int i = (z * side + y) * side + x;
    float depth = CAMERA_ROW(8), u = CAMERA_ROW(0) / depth, v = CAMERA_ROW(4) / depth, distance = distances[i];
    if (u >= 0 && u < DEPTH_WIDTH && v >= 0 && v < DEPTH_HEIGHT) {
      float seen = depths[(int)v * DEPTH_WIDTH + (int)u], gap = (seen - depth) / TRUNCATION;
      if (seen > 0 && gap > -1) distance = (distance * weights[i] + min(gap, 1.0f)) / (weights[i] + 1);
    }
    out[i] = distance;
  }
}
#endif
