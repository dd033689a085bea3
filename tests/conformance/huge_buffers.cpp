// Buffers beyond the caches, and beyond what 32 bits can number.
#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "suite.hpp"

namespace cubelet::suite {
namespace {

class HugeBuffers : public testing::Test {
  void SetUp() override {
    const std::string name = device().name();
    if (name == "reference" || name == "check" || std::getenv("CUBELET_TEST_SLOW_DEVICE") != nullptr) {
      GTEST_SKIP() << "this device would be too slow";
    }
  }
};

/// What this process can still take, by the system's count and by its control group's.
std::int64_t available_memory() {
  std::int64_t available = 0, limit = 0, used = 0;
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    if (word == "MemAvailable:" && info >> available) available *= 1024;
  }
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> limit && std::ifstream("/sys/fs/cgroup/memory.current") >> used) {
    return std::min(available, limit - used);
  }
  return available;
}

TEST_F(HugeBuffers, AResultTooLargeForACacheIsWholeWhereverItStarts) {
  constexpr int n = (1 << 23) + 37;
  for (const int first : {0, 1, 8}) {
    const Buffer<int> x = filled({n + 9});
    device().launch([](Array<int> part) { part[absolute_pos()] = I32(absolute_pos()); }, cover(n),
                    x.sliced(0, first, first + n));
    EXPECT_TRUE(x.download() == table(n + 9, [&](int i) { return i >= first && i < first + n ? i - first : -1; }))
        << first;
  }
}

TEST_F(HugeBuffers, TheLastOfOverThreeThousandMillionElementsIsWritten) {
  constexpr std::int64_t n = 3'270'000'000;
  if (available_memory() < n + n / 4) GTEST_SKIP() << "only " << available_memory() << " bytes of memory are free";
  Buffer<std::uint8_t> x;
  try {
    x = device().empty<std::uint8_t>(n);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
    GTEST_SKIP() << error.what();
  }
  device().launch(
      [](Array<std::uint8_t> all) {
        all[absolute_pos()] = Var<std::uint8_t>(absolute_pos() >> 28) + Var<std::uint8_t>(absolute_pos());
      },
      cover(n), x);
  for (const std::int64_t first : {std::int64_t{0}, (std::int64_t{1} << 31) - 50, n - 100}) {
    EXPECT_TRUE(holds(x.sliced(0, first, first + 100),
                      table<std::uint8_t>(100, [&](int i) { return ((first + i) >> 28) + first + i; })));
  }
  x = {};
  device().trim();
}

}  // namespace
}  // namespace cubelet::suite
