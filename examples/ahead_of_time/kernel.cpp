// The kernel that the other two programs launch without Cubelet. With CUBELET_DUMP set, running it once saves its IR.
#include <cubelet/cubelet.hpp>

using namespace cubelet;

/// One cube sums one row, from a given column on.
void row_sums(Tensor<const float> x, Array<float> sums, F32 factor, Index first_column) {
  assert_(first_column >= 0, "the first column is {}", first_column);
  F32 sum = 0;
  for (Index column : range(first_column + unit_pos(), x.shape(1), cube_dim())) sum += x(cube_pos(), column);
  sum = cube::sum(sum);
  if_ (unit_pos() == 0) sums[cube_pos()] = sum * factor;
}

int main() {
  const Device device = Device::open("reference", {.plane_dim = 32});  // CUDA's width, which suits a CPU too.
  const Buffer<float> x = device.upload(std::vector{1.0f, 2.0f, 3.0f, 4.0f}, {2, 2}), sums = device.empty<float>(2);
  device.launch<row_sums>(Grid{.cubes = {2}, .units = {64}}, x, sums, 10.0f, 0);
  return sums.download() == std::vector{30.0f, 70.0f} ? 0 : 1;
}
