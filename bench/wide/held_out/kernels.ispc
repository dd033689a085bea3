// The kernels of kernels.hpp in ISPC.
#include "../constants.h"
#include "../prelude.isph"
#include "constants.h"

// The lanes first go along the corners of all the samples, and then along the channels.
KERNEL(deformable_attention, Floats values, Floats places, Floats weights, uniform float out[], Size n, Size side,
       Size channels) {
  EACH_LINE(slot, channels) {
    Size starts[4 * DEFORMABLE_POINTS];
    uniform float shares[4 * DEFORMABLE_POINTS];
    foreach (j = 0 ... 4 * DEFORMABLE_POINTS) {
      int k = slot * DEFORMABLE_POINTS + (j >> 2);
      float x = places[2 * k] * side - 0.5f, y = places[2 * k + 1] * side - 0.5f;
      int u = (int)floor(x) + (j & 1), v = (int)floor(y) + (j >> 1 & 1);
      bool inside = (u >= 0) & (u < side) & (v >= 0) & (v < side);
      starts[j] = select(inside, ((v * side + u) * DEFORMABLE_HEADS + slot % DEFORMABLE_HEADS) * channels, 0);
      shares[j] = select(inside, weights[k] * (1 - abs(x - u)) * (1 - abs(y - v)), 0.0f);
    }
    foreach (c = 0 ... channels) {
      float sum = 0;
#pragma unroll
      for (Size j = 0; j < 4 * DEFORMABLE_POINTS; ++j) sum += shares[j] * values[starts[j] + c];
      out[slot * channels + c] = sum;
    }
  }
}

// The lanes go along the components, through a transposed model.
KERNEL(mixture_posteriors, Floats samples, Floats model, uniform float out[], Size n, Size features, Size components) {
  Size pitch = 2 * features + 1;
  uniform float turned[2 * MIXTURE_MOST + 1][MIXTURE_MOST];
  for (Size f = 0; f < pitch; ++f) {
    foreach (k = 0 ... components) turned[f][k] = model[k * pitch + f];
  }
  for (Size i = begin; i < end; ++i) {
    uniform float* uniform row = out + i * components;
    float peaks = -1e30f, totals = 0;
    foreach (k = 0 ... components) {
      float squares = 0;
      for (Size f = 0; f < features; ++f) {
        float gap = samples[i * features + f] - turned[f][k];
        squares += gap * gap * turned[features + f][k];
      }
      float score = turned[2 * features][k] - 0.5f * squares;
      row[k] = score;
      peaks = max(peaks, score);
    }
    uniform float peak = reduce_max(peaks);
    foreach (k = 0 ... components) {
      float share = exp(row[k] - peak);
      row[k] = share;
      totals += share;
    }
    uniform float gain = 1 / reduce_add(totals);
    foreach (k = 0 ... components) row[k] *= gain;
  }
}

KERNEL(reflect_pad, Floats values, uniform float out[], Size n, Size w, Size h, Size pad) {
  Size wide = w + 2 * pad, high = h + 2 * pad;
  EACH_LINE(line, wide) {
    Size y = abs(line % high - pad);
    Floats from = values + (line / high * h + min(y, 2 * (h - 1) - y)) * w;
    uniform float* uniform to = out + line * wide + pad;
    foreach (x = 0 ... w) to[x] = from[x];
    for (Size k = 1; k <= pad; ++k) to[-k] = from[k], to[w - 1 + k] = from[w - 1 - k];
  }
}

// The count of points is a multiple of the lanes'.
KERNEL(hash_encoding, Floats points, Floats table, Floats resolutions, uniform float out[], Size n, Size levels,
       Size size) {
  for (Size level = begin; level < end; ++level) {
    Floats entries = table + 2 * level * size;
    for (Size first = 0; first < n; first += programCount) {
      float x, y, z, a = 0, b = 0;
      aos_to_soa3((uniform float* uniform)points + 3 * first, &x, &y, &z);
      x = x * resolutions[level] + 0.5f, y = y * resolutions[level] + 0.5f, z = z * resolutions[level] + 0.5f;
      unsigned int u = (int)x, v = (int)y, w = (int)z;
      x -= floor(x), y -= floor(y), z -= floor(z);
#pragma unroll
      for (Size corner = 0; corner < 8; ++corner) {
        float weight = (corner & 1 ? x : 1 - x) * (corner & 2 ? y : 1 - y) * (corner & 4 ? z : 1 - z);
        int slot = GRID_HASH(u + (corner & 1), v + (corner >> 1 & 1), w + (corner >> 2)) & (size - 1);
        a += entries[2 * slot] * weight, b += entries[2 * slot + 1] * weight;
      }
      soa_to_aos2(a, b, out + 2 * (level * n + first));
    }
  }
}

