// A target's own instruction, as a function that the back end adds for itself. The name holds the text to emit, and the
// body only shows the passes which memories it touches: "intrinsic ldmatrix_x4(@3 + $0)", where `$` and a digit is a
// parameter and `@` and a number a memory. It is never inlined, so its local arrays remain arrays.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// No C++ function has a space in its name.
inline constexpr std::string_view intrinsic_prefix = "intrinsic ";

inline bool is_intrinsic(const ir::Function& function) { return function.name.starts_with(intrinsic_prefix); }

}  // namespace cubelet::passes
