// The kernels of kernels.hpp in ISPC.
#include "../constants.h"
#include "../prelude.isph"
#include "constants.h"

KERNEL(eliminate, Floats a, Floats factors, uniform float out[], Size pivot, Size n) {
  for (Size row = pivot + 1 + begin; row < pivot + 1 + end; ++row) {
    uniform float factor = factors[row];
    foreach (column = pivot ... n) out[row * n + column] = a[row * n + column] - factor * a[pivot * n + column];
  }
}

// The lanes go along the weights, whose count is a multiple of theirs.
KERNEL(roulette, Floats running, Floats draws, Floats xs, Floats ys, uniform float out[], Size n) {
  for (Size i = begin; i < end; ++i) {
    uniform float draw = draws[i];
    Size first = 0;
    while (first < n - programCount && !any(running[first + programIndex] >= draw)) first += programCount;
    Size chosen = reduce_min(select(running[first + programIndex] >= draw, first + programIndex, n - 1));
    out[i] = xs[chosen];
    out[n + i] = ys[chosen];
  }
}

KERNEL(covariance, Floats data, uniform float out[], Size rows, Size n) {
  for (Size a = begin; a < end; ++a) {
    foreach (b = a ... n) {
      float sum = 0;
      for (Size row = 0; row < rows; ++row) sum += data[row * n + a] * data[row * n + b];
      sum /= rows - 1;
      out[a * n + b] = sum;
      out[b * n + a] = sum;
    }
  }
}

KERNEL(lennard_jones, Floats atoms, Integers neighbours, uniform float out[], Size n, Size count) {
  foreach (i = begin ... end) {
    float x = atoms[4 * i], y = atoms[4 * i + 1], z = atoms[4 * i + 2], fx = 0, fy = 0, fz = 0;
    for (Size k = 0; k < count; ++k) {
      int j = 4 * neighbours[k * n + i];
      float dx = x - atoms[j], dy = y - atoms[j + 1], dz = z - atoms[j + 2];
      float square = dx * dx + dy * dy + dz * dz;
      float inverse = 1 / square;
      float sixth = inverse * inverse * inverse;
      float force = select(square < CUTOFF_SQUARED, inverse * sixth * (48 * sixth - 24), 0.0f);
      fx += dx * force;
      fy += dy * force;
      fz += dz * force;
    }
    out[4 * i] = fx, out[4 * i + 1] = fy, out[4 * i + 2] = fz, out[4 * i + 3] = 0;
  }
}

static inline uint8 edge_strength(Bytes above, Bytes own, Bytes below, int left, int x, int right) {
  int falling = (int)below[right] - (int)above[left], rising = (int)above[right] - (int)below[left];
  int across = falling + rising + 2 * ((int)own[right] - (int)own[left]);
  int down = falling - rising + 2 * ((int)below[x] - (int)above[x]);
  return min(abs(across) + abs(down), 255);
}

KERNEL(sobel, Bytes pixels, uniform uint8 out[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    Bytes above = pixels + max(y - 1, 0) * w;
    Bytes own = pixels + y * w;
    Bytes below = pixels + min(y + 1, h - 1) * w;
    foreach (x = 1 ... w - 1) out[y * w + x] = edge_strength(above, own, below, x - 1, x, x + 1);
    out[y * w] = extract(edge_strength(above, own, below, 0, 0, 1), 0);
    out[y * w + w - 1] = extract(edge_strength(above, own, below, w - 2, w - 1, w - 1), 0);
  }
}

#define INSIDE(at, bit) (int)select(volume[at] < ISO_LEVEL, bit, 0)
#define FACE(at) (INSIDE(at, 1) | INSIDE(at + down, 4) | INSIDE(at + deeper, 16) | INSIDE(at + down + deeper, 64))
KERNEL(voxel_cases, Bytes volume, Integers vertices, uniform int out[], Size bits, Size depth) {
  Size side = (Size)1 << bits;
  EACH_LINE(line, side) {
    Size first = line * side;
    Size last = first + side - 1;
    Size down = line % side < side - 1 ? side : 0, deeper = line / side < depth - 1 ? side * side : 0;
    foreach (i = first ... last) out[i] = vertices[FACE(i) | FACE(i + 1) << 1];
    out[last] = vertices[3 * FACE(last)];
  }
}

