// The kernels of data_kernels.hpp as plain loops. This is a part of loops.cpp.

extern "C" {

void gelu_gradient(Floats in, Floats upstream, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const float x = in[i], t = std::tanh(GELU_SCALE * (x + GELU_CUBIC * x * x * x));
    out[i] = upstream[i] * 0.5f * (1 + t + x * (1 - t * t) * GELU_SCALE * (1 + 3 * GELU_CUBIC * x * x));
  }
}

/// The even and the odd pixels of a row are summed apart, since they take different taps.
void deconvolve(Floats in, Floats weights, float* __restrict out, int n) {
  constexpr int side = UP_SIDE, wide_side = 2 * side;
  EVEN_THREADS for (int line = 0; line < n / wide_side; ++line) {
    const int y = line % wide_side, filter = line / wide_side % UP_OUTPUTS, image = line / wide_side / UP_OUTPUTS;
    float evens[side] = {}, odds[side] = {};
    for (int c = 0; c < UP_INPUTS; ++c) {
      for (int ky = (y + 1) % 2; ky < 4; ky += 2) {
        const int v = y + 1 - ky;
        if (v < 0 || v >= wide_side) continue;
        const Floats row = in + ((image * UP_INPUTS + c) * side + v / 2) * side;
        const Floats taps = weights + ((c * UP_OUTPUTS + filter) * 4 + ky) * 4;
        evens[0] += row[0] * taps[1];
        LANES for (int j = 1; j < side; ++j) evens[j] += row[j] * taps[1] + row[j - 1] * taps[3];
        LANES for (int j = 0; j < side - 1; ++j) odds[j] += row[j + 1] * taps[0] + row[j] * taps[2];
        odds[side - 1] += row[side - 1] * taps[2];
      }
    }
    LANES for (int j = 0; j < side; ++j) {
      out[line * wide_side + 2 * j] = evens[j];
      out[line * wide_side + 2 * j + 1] = odds[j];
    }
  }
}

void local_response(Floats in, float* __restrict out, int n, int channels, int area) {
  EVEN_THREADS for (int plane = 0; plane < n / area; ++plane) {
    const int own = plane % channels;
    float* __restrict const sums = out + plane * area;
    std::fill_n(sums, area, 0.0f);
    for (int c = greater(own - 2, 0); c < lesser(own + 3, channels); ++c) {
      const Floats other = in + (plane + c - own) * area;
      LANES for (int k = 0; k < area; ++k) sums[k] += other[k] * other[k];
    }
    LANES for (int k = 0; k < area; ++k) sums[k] = in[plane * area + k] * std::pow(2 + RESPONSE_GAIN * sums[k], -0.75f);
  }
}

/// The exponentials of a group of rows are one loop, since a row is too short for vectors.
void cross_entropy(Floats logits, Integers labels, float* __restrict out, int n, int classes) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    for (int row = first; row < first + abreast; ++row) {
      const Floats own = logits + row * classes;
      float high = own[0];
      for (int c = 1; c < classes; ++c) high = greater(high, own[c]);
      for (int c = 0; c < classes; ++c) out[row * classes + c] = own[c] - high;
    }
    LANES for (int i = first * classes; i < (first + abreast) * classes; ++i) out[i] = std::exp(out[i]);
    for (int row = first; row < first + abreast; ++row) {
      float* const own = out + row * classes;
      float total = 0;
      for (int c = 0; c < classes; ++c) total += own[c];
      for (int c = 0; c < classes; ++c) own[c] /= total;
      own[labels[row]] -= 1;
    }
  }
}

void dequantise(Bytes packed, Floats scales, std::uint16_t* __restrict out, int n) {
  static constexpr float levels[] = {NORMAL_FLOATS};
  EVEN_THREADS for (int block = 0; block < n / QUANTISED_BYTES; ++block) {
    float values[2 * QUANTISED_BYTES];
    for (int k = 0; k < QUANTISED_BYTES; ++k) {
      values[2 * k] = levels[packed[block * QUANTISED_BYTES + k] >> 4];
      values[2 * k + 1] = levels[packed[block * QUANTISED_BYTES + k] & 15];
    }
    std::uint16_t* __restrict const halves = out + 2 * block * QUANTISED_BYTES;
    LANES for (int k = 0; k < 2 * QUANTISED_BYTES; ++k) halves[k] = wide::to_half(values[k] * scales[block]);
  }
}

