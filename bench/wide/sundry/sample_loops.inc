// The kernels of sample_kernels.hpp as plain loops. This is a part of loops.cpp.

extern "C" {

/// The lanes go along a row of shifts.
void block_sad(Bytes frame, Bytes earlier, std::uint16_t* __restrict out, int n, int w) {
  const int pitch = w + 2 * SAD_REACH;
  EVEN_THREADS for (int block = 0; block < n / (SAD_SIDE * SAD_SIDE); ++block) {
    const int left = block % (w / 4) * 4, top = block / (w / 4) * 4;
    std::uint8_t own[16];
    for (int k = 0; k < 16; ++k) own[k] = frame[(top + k / 4) * w + left + k % 4];
    for (int dy = 0; dy < SAD_SIDE; ++dy) {
      const Bytes other = earlier + (top + dy) * pitch + left;
      std::uint16_t sums[SAD_SIDE];
      LANES for (int dx = 0; dx < SAD_SIDE; ++dx) {
        std::uint16_t sum = 0;
#pragma GCC unroll 16
        for (int k = 0; k < 16; ++k) {
          const std::uint8_t pixel = other[k / 4 * pitch + k % 4 + dx];
          sum += byte(greater(pixel, own[k]) - lesser(pixel, own[k]));
        }
        sums[dx] = sum;
      }
      std::copy_n(sums, SAD_SIDE, out + (block * SAD_SIDE + dy) * SAD_SIDE);
    }
  }
}

void jagged_spmv(Floats values, Integers columns, Integers diagonals, Integers lengths, Integers order, Floats x,
                 float* __restrict y, int n) {
  constexpr int strip = 256;
  THREADS for (int first = 0; first < n; first += strip) {
    float sums[strip] = {};
    for (int k = 0; k < lengths[first]; ++k) {
      const int start = diagonals[k] + first, count = lesser(strip, diagonals[k + 1] - start);
      LANES for (int row = 0; row < count; ++row) sums[row] += values[start + row] * x[columns[start + row]];
    }
    for (int row = first; row < lesser(first + strip, n); ++row) y[order[row]] = sums[row - first];
  }
}

void wide_histogram(Integers samples, int* bins, int n) {
  EVEN_THREADS for (int i = 0; i < n; ++i) { ATOMIC bins[samples[i]] += 1; }
}

void md5_keys(Words sines, std::uint32_t* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    std::uint32_t key = i, a = MD5_A, b = MD5_B, c = MD5_C, d = MD5_D;
    const std::uint32_t w[16] = {
        FOUR_DIGITS(key), FOUR_DIGITS(key / 10000), 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 64, 0};
    MD5_ROUNDS;
    out[i] = a + MD5_A;
  }
}

void arrhenius(Floats temperatures, Floats terms, float* __restrict rates, int n) {
  constexpr int strip = 512;
  EVEN_THREADS for (int first = 0; first < n; first += strip) {
    const int count = lesser(strip, n - first);
    float logarithms[strip], inverses[strip];
    LANES for (int k = 0; k < count; ++k) {
      logarithms[k] = std::log(temperatures[first + k]);
      inverses[k] = 1 / temperatures[first + k];
    }
    for (int r = 0; r < REACTIONS; ++r) {
      const float a = terms[3 * r], b = terms[3 * r + 1], c = terms[3 * r + 2];
      float* __restrict const line = rates + r * n + first;
      LANES for (int k = 0; k < count; ++k) line[k] = std::exp(a + b * logarithms[k] - c * inverses[k]);
    }
  }
}

void triad(Floats a, Floats b, float* __restrict c, int n) {
  THREADS_AND_LANES for (int i = 0; i < 4 * n; ++i) c[i] = a[i] + GAIN_ALPHA * b[i];
}

void walsh_pass(Floats in, float* __restrict out, int n, int stride) {
  EVEN_THREADS for (int first = 0; first < 4 * n; first += 4 * stride) {
    LANES for (int i0 = first; i0 < first + stride; ++i0) {
      const int i1 = i0 + stride, i2 = i1 + stride, i3 = i2 + stride;
      const float a = in[i0] + in[i2], b = in[i1] + in[i3], c = in[i0] - in[i2], d = in[i1] - in[i3];
      out[i0] = a + b;
      out[i1] = a - b;
      out[i2] = c + d;
      out[i3] = c - d;
    }
  }
}

void box_rows(Floats image, float* __restrict blurred, int h, int w, int r) {
  const float scale = 1 / real(2 * r + 1);
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const Floats in = image + y * w;
    float* __restrict const out = blurred + y * w;
    float sum = in[0] * real(r + 1);
    for (int x = 0; x < r; ++x) sum += in[x];
    for (int x = 0; x <= r; ++x) out[x] = (sum += in[x + r] - in[0]) * scale;
    for (int x = r + 1; x < w - r; ++x) out[x] = (sum += in[x + r] - in[x - r - 1]) * scale;
    for (int x = w - r; x < w; ++x) out[x] = (sum += in[w - 1] - in[x - r - 1]) * scale;
  }
}

