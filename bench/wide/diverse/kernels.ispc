// The kernels of kernels.hpp in ISPC.
#include "../constants.h"
#include "../prelude.isph"
#include "constants.h"

KERNEL(fold_columns, Floats columns, uniform float out[], Size n, Size side, Size taps) {
  EACH_LINE(channel, side * side) {
    uniform float* uniform plane = out + channel * side * side;
    foreach (i = 0 ... side * side) plane[i] = 0;
    for (Size tap = 0; tap < taps * taps; ++tap) {
      Size dy = taps / 2 - tap / taps, dx = taps / 2 - tap % taps;
      Size left = max(-dx, 0), right = min(side - dx, side);
      Floats from = columns + (channel * taps * taps + tap) * side * side;
      for (Size y = max(-dy, 0); y < min(side - dy, side); ++y) {
        foreach (x = left ... right) plane[y * side + x] += from[(y + dy) * side + x + dx];
      }
    }
  }
}

// The last batch of a line overlaps the one before it.
KERNEL(winograd_input, Floats values, uniform float out[], Size n, Size across) {
  Size pitch = 2 * across + 2;
  EACH_LINE(line, across) {
    uniform float* uniform top = (uniform float* uniform)values + (line / across * pitch + line % across * 2) * pitch;
    for (Size next = 0; next < across; next += programCount) {
      Size first = min(next, across - programCount);
      float rows[4][4];
#pragma unroll
      for (Size y = 0; y < 4; ++y) {
        float a, b, c, d;
        aos_to_soa2(top + y * pitch + 2 * first, &a, &b);
        aos_to_soa2(top + y * pitch + 2 * first + 2, &c, &d);
        rows[y][0] = a - c, rows[y][1] = b + c, rows[y][2] = c - b, rows[y][3] = b - d;
      }
#pragma unroll
      for (Size x = 0; x < 4; ++x) {
        uniform float* uniform to = out + x * n + line * across + first;
        to[programIndex] = rows[0][x] - rows[2][x];
        to[4 * n + programIndex] = rows[1][x] + rows[2][x];
        to[8 * n + programIndex] = rows[2][x] - rows[1][x];
        to[12 * n + programIndex] = rows[1][x] - rows[3][x];
      }
    }
  }
}

// A part takes its share of the features, in strips of 256, so it needs no atomics.
KERNEL(embedding_gradient, Integers words, Floats gradients, uniform float out[], Size features, Size tokens) {
  Size first = features / 256 * begin / tokens * 256, last = features / 256 * end / tokens * 256;
  if (first == last) return;
  for (Size token = 0; token < tokens; ++token) {
    Size word = words[token];
    if (word == IGNORED_WORD) continue;
    foreach (k = first ... last) out[word * features + k] += gradients[token * features + k];
  }
}

// The width is a multiple of twice the lanes'.
KERNEL(upsample_add, Floats coarse, Floats lateral, uniform float out[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    for (Size x = 0; x < w; x += 2 * programCount) {
      float values = coarse[y / 2 * (w / 2) + x / 2 + programIndex];
      Size low = y * w + x, high = y * w + x + programCount;
      out[low + programIndex] = lateral[low + programIndex] + shuffle(values, programIndex >> 1);
      out[high + programIndex] = lateral[high + programIndex] + shuffle(values, (programCount + programIndex) >> 1);
    }
  }
}

// The lanes go along the points, whose count is a multiple of theirs.
KERNEL(ball_query, Floats points, Floats centres, uniform int out[], Size n, Size count) {
  for (Size i = begin; i < end; ++i) {
    uniform float x = centres[3 * i], y = centres[3 * i + 1], z = centres[3 * i + 2];
    uniform int* uniform members = out + i * BALL_MEMBERS;
    Size found = 0;
    for (Size first = 0; first < count && found < BALL_MEMBERS; first += programCount) {
      float dx, dy, dz;
      aos_to_soa3((uniform float* uniform)points + 3 * first, &dx, &dy, &dz);
      dx -= x, dy -= y, dz -= z;
      Size inside = packmask(dx * dx + dy * dy + dz * dz < BALL_RADIUS_SQUARED);
      for (; inside != 0 && found < BALL_MEMBERS; inside &= inside - 1)
        members[found++] = first + count_trailing_zeros(inside);
    }
    for (Size k = found; k < BALL_MEMBERS; ++k) members[k] = members[0];
  }
}

