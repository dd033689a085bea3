// The ported kernels whose units work together, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// What each 16 inputs of a neural network add to its hidden nodes. The first row and column belong to the biases.
inline void layer_sums(Floats in, Floats weights, Array<float> out) {
  Array<float> inputs = shared<float>(HIDDEN), products = shared<float>(std::int64_t{HIDDEN} * HIDDEN);
  Index x = unit_pos_x(), y = unit_pos_y(), node = absolute_pos_y() + 1;
  if_ (x == 0) inputs[y] = in[node];
  sync_cube();
  products[y * HIDDEN + x] = weights[node * (HIDDEN + 1) + x + 1] * inputs[y];
  sync_cube();
  for (int span = 2; span <= HIDDEN; span *= 2) {
    if_ (y % span == 0) products[y * HIDDEN + x] += products[(y + span / 2) * HIDDEN + x];
    sync_cube();
  }
  if_ (y == 0) out[cubelet::cube_pos_y() * HIDDEN + x] = products[x];
}

/// Packs each cube's symbols as codes of up to 8 bits, after a word that counts the bits. Blelloch's scan places them.
inline void huffman(Bytes symbols, Array<const std::uint32_t> codes, Integers lengths, Array<std::uint32_t> out) {
  Array<int> starts = shared<int>(CUBE);
  Array<std::uint32_t> words = shared<std::uint32_t>(CUBE);
  Index t = unit_pos(), first = cube_pos() * (CUBE + 1);
  U32 bits = 0;
  I32 length = 0;
  for (int k = 0; k < SYMBOLS_EACH; ++k) {
    Byte symbol = symbols[SYMBOLS_EACH * absolute_pos() + k];
    bits = bits << U32(lengths[symbol]) | codes[symbol];
    length += lengths[symbol];
  }
  starts[t] = length;
  words[t] = 0;
  for (int step = 1; step < CUBE; step *= 2) {
    sync_cube();
    if_ (t < CUBE / (2 * step)) starts[step * (2 * t + 2) - 1] += starts[step * (2 * t + 1) - 1];
  }
  if_ (t == 0) {
    out[first] = U32(starts[CUBE - 1]);
    starts[CUBE - 1] = 0;
  }
  for (int step = CUBE / 2; step > 0; step /= 2) {
    sync_cube();
    if_ (t < CUBE / (2 * step)) {
      Index left = step * (2 * t + 1) - 1, right = left + step;
      I32 before = starts[left];
      starts[left] = starts[right];
      starts[right] += before;
    }
  }
  sync_cube();
  I32 word = starts[t] / 32, offset = starts[t] % 32;
  bits <<= U32(32 - length);
  cubelet::atomic::bit_or(words[word], bits >> U32(offset));
  if_ (offset + length > 32) cubelet::atomic::bit_or(words[word + 1], bits << U32(32 - offset));
  sync_cube();
  out[first + 1 + t] = words[t];
}

/// A stencil of 25 points on a padded volume. A plane's patch is in shared memory, and a unit keeps its column in
/// registers as it walks along z.
inline void wave3d(Floats in, Floats weights, Array<float> out, Index w, Index h, Index depth) {
  constexpr int pitch = PATCH_WIDTH + 2 * REACH;
  Array<float> patch = shared<float>(std::int64_t{pitch} * (PATCH_HEIGHT + 2 * REACH));
  Index tx = unit_pos_x(), ty = unit_pos_y(), x = absolute_pos_x(), y = absolute_pos_y();
  Index row = w + 2 * REACH, plane = row * (h + 2 * REACH), own = (ty + REACH) * pitch + tx + REACH;
  Index top = (y + REACH) * row + x + REACH;
  F32 column[2 * REACH + 1];
  for (int k = 0; k < 2 * REACH; ++k) column[k + 1] = in[top + k * plane];
  for (Index z : range(depth)) {
    Index i = top + (z + REACH) * plane;
    for (int k = 0; k < 2 * REACH; ++k) column[k] = column[k + 1];
    column[2 * REACH] = in[i + REACH * plane];
    patch[own] = column[REACH];
    if_ (ty < REACH) {
      patch[own - REACH * pitch] = in[i - REACH * row];
      patch[own + PATCH_HEIGHT * pitch] = in[i + PATCH_HEIGHT * row];
    }
    if_ (tx < REACH) {
      patch[own - REACH] = in[i - REACH];
      patch[own + PATCH_WIDTH] = in[i + PATCH_WIDTH];
    }
    sync_cube();
    F32 sum = weights[0] * column[REACH];
    for (int k = 1; k <= REACH; ++k) {
      sum += weights[k] * (column[REACH - k] + column[REACH + k] + patch[own - k] + patch[own + k] +
                           patch[own - k * pitch] + patch[own + k * pitch]);
    }
    out[(z * h + y) * w + x] = sum;
    sync_cube();
  }
}