// A strip of 256 channels takes each step together. Their count is a multiple of that.
KERNEL(weighted_keys, Floats keys, Floats values, Floats rates, uniform float out[], Size n, Size channels,
       Size steps) {
  EACH_LINE(strip, 256) {
    Size left = strip * 256 % channels;
    Size first = strip * 256 / channels * steps * channels + left;
    uniform float above[256], below[256], levels[256];
    foreach (j = 0 ... 256) above[j] = 0, below[j] = 0, levels[j] = -30;
    for (Size step = 0; step < steps; ++step) {
      Size at = first + step * channels;
      foreach (j = 0 ... 256) {
        float key = keys[at + j], value = values[at + j];
        float raised = rates[channels + left + j] + key;
        float peak = max(levels[j], raised);
        float past = exp(levels[j] - peak), now = exp(raised - peak);
        out[at + j] = (past * above[j] + now * value) / (past * below[j] + now);
        float faded = levels[j] + rates[left + j];
        peak = max(faded, key), past = exp(faded - peak), now = exp(key - peak);
        above[j] = past * above[j] + now * value, below[j] = past * below[j] + now, levels[j] = peak;
      }
    }
  }
}

// The count is a multiple of the lanes'.
KERNEL(giou_loss, Floats predicted, Floats targets, uniform float out[], Size n) {
  EACH_LINE(batch, programCount) {
    Size first = batch * programCount;
    float a0, a1, a2, a3, b0, b1, b2, b3;
    aos_to_soa4((uniform float* uniform)predicted + 4 * first, &a0, &a1, &a2, &a3);
    aos_to_soa4((uniform float* uniform)targets + 4 * first, &b0, &b1, &b2, &b3);
    float common = max(min(a2, b2) - max(a0, b0), 0.0f) * max(min(a3, b3) - max(a1, b1), 0.0f);
    float either = (a2 - a0) * (a3 - a1) + (b2 - b0) * (b3 - b1) - common;
    float hull = (max(a2, b2) - min(a0, b0)) * (max(a3, b3) - min(a1, b1));
    out[first + programIndex] = 1 - common / (either + 1e-7f) + (hull - either) / (hull + 1e-7f);
  }
}

KERNEL(edge_softmax, Integers starts, Integers neighbours, Floats sources, Floats targets, uniform float out[], Size n,
       Size heads) {
  EACH_LINE(node, heads) {
    Size first = starts[node], last = starts[node + 1];
    foreach (head = 0 ... heads) {
      float own = targets[node * heads + head], peak = -1e30f, total = 0;
      for (Size edge = first; edge < last; ++edge) {
        float sum = own + sources[neighbours[edge] * heads + head];
        peak = max(peak, max(sum, 0.2f * sum));
      }
      for (Size edge = first; edge < last; ++edge) {
        float sum = own + sources[neighbours[edge] * heads + head];
        float weight = exp(max(sum, 0.2f * sum) - peak);
        out[edge * heads + head] = weight;
        total += weight;
      }
      float gain = 1 / total;
      for (Size edge = first; edge < last; ++edge) out[edge * heads + head] *= gain;
    }
  }
}

KERNEL(guided_step, const uniform uint16 latents[], const uniform uint16 plain[], const uniform uint16 prompted[],
       Floats terms, uniform uint16 out[], Size n, Size size) {
  for (Size sample = begin / size; sample * size < end; ++sample) {
    uniform float guidance = terms[3 * sample], now = terms[3 * sample + 1], next = terms[3 * sample + 2];
    uniform float removed = sqrt(1 - now), gain = 1 / sqrt(now), kept = sqrt(next), added = sqrt(1 - next);
    foreach (i = max(begin, sample * size) ... min(end, (sample + 1) * size)) {
      float noise = mix(half_to_float(plain[i]), half_to_float(prompted[i]), guidance);
      float clean = clamp((half_to_float(latents[i]) - removed * noise) * gain, -1.0f, 1.0f);
      out[i] = float_to_half(kept * clean + added * noise);
    }
  }
}

