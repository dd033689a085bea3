// A user's program, for the tests that need whole processes. Its first argument says what it does.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cubelet/cubelet.hpp>
#include <thread>

using namespace cubelet;

namespace {

constexpr Grid one_unit{.cubes = {1}, .units = {1}};

thread_local std::int64_t allocations = 0;

void add_known(Array<int> x, Comptime<int> term) { x[absolute_pos()] += *term; }

void count_up(Array<int> x, I32 rounds) {
  for (Index round : range(Index(rounds))) x[round % 2] += 1;
  print("counted to {}", x[0] + x[1]);
  assert_(x[0] < 0, "nobody waited");
}

/// Reads one past the end, so it needs the variant that has its bounds checks.
void shift_image(Array<const int> in, Array<int> out, Index width, Index height) {
  const Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x < width && y < height) out[y * width + x] = in[y * width + x + 1];
}

/// Runs the kernels that add `first` up to `last`, and one that is tuned.
int kernels(int first, int last) {
  const Device device = Device::best();
  const Buffer<int> x = device.zeros<int>(100);
  int want = 0;
  for (int term = first; term < last; ++term) {
    device.launch<add_known>(cover(100), x, term);
    device.launch<add_known>(cover(100), x, term);
    want += 2 * term;
  }
  Tunable<Buffer<int>> tuned("subtract");
  tuned.add_grid("cubes", {{"units", {10, 50}}}, [](Stream& stream, const TuneParameters& point, const Buffer<int>& y) {
    stream.launch<add_known>(Grid{.cubes = {100 / point["units"]}, .units = {point["units"]}},
                             LaunchOptions{.name = "tuned"}, y, -1);
  });
  tuned.run(device, x);
  if (x.download() != std::vector<int>(100, want - 1)) return 1;
  std::printf("compilations %d tunings %d\n", static_cast<int>(device.stats().compilations),
              static_cast<int>(device.stats().tunings));
  return 0;
}

int exit_with_work_in_flight() {
  const Device device = Device::best();
  static const Buffer<int> x = device.zeros<int>(2);
  device.create_stream().launch<count_up>(one_unit, x, 100'000);
  return 0;
}

int go_on_in_a_forked_child() {
  if (kernels(0, 2) != 0) return 1;
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    const Buffer<int> x = Device::best().zeros<int>(1 << 20);
    const Event zeroed = Device::best().stream().event();
    while (!zeroed.is_done()) std::this_thread::yield();
    return kernels(0, 4);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0 ? 0 : 1;
}

int tune_slowly() {
  Tunable<int> tuned("dawdling");
  tuned.add("sleeps", [](Stream&, int) { std::this_thread::sleep_for(std::chrono::milliseconds(1100)); });
  tuned.run(Device::best(), 1);
  return 0;
}

/// With no time to spare, a candidate is timed once.
int tune_a_second_variant() {
  const Device device = Device::best();
  const Buffer<int> in = device.zeros<int>(240), out = device.zeros<int>(240);
  Tunable<> tuned("variant", {.seconds = 0});
  tuned.add("only", [&](Stream& stream) { stream.launch<shift_image>(cover(40, 6), in, out, 40, 6); });
  return tuned.choice(device) == "only" ? 0 : 1;
}

int count_warm_allocations() {
  const Device device = Device::best();
  const auto kernel = [](Tensor<int> x, I32 term, Index at) { x(at, 0) += term; };
  const auto round = [&] {
    const Buffer<int> x = device.empty<int>({4, 4});
    device.launch(kernel, one_unit, x.permuted({1, 0}), 1U, 2);
  };
  round();
  device.sync();
  const std::int64_t cold = std::exchange(allocations, 0);
  for (int i = 0; i < 100; ++i) round();  // Too few to fill a queue, and so to make this thread run one.
  std::printf("%s %d\n", cold > 0 ? "counted" : "blind", static_cast<int>(allocations));
  return 0;
}

int print_settings(bool override_in_code) {
  if (override_in_code) {
    Config settings = config();
    settings.plane_dim = 64;
    configure(settings);
  }
  std::printf("%s %d\n", Device::best().name().c_str(), Device::best().properties().plane_dim);
  return 0;
}

}  // namespace

// A sanitizer has its own.
#ifndef SANITIZED
void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* const block = std::malloc(bytes)) return block;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
#endif

int main(int count, char** words) try {
  const std::string_view job = count > 1 ? words[1] : "";
  if (job == "kernels" && count == 4) return kernels(std::atoi(words[2]), std::atoi(words[3]));
  if (job == "exit") return exit_with_work_in_flight();
  if (job == "fork") return go_on_in_a_forked_child();
  if (job == "tune_slowly") return tune_slowly();
  if (job == "variant") return tune_a_second_variant();
  if (job == "allocations") return count_warm_allocations();
  if (job == "settings") return print_settings(count > 2);
  return 2;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 3;
}
