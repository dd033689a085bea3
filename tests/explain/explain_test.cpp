// Each remark of CUBELET_EXPLAIN, on a line that deserves it and beside one that does not.
#include <gtest/gtest.h>

#include <cubelet/cubelet.hpp>
#include <filesystem>
#include <regex>

#include "backends/cpu/driver.hpp"
#include "runtime/device_state.hpp"
#include "simulator.hpp"
#include "support/platform.hpp"

namespace cubelet {
namespace {

/// The kind of each remark, after its line's distance from the kernel's first.
using Kinds = std::vector<std::string>;
using Kernel = void (*)(Array<const float> x, Array<const int> at, Array<float> y, Index n);

Device explaining(std::unique_ptr<backend::Backend> backend, const std::string& cache = "", bool explains = true) {
  return detail::adopt_device("tested", std::move(backend),
                              {.cache = !cache.empty(), .cache_dir = cache, .explain = explains});
}
Device strong_gpu() { return explaining(simulated::make_backend(simulated::gpus().back(), 32)); }
Device weak_gpu() { return explaining(simulated::make_backend(simulated::barest(), 32)); }

template <Kernel Traced>
std::string printed(const Device& device, Dim3 units = 64) {
  testing::internal::CaptureStderr();
  device.launch<Traced>(Grid{.cubes = {1}, .units = units}, device.zeros<float>(4096), device.zeros<int>(4096),
                        device.zeros<float>(4096), 8);
  device.sync();
  return testing::internal::GetCapturedStderr();
}

Kinds kinds_in(const std::string& text, int first_line) {
  const std::regex remark(R"(\n  explain_test\.cpp:(\d+): ([a-z ]+):)");
  Kinds kinds;
  for (std::sregex_iterator found(text.begin(), text.end(), remark), end; found != end; ++found) {
    kinds.push_back(std::to_string(std::stoi((*found)[1]) - first_line) + ' ' + (*found)[2].str());
  }
  EXPECT_EQ(std::ssize(kinds) + 1, std::ranges::count(text, '\n')) << text;
  return kinds;
}

constexpr int strides_line = __LINE__ + 1;
void strides(Array<const float> x, Array<const int> at, Array<float> y, Index n) {
  F32 sum = x[absolute_pos()] + x[n] + x[absolute_pos() + n];
  sum += x[absolute_pos() * 32];
  sum += x[absolute_pos() * n];
  sum += x[at[absolute_pos()]];
  y[absolute_pos()] = sum;
  y[absolute_pos() * 32 + 1] = sum;
  y[at[absolute_pos()]] = sum;
}

TEST(Explain, OnAGpuStridesAreUncoalescedAndAddressesFromDataAreGathers) {
  const std::string text = printed<strides>(strong_gpu());
  EXPECT_EQ(kinds_in(text, strides_line),
            Kinds({"2 uncoalesced", "3 uncoalesced", "4 gather", "6 uncoalesced", "7 scatter"}));
  EXPECT_NE(text.find("32 units touch 32 sectors of 32 bytes, where 4 would do"), std::string::npos) << text;
}

constexpr int transposes_line = __LINE__ + 1;
void transposes(Array<const float> x, Array<const int> /*at*/, Array<float> y, Index n) {
  const Array<float> plain = shared<float>(32 * 32), padded = shared<float>(32 * 33), swizzled = shared<float>(32 * 32);
  const Index column = unit_pos_x(), row = unit_pos_y();
  const F32 value = x[row * n + column];
  plain[row * 32 + column] = padded[row * 33 + column] = swizzled[row * 32 + (column ^ row)] = value;
  sync_cube();
  F32 sum = padded[column * 33 + row] + swizzled[column * 32 + (column ^ row)] + plain[row];
  sum += plain[column * 32 + row];
  y[column * n + row] = sum;
}

TEST(Explain, OnAGpuAColumnOfAnUnpaddedTileIsABankConflict) {
  const std::string text = printed<transposes>(strong_gpu(), {32, 4});
  EXPECT_EQ(kinds_in(text, transposes_line), Kinds({"7 bank conflict", "8 uncoalesced"}));
  EXPECT_NE(text.find("takes 32 rounds, where 1 would do"), std::string::npos) << text;
}

void two_rows(Array<const float> x, Array<const int> /*at*/, Array<float> y, Index n) {
  y[unit_pos_y() * n + unit_pos_x()] = x[unit_pos_y() * n];
}

TEST(Explain, APlaneThatSpansTwoRowsIsCoalesced) {
  EXPECT_EQ(printed<two_rows>(strong_gpu(), {16, 16}), "Kernel \"two_rows\" on tested: no remarks.\n");
}

constexpr int loops_line = __LINE__ + 1;
void loops(Array<const float> x, Array<const int> at, Array<float> y, Index n) {
  F32 sum = x[at[0]];
  for (Index i : range(x.size())) sum += x[i];
  for (Index i : range(n)) sum += x[i + 3];
  for (Index i : range(at.size())) sum += x[at[i]];
  y[absolute_pos()] = sum;
}

TEST(Explain, OnlyACheckThatNoTestOfTheLaunchCanDropIsLeftInALoop) {
  EXPECT_EQ(kinds_in(printed<loops>(strong_gpu()), loops_line), Kinds({"4 bounds check"}));
}

constexpr int costly_line = __LINE__ + 1;
void costly(Array<const float> x, Array<const int> at, Array<float> y, Index /*n*/) {
  const Index i = unit_pos();
  const Array<std::uint8_t> bytes = shared<std::uint8_t>(64);
  bytes[i] = Var<std::uint8_t>(at[i]);
  sync_cube();
  const I64 wide = I64(at[i]) * I64(at[0]);
  const F32 fused = fma(x[i], x[0], x[1]);
  const F32 half(Var<f16>(x[i]) + Var<f16>(x[0]));
  atomic::add(y[0], F32(wide) + fused + half + F32(bytes[63 - i]));
}

TEST(Explain, WhatIsEmulatedDependsOnTheDevice) {
  const std::string text = printed<costly>(weak_gpu());
  EXPECT_EQ(kinds_in(text, costly_line), Kinds({"3 emulated", "5 emulated", "6 emulated", "7 emulated", "8 emulated"}));
  EXPECT_NE(text.find("emulated: 64-bit integers, by pairs of 32-bit integers."), std::string::npos) << text;
  EXPECT_EQ(kinds_in(printed<costly>(strong_gpu()), costly_line), Kinds());
}

constexpr int waits_line = __LINE__ + 1;
template <bool Apart>
void waits(Array<const float> x, Array<const int> /*at*/, Array<float> y, Index /*n*/) {
  const Array<float> tile = shared<float>(64);
  const Barrier loaded(1);
  if_ (unit_pos() == 0) {
    loaded.arrive_and_expect(256);
    load_async(tile, x.slice(0, 64), loaded);
  }
  if_ (plane_pos() >= (Apart ? 1 : 0)) {
    loaded.wait(0);
    y[unit_pos()] = tile[unit_pos()];
  }
}

TEST(Explain, CopiesWithoutAnEngineAndPlanesThatWaitApartAreEmulated) {
  EXPECT_EQ(kinds_in(printed<waits<false>>(weak_gpu()), waits_line), Kinds({"6 emulated"}));
  EXPECT_EQ(kinds_in(printed<waits<true>>(weak_gpu()), waits_line), Kinds({"6 emulated", "9 emulated"}));
}

TEST(Explain, NothingIsPrintedUnlessItIsAskedFor) {
  EXPECT_EQ(printed<strides>(explaining(simulated::make_backend(simulated::barest(), 32), "", false)), "");
}

/// Only with a GPU back end as the best device, and CUBELET_EXPLAIN=1.
TEST(DISABLED_OnAGpuBackEnd, TheSettingListsStridesGathersConflictsAndChecks) {
  const Device device = Device::best();
  const std::string text = printed<strides>(device);
  EXPECT_TRUE(text.starts_with("Kernel \"strides\" on " + device.name())) << text;
  EXPECT_EQ(kinds_in(text, strides_line),
            Kinds({"2 uncoalesced", "3 uncoalesced", "4 gather", "6 uncoalesced", "7 scatter"}));
  EXPECT_EQ(kinds_in(printed<transposes>(device, {32, 4}), transposes_line),
            Kinds({"7 bank conflict", "8 uncoalesced"}));
  EXPECT_EQ(kinds_in(printed<loops>(device), loops_line), Kinds({"4 bounds check"}));
}

#ifdef CUBELET_HAS_CPU
TEST(Explain, OnTheCpuItListsTheAccessesThatTheEmitterMakesOneByOne) {
  const Device cpu = explaining(cpu::open(0, {}));
  EXPECT_EQ(kinds_in(printed<strides>(cpu), strides_line),
            Kinds({"2 gather", "3 gather", "4 gather", "6 scatter", "7 scatter"}));
  EXPECT_EQ(kinds_in(printed<loops>(cpu), loops_line), Kinds({"4 bounds check"}));
  EXPECT_EQ(kinds_in(printed<costly>(cpu), costly_line), Kinds({"7 emulated"}));
}

constexpr int ragged_line = __LINE__ + 1;
void ragged(Array<const float> x, Array<const int> at, Array<float> y, Index /*n*/) {
  for (Index k : range(Index(at[0]), Index(at[1]))) y[absolute_pos()] += x[k];
}

TEST(Explain, TheCpuChecksBoundsFromMemoryBeforeTheirLoop) {
  EXPECT_EQ(kinds_in(printed<ragged>(strong_gpu()), ragged_line), Kinds({"1 bounds check"}));
  EXPECT_EQ(kinds_in(printed<ragged>(explaining(cpu::open(0, {}))), ragged_line), Kinds());
}

TEST(Explain, AKernelFromTheDiskCacheIsExplainedAgainButOncePerDevice) {
  const std::string folder = testing::TempDir() + "cubelet-explain-" + std::to_string(platform::process_id());
  const Device first = explaining(cpu::open(0, {}), folder), second = explaining(cpu::open(0, {}), folder);
  const std::string text = printed<strides>(first);
  EXPECT_EQ(printed<strides>(second), text);
  EXPECT_EQ(second.stats().compilations, 0);
  EXPECT_EQ(kinds_in(text, strides_line).size(), 5U);
  EXPECT_EQ(printed<strides>(second, 128), "");
  std::filesystem::remove_all(folder);
}
#endif

}  // namespace
}  // namespace cubelet
