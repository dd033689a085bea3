// The fake driver: GPUs and memory. Each function refuses what its header says that the real one may.
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "state.hpp"

namespace cubelet::cudalike {
namespace {

constexpr std::size_t page = 64 * 1024, alignment = 256;

std::size_t round_up(std::size_t bytes, std::size_t step) { return (bytes + step - 1) / step * step; }

/// It ends just before a page that cannot be touched, and what lies at its start is not zero.
int allocate(Pointer* pointer, std::size_t bytes, bool is_pinned) {
  return in_context(nullptr, [&] {
    if (bytes == 0) return refuse(code::invalid_value, "an allocation of no bytes");
    if (!is_pinned && bytes > FakeGpu::memory_bytes - current()->allocated) return code::out_of_memory;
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

bool is_pinned(const void* first, std::size_t bytes) {
  const Allocation* found = allocation_of(reinterpret_cast<Pointer>(first), bytes);
  return found != nullptr && found->is_pinned;
}

/// From pageable memory, the real driver would copy but not asynchronously.
int copy(Pointer to, Pointer from, std::size_t bytes, StreamHandle stream, const void* on_host) {
  return on_stream(stream, [&] {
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

State& state() {
  static State& only = *new State();
  return only;
}

FakeGpu*& current() {
  thread_local FakeGpu* context = nullptr;
  return context;
}

int refuse(int status, const char* why) {
  std::fprintf(stderr, "the fake driver refuses: %s\n", why);
  return status;
}

int in_context(FakeGpu* owner, const std::function<int()>& call) {
  const std::lock_guard lock(state().mutex);
  if (current() == nullptr) return refuse(code::invalid_context, "no context is current");
  if (owner != nullptr && owner != current()) return refuse(code::invalid_handle, "a handle of another context");
  const int status = current()->lost != code::success ? current()->lost : call();
  return current()->lost != code::success ? current()->lost : status;
}

int on_stream(StreamHandle& stream, const std::function<int()>& call) {
  return in_context(stream == nullptr ? nullptr : stream->context, [&] {
    if (stream == nullptr) {
      if (current()->default_stream == nullptr)
        current()->default_stream = &state().streams.emplace_back(OpaqueStream{current()});
      stream = current()->default_stream;
    }
    return stream->is_destroyed ? refuse(code::invalid_handle, "a stream that was destroyed") : call();
  });
}

const Allocation* allocation_of(Pointer first, std::size_t bytes) {
  auto found = state().allocations.upper_bound(first);
  if (found == state().allocations.begin()) return nullptr;
  --found;
  return first + bytes <= found->first + found->second.bytes ? &found->second : nullptr;
}

bool is_on_device(Pointer first, std::size_t bytes) {
  const Allocation* found = allocation_of(first, bytes);
  return found != nullptr && (found->is_pinned || found->context == current());
}

int on_gpu(int device, const std::function<int(FakeGpu&)>& call) {
  const std::lock_guard lock(state().mutex);
  if (!state().initialised) return code::not_initialized;
  return device >= 0 && device < std::ssize(state().gpus) ? call(state().gpus[device]) : code::invalid_device;
}

#pragma GCC visibility push(default)
extern "C" {

int SHIM_NAME(cuInit, hipInit)(unsigned flags) {
  const std::lock_guard lock(state().mutex);
  if (flags != 0) return code::invalid_value;
  const char* list = std::getenv("CUBELET_SHIM_GPUS");
  for (const char* next = list == nullptr ? vendor::default_gpus : list; !state().initialised && *next != '\0';) {
    state().gpus.push_back({vendor::parse_architecture(next)});
    next += std::strcspn(next, ",");
    if (*next == ',') ++next;
  }
  state().initialised = !state().gpus.empty();
  return state().initialised ? code::success : code::no_device;
}

int SHIM_NAME(cuDeviceGetCount, hipGetDeviceCount)(int* count) {
  return on_gpu(0, [&](FakeGpu&) { return *count = static_cast<int>(state().gpus.size()), code::success; });
}
int SHIM_NAME(cuDeviceGet, hipDeviceGet)(int* device, int index) {
  return on_gpu(index, [&](FakeGpu&) { return *device = index, code::success; });
}
int SHIM_NAME(cuDeviceGetName, hipDeviceGetName)(char* name, int size, int device) {
  return on_gpu(device, [&](FakeGpu& gpu) {
    return std::snprintf(name, size, "host shim as %s", vendor::name_of(gpu).c_str()), code::success;
  });
}
int SHIM_NAME(cuDeviceTotalMem_v2, hipDeviceTotalMem)(std::size_t* bytes, int device) {
  return on_gpu(device, [&](FakeGpu&) { return *bytes = FakeGpu::memory_bytes, code::success; });
}
int SHIM_NAME(cuDeviceGetAttribute, hipDeviceGetAttribute)(int* value, int which, int device) {
  return on_gpu(device, [&](FakeGpu& gpu) {
    const std::map<int, int> attributes = vendor::attributes_of(gpu);
    return attributes.contains(which) ? (*value = attributes.at(which), code::success) : code::invalid_value;
  });
}

int SHIM_NAME(cuMemAlloc_v2, hipMalloc)(Pointer* pointer, std::size_t bytes) { return allocate(pointer, bytes, false); }
int SHIM_NAME(cuMemFree_v2, hipFree)(Pointer pointer) { return release(pointer, false); }
int SHIM_NAME(cuMemHostAlloc, hipHostMalloc)(void** pointer, std::size_t bytes, unsigned) {
  Pointer address = 0;
  const int status = allocate(&address, bytes, true);
  return *pointer = reinterpret_cast<void*>(address), status;
}
int SHIM_NAME(cuMemFreeHost, hipHostFree)(void* pointer) { return release(reinterpret_cast<Pointer>(pointer), true); }
int SHIM_NAME(cuMemHostGetDevicePointer_v2, hipHostGetDevicePointer)(Pointer* pointer, void* host, unsigned flags) {
  return in_context(nullptr, [&] {
    return flags == 0 && is_pinned(host, 1) ? (*pointer = reinterpret_cast<Pointer>(host), code::success)
                                            : code::invalid_value;
  });
}

int SHIM_NAME(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync)(Pointer to, const void* from, std::size_t bytes,
                                                        StreamHandle stream) {
  return copy(to, reinterpret_cast<Pointer>(from), bytes, stream, from);
}
int SHIM_NAME(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync)(void* to, Pointer from, std::size_t bytes,
                                                        StreamHandle stream) {
  return copy(reinterpret_cast<Pointer>(to), from, bytes, stream, to);
}
int SHIM_NAME(cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync)(Pointer to, Pointer from, std::size_t bytes,
                                                        StreamHandle stream) {
  return copy(to, from, bytes, stream, nullptr);
}
int SHIM_NAME(cuMemsetD8Async, hipMemsetD8Async)(Pointer to, unsigned char byte, std::size_t bytes,
                                                 StreamHandle stream) {
  return on_stream(stream, [&] {
    if (!is_on_device(to, bytes)) return refuse(code::invalid_value, "a fill leaves its allocation");
    stream->push([=] { std::memset(reinterpret_cast<void*>(to), byte, bytes); });
    return code::success;
  });
}
}
#pragma GCC visibility pop

}  // namespace cubelet::cudalike
