// The CPU runs other grids than it is given. Those must have no more units than the launch.
#ifdef CUBELET_HAS_CPU
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cubelet/cubelet.hpp>
#include <numeric>

namespace cubelet::cpu {
namespace {

TEST(CpuGrids, ADivisorFarBeyondTheGridDoesNotWidenIt) {
  const Device device = Device::open("cpu");
  const auto kernel = [](Array<int> out, Index size) { out[absolute_pos()] = I32(absolute_pos() % size); };
  const Buffer<int> out = device.zeros<int>(256);
  device.launch(kernel, Grid{.cubes = {4}, .units = {64}}, out, std::int64_t{1} << 50);
  std::vector<int> want(256);
  std::iota(want.begin(), want.end(), 0);
  EXPECT_EQ(out.download(), want);
}

TEST(CpuGrids, ALoopOverYMayHaveMoreRowsThanAnyGridOfItsCubes) {
  const Device device = Device::open("cpu");
  const auto kernel = [](Array<int> out, Index w, Index h) {
    for (Index y : range(absolute_pos_y(), h, cube_count_y() * cube_dim_y())) {
      for (Index x : range(absolute_pos_x(), w, cube_count_x() * cube_dim_x())) {
        if_ (y == h - 1) out[x] = I32(y >> 22);
      }
    }
  };
  const Buffer<int> out = device.zeros<int>(1);
  device.launch(kernel, Grid{.cubes = {1, 4}, .units = {512, 2}}, out, 1, 5'000'000);
  EXPECT_EQ(out.download()[0], 1);
}

TEST(CpuGrids, StackedCubesRunEachRowOfTheLaunchOnceAndNoOther) {
  constexpr int w = 128, most_rows = 12, depth = 20;
  const auto kernel = [](Array<const int> in, Array<int> out, Index n) {
    I32 sum = 0;
    for (Index k : range(n)) sum += in[k * w + absolute_pos_x()] * I32(cube_pos_y() + k);
    out[cube_pos_y() * w + absolute_pos_x()] += sum;
  };
  const Device device = Device::open("cpu");
  const Buffer<int> ones = device.upload(std::vector(depth * w, 1));
  for (const int rows : {1, 4, 5, 11}) {
    const Buffer<int> out = device.zeros<int>(most_rows * w);
    device.launch(kernel, Grid{.cubes = {2, rows}, .units = {w / 2}}, ones, out, depth);
    std::vector<int> want(most_rows * w);
    for (int i = 0; i < rows * w; ++i) want[i] = i / w * depth + depth * (depth - 1) / 2;
    EXPECT_EQ(out.download(), want) << rows;
  }
}

void add_inside(Array<const int> in, Array<int> out, Index w) {
  const Index x = absolute_pos_x(), i = absolute_pos_y() * w + x;
  const I32 value = in[i];
  if_ (x >= 1 && x < w - 1 && value > 0) out[i] += value;
}

TEST(CpuGrids, ARowThatStartsAtItsGuardLoadsNothingBeyondTheGrid) {
  constexpr int w = 64, h = 16;
  const std::size_t page = sysconf(_SC_PAGESIZE);
  auto* const pages = static_cast<std::byte*>(mmap(nullptr, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages, page, PROT_READ | PROT_WRITE), 0);
  int* const ones = reinterpret_cast<int*>(pages + page) - w * h;
  std::fill_n(ones, w * h, 1);
  const Device device = Device::open("cpu");
  for (const Mode mode : {Mode::checked, Mode::unchecked}) {
    const Buffer<int> out = device.zeros<int>(w * h);
    device.launch<add_inside>(Grid{.cubes = {2, 2}, .units = {32, 8}}, LaunchOptions{.mode = mode},
                              device.wrap(ones, {w * h}), out, w);
    const std::vector<int> sums = out.download();
    EXPECT_EQ(std::reduce(sums.begin(), sums.end()), (w - 2) * h);
  }
  munmap(pages, 2 * page);
}

}  // namespace
}  // namespace cubelet::cpu
#endif
