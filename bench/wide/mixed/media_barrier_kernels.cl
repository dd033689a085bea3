// The kernels of media_barrier_kernels.hpp in OpenCL C.

// Copies the group's tile of a picture and a halo round it. The border repeats outwards.
#define HALOED_TILE(in, halo, side)                                                           \
  local float tile[side * side];                                                              \
  int tx = get_local_id(0), ty = get_local_id(1), x = get_global_id(0), y = get_global_id(1); \
  int left = get_group_id(0) * TILE_SIDE - halo, top = get_group_id(1) * TILE_SIDE - halo;    \
  for (int k = ty * TILE_SIDE + tx; k < side * side; k += TILE_SIDE * TILE_SIDE)              \
    tile[k] = in[clamp(top + k / side, 0, h - 1) * w + clamp(left + k % side, 0, w - 1)];     \
  SYNC

#ifdef KERNEL_harris
#define OUTER (TILE_SIDE + 4)
#define INNER (TILE_SIDE + 2)

kernel void harris(Floats in, global float* restrict out, int w, int h) {
  local float gx[INNER * INNER], gy[INNER * INNER];
  HALOED_TILE(in, 2, OUTER);
  for (int k = ty * TILE_SIDE + tx; k < INNER * INNER; k += TILE_SIDE * TILE_SIDE) {
    int centre = (k / INNER + 1) * OUTER + k % INNER + 1;
    gx[k] = tile[centre + 1] - tile[centre - 1];
    gy[k] = tile[centre + OUTER] - tile[centre - OUTER];
  }
  SYNC;
  float xx = 0, xy = 0, yy = 0;
  UNROLL for (int dy = 0; dy < 3; ++dy) {
    UNROLL for (int dx = 0; dx < 3; ++dx) {
      int k = (ty + dy) * INNER + tx + dx;
      xx += gx[k] * gx[k];
      xy += gx[k] * gy[k];
      yy += gy[k] * gy[k];
    }
  }
  if (x < w && y < h) out[y * w + x] = xx * yy - xy * xy - EDGE_PENALTY * (xx + yy) * (xx + yy);
}
#endif

#ifdef KERNEL_denoise
#define HALO (SEARCH_RADIUS + 1)
#define OUTER (TILE_SIDE + 2 * HALO)

kernel void denoise(Floats in, global float* restrict out, int w, int h) {
  HALOED_TILE(in, HALO, OUTER);
  int own = (ty + HALO) * OUTER + tx + HALO;
  float sum = 0, weights = 0;
  for (int dy = -SEARCH_RADIUS; dy <= SEARCH_RADIUS; ++dy) {
    UNROLL for (int dx = -SEARCH_RADIUS; dx <= SEARCH_RADIUS; ++dx) {
      int other = own + dy * OUTER + dx;
      float unlikeness = 0;
      UNROLL for (int k = 0; k < 9; ++k) {
        int offset = (k / 3 - 1) * OUTER + k % 3 - 1;
        float gap = tile[own + offset] - tile[other + offset];
        unlikeness += gap * gap;
      }
      float weight = exp(-NOISE_FALLOFF * unlikeness);
      sum += weight * tile[other];
      weights += weight;
    }
  }
  if (x < w && y < h) out[y * w + x] = sum / weights;
}
#endif

#ifdef KERNEL_travel_times
#define OUTER (TILE_SIDE + 2)

kernel void travel_times(Floats times, Floats slowness, global float* restrict out, int w, int h) {
  HALOED_TILE(times, 1, OUTER);
  int own = (ty + 1) * OUTER + tx + 1;
  float cost = slowness[y * w + x], time = tile[own];
  UNROLL for (int sweep = 0; sweep < SWEEPS; ++sweep) {
    float a = min(tile[own - 1], tile[own + 1]), b = min(tile[own - OUTER], tile[own + OUTER]),
          arrival = min(a, b) + cost;
    if (fabs(a - b) < cost) arrival = 0.5f * (a + b + sqrt(2 * cost * cost - (a - b) * (a - b)));
    time = min(time, arrival);
    SYNC;
    tile[own] = time;
    SYNC;
  }
  out[y * w + x] = time;
}
#endif

