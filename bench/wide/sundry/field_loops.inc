// The kernels of field_kernels.hpp as plain loops. This is a part of loops.cpp.

extern "C" {

void shallow_water(Floats state, float* __restrict out, int nx, int ny) {
  const int cells = nx * ny;
  EVEN_THREADS for (int y = 1; y < ny - 1; ++y) {
    const Floats h = state, hu = state + cells, hv = state + 2 * cells;
    const auto along = [=](const float* flow, int k) { return flow[k] * flow[k] / h[k] + HALF_G * h[k] * h[k]; };
    const auto across = [=](int k) { return hu[k] * hv[k] / h[k]; };
    LANES for (int i = y * nx + 1; i < y * nx + nx - 1; ++i) {
      const int e = i + 1, w = i - 1, s = i + nx, n = i - nx;
      const float depth = 0.25f * (h[e] + h[w] + h[s] + h[n]) - HALF_COURANT * (hu[e] - hu[w] + hv[s] - hv[n]);
      const float east = 0.25f * (hu[e] + hu[w] + hu[s] + hu[n]) -
                         HALF_COURANT * (along(hu, e) - along(hu, w) + across(s) - across(n));
      const float south = 0.25f * (hv[e] + hv[w] + hv[s] + hv[n]) -
                          HALF_COURANT * (across(e) - across(w) + along(hv, s) - along(hv, n));
      out[i] = depth;
      out[cells + i] = east;
      out[2 * cells + i] = south;
    }
  }
}

void red_black(Floats p, Floats source, float* __restrict out, int colour, int w, int h) {
  EVEN_THREADS for (int y = 1; y < h - 1; ++y) {
    LANES for (int i = y * w + 1 + (y + 1 + colour) % 2; i < y * w + w - 1; i += 2) {
      out[i] = p[i] + OVERRELAXATION * (0.25f * (p[i - 1] + p[i + 1] + p[i - w] + p[i + w] - source[i]) - p[i]);
    }
  }
}

void deposit(Floats xs, Floats ys, Floats charges, float* mesh, int n, int side) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    const int column = whole(xs[i]), row = whole(ys[i]), node = row * side + column;
    const float s = xs[i] - real(column), t = ys[i] - real(row), q = charges[i];
    ATOMIC mesh[node] += q * (1 - s) * (1 - t);
    ATOMIC mesh[node + 1] += q * s * (1 - t);
    ATOMIC mesh[node + side] += q * (1 - s) * t;
    ATOMIC mesh[node + side + 1] += q * s * t;
  }
}

/// A group goes on until all of it has converged. The sines have a loop of their own, since GCC does not vectorise a
/// sine and a cosine of one angle.
void kepler(Doubles anomalies, Doubles eccentricities, double* __restrict out, int n) {
  constexpr int group = 8;
  EVEN_THREADS for (int first = 0; first < n; first += group) {
    const Doubles means = anomalies + first, e = eccentricities + first;
    double angles[group], changes[group];
    std::copy_n(means, group, angles);
    do {
      LANES for (int k = 0; k < group; ++k) changes[k] = angles[k] - e[k] * std::sin(angles[k]) - means[k];
      LANES for (int k = 0; k < group; ++k) {
        changes[k] /= 1 - e[k] * std::cos(angles[k]);
        angles[k] -= changes[k];
      }
    } while (std::ranges::any_of(changes, [](double change) { return std::abs(change) > CONVERGED; }));
    LANES for (int k = 0; k < group; ++k) out[first + k] = 1 - e[k] * std::cos(angles[k]);
  }
}

void rigid_bodies(const Body* __restrict bodies, float* __restrict poses, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const Body& b = bodies[i];
    const float turn[] = {SPUN(b.turn[0], b.turn[1], b.turn[2], b.turn[3], b.spin[0], b.spin[1], b.spin[2])};
    const float scale = 1 / std::sqrt(turn[0] * turn[0] + turn[1] * turn[1] + turn[2] * turn[2] + turn[3] * turn[3]);
    for (int c = 0; c < 3; ++c) poses[7 * i + c] = b.position[c] + BODY_STEP * b.velocity[c];
    for (int c = 0; c < 4; ++c) poses[7 * i + 3 + c] = turn[c] * scale;
  }
}

