// Usage: cuda_speed FOLDER [SIDE]
// Times the cuda device against peers in the same run, on SIDE x SIDE floats. FOLDER has each peer as NAME.fatbin,
// built by nvcc, or else as NAME.cu, for NVRTC. The exit status is 1 if a target is missed.
#include <cubelet/cubelet.hpp>

#include "../race.hpp"
#include "backends/cuda/context.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "kernels.hpp"

namespace {

using namespace cubelet;
namespace kernels = cubelet::bench;
using ::bench::median, ::bench::Race, ::bench::read_file, ::bench::Work;

void numbered(Array<float> x, Comptime<int> number) { x[absolute_pos()] += *number; }

class Comparison {
 public:
  Comparison(std::string folder, int side) : folder_(std::move(folder)), side_(side), count_(side * side) {
    context_.check(api_.create_stream(&stream_, cuda::code::stream_non_blocking), "setting up");
    for (cuda::Pointer* buffer : {&x_, &y_}) {
      context_.check(api_.allocate(buffer, count_ * sizeof(float)), "setting up");
      context_.check(api_.fill(*buffer, 0x3e, count_ * sizeof(float), stream_), "setting up");
    }
    wait();
  }

  bool run() {
    fmt::print("{}, NVRTC {}\n", device_.description(), nvrtc_.version());
    const auto wrap = [&](cuda::Pointer at, const Shape& shape) {
      return device_.wrap(reinterpret_cast<float*>(at), shape);
    };
    const auto x = wrap(x_, count_).vectorized(4), y = wrap(y_, count_).vectorized(4);
    const Buffer<float> total = wrap(y_, 1), in = wrap(x_, {side_, side_}), out = wrap(y_, {side_, side_});
    int n = count_ / 4, one = 1;
    float a = 0.5;
    const Grid each{.cubes = {(n + 255) / 256}, .units = {256}},
        few{.cubes = {std::min(n / 256, 2048)}, .units = {256}};
    const Grid tiles{.cubes = {side_ / kernels::tile, side_ / kernels::tile},
                     .units = {kernels::tile, kernels::tile_rows}};

    const Work saxpy = [&] { device_.launch<kernels::saxpy>(each, a, x, y); };
    compare("saxpy", 0.97, 20, saxpy, peer("saxpy", each, {&a, &x_, &y_, &n}));
    compare("GELU", 0.97, 20, [&] { device_.launch<kernels::gelu>(each, x, y); }, peer("gelu", each, {&x_, &y_, &n}));
    compare(
        "reduction", 0.97, 20, [&] { device_.launch<kernels::reduction>(few, x, total); },
        peer("reduction", few, {&x_, &y_, &n}));
    compare(
        "transpose", 0.97, 20, [&] { device_.launch<kernels::transpose>(tiles, in, out); },
        peer("transpose", tiles, {&x_, &y_, &side_, &side_, &side_, &side_}));
    // saxpy moves three arrays, and a copy two.
    compare(
        "saxpy's bandwidth against a copy's", 0.9, 20, saxpy,
        [&] { api_.copy_on_device(y_, x_, count_ * sizeof(float), stream_); }, 1.5);
    const Grid single{.cubes = {1}, .units = {256}};
    const auto x1 = wrap(x_, 4).vectorized(4), y1 = wrap(y_, 4).vectorized(4);
    compare(
        "a warm launch", 1 / 1.2, 500, [&] { device_.launch<kernels::saxpy>(single, a, x1, y1); },
        peer("saxpy", single, {&a, &x_, &y_, &one}));
    compare_compiling(total);
    return race_.all_met();
  }

 private:
  void wait() {
    context_.check(api_.wait_for_stream(stream_), "running a peer");
    device_.sync();
  }

  Work peer(const std::string& name, Grid grid, std::vector<void*> arguments) {
    std::string image = read_file(folder_ + '/' + name + ".fatbin");
    if (image.empty()) {
      fmt::print("The peer of {} is built by NVRTC, not by nvcc.\n", name);
      image = nvrtc_.compile(read_file(folder_ + '/' + name + ".cu"), name, target_);
    }
    cudalike::ModuleHandle module = nullptr;
    cuda::FunctionHandle function = nullptr;
    context_.check(api_.load_module(&module, image.c_str()), "loading a peer");
    context_.check(api_.find_function(&function, module, name.c_str()), "loading a peer");
    return [=, this]() mutable {
      context_.check(api_.launch(function, grid.cubes.x, grid.cubes.y, 1, grid.units.x, grid.units.y, 1, 0, stream_,
                                 arguments.data(), nullptr),
                     "launching a peer");
    };
  }

  /// The two take turns, so that both see the same clock speeds.
  void compare(const std::string& name, double target, int calls, const Work& ours, const Work& theirs,
               double scale = 1) {
    std::vector<double> times[2];
    for (int round = 0; round < 2 * 9; ++round) {
      times[round % 2].push_back(Race::seconds_of([&] {
        for (int call = 0; call < calls; ++call) (round % 2 == 0 ? ours : theirs)();
        wait();
      }));
    }
    race_.report(name, target, median(times[0]) / calls, scale * median(times[1]) / calls);
  }

  /// Every source is new, so that no cache answers.
  void compare_compiling(const Buffer<float>& x) {
    const int first = static_cast<int>(std::chrono::system_clock::now().time_since_epoch().count() % 1'000'000) * 8;
    std::vector<double> ours, empty;
    for (int number = first; number < first + 5; ++number) {
      const std::string source =
          fmt::format("extern \"C\" __global__ void __launch_bounds__(1) empty{}() {{}}\n", number);
      empty.push_back(Race::seconds_of([&] { nvrtc_.compile(source, "empty", target_); }));
      ours.push_back(Race::seconds_of([&] { device_.launch<numbered>(Grid{}, x, number); }));
    }
    race_.report("compiling, against 1.2 empty + 20 ms", 1, median(ours), 1.2 * median(empty) + 0.02);
  }

  Device device_ = Device::open("cuda:0");
  cuda::Context context_{0};
  cuda::Context::Scope scope_{context_};
  const cudalike::DriverApi& api_ = context_.api;
  cuda::Nvrtc nvrtc_{cuda::driver().cuda_version / 1000};
  std::string target_ = nvrtc_.target_for(10 * context_.attribute(cuda::code::capability_major) +
                                          context_.attribute(cuda::code::capability_minor));
  std::string folder_;
  int side_, count_;
  cudalike::StreamHandle stream_ = nullptr;
  cuda::Pointer x_ = 0, y_ = 0;
  Race race_;
};

}  // namespace

int main(int count, char** arguments) try {
  const int side = count > 2 ? std::atoi(arguments[2]) : 8192;
  if (count < 2 || side < 32 || side > 16384 || side % 32 != 0) {
    fmt::print(stderr, "usage: cuda_speed FOLDER [SIDE], where SIDE is a multiple of 32 up to 16384\n");
    return 2;
  }
  return Comparison(arguments[1], side).run() ? 0 : 1;
} catch (const cubelet::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
