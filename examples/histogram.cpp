// Shared memory, barriers and atomics: each cube counts its own bytes, then adds its counts to the total.
#include <cubelet/cubelet.hpp>
#include <iostream>

using namespace cubelet;

constexpr int bins = 256;

void histogram(Array<const std::uint8_t> bytes, Array<int> totals) {
  Array<int> counts = shared<int>(bins);
  for (Index bin : range(unit_pos(), bins, cube_dim())) counts[bin] = 0;
  sync_cube();
  for (Index i : range(absolute_pos(), bytes.size(), cube_count() * cube_dim())) atomic::add(counts[bytes[i]], 1);
  sync_cube();
  for (Index bin : range(unit_pos(), bins, cube_dim())) atomic::add(totals[bin], counts[bin]);
}

int main() {
  std::vector<std::uint8_t> bytes(100'000);
  std::vector<int> expected(bins);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = i * i % 251;
    ++expected[bytes[i]];
  }

  Device device = Device::best();
  Buffer<int> totals = device.zeros<int>(bins);
  device.launch<histogram>(Grid{.cubes = {16}, .units = {128}}, device.upload(bytes), totals);

  const std::vector<int> counts = totals.download();
  std::cout << "The byte 1 occurs " << counts[1] << " times.\n";
  return counts == expected ? 0 : 1;
}
