#pragma once

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// For each value, whether it is a float that is certainly no NaN, as the greatest so far is if it starts as a number.
std::vector<bool> find_never_nan(const ir::Kernel& kernel);

}  // namespace cubelet::passes