KERNEL(sobol, const uniform uint32 directions[], uniform float out[], Size n, Size dimensions) {
  Size length = 32 - count_leading_zeros(n);
  for (Size dimension = begin; dimension < end; ++dimension) {
    foreach (i = 0 ... n) {
      int code = (i ^ (i >> 1)) << (32 - length);
      uint32 bits = 0;
      for (Size k = length - 1; k >= 0; --k, code <<= 1) bits ^= directions[32 * dimension + k] & (code >> 31);
      out[dimension * n + i] = (int)(bits >> 8) * 0x1p-24f;
    }
  }
}

typedef float<3> Arrow;
static inline Arrow arrow(float x, float y, float z) {
  Arrow a = {x, y, z};
  return a;
}
static inline float dot(Arrow a, Arrow b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline Arrow unit(Arrow a) { return a * rsqrt(dot(a, a)); }

static inline float first_hit(Floats balls, Size count, Arrow from, Arrow along, Arrow& normal) {
  float nearest = select(along.y < 0, min(NOTHING_NEAR, (GROUND - from.y) / along.y), NOTHING_NEAR);
  normal = arrow(0, 1, 0);
  for (Size k = 0; k < count; ++k) {
    Arrow offset = from - arrow(balls[4 * k], balls[4 * k + 1], balls[4 * k + 2]);
    uniform float radius = balls[4 * k + 3];
    float b = dot(offset, along);
    float gap = b * b - dot(offset, offset) + radius * radius;
    if (gap > 0) {
      float distance = -b - sqrt(gap);
      if (and(distance > 0, distance < nearest)) {
        nearest = distance;
        normal = (offset + along * distance) * (1 / radius);
      }
    }
  }
  return nearest;
}

// 24 random bits.
static inline int draw(uint32& state) {
  state = NEXT_RANDOM(state);
  return state >> 8;
}

KERNEL(occlusion, Floats balls, uniform float out[], Size w, Size h, Size count) {
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... w) {
      Arrow view = unit(arrow((float)x / w - 0.5f, 0.25f - 0.75f * y / h, -1)), normal, unused;
      float distance = first_hit(balls, count, arrow(0, 0, 0), view, normal), open = 0;
      if (distance < NOTHING_NEAR) {
        Arrow point = view * distance + normal * 1e-3f;
        uint32 state = SCRAMBLE((uint32)(y * w + x));
        for (Size ray = 0; ray < SKY_RAYS; ++ray) {
          float z = 2 * (draw(state) * 0x1p-24f) - 1;
          float ring = sqrt(1 - z * z), sine, cosine;
          sincos(TWO_PI * (draw(state) * 0x1p-24f), &sine, &cosine);
          Arrow along = unit(normal + arrow(ring * cosine, ring * sine, z));
          if (first_hit(balls, count, point, along, unused) >= NOTHING_NEAR) open += 1;
        }
      }
      out[y * w + x] = open / SKY_RAYS;
    }
  }
}

KERNEL(embedding_bag, const uniform uint16 table[], Integers starts, Integers words, uniform float out[], Size features,
       Size bags) {
  for (Size bag = begin; bag < end; ++bag) {
    Size first = starts[bag], last = starts[bag + 1];
    foreach (feature = 0 ... features) {
      float sum = 0;
      for (Size k = first; k < last; ++k) sum += floatbits((uint32)table[words[k] * features + feature] << 16);
      out[bag * features + feature] = sum / max(last - first, 1);
    }
  }
}

// A plane of the result at a time: a shifted copy, whose edges are then cleared.
KERNEL(im2col, Floats planes, uniform float out[], Size side, Size channels, Size window) {
  Size area = side * side;
  EACH_LINE(channel, area) {
    for (Size k = 0; k < window * window; ++k) {
      Size dy = k / window - window / 2, dx = k % window - window / 2;
      Size shift = dy * side + dx;
      uniform float* uniform to = out + (channel * window * window + k) * area;
      foreach (i = 0 ... -shift) to[i] = 0;
      foreach (i = max(-shift, 0) ... min(area - shift, area)) to[i] = planes[channel * area + shift + i];
      foreach (i = area - shift ... area) to[i] = 0;
      for (Size x = dx < 0 ? 0 : side - dx; x < (dx < 0 ? -dx : side); ++x) {
        for (Size y = 0; y < side; ++y) to[y * side + x] = 0;
      }
    }
  }
}

