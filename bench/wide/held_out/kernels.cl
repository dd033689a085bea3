// The kernels of kernels.hpp in OpenCL C.

#ifdef KERNEL_deformable_attention
float at(Floats map, int u, int v, int side, int pitch) {
  return u >= 0 && u < side && v >= 0 && v < side ? map[(v * side + u) * pitch] : 0;
}

kernel void deformable_attention(Floats values, Floats places, Floats weights, global float* restrict out, int n,
                                 int side, int channels) {
  int i = get_global_id(0);
  if (i >= n) return;
  int slot = i / channels, pitch = DEFORMABLE_HEADS * channels;
  Floats map = values + slot % DEFORMABLE_HEADS * channels + i % channels;
  float sum = 0;
  for (int point = 0; point < DEFORMABLE_POINTS; ++point) {
    int k = slot * DEFORMABLE_POINTS + point;
    float x = places[2 * k] * side - 0.5f, y = places[2 * k + 1] * side - 0.5f;
    int u = floor(x), v = floor(y);
    float s = x - u, t = y - v;
    sum += weights[k] * ((1 - s) * (1 - t) * at(map, u, v, side, pitch) + s * (1 - t) * at(map, u + 1, v, side, pitch) +
                         (1 - s) * t * at(map, u, v + 1, side, pitch) + s * t * at(map, u + 1, v + 1, side, pitch));
  }
  out[i] = sum;
}
#endif

#ifdef KERNEL_mixture_posteriors
kernel void mixture_posteriors(Floats samples, Floats model, global float* restrict out, int n, int features,
                               int components) {
  int i = get_global_id(0), pitch = 2 * features + 1;
  if (i >= n) return;
  float peak = -1e30f, total = 0;
  for (int k = 0; k < components; ++k) {
    float squares = 0;
    for (int f = 0; f < features; ++f) {
      float gap = samples[i * features + f] - model[k * pitch + f];
      squares += gap * gap * model[k * pitch + features + f];
    }
    float score = model[k * pitch + 2 * features] - 0.5f * squares;
    out[i * components + k] = score;
    peak = max(peak, score);
  }
  for (int k = 0; k < components; ++k) {
    float share = exp(out[i * components + k] - peak);
    out[i * components + k] = share;
    total += share;
  }
  for (int k = 0; k < components; ++k) out[i * components + k] /= total;
}
#endif

#ifdef KERNEL_reflect_pad
kernel void reflect_pad(Floats in, global float* restrict out, int n, int w, int h, int pad) {
  int i = get_global_id(0);
  if (i >= n) return;
  int wide = w + 2 * pad, high = h + 2 * pad, plane = i / (wide * high);
  int x = abs(i % wide - pad), y = abs(i / wide % high - pad);
  if (x >= w) x = 2 * (w - 1) - x;
  if (y >= h) y = 2 * (h - 1) - y;
  out[i] = in[(plane * h + y) * w + x];
}
#endif

#ifdef KERNEL_hash_encoding
kernel void hash_encoding(Floats points, global const float2* restrict table, Floats resolutions,
                          global float2* restrict out, int n, int levels, int size) {
  int i = get_global_id(0), level = get_global_id(1);
  if (i >= n || level >= levels) return;
  uint cell[3];
  float part[3];
  UNROLL for (int axis = 0; axis < 3; ++axis) {
    float place = points[3 * i + axis] * resolutions[level] + 0.5f;
    cell[axis] = (int)place;
    part[axis] = place - floor(place);
  }
  float2 sum = 0;
  UNROLL for (int corner = 0; corner < 8; ++corner) {
    float weight = 1;
    UNROLL for (int axis = 0; axis < 3; ++axis) weight *= corner >> axis & 1 ? part[axis] : 1 - part[axis];
    int slot = GRID_HASH(cell[0] + (corner & 1), cell[1] + (corner >> 1 & 1), cell[2] + (corner >> 2)) & (size - 1);
    sum += table[level * size + slot] * weight;
  }
  out[level * n + i] = sum;
}
#endif

