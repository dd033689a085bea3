// The kernels of kernels.hpp in ISPC.
#include "../constants.h"
#include "../prelude.isph"
#include "constants.h"

KERNEL(hotspot, Floats heat, Floats power, uniform float out[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... w) {
      float own = heat[y * w + x];
      float across = heat[y * w + max(x - 1, 0)] + heat[y * w + min(x + 1, w - 1)] - 2 * own;
      float down = heat[max(y - 1, 0) * w + x] + heat[min(y + 1, h - 1) * w + x] - 2 * own;
      out[y * w + x] = own + 0.5f * (power[y * w + x] + 0.1f * across + 0.2f * down + 0.01f * (80 - own));
    }
  }
}

KERNEL(grey, Bytes rgb, uniform uint8 out[], Size n) {
  foreach (i = begin ... end) out[i] = (77 * (int)rgb[3 * i] + 150 * (int)rgb[3 * i + 1] + 29 * (int)rgb[3 * i + 2]) >> 8;
}

KERNEL(stencil3d, Floats a, uniform float out[], Size w, Size h, Size depth) {
  for (Size z = 1; z < depth - 1; ++z) {
    for (Size y = max(begin, 1); y < min(end, h - 1); ++y) {
      foreach (x = 1 ... w - 1) {
        int i = (z * h + y) * w + x;
        out[i] = 0.4f * a[i] + 0.1f * (a[i - 1] + a[i + 1] + a[i - w] + a[i + w] + a[i - w * h] + a[i + w * h]);
      }
    }
  }
}

KERNEL(grid_stride, Floats a, Floats b, uniform float out[], Size n) {
  foreach (i = begin ... end) out[i] = a[i] + 3 * b[i];
}

KERNEL(matvec, Floats a, Floats x, uniform float out[], Size rows, Size n) {
  for (Size row = begin; row < end; ++row) {
    float sum = 0;
    foreach (k = 0 ... n) sum += a[row * n + k] * x[k];
    out[row] = reduce_add(sum);
  }
}

KERNEL(sepia, Bytes a, uniform uint8 out[], Size w, Size h) {
  foreach (pixel = begin * w ... end * w) {
    int i = 3 * pixel;
    float r = a[i], g = a[i + 1], b = a[i + 2];
    out[i] = (int)min(0.393f * r + 0.769f * g + 0.189f * b, 255.0f);
    out[i + 1] = (int)min(0.349f * r + 0.686f * g + 0.168f * b, 255.0f);
    out[i + 2] = (int)min(0.272f * r + 0.534f * g + 0.131f * b, 255.0f);
  }
}

KERNEL(kmeans, Floats points, Floats centres, uniform int out[], Size n, Size features, Size clusters) {
  foreach (i = begin ... end) {
    float least = 1e30f;
    int nearest = 0;
    for (Size c = 0; c < clusters; ++c) {
      float distance = 0;
      for (Size f = 0; f < features; ++f) {
        float d = points[f * n + i] - centres[c * features + f];
        distance += d * d;
      }
      if (distance < least) {
        least = distance;
        nearest = c;
      }
    }
    out[i] = nearest;
  }
}

KERNEL(spmv, Integers starts, Integers columns, Floats values, Floats x, uniform float out[], Size rows) {
  foreach (row = begin ... end) {
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
    out[row] = sum;
  }
}

static inline float normal_below(float d) {
  float k = 1 / (1 + 0.2316419f * abs(d));
  float series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  float tail = 0.39894228f * exp(-0.5f * d * d) * series;
  if (d > 0) tail = 1 - tail;
  return tail;
}

KERNEL(black_scholes, Floats price, Floats strike, Floats years, uniform float out[], Size n) {
  foreach (i = begin ... end) {
    float s = price[i], k = strike[i], t = years[i];
    float spread = VOLATILITY * sqrt(t);
    float d = (log(s / k) + (RATE + 0.5f * VOLATILITY * VOLATILITY) * t) / spread;
    out[i] = s * normal_below(d) - k * exp(-RATE * t) * normal_below(d - spread);
  }
}

