// Buffers, their views, copies and the pool.
#include <thread>

#include "common.hpp"

namespace cubelet::test {
namespace {

struct Pixel {
  std::uint8_t red, green, blue;
  bool operator==(const Pixel&) const = default;
};

TEST(Buffers, ViewsShareTheirElements) {
  const Buffer<int> x = Device::best().upload(counting(24), {2, 3, 4});
  EXPECT_EQ(x.strides(), Shape(12, 4, 1));
  EXPECT_EQ(x.sliced(-1, 1, 3).sliced(0, 1, 2).download(), (Ints{13, 14, 17, 18, 21, 22}));
  EXPECT_EQ(x.permuted({2, 0, 1}).sliced(0, 3, 4).download(), (Ints{3, 7, 11, 15, 19, 23}));
  EXPECT_EQ(x.reshaped({-1, 6}).shape(), Shape(4, 6));
  EXPECT_EQ(x.strided({2, 3}, {0, 5}).download(), (Ints{0, 5, 10, 0, 5, 10}));

  const Buffer<Vec<int>> pairs = x.sliced(2, 2, 4).vectorized(2);
  EXPECT_EQ(pairs.shape(), Shape(2, 3, 1));
  EXPECT_EQ(pairs.strides(), Shape(6, 2, 1));
  EXPECT_EQ(pairs.sliced(0, 0, 1).download(), (Ints{2, 3, 6, 7, 10, 11}));

  x.sliced(0, 0, 1).sliced(2, 0, 1).write({-1, -2, -3});
  EXPECT_EQ(x.reshaped({24}).sliced(0, 0, 10).download(), (Ints{-1, 1, 2, 3, -2, 5, 6, 7, -3, 9}));
}

TEST(Buffers, AViewThatDoesNotFitIsRefusedWithItsLine) {
  const Device device = Device::best();
  const Buffer<int> x = device.zeros<int>({2, 3});
  EXPECT_ERROR(x.sliced(1, 2, 4), argument, "buffer_test.cpp:", "(2, 3)", "2 up to 4");
  EXPECT_ERROR(x.sliced(2, 0, 1), argument, "no axis 2");
  EXPECT_ERROR(x.permuted({0, 0}), argument, "(0, 0)");
  EXPECT_ERROR(x.permuted({0}), argument, "(0)");
  EXPECT_ERROR(x.strided({2, 2}, {5, 1}), argument, "6 elements");
  EXPECT_ERROR(x.strided({3}, {INT64_MAX}), argument, "6 elements");
  EXPECT_ERROR(x.strided({2}, {-1}), argument, "(-1)");
  EXPECT_ERROR(x.reshaped({4, -1}), argument, "(4, -1)");
  EXPECT_ERROR(x.reshaped({-1, -1}), argument, "(-1, -1)");
  EXPECT_ERROR(x.permuted({1, 0}).reshaped({6}), argument, "contiguous");
  EXPECT_ERROR(x.vectorized(2), argument, "by 2");
  EXPECT_ERROR(x.vectorized(17), argument, "17");
  EXPECT_ERROR(x.write({1, 2}), argument, "6 values, not 2");
  EXPECT_ERROR(device.upload(Ints(5), {2, 3}), argument, "6 values, not 5");
  EXPECT_ERROR(device.empty<int>({2, -3}), argument, "negative");
  EXPECT_ERROR(device.empty<int>({INT64_MAX, INT64_MAX}), out_of_memory, "bytes");
  EXPECT_ERROR(device.empty<int>({1, 1, 1, 1, 1, 1, 1, 1, 1}), limit, "at most 8");
  EXPECT_ERROR(Buffer<int>().download(), argument, "never given memory");
}

TEST(Buffers, OneMayBeEmptyOrHaveNoAxes) {
  const Device device = Device::best();
  const Buffer<int> none = device.zeros<int>({3, 0});
  device.launch<step>(cover(5), none, 1, 1);
  EXPECT_EQ(none.permuted({1, 0}).download(), Ints());
  EXPECT_EQ(device.upload(Ints()).size(), 0);
  EXPECT_EQ(device.upload(Ints{7}, {}).download(), Ints{7});
}

TEST(Buffers, BoolsAndStructsMakeTheRoundTrip) {
  const Device device = Device::best();
  const Buffer<bool> flags = device.upload(std::vector{true, false, false});
  device.launch([](Array<bool> x) { x[absolute_pos()] = !x[absolute_pos()]; }, cover(3), flags);
  EXPECT_EQ(flags.download(), (std::vector{false, true, true}));

  const std::vector<Pixel> pixels = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}, {10, 11, 12}};
  const Buffer<Pixel> turned = device.empty<Pixel>({2, 2});
  device.stream().copy(device.upload(pixels, {2, 2}).permuted({1, 0}), turned);
  EXPECT_EQ(turned.download(), (std::vector{pixels[0], pixels[2], pixels[1], pixels[3]}));
}

