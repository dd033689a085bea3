// Host twins of PTX instructions. The fake NVRTC turns `add.rn.f16 %0, %1, %2;` into a call of `ptx::add_rn_f16`.
#pragma once

#include "../cudalike/builtins.hpp"

namespace ptx {

using Half = unsigned short;

// An instruction on one half and on a pair.
#define SHIM_BINARY(X, name, op, fraction)                 \
  X(Half name(Half a, Half b), Format<fraction>::op(a, b)) \
  X(unsigned name##x2(unsigned a, unsigned b), name(a, b) | unsigned(name(a >> 16, b >> 16)) << 16)
#define SHIM_FMA(X, name, fraction)                                                                                  \
  X(Half name(Half a, Half b, Half c), Format<fraction>::fma(a, b, c))                                               \
  X(unsigned name##x2(unsigned a, unsigned b, unsigned c), name(a, b, c) | unsigned(name(a >> 16, b >> 16, c >> 16)) \
                                                                               << 16)

// clang-format off
#define SHIM_ARITHMETIC(X, type, fraction) \
  SHIM_BINARY(X, add_##type, add, fraction) SHIM_BINARY(X, add_rn_##type, add, fraction) \
  SHIM_BINARY(X, sub_##type, sub, fraction) SHIM_BINARY(X, sub_rn_##type, sub, fraction) \
  SHIM_BINARY(X, mul_##type, mul, fraction) SHIM_BINARY(X, mul_rn_##type, mul, fraction)

#define SHIM_PTX_FROM_SM_75(X) \
  SHIM_ARITHMETIC(X, f16, 10) SHIM_FMA(X, fma_rn_f16, 10) \
  X(float cvt_f32_f16(Half x), float(Format<10>::widen(x))) \
  X(Half cvt_rn_f16_f32(float x), Format<10>::round(x)) \
  X(float sqrt_approx_f32(float x), sqrtf(x)) \
  X(float ex2_approx_ftz_f32(float x), x < -126 ? 0 : exp2f(x)) \
  X(float tanh_approx_f32(float x), tanhf(x)) \
  X(unsigned sad_u32(unsigned a, unsigned b, unsigned c), c + (a < b ? b - a : a - b))
#define SHIM_PTX_FROM_SM_80(X) \
  SHIM_FMA(X, fma_rn_bf16, 7) SHIM_BINARY(X, min_f16, min, 10) SHIM_BINARY(X, max_f16, max, 10) \
  SHIM_BINARY(X, min_bf16, min, 7) SHIM_BINARY(X, max_bf16, max, 7) \
  X(Half cvt_rn_bf16_f32(float x), Format<7>::round(x))
// A piece of PTX has a result, so a `mov` follows `setmaxnreg`.
#define SHIM_PTX_FROM_SM_90(X) SHIM_ARITHMETIC(X, bf16, 7) \
  X(int setmaxnreg_inc_sync_aligned_u32(int x), x) X(int setmaxnreg_dec_sync_aligned_u32(int x), x)
// clang-format on

SHIM_PTX_FROM_SM_75(SHIM_DECLARE)
#if __CUDA_ARCH__ >= 800
SHIM_PTX_FROM_SM_80(SHIM_DECLARE)
#endif
#if __CUDA_ARCH__ >= 900
SHIM_PTX_FROM_SM_90(SHIM_DECLARE)
#endif

}  // namespace ptx
