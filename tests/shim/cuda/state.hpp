// The fake driver's GPUs. Queued work runs as late as it may, so a wait that is missing gives a wrong result.
//
//   CUBELET_SHIM_GPUS      their architectures, such as "90,75"; one sm_90 by default
//   CUBELET_SHIM_DRIVER    the driver's version of CUDA; 13000 by default
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "../units.hpp"
#include "backends/cuda/api.hpp"

namespace cubelet::cuda {

struct OpaqueContext {
  int architecture;
  int lost = code::success;  ///< What every call gives once a kernel has faulted.
  std::size_t allocated = 0;

  static constexpr std::size_t memory_bytes = std::size_t{2} << 30;
  int max_shared() const;
};

struct OpaqueStream {
  ContextHandle context;
  std::deque<std::function<void()>> work = {};
  std::uint64_t started = 0;

  std::uint64_t queued() const { return started + work.size(); }
  void push(std::function<void()> task);
  void run_until(std::uint64_t count);
};

struct OpaqueFunction {
  ContextHandle context;
  const shim::Kernel* kernel;
  int max_shared = 48 * 1024;
};

struct Allocation {
  std::size_t bytes;
  ContextHandle context;
  bool is_pinned;
};

struct State {
  std::recursive_mutex mutex;
  std::deque<OpaqueContext> gpus;
  bool initialised = false;
  std::map<Pointer, Allocation> allocations;
  std::deque<OpaqueStream> streams;
};

State& state();
ContextHandle& current();

/// Prints why a call is refused, and gives `status`.
int refuse(int status, const char* why);

/// The frame of a call that needs a context: `owner`, if it is not null.
int in_context(ContextHandle owner, const std::function<int()>& call);

/// Null unless one allocation holds all these bytes.
const Allocation* allocation_of(Pointer first, std::size_t bytes);

}  // namespace cubelet::cuda
