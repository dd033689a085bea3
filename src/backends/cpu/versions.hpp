// The versions of a cube: an interior without checks, the test for it, and an edge for the rest.
#pragma once

#include "backends/cpu/cut.hpp"

namespace cubelet::cpu {

Program plan_versions(const ir::Kernel& optimised, const Target& target, Fusion fusion);

}  // namespace cubelet::cpu
