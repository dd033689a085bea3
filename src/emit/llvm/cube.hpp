// Emits the parts of a program where the walk over the grid calls for them, and keeps track of what they need.
#pragma once

#include "emit/llvm/body.hpp"
#include "emit/llvm/program.hpp"

namespace cubelet::cpu {

class CubeEmitter {
 public:
  CubeEmitter(const Program& program, Lines& lines) : program_(program), lines_(lines) {}

  /// One version of a cube, or of a span of fused cubes.
  void emit(Code& code, const Cut& cut, Frame frame, bool is_interior);
  /// A value of straight-line, scalar code.
  Ref emit_formula(Code& code, const Frame& frame, const ir::Kernel& formula, ir::Value result);

  std::int64_t scratch_bytes() const { return scratch_bytes_; }
  /// Whether `Code::finish_streams` must follow.
  bool streams() const { return streams_; }

 private:
  const Program& program_;
  Lines& lines_;
  std::int64_t scratch_bytes_ = 0;
  bool streams_ = false;
};

}  // namespace cubelet::cpu
