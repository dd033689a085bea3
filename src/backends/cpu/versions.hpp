// The versions of a cube: an interior without checks, the test for it, and an edge for the rest.
#pragma once

#include "emit/llvm/module.hpp"

namespace cubelet::cpu {

/// `width` is what `cut` takes: 0 unless the cubes were fused.
Program plan_versions(const ir::Kernel& optimised, const Target& target, std::int64_t width);

}  // namespace cubelet::cpu
