// What both CUDA C++ and HIP have without a header, as their documentation describes it, for a host compiler.
#pragma once

#include "../kernel_side.hpp"
#include "../maths.hpp"

#define __global__
#define __device__
#define __shared__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define threadIdx shim::host->unit
#define blockIdx shim::host->cube
#define gridDim shim::host->cube_count

namespace shim {

using Long = long long;
using Word = unsigned long long;

/// In the cube.
int unit();
/// Meets the units of `mask`, and gives a bit for each whose vote is true.
Word ballot(const void* site, Word mask, bool vote);

/// An atomic. One unit runs at a time, so it needs nothing more.
template <class T, class Change>
T update(T* address, Change change) {
  if (Word(address) % sizeof(T) != 0) host->fault(Fault::misaligned, "an atomic is not aligned to its type");
  const T old = *address;
  *address = change(old);
  return old;
}

}  // namespace shim

// The place in the kernel that has called a built-in.
#define SHIM_SITE __builtin_return_address(0)
// For lists that serve once to declare and once to define.
#define SHIM_DECLARE(signature, ...) signature;
#define SHIM_DEFINE(signature, ...) \
  signature { return __VA_ARGS__; }
#define SHIM_INTEGERS(X) X(int) X(unsigned) X(shim::Long) X(shim::Word)

void __syncthreads();
void __threadfence();
void __threadfence_block();

#define SHIM_DECLARE_ORDER(T) \
  T min(T, T);                \
  T max(T, T);
SHIM_INTEGERS(SHIM_DECLARE_ORDER)

int __popc(unsigned x);
int __popcll(shim::Word x);
int __clz(int x);
int __clzll(shim::Long x);
int __ffs(int x);
int __ffsll(shim::Long x);
shim::Word __brevll(shim::Word x);
unsigned __brev(unsigned x);
int __mulhi(int a, int b);
unsigned __umulhi(unsigned a, unsigned b);
shim::Word __umul64hi(shim::Word a, shim::Word b);
shim::Long __mul64hi(shim::Long a, shim::Long b);
float __uint_as_float(unsigned x);
unsigned __float_as_uint(float x);
double __longlong_as_double(shim::Long x);
shim::Long __double_as_longlong(double x);
float __fmul_rn(float a, float b);
double __dmul_rn(double a, double b);
float __fdividef(float a, float b);

#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __sinf sinf
#define __cosf cosf