// The lanes walk as a packet, and one that has skipped waits for the rest. The count is a multiple of theirs.
KERNEL(tree_gravity, Floats bodies, Floats nodes, Floats reaches, Integers skips, uniform float out[], Size n,
       Size count) {
  EACH_LINE(batch, programCount) {
    float x, y, z, mass, ax = 0, ay = 0, az = 0, potential = 0;
    aos_to_soa4((uniform float* uniform)bodies + 4 * batch * programCount, &x, &y, &z, &mass);
    int resume = 0;
    for (Size node = 0; node < count; node = any(resume <= node) ? node + 1 : skips[node]) {
      float dx = nodes[4 * node] - x, dy = nodes[4 * node + 1] - y, dz = nodes[4 * node + 2] - z;
      float r2 = dx * dx + dy * dy + dz * dz;
      bool is_taken = (resume <= node) & (r2 > reaches[node]);
      float inverse = rsqrt(r2 + TREE_SOFTENING);
      float depth = select(is_taken, nodes[4 * node + 3] * inverse, 0.0f);
      float pull = depth * inverse * inverse;
      ax += dx * pull, ay += dy * pull, az += dz * pull, potential -= depth;
      resume = select(is_taken, (int)skips[node], resume);
    }
    soa_to_aos4(ax, ay, az, potential, out + 4 * batch * programCount);
  }
}

// Six lanes have a row of a product, and each factor is written out as a real 6 by 6 matrix.
KERNEL(link_products, Floats links, Floats factors, uniform float out[], Size sites) {
  float terms[4][6];
  int j = min(programIndex, 5);
  for (Size row = 0; row < 12; ++row) {
    terms[row / 3][row % 3 * 2] = factors[6 * row + j];
    terms[row / 3][row % 3 * 2 + 1] = factors[6 * row + (j ^ 1)] * (2 * (j & 1) - 1);
  }
  EACH_LINE(site, 36) {
#pragma unroll
    for (Size row = 0; row < 12; ++row) {
      Size first = site * 72 + row * 6;
      float sum = 0;
#pragma unroll
      for (Size k = 0; k < 6; ++k) sum += links[first + k] * terms[row / 3][k];
      if (programIndex < 6) out[first + programIndex] = sum;
    }
  }
}

KERNEL(plastic_return, Doubles state, Doubles strains, uniform double out[], Size n) {
  double third = over(1, 3), compliance = over(1, 3 * STEEL_SHEAR + STEEL_HARDENING);
  foreach (i = begin ... end) {
    double swelling = strains[i] + strains[n + i] + strains[2 * n + i], plastic = state[6 * n + i], s[6], squares = 0;
#pragma unroll
    for (Size k = 0; k < 6; ++k) s[k] = state[k * n + i] + 2 * STEEL_SHEAR * strains[k * n + i];
    double mean = (s[0] + s[1] + s[2]) * third;
    double pressure = mean + STEEL_LAME * swelling;
#pragma unroll
    for (Size k = 0; k < 3; ++k) {
      s[k] -= mean;
      squares += s[k] * s[k] + 2 * s[k + 3] * s[k + 3];
    }
    double mises = sqrt(1.5f * squares), limit = STEEL_YIELD + STEEL_HARDENING * plastic;
    mises = max(mises, limit);
    double flow = (mises - limit) * compliance;
    double kept = 1 - over(3 * STEEL_SHEAR * flow, mises);
#pragma unroll
    for (Size k = 0; k < 3; ++k) out[k * n + i] = s[k] * kept + pressure, out[(k + 3) * n + i] = s[k + 3] * kept;
    out[6 * n + i] = plastic + flow;
  }
}

KERNEL(spline_orbitals, Floats knots, Floats electrons, uniform float out[], Size orbitals, Size n, Size cells) {
  Size side = cells + 3;
  for (Size i = begin; i < end; ++i) {
    uniform float x = electrons[3 * i] * cells, y = electrons[3 * i + 1] * cells, z = electrons[3 * i + 2] * cells;
    Size u = (Size)x, v = (Size)y, w = (Size)z;
    uniform float r = x - u, s = y - v, t = z - w;
    uniform float a[4] = SPLINE_BASIS(r), b[4] = SPLINE_BASIS(s), c[4] = SPLINE_BASIS(t);
    uniform float* uniform sums = out + i * orbitals;
    foreach (m = 0 ... orbitals) sums[m] = 0;
    for (Size j = 0; j < 16; ++j) {
      Floats from = knots + (((u + j / 4) * side + v + j % 4) * side + w) * orbitals;
      uniform float weight = a[j / 4] * b[j % 4];
      foreach (m = 0 ... orbitals)
        sums[m] += weight * (c[0] * from[m] + c[1] * from[orbitals + m] + c[2] * from[2 * orbitals + m] +
                             c[3] * from[3 * orbitals + m]);
    }
  }
}