void split_heads(Floats in, Floats bias, float* __restrict out, int n, int tokens, int heads, int size) {
  EVEN_THREADS for (int plane = 0; plane < n / (tokens * size); ++plane) {
    const int batch = plane / heads, head = plane % heads;
    for (int token = 0; token < tokens; ++token) {
      const Floats from = in + ((batch * tokens + token) * heads + head) * size;
      LANES for (int k = 0; k < size; ++k) out[(plane * tokens + token) * size + k] = from[k] + bias[head * size + k];
    }
  }
}

/// A light behind the surface weighs nothing, so that the loop has no branch.
void shade(Floats surfaces, Floats materials, Floats suns, float* __restrict out, int w, int h) {
  const int middle_x = w / 2, middle_y = h / 2;
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const auto shrink = [](float a, float b, float c) { return 1 / std::sqrt(a * a + b * b + c * c); };
    float lights[4 * SUNS];
    std::copy_n(suns, 4 * SUNS, lights);
    const Floats row = surfaces + 4 * y * w, paints = materials + 4 * y * w;
    float* __restrict const line = out + 4 * y * w;
    LANES for (int x = 0; x < w; ++x) {
      const float *surface = row + 4 * x, *material = paints + 4 * x, left = real(middle_x - x),
                  up = real(middle_y - y);
      const float p = shrink(surface[0], surface[1], surface[2]), q = shrink(left, up, real(w));
      const float nx = surface[0] * p, ny = surface[1] * p, nz = surface[2] * p;
      const float vx = left * q, vy = up * q, vz = real(w) * q, nv = std::fmax(nx * vx + ny * vy + nz * vz, 0.0f);
      const float alpha = surface[3] * surface[3], a2 = alpha * alpha, k = alpha / 2, metal = material[3];
      float red = 0.03f * material[0], green = 0.03f * material[1], blue = 0.03f * material[2];
#pragma GCC unroll 4
      for (int s = 0; s < 4 * SUNS; s += 4) {
        const float nl = std::fmax(nx * lights[s] + ny * lights[s + 1] + nz * lights[s + 2], 0.0f);
        const float hx = lights[s] + vx, hy = lights[s + 1] + vy, hz = lights[s + 2] + vz, r = shrink(hx, hy, hz);
        const float nh = (nx * hx + ny * hy + nz * hz) * r, g = 1 - (vx * hx + vy * hy + vz * hz) * r;
        const float d = nh * nh * (a2 - 1) + 1, gloss = a2 / (4 * d * d * (nl * (1 - k) + k) * (nv * (1 - k) + k));
        const auto reflected = [=, weight = ONE_OVER_PI * lights[s + 3] * nl](float albedo) {
          const float fresnel = mix(mix(0.04f, albedo, metal), 1, g * g * g * g * g);
          return ((1 - fresnel) * albedo * (1 - metal) + fresnel * gloss) * weight;
        };
        red += reflected(material[0]);
        green += reflected(material[1]);
        blue += reflected(material[2]);
      }
      line[4 * x] = red;
      line[4 * x + 1] = green;
      line[4 * x + 2] = blue;
      line[4 * x + 3] = 1;
    }
  }
}

void soft_shadows(Floats us, Floats vs, Floats depths, Floats map, float* __restrict out, int n, int side) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const int x = whole(us[i] * real(side)), y = whole(vs[i] * real(side));
    const float depth = depths[i] - SHADOW_BIAS;
    int lit = 0;
#pragma GCC unroll 9
    for (int k = 0; k < 9; ++k)
      lit += depth <= map[clamped(y + k / 3 - 1, 0, side - 1) * side + clamped(x + k % 3 - 1, 0, side - 1)];
    out[i] = real(lit) / 9;
  }
}

void morton(Floats points, std::uint32_t* __restrict codes, int n) {
  const auto spread = [](float x) {
    std::uint32_t v = clamped(whole(x * 1024), 0, 1023);
    SPREAD_BITS(v);
    return v;
  };
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    codes[i] = spread(points[3 * i]) * 4 + spread(points[3 * i + 1]) * 2 + spread(points[3 * i + 2]);
  }
}

