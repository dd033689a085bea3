// Loops written with intrinsics. simd.cpp is compiled once for each instruction set.
#pragma once

#include "constants.hpp"

namespace bench {

/// Several registers of work are interleaved to hide latency: entry `k` of each table interleaves `1 << k`.
inline constexpr int interleavings = 3;

struct SimdLoops {
  const char* name;
  /// Counts are multiples of 64.
  void (*copy)(const float* from, float* to, int count);
  void (*mandelbrot_row[interleavings])(int* counts, int n, int row);
  /// The 64 bodies from `first`.
  void (*nbody_block[interleavings])(const Body* bodies, float* accelerations, int n, int first);
};

extern const SimdLoops avx2_loops, avx512_loops;

}  // namespace bench
