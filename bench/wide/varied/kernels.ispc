// The kernels of kernels.hpp in ISPC.
#include "../prelude.isph"
#include "constants.h"

KERNEL(great_circle, const uniform Place places[], const uniform Place target[], uniform double out[], Size n) {
  uniform Place b = target[0];
  uniform double narrowing = cos(b.latitude);
  foreach (i = begin ... end) {
    Place a = places[i];
    double north = sin((a.latitude - b.latitude) / 2), east = sin((a.longitude - b.longitude) / 2);
    out[i] = EARTH_DIAMETER * asin(sqrt(north * north + cos(a.latitude) * narrowing * east * east));
  }
}

KERNEL(outline_score, Floats gx, Floats gy, Integers offsets, Floats normals, uniform float out[], Size w, Size h) {
  Size pitch = w + 2 * CIRCLE_MARGIN;
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... w) {
      float best = 0;
      for (Size circle = 0; circle < CIRCLES; ++circle) {
        float sum = 0, squares = 0;
        for (Size k = 0; k < CIRCLE_POINTS; ++k) {
          Size point = 2 * (circle * CIRCLE_POINTS + k);
          Size first = (y + CIRCLE_MARGIN + offsets[point + 1]) * pitch + CIRCLE_MARGIN + offsets[point];
          float outwards = gx[first + x] * normals[2 * k] + gy[first + x] * normals[2 * k + 1];
          sum += outwards;
          squares += outwards * outwards;
        }
        float mean = sum / CIRCLE_POINTS;
        best = max(best, mean * mean * (CIRCLE_POINTS - 1) / (squares - sum * mean));
      }
      out[y * w + x] = best;
    }
  }
}

KERNEL(matrix_chain, Integers costs, Integers sizes, uniform int out[], Size span, Size n) {
  for (Size i = begin; i < end; ++i) {
    Size j = i + span;
    Size ends = sizes[i] * sizes[j + 1];
    int least = 1 << 30;
    foreach (k = i ... j) least = min(least, costs[i * n + k] + costs[(k + 1) * n + j] + ends * sizes[k + 1]);
    out[i] = reduce_min(least);
  }
}

// Atomics go one at a time, so lanes would gain nothing.
KERNEL(gridding, Floats samples, uniform unsigned int out[], Size n, Size side) {
  for (Size i = begin; i < end; ++i) {
    uniform float x = samples[3 * i], y = samples[3 * i + 1], value = samples[3 * i + 2];
    for (Size row = max((Size)y - 1, 0); row < min((Size)y + 3, side); ++row) {
      for (Size column = max((Size)x - 1, 0); column < min((Size)x + 3, side); ++column) {
        uniform float dx = column - x, dy = row - y;
        uniform float window = 1 - 0.25f * (dx * dx + dy * dy);
        if (window > 0) add_float(out + row * side + column, value * window * window);
      }
    }
  }
}

#define STIR(a, b, c, turn) x[a] += x[b], x[c] ^= x[a], x[c] = x[c] << turn | x[c] >> (32 - turn)
#define QUARTER(a, b, c, d) STIR(a, b, d, 16), STIR(c, d, b, 12), STIR(a, b, d, 8), STIR(c, d, b, 7)
KERNEL(chacha, const uniform uint32 state[], const uniform uint32 text[], uniform uint32 out[], Size n) {
  foreach (block = begin ... end) {
    uint32 x[16];
    for (Size k = 0; k < 16; ++k) x[k] = state[k];
    x[12] += block;
    for (Size round = 0; round < 10; ++round) {
      QUARTER(0, 4, 8, 12), QUARTER(1, 5, 9, 13), QUARTER(2, 6, 10, 14), QUARTER(3, 7, 11, 15);
      QUARTER(0, 5, 10, 15), QUARTER(1, 6, 11, 12), QUARTER(2, 7, 8, 13), QUARTER(3, 4, 9, 14);
    }
    x[12] += block;
    for (Size k = 0; k < 16; ++k) out[16 * block + k] = text[16 * block + k] ^ (x[k] + state[k]);
  }
}

KERNEL(bisection, Doubles diagonal, Doubles beside, uniform double out[], Size n) {
  foreach (i = begin ... end) {
    double low = -SPECTRUM_BOUND, high = SPECTRUM_BOUND;
    while ((high - low) * (uniform double)(1LL << PRECISION_BITS) > abs(low + high)) {
      double middle = (low + high) / 2, pivot = 1;
      int below = 0;
      for (Size k = 0; k < n; ++k) {
        pivot = diagonal[k] - middle - over(beside[k] * beside[k], pivot);
        below += select(pivot < 0, 1, 0);
      }
      high = select(below > i, middle, high);
      low = select(below > i, low, middle);
    }
    out[i] = (low + high) / 2;
  }
}

