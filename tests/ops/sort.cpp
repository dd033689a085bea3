#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "host.hpp"

namespace cubelet::suite {
namespace {

/// The positions that a stable sort takes the elements from.
Host order_of(const Host& x, int axis, bool descending) {
  std::map<std::vector<std::int64_t>, std::vector<int>> orders;
  return {x.shape, [&](const Shape& at) {
            const Shape start = with(at, axis, 0);
            std::vector<int>& order = orders[{start.begin(), start.end()}];
            if (order.empty()) {
              const std::vector<double> line = x.line(at, axis);
              const auto less = [&](int a, int b) {
                return !std::isnan(line[a]) && (std::isnan(line[b]) || line[a] < line[b]);
              };
              order = table(x.shape[axis], std::identity());
              std::ranges::stable_sort(order, [&](int a, int b) { return descending ? less(b, a) : less(a, b); });
            }
            return order[at[axis]];
          }};
}

Host taken(const Host& x, const Host& order, int axis) {
  return {order.shape, [&](const Shape& at) { return x[with(at, axis, static_cast<std::int64_t>(order[at]))]; }};
}

TEST(Sort, FloatsAreStableWithZerosEqualAndNaNLast) {
  for (const int length : {7, 200, 4500}) {
    std::vector<double> values = noise(2 * length, 50, 0.37);
    for (int i = 0; i < 2 * length; i += 3) {
      values[i] = std::array{0.0, -0.0, not_a_number, -not_a_number, infinity, -infinity, 1e-40}[i % 7];
    }
    const Buffer<float> x = upload({2, length}, values);
    for (const bool descending : {false, true}) {
      EXPECT_TRUE(is_near(ops::argsort(x, {.descending = descending}), order_of(x, 1, descending))) << length;
    }
  }
}

template <class T>
void expect_sorted(const Shape& shape, int axis, double limit) {
  const Buffer<T> keys = whole<T>(shape, limit);
  const Buffer<std::int16_t> values = whole<std::int16_t>(shape, 30000);
  const Host order = order_of(keys, axis, false);
  const ops::Sorted<T, std::int16_t> sorted = ops::sort_by_key(keys, values, {axis});
  EXPECT_TRUE(is_near(sorted.keys, taken(keys, order, axis)));
  EXPECT_TRUE(is_near(sorted.values, taken(values, order, axis)));
}

TEST(Sort, KeysOfEachSizeCarryTheirValues) {
  expect_sorted<std::int8_t>({70000}, 0, 127);
  expect_sorted<f16>({300, 3}, 0, 2000);
  expect_sorted<std::int64_t>({700}, 0, 0x1p50);
}

TEST(Sort, WorksInPlaceAndOnNothing) {
  const Buffer<int> x = whole<int>({1000}, 2e9);
  const Host want = taken(x, order_of(x, 0, false), 0);
  ops::sort(x, {}, x);
  EXPECT_TRUE(is_near(x, want));
  EXPECT_EQ(ops::sort(whole({4, 0})).shape(), Shape(4, 0));
  EXPECT_TRUE(
      fails(ErrorKind::argument, {"sort_by_key", "(3)", "(4)"}, [] { ops::sort_by_key(whole({3}), whole({4})); }));
}

TEST(Sort, TopKGivesTheGreatestFirst) {
  const ops::Sorted<float, std::int64_t> top = ops::top_k(upload({2, 4}, {1, 7, 3, 7, -1, -5, 0, -2}), 2);
  EXPECT_TRUE(is_near(top.keys, upload({2, 2}, {7, 7, 0, -1})));
  EXPECT_TRUE(is_near(top.values, upload({2, 2}, {1, 3, 2, 0})));
  EXPECT_TRUE(fails(ErrorKind::argument, {"top_k", "(3)", "no 4"}, [] { ops::top_k(whole({3}), 4); }));
}

template <class T>
testing::AssertionResult finds_top(const Buffer<T>& x, int k, int axis) {
  const Host order = order_of(x, axis, true),
             positions(with(x.shape(), axis, k), [&](const Shape& at) { return order[at]; });
  const ops::Sorted<T, std::int64_t> top = ops::top_k(x, k, axis);
  const testing::AssertionResult has_keys = is_near(top.keys, taken(x, positions, axis));
  return has_keys ? is_near(top.values, positions) : has_keys;
}

TEST(Sort, TopKSelectsFromLongLinesAndKeepsTheFirstOfEquals) {
  std::vector<double> values = noise(17000, 900, 0.25);
  values[9000] = values[16999] = not_a_number;
  EXPECT_TRUE(finds_top(upload({1, 17000}, values), 21, 1));
  EXPECT_TRUE(finds_top(whole({1300, 2}, 6), 300, 0));
  EXPECT_TRUE(finds_top(whole<std::int8_t>({3, 257}, 127), 1, 1));
}

TEST(Sort, TopKFindsKeysThatLieTogetherOrAreAllEqual) {
  const Buffer<float> rising = upload({1, 1003}, table<double>(1003, [](int i) { return i - 500; }));
  for (const int k : {16, 17, 128}) EXPECT_TRUE(finds_top(rising, k, 1));
  EXPECT_TRUE(finds_top(filled<float>({2, 300}, -infinity), 7, 1));
}

TEST(HugeBuffers, TopKStopsAtTheEndOfTheLongestLine) {
  constexpr std::int64_t length = INT32_MAX;
  const Buffer<std::uint8_t> all = device().zeros<std::uint8_t>(length + 256), x = all.sliced(0, 0, length);
  all.sliced(0, length, all.size()).write(std::vector<std::uint8_t>(256, 200));
  x.sliced(0, length - 2, length).write(std::vector<std::uint8_t>{8, 9});
  EXPECT_TRUE(holds(ops::top_k(x, 2).values, std::vector{length - 1, length - 2}));
}

TEST(Compact, KeepsTheOrderOfAStridedTensor) {
  const Buffer<int> x = whole<int>({50, 41}, 1000).permuted({1, 0});
  const Buffer<bool> keep = whole<bool>({50}, 1);
  const Host values = x, flags = keep;
  std::vector<double> want;
  for_each_position(x.shape(), [&](const Shape& at) {
    if (flags[at] != 0) want.push_back(values[at]);
  });
  EXPECT_TRUE(holds(ops::compact(x, keep), want));
  EXPECT_TRUE(holds(ops::compact(x, keep, filled({3000})), want));
  EXPECT_EQ(ops::compact(x, filled<bool>({1}, false)).shape(), Shape(0));
  EXPECT_TRUE(fails(ErrorKind::argument, {"compact", std::to_string(want.size()), "(5)"},
                    [&] { ops::compact(x, keep, filled({5})); }));
}

TEST(Compact, InARecordingItsErrorNamesTheCallersLine) {
  const Buffer<int> x = filled({4});
  const Buffer<bool> keep = filled<bool>({4}, true);
  const auto work = [&](Stream& stream) { ops::compact(x, keep, stream); };
  EXPECT_TRUE(fails(ErrorKind::argument, {line(-1), "being recorded"}, [&] { device().record(work); }));
}

TEST(Histogram, IntegersOnAnEdgeGoUpAndTheLastEdgeIsInside) {
  const Buffer<int> x = whole<int>({70000}, 60);
  for (const int bins : {7, 70000}) {
    std::vector<int> want(bins);
    for (const int value : x.download()) {
      if (value >= -21 && value <= 49) ++want[std::min((value + 21) * bins / 70, bins - 1)];
    }
    EXPECT_TRUE(holds(ops::histogram(x, {bins, -21, 49}), want));
  }
}

TEST(Histogram, TheUpperHalfOfUnsignedNumbersHasBinsOfItsOwn) {
  const Buffer<std::uint64_t> x =
      device().upload(std::vector<std::uint64_t>{1, 1ULL << 62, 1ULL << 63, 3ULL << 62, UINT64_MAX});
  EXPECT_TRUE(holds(ops::histogram(x, {2, -4, 4}), std::vector{0, 1}));
  SKIP_IF_UNSUPPORTED(use_doubles());
  EXPECT_TRUE(holds(ops::histogram(x, {4, 0, 0x1p64}), std::vector{1, 1, 1, 2}));
}

TEST(Histogram, BinsTooNarrowForTheTypeAreRefused) {
  const Buffer<float> x = upload({3}, {0, 1.5e-30, 3.5e-30});
  EXPECT_TRUE(holds(ops::histogram(x, {4, 0, 4e-30}), std::vector{1, 1, 0, 1}));
  EXPECT_TRUE(fails(ErrorKind::argument, {"f32 cannot hold 400 bins"}, [&] { ops::histogram(x, {400, 0, 4e-37}); }));
  EXPECT_TRUE(fails(ErrorKind::argument, {"f32 cannot hold 1 bins"}, [&] { ops::histogram(x, {1, 1, 1 + 1e-9}); }));
}

TEST(Histogram, FloatsOutsideAreNotCounted) {
  EXPECT_TRUE(holds(ops::histogram(upload({8}, {0, 0.24, 0.25, 1, -0.01, 1.01, 0.6, 1e30}), {.count = 4}),
                    std::vector{2, 1, 1, 1}));
  EXPECT_TRUE(holds(ops::histogram(whole({0}), {.count = 2}), std::vector{0, 0}));
  EXPECT_TRUE(fails(ErrorKind::argument, {"histogram", "from 2 to 1"}, [] { ops::histogram(whole({3}), {4, 2, 1}); }));
}

}  // namespace
}  // namespace cubelet::suite