KERNEL(cost_volume, Floats first, Floats second, uniform float out[], Size w, Size h, Size channels) {
  EACH_LINE(y, COST_SPAN * COST_SPAN) {
    for (Size shift = 0; shift < COST_SPAN * COST_SPAN; ++shift) {
      Size dx = shift % COST_SPAN - COST_REACH, v = y + shift / COST_SPAN - COST_REACH;
      uniform float* uniform row = out + (shift * h + y) * w;
      foreach (x = 0 ... w) row[x] = 0;
      if (v < 0 || v >= h) continue;
      foreach (x = max(-dx, 0) ... min(w - dx, w)) {
        float sum = 0;
        for (Size c = 0; c < channels; ++c) sum += first[(c * h + y) * w + x] * second[(c * h + v) * w + dx + x];
        row[x] = sum / channels;
      }
    }
  }
}

KERNEL(advantages, Floats rewards, Floats values, Bytes ends, uniform float out[], Size n, Size steps) {
  for (Size t = steps - 1; t >= 0; --t) {
    foreach (i = t * n + begin ... t * n + end) {
      float discount = REWARD_DISCOUNT * (1 - (float)(int)ends[i]), later = 0;
      if (t < steps - 1) later = out[i + n];
      out[i] = rewards[i] + discount * values[i + n] - values[i] + discount * TRACE_DECAY * later;
    }
  }
}

KERNEL(join_channels, Floats first, Floats second, uniform float out[], Size n, Size left, Size right) {
  EACH_LINE(pixel, left + right) {
    uniform float* uniform to = out + pixel * (left + right);
    foreach (k = 0 ... left) to[k] = first[pixel * left + k];
    foreach (k = 0 ... right) to[left + k] = second[pixel * right + k];
  }
}

// The library has neither `tanh` nor `log1p`. Beyond the limit, the hyperbolic tangent is 1 either way.
KERNEL(mish, Floats values, Floats biases, uniform float out[], Size n, Size channels) {
  EACH_LINE(pixel, channels) {
    foreach (k = 0 ... channels) {
      float x = values[pixel * channels + k] + biases[k];
      float soft = log(1 + exp(min(x, SOFTPLUS_LINEAR)));
      out[pixel * channels + k] = x * (1 - 2 / (exp(2 * soft) + 1));
    }
  }
}

// A lane has a real or an imaginary part, and finds the other in the lane beside it.
KERNEL(qubit_gate, Doubles state, Doubles gate, uniform double out[], Size n, Size qubit) {
  Size stride = 1 << qubit;
  double sign = 2 * (programIndex & 1) - 1;
  uniform double g0 = gate[0], g2 = gate[2], g4 = gate[4], g6 = gate[6];
  double g1 = sign * gate[1], g3 = sign * gate[3], g5 = sign * gate[5], g7 = sign * gate[7];
  EACH_LINE(block, stride) {
    foreach (i = 4 * block * stride ... (4 * block + 2) * stride) {
      double a = state[i], b = state[i + 2 * stride];
      double other_a = shuffle(a, programIndex ^ 1), other_b = shuffle(b, programIndex ^ 1);
      out[i] = g0 * a + g1 * other_a + g2 * b + g3 * other_b;
      out[i + 2 * stride] = g4 * a + g5 * other_a + g6 * b + g7 * other_b;
    }
  }
}

