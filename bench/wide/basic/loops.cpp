// The basic kernels as plain loops.
#include "../loops.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "../constants.h"
#include "constants.h"

namespace {

inline float normal_below(float d) {
  const float k = 1 / (1 + 0.2316419f * std::abs(d));
  const float series =
      k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  const float tail = 0.39894228f * std::exp(-0.5f * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

inline std::uint32_t mixed(std::uint32_t x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

inline std::uint8_t as_byte(float level) { return static_cast<std::uint8_t>(std::min(level, 255.0f)); }

}  // namespace

extern "C" {

void hotspot(Floats heat, Floats power, float* __restrict out, int w, int h) {
  THREADS for (int y = 0; y < h; ++y) {
    LANES for (int x = 0; x < w; ++x) {
      const float own = heat[y * w + x];
      const float across = heat[y * w + std::max(x - 1, 0)] + heat[y * w + std::min(x + 1, w - 1)] - 2 * own;
      const float down = heat[std::max(y - 1, 0) * w + x] + heat[std::min(y + 1, h - 1) * w + x] - 2 * own;
      out[y * w + x] = own + 0.5f * (power[y * w + x] + 0.1f * across + 0.2f * down + 0.01f * (80 - own));
    }
  }
}

void grey(Bytes rgb, std::uint8_t* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
  }
}

void stencil3d(Floats in, float* __restrict out, int w, int h, int depth) {
  THREADS for (int z = 1; z < depth - 1; ++z) {
    for (int y = 1; y < h - 1; ++y) {
      LANES for (int x = 1; x < w - 1; ++x) {
        const int i = (z * h + y) * w + x;
        out[i] = 0.4f * in[i] + 0.1f * (in[i - 1] + in[i + 1] + in[i - w] + in[i + w] + in[i - w * h] + in[i + w * h]);
      }
    }
  }
}

void grid_stride(Floats a, Floats b, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) out[i] = a[i] + 3 * b[i];
}

void matvec(Floats a, Floats x, float* __restrict out, int rows, int n) {
  THREADS_AND_LANES for (int row = 0; row < rows; ++row) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * x[k];
    out[row] = sum;
  }
}

void sepia(Bytes in, std::uint8_t* __restrict out, int w, int h) {
  THREADS_AND_LANES for (int pixel = 0; pixel < w * h; ++pixel) {
    const int i = 3 * pixel;
    const float r = in[i], g = in[i + 1], b = in[i + 2];
    out[i] = as_byte(0.393f * r + 0.769f * g + 0.189f * b);
    out[i + 1] = as_byte(0.349f * r + 0.686f * g + 0.168f * b);
    out[i + 2] = as_byte(0.272f * r + 0.534f * g + 0.131f * b);
  }
}

void kmeans(Floats points, Floats centres, int* __restrict out, int n, int features, int clusters) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    float least = 1e30f;
    int nearest = 0;
    for (int c = 0; c < clusters; ++c) {
      float distance = 0;
      for (int f = 0; f < features; ++f) {
        const float d = points[f * n + i] - centres[c * features + f];
        distance += d * d;
      }
      if (distance < least) least = distance, nearest = c;
    }
    out[i] = nearest;
  }
}

void spmv(Integers starts, Integers columns, Floats values, Floats x, float* __restrict out, int rows) {
  THREADS_AND_LANES for (int row = 0; row < rows; ++row) {
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
    out[row] = sum;
  }
}

void black_scholes(Floats price, Floats strike, Floats years, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const float s = price[i], k = strike[i], t = years[i], spread = VOLATILITY * std::sqrt(t);
    const float d = (std::log(s / k) + (RATE + 0.5f * VOLATILITY * VOLATILITY) * t) / spread;
    out[i] = s * normal_below(d) - k * std::exp(-RATE * t) * normal_below(d - spread);
  }
}

void monte_carlo(int* __restrict out, int n, int samples) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    int hits = 0;
    for (int s = 0; s < samples; ++s) {
      const std::uint32_t first = mixed(i * samples + s), second = mixed(first + 1);
      const float x = real(static_cast<int>(first >> 8)) * 0x1p-24f, y = real(static_cast<int>(second >> 8)) * 0x1p-24f;
      if (x * x + y * y < 1) ++hits;
    }
    out[i] = hits;
  }
}

void ray_march(float* __restrict out, int w, int h) {
  THREADS for (int y = 0; y < h; ++y) {
    LANES for (int x = 0; x < w; ++x) {
      float dx = 2 * real(x) / real(w) - 1, dy = 1 - 2 * real(y) / real(h), t = 0;
      const float dz = 1 / std::sqrt(dx * dx + dy * dy + 1);
      dx *= dz;
      dy *= dz;
      for (int step = 0; step < MARCH_STEPS; ++step) {
        float px = dx * t, pz = dz * t;
        const float py = dy * t;
        px -= 4 * std::floor(px * 0.25f) + 2;
        pz -= 4 * std::floor(pz * 0.25f) + 2;
        const float distance = std::min(std::sqrt(px * px + py * py + pz * pz) - 1, py + 1);
        if (distance < 0.001f || t > 40) break;
        t += distance;
      }
      out[y * w + x] = std::min(t, 40.0f);
    }
  }
}

