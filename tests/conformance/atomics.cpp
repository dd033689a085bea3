#include <algorithm>

#include "skips.hpp"

namespace cubelet::suite {
namespace {

constexpr int cubes = 6, units = 75, bins = 5;
constexpr Grid grid = {.cubes = {cubes}, .units = {units}};

/// Every unit updates the bins of `x`: one row for each operation. The last row is all one bin, and some miss.
template <class T>
void update_bins(const Array<T>& x, const I32& given) {
  const Var<T> v(given);
  const Index bin = unit_pos() % bins;
  atomic::add(x[bin], v);
  atomic::sub(x[bins + bin], v);
  atomic::min(x[2 * bins + bin], v);
  atomic::max(x[3 * bins + bin], v);
  if constexpr (std::is_integral_v<T>) {
    atomic::bit_and(x[4 * bins + bin], v | ~Var<T>(16));
    atomic::bit_or(x[5 * bins + bin], v & 48);
    atomic::bit_xor(x[6 * bins + bin], v);
  }
  if_ (given > 0) atomic::add(x[7 * bins], 2);
  atomic::add(x[8 * bins + bin], 1);
}

template <class T>
void plain_update_bins(T* x, int unit, int given) {
  const auto v = static_cast<T>(given);
  T* const bin = x + unit % bins;
  bin[0] += v;
  bin[bins] -= v;
  bin[2 * bins] = std::min(bin[2 * bins], v);
  bin[3 * bins] = std::max(bin[3 * bins], v);
  if constexpr (std::is_integral_v<T>) {
    bin[4 * bins] &= v | ~T{16};
    bin[5 * bins] |= v & 48;
    bin[6 * bins] ^= v;
  }
  if (given > 0) x[7 * bins] += 2;
}

/// The first rows of `out` are updated by all the cubes, and each cube then has rows from its shared memory.
template <class T>
void contend(Array<const int> x, Array<T> out) {
  const Array<T> tile = shared<T>(8 * bins);
  tile[unit_pos()] = 21;
  sync_cube();
  update_bins(out.slice(0, 8 * bins), x[absolute_pos()]);
  update_bins(tile, x[absolute_pos()]);
  sync_cube();
  if_ (unit_pos() < tile.size()) out[(cube_pos() + 1) * tile.size() + unit_pos()] = tile[unit_pos()];
}

template <class T>
void expect_updates() {
  const std::vector<int> x = scattered(cubes * units);
  std::vector<T> want((cubes + 1) * 8 * bins, 21);
  const Buffer<T> out = device().upload(want);
  for (int i = 0; i < cubes * units; ++i) {
    for (const int part : {0, i / units + 1}) plain_update_bins(&want[part * 8 * bins], i % units, x[i]);
  }
  device().launch<contend<T>>(grid, device().upload(x), out);
  EXPECT_TRUE(holds(out, want, bins)) << " in " << detail::elem_of<T>();
}

TEST(Atomics, NoUpdateOfAnIntegerIsLostInGlobalOrSharedMemory) {
  expect_updates<std::int32_t>();
  expect_updates<std::uint32_t>();
}

TEST(Atomics, NoUpdateOfAFloatIsLostInGlobalOrSharedMemory) { expect_updates<float>(); }

TEST(Atomics, EachGivesAValueFromBeforeThatNoOtherUnitSees) {
  const auto kernel = [](Array<int> counters, Array<int> drawn, Array<int> swapped) {
    const Index i = absolute_pos();
    if_ (i % 3 != 0) drawn[atomic::add(counters[0], 1)] = I32(i);
    swapped[i] = atomic::exchange(counters[1], I32(i));
  };
  const Buffer<int> counters = device().upload(std::vector{0, -1}), drawn = filled(300), swapped = filled(450);
  device().launch(kernel, grid, counters, drawn, swapped);
  std::vector<int> owners = drawn.download(), seen = swapped.download();
  seen.push_back(counters.download()[1]);
  std::sort(owners.begin(), owners.end());
  std::sort(seen.begin(), seen.end());
  EXPECT_EQ(owners, table(300, [](int i) { return i / 2 * 3 + i % 2 + 1; }));
  EXPECT_EQ(seen, table(451, [](int i) { return i - 1; }));
}

template <class T>
void add_by_compare_exchange(Array<T> x, Array<int> winners) {
  Var<T> seen = atomic::load(x[0]);
  while_ (Bool(true)) {
    const Var<T> found = atomic::compare_exchange(x[0], seen, seen + 3);
    if_ (found == seen) break_();
    seen = found;
  }
  if_ (atomic::compare_exchange(x[1], 0, 5) == 0) atomic::add(winners[0], 1);
  atomic::store(x[2], 8);
  atomic::add(winners[1], I32(atomic::compare_exchange(x[3], 0, 9) + atomic::load(x[-1])));
}

template <class T>
void expect_compare_exchange() {
  const Buffer<T> x = filled<T>(4, 0);
  const Buffer<int> winners = filled(2, 0);
  device().launch<add_by_compare_exchange<T>>(grid, x.sliced(0, 0, 3), winners);
  EXPECT_TRUE(holds(x, {3 * cubes * units, 5, 8, 0}));
  EXPECT_TRUE(holds(winners, {1, 0}));
}

TEST(Atomics, CompareExchangeLetsOneUnitWinAtATime) {
  expect_compare_exchange<std::uint32_t>();
  expect_compare_exchange<float>();
}

TEST(Atomics, AFlagIsRaisedJustIfSomeUnitStoresIt) {
  const auto kernel = [](Array<const int> counts, Array<int> flags) {
    const Array<int> flag = shared<int>(1);
    if_ (unit_pos() == 0) atomic::store(flag[0], 0);
    sync_cube();
    if_ (cube_dim() - 1 - unit_pos() < counts[cube_pos()]) {
      atomic::store(flag[0], 5);
      atomic::store(flags[2 * cube_pos()], I32(cube_pos()));
    }
    sync_cube();
    if_ (unit_pos() == 0) atomic::store(flags[2 * cube_pos() + 1], atomic::load(flag[0]));
  };
  const Buffer<int> flags = filled({4, 2});
  device().launch(kernel, Grid{.cubes = {4}, .units = {100}}, device().upload(std::vector{0, 1, 37, 100}), flags);
  EXPECT_TRUE(holds(flags, {-1, 0, 1, 5, 2, 5, 3, 5}, 2));
}

TEST(Atomics, NoUpdateOfSixtyFourBitsIsLost) {
  SKIP_IF_UNSUPPORTED(expect_updates<std::int64_t>());
  expect_updates<std::uint64_t>();
  expect_compare_exchange<std::int64_t>();
  if (has_doubles()) expect_updates<double>();
}

TEST(Atomics, AfterAFenceTheLastCubeSeesWhatTheOthersWrote) {
  const auto kernel = [](Array<int> parts, Array<int> state) {
    const I32 part = cube::sum(I32(absolute_pos()));
    if_ (unit_pos() != 0) return_();
    parts[cube_pos()] = part;
    atomic::fence_cube();
    atomic::fence();
    if_ (atomic::add(state[0], 1) != I32(cube_count()) - 1) return_();
    atomic::fence();
    for (Index i : range(cube_count())) state[1] += parts[i];
  };
  const Buffer<int> state = filled(2, 0);
  SKIP_IF_UNSUPPORTED(device().launch(kernel, Grid{.cubes = {200}, .units = {40}}, filled(200), state));
  EXPECT_TRUE(holds(state, {200, 8000 * 7999 / 2}));
}

void update_runs(Array<const int> keys, Array<int> sums, Array<int> least, Array<int> before) {
  Index i = absolute_pos();
  if_ (i % 7 != 0) atomic::add(sums[5000 + Index(keys[i])], I32(i));
  before[i] = atomic::min(least[i], I32(i));
}

TEST(Atomics, RunsOfOneElementAddUpAndAnUpdateThatChangesNothingGivesWhatWasThere) {
  constexpr int n = 128;
  const std::vector<int> keys = table(n, [](int i) { return i * i / 400 % 9; });
  const Buffer<int> sums = filled({5009}, 0), least = filled({n}, 60), before = filled({n});
  device().launch<update_runs>(Grid{.cubes = {2}, .units = {n / 2}}, device().upload(keys), sums, least, before);
  std::vector<int> want(5009);
  for (int i = 0; i < n; ++i) want[5000 + keys[i]] += i % 7 != 0 ? i : 0;
  EXPECT_TRUE(holds(sums, want));
  EXPECT_TRUE(holds(least, table(n, [](int i) { return std::min(i, 60); })));
  EXPECT_TRUE(holds(before, std::vector(n, 60)));
}

void count_in_each_cube(Array<const int> keys, Array<int> counts) {
  Array<int> before = shared<int>(32), own = shared<int>(32);
  before[unit_pos()] = 1;
  own[unit_pos()] = 0;
  sync_cube();
  if_ (keys[absolute_pos()] >= 0) atomic::add(own[keys[absolute_pos()]], 1);
  sync_cube();
  atomic::add(counts[unit_pos() * 9], own[unit_pos()] * before[unit_pos()]);
}

TEST(Atomics, TheCountsOfManySmallCubesAddUp) {
  for (const Dim3 count : {Dim3{1}, Dim3{7, 3}, Dim3{300}}) {
    const std::vector<int> keys = table(32 * count.product(), [](int i) { return i * i % 41 % 32 - i / 32 % 30; });
    const Buffer<int> counts = filled({32 * 9}, 0);
    device().launch<count_in_each_cube>(Grid{.cubes = count, .units = {32}}, device().upload(keys), counts);
    EXPECT_TRUE(holds(counts, table(32 * 9, [&](int i) { return i % 9 == 0 ? std::ranges::count(keys, i / 9) : 0; })));
  }
}

void count_keys(Array<const int> keys, Array<int> bins, Array<int> least, Array<float> total) {
  Index i = absolute_pos();
  if_ (i >= keys.size()) return_();
  atomic::add(bins[keys[i]], 1);
  atomic::min(least[i % 3], keys[i]);
  atomic::add(total[0], F32(keys[i] % 8));
}

TEST(Atomics, UpdatesThatNobodyWatchesAllArrive) {
  constexpr int n = 3000, size = 6000;
  const std::vector<int> keys = table(n, [](int i) { return (i * i + 5) % size; });
  const Buffer<int> bins = filled({size}, 2), least = filled({4}, size);
  const Buffer<float> total = filled<float>({1}, 0.5F);
  device().launch<count_keys>(Grid{.cubes = {24}, .units = {128}}, device().upload(keys), bins, least, total);
  std::vector<int> counts(size, 2), minima(4, size);
  std::vector<float> sum = {0.5F};
  for (int i = 0; i < n; ++i) {
    ++counts[keys[i]];
    minima[i % 3] = std::min(minima[i % 3], keys[i]);
    sum[0] += static_cast<float>(keys[i] % 8);
  }
  EXPECT_TRUE(holds(bins, counts));
  EXPECT_TRUE(holds(least, minima));
  EXPECT_TRUE(holds(total, sum));
}

}  // namespace
}  // namespace cubelet::suite
