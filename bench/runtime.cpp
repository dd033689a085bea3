// The runtime's costs, each beside what it is measured against. Exits with 1 if a target is missed.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cubelet/cubelet.hpp>
#include <filesystem>
#include <fstream>

using namespace cubelet;

namespace {

constexpr int count = 64;

void add(Array<int> x, Array<const int> y) {
  Index i = absolute_pos();
  if_ (i < x.size()) x[i] += y[i];
}

void gelu(Array<float> x, Comptime<int> variant) {
  Index i = absolute_pos();
  if_ (i < x.size()) x[i] = x[i] * (1 + erf(x[i] * 0.7071F)) / (2 + *variant);
}

void nothing() {}

template <class Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The least time per call of each. They take turns, so that both meet the same disturbances.
template <class First, class Second>
std::pair<double, double> race(const Device& device, int calls, First first, Second second) {
  const auto time = [&](auto work) {
    return seconds_of([&] {
             for (int call = 0; call < calls; ++call) work();
             device.sync();
           }) /
           calls;
  };
  std::pair least(1e9, 1e9);
  for (int round = 0; round < 30; ++round)
    least = {std::min(least.first, time(first)), std::min(least.second, time(second))};
  return least;
}

bool report(const char* what, std::pair<double, double> seconds, const char* against, double most) {
  const double ratio = seconds.first / seconds.second;
  fmt::print("{:28} {:10.3f} us   {:24} {:10.3f} us   ratio {:6.3f}, at most {:4}  {}\n", what, seconds.first * 1e6,
             against, seconds.second * 1e6, ratio, most, ratio <= most ? "met" : "MISSED");
  return ratio <= most;
}

/// The median time that a kernel takes to be ready, in a process of its own.
double seconds_until_ready() {
  const Device device = Device::best();
  const Buffer<float> x = device.zeros<float>(count);
  std::vector<double> times;
  for (int variant = 0; variant < 21; ++variant) {
    times.push_back(
        seconds_of([&] { device.compile([&](Stream& stream) { stream.launch<gelu>(cover(count), x, variant); }); }));
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

double run_child() {
  double seconds = 0;
  std::FILE* const child = popen(fmt::format("/proc/{}/exe ready", getpid()).c_str(), "r");
  if (child == nullptr || std::fscanf(child, "%lf", &seconds) != 1 || pclose(child) != 0) {
    throw std::runtime_error("the process that times the cache failed");
  }
  return seconds;
}

bool measure_cache() {
  const double cold = run_child(), warm = run_child();
  return report("kernel from the disk cache", {warm, cold}, "traced and compiled", 0.1);
}

bool measure_pool(const Device& device) {
  const auto plain = [] {
    void* volatile block = std::malloc(count * sizeof(int));
    std::free(block);
  };
  return report("pooled allocation and free",
                race(device, 20'000, [&] { device.empty<int>(count); }, plain), "malloc and free", 3);
}

bool measure_launches(const Device& device) {
  const Buffer<int> x = device.zeros<int>(count), y = device.zeros<int>(count);
  const Grid grid{.cubes = {1}, .units = {count}};
  const auto launch = [&] { device.launch<add>(grid, x, y); };
  Tunable<Buffer<int>, Buffer<int>> tuned("add");
  tuned.add("one cube", [&](Stream& stream, const Buffer<int>& to, const Buffer<int>& from) {
    stream.launch<add>(grid, to, from);
  });
  const bool tuned_is_cheap =
      report("tuned call", race(device, 10'000, [&] { tuned.run(device, x, y); }, launch), "direct launch", 1.3);

  const auto hundred = [&](const Stream& stream) {
    for (int i = 0; i < 100; ++i) stream.launch<add>(grid, x, y);
  };
  const Graph graph = device.record(hundred);
  const auto times = race(device, 100, [&] { graph.replay(); }, [&] { hundred(device.stream()); });
  const bool replay_wins = report("replay of 100 launches", times, "100 launches", 1);

  const auto empty = [&] { device.launch<nothing>(Grid{}); };
  const auto [alone, waited] = race(device, 2'000, empty, [&] { empty(), device.sync(); });
  fmt::print("{:28} {:10.3f} us   {:24} {:10.3f} us\n", "empty launch", alone * 1e6, "and its wait", waited * 1e6);
  return tuned_is_cheap && replay_wins;
}

std::int64_t resident_bytes() {
  std::int64_t size = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

bool measure_memory(const Device& device) {
  const Buffer<int> x = device.zeros<int>(count);
  const Stream streams[] = {device.stream(), device.create_stream()};
  const auto launch = [&](int times) {
    for (int i = 0; i < times; ++i)
      streams[i / 100 % 2].launch<add>(Grid{.units = {count}}, x, device.empty<int>(count));
    device.sync();
    return resident_bytes();
  };
  const std::int64_t before = launch(100'000), growth = launch(10'000'000) - before;
  const bool is_flat = growth < 1 << 20;
  fmt::print("{:28} {:10} bytes of growth, under 1 MiB  {}\n", "10^7 launches", growth, is_flat ? "met" : "MISSED");
  return is_flat;
}

}  // namespace

int main(int words, char** /*arguments*/) try {
  if (words > 1) {
    fmt::print("{}\n", seconds_until_ready());
    return 0;
  }
  const std::filesystem::path cache =
      std::filesystem::temp_directory_path() / fmt::format("cubelet-bench-{}", getpid());
  setenv("CUBELET_CACHE_DIR", cache.c_str(), 1);
  setenv("CUBELET_CACHE", "1", 1);
  const Device device = Device::best();
  fmt::print("{}: {}\n", device.name(), device.description());
  const bool met[] = {measure_cache(), measure_pool(device), measure_launches(device), measure_memory(device)};
  std::filesystem::remove_all(cache);
  return std::ranges::count(met, false) == 0 ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