#define LINE(at) mix((int)volume[at], (int)volume[at + 1], x - floor(x))
#define PLANE(at) mix(LINE(at), LINE(at + side), y - floor(y))
KERNEL(volume_render, Bytes volume, uniform float out[], Size w, Size h, Size side) {
  uniform float last = side - 1;
  for (Size row = begin; row < end; ++row) {
    foreach (column = 0 ... w) {
      float u = (float)column / w - 0.5f, v = (float)row / h - 0.5f;
      float dz = rsqrt(u * u + v * v + 1), x = last * (0.5f + 0.5f * u), y = last * (0.5f + 0.5f * v), z = 0;
      float light = 0, visible = 1;
      while (and(and(min(x, y) >= 0, max(max(x, y), z) < last), visible > HIDDEN_BELOW)) {
        int i = ((int)z * side + (int)y) * side + (int)x;
        float density = mix(PLANE(i), PLANE(i + side * side), z - floor(z));
        float absorbed = visible * OPACITY * max(density - CLEAR_BELOW, 0.0f);
        light += absorbed * density;
        visible -= absorbed;
        x += u * dz;
        y += v * dz;
        z += dz;
      }
      out[row * w + column] = light;
    }
  }
}

// A sum for each column of the window, so that the additions do not wait for each other.
KERNEL(conv_layer, Floats planes, Floats weights, Floats biases, uniform float out[], Size side, Size channels,
       Size filters) {
  for (Size line = begin; line < end; ++line) {
    Size y = line % side, filter = line / side;
    foreach (x = 0 ... side) {
      float left = 0, middle = biases[filter], right = 0;
      for (Size row = max(y - 1, 0); row < min(y + 2, side); ++row) {
        for (Size c = 0; c < channels; ++c) {
          Floats taps = weights + (filter * channels + c) * 9 + 3 * (row - y + 1);
          Floats pixels = planes + (c * side + row) * side;
          if (x > 0) left += taps[0] * pixels[x - 1];
          middle += taps[1] * pixels[x];
          if (x < side - 1) right += taps[2] * pixels[x + 1];
        }
      }
      out[line * side + x] = max(left + middle + right, 0.0f);
    }
  }
}

// To take the edge twice does not change the largest.
KERNEL(max_pool, Floats pixels, uniform float out[], Size side, Size planes) {
  for (Size line = begin; line < end; ++line) {
    Floats own = pixels + 4 * line * side;
    Floats above = line % side == 0 ? own : own - 2 * side;
    Floats below = own + 2 * side;
#define COLUMN(at) max(max(above[at], own[at]), below[at])
    foreach (x = 0 ... side)
      out[line * side + x] = max(max(COLUMN(max(2 * x - 1, 0)), COLUMN(2 * x)), COLUMN(2 * x + 1));
  }
}

KERNEL(adam, Floats weights, Floats gradients, Floats means, Floats squares, uniform float out[], Size n) {
  foreach (i = begin ... end) {
    float g = gradients[i];
    float mean = MEAN_DECAY * means[i] + (1 - MEAN_DECAY) * g;
    float square = SQUARE_DECAY * squares[i] + (1 - SQUARE_DECAY) * g * g;
    out[i] = WEIGHT_DECAY * weights[i] - LEARNING_STEP * mean / (sqrt(square) + 1e-8f);
    out[n + i] = mean;
    out[2 * n + i] = square;
  }
}

KERNEL(rotary, const uniform uint16 halves[], Floats cosines, Floats sines, uniform uint16 out[], Size heads,
       Size tokens) {
  for (Size head = begin * heads; head < end * heads; ++head) {
    Size first = head * 2 * HEAD_PAIRS, angles = head / heads * HEAD_PAIRS;
    foreach (pair = 0 ... HEAD_PAIRS) {
      float a = half_to_float(halves[first + pair]), b = half_to_float(halves[first + HEAD_PAIRS + pair]);
      float c = cosines[angles + pair], s = sines[angles + pair];
      out[first + pair] = float_to_half(a * c - b * s);
      out[first + HEAD_PAIRS + pair] = float_to_half(a * s + b * c);
    }
  }
}

