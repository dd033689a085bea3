// What the ported kernels with barriers must give, each worked out by another method. These are never timed.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "../constants.h"
#include "../loops.hpp"
#include "constants.h"

namespace {

using Complex = std::complex<double>;

/// Of `count` complex pairs that lie `stride` pairs apart, by Cooley and Tukey's recursion.
void transform(const float* in, int count, int stride, const std::vector<Complex>& roots, Complex* out) {
  if (count == 1) {
    *out = {in[0], in[1]};
    return;
  }
  const int half = count / 2;
  transform(in, half, 2 * stride, roots, out);
  transform(in + 2 * stride, half, 2 * stride, roots, out + half);
  for (int k = 0; k < half; ++k) {
    const Complex even = out[k], odd = roots[k * stride] * out[half + k];
    out[k] = even + odd;
    out[half + k] = even - odd;
  }
}

}  // namespace

extern "C" {

void layer_sums(Floats in, Floats weights, float* out, int n) {
  for (int i = 0; i < n; ++i) {
    for (int node = 0; node < HIDDEN; ++node)
      out[i / HIDDEN * HIDDEN + node] += in[i + 1] * weights[(i + 1) * (HIDDEN + 1) + node + 1];
  }
}

/// A bit at a time.
void huffman(Bytes symbols, Integers codes, Integers lengths, std::uint32_t* out, int cubes) {
  for (int i = 0; i < cubes * CUBE * SYMBOLS_EACH; ++i) {
    std::uint32_t* const packet = out + i / (CUBE * SYMBOLS_EACH) * (CUBE + 1);
    for (int bit = lengths[symbols[i]] - 1; bit >= 0; --bit) {
      const std::uint32_t at = packet[0]++;
      if ((codes[symbols[i]] >> bit & 1) != 0) packet[1 + at / 32] |= 0x80000000U >> at % 32;
    }
  }
}

void wave3d(Floats in, Floats weights, float* out, int w, int h, int depth) {
  const int row = w + 2 * REACH, plane = row * (h + 2 * REACH);
  for (int i = 0; i < w * h * depth; ++i) {
    const int centre = (i / w / h + REACH) * plane + (i / w % h + REACH) * row + i % w + REACH;
    out[i] = weights[0] * in[centre];
    for (const int stride : {1, row, plane}) {
      for (int k = 1; k <= REACH; ++k) out[i] += weights[k] * (in[centre - k * stride] + in[centre + k * stride]);
    }
  }
}

void fft(Floats in, Floats /*twiddles*/, float* out, int signals) {
  std::vector<Complex> roots, spectrum(POINTS);
  for (int k = 0; k < POINTS / 2; ++k) roots.push_back(std::polar(1.0, -2 * std::numbers::pi * k / POINTS));
  for (int first = 0; first < 2 * POINTS * signals; first += 2 * POINTS) {
    transform(in + first, POINTS, 1, roots, spectrum.data());
    for (int k = 0; k < POINTS; ++k) {
      out[first + 2 * k] = static_cast<float>(spectrum[k].real());
      out[first + 2 * k + 1] = static_cast<float>(spectrum[k].imag());
    }
  }
}

void stereo(Bytes left, Bytes right, std::uint8_t* out, int w, int h, int shifts) {
  for (int i = 0; i < w * h; ++i) {
    std::vector<int> costs(shifts);
    for (int y = i / w - WINDOW; y <= i / w + WINDOW; ++y) {
      const int row = std::clamp(y, 0, h - 1) * w;
      for (int x = i % w - WINDOW; x <= i % w + WINDOW; ++x) {
        for (int shift = 0; shift < shifts; ++shift)
          costs[shift] += std::abs(left[row + std::clamp(x, 0, w - 1)] - right[row + std::clamp(x - shift, 0, w - 1)]);
      }
    }
    out[i] = std::ranges::min_element(costs) - costs.begin();
  }
}

/// Each light in turn, on all the rows that it could reach.
void tiled_lights(Floats surface, const Light* lights, float* out, int w, int h) {
  const int n = w * h;
  for (int k = 0; k < LIGHTS; ++k) {
    const Light light = lights[k];
    for (int y = 0; y < h; ++y) {
      if (std::abs(light.y - real(y)) > light.radius) continue;
      for (int x = 0, i = y * w; x < w; ++x, ++i) {
        const double dx = light.x - real(x), dy = light.y - real(y), dz = light.z - surface[i], nz = surface[3 * n + i];
        const double distance = std::sqrt(dx * dx + dy * dy + dz * dz), fade = 1 - distance / light.radius;
        const double facing = (surface[n + i] * dx + surface[2 * n + i] * dy + nz * dz) / distance;
        if (fade <= 0 || facing <= 0) continue;
        const double gleam = std::pow(std::max(dz / distance - 2 * facing * nz, 0.01), SHININESS);
        const auto strength = static_cast<float>(fade * facing * (1 + gleam));
        out[i] += strength * light.red;
        out[n + i] += strength * light.green;
        out[2 * n + i] += strength * light.blue;
      }
    }
  }
}
}
