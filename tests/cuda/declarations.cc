// Compiles only if Cubelet's declarations of the driver and of NVRTC agree with NVIDIA's headers.
#include <cuda.h>
#include <nvrtc.h>

#include <type_traits>

#include "backends/cuda/api.hpp"
#include "backends/cuda/map_api.hpp"
#include "cubelet/core/tile_format.hpp"

namespace {

using namespace cubelet::cuda;

/// NVIDIA's type as Cubelet writes it.
template <class T>
struct Ours : std::conditional<std::is_enum_v<T>, int, T> {};
template <class T>
struct Ours<T*> : std::type_identity<typename Ours<T>::type*> {};
template <class T>
struct Ours<const T> : std::type_identity<const typename Ours<T>::type> {};
template <class Result, class... Parameters>
struct Ours<Result(Parameters...)>
    : std::type_identity<typename Ours<Result>::type(typename Ours<Parameters>::type...)> {};
#define SAME(theirs, ours) \
  template <>              \
  struct Ours<theirs> : std::type_identity<ours> {};
SAME(CUcontext, ContextHandle)
SAME(CUmodule, ModuleHandle)
SAME(CUfunction, FunctionHandle)
SAME(CUstream, StreamHandle)
SAME(CUevent, EventHandle)
SAME(CUgraph, GraphHandle)
SAME(CUgraphNode, NodeHandle)
SAME(CUgraphExec, ExecutableHandle)
SAME(CUtensorMap, Descriptor)
SAME(nvrtcProgram, ProgramHandle)
SAME(CUDA_KERNEL_NODE_PARAMS_v2, KernelNode)

#define CHECK_FUNCTION(name, symbol, ...) \
  static_assert(std::is_same_v<Ours<decltype(symbol)>::type, int(__VA_ARGS__)>, #symbol);
CUBELET_CUDA_FUNCTIONS(CHECK_FUNCTION)
CUBELET_CUDA_MAP_FUNCTIONS(CHECK_FUNCTION)
CUBELET_NVRTC_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_CONSTANT(name, theirs, value) static_assert(code::name == static_cast<int>(theirs), #theirs);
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
CUBELET_CUDA_FUNCTIONS(CHECK_VERSION)

#define CHECK_FIELD(ours, theirs) \
  static_assert(offsetof(KernelNode, ours) == offsetof(CUDA_KERNEL_NODE_PARAMS_v2, theirs));
static_assert(sizeof(KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS_v2));
CHECK_FIELD(function, func)
CHECK_FIELD(grid, gridDimX)
CHECK_FIELD(block, blockDimX)
CHECK_FIELD(shared_bytes, sharedMemBytes)
CHECK_FIELD(parameters, kernelParams)
CHECK_FIELD(extra, extra)
CHECK_FIELD(kernel, kern)
CHECK_FIELD(context, ctx)

}  // namespace
