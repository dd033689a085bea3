#include <cubelet/codegen/hip.hpp>
#include <ostream>

#include "codegen/definition.hpp"
#include "emit/text/hip/generate.hpp"
#include "passes/memory_limit.hpp"
#include "support/fail.hpp"

namespace cubelet {
namespace {

const text::AmdArchitecture& find_architecture(const std::string& name) {
  if (const text::AmdArchitecture* found = text::find_amd_architecture(name)) return *found;
  fail(ErrorKind::argument, {}, "\"{}\" is no AMD architecture that Cubelet knows.\nUse one of {}.", name,
       text::amd_architecture_names());
}

}  // namespace

HipCompiler::HipCompiler(const std::string& architecture) : architecture_(find_architecture(architecture).name) {}

ComputeKernel HipCompiler::compile(const KernelDefinition& definition) const {
  const Compilation compilation(definition);
  const KernelSettings& settings = definition.settings;
  const text::AmdArchitecture& gpu = find_architecture(architecture_);
  if (settings.device.plane_dim > gpu.wave()) {
    fail(ErrorKind::unsupported, {},
         "kernel \"{}\" was traced for planes of {} units, but those of {} have at most {}.\n"
         "Trace it with settings.device = compiler.properties().",
         settings.name, settings.device.plane_dim, gpu.name, gpu.wave());
  }
  if (const Dim3 dim = settings.cube_dim; dim.product() > gpu.properties().max_units_per_cube) {
    fail(ErrorKind::limit, {}, "kernel \"{}\" has cubes of {} x {} x {} units, but HIP allows {} in all.",
         settings.name, dim.x, dim.y, dim.z, gpu.properties().max_units_per_cube);
  }
  ComputeKernel kernel = text::generate_hip(text::optimise_for_hip(compilation.kernel, gpu), {gpu});
  passes::check_shared_bytes(compilation.kernel, static_cast<std::int64_t>(kernel.shared_memory_size),
                             static_cast<std::int64_t>(max_shared_memory_size()), architecture_);
  return kernel;
}

std::size_t HipCompiler::elem_size(Elem elem) { return ir::size_of(elem); }

std::size_t HipCompiler::max_shared_memory_size() const { return properties().max_shared_memory; }

DeviceProperties HipCompiler::properties() const { return find_architecture(architecture_).properties(); }

std::ostream& operator<<(std::ostream& out, const HipCompiler& compiler) {
  return out << "HIP for " << compiler.architecture();
}

}  // namespace cubelet