// The lanes go along a material's nuclides. The count of points is a power of two.
KERNEL(cross_sections, Doubles energies, Integers materials, Integers starts, Doubles densities, Doubles table,
       uniform double out[], Size n) {
  const Size width = NUCLIDE_REACTIONS + 1;
  for (Size i = begin; i < end; ++i) {
    uniform double energy = energies[i];
    double sums[NUCLIDE_REACTIONS];
    for (Size k = 0; k < NUCLIDE_REACTIONS; ++k) sums[k] = 0;
    foreach (nuclide = starts[materials[i]] ... starts[materials[i] + 1]) {
      int low = nuclide * NUCLIDE_POINTS * width;
      for (Size step = NUCLIDE_POINTS / 2 * width; step >= width; step /= 2)
        low += select(table[low + step] <= energy, (int)step, 0);
      double share = over(energy - table[low], table[low + width] - table[low]);
      for (Size k = 0; k < NUCLIDE_REACTIONS; ++k) {
        double below = table[low + 1 + k], above = table[low + width + 1 + k];
        sums[k] += densities[nuclide] * (below + share * (above - below));
      }
    }
    for (Size k = 0; k < NUCLIDE_REACTIONS; ++k) out[i * NUCLIDE_REACTIONS + k] = reduce_add(sums[k]);
  }
}

KERNEL(shock_viscosity, Doubles u, Doubles v, Doubles pressure, Doubles density, uniform double out[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... w) {
      int a = y * (w + 1) + x, b = (y + 1) * (w + 1) + x, p = (y + 1) * (w + 2) + x + 1;
      double ux = u[a + 1] + u[b + 1] - u[a] - u[b], vy = v[b] + v[b + 1] - v[a] - v[a + 1];
      double uy = u[b] + u[b + 1] - u[a] - u[a + 1], vx = v[a + 1] + v[b + 1] - v[a] - v[b];
      double px = (pressure[p + 1] - pressure[p - 1]) * 0.5d, py = (pressure[p + w + 2] - pressure[p - w - 2]) * 0.5d;
      double square = max(px * px + py * py, (double)FLAT_PRESSURE);
      double limiter = over(ux * px * px + vy * py * py + (uy + vx) * px * py, 2 * square);
      double width = over(sqrt(square), max(max(abs(px), abs(py)), (double)FLAT_PRESSURE));
      double squeeze = select(ux + vy < 0, min(limiter, 0.0d), 0.0d);
      out[y * w + x] = 2 * density[y * w + x] * width * width * squeeze * squeeze;
    }
  }
}

static inline double volume_part(const double p[8][3], Size a, Size b, Size c, Size d) {
  double e[3], f[3], g[3];
  for (Size k = 0; k < 3; ++k)
    e[k] = p[a][k] - p[b][k] + p[c][k] - p[d][k], f[k] = p[6][k] - p[a][k], g[k] = p[d][k] - p[0][k];
  return e[0] * (f[1] * g[2] - f[2] * g[1]) + e[1] * (f[2] * g[0] - f[0] * g[2]) + e[2] * (f[0] * g[1] - f[1] * g[0]);
}

KERNEL(cell_volumes, Doubles xs, Doubles ys, Doubles zs, Integers corners, uniform double out[], Size n) {
  foreach (i = begin ... end) {
    double p[8][3];
#pragma unroll
    for (Size k = 0; k < 8; ++k) {
      int node = corners[8 * i + k];
      p[k][0] = xs[node], p[k][1] = ys[node], p[k][2] = zs[node];
    }
    out[i] = over(volume_part(p, 3, 1, 7, 2) + volume_part(p, 4, 3, 5, 7) + volume_part(p, 1, 4, 2, 5), 12);
  }
}

static inline int lorenzo_level(float value) { return (int)round(value * LORENZO_GAIN); }
static inline int lorenzo_code(int change) { return select(abs(change) < LORENZO_RADIUS, change + LORENZO_RADIUS, 0); }

