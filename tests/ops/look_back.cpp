// Lines that are long enough for NVIDIA's GPUs to take in tiles, whose cubes wait for each other.
#include <algorithm>
#include <numeric>

#include "host.hpp"

namespace cubelet::suite {
namespace {

std::vector<int> hashed(int count, int shift) {
  return table(count, [&](int i) { return static_cast<int>((i + 1U) * (i ^ 0x5bd1U) * 0x9e3779b1U) >> shift; });
}

template <class T>
std::vector<T> running_sums(const std::vector<int>& values) {
  std::vector<T> sums(values.begin(), values.end());
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  return sums;
}

std::vector<int> sorted(std::vector<int> values) {
  std::ranges::sort(values);
  return values;
}

TEST(LookBack, AScanTakesWholeTilesAndRaggedOnes) {
  for (const int length : {8193, 16384, 16388}) {
    const std::vector<int> values = hashed(length, 20);
    const Buffer<int> x = device().upload(values);
    EXPECT_TRUE(holds(ops::inclusive_sum(x, 0, x), running_sums<int>(values))) << length;
  }
}

TEST(LookBack, WideTotalsAndProductsPassBetweenTiles) {
  const std::vector<int> values = hashed(9000, 0);
  std::vector<std::int64_t> want = running_sums<std::int64_t>(values);
  want.insert(want.begin(), 0);
  want.pop_back();
  EXPECT_TRUE(holds(ops::exclusive_sum(ops::convert<std::int64_t>(device().upload(values))), want));

  // Two lines, whose elements take turns in memory.
  const auto factor = [](int i) { return i % 2000 == 1 ? 2 : i % 2000 == 2 ? -1 : 1; };
  const Buffer<f16> factors = device().upload(table<f16>(18000, factor), {9000, 2});
  EXPECT_TRUE(holds(ops::inclusive_product(factors, 0), table(18000, [](int i) {
                      return i % 2 == 1 ? 2 << (i - 1) / 2000 : (i + 1998) / 2000 % 2 == 0 ? 1 : -1;
                    })));
}

TEST(LookBack, ASortIsStableAcrossTiles) {
  constexpr int length = 8300;
  const std::vector<int> values = hashed(2 * length, 22);
  std::vector<int> order = table(2 * length, [](int i) { return i % length; });
  for (const int first : {0, length}) {
    std::ranges::sort(std::span(order).subspan(first, length), {},
                      [&](int i) { return std::pair(-values[first + i], i); });
  }
  const Buffer<f16> keys = device().upload(table<f16>(2 * length, [&](int i) { return values[i]; }), {2, length});
  EXPECT_TRUE(holds(ops::argsort(keys, {.descending = true}), order));
}

TEST(LookBack, WideKeysCarryWideValues) {
  const std::vector<int> values = hashed(4100, 0), want = sorted(values);
  const auto spread = [](const std::vector<int>& from) {
    return table<std::int64_t>(std::ssize(from), [&](int i) { return from[i] * std::int64_t{0x10001}; });
  };
  const Buffer<std::int64_t> keys = device().upload(spread(values));
  const auto result = ops::sort_by_key(keys, ops::convert<std::int64_t>(device().upload(values)));
  EXPECT_TRUE(holds(result.keys, spread(want)));
  EXPECT_TRUE(holds(result.values, want));
}

TEST(LookBack, GraphsAndStreamsHaveBoardsOfTheirOwn) {
  constexpr int length = 8196;
  const auto work = [](const Buffer<int>& x) {
    return [x](Stream& stream) { ops::inclusive_sum(ops::sort(x, {}, {stream, x}), 0, {stream, x}); };
  };
  const auto expected = [](const std::vector<int>& values) { return running_sums<int>(sorted(values)); };
  const std::vector<int> first = hashed(length, 26), second = hashed(length, 24);
  const Buffer<int> x = device().upload(first), y = device().upload(second);
  Stream one = device().create_stream(), other = device().create_stream();
  const Graph graph = device().record(work(x));
  graph.replay(one);
  work(y)(other);
  EXPECT_TRUE(holds(x, expected(first)));
  EXPECT_TRUE(holds(y, expected(second)));
  ops::copy(device().upload(second), x);
  graph.replay(other);
  EXPECT_TRUE(holds(x, expected(second)));
}

// With several threads, the CPU's cubes really wait here.

TEST(LookBackFar, AFloatScanOverLevelsOfTotalsGivesTheSameBitsEachTime) {
  const std::vector<int> values = hashed(66 * 8192 + 12, 4);
  const Buffer<float> x =
      ops::convert<float>(device().upload(table(std::ssize(values), [&](int i) { return std::abs(values[i]); })));
  const std::vector<float> terms = x.download(), sums = ops::inclusive_sum(x).download();
  double want = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    want += terms[i];
    if (!(std::abs(sums[i] - want) <= 2e-6 * want)) FAIL() << sums[i] << " at " << i << " is not " << want;
  }
  EXPECT_TRUE(ops::inclusive_sum(x).download() == sums);
}

TEST(LookBackFar, ASortOfManyTilesTakesEqualKeysAndDifferentOnes) {
  std::vector<int> values = hashed(70001, 0);
  std::fill_n(values.begin() + 9000, 20000, -7);
  EXPECT_TRUE(ops::sort(device().upload(values)).download() == sorted(values));
}

}  // namespace
}  // namespace cubelet::suite
