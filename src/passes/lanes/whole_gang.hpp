// Tests in scalars whether all lanes of a gang pass, where they compare evenly spaced numbers with one limit.
#pragma once

#include "passes/guards.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::passes {

/// Whether a bool only asks for such comparisons, and for what all lanes agree on.
bool has_test_for_gang(const ir::Kernel& kernel, const Uniformity& uniformity, ir::Value condition);

/// Emits a bool on which all lanes agree, and which is only true if the condition is true in each.
ir::Value emit_test_for_gang(ir::Rewriter& out, const Uniformity& uniformity, int lanes, ir::Value condition);

}  // namespace cubelet::passes