#ifdef KERNEL_mipmaps
kernel void mipmaps(Floats in, global float* restrict out, int w, int h) {
  local float tile[TILE_SIDE * TILE_SIDE];
  int x = get_global_id(0), y = get_global_id(1), t = get_local_id(1) * TILE_SIDE + get_local_id(0), first = 0;
  int corner = 4 * y * w + 2 * x;
  float mean = 0.25f * (in[corner] + in[corner + 1] + in[corner + 2 * w] + in[corner + 2 * w + 1]);
  out[y * w + x] = mean;
  tile[t] = mean;
  UNROLL for (int level = 1, step = 1; step < TILE_SIDE; ++level, step *= 2) {
    SYNC;
    first += (w >> (level - 1)) * (h >> (level - 1));
    if (((x | y) & (2 * step - 1)) == 0) {
      mean = 0.25f * (mean + tile[t + step] + tile[t + step * TILE_SIDE] + tile[t + step * TILE_SIDE + step]);
      tile[t] = mean;
      out[first + (y >> level) * (w >> level) + (x >> level)] = mean;
    }
  }
}
#endif

#ifdef KERNEL_lifting
#define OUTER (2 * TILE_SIDE)
#define PITCH (OUTER + 1)
#define LIFT(pair, along, line, across)                                                             \
  UNROLL for (int k = 0; k < OUTER; k += TILE_SIDE) {                                               \
    int even = (line + k) * across + 2 * pair * along;                                              \
    tile[even + along] -= (tile[even] + tile[pair < TILE_SIDE - 1 ? even + 2 * along : even]) >> 1; \
  }                                                                                                 \
  SYNC;                                                                                             \
  UNROLL for (int k = 0; k < OUTER; k += TILE_SIDE) {                                               \
    int even = (line + k) * across + 2 * pair * along;                                              \
    tile[even] += (tile[pair > 0 ? even - along : even + along] + tile[even + along] + 2) >> 2;     \
  }                                                                                                 \
  SYNC

kernel void lifting(Bytes in, global short* restrict out, int w, int h) {
  local int tile[OUTER * PITCH];
  int tx = get_local_id(0), ty = get_local_id(1),
      own = (get_group_id(1) * OUTER + ty) * w + get_group_id(0) * OUTER + tx;
  UNROLL for (int dy = 0; dy < OUTER; dy += TILE_SIDE) {
    UNROLL for (int dx = 0; dx < OUTER; dx += TILE_SIDE) tile[(ty + dy) * PITCH + tx + dx] =
        in[own + dy * w + dx] - 128;
  }
  SYNC;
  LIFT(ty, PITCH, tx, 1);
  LIFT(tx, 1, ty, PITCH);
  UNROLL for (int dy = 0; dy < 2; ++dy) {
    UNROLL for (int dx = 0; dx < 2; ++dx) out[own + (dy * w + dx) * TILE_SIDE] =
        tile[(2 * ty + dy) * PITCH + 2 * tx + dx];
  }
}
#endif

#ifdef KERNEL_gradient_bins
DEFINE_ADD_FLOAT(local)

kernel void gradient_bins(Bytes in, global float* restrict out, int w, int h) {
  local int bins[BEARINGS];
  int x = get_global_id(0), y = get_global_id(1), t = get_local_id(1) * CELL_SIDE + get_local_id(0);
  if (t < BEARINGS) bins[t] = 0;
  SYNC;
  float gx = (float)in[y * w + min(x + 1, w - 1)] - in[y * w + max(x - 1, 0)];
  float gy = (float)in[min(y + 1, h - 1) * w + x] - in[max(y - 1, 0) * w + x];
  float strength = sqrt(gx * gx + gy * gy), place = atan2(gy, gx) * (2 * BEARINGS / TWO_PI) + 2 * BEARINGS;
  int bin = place;
  float share = place - bin;
  add_float(bins + bin % BEARINGS, strength * (1 - share));
  add_float(bins + (bin + 1) % BEARINGS, strength * share);
  SYNC;
  if (t < BEARINGS) out[(get_group_id(1) * get_num_groups(0) + get_group_id(0)) * BEARINGS + t] = as_float(bins[t]);
}
#endif

#ifdef KERNEL_autocorrelate
kernel void autocorrelate(global const short* restrict sound, Floats window, global float* restrict out, int n) {
  local float frame[FRAME_LENGTH];
  int lag = get_local_id(0), first = get_group_id(0) * (FRAME_LENGTH / 2);
  for (int k = lag; k < FRAME_LENGTH; k += LAGS) frame[k] = sound[first + k] * window[k];
  SYNC;
  float sum = 0;
  for (int k = 0; k < FRAME_LENGTH - lag; ++k) sum += frame[k] * frame[k + lag];
  out[get_global_id(0)] = sum;
}
#endif