KERNEL(lorenzo_codes, Floats field, uniform uint16 out[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    Size first = y * w;
    out[first] = extract(lorenzo_code(lorenzo_level(field[first]) - lorenzo_level(y > 0 ? field[first - w] : 0)), 0);
    foreach (i = first + 1 ... first + w) {
      int change = lorenzo_level(field[i]) - lorenzo_level(field[i - 1]);
      if (y > 0) change -= lorenzo_level(field[i - w]) - lorenzo_level(field[i - w - 1]);
      out[i] = lorenzo_code(change);
    }
  }
}

// The count of times is a multiple of eight times the lanes'.
KERNEL(dedisperse, Bytes samples, Floats delays, uniform float out[], Size n, Size trials, Size channels, Size pitch) {
  for (Size first = 0; first < n; first += 8 * programCount) {
    for (Size trial = begin; trial < end; ++trial) {
      int sums[8];
      for (Size k = 0; k < 8; ++k) sums[k] = 0;
      for (Size channel = 0; channel < channels; ++channel) {
        Bytes from = samples + channel * pitch + first + (Size)(trial * delays[channel]);
#pragma unroll
        for (Size k = 0; k < 8; ++k) sums[k] += from[k * programCount + programIndex];
      }
      for (Size k = 0; k < 8; ++k) out[trial * n + first + k * programCount + programIndex] = sums[k];
    }
  }
}

KERNEL(chebyshev_series, Doubles times, Doubles coefficients, uniform double out[], Size n, Size terms) {
  foreach (i = begin ... end) {
    int piece = (int)times[i];
    double x = 2 * (times[i] - piece) - 1, last = 0, before = 0;
    for (Size k = terms - 1; k > 0; --k) {
      double next = 2 * x * last - before + coefficients[piece * terms + k];
      before = last, last = next;
    }
    out[i] = x * last - before + coefficients[piece * terms];
  }
}

KERNEL(diagonal_spmv, Floats diagonals, Integers offsets, Floats x, uniform float out[], Size n, Size count) {
  for (Size first = begin; first < end; first += 2048) {
    Size last = min(first + 2048, end);
    foreach (row = first ... last) out[row] = 0;
    for (Size k = 0; k < count; ++k) {
      Size offset = offsets[k];
      Size low = max(first, -offset);
      Size high = max(low, min(last, n - offset));
      foreach (row = low ... high) out[row] += diagonals[k * n + row] * x[row + offset];
    }
  }
}

KERNEL(chroma_key, Integers front, Integers back, uniform int out[], Size n) {
  foreach (i = begin ... end) {
    int own = front[i], behind = back[i], pixel = 0xff000000;
    float rgb[3];
    for (Size k = 0; k < 3; ++k) rgb[k] = own >> 8 * k & 255;
    float blue = -0.169f * rgb[0] - 0.331f * rgb[1] + 0.5f * rgb[2] - KEY_BLUE;
    float red = 0.5f * rgb[0] - 0.419f * rgb[1] - 0.081f * rgb[2] - KEY_RED;
    float t = clamp((sqrt(blue * blue + red * red) - KEY_INNER) * KEY_SOFTNESS, 0.0f, 1.0f);
    float alpha = t * t * (3 - 2 * t);
    for (Size k = 0; k < 3; ++k) pixel |= (int)(mix((float)(behind >> 8 * k & 255), rgb[k], alpha) + 0.5f) << 8 * k;
    out[i] = pixel;
  }
}

KERNEL(skeletonise, Bytes image, uniform uint8 out[], Size w, Size h) {
  for (Size y = max(begin, 1); y < min(end, h - 1); ++y) {
    foreach (i = y * w + 1 ... (y + 1) * w - 1) {
      uint8 a = image[i - w], b = image[i - w + 1], c = image[i + 1], d = image[i + w + 1];
      uint8 e = image[i + w], f = image[i + w - 1], g = image[i - 1], k = image[i - w - 1];
      uint8 count = a + b + c + d + e + f + g + k;
      uint8 rises = (~a & b) + (~b & c) + (~c & d) + (~d & e) + (~e & f) + (~f & g) + (~g & k) + (~k & a);
      bool goes = (count >= 2) & (count <= 6) & (rises == 1) & ((c & e & (a | g)) == 0);
      out[i] = select(goes, (int8)0, (int8)image[i]);
    }
  }
}

