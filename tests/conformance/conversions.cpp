#include <bit>
#include <cmath>

#include "skips.hpp"

namespace cubelet::suite {
namespace {

/// Rounds to `precision` bits, ties to even, with subnormals below 2 to the `lowest_exponent`.
long double rounded(long double x, int precision, int lowest_exponent) {
  if (x == 0 || !std::isfinite(x)) return x;
  const int step = std::max(std::ilogb(x), lowest_exponent) + 1 - precision;
  const long double nearest = std::ldexp(std::rint(std::ldexp(x, -step)), step);
  return std::abs(nearest) >= std::ldexp(1.0L, 2 - lowest_exponent) ? x * HUGE_VALL : nearest;
}

template <class To, class From>
std::int64_t to_integer(From value) {
  if constexpr (std::is_integral_v<From>) {
    return static_cast<std::int64_t>(static_cast<To>(value));
  } else {
    constexpr To low = std::numeric_limits<To>::min(), high = std::numeric_limits<To>::max();
    const long double x = value;
    return static_cast<std::int64_t>(std::isnan(x) ? To{0} : x <= low ? low : x >= high ? high : static_cast<To>(x));
  }
}

template <class From>
std::vector<From> samples() {
  if constexpr (std::is_integral_v<From>) {
    // Among them are ties for each float, and near-ties that rounding twice gets wrong.
    const std::uint64_t bits[] = {0,
                                  1,
                                  ~0ULL,
                                  127,
                                  128,
                                  255,
                                  256,
                                  257,
                                  259,
                                  2049,
                                  2051,
                                  32768,
                                  65519,
                                  65520,
                                  0x1000001,
                                  0x1010001,
                                  0x7fffffff,
                                  0x80000000,
                                  0xffffff7f,
                                  0x20000000000001,
                                  0x4000004000000001,
                                  0x4040000000000001,
                                  0x7fffffffffffffff,
                                  0x8000000000000000,
                                  0x8000008000000001,
                                  0 - 2049ULL};
    return {std::begin(bits), std::end(bits)};
  } else {
    const double reals[] = {0.0,          -0.0,
                            0.99,         -0.99,
                            -1.5,         127.9,
                            128.0,        -129.0,
                            255.5,        256.0,
                            32767.5,      -32769.0,
                            65519.9,      65520.0,
                            0x1p31,       -0x1p31,
                            0x1p31 - 128, 0x1p32,
                            0x1p63,       -0x1p63,
                            0x1.8p63,     0x1p64,
                            1e30,         -1e300,
                            1 + 0x1p-11,  1 + 0x1p-11 + 0x1p-40,
                            1 + 0x1p-8,   1 + 0x1p-8 + 0x1p-40,
                            1 + 0x3p-24,  0x1p-25,
                            0x1.8p-24,    infinity,
                            -infinity,    not_a_number};
    return {std::begin(reals), std::end(reals)};
  }
}

/// The first rows convert what is loaded, and the others the same values as constants.
template <class From, class Widest, class W = Var<Widest>>
void convert_to_all(Array<const From> x, Array<std::int64_t> integers, Array<Widest> reals) {
  const auto convert = [&](const Index& row, const Var<From>& v) {
    write_row<std::int64_t>(
        integers, row,
        {I64(Var<std::int8_t>(v)), I64(Var<std::int16_t>(v)), I64(I32(v)), I64(v), I64(Var<std::uint8_t>(v)),
         I64(Var<std::uint16_t>(v)), I64(U32(v)), I64(U64(v)), I64(Bool(v))});
    write_row<Widest>(reals, row, {W(Var<f16>(v)), W(Var<bf16>(v)), W(F32(v)), W(v)});
  };
  convert(unit_pos(), x[unit_pos()]);
  if_ (unit_pos() == 0) {
    int row = cube_dim();
    for (const From value : samples<From>()) convert(row++, value);
  }
}

template <class From, class Widest>
void expect_conversions_up_to() {
  using Limits = std::numeric_limits<Widest>;
  const std::vector<From> x = samples<From>();
  std::vector<std::int64_t> integers;
  Numbers reals;
  for (std::size_t row = 0; row < 2 * x.size(); ++row) {
    const From v = x[row % x.size()];
    append(integers, {to_integer<std::int8_t>(v), to_integer<std::int16_t>(v), to_integer<std::int32_t>(v),
                      to_integer<std::int64_t>(v), to_integer<std::uint8_t>(v), to_integer<std::uint16_t>(v),
                      to_integer<std::uint32_t>(v), to_integer<std::uint64_t>(v), v != 0});
    append(reals, {rounded(v, 11, -14), rounded(v, 8, -126), rounded(v, 24, -126),
                   rounded(v, Limits::digits, Limits::min_exponent - 1)});
  }
  const Buffer<std::int64_t> got_integers = filled<std::int64_t>(integers.size(), 77);
  const Buffer<Widest> got_reals = filled<Widest>(reals.size(), 77);
  device().launch<convert_to_all<From, Widest>>(Grid{.units = {std::ssize(x)}}, device().upload(x), got_integers,
                                                got_reals);
  EXPECT_TRUE(holds(got_integers, integers, 9)) << " from " << detail::elem_of<From>();
  EXPECT_TRUE(holds(got_reals, reals, 4)) << " from " << detail::elem_of<From>();
}

template <class From>
void expect_conversions() {
  has_doubles() ? expect_conversions_up_to<From, double>() : expect_conversions_up_to<From, float>();
}

TEST(Conversions, SignedIntegersWrapOrRoundToNearestEven) {
  expect_conversions<std::int8_t>();
  expect_conversions<std::int16_t>();
  expect_conversions<std::int32_t>();
  expect_conversions<std::int64_t>();
}

TEST(Conversions, UnsignedIntegersWrapOrRoundToNearestEven) {
  expect_conversions<std::uint8_t>();
  expect_conversions<std::uint16_t>();
  expect_conversions<std::uint32_t>();
  expect_conversions<std::uint64_t>();
}

TEST(Conversions, FloatsTruncateAndSaturateOrRoundToNearestEven) {
  expect_conversions<f16>();
  expect_conversions<bf16>();
  expect_conversions<float>();
  if (has_doubles()) expect_conversions_up_to<double, double>();
}

TEST(Conversions, ReinterpretKeepsTheBits) {
  const auto kernel = [](Array<std::uint64_t> rows, F32 single, U32 bits) {
    write_row<std::uint64_t>(
        rows, 0,
        {U64(reinterpret<std::uint32_t>(single)), U64(reinterpret<std::uint16_t>(Var<f16>(single))),
         U64(reinterpret<std::uint16_t>(Var<bf16>(single))), U64(reinterpret<float>(bits)),
         U64(reinterpret<std::uint32_t>(reinterpret<float>(bits | 0x7fc00000)))});
  };
  const Buffer<std::uint64_t> out = filled<std::uint64_t>(5);
  device().launch(kernel, one_unit, out, -1.5F, 0x42280000U);
  EXPECT_TRUE(holds(out, {0xbfc00000, 0xbe00, 0xbfc0, 42, 0x7fe80000}));
}

TEST(Conversions, ADoubleKeepsItsBitsAndAHostNumberBesideItIsADouble) {
  SKIP_IF_UNSUPPORTED(use_doubles());
  const auto kernel = [](Array<std::uint64_t> rows, F64 tenth, I32 seven) {
    write_row<std::uint64_t>(rows, 0,
                             {reinterpret<std::uint64_t>(tenth), reinterpret<std::uint64_t>(F64(seven) * 0.1),
                              reinterpret<std::uint64_t>(F64())});
  };
  const Buffer<std::uint64_t> out = filled<std::uint64_t>(3);
  device().launch(kernel, one_unit, out, 0.1, 7);
  EXPECT_TRUE(holds(out, {std::bit_cast<std::uint64_t>(0.1), std::bit_cast<std::uint64_t>(7 * 0.1), 0}));
}

TEST(Conversions, AHostNumberTakesTheTypeBesideItAndAFreshVariableIsZero) {
  const auto kernel = [](Array<float> rows, I32 seven) {
    const Index widened = seven;
    write_row<float>(rows, 0,
                     {F32(seven) * 0.1, F32(seven / 2.0), F32(Var<std::uint8_t>(seven) + 250), F32(widened + seven),
                      F32(I32()), F32(), F32(Bool())});
  };
  const Buffer<float> out = filled<float>(7);
  device().launch(kernel, one_unit, out, 7);
  EXPECT_TRUE(holds(out, {7 * 0.1F, 3, 1, 14, 0, 0, 0}));
}

void convert_what_is_bounded(Array<const float> all, Array<int> out, I32 limit) {
  const F32 x = all[absolute_pos()];
  I32 inside = -7, below = -7;
  if_ (x >= 0 && x < F32(limit)) inside = I32(x);
  if_ (x <= F32(limit)) below = I32(x);
  write_row<int>(out, absolute_pos(),
                 {inside, below, I32(Var<std::uint8_t>(clamp(x, 0, 255) + 0.5f)),
                  I32(Var<std::uint8_t>(clamp(x, -1, 256))), I32(U32(min(max(x, 0), 3e9f))), I32(U32(min(x, 100))),
                  I32(min(abs(x), 2) * -0x1p30f), I32(max(x, 0)), I32(floor(min(abs(x), 1) * 0x1p31f))});
}

TEST(Conversions, AFloatThatIsClampedOrGuardedStillSaturates) {
  std::vector<float> x = {0,   -0.5,    -1,       0.99f,         1,    2,    254.6f, 255,
                          256, 0x1p31f, -0x1p31f, 2147483520.0f, 3e9f, 5e9f, -5e9f,  1e30f};
  if (device().properties().promises_ieee) x.insert(x.end(), {NAN, HUGE_VALF, -HUGE_VALF});
  x.resize(64, 7.5f);
  const Buffer<int> out = filled({64, 9});
  device().launch<convert_what_is_bounded>(Grid{.cubes = {1}, .units = {64}}, device().upload(x), out, INT32_MAX);
  std::vector<std::int64_t> want;
  for (const float value : x) {
    const auto clamped = [&](float low, float high) { return std::fmin(std::fmax(value, low), high); };
    const std::int64_t whole = to_integer<int>(value);
    append(want,
           {value >= 0 && value < 0x1p31f ? whole : -7, value <= 0x1p31f ? whole : -7,
            to_integer<std::uint8_t>(clamped(0, 255) + 0.5f), to_integer<std::uint8_t>(clamped(-1, 256)),
            static_cast<int>(to_integer<unsigned>(clamped(0, 3e9f))), to_integer<unsigned>(std::fmin(value, 100.0f)),
            to_integer<int>(std::fmin(std::abs(value), 2.0f) * -0x1p30f), to_integer<int>(std::fmax(value, 0.0f)),
            to_integer<int>(std::floor(std::fmin(std::abs(value), 1.0f) * 0x1p31f))});
  }
  EXPECT_TRUE(holds(out, want, 9));
}

template <class Real>
void expect_lone_misfits() {
  constexpr int units = 256;
  std::vector<Real> misfits = {0x1p31, -0x1p31, -3e9, 4e9, 5e9, -1, -0.5};
  if (device().properties().promises_ieee) misfits.insert(misfits.end(), {NAN, HUGE_VALF, -HUGE_VALF});
  const auto kernel = [](Array<const Real> x, Array<std::int64_t> out) {
    const Var<Real> own = x[absolute_pos()], common = x[cube_pos() * units + cube_pos() * 37 % units];
    write_row<std::int64_t>(out, absolute_pos(), {I64(I32(own)), I64(U32(own)), I64(I32(common)), I64(U32(common))});
  };
  const int cubes = 7 * static_cast<int>(misfits.size());
  std::vector<Real> x;
  std::vector<std::int64_t> want;
  for (int i = 0; i < cubes * units; ++i) {
    const Real misfit = misfits[i / units % misfits.size()];
    x.push_back(i % units == i / units * 37 % units ? misfit : static_cast<Real>(i) / 4);
    append(want, {to_integer<int>(x.back()), to_integer<unsigned>(x.back()), to_integer<int>(misfit),
                  to_integer<unsigned>(misfit)});
  }
  const Buffer<std::int64_t> out = filled<std::int64_t>({cubes * units, 4});
  device().launch(kernel, Grid{.cubes = {cubes}, .units = {units}}, device().upload(x), out);
  EXPECT_TRUE(holds(out, want, 4));
}

TEST(Conversions, OneFloatAmongManyThatFitSaturatesInAnyLane) {
  expect_lone_misfits<float>();
  if (has_doubles()) expect_lone_misfits<double>();
}

}  // namespace
}  // namespace cubelet::suite
