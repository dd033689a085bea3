#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "backends/cuda/nvrtc.hpp"
#include "backends/cudalike/toolchain.hpp"
#include "emit/text/cuda/generate.hpp"
#include "ir/inline_ptx.hpp"

namespace cubelet::cuda {

/// Compiles for the GPUs of one architecture.
class Toolchain final : public cudalike::Toolchain {
 public:
  Toolchain(Nvrtc loaded, int gpu)
      : nvrtc(std::move(loaded)),
        target(nvrtc.target_for(gpu)),
        architecture(std::stoi(target.substr(target.find('_') + 1))) {}

  std::string build(const ComputeKernel& kernel, const ir::Kernel& traced) const override {
    const bool has_users_ptx = std::ranges::any_of(traced.functions, [&](const ir::Function& function) {
      const std::optional<ir::InlinePtx> ptx = ir::InlinePtx::of(function);
      return ptx && ptx->since <= architecture;
    });
    return nvrtc.compile(kernel.source, kernel.entry_point, target, traced.settings.debug_symbols, has_users_ptx);
  }

  const Nvrtc nvrtc;
  const std::string target;  ///< What NVRTC is asked for.
  const int architecture;    ///< What the source is written for.

 private:
  passes::Abilities abilities() const override { return text::cuda_abilities(architecture); }
  ir::Kernel optimise(const ir::Kernel& traced) const override {
    return text::optimise_for_cuda(traced, architecture, target.ends_with('a'));
  }
  ComputeKernel generate(const ir::Kernel& optimised, bool in_pieces) const override {
    return text::generate_cuda(optimised, {architecture, in_pieces});
  }
  std::string extension() const override { return "cu"; }
  backend::Listing compiled_listing(const ComputeKernel& kernel) const override {
    return {"ptx",
            nvrtc.compile(kernel.source, kernel.entry_point, fmt::format("compute{}", target.substr(target.find('_'))))
                .c_str()};
  }
};

}  // namespace cubelet::cuda