// With one neighbour, that one is the guess.
KERNEL(paeth_filter, Bytes image, uniform uint8 out[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    for (Size i = y * w; i < y * w + PAETH_PIXEL; ++i) out[i] = image[i] - (y > 0 ? image[i - w] : 0);
    if (y == 0) {
      foreach (i = PAETH_PIXEL ... w) out[i] = image[i] - image[i - PAETH_PIXEL];
      continue;
    }
    foreach (i = y * w + PAETH_PIXEL ... (y + 1) * w) {
      int left = image[i - PAETH_PIXEL], above = image[i - w], corner = image[i - w - PAETH_PIXEL];
      int guess = left + above - corner;
      int a = abs(guess - left), b = abs(guess - above), c = abs(guess - corner);
      out[i] = image[i] - select(a <= min(b, c), left, select(b <= c, above, corner));
    }
  }
}

KERNEL(panorama_view, Floats panorama, Floats turn, uniform float out[], Size w, Size h, Size around) {
  for (Size y = begin; y < end; ++y) {
    uniform float t = (uniform float)(2 * y - h) / w;
    foreach (x = 0 ... w) {
      float s = (float)(2 * x - w) / w, ray[3];
      for (Size k = 0; k < 3; ++k) ray[k] = turn[3 * k] * s + turn[3 * k + 1] * t + turn[3 * k + 2];
      float u = (atan2(ray[0], ray[2]) * TURNS_PER_RADIAN + 0.5f) * around;
      float v = (atan2(ray[1], sqrt(ray[0] * ray[0] + ray[2] * ray[2])) * TURNS_PER_RADIAN + 0.25f) * around;
      int left = min((int)u, around - 1), top = min((int)v, around / 2 - 2);
      int right = select(left + 1 < around, left + 1, 0);
      float upper = mix(panorama[top * around + left], panorama[top * around + right], u - left);
      float lower = mix(panorama[(top + 1) * around + left], panorama[(top + 1) * around + right], u - left);
      out[y * w + x] = mix(upper, lower, v - top);
    }
  }
}

KERNEL(deinterlace, Bytes field, uniform uint8 out[], Size w, Size h) {
  EACH_LINE(line, 2) {
    Bytes above = field + line * w;
    Bytes below = field + min(line + 1, h / 2 - 1) * w;
    uniform uint8* uniform made = out + (2 * line + 1) * w;
    memcpy(made - w, (void* uniform)above, w);
    for (Size k = 0; k < 4; ++k) {
      Size x = k < 2 ? k : w - 4 + k;
      made[x] = ((Size)above[x] + below[x] + 1) >> 1;
    }
    foreach (x = 2 ... w - 2) {
      int a[5], b[5];
      for (Size k = 0; k < 5; ++k) a[k] = above[x + k - 2], b[k] = below[x + k - 2];
      int upright = abs(a[1] - b[1]) + abs(a[2] - b[2]) + abs(a[3] - b[3]);
      int falling = abs(a[0] - b[2]) + abs(a[1] - b[3]) + abs(a[2] - b[4]);
      int rising = abs(a[2] - b[0]) + abs(a[3] - b[1]) + abs(a[4] - b[2]);
      int sum = select(falling < upright, a[1] + b[3], a[2] + b[2]);
      made[x] = (select(rising < min(upright, falling), a[3] + b[1], sum) + 1) >> 1;
    }
  }
}

