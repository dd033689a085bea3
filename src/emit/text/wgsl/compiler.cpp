#include <fmt/core.h>

#include <cubelet/codegen/wgsl.hpp>
#include <ostream>

#include "codegen/definition.hpp"
#include "emit/text/wgsl/generate.hpp"
#include "emit/text/wgsl/slots.hpp"
#include "passes/memory_limit.hpp"

namespace cubelet {

ComputeKernel WgslCompiler::compile(const KernelDefinition& definition) const {
  const Compilation compilation(definition);
  ir::Kernel kernel = compilation.kernel;
  std::vector<std::uintptr_t> homes;
  for (const std::uint32_t buffer : kernel.memories_in(ir::Space::global)) {
    kernel.memories[buffer].overlap_group = static_cast<int>(homes.size());
    homes.push_back(homes.size());
  }
  kernel.settings.device.max_shared_memory = static_cast<std::int64_t>(max_shared_memory_size_);
  kernel = text::optimise_for_wgsl(kernel);

  // Planes would meet in shared memory, which is a detour for an operation across the cube.
  const auto is_of_plane = [](const ir::Inst& inst) {
    return ir::meets_plane(inst.op) || inst.op == ir::Op::barrier_wait;
  };
  if (!contains(kernel, is_of_plane)) kernel.settings.device.plane_dim = 1;

  passes::portable::Variant variant;
  text::Slots(kernel, text::Slots::standard_count).place(homes, false, variant.placements);
  const text::Shader shader = text::generate_wgsl(kernel, {}, variant);
  passes::check_shared_bytes(compilation.kernel, shader.interface.shared_bytes,
                             kernel.settings.device.max_shared_memory, "the device that WgslCompiler was told of");
  return {fmt::format("// {}\n{}", text::describe_layout(kernel, shader, variant.placements), shader.source.text),
          shader.source.entry_point, shader.interface.workgroup,
          static_cast<std::size_t>(shader.interface.shared_bytes)};
}

std::size_t WgslCompiler::elem_size(Elem elem) { return ir::size_of(elem); }

std::ostream& operator<<(std::ostream& out, const WgslCompiler& /*compiler*/) { return out << "WGSL"; }

}  // namespace cubelet
