// The filter as one writes it for a vectorising compiler: only the border clamps.
#include "filter_loop.hpp"

#include <algorithm>
#include <cstddef>

namespace bench {
namespace {

template <class Read>
float weighted_sum(Read read) {
  float sum = 0;
#pragma GCC unroll 5
  for (int dy = -radius; dy <= radius; ++dy) {
#pragma GCC unroll 5
    for (int dx = -radius; dx <= radius; ++dx) sum += weight(dy, dx) * read(dy, dx);
  }
  return sum;
}

}  // namespace

void filter_with_loops(const float* __restrict image, float* __restrict out, int side) {
  const std::ptrdiff_t pitch = side;
#pragma omp parallel for
  for (int row = 0; row < side; ++row) {
    const auto clamped = [&](int column) {
      out[row * pitch + column] = weighted_sum([&](int dy, int dx) {
        return image[std::clamp(row + dy, 0, side - 1) * pitch + std::clamp(column + dx, 0, side - 1)];
      });
    };
    const int interior_end = row < radius || row >= side - radius ? radius : side - radius;
    for (int column = 0; column < radius; ++column) clamped(column);
#pragma omp simd
    for (int column = radius; column < interior_end; ++column) {
      out[row * pitch + column] = weighted_sum([&](int dy, int dx) { return image[(row + dy) * pitch + column + dx]; });
    }
    for (int column = interior_end; column < side; ++column) clamped(column);
  }
}

}  // namespace bench
