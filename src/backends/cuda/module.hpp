// A kernel on a GPU. Each variant is compiled when a launch first needs it.
#pragma once

#include <atomic>
#include <mutex>

#include "backends/cuda/binary.hpp"
#include "backends/cuda/context.hpp"
#include "backends/cuda/descriptors.hpp"
#include "passes/gpu/gpu.hpp"

namespace cubelet::cuda {

/// What the queues and the modules of one GPU share.
struct Gpu {
  Context context;
  Toolchain toolchain;
  Dim3 max_grid = {};
  std::int64_t max_shared_bytes = 0;
};

/// A loaded variant.
struct Function {
  Function(const Gpu& gpu, const Binary& binary, const KernelSettings& settings);

  Owned<ModuleHandle, &DriverApi::unload_module> module;
  FunctionHandle handle = nullptr;
  Variant variant;
  Dim3 cube_dim;
  unsigned shared_bytes;
  passes::ReportLayout reports;

  KernelNode node(Dim3 cubes, void** parameters) const;
};

class Module final : public backend::Module {
 public:
  Module(const Gpu& gpu, const std::string& stored, const ir::Kernel& traced);

  /// The cheapest variant that is right for this launch. The context is current.
  const Function& function_for(const backend::Launch& launch) const;
  /// Whether any variant may print or fail a check.
  bool may_report() const;
  const Descriptors& descriptors() const { return descriptors_; }

 private:
  void add(const Binary& binary) const;

  const Gpu& gpu_;
  ir::Kernel traced_;
  Descriptors descriptors_{gpu_.context, traced_, gpu_.toolchain.architecture};
  std::optional<passes::LaunchTest> test_;
  mutable std::mutex compiling_;
  mutable std::optional<Function> functions_[3];
  mutable std::atomic<const Function*> loaded_[3] = {};
};

/// Fills `parameters` with a pointer to each argument. `reports` is empty unless the function reports.
void gather_parameters(const backend::Launch& launch, std::span<Pointer> reports, std::vector<void*>& parameters);

}  // namespace cubelet::cuda