#ifdef KERNEL_weighted_keys
kernel void weighted_keys(Floats keys, Floats values, Floats rates, global float* restrict out, int n, int channels,
                          int steps) {
  int i = get_global_id(0);
  if (i >= n) return;
  int channel = i % channels, first = i / channels * steps * channels + channel;
  float decay = rates[channel], bonus = rates[channels + channel], above = 0, below = 0, level = -30;
  for (int step = 0; step < steps; ++step) {
    int at = first + step * channels;
    float key = keys[at], value = values[at], peak = max(level, bonus + key);
    float past = exp(level - peak), now = exp(bonus + key - peak);
    out[at] = (past * above + now * value) / (past * below + now);
    peak = max(level + decay, key);
    past = exp(level + decay - peak);
    now = exp(key - peak);
    above = past * above + now * value;
    below = past * below + now;
    level = peak;
  }
}
#endif

#ifdef KERNEL_giou_loss
kernel void giou_loss(global const float4* restrict predicted, global const float4* restrict targets,
                      global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float4 a = predicted[i], b = targets[i];
  float w = min(a.z, b.z) - max(a.x, b.x), h = min(a.w, b.w) - max(a.y, b.y), common = 0;
  if (w > 0 && h > 0) common = w * h;
  float either = (a.z - a.x) * (a.w - a.y) + (b.z - b.x) * (b.w - b.y) - common;
  float hull = (max(a.z, b.z) - min(a.x, b.x)) * (max(a.w, b.w) - min(a.y, b.y));
  out[i] = 1 - common / (either + 1e-7f) + (hull - either) / (hull + 1e-7f);
}
#endif

#ifdef KERNEL_edge_softmax
float leaky(float sum) { return sum > 0 ? sum : 0.2f * sum; }

kernel void edge_softmax(Integers starts, Integers neighbours, Floats sources, Floats targets,
                         global float* restrict out, int n, int heads) {
  int i = get_global_id(0);
  if (i >= n * heads) return;
  int node = i / heads, head = i % heads, first = starts[node], last = starts[node + 1];
  float peak = -1e30f, total = 0;
  for (int edge = first; edge < last; ++edge)
    peak = max(peak, leaky(targets[i] + sources[neighbours[edge] * heads + head]));
  for (int edge = first; edge < last; ++edge) {
    float weight = exp(leaky(targets[i] + sources[neighbours[edge] * heads + head]) - peak);
    out[edge * heads + head] = weight;
    total += weight;
  }
  for (int edge = first; edge < last; ++edge) out[edge * heads + head] /= total;
}
#endif

#ifdef KERNEL_guided_step
kernel void guided_step(global const half* restrict latents, global const half* restrict plain,
                        global const half* restrict prompted, Floats terms, global half* restrict out, int n,
                        int size) {
  int i = get_global_id(0);
  if (i >= n) return;
  int sample = i / size;
  float guidance = terms[3 * sample], now = terms[3 * sample + 1], next = terms[3 * sample + 2];
  float base = vload_half(i, plain), noise = base + (vload_half(i, prompted) - base) * guidance;
  float clean = clamp((vload_half(i, latents) - sqrt(1 - now) * noise) * rsqrt(now), -1.0f, 1.0f);
  vstore_half(sqrt(next) * clean + sqrt(1 - next) * noise, i, out);
}
#endif

#ifdef KERNEL_tree_gravity
kernel void tree_gravity(global const float4* restrict bodies, global const float4* restrict nodes, Floats reaches,
                         Integers skips, global float4* restrict out, int n, int count) {
  int i = get_global_id(0), node = 0;
  if (i >= n) return;
  float4 own = bodies[i];
  float ax = 0, ay = 0, az = 0, potential = 0;
  while (node < count) {
    float4 other = nodes[node];
    float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z, r2 = dx * dx + dy * dy + dz * dz;
    if (r2 > reaches[node]) {
      float inverse = rsqrt(r2 + TREE_SOFTENING), depth = other.w * inverse, pull = depth * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
      potential -= depth;
      node = skips[node];
    } else {
      ++node;
    }
  }
  out[i] = (float4)(ax, ay, az, potential);
}
#endif

