// Usage: vulkan_against_cuda [SIDE [DEVICE]]
// Times the library's memory-bound operations on cuda:0, and on the same GPU through Vulkan or else on DEVICE. They
// work on SIDE x SIDE floats, by default 8192. The exit status is 1 if a target is missed, 2 if the results differ, and
// 77 if no GPU has both.
#include <cmath>
#include <cubelet/cubelet.hpp>
#include <cubelet/ops.hpp>

#include "../race.hpp"

namespace {

using namespace cubelet;

struct Arrays {
  Buffer<float> x, y, out, sums;

  /// Small whole numbers, so that every order of a sum gives the same.
  Arrays(const Device& device, std::int64_t side)
      : out(device.empty<float>({side, side})), sums(device.empty<float>({side})) {
    std::vector<float> values(side * side);
    for (std::int64_t i = 0; i < side * side; ++i) values[i] = static_cast<float>(i % 13 - 6);
    x = device.upload(values, {side, side});
    y = ops::copy(x.permuted({1, 0}));
  }
};

F32 axpy(F32 x, F32 y) { return 2 * x + y; }

struct Operation {
  const char* name;
  Buffer<float> (*run)(const Arrays&);
};

constexpr Operation operations[] = {
    {"map of two inputs", [](const Arrays& a) { return ops::map<axpy>(a.x, a.y, a.out); }},
    {"transpose", [](const Arrays& a) { return ops::copy(a.x.permuted({1, 0}), a.out); }},
    {"sums of rows", [](const Arrays& a) { return ops::sum(a.x, 1, a.sums); }},
    {"sums of columns", [](const Arrays& a) { return ops::sum(a.x, 0, a.sums); }},
    {"scans of rows", [](const Arrays& a) { return ops::inclusive_sum(a.x, 1, a.out); }},
    {"softmax", [](const Arrays& a) { return ops::softmax(a.x, 1, a.out); }},
    {"rms_norm", [](const Arrays& a) { return ops::rms_norm(a.x, {}, 1e-5, a.out); }}};

std::optional<Device> twin_in_vulkan(const Device& gpu) {
  for (const std::string& name : Device::available()) {
    if (name.starts_with("vulkan") && Device::open(name).description() == gpu.description()) return Device::open(name);
  }
  return std::nullopt;
}

bool race(const Device& vulkan, const Device& cuda, int side) {
  constexpr int launches = 10;
  fmt::print("{} ({}) against {} ({})\n", vulkan.name(), vulkan.description(), cuda.name(), cuda.description());
  const Arrays ours(vulkan, side), theirs(cuda, side);
  bench::Race race;
  for (const Operation& operation : operations) {
    const auto is_near = [](float a, float b) { return std::abs(a - b) <= 1e-4F * std::abs(b); };
    if (!std::ranges::equal(operation.run(ours).download(), operation.run(theirs).download(), is_near))
      throw Error(ErrorKind::check, fmt::format("{} gives different results on the two devices.", operation.name));
    const auto on = [&](Device device, const Arrays& arrays) {
      for (int i = 0; i < launches; ++i) operation.run(arrays);
      device.sync();
    };
    race.run(
        fmt::format("{}, {} times", operation.name, launches), 0.9, [&] { on(vulkan, ours); },
        [&] { on(cuda, theirs); });
  }
  return race.all_met();
}

}  // namespace

int main(int count, char** arguments) try {
  const int side = count > 1 ? std::atoi(arguments[1]) : 8192;
  if (side < 1 || count > 3) {
    fmt::print(stderr, "usage: {} [SIDE [DEVICE]]\n", arguments[0]);
    return 2;
  }
  const std::vector<std::string> names = Device::available();
  if (std::ranges::find(names, "cuda:0") != names.end()) {
    const Device cuda = Device::open("cuda:0");
    const std::optional<Device> vulkan = count > 2 ? Device::open(arguments[2]) : twin_in_vulkan(cuda);
    if (vulkan) return race(*vulkan, cuda, side) ? 0 : 1;
  }
  fmt::print("SKIPPED: no GPU has both CUDA and Vulkan\n");
  return 77;
} catch (const Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