void div_mod(Floats in, Floats scales, float* __restrict out, int n, int channels, int h, int w) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const int x = i % w, y = i / w % h, image = i / w / h;
    float value = 0;
    if (x > 0 && x < w - 1 && y > 0 && y < h - 1) value = in[(image * (h - 2) + y - 1) * (w - 2) + x - 1];
    out[i] = value * scales[image % channels];
  }
}

void gemm(Floats a, Floats b, float* __restrict out, int rows, int n) {
  THREADS for (int row = 0; row < rows; ++row) {
    LANES for (int column = 0; column < n; ++column) {
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
      out[row * n + column] = sum;
    }
  }
}

void column_spread(Floats a, float* __restrict out, int rows, int n) {
  THREADS_AND_LANES for (int column = 0; column < n; ++column) {
    float mean = 0, squares = 0;
    for (int row = 0; row < rows; ++row) mean += a[row * n + column];
    mean /= real(rows);
    for (int row = 0; row < rows; ++row) {
      const float d = a[row * n + column] - mean;
      squares += d * d;
    }
    out[column] = std::sqrt(squares / real(rows));
  }
}

void binary_search(Floats table, Floats keys, int* __restrict out, int n, int size) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    int low = 0, high = size;
    while (low < high) {
      const int middle = (low + high) / 2;
      if (table[middle] < keys[i]) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    out[i] = low;
  }
}

void srad(Floats in, float* __restrict out, int w, int h) {
  THREADS for (int y = 0; y < h; ++y) {
    LANES for (int x = 0; x < w; ++x) {
      const int i = y * w + x;
      const float own = in[i], north = y > 0 ? in[i - w] - own : 0, south = y < h - 1 ? in[i + w] - own : 0;
      const float west = x > 0 ? in[i - 1] - own : 0, east = x < w - 1 ? in[i + 1] - own : 0;
      const float gradient = (north * north + south * south + west * west + east * east) / (own * own);
      const float curve = (north + south + west + east) / own, level = 1 + 0.25f * curve;
      const float q = (0.5f * gradient - 0.0625f * curve * curve) / (level * level);
      out[i] = std::clamp(1 / (1 + (q - 0.05f) / 0.0525f), 0.0f, 1.0f);
    }
  }
}

void life(Bytes in, std::uint8_t* __restrict out, int w, int h) {
  THREADS for (int y = 0; y < h; ++y) {
    LANES for (int x = 0; x < w; ++x) {
      int alive = 0;
      for (int dy = -1; dy <= 1; ++dy) {
        for (int dx = -1; dx <= 1; ++dx) alive += in[(y + dy + h) % h * w + (x + dx + w) % w];
      }
      out[y * w + x] = alive == 3 || (alive == 4 && in[y * w + x] != 0) ? 1 : 0;
    }
  }
}

// Only the results of those with barriers are needed.

void transpose(Floats in, float* out, int w, int h) {
  for (int i = 0; i < w * h; ++i) out[i % w * h + i / w] = in[i];
}

void histogram(Bytes in, int* out, int n) {
  for (int i = 0; i < n; ++i) ++out[in[i]];
}

void pathfinder(Integers wall, int* out, int n) {
  std::copy_n(wall, n, out);
  for (int step = 1; step <= PATH_STEPS; ++step) {
    const std::vector<int> costs(out, out + n);
    for (int x = 0; x < n; ++x)
      out[x] = std::min({costs[std::max(x - 1, 0)], costs[x], costs[std::min(x + 1, n - 1)]}) + wall[step * n + x];
  }
}

void scan(Integers in, int* out, int n) {
  for (int i = 0; i < n; i += CUBE) std::partial_sum(in + i, in + i + CUBE, out + i);
}

void bitonic(Floats in, float* out, int n) {
  std::copy_n(in, n, out);
  for (int i = 0; i < n; i += CUBE) std::sort(out + i, out + i + CUBE);
}

void blur_rows(Floats in, Floats weights, float* out, int w, int h) {
  for (int y = 0; y < h; ++y) {
    for (int x = 0; x < w; ++x) {
      for (int k = 0; k <= 2 * RADIUS; ++k)
        out[y * w + x] += weights[k] * in[y * w + std::clamp(x + k - RADIUS, 0, w - 1)];
    }
  }
}

void softmax(Floats in, float* out, int rows, int n) {
  for (int first = 0; first < rows * n; first += n) {
    double total = 0;
    for (int i = first; i < first + n; ++i) total += out[i] = std::exp(in[i]);
    for (int i = first; i < first + n; ++i) out[i] = static_cast<float>(out[i] / total);
  }
}
}