TEST(Copies, TheyTakeAnyStridesAndMayOverlap) {
  const Device device = Device::best();
  const Stream stream = device.create_stream();
  const Buffer<int> x = device.upload(counting(9));
  stream.copy(x.sliced(0, 0, 8), x.sliced(0, 1, 9));
  EXPECT_EQ(x.download(), (Ints{0, 0, 1, 2, 3, 4, 5, 6, 7}));

  const Buffer<int> square = x.reshaped({3, 3});
  stream.copy(square.permuted({1, 0}), square);
  stream.zero(square.sliced(1, 2, 3));
  Ints column(3);
  stream.read(square.sliced(1, 1, 2), column);
  stream.sync();
  EXPECT_EQ(x.download(), (Ints{0, 2, 0, 0, 3, 0, 1, 4, 0}));
  EXPECT_EQ(column, (Ints{2, 3, 4}));
  EXPECT_ERROR(stream.copy(x, square), argument, "(9)", "(3, 3)");
}

TEST(Copies, OneGoesBetweenDevices) {
  const Buffer<int> here = Device::best().upload(counting(6), {2, 3}), there = other_device().zeros<int>({3, 2});
  Device::best().launch<step>(cover(6), here, 10, 0);
  other_device().stream().copy(here.permuted({1, 0}), there);
  EXPECT_EQ(there.download(), (Ints{0, 30, 10, 40, 20, 50}));
  EXPECT_EQ(there.device(), other_device());
  EXPECT_ERROR(Device::best().stream().zero(there), argument, "another device");
}

TEST(Copies, ALargeWriteBehindQueuedWorkKeepsItsValues) {
  const Device device = Device::best();
  const int count = 5'000'001;
  const Buffer<int> x = device.zeros<int>(count), y = device.empty<int>(count);
  device.launch<dawdle>(one_unit, x.sliced(0, 0, 1), long_while());
  Ints values = counting(count);
  x.write(values);
  values.assign(count, -1);
  device.stream().copy(x, y);
  EXPECT_TRUE(y.download() == counting(count));
}

TEST(Wrapping, KernelsWorkInTheCallersMemory) {
  const Device device = Device::best();
  const Buffer<int> owner = device.upload(counting(4));
  device.sync();
  device.launch<dawdle>(one_unit, device.wrap(owner.address() + 1, 2), long_while());
  // The wrapping buffer is gone, so its work must be done, although nothing orders `owner` after it.
  EXPECT_EQ(owner.download(), (Ints{0, 2, 3, 3}));
  EXPECT_ERROR(device.wrap(static_cast<int*>(nullptr), 2), argument, "cannot address");
}

class Pool : public testing::Test {
 protected:
  void SetUp() override { device.trim(); }
  void TearDown() override { device.set_memory_limit(0); }

  const Device device = Device::best();
};

TEST_F(Pool, StatisticsFollowAllocationsAndTrim) {
  const DeviceStats before = device.stats();
  {
    const Buffer<char> x = device.empty<char>(1 << 20);
    EXPECT_EQ(device.stats().bytes_in_use - before.bytes_in_use, 1 << 20);
  }
  EXPECT_EQ(device.stats().bytes_in_use, before.bytes_in_use);
  EXPECT_EQ(device.stats().bytes_reserved - before.bytes_reserved, 1 << 20);
  EXPECT_GE(device.stats().peak_bytes_in_use, 1 << 20);
  device.empty<char>((1 << 20) - 100);
  EXPECT_EQ(device.stats().driver_allocations - before.driver_allocations, 1);
  device.trim();
  EXPECT_EQ(device.stats().bytes_reserved, before.bytes_reserved);
}

TEST_F(Pool, EverySizeGetsEnoughAndWastesLittle) {
  for (std::int64_t bytes = 256; bytes < 5'000'000; bytes += bytes / 13 + 1) {
    const std::int64_t before = device.stats().bytes_in_use;
    const Buffer<char> x = device.empty<char>(bytes);
    const std::int64_t taken = device.stats().bytes_in_use - before;
    EXPECT_TRUE(taken >= bytes && taken <= bytes + bytes / 8) << bytes << " took " << taken;
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(x.address()) % 64, 0U);
  }
}

TEST_F(Pool, AnAllocationThatFitsOnlyOnceIdleBlocksAreGivenBackSucceeds) {
  const int limit = 1'000'001;
  device.set_memory_limit(device.stats().bytes_in_use + limit);
  device.launch<dawdle>(one_unit, device.zeros<int>(150'000).sliced(0, 0, 1), long_while());
  EXPECT_EQ(device.zeros<char>(limit).download(), std::vector<char>(limit));
}

TEST_F(Pool, RunningOutInMidStreamLosesNoQueuedWork) {
  device.set_memory_limit(device.stats().bytes_in_use + 100'000);
  const Buffer<int> x = device.zeros<int>(10);
  device.launch<dawdle>(one_unit, x, long_while());
  EXPECT_ERROR(device.empty<char>(200'000), out_of_memory, "buffer_test.cpp:", "200000 bytes", "limit");
  device.launch<step>(cover(10), x, 5, 2);
  EXPECT_EQ(x.download(), Ints(10, 7));
}

TEST_F(Pool, ReservedMemoryIsFlatOverRoundsAndShortLivedThreads) {
  const auto round = [&] {
    const Stream stream = device.create_stream();
    const Buffer<int> x = device.zeros<int>(100);
    stream.launch<step>(cover(100), x, 1, 3);
    EXPECT_EQ(x.download(), Ints(100, 3));
  };
  round();
  const std::int64_t reserved = device.stats().bytes_reserved;
  for (int i = 0; i < 1000; ++i) round();
  for (int i = 0; i < 1000; ++i) std::thread(round).join();
  EXPECT_EQ(device.stats().bytes_reserved, reserved);
}

}  // namespace
}  // namespace cubelet::test
