// The kernels of field_kernels.hpp as plain loops. This is a part of loops.cpp.

namespace {

inline float catmull_rom(float a, float b, float c, float d, float t) {
  return b + 0.5f * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)));
}

void cubics_down(Floats a, Floats b, Floats c, Floats d, float t, float* __restrict out, int count) {
  LANES for (int x = 0; x < count; ++x) out[x] = catmull_rom(a[x], b[x], c[x], d[x], t);
}

void cubics_along(Floats line, float step, float* __restrict out, int count) {
  LANES for (int x = 0; x < count; ++x) {
    const float u = (real(x) + 0.5f) * step + 0.5f;
    const int k = static_cast<int>(u);
    out[x] = catmull_rom(line[k], line[k + 1], line[k + 2], line[k + 3], u - real(k));
  }
}

/// 24 random bits.
inline int draw(std::uint32_t& state) {
  state = NEXT_RANDOM(state);
  return static_cast<int>(state >> 8);
}

}  // namespace

extern "C" {

void alpha_blend(const std::uint32_t* __restrict front, const std::uint32_t* __restrict back,
                 std::uint32_t* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const std::uint32_t over = front[i], under = back[i], alpha = over >> 24;
    // Two channels share a word, and shifts do the division by 255.
    const auto pair = [alpha](std::uint32_t a, std::uint32_t b) {
      const std::uint32_t sums = (a & 0xff00ff) * alpha + (b & 0xff00ff) * (255 - alpha) + 0x800080;
      return (sums + (sums >> 8 & 0xff00ff)) >> 8 & 0xff00ff;
    };
    out[i] = 0xff000000 | pair(over, under) | pair(over >> 8, under >> 8) << 8;
  }
}

void tone_map(Floats in, float* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const Floats from = in + 3 * y * w;
    float* __restrict const to = out + 3 * y * w;
    LANES for (int x = 0; x < w; ++x) {
      const float luminance = 0.2126f * from[3 * x] + 0.7152f * from[3 * x + 1] + 0.0722f * from[3 * x + 2];
      const float gain = (1 + luminance / WHITE_SQUARED) / (1 + luminance);
      for (int c = 0; c < 3; ++c) to[3 * x + c] = lesser(from[3 * x + c] * gain, 1.0f);
    }
    // The lesser of the line and the curve is the right one. A call under a condition would not be vectorised.
    LANES for (int i = 0; i < 3 * w; ++i) {
      to[i] = lesser(12.92f * to[i], 1.055f * std::pow(greater(to[i], 0.0031308f), 1 / 2.4f) - 0.055f);
    }
  }
}

/// A row meets each of its nine shifted neighbours in turn.
void jump_flood(Integers seeds, int* __restrict out, int jump, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    std::vector<int> storage(w, 1 << 30);
    int* __restrict const least = storage.data(), * __restrict const best = out + y * w;
    std::fill_n(best, w, -1);
    for (int row = y < jump ? y : y - jump; row <= std::min(y + jump, h - 1); row += jump) {
      for (const int shift : {-jump, 0, jump}) {
        const int begin = std::max(-shift, 0), end = std::min(w - shift, w), first = row * w + shift;
        LANES for (int x = begin; x < end; ++x) {
          const int seed = seeds[first + x], across = (seed & 0x7fff) - x, down = (seed >> 16) - y;
          const int square = (across * across + down * down) | (seed >> 31 & 1 << 30), before = best[x];
          best[x] = square < least[x] ? seed : before;
          least[x] = lesser(least[x], square);
        }
      }
    }
  }
}

