// The meaning of each per-component operation. Constant folding and the interpreter both get their results here.
#pragma once

#include "ir/type.hpp"

namespace cubelet::ir::fold {

#define CUBELET_OP(...)
#define CUBELET_MAP(name, ...) Bits name(Elem to, Elem from, Bits a, Bits b, Bits c);
#define CUBELET_MATH CUBELET_MAP
#include <cubelet/core/op_table.inc>
#undef CUBELET_OP
#undef CUBELET_MAP
#undef CUBELET_MATH

}  // namespace cubelet::ir::fold
