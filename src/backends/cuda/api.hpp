// The part of the driver's and NVRTC's C interfaces that Cubelet calls, so that building needs no SDK.
// tests/cuda/declarations.cc checks each line against cuda.h and nvrtc.h.
#pragma once

#include <cstddef>

namespace cubelet::cuda {

using Pointer = unsigned long long;
using ContextHandle = struct OpaqueContext*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using GraphHandle = struct OpaqueGraph*;
using NodeHandle = struct OpaqueNode*;
using ExecutableHandle = struct OpaqueExecutable*;
using ProgramHandle = struct OpaqueProgram*;
using HostFunction = void (*)(void*);

struct KernelNode {
  FunctionHandle function;
  unsigned grid[3], block[3], shared_bytes;
  void** parameters;
  void** extra = nullptr;
  void* kernel = nullptr;
  ContextHandle context = nullptr;
};

// X(our name, NVIDIA's name, value)
#define CUBELET_CUDA_CONSTANTS(X)                                                 \
  X(success, CUDA_SUCCESS, 0)                                                     \
  X(invalid_value, CUDA_ERROR_INVALID_VALUE, 1)                                   \
  X(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                   \
  X(not_initialized, CUDA_ERROR_NOT_INITIALIZED, 3)                               \
  X(deinitialized, CUDA_ERROR_DEINITIALIZED, 4)                                   \
  X(stub_library, CUDA_ERROR_STUB_LIBRARY, 34)                                    \
  X(no_device, CUDA_ERROR_NO_DEVICE, 100)                                         \
  X(invalid_device, CUDA_ERROR_INVALID_DEVICE, 101)                               \
  X(invalid_image, CUDA_ERROR_INVALID_IMAGE, 200)                                 \
  X(invalid_context, CUDA_ERROR_INVALID_CONTEXT, 201)                             \
  X(no_binary_for_gpu, CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                         \
  X(uncorrectable_memory, CUDA_ERROR_ECC_UNCORRECTABLE, 214)                      \
  X(unsupported_ptx, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                     \
  X(invalid_handle, CUDA_ERROR_INVALID_HANDLE, 400)                               \
  X(not_found, CUDA_ERROR_NOT_FOUND, 500)                                         \
  X(not_ready, CUDA_ERROR_NOT_READY, 600)                                         \
  X(illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS, 700)                             \
  X(out_of_resources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 701)                    \
  X(launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT, 702)                               \
  X(context_destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED, 709)                      \
  X(device_assertion, CUDA_ERROR_ASSERT, 710)                                     \
  X(stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                            \
  X(misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS, 716)                       \
  X(launch_failed, CUDA_ERROR_LAUNCH_FAILED, 719)                                 \
  X(not_permitted, CUDA_ERROR_NOT_PERMITTED, 800)                                 \
  X(driver_mismatch, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803)                      \
  X(max_threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)          \
  X(max_block_x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                          \
  X(max_block_y, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3)                          \
  X(max_block_z, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4)                          \
  X(max_grid_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                            \
  X(max_grid_y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6)                            \
  X(max_grid_z, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 7)                            \
  X(capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)           \
  X(capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)           \
  X(max_shared_opt_in, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(max_dynamic_shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)       \
  X(pointer_on_device, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, 3)                    \
  X(stream_non_blocking, CU_STREAM_NON_BLOCKING, 1)                               \
  X(event_without_timing, CU_EVENT_DISABLE_TIMING, 2)                             \
  X(host_memory_mapped, CU_MEMHOSTALLOC_DEVICEMAP, 2)

namespace code {
#define CUBELET_CONSTANT(name, theirs, value) inline constexpr int name = value;
CUBELET_CUDA_CONSTANTS(CUBELET_CONSTANT)
#undef CUBELET_CONSTANT
}  // namespace code

// X(our name, symbol, parameters). Each gives a status. The symbols are in every driver from CUDA 12.0 on.
#define CUBELET_CUDA_FUNCTIONS(X)                                                                                 \
  X(init, cuInit, unsigned)                                                                                       \
  X(version, cuDriverGetVersion, int*)                                                                            \
  X(error_name, cuGetErrorName, int, const char**)                                                                \
  X(error_text, cuGetErrorString, int, const char**)                                                              \
  X(device_count, cuDeviceGetCount, int*)                                                                         \
  X(device_at, cuDeviceGet, int*, int)                                                                            \
  X(device_name, cuDeviceGetName, char*, int, int)                                                                \
  X(device_attribute, cuDeviceGetAttribute, int*, int, int)                                                       \
  X(device_memory, cuDeviceTotalMem_v2, std::size_t*, int)                                                        \
  X(retain_primary_context, cuDevicePrimaryCtxRetain, ContextHandle*, int)                                        \
  X(current_context, cuCtxGetCurrent, ContextHandle*)                                                             \
  X(set_context, cuCtxSetCurrent, ContextHandle)                                                                  \
  X(allocate, cuMemAlloc_v2, Pointer*, std::size_t)                                                               \
  X(release, cuMemFree_v2, Pointer)                                                                               \
  X(allocate_pinned, cuMemHostAlloc, void**, std::size_t, unsigned)                                               \
  X(release_pinned, cuMemFreeHost, void*)                                                                         \
  X(pinned_on_device, cuMemHostGetDevicePointer_v2, Pointer*, void*, unsigned)                                    \
  X(pointer_attribute, cuPointerGetAttribute, void*, int, Pointer)                                                \
  X(copy_to_device, cuMemcpyHtoDAsync_v2, Pointer, const void*, std::size_t, StreamHandle)                        \
  X(copy_to_host, cuMemcpyDtoHAsync_v2, void*, Pointer, std::size_t, StreamHandle)                                \
  X(copy_on_device, cuMemcpyDtoDAsync_v2, Pointer, Pointer, std::size_t, StreamHandle)                            \
  X(fill, cuMemsetD8Async, Pointer, unsigned char, std::size_t, StreamHandle)                                     \
  X(load_module, cuModuleLoadData, ModuleHandle*, const void*)                                                    \
  X(unload_module, cuModuleUnload, ModuleHandle)                                                                  \
  X(find_function, cuModuleGetFunction, FunctionHandle*, ModuleHandle, const char*)                               \
  X(set_function_attribute, cuFuncSetAttribute, FunctionHandle, int, int)                                         \
  X(launch, cuLaunchKernel, FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    StreamHandle, void**, void**)                                                                                 \
  X(launch_on_host, cuLaunchHostFunc, StreamHandle, HostFunction, void*)                                          \
  X(create_stream, cuStreamCreate, StreamHandle*, unsigned)                                                       \
  X(destroy_stream, cuStreamDestroy_v2, StreamHandle)                                                             \
  X(wait_for_stream, cuStreamSynchronize, StreamHandle)                                                           \
  X(query_stream, cuStreamQuery, StreamHandle)                                                                    \
  X(stream_wait_event, cuStreamWaitEvent, StreamHandle, EventHandle, unsigned)                                    \
  X(create_event, cuEventCreate, EventHandle*, unsigned)                                                          \
  X(destroy_event, cuEventDestroy_v2, EventHandle)                                                                \
  X(record_event, cuEventRecord, EventHandle, StreamHandle)                                                       \
  X(wait_for_event, cuEventSynchronize, EventHandle)                                                              \
  X(query_event, cuEventQuery, EventHandle)                                                                       \
  X(elapsed_time, cuEventElapsedTime, float*, EventHandle, EventHandle)                                           \
  X(create_graph, cuGraphCreate, GraphHandle*, unsigned)                                                          \
  X(destroy_graph, cuGraphDestroy, GraphHandle)                                                                   \
  X(add_kernel_node, cuGraphAddKernelNode_v2, NodeHandle*, GraphHandle, const NodeHandle*, std::size_t,           \
    const KernelNode*)                                                                                            \
  X(instantiate, cuGraphInstantiateWithFlags, ExecutableHandle*, GraphHandle, unsigned long long)                 \
  X(update_kernel_node, cuGraphExecKernelNodeSetParams_v2, ExecutableHandle, NodeHandle, const KernelNode*)       \
  X(launch_graph, cuGraphLaunch, ExecutableHandle, StreamHandle)                                                  \
  X(destroy_executable, cuGraphExecDestroy, ExecutableHandle)

#define CUBELET_NVRTC_FUNCTIONS(X)                                                                                     \
  X(version, nvrtcVersion, int*, int*)                                                                                 \
  X(architecture_count, nvrtcGetNumSupportedArchs, int*)                                                               \
  X(architectures, nvrtcGetSupportedArchs, int*)                                                                       \
  X(create, nvrtcCreateProgram, ProgramHandle*, const char*, const char*, int, const char* const*, const char* const*) \
  X(destroy, nvrtcDestroyProgram, ProgramHandle*)                                                                      \
  X(compile, nvrtcCompileProgram, ProgramHandle, int, const char* const*)                                              \
  X(log_size, nvrtcGetProgramLogSize, ProgramHandle, std::size_t*)                                                     \
  X(log, nvrtcGetProgramLog, ProgramHandle, char*)                                                                     \
  X(cubin_size, nvrtcGetCUBINSize, ProgramHandle, std::size_t*)                                                        \
  X(cubin, nvrtcGetCUBIN, ProgramHandle, char*)                                                                        \
  X(ptx_size, nvrtcGetPTXSize, ProgramHandle, std::size_t*)                                                            \
  X(ptx, nvrtcGetPTX, ProgramHandle, char*)

#define CUBELET_MEMBER(name, symbol, ...) int (*name)(__VA_ARGS__) = nullptr;
struct DriverApi {
  CUBELET_CUDA_FUNCTIONS(CUBELET_MEMBER)
};
struct NvrtcApi {
  CUBELET_NVRTC_FUNCTIONS(CUBELET_MEMBER)
};
#undef CUBELET_MEMBER

}  // namespace cubelet::cuda