// The lanes go along a row, and those with a score that may be kept take turns.
KERNEL(top_k, Floats scores, uniform int out[], Size rows, Size n) {
  for (Size row = begin; row < end; ++row) {
    uniform float best[KEPT];
    uniform int* uniform places = out + row * KEPT;
    for (Size k = 0; k < KEPT; ++k) best[k] = -1e30f, places[k] = -1;
    foreach (column = 0 ... n) {
      if (scores[row * n + column] > best[KEPT - 1]) {
        foreach_active (lane) {
          Size place = extract(column, lane), k = KEPT - 1;
          uniform float score = scores[row * n + place];
          if (score > best[k]) {
            for (; k > 0 && best[k - 1] < score; --k) best[k] = best[k - 1], places[k] = places[k - 1];
            best[k] = score;
            places[k] = place;
          }
        }
      }
    }
  }
}

static inline uint8 middle_of(uint8 a, uint8 b, uint8 c) { return max(min(a, b), min(max(a, b), c)); }

KERNEL(median, Bytes pixels, uniform uint8 out[], Size w, Size h) {
  for (Size y = max(begin, 1); y < min(end, h - 1); ++y) {
    foreach (x = 1 ... w - 1) {
      uint8 low = 0, middles[3], high = 255;
      for (Size k = 0; k < 3; ++k) {
        Bytes row = pixels + (y + k - 1) * w;
        uint8 a = row[x - 1], b = row[x], c = row[x + 1];
        low = max(low, min(min(a, b), c));
        middles[k] = middle_of(a, b, c);
        high = min(high, max(max(a, b), c));
      }
      out[y * w + x] = middle_of(low, middle_of(middles[0], middles[1], middles[2]), high);
    }
  }
}

KERNEL(demosaic, const uniform uint16 raw[], uniform uint16 out[], Size w, Size h) {
  for (Size y = max(begin, 1); y < min(end, h - 1); ++y) {
    foreach (x = 1 ... w - 1) {
      int i = y * w + x;
      int own = raw[i], across = (int)raw[i - 1] + raw[i + 1], down = (int)raw[i - w] + raw[i + w];
      int corners = (int)raw[i - w - 1] + raw[i - w + 1] + raw[i + w - 1] + raw[i + w + 1];
      bool is_green = ((x ^ y) & 1) != 0;
      out[3 * i + 2 * (y & 1)] = select(is_green, across >> 1, own);
      out[3 * i + 1] = select(is_green, own, (across + down) >> 2);
      out[3 * i + 2 - 2 * (y & 1)] = select(is_green, down >> 1, corners >> 2);
    }
  }
}

KERNEL(hough, Bytes edges, Floats cosines, Floats sines, uniform int out[], Size w, Size h) {
  Size reach = w + h;
  for (Size y = begin; y < end; ++y) {
    for (Size x = 0; x < w; ++x) {
      if (edges[y * w + x] == 0) continue;
      foreach (angle = 0 ... ANGLES) {
        int line = angle * 2 * reach + (int)(x * cosines[angle] + y * sines[angle] + reach);
        foreach_active (lane) atomic_add_global(out + extract(line, lane), 1);
      }
    }
  }
}

KERNEL(resample, Floats sound, Floats filters, uniform float out[], Size n, Size taps) {
  for (Size i = begin; i < end; ++i) {
    uniform int64 time = (uniform int64)i * RATE_IN;
    Size first = time / RATE_OUT, phase = time % RATE_OUT;
    float sum = 0;
    foreach (k = 0 ... taps) sum += filters[phase * taps + k] * sound[first + k];
    out[i] = reduce_add(sum);
  }
}

// Short vectors need no gathers.
typedef float<4> Four;
KERNEL(skinning, const uniform Four vertices[], Floats weights, Bytes joints, const uniform Four bones[],
       uniform Four out[], Size n) {
  for (Size i = begin; i < end; ++i) {
    uniform Four p = vertices[i], sum = 0;
    for (Size k = 0; k < 4; ++k) {
      Size bone = 4 * (Size)joints[4 * i + k];
      sum += weights[4 * i + k] * (bones[bone] * p.x + bones[bone + 1] * p.y + bones[bone + 2] * p.z + bones[bone + 3]);
    }
    out[i] = sum;
  }
}

KERNEL(hash_probe, const uniform uint64 table[], Integers values, const uniform uint64 keys[], uniform int out[],
       Size n, Size bits) {
  foreach (i = begin ... end) {
    uint64 key = keys[i];
    int slot = key * GOLDEN_RATIO >> (64 - bits);
    uint64 found = table[slot];
    while (and(found != key, found != 0)) {
      slot = (slot + 1) & ((1 << bits) - 1);
      found = table[slot];
    }
    out[i] = select(found == key, values[slot], -1);
  }
}
