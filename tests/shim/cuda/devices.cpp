// The fake driver: GPUs, contexts and memory. Each function refuses what cuda.h says that the real one may.
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "state.hpp"

namespace cubelet::cuda {
namespace {

constexpr std::size_t page = 64 * 1024, alignment = 256;

int driver_version() {
  const char* given = std::getenv("CUBELET_SHIM_DRIVER");
  return given == nullptr ? 13000 : std::atoi(given);
}

int on_gpu(int device, const std::function<int(OpaqueContext&)>& call) {
  const std::lock_guard lock(state().mutex);
  if (!state().initialised) return code::not_initialized;
  return device >= 0 && device < std::ssize(state().gpus) ? call(state().gpus[device]) : code::invalid_device;
}

std::size_t round_up(std::size_t bytes, std::size_t step) { return (bytes + step - 1) / step * step; }

/// It ends just before a page that cannot be touched, and what lies at its start is not zero.
int allocate(Pointer* pointer, std::size_t bytes, bool is_pinned) {
  return in_context(nullptr, [&] {
    if (bytes == 0) return refuse(code::invalid_value, "an allocation of no bytes");
    if (!is_pinned && bytes > OpaqueContext::memory_bytes - current()->allocated) return code::out_of_memory;
    const std::size_t size = round_up(bytes, page);
    void* mapped =
        mmap(nullptr, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) return code::out_of_memory;
    char* end = static_cast<char*>(mapped) + size;
    mprotect(end, page, PROT_NONE);
    *pointer =
        reinterpret_cast<Pointer>(std::memset(end - round_up(bytes, alignment), 0xcd, std::min(bytes, 16 * page)));
    state().allocations[*pointer] = {bytes, current(), is_pinned};
    if (!is_pinned) current()->allocated += bytes;
    return code::success;
  });
}

int release(Pointer pointer, bool is_pinned) {
  return in_context(nullptr, [&] {
    const auto found = state().allocations.find(pointer);
    if (found == state().allocations.end() || found->second.is_pinned != is_pinned) {
      return refuse(code::invalid_value, "freeing what was not allocated");
    }
    const std::size_t bytes = found->second.bytes, size = round_up(bytes, page);
    munmap(reinterpret_cast<void*>(pointer + round_up(bytes, alignment) - size), size + page);
    if (!is_pinned) found->second.context->allocated -= bytes;
    state().allocations.erase(found);
    return code::success;
  });
}

bool is_on_device(Pointer first, std::size_t bytes) {
  const Allocation* found = allocation_of(first, bytes);
  return found != nullptr && (found->is_pinned || found->context == current());
}

bool is_pinned(const void* first, std::size_t bytes) {
  const Allocation* found = allocation_of(reinterpret_cast<Pointer>(first), bytes);
  return found != nullptr && found->is_pinned;
}

/// From pageable memory, the real driver would copy but not asynchronously.
int copy(Pointer to, Pointer from, std::size_t bytes, StreamHandle stream, const void* on_host) {
  return in_context(stream->context, [&] {
    if (on_host != nullptr && !is_pinned(on_host, bytes))
      return refuse(code::invalid_value, "host memory is not pinned");
    if (!is_on_device(to, bytes) || !is_on_device(from, bytes))
      return refuse(code::invalid_value, "a copy leaves its allocation");
    if (to < from + bytes && from < to + bytes) return refuse(code::invalid_value, "a copy overlaps itself");
    stream->push([=] { std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), bytes); });
    return code::success;
  });
}

}  // namespace

int OpaqueContext::max_shared() const {
  return 1024 * (architecture <= 75                         ? 64
                 : architecture == 80 || architecture == 87 ? 163
                 : architecture < 90 || architecture >= 120 ? 99
                                                            : 227);
}

State& state() {
  static State& only = *new State();
  return only;
}

ContextHandle& current() {
  thread_local ContextHandle context = nullptr;
  return context;
}

int refuse(int status, const char* why) {
  std::fprintf(stderr, "the fake CUDA driver refuses: %s\n", why);
  return status;
}

int in_context(ContextHandle owner, const std::function<int()>& call) {
  const std::lock_guard lock(state().mutex);
  if (current() == nullptr) return refuse(code::invalid_context, "no context is current");
  if (owner != nullptr && owner != current()) return refuse(code::invalid_handle, "a handle of another context");
  const int status = current()->lost != code::success ? current()->lost : call();
  return current()->lost != code::success ? current()->lost : status;
}

const Allocation* allocation_of(Pointer first, std::size_t bytes) {
  auto found = state().allocations.upper_bound(first);
  if (found == state().allocations.begin()) return nullptr;
  --found;
  return first + bytes <= found->first + found->second.bytes ? &found->second : nullptr;
}

