// A kernel may lack the checks that a test of the launch makes needless. A launch that fails it gets another variant.
#include <thread>

#include "common.hpp"

namespace cubelet::test {
namespace {

constexpr int width = 40, height = 6, pixels = width * height;
constexpr Grid image = {.cubes = {2, 3}, .units = {32, 2}};

/// Each `Copy` is another kernel, whose variants no other test has loaded.
template <int Copy>
void shift_image(Array<const int> in, Array<int> out, Index w, Index h, Index shift) {
  const Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x < w && y < h) out[y * w + x] = in[y * w + x + shift] + Copy;
}

Ints shifted(int shift, int copy) {
  Ints want(pixels);
  for (int i = 0; i < pixels; ++i) want[i] = (i + shift >= 0 && i + shift < pixels ? i + shift + 11 : 0) + copy;
  return want;
}

/// What lies around it is not 0, and so shows a missing check.
Buffer<int> input() { return Device::best().upload(counting(pixels + 20, 1)).sliced(0, 10, pixels + 10); }

TEST(Variants, ASweepOverAStrideCompilesInOnlyItsFirstValue) {
  const Device device = Device::best();
  if (device.name() != "cpu") GTEST_SKIP() << "only cpu compiles sizes in";
  constexpr int units = 1 << 15;
  const auto pick = [](Array<const int> in, Array<int> out, Index step) {
    out[absolute_pos()] = in[absolute_pos() * step];
  };
  const Buffer<int> in = device.upload(counting(4 * units)), out = device.zeros<int>(units);
  const auto loaded = [&] { return device.stats().compilations + device.stats().cache_hits; };
  const std::int64_t before = loaded();
  for (int step = 1; step <= 1000; ++step) device.launch(pick, cover(units), in, out, step);
  device.launch(pick, cover(units), in, out, 3);
  EXPECT_EQ(loaded() - before, 2);
  EXPECT_EQ(out.download().back(), 3 * (units - 1));
}

TEST(Variants, OnlyALaunchThatEndsWithinAPixelNeedsAnother) {
  const Device device = Device::best();
  const auto spread = [](Array<const int> in, Array<int> out, Index n) {
    if_ (absolute_pos() < n) out[absolute_pos()] = in[absolute_pos() / 3];
  };
  const Buffer<int> in = device.upload(counting(100));
  const auto loaded = [&] { return device.stats().compilations + device.stats().cache_hits; };
  std::vector<std::int64_t> added;
  for (const int n : {300, 3, 299, 1, 150}) {
    const Buffer<int> out = device.zeros<int>(300);
    const std::int64_t before = loaded();
    device.launch(spread, Grid{.cubes = {2}, .units = {256}}, in, out, n);
    added.push_back(loaded() - before);
    std::vector<int> want(300);
    for (int i = 0; i < n; ++i) want[i] = i / 3;
    EXPECT_EQ(out.download(), want) << n;
  }
  if (device.name() == "cpu") {
    EXPECT_EQ(added, (std::vector<std::int64_t>{1, 0, 1, 0, 0}));
  }
}

TEST(Variants, ALaunchMayFailAnyOfItsConditions) {
  const Device device = Device::best();
  const auto shade = [](Array<const int> in, Array<int> out, Index n, Index pitch) {
    const Index i = absolute_pos();
    if_ (i < n) out[i] = in[i / 3] + 1000 * I32(i / pitch) + 100 * I32(i % pitch);
  };
  const Buffer<int> in = device.upload(counting(200));
  // Rows that are whole or short, pixels that are whole or not, and loads that stay inside or leave.
  for (const int pitch : {60, 9, 61}) {
    for (const int n : {540, 610, 1080}) {
      const Buffer<int> out = device.zeros<int>(1100);
      device.launch(shade, cover(n), in, out, n, pitch);
      std::vector<int> want(1100);
      for (int i = 0; i < n; ++i) want[i] = (i < 600 ? i / 3 : 0) + 1000 * (i / pitch) + 100 * (i % pitch);
      EXPECT_EQ(out.download(), want) << pitch << ", " << n;
    }
  }
}

TEST(Variants, OnlyALaunchThatNeedsItsChecksLoadsThem) {
  const Device device = Device::best();
  const Buffer<int> in = input(), out = device.zeros<int>(pixels);
  const auto loaded = [&] { return device.stats().compilations + device.stats().cache_hits; };
  std::vector<std::int64_t> added;
  for (const int shift : {0, 0, 1, -1, 0}) {
    const std::int64_t before = loaded();
    device.launch<shift_image<1>>(image, in, out, width, height, shift);
    added.push_back(loaded() - before);
    EXPECT_EQ(out.download(), shifted(shift, 1)) << shift;
  }
  if (device.name() == "cpu") {
    EXPECT_EQ(added, (std::vector<std::int64_t>{1, 0, 1, 0, 0}));
  }
}

TEST(Variants, AGraphAnIndirectGridAndValidateModeKeepTheirChecks) {
  const Device device = Device::best();
  const Buffer<int> in = input(), out = device.zeros<int>(pixels);
  const Graph graph =
      device.record([&](Stream& stream) { stream.launch<shift_image<2>>(image, in, out, width, height, 0); });
  for (const int shift : {0, 3, 0}) {
    graph.set_scalar(0, 2, shift);
    graph.replay();
    EXPECT_EQ(out.download(), shifted(shift, 2)) << shift;
  }

  const Buffer<std::uint32_t> counts = device.upload(std::vector<std::uint32_t>{2, 3, 1});
  device.launch<shift_image<2>>(IndirectGrid{counts, image.units}, in, out, width, height, -2);
  EXPECT_EQ(out.download(), shifted(-2, 2));

  const auto validate = [&](int shift) {
    device.launch<shift_image<2>>(image, LaunchOptions{.mode = Mode::validate}, in, out, width, height, shift);
    device.sync();
  };
  validate(0);
  EXPECT_ERROR(validate(1), check, "variant_test.cpp:", "240");
}

TEST(Variants, ThreadsMayAllBeTheFirstToNeedOne) {
  const Device device = Device::best();
  const Buffer<int> in = input();
  std::vector<std::thread> threads;
  for (int shift = 0; shift < 4; ++shift) {
    threads.emplace_back([&, shift] {
      const Buffer<int> out = device.zeros<int>(pixels);
      device.create_stream().launch<shift_image<3>>(image, in, out, width, height, shift);
      EXPECT_EQ(out.download(), shifted(shift, 3));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace cubelet::test
