// The `cpu` device: compiled kernels behind the host's queues.
#include "backends/cpu/driver.hpp"

#include <fmt/core.h>

#include "backends/cpu/modules.hpp"
#include "backends/cpu/stored.hpp"
#include "runtime/host/backend.hpp"
#include "support/platform.hpp"

namespace cubelet::cpu {
namespace {

class CpuBackend final : public host::Backend {
 public:
  CpuBackend(const DeviceOptions& options, Target target)
      : Backend(options, target.plane_dim()), target_(std::move(target)) {
    capabilities_.description = platform::processor_name();
    capabilities_.target =
        fmt::format("{} {} {} {}", target_.triple, target_.processor, target_.features, compiler_version());
    capabilities_.features = {std::string(target_.name()), fmt::format("{} threads", host::thread_count())};
    if (target_.has_byte_dots()) capabilities_.features.emplace_back("vnni");
    capabilities_.processors = host::thread_count();
    // Large, so that what is tested once per cube costs nothing, and wide, so that planes lie along rows.
    capabilities_.cover[0] = {1024};
    capabilities_.cover[1] = {64, 8};
    capabilities_.cover[2] = {64, 2, 2};
  }

  std::string compile(const ir::Kernel& kernel) override {
    return to_bytes(cpu::compile(kernel, target_, usual_launch));
  }
  std::unique_ptr<backend::Module> load(const std::string& binary, const ir::Kernel& kernel) override {
    return make_module(from_bytes(binary, kernel), kernel, target_);
  }
  std::vector<backend::Listing> listings(const ir::Kernel& kernel) override {
    return {{"s", assembly(kernel, target_)}};
  }
  std::vector<passes::Remark> explain(const ir::Kernel& kernel) override { return cpu::explain(kernel, target_); }

 private:
  Target target_;
};

}  // namespace

// A mistake in CUBELET_CPU_TARGET is thrown by `open`: if it hid the device, the interpreter would silently be the
// best.
backend::Discovery discover() { return {{platform::processor_name()}}; }

std::unique_ptr<backend::Backend> open(int /*index*/, const DeviceOptions& options) {
  return std::make_unique<CpuBackend>(options, host_target());
}

}  // namespace cubelet::cpu
