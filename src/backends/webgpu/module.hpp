// A kernel on a device. Each variant is compiled when a launch first needs it.
#pragma once

#include "backends/gpu/binary.hpp"
#include "backends/webgpu/gpu.hpp"
#include "emit/text/wgsl/slots.hpp"

namespace cubelet::webgpu {

/// Every argument has an offset, so that a slice needs no variant of its own.
struct Variant {
  bool drops_checks = true;  ///< Those that its launch test makes needless, if there are any.
  passes::portable::Variant shape = {};

  auto operator<=>(const Variant&) const = default;
};

/// The variant that a launch most likely needs.
Variant usual_variant(const Context& context, const ir::Kernel& traced);
/// Its image is WGSL, and its notes say of each storage binding whether it is written.
gpu::Binary compile(const Context& context, const ir::Kernel& traced, const Variant& variant);

/// A loaded variant.
struct Function {
  Function(const Gpu& gpu, const gpu::Binary& binary, const ir::Kernel& traced);

  passes::portable::Interface interface;
  Pipeline pipeline;
};

class Module final : public backend::Module {
 public:
  Module(const Gpu& gpu, const std::string& stored, const ir::Kernel& traced);

  const text::Slots& slots() const { return slots_; }
  bool prints() const { return prints_; }
  bool may_drop_checks(const backend::Launch& launch) const {
    return !test_ || test_->holds(launch.info, launch.cube_count);
  }
  /// Only under the device's lock.
  const Function& function_for(const Variant& variant) const;

 private:
  const Gpu& gpu_;
  ir::Kernel traced_;
  std::size_t info_bytes_;
  text::Slots slots_;
  bool prints_;
  std::optional<passes::LaunchTest> test_;
  mutable std::map<Variant, Function> functions_;
};

}  // namespace cubelet::webgpu
