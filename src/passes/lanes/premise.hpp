// What a pass takes for granted of a launch, as a test that is built beside its result.
#pragma once

#include "passes/passes.hpp"

namespace cubelet::passes {

class Premise final : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

  void require(ir::Value condition) { holds_ = apply(ir::Op::bit_and, holds_, condition); }
  ir::Value cube_count(std::uint64_t axis) { return append(ir::Op::cube_count, source.index(), {}, axis); }

  /// Hands over the test, with the kernel that rests on it.
  Assumed behind(Kernel result) { return {std::move(result), std::move(kernel), holds_}; }

 private:
  ir::Value holds_ = boolean(true);
};

}  // namespace cubelet::passes
