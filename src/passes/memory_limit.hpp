// Refusing a kernel whose arrays do not fit, with the line of each.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// The bytes of all the arrays that the kernel uses in this space, as if none shared any.
std::int64_t bytes_used(const ir::Kernel& kernel, ir::Space space);

struct Excess {
  ir::Space space;  ///< Shared or local.
  std::int64_t bytes, limit;
  std::string device = "the device";
  detail::Location launch = {};         ///< For a kernel without source lines.
  std::size_t first_matrix = SIZE_MAX;  ///< The memories from this one on were matrices when the kernel was traced.
};

/// Throws an error of kind `limit`.
[[noreturn]] void refuse_memory(const ir::Kernel& kernel, const Excess& excess);

/// Refuses a traced kernel if its code for a GPU takes more than `limit` bytes, with what compiling it has added.
void check_shared_bytes(const ir::Kernel& traced, std::int64_t bytes, std::int64_t limit, std::string device);

}  // namespace cubelet::passes
