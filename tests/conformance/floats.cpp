#include <algorithm>
#include <climits>
#include <cmath>

#include "operand_forms.hpp"
#include "skips.hpp"

namespace cubelet::suite {
namespace {

template <class T>
constexpr int precision = std::is_same_v<T, f16>    ? 11
                          : std::is_same_v<T, bf16> ? 8
                                                    : std::numeric_limits<T>::digits;
template <class T>
constexpr int highest_exponent = std::is_same_v<T, f16> ? 15
                                 : sizeof(T) == 8       ? 1023
                                                        : 127;

template <class T>
T largest() {
  return static_cast<T>(std::ldexp(2 - std::ldexp(1.0, 1 - precision<T>), highest_exponent<T>));
}

/// The 16-bit floats are worked out in `double` and rounded once.
template <class T>
using Host = std::conditional_t<sizeof(T) == 2, double, T>;

template <class T>
long double ulp_at(long double exact) {
  return std::ldexp(1.0L,
                    std::clamp(std::ilogb(exact), 1 - highest_exponent<T>, highest_exponent<T>) + 1 - precision<T>);
}

/// A quotient or a square root is exact, but on Vulkan and WebGPU, where the language allows 3 ULP. No property says
/// so.
template <class T>
T accepted_quotient(T exact, T got) {
  const std::string name = device().name();
  const long double want = Host<T>(exact);
  const bool is_rough = (name.starts_with("vulkan") || name.starts_with("webgpu")) && std::isfinite(want) && want != 0;
  return is_rough && std::abs(Host<T>(got) - want) <= 3 * ulp_at<T>(want) ? got : exact;
}

template <class T>
struct FloatOperations {
  using Element = T;
  using V = Var<T>;

  static std::vector<T> values() {
    const double subnormal = std::ldexp(3.0, 2 - highest_exponent<T> - precision<T>);
    const std::vector<double> all = {0.0,
                                     -0.0,
                                     1.0,
                                     -2.5,
                                     3.5,
                                     0.1,
                                     -0.49,
                                     1000.25,
                                     infinity,
                                     -infinity,
                                     not_a_number,
                                     largest<T>(),
                                     device().properties().flushes_subnormals ? 7.0 : subnormal};
    return {all.begin(), all.end()};
  }

  /// A device that flushes subnormals may do so or not, so there the test does it.
  static double least_kept() {
    return device().properties().flushes_subnormals ? std::ldexp(1.0, 1 - highest_exponent<T>) : 0;
  }

  static T accepted(std::size_t column, T exact, T got) {
    constexpr std::size_t quotient = 3, root = 16;
    return column == quotient || column == root ? accepted_quotient(exact, got) : exact;
  }

  static std::vector<V> traced(V a, V b) {
    I32 exponent;
    V whole;
    const V x = a + b, fraction = frexp(x, exponent), part = modf(x, whole);
    // Of two zeros, min and max may give either, and adding 0 makes it +0.
    return {x,
            a - b,
            a * b,
            select(abs(a / b) < least_kept(), copysign(V(0), a / b), a / b),
            a * b + a,
            fma(a, b, 3),
            min(a, b) + 0,
            max(a, b) + 0,
            fmod(a, b),
            remainder(a, b),
            copysign(a, select(isnan(b), 1, b)),
            fdim(a, b),
            V(I32(a == b) | I32(a != b) << 1 | I32(a < b) << 2 | I32(a <= b) << 3 | I32(a > b) << 4 | I32(a >= b) << 5),
            V(I32(isnan(x)) | I32(isinf(x)) << 1 | I32(isfinite(x)) << 2 | I32(isnormal(x)) << 3 |
              I32(signbit(x) && !isnan(x)) << 4),
            -x,
            abs(x),
            sqrt(x),
            floor(x),
            ceil(x),
            trunc(x),
            round(x),
            rint(x),
            ldexp(x, 3),
            logb(x),
            fraction,
            V(exponent),
            part,
            whole};
  }

