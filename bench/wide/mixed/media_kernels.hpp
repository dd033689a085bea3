// Kernels without barriers from images, sound and graphics, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// The darkest pixel under a shape round each pixel. What lies outside the picture is ignored.
inline void erode(Tensor<const std::uint8_t> in, Tensor<const std::uint8_t> shape, Tensor<std::uint8_t> out, Index w,
                  Index h, Index radius) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  Byte darkest = 255;
  for (Index dy : range(-radius, radius + 1)) {
    for (Index dx : range(-radius, radius + 1)) {
      if_ (shape(dy + radius, dx + radius) != 0 && y + dy >= 0 && y + dy < h && x + dx >= 0 && x + dx < w)
        darkest = min(darkest, in(y + dy, x + dx));
    }
  }
  out(y, x) = darkest;
}

/// RGBA pixels to planes of hue, saturation and value, each from 0 to 1.
inline void to_hsv(Words pixels, Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  U32 pixel = pixels[i];
  F32 red = F32(pixel & 255), green = F32(pixel >> 8 & 255), blue = F32(pixel >> 16 & 255);
  F32 high = max(red, max(green, blue)), chroma = high - min(red, min(green, blue)), hue = 0, saturation = 0;
  if_ (chroma > 0) {
    if_ (high == red) {
      hue = (green - blue) / chroma;
    } else if_ (high == green) {
      hue = 2 + (blue - red) / chroma;
    } else {
      hue = 4 + (red - green) / chroma;
    }
    if_ (hue < 0) hue += 6;
    saturation = chroma / high;
  }
  out[i] = hue / 6;
  out[n + i] = saturation;
  out[2 * n + i] = high / 255;
}

/// A step of Canny's detector: keeps the pixels inside the border that are stronger than both neighbours along their
/// gradient. It gives 1 for a weak edge, and 2 for a strong one.
inline void thin_edges(Floats gx, Floats gy, Floats strengths, Array<std::uint8_t> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y(), i = y * w + x;
  if_ (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return_();
  F32 own = strengths[i];
  Byte edge = 0;
  if_ (own > WEAK_EDGE) {
    F32 across = gx[i], down = gy[i];
    Index step;
    if_ (abs(down) < abs(across) * TAN_EIGHTH) {
      step = 1;
    } else if_ (abs(across) < abs(down) * TAN_EIGHTH) {
      step = w;
    } else {
      step = select(across * down > 0, w + 1, w - 1);
    }
    if_ (own > strengths[i - step] && own >= strengths[i + step]) edge = select(own > STRONG_EDGE, Byte(2), 1);
  }
  out[i] = edge;
}

/// Grades colours through a cube of samples, with trilinear interpolation. A pixel keeps its alpha.
inline void grade(Vectors pixels, Vectors table, Array<Vec<float>> out, Index side, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Vector pixel = pixels[i], place = clamp(pixel, 0, 1) * F32(side - 1), corner = min(floor(place), F32(side - 2));
  Vector t = place - corner;
  Index first = (I32(corner[2]) * side + I32(corner[1])) * side + I32(corner[0]);
  const auto line = [&](Index k) { return mix(table[k], table[k + 1], t[0]); };
  const auto face = [&](Index k) { return mix(line(k), line(k + side), t[1]); };
  Vector graded = mix(face(first), face(first + side * side), t[2]);
  graded[3] = pixel[3];
  out[i] = graded;
}

/// Tomography: each pixel sums what the detector saw through it from every direction, which is a cosine and a sine.
inline void back_project(Tensor<const float> views, Vectors directions, Array<float> out, Index side, Index count,
                         Index bins) {
  Index column = absolute_pos_x(), row = absolute_pos_y();
  if_ (column >= side || row >= side) return_();
  F32 x = F32(column - side / 2), y = F32(row - side / 2), sum = 0;
  for (Index view : range(count)) {
    Vector direction = directions[view];
    F32 place = x * direction[0] + y * direction[1] + F32(bins / 2);
    I32 bin = I32(place);
    sum += mix(views(view, bin), views(view, bin + 1), place - F32(bin));
  }
  out[row * side + column] = sum;
}

/// Bradley's threshold: a pixel is black if it is well below the mean of its window, which comes from a table of summed
/// areas. The table has one more row and column than the picture.
inline void binarise(Tensor<const std::uint8_t> in, Tensor<const int> sums, Tensor<std::uint8_t> out, Index w, Index h,
                     Index radius) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  Index left = max(x - radius, 0), right = min(x + radius + 1, w), top = max(y - radius, 0),
        bottom = min(y + radius + 1, h);
  I32 sum = sums(bottom, right) - sums(bottom, left) - sums(top, right) + sums(top, left);
  I32 area = I32((right - left) * (bottom - top));
  out(y, x) = select(100 * I32(in(y, x)) * area < INK_PER_CENT * sum, Byte(0), 255);
}

/// Decodes a block of IMA ADPCM sound for each unit, from silence and a given level of step. A byte has two codes.
inline void adpcm(Bytes codes, Integers levels, Integers steps, Array<std::int16_t> out, Index n) {
  Index block = absolute_pos();
  if_ (block >= n) return_();
  I32 sample = 0, level = levels[block];
  for (Index k : range(block * BLOCK_BYTES, (block + 1) * BLOCK_BYTES)) {
    I32 pair = I32(codes[k]);
    for (int half = 0; half < 2; ++half) {
      I32 code = pair >> 4 * half, size = code & 7, change = (2 * size + 1) * steps[level] >> 3;
      sample = clamp(select((code & 8) != 0, sample - change, sample + change), -32768, 32767);
      level = clamp(level + select(size < 4, -1, 2 * size - 6), 0, LAST_LEVEL);
      out[2 * k + half] = Var<std::int16_t>(sample);
    }
  }
}