static inline void flow_at(Floats field, float x, float y, Size w, Size h, float& vx, float& vy) {
  x = clamp(x, 0.0f, w - 1.0f), y = clamp(y, 0.0f, h - 1.0f);
  int u = min((int)x, w - 2), v = min((int)y, h - 2);
  int at = 2 * (v * w + u);
  int below = at + 2 * w;
  float s = x - u, t = y - v;
  vx = mix(mix(field[at], field[at + 2], s), mix(field[below], field[below + 2], s), t);
  vy = mix(mix(field[at + 1], field[at + 3], s), mix(field[below + 1], field[below + 3], s), t);
}

KERNEL(streamlines, Floats field, Floats seeds, uniform float out[], Size n, Size w, Size h, Size steps) {
  foreach (i = begin ... end) {
    float x = seeds[2 * i], y = seeds[2 * i + 1];
    for (Size step = 0; step < steps; ++step) {
      bool inside = (x >= 0) & (x <= w - 1) & (y >= 0) & (y <= h - 1);
      if (!any(inside)) break;
      float ax, ay, bx, by, cx, cy, dx, dy, share = select(inside, 1.0f / 6, 0.0f);
      flow_at(field, x, y, w, h, ax, ay);
      flow_at(field, x + 0.5f * ax, y + 0.5f * ay, w, h, bx, by);
      flow_at(field, x + 0.5f * bx, y + 0.5f * by, w, h, cx, cy);
      flow_at(field, x + cx, y + cy, w, h, dx, dy);
      x += (ax + 2 * (bx + cx) + dx) * share, y += (ay + 2 * (by + cy) + dy) * share;
    }
    out[2 * i] = x, out[2 * i + 1] = y;
  }
}

// ISPC has no `lgamma`. This is Stirling's series, four further on.
static inline float log_gamma(float a) {
  float z = a + 4;
  float r = 1 / z;
  return (z - 0.5f) * log(z) - z + 0.9189385f + r * (1.0f / 12 - r * r * (1.0f / 360 - r * r * (1.0f / 1260))) -
         log(a * (a + 1) * (a + 2) * (a + 3));
}

KERNEL(gamma_tail, Floats shapes, Floats points, uniform float out[], Size n) {
  foreach (i = begin ... end) {
    float a = shapes[i], x = points[i];
    float front = exp(a * log(x) - x - log_gamma(a));
    if (x < a + 1) {
      float term = 1 / a;
      float sum = term;
      for (Size k = 1; k < GAMMA_TERMS; ++k) {
        term *= x / (a + k);
        sum += term;
        if (term < sum * GAMMA_CLOSE) break;
      }
      out[i] = 1 - front * sum;
    } else {
      float b = x + 1 - a, c = 1e30f;
      float d = 1 / b;
      float fraction = d;
      for (Size k = 1; k < GAMMA_TERMS; ++k) {
        float above = k * (a - k);
        b += 2, d = 1 / (above * d + b), c = b + above / c;
        fraction *= c * d;
        if (abs(c * d - 1) < GAMMA_CLOSE) break;
      }
      out[i] = front * fraction;
    }
  }
}

// The count is a multiple of the lanes'.
KERNEL(principal_stresses, Floats tensors, uniform float out[], Size n) {
  int even = 2 * programIndex;
  int odd = even + 1;
  EACH_LINE(batch, programCount) {
    uniform float* uniform from = (uniform float* uniform)tensors + 6 * batch * programCount;
    float p0, q0, r0, p1, q1, r1;
    aos_to_soa3(from, &p0, &q0, &r0);
    aos_to_soa3(from + 3 * programCount, &p1, &q1, &r1);
    float a = shuffle(p0, p1, even), b = shuffle(q0, q1, even), c = shuffle(r0, r1, even);
    float mean = (a + b + c) / 3;
    float d = shuffle(p0, p1, odd), e = shuffle(q0, q1, odd), f = shuffle(r0, r1, odd);
    a -= mean, b -= mean, c -= mean;
    float spread = sqrt((a * a + b * b + c * c + 2 * (d * d + e * e + f * f)) / 6 + 1e-12f);
    float determinant = a * (b * c - e * e) - d * (d * c - e * f) + f * (d * e - b * f);
    float angle = acos(clamp(determinant / (2 * spread * spread * spread), -1.0f, 1.0f)) / 3;
    float high = 2 * spread * cos(angle), low = 2 * spread * cos(angle + TWO_PI / 3);
    soa_to_aos3(mean + high, mean - high - low, mean + low, out + 3 * batch * programCount);
  }
}

