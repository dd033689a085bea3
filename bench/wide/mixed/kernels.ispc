// The kernels of this folder without barriers in ISPC.
#include "../constants.h"
#include "../prelude.isph"
#include "constants.h"

// Shuffles the first halves of two vectors into each other.
#define ZIPPED (programIndex / 2 + programIndex % 2 * programCount)

// Of numbers that are not negative. Vectors have no division of integers.
static inline int quotient(int a, int b) { return (int)((a + 0.5d) / b); }

static inline float bilinear(Floats cells, int i, Size pitch, float s, float t, Size step = 1) {
  return mix(mix(cells[i], (cells + step)[i], s), mix((cells + pitch)[i], (cells + pitch + step)[i], s), t);
}

#include "data_kernels.isph"
#include "media_kernels.isph"
#include "science_kernels.isph"
