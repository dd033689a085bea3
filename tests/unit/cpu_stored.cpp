// What the cache and an export keep of the CPU's kernels.
#ifdef CUBELET_HAS_CPU
#include <gtest/gtest.h>

#include <algorithm>
#include <cubelet/cubelet.hpp>
#include <filesystem>
#include <random>

#include "backends/cpu/driver.hpp"
#include "backends/cpu/stored.hpp"
#include "ir/info_layout.hpp"
#include "runtime/device_state.hpp"
#include "runtime/host/task.hpp"
#include "traced.hpp"

namespace cubelet::cpu {
namespace {

constexpr Grid image = {.cubes = {1, 2}, .units = {32, 2}};

/// It has both a launch test and a tally.
void count_rows(Array<const int> in, Array<int> sums, Index w) {
  const Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x < w && y < sums.size()) atomic::add(sums[y], in[y * w + x]);
}

TEST(StoredKernels, ASecondRunFindsBothVariants) {
  const Config settings{.cache_dir = testing::TempDir() + "cubelet-" + std::to_string(std::random_device()())};
  const auto compilations_for = [&](std::initializer_list<int> widths) {
    const Device device = detail::adopt_device("cpu", open(0, {}), settings);
    const Buffer<int> in = device.upload(std::vector(100, 1)).sliced(0, 0, 40);
    for (const int w : widths) {
      const Buffer<int> sums = device.zeros<int>(4);
      device.launch<count_rows>(image, in, sums, w);
      EXPECT_EQ(sums.download(), (std::vector{w, w, w, 40 - 3 * w}));
    }
    return device.stats().compilations;
  };
  EXPECT_EQ(compilations_for({10}), 1);
  EXPECT_EQ(compilations_for({10, 11}), 1);
  EXPECT_EQ(compilations_for({11, 10}), 0);
  std::filesystem::remove_all(settings.cache_dir);
}

void repeat_row(Array<const int> row, Array<int> out, Index n, Index w) {
  const Index i = absolute_pos();
  if_ (i < n) out[i] = row[i % w];
}

TEST(StoredKernels, ASecondRunFindsEachVariantOfAFlatGrid) {
  const Config settings{.cache_dir = testing::TempDir() + "cubelet-" + std::to_string(std::random_device()())};
  const auto compilations_for = [&](std::initializer_list<int> widths) {
    const Device device = detail::adopt_device("cpu", open(0, {}), settings);
    const Buffer<int> row = device.upload(std::vector(20, 1));
    for (const int w : widths) {
      const Buffer<int> out = device.zeros<int>(120);
      device.launch<repeat_row>(Grid{.cubes = {2}, .units = {64}}, row, out, 120, w);
      EXPECT_EQ(std::ranges::count(out.download(), 1), 120 / w * std::min(w, 20)) << w;
    }
    return device.stats().compilations;
  };
  // Rows that fit the array, rows that need its checks, and rows that are too short.
  EXPECT_EQ(compilations_for({20, 15}), 1);
  EXPECT_EQ(compilations_for({30}), 1);
  EXPECT_EQ(compilations_for({3}), 1);
  EXPECT_EQ(compilations_for({3, 40, 12}), 0);
  std::filesystem::remove_all(settings.cache_dir);
}

template <auto Kernel>
ir::Kernel traced(Dim3 units) {
  const KernelSettings settings{.cube_dim = units, .device = {.plane_dim = host_target().plane_dim()}};
  return passes::traced_apart(settings, [&](KernelBuilder& builder) {
    const Array<const int> in = builder.array<const int>("in");
    const Array<int> sums = builder.array<int>("sums");
    Kernel(in, sums, builder.scalar<index_t>("w"));
  });
}

void sum_columns(Array<const int> in, Array<int> sums, Index rows) {
  for (Index row : range(rows)) sums[absolute_pos()] += in[row * sums.size() + absolute_pos()];
}

TEST(StoredKernels, AnExportedEntryCountsWholeCubes) {
  for (const int units : {24, 256}) {
    const ir::Kernel kernel = traced<sum_columns>(units);
    const Object object = compile(kernel, host_target(), exported);
    const int n = 4 * units, rows = 3;
    std::vector in(rows * n, 1), sums(n, 0);
    const ir::InfoLayout layout(kernel);
    std::vector<int> info(layout.size() / sizeof(int));
    const auto at = [&](ir::Op op, std::uint64_t which) { return layout.offset_of({op, {}, {}, which}) / sizeof(int); };
    info[at(ir::Op::length, 0)] = rows * n;
    info[at(ir::Op::length, 1)] = n;
    info[at(ir::Op::scalar, 0)] = rows;
    void* const buffers[] = {in.data(), sums.data()};
    const LaunchData launch{buffers, info.data(), {4, 1, 1}, nullptr, nullptr};
    host::Scratch scratch;
    LoadedObject(object).entry()(&launch, 1, 3, 0, 0, scratch.at_least(object.scratch_bytes));
    for (int i = 0; i < n; ++i) ASSERT_EQ(sums[i], i >= units && i < 3 * units ? rows : 0) << i << " of " << n;
  }
}

TEST(StoredKernels, AnEdgeThatLacksASymbolDoesNotLoad) {
  const auto compile_as = [](const char* name) {
    ir::Kernel kernel = traced<sum_columns>(256);
    kernel.settings.name = name;
    return compile(kernel, host_target(), exported);
  };
  // The entry of the second stands in for the first's edge, and its own edge is nowhere.
  Object object = compile_as("k");
  const std::string entry(files_of(object).front());
  std::string edge(files_of(compile_as("k_edge")).front());
  for (std::size_t at = 0; (at = edge.find("k_edge", at)) != std::string::npos;) edge[++at] = '.';
  object.bytes.clear();
  for (const std::string& file : {entry, edge}) {
    const std::uint64_t size = file.size();
    object.bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(file);
  }
  EXPECT_THROW(LoadedObject{object}, Error);
}

TEST(StoredKernels, ATestOrATallyThatDoesNotFitIsRefused) {
  const Target target = host_target();
  const ir::Kernel kernel = traced<count_rows>(image.units);
  const Object object = compile(kernel, target, usual_launch);
  ASSERT_TRUE(object.conditions.in_range.has_value());
  ASSERT_EQ(object.tallies.size(), 1);
  const std::string bytes = to_bytes(object);
  EXPECT_EQ(to_bytes(from_bytes(bytes, kernel)), bytes);
  for (std::size_t size = 0; size <= bytes.size() - object.bytes.size(); size += 7)
    EXPECT_THROW(from_bytes(bytes.substr(0, size), kernel), Error) << size;

  for (const passes::Tally& wrong : {passes::Tally{.binding = 2}, passes::Tally{.binding = 1, .elem = Elem::i64}}) {
    Object damaged = object;
    damaged.tallies = {wrong};
    EXPECT_THROW(from_bytes(to_bytes(damaged), kernel), Error);
  }
}

}  // namespace
}  // namespace cubelet::cpu
#endif