static inline float phase_potential(float c, float around) {
  return c * c * c - c - PHASE_STIFFNESS * (around - 4 * c);
}

// From where five rows start, and five columns.
static inline float phase_step(Floats f, Size rows[5], int ll, int l, int x, int r, int rr) {
  float c = f[rows[2] + x], west = f[rows[2] + l], east = f[rows[2] + r], north = f[rows[1] + x],
        south = f[rows[3] + x];
  float nw = f[rows[1] + l], ne = f[rows[1] + r], sw = f[rows[3] + l], se = f[rows[3] + r];
  float flow =
      phase_potential(west, f[rows[2] + ll] + c + nw + sw) + phase_potential(east, c + f[rows[2] + rr] + ne + se) +
      phase_potential(north, nw + ne + f[rows[0] + x] + c) + phase_potential(south, sw + se + c + f[rows[4] + x]) -
      4 * phase_potential(c, west + east + north + south);
  return c + PHASE_STEP * flow;
}

KERNEL(phase_field, Floats field, uniform float out[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    Size rows[5];
    for (Size k = 0; k < 5; ++k) rows[k] = (y + k - 2 + h) % h * w;
    foreach (x = 2 ... w - 2) out[y * w + x] = phase_step(field, rows, x - 2, x - 1, x, x + 1, x + 2);
    foreach (k = 0 ... 4) {
      int columns[5];
#pragma unroll
      for (Size j = 0; j < 5; ++j) columns[j] = k + j - 4 + select(k + j < 4, (int)w, 0);
      out[y * w + columns[2]] = phase_step(field, rows, columns[0], columns[1], columns[2], columns[3], columns[4]);
    }
  }
}

// A pixel is a word. A row's count of pairs is a multiple of the lanes'.
KERNEL(pack_uyvy, Integers pixels, uniform int out[], Size pairs, Size h) {
  for (Size first = begin * pairs; first < end * pairs; first += programCount) {
    int low = pixels[2 * first + programIndex], high = pixels[2 * first + programCount + programIndex];
    int p = shuffle(low, high, 2 * programIndex), q = shuffle(low, high, 2 * programIndex + 1);
    int b0 = p & 255, g0 = p >> 8 & 255, r0 = p >> 16 & 255, b1 = q & 255, g1 = q >> 8 & 255, r1 = q >> 16 & 255;
    out[first + programIndex] = PAIR_BLUE(r0 + r1, g0 + g1, b0 + b1) | STUDIO_LUMA(r0, g0, b0) << 8 |
                                PAIR_RED(r0 + r1, g0 + g1, b0 + b1) << 16 | STUDIO_LUMA(r1, g1, b1) << 24;
  }
}

static inline int six_taps(Bytes p, int x, Size step) {
  return SIX_TAPS((int)p[x - 2 * step], (int)p[x - step], (int)p[x], (int)p[x + step], (int)p[x + 2 * step],
                  (int)p[x + 3 * step]);
}

KERNEL(half_pixels, Bytes reference, Integers motions, uniform uint8 out[], Size w, Size h) {
  Size pitch = w + 2 * MOTION_MARGIN;
  for (Size y = begin; y < end; ++y) {
    for (Size left = 0; left < w; left += MOTION_BLOCK) {
      Size block = y / MOTION_BLOCK * (w / MOTION_BLOCK) + left / MOTION_BLOCK;
      Size dx = motions[2 * block], dy = motions[2 * block + 1];
      Bytes p = reference + (y + MOTION_MARGIN + (dy >> 1)) * pitch + left + MOTION_MARGIN + (dx >> 1);
      foreach (x = 0 ... MOTION_BLOCK) {
        int value;
        if (dx & dy & 1) {
          value = (SIX_TAPS(six_taps(p - 2 * pitch, x, 1), six_taps(p - pitch, x, 1), six_taps(p, x, 1),
                            six_taps(p + pitch, x, 1), six_taps(p + 2 * pitch, x, 1), six_taps(p + 3 * pitch, x, 1)) +
                   512) >>
                  10;
        } else if ((dx | dy) & 1) {
          value = (six_taps(p, x, dx & 1 ? 1 : pitch) + 16) >> 5;
        } else {
          value = p[x];
        }
        out[y * w + left + x] = clamp(value, 0, 255);
      }
    }
  }
}

