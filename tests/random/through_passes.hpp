#pragma once

#include <functional>

#include "ir/kernel.hpp"
#include "recorder.hpp"

namespace cubelet::fuzz {

inline TracedProgram with_kernel(TracedProgram program, ir::Kernel kernel) {
  program.definition.scope = Scope(std::make_shared<const ir::Kernel>(std::move(kernel)));
  return program;
}

/// The program after the passes that a GPU needs, on a target that lacks all that the legaliser can replace. The
/// interpreter can run it, which tests those passes without an emitter. `asserts(test)` runs a program that decides
/// whether the bounds checks can go, and says whether an assertion failed in it.
TracedProgram through_passes(TracedProgram program, const std::function<bool(const TracedProgram&)>& asserts);

}  // namespace cubelet::fuzz
