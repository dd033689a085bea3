// What the plain loops are written with. Compiled strictly, they give the right results. Compiled with OpenMP and fast
// maths, those without barriers are a contestant, both with and without a request to vectorise the loop over the units.
#pragma once

#include <cstdint>

// NOLINTBEGIN(bugprone-macro-parentheses)
#if !defined(_OPENMP)
#define THREADS
#define EVEN_THREADS
#define LANES
#define THREADS_AND_LANES
#elif defined(ASK_FOR_SIMD)
#define THREADS _Pragma("omp parallel for schedule(dynamic, 4)")
#define EVEN_THREADS _Pragma("omp parallel for")
#define LANES _Pragma("omp simd")
#define THREADS_AND_LANES _Pragma("omp parallel for simd")
#else
#define THREADS _Pragma("omp parallel for schedule(dynamic, 4)")
#define EVEN_THREADS _Pragma("omp parallel for")
#define LANES
#define THREADS_AND_LANES _Pragma("omp parallel for")
#endif

#ifdef _OPENMP
#define ATOMIC _Pragma("omp atomic")
#else
#define ATOMIC
#endif
// NOLINTEND(bugprone-macro-parentheses)

using Floats = const float* __restrict;
using Doubles = const double* __restrict;
using Integers = const int* __restrict;
using Bytes = const std::uint8_t* __restrict;
using Words = const std::uint32_t* __restrict;

inline float real(int number) { return static_cast<float>(number); }
inline int whole(float number) { return static_cast<int>(number); }
inline std::uint8_t byte(int number) { return static_cast<std::uint8_t>(number); }

/// How many units a thread takes side by side, so that the innermost loop can be vectorised.
inline constexpr int abreast = 32;

// These take values, since the references of `std::min` and `std::max` can keep a loop from being vectorised.
template <class T>
T lesser(T a, T b) {
  return a < b ? a : b;
}
template <class T>
T greater(T a, T b) {
  return a > b ? a : b;
}
template <class T>
T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

inline float mix(float a, float b, float t) { return a + (b - a) * t; }

inline float bilinear(const float* cells, int i, int pitch, float s, float t, int step = 1) {
  return mix(mix(cells[i], cells[i + step], s), mix(cells[i + pitch], cells[i + pitch + step], s), t);
}
