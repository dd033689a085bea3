// A block-scaled product is an ordinary one of the scaled factors. They are bf16, which holds each of them exactly if
// it is in range, and which tensor cores multiply.
#include <cubelet/lang/matrix.hpp>

#include "ir/matrix.hpp"
#include "trace/trace.hpp"

namespace cubelet::detail {
namespace {

using trace::Trace;

constexpr int block = 32;

Value scaled(Value factor, Value scales, bool is_left, Location where) {
  Trace& trace = Trace::at(where);
  const ir::MatrixShape shape = shape_of(trace.builder.kernel, trace.resolve(factor)),
                        given = shape_of(trace.builder.kernel, trace.resolve(scales));
  const int blocks = ((is_left ? shape.columns : shape.rows) + block - 1) / block;
  const bool fits = is_left ? given.rows == shape.rows && given.columns >= blocks
                            : given.columns == shape.columns && given.rows >= blocks;
  if (!fits) {
    trace.fail(
        "a {} factor of {} x {} has a scale for every {} along its depth, so its scales need {} {} and at least {} {}, "
        "but they are {} x {}.",
        is_left ? "left" : "right", shape.rows, shape.columns, block, is_left ? shape.rows : shape.columns,
        is_left ? "rows" : "columns", blocks, is_left ? "columns" : "rows", given.rows, given.columns);
  }

  const Value result = declare_matrix(Elem::bf16, shape.of_cube ? MatrixScope::cube : MatrixScope::plane, shape.rows,
                                      shape.columns, where);
  EachElement each(result, where);
  const Value size = literal({Elem::index}, to_literal(block), where);
  const Value row = read(each.row().place(), where), column = read(each.column().place(), where);
  const Value scale = is_left ? matrix_element(scales, row, apply(Op::div, column, size, where), where)
                              : matrix_element(scales, apply(Op::div, row, size, where), column, where);
  const Value element = convert(each.get(factor), {Elem::f32}, where);
  each.set(convert(apply(Op::mul, element, convert(scale, {Elem::f32}, where), where), {Elem::bf16}, where));
  each.finish();
  return result;
}

}  // namespace

void multiply_scaled_matrices(Value sum, Value left, Value left_scales, Value right, Value right_scales,
                              Location where) {
  const Value scaled_left = scaled(left, left_scales, true, where);
  multiply_matrices(sum, scaled_left, scaled(right, right_scales, false, where), where);
}

}  // namespace cubelet::detail