KERNEL(batch_norm, Floats planes, Floats shortcut, const uniform Channel channels[], uniform float out[], Size area,
       Size count, Size n) {
  EACH_LINE(plane, area) {
    uniform Channel channel = channels[plane % count];
    uniform float gain = channel.gain / sqrt(channel.variance + NORM_EPSILON);
    foreach (i = plane * area ... (plane + 1) * area)
      out[i] = max((planes[i] - channel.mean) * gain + channel.bias + shortcut[i], 0.0f);
  }
}

static inline float logistic(float x) { return 1 / (1 + exp(-x)); }
static inline float tanh_of(float x) { return 2 * logistic(2 * x) - 1; }

#define GATE(k) (gates[(4 * row + k) * n + j] + biases[k * n + j])
KERNEL(lstm_cell, Floats gates, Floats biases, Floats cells, uniform float out[], Size n, Size rows) {
  for (Size row = begin; row < end; ++row) {
    foreach (j = 0 ... n) {
      float cell = logistic(GATE(1)) * cells[row * n + j] + logistic(GATE(0)) * tanh_of(GATE(2));
      out[2 * row * n + j] = logistic(GATE(3)) * tanh_of(cell);
      out[2 * row * n + n + j] = cell;
    }
  }
}

#define KEEP(word, value) select(word >= DROP_BELOW, value * KEPT_GAIN, 0.0f)
KERNEL(dropout, uniform float values[], uniform float out[], Size n, Size seed) {
  EACH_LINE(gang, programCount) {
    Size first = gang * programCount;
    uint32 a = first + programIndex, b = 0, c = 0, d = 0;
    for (uniform uint32 round = 0; round < PHILOX_ROUNDS; ++round) {
      uint64 from_a = (uint64)a * PHILOX_A, from_c = (uint64)c * PHILOX_B;
      a = (uint32)(from_c >> 32) ^ b ^ (seed + round * WEYL_A);
      c = (uint32)(from_a >> 32) ^ d ^ (round * WEYL_B);
      b = (uint32)from_c;
      d = (uint32)from_a;
    }
    float x, y, z, w;
    aos_to_soa4(values + 4 * first, &x, &y, &z, &w);
    soa_to_aos4(KEEP(a, x), KEEP(b, y), KEEP(c, z), KEEP(d, w), out + 4 * first);
  }
}

// A node is four words. A comparison picks which of the last two to read.
KERNEL(forest, Integers nodes, Integers roots, Floats samples, uniform float out[], Size rows, Size features,
       Size trees) {
  foreach (row = begin ... end) {
    float score = 0;
    for (Size tree = 0; tree < trees; ++tree) {
      int node = 4 * roots[tree];
      int feature = nodes[node];
      while (feature >= 0) {
        node = 4 * nodes[node + select(samples[row * features + feature] < floatbits(nodes[node + 1]), 2, 3)];
        feature = nodes[node];
      }
      score += floatbits(nodes[node + 1]);
    }
    out[row] = score;
  }
}

// Two channels share a word, and shifts do the division by 255.
static inline uint32 blend_pair(uint32 over, uint32 under, uint32 alpha) {
  uint32 sums = (over & 0xff00ff) * alpha + (under & 0xff00ff) * (255 - alpha) + 0x800080;
  return (sums + (sums >> 8 & 0xff00ff)) >> 8 & 0xff00ff;
}

KERNEL(alpha_blend, const uniform uint32 front[], const uniform uint32 back[], uniform uint32 out[], Size n) {
  foreach (i = begin ... end) {
    uint32 over = front[i], under = back[i];
    uint32 alpha = over >> 24;
    out[i] = 0xff000000 | blend_pair(over, under, alpha) | blend_pair(over >> 8, under >> 8, alpha) << 8;
  }
}

static inline float to_srgb(float linear) {
  return select(linear <= 0.0031308f, 12.92f * linear, 1.055f * pow(min(linear, 1.0f), 1 / 2.4f) - 0.055f);
}

