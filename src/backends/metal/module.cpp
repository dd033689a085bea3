#include "backends/metal/module.hpp"

#include "ir/info_layout.hpp"
#include "support/fail.hpp"

namespace cubelet::metal {
namespace {

/// The first with MSL 3.2.
constexpr long system_with_fences = 15;

/// Metal numbers the threads of a grid in 32 bits on each axis, and a cube may have all its units on x. It documents no
/// limit for threadgroups, so y and z keep to what other libraries are seen to use.
Dim3 max_grid_of(const KernelSettings& settings) {
  return {INT32_MAX / std::max<std::int64_t>(settings.cube_dim.product(), settings.device.plane_dim), 65535, 65535};
}

/// A binary's notes are the language's version, and then its bindings.
std::unique_ptr<Pipeline> load(const Gpu& gpu, const gpu::Binary& binary, const ir::Kernel& traced) {
  const Pool pool;
  const std::string& name = traced.settings.name;
  const Count language = binary.notes.at(0);
  if (language > text::msl_3_1 && !system_is_at_least(system_with_fences)) {
    detail::Location where = {};
    walk(traced, [&](ir::Value value) {
      if (traced[value].op == ir::Op::fence) where = traced.where(traced[value].location);
    });
    fail(ErrorKind::unsupported, where, "kernel \"{}\" has a fence, which Metal has only from macOS {} on.", name,
         system_with_fences);
  }
  text::check_metal_limits(traced, binary.interface, gpu.max_shared_memory, gpu.name);

  auto pipeline = std::make_unique<Pipeline>(Pipeline{
      gpu.compile(binary.image, binary.entry_point, language), binary.interface, {}, max_grid_of(traced.settings)});
  for (const std::uint32_t note : std::span(binary.notes).subspan(1)) {
    pipeline->bindings.push_back(static_cast<text::MetalBinding>(note));
  }
  const auto units = static_cast<Count>(binary.interface.workgroup.product());
  if (const Count most = api().max_threads(pipeline->state); most < units) {
    fail(
        ErrorKind::limit, {},
        "kernel \"{}\" has cubes of {} units, but needs so many registers that {} runs at most {}.\nUse smaller cubes.",
        name, units, gpu.name, most);
  }
  const Count width = api().execution_width(pipeline->state);
  if (binary.interface.uses_planes != 0 && width != static_cast<Count>(traced.settings.device.plane_dim)) {
    fail(ErrorKind::unsupported, {}, "kernel \"{}\" was traced for planes of {} units, but {} gives it {}.", name,
         traced.settings.device.plane_dim, gpu.name, width);
  }
  return pipeline;
}

}  // namespace

gpu::Binary generate(const ir::Kernel& traced, Variant variant) {
  ir::Kernel kernel = text::optimise_for_metal(traced);
  std::optional<passes::LaunchTest> test = variant == Variant::assumed ? passes::drop_checks(kernel) : std::nullopt;
  text::MetalSource made = text::generate_metal(kernel, variant == Variant::in_pieces);
  std::vector<std::uint32_t> notes = {made.language};
  for (const text::MetalBinding binding : made.bindings) notes.push_back(static_cast<std::uint32_t>(binding));
  return {std::move(made.text), std::move(made.entry_point), made.interface, std::move(notes), std::move(test)};
}

Module::Module(const Gpu& gpu, const std::string& stored, const ir::Kernel& traced)
    : traced_(traced),
      variants_(
          gpu::Binary::restore(stored, ir::InfoLayout(traced).size()),
          [this](Variant variant) { return generate(traced_, variant); },
          [this, &gpu](const gpu::Binary& binary) { return load(gpu, binary, traced_); }) {}

const Pipeline& Module::pipeline_for(const backend::Launch& launch) const {
  return variants_.for_launch(*this, launch, max_grid_of(traced_.settings));
}

}  // namespace cubelet::metal