KERNEL(vertex_normals, Floats points, Integers corners, Integers starts, Integers faces, uniform float out[], Size n) {
  foreach (i = begin ... end) {
    float x = 0, y = 0, z = 0;
    for (int k = starts[i], last = starts[i + 1]; k < last; ++k) {
      int face = faces[k];
      int a = 3 * corners[3 * face], b = 3 * corners[3 * face + 1], c = 3 * corners[3 * face + 2];
      float ax = points[a], ay = points[a + 1], az = points[a + 2];
      float ux = points[b] - ax, uy = points[b + 1] - ay, uz = points[b + 2] - az;
      float vx = points[c] - ax, vy = points[c + 1] - ay, vz = points[c + 2] - az;
      x += uy * vz - uz * vy, y += uz * vx - ux * vz, z += ux * vy - uy * vx;
    }
    float gain = rsqrt(x * x + y * y + z * z + 1e-20f);
    out[3 * i] = x * gain, out[3 * i + 1] = y * gain, out[3 * i + 2] = z * gain;
  }
}

// A lane has one channel of a pixel, whose neighbours lie `left` before it and `right` after it.
static inline void resolve_stretch(Floats frame, Floats history, Floats motions, uniform float out[], Size w, Size h,
                                   Size y, Size first, Size last, Size left, Size right) {
  foreach (j = 4 * first ... 4 * last) {
    float own = frame[4 * y * w + j];
    float low = own, high = own;
#pragma unroll
    for (Size dy = -1; dy <= 1; ++dy) {
      Floats row = frame + 4 * clamp(y + dy, 0, h - 1) * w;
      float a = row[j - left], b = row[j], c = row[j + right];
      low = min(min(low, a), min(b, c)), high = max(max(high, a), max(b, c));
    }
    int x = j >> 2;
    float u = x - motions[2 * (y * w + x)], v = y - motions[2 * (y * w + x) + 1];
    float s = u - floor(u), t = v - floor(v);
    bool inside = (u >= 0) & (v >= 0) & (u < w - 1) & (v < h - 1);
    int at = select(inside, 4 * ((int)v * w + (int)u) + (j & 3), 0);
    float past = mix(mix(history[at], history[at + 4], s), mix(history[at + 4 * w], history[at + 4 * w + 4], s), t);
    out[4 * y * w + j] = select(inside, mix(clamp(past, low, high), own, FRESH_SHARE), own);
  }
}

KERNEL(temporal_resolve, Floats frame, Floats history, Floats motions, uniform float out[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    resolve_stretch(frame, history, motions, out, w, h, y, 0, 1, 0, 4);
    resolve_stretch(frame, history, motions, out, w, h, y, 1, w - 1, 4, 4);
    resolve_stretch(frame, history, motions, out, w, h, y, w - 1, w, 4, 0);
  }
}

// The sums go down the columns first, and then along the row.
KERNEL(area_resize, Bytes picture, uniform uint8 out[], Size w, Size h, Size from_w, Size from_h) {
  uniform float across = (uniform float)from_w / w, down = (uniform float)from_h / h;
  uniform float gain = 1 / (across * down);
  Size taps = (Size)ceil(across) + 1;
  uniform float* uniform columns = uniform new uniform float[from_w + taps];
  for (Size y = begin; y < end; ++y) {
    uniform float top = y * down;
    uniform float bottom = top + down;
    foreach (u = 0 ... from_w + taps) columns[u] = 0;
    for (Size v = (Size)top; v < min((Size)ceil(bottom), from_h); ++v) {
      uniform float height = min(v + 1.0f, bottom) - max((uniform float)v, top);
      foreach (u = 0 ... from_w) columns[u] += (int)picture[v * from_w + u] * height;
    }
    foreach (x = 0 ... w) {
      float left = x * across;
      float right = left + across, sum = 0;
      for (Size k = 0; k < taps; ++k) {
        int u = (int)left + k;
        sum += columns[u] * max(min(u + 1.0f, right) - max((float)u, left), 0.0f);
      }
      out[y * w + x] = min((int)(sum * gain + 0.5f), 255);
    }
  }
  delete[] columns;
}

