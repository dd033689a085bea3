// Two kinds of long kernel, each a step of ten operations over and over. No step can be folded into another.
#include "growth.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>

#include "harness.hpp"

namespace bench {
namespace {

using namespace cubelet;

constexpr int operations_per_step = 10, units = 64, window = 61;

template <class Word>
void arithmetic_step(Word& a, Word& b, std::uint32_t step) {
  a = (a ^ (a >> 7)) * (2 * step + 3) + b;
  b = ((b << 5) ^ (b >> 3)) + (a | step) + 1;
}

template <bool Branches>
void long_kernel(Array<const std::uint32_t> x, Array<std::uint32_t> y, Comptime<int> steps) {
  Index i = absolute_pos();
  U32 a = x[i], b = 1;
  for (int step = 0; step < *steps; ++step) {
    if constexpr (Branches) {
      if_ ((a & (1 << step % 29)) != 0) b = b * 3 + x[i + step % window];
      a = (a ^ b) + step;
    } else {
      arithmetic_step(a, b, step);
    }
  }
  y[i] = a + b;
}

std::uint32_t on_the_host(bool branches, const std::uint32_t* x, int steps) {
  std::uint32_t a = x[0], b = 1;
  for (int step = 0; step < steps; ++step) {
    if (branches) {
      if ((a & (1 << step % 29)) != 0) b = b * 3 + x[step % window];
      a = (a ^ b) + step;
    } else {
      arithmetic_step(a, b, step);
    }
  }
  return a + b;
}

template <bool Branches>
void time_kernel(Device& device, int operations) {
  std::vector<std::uint32_t> input(units + window);
  for (std::uint32_t i = 0; i < input.size(); ++i) input[i] = i * 2654435761U;
  const Buffer<std::uint32_t> x = device.upload(input), y = device.empty<std::uint32_t>(units);
  const int steps = operations / operations_per_step;
  const double seconds = seconds_of([&] {
    device.launch<long_kernel<Branches>>(Grid{.cubes = {1}, .units = {units}}, x, y, steps);
    device.sync();
  });
  const std::string figure = fmt::format("{} {}", Branches ? "branches" : "arithmetic", operations);
  const std::vector<std::uint32_t> output = y.download();
  for (int i = 0; i < units; ++i) {
    if (output[i] != on_the_host(Branches, &input[i], steps)) throw std::runtime_error(figure + ": a wrong result");
  }
  report(figure, seconds);
}

}  // namespace

void time_growth(Device device) {
  for (const int operations : {1'000, 10'000, 100'000}) {
    time_kernel<false>(device, operations);
    time_kernel<true>(device, operations);
  }
}

}  // namespace bench
