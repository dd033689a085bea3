// The kernels of this folder without barriers as plain loops. Where units go abreast, they come in whole groups.
#include "../loops.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "../constants.h"
#include "../halves.hpp"
#include "constants.h"

namespace {

using Words = const std::uint32_t* __restrict;

inline int whole(float number) { return static_cast<int>(number); }
inline std::uint8_t byte(int number) { return static_cast<std::uint8_t>(number); }

template <class T>
T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

inline float mix(float a, float b, float t) { return a + (b - a) * t; }

inline float bilinear(const float* cells, int i, int pitch, float s, float t, int step = 1) {
  return mix(mix(cells[i], cells[i + step], s), mix(cells[i + pitch], cells[i + pitch + step], s), t);
}

}  // namespace

#include "data_loops.inc"
#include "media_loops.inc"
#include "science_loops.inc"
