// What the kernels of this folder with barriers must give, each worked out by another method. These are never timed.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "../constants.h"
#include "../loops.hpp"
#include "constants.h"

extern "C" {

/// In order.
void quantise_rows(Floats in, std::uint8_t* out, int rows, int n) {
  for (int row = 0; row < rows; ++row) {
    const auto [lowest, highest] = std::minmax_element(in + row * n, in + (row + 1) * n);
    const float peak = std::max(-*lowest, *highest), gain = 127 / peak;
    for (int j = 0; j < n; ++j) out[row * (n + 4) + j] = byte(whole(std::rint(in[row * n + j] * gain)) + 128);
    std::memcpy(out + row * (n + 4) + n, &peak, sizeof peak);
  }
}

/// By a search of all the running sums.
void sample_tokens(Floats weights, Floats draws, int* out, int rows, int n) {
  std::vector<float> sums(n);
  for (int row = 0; row < rows; ++row) {
    std::partial_sum(weights + row * n, weights + (row + 1) * n, sums.begin());
    out[row] = static_cast<int>(std::ranges::upper_bound(sums, draws[row] * sums.back()) - sums.begin());
  }
}

/// A sample at a time, in `double`.
void logistic_gradient(Floats samples, Bytes labels, Floats weights, float* out, int batches) {
  for (int batch = 0; batch < batches; ++batch) {
    double sums[LOGISTIC_FEATURES] = {};
    for (int i = batch * LOGISTIC_SAMPLES; i < (batch + 1) * LOGISTIC_SAMPLES; ++i) {
      const Floats own = samples + i * LOGISTIC_FEATURES;
      const double error =
          1 / (1 + std::exp(-std::inner_product(own, own + LOGISTIC_FEATURES, weights, 0.0))) - labels[i];
      for (int k = 0; k < LOGISTIC_FEATURES; ++k) sums[k] += error * own[k];
    }
    for (int k = 0; k < LOGISTIC_FEATURES; ++k) out[batch * LOGISTIC_FEATURES + k] = static_cast<float>(sums[k]);
  }
}

/// Each box looks back at those that were kept.
void suppress_boxes(Floats boxes, std::uint8_t* out, int lists) {
  for (int i = 0; i < lists * CUBE; ++i) {
    out[i] = 1;
    for (int j = i - i % CUBE; j < i; ++j) {
      const Floats a = boxes + 4 * i, b = boxes + 4 * j;
      const float w = std::min(a[2], b[2]) - std::max(a[0], b[0]), h = std::min(a[3], b[3]) - std::max(a[1], b[1]);
      const float areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]);
      if (out[j] != 0 && w > 0 && h > 0 && 3 * w * h > areas) out[i] = 0;
    }
  }
}

/// Beside an identity matrix, in `double`.
void gauss_jordan(Floats matrices, float* out, int count) {
  constexpr int side = JORDAN_SIDE;
  for (int first = 0; first < count * side * side; first += side * side) {
    double a[side][2 * side] = {};
    for (int y = 0; y < side; ++y) {
      std::copy_n(matrices + first + y * side, side, a[y]);
      a[y][side + y] = 1;
    }
    for (int k = 0; k < side; ++k) {
      for (int y = 0; y < side; ++y) {
        const double factor = y == k ? 0 : a[y][k] / a[k][k];
        for (int x = 0; x < 2 * side; ++x) a[y][x] -= factor * a[k][x];
      }
    }
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) out[first + y * side + x] = static_cast<float>(a[y][side + x] / a[y][y]);
    }
  }
}

/// With subscripts that wrap, in `double`.
void pencil_derivative(Floats in, float* out, int w, int planes) {
  constexpr double weights[] = PENCIL_WEIGHTS;
  for (int y = 0; y < planes * PENCIL_LENGTH; ++y) {
    const auto row = [&](int shift) {
      return in + (y - y % PENCIL_LENGTH + (y + PENCIL_LENGTH + shift) % PENCIL_LENGTH) * w;
    };
    for (int x = 0; x < w; ++x) {
      double slope = 0;
      for (int k = 1; k <= PENCIL_REACH; ++k) slope += weights[k - 1] * row(k)[x] - weights[k - 1] * row(-k)[x];
      out[y * w + x] = static_cast<float>(slope);
    }
  }
}

