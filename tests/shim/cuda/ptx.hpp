// Host twins of PTX instructions. The fake NVRTC turns `add.rn.f16 %0, %1, %2;` into a call of `ptx::add_rn_f16`.
#pragma once

#include "../kernel_side.hpp"

namespace ptx {

using Half = unsigned short;

/// A 16-bit float with this many fraction bits.
template <int Fraction>
struct Format {
  static constexpr int bias = (1 << (14 - Fraction)) - 1, infinity = 0x7fff >> Fraction << Fraction;

  static double widen(Half bits) {
    const int magnitude = bits & 0x7fff, exponent = magnitude >> Fraction, fraction = bits & ((1 << Fraction) - 1);
    const double value = magnitude > infinity    ? __builtin_nan("")
                         : magnitude == infinity ? __builtin_inf()
                         : exponent == 0         ? __builtin_ldexp(fraction, 1 - bias - Fraction)
                                         : __builtin_ldexp(fraction + (1 << Fraction), exponent - bias - Fraction);
    return bits >> 15 != 0 ? -value : value;
  }

  /// `x + rest` to nearest, ties to even, where `rest` is too small to do more than break a tie.
  static Half round(double x, double rest = 0) {
    if (x != x) return 0x7fff;
    const int sign = __builtin_signbit(x) ? 0x8000 : 0;
    const double size = __builtin_fabs(x);
    if (size >= __builtin_ldexp(1, bias + 1)) return sign | infinity;
    const int exponent = size < __builtin_ldexp(1, 1 - bias) ? 1 - bias : __builtin_ilogb(size);
    const double scaled = __builtin_ldexp(size, Fraction - exponent), below = __builtin_floor(scaled);
    const double steps = scaled - below == 0.5 && rest != 0 ? below + ((rest > 0) == (x > 0)) : __builtin_rint(scaled);
    return sign | (((exponent + bias - 1) << Fraction) + int(steps));
  }

  static Half sum(double a, double b) {
    const double total = a + b, part = total - a;
    return round(total, (a - (total - part)) + (b - part));
  }
  static Half add(Half a, Half b) { return sum(widen(a), widen(b)); }
  static Half sub(Half a, Half b) { return sum(widen(a), -widen(b)); }
  static Half mul(Half a, Half b) { return round(widen(a) * widen(b)); }
  static Half fma(Half a, Half b, Half c) { return sum(widen(a) * widen(b), widen(c)); }
  static Half min(Half a, Half b) { return round(__builtin_fmin(widen(a), widen(b))); }
  static Half max(Half a, Half b) { return round(__builtin_fmax(widen(a), widen(b))); }
};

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
