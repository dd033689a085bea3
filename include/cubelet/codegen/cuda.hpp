// Kernels as CUDA C++. This needs no GPU and no toolkit.
#pragma once

#include <cstddef>
#include <cubelet/codegen/compiler.hpp>

namespace cubelet {

/// A kernel as source text, with what a launch needs to know.
struct ComputeKernel {
  std::string source;
  std::string entry_point;
  Dim3 cube_dim;
  std::size_t shared_memory_size = 0;  ///< In bytes. A launch passes it as dynamic shared memory.
};

/// Prints the source.
CUBELET_API std::ostream& operator<<(std::ostream& out, const ComputeKernel& kernel);

class CUBELET_API CudaCompiler {
 public:
  using Representation = ComputeKernel;

  /// For sm_75, whose source suits every later GPU too.
  CudaCompiler() : CudaCompiler("sm_75") {}
  /// For an architecture from "sm_75" to "sm_121a". Throws an error of kind `argument` for any other.
  explicit CudaCompiler(const std::string& architecture);

  /// Throws an error of kind `limit` if the kernel needs more than the architecture has.
  ComputeKernel compile(const KernelDefinition& definition) const;

  /// In bytes. `Elem::index` counts as its widest, 8.
  static std::size_t elem_size(Elem elem);
  /// In bytes, for one cube.
  std::size_t max_shared_memory_size() const;
  const std::string& architecture() const { return architecture_; }

 private:
  std::string architecture_;
};

CUBELET_API std::ostream& operator<<(std::ostream& out, const CudaCompiler& compiler);

}  // namespace cubelet
