// Without mask registers a mask is a vector of integers, and to change their width takes shuffles.
#pragma once

#include "passes/uniformity.hpp"

namespace cubelet::cpu {

/// 8, 16 or 32: the width of most of what a kernel's masks come from or pick between. Masks of 64 bits cost more to
/// combine and to test than they save.
int choose_mask_bits(const ir::Kernel& kernel, const passes::Uniformity& uniformity, int lanes);

}  // namespace cubelet::cpu
