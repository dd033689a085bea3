// What only the Vulkan runtime does.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "spy.hpp"

namespace cubelet::vulkan {
namespace {

using Ints = std::vector<int>;

void add_one(Array<const int> from, Array<int> to) { to[absolute_pos()] = from[absolute_pos()] + 1; }

void hide(Physical& device, Feature feature) {
  device.features.set(feature, false);
  device.features.drop_unfounded();
}
void use_descriptors(Physical& device) { hide(device, Feature::addresses); }

testing::AssertionResult throws(ErrorKind kind, const std::string& words, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() == kind && std::string(error.what()).find(words) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

Ints counted_up(const Device& device) {
  const Buffer<int> to = device.empty<int>(2);
  device.launch<add_one>(cover(2), device.upload(Ints{1, 2}), to);
  return to.download();
}

TEST(Vulkan, ASoftwareDriverRanksBelowTheCpu) {
  const std::vector<std::string> names = Device::available();
  EXPECT_LT(std::ranges::find(names, "vulkan:0"), std::ranges::find(names, "reference"));
  const auto cpu = std::ranges::find(names, "cpu");
  if (cpu == names.end()) GTEST_SKIP() << "the CPU back end is switched off";
  for (std::size_t i = 0; i < survey().devices.size(); ++i) {
    EXPECT_EQ(std::ranges::find(names, "vulkan:" + std::to_string(i)) > cpu, survey().devices[i].is_software());
  }
}

TEST(Vulkan, ABarrierStandsOnlyBetweenLaunchesThatDependOnEachOther) {
  const Device device = open_spied();
  const Buffer<int> in = device.upload(Ints(64, 1)), out = device.empty<int>(256);
  const auto part = [&](int i) { return out.sliced(0, 64 * i, 64 * i + 64); };
  const auto barriers_before = [&](const Buffer<int>& from, const Buffer<int>& to) {
    spy().barriers = 0;
    device.launch<add_one>(cover(64), from, to);
    return spy().barriers;
  };
  barriers_before(in, part(0));
  EXPECT_EQ(barriers_before(in, part(1)), 0) << "both only read one buffer";
  EXPECT_EQ(barriers_before(part(0), part(2)), 1) << "a read after a write";
  EXPECT_EQ(barriers_before(part(1), part(3)), 0) << "that barrier covers this";
  EXPECT_EQ(barriers_before(in, part(1)), 1) << "a write after a read";
  EXPECT_EQ(barriers_before(part(3), part(1)), 1) << "a write after a write";
  Ints want;
  for (const int value : {2, 4, 3, 3}) want.insert(want.end(), 64, value);
  EXPECT_EQ(out.download(), want);
}

TEST(Vulkan, ALostDeviceIsAnErrorOfEveryLaterCall) {
  for (VkResult Spy::* const call : {&Spy::submit, &Spy::wait}) {
    const Device device = open_spied();
    EXPECT_EQ(counted_up(device), (Ints{2, 3}));
    spy().*call = VK_ERROR_DEVICE_LOST;
    EXPECT_TRUE(throws(ErrorKind::device, "VK_ERROR_DEVICE_LOST", [&] {
      device.zeros<int>(1000);
      for (int i = 0; i < 1000; ++i) counted_up(device);
    }));
    spy().*call = VK_SUCCESS;
    EXPECT_TRUE(throws(ErrorKind::device, "is lost", [&] { counted_up(device); }));
    EXPECT_TRUE(throws(ErrorKind::device, "is lost", [&] { device.sync(); }));
  }
}

TEST(Vulkan, ADriverThatFailsToCompileOrAllocateLeavesTheDeviceUsable) {
  const Device device = open_spied();
  spy().allocate = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  EXPECT_TRUE(throws(ErrorKind::out_of_memory, "no room for 4000 bytes", [&] { device.empty<int>(1000); }));
  spy().allocate = VK_ERROR_TOO_MANY_OBJECTS;
  EXPECT_TRUE(
      throws(ErrorKind::device, "VK_ERROR_TOO_MANY_OBJECTS while allocating", [&] { device.empty<int>(1000); }));
  spy() = {.compile = VK_ERROR_UNKNOWN};
  EXPECT_TRUE(throws(ErrorKind::device, "VK_ERROR_UNKNOWN while compiling", [&] { counted_up(device); }));
  spy() = {};
  EXPECT_EQ(counted_up(device), (Ints{2, 3}));
}

TEST(Vulkan, WhatDescriptorsCannotBindIsALimitWithBothNumbers) {
  const Device device = open_spied([](Physical& physical) {
    use_descriptors(physical);
    physical.properties.limits.maxStorageBufferRange = 4096;
    physical.properties.limits.maxPerStageDescriptorStorageBuffers = 2;
  });
  const Buffer<int> large = device.zeros<int>(2000), small = device.zeros<int>(1);
  EXPECT_TRUE(throws(ErrorKind::limit,
                     "8000 bytes, but " + device.name() + " has no buffer addresses and binds at most 4096",
                     [&] { device.launch<add_one>(cover(1), large, small); }));
  const auto three = [](Array<int> a, Array<int> b, Array<int> c) { a[0] = b[0] + c[0]; };
  EXPECT_TRUE(throws(ErrorKind::limit, "3 storage buffers, but " + device.name() + " allows 2",
                     [&] { device.launch(three, cover(1), small, small, small); }));
  EXPECT_EQ(counted_up(device), (Ints{2, 3}));
}

TEST(Vulkan, WithAddressesABufferMayExceedTheBindingRange) {
  std::int64_t range = 0;
  const Device device = open_spied([&](Physical& physical) {
    range = physical.features.has(Feature::addresses) ? physical.properties.limits.maxStorageBufferRange : 0;
  });
  if (range == 0 || range > 1 << 30) GTEST_SKIP() << "the device has no addresses, or binds over a GiB";
  const Buffer<int> large = device.empty<int>(range / 4 + 1);
  device.launch([](Array<int> x) { x[x.size() - 1] = 7; }, cover(1), large);
  EXPECT_EQ(large.sliced(0, range / 4, range / 4 + 1).download(), Ints{7});
}

TEST(Vulkan, FiveThousandSmallBuffersTakeOneAllocationAndStayApart) {
  const Device device = open_spied([](Physical& physical) { hide(physical, Feature::unified_memory); });
  std::vector<Buffer<int>> buffers(5000);
  for (Buffer<int>& buffer : buffers) buffer = device.empty<int>(64);
  EXPECT_EQ(spy().allocations, 1);
  for (int i = 0; i < 300; ++i) buffers[i].write(Ints(64, i));
  for (int i = 0; i < 300; i += 23) EXPECT_EQ(buffers[i].download(), Ints(64, i));
}

TEST(Vulkan, BytesAreZeroedAtAnyOffset) {
  const Device device = open_spied(use_descriptors);
  for (const auto& [begin, end] : {std::pair(1, 2), {1, 4}, {3, 6}, {2, 15}, {4, 9}}) {
    std::vector<std::uint8_t> want(16, 9);
    const Buffer<std::uint8_t> bytes = device.upload(want);
    device.stream().zero(bytes.sliced(0, begin, end));
    std::fill(want.begin() + begin, want.begin() + end, 0);
    EXPECT_EQ(bytes.download(), want);
  }
}

TEST(Vulkan, AStoredKernelBringsTheDriversPipelineCache) {
  Config settings = config();
  settings.cache = true;
  const auto same = [](Physical&) {};
  counted_up(open_spied(same, settings));
  const Device later = open_spied(same, settings);
  EXPECT_EQ(counted_up(later), (Ints{2, 3}));
  EXPECT_EQ(later.stats().compilations, 0);
  EXPECT_GE(spy().cache_bytes_given, sizeof(VkPipelineCacheHeaderVersionOne));
}

TEST(Vulkan, WhereSubgroupsHaveARangeOfSizesAPipelineAsksForItsOwn) {
  const Device device = open_spied([](Physical& physical) { physical.most_subgroup_size *= 2; });
  const int width = device.properties().plane_dim;
  if (width == 1) GTEST_SKIP() << "the device has no subgroups";
  const Buffer<int> out = device.empty<int>(1);
  device.launch([](Array<int> x) { x[0] = plane::sum(I32(unit_pos())); }, Grid{.cubes = {1}, .units = {width}}, out);
  EXPECT_EQ(out.download(), Ints{width * (width - 1) / 2});
  EXPECT_EQ(spy().subgroup_size_asked, static_cast<unsigned>(width));
}

TEST(Vulkan, AGridFromABufferMayBeOfAnySizeAndTheHostDoesNotWaitForIt) {
  bool has_addresses = false;
  const Device device =
      open_spied([&](Physical& physical) { has_addresses = physical.features.has(Feature::addresses); });
  if (!has_addresses) GTEST_SKIP() << "the device has no addresses";
  const auto reverse = [](Array<int> out) {
    if_ (cube_pos() % 5 == 0) return_();
    const Array<int> pair = shared<int>(2);
    pair[unit_pos()] = I32(cube_pos_x() + 100'000 * cube_pos_y() + 1'000'000 * cube_pos_z() + unit_pos());
    sync_cube();
    out[absolute_pos()] = pair[1 - unit_pos()];
  };
  const Buffer<std::uint32_t> grid = device.upload(std::vector<std::uint32_t>{66'000, 2, 2});
  const Buffer<int> out = device.zeros<int>(66'000 * 8);
  spy().waits = 0;
  device.launch(reverse, IndirectGrid{grid, {2}}, out);
  EXPECT_EQ(spy().waits, 0);
  Ints want(out.size());
  for (int cube = 0; cube < 66'000 * 4; ++cube) {
    const int first = cube % 66'000 + 100'000 * (cube / 66'000 % 2) + 1'000'000 * (cube / 132'000);
    for (const int unit : {0, 1}) want[2 * cube + unit] = cube % 5 == 0 ? 0 : first + 1 - unit;
  }
  EXPECT_TRUE(out.download() == want);
}

void wait_for_one_too_many() {
  const Barrier never(cube_dim() + 1);
  never.arrive();
  never.wait(0);
}

TEST(Vulkan, AReplayReportsADeadlockAsALaunchDoes) {
  const Device device = open_spied();
  const auto launch = [](Stream& stream) { stream.launch<wait_for_one_too_many>(Grid{.cubes = {1}, .units = {8}}); };
  EXPECT_TRUE(throws(ErrorKind::check, "deadlock", [&] {
    device.record(launch).replay();
    device.sync();
  }));
}

TEST(Vulkan, ALoadFarOutOfRangeAtOneAddressForAllUnitsIsHarmless) {
  const Device device = open_spied();
  const Buffer<int> x = device.upload(Ints{5});
  for (const int units : {1, 3}) {
    device.launch([](Array<int> all, I32 far) { all[0] = all[far] + 1; }, Grid{.cubes = {1}, .units = {units}}, x,
                  2'000'000'000);
    EXPECT_EQ(x.download(), Ints{1});
  }
}

F32 quotient(F32 a, F32 b) { return a / b; }

TEST(Vulkan, AZeroThatOnlyTheDriverFindsDividesAndIsDividedLikeAnyOther) {
  const auto kernel = [](Array<float> x) {
    const F32 minus_two = x[0];
    x[0] = call<quotient>(minus_two, 0);
    x[1] = call<quotient>(0, minus_two);
    for (Index i : range(3).unroll(1)) x[2 + i] = minus_two / F32(i);
  };
  const Device device = open_spied();
  if (!device.properties().promises_ieee) GTEST_SKIP() << "the device does not promise infinities";
  const Buffer<float> x = device.upload(std::vector(5, -2.0F));
  device.launch(kernel, Grid{}, x);
  const std::vector<float> got = x.download();
  EXPECT_EQ(got, (std::vector{-INFINITY, 0.0F, -INFINITY, -2.0F, -1.0F}));
  EXPECT_TRUE(std::signbit(got[1]));
}

TEST(Vulkan, LocalMemoryThatWouldEndLavapipeIsALimit) {
  const auto kernel = [](Array<int> x, Comptime<std::int64_t> bytes) {
    const Array<int> own = local<int>(*bytes / 4);
    own[x[0]] = 7;
    x[0] = own[x[1]];
  };
  if (!survey().devices[0].is_lavapipe) GTEST_SKIP() << "the device is not lavapipe";
  const Device device = open_spied();
  const Buffer<int> x = device.upload(Ints{30'000, 30'000});
  EXPECT_TRUE(throws(ErrorKind::limit, "262144 bytes of local", [&] { device.launch(kernel, Grid{}, x, 256 << 10); }));
  device.launch(kernel, Grid{}, x, device.properties().max_local_memory);
  EXPECT_EQ(x.download()[0], 7);
}

TEST(Vulkan, SharedMemoryThatTheCompilerAddsIsListedBesideTheKernelsOwn) {
  const auto kernel = [](Array<int> x, Comptime<bool> sums) {
    const Array<int> tile = shared<int>(device_properties().max_shared_memory / 4);
    tile[unit_pos()] = x[unit_pos()];
    sync_cube();
    const I32 total = *sums ? cube::sum(x[unit_pos()]) : I32(0);
    x[unit_pos()] = total + tile[127 - unit_pos()];
  };
  const std::string where = "device_test.cpp:" + std::to_string(__LINE__ - 6);
  const Device device = open_spied();
  const Buffer<int> x = device.upload(Ints(128, 3));
  for (const std::string& words : {where + ": kernel", where + "  shared<int>(", std::string("added by Cubelet")})
    EXPECT_TRUE(throws(ErrorKind::limit, words, [&] { device.launch(kernel, Grid{.units = {128}}, x, true); }));
  device.launch(kernel, Grid{.units = {128}}, x, false);
  EXPECT_EQ(x.download(), Ints(128, 3));
}

// These two do harm on purpose, and ctest looks for what the validation layers then say.
TEST(Sabotage, DISABLED_WithoutBarriers) {
  const Device device = open_spied(use_descriptors);
  const Buffer<int> a = device.empty<int>(64), b = device.empty<int>(64);
  spy().drops_barriers = true;
  device
      .record([&](Stream& stream) {
        stream.launch<add_one>(cover(64), a, b);
        stream.launch<add_one>(cover(64), b, a);
      })
      .replay();
  device.sync();
}

TEST(Sabotage, DISABLED_WithAnInvalidModule) {
  const Device device = open_spied();
  spy().damages_shaders = true;
  EXPECT_THROW(counted_up(device), Error);
}

}  // namespace
}  // namespace cubelet::vulkan