/// Fetching has a loop of its own, since vectors gather no bytes.
void undistort(Bytes in, std::uint8_t* __restrict out, int w, int h) {
  const int middle_x = w / 2, middle_y = h / 2;
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    for (int first = 0; first < w; first += abreast) {
      float s[abreast], t[abreast], seen[abreast];
      int places[abreast], upper[abreast], lower[abreast];
      LANES for (int k = 0; k < abreast; ++k) {
        const float dx = real(first + k - middle_x), dy = real(y - middle_y), r2 = (dx * dx + dy * dy) / real(w * w);
        const float u = dx * LENS_GAIN(r2) + real(middle_x), v = dy * LENS_GAIN(r2) + real(middle_y);
        const int is_seen = (lesser(u, v) >= 0) & (u < real(w - 1) ? 1 : 0) & (v < real(h - 1) ? 1 : 0);
        places[k] = -is_seen & (whole(v) * w + whole(u));
        seen[k] = real(is_seen);
        s[k] = u - real(whole(u));
        t[k] = v - real(whole(v));
      }
      for (int k = 0; k < abreast; ++k) {
        const std::uint8_t *corner = in + places[k], *below = corner + w;
        upper[k] = corner[0] | corner[1] << 8;
        lower[k] = below[0] | below[1] << 8;
      }
      std::uint8_t* __restrict const levels = out + y * w + first;
      LANES for (int k = 0; k < abreast; ++k) {
        const auto line = [share = s[k]](int pair) { return mix(real(pair & 255), real(pair >> 8), share); };
        levels[k] = byte(whole(seen[k] * mix(line(upper[k]), line(lower[k]), t[k]) + 0.5f));
      }
    }
  }
}

void to_planes(Bytes bgr, float* __restrict out, int w, int h) {
  const int n = w * h;
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    for (int c = 0; c < 3; ++c) out[c * n + i] = (real(bgr[3 * i + 2 - c]) / 255 - PLANE_MEAN(c)) / PLANE_SPREAD(c);
  }
}

/// Gathers each eight bits in a byte, of which a vector holds more.
void census(Bytes in, std::uint32_t* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 2; y < h - 2; ++y) {
    const int pitch = w;
    const Bytes row = in + y * pitch;
    std::uint32_t* __restrict const line = out + y * pitch;
    LANES for (int x = 2; x < pitch - 2; ++x) {
      std::uint32_t word = 0;
#pragma GCC unroll 3
      for (int first = 0; first < 24; first += 8) {
        std::uint8_t bits = 0;
#pragma GCC unroll 8
        for (int bit = 0; bit < 8; ++bit) {
          const int k = first + bit + (first + bit >= 12);
          bits |= byte(-(row[(k / 5 - 2) * pitch + x + k % 5 - 2] < row[x])) & 128 >> bit;
        }
        word = word << 8 | bits;
      }
      line[x] = word;
    }
  }
}

/// The roots have a loop of their own, so that it is vectorised.
void lab_colour(Floats pixels, float* __restrict out, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    const Floats p = pixels + 4 * first;
    float* __restrict const lab = out + 4 * first;
    float t[3 * abreast], roots[3 * abreast];
    LANES for (int k = 0; k < abreast; ++k) {
      t[k] = WHITE_X(p[4 * k], p[4 * k + 1], p[4 * k + 2]);
      t[abreast + k] = WHITE_Y(p[4 * k], p[4 * k + 1], p[4 * k + 2]);
      t[2 * abreast + k] = WHITE_Z(p[4 * k], p[4 * k + 1], p[4 * k + 2]);
    }
    LANES for (int k = 0; k < 3 * abreast; ++k) roots[k] = std::cbrt(t[k]);
    LANES for (int k = 0; k < 3 * abreast; ++k) t[k] = t[k] > LAB_KNEE ? roots[k] : LAB_TOE(t[k]);
    LANES for (int k = 0; k < abreast; ++k) {
      lab[4 * k] = 116 * t[abreast + k] - 16;
      lab[4 * k + 1] = 500 * (t[k] - t[abreast + k]);
      lab[4 * k + 2] = 200 * (t[abreast + k] - t[2 * abreast + k]);
      lab[4 * k + 3] = p[4 * k + 3];
    }
  }
}

