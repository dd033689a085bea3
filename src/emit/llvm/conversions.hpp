// Conversions between the types of numbers, on scalars and vectors alike.
#pragma once

#include "emit/llvm/arithmetic.hpp"

namespace cubelet::cpu {

Ref emit_conversion(Code& code, const Operation& operation, Ref operand);

}  // namespace cubelet::cpu
