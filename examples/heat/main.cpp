// Usage: [mpirun -n RANKS] heat [-n CELLS] [-s STEPS] OUTPUT
// Lets heat spread through a cube of CELLS on a side, compares it with the exact solution, and draws a cut through it
// before and after. Each rank has some of the cube's layers, and any number of ranks gives the same bits.
#include <algorithm>
#include <bit>
#include <cstdio>
#include <cubelet/collectives.hpp>
#include <cubelet/cubelet.hpp>

#include "../common/options.hpp"
#include "../common/picture.hpp"
#include "spots.hpp"

using namespace cubelet;
using collectives::Combine, collectives::Group;

namespace {

/// A step's time over the square of a cell's side. Above 1/6 the method is unstable.
constexpr double rate = 0.125;

void diffuse(TensorView<const float> below, TensorViewBuilder<const float> layers, TensorView<const float> above,
             TensorView<float> next) {
  TensorView<const float> now = layers.with_clamp_mode(TensorClampMode::repeat()).finish();
  Index z = absolute_pos_z(), y = absolute_pos_y(), x = absolute_pos_x();
  F32 around =
      below(z, y, x) + above(z, y, x) + now(z, y - 1, x) + now(z, y + 1, x) + now(z, y, x - 1) + now(z, y, x + 1);
  next(z, y, x) = now(z, y, x) + rate * (around - 6 * now(z, y, x));
}

Buffer<float> simulate(const Group& group, Buffer<float> now, int steps) {
  const Device device = group.device();
  const std::int64_t count = now.shape(0), side = now.shape(1);
  const int lower = (group.rank() + group.size() - 1) % group.size(), upper = (group.rank() + 1) % group.size();
  Buffer<float> next = device.empty<float>(now.shape());
  // Streams wait for whole buffers, so the layers that travel have buffers of their own.
  const auto layer = [&] { return device.empty<float>({1, side, side}); };
  const Buffer<float> bottom = layer(), top = layer(), from_below = layer(), from_above = layer();
  const Stream aside = device.create_stream();

  for (int step = 0; step < steps; ++step) {
    const auto layers = [&](std::int64_t first, std::int64_t end) { return now.sliced(0, first, end); };
    const auto update = [&](std::int64_t first, std::int64_t end, const Buffer<float>& below,
                            const Buffer<float>& above) {
      device.launch<diffuse>(cover(side, side, end - first), LaunchOptions{.fuse_multiply_add = false}, below,
                             layers(first, end), above, next.sliced(0, first, end));
    };
    aside.copy(layers(0, 1), bottom);
    aside.copy(layers(count - 1, count), top);
    update(1, count - 1, layers(0, count - 2), layers(2, count));  // It runs while the outer layers travel.
    group.send_receive(top, upper, from_below, lower);
    group.send_receive(bottom, lower, from_above, upper);
    update(0, 1, from_below, layers(1, 2));
    update(count - 1, count, layers(count - 2, count - 1), from_above);
    std::swap(now, next);
  }
  return now;
}

/// The values of all ranks, combined.
template <class T>
std::vector<T> combined(const Group& group, const std::vector<T>& values, Combine combine) {
  const Buffer<T> buffer = group.device().upload(values);
  group.all_reduce(buffer, combine);
  return buffer.download();
}

/// From black through red and yellow to white.
example::Pixel glow(float heat) {
  const auto level = [&](float from) {
    return example::Pixel(255 * std::clamp(3 * std::sqrt(heat) - from, 0.0f, 1.0f));
  };
  return level(0) | level(1) << 8 | level(2) << 16 | 0xff000000;
}

void run(const example::Options& options) {
  const Group group = Group::world();
  const int side = options.number('n', 128, std::max(16, 2 * group.size()), 4096);
  const int steps = options.number('s', side * side / 64, 1, 1 << 30);
  const int first = side * group.rank() / group.size(), end = side * (group.rank() + 1) / group.size();

  const std::vector<double> start = heat::exact(side, first, end, 0),
                            expected = heat::exact(side, first, end, steps * rate / side / side);
  const std::vector<float> before(start.begin(), start.end());
  const std::vector<float> after =
      simulate(group, group.device().upload(before, {end - first, side, side}), steps).download();

  float error = 0;
  std::uint32_t checksum = 0;
  for (std::size_t i = 0; i < after.size(); ++i) {
    error = std::isfinite(after[i]) ? std::max<float>(error, std::abs(after[i] - expected[i])) : 1;
    checksum += std::bit_cast<std::uint32_t>(after[i]) * std::uint32_t(2 * (std::size_t(first) * side * side + i) + 1);
  }
  std::vector<float> cuts(std::size_t{2} * side * side);
  for (int z = first; z < end; ++z) {
    const std::size_t row = (std::size_t(z - first) * side + side / 2) * side;
    std::copy_n(&before[row], side, &cuts[2 * z * side]);
    std::copy_n(&after[row], side, &cuts[(2 * z + 1) * side]);
  }
  error = combined<float>(group, {error}, Combine::max)[0];
  checksum = combined<std::uint32_t>(group, {checksum}, Combine::sum)[0];
  cuts = combined(group, cuts, Combine::sum);
  if (group.rank() > 0) return;

  // The method's error falls with the square of a cell's side, measured in the spots' width. Rounding adds a little.
  const double allowed = 0.02 / (side * side * heat::first_variance) + 1e-7 * std::sqrt(steps);
  std::printf("%d^3 cells, %d steps, %d rank(s) on %s, over %s\n", side, steps, group.size(),
              group.device().name().c_str(), group.description().c_str());
  std::printf("checksum %08x, error %.3e, allowed %.3e\n", checksum, error, allowed);
  if (!(error <= allowed)) throw std::runtime_error("the result is not the exact solution");
  example::Picture picture{2 * side, side};
  for (const float heat : cuts) picture.pixels.push_back(glow(heat));
  example::write_picture(options.words[0], picture);
}

}  // namespace

int main(int argc, char** argv) try {
  run({argc, argv, "n:s:", 1, 1, "[-n CELLS] [-s STEPS] OUTPUT"});
} catch (const std::exception& error) {
  std::fprintf(stderr, "heat: %s\n", error.what());
  return 1;
}
