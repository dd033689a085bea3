// The operations that work per component, on scalars and vectors alike.
#pragma once

#include "emit/llvm/code.hpp"
#include "passes/float_ranges.hpp"

namespace cubelet::cpu {

/// What is known of an operation's operands.
struct Operation {
  ir::Op op;
  Elem from, to;                  ///< The first operand's type and the result's.
  bool safe_divisor = false;      ///< It is positive.
  bool natural_operands = false;  ///< None is negative.
  bool safe_count = false;        ///< Of a shift: it is below the width.
  passes::FloatOperands floats = {};
  bool cannot_wrap = false;  ///< As signed integers. Told so, LLVM keeps addresses as pointers that it steps.
  /// If not 0, a division of words by this constant, of a number from 0 to `largest_dividend`, which is below `small`.
  std::int64_t small_divisor = 0, largest_dividend = 0;

  static constexpr std::int64_t small = 1 << 20;
};

/// The operands are all scalars or all vectors of one length, except that a `select` may have one condition for all.
Ref emit_operation(Code& code, const KernelSettings& settings, Operation operation, std::span<const Ref> operands);

}  // namespace cubelet::cpu
