#pragma once

#include "emit/text/cuda/tensor_cores/plan.hpp"

namespace cubelet::text {

/// Rewrites the products that tensor cores can do, and the matrices that only those use. Runs before `lower_matrices`,
/// which takes what is left.
ir::Kernel use_tensor_cores(const ir::Kernel& kernel, TensorCores cores);

}  // namespace cubelet::text
