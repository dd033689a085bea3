// Buffers that a kernel only updates atomically. On `cpu`, threads that share a launch count into copies of their own.
#include <bit>
#include <cmath>

#include "common.hpp"

namespace cubelet::test {
namespace {

/// Enough for threads to share, and to take their copies on the way.
constexpr int many = 300'000;

template <class Word>
Word hashed(const Word& i) {
  return i * 2654435761U >> 8;
}

/// More buffers than get copies.
template <class T>
void update_all(Array<T> sums, Array<T> differences, Array<T> least, Array<T> most, Array<T> ands, Array<T> ors,
                Array<T> xors, Array<T> dense, Array<T> one, Index n) {
  const Index i = absolute_pos();
  if_ (i >= n) return_();
  const U32 hash = hashed(U32(i));
  const Index bin = Index(hash) % sums.size();
  const Var<T> term(I32(hash) - (1 << 23));
  atomic::add(sums[bin], term);
  atomic::sub(differences[bin], term);
  atomic::min(least[bin], term);
  atomic::max(most[bin], term);
  atomic::bit_and(ands[bin], term | 0xff0);
  atomic::bit_or(ors[bin], term & 0xf0f);
  if_ (bin % 3 == 0) atomic::bit_xor(xors[bin], term);
  if_ (i < dense.size() && bin % 5 != 0) atomic::add(dense[i], term);
  atomic::add(one[0], 1);
}

template <class T>
void expect_all_updates(int bins) {
  const Device device = Device::best();
  std::vector want(9, std::vector<T>(bins, 77));
  std::vector<Buffer<T>> all;
  for (const std::vector<T>& start : want) all.push_back(device.upload(start));
  device.launch<update_all<T>>(cover(many), all[0], all[1], all[2], all[3], all[4], all[5], all[6], all[7], all[8],
                               many);
  const auto plus = [](T a, T b) { return static_cast<T>(static_cast<std::uint64_t>(a) + b); };
  for (int i = 0; i < many; ++i) {
    const int hash = static_cast<int>(hashed<unsigned>(i)), bin = hash % bins;
    const auto term = static_cast<T>(hash - (1 << 23));
    want[0][bin] = plus(want[0][bin], term);
    want[1][bin] = plus(want[1][bin], -term);
    want[2][bin] = std::min(want[2][bin], term);
    want[3][bin] = std::max(want[3][bin], term);
    want[4][bin] &= term | 0xff0;
    want[5][bin] |= term & 0xf0f;
    if (bin % 3 == 0) want[6][bin] ^= term;
    if (i < bins && bin % 5 != 0) want[7][i] += term;
    ++want[8][0];
  }
  for (std::size_t k = 0; k < all.size(); ++k) EXPECT_TRUE(all[k].download() == want[k]) << k << " of " << bins;
}

TEST(Tallies, NoUpdateIsLostWhateverTheOperationAndTheSize) {
  for (const int bins : {7, 5'000, 100'000}) {
    expect_all_updates<std::int32_t>(bins);
    expect_all_updates<std::uint32_t>(bins);
    expect_all_updates<std::int64_t>(bins);
    expect_all_updates<std::uint64_t>(bins);
  }
}

/// The table is too large to be copied, and all units meet in a few rows of it.
template <class T>
void expect_sums_of_rows(int pitch) {
  constexpr int features = 125, rows = 3, tokens = 3'000;
  const auto add_row = [](Array<T> table, Index step) {
    atomic::add(table[cube_pos() % rows * step + unit_pos()], Var<T>(unit_pos()));
  };
  const Buffer<T> table = Device::best().zeros<T>(8 << 20);
  Device::best().launch(add_row, Grid{.cubes = {rows * tokens}, .units = {features}}, table, pitch);
  std::vector<T> want(table.size());
  for (int i = 0; i < rows * features; ++i) want[i / features * pitch + i % features] += i % features * tokens;
  EXPECT_TRUE(table.download() == want) << pitch;
}

TEST(Tallies, RowsThatAreAddedIntoALargeTableLoseNoUpdate) {
  for (const int pitch : {128, 125, 67}) {
    expect_sums_of_rows<float>(pitch);
    expect_sums_of_rows<int>(pitch);
  }
}

TEST(Tallies, RowsThatCrossPagesOrShareAGangLoseNoUpdate) {
  constexpr int rows = 4, tokens = 2'000, pitch = 1021;
  const auto add_row = [](Array<std::int64_t> table, Index features) {
    const Index feature = absolute_pos_x(), row = absolute_pos_y() % rows;
    // These lie 4 MiB apart, where pages have the same locks again.
    if_ (feature < features)
      atomic::add(table[row / 2 * (1 << 19) + row % 2 * pitch + 2 * feature + 500], I64(row + 1));
  };
  for (const int features : {5, 200}) {
    const Buffer<std::int64_t> table = Device::best().zeros<std::int64_t>(4 << 20);
    Device::best().launch(add_row, cover(features, rows * tokens), table, features);
    std::vector<std::int64_t> want(table.size());
    for (int i = 0; i < rows * features; ++i)
      want[i % rows / 2 * (1 << 19) + i % 2 * pitch + i / rows * 2 + 500] += std::int64_t{i % rows + 1} * tokens;
    EXPECT_TRUE(table.download() == want) << features;
  }
}

void add_rows(Array<const int> words, Tensor<float> table, Array<int> most) {
  const Index feature = absolute_pos_x(), token = absolute_pos_y();
  atomic::add(table(words[token], feature), F32(feature));
  atomic::max(most[feature], I32(token));
}

TEST(Tallies, LargeAndSmallOnesAreWholeAfterEachOfManyLaunches) {
  constexpr int features = 128, tokens = 4096, vocabulary = 701, launches = 150;
  const Device device = Device::best();
  std::vector<int> words(tokens), uses(vocabulary);
  for (int i = 0; i < tokens; ++i) ++uses[words[i] = static_cast<int>(hashed<unsigned>(i) % (vocabulary - 1))];
  const Buffer<int> given = device.upload(words), most = device.zeros<int>(features);
  const Buffer<float> table = device.zeros<float>({vocabulary, features});
  // More than a queue has tasks, so that each is used again.
  for (int i = 0; i < launches; ++i) device.launch<add_rows>(cover(features, tokens), given, table, most);
  std::vector<float> want;
  for (int i = 0; i < vocabulary * features; ++i)
    want.push_back(static_cast<float>(launches * uses[i / features] * (i % features)));
  EXPECT_TRUE(table.download() == want);
  EXPECT_EQ(most.download(), Ints(features, tokens - 1));
}

void count_in_column(Tensor<float> bins, Index n, F32 term) {
  const Index i = absolute_pos();
  if_ (i < n) atomic::add(bins(i % 3, 0), term);
}

TEST(Tallies, WhatNoUnitUpdatesKeepsItsBits) {
  const Device device = Device::best();
  const auto signalling = std::bit_cast<float>(0x7fa00001);
  const std::vector<float> start = {0, signalling, 1, -0.0F, 2, 5, -0.0F, 6, signalling, 7};
  const Buffer<float> all = device.upload(start, {5, 2});
  device.launch<count_in_column>(cover(many), all.sliced(1, 0, 1), many, 1.0F);
  const std::vector<float> got = all.download();
  for (int i = 0; i < 10; ++i) {
    const float want = i < 6 && i % 2 == 0 ? start[i] + many / 3.0F : start[i];
    EXPECT_EQ(std::bit_cast<int>(got[i]), std::bit_cast<int>(want)) << i;
  }
  device.launch<count_in_column>(cover(many), all.sliced(1, 0, 1), many, signalling);
  EXPECT_TRUE(std::isnan(all.download()[0]));
}

void count_twice(Array<int> x, Array<int> y, Index n) {
  const Index i = absolute_pos();
  if_ (i >= n) return_();
  atomic::add(x[i % 10], 1);
  atomic::add(y[i % 10], 2);
}

void count_in_helper(Array<double> sums, U32 key) {
  for (int round = 0; round < 50; ++round) key = hashed(key) + 1;
  atomic::add(sums[key % 1000], 0.5);
}

TEST(Tallies, AHelperThatIsCalledUpdatesTheSameCopy) {
  const Device device = Device::best();
  const Buffer<double> sums = device.zeros<double>(1000);
  device.launch([](Array<double> all) { call<count_in_helper>(all, U32(absolute_pos())); },
                Grid{.cubes = {many / 100}, .units = {100}}, sums);
  const std::vector<double> got = sums.download();
  EXPECT_EQ(std::accumulate(got.begin(), got.end(), 0.0), many * 0.5);
}

TEST(Tallies, TheyMayOverlapOrBeEmpty) {
  const Device device = Device::best();
  const Buffer<int> x = device.zeros<int>(15);
  device.launch<count_twice>(cover(many), x.sliced(0, 0, 10), x.sliced(0, 5, 15), many);
  device.launch<count_twice>(cover(many), x.sliced(0, 0, 0), device.empty<int>(0), many);
  const Ints got = x.download();
  for (int i = 0; i < 15; ++i) EXPECT_EQ(got[i], many / 10 * (i < 5 ? 1 : i < 10 ? 3 : 2)) << i;
}

TEST(Tallies, AnErrorAGraphAndOtherStreamsLoseNoUpdate) {
  const Device device = Device::best();
  const Buffer<int> x = device.zeros<int>(10), y = device.zeros<int>(9);
  const auto launch = [&](Stream& stream, Mode mode) {
    stream.launch<count_twice>(cover(many), LaunchOptions{.mode = mode}, x, y, many);
  };
  Stream own = device.stream();
  EXPECT_ERROR(launch(own, Mode::validate); own.sync(), check, "tally_test.cpp:");
  const Graph graph = device.record([&](Stream& stream) { launch(stream, Mode::checked); });
  for (int i = 0; i < 3; ++i) graph.replay(device.create_stream());
  EXPECT_EQ(x.download(), Ints(10, many / 10 * 4));
  EXPECT_EQ(y.download(), Ints(9, many / 10 * 8));
}

}  // namespace
}  // namespace cubelet::test
