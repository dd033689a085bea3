// Changes to finished LLVM IR that keep its code generator from known faults.
#pragma once

#include <llvm-c/Types.h>

namespace cubelet::cpu {

/// Gives each choice between two masks of over 16 lanes a condition for each lane. LLVM 19 makes ones with a single
/// condition out of branches, and may then never finish with them.
void spread_conditions_of_masks(LLVMModuleRef module);

}  // namespace cubelet::cpu
