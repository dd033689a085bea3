// The kernels of media_kernels.hpp as plain loops. This is a part of loops.cpp.

extern "C" {

void erode(Bytes in, Bytes shape, std::uint8_t* __restrict out, int w, int h, int radius) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    std::uint8_t* __restrict const line = out + y * w;
    std::fill_n(line, w, 255);
    for (int dy = greater(-radius, -y); dy <= lesser(radius, h - 1 - y); ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        if (shape[(dy + radius) * (2 * radius + 1) + dx + radius] == 0) continue;
        const Bytes other = in + (y + dy) * w;
        const int first = greater(-dx, 0), end = lesser(w - dx, w);
        LANES for (int x = first; x < end; ++x) line[x] = lesser(line[x], other[x + dx]);
      }
    }
  }
}

void to_hsv(Integers pixels, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const int red = pixels[i] & 255, green = pixels[i] >> 8 & 255, blue = pixels[i] >> 16 & 255;
    const int high = greater(red, greater(green, blue)), chroma = high - lesser(red, lesser(green, blue));
    const int not_red = high == green ? 2 * chroma + blue - red : 4 * chroma + red - green;
    const int lean = high == red ? green - blue : not_red;
    out[i] = real(lean + (lean >> 31 & 6 * chroma)) / real(greater(6 * chroma, 1));
    out[n + i] = real(chroma) / real(greater(high, 1));
    out[2 * n + i] = real(high) / 255;
  }
}

/// Tries all four directions, which needs no gathers.
void thin_edges(Floats gx, Floats gy, Floats strengths, std::uint8_t* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 1; y < h - 1; ++y) {
    const Floats xs = gx + y * w, ys = gy + y * w, row = strengths + y * w;
    std::uint8_t* __restrict const line = out + y * w;
    const int pitch = w;
    LANES for (int x = 1; x < pitch - 1; ++x) {
      const float own = row[x], across = std::abs(xs[x]), down = std::abs(ys[x]);
      const auto peaks = [=](int step) -> int { return (own > row[x - step]) & (own >= row[x + step]); };
      const int level = down < across * TAN_EIGHTH, upright = across < down * TAN_EIGHTH, falls = xs[x] * ys[x] > 0;
      const int slanted = (falls & peaks(pitch + 1)) | (~falls & peaks(pitch - 1));
      const int peak = (level & peaks(1)) | (upright & peaks(pitch)) | (~(level | upright) & slanted);
      line[x] = byte(-peak & ((own > WEAK_EDGE) + (own > STRONG_EDGE)));
    }
  }
}

/// The places of a group of pixels first. The lanes then go along the channels.
void grade(Floats pixels, Floats table, float* __restrict out, int side, int n) {
  EVEN_THREADS for (int first = 0; first < 4 * n; first += 4 * abreast) {
    float t[4 * abreast];
    int corners[4 * abreast];
    LANES for (int k = 0; k < 4 * abreast; ++k) {
      const float place = clamped(pixels[first + k], 0.0f, 1.0f) * real(side - 1);
      corners[k] = lesser(whole(place), side - 2);
      t[k] = place - real(corners[k]);
    }
    for (int k = 0; k < 4 * abreast; k += 4) {
      const Floats near = table + 4 * ((corners[k + 2] * side + corners[k + 1]) * side + corners[k]),
                   far = near + 4 * side * side;
      LANES for (int c = 0; c < 4; ++c) {
        out[first + k + c] = mix(bilinear(near, c, 4 * side, t[k], t[k + 1], 4),
                                 bilinear(far, c, 4 * side, t[k], t[k + 1], 4), t[k + 2]);
      }
      out[first + k + 3] = pixels[first + k + 3];
    }
  }
}

