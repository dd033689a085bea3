// The fake driver: where CUDA's differs from HIP's. Each function refuses what cuda.h says that the real one may.
#include <cstdlib>
#include <cstring>

#include "state.hpp"

namespace cubelet::cuda {
namespace {

int max_shared(const FakeGpu& gpu) {
  const int architecture = gpu.architecture;
  return 1024 * (architecture <= 75                         ? 64
                 : architecture == 80 || architecture == 87 ? 163
                 : architecture < 90 || architecture >= 120 ? 99
                                                            : 227);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int cuDriverGetVersion(int* version) {
  const char* given = std::getenv("CUBELET_SHIM_DRIVER");
  return *version = given == nullptr ? 13000 : std::atoi(given), code::success;
}

int cuGetErrorName(int status, const char** name) {
#define SHIM_ERROR(ours, theirs, ...) \
  if (status == code::ours && std::strncmp(#theirs, "CUDA_", 5) == 0) return *name = #theirs, code::success;
  CUBELET_CUDALIKE_CONSTANTS(SHIM_ERROR)
  CUBELET_CUDA_CONSTANTS(SHIM_ERROR)
  return code::invalid_value;
}
int cuGetErrorString(int, const char** text) { return *text = "from the shim", code::success; }

int cuDevicePrimaryCtxRetain(FakeGpu** context, int device) {
  return cudalike::on_gpu(device, [&](FakeGpu& gpu) { return *context = &gpu, code::success; });
}
int cuCtxGetCurrent(FakeGpu** context) { return *context = current(), code::success; }
int cuCtxSetCurrent(FakeGpu* context) { return current() = context, code::success; }

int cuPointerGetAttribute(void* value, int which, Pointer pointer) {
  return in_context(nullptr, [&] {
    if (which != code::pointer_on_device || !cudalike::is_on_device(pointer, 1)) return code::invalid_value;
    return *static_cast<Pointer*>(value) = pointer, code::success;
  });
}

int cuFuncSetAttribute(FunctionHandle function, int which, int value) {
  return in_context(function->context, [&] {
    if (which != code::max_dynamic_shared || value > max_shared(*current())) return code::invalid_value;
    return function->max_shared = value, code::success;
  });
}

int cuGraphAddKernelNode_v2(NodeHandle* added, GraphHandle graph, const NodeHandle* before, std::size_t count,
                            const KernelNode* node) {
  return node->extra == nullptr ? add_node(added, graph, before, count, node->call) : code::invalid_value;
}
int cuGraphExecKernelNodeSetParams_v2(ExecutableHandle executable, NodeHandle changed, const KernelNode* node) {
  return node->extra == nullptr ? update_node(executable, changed, node->call) : code::invalid_value;
}
}
#pragma GCC visibility pop

}  // namespace cubelet::cuda

namespace cubelet::cudalike::vendor {

const char* const default_gpus = "90";
const int default_shared_bytes = 48 * 1024;

int parse_architecture(const char* text) { return std::atoi(text); }
std::string name_of(const FakeGpu& gpu) { return "sm_" + std::to_string(gpu.architecture); }
unsigned plane_dim(const FakeGpu&) { return 32; }

std::map<int, int> attributes_of(const FakeGpu& gpu) {
  // By default two, so that cubes which stay take several tiles each.
  const char* const processors = std::getenv("CUBELET_SHIM_PROCESSORS");
  return {{cuda::code::max_threads_per_block, 1024},
          {cuda::code::max_block_x, 1024},
          {cuda::code::max_block_y, 1024},
          {cuda::code::max_block_z, 64},
          {cuda::code::max_grid_x, 0x7fffffff},
          {cuda::code::max_grid_y, 65535},
          {cuda::code::max_grid_z, 65535},
          {cuda::code::multiprocessors, processors == nullptr ? 2 : std::atoi(processors)},
          {cuda::code::capability_major, gpu.architecture / 10},
          {cuda::code::capability_minor, gpu.architecture % 10},
          {cuda::code::max_shared_opt_in, cuda::max_shared(gpu)}};
}

bool runs(const std::string& target, const FakeGpu& gpu) {
  const int built = std::atoi(target.c_str() + target.find('_') + 1), own = gpu.architecture;
  return target.ends_with('a') ? built == own
                               : built <= own && (target.starts_with("compute") || built / 10 == own / 10);
}

bool fits(const KernelCall& call) {
  return call.grid[0] <= 0x7fffffff && call.grid[1] <= 65535 && call.grid[2] <= 65535 && call.block[2] <= 64;
}

int status_of(shim::Fault fault) {
  return fault == shim::Fault::misaligned ? cuda::code::misaligned_address : code::launch_failed;
}

}  // namespace cubelet::cudalike::vendor