/// In `double`, with the contrast summed over the pixels.
void cooccurrence(Bytes image, float* out, int w, int h) {
  constexpr double pairs = TEXTURE_PATCH * (TEXTURE_PATCH - 1);
  for (int top = 0; top < h; top += TEXTURE_PATCH) {
    for (int left = 0; left < w; left += TEXTURE_PATCH) {
      double table[TEXTURE_LEVELS * TEXTURE_LEVELS] = {}, contrast = 0, entropy = 0;
      for (int y = top; y < top + TEXTURE_PATCH; ++y) {
        for (int x = left; x < left + TEXTURE_PATCH - 1; ++x) {
          const int a = image[y * w + x] * TEXTURE_LEVELS / 256, b = image[y * w + x + 1] * TEXTURE_LEVELS / 256;
          ++table[a * TEXTURE_LEVELS + b], contrast += (a - b) * (a - b);
        }
      }
      for (const double count : table) entropy += count > 0 ? count * std::log(pairs / count) : 0;
      *out++ = static_cast<float>(contrast / pairs);
      *out++ = static_cast<float>(entropy / pairs);
    }
  }
}

/// In order, with the sums in `double`.
void track_features(Floats before, Floats after, Integers corners, float* out, int n, int w) {
  for (int feature = 0; feature < n; ++feature) {
    float u = 0, v = 0;
    for (int step = 0; step < TRACKING_STEPS; ++step) {
      const float left = std::floor(u), top = std::floor(v);
      double xx = 0, xy = 0, yy = 0, bx = 0, by = 0;
      for (int t = 0; t < TRACKED_PIXELS; ++t) {
        const int i = corners[feature] + t / TRACKED_SIDE * w + t % TRACKED_SIDE;
        const double gx = (before[i + 1] - before[i - 1]) / 2, gy = (before[i + w] - before[i - w]) / 2;
        const double error = before[i] - bilinear(after, i + whole(top) * w + whole(left), w, u - left, v - top);
        xx += gx * gx, xy += gx * gy, yy += gy * gy, bx += error * gx, by += error * gy;
      }
      u += static_cast<float>((yy * bx - xy * by) / (xx * yy - xy * xy));
      v += static_cast<float>((xx * by - xy * bx) / (xx * yy - xy * xy));
    }
    out[2 * feature] = u, out[2 * feature + 1] = v;
  }
}

/// By trying every disparity of the pixel before.
void aggregate_costs(Bytes costs, std::uint16_t* out, int w, int h) {
  for (int pixel = 0; pixel < w * h; ++pixel) {
    const int first = pixel * PATH_DISPARITIES;
    std::array<int, PATH_DISPARITIES> previous = {};
    if (pixel % w > 0) std::copy_n(out + first - PATH_DISPARITIES, PATH_DISPARITIES, previous.begin());
    const int least = std::ranges::min(previous);
    for (int d = 0; d < PATH_DISPARITIES; ++d) {
      int best = previous[d];
      for (int e = 0; e < PATH_DISPARITIES; ++e)
        best = std::min(best, previous[e] + (std::abs(d - e) == 1 ? STEP_PENALTY : JUMP_PENALTY));
      out[first + d] = static_cast<std::uint16_t>(costs[first + d] + best - least);
    }
  }
}

/// A node at a time.
void min_plus(Integers distances, int* out, int n, int pivot) {
  std::copy_n(distances, n * n, out);
  for (int k = pivot * PATHS_TILE; k < (pivot + 1) * PATHS_TILE; ++k) {
    for (int y = 0; y < n; ++y) {
      for (int x = 0; x < n; ++x)
        out[y * n + x] = std::min(out[y * n + x], distances[y * n + k] + distances[k * n + x]);
    }
  }
}

/// By the standard library.
void merge_path(Integers first, Integers second, int* out, int a_total, int b_total) {
  std::merge(first, first + a_total, second, second + b_total, out);
}

/// In order.
void encode_runs(Integers values, int* out, int blocks) {
  for (int block = 0; block < blocks; ++block) {
    int* const row = out + block * (2 * CUBE + 1);
    int count = 0;
    for (int i = block * CUBE; i < (block + 1) * CUBE; ++i) {
      if (count == 0 || values[i] != row[2 * count - 1]) {
        ++count;
        row[2 * count - 1] = values[i], row[2 * count] = 0;
      }
      ++row[2 * count];
    }
    row[0] = count;
  }
}
}
