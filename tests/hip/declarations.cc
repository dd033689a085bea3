// Compiles only if Cubelet's declarations of HIP and of hiprtc agree with AMD's headers.
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include "../vendor_types.hpp"

#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include "backends/hip/api.hpp"

using namespace cubelet::cudalike;
using cubelet::hip::KernelNode, cubelet::hip::PointerAttributes, cubelet::hip::Properties;

CALLED(hipModule_t, ModuleHandle)
CALLED(hipFunction_t, FunctionHandle)
CALLED(hipStream_t, StreamHandle)
CALLED(hipEvent_t, EventHandle)
CALLED(hipGraph_t, GraphHandle)
CALLED(hipGraphNode_t, NodeHandle)
CALLED(hipGraphExec_t, ExecutableHandle)
CALLED(hiprtcProgram, ProgramHandle)
CALLED(hipKernelNodeParams, KernelNode)
CALLED(hipPointerAttribute_t, PointerAttributes)
CALLED(hipDeviceProp_t, Properties)
// HIP has a pointer where CUDA has an integer of that size. Both sides are compared with the integer in its place.
static_assert(sizeof(Pointer) == sizeof(void*));
CALLED(void*, Pointer)
CALLED(const void*, Pointer)

#define CHECK_FUNCTION(name, symbol, ...) \
  static_assert(std::is_same_v<Ours<decltype(symbol)>::type, Ours<int(__VA_ARGS__)>::type>, #symbol);
#define CHECK_COMMON_FUNCTION(name, cuda, hip, ...) CHECK_FUNCTION(name, hip, __VA_ARGS__)

// Before ROCm 6, which is what Debian 12 has, the properties have another layout.
#if HIP_VERSION_MAJOR >= 6
static_assert(sizeof(Properties) == sizeof(hipDeviceProp_t) && alignof(Properties) == alignof(hipDeviceProp_t));
static_assert(offsetof(Properties, architecture) == offsetof(hipDeviceProp_t, gcnArchName));
#else
#define hipGetDevicePropertiesR0600 hipGetDeviceProperties
#endif
// Some releases leave this `const` out.
CALLED(const char* const*, const char**)

CUBELET_CUDALIKE_FUNCTIONS(CHECK_COMMON_FUNCTION)
CUBELET_CUDALIKE_RTC_FUNCTIONS(CHECK_COMMON_FUNCTION)
CUBELET_HIP_FUNCTIONS(CHECK_FUNCTION)
CUBELET_HIPRTC_FUNCTIONS(CHECK_FUNCTION)
static_assert(std::is_same_v<Ours<decltype(hipGetErrorName)>::type*, decltype(cubelet::hip::DriverApi::error_name)>);

#define CHECK_CONSTANT(name, theirs, value) \
  static_assert(cubelet::hip::code::name == static_cast<int>(theirs), #theirs);
#define CHECK_COMMON_CONSTANT(name, cuda, hip, value) CHECK_CONSTANT(name, hip, value)
CUBELET_CUDALIKE_CONSTANTS(CHECK_COMMON_CONSTANT)
CUBELET_HIP_CONSTANTS(CHECK_CONSTANT)

#define CHECK_FIELD(Own, Theirs, own, theirs) \
  static_assert(offsetof(Own, own) == offsetof(Theirs, theirs) && sizeof(Own::own) == sizeof(Theirs::theirs));
static_assert(sizeof(KernelNode) == sizeof(hipKernelNodeParams));
CHECK_FIELD(KernelNode, hipKernelNodeParams, block, blockDim)
CHECK_FIELD(KernelNode, hipKernelNodeParams, extra, extra)
CHECK_FIELD(KernelNode, hipKernelNodeParams, function, func)
CHECK_FIELD(KernelNode, hipKernelNodeParams, grid, gridDim)
CHECK_FIELD(KernelNode, hipKernelNodeParams, parameters, kernelParams)
CHECK_FIELD(KernelNode, hipKernelNodeParams, shared_bytes, sharedMemBytes)
static_assert(sizeof(PointerAttributes) == sizeof(hipPointerAttribute_t));
CHECK_FIELD(PointerAttributes, hipPointerAttribute_t, device, device)
CHECK_FIELD(PointerAttributes, hipPointerAttribute_t, on_device, devicePointer)
CHECK_FIELD(PointerAttributes, hipPointerAttribute_t, on_host, hostPointer)
CHECK_FIELD(PointerAttributes, hipPointerAttribute_t, is_managed, isManaged)
CHECK_FIELD(PointerAttributes, hipPointerAttribute_t, flags, allocationFlags)