// The width is a multiple of the lanes' count.
KERNEL(tone_map, uniform float pixels[], uniform float out[], Size w, Size h) {
  for (Size i = 3 * begin * w; i < 3 * end * w; i += 3 * programCount) {
    float red, green, blue;
    aos_to_soa3(pixels + i, &red, &green, &blue);
    float luminance = 0.2126f * red + 0.7152f * green + 0.0722f * blue;
    float gain = (1 + luminance / WHITE_SQUARED) / (1 + luminance);
    soa_to_aos3(to_srgb(red * gain), to_srgb(green * gain), to_srgb(blue * gain), out + i);
  }
}

KERNEL(jump_flood, Integers seeds, uniform int out[], Size jump, Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... w) {
      int best = -1, least = 0x40000000;
      for (Size row = y < jump ? y : y - jump; row <= min(y + jump, h - 1); row += jump) {
        for (Size dx = -1; dx < 2; ++dx) {
          int column = x + dx * jump, seed = -1;
          if (and(column >= 0, column < w)) seed = seeds[row * w + column];
          int across = (seed & 0xffff) - x, down = (seed >> 16) - y;
          int square = across * across + down * down;
          bool is_nearer = and(seed >= 0, square < least);
          least = select(is_nearer, square, least);
          best = select(is_nearer, seed, best);
        }
      }
      out[y * w + x] = best;
    }
  }
}

static inline float catmull_rom(float a, float b, float c, float d, float t) {
  return b + 0.5f * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)));
}

// Down the columns first, into a line with a margin of two, and then along it.
#define TAP(k) pixels[clamp(top + k, 0, h - 1) * w + x]
KERNEL(bicubic, Floats pixels, uniform float out[], Size w, Size h, Size out_w, Size out_h) {
  uniform float* uniform line = uniform new uniform float[w + 4];
  uniform float across = (uniform double)w / out_w, down = (uniform double)h / out_h;
  for (Size y = begin; y < end; ++y) {
    uniform float v = (y + 0.5f) * down - 0.5f;
    Size top = floor(v);
    foreach (x = 0 ... w) line[x + 2] = catmull_rom(TAP(-1), TAP(0), TAP(1), TAP(2), v - top);
    line[0] = line[1] = line[2];
    line[w + 3] = line[w + 2] = line[w + 1];
    foreach (x = 0 ... out_w) {
      float u = (x + 0.5f) * across - 0.5f;
      int left = floor(u);
      out[y * out_w + x] = catmull_rom(line[left + 1], line[left + 2], line[left + 3], line[left + 4], u - left);
    }
  }
  delete[] line;
}

// A lane has one part of a number, and its neighbour the other.
KERNEL(spectrum_product, Floats a, Floats b, uniform float out[], Size n, Size length) {
  uniform float scale = 1.0f / length;
  float sign = (programIndex & 1) == 0 ? -1 : 1;
  foreach (i = 2 * begin ... 2 * end) {
    float p = a[i], q = b[i];
    float crossed = shuffle(p, programIndex | 1) * shuffle(q, programIndex ^ 1);
    out[i] = (shuffle(p, programIndex & ~1) * q + sign * crossed) * scale;
  }
}

#define METROPOLIS(i, beside) \
  (randoms[i] < exp(-2 * COUPLING * ((white[i + up] + white[i] + white[i + down] + white[beside]) * black[i])))
KERNEL(ising, const uniform int8 black[], const uniform int8 white[], Floats randoms, uniform int8 out[], Size w,
       Size h) {
  EACH_LINE(y, w) {
    Size up = y > 0 ? -w : (h - 1) * w, down = y + 1 < h ? w : -y * w, odd = y % 2;
    Size side = 2 * odd - 1;
    foreach (i = y * w + 1 - odd ... (y + 1) * w - odd) out[i] = black[i] * select(METROPOLIS(i, i + side), -1, 1);
    Size edge = y * w + odd * (w - 1);
    out[edge] = METROPOLIS(edge, edge - side * (w - 1)) ? -black[edge] : black[edge];
  }
}

// A lane has one component. The fourth is at rest inside the box, so the walls leave it alone.
KERNEL(bounce, Floats positions, Floats velocities, uniform float out[], Size n) {
  float pull = (programIndex & 3) == 1 ? GRAVITY * FRAME_TIME : 0;
  foreach (i = 4 * begin ... 4 * end) {
    float v = velocities[i] - pull;
    float p = positions[i] + v * FRAME_TIME;
    out[i] = clamp(p, -1.0f, 1.0f);
    out[4 * n + i] = select(abs(p) > 1, v * REBOUND, v);
  }
}