/// The sines are in another loop than the cosines, since GCC does not vectorise both of one angle.
void heston(float* __restrict payoffs, int n, int steps) {
  const float dt = 1 / real(steps);
  EVEN_THREADS for (int start = 0; start < n; start += abreast) {
    std::uint32_t states[abreast];
    float growths[abreast] = {}, variances[abreast], radii[abreast], angles[abreast], firsts[abreast];
    for (std::uint32_t k = 0; k < abreast; ++k) states[k] = SCRAMBLE(start + k);
    std::fill_n(variances, abreast, LONG_VARIANCE);
    for (int step = 0; step < steps; ++step) {
      LANES for (int k = 0; k < abreast; ++k) {
        const std::uint32_t drawn = NEXT_RANDOM(states[k]);
        states[k] = NEXT_RANDOM(drawn);
        radii[k] = std::sqrt(-2 * std::log(real((drawn >> 8) + 1) * 0x1p-24f));
        angles[k] = TWO_PI * (real((states[k] >> 8) + 1) * 0x1p-24f);
        firsts[k] = radii[k] * std::cos(angles[k]);
      }
      LANES for (int k = 0; k < abreast; ++k) {
        const float second = CORRELATION * firsts[k] + INDEPENDENCE * radii[k] * std::sin(angles[k]);
        const float kept = std::fmax(variances[k], 0.0f), spread = std::sqrt(kept * dt);
        growths[k] += (RATE - 0.5f * kept) * dt + spread * firsts[k];
        variances[k] += REVERSION * (LONG_VARIANCE - kept) * dt + VARIANCE_NOISE * spread * second;
      }
    }
    LANES for (int k = 0; k < abreast; ++k) payoffs[start + k] = greater(std::exp(growths[k]) - 1, 0.0f);
  }
}

void loan_losses(const Loan* loans, Floats economies, float* __restrict losses, int n, int count) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    std::uint32_t states[abreast];
    float sums[abreast] = {};
    for (std::uint32_t k = 0; k < abreast; ++k) states[k] = SCRAMBLE(first + k);
    for (int j = 0; j < count; ++j) {
      const Loan loan = loans[j];
      LANES for (int k = 0; k < abreast; ++k) {
        const float chance = 1 / (1 + std::exp(loan.score + loan.loading * economies[first + k]));
        states[k] = NEXT_RANDOM(states[k]);
        sums[k] += real(real(states[k] >> 8) * 0x1p-24f < chance) * loan.exposure;
      }
    }
    std::copy_n(sums, abreast, losses + first);
  }
}

/// Tests all the bits, since a branch on each would often be mispredicted.
void bloom_probe(const std::uint64_t* __restrict keys, Words filter, std::uint8_t* __restrict out, int n, int words) {
  const std::uint32_t mask = 32 * words - 1;
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    std::uint64_t hash = keys[i];
    hash = (hash ^ hash >> 33) * MURMUR_A;
    hash = (hash ^ hash >> 33) * MURMUR_B;
    hash ^= hash >> 33;
    std::uint32_t found = 1;
    for (int k = 0; k < BLOOM_PROBES; ++k) {
      const std::uint32_t bit = (hash + k * (hash >> 32)) & mask;
      found &= filter[bit / 32] >> bit % 32;
    }
    out[i] = found;
  }
}

void like_match(const char* text, Integers offsets, const char* word, std::uint8_t* __restrict out, int n,
                int letters) {
  EVEN_THREADS for (int row = 0; row < n; ++row) {
    const std::string_view own(text + offsets[row], text + offsets[row + 1]);
    out[row] = own.find(word, 0, letters) != std::string_view::npos;
  }
}

void expand_runs(Integers starts, Integers values, int* __restrict out, int n) {
  EVEN_THREADS for (int run = 0; run < n; ++run) std::fill(out + starts[run], out + starts[run + 1], values[run]);
}

void page_rank(Integers starts, Integers sources, Floats ranks, Integers degrees, float* __restrict out, int n) {
  EVEN_THREADS for (int page = 0; page < n; ++page) {
    float sum = 0;
    for (int edge = starts[page]; edge < starts[page + 1]; ++edge)
      sum += ranks[sources[edge]] / real(degrees[sources[edge]]);
    out[page] = (1 - FOLLOWS_LINK) / real(n) + FOLLOWS_LINK * sum;
  }
}

void find_roots(Integers parents, int* __restrict roots, int n) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    int node = parents[i];
    while (parents[node] != node) node = parents[node];
    roots[i] = node;
  }
}
}
