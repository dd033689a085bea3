#include "backends/webgpu/module.hpp"

#include "backends/gpu/reports.hpp"
#include "ir/info_layout.hpp"
#include "passes/memory_limit.hpp"
#include "support/fail.hpp"

namespace cubelet::webgpu {
namespace {

/// For the key of the disk cache.
std::string name_of(const Variant& variant) {
  std::string name = fmt::format("{:d}{:d}", variant.drops_checks, variant.shape.in_pieces);
  for (const auto& placement : variant.shape.placements) name += fmt::format(" {}", placement.binding);
  return name;
}

const gpu::Binary& within_limits(const Gpu& gpu, const gpu::Binary& binary, const ir::Kernel& traced) {
  const Context& context = gpu.context;
  passes::check_shared_bytes(traced, binary.interface.shared_bytes, context.limits.shared_bytes, context.name);
  if (text::parameter_bytes(binary.interface) > gpu.commands.most_parameter_bytes()) {
    fail(ErrorKind::limit, {},
         "the arguments of kernel \"{}\" take {} bytes, but {} allows {}.\nPass large structs in a buffer.",
         traced.settings.name, text::parameter_bytes(binary.interface), context.name,
         gpu.commands.most_parameter_bytes());
  }
  return binary;
}

}  // namespace

Variant usual_variant(const Context& context, const ir::Kernel& traced) {
  std::vector<std::uintptr_t> homes;
  for (const std::uint32_t buffer : traced.memories_in(ir::Space::global)) {
    homes.push_back(traced.memories[buffer].overlap_group);
  }
  Variant variant;
  text::Slots(traced, context.limits.storage_buffers).place(homes, true, variant.shape.placements);
  return variant;
}

gpu::Binary compile(const Context& context, const ir::Kernel& traced, const Variant& variant) {
  ir::Kernel kernel = text::optimise_for_wgsl(traced);
  std::optional<passes::LaunchTest> test = variant.drops_checks ? passes::drop_checks(kernel) : std::nullopt;
  text::Shader shader = text::generate_wgsl(kernel, context.extras, variant.shape);
  return {std::move(shader.source.text), std::move(shader.source.entry_point), shader.interface,
          std::move(shader.writes), std::move(test)};
}

Function::Function(const Gpu& gpu, const gpu::Binary& binary, const ir::Kernel& traced)
    : interface(within_limits(gpu, binary, traced).interface),
      pipeline(gpu.context, binary.image, binary.entry_point, binary.notes) {}

Module::Module(const Gpu& gpu, const std::string& stored, const ir::Kernel& traced)
    : gpu_(gpu),
      traced_(traced),
      info_bytes_(ir::InfoLayout(traced).size()),
      slots_(traced, gpu.context.limits.storage_buffers),
      prints_(gpu::prints(traced)) {
  const gpu::Binary binary = gpu::Binary::restore(stored, info_bytes_);
  test_ = binary.test;
  functions_.try_emplace(usual_variant(gpu.context, traced), gpu, binary, traced);
}

const Function& Module::function_for(const Variant& variant) const {
  if (const auto found = functions_.find(variant); found != functions_.end()) return found->second;
  obtain_variant(
      name_of(variant), [&] { return compile(gpu_.context, traced_, variant).store(); },
      [&](const std::string& stored) {
        functions_.try_emplace(variant, gpu_, gpu::Binary::restore(stored, info_bytes_), traced_);
      });
  return functions_.at(variant);
}

}  // namespace cubelet::webgpu
