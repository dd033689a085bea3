// Interleaved channels and short vectors, for which the CPU back end chooses what a lane holds.
#include "suite.hpp"

namespace cubelet::suite {
namespace {

constexpr int n = 150;
constexpr Grid grid = {.cubes = {3}, .units = {64}};

void treat_channels(Array<const int> x, Array<int> alike, Array<int> turned, Array<int> looped, Array<int> numbered,
                    Index taps, Index channels) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  I32 sums[3];
  for (Index k : range(taps)) {
    for (int c = 0; c < 3; ++c) sums[c] = 2 * sums[c] + x[3 * (i + k) + c] * I32(k + 1);
  }
  for (int c = 0; c < 3; ++c) alike[3 * i + c] += sums[c];
  for (int c = 0; c < 3; ++c) turned[3 * i + c] = x[3 * i + 20 + (c + 1) % 3];
  for (Index c : range(channels)) looped[i * channels + c] = x[(i + 1) * channels + c] - x[i * channels + c];
  for (Index c : range(channels)) numbered[i * channels + c] = x[i * channels + c] + I32(c);
}

TEST(ChannelPatterns, EachChannelGetsItsOwnResultWhetherOrNotAllAreTreatedAlike) {
  const std::vector<int> x = scattered(6 * n);
  for (const int channels : {1, 3, 5}) {
    const Buffer<int> alike = filled({3 * n}), turned = filled({3 * n});
    const Buffer<int> looped = filled({channels * n}), numbered = filled({channels * n});
    device().launch<treat_channels>(grid, device().upload(x), alike, turned, looped, numbered, 2, channels);
    EXPECT_TRUE(holds(alike, table(3 * n, [&](int k) { return 2 * x[k] + 2 * x[k + 3] - 1; }), 3));
    EXPECT_TRUE(holds(turned, table(3 * n, [&](int k) { return x[k / 3 * 3 + 20 + (k + 1) % 3]; }), 3));
    EXPECT_TRUE(holds(looped, table(channels * n, [&](int k) { return x[k + channels] - x[k]; }), channels));
    EXPECT_TRUE(holds(numbered, table(channels * n, [&](int k) { return x[k] + k % channels; }), channels));
  }
}

void sum_near_points(Array<const Vec<int>> points, Array<Vec<int>> out, Index count) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Var<Vec<int>> own = points[i], sum = splat(I32(0), 4);
  for (Index k : range(count)) {
    Var<Vec<int>> apart = points[k] - own;
    if_ (dot(apart, apart) < 6000) sum += points[(i + k) % n] * apart[3];
  }
  out[i] = sum;
}

TEST(ChannelPatterns, PointsThatAreTakenApartInALoopKeepTheirComponents) {
  constexpr int count = 7;
  const std::vector<int> points = scattered(4 * n);
  const Buffer<int> out = filled({4 * n});
  device().launch<sum_near_points>(grid, device().upload(points).vectorized(4), out.vectorized(4), count);
  const auto want = [&](int at) {
    int sum = 0;
    for (int k = 0, i = at / 4; k < count; ++k) {
      const auto apart = [&](int c) { return points[4 * k + c] - points[4 * i + c]; };
      const int square = apart(0) * apart(0) + apart(1) * apart(1) + apart(2) * apart(2) + apart(3) * apart(3);
      sum += square < 6000 ? points[(i + k) % n * 4 + at % 4] * apart(3) : 0;
    }
    return sum;
  };
  EXPECT_TRUE(holds(out, table(4 * n, want), 4));
}

void overwrite_later_channels(Array<const int> lengths, Array<int> out, Index channels) {
  for (Index c : range(channels)) {
    Index at = absolute_pos() * channels + c;
    I32 length = lengths[at];
    for (Index k : range(channels)) {
      if_ (I32(k) < length) out[at + k] = length;
    }
  }
}

TEST(ChannelPatterns, AChannelThatWritesOverLaterOnesDoesSoBeforeThem) {
  const std::vector<int> lengths = table(4 * 64, [](int k) { return 4 - k % 4; });
  const Buffer<int> out = filled({4 * 64 + 4});
  device().launch<overwrite_later_channels>(Grid{.cubes = {1}, .units = {64}}, device().upload(lengths), out, 4);
  EXPECT_TRUE(holds(out, table(4 * 64 + 4, [](int k) { return k < 4 * 64 ? 4 - k % 4 : -1; }), 4));
}

int min(int a, int b) { return std::min(a, b); }
int max(int a, int b) { return std::max(a, b); }

/// Some of these fit in 16 bits with a sign, some only without, and some not at all.
template <class Int>
std::vector<Int> mix_bytes(const Int& a, const Int& b) {
  using std::abs;
  return {min(a + b, Int(255)), (77 * a + 180 * b) >> 8, (a - 127 * b) >> 3, abs(a - 3 * b),
          (300 * a + b) >> 8,   max(a * b, Int(40000)),  (a << 9) ^ b,       min(a * b - 1, Int(40000))};
}

void mix_pairs(Array<const std::uint8_t> in, Array<int> out) {
  write_row(out, absolute_pos(), mix_bytes(I32(in[2 * absolute_pos()]), I32(in[2 * absolute_pos() + 1])));
}

TEST(ChannelPatterns, ArithmeticOnBytesKeepsAllTheBitsOfAnInt) {
  const std::vector<std::uint8_t> in =
      table<std::uint8_t>(512, [](int i) { return 17 * (i % 2 == 0 ? i / 32 : i / 2 % 16); });
  const Buffer<int> out = filled({256 * 8});
  device().launch<mix_pairs>(Grid{.cubes = {2}, .units = {128}}, device().upload(in), out);
  std::vector<int> want;
  for (std::size_t i = 0; i < in.size(); i += 2) append(want, mix_bytes<int>(in[i], in[i + 1]));
  EXPECT_TRUE(holds(out, want, 8));
}

}  // namespace
}  // namespace cubelet::suite
