#include "emit/text/cudalike/lowered.hpp"

#include "passes/passes.hpp"
#include "support/fail.hpp"

namespace cubelet::text {

LoweredKernel::LoweredKernel(const ir::Kernel& optimised, const CudalikeTarget& target, bool in_pieces)
    : info_(optimised) {
  ir::Kernel kernel = passes::lower_transfers(optimised, target.transfers);
  kernel = passes::lower_reports(kernel, passes::layout_reports(optimised));
  const auto has_descriptor = [&](const ir::Memory& memory) { return memory.map && target.transfers.engine; };
  const std::size_t descriptors = std::ranges::count_if(kernel.memories, has_descriptor);
  // Those have 128 bytes, and the first may need as many to be aligned.
  const std::size_t parameter_bytes = 8 * kernel.memories_in(ir::Space::global).size() + info_.size() +
                                      (in_pieces ? 48 : 0) + (descriptors > 0 ? 128 * (descriptors + 1) : 0);
  if (parameter_bytes > target.most_parameter_bytes) {
    fail(ErrorKind::limit, {},
         "the arguments of kernel \"{}\" take {} bytes, but {} allows {}.\nPass large structs in a buffer.",
         kernel.settings.name, parameter_bytes, target.language, target.most_parameter_bytes);
  }

  kernel = passes::legalise(passes::make_barriers_uniform(kernel), target.capabilities);
  kernel = passes::normalise_loops(passes::clean_up(kernel));
  shared_ = passes::layout_shared_memory(kernel);
  masked_ = passes::track_active_units(kernel, target.has_reduction);
}

}  // namespace cubelet::text
