// Checks a kernel that was not traced, but came from outside.
#pragma once

#include "ir/verify.hpp"

namespace cubelet::ir {

/// Both hold after inlining too.
inline constexpr std::size_t max_instructions = std::size_t{1} << 23;
inline constexpr std::size_t max_depth = 1024;

/// The verifier's first fault, or else a breach of the further rules that every trace keeps and the passes rely on.
std::optional<Fault> vet(const Kernel& kernel);

}  // namespace cubelet::ir
