// Cases that other kernel compilers got wrong. Each stands for a kind of fault.
#include <climits>
#include <cmath>
#include <thread>

#include "skips.hpp"

namespace cubelet::suite {
namespace {

TEST(KnownCases, AHighHalfAndAHugeConstantDivideExactly) {
  const auto kernel = [](Array<const std::uint32_t> x, Array<std::uint32_t> rows) {
    const U32 a = x[unit_pos()], small = U32(unit_pos()) + 3U;
    write_row<std::uint32_t>(rows, unit_pos(),
                             {a / 65536U % 6U, (a >> 16U) / 7U, 4294967294U % small, 4294967294U / small});
  };
  const auto x = table<std::uint32_t>(40, [](std::uint32_t i) { return i * 2654435761U >> i % 16; });
  const Buffer<std::uint32_t> out = filled<std::uint32_t>({40, 4});
  device().launch(kernel, Grid{.units = {40}}, device().upload(x), out);
  std::vector<std::uint32_t> want;
  for (std::uint32_t i = 0; i < 40; ++i) {
    append(want, {x[i] / 65536 % 6, x[i] / 65536 / 7, 4294967294U % (i + 3), 4294967294U / (i + 3)});
  }
  EXPECT_TRUE(holds(out, want, 4));
}

TEST(KnownCases, ALocalArrayThatIsFilledTwiceHoldsTheSecondValues) {
  const auto kernel = [](Array<const int> x, Array<int> out) {
    const Array<int> own = local<int>(48);
    for (const Index i : range(48)) own[i] = -1;
    for (int i = 0; i < 40; ++i) own[i] = x[i];
    out[unit_pos()] = own[47 - unit_pos()];
  };
  const std::vector<int> x = scattered(40);
  const Buffer<int> out = filled(48, 99);
  device().launch(kernel, Grid{.units = {48}}, device().upload(x), out);
  EXPECT_TRUE(holds(out, table(48, [&](int i) { return i < 8 ? -1 : x[47 - i]; })));
}

TEST(KnownCases, UnitsThatLeaveAStridedLoopEarlyAddNothingMore) {
  const auto kernel = [](Array<const float> x, Array<float> out) {
    F32 sum = 0;
    for (Index i : range(unit_pos(), x.size(), cube_dim())) sum += 1 / (1 + exp(-x[i]));
    out[unit_pos()] = cube::sum(sum);
  };
  const Buffer<float> out = filled<float>(32);
  device().launch(kernel, Grid{.units = {32}}, device().zeros<float>(100), out);
  EXPECT_TRUE(holds(out, std::vector(32, 50)));
}

TEST(KnownCases, AnAccessThatIsShortCircuitedAwayIsNotReported) {
  const auto kernel = [](Array<const int> a, Array<int> out) {
    const Index i = unit_pos();
    out[i] = I32(i == 0 || a[i - 1] > 0);
  };
  const Buffer<int> out = filled(3);
  device().launch(kernel, Grid{.units = {3}}, validating, device().upload(std::vector{-1, 1}), out);
  EXPECT_TRUE(holds(out, {1, 0, 1}));
}

TEST(KnownCases, FoldedAndRunTimeResultsAgree) {
  const auto kernel = [](Array<float> rows, I32 one) {
    for (int row = 0; row < 2; ++row) {
      const I32 k = row == 0 ? I32(1) : one;
      const F32 x(k);
      write_row<float>(
          rows, row,
          {fmod(-5 * x, 3 * x), F32(-7 * k % (3 * k)), F32(floor_mod(-7 * k, 3 * k)), tanh(44 * x), tanh(100 * x),
           F32(INT_MIN * k / -k), F32(k / (k - 1)), x * infinity, x * -infinity, x + not_a_number});
    }
  };
  const Buffer<float> out = filled<float>({2, 10});
  device().launch(kernel, one_unit, out, 1);
  for (const int row : {0, 1}) {
    EXPECT_TRUE(holds(out.sliced(0, row, row + 1),
                      std::vector<double>{-2, -1, 2, 1, 1, INT_MIN, 0, infinity, -infinity, not_a_number}));
  }
}

TEST(KnownCases, NoCubeSeesAnothersSharedMemory) {
  const auto kernel = [](Array<int> out) {
    const Array<int> tile = shared<int>(1024);
    for (Index i : range(unit_pos(), 1024, cube_dim())) tile[i] = I32(cube_pos());
    sync_cube();
    I32 sum = 0;
    for (Index i : range(cube_dim() - 1 - unit_pos(), 1024, cube_dim())) sum += tile[i];
    out[absolute_pos()] = sum;
  };
  const Buffer<int> out = filled(64 * 64);
  device().launch(kernel, Grid{.cubes = {64}, .units = {64}}, out);
  EXPECT_TRUE(holds(out, table(64 * 64, [](int i) { return i / 64 * 16; })));
}

class PlaneWidth : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(KnownCases, PlaneWidth, testing::Values(4, 8, 16, 32, 64), testing::PrintToStringParamName());

TEST_P(PlaneWidth, AReductionGivesTheSameSum) {
  Device chosen = device();
  SKIP_IF_UNSUPPORTED(chosen = Device::open(device().name(), {.plane_dim = GetParam()}));
  const auto kernel = [](Array<int> out) {
    const I32 sum = plane::sum(I32(absolute_pos()));
    if_ (plane::elect()) atomic::add(out[0], sum);
    out[1] = plane_dim();
  };
  const Buffer<int> out = chosen.zeros<int>(2);
  chosen.launch(kernel, Grid{.units = {200}}, out);
  EXPECT_TRUE(holds(out, {199 * 200 / 2, GetParam()}));
}

void tiled_product(Tensor<const float> a, Tensor<const float> b, Tensor<float> c) {
  const Array<float> left = shared<float>(64), right = shared<float>(64);
  const Index x = unit_pos_x(), y = unit_pos_y();
  F32 sum = 0;
  for (Index first : range(0, a.shape(1), 8)) {
    left[y * 8 + x] = a(absolute_pos_y(), first + x);
    right[y * 8 + x] = b(first + y, absolute_pos_x());
    sync_cube();
    for (Index k : range(8)) sum += left[y * 8 + k] * right[k * 8 + x];
    sync_cube();
  }
  c(absolute_pos_y(), absolute_pos_x()) = sum;
}

TEST(KnownCases, AProductWhoseSidesAreNoWholeTilesIsExact) {
  for (const int depth : {3, 21}) {
    const auto a = table<float>(16 * depth, [](int i) { return i % 7 - 3; }),
               b = table<float>(depth * 17, [](int i) { return i % 5 + 1; });
    const Buffer<float> c = filled<float>({16, 17});
    device().launch<tiled_product>(Grid{.cubes = {3, 2}, .units = {8, 8}}, device().upload(a, {16, depth}),
                                   device().upload(b, {depth, 17}), c);
    EXPECT_TRUE(holds(c,
                      table<float>(16 * 17,
                                   [&](int i) {
                                     float sum = 0;
                                     for (int k = 0; k < depth; ++k) sum += a[i / 17 * depth + k] * b[k * 17 + i % 17];
                                     return sum;
                                   }),
                      17));
  }
}

TEST(KnownCases, APermutedTensorIsCopiedToItsLastElement) {
  const auto kernel = [](Tensor<const int> from, Array<int> to) {
    const Index i = absolute_pos();
    if_ (i < to.size())
      to[i] = from(i / from.shape(2) / from.shape(1), i / from.shape(2) % from.shape(1), i % from.shape(2));
  };
  const int n = 27 * 31 * 31;
  const Buffer<int> to = filled(n);
  device().launch(kernel, cover(n),
                  device().upload(table(n, [](int i) { return i; }), {27, 31, 31}).permuted({2, 0, 1}), to);
  EXPECT_TRUE(holds(to, table(n, [](int i) { return i % (27 * 31) * 31 + i / (27 * 31); })));
}

TEST(KnownCases, TheSumOfAnEmptyTensorIsZero) {
  const auto kernel = [](Tensor<const float> t, Array<float> out) {
    F32 sum = t(0, 0);
    for (Index i : range(unit_pos(), t.size(), cube_dim())) sum += t(i / t.shape(1), i % t.shape(1));
    out[unit_pos()] = cube::sum(sum);
  };
  const Buffer<float> out = filled<float>(8);
  device().launch(kernel, Grid{.units = {8}}, device().empty<float>({3, 0}), out);
  EXPECT_TRUE(holds(out, std::vector(8, 0)));
}

void add_to_all(Array<int> x, Array<const int> y, I32 more) {
  if_ (absolute_pos() < x.size()) x[absolute_pos()] += y[absolute_pos()] + more;
}

TEST(KnownCases, AThousandScalarsAndSizesNeedAtMostTwoCompilations) {
  const Buffer<int> x = filled(1000, 0), y = filled(1000, 0);
  const DeviceStats before = device().stats();
  for (int n = 1; n <= 1000; ++n) device().launch<add_to_all>(cover(n), x.sliced(0, 0, n), y, n);
  EXPECT_TRUE(holds(x, table(1000, [](int i) { return 500500 - i * (i + 1) / 2; })));
  const DeviceStats after = device().stats();
  EXPECT_LE(after.compilations + after.cache_hits - before.compilations - before.cache_hits, 2);
}

TEST(KnownCases, ABufferThatIsDroppedWhileQueuedWorkUsesItStillServes) {
  const Buffer<int> x = filled(5000, 0);
  for (int round = 1; round <= 20; ++round) device().launch<add_to_all>(cover(5000), x, filled(5000, round), 0);
  EXPECT_TRUE(holds(x, std::vector(5000, 210)));
}

TEST(KnownCases, ReservedMemoryIsFlatOverAThousandRoundsAndThreads) {
  const Buffer<int> total = filled(16, 0);
  const auto round = [&] {
    device().launch<add_to_all>(cover(16), total, filled(4096, 1), 0);
    device().sync();
  };
  for (int i = 0; i < 10; ++i) std::jthread{round};
  const std::int64_t reserved = device().stats().bytes_reserved;
  for (int i = 0; i < 1000; ++i) round();
  for (int i = 0; i < 1000; ++i) std::jthread{round};
  EXPECT_LE(device().stats().bytes_reserved, reserved);
  EXPECT_TRUE(holds(total, std::vector(16, 2010)));
}

}  // namespace
}  // namespace cubelet::suite
