// What a variable holds as it is set.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// For each `set`, a value that its variable has until then in the units that make it, or `none`.
std::vector<ir::Value> find_old_values(const ir::Kernel& kernel);

/// Whether an operation on integers gives its operand at `position` if the other is 0.
bool keeps_with_zero(const ir::Inst& inst, std::ptrdiff_t position);

}  // namespace cubelet::passes
