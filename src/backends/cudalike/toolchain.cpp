#include "backends/cudalike/toolchain.hpp"

#include "passes/explain/explain.hpp"
#include "passes/gpu/gpu.hpp"

namespace cubelet::cudalike {

std::pair<Binary, ComputeKernel> Toolchain::prepare(const ir::Kernel& traced, Variant variant) const {
  ir::Kernel kernel = optimise(traced);
  Binary binary;
  if (variant == Variant::assumed) binary.test = passes::drop_checks(kernel);
  ComputeKernel generated = generate(kernel, variant == Variant::in_pieces);
  binary.entry_point = generated.entry_point;
  binary.interface.workgroup = generated.cube_dim;
  binary.interface.shared_bytes = static_cast<std::int64_t>(generated.shared_memory_size);
  binary.interface.reports = passes::layout_reports(kernel);
  return {std::move(binary), std::move(generated)};
}

Binary Toolchain::compile(const ir::Kernel& traced, Variant variant) const {
  auto [binary, generated] = prepare(traced, variant);
  binary.image = build(generated, traced);
  return std::move(binary);
}

std::vector<backend::Listing> Toolchain::listings(const ir::Kernel& traced) const {
  const auto [binary, generated] = prepare(traced, Variant::assumed);
  std::vector<backend::Listing> found = {{extension(), generated.source}};
  if (binary.test) found.push_back({"checked." + extension(), prepare(traced, Variant::general).second.source});
  try {
    found.push_back(compiled_listing(generated));
  } catch (const Error& error) {
    found.push_back({"log", error.what()});  // The source is wanted most when it does not compile.
  }
  return found;
}

passes::Remarks Toolchain::explain(const ir::Kernel& traced) const {
  return passes::explain_for_gpu(traced, optimise(traced), abilities());
}

}  // namespace cubelet::cudalike
