// The runtime on a back end that the test controls.
#include "runtime/host/backend.hpp"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <random>
#include <thread>

#include "common.hpp"
#include "interpreter/interpreter.hpp"
#include "runtime/device_state.hpp"

namespace cubelet::test {
namespace {

/// Interprets kernels, but for those whose names say otherwise. It has none of the optional capabilities.
class FakeBackend final : public host::Backend {
 public:
  FakeBackend() : Backend({}, 4) {
    capabilities_.target = "fake";
    capabilities_.host_memory = false;
    capabilities_.indirect_grids = false;
  }

  std::string compile(const ir::Kernel& kernel) override {
    if (kernel.settings.name == "uncompilable") throw Error(ErrorKind::unsupported, "not on this device");
    return std::to_string(generation);
  }
  std::unique_ptr<backend::Module> load(const std::string& binary, const ir::Kernel& kernel) override {
    if (binary != std::to_string(generation)) throw Error(ErrorKind::device, "stale code");
    loaded.push_back(kernel);
    return std::make_unique<Module>(*this, kernel);
  }
  backend::Address allocate(std::size_t bytes) override {
    if (bytes > room) return nullptr;
    room -= bytes;
    return Backend::allocate(bytes);
  }
  void release(backend::Address address, std::size_t bytes) noexcept override {
    room += bytes;
    Backend::release(address, bytes);
  }

  int generation = 0;
  std::size_t room = 1 << 20;
  std::vector<ir::Kernel> loaded;
  std::atomic<bool> gate_is_open = false;
  std::vector<std::atomic<int>> runs = std::vector<std::atomic<int>>(100'000);
  std::atomic<int> inside = 0;
  std::atomic<std::thread::id> last_thread;

 private:
  class Module final : public host::Module {
   public:
    Module(FakeBackend& backend, ir::Kernel kernel) : backend_(backend), kernel_(std::move(kernel)) {
      divisible = kernel_.settings.name == "count" || kernel_.settings.name == "meet";
      items.cost = kernel_.settings.name == "count" ? 100 : -1;
    }
    void run(const backend::Launch& launch, std::int64_t begin, std::int64_t end, void* /*scratch*/,
             backend::ReportSink& /*sink*/) const override {
      backend_.last_thread = std::this_thread::get_id();
      const std::string& name = kernel_.settings.name;
      if (name == "gated") backend_.gate_is_open.wait(false);
      if (name == "meet") {
        for (++backend_.inside; backend_.inside < host::thread_count();) std::this_thread::yield();
      } else if (name == "count") {
        for (std::int64_t cube = begin; cube < end; ++cube) ++backend_.runs[cube];
      } else {
        interpreter::interpret(kernel_, launch.buffers, launch.info.data(), launch.cube_count, {});
      }
    }

   private:
    FakeBackend& backend_;
    ir::Kernel kernel_;
  };
};

class OnAFakeBackend : public testing::Test {
 protected:
  static Device make_device(FakeBackend*& made, const Config& settings) {
    auto backend = std::make_unique<FakeBackend>();
    made = backend.get();
    return detail::adopt_device("fake", std::move(backend), settings);
  }
  void open_gate() {
    fake->gate_is_open = true;
    fake->gate_is_open.notify_all();
  }
  void TearDown() override { open_gate(); }

