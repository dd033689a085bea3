#pragma once

#include <cubelet/codegen/definition.hpp>

#include "ir/kernel.hpp"

namespace cubelet {

/// What every compiler and the interpreter start from: the traced IR with the definition's settings, alignments and
/// overlaps, and with `Index` resolved. Throws if the definition no longer fits its scope.
ir::Kernel to_ir(const KernelDefinition& definition);

}  // namespace cubelet
