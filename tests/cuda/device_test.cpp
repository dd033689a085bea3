// What is special to the cuda device. `Cuda.*` runs on any GPU, and `Shim.*` needs the fake driver's settings.
#include <gtest/gtest.h>

#include <algorithm>
#include <cubelet/cubelet.hpp>
#include <numeric>

namespace cubelet {
namespace {

Device gpu() { return Device::open("cuda"); }

std::vector<int> counting(int count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

template <class Action>
std::string error_of(ErrorKind kind, Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.kind() == kind ? error.what() : "";
  }
  return "";
}
#define EXPECT_ERROR(kind, words, ...) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, error_of(ErrorKind::kind, [&] { __VA_ARGS__; }))

void shifted(Array<const int> x, Array<int> y, Index shift) { y[absolute_pos()] = x[absolute_pos() + shift] + 1; }

TEST(Cuda, ALaunchKeepsItsChecksJustWhenItNeedsThem) {
  const Buffer<int> x = gpu().upload(counting(8)), y = gpu().zeros<int>(4);
  const Grid four{.cubes = {2}, .units = {2}};
  const auto variants = [] { return gpu().stats().compilations + gpu().stats().cache_hits; };
  const std::int64_t before = variants();
  for (const int shift : {4, 5, 0, -1}) {
    gpu().launch<shifted>(four, x, y, shift);
    EXPECT_EQ(variants() - before, shift == 4 ? 1 : 2);
    std::vector<int> want(4);
    for (int i = 0; i < 4; ++i) want[i] = i + shift >= 0 && i + shift < 8 ? i + shift + 1 : 1;
    EXPECT_EQ(y.download(), want) << shift;
  }
}

TEST(Cuda, AGraphChangesVariantWithItsScalars) {
  const Buffer<int> x = gpu().upload(counting(4)), y = gpu().zeros<int>(4), z = gpu().zeros<int>(4);
  Graph graph = gpu().record([&](Stream& stream) {
    stream.launch<shifted>(Grid{.cubes = {2}, .units = {2}}, x, y, 0);
    stream.launch<shifted>(Grid{.cubes = {2}, .units = {2}}, y, z, 0);
  });
  graph.replay();
  graph.set_scalar(1, 0, 2);
  EXPECT_EQ(z.download(), (std::vector{2, 3, 4, 5}));
  graph.replay();
  EXPECT_EQ(z.download(), (std::vector{4, 5, 1, 1}));
}

void number_cubes(Array<int> x) { x[cube_pos()] = I32(cube_pos() + cube_count()); }

TEST(Cuda, AGridBeyondTheHardwareRunsInPieces) {
  for (const Dim3 cubes : {Dim3{2, 65'537}, Dim3{1, 2, 65'536}}) {
    const int count = static_cast<int>(cubes.product());
    const Buffer<int> x = gpu().zeros<int>(count);
    gpu().launch<number_cubes>(Grid{.cubes = cubes}, x);
    std::vector<int> want = counting(2 * count);
    EXPECT_TRUE(std::ranges::equal(x.download(), std::span(want).subspan(count)));
  }
}

void reverse(Array<int> x) {
  Array<int> staged = shared<int>(16'000);
  for (Index i : range(unit_pos(), x.size(), cube_dim())) staged[i] = x[i];
  sync_cube();
  for (Index i : range(unit_pos(), x.size(), cube_dim())) x[i] = staged[x.size() - 1 - i];
}

TEST(Cuda, AKernelGetsMoreThan48KiBOfSharedMemory) {
  std::vector<int> values = counting(16'000);
  const Buffer<int> x = gpu().upload(values);
  gpu().launch<reverse>(Grid{.cubes = {1}, .units = {64}}, x);
  std::ranges::reverse(values);
  EXPECT_EQ(x.download(), values);
}

TEST(Cuda, CopiesOutliveTheirStagingBlocks) {
  std::vector<Buffer<int>> small;
  for (int i = 0; i < 200; ++i) small.push_back(gpu().upload(std::vector{i}));
  const std::vector<int> large = counting(12'000'001);
  EXPECT_TRUE(gpu().upload(large).download() == large);
  for (int i = 0; i < 200; ++i) ASSERT_EQ(small[i].download()[0], i);
}

/// Not what the PTX computes, so that the result shows which ran.
U32 marked(U32 a, U32 b, U32 c) { return a + b + c + 1000; }

void differences(Array<unsigned> x) {
  x[3] = ptx<marked>("sad.u32 %0, %1, %2, %3;", x[0], x[1], x[2]);
  x[4] = ptx<marked>("sad.u32 %0, %3, %2, %1;", x[0], x[1], x[2]);
  x[5] = ptx<marked>({"sad.u32 %0, %1, %2, %3;", 9999}, x[0], x[1], x[2]);
}

TEST(Cuda, InlinePtxRunsThereAndItsFallbackElsewhere) {
  const auto on = [](const Device& device) {
    const Buffer<unsigned> x = device.upload(std::vector{3U, 10U, 100U, 0U, 0U, 0U});
    device.launch<differences>(Grid{}, x);
    return x.sliced(0, 3, 6).download();
  };
  EXPECT_EQ(on(gpu()), (std::vector{107U, 93U, 1113U}));
  for (const std::string& name : Device::available()) {
    if (name.starts_with("cuda")) continue;
    EXPECT_EQ(on(Device::open(name)), std::vector(3, 1113U)) << name;
  }
}

void with_text(Array<unsigned> x, Comptime<std::string> text) { x[0] = ptx<marked>(*text, x[0], x[0], x[0]); }

TEST(Cuda, WrongPtxIsAnErrorAndTheDeviceGoesOn) {
  const Buffer<unsigned> x = gpu().upload(std::vector{5U});
  const auto run = [&](const std::string& text) { gpu().launch<with_text>(Grid{}, x, text); };
  EXPECT_ERROR(kernel, "its last operand is %3", run("sad.u32 %0, %1, %2, %4;"));
  EXPECT_ERROR(kernel, "%%laneid", run("mov.u32 %0, %laneid;"));
  EXPECT_ERROR(kernel, "never writes", run("trap;"));
  EXPECT_ERROR(kernel, "If the kernel has inline PTX", run("nonsense.u32 %0, %1;"));
  EXPECT_EQ(x.download()[0], 5U);
}

TEST(Cuda, HostMemoryCannotBeWrapped) {
  int on_host[4] = {};
  EXPECT_THROW(gpu().wrap(on_host, 4), Error);
}

/// Runs `action` in a new process, whose driver has this setting, and expects an error with `words` from it.
#define EXPECT_ERROR_WITH(name, value, words, ...)                                    \
  GTEST_FLAG_SET(death_test_style, "threadsafe");                                     \
  EXPECT_EXIT(                                                                        \
      {                                                                               \
        setenv(name, value, 1);                                                       \
        std::fputs(error_of(ErrorKind::device, [] { __VA_ARGS__; }).c_str(), stderr); \
        std::_Exit(0);                                                                \
      },                                                                              \
      testing::ExitedWithCode(0), words)

TEST(Shim, AnUnusableMachineSaysWhatToDo) {
  EXPECT_ERROR_WITH("CUBELET_SHIM_DRIVER", "11080", "CUDA 11.8, which is too old. Update", gpu());
  EXPECT_ERROR_WITH("CUBELET_SHIM_GPUS", "", "finds no GPU.*CUDA_VISIBLE_DEVICES", gpu());
  EXPECT_ERROR_WITH("CUBELET_SHIM_GPUS", "70", "is sm_70, and Cubelet needs sm_75", gpu());
}

void overflow_shared(Array<int> x) {
  Array<int> tile = shared<int>(4);
  tile[x[0]] = 1;
  sync_cube();
  x[2] = tile[x[1]];
}

TEST(Shim, ALostContextSaysToRestart) {
  EXPECT_ERROR_WITH("CUBELET_SHIM_GPUS", "90", "context is lost.*restart", {
    const Buffer<int> x = gpu().upload(std::vector{5, 0, 0});
    gpu().launch<overflow_shared>(Grid{.units = {2}}, LaunchOptions{.mode = Mode::unchecked}, x);
    gpu().sync();
  });
}

TEST(Shim, RunningOutOfMemoryLeavesTheDeviceUsable) {
  const Buffer<char> most = gpu().empty<char>(std::int64_t{3} << 29);
  EXPECT_ERROR(out_of_memory, "bytes", gpu().empty<char>(1 << 30));
  EXPECT_EQ(gpu().upload(counting(3)).download(), counting(3));
}

/// The test's GPUs are sm_90, sm_75, and sm_130, which is newer than NVRTC.
TEST(Shim, SeveralGpusWorkInTurnOnOneThread) {
  Buffer<int> x = gpu().upload(counting(4));
  for (const char* name : {"cuda:1", "cuda:2", "cuda:0"}) {
    const Device next = Device::open(name);
    const Buffer<int> copied = next.empty<int>(4);
    next.stream().copy(x, copied);
    x = next.empty<int>(4);
    next.launch<shifted>(Grid{.units = {4}}, copied, x, 0);
  }
  EXPECT_EQ(x.download(), (std::vector{3, 4, 5, 6}));
  EXPECT_EQ(Device::open("cuda:1").properties().max_shared_memory, 64 * 1024);
}

}  // namespace
}  // namespace cubelet
