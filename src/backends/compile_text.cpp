// From IR text to any target's code, without a device.
#include "backends/compile_text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cubelet/codegen/cuda.hpp>
#include <cubelet/codegen/hip.hpp>
#include <cubelet/codegen/metal.hpp>
#include <cubelet/codegen/spirv.hpp>
#include <cubelet/codegen/wgsl.hpp>
#include <sstream>

#include "ir/parse.hpp"
#include "ir/print.hpp"
#include "passes/passes.hpp"
#include "runtime/inspect.hpp"
#include "support/fail.hpp"
#include "support/spelling.hpp"

#ifdef CUBELET_HAS_CPU
#include "backends/cpu/compile.hpp"
#endif

namespace cubelet::detail {
namespace {

/// `features` is "", or names that each follow a "+".
std::string compile_spirv(const ir::Kernel& kernel, const std::string& features) {
  std::vector<std::string> names;
  std::istringstream list(features);
  list.ignore();
  for (std::string name; std::getline(list, name, '+');) names.push_back(name);
  const SpirvCompiler compiler(names, kernel.settings.device.max_shared_memory);
  const std::vector<std::uint32_t> words = compiler.compile(definition_of(kernel)).words;
  return {reinterpret_cast<const char*>(words.data()), 4 * words.size()};
}

}  // namespace

KernelDefinition definition_of(const ir::Kernel& kernel) {
  KernelDefinition definition{{}, {}, {}, Scope(std::make_shared<const ir::Kernel>(kernel)), kernel.settings};
  for (const std::uint32_t buffer : kernel.memories_in(ir::Space::global)) {
    const ir::Memory& memory = kernel.memories[buffer];
    definition.buffers.push_back({.name = memory.name,
                                  .elem = memory.type.elem,
                                  .width = memory.type.width,
                                  .visibility = memory.writable ? Visibility::read_write : Visibility::read,
                                  .rank = memory.rank,
                                  .alignment = memory.alignment,
                                  .overlap_group = memory.overlap_group});
  }
  return definition;
}

#ifdef CUBELET_HAS_CPU
constexpr std::string_view processor_names[] = {"cpu", "avx512", "avx2", "sse4", "neon"};

std::optional<cpu::Target> processor_named(std::string_view name) {
  if (std::ranges::count(processor_names, name) == 0) return std::nullopt;
  return name == "cpu" ? cpu::host_target() : cpu::named_target(name);
}
#endif

std::string compile_text(std::string_view text, std::string_view file, std::string_view target) {
  const ir::Kernel kernel = ir::parse(text, file);
  const std::string name = normalised(target);
  std::vector<std::string> known = {"ir"};
  if (name == "ir") return ir::print(passes::optimise(kernel));
#ifdef CUBELET_HAS_CPU
  if (const std::optional<cpu::Target> processor = processor_named(name)) return cpu::assembly(kernel, *processor);
  known.insert(known.end(), std::begin(processor_names), std::end(processor_names));
#endif
  if (name == "cuda") return CudaCompiler().compile(definition_of(kernel)).source;
  if (name.starts_with("sm_")) return CudaCompiler(name).compile(definition_of(kernel)).source;
  if (name == "metal") return MetalCompiler().compile(definition_of(kernel)).source;
  known.emplace_back("metal");
  if (name == "spirv" || name.starts_with("spirv+")) return compile_spirv(kernel, name.substr(5));
  known.emplace_back("spirv");
  if (name == "wgsl") {
    return WgslCompiler(kernel.settings.device.max_shared_memory).compile(definition_of(kernel)).source;
  }
  known.emplace_back("wgsl");
  if (name == "hip") return HipCompiler().compile(definition_of(kernel)).source;
  if (name.starts_with("gfx")) return HipCompiler(name).compile(definition_of(kernel)).source;
  known.insert(known.end(), {"cuda", "sm_90a", "hip", "gfx942"});
  fail(ErrorKind::argument, {}, "there is no target \"{}\". Did you mean \"{}\"?\nTargets are {}.", target,
       nearest_name(name, known), fmt::join(known, ", "));
}

}  // namespace cubelet::detail
