#pragma once

#include "ir/hash.hpp"
#include "runtime/backend.hpp"

namespace cubelet::detail {

/// Saves the kernel's IR and the back end's listings as FOLDER/NAME-HASH.EXTENSION. It warns if it cannot.
void dump_kernel(const std::string& folder, const ir::Kernel& kernel, ir::Hash hash, backend::Backend& backend);

}  // namespace cubelet::detail
