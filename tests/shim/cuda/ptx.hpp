// Host twins of PTX instructions. The fake NVRTC turns `add.rn.f16 %0, %1, %2;` into a call of `ptx::add_rn_f16`.
#pragma once

#include "../kernel_side.hpp"
#include "halves.hpp"

namespace ptx {

// An instruction on one half and on a pair, from the architecture that first has it.
#define SHIM_HALF(name, op, type, fraction, since)                                      \
  template <class... Halves>                                                            \
  Half name##_##type(Halves... x) {                                                     \
    static_assert(sizeof...(x) == 0 || __CUDA_ARCH__ >= since);                         \
    return Format<fraction>::op(x...);                                                  \
  }                                                                                     \
  template <class... Pairs>                                                             \
  unsigned name##_##type##x2(Pairs... x) {                                              \
    return name##_##type(Half(x)...) | unsigned(name##_##type(Half(x >> 16)...)) << 16; \
  }
#define SHIM_HALVES(name, op, f16_since, bf16_since) \
  SHIM_HALF(name, op, f16, 10, f16_since) SHIM_HALF(name, op, bf16, 7, bf16_since)
SHIM_HALVES(add, add, 530, 900)
SHIM_HALVES(sub, sub, 530, 900)
SHIM_HALVES(mul, mul, 530, 900)
SHIM_HALVES(add_rn, add, 530, 900)
SHIM_HALVES(sub_rn, sub, 530, 900)
SHIM_HALVES(mul_rn, mul, 530, 900)
SHIM_HALVES(fma_rn, fma, 530, 800)
SHIM_HALVES(min, min, 800, 800)
SHIM_HALVES(max, max, 800, 800)

inline float cvt_f32_f16(Half x) { return float(Format<10>::widen(x)); }
inline Half cvt_rn_f16_f32(float x) { return Format<10>::round(x); }
#if __CUDA_ARCH__ >= 800
inline Half cvt_rn_bf16_f32(float x) { return Format<7>::round(x); }
#endif
inline float sqrt_approx_f32(float x) { return __builtin_sqrtf(x); }
inline float tanh_approx_f32(float x) { return __builtin_tanhf(x); }
inline unsigned sad_u32(unsigned a, unsigned b, unsigned c) { return c + (a < b ? b - a : a - b); }

}  // namespace ptx
