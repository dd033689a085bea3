#pragma once

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// How a target without matrix instructions likes its matrices.
struct MatrixTiling {
  /// The 32-bit sums that a unit keeps in registers during a product.
  int rows = 4, columns = 2;
  /// Spends memory on speed: narrow floats are kept as `float`, and rows are padded so that they do not collide in a
  /// cache.
  bool is_roomy = false;
};

/// Keeps each matrix in shared memory, and writes its operations as loops. Runs before every other pass.
/// Throws an error of kind `limit` if the device's shared memory is too small for that.
ir::Kernel lower_matrices(const ir::Kernel& kernel, MatrixTiling tiling = {});

}  // namespace cubelet::passes