/// The cosines have a loop of their own, since GCC does not vectorise a sine and a cosine of one angle.
void ocean(Floats start, float* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const float ky = real(y - h / 2) * WAVE_NUMBER;
    for (int first = 0; first < w; first += abreast) {
      float phases[abreast], sines[abreast], cosines[abreast];
      LANES for (int k = 0; k < abreast; ++k) {
        const float kx = real(first + k - w / 2) * WAVE_NUMBER;
        phases[k] = std::sqrt(9.81f * std::sqrt(kx * kx + ky * ky)) * OCEAN_TIME;
        sines[k] = std::sin(phases[k]);
      }
      LANES for (int k = 0; k < abreast; ++k) cosines[k] = std::cos(phases[k]);
      const int i = 2 * (y * w + first);
      const Floats own = start + i, mirror = start + 2 * (w * h - 1) - i;
      LANES for (int k = 0; k < abreast; ++k) {
        const float a = own[2 * k], b = own[2 * k + 1], c = mirror[-2 * k], d = mirror[1 - 2 * k];
        out[i + 2 * k] = (a + c) * cosines[k] - (b + d) * sines[k];
        out[i + 2 * k + 1] = (a - c) * sines[k] + (b - d) * cosines[k];
      }
    }
  }
}

/// Works out both cases, so that the loop is vectorised.
void inverse_normal(Floats shares, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const float p = shares[i], y = p - 0.5f, square = y * y, z = std::log(-std::log(lesser(p, 1 - p)));
    const float is_central = real(std::abs(y) < 0.42f);
    out[i] = is_central * y * MORO_CENTRE(square) + (1 - is_central) * std::copysign(MORO_TAIL(z), y);
  }
}

void optical_flow(Floats ix, Floats iy, Floats it, Floats flow, float* __restrict out, int w, int h) {
  const int n = w * h;
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const int up = y > 0 ? w : 0, down = y < h - 1 ? w : 0;
    const auto stretch = [=](int first, int end, int left, int right) {
      LANES for (int i = first; i < end; ++i) {
        const float u = (flow[i - left] + flow[i + right] + flow[i - up] + flow[i + down]) * 0.25f;
        const float v = (flow[n + i - left] + flow[n + i + right] + flow[n + i - up] + flow[n + i + down]) * 0.25f;
        const float gx = ix[i], gy = iy[i], share = (gx * u + gy * v + it[i]) / (gx * gx + gy * gy + FLOW_SMOOTHNESS);
        out[i] = u - gx * share;
        out[n + i] = v - gy * share;
      }
    };
    stretch(y * w, y * w + 1, 0, 1);
    stretch(y * w + 1, y * w + w - 1, 1, 1);
    stretch(y * w + w - 1, y * w + w, 1, 0);
  }
}

void julia(int* __restrict picture, int w, int h) {
  const float scale = 3.2f / real(w);
  THREADS for (int row = 0; row < h; ++row) {
    for (int first = 0; first < w; first += abreast) {
      float xs[abreast], ys[abreast];
      int counts[abreast] = {};
      for (int k = 0; k < abreast; ++k) {
        xs[k] = real(first + k - w / 2) * scale;
        ys[k] = real(row - h / 2) * scale;
      }
      for (int step = 0, any = 1; step < JULIA_LIMIT && any != 0; ++step) {
        any = 0;
        for (int k = 0; k < abreast; ++k) {
          const float x = xs[k], y = ys[k];
          const int stays = x * x + y * y < 4;
          xs[k] = stays ? x * x - y * y + JULIA_RE : 2;
          ys[k] = stays ? 2 * x * y + JULIA_IM : 2;
          counts[k] += stays;
          any |= stays;
        }
      }
      for (int k = 0; k < abreast; ++k)
        picture[row * w + first + k] = counts[k] < JULIA_LIMIT ? JULIA_COLOUR(counts[k]) : 0;
    }
  }
}

void acoustic(Floats now, Floats before, Floats speeds, float* __restrict out, int side, int depth) {
  const int slice = side * side;
  EVEN_THREADS for (int z = 3; z < depth - 3; ++z) {
    for (int start = z * slice + 3 * side; start < (z + 1) * slice - 3 * side; start += side) {
      LANES for (int i = start + 3; i < start + side - 3; ++i) {
        out[i] = 2 * now[i] - before[i] + speeds[i] * WIDE_LAPLACIAN(now, i, side, slice);
      }
    }
  }
}

void cell_noise(float* __restrict out, int w, int h) {
  EVEN_THREADS for (int row = 0; row < h; ++row) {
    const float y = real(row) * NOISE_SCALE;
    LANES for (int column = 0; column < w; ++column) {
      const float x = real(column) * NOISE_SCALE;
      float nearest = 8, second = 8;
#pragma GCC unroll 9
      for (int k = 0; k < 9; ++k) {
        const int cell_x = whole(x) + k % 3 - 1, cell_y = whole(y) + k / 3 - 1;
        const std::uint32_t cell = cell_y * 1024 + cell_x, hash = SCRAMBLE(cell);
        const float dx = real(cell_x) + real(hash & 0xffff) / 65536 - x,
                    dy = real(cell_y) + real(hash >> 16) / 65536 - y;
        second = lesser(second, greater(nearest, dx * dx + dy * dy));
        nearest = lesser(nearest, dx * dx + dy * dy);
      }
      out[row * w + column] = std::sqrt(second) - std::sqrt(nearest);
    }
  }
}
}
