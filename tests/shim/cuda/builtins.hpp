// What CUDA C++ has without a header, as its documentation describes it, for a host compiler.
#pragma once

#include "../kernel_side.hpp"
#include "ptx.hpp"

#define __global__
#define __device__
#define __shared__
#define __grid_constant__
#define __launch_bounds__(units)
#define __cluster_dims__(x, y, z)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define threadIdx shim::host->unit
#define blockIdx shim::host->cube
#define gridDim shim::host->cube_count
#define SHIM_SITE __builtin_return_address(0)

struct alignas(16) float4 {  // NOLINT(readability-identifier-naming)
  float x, y, z, w;
};

namespace shim {

using Long = long long;
using Word = unsigned long long;

inline int lane() { return (threadIdx.x + host->cube_dim.x * (threadIdx.y + host->cube_dim.y * threadIdx.z)) % 32; }

template <class T>
T shuffle(const void* site, unsigned mask, T value, int source) {
  static_assert(sizeof(T) >= 4);
  return bits_as<T>(host->meet(site, mask, bits_as<Word>(value))[source >= 0 && source < 32 ? source : lane()]);
}

template <class T, class Combine>
T reduce(const void* site, unsigned mask, T value, Combine combine) {
  static_assert(sizeof(T) == 4 && __CUDA_ARCH__ >= 800);
  const Word* values = host->meet(site, mask, bits_as<Word>(value));
  T result = T(values[__builtin_ctz(mask)]);
  for (mask &= mask - 1; mask != 0; mask &= mask - 1) result = combine(result, T(values[__builtin_ctz(mask)]));
  return result;
}

/// `cvt.rzi`.
template <class T, class From>
T truncate(From x, T lowest, T highest) {
  if (x != x) return sizeof(From) == 4 && sizeof(T) == 4 ? 0 : T(Word{1} << (8 * sizeof(T) - 1));
  return x <= From(lowest) ? lowest : x >= From(highest) ? highest : T(x);
}

}  // namespace shim

inline void __syncthreads() { shim::host->barrier(SHIM_SITE); }
inline void __syncwarp(unsigned mask) { shim::host->meet(SHIM_SITE, mask, 0); }
inline void __nanosleep(unsigned time) { shim::instruction("nanosleep", time); }
inline shim::Word __cvta_generic_to_global(const void* address) { return shim::Word(address); }
inline shim::Word __cvta_generic_to_shared(const void* address) {
  return shim::Word(address) - shim::Word(shared_memory);
}
inline void __threadfence() {}
inline void __threadfence_block() {}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  const shim::Word* votes = shim::host->meet(SHIM_SITE, mask, vote != 0);
  unsigned result = 0;
  for (int lane = 0; lane < 32; ++lane) result |= unsigned(votes[lane] & 1) << lane;
  return result & mask;
}

// The instruction reads five bits of its argument.
#define SHIM_SHUFFLE(name, source)                        \
  template <class T>                                      \
  T name(unsigned mask, T value, int argument) {          \
    return shim::shuffle(SHIM_SITE, mask, value, source); \
  }
SHIM_SHUFFLE(__shfl_sync, argument & 31)
SHIM_SHUFFLE(__shfl_xor_sync, shim::lane() ^ (argument & 31))
SHIM_SHUFFLE(__shfl_up_sync, shim::lane() - (argument & 31))
SHIM_SHUFFLE(__shfl_down_sync, shim::lane() + (argument & 31))

// Each is a `redux.sync` and an atomic. One unit runs at a time, so an atomic needs nothing more.
#define SHIM_COMBINE(name, atomic, result)                                           \
  template <class T>                                                                 \
  T __reduce_##name##_sync(unsigned mask, T value) {                                 \
    return shim::reduce(SHIM_SITE, mask, value, [](T a, T b) { return T(result); }); \
  }                                                                                  \
  template <class T>                                                                 \
  T atomic(T* address, T b) {                                                        \
    const T a = *address;                                                            \
    *address = T(result);                                                            \
    return a;                                                                        \
  }
SHIM_COMBINE(add, atomicAdd, T(0.5) == 0 ? T(shim::Word(a) + shim::Word(b)) : a + b)
SHIM_COMBINE(min, atomicMin, a < b ? a : b)
SHIM_COMBINE(max, atomicMax, a < b ? b : a)
SHIM_COMBINE(and, atomicAnd, a& b)
SHIM_COMBINE(or, atomicOr, a | b)
SHIM_COMBINE(xor, atomicXor, a ^ b)
template <class T>
T atomicCAS(T* address, T expected, T desired) {
  const T old = *address;
  if (old == expected) *address = desired;
  return old;
}
template <class T>
T atomicExch(T* address, T value) {
  return atomicCAS(address, *address, value);
}

#define SHIM_ORDER(T)                              \
  inline T min(T a, T b) { return a < b ? a : b; } \
  inline T max(T a, T b) { return a < b ? b : a; }
