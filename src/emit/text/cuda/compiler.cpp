#include <algorithm>
#include <ostream>

#include "codegen/definition.hpp"
#include "emit/text/cuda/generate.hpp"
#include "passes/memory_limit.hpp"
#include "support/fail.hpp"

namespace cubelet {
namespace {

struct Architecture {
  int number;
  std::size_t shared_kib;  ///< What one block may ask for.
};

constexpr Architecture architectures[] = {{75, 64},   {80, 163}, {86, 99},   {87, 163},  {88, 99},
                                          {89, 99},   {90, 227}, {100, 227}, {101, 227}, {103, 227},
                                          {110, 227}, {120, 99}, {121, 99}};

const Architecture& find_architecture(const std::string& name) {
  std::string known;
  for (const Architecture& architecture : architectures) {
    const std::string plain = fmt::format("sm_{}", architecture.number);
    if (name == plain || (architecture.number >= 90 && name == plain + 'a')) return architecture;
    known += plain + ", ";
  }
  fail(ErrorKind::argument, {},
       "\"{}\" is no CUDA architecture that Cubelet knows.\nUse {}or from sm_90 on the same with an \"a\".", name,
       known);
}

}  // namespace

CudaCompiler::CudaCompiler(const std::string& architecture) : architecture_(architecture) {
  find_architecture(architecture);
}

ComputeKernel CudaCompiler::compile(const KernelDefinition& definition) const {
  const Compilation compilation(definition);
  const KernelSettings& settings = definition.settings;
  const Dim3 dim = settings.cube_dim;
  if (settings.device.plane_dim != 32) {
    fail(ErrorKind::unsupported, {}, "kernel \"{}\" was traced for planes of {} units, but CUDA's have 32.",
         settings.name, settings.device.plane_dim);
  }
  if (dim.product() > 1024 || dim.z > 64) {
    fail(ErrorKind::limit, {},
         "kernel \"{}\" has cubes of {} x {} x {} units, but CUDA allows 1024 in all and 64 on z.", settings.name,
         dim.x, dim.y, dim.z);
  }
  const int number = find_architecture(architecture_).number;
  ComputeKernel kernel =
      text::generate_cuda(text::optimise_for_cuda(compilation.kernel, number, architecture_.ends_with('a')), {number});
  passes::check_shared_bytes(compilation.kernel, static_cast<std::int64_t>(kernel.shared_memory_size),
                             static_cast<std::int64_t>(max_shared_memory_size()), architecture_);
  return kernel;
}

std::size_t CudaCompiler::elem_size(Elem elem) { return ir::size_of(elem); }

std::size_t CudaCompiler::max_shared_memory_size() const { return find_architecture(architecture_).shared_kib * 1024; }

std::ostream& operator<<(std::ostream& out, const ComputeKernel& kernel) { return out << kernel.source; }

std::ostream& operator<<(std::ostream& out, const CudaCompiler& compiler) {
  return out << "CUDA for " << compiler.architecture();
}

}  // namespace cubelet
