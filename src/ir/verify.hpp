#pragma once

#include "ir/kernel.hpp"

namespace cubelet::ir {

/// What is wrong with the kernel, if anything: a type, a value out of scope, a jump with no loop.
std::optional<std::string> find_fault(const Kernel& kernel);

/// Throws an internal error that names `stage` and prints the kernel, if it has a fault.
void verify(const Kernel& kernel, std::string_view stage);

}  // namespace cubelet::ir
