// AMD's run-time compiler, loaded at run time.
#pragma once

#include "backends/cudalike/toolchain.hpp"
#include "backends/hip/api.hpp"
#include "emit/text/hip/generate.hpp"

namespace cubelet::hip {

/// That of this major version of ROCm, from the first of `folders` that has it. It is never unloaded.
/// Throws an error of kind `device` if there is none.
HiprtcApi load_hiprtc(int major, const std::vector<std::string>& folders);

/// Compiles for the GPUs of one architecture.
class Toolchain final : public cudalike::Toolchain {
 public:
  Toolchain(const HiprtcApi& hiprtc, const text::AmdArchitecture& gpu) : api_(hiprtc), gpu_(gpu) {}

  /// A code object. If the source is refused, throws with hiprtc's log.
  std::string build(const ComputeKernel& kernel, bool debug_symbols) const;

 private:
  ir::Kernel optimise(const ir::Kernel& traced) const override;
  ComputeKernel generate(const ir::Kernel& optimised, bool in_pieces) const override;
  std::string build(const ComputeKernel& kernel, const ir::Kernel& traced) const override {
    return build(kernel, traced.settings.debug_symbols);
  }
  passes::Abilities abilities() const override { return text::hip_abilities(gpu_); }
  std::string extension() const override { return "hip"; }
  backend::Listing compiled_listing(const ComputeKernel& kernel) const override {
    return {"hsaco", build(kernel, false)};
  }

  HiprtcApi api_;
  text::AmdArchitecture gpu_;
};

}  // namespace cubelet::hip
