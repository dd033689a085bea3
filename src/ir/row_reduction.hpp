// The sums or extremes of a matrix's rows are an `each` over a single column, whose region goes along a row. Its
// immediate says which they are, so that a target can leave the region aside and combine a row in an order of its own.
//
//   each column #1 for sums, #2 for minima and #3 for maxima
#pragma once

#include "ir/matrix.hpp"

namespace cubelet::ir {

struct RowReduction {
  Value whole;
  Op combine;

  static constexpr std::array<Op, 3> kinds = {Op::add, Op::min, Op::max};

  /// Nothing for any other instruction.
  static std::optional<RowReduction> of(const Kernel& kernel, const Inst& each) {
    if (each.op != Op::each || each.operands.size() != 1 || each.immediate - 1 >= kinds.size()) return std::nullopt;
    const Value column = each.operands[0], whole = find_other_matrix(kernel, each);
    if (whole == none || kernel.type_of(whole) != kernel.type_of(column)) return std::nullopt;
    const MatrixShape from = shape_of(kernel, whole), to = shape_of(kernel, column);
    if (from.columns == 1 || to.columns != 1 || from.rows != to.rows || from.of_cube != to.of_cube) return std::nullopt;
    return RowReduction{whole, kinds[each.immediate - 1]};
  }
};

}  // namespace cubelet::ir
