#include "codegen/definition.hpp"

#include <ostream>

#include "ir/print.hpp"
#include "support/fail.hpp"

namespace cubelet {
namespace {

void check_frozen_settings(const KernelSettings& traced, const KernelSettings& given) {
  const auto text = [](const KernelSettings& settings) {
    const Dim3 dim = settings.cube_dim;
    return fmt::format("cubes of {} x {} x {} and planes of {} units", dim.x, dim.y, dim.z, settings.device.plane_dim);
  };
  if (traced.cluster_dim != given.cluster_dim) {
    const Dim3 dim = traced.cluster_dim;
    fail(ErrorKind::argument, {},
         "kernel \"{}\" was traced for clusters of {} x {} x {} cubes, and can have no others.", given.name, dim.x,
         dim.y, dim.z);
  }
  if (traced.cube_dim == given.cube_dim && traced.device.plane_dim == given.device.plane_dim) return;
  fail(ErrorKind::argument, {},
       "kernel \"{}\" was traced for {}, and cannot have {}.\nTrace it with the same settings.", given.name,
       text(traced), text(given));
}

template <class Kernel>
std::ostream& print_arguments_and_scope(std::ostream& out, const Kernel& kernel) {
  for (const BufferInfo& buffer : kernel.buffers) {
    out << "buffer " << buffer.name << ": " << buffer.elem;
    if (buffer.width > 1) out << 'x' << buffer.width;
    if (buffer.rank >= 0) out << ", rank " << buffer.rank;
    out << (buffer.visibility == Visibility::read ? ", read\n" : ", read and write\n");
  }
  for (const TensorMapInfo& map : kernel.tensor_maps) out << "tensor map of buffer " << map.buffer << '\n';
  for (const ScalarInfo& group : kernel.scalars) out << "scalars: " << group.count << " of " << group.elem << '\n';
  return out << kernel.scope;
}

}  // namespace

Scope::Scope() : kernel_(std::make_shared<const ir::Kernel>()) {}

KernelDefinition KernelIntegrator::integrate(const KernelSettings& settings) const {
  check_frozen_settings(expansion_.scope.kernel().settings, settings);
  return {expansion_.buffers, expansion_.scalars, expansion_.tensor_maps, expansion_.scope, settings};
}

ir::Kernel to_ir(const KernelDefinition& definition) {
  ir::Kernel kernel = definition.scope.kernel();
  check_frozen_settings(kernel.settings, definition.settings);
  kernel.settings = definition.settings;
  const std::vector<std::uint32_t> buffers = kernel.memories_in(ir::Space::global);
  if (buffers.size() != definition.buffers.size()) {
    fail(ErrorKind::argument, {}, "the definition of kernel \"{}\" lists {} buffers, but its scope was traced with {}.",
         kernel.settings.name, definition.buffers.size(), buffers.size());
  }
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    kernel.memories[buffers[i]].alignment = definition.buffers[i].alignment;
    kernel.memories[buffers[i]].overlap_group = definition.buffers[i].overlap_group;
  }
  ir::resolve_index(kernel);
  return kernel;
}

std::ostream& operator<<(std::ostream& out, const Scope& scope) { return out << ir::print(scope.kernel()); }

std::ostream& operator<<(std::ostream& out, const KernelExpansion& expansion) {
  return print_arguments_and_scope(out, expansion);
}

std::ostream& operator<<(std::ostream& out, const KernelDefinition& definition) {
  const Dim3 dim = definition.settings.cube_dim;
  out << "cubes of " << dim.x << " x " << dim.y << " x " << dim.z << " units\n";
  return print_arguments_and_scope(out, definition);
}

}  // namespace cubelet