/// Down the columns first, into a line with a margin of two, and then along it.
void bicubic(Floats in, float* __restrict out, int w, int h, int out_w, int out_h) {
  const float across = real(w) / real(out_w), down = real(h) / real(out_h);
  EVEN_THREADS for (int y = 0; y < out_h; ++y) {
    std::vector<float> line(w + 4);
    const float v = (real(y) + 0.5f) * down + 0.5f;
    const int below = static_cast<int>(v);
    const auto row = [&](int k) { return in + std::clamp(below + k, 0, h - 1) * w; };
    cubics_down(row(-2), row(-1), row(0), row(1), v - real(below), &line[2], w);
    line[0] = line[1] = line[2];
    line[w + 3] = line[w + 2] = line[w + 1];
    cubics_along(line.data(), across, out + y * out_w, out_w);
  }
}

void spectrum_product(Floats a, Floats b, float* __restrict out, int n, int length) {
  const float scale = 1 / real(length);
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const float re = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
    const float im = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
    out[2 * i] = re * scale;
    out[2 * i + 1] = im * scale;
  }
}

void ising(const std::int8_t* __restrict black, const std::int8_t* __restrict white, Floats randoms,
           std::int8_t* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const int up = y > 0 ? -w : (h - 1) * w, down = y + 1 < h ? w : -y * w, odd = y % 2, side = 2 * odd - 1;
    const auto update = [=](int i, int beside) {
      const int around = white[i + up] + white[i] + white[i + down] + white[beside], spin = black[i];
      out[i] = static_cast<std::int8_t>(randoms[i] < std::exp(-2 * COUPLING * real(around * spin)) ? -spin : spin);
    };
    const int end = (y + 1) * w - odd, edge = y * w + odd * (w - 1);
    LANES for (int i = y * w + 1 - odd; i < end; ++i) update(i, i + side);
    update(edge, edge - side * (w - 1));
  }
}

/// A component at a time. The fourth is at rest inside the box, so the walls leave it alone.
void bounce(Floats positions, Floats velocities, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < 4 * n; ++i) {
    const float v = velocities[i] - real((i & 3) == 1) * (GRAVITY * FRAME_TIME), p = positions[i] + v * FRAME_TIME;
    out[i] = lesser(greater(p, -1.0f), 1.0f);
    out[4 * n + i] = v * (std::abs(p) > 1 ? REBOUND : 1);
  }
}

/// Bonds that go side by side take steps until all have settled. A period after one's end changes nothing.
void bond_yield(Doubles prices, Doubles coupons, Integers periods, double* __restrict out, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    double rates[abreast], ends[abreast], largest = 1;
    for (int i = 0; i < abreast; ++i) rates[i] = coupons[first + i] / prices[first + i], ends[i] = periods[first + i];
    const int most = *std::max_element(periods + first, periods + first + abreast);
    for (int attempt = 0; attempt < NEWTON_STEPS && largest >= 1e-10; ++attempt) {
      double discounts[abreast], worths[abreast], slopes[abreast] = {};
      for (int i = 0; i < abreast; ++i) discounts[i] = 1 / (1 + rates[i]), worths[i] = FACE_VALUE;
      for (int period = 0; period < most; ++period) {
        LANES for (int i = 0; i < abreast; ++i) {
          const double is_due = greater(lesser(ends[i] - period, 1.0), 0.0);
          const double worth = worths[i] + is_due * coupons[first + i], factor = 1 + is_due * (discounts[i] - 1);
          slopes[i] = slopes[i] * factor + is_due * worth;
          worths[i] = worth * factor;
        }
      }
      largest = 0;
      for (int i = 0; i < abreast; ++i) {
        const double change = (worths[i] - prices[first + i]) / (slopes[i] * discounts[i] * discounts[i]);
        rates[i] += change;
        largest = greater(largest, std::abs(change));
      }
    }
    std::ranges::copy(rates, out + first);
  }
}