KERNEL(bond_yield, Doubles prices, Doubles coupons, Integers periods, uniform double out[], Size n) {
  foreach (i = begin ... end) {
    double price = prices[i], coupon = coupons[i];
    double rate = coupon / price;
    int count = periods[i];
    Size most = reduce_max(count);
    for (Size attempt = 0; attempt < NEWTON_STEPS; ++attempt) {
      double discount = over(1, 1 + rate), worth = FACE_VALUE, slope = 0;
      for (Size period = 0; period < most; ++period) {
        if (period < count) {
          slope = slope * discount + (worth + coupon);
          worth = (worth + coupon) * discount;
        }
      }
      double change = (worth - price) / (slope * discount * discount);
      rate += change;
      if (all(abs(change) < 1e-10)) break;
    }
    out[i] = rate;
  }
}

KERNEL(asian_option, Floats terms, uniform float out[], Size paths, Size steps) {
  uniform float dt = 1.0f / steps;
  uniform float drift = (RATE - 0.5f * VOLATILITY * VOLATILITY) * dt, spread = VOLATILITY * sqrt(dt);
  foreach (path = begin ... end) {
    uint32 state = SCRAMBLE((uint32)path);
    float price = terms[0], sum = 0;
    for (Size step = 0; step < steps; ++step) {
      float radius = sqrt(-2 * log((draw(state) + 1) * 0x1p-24f));
      price *= exp(drift + spread * radius * cos(TWO_PI * ((draw(state) + 1) * 0x1p-24f)));
      sum += price;
    }
    out[path] = max(sum * dt - terms[1], 0.0f);
  }
}

// A code lies whole in the word that starts at its first byte.
KERNEL(unpack_column, Bytes packed, Integers dictionary, uniform int out[], Size n, Size bits) {
  foreach (i = begin ... end) {
    int bit = i * bits;
    const uniform int* word = (const uniform int*)(packed + (bit >> 3));
    out[i] = dictionary[*word >> (bit & 7) & (((Size)1 << bits) - 1)];
  }
}

// Every lane fills a whole row, since what lies past its name changes nothing before.
KERNEL(edit_distance, Bytes names, Integers lengths, Bytes query, uniform int out[], Size n, Size letters) {
  foreach (i = begin ... end) {
    int name[NAME_LENGTH], row[NAME_LENGTH + 1];
    for (Size j = 0; j < NAME_LENGTH; ++j) name[j] = names[i * NAME_LENGTH + j], row[j + 1] = j + 1;
    for (Size k = 0; k < letters; ++k) {
      int diagonal = k, left = k + 1;
      for (Size j = 0; j < NAME_LENGTH; ++j) {
        int above = row[j + 1];
        left = min(left + 1, min(above + 1, diagonal + select(name[j] != query[k], 1, 0)));
        unmasked { row[j + 1] = left; }
        diagonal = above;
      }
    }
    out[i] = row[lengths[i]];
  }
}

KERNEL(common_friends, Integers starts, Integers sources, Integers targets, uniform int out[], Size edges) {
  foreach (edge = begin ... end) {
    int from = sources[edge], to = targets[edge], count = 0;
    int i = starts[from], i_end = starts[from + 1], j = starts[to], j_end = starts[to + 1];
    while (and(i < i_end, j < j_end)) {
      int a = targets[i], b = targets[j];
      count += select(a == b, 1, 0);
      i += select(a <= b, 1, 0);
      j += select(a >= b, 1, 0);
    }
    out[edge] = count;
  }
}

KERNEL(in_polygon, Floats xs, Floats ys, Floats corners, uniform uint8 out[], Size n, Size sides) {
  foreach (i = begin ... end) {
    float x = xs[i], y = ys[i];
    int turns = 0;
    for (Size k = 0; k < sides; ++k) {
      uniform float ax = corners[2 * k], ay = corners[2 * k + 1], bx = corners[2 * k + 2], by = corners[2 * k + 3];
      float leftwards = (bx - ax) * (y - ay) - (x - ax) * (by - ay);
      turns += select(and(and(ay <= y, by > y), leftwards > 0), 1, 0);
      turns -= select(and(and(ay > y, by <= y), leftwards < 0), 1, 0);
    }
    out[i] = select(turns != 0, 1, 0);
  }
}