#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned flags) {
  const std::lock_guard lock(state().mutex);
  if (flags != 0) return code::invalid_value;
  const char* list = std::getenv("CUBELET_SHIM_GPUS");
  for (const char* next = list == nullptr ? "90" : list; !state().initialised && *next != '\0';) {
    state().gpus.push_back({std::atoi(next)});
    next += std::strcspn(next, ",");
    if (*next == ',') ++next;
  }
  state().initialised = !state().gpus.empty();
  return state().initialised ? code::success : code::no_device;
}

int cuDriverGetVersion(int* version) { return *version = driver_version(), code::success; }

int cuGetErrorName(int status, const char** name) {
#define SHIM_NAME(ours, theirs, value) \
  if (status == value && std::strncmp(#theirs, "CUDA_", 5) == 0) return *name = #theirs, code::success;
  CUBELET_CUDA_CONSTANTS(SHIM_NAME)
  return code::invalid_value;
}
int cuGetErrorString(int, const char** text) { return *text = "from the shim", code::success; }

int cuDeviceGetCount(int* count) {
  return on_gpu(0, [&](OpaqueContext&) { return *count = static_cast<int>(state().gpus.size()), code::success; });
}
int cuDeviceGet(int* device, int index) {
  return on_gpu(index, [&](OpaqueContext&) { return *device = index, code::success; });
}
int cuDeviceGetName(char* name, int size, int device) {
  return on_gpu(device, [&](OpaqueContext& gpu) {
    return std::snprintf(name, size, "host shim as sm_%d", gpu.architecture), code::success;
  });
}
int cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
  return on_gpu(device, [&](OpaqueContext&) { return *bytes = OpaqueContext::memory_bytes, code::success; });
}
int cuDeviceGetAttribute(int* value, int which, int device) {
  return on_gpu(device, [&](OpaqueContext& gpu) {
    const std::map<int, int> attributes = {{code::max_threads_per_block, 1024},
                                           {code::max_block_x, 1024},
                                           {code::max_block_y, 1024},
                                           {code::max_block_z, 64},
                                           {code::max_grid_x, 0x7fffffff},
                                           {code::max_grid_y, 65535},
                                           {code::max_grid_z, 65535},
                                           {code::capability_major, gpu.architecture / 10},
                                           {code::capability_minor, gpu.architecture % 10},
                                           {code::max_shared_opt_in, gpu.max_shared()}};
    return attributes.contains(which) ? (*value = attributes.at(which), code::success) : code::invalid_value;
  });
}

int cuDevicePrimaryCtxRetain(ContextHandle* context, int device) {
  return on_gpu(device, [&](OpaqueContext& gpu) { return *context = &gpu, code::success; });
}
int cuCtxGetCurrent(ContextHandle* context) { return *context = current(), code::success; }
int cuCtxSetCurrent(ContextHandle context) { return current() = context, code::success; }

int cuMemAlloc_v2(Pointer* pointer, std::size_t bytes) { return allocate(pointer, bytes, false); }
int cuMemFree_v2(Pointer pointer) { return release(pointer, false); }
int cuMemHostAlloc(void** pointer, std::size_t bytes, unsigned) {
  Pointer address = 0;
  const int status = allocate(&address, bytes, true);
  return *pointer = reinterpret_cast<void*>(address), status;
}
int cuMemFreeHost(void* pointer) { return release(reinterpret_cast<Pointer>(pointer), true); }
int cuMemHostGetDevicePointer_v2(Pointer* pointer, void* host, unsigned flags) {
  return in_context(nullptr, [&] {
    return flags == 0 && is_pinned(host, 1) ? (*pointer = reinterpret_cast<Pointer>(host), code::success)
                                            : code::invalid_value;
  });
}
int cuPointerGetAttribute(void* value, int which, Pointer pointer) {
  return in_context(nullptr, [&] {
    if (which != code::pointer_on_device || !is_on_device(pointer, 1)) return code::invalid_value;
    return *static_cast<Pointer*>(value) = pointer, code::success;
  });
}

int cuMemcpyHtoDAsync_v2(Pointer to, const void* from, std::size_t bytes, StreamHandle stream) {
  return copy(to, reinterpret_cast<Pointer>(from), bytes, stream, from);
}
int cuMemcpyDtoHAsync_v2(void* to, Pointer from, std::size_t bytes, StreamHandle stream) {
  return copy(reinterpret_cast<Pointer>(to), from, bytes, stream, to);
}
int cuMemcpyDtoDAsync_v2(Pointer to, Pointer from, std::size_t bytes, StreamHandle stream) {
  return copy(to, from, bytes, stream, nullptr);
}
int cuMemsetD8Async(Pointer to, unsigned char byte, std::size_t bytes, StreamHandle stream) {
  return in_context(stream->context, [&] {
    if (!is_on_device(to, bytes)) return refuse(code::invalid_value, "a fill leaves its allocation");
    stream->push([=] { std::memset(reinterpret_cast<void*>(to), byte, bytes); });
    return code::success;
  });
}
}
#pragma GCC visibility pop

}  // namespace cubelet::cuda
