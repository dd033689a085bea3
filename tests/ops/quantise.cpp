// Quantising, expanding again, and products with quantised weights.
#include <cmath>

#include "host.hpp"

namespace cubelet::suite {
namespace {

/// A code, its largest number, and how a number rounds to one of its own.
struct Format {
  ops::Code code;
  double largest;
  double (*round)(double);
};

template <class T>
double rounded(double x) {
  return T(x);
}

TEST(Quantise, EachNumberBecomesItsNearestCode) {
  constexpr double (*to_integer)(double) = [](double x) { return std::nearbyint(x); };
  const Format formats[] = {{ops::Code::int8, 127, to_integer},      {ops::Code::int4, 7, to_integer},
                            {ops::Code::int2, 1, to_integer},        {ops::Code::e4m3, 448, rounded<e4m3>},
                            {ops::Code::e5m2, 57344, rounded<e5m2>}, {ops::Code::e2m1, 6, rounded<e2m1>}};
  for (const Format& format : formats) {
    // The first of each block makes its scale a power of 2, and no other lies on a tie.
    const auto scale_at = [](const Shape& at) { return std::ldexp(1, static_cast<int>(at[0] - at[1] / 8)); };
    const Host fractions = noisy({3, 21}, 0.99, 1.0 / 997);
    const Host x({3, 21}, [&](const Shape& at) {
      return (at[1] % 8 == 0 ? -1 : fractions[at]) * format.largest * scale_at(at);
    });
    const ops::Quantised quantised = ops::quantise(upload(x.shape, x.values), {format.code, 8});
    EXPECT_TRUE(is_near(
        ops::dequantise(quantised),
        Host(x.shape, [&](const Shape& at) { return format.round(x[at] / scale_at(at)) * scale_at(at); }), 3e-7))
        << format.largest;
  }
}

TEST(Quantise, CodesArePackedFromTheLowestBits) {
  const ops::Quantised quantised = ops::quantise(upload({2, 3}, {14, -2, 4, 0, -14, 6}), {ops::Code::int4});
  EXPECT_TRUE(is_near(quantised.scales, upload({}, {2}), 2e-7));
  EXPECT_TRUE(is_near(quantised.codes, upload({2, 2}, {0xf7, 0x02, 0x90, 0x03})));
  EXPECT_TRUE(is_near(ops::dequantise(ops::quantise(filled<float>({5}, 0))), filled<float>({5}, 0)));
  ops::Quantised wrong = quantised;
  wrong.shape = {2, 5};
  EXPECT_TRUE(
      fails(ErrorKind::argument, {"dequantise", "(2, 5)", "(2, 3)", "(2, 2)"}, [&] { ops::dequantise(wrong); }));
}

F32 plus_bias(F32 sum, F32 bias) { return sum + bias; }

TEST(Quantise, AVectorMultipliesRowsOfWeightsInEveryFormat) {
  using enum ops::Code;
  const Buffer<float> x = whole({2, 1, 150}), weights = whole({2, 19, 150}), bias = whole({19});
  const Host sums = product_of(x, weights.permuted({0, 2, 1}), {2, 1, 19}), offsets = bias;
  EXPECT_TRUE(is_near(ops::fused_matmul<plus_bias>(x, weights.permuted({0, 2, 1}), bias),
                      {sums.shape, [&](const Shape& at) { return sums[at] + offsets[at]; }}));
  for (const ops::Quantisation format : {ops::Quantisation{int8, 32}, {int8, 48}, {int4, 0}, {int2, 64}, {e4m3, 128}}) {
    const ops::Quantised right = ops::quantise(weights, format).transposed();
    const Buffer<float> small = noisy({2, 1, 150}, 1.0 / 16);
    EXPECT_TRUE(is_near(ops::matmul(small, right), product_of(small, ops::dequantise(right), {2, 1, 19}), 2e-6));
  }
}

TEST(Quantise, WeightsMultiplyWithoutBeingExpanded) {
  const ops::Quantised weights = ops::quantise(noisy({26, 70}), {ops::Code::int4, 32});
  for (const int rows : {1, 9}) {
    for (const ops::Quantised& right : {weights, weights.transposed()}) {
      const Host plain = ops::dequantise(right);
      const Buffer<float> left = noisy({rows, plain.shape[0]});
      EXPECT_TRUE(is_near(ops::matmul(left, right), product_of(left, plain, {rows, plain.shape[1]}), 2e-6));
    }
  }
}

}  // namespace
}  // namespace cubelet::suite