// A frame is a word.
KERNEL(chorus, Integers frames, Integers rates, uniform int out[], Size n, Size voices) {
  foreach (i = begin ... end) {
    int own = frames[CHORUS_LEAD + i];
    float left = own << 16 >> 16, right = own >> 16;
    for (Size voice = 0; voice < voices; ++voice) {
      float delay = CHORUS_DEPTH * sin((int)((unsigned int)i * rates[voice]) * (TWO_PI * 0x1p-32f));
      int at = CHORUS_LEAD + i - CHORUS_DELAY - (int)floor(delay);
      int a = frames[at], b = frames[at - 1];
      float part = delay - floor(delay);
      left += CHORUS_WET * mix(a << 16 >> 16, b << 16 >> 16, part), right += CHORUS_WET * mix(a >> 16, b >> 16, part);
    }
    out[i] = (clamp((int)round(left), -32768, 32767) & 0xffff) | clamp((int)round(right), -32768, 32767) << 16;
  }
}

KERNEL(viewshed, Floats heights, uniform uint8 out[], Size w, Size h, Size mast_x, Size mast_y) {
  uniform float eye = heights[mast_y * w + mast_x] + MAST_HEIGHT;
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... w) {
      int steps = max(max(abs(x - mast_x), abs(y - mast_y)), 1), seen = 1;
      int dx = (x - mast_x) * 65536 / steps, dy = (y - mast_y) * 65536 / steps;
      float rise = heights[y * w + x] - eye;
      for (int k = 1; k < steps; ++k) {
        int u = mast_x + ((k * dx + 32768) >> 16), v = mast_y + ((k * dy + 32768) >> 16);
        if ((heights[v * w + u] - eye) * steps > rise * k) {
          seen = 0;
          break;
        }
      }
      out[y * w + x] = seen;
    }
  }
}

// The lanes are the levels, so the sums stay in registers.
KERNEL(oil_paint, Bytes picture, uniform uint8 out[], Size w, Size h, Size radius) {
  for (Size y = begin; y < end; ++y) {
    for (Size x = 0; x < w; ++x) {
      Size most = 0, red, green, blue;
      for (Size first = 0; first < PAINT_LEVELS; first += programCount) {
        int counts = 0, reds = 0, greens = 0, blues = 0;
        for (Size v = max(y - radius, 0); v < min(y + radius + 1, h); ++v) {
          for (Size u = max(x - radius, 0); u < min(x + radius + 1, w); ++u) {
            Bytes p = picture + 3 * (v * w + u);
            Size r = p[0], g = p[1], b = p[2];
            int mask = select(first + programIndex == (r + g + b) * PAINT_LEVELS / 768, -1, 0);
            counts -= mask, reds += r & mask, greens += g & mask, blues += b & mask;
          }
        }
        Size peak = reduce_max(counts);
        Size lane = count_trailing_zeros(packmask(counts == peak));
        if (peak > most)
          most = peak, red = extract(reds, lane), green = extract(greens, lane), blue = extract(blues, lane);
      }
      uniform uint8* uniform to = out + 3 * (y * w + x);
      to[0] = red / most, to[1] = green / most, to[2] = blue / most;
    }
  }
}

KERNEL(decode_varints, Bytes stream, Integers starts, uniform int out[], Size n, Size fields) {
  foreach (i = begin ... end) {
    int at = starts[i], value = 0;
    for (Size field = 0; field < fields; ++field) {
      unsigned int code = 0, shift = 0, piece;
      do {
        piece = stream[at++];
        code |= (piece & 127) << shift;
        shift += 7;
      } while (piece >= 128);
      value += (int)(code >> 1) ^ -(int)(code & 1);
      out[i * fields + field] = value;
    }
  }
}

