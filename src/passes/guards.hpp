// The conditions without which a piece of code does nothing.
#pragma once

#include "ir/rewriter.hpp"

namespace cubelet::passes {

/// A bool, and the value that it must have.
using Term = std::pair<ir::Value, bool>;

/// The terms that all hold just if this one does: those of an `and`, of an `or` that fails, or of a `not`. Else none.
std::vector<Term> parts_of(const ir::Kernel& kernel, Term term);

/// For the body of the kernel or of a loop: unless all of these hold, it has no effect outside itself. What
/// was computed before it is not taken apart.
std::vector<Term> find_guards(const ir::Kernel& kernel, ir::RegionId body);

/// Emits whether all of them hold.
ir::Value emit_all(ir::Rewriter& out, std::span<const Term> terms);

}  // namespace cubelet::passes