void back_project(Floats views, Floats directions, float* __restrict out, int side, int count, int bins) {
  EVEN_THREADS for (int row = 0; row < side; ++row) {
    float* __restrict const line = out + row * side;
    std::fill_n(line, side, 0.0f);
    for (int view = 0; view < count; ++view) {
      const Floats own = views + view * bins;
      const float cosine = directions[2 * view],
                  middle = real(row - side / 2) * directions[2 * view + 1] + real(bins / 2);
      LANES for (int column = 0; column < side; ++column) {
        const float place = real(column - side / 2) * cosine + middle;
        const int bin = whole(place);
        line[column] += mix(own[bin], own[bin + 1], place - real(bin));
      }
    }
  }
}

void binarise(Bytes in, Integers sums, std::uint8_t* __restrict out, int w, int h, int radius) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const int top = greater(y - radius, 0), bottom = lesser(y + radius + 1, h), reach = radius, end = w - radius;
    const Integers above = sums + top * (w + 1), below = sums + bottom * (w + 1);
    const Bytes own = in + y * w;
    std::uint8_t* __restrict const line = out + y * w;
    const auto shade = [=](int left, int x, int right) {
      const int sum = below[right] - below[left] - above[right] + above[left];
      return byte(own[x] * (100 * (bottom - top) * (right - left)) < INK_PER_CENT * sum ? 0 : 255);
    };
    for (int x = 0; x < reach; ++x) line[x] = shade(0, x, x + reach + 1);
    LANES for (int x = reach; x < end; ++x) line[x] = shade(x - reach, x, x + reach + 1);
    for (int x = end; x < w; ++x) line[x] = shade(x - reach, x, w);
  }
}

/// Blocks go side by side, eight codes at a time.
void adpcm(Integers codes, Integers levels, Integers steps, std::int16_t* __restrict out, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    int samples[abreast] = {}, own[abreast], words[abreast];
    std::int16_t decoded[8][abreast];
    std::copy_n(levels + first, abreast, own);
    for (int k = 0; k < BLOCK_BYTES / 4; ++k) {
      for (int i = 0; i < abreast; ++i) words[i] = codes[(first + i) * (BLOCK_BYTES / 4) + k];
      for (int j = 0; j < 8; ++j) {
        LANES for (int i = 0; i < abreast; ++i) {
          const int code = words[i] >> 4 * j, size = code & 7, change = (2 * size + 1) * steps[own[i]] >> 3;
          samples[i] = clamped(samples[i] + ((code & 8) != 0 ? -change : change), -32768, 32767);
          own[i] = clamped(own[i] + greater(2 * size - 6, 0) - (size < 4), 0, LAST_LEVEL);
          decoded[j][i] = static_cast<std::int16_t>(samples[i]);
        }
      }
      for (int i = 0; i < abreast; ++i) {
        for (int j = 0; j < 8; ++j) out[(first + i) * 2 * BLOCK_BYTES + 8 * k + j] = decoded[j][i];
      }
    }
  }
}

void demodulate(Integers pairs, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const float a = real(pairs[i] << 16 >> 16), b = real(pairs[i] >> 16);
    const float c = real(pairs[i + 1] << 16 >> 16), d = real(pairs[i + 1] >> 16);
    out[i] = std::atan2(a * d - b * c, a * c + b * d);
  }
}

void compress_bc1(Integers pixels, int* __restrict out, int w, int h) {
  EVEN_THREADS for (int first = 0; first < w * h; first += abreast) {
    int block[16][abreast], low[3][abreast], high[3][abreast] = {}, lengths[abreast], choices[abreast] = {};
    for (int k = 0; k < 16; k += 4) {
      const Integers line = pixels + (16 * (first / w) + k) * w + 4 * (first % w);
      LANES for (int i = 0; i < abreast; ++i) {
        for (int j = 0; j < 4; ++j) block[k + j][i] = line[4 * i + j];
      }
    }
    std::fill_n(lengths, abreast, 1);
    for (int c = 0; c < 3; ++c) {
      LANES for (int i = 0; i < abreast; ++i) {
        int least = 255, most = 0;
        for (const auto& each : block)
          least = lesser(least, CHANNEL(each[i], c)), most = greater(most, CHANNEL(each[i], c));
        low[c][i] = least, high[c][i] = most, lengths[i] += (most - least) * (most - least);
      }
    }
    for (int k = 0; k < 16; ++k) {
      LANES for (int i = 0; i < abreast; ++i) {
        int along = 0;
        for (int c = 0; c < 3; ++c) along += 6 * (CHANNEL(block[k][i], c) - low[c][i]) * (high[c][i] - low[c][i]);
        choices[i] |= ((along < 3 * lengths[i]) + 2 * ((along >= lengths[i]) & (along < 5 * lengths[i]))) << 2 * k;
      }
    }
    LANES for (int i = 0; i < abreast; ++i) {
      out[2 * (first + i)] = RGB565(low[0][i], low[1][i], low[2][i]) << 16 | RGB565(high[0][i], high[1][i], high[2][i]);
      out[2 * (first + i) + 1] = choices[i];
    }
  }
}