  static std::vector<T> plain(T left, T right) {
    using H = Host<T>;
    const H a = left, b = right, x = T(a + b), product = T(a * b);
    int exponent = 0;
    H whole = 0;
    const H fraction = std::frexp(x, &exponent), part = std::modf(x, &whole);
    const bool is_normal = std::isfinite(x) && std::abs(x) >= std::ldexp(1.0, 1 - highest_exponent<T>);
    const H results[] = {
        x,
        a - b,
        product,
        std::abs(H(T(a / b))) < least_kept() ? std::copysign(H(0), a / b) : a / b,
        product + a,
        std::fma(a, b, H(3)),
        std::fmin(a, b) + 0,
        std::fmax(a, b) + 0,
        std::fmod(a, b),
        std::remainder(a, b),
        std::copysign(a, std::isnan(b) ? 1 : b),
        std::fdim(a, b),
        H(a == b  ? 0b101001
          : a < b ? 0b001110
          : a > b ? 0b110010
                  : 0b000010),
        H(std::isnan(x) ? 1 : (std::isinf(x) ? 2 : 4) + (is_normal ? 8 : 0) + (std::signbit(x) ? 16 : 0)),
        -x,
        std::abs(x),
        std::sqrt(x),
        std::floor(x),
        std::ceil(x),
        std::trunc(x),
        std::round(x),
        std::rint(x),
        std::ldexp(x, 3),
        std::logb(x),
        fraction,
        H(std::isfinite(x) ? exponent : 0),
        part,
        whole};
    return {std::begin(results), std::end(results)};
  }
};

class Floats : public testing::Test {
 protected:
  void SetUp() override {
    if (!device().properties().promises_ieee) GTEST_SKIP() << "the device does not promise IEEE";
  }
};

TEST_F(Floats, ExactOperationsOnF16FollowIeee) { expect_on_pairs<FloatOperations<f16>>(); }
TEST_F(Floats, ExactOperationsOnBf16FollowIeee) { expect_on_pairs<FloatOperations<bf16>>(); }
TEST_F(Floats, ExactOperationsOnF32FollowIeee) { expect_on_pairs<FloatOperations<float>>(); }
TEST_F(Floats, ExactOperationsOnF64FollowIeee) {
  SKIP_IF_UNSUPPORTED(use_doubles());
  expect_on_pairs<FloatOperations<double>>();
}

#define CUBELET_MATHS(in)                                                                                              \
  in::cbrt(x), in::exp(x), in::exp2(x), in::expm1(x), in::log(x), in::log2(x), in::log10(x), in::log1p(x), in::sin(x), \
      in::cos(x), in::tan(x), in::asin(x), in::acos(x), in::atan(x), in::sinh(x), in::cosh(x), in::tanh(x),            \
      in::asinh(x), in::acosh(x), in::atanh(x), in::erf(x), in::erfc(x), in::tgamma(x), in::pow(x, y),                 \
      in::atan2(x, y), in::hypot(x, y), in::pow(x, 3), in::pow(x, 4)

template <class T>
void maths_functions(Array<const T> all, Array<T> out) {
  const Var<T> x = all[unit_pos()], y = all[cube_pos()];
  write_row<T>(out, absolute_pos(), {CUBELET_MATHS(cubelet), rsqrt(x), exp10(x), lgamma(abs(x) + 3)});
}

Numbers plain_maths_functions(long double x, long double y, long double away_from_zeros) {
  return {CUBELET_MATHS(std), 1 / std::sqrt(x), std::pow(10.0L, x), std::lgamma(away_from_zeros)};
}

/// `got` if that is near enough to `exact`, and otherwise what it should have been.
template <class T>
long double within_four_ulp(long double got, long double exact, bool has_finite_arguments) {
  const bool flushed =
      device().properties().flushes_subnormals && got == 0 && std::ilogb(exact) < 1 - highest_exponent<T>;
  const long double want = T(static_cast<double>(exact));
  if (std::isfinite(want) && exact != 0 && (flushed || std::abs(got - exact) <= 4 * ulp_at<T>(exact))) return got;
  // Without IEEE, nothing is promised for an infinity or a NaN, or of the sign of a zero.
  const bool is_special = !std::isfinite(want) || !has_finite_arguments || (want == 0 && got == 0);
  return is_special && !device().properties().promises_ieee ? got : want;
}

template <class T>
void expect_maths_within_four_ulp() {
  const std::vector<double> points = {0.0,   -0.0,  1.0,    -1.0,    0.5,      -0.25,     0.001,       0.7,  -0.93,
                                      1.3,   2.0,   -2.5,   3.0,     3.14159,  -7.7,      10.5,        20.1, 44.0,
                                      -60.0, 100.0, 1234.5, 60000.0, infinity, -infinity, not_a_number};
  const std::vector<T> x(points.begin(), points.end());
  const int count = static_cast<int>(x.size()), columns = 31;
  const Buffer<T> out = filled<T>({count, count, columns});
  device().launch<maths_functions<T>>(Grid{.cubes = {count}, .units = {count}}, device().upload(x), out);

  const std::vector<T> results = out.download();
  const Numbers got(results.begin(), results.end());
  Numbers want;
  for (const T b : x) {
    for (const T a : x) append(want, plain_maths_functions(a, b, T(std::abs(Host<T>(a)) + 3)));
  }
  for (std::size_t i = 0; i < want.size(); ++i) {
    const bool is_finite =
        std::isfinite(Host<T>(x[i / columns % count])) && std::isfinite(Host<T>(x[i / columns / count]));
    want[i] = within_four_ulp<T>(got[i], want[i], is_finite);
  }
  EXPECT_TRUE(same_numbers(got, want, columns));
}

constexpr double exponents[] = {0.5, -0.5, 0.25, -0.25, 0.75, -0.75, 1.5, -1.5, 2.5, -1, -2, -3, 5, 32, -101, 1024};

template <class T>
void known_powers(Array<const T> x, Array<T> out) {
  std::vector<Var<T>> powers;
  for (const double exponent : exponents) powers.push_back(pow(Var<T>(x[absolute_pos()]), exponent));
  write_row(out, absolute_pos(), powers);
}

template <class T>
void expect_known_powers_within_four_ulp() {
  constexpr int count = 1024, columns = std::size(exponents);
  const int lowest = std::numeric_limits<T>::min_exponent - (device().properties().flushes_subnormals ? 0 : 20);
  std::vector<T> x = {0, -T(0), 1, -1, T(infinity), T(-infinity), T(not_a_number), std::numeric_limits<T>::max()};
  for (int i = 0; std::ssize(x) < count; ++i) {
    const int scale = i % 2 == 0 ? 0 : lowest + i * (highest_exponent<T> - lowest) / count;
    x.push_back(std::ldexp(T(i % 7 == 0 ? -1 : 1) * (T(0.5) + T(i * 7919 % 1009) / 1009), scale));
  }
  const Buffer<T> out = filled<T>({count, columns});
  device().launch<known_powers<T>>(Grid{.cubes = {count / 64}, .units = {64}}, device().upload(x), out);
  const std::vector<T> results = out.download();
  Numbers want;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const long double base = x[i / columns];
    want.push_back(within_four_ulp<T>(results[i], std::pow(base, exponents[i % columns]), std::isfinite(base)));
  }
  EXPECT_TRUE(same_numbers(Numbers(results.begin(), results.end()), want, columns));
}

TEST(FloatMaths, OnF16ItIsWithinFourUlpWithTheSpecialCasesOfC) { expect_maths_within_four_ulp<f16>(); }
TEST(FloatMaths, OnBf16ItIsWithinFourUlpWithTheSpecialCasesOfC) { expect_maths_within_four_ulp<bf16>(); }
TEST(FloatMaths, OnF32ItIsWithinFourUlpWithTheSpecialCasesOfC) {
  expect_maths_within_four_ulp<float>();
  expect_known_powers_within_four_ulp<float>();
}
TEST(FloatMaths, OnF64ItIsWithinFourUlpWithTheSpecialCasesOfC) {
  SKIP_IF_UNSUPPORTED(use_doubles());
  expect_maths_within_four_ulp<double>();
  expect_known_powers_within_four_ulp<double>();
}

template <class T>
void expect_rounding_at_every_size() {
  const auto kernel = [](Array<const T> all, Array<T> rows) {
    const Var<T> x = all[absolute_pos()];
    write_row<T>(rows, absolute_pos(),
                 {floor(x), ceil(x), trunc(x), round(x), rint(x), fmod(x, 2), pow(Var<T>(-1), trunc(x))});
  };
  std::vector<T> x, want;
  constexpr int sizes = 66;
  for (int exponent = 1; exponent <= sizes; ++exponent) {
    for (const double more : {0.25, 0.5, 0.75, 1.0, 1.5})
      append(x, {T(std::ldexp(1, exponent) + more), T(-std::ldexp(1, exponent) - more)});
  }
  for (const T a : x) {
    const T parity = std::fmod(std::trunc(a), T(2));
    append(want, {std::floor(a), std::ceil(a), std::trunc(a), std::round(a), std::rint(a), std::fmod(a, T(2)),
                  T(parity == 0 ? 1 : -1)});
  }
  const Buffer<T> out = filled<T>({x.size(), 7});
  device().launch(kernel, Grid{.cubes = {sizes}, .units = {10}}, device().upload(x), out);
  EXPECT_TRUE(holds(out, want, 7));
}

TEST(FloatMaths, RoundingAndParityAreExactAtEverySize) {
  expect_rounding_at_every_size<float>();
  if (has_doubles()) expect_rounding_at_every_size<double>();
}

TEST_F(Floats, NextafterAndIlogbFollowC) {
  const std::vector<float> x = FloatOperations<float>::values();
  const auto kernel = [](Array<const float> all, Array<float> rows) {
    const F32 a = all[unit_pos()];
    write_row<float>(rows, unit_pos(), {nextafter(a, 2), nextafter(a, -infinity), F32(ilogb(a))});
  };
  const Buffer<float> out = filled<float>({x.size(), 3});
  device().launch(kernel, Grid{.units = {std::ssize(x)}}, device().upload(x), out);
  std::vector<float> want;
  for (const float a : x) {
    const auto exponent = static_cast<float>(a == 0 || std::isnan(a) ? INT_MIN : std::ilogb(a));
    append(want, {std::nextafter(a, 2.0F), std::nextafter(a, -HUGE_VALF), exponent});
  }
  EXPECT_TRUE(holds(out, want, 3));
}

void tempting(Array<const float> x, Array<float> out) {
  const F32 big = x[0], one = x[1], near_one = x[2], zero = x[3], endless = x[4];
  write_row<float>(out, 0,
                   {(big + one) - big, (one + 1e8F) - 1e8F, near_one * near_one - 1, -zero + 0, endless - endless,
                    endless * 0, zero / zero, 0 - zero, -one * 0, x[5] / 3});
}

TEST_F(Floats, AnExpressionIsNeverReassociatedAndFusesOnlyIfAllowed) {
  const float near_one = 1 + 0x1p-12F, nan = NAN;
  const Buffer<float> x = device().upload(std::vector{1e8F, 1.0F, near_one, 0.0F, HUGE_VALF, 5.0F});
  const Buffer<float> out = filled<float>(10);
  std::vector<float> want = {0, 0, 0x1p-11F, 0, nan, nan, nan, 0, -0.0F, 5.0F / 3};
  device().launch<tempting>(one_unit, unfused, x, out);
  want[9] = accepted_quotient(5.0F / 3, out.download()[9]);
  EXPECT_TRUE(holds(out, want));

  out.write(std::vector(10, -1.0F));
  device().launch<tempting>(one_unit, x, out);
  if (const float fused = std::fma(near_one, near_one, -1.0F); out.download()[2] == fused) want[2] = fused;
  want[9] = accepted_quotient(5.0F / 3, out.download()[9]);
  EXPECT_TRUE(holds(out, want));
}

TEST(FloatMaths, TheInverseRootOfASoftenedSquareIsRightUpToInfinity) {
  const auto kernel = [](Array<const float> x, Array<float> out) {
    const F32 gap = x[unit_pos()];
    out[unit_pos()] = rsqrt(gap * gap + 0.25F);
  };
  const Buffer<float> out = filled<float>(5);
  device().launch(kernel, Grid{.cubes = {1}, .units = {5}},
                  device().upload(std::vector{0.0F, -1e19F, 1e30F, -HUGE_VALF, NAN}), out);
  EXPECT_NEAR(out.download()[0], 2, 1e-6);
  EXPECT_NEAR(out.download()[1], 1e-19, 1e-25);
  EXPECT_TRUE(holds(out.sliced(0, 2, 5), std::vector{0.0F, 0.0F, NAN}));
}

TEST(FloatMaths, FastMathsStaysCloseAndItsTestsStillSeeTheBits) {
  const auto kernel = [](Array<const float> x, Array<float> rows) {
    write_row<float>(rows, 0, {exp(x[0]) / (1 + sqrt(x[0])), F32(isnan(x[1])), F32(isinf(x[2]))});
  };
  const Buffer<float> out = filled<float>(3);
  device().launch(kernel, one_unit, LaunchOptions{.fast_math = true},
                  device().upload(std::vector{2.0F, NAN, HUGE_VALF}), out);
  EXPECT_NEAR(out.download()[0], std::exp(2.0) / (1 + std::sqrt(2.0)), 1e-3);
  EXPECT_TRUE(holds(out.sliced(0, 1, 3), {1, 1}));
}

}  // namespace
}  // namespace cubelet::suite
