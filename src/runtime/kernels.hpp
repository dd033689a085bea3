// A device's kernels, from traced to loaded.
#pragma once

#include <atomic>
#include <cubelet/codegen/definition.hpp>
#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "ir/hash.hpp"
#include "runtime/backend.hpp"

namespace cubelet::detail {

struct DeviceState;

/// Code, which all kernels of one hash share.
struct Code {
  std::atomic<const backend::Module*> module = nullptr;

  std::mutex loading;
  std::unique_ptr<ir::Kernel> traced;  ///< Until it is loaded.
  std::unique_ptr<backend::Module> owned;
  ir::Hash hash;
};

/// A traced kernel that a device can run. It never changes.
struct PreparedKernel {
  std::uint32_t id = 0;
  std::string name;
  Code* code = nullptr;
  std::vector<ir::Message> messages;
  std::vector<ir::SourceLine> locations;  ///< Only if there are messages.
  std::vector<bool> is_written;           ///< By a store or an atomic, for each buffer.
};

class Kernels {
 public:
  explicit Kernels(DeviceState& device) : device_(device) {}

  /// Checks the kernel against the device's limits. An equal one that was prepared before is given again.
  const PreparedKernel& prepare(ir::Kernel kernel, Location where);
  const PreparedKernel& find(std::uint32_t id);

  /// Compiles it, or takes it from a cache, when it is first needed.
  const backend::Module* module_of(const PreparedKernel& kernel) {
    const backend::Module* const module = kernel.code->module.load(std::memory_order_acquire);
    return module != nullptr ? module : load(kernel);
  }
  /// The same for many, on several threads. Throws the first error, after the rest are done.
  void load_all(std::span<const PreparedKernel* const> kernels);

  std::atomic<std::int64_t> compilations = 0, cache_hits = 0;

 private:
  const backend::Module* load(const PreparedKernel& kernel);
  std::unique_ptr<backend::Module> fetch_or_compile(const ir::Kernel& kernel, ir::Hash hash);
  void explain(const ir::Kernel& kernel);

  DeviceState& device_;
  std::atomic<bool> has_loaded_ = false;
  std::mutex mutex_;
  std::deque<PreparedKernel> prepared_;
  std::map<ir::Hash, Code> codes_;
  /// By hash and by the text and lines of the messages, which the hash leaves out.
  std::map<std::pair<ir::Hash, std::string>, const PreparedKernel*> by_content_;
  std::set<std::string> explained_;  ///< The specialisations of a kernel mostly earn the same remarks.
};

/// Throws if the kernel needs more shared or local memory than the device has.
void check_memory_limits(const ir::Kernel& kernel, const DeviceState& device, Location where);

}  // namespace cubelet::detail