/// Each cube transforms a signal of complex pairs, in Stockham's order. A unit has one butterfly of each stage.
inline void fft(Floats in, Floats twiddles, Array<float> out) {
  constexpr int half = POINTS / 2;
  Array<float> re = shared<float>(POINTS), im = shared<float>(POINTS);
  Index t = unit_pos(), first = cube_pos() * POINTS;
  for (int k = 0; k < POINTS; k += half) {
    re[t + k] = in[2 * (first + t + k)];
    im[t + k] = in[2 * (first + t + k) + 1];
  }
  sync_cube();
  for (int span = 1; span < POINTS; span *= 2) {
    Index k = t & (span - 1), to = 2 * t - k, turn = k * (half / span);
    F32 c = twiddles[2 * turn], s = twiddles[2 * turn + 1], a_re = re[t], a_im = im[t];
    F32 b_re = c * re[t + half] - s * im[t + half], b_im = s * re[t + half] + c * im[t + half];
    sync_cube();
    re[to] = a_re + b_re;
    im[to] = a_im + b_im;
    re[to + span] = a_re - b_re;
    im[to + span] = a_im - b_im;
    sync_cube();
  }
  for (int k = 0; k < POINTS; k += half) {
    out[2 * (first + t + k)] = re[t + k];
    out[2 * (first + t + k) + 1] = im[t + k];
  }
}

/// For each pixel, the shift between two views that gives the least sum of absolute differences in a window.
inline void stereo(Bytes left, Bytes right, Array<std::uint8_t> out, Index w, Index h, Index shifts) {
  constexpr int across = PATCH_WIDTH + 2 * WINDOW, down = PATCH_HEIGHT + 2 * WINDOW;
  Array<int> differences = shared<int>(std::int64_t{across} * down),
             sums = shared<int>(std::int64_t{PATCH_WIDTH} * down);
  Index tx = unit_pos_x(), ty = unit_pos_y(), best = 0;
  Index x0 = cubelet::cube_pos_x() * PATCH_WIDTH - WINDOW, y0 = cubelet::cube_pos_y() * PATCH_HEIGHT - WINDOW;
  I32 least = 1 << 30;
  for (Index shift : range(shifts)) {
    for (Index j : range(ty, down, PATCH_HEIGHT)) {
      Index row = clamp(y0 + j, 0, h - 1) * w;
      for (Index i : range(tx, across, PATCH_WIDTH)) {
        differences[j * across + i] =
            abs(I32(left[row + clamp(x0 + i, 0, w - 1)]) - I32(right[row + clamp(x0 + i - shift, 0, w - 1)]));
      }
    }
    sync_cube();
    for (Index j : range(ty, down, PATCH_HEIGHT)) {
      I32 sum = 0;
      for (int k = 0; k <= 2 * WINDOW; ++k) sum += differences[j * across + tx + k];
      sums[j * PATCH_WIDTH + tx] = sum;
    }
    sync_cube();
    I32 cost = 0;
    for (int k = 0; k <= 2 * WINDOW; ++k) cost += sums[(ty + k) * PATCH_WIDTH + tx];
    if_ (cost < least) {
      least = cost;
      best = shift;
    }
  }
  out[absolute_pos_y() * w + absolute_pos_x()] = Byte(best);
}

/// Deferred shading. A cube lists the lights that reach its tile, and then lights its pixels. The surface is four
/// planes: the depth, which is positive and so is ordered as its bits are, and the normal.
inline void tiled_lights(Floats surface, Array<const Light> lights, Array<float> out, Index w, Index h) {
  Array<int> depths = shared<int>(2), count = shared<int>(1), listed = shared<int>(LIGHTS);
  Index t = unit_pos(), i = absolute_pos_y() * w + absolute_pos_x(), n = w * h;
  F32 x = F32(absolute_pos_x()), y = F32(absolute_pos_y()), z = surface[i];
  if_ (t == 0) {
    depths[0] = 0x7f7fffff;
    depths[1] = 0;
    count[0] = 0;
  }
  sync_cube();
  cubelet::atomic::min(depths[0], cubelet::reinterpret<int>(z));
  cubelet::atomic::max(depths[1], cubelet::reinterpret<int>(z));
  sync_cube();
  F32 left = F32(cubelet::cube_pos_x() * SCREEN_TILE), top = F32(cubelet::cube_pos_y() * SCREEN_TILE);
  F32 front = cubelet::reinterpret<float>(depths[0]), back = cubelet::reinterpret<float>(depths[1]);
  for (Index k : range(t, LIGHTS, SCREEN_TILE * SCREEN_TILE)) {
    auto light = lights[k];
    F32 lx = light.field(&Light::x), ly = light.field(&Light::y), lz = light.field(&Light::z);
    F32 dx = lx - clamp(lx, left, left + SCREEN_TILE), dy = ly - clamp(ly, top, top + SCREEN_TILE);
    F32 dz = lz - clamp(lz, front, back), radius = light.field(&Light::radius);
    if_ (dx * dx + dy * dy + dz * dz < radius * radius) listed[cubelet::atomic::add(count[0], 1)] = I32(k);
  }
  sync_cube();
  F32 nx = surface[n + i], ny = surface[2 * n + i], nz = surface[3 * n + i], red = 0, green = 0, blue = 0;
  for (I32 k : range(count[0])) {
    auto light = lights[listed[k]];
    F32 dx = light.field(&Light::x) - x, dy = light.field(&Light::y) - y, dz = light.field(&Light::z) - z;
    F32 distance = sqrt(dx * dx + dy * dy + dz * dz), facing = (nx * dx + ny * dy + nz * dz) / distance;
    F32 fade = 1 - distance / light.field(&Light::radius);
    if_ (fade > 0 && facing > 0) {
      F32 mirrored = dz / distance - 2 * facing * nz;
      F32 strength = fade * facing * (1 + pow(max(mirrored, 0.01f), SHININESS));
      red += strength * light.field(&Light::red);
      green += strength * light.field(&Light::green);
      blue += strength * light.field(&Light::blue);
    }
  }
  out[i] = red;
  out[n + i] = green;
  out[2 * n + i] = blue;
}

}  // namespace wide::kernels
