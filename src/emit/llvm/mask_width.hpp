// How wide a kernel's masks are. Without mask registers a mask is a vector of integers, and to change their width takes
// shuffles. With them, it takes instructions to join and part the masks of several registers.
#pragma once

#include "emit/llvm/target.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::cpu {

/// 8, 16 or 32: the width of most of what a kernel's masks come from or pick between. Masks of 64 bits cost more to
/// combine and to test than they save.
int choose_mask_bits(const ir::Kernel& kernel, const passes::Uniformity& uniformity, int lanes);

/// Whether its masks had better be those of `Target::with_short_masks`. A loop that diverges waits in each round for
/// its mask. Other code gains more from needing fewer of the 7 mask registers.
bool wants_short_masks(const ir::Kernel& kernel, const Target& target, int lanes);

}  // namespace cubelet::cpu