static inline uint32 mixed(uint32 x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

KERNEL(monte_carlo, uniform int out[], Size n, Size samples) {
  foreach (i = begin ... end) {
    int hits = 0;
    for (Size s = 0; s < samples; ++s) {
      uint32 first = mixed(i * samples + s);
      uint32 second = mixed(first + 1);
      float x = (int)(first >> 8) * 0x1p-24f, y = (int)(second >> 8) * 0x1p-24f;
      if (x * x + y * y < 1) ++hits;
    }
    out[i] = hits;
  }
}

KERNEL(ray_march, uniform float out[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... w) {
      float dx = 2.0f * x / w - 1, dy = 1 - 2.0f * y / h;
      float dz = 1 / sqrt(dx * dx + dy * dy + 1), t = 0;
      dx *= dz;
      dy *= dz;
      for (int step = 0; step < MARCH_STEPS; ++step) {
        float px = dx * t, py = dy * t, pz = dz * t;
        px -= 4 * floor(px * 0.25f) + 2;
        pz -= 4 * floor(pz * 0.25f) + 2;
        float distance = min(sqrt(px * px + py * py + pz * pz) - 1, py + 1);
        if (distance < 0.001f || t > 40) break;
        t += distance;
      }
      out[y * w + x] = min(t, 40.0f);
    }
  }
}

KERNEL(div_mod, Floats a, Floats scales, uniform float out[], Size n, Size channels, Size h, Size w) {
  foreach (i = begin ... end) {
    int x = i % w, y = i / w % h, image = i / w / h;
    float value = 0;
    if (x > 0 && x < w - 1 && y > 0 && y < h - 1) value = a[(image * (h - 2) + y - 1) * (w - 2) + x - 1];
    out[i] = value * scales[image % channels];
  }
}

KERNEL(gemm, Floats a, Floats b, uniform float out[], Size rows, Size n) {
  for (Size row = begin; row < end; ++row) {
    foreach (column = 0 ... n) {
      float sum = 0;
      for (Size k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
      out[row * n + column] = sum;
    }
  }
}

KERNEL(column_spread, Floats a, uniform float out[], Size rows, Size n) {
  foreach (column = begin ... end) {
    float mean = 0, squares = 0;
    for (Size row = 0; row < rows; ++row) mean += a[row * n + column];
    mean /= rows;
    for (Size row = 0; row < rows; ++row) {
      float d = a[row * n + column] - mean;
      squares += d * d;
    }
    out[column] = sqrt(squares / rows);
  }
}

KERNEL(binary_search, Floats table, Floats keys, uniform int out[], Size n, Size size) {
  foreach (i = begin ... end) {
    float key = keys[i];
    int low = 0, high = size;
    while (low < high) {
      int middle = (low + high) / 2;
      if (table[middle] < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    out[i] = low;
  }
}

KERNEL(srad, Floats a, uniform float out[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... w) {
      int i = y * w + x;
      float own = a[i], north = 0, south = 0, west = 0, east = 0;
      if (y > 0) north = a[i - w] - own;
      if (y < h - 1) south = a[i + w] - own;
      if (x > 0) west = a[i - 1] - own;
      if (x < w - 1) east = a[i + 1] - own;
      float gradient = (north * north + south * south + west * west + east * east) / (own * own);
      float curve = (north + south + west + east) / own;
      float level = 1 + 0.25f * curve;
      float q = (0.5f * gradient - 0.0625f * curve * curve) / (level * level);
      out[i] = clamp(1 / (1 + (q - 0.05f) / 0.0525f), 0.0f, 1.0f);
    }
  }
}

KERNEL(life, Bytes a, uniform uint8 out[], Size w, Size h) {
  for (Size y = begin; y < end; ++y) {
    foreach (x = 0 ... w) {
      int alive = 0;
      for (Size dy = -1; dy <= 1; ++dy) {
        for (Size dx = -1; dx <= 1; ++dx) alive += a[(y + dy + h) % h * w + (x + dx + w) % w];
      }
      out[y * w + x] = (alive == 3 || (alive == 4 && a[y * w + x] != 0)) ? 1 : 0;
    }
  }
}