void superpixels(Floats planes, Floats centres, int* __restrict labels, int w, int h) {
  const int columns = w / SUPERPIXEL, rows = h / SUPERPIXEL, n = w * h;
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    for (int own = 0; own < columns; ++own) {
      const Floats pixels = planes + y * w + own * SUPERPIXEL;
      float least[SUPERPIXEL];
      int best[SUPERPIXEL] = {};
      std::fill_n(least, SUPERPIXEL, 1e30f);
      for (int row = greater(y / SUPERPIXEL - 1, 0); row < lesser(y / SUPERPIXEL + 2, rows); ++row) {
        for (int k = row * columns + greater(own - 1, 0); k < row * columns + lesser(own + 2, columns); ++k) {
          const Floats centre = centres + 5 * k;
          LANES for (int x = 0; x < SUPERPIXEL; ++x) {
            const float dx = real(own * SUPERPIXEL + x) - centre[0], dy = real(y) - centre[1];
            const float l = pixels[x] - centre[2], a = pixels[n + x] - centre[3], b = pixels[2 * n + x] - centre[4];
            const float apart = l * l + a * a + b * b + COMPACTNESS * (dx * dx + dy * dy);
            best[x] += -(apart < least[x]) & (k - best[x]);
            least[x] = lesser(apart, least[x]);
          }
        }
      }
      std::copy_n(best, SUPERPIXEL, labels + y * w + own * SUPERPIXEL);
    }
  }
}

void decimate(Floats samples, Floats taps, float* __restrict out, int n, int count) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    float sum = 0;
    for (int k = 0; k < count; ++k) sum += taps[k] * samples[DECIMATION * i + k];
    out[i] = sum;
  }
}

void biquads(Floats in, Floats terms, float* __restrict out, int channels, int frames) {
  constexpr int strip = 512;
  EVEN_THREADS for (int start = 0; start < channels; start += strip) {
    const int count = lesser(strip, channels - start);
    float first[SECTIONS][strip] = {}, second[SECTIONS][strip] = {}, c[5 * SECTIONS];
    std::copy_n(terms, 5 * SECTIONS, c);
    for (int i = start; i < frames * channels; i += channels) {
      LANES for (int k = 0; k < count; ++k) {
        float x = in[i + k];
#pragma GCC unroll 4
        for (int s = 0; s < SECTIONS; ++s) {
          const float y = c[5 * s] * x + first[s][k];
          first[s][k] = c[5 * s + 1] * x - c[5 * s + 3] * y + second[s][k];
          second[s][k] = c[5 * s + 2] * x - c[5 * s + 4] * y;
          x = y;
        }
        out[i + k] = x;
      }
    }
  }
}

void beamform(Floats echoes, float* __restrict image, int w, int h, int elements) {
  THREADS for (int y = 0; y < h; ++y) {
    float* __restrict const line = image + y * w;
    const float depth = real(NEAREST_DEPTH + y);
    const int reach = (NEAREST_DEPTH + y - 1) / 2;
    std::fill_n(line, w, 0.0f);
    for (int element = 0; element < elements; ++element) {
      const Floats heard = echoes + element * ECHO_SAMPLES;
      const int place = element * ELEMENT_PITCH, end = lesser(place + reach + 1, w);
      LANES for (int x = greater(place - reach, 0); x < end; ++x) {
        const float aside = real(x - place), delay = depth + std::sqrt(aside * aside + depth * depth);
        const int sample = whole(delay);
        line[x] += mix(heard[sample], heard[sample + 1], delay - real(sample));
      }
    }
  }
}

/// Takes the exponent and the mantissa from a float, since vectors may have no count of leading zeros.
void mu_law(const std::int16_t* __restrict samples, std::uint8_t* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const int sample = samples[i], level = lesser(std::abs(sample), MU_CLIP) + MU_BIAS;
    out[i] = byte(~((sample >> 8 & 0x80) | ((std::bit_cast<int>(real(level)) >> 19) - (134 << 4))));
  }
}
}
