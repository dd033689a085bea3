// Kernels with barriers from images, sound and grids, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// Copies a cube's tile of a picture and a halo round it. The border repeats outwards.
inline Array<float> haloed_tile(Tensor<const float> in, int halo) {
  const int side = TILE_SIDE + 2 * halo;
  Array<float> tile = shared<float>(side * side);
  Index left = cube_pos_x() * TILE_SIDE - halo, top = cube_pos_y() * TILE_SIDE - halo;
  for (Index k : range(unit_pos(), side * side, TILE_SIDE * TILE_SIDE))
    tile[k] = in(clamp(top + k / side, 0, in.shape(0) - 1), clamp(left + k % side, 0, in.shape(1) - 1));
  sync_cube();
  return tile;
}

/// Harris's measure of a corner. A cube works out its tile's gradients, then sums their products over 3 by 3 pixels.
inline void harris(Tensor<const float> in, Tensor<float> out) {
  constexpr int outer = TILE_SIDE + 4, inner = TILE_SIDE + 2;
  Array<float> tile = haloed_tile(in, 2), gx = shared<float>(inner * inner), gy = shared<float>(inner * inner);
  for (Index k : range(unit_pos(), inner * inner, TILE_SIDE * TILE_SIDE)) {
    Index centre = (k / inner + 1) * outer + k % inner + 1;
    gx[k] = tile[centre + 1] - tile[centre - 1];
    gy[k] = tile[centre + outer] - tile[centre - outer];
  }
  sync_cube();
  F32 xx = 0, xy = 0, yy = 0;
  for (int dy = 0; dy < 3; ++dy) {
    for (int dx = 0; dx < 3; ++dx) {
      Index k = (unit_pos_y() + dy) * inner + unit_pos_x() + dx;
      xx += gx[k] * gx[k];
      xy += gx[k] * gy[k];
      yy += gy[k] * gy[k];
    }
  }
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x < out.shape(1) && y < out.shape(0)) out(y, x) = xx * yy - xy * xy - EDGE_PENALTY * (xx + yy) * (xx + yy);
}

/// Non-local means: a pixel near by weighs more, the more the 3 by 3 pixels round it are like those round this one.
inline void denoise(Tensor<const float> in, Tensor<float> out) {
  constexpr int halo = SEARCH_RADIUS + 1, side = TILE_SIDE + 2 * halo;
  Array<float> tile = haloed_tile(in, halo);
  Index own = (unit_pos_y() + halo) * side + unit_pos_x() + halo;
  F32 sum = 0, weights = 0;
  for (Index dy : range(-SEARCH_RADIUS, SEARCH_RADIUS + 1)) {
    for (Index dx : range(-SEARCH_RADIUS, SEARCH_RADIUS + 1)) {
      Index other = own + dy * side + dx;
      F32 unlikeness = 0;
      for (int k = 0; k < 9; ++k) {
        const int offset = (k / 3 - 1) * side + k % 3 - 1;
        F32 gap = tile[own + offset] - tile[other + offset];
        unlikeness += gap * gap;
      }
      F32 weight = exp(-NOISE_FALLOFF * unlikeness);
      sum += weight * tile[other];
      weights += weight;
    }
  }
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x < out.shape(1) && y < out.shape(0)) out(y, x) = sum / weights;
}

/// Sweeps of the fast iterative method for the eikonal equation: how soon a wave reaches each cell, given how slow it
/// is there. The cells round a tile stay as they are, and the tiles fill the grid.
inline void travel_times(Tensor<const float> times, Tensor<const float> slowness, Tensor<float> out) {
  constexpr int side = TILE_SIDE + 2;
  Array<float> tile = haloed_tile(times, 1);
  Index x = absolute_pos_x(), y = absolute_pos_y(), own = (unit_pos_y() + 1) * side + unit_pos_x() + 1;
  F32 cost = slowness(y, x), time = tile[own];
  for ([[maybe_unused]] Index sweep : range(SWEEPS)) {
    F32 a = min(tile[own - 1], tile[own + 1]), b = min(tile[own - side], tile[own + side]), arrival = min(a, b) + cost;
    if_ (abs(a - b) < cost) arrival = 0.5f * (a + b + sqrt(2 * cost * cost - (a - b) * (a - b)));
    time = min(time, arrival);
    sync_cube();
    tile[own] = time;
    sync_cube();
  }
  out(y, x) = time;
}