#ifdef KERNEL_link_products
kernel void link_products(global const float2* restrict links, global const float2* restrict factors,
                          global float2* restrict out, int sites) {
  int i = get_global_id(0);
  if (i >= 36 * sites) return;
  int site = i / 36, direction = i % 36 / 9, row = i % 9 / 3, column = i % 3;
  float re = 0, im = 0;
  UNROLL for (int k = 0; k < 3; ++k) {
    float2 a = links[site * 36 + direction * 9 + row * 3 + k], b = factors[direction * 9 + k * 3 + column];
    re += a.x * b.x - a.y * b.y;
    im += a.x * b.y + a.y * b.x;
  }
  out[i] = (float2)(re, im);
}
#endif

#ifdef KERNEL_plastic_return
kernel void plastic_return(Doubles state, Doubles strains, global double* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  double swelling = strains[i] + strains[n + i] + strains[2 * n + i], plastic = state[6 * n + i], s[6], squares = 0;
  UNROLL for (int k = 0; k < 6; ++k) s[k] = state[k * n + i] + 2 * STEEL_SHEAR * strains[k * n + i];
  double mean = (s[0] + s[1] + s[2]) / 3, pressure = mean + STEEL_LAME * swelling;
  UNROLL for (int k = 0; k < 3; ++k) {
    s[k] -= mean;
    squares += s[k] * s[k] + 2 * s[k + 3] * s[k + 3];
  }
  double mises = sqrt(1.5 * squares), excess = mises - (STEEL_YIELD + STEEL_HARDENING * plastic);
  if (excess > 0) {
    double flow = excess / (3 * STEEL_SHEAR + STEEL_HARDENING), kept = 1 - 3 * STEEL_SHEAR * flow / mises;
    UNROLL for (int k = 0; k < 6; ++k) s[k] *= kept;
    plastic += flow;
  }
  UNROLL for (int k = 0; k < 3; ++k) {
    out[k * n + i] = s[k] + pressure;
    out[(k + 3) * n + i] = s[k + 3];
  }
  out[6 * n + i] = plastic;
}
#endif

#ifdef KERNEL_spline_orbitals
kernel void spline_orbitals(Floats knots, Floats electrons, global float* restrict out, int orbitals, int n,
                            int cells) {
  int orbital = get_global_id(0), i = get_global_id(1), side = cells + 3;
  if (orbital >= orbitals || i >= n) return;
  float x = electrons[3 * i] * cells, y = electrons[3 * i + 1] * cells, z = electrons[3 * i + 2] * cells;
  int u = x, v = y, w = z;
  float r = x - u, s = y - v, t = z - w, sum = 0;
  float a[4] = SPLINE_BASIS(r), b[4] = SPLINE_BASIS(s), c[4] = SPLINE_BASIS(t);
  UNROLL for (int j = 0; j < 4; ++j) {
    UNROLL for (int k = 0; k < 4; ++k) {
      int at = (((u + j) * side + v + k) * side + w) * orbitals + orbital;
      sum += a[j] * b[k] *
             (c[0] * knots[at] + c[1] * knots[at + orbitals] + c[2] * knots[at + 2 * orbitals] +
              c[3] * knots[at + 3 * orbitals]);
    }
  }
  out[i * orbitals + orbital] = sum;
}
#endif

#ifdef KERNEL_streamlines
float2 velocity(global const float2* restrict field, float2 place, int w, int h) {
  float x = clamp(place.x, 0.0f, w - 1.0f), y = clamp(place.y, 0.0f, h - 1.0f);
  int u = min((int)x, w - 2), v = min((int)y, h - 2), at = v * w + u;
  float s = x - u, t = y - v;
  return mix(mix(field[at], field[at + 1], s), mix(field[at + w], field[at + w + 1], s), t);
}

