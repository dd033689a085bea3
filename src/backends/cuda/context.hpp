// The driver, loaded at run time, and the primary context of one GPU.
#pragma once

#include <string>

#include "backends/cuda/api.hpp"

namespace cubelet::cuda {

struct LoadedDriver : DriverApi {
  int cuda_version = 0;    ///< 12040 for 12.4.
  std::string why_absent;  ///< Unless this is empty, nothing may be called.
};

/// Loads and initialises the driver, once.
const LoadedDriver& driver();

/// "CUDA_ERROR_INVALID_VALUE (invalid argument)".
std::string describe_status(const DriverApi& api, int status);

/// Other libraries use the primary context too, so each can work on the other's memory.
class Context {
 public:
  explicit Context(int index);

  /// Throws unless `status` is success. `doing` completes "while".
  void check(int status, const char* doing) const {
    if (status != code::success) throw_status(status, doing);
  }
  /// For a query: false if the work is not done yet.
  bool is_done(int status) const;
  int attribute(int which) const;

  /// Makes the context current on this thread while it lives. Afterwards the thread has the context that it had, if it
  /// had one. If this fails, so does the next call, which reports it.
  class Scope {
   public:
    explicit Scope(const Context& context) noexcept;
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const DriverApi& api_;
    ContextHandle other_ = nullptr;
  };

  const DriverApi& api;
  const std::string name;  ///< "cuda:0".
  int device = 0;

 private:
  [[noreturn]] void throw_status(int status, const char* doing) const;

  ContextHandle handle_ = nullptr;
};

/// Destroys a handle of the driver with its owner. A failure there is ignored: the context is lost, or the process
/// ends.
template <class Handle, int (*DriverApi::*Destroy)(Handle)>
class Owned {
 public:
  explicit Owned(const Context& context) : context_(context) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle == Handle{}) return;
    const Context::Scope scope(context_);
    (context_.api.*Destroy)(handle);
  }

  Handle handle = {};

 private:
  const Context& context_;
};

using OwnedEvent = Owned<EventHandle, &DriverApi::destroy_event>;
using OwnedPinned = Owned<void*, &DriverApi::release_pinned>;

}  // namespace cubelet::cuda
