// Ways through shared memory that the CPU back end rearranges, at the sizes where that could go wrong.
#include <bit>
#include <cmath>

#include "suite.hpp"

namespace cubelet::suite {
namespace {

constexpr int points = 32;

/// Walsh and Hadamard's transform of each cube's points, added to what was there so that a second run would show.
void transform(Array<const int> in, Array<int> out, Index levels) {
  Array<int> tile = shared<int>(points);
  Index unit = unit_pos(), first = cube_pos() * points;
  for (int half = 0; half < 2; ++half) {
    Index i = unit + half * points / 2;
    tile[i] = 0;
    if_ (first + i < in.size()) tile[i] = in[first + i];
  }
  for (Index level : range(levels)) {
    Index stride = Index(1) << level, low = unit & (stride - 1), i = 2 * (unit - low) + low;
    sync_cube();
    I32 a = tile[i], b = tile[i + stride];
    tile[i] = a + b;
    tile[i + stride] = a - b;
  }
  sync_cube();
  for (int half = 0; half < 2; ++half) out[first + unit + half * points / 2] += tile[unit + half * points / 2];
}

TEST(SharedPatterns, EachCubeOfALargeOrSmallGridRunsItsButterfliesOnce) {
  for (const Dim3 cubes : {Dim3{3}, Dim3{277}, Dim3{37, 8}}) {
    const int n = static_cast<int>(cubes.product()) * points, given = n - 25 * points / 2;
    const std::vector<int> in = table(std::max(given, 1), [](int i) { return i * 7 % 23; });
    const Buffer<int> out = filled({n}, 1);
    device().launch<transform>(Grid{.cubes = cubes, .units = {points / 2}}, device().upload(in), out, 5);
    const auto want = [&](int i) {
      int sum = 1;
      for (int k = i / points * points; k < (i / points + 1) * points && k < std::ssize(in); ++k)
        sum += std::popcount(static_cast<unsigned>(i & k) % points) % 2 == 0 ? in[k] : -in[k];
      return sum;
    };
    EXPECT_TRUE(holds(out, table(n, want), points));
  }
}

void stride_over_end(Array<int> out, Index shift) {
  Array<int> before = shared<int>(32), tile = shared<int>(32), after = shared<int>(32);
  Index unit = unit_pos();
  before[unit] = 1;
  tile[unit] = 2;
  after[unit] = 3;
  sync_cube();
  if_ (unit % 5 != 0) tile[2 * unit + shift] += 10;
  sync_cube();
  write_row<int>(out, unit, {before[unit], tile[unit], after[unit], tile[3 * unit + shift]});
}

TEST(SharedPatterns, AStridedAccessThatIsPartlyOutsideTouchesNoOtherArray) {
  for (const int shift : {0, -9, 27, 32, -70, 1 << 30, -(1 << 30)}) {
    const Buffer<int> out = filled({32 * 4});
    device().launch<stride_over_end>(Grid{.cubes = {1}, .units = {32}}, out, shift);
    const auto tile = [&](int i) {
      const int twice = i - shift;
      return i < 0 || i >= 32 ? 0 : twice >= 0 && twice < 64 && twice % 2 == 0 && twice / 2 % 5 != 0 ? 12 : 2;
    };
    std::vector<int> want;
    for (int unit = 0; unit < 32; ++unit) want.insert(want.end(), {1, tile(unit), 3, tile(3 * unit + shift)});
    EXPECT_TRUE(holds(out, want, 4)) << shift;
  }
}

/// Only the last unit's second store is outside, and only one side of the branch keeps the third inside.
void store_by_bits(Array<int> out) {
  Array<int> tile = shared<int>(63), next = shared<int>(32);
  Index t = unit_pos(), to = 2 * t - (t & 3);
  next[t] = 5;
  tile[to] = I32(t);
  tile[to + 4] = -I32(t);
  sync_cube();
  if_ (t < 16)
    out[t] = next[to + 4];
  else
    out[t] = next[to + 4] + 1;
  out[32 + t] = tile[to] + 2 * tile[to + 4];
}

TEST(SharedPatterns, ASubscriptThatOneUnitTakesOutsideKeepsItsCheck) {
  const Buffer<int> out = filled({64});
  device().launch<store_by_bits>(Grid{.cubes = {1}, .units = {32}}, out);
  EXPECT_TRUE(holds(out, table(64, [](int i) { return i < 16 ? 5 : i < 32 ? 1 : i < 63 ? 32 - i : 31; })));
}

void lift(Array<const int> x, Array<int> y) {
  Array<int> s = shared<int>(2 * cube_dim() + 1);
  Index t = unit_pos(), i = absolute_pos();
  if_ (t == 0) s[2 * cube_dim()] = 0;
  s[2 * t] = x[2 * i];
  sync_cube();
  s[2 * t + 1] = x[2 * i + 1] - s[2 * t + 2];
  sync_cube();
  write_row<int>(y, i, {s[t], s[t + cube_dim()]});
}

TEST(SharedPatterns, NeighbouringStoresStayOnTheirSidesOfABarrierInASmallCube) {
  const std::vector<int> x = scattered(64);
  const Buffer<int> y = filled({64});
  device().launch<lift>(Grid{.cubes = {4}, .units = {8}}, device().upload(x), y);
  EXPECT_TRUE(holds(y, table(64, [&](int i) {
                      const int k = i % 16 / 2 + i % 2 * 8, at = i / 16 * 16 + k;
                      return k % 2 == 0 || k == 15 ? x[at] : x[at] - x[at + 1];
                    })));
}

void filter_pairs(Array<const int> in, Array<int> out) {
  const Array<Vec<int>> pairs = shared<Vec<int>>(64 + 4, 2);
  const Index t = unit_pos();
  pairs[t] = make_vec(I32(in[absolute_pos()]), I32(t));
  if_ (t < 4) pairs[64 + t] = make_vec(I32(-t), I32(9));
  sync_cube();
  I32 sum = 0;
  for (Index k : range(in.size() / 32)) {
    const Var<Vec<int>> own = pairs[t + k], common = pairs[k];
    sum += own[0] * common[1] - own[1] * common[0];
  }
  out[absolute_pos()] = sum;
}

TEST(SharedPatterns, NeighboursReadVectorsThatOthersWrote) {
  const std::vector<int> in = scattered(128);
  const Buffer<int> out = filled({128});
  device().launch<filter_pairs>(Grid{.cubes = {2}, .units = {64}}, device().upload(in), out);
  const auto want = [&](int i) {
    int sum = 0;
    for (int k = 0, first = i / 64 * 64, t = i % 64; k < 4; ++k)
      sum += (t + k < 64 ? in[i + k] : 64 - t - k) * k - (t + k < 64 ? t + k : 9) * in[first + k];
    return sum;
  };
  EXPECT_TRUE(holds(out, table(128, want)));
}

TEST(SharedPatterns, AMaximumIgnoresANanThatCameAcrossABarrier) {
  const auto kernel = [](Array<const float> in, Array<float> out, Index rounds) {
    Array<float> tile = shared<float>(64);
    const Index unit = unit_pos();
    F32 late = 100, best = F32(unit);
    tile[unit] = 100;
    for ([[maybe_unused]] Index round : range(rounds)) {
      sync_cube();
      best = max(in[unit], best);
      write_row<float>(out, unit, {max(late, in[64 + unit]), max(in[64 + unit], tile[63 - unit]), best - F32(unit)});
      sync_cube();
      tile[unit] = late = in[unit];
    }
  };
  std::vector<float> in(64, device().properties().promises_ieee ? NAN : -1);
  in.resize(128, 5);
  const Buffer<float> out = filled<float>({64, 3});
  device().launch(kernel, Grid{.units = {64}}, device().upload(in), out, 2);
  EXPECT_TRUE(holds(out, table(192, [](int i) { return i % 3 < 2 ? 5.0 : 0.0; }), 3));
}

}  // namespace
}  // namespace cubelet::suite