kernel void streamlines(global const float2* restrict field, global const float2* restrict seeds,
                        global float2* restrict out, int n, int w, int h, int steps) {
  int i = get_global_id(0);
  if (i >= n) return;
  float2 p = seeds[i];
  for (int step = 0; step < steps; ++step) {
    if (p.x < 0 || p.x > w - 1 || p.y < 0 || p.y > h - 1) break;
    float2 a = velocity(field, p, w, h), b = velocity(field, p + a * 0.5f, w, h);
    float2 c = velocity(field, p + b * 0.5f, w, h), d = velocity(field, p + c, w, h);
    p += (a + (b + c) * 2.0f + d) / 6.0f;
  }
  out[i] = p;
}
#endif

#ifdef KERNEL_gamma_tail
kernel void gamma_tail(Floats shapes, Floats points, global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float a = shapes[i], x = points[i], front = exp(a * log(x) - x - lgamma(a));
  if (x < a + 1) {
    float term = 1 / a, sum = term;
    for (int k = 1; k < GAMMA_TERMS; ++k) {
      term *= x / (a + k);
      sum += term;
      if (term < sum * GAMMA_CLOSE) break;
    }
    out[i] = 1 - front * sum;
  } else {
    float b = x + 1 - a, c = 1e30f, d = 1 / b, fraction = d;
    for (int k = 1; k < GAMMA_TERMS; ++k) {
      float above = k * (a - k);
      b += 2;
      d = 1 / (above * d + b);
      c = b + above / c;
      fraction *= c * d;
      if (fabs(c * d - 1) < GAMMA_CLOSE) break;
    }
    out[i] = front * fraction;
  }
}
#endif

#ifdef KERNEL_principal_stresses
kernel void principal_stresses(Floats in, global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  Floats own = in + 6 * i;
  float mean = (own[0] + own[1] + own[2]) / 3;
  float a = own[0] - mean, b = own[1] - mean, c = own[2] - mean, d = own[3], e = own[4], f = own[5];
  float spread = sqrt((a * a + b * b + c * c + 2 * (d * d + e * e + f * f)) / 6 + 1e-12f);
  float determinant = a * (b * c - e * e) - d * (d * c - e * f) + f * (d * e - b * f);
  float angle = acos(clamp(determinant / (2 * spread * spread * spread), -1.0f, 1.0f)) / 3;
  float high = 2 * spread * cos(angle), low = 2 * spread * cos(angle + TWO_PI / 3);
  out[3 * i] = mean + high;
  out[3 * i + 1] = mean - high - low;
  out[3 * i + 2] = mean + low;
}
#endif

#ifdef KERNEL_phase_field
float at(Floats in, int x, int y, int w, int h) { return in[(y + h) % h * w + (x + w) % w]; }

float potential(Floats in, int x, int y, int w, int h) {
  float c = at(in, x, y, w, h);
  float bend =
      at(in, x - 1, y, w, h) + at(in, x + 1, y, w, h) + at(in, x, y - 1, w, h) + at(in, x, y + 1, w, h) - 4 * c;
  return c * c * c - c - PHASE_STIFFNESS * bend;
}

kernel void phase_field(Floats in, global float* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  float flow = potential(in, x - 1, y, w, h) + potential(in, x + 1, y, w, h) + potential(in, x, y - 1, w, h) +
               potential(in, x, y + 1, w, h) - 4 * potential(in, x, y, w, h);
  out[y * w + x] = at(in, x, y, w, h) + PHASE_STEP * flow;
}
#endif

#ifdef KERNEL_pack_uyvy
kernel void pack_uyvy(Bytes in, global uchar* restrict out, int pairs, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= pairs || y >= h) return;
  int from = (y * pairs + x) * 8, to = (y * pairs + x) * 4;
  int b0 = in[from], g0 = in[from + 1], r0 = in[from + 2], b1 = in[from + 4], g1 = in[from + 5], r1 = in[from + 6];
  out[to] = PAIR_BLUE(r0 + r1, g0 + g1, b0 + b1);
  out[to + 1] = STUDIO_LUMA(r0, g0, b0);
  out[to + 2] = PAIR_RED(r0 + r1, g0 + g1, b0 + b1);
  out[to + 3] = STUDIO_LUMA(r1, g1, b1);
}
#endif

