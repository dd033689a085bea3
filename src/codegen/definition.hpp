#pragma once

#include <cubelet/codegen/definition.hpp>

#include "ir/kernel.hpp"
#include "support/platform.hpp"

namespace cubelet {

/// What every compiler and the interpreter start from: the traced IR with the definition's settings, alignments and
/// overlaps, and with `Index` resolved. Throws if the definition no longer fits its scope.
ir::Kernel to_ir(const KernelDefinition& definition);

/// How a public compiler starts. Constants are folded with the host's arithmetic, so while this lives, that has its
/// default mode.
struct Compilation {
  explicit Compilation(const KernelDefinition& definition) : kernel(to_ir(definition)) {}

  const platform::DefaultFloatMode float_mode;
  const ir::Kernel kernel;
};

}  // namespace cubelet
