#include <fmt/ranges.h>

#include <cubelet/codegen/spirv.hpp>
#include <ostream>

#include "codegen/definition.hpp"
#include "emit/spirv/generate.hpp"
#include "passes/memory_limit.hpp"
#include "support/fail.hpp"

namespace cubelet {
namespace {

using spirv::Feature;

spirv::Features features_named(const std::vector<std::string>& names) {
  spirv::Features features;
  for (const std::string& name : names) features.set(spirv::parse_feature(name, "SpirvCompiler"));
  features.add_foundations();
  features.products = {{16, 16, 16, Elem::f16, Elem::f16, Elem::f32}};
  return features;
}

}  // namespace

SpirvCompiler::SpirvCompiler(const std::vector<std::string>& features, std::size_t max_shared_memory_size)
    : features_(features_named(features).names()), max_shared_memory_size_(max_shared_memory_size) {}

SpirvKernel SpirvCompiler::compile(const KernelDefinition& definition) const {
  const Compilation compilation(definition);
  const KernelSettings& settings = definition.settings;
  const spirv::Features features = features_named(features_);
  spirv::Generated generated = spirv::generate(spirv::optimise(compilation.kernel, features), features, {});
  const passes::portable::Interface& interface = generated.interface;
  if (interface.uses_planes != 0 && !features.has(Feature::subgroups)) {
    fail(ErrorKind::unsupported, {},
         "kernel \"{}\" uses planes of {} units, which take the feature \"subgroups\".\n"
         "Add it, or trace with settings.device.plane_dim = 1.",
         settings.name, settings.device.plane_dim);
  }
  passes::check_shared_bytes(compilation.kernel, interface.shared_bytes,
                             static_cast<std::int64_t>(max_shared_memory_size_),
                             "the device that SpirvCompiler was told of");
  return {.words = std::move(generated.words),
          .workgroup = interface.workgroup,
          .subgroup_size = interface.uses_planes != 0 ? settings.device.plane_dim : 0,
          .shared_memory_size = static_cast<std::size_t>(interface.shared_bytes),
          .report_buffer_size = interface.reports.record_words > 0 ? interface.report_bytes : 0,
          .parameter_size = generated.layout.block_bytes(),
          .has_pushed_parameters = generated.layout.is_pushed()};
}

std::size_t SpirvCompiler::elem_size(Elem elem) { return ir::size_of(elem); }

std::ostream& operator<<(std::ostream& out, const SpirvCompiler& compiler) {
  if (compiler.features().empty()) return out << "SPIR-V for Vulkan 1.2";
  return out << fmt::format("SPIR-V for Vulkan with {}", fmt::join(compiler.features(), ", "));
}

}  // namespace cubelet
