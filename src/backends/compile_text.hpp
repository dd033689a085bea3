// What the commands that start from a kernel's IR text share.
#pragma once

#include <cubelet/codegen/definition.hpp>
#include <optional>

#include "emit/llvm/target.hpp"

namespace cubelet::detail {

/// As much of one as a `Compiler` reads.
KernelDefinition definition_of(const ir::Kernel& kernel);

#ifdef CUBELET_HAS_CPU
/// For "cpu", which is this processor, and the names of instruction sets.
std::optional<cpu::Target> processor_named(std::string_view name);
#endif

}  // namespace cubelet::detail
