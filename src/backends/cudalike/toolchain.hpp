// From a traced kernel to the variants that one GPU loads.
#pragma once

#include <cubelet/codegen/cuda.hpp>

#include "backends/gpu/variants.hpp"
#include "passes/explain/features.hpp"
#include "runtime/backend.hpp"

namespace cubelet::cudalike {

using gpu::Binary, gpu::Variant;

/// Any thread may use it.
class Toolchain {
 public:
  virtual ~Toolchain() = default;

  /// Gives the general variant in place of the assumed one if no check can be dropped.
  Binary compile(const ir::Kernel& traced, Variant variant) const;
  std::vector<backend::Listing> listings(const ir::Kernel& traced) const;
  std::vector<passes::Remark> explain(const ir::Kernel& traced) const;

 private:
  /// All but the image, and the source.
  std::pair<Binary, ComputeKernel> prepare(const ir::Kernel& traced, Variant variant) const;

  virtual passes::Abilities abilities() const = 0;
  virtual ir::Kernel optimise(const ir::Kernel& traced) const = 0;
  virtual ComputeKernel generate(const ir::Kernel& optimised, bool in_pieces) const = 0;
  virtual std::string build(const ComputeKernel& kernel, const ir::Kernel& traced) const = 0;
  /// Of the source's file.
  virtual std::string extension() const = 0;
  /// What the vendor's compiler makes of the source.
  virtual backend::Listing compiled_listing(const ComputeKernel& kernel) const = 0;
};

}  // namespace cubelet::cudalike
