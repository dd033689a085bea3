// A filter through a clamped view beside an OpenMP loop, and a product of cube matrices beside OpenBLAS.
#include <cblas.h>
#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <cubelet/cubelet.hpp>
#include <thread>

#include "filter_loop.hpp"
#include "harness.hpp"

namespace bench {
namespace {

using namespace cubelet;

void filter(TensorView<const float> image, TensorView<float> out) {
  Index row = absolute_pos_y(), column = absolute_pos_x();
  F32 sum = 0;
  for (int dy = -radius; dy <= radius; ++dy) {
    for (int dx = -radius; dx <= radius; ++dx) sum += weight(dy, dx) * image(row + dy, column + dx);
  }
  out(row, column) = sum;
}

/// The kernel of tests/api/matrix.cpp.
void product(TensorView<const float> a, TensorView<const float> b, TensorView<float> c, Comptime<int> side,
             Comptime<int> depth) {
  Index row = cube_pos_y() * *side, column = cube_pos_x() * *side;
  cube::Matrix<float> sum(*side, *side);
  for (Index k : range(0, a.shape(1), *depth)) {
    cube::Matrix<float> left(*side, *depth), right(*depth, *side);
    left.load(a, {row, k});
    right.load(b, {k, column});
    sum.mma(left, right);
  }
  sum.store(c, {row, column});
}

/// Small integers, whose sums are exact in any order.
std::vector<float> numbers(std::size_t count, std::size_t seed) {
  std::vector<float> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<float>((i * i + seed * i) % 17) - 8;
  return values;
}

/// Prints a line, and says whether the results agree.
bool compare(const std::string& what, const std::string& peer, double target, const std::function<void()>& ours,
             const Buffer<float>& result, const std::function<void()>& theirs, const std::vector<float>& wanted) {
  double our_time = INFINITY, their_time = INFINITY;
  for (int round = 0; round < 2; ++round) {
    our_time = std::min(our_time, best_seconds(ours));
    their_time = std::min(their_time, best_seconds(theirs));
    std::this_thread::sleep_for(std::chrono::milliseconds(200));  // The peer's threads spin for a while.
  }
  const double ratio = their_time / our_time;
  const bool agrees = result.download() == wanted;
  fmt::print("{:<28}{:>8.2f} ms {:>10} {:>8.2f} ms {:>7.2f} >= {:<5}{}\n", what, our_time * 1e3, peer, their_time * 1e3,
             ratio, target,
             !agrees           ? "WRONG"
             : ratio >= target ? "met"
                               : "MISSED");
  return agrees;
}

bool time_filter(const Device& device, int side) {
  const std::vector<float> image = numbers(static_cast<std::size_t>(side) * side, 3);
  std::vector<float> wanted(image.size());
  const ClampedBuffer input(device.upload(image, {side, side}), TensorClampMode::clamp_to_edge());
  const Buffer<float> out = device.empty<float>({side, side});
  const auto ours = [&] {
    device.launch<filter>(cover(side, side), input, out);
    device.sync();
  };
  const auto theirs = [&] { filter_with_loops(image.data(), wanted.data(), side); };
  return compare(fmt::format("5 x 5 filter, {0} x {0}", side), "OpenMP", 0.9, ours, out, theirs, wanted);
}

bool time_product(const Device& device) {
  constexpr int n = 1024, side = 128, depth = 128;
  const std::vector<float> a = numbers(std::size_t{n} * n, 5), b = numbers(std::size_t{n} * n, 7);
  std::vector<float> wanted(a.size());
  const Buffer<float> left = device.upload(a, {n, n}), right = device.upload(b, {n, n}),
                      out = device.empty<float>({n, n});
  const auto ours = [&] {
    device.launch<product>(Grid{.cubes = {n / side, n / side}, .units = {device.properties().plane_dim}}, left, right,
                           out, side, depth);
    device.sync();
  };
  const auto theirs = [&] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a.data(), n, b.data(), n, 0, wanted.data(), n);
  };
  return compare("cube::Matrix, 1024", "OpenBLAS", 0.6, ours, out, theirs, wanted);
}

}  // namespace
}  // namespace bench

int main() {
  try {
    const cubelet::Device device = cubelet::Device::open("cpu");
    bool agrees = bench::time_filter(device, 1024);
    agrees = bench::time_filter(device, 4096) && agrees;
    return bench::time_product(device) && agrees ? 0 : 1;
  } catch (const cubelet::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