/// FM radio: the angle by which the signal turns from each complex sample to the next.
inline void demodulate(Array<const std::int16_t> pairs, Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i < n) {
    F32 a = F32(pairs[2 * i]), b = F32(pairs[2 * i + 1]), c = F32(pairs[2 * i + 2]), d = F32(pairs[2 * i + 3]);
    out[i] = atan2(a * d - b * c, a * c + b * d);
  }
}

/// Compresses each 4 by 4 pixels of a texture to two words. The first is the corners of the box round their colours, in
/// 16 bits each. The second says which of four points on its diagonal is nearest to each pixel. `w` and `h` count
/// blocks.
inline void compress_bc1(Tensor<const int> pixels, Array<int> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  I32 block[16], low[3] = {255, 255, 255}, high[3], length = 1, choices = 0;
  for (int k = 0; k < 16; ++k) {
    block[k] = pixels(4 * y + k / 4, 4 * x + k % 4);
    for (int c = 0; c < 3; ++c) {
      low[c] = min(low[c], CHANNEL(block[k], c));
      high[c] = max(high[c], CHANNEL(block[k], c));
    }
  }
  for (int c = 0; c < 3; ++c) length += (high[c] - low[c]) * (high[c] - low[c]);
  for (int k = 0; k < 16; ++k) {
    I32 along = 0;
    for (int c = 0; c < 3; ++c) along += 6 * (CHANNEL(block[k], c) - low[c]) * (high[c] - low[c]);
    choices |= select(along < 3 * length, select(along < length, I32(1), 3), select(along < 5 * length, I32(2), 0))
               << 2 * k;
  }
  out[2 * (y * w + x)] = RGB565(low[0], low[1], low[2]) << 16 | RGB565(high[0], high[1], high[2]);
  out[2 * (y * w + x) + 1] = choices;
}

/// Draws small triangles that face the eye into a buffer of nearness. A unit has one, whose corners are each a column,
/// a row and a nearness.
inline void rasterise(Tensor<const int> triangles, Tensor<int> out, Index n, Index w, Index h) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  I32 x[3], y[3], z[3];
  for (int k = 0; k < 3; ++k)
    x[k] = triangles(i, 3 * k), y[k] = triangles(i, 3 * k + 1), z[k] = triangles(i, 3 * k + 2);
  I32 area = EDGE_SIDE(0, 1, x[2], y[2]);
  if_ (area <= 0) return_();
  I32 left = max(min(x[0], min(x[1], x[2])), 0), right = min(max(x[0], max(x[1], x[2])) + 1, I32(w));
  I32 top = max(min(y[0], min(y[1], y[2])), 0), bottom = min(max(y[0], max(y[1], y[2])) + 1, I32(h));
  for (I32 row : range(top, bottom)) {
    for (I32 column : range(left, right)) {
      I32 a = EDGE_SIDE(1, 2, column, row), b = EDGE_SIDE(2, 0, column, row), c = area - a - b;
      if_ (a >= 0 && b >= 0 && c >= 0) atomic::max(out(row, column), (a * z[0] + b * z[1] + c * z[2]) / area);
    }
  }
}

/// Whether each object's box reaches inside all six planes of the view.
inline void frustum_cull(Array<const Bounds> objects, Vectors planes, Array<std::uint8_t> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  auto box = objects[i];
  Byte is_seen = 1;
  for (Index k : range(6)) {
    Vector plane = planes[k];
    F32 reach = plane[3] + plane[0] * box.field<0>(&Bounds::centre) + abs(plane[0]) * box.field<0>(&Bounds::extent) +
                plane[1] * box.field<1>(&Bounds::centre) + abs(plane[1]) * box.field<1>(&Bounds::extent) +
                plane[2] * box.field<2>(&Bounds::centre) + abs(plane[2]) * box.field<2>(&Bounds::extent);
    if_ (reach < 0) {
      is_seen = 0;
      break_();
    }
  }
  out[i] = is_seen;
}

/// KinectFusion: blends a picture of depths into a volume of truncated distances to the surface. A unit walks along z.
/// The camera is three rows that take a voxel to its pixel and depth. A depth of 0 is unknown.
inline void fuse_depth(Tensor<const float> depths, Floats camera, Floats distances, Floats weights, Array<float> out,
                       Index side, Index slices) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= side || y >= side) return_();
  for (Index z : range(slices)) {
    const auto row = [&](int k) {
      return camera[k] * F32(x) + camera[k + 1] * F32(y) + camera[k + 2] * F32(z) + camera[k + 3];
    };
    Index i = (z * side + y) * side + x;
    F32 depth = row(8), u = row(0) / depth, v = row(4) / depth, distance = distances[i];
    if_ (u >= 0 && u < DEPTH_WIDTH && v >= 0 && v < DEPTH_HEIGHT) {
      F32 seen = depths(I32(v), I32(u)), gap = (seen - depth) / TRUNCATION;
      if_ (seen > 0 && gap > -1) distance = (distance * weights[i] + min(gap, 1)) / (weights[i] + 1);
    }
    out[i] = distance;
  }
}

}  // namespace wide::kernels
