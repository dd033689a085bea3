// Cubelet in the wide benchmark: checked, unchecked, and checked with fast maths. `cover` picks the open cubes.
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "applied/barrier_kernels.hpp"
#include "applied/kernels.hpp"
#include "assorted/barrier_kernels.hpp"
#include "assorted/kernels.hpp"
#include "basic/barrier_kernels.hpp"
#include "basic/kernels.hpp"
#include "contest.hpp"
#include "diverse/barrier_kernels.hpp"
#include "diverse/kernels.hpp"
#include "held_out/barrier_kernels.hpp"
#include "held_out/kernels.hpp"
#include "mixed/barrier_kernels.hpp"
#include "mixed/data_kernels.hpp"
#include "mixed/media_barrier_kernels.hpp"
#include "mixed/media_kernels.hpp"
#include "mixed/science_kernels.hpp"
#include "numerical/barrier_kernels.hpp"
#include "numerical/kernels.hpp"
#include "ported/barrier_kernels.hpp"
#include "ported/kernels.hpp"
#include "sundry/barrier_kernels.hpp"
#include "sundry/data_kernels.hpp"
#include "sundry/field_kernels.hpp"
#include "sundry/sample_kernels.hpp"
#include "sundry/suite_barrier_kernels.hpp"
#include "sundry/suite_kernels.hpp"
#include "tabular/barrier_kernels.hpp"
#include "tabular/kernels.hpp"
#include "varied/barrier_kernels.hpp"
#include "varied/kernels.hpp"

namespace wide {
namespace {

using cubelet::Buffer, cubelet::Device, cubelet::LaunchOptions;

Device device() {
  const char* name = std::getenv("CUBELET_DEVICE");
  return Device::open(name && *name ? name : "cpu");
}

template <class T>
auto argument(const Problem& problem, std::size_t position, std::type_identity<cubelet::Array<T>> /*parameter*/) {
  const std::vector<std::byte>& bytes = problem.buffers[position].bytes;
  std::vector<std::remove_const_t<T>> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return device().upload(values);
}

template <class T>
  requires std::is_same_v<const T, const cubelet::Vec<float>>
auto argument(const Problem& problem, std::size_t position, std::type_identity<cubelet::Array<T>> /*parameter*/) {
  return argument(problem, position, std::type_identity<cubelet::Array<float>>())
      .vectorized(problem.buffers[position].width);
}

template <class T>
auto argument(const Problem& problem, std::size_t position, std::type_identity<cubelet::Tensor<T>> /*parameter*/) {
  return argument(problem, position, std::type_identity<cubelet::Array<T>>())
      .reshaped({-1, problem.buffers[position].columns});
}

int argument(const Problem& problem, std::size_t position, std::type_identity<cubelet::Index> /*parameter*/) {
  return problem.numbers[position - problem.buffers.size()];
}

template <auto Kernel, class... Parameters>
std::vector<Attempt> attempts_of(const Problem& problem, void (* /*kernel*/)(Parameters...)) {
  const auto arguments = [&]<std::size_t... Position>(std::index_sequence<Position...> /*positions*/) {
    return std::tuple{argument(problem, Position, std::type_identity<Parameters>())...};
  }(std::index_sequence_for<Parameters...>());
  constexpr std::size_t last = (!std::is_same_v<Parameters, cubelet::Index> + ...) - 1;
  const auto [across, down] = problem.units;
  const auto launch = [=, on = device(), cube = problem.cube](const LaunchOptions& options) {
    const auto on_grid = [&](const auto& grid) {
      std::apply([&](const auto&... each) { on.launch<Kernel>(grid, options, each...); }, arguments);
    };
    if (cube[0] != 0) {
      on_grid(cubelet::Grid{.cubes = {across / cube[0], down / cube[1]}, .units = {cube[0], cube[1]}});
    } else {
      on_grid(down == 1 ? cubelet::cover(across) : cubelet::cover(across, down));
    }
    on.sync();
  };
  // The attempts share their buffers, so each leaves the result as it found it.
  const auto take_result = [out = std::get<last>(arguments)] {
    auto values = out.download();
    const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
    std::vector<std::byte> result(bytes.begin(), bytes.end());
    std::fill(values.begin(), values.end(), 0);
    out.write(values);
    return result;
  };
  const auto attempt = [&](const char* figure, LaunchOptions options) {
    return Attempt{figure, "", [=] { launch(options); }, take_result};
  };
  return {attempt("", {}), attempt(" unchecked", {.mode = cubelet::Mode::unchecked}),
          attempt(" fast", {.fast_math = true})};
}

std::vector<Attempt> attempts(const Problem& problem) {
#define KERNEL(name_, has_barriers, group) \
  if (problem.name == #name_) return attempts_of<kernels::name_>(problem, kernels::name_);
#include "list.inc"
#undef KERNEL
  return {};
}

}  // namespace
}  // namespace wide

int main(int argc, char** argv) {
  return wide::run_items(argc, argv, [] { return wide::device().description(); }, wide::attempts);
}
