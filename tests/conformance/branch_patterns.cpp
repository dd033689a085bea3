// Stores under branches, which the CPU back end joins or makes lane by lane.
#include "suite.hpp"

namespace cubelet::suite {
namespace {

void store_on_each_side(Array<const int> x, Array<int> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  I32 v = x[i];
  if_ (v < -10) {
    out[i] = 1;
    out[n + i] = v;
  } else if_ (v < 10) {
    out[i] = 2;
    out[n + i] = -v;
  } else {
    out[n + i] = 3;
    out[i] = v;
  }
  out[2 * n + i] = 5;
  if_ (v % 2 == 0) out[2 * n + i] = v;
  out[3 * n + i] = 6;
  if_ (v % 3 == 0) out[3 * n + i] = out[(2 + Index(v & 1)) * n + i] + 1;
  if_ (v % 5 == 0) {
    out[4 * n + i] = 7;
    return_();
  }
  out[5 * n + i] = 8;
  out[4 * n + i] = 9;
}

TEST(BranchPatterns, AUnitStoresWhatItsOwnSideDoes) {
  constexpr int n = 150;
  const std::vector<int> x = scattered(n);
  const Buffer<int> out = filled({6 * n});
  device().launch<store_on_each_side>(Grid{.cubes = {3}, .units = {64}}, device().upload(x), out, n);
  const auto want = [&](int at) {
    const int v = x[at % n];
    const int rows[] = {v < -10 ? 1 : v < 10 ? 2 : v, v < -10 ? v : v < 10 ? -v : 3,
                        v % 2 == 0 ? v : 5,           v % 3 != 0 ? 6 : v % 2 == 0 ? v + 1 : 7,
                        v % 5 == 0 ? 7 : 9,           v % 5 == 0 ? -1 : 8};
    return rows[at / n];
  };
  EXPECT_TRUE(holds(out, table(6 * n, want), n));
}

void store_some_pixels(Array<const int> x, Array<std::uint8_t> rgb, Array<Vec<int>> quads) {
  Index i = absolute_pos();
  I32 v = x[i];
  if_ (v <= 0) return_();
  for (int c = 0; c < 3; ++c) rgb[3 * i + c] = Var<std::uint8_t>(v * (c + 1));
  quads[i] = make_vec(v, v + 1, -v, I32(i));
}

TEST(BranchPatterns, TheUnitsThatSkipAPixelLeaveAllOfItAlone) {
  constexpr int n = 64;
  const std::vector<int> x = scattered(n);
  const Buffer<std::uint8_t> rgb = filled<std::uint8_t>({3 * n});
  const Buffer<int> quads = filled({4 * n});
  device().launch<store_some_pixels>(Grid{.cubes = {1}, .units = {n}}, device().upload(x), rgb, quads.vectorized(4));
  EXPECT_TRUE(holds(rgb, table(3 * n, [&](int k) { return x[k / 3] > 0 ? x[k / 3] * (k % 3 + 1) : 255; }), 3));
  const auto want = [&](int k) {
    return x[k / 4] > 0 ? std::array{x[k / 4], x[k / 4] + 1, -x[k / 4], k / 4}[k % 4] : -1;
  };
  EXPECT_TRUE(holds(quads, table(4 * n, want), 4));
}

void divide_in_one_unit(Array<std::int64_t> out, Index chosen) {
  if_ (unit_pos() == chosen) out[cube_pos()] = 1000 / (I64(absolute_pos()) + 1);
}

TEST(BranchPatterns, ABranchForOneUnitDoesNothingIfThereIsNoSuchUnit) {
  for (const int chosen : {5, 63, 64, -1, -65}) {
    const Buffer<std::int64_t> out = filled<std::int64_t>({2});
    device().launch<divide_in_one_unit>(Grid{.cubes = {2}, .units = {64}}, out, chosen);
    const auto want = [&](int cube) { return chosen < 0 || chosen >= 64 ? -1 : 1000 / (64 * cube + chosen + 1); };
    EXPECT_TRUE(holds(out, table(2, want))) << chosen;
  }
}

void divide_on_each_side(Array<const float> all, Array<float> out) {
  const F32 x = all[absolute_pos()];
  F32 first = -1, second = -2;
  if_ (x < 9) {
    first = x / 8 + 1;
    second = sqrt(x * x) / (x + 1) * (x + 1);
  } else if_ (x < 30) {
    second = sqrt(4 * x * x);
    first = second / x + first;
  } else {
    first = sqrt(9 * x * x) / x;
  }
  write_row<float>(out, absolute_pos(), {rint(8 * first), rint(second)});
}

TEST(BranchPatterns, EachSideHasItsOwnRootAndQuotient) {
  const std::vector<int> x = table(128, [](int i) { return i * 29 % 50; });
  const Buffer<float> out = filled<float>({128, 2});
  device().launch<divide_on_each_side>(Grid{.cubes = {2}, .units = {64}},
                                       device().upload(std::vector<float>(x.begin(), x.end())), out);
  std::vector<int> want;
  for (const int value : x)
    append(want, {value < 9 ? value + 8 : value < 30 ? 8 : 24, value < 9 ? value : value < 30 ? 2 * value : -2});
  EXPECT_TRUE(holds(out, want, 2));
}

void paint_one_colour(Array<int> out, Index w, Index colour, Index period) {
  const Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x < w && (x + y) % 2 == colour && x % period != 0) out[y * w + x] = I32(x - y);
}

TEST(BranchPatterns, OneColourOfAChessboardIsStoredAndTheOtherIsLeft) {
  constexpr int w = 250, h = 4;
  for (const auto& [colour, period] : {std::pair{0, 1000}, {1, 1000}, {1, 45}}) {
    const Buffer<int> out = filled({w * h}, -9);
    device().launch<paint_one_colour>(Grid{.cubes = {4, 2}, .units = {64, 2}}, out, w, colour, period);
    const auto want = [colour = colour, period = period](int i) {
      return (i % w + i / w) % 2 == colour && i % w % period != 0 ? i % w - i / w : -9;
    };
    EXPECT_TRUE(holds(out, table(w * h, want))) << colour << ' ' << period;
  }
}

}  // namespace
}  // namespace cubelet::suite
