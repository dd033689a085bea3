// What the IR's matrix operations hold, and the rules that they obey.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::ir {

/// The immediate of a `matrix`.
struct MatrixShape {
  int rows = 0, columns = 0;
  bool of_cube = false;  ///< If not, each plane has its own.

  static constexpr int max_side = 4096;

  static MatrixShape from(std::uint64_t immediate) {
    return {static_cast<int>(immediate & 0xffff), static_cast<int>(immediate >> 16 & 0xffff), immediate >> 32 != 0};
  }
  std::uint64_t immediate() const {
    return static_cast<std::uint64_t>(rows) | static_cast<std::uint64_t>(columns) << 16 | std::uint64_t{of_cube} << 32;
  }
};

inline MatrixShape shape_of(const Kernel& kernel, Value matrix) { return MatrixShape::from(kernel[matrix].immediate); }

/// The first matrix that an `each` reads and does not cover, or `none`.
Value find_other_matrix(const Kernel& kernel, const Inst& each);

/// Why an instruction of `Rule::matrix` is wrong, in words for a user, if it is. An `each` is checked with its region.
std::optional<std::string> find_matrix_fault(const Kernel& kernel, Value value);

/// For each `matrix`, whether its first zeros can be seen. They cannot if the first thing to touch it sets every
/// element.
std::vector<bool> find_matrices_to_zero(const Kernel& kernel);

}  // namespace cubelet::ir
