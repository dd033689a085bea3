#include <cubelet/codegen/metal.hpp>
#include <ostream>

#include "codegen/definition.hpp"
#include "emit/text/metal/generate.hpp"
#include "support/fail.hpp"

namespace cubelet {

ComputeKernel MetalCompiler::compile(const KernelDefinition& definition) const {
  const Compilation compilation(definition);
  const KernelSettings& settings = definition.settings;
  const DeviceProperties metal = text::metal_properties();
  if (settings.device.plane_dim != metal.plane_dim) {
    fail(ErrorKind::unsupported, {}, "kernel \"{}\" was traced for planes of {} units, but Metal's have {}.",
         settings.name, settings.device.plane_dim, metal.plane_dim);
  }
  text::MetalSource made = text::generate_metal(text::optimise_for_metal(compilation.kernel), false);
  text::check_metal_limits(compilation.kernel, made.interface, metal.max_shared_memory, "an Apple GPU");
  return {std::move(made.text), std::move(made.entry_point), made.interface.workgroup,
          static_cast<std::size_t>(made.interface.shared_bytes)};
}

std::size_t MetalCompiler::elem_size(Elem elem) { return ir::size_of(elem); }

std::size_t MetalCompiler::max_shared_memory_size() const { return text::metal_properties().max_shared_memory; }

std::ostream& operator<<(std::ostream& out, const MetalCompiler& /*compiler*/) { return out << "Metal for Apple GPUs"; }

}  // namespace cubelet
