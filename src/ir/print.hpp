#pragma once

#include "ir/kernel.hpp"

namespace cubelet::ir {

/// The kernel as text, one instruction to a line. Values are numbered in the order in which they appear.
std::string print(const Kernel& kernel);

}  // namespace cubelet::ir
