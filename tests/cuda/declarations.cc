// Compiles only if Cubelet's declarations of the driver and of NVRTC agree with NVIDIA's headers.
#include "../vendor_types.hpp"

#include <cuda.h>
#include <nvrtc.h>

#include "backends/cuda/api.hpp"
#include "backends/cuda/map_api.hpp"
#include "cubelet/core/tile_format.hpp"

using namespace cubelet::cuda;
using cubelet::cudalike::EventHandle, cubelet::cudalike::HostFunction, cubelet::cudalike::ModuleHandle,
    cubelet::cudalike::StreamHandle;

CALLED(CUcontext, ContextHandle)
CALLED(CUmodule, ModuleHandle)
CALLED(CUfunction, FunctionHandle)
CALLED(CUstream, StreamHandle)
CALLED(CUevent, EventHandle)
CALLED(CUgraph, GraphHandle)
CALLED(CUgraphNode, NodeHandle)
CALLED(CUgraphExec, ExecutableHandle)
CALLED(CUtensorMap, Descriptor)
CALLED(nvrtcProgram, ProgramHandle)
CALLED(CUDA_KERNEL_NODE_PARAMS_v2, KernelNode)

#define CHECK_FUNCTION(name, symbol, ...) \
  static_assert(std::is_same_v<Ours<decltype(symbol)>::type, int(__VA_ARGS__)>, #symbol);
#define CHECK_COMMON_FUNCTION(name, cuda, hip, ...) CHECK_FUNCTION(name, cuda, __VA_ARGS__)
CUBELET_CUDALIKE_FUNCTIONS(CHECK_COMMON_FUNCTION)
CUBELET_CUDALIKE_RTC_FUNCTIONS(CHECK_COMMON_FUNCTION)
CUBELET_CUDA_FUNCTIONS(CHECK_FUNCTION)
CUBELET_CUDA_MAP_FUNCTIONS(CHECK_FUNCTION)
CUBELET_NVRTC_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_CONSTANT(name, theirs, value) static_assert(code::name == static_cast<int>(theirs), #theirs);
#define CHECK_COMMON_CONSTANT(name, cuda, hip, value) CHECK_CONSTANT(name, cuda, value)
CUBELET_CUDALIKE_CONSTANTS(CHECK_COMMON_CONSTANT)
CUBELET_CUDA_CONSTANTS(CHECK_CONSTANT)
CUBELET_CUDA_MAP_CONSTANTS(CHECK_CONSTANT)

#define CHECK_OPTION(ours, theirs) static_assert(static_cast<int>(cubelet::ours) == CU_TENSOR_MAP_##theirs);
CHECK_OPTION(Swizzle::bytes32, SWIZZLE_32B)
CHECK_OPTION(Swizzle::bytes64, SWIZZLE_64B)
CHECK_OPTION(Swizzle::bytes128, SWIZZLE_128B)
CHECK_OPTION(L2Promotion::bytes64, L2_PROMOTION_L2_64B)
CHECK_OPTION(L2Promotion::bytes128, L2_PROMOTION_L2_128B)
CHECK_OPTION(L2Promotion::bytes256, L2_PROMOTION_L2_256B)
CHECK_OPTION(Fill::nan, FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA)
static_assert(sizeof(Descriptor) == sizeof(CUtensorMap) && alignof(Descriptor) >= alignof(CUtensorMap));

// cuda.h turns the name of a function that has several versions into the newest. The oldest of these would take other
// types under the same name, so each must be spelt with its version. The first cuEventElapsedTime is in every driver.
#define TEXT(symbol) #symbol
#define CHECK_VERSION(name, symbol, ...)                                                                         \
  static_assert(sizeof(#symbol) == sizeof(TEXT(symbol)) || __builtin_strcmp(#symbol, "cuEventElapsedTime") == 0, \
                #symbol);
CUBELET_CUDALIKE_FUNCTIONS(CHECK_VERSION)
CUBELET_CUDA_FUNCTIONS(CHECK_VERSION)

#define CHECK_FIELD(ours, theirs) \
  static_assert(offsetof(KernelNode, ours) == offsetof(CUDA_KERNEL_NODE_PARAMS_v2, theirs));
static_assert(sizeof(KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS_v2));
CHECK_FIELD(call.function, func)
CHECK_FIELD(call.grid, gridDimX)
CHECK_FIELD(call.block, blockDimX)
CHECK_FIELD(call.shared_bytes, sharedMemBytes)
CHECK_FIELD(call.parameters, kernelParams)
CHECK_FIELD(extra, extra)
CHECK_FIELD(kernel, kern)
CHECK_FIELD(context, ctx)
