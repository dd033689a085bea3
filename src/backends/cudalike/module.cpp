#include "backends/cudalike/module.hpp"

#include "ir/info_layout.hpp"
#include "passes/memory_limit.hpp"

namespace cubelet::cudalike {

Function::Function(const Gpu& gpu, const Binary& binary, const ir::Kernel& traced)
    : module(*gpu.context),
      cube_dim(binary.interface.workgroup),
      shared_bytes(static_cast<unsigned>(binary.interface.shared_bytes)),
      reports(binary.interface.reports) {
  const Context& context = *gpu.context;
  passes::check_shared_bytes(traced, binary.interface.shared_bytes, gpu.capabilities.properties.max_shared_memory,
                             context.name);
  const Context::Scope scope(context);
  context.check(context.api.load_module(&module.handle, binary.image.c_str()), "loading a kernel");
  context.check(context.api.find_function(&handle, module.handle, binary.entry_point.c_str()), "loading a kernel");
  context.allow_shared_memory(handle, shared_bytes);
}

KernelCall Function::call(Dim3 cubes, void** parameters) const {
  const auto narrow = [](std::int64_t size) { return static_cast<unsigned>(size); };
  return {handle,
          {narrow(cubes.x), narrow(cubes.y), narrow(cubes.z)},
          {narrow(cube_dim.x), narrow(cube_dim.y), narrow(cube_dim.z)},
          shared_bytes,
          parameters};
}

Module::Module(const Gpu& gpu, const std::string& stored, const ir::Kernel& traced)
    : traced_(traced),
      variants_(
          Binary::restore(stored, ir::InfoLayout(traced).size()),
          [&gpu, this](Variant variant) { return gpu.toolchain->compile(traced_, variant); },
          [&gpu, this](const Binary& binary) { return std::make_unique<Function>(gpu, binary, traced_); }) {
  const Dim3 dim = traced.settings.cube_dim;
  const auto most = [&](int axis) { return std::min(gpu.max_grid[axis], gpu.max_units_per_axis / dim[axis]); };
  max_grid_ = {most(0), most(1), most(2)};
  if (gpu.extra_parameters) extra_parameters_ = gpu.extra_parameters(traced_);
}

bool Module::may_report() const {
  return traced_.settings.mode == Mode::validate || passes::layout_reports(traced_).record_words > 0;
}

void gather_parameters(const backend::Launch& launch, std::span<Pointer> reports, std::vector<void*>& parameters) {
  parameters.clear();
  // The driver only reads through these.
  for (const backend::Address& buffer : launch.buffers) parameters.push_back(const_cast<backend::Address*>(&buffer));
  for (Pointer& buffer : reports) parameters.push_back(&buffer);
  const ExtraParameters* extra = static_cast<const Module*>(launch.module)->extra_parameters();
  if (extra != nullptr) extra->add_to(parameters, launch);
  if (!launch.info.empty()) parameters.push_back(const_cast<std::uint64_t*>(launch.info.data()));
}

}  // namespace cubelet::cudalike