#ifdef KERNEL_half_pixels
int taps(Bytes p, int step) { return SIX_TAPS(p[-2 * step], p[-step], p[0], p[step], p[2 * step], p[3 * step]); }

kernel void half_pixels(Bytes reference, Integers motions, global uchar* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  int block = y / MOTION_BLOCK * (w / MOTION_BLOCK) + x / MOTION_BLOCK, pitch = w + 2 * MOTION_MARGIN;
  int dx = motions[2 * block], dy = motions[2 * block + 1], value;
  Bytes p = reference + (y + MOTION_MARGIN + (dy >> 1)) * pitch + x + MOTION_MARGIN + (dx >> 1);
  if ((dx & 1) != 0 && (dy & 1) != 0) {
    value = (SIX_TAPS(taps(p - 2 * pitch, 1), taps(p - pitch, 1), taps(p, 1), taps(p + pitch, 1),
                      taps(p + 2 * pitch, 1), taps(p + 3 * pitch, 1)) +
             512) >>
            10;
  } else if ((dx & 1) != 0) {
    value = (taps(p, 1) + 16) >> 5;
  } else if ((dy & 1) != 0) {
    value = (taps(p, pitch) + 16) >> 5;
  } else {
    value = *p;
  }
  out[y * w + x] = clamp(value, 0, 255);
}
#endif

#ifdef KERNEL_vertex_normals
kernel void vertex_normals(Floats points, Integers corners, Integers starts, Integers faces, global float* restrict out,
                           int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float x = 0, y = 0, z = 0;
  for (int k = starts[i]; k < starts[i + 1]; ++k) {
    int face = faces[k], a = corners[3 * face], b = corners[3 * face + 1], c = corners[3 * face + 2];
    float u[3], v[3];
    UNROLL for (int axis = 0; axis < 3; ++axis) {
      u[axis] = points[3 * b + axis] - points[3 * a + axis];
      v[axis] = points[3 * c + axis] - points[3 * a + axis];
    }
    x += u[1] * v[2] - u[2] * v[1];
    y += u[2] * v[0] - u[0] * v[2];
    z += u[0] * v[1] - u[1] * v[0];
  }
  float gain = rsqrt(x * x + y * y + z * z + 1e-20f);
  out[3 * i] = x * gain;
  out[3 * i + 1] = y * gain;
  out[3 * i + 2] = z * gain;
}
#endif

#ifdef KERNEL_temporal_resolve
kernel void temporal_resolve(global const float4* restrict frame, global const float4* restrict history,
                             global const float2* restrict motions, global float4* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
  if (x >= w || y >= h) return;
  float4 own = frame[i], low = own, high = own;
  float u = x - motions[i].x, v = y - motions[i].y;
  if (u < 0 || v < 0 || u >= w - 1 || v >= h - 1) {
    out[i] = own;
    return;
  }
  UNROLL for (int dy = -1; dy <= 1; ++dy) {
    UNROLL for (int dx = -1; dx <= 1; ++dx) {
      float4 other = frame[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];
      low = min(low, other);
      high = max(high, other);
    }
  }
  int at = (int)v * w + (int)u;
  float s = u - floor(u), t = v - floor(v);
  float4 past = mix(mix(history[at], history[at + 1], s), mix(history[at + w], history[at + w + 1], s), t);
  out[i] = mix(clamp(past, low, high), own, FRESH_SHARE);
}
#endif

#ifdef KERNEL_area_resize
kernel void area_resize(Bytes in, global uchar* restrict out, int w, int h, int from_w, int from_h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  float across = (float)from_w / w, down = (float)from_h / h;
  float left = x * across, right = left + across, top = y * down, bottom = top + down, sum = 0;
  for (int v = top; v < min((int)ceil(bottom), from_h); ++v) {
    float height = min(v + 1.0f, bottom) - max((float)v, top);
    for (int u = left; u < min((int)ceil(right), from_w); ++u)
      sum += in[v * from_w + u] * height * (min(u + 1.0f, right) - max((float)u, left));
  }
  out[y * w + x] = convert_uchar_sat(sum / (across * down) + 0.5f);
}
#endif