// The lanes go along a word's bits.
KERNEL(brief_descriptors, Bytes image, Floats points, Floats pattern, uniform uint32 out[], Size n, Size w) {
  for (Size i = begin; i < end; ++i) {
    Floats point = points + i / BRIEF_WORDS * 4;
    Size centre = (Size)point[1] * w + (Size)point[0];
    uniform float c = point[2], s = point[3];
    uniform uint32 word = 0;
    for (Size bit = 0; bit < 32; bit += programCount) {
      float x, y, u, v;
      aos_to_soa4((uniform float* uniform)pattern + 4 * (i % BRIEF_WORDS * 32 + bit), &x, &y, &u, &v);
      int a = image[centre + (int)round(x * s + y * c) * w + (int)round(x * c - y * s)];
      int b = image[centre + (int)round(u * s + v * c) * w + (int)round(u * c - v * s)];
      word |= (uniform uint32)packmask(a < b) << bit;
    }
    out[i] = word;
  }
}

// The side of a patch is a multiple of the lanes'.
KERNEL(bezier_patches, Floats controls, uniform float out[], Size n) {
  uniform float weights[4][BEZIER_SIDE];
  foreach (step = 0 ... BEZIER_SIDE) {
    float t = step * (1.0f / (BEZIER_SIDE - 1));
    float s = 1 - t;
    weights[0][step] = s * s * s, weights[1][step] = 3 * s * s * t;
    weights[2][step] = 3 * s * t * t, weights[3][step] = t * t * t;
  }
  EACH_LINE(line, BEZIER_SIDE) {
    Floats own = controls + line / BEZIER_SIDE * 48;
    for (Size first = 0; first < BEZIER_SIDE; first += programCount) {
      float x = 0, y = 0, z = 0;
#pragma unroll
      for (Size k = 0; k < 16; ++k) {
        float weight = weights[k / 4][line % BEZIER_SIDE] * weights[k % 4][first + programIndex];
        x += weight * own[3 * k], y += weight * own[3 * k + 1], z += weight * own[3 * k + 2];
      }
      soa_to_aos3(x, y, z, out + 3 * (line * BEZIER_SIDE + first));
    }
  }
}

KERNEL(mel_bands, Floats powers, Floats filters, Integers edges, uniform float out[], Size bands, Size frames,
       Size bins) {
  for (Size frame = begin; frame < end; ++frame) {
    uniform float* uniform row = out + frame * bands;
    for (Size band = 0; band < bands; ++band) {
      float sum = 0;
      foreach (bin = edges[band] ... edges[band + 2]) sum += powers[frame * bins + bin] * filters[band * bins + bin];
      row[band] = reduce_add(sum);
    }
    foreach (band = 0 ... bands) row[band] = log(max(row[band], MEL_FLOOR));
  }
}

// A lane has four tones, to hide the recurrence's latency. Their count is a multiple of four times the lanes'.
KERNEL(goertzel, Floats sound, Floats factors, uniform float out[], Size tones, Size frames, Size size) {
  for (Size frame = begin; frame < end; ++frame) {
    for (Size first = 0; first < tones; first += 4 * programCount) {
      float factor[4], last[4], before[4];
      for (Size k = 0; k < 4; ++k)
        factor[k] = factors[first + k * programCount + programIndex], last[k] = before[k] = 0;
      for (Size t = 0; t < size; ++t) {
#pragma unroll
        for (Size k = 0; k < 4; ++k) {
          float next = sound[frame * size + t] - before[k] + factor[k] * last[k];
          before[k] = last[k], last[k] = next;
        }
      }
      for (Size k = 0; k < 4; ++k) {
        out[frame * tones + first + k * programCount + programIndex] =
            last[k] * last[k] + before[k] * before[k] - factor[k] * last[k] * before[k];
      }
    }
  }
}

// The size is a multiple of the hop.
KERNEL(overlap_add, Floats frames, Floats window, uniform float out[], Size n, Size count, Size size, Size hop) {
  EACH_LINE(line, hop) {
    Size first = max(line - size / hop + 1, 0), last = min(line + 1, count);
    foreach (i = line * hop ... (line + 1) * hop) {
      float sum = 0, energy = 0;
      for (Size frame = first; frame < last; ++frame) {
        float weight = window[i - frame * hop];
        sum += weight * frames[frame * (size - hop) + i], energy += weight * weight;
      }
      out[i] = sum / energy;
    }
  }
}