void rasterise(Integers triangles, int* out, int n, int w, int h) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    const Integers own = triangles + 9 * i;
    const int x[] = {own[0], own[3], own[6]}, y[] = {own[1], own[4], own[7]}, area = EDGE_SIDE(0, 1, x[2], y[2]);
    if (area <= 0) continue;
    const int left = greater(std::ranges::min(x), 0), right = lesser(std::ranges::max(x) + 1, w);
    const int top = greater(std::ranges::min(y), 0), bottom = lesser(std::ranges::max(y) + 1, h);
    for (int row = top; row < bottom; ++row) {
      for (int column = left; column < right; ++column) {
        const int a = EDGE_SIDE(1, 2, column, row), b = EDGE_SIDE(2, 0, column, row), c = area - a - b;
        if ((a | b | c) < 0) continue;
        const int nearness = (a * own[2] + b * own[5] + c * own[8]) / area;
        int* const cell = out + row * w + column;
        int seen = __atomic_load_n(cell, __ATOMIC_RELAXED);
        while (seen < nearness &&
               !__atomic_compare_exchange_n(cell, &seen, nearness, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
          continue;
      }
    }
  }
}

void frustum_cull(Floats objects, Floats planes, std::uint8_t* __restrict out, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    float boxes[6][abreast], least[abreast] = {};
    for (int c = 0; c < 6; ++c) {
      LANES for (int i = 0; i < abreast; ++i) boxes[c][i] = objects[6 * (first + i) + c];
    }
    for (int k = 0; k < 24; k += 4) {
      LANES for (int i = 0; i < abreast; ++i) {
        float reach = planes[k + 3];
        for (int c = 0; c < 3; ++c) reach += planes[k + c] * boxes[c][i] + std::abs(planes[k + c]) * boxes[3 + c][i];
        least[i] = lesser(least[i], reach);
      }
    }
    std::ranges::transform(least, out + first, [](float reach) { return reach >= 0; });
  }
}

void fuse_depth(Floats depths, Floats camera, Floats distances, Floats weights, float* __restrict out, int side,
                int slices) {
  EVEN_THREADS for (int line = 0; line < slices * side; ++line) {
    const auto start = [=](int k) {
      return camera[k + 1] * real(line % side) + camera[k + 2] * real(line / side) + camera[k + 3];
    };
    const float starts[] = {start(0), start(4), start(8)}, steps[] = {camera[0], camera[4], camera[8]};
    LANES for (int x = 0; x < side; ++x) {
      const int i = line * side + x;
      const float depth = steps[2] * real(x) + starts[2];
      const float u = (steps[0] * real(x) + starts[0]) / depth, v = (steps[1] * real(x) + starts[1]) / depth;
      const int inside = (u >= 0) & (u < DEPTH_WIDTH) & (v >= 0) & (v < DEPTH_HEIGHT);
      const float seen = depths[(whole(v) * DEPTH_WIDTH + whole(u)) & -inside], gap = (seen - depth) / TRUNCATION;
      const float share = real(inside & (seen > 0) & (gap > -1)) / (weights[i] + 1);
      out[i] = mix(distances[i], lesser(gap, 1.0f), share);
    }
  }
}
}
