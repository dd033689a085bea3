// What the devices that interpret kernels have in common.
#pragma once

#include "interpreter/interpreter.hpp"
#include "ir/verify.hpp"
#include "runtime/host/backend.hpp"

namespace cubelet::interpreter {

class Backend : public host::Backend {
 public:
  /// There is no code to make. What can be stored is that the kernel was found sound.
  std::string compile(const ir::Kernel& kernel) override {
    ir::verify(kernel, "tracing");
    return "verified";
  }

 protected:
  Backend(const DeviceOptions& options, const char* name, const char* description) : host::Backend(options, 32) {
    capabilities_.description = description;
    capabilities_.target = name;
    capabilities_.cover[0] = {64};
    capabilities_.cover[1] = {8, 8};
    capabilities_.cover[2] = {4, 4, 4};
  }
};

inline Report report_to(backend::ReportSink& sink, const backend::Launch& launch) {
  return [&sink, kernel = launch.kernel_id](std::uint32_t message, std::span<const ir::Bits> arguments) {
    sink.report(kernel, message, arguments.data());
  };
}

}  // namespace cubelet::interpreter
