// The passes between an optimised kernel and its source in CUDA C++ or HIP.
#pragma once

#include <cubelet/codegen/cuda.hpp>

#include "emit/text/emitter.hpp"
#include "ir/info_layout.hpp"
#include "passes/gpu/gpu.hpp"
#include "passes/layout_shared_memory.hpp"
#include "passes/transfers/transfers.hpp"

namespace cubelet::text {

struct CudalikeTarget {
  std::string_view language;
  passes::Capabilities capabilities;
  passes::TransferSupport transfers;
  passes::HasReduction has_reduction;
  std::size_t most_parameter_bytes;
};

class LoweredKernel {
 public:
  /// If the kernel reports, the two buffers of `lower_reports` follow its own.
  LoweredKernel(const ir::Kernel& optimised, const CudalikeTarget& target, bool in_pieces);

  template <class VendorDialect, class Options>
  ComputeKernel write(const Options& options) const {
    Names names;
    const VendorDialect dialect(masked_.kernel, info_, shared_, options, names);
    Source source = emit(masked_.kernel, masked_.masks, dialect, names);
    return {std::move(source.text), std::move(source.entry_point), masked_.kernel.settings.cube_dim,
            static_cast<std::size_t>(shared_.bytes)};
  }

 private:
  ir::InfoLayout info_;
  passes::SharedLayout shared_;
  passes::MaskedKernel masked_;
};

}  // namespace cubelet::text