/// Five levels of a texture's pyramid in one pass, one after another. `w` and `h` are the first's, and half the
/// input's.
inline void mipmaps(Tensor<const float> in, Array<float> out, Index w, Index h) {
  Array<float> tile = shared<float>(TILE_SIDE * TILE_SIDE);
  Index x = absolute_pos_x(), y = absolute_pos_y(), t = unit_pos(), first = 0;
  F32 mean = 0.25f * (in(2 * y, 2 * x) + in(2 * y, 2 * x + 1) + in(2 * y + 1, 2 * x) + in(2 * y + 1, 2 * x + 1));
  out[y * w + x] = mean;
  tile[t] = mean;
  for (int level = 1, step = 1; step < TILE_SIDE; ++level, step *= 2) {
    sync_cube();
    first += (w >> (level - 1)) * (h >> (level - 1));
    if_ (((x | y) & (2 * step - 1)) == 0) {
      mean = 0.25f * (mean + tile[t + step] + tile[t + step * TILE_SIDE] + tile[t + step * TILE_SIDE + step]);
      tile[t] = mean;
      out[first + (y >> level) * (w >> level) + (x >> level)] = mean;
    }
  }
}

/// A level of JPEG 2000's reversible 5/3 wavelet on each tile, down the columns and then along the rows. Odd samples
/// are predicted from the even ones, which are then updated. The four bands go to the tile's quarters.
inline void lifting(Tensor<const std::uint8_t> in, Tensor<std::int16_t> out) {
  constexpr int side = 2 * TILE_SIDE, pitch = side + 1;
  Array<int> tile = shared<int>(side * pitch);
  Index tx = unit_pos_x(), ty = unit_pos_y(), left = cube_pos_x() * side, top = cube_pos_y() * side;
  for (int dy : {0, TILE_SIDE}) {
    for (int dx : {0, TILE_SIDE}) tile[(ty + dy) * pitch + tx + dx] = I32(in(top + ty + dy, left + tx + dx)) - 128;
  }
  sync_cube();
  const auto lift = [&](Index pair, int along, Index line, int across) {
    for (int k : {0, TILE_SIDE}) {
      Index even = (line + k) * across + 2 * pair * along;
      tile[even + along] -= (tile[even] + tile[select(pair < TILE_SIDE - 1, even + 2 * along, even)]) >> 1;
    }
    sync_cube();
    for (int k : {0, TILE_SIDE}) {
      Index even = (line + k) * across + 2 * pair * along;
      tile[even] += (tile[select(pair > 0, even - along, even + along)] + tile[even + along] + 2) >> 2;
    }
    sync_cube();
  };
  lift(ty, pitch, tx, 1);
  lift(tx, 1, ty, pitch);
  for (int dy : {0, 1}) {
    for (int dx : {0, 1})
      out(top + dy * TILE_SIDE + ty, left + dx * TILE_SIDE + tx) =
          Var<std::int16_t>(tile[(2 * ty + dy) * pitch + 2 * tx + dx]);
  }
}

/// A histogram of oriented gradients for each cell of a picture. A pixel shares its strength between the two nearest
/// directions, of which opposite ones count as the same.
inline void gradient_bins(Tensor<const std::uint8_t> in, Array<float> out, Index w, Index h) {
  Array<float> bins = shared<float>(BEARINGS);
  Index x = absolute_pos_x(), y = absolute_pos_y(), t = unit_pos();
  if_ (t < BEARINGS) bins[t] = 0;
  sync_cube();
  F32 gx = F32(in(y, min(x + 1, w - 1))) - F32(in(y, max(x - 1, 0)));
  F32 gy = F32(in(min(y + 1, h - 1), x)) - F32(in(max(y - 1, 0), x));
  F32 strength = sqrt(gx * gx + gy * gy), place = atan2(gy, gx) * (2 * BEARINGS / TWO_PI) + 2 * BEARINGS;
  I32 bin = I32(place);
  F32 share = place - F32(bin);
  atomic::add(bins[bin % BEARINGS], strength * (1 - share));
  atomic::add(bins[(bin + 1) % BEARINGS], strength * share);
  sync_cube();
  if_ (t < BEARINGS) out[cube_pos() * BEARINGS + t] = bins[t];
}

/// For finding pitch: how like each windowed frame of sound is to itself, some samples later. A cube has a frame, and
/// a unit a lag. Frames overlap by half.
inline void autocorrelate(Array<const std::int16_t> sound, Floats window, Array<float> out) {
  Array<float> frame = shared<float>(FRAME_LENGTH);
  Index lag = unit_pos(), first = cube_pos() * (FRAME_LENGTH / 2);
  for (Index k : range(lag, FRAME_LENGTH, LAGS)) frame[k] = F32(sound[first + k]) * window[k];
  sync_cube();
  F32 sum = 0;
  for (Index k : range(FRAME_LENGTH - lag)) sum += frame[k] * frame[k + lag];
  out[absolute_pos()] = sum;
}

}  // namespace wide::kernels
