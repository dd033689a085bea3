// Tensors and reductions: one cube per row, on a matrix of any strides.
#include <cmath>
#include <cubelet/cubelet.hpp>
#include <iostream>

using namespace cubelet;

void softmax(Tensor<const float> x, Tensor<float> y) {
  Index row = cube_pos();
  const auto my_columns = [&] { return range(unit_pos(), x.shape(1), cube_dim()); };

  F32 largest = -INFINITY;
  for (Index column : my_columns()) largest = max(largest, x(row, column));
  largest = cube::max(largest);

  F32 total = 0;
  for (Index column : my_columns()) total += exp(x(row, column) - largest);
  total = cube::sum(total);

  for (Index column : my_columns()) y(row, column) = exp(x(row, column) - largest) / total;
}

int main() {
  Device device = Device::best();
  Buffer<float> x = device.upload(std::vector{0.0f, 1000.0f, std::log(3.0f), 1000.0f}, {2, 2});
  Buffer<float> y = device.empty<float>({2, 2});
  // The softmax of each column, since the view swaps the axes. Nothing is copied.
  device.launch<softmax>(Grid{.cubes = {2}, .units = {64}}, x.permuted({1, 0}), y);

  const std::vector<float> got = y.download(), expected = {0.25f, 0.75f, 0.5f, 0.5f};
  for (std::size_t i = 0; i < got.size(); ++i) {
    std::cout << got[i] << "\n";
    if (!(std::abs(got[i] - expected[i]) < 1e-6f)) return 1;
  }
}
