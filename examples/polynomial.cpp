// Compile-time values: the loop over the coefficients runs while tracing, and leaves only the terms that are not 0.
#include <cubelet/cubelet.hpp>
#include <iostream>

using namespace cubelet;

void polynomial(Array<float> x, Comptime<std::vector<float>> coefficients) {
  Index i = absolute_pos();
  if_ (i < x.size()) {
    F32 result = 0;
    for (float coefficient : *coefficients) {
      result *= x[i];
      if (coefficient != 0) result += coefficient;
    }
    x[i] = result;
  }
}

int main() {
  Device device = Device::best();
  Buffer<float> x = device.upload(std::vector{0.0f, 1.0f, 2.0f});
  device.launch<polynomial>(cover(3), x, std::vector{2.0f, 0.0f, 0.0f, -1.0f});  // 2 x^3 - 1

  const std::vector<float> y = x.download();
  for (float value : y) std::cout << value << "\n";
  return y == std::vector{-1.0f, 1.0f, 15.0f} ? 0 : 1;
}
