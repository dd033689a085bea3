#pragma once

#include "ir/kernel.hpp"

namespace cubelet::ir {

/// The whole kernel as text, which `parse` reads back. Values are numbered in the order in which they appear.
/// It takes a kernel with faults too, so that they can be shown.
std::string print(const Kernel& kernel);

}  // namespace cubelet::ir
