// A device that flushes subnormals may do so or not at each operation, so a program that meets one has no single right
// result there. These give a program that has.
#pragma once

#include "ir/type.hpp"
#include "recorder.hpp"

namespace cubelet::fuzz {

/// A zero of the same sign for a subnormal bf16, f32 or f64, and any other bits as they are.
ir::Bits flushed(Elem elem, ir::Bits bits);

/// The same kernel, with no subnormal among its scalars or in what its buffers start with.
TracedProgram with_normal_inputs(TracedProgram program);

/// The program with one assertion in place of its own: that no value in it can be subnormal.
TracedProgram refusing_subnormals(TracedProgram program);

/// The program that flushes each of its values itself, on the bits, and multiplies no number below 1 across units.
TracedProgram flushing_subnormals(TracedProgram program);

}  // namespace cubelet::fuzz