SHIM_ORDER(int)
SHIM_ORDER(unsigned)
SHIM_ORDER(shim::Long)
SHIM_ORDER(shim::Word)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(shim::Word x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(shim::Long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(shim::Long x) { return __builtin_ffsll(x); }
inline shim::Word __brevll(shim::Word x) {
  shim::Word reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed |= (x >> bit & 1) << (63 - bit);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
inline int __mulhi(int a, int b) { return shim::Long(a) * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return shim::Word(a) * b >> 32; }
inline shim::Word __umul64hi(shim::Word a, shim::Word b) { return (unsigned __int128)a * b >> 64; }
inline shim::Long __mul64hi(shim::Long a, shim::Long b) { return __umul64hi(a, b) - (a < 0 ? b : 0) - (b < 0 ? a : 0); }

inline float __uint_as_float(unsigned x) { return shim::bits_as<float>(x); }
inline unsigned __float_as_uint(float x) { return shim::bits_as<unsigned>(x); }
inline double __longlong_as_double(shim::Long x) { return shim::bits_as<double>(x); }
inline shim::Long __double_as_longlong(double x) { return shim::bits_as<shim::Long>(x); }
inline float __fmul_rn(float a, float b) { return a * b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline float __fdividef(float a, float b) { return a / b; }

#define SHIM_FLOAT(T, f)                                                                                 \
  inline int __##T##2int_rz(T x) { return shim::truncate<int>(x, -0x7fffffff - 1, 0x7fffffff); }         \
  inline unsigned __##T##2uint_rz(T x) { return shim::truncate<unsigned>(x, 0, ~0U); }                   \
  inline shim::Long __##T##2ll_rz(T x) { return shim::truncate<shim::Long>(x, 1ULL << 63, ~0ULL >> 1); } \
  inline shim::Word __##T##2ull_rz(T x) { return shim::truncate<shim::Word>(x, 0, ~0ULL); }              \
  inline T fmin##f(T a, T b) { return a != a || b < a ? b : a; }                                         \
  inline T fmax##f(T a, T b) { return a != a || a < b ? b : a; }                                         \
  inline T fabs##f(T x) { return __builtin_fabs##f(x); }                                                 \
  inline T copysign##f(T a, T b) { return __builtin_copysign##f(a, b); }                                 \
  inline T sqrt##f(T x) { return __builtin_sqrt##f(x); }                                                 \
  inline T rsqrt##f(T x) { return T(1 / __builtin_sqrtl(x)); }                                           \
  inline T exp10##f(T x) { return T(__builtin_powl(10, x)); }                                            \
  inline T fma##f(T a, T b, T c) { return __builtin_fma##f(a, b, c); }                                   \
  inline T nextafter##f(T a, T b) { return __builtin_nextafter##f(a, b); }                               \
  inline T ldexp##f(T x, int exponent) { return __builtin_ldexp##f(x, exponent); }                       \
  inline int ilogb##f(T x) { return x != x || x == 0 ? -0x7fffffff - 1 : __builtin_ilogb##f(x); }
SHIM_FLOAT(float, f)
SHIM_FLOAT(double, )

// These are better than CUDA's own, so the shim says nothing of CUDA's accuracy.
#define SHIM_MATHS(name)                                               \
  inline float name##f(float x) { return float(__builtin_##name(x)); } \
  inline double name(double x) { return double(__builtin_##name##l(x)); }
#define SHIM_MATHS_2(name)                                                         \
  inline float name##f(float a, float b) { return float(__builtin_##name(a, b)); } \
  inline double name(double a, double b) { return double(__builtin_##name##l(a, b)); }

// clang-format off
SHIM_MATHS(floor) SHIM_MATHS(ceil) SHIM_MATHS(trunc) SHIM_MATHS(round) SHIM_MATHS(rint) SHIM_MATHS(cbrt)
SHIM_MATHS(exp) SHIM_MATHS(exp2) SHIM_MATHS(expm1) SHIM_MATHS(log) SHIM_MATHS(log2) SHIM_MATHS(log10) SHIM_MATHS(log1p)
SHIM_MATHS(sin) SHIM_MATHS(cos) SHIM_MATHS(tan) SHIM_MATHS(asin) SHIM_MATHS(acos) SHIM_MATHS(atan)
SHIM_MATHS(sinh) SHIM_MATHS(cosh) SHIM_MATHS(tanh) SHIM_MATHS(asinh) SHIM_MATHS(acosh) SHIM_MATHS(atanh)
SHIM_MATHS(erf) SHIM_MATHS(erfc)
SHIM_MATHS_2(fmod) SHIM_MATHS_2(remainder) SHIM_MATHS_2(pow) SHIM_MATHS_2(atan2) SHIM_MATHS_2(hypot)
// clang-format on
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __sinf sinf
#define __cosf cosf
