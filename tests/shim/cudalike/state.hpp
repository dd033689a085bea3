// The fake driver's GPUs, for CUDA and for HIP. Queued work runs as late as it may, so a wait that is missing gives a
// wrong result. CUBELET_SHIM_GPUS lists their architectures.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "../units.hpp"
#include "backends/cudalike/api.hpp"
#include "names.hpp"

namespace cubelet::cudalike {

struct FakeGpu {
  int architecture;          ///< 90 for sm_90, and 0x90a for gfx90a.
  int lost = code::success;  ///< What every call gives once a kernel has faulted.
  std::size_t allocated = 0;
  StreamHandle default_stream = nullptr;  ///< Made when it is first used. No other stream waits for it.

  static constexpr std::size_t memory_bytes = std::size_t{2} << 30;
};

struct OpaqueStream {
  FakeGpu* context;
  std::deque<std::function<void()>> work = {};
  std::uint64_t started = 0;
  bool is_destroyed = false;

  std::uint64_t queued() const { return started + work.size(); }
  void push(std::function<void()> task);
  void run_until(std::uint64_t count);
};

struct OpaqueFunction {
  FakeGpu* context;
  const shim::Kernel* kernel;
  int max_shared;
};

struct Allocation {
  std::size_t bytes;
  FakeGpu* context;
  bool is_pinned;
};

struct State {
  std::recursive_mutex mutex;
  std::deque<FakeGpu> gpus;
  bool initialised = false;
  std::map<Pointer, Allocation> allocations;
  std::deque<OpaqueStream> streams;
};

State& state();
FakeGpu*& current();

/// Prints why a call is refused, and gives `status`.
int refuse(int status, const char* why);

/// The frame of a call that needs a context: `owner`, if it is not null.
int in_context(FakeGpu* owner, const std::function<int()>& call);

/// The same for a call on a stream. Null is replaced by the context's default stream.
int on_stream(StreamHandle& stream, const std::function<int()>& call);

/// Null unless one allocation holds all these bytes.
const Allocation* allocation_of(Pointer first, std::size_t bytes);

/// Whether the current GPU can use these bytes.
bool is_on_device(Pointer first, std::size_t bytes);
int on_gpu(int device, const std::function<int(FakeGpu&)>& call);

int add_node(NodeHandle* added, GraphHandle graph, const NodeHandle* before, std::size_t count, const KernelCall& call);
int update_node(ExecutableHandle executable, NodeHandle changed, const KernelCall& call);

/// What each vendor's shim defines.
namespace vendor {

extern const char* const default_gpus;
/// From an entry of CUBELET_SHIM_GPUS.
int parse_architecture(const char* text);
std::string name_of(const FakeGpu& gpu);
std::map<int, int> attributes_of(const FakeGpu& gpu);
unsigned plane_dim(const FakeGpu& gpu);
/// Whether code that was compiled for `target` runs on the GPU.
bool runs(const std::string& target, const FakeGpu& gpu);
/// Whether the driver takes this grid and block, which have no zeros and at most 1,024 units.
bool fits(const KernelCall& call);
int status_of(shim::Fault fault);
/// What a function may have without asking.
extern const int default_shared_bytes;

}  // namespace vendor
}  // namespace cubelet::cudalike
