// A kernel on a GPU. Each variant is compiled when a launch first needs it.
#pragma once

#include "backends/cudalike/gpu.hpp"
#include "passes/gpu/gpu.hpp"

namespace cubelet::cudalike {

/// A loaded variant.
struct Function {
  Function(const Gpu& gpu, const Binary& binary, const ir::Kernel& traced);

  Owned<ModuleHandle, &DriverApi::unload_module> module;
  FunctionHandle handle = nullptr;
  Dim3 cube_dim;
  unsigned shared_bytes;
  passes::ReportLayout reports;

  KernelCall call(Dim3 cubes, void** parameters) const;
};

class Module final : public backend::Module {
 public:
  Module(const Gpu& gpu, const std::string& stored, const ir::Kernel& traced);

  /// The cheapest variant that is right for this launch. The context is current.
  const Function& function_for(const backend::Launch& launch) const {
    return variants_.for_launch(*this, launch, max_grid_);
  }
  /// Whether any variant may print or fail a check.
  bool may_report() const;
  /// The largest grid of one launch.
  Dim3 max_grid() const { return max_grid_; }
  /// May be null.
  const ExtraParameters* extra_parameters() const { return extra_parameters_.get(); }

 private:
  ir::Kernel traced_;
  Dim3 max_grid_;
  std::unique_ptr<ExtraParameters> extra_parameters_;
  gpu::Variants<Function> variants_;
};

/// Fills `parameters` with a pointer to each argument. `reports` is empty unless the function reports.
void gather_parameters(const backend::Launch& launch, std::span<Pointer> reports, std::vector<void*>& parameters);

}  // namespace cubelet::cudalike
