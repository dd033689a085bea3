// What the OpenCL kernels are written with. This file and the constants come before them, and one is compiled at a
// time.
typedef global const float* restrict Floats;
typedef global const double* restrict Doubles;
typedef global const int* restrict Integers;
typedef global const uchar* restrict Bytes;
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)

// Leaves the sum of the group's values in `scratch[0]`.
#define TREE_TOTAL(scratch, value, units)                              \
  scratch[t] = value;                                                  \
  SYNC;                                                                \
  UNROLL for (int distance = units / 2; distance > 0; distance /= 2) { \
    if (t < distance) scratch[t] += scratch[t + distance];             \
    SYNC;                                                              \
  }

// OpenCL's own atomics add only integers.
#define DEFINE_ADD_FLOAT(space)                                                   \
  void add_float(volatile space int* cell, float amount) {                        \
    int seen = *cell, expected;                                                   \
    do {                                                                          \
      expected = seen;                                                            \
      seen = atomic_cmpxchg(cell, expected, as_int(as_float(expected) + amount)); \
    } while (seen != expected);                                                   \
  }
