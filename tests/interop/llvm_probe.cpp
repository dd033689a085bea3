// A plug-in that uses Cubelet, which llvm_test.py loads before or after another LLVM.
#include <cubelet/cubelet.hpp>

namespace {

void offset_square(cubelet::Array<int> x, cubelet::Comptime<int> offset) { x[0] = x[0] * x[0] + *offset; }

}  // namespace

/// 49 + `offset`, from a kernel that is compiled for each offset.
extern "C" int compile_and_run(const char* name, int offset) {
  const cubelet::Device device = cubelet::Device::open(name);
  const cubelet::Buffer<int> x = device.upload(std::vector{7});
  device.launch<offset_square>(cubelet::Grid{.cubes = {1}, .units = {1}}, x, offset);
  return x.download()[0];
}
