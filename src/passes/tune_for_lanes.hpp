// Passes that only make SIMD code quicker. They run on a kernel that was cut into gangs and cleaned up.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// Counts and tests a diverging loop's rounds in a scalar.
ir::Kernel count_rounds_once(const ir::Kernel& kernel, int lanes);

/// Fuses a product that several sums use into each of them. LLVM fuses only a product that one uses.
ir::Kernel fuse_shared_products(const ir::Kernel& kernel);

}  // namespace cubelet::passes