  FakeBackend* fake = nullptr;
  const Device device = make_device(fake, {.cache = false});
};

void nothing() {}

TEST_F(OnAFakeBackend, ALaunchReturnsAtOnceAndOtherStreamsGoOn) {
  const Stream blocked = device.create_stream(), free = device.create_stream();
  const Buffer<int> input = device.upload(Ints{5}), x = device.zeros<int>(1), y = device.zeros<int>(1);
  blocked.launch<add_to>(one_unit, LaunchOptions{.name = "gated"}, x, input);
  blocked.write(x, {20});
  const Event event = blocked.event();
  free.launch<add_to>(one_unit, y, input);  // Two readers of one buffer do not wait for each other.
  EXPECT_EQ(y.download(), Ints{5});

  free.launch<add_to>(one_unit, y, x);
  EXPECT_FALSE(event.is_done() || free.event().is_done());
  open_gate();
  EXPECT_EQ(y.download(), Ints{25});
}

TEST_F(OnAFakeBackend, ASmallLaunchRunsOnTheCallerUnlessItsStreamIsBusy) {
  device.launch<nothing>(Grid{.cubes = {3}}, LaunchOptions{.name = "count"});
  EXPECT_EQ(fake->runs[2], 1);
  EXPECT_EQ(fake->last_thread, std::this_thread::get_id());
  device.launch<nothing>(one_unit, LaunchOptions{.name = "gated"});
  device.launch<nothing>(Grid{.cubes = {3}}, LaunchOptions{.name = "count"});
  EXPECT_EQ(fake->runs[2], 1);
  open_gate();
  device.sync();
  EXPECT_EQ(fake->runs[2], 2);
}

TEST_F(OnAFakeBackend, ALargeLaunchIsSharedByAllThreadsAndEachCubeRunsOnce) {
  device.launch<nothing>(Grid{.cubes = {host::thread_count()}}, LaunchOptions{.name = "meet"});
  for (int i = 0; i < 20; ++i) device.launch<nothing>(Grid{.cubes = {100, 10, 100}}, LaunchOptions{.name = "count"});
  device.sync();
  EXPECT_EQ(fake->inside, host::thread_count());
  EXPECT_EQ(std::count(fake->runs.begin(), fake->runs.end(), 20), 100'000);
}

TEST_F(OnAFakeBackend, TheKernelIsToldOfAlignmentOverlapAndUnitStride) {
  const Buffer<int> x = device.zeros<int>(64), y = device.zeros<int>(64);
  const auto kernel = [](Array<const Vec<int>>, Array<const Vec<int>>, Array<int>, Tensor<int> t) {
    t(0, 0) = t(1, 1);
  };
  device.launch(kernel, one_unit, x.vectorized(8), x.sliced(0, 2, 6).vectorized(4), y,
                y.reshaped({8, 8}).permuted({1, 0}));
  const ir::Kernel& loaded = fake->loaded.back();
  Ints alignments, groups;
  for (const ir::Memory& memory : loaded.memories) {
    alignments.push_back(memory.alignment);
    groups.push_back(memory.overlap_group);
  }
  EXPECT_EQ(alignments, (Ints{16, 8, 4, 4}));
  EXPECT_EQ(groups, (Ints{0, 1, 2, 2}));
  EXPECT_FALSE(
      ir::contains(loaded, [](const ir::Inst& inst) { return inst.op == ir::Op::stride && inst.immediate % 8 == 0; }));
}

TEST_F(OnAFakeBackend, MemoryThatTheHostCannotReadAndIndirectGridsStillWork) {
  const Buffer<int> x = device.upload(counting(6), {2, 3});
  const Buffer<std::uint32_t> counts = device.upload(std::vector<std::uint32_t>{2, 1, 1});
  const auto work = [&](const Stream& stream) { stream.launch<step>(IndirectGrid{counts}, x, 1, 10); };
  work(device.stream());
  const Graph graph = device.record(work);
  counts.write({4, 1, 1});
  graph.replay();
  EXPECT_EQ(x.permuted({1, 0}).download(), (Ints{20, 13, 21, 4, 12, 5}));
}

TEST_F(OnAFakeBackend, ThePoolGivesBackIdleBlocksWhenTheDriverHasNoRoom) {
  device.empty<char>(600'000);
  EXPECT_EQ(device.zeros<char>(1 << 20).download(), std::vector<char>(1 << 20));
  EXPECT_ERROR(device.empty<char>(1 << 21), out_of_memory, "2097152 bytes");
  EXPECT_EQ(fake->room, 1U << 20);
  EXPECT_EQ(device.stats().bytes_reserved, 0);
}

TEST_F(OnAFakeBackend, AFailedCompilationIsThrownEachTimeAndHarmsNothing) {
  const auto work = [](const Stream& stream) {
    stream.launch<nothing>(one_unit, LaunchOptions{.name = "uncompilable"});
  };
  EXPECT_ERROR(work(device.stream()), unsupported, "not on this device");
  EXPECT_ERROR(device.compile(work), unsupported, "not on this device");
  EXPECT_EQ(device.upload(Ints{1}).download(), Ints{1});
}

TEST_F(OnAFakeBackend, StoredCodeThatTheDriverRefusesIsCompiledAgain) {
  const Config settings{.cache_dir = testing::TempDir() + "cubelet-" + std::to_string(std::random_device()())};
  const auto compilations_in = [&](int generation) {
    FakeBackend* backend = nullptr;
    const Device fresh = make_device(backend, settings);
    backend->generation = generation;
    fresh.launch<nothing>(one_unit);
    return fresh.stats().compilations;
  };
  EXPECT_EQ((std::vector{compilations_in(1), compilations_in(1), compilations_in(2), compilations_in(2)}),
            (std::vector<std::int64_t>{1, 0, 1, 0}));
  std::filesystem::remove_all(settings.cache_dir);
}

}  // namespace
}  // namespace cubelet::test