// ISPC's own `popcnt` takes one lane at a time.
static inline int follow_base(Integers index, int row, int base) {
  int block = (row >> 5) * RANK_WORDS;
  unsigned int bits =
      (index[block + 4] ^ ((base & 1) - 1)) & (index[block + 5] ^ ((base >> 1) - 1)) & ~(-1 << (row & 31));
  bits -= bits >> 1 & 0x55555555;
  bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
  return index[block + base] + (((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24);
}

KERNEL(backward_search, Integers index, Bytes reads, uniform int out[], Size n, Size length, Size rows) {
  foreach (i = begin ... end) {
    int first = 0, last = rows;
    for (Size k = length - 1; k >= 0; --k) {
      int base = reads[i * length + k];
      first = follow_base(index, first, base), last = follow_base(index, last, base);
      if (first == last) break;
    }
    out[2 * i] = first, out[2 * i + 1] = last;
  }
}

// Words are gathered, since bytes would come one at a time. N is 78, and X is 88.
KERNEL(translate_codons, Bytes letters, Bytes code, uniform uint8 out[], Size n) {
  uniform int acids[64];
  foreach (k = 0 ... 64) acids[k] = code[k];
  foreach (i = begin ... end) {
    int early = *((uniform int* varying)(letters + 3 * i)), late = *((uniform int* varying)(letters + 3 * i + 1));
#pragma unroll
    for (Size frame = 0; frame < 3; ++frame) {
      int word = frame == 0 ? early : late >> 8 * (frame - 1);
      int a = word & 255, b = word >> 8 & 255, c = word >> 16 & 255;
      int acid = acids[(a & 6) << 3 | (b & 6) << 1 | (c & 6) >> 1];
      out[frame * n + i] = select((a == 78) | (b == 78) | (c == 78), 88, acid);
    }
  }
}

// A minus is 45, and a zero is 48.
KERNEL(format_integers, Integers values, Integers starts, uniform uint8 out[], Size n) {
  foreach (i = begin ... end) {
    int value = values[i], first = starts[i];
    if (value < 0) out[first++] = 45;
    unsigned int rest = abs(value);
    for (int at = starts[i + 1] - 1; at >= first; --at) {
      unsigned int tens = rest / 10;
      out[at] = rest - 10 * tens + 48;
      rest = tens;
    }
  }
}

KERNEL(default_swaps, Integers terms, Integers issuers, Floats spreads, Floats hazards, Floats discounts,
       uniform float out[], Size n) {
  foreach (i = begin ... end) {
    int curve = issuers[i] * HAZARD_YEARS, term = terms[i];
    float alive = 1, protection = 0, annuity = 0;
    for (Size quarter = 0, longest = reduce_max(term); quarter < longest; ++quarter) {
      float next = alive * exp(-0.25f * hazards[curve + quarter / 4]);
      float discount = select(quarter < term, (float)discounts[quarter], 0.0f);
      protection += discount * (alive - next), annuity += discount * 0.125f * (alive + next), alive = next;
    }
    out[i] = LOSS_GIVEN_DEFAULT * protection - spreads[i] * annuity;
  }
}

// The lanes go along a node's edges.
KERNEL(vote_labels, Integers starts, Integers neighbours, Integers labels, uniform int out[], Size n) {
  for (Size i = begin; i < end; ++i) {
    Size first = starts[i], last = starts[i + 1];
    int best = labels[i], most = 0;
    foreach (edge = first ... last) {
      int label = labels[neighbours[edge]], votes = 0;
      for (Size other = first; other < last; ++other) votes += select(labels[neighbours[other]] == label, 1, 0);
      if ((votes > most) | ((votes == most) & (label < best))) most = votes, best = label;
    }
    out[i] = reduce_min(select(most == reduce_max(most), best, 0x7fffffff));
  }
}

// The lanes go along the second name.
KERNEL(jaro_winkler, Bytes names, Integers lengths, uniform float out[], Size n) {
  for (Size i = begin; i < end; ++i) {
    Bytes a = names + 2 * i * JARO_PITCH;
    Bytes b = a + JARO_PITCH;
    Size m = lengths[2 * i], l = lengths[2 * i + 1];
    Size reach = max(max(m, l) / 2 - 1, 0), prefix = 0, swaps = 0;
    uniform int64 found = 0, taken = 0, one = 1;
    for (Size j = 0; j < m; ++j) {
      uniform int64 same = 0;
#pragma unroll
      for (Size k = 0; k < JARO_PITCH; k += programCount)
        same |= (uniform int64)packmask(b[k + programIndex] == a[j]) << k;
      same &= ~taken & -(one << max(j - reach, 0)) & ((one << min(j + reach + 1, l)) - 1);
      taken |= same & -same, found |= (same != 0 ? one : 0) << j;
    }
    uniform float matches = popcnt(found), likeness = 0;
    for (; found != 0; found &= found - 1, taken &= taken - 1)
      swaps += a[count_trailing_zeros(found)] != b[count_trailing_zeros(taken)] ? 1 : 0;
    while (prefix < min(min(m, l), 4) && a[prefix] == b[prefix]) ++prefix;
    if (matches > 0) likeness = (matches / m + matches / l + (matches - 0.5f * swaps) / matches) / 3;
    out[i] = likeness + 0.1f * prefix * (1 - likeness);
  }
}