#ifdef KERNEL_chorus
kernel void chorus(global const short* restrict in, Integers rates, global short* restrict out, int n, int voices) {
  int i = get_global_id(0), now = CHORUS_LEAD + i;
  if (i >= n) return;
  float sums[2] = {in[2 * now], in[2 * now + 1]};
  for (int voice = 0; voice < voices; ++voice) {
    float delay = CHORUS_DEPTH * sin((int)((uint)i * rates[voice]) * (TWO_PI * 0x1p-32f)), part = delay - floor(delay);
    int at = now - CHORUS_DELAY - (int)floor(delay);
    UNROLL for (int c = 0; c < 2; ++c) sums[c] +=
        CHORUS_WET * mix((float)in[2 * at + c], (float)in[2 * at - 2 + c], part);
  }
  UNROLL for (int c = 0; c < 2; ++c) out[2 * i + c] = clamp(rint(sums[c]), -32768.0f, 32767.0f);
}
#endif

#ifdef KERNEL_viewshed
kernel void viewshed(Floats heights, global uchar* restrict out, int w, int h, int mast_x, int mast_y) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  int steps = max(max(abs(x - mast_x), abs(y - mast_y)), 1u);
  int dx = (x - mast_x) * 65536 / steps, dy = (y - mast_y) * 65536 / steps;
  float eye = heights[mast_y * w + mast_x] + MAST_HEIGHT, rise = heights[y * w + x] - eye;
  uchar seen = 1;
  for (int k = 1; k < steps; ++k) {
    int u = mast_x + ((k * dx + 32768) >> 16), v = mast_y + ((k * dy + 32768) >> 16);
    if ((heights[v * w + u] - eye) * steps > rise * k) {
      seen = 0;
      break;
    }
  }
  out[y * w + x] = seen;
}
#endif

#ifdef KERNEL_oil_paint
kernel void oil_paint(Bytes in, global uchar* restrict out, int w, int h, int radius) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  int counts[PAINT_LEVELS] = {0}, sums[3 * PAINT_LEVELS] = {0};
  for (int v = max(y - radius, 0); v < min(y + radius + 1, h); ++v) {
    for (int u = max(x - radius, 0); u < min(x + radius + 1, w); ++u) {
      int at = 3 * (v * w + u), colour[3] = {in[at], in[at + 1], in[at + 2]};
      int level = (colour[0] + colour[1] + colour[2]) * PAINT_LEVELS / 768;
      counts[level] += 1;
      UNROLL for (int c = 0; c < 3; ++c) sums[3 * level + c] += colour[c];
    }
  }
  int best = 0, most = 0;
  UNROLL for (int level = 0; level < PAINT_LEVELS; ++level) {
    if (counts[level] > most) {
      most = counts[level];
      best = level;
    }
  }
  UNROLL for (int c = 0; c < 3; ++c) out[3 * (y * w + x) + c] = sums[3 * best + c] / most;
}
#endif

#ifdef KERNEL_decode_varints
kernel void decode_varints(Bytes stream, Integers starts, global int* restrict out, int n, int fields) {
  int i = get_global_id(0);
  if (i >= n) return;
  int at = starts[i], value = 0;
  for (int field = 0; field < fields; ++field) {
    uint code = 0, shift = 0, piece;
    do {
      piece = stream[at++];
      code |= (piece & 127) << shift;
      shift += 7;
    } while (piece >= 128);
    value += (int)(code >> 1) ^ -(int)(code & 1);
    out[i * fields + field] = value;
  }
}
#endif

#ifdef KERNEL_backward_search
uint follow(global const uint* restrict index, uint row, uint base) {
  uint block = (row >> 5) * RANK_WORDS, lows = index[block + 4], highs = index[block + 5];
  uint same = (base & 1 ? lows : ~lows) & (base & 2 ? highs : ~highs);
  return index[block + base] + popcount(same & ((1u << (row & 31)) - 1));
}

