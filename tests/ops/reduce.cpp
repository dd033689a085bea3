#include <algorithm>
#include <cmath>
#include <numeric>

#include "host.hpp"

namespace cubelet::suite {
namespace {

using Line = std::vector<double>;

double total(const Line& line) { return std::accumulate(line.begin(), line.end(), 0.0); }

/// With the axis kept.
Host reduced(const Host& x, int axis, const std::function<double(const Line&)>& reduce) {
  return {with(x.shape, axis, 1), [&](const Shape& at) { return reduce(x.line(at, axis)); }};
}

TEST(Reduce, SumsAlongEachAxisOfAStridedTensor) {
  const Buffer<float> x = whole({67, 5, 140}).sliced(2, 3, 134);
  for (int axis = 0; axis < 3; ++axis)
    EXPECT_TRUE(is_near(ops::sum(x, ops::Axes(axis).kept()), reduced(x, axis, total))) << axis;
  EXPECT_TRUE(is_near(ops::sum(x, {0, -1}).reshaped({1, 5, 1}), reduced(reduced(x, 0, total), 2, total)));
  EXPECT_TRUE(is_near(ops::sum(x), upload({}, {total(Host(x).values)})));
}

TEST(Reduce, LongLinesAndManyLinesTakeSeveralStages) {
  for (const Shape& shape : {Shape(70001, 1), Shape(70, 2100)}) {
    const Buffer<float> x = whole(shape, 1000);
    const auto first_greatest = [](const Line& line) { return std::ranges::max_element(line) - line.begin(); };
    EXPECT_TRUE(is_near(ops::argmax(x, ops::Axes(0).kept()), reduced(x, 0, first_greatest)));
    EXPECT_TRUE(is_near(ops::mean(x, ops::Axes(0).kept()),
                        reduced(x, 0, [](const Line& line) { return total(line) / line.size(); }), 1e-6));
  }
}

TEST(Reduce, EachOfManyRowsHasItsOwnFirstExtreme) {
  const Buffer<float> x = whole({131, 75});
  const auto first_least = [](const Line& line) { return std::ranges::min_element(line) - line.begin(); };
  EXPECT_TRUE(is_near(ops::argmin(x, ops::Axes(1).kept()), reduced(x, 1, first_least)));
}

TEST(Reduce, NarrowTypesAccumulateWidely) {
  EXPECT_TRUE(holds(ops::sum(filled<f16>({5000}, 1)), std::vector{5000}));
  EXPECT_TRUE(holds(ops::sum(filled<std::int8_t>({5000}, -100)), std::vector{-500000}));
  EXPECT_TRUE(holds(ops::product(upload<std::int64_t>({3}, {1 << 20, -3, 1 << 20})), std::vector{-3 * 0x1p40}));
}

TEST(Reduce, ExtremesFindNaNAndSurviveInfinity) {
  if (!device().properties().promises_ieee) GTEST_SKIP() << "the device does not promise IEEE floats";
  for (const int length : {9, 300}) {
    Line values(3 * length, -infinity);
    values[length + 2] = 4;
    values[length + 5] = values[length + 7] = not_a_number;
    values[2 * length + 3] = values[2 * length + 8] = 1;
    const Buffer<float> x = upload({3, length}, values);
    EXPECT_TRUE(holds(ops::max(x, 1), Line{-infinity, not_a_number, 1}));
    EXPECT_TRUE(holds(ops::argmax(x, 1), std::vector{0, 5, 3}));
    EXPECT_TRUE(holds(ops::min(x, 1), Line{-infinity, not_a_number, -infinity}));
    EXPECT_TRUE(holds(ops::argmin(x, 1), std::vector{0, 5, 0}));
  }
}

U32 common_bits(U32 a, U32 b) { return a & b; }

TEST(Reduce, TakesAUsersFunction) {
  std::vector<std::uint16_t> values(1000, 0xffff);
  values[17] = 0xff0f;
  values[999] = 0x7ffe;
  EXPECT_TRUE(holds(ops::reduce<common_bits>(device().upload(values), ~0U), std::vector{0x7f0e}));
}

TEST(Reduce, NoElementsGiveTheIdentityOrAnError) {
  EXPECT_TRUE(holds(ops::sum(whole({0})), std::vector{0}));
  EXPECT_TRUE(holds(ops::product(whole({2, 0}), 1), std::vector{1, 1}));
  EXPECT_EQ(ops::max(whole({0, 2}), 1).shape(), Shape(0));
  EXPECT_TRUE(fails(ErrorKind::argument, {"ops::max", "(0, 2)", "no elements"}, [] { ops::max(whole({0, 2}), 0); }));
  EXPECT_TRUE(fails(ErrorKind::argument, {"ops::sum", "(2, 3) has no axis -3"}, [] { ops::sum(whole({2, 3}), -3); }));
  EXPECT_TRUE(fails(ErrorKind::argument, {"twice"}, [] { ops::sum(whole({2, 3}), {1, -1}); }));
}

TEST(Reduce, RoundingIsSmallAndTheSameInEveryRun) {
  const Buffer<float> x = filled<float>({200000}, 0.1F);
  const Host first = ops::sum(x);
  EXPECT_TRUE(is_near(first, Host({}, [](const Shape& /*at*/) { return 200000.0 * 0.1F; }), 2e-6));
  EXPECT_TRUE(is_near(ops::sum(x), first));
}

Host scanned(const Host& x, int axis, bool is_inclusive) {
  std::vector<double> sums;
  std::int64_t step = 1;
  for (int inner = axis + 1; inner < x.shape.rank(); ++inner) step *= x.shape[inner];
  return {x.shape, [&](const Shape& at) {
            sums.push_back(x[at] + (at[axis] == 0 ? 0 : sums[sums.size() - step]));
            return sums.back() - (is_inclusive ? 0 : x[at]);
          }};
}

TEST(Scan, SumsAlongEitherAxis) {
  const Buffer<int> x = whole<int>({35, 1100});
  for (int axis = 0; axis < 2; ++axis) {
    EXPECT_TRUE(is_near(ops::inclusive_sum(x, axis), scanned(x, axis, true)));
    EXPECT_TRUE(is_near(ops::exclusive_sum(x, axis), scanned(x, axis, false)));
  }
}

TEST(Scan, ALongLineIsScannedInPlaceInChunks) {
  const Buffer<float> x = whole({2, 17 * 16384 + 20003}, 2);
  const Host want = scanned(x, 1, true);
  EXPECT_TRUE(is_near(ops::inclusive_sum(x, -1, x), want));
}

TEST(Scan, LongLinesAreScannedIntoAnotherBuffer) {
  if (has_doubles()) {
    const Buffer<double> x = whole<double>({2, 3 * 16384 + 203}, 1e9);
    EXPECT_TRUE(is_near(ops::exclusive_sum(x), scanned(x, 1, false)));
  }
  const Buffer<int> y = whole<int>({5 * 32768});
  EXPECT_TRUE(is_near(ops::inclusive_sum(y), scanned(y, 0, true)));
}

TEST(Scan, ALongLineGivesTheSameBitsEachTime) {
  const Buffer<float> x = noisy({9 * 16384 + 77}, 1, 1.0 / 997);
  const Host first = ops::inclusive_sum(x);
  for (int run = 0; run < 3; ++run) EXPECT_TRUE(is_near(ops::inclusive_sum(x), first));
}

TEST(Scan, AlignedLinesAreTakenInVectors) {
  const Buffer<int> x = whole<int>({2, 16384 + 1032}, 30);
  EXPECT_TRUE(is_near(ops::exclusive_sum(x), scanned(x, 1, false)));
  const Host values = x, first_greatest(2, [&](const Shape& at) {
    const std::vector<double> line = values.line({at[0], 0}, 1);
    return static_cast<double>(std::ranges::max_element(line) - line.begin());
  });
  EXPECT_TRUE(is_near(ops::argmax(x, 1), first_greatest));
}

TEST(Scan, MultipliesAndTakesNothing) {
  const Buffer<float> x = upload({30}, table<double>(30, [](int i) { return i % 3 == 0 ? -2 : 1; }));
  EXPECT_TRUE(
      is_near(ops::exclusive_product(x), Host(30, [](const Shape& at) { return std::pow(-2, (at[0] + 2) / 3); })));
  EXPECT_EQ(ops::inclusive_sum(whole({3, 0})).shape(), Shape(3, 0));
}

}  // namespace
}  // namespace cubelet::suite