void asian_option(Floats terms, float* __restrict out, int paths, int steps) {
  const float dt = 1 / real(steps), drift = (RATE - 0.5f * VOLATILITY * VOLATILITY) * dt;
  const float spread = VOLATILITY * std::sqrt(dt);
  EVEN_THREADS for (int first = 0; first < paths; first += abreast) {
    std::uint32_t states[abreast];
    float prices[abreast], sums[abreast] = {};
    for (std::uint32_t i = 0; i < abreast; ++i) states[i] = SCRAMBLE(first + i), prices[i] = terms[0];
    for (int step = 0; step < steps; ++step) {
      LANES for (int i = 0; i < abreast; ++i) {
        const float radius = std::sqrt(-2 * std::log(real(draw(states[i]) + 1) * 0x1p-24f));
        prices[i] *= std::exp(drift + spread * radius * std::cos(TWO_PI * (real(draw(states[i]) + 1) * 0x1p-24f)));
        sums[i] += prices[i];
      }
    }
    for (int i = 0; i < std::min(abreast, paths - first); ++i) out[first + i] = greater(sums[i] * dt - terms[1], 0.0f);
  }
}

/// A code lies whole in the word that starts at its first byte.
void unpack_column(Bytes packed, Integers dictionary, int* __restrict out, int n, int bits) {
  const std::uint32_t width = bits, mask = (1U << bits) - 1;
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    std::uint32_t word;
    std::memcpy(&word, packed + i * width / 8, sizeof word);
    out[i] = dictionary[word >> i * width % 8 & mask];
  }
}

/// Names go side by side, in bytes. Each fills a whole row, since what lies past its end changes nothing before.
void edit_distance(Bytes names, Integers lengths, Bytes query, int* __restrict out, int n, int letters) {
  using Byte = std::uint8_t;
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    Byte name[NAME_LENGTH][abreast], row[NAME_LENGTH + 1][abreast], diagonal[abreast];
    for (int j = 0; j < NAME_LENGTH; ++j) {
      for (int i = 0; i < abreast; ++i) name[j][i] = names[(first + i) * NAME_LENGTH + j];
      std::ranges::fill(row[j + 1], static_cast<Byte>(j + 1));
    }
    for (int k = 0; k < letters; ++k) {
      const Byte letter = query[k];
      std::ranges::fill(diagonal, static_cast<Byte>(k));
      std::ranges::fill(row[0], static_cast<Byte>(k + 1));
      for (int j = 0; j < NAME_LENGTH; ++j) {
        LANES for (int i = 0; i < abreast; ++i) {
          const Byte above = row[j + 1][i];
          row[j + 1][i] = lesser<Byte>(lesser(above, row[j][i]) + 1, diagonal[i] + (name[j][i] != letter));
          diagonal[i] = above;
        }
      }
    }
    for (int i = 0; i < abreast; ++i) out[first + i] = row[lengths[first + i]][i];
  }
}

void common_friends(Integers starts, Integers sources, Integers targets, int* __restrict out, int edges) {
  THREADS_AND_LANES for (int edge = 0; edge < edges; ++edge) {
    const int from = sources[edge], to = targets[edge], i_end = starts[from + 1], j_end = starts[to + 1];
    int count = 0;
    for (int i = starts[from], j = starts[to]; i < i_end && j < j_end;) {
      const int a = targets[i], b = targets[j];
      count += a == b;
      i += a <= b;
      j += a >= b;
    }
    out[edge] = count;
  }
}

void in_polygon(Floats xs, Floats ys, Floats corners, std::uint8_t* __restrict out, int n, int sides) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    int turns[abreast] = {};
    for (int k = 0; k < sides; ++k) {
      const float ax = corners[2 * k], ay = corners[2 * k + 1], bx = corners[2 * k + 2], by = corners[2 * k + 3];
      LANES for (int i = 0; i < abreast; ++i) {
        const float x = xs[first + i], y = ys[first + i], leftwards = (bx - ax) * (y - ay) - (x - ax) * (by - ay);
        turns[i] += ((ay <= y) & (by > y) & (leftwards > 0)) - ((ay > y) & (by <= y) & (leftwards < 0));
      }
    }
    for (int i = 0; i < abreast; ++i) out[first + i] = turns[i] != 0;
  }
}
}