kernel void backward_search(global const uint* restrict index, Bytes reads, global int* restrict out, int n, int length,
                            int rows) {
  int i = get_global_id(0);
  if (i >= n) return;
  uint first = 0, last = rows;
  for (int k = length - 1; k >= 0; --k) {
    uint base = reads[i * length + k];
    first = follow(index, first, base);
    last = follow(index, last, base);
    if (first == last) break;
  }
  out[2 * i] = first;
  out[2 * i + 1] = last;
}
#endif

#ifdef KERNEL_translate_codons
kernel void translate_codons(Bytes letters, Bytes code, global uchar* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  UNROLL for (int frame = 0; frame < 3; ++frame) {
    int codon = 0;
    bool is_known = true;
    UNROLL for (int k = 0; k < 3; ++k) {
      int letter = letters[3 * i + frame + k];
      if (letter == 'N') is_known = false;
      codon = codon << 2 | (letter >> 1 & 3);
    }
    out[frame * n + i] = is_known ? code[codon] : 'X';
  }
}
#endif

#ifdef KERNEL_format_integers
kernel void format_integers(Integers values, Integers starts, global uchar* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  int value = values[i], first = starts[i];
  if (value < 0) out[first++] = '-';
  uint rest = abs(value);
  for (int at = starts[i + 1] - 1; at >= first; --at) {
    out[at] = rest % 10 + '0';
    rest /= 10;
  }
}
#endif

#ifdef KERNEL_default_swaps
kernel void default_swaps(Integers terms, Integers issuers, Floats spreads, Floats hazards, Floats discounts,
                          global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  int curve = issuers[i] * HAZARD_YEARS;
  float alive = 1, protection = 0, annuity = 0;
  for (int quarter = 0; quarter < terms[i]; ++quarter) {
    float next = alive * exp(-0.25f * hazards[curve + quarter / 4]);
    protection += discounts[quarter] * (alive - next);
    annuity += discounts[quarter] * 0.125f * (alive + next);
    alive = next;
  }
  out[i] = LOSS_GIVEN_DEFAULT * protection - spreads[i] * annuity;
}
#endif

#ifdef KERNEL_vote_labels
kernel void vote_labels(Integers starts, Integers neighbours, Integers labels, global int* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  int first = starts[i], last = starts[i + 1], best = labels[i], most = 0;
  for (int edge = first; edge < last; ++edge) {
    int label = labels[neighbours[edge]], votes = 0;
    for (int other = first; other < last; ++other) {
      if (labels[neighbours[other]] == label) ++votes;
    }
    if (votes > most || (votes == most && label < best)) {
      most = votes;
      best = label;
    }
  }
  out[i] = best;
}
#endif

#ifdef KERNEL_jaro_winkler
kernel void jaro_winkler(Bytes names, Integers lengths, global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  Bytes a = names + 2 * i * JARO_PITCH, b = a + JARO_PITCH;
  int m = lengths[2 * i], l = lengths[2 * i + 1], reach = max(max(m, l) / 2 - 1, 0), prefix = 0;
  uint found = 0, taken = 0;
  for (int j = 0; j < m; ++j) {
    for (int k = max(j - reach, 0); k < min(j + reach + 1, l); ++k) {
      if ((taken >> k & 1) == 0 && a[j] == b[k]) {
        found |= 1u << j;
        taken |= 1u << k;
        break;
      }
    }
  }
  float matches = popcount(found), swapped = 0, likeness = 0;
  for (; found != 0; found &= found - 1, taken &= taken - 1) {
    if (a[31 - clz(found & -found)] != b[31 - clz(taken & -taken)]) swapped += 0.5f;
  }
  while (prefix < min(min(m, l), 4) && a[prefix] == b[prefix]) ++prefix;
  if (matches > 0) likeness = (matches / m + matches / l + (matches - swapped) / matches) / 3;
  out[i] = likeness + 0.1f * prefix * (1 - likeness);
}
#endif
