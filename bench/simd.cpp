// The arithmetic is that of kernels.hpp, with multiplies and adds fused. Nothing of the standard library is included,
// since the linker might keep this file's copy of an inline function on a processor that cannot run it.
#include "simd.hpp"

#include <immintrin.h>

namespace bench {
namespace {

#ifdef __AVX512F__
#define SIMD(name) _mm512_##name
using Floats = __m512;
using Integers = __m512i;
using Mask = __mmask16;
constexpr int lanes = 16;
Mask at_most(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
Mask either(Mask a, Mask b) { return a | b; }
bool any(Mask mask) { return mask != 0; }
Integers count_up(Integers counts, Mask mask) {
  return _mm512_mask_add_epi32(counts, mask, counts, _mm512_set1_epi32(1));
}
Floats root(Floats x) { return _mm512_maskz_sqrt_ps(0xffff, x); }
#else
#define SIMD(name) _mm256_##name
using Floats = __m256;
using Integers = __m256i;
using Mask = __m256;
constexpr int lanes = 8;
Mask at_most(Floats a, Floats b) { return _mm256_cmp_ps(a, b, _CMP_LE_OQ); }
Mask either(Mask a, Mask b) { return _mm256_or_ps(a, b); }
bool any(Mask mask) { return _mm256_movemask_ps(mask) != 0; }
Integers count_up(Integers counts, Mask mask) { return _mm256_sub_epi32(counts, _mm256_castps_si256(mask)); }
Floats root(Floats x) { return _mm256_sqrt_ps(x); }
#endif

Floats splat(float value) { return SIMD(set1_ps)(value); }
Floats multiply_add(Floats a, Floats b, Floats c) { return SIMD(fmadd_ps)(a, b, c); }

void copy(const float* from, float* to, int count) {
  for (int i = 0; i < count; i += lanes) {
    Floats values = SIMD(loadu_ps)(from + i);
    asm("" : "+v"(values));  // Or the loop becomes memcpy, whose stores may bypass the cache.
    SIMD(storeu_ps)(to + i, values);
  }
}

// A lane that has escaped goes on computing. It never comes back, so no mask needs to be kept.
template <int Ways>
void mandelbrot_row(int* counts, int n, int row) {
  const float step = view_side / static_cast<float>(n);
  const Floats cy = splat(view_top + step * static_cast<float>(row));
  Floats lane_numbers{};
  for (int lane = 0; lane < lanes; ++lane) lane_numbers[lane] = static_cast<float>(lane);

  for (int column = 0; column < n; column += Ways * lanes) {
    Floats cx[Ways], x[Ways] = {}, y[Ways] = {};
    Integers count[Ways] = {};
    for (int w = 0; w < Ways; ++w) {
      cx[w] = multiply_add(splat(step), lane_numbers + static_cast<float>(column + w * lanes), splat(view_left));
    }
    for (int round = 0; round < max_rounds; ++round) {
      Mask some{};
#pragma GCC unroll 4
      for (int w = 0; w < Ways; ++w) {
        const Floats y_squared = y[w] * y[w];
        const Mask active = at_most(multiply_add(x[w], x[w], y_squared), splat(4));
        count[w] = count_up(count[w], active);
        y[w] = multiply_add(x[w] + x[w], y[w], cy);
        x[w] = SIMD(fmsub_ps)(x[w], x[w], y_squared) + cx[w];
        some = either(some, active);
      }
      if (!any(some)) break;
    }
    for (int w = 0; w < Ways; ++w) __builtin_memcpy(counts + row * n + column + w * lanes, &count[w], sizeof(Integers));
  }
}

template <int Ways>
void nbody_block(const Body* bodies, float* accelerations, int n, int first) {
  for (int i = first; i < first + 64; i += Ways * lanes) {
    Floats x[Ways] = {}, y[Ways] = {}, z[Ways] = {}, ax[Ways] = {}, ay[Ways] = {}, az[Ways] = {};
    for (int w = 0; w < Ways; ++w) {
      Floats own_x{}, own_y{}, own_z{};
      for (int lane = 0; lane < lanes; ++lane) {
        const Body& self = bodies[i + w * lanes + lane];
        own_x[lane] = self.x, own_y[lane] = self.y, own_z[lane] = self.z;
      }
      x[w] = own_x, y[w] = own_y, z[w] = own_z;
    }
    for (const Body* other = bodies; other != bodies + n; ++other) {
#pragma GCC unroll 4
      for (int w = 0; w < Ways; ++w) {
        const Floats dx = other->x - x[w], dy = other->y - y[w], dz = other->z - z[w];
        const Floats inverse =
            1 / root(multiply_add(dz, dz, multiply_add(dy, dy, multiply_add(dx, dx, splat(softening)))));
        const Floats pull = other->mass * inverse * inverse * inverse;
        ax[w] = multiply_add(dx, pull, ax[w]);
        ay[w] = multiply_add(dy, pull, ay[w]);
        az[w] = multiply_add(dz, pull, az[w]);
      }
    }
    for (int w = 0; w < Ways; ++w) {
      const Floats sums[] = {ax[w], ay[w], az[w]};
      for (int k = 0; k < 3 * lanes; ++k) accelerations[3 * (i + w * lanes) + k] = sums[k % 3][k / 3];
    }
  }
}

}  // namespace

#ifdef __AVX512F__
const SimdLoops avx512_loops = {"AVX-512",
#else
const SimdLoops avx2_loops = {"AVX2",
#endif
                                copy,
                                {mandelbrot_row<1>, mandelbrot_row<2>, mandelbrot_row<4>},
                                {nbody_block<1>, nbody_block<2>, nbody_block<4>}};

}  // namespace bench
