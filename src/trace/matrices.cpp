// Recording matrices. All that is not a product is a piece of code that runs for each element.
#include <algorithm>
#include <cubelet/lang/matrix.hpp>

#include "ir/row_reduction.hpp"
#include "trace/trace.hpp"

namespace cubelet::detail {
namespace {

using trace::Trace;

ir::Value checked(const Trace& trace, ir::Value inst) {
  if (const auto fault = ir::find_matrix_fault(trace.builder.kernel, inst)) trace.fail("{}.", *fault);
  return inst;
}

}  // namespace

Value declare_matrix(Elem elem, MatrixScope scope, int rows, int columns, Location where) {
  Trace& trace = Trace::at(where);
  for (const int side : {rows, columns}) {
    if (side < 1 || side > ir::MatrixShape::max_side) {
      trace.fail("a matrix's side is from 1 to {}, not {}.", ir::MatrixShape::max_side, side);
    }
  }
  const ir::MatrixShape shape{rows, columns, scope == MatrixScope::cube};
  return trace.handle(checked(trace, trace.emit(Op::matrix, elem, false, {}, shape.immediate())));
}

Value matrix_element(Value matrix, Value row, Value column, Location where) {
  Trace& trace = Trace::at(where);
  const ir::Value whole = trace.resolve(matrix);
  return trace.handle(
      trace.emit(Op::matrix_get, trace.elem_of(whole), false, {whole, trace.resolve(row), trace.resolve(column)}));
}

void multiply_matrices(Value sum, Value left, Value right, Location where) {
  Trace& trace = Trace::at(where);
  checked(trace, trace.emit_statement(Op::matrix_mma, {trace.resolve(sum), trace.resolve(left), trace.resolve(right)}));
}

void mark_row_reduction(Op combine, Location where) {
  ir::Builder& builder = Trace::at(where).builder;
  const auto& kinds = ir::RowReduction::kinds;
  const std::vector<ir::Value>& recorded = builder.kernel.regions[builder.region];
  if (recorded.empty() || builder.kernel[recorded.back()].op != Op::each) return;
  builder.kernel[recorded.back()].immediate = std::ranges::find(kinds, combine) - kinds.begin() + 1;
}

// `apply` cannot learn its line. Its errors wait for `finish`, and then name the last line of its function.
EachElement::EachElement(Value matrix, Location where) : matrix_(matrix), where_(where) {
  open(ConstructKind::each_element, {&matrix, 1}, 0, where);
  Trace& trace = Trace::at(where);
  row_ = trace.handle(trace.emit(Op::each_row, Elem::index, false, {opened_.id}));
  column_ = trace.handle(trace.emit(Op::each_column, Elem::index, false, {opened_.id}));
}

Value EachElement::get(Value matrix) const {
  Trace& trace = Trace::at(where_);
  const ir::MatrixShape own = shape_of(trace.builder.kernel, matrix_.id),
                        other = shape_of(trace.builder.kernel, trace.resolve(matrix));
  const Value zero = trace.handle(trace.integer(Elem::index, 0));
  return matrix_element(matrix, other.rows == 1 && own.rows > 1 ? zero : row_,
                        other.columns == 1 && own.columns > 1 ? zero : column_, where_);
}

void EachElement::set(Value value) const {
  Trace& trace = Trace::at(where_);
  trace.emit_statement(Op::matrix_set, {matrix_.id, row_.id, column_.id, trace.resolve(value)});
}

Place EachElement::in_view(const View& view, Coordinates origin) const {
  Trace& trace = Trace::at(where_);
  const std::size_t rank = trace.resolve(view).shape.size();
  if (rank < 2 || origin.size() != rank) {
    trace.fail(
        "a matrix lies on the last two axes of a view, from one coordinate per axis. The view has rank {}, and the "
        "number of coordinates is {}.",
        rank, origin.size());
  }
  std::vector<Value> position;
  for (const Operand<index_t>& coordinate : origin) position.push_back(coordinate.value);
  position[rank - 2] = apply(Op::add, position[rank - 2], row_, where_);
  position[rank - 1] = apply(Op::add, position[rank - 1], column_, where_);
  const Place place = element(view, position, where_);
  if (!trace.places[place.id].read_reach) return place;

  // Those sums may wrap. That leaves them outside, but a read that clamps must know on which side, as in a slice.
  trace::ViewData slice = trace.resolve(view);
  slice.windows.push_back({{}, slice.shape});
  for (const Operand<index_t>& coordinate : origin) slice.windows.back().origin.push_back(coordinate.value.id);
  const ir::MatrixShape shape = shape_of(trace.builder.kernel, matrix_.id);
  slice.shape.assign(rank - 2, trace.integer(Elem::index, 1));
  slice.shape.insert(slice.shape.end(),
                     {trace.integer(Elem::index, shape.rows), trace.integer(Elem::index, shape.columns)});
  std::vector<ir::Value> inside(rank - 2, trace.integer(Elem::index, 0));
  inside.insert(inside.end(), {row_.id, column_.id});
  trace.places[place.id].read_reach = viewed_element(trace, slice, inside).read_reach;
  return place;
}

void EachElement::finish() {
  close();
  const Trace& trace = Trace::at(where_);
  const ir::Kernel& kernel = trace.builder.kernel;
  const ir::MatrixShape own = shape_of(kernel, matrix_.id);
  for (const ir::Value value : kernel.regions[kernel[opened_.id].regions[0]]) {
    const ir::Inst& read = kernel[value];
    if (read.op != Op::matrix_get) continue;
    const ir::MatrixShape other = shape_of(kernel, read.operands[0]);
    if ((read.operands[1] == row_.id && other.rows != own.rows) ||
        (read.operands[2] == column_.id && other.columns != own.columns)) {
      trace.fail(
          "a matrix of {} x {} meets one of {} x {}, which is neither of its shape nor one of its rows or columns.",
          own.rows, own.columns, other.rows, other.columns);
    }
  }
  checked(trace, opened_.id);
}

}  // namespace cubelet::detail