// Every load would be a gather of bytes, so lanes would gain nothing.
KERNEL(base64, Bytes data, Bytes alphabet, uniform uint8 out[], Size n) {
  for (Size i = begin; i < end; ++i) {
    Size bits = (Size)data[3 * i] << 16 | (Size)data[3 * i + 1] << 8 | data[3 * i + 2];
    for (Size k = 0; k < 4; ++k) out[4 * i + k] = alphabet[bits >> (18 - 6 * k) & 63];
  }
}

// A lane fetches four bytes at a time. The length is a multiple of 4.
KERNEL(crc_packets, const uniform uint32 packets[], const uniform uint32 table[], uniform uint32 out[], Size n,
       Size length) {
  foreach (i = begin ... end) {
    uint32 crc = 0xffffffff;
    for (Size k = 0; k < length / 4; ++k) {
      crc ^= packets[i * (length / 4) + k];
      for (Size j = 0; j < 4; ++j) crc = table[(int)(crc & 255)] ^ crc >> 8;
    }
    out[i] = ~crc;
  }
}

// Atomics go one at a time, so lanes would gain nothing.
KERNEL(widest_paths, Integers starts, Integers neighbours, Integers capacities, Integers widths, uniform int out[],
       Size n) {
  for (Size node = begin; node < end; ++node) {
    Size own = widths[node];
    if (own == 0) continue;
    for (Size edge = starts[node], last = starts[node + 1]; edge < last; ++edge) {
      Size other = neighbours[edge], offer = min(own, capacities[edge]);
      if (offer > widths[other]) atomic_max_global(&out[other], offer);
    }
  }
}

KERNEL(min_hash, const uniform uint32 shingles[], Integers starts, const uniform uint32 factors[],
       const uniform uint32 addends[], uniform uint32 out[], Size functions, Size documents) {
  for (Size document = begin; document < end; ++document) {
    foreach (function = 0 ... functions) {
      uint32 factor = factors[function] | 1, addend = addends[function], least = 0xffffffff;
      for (Size k = starts[document]; k < starts[document + 1]; ++k) {
        uint32 hash = shingles[k] * factor + addend;
        least = min(least, hash ^ hash >> 15);
      }
      out[document * functions + function] = least;
    }
  }
}

KERNEL(price_orders, Floats prices, Bytes discounts, Bytes modes, Integers promised, Integers delivered,
       uniform float out[], Size n) {
  foreach (i = begin ... end) {
    int mode = modes[i];
    float net = prices[i] * (1 - 0.01f * (int)discounts[i]);
    float freight = select(net > 500, 0.0f, 12.0f);
    freight = select((mode == BY_RAIL) | (mode == BY_SHIP), max(0.01f * net, 8.0f), freight);
    freight = select(mode == BY_AIR, 25 + 0.04f * net, freight);
    out[i] = select(delivered[i] > promised[i], 0.9f * net, net) + freight;
  }
}

// The searches go their own ways, so they take turns. The top of the stack is in variables.
KERNEL(queens, Integers boards, uniform int out[], Size n, Size side) {
  Size full = (1 << side) - 1;
  for (Size i = begin; i < end; ++i) {
    Size stack[MOST_QUEENS][4], depth = 0, ways = 0;
    Size taken = boards[3 * i], left = boards[3 * i + 1], right = boards[3 * i + 2];
    Size open = full & ~(taken | left | right);
    while (open != 0 || depth > 0) {
      if (open == 0) {
        --depth;
        taken = stack[depth][0], left = stack[depth][1], right = stack[depth][2], open = stack[depth][3];
        continue;
      }
      Size bit = open & -open;
      stack[depth][0] = taken, stack[depth][1] = left, stack[depth][2] = right, stack[depth][3] = open ^ bit;
      ++depth;
      taken |= bit, left = (left | bit) << 1, right = (right | bit) >> 1, open = full & ~(taken | left | right);
      ways += taken == full ? 1 : 0;
    }
    out[i] = ways;
  }
}
