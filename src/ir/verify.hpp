#pragma once

#include "ir/kernel.hpp"

namespace cubelet::ir {

struct Fault {
  std::string text;
  Value value = none;     ///< The instruction that has it, if one does.
  bool is_limit = false;  ///< The kernel is too large, rather than wrong.
};

/// What is wrong with the kernel, if anything: a type, a value out of scope, a jump with no loop.
std::optional<Fault> locate_fault(const Kernel& kernel);
/// The same as a sentence, with the instruction's number and source line.
std::optional<std::string> find_fault(const Kernel& kernel);

/// Throws an internal error that names `stage` and prints the kernel, if it has a fault.
void verify(const Kernel& kernel, std::string_view stage);

}  // namespace cubelet::ir
