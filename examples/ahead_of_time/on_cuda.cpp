// Usage: on_cuda FOLDER FIRST_COLUMN
// Launches an exported kernel without Cubelet, through NVRTC and the driver. nvcc could compile the source instead.
#include <cuda.h>
#include <nvrtc.h>

#include <cstdlib>
#include <sstream>

#include "problem.hpp"

namespace {

void check(int status) {
  if (status != 0) throw std::runtime_error("CUDA gave error " + std::to_string(status));
}

CUfunction load(const std::string& folder, const nlohmann::json& layout) {
  std::ostringstream source;
  source << std::ifstream(folder + "/" + layout.at("files").at(0).get<std::string>()).rdbuf();
  const std::string architecture = "--gpu-architecture=" + layout.at("target").get<std::string>();
  const char* const options[] = {architecture.c_str(), "--std=c++17"};
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.str().c_str(), "row_sums.cu", 0, nullptr, nullptr));
  check(nvrtcCompileProgram(program, 2, options));
  std::size_t size = 0;
  check(nvrtcGetCUBINSize(program, &size));
  std::string cubin(size, '\0');
  check(nvrtcGetCUBIN(program, cubin.data()));
  check(nvrtcDestroyProgram(&program));

  CUmodule module = nullptr;
  CUfunction function = nullptr;
  check(cuModuleLoadData(&module, cubin.c_str()));
  check(cuModuleGetFunction(&function, module, layout.at("entryPoint").get<std::string>().c_str()));
  return function;
}

/// Zeros that both the host and the GPU can reach, which keeps this program short.
template <class T>
T* allocate(std::size_t bytes) {
  void* memory = nullptr;
  check(cuMemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP));
  return static_cast<T*>(std::memset(memory, 0, bytes));
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return 2;
  const nlohmann::json layout = read_layout(words[1]);
  const int first_column = std::atoi(words[2]);

  CUdevice device = 0;
  CUcontext context = nullptr;
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  CUfunction function = load(words[1], layout);

  auto *x = allocate<float>(sizeof(float[rows * pitch])), *sums = allocate<float>(sizeof(float[rows]));
  auto *counts = allocate<std::uint64_t>(16), *records = allocate<std::uint64_t>(layout.at("reports").at("size"));
  fill(x);
  std::vector<std::uint64_t> info = pack_info(layout, first_column);
  void* arguments[] = {&x, &sums, &counts, &records, info.data()};
  const std::vector<unsigned> cube = layout.at("cubeDim");
  check(cuLaunchKernel(function, rows, 1, 1, cube[0], cube[1], cube[2], layout.at("sharedBytes"), nullptr, arguments,
                       nullptr));
  check(cuStreamSynchronize(nullptr));

  if (counts[0] > 0) show_failure(layout, records[0], records + 1);
  return is_right(sums, first_column) ? 0 : 1;
}
