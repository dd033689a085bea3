// Recording `mma_async`, as `ir/tile_product.hpp` describes it.
#include "ir/tile_product.hpp"

#include <cubelet/lang/position.hpp>
#include <cubelet/lang/staging.hpp>
#include <functional>

#include "trace/transfers.hpp"

namespace cubelet::detail {
namespace {

class TracedFactor {
 public:
  /// `side` is that of the sum which it spans.
  TracedFactor(trace::TransferTrace& in, const AnySharedMatrix& matrix, bool is_left, int side)
      : trace_(in.trace),
        array_(in.trace.resolve(matrix.array)),
        lines_(matrix.order == MatrixOrder::row_major ? matrix.rows : matrix.columns) {
    form = {array_.memory, matrix.swizzle, (matrix.order == MatrixOrder::row_major) == is_left,
            (is_left ? matrix.rows : matrix.columns) / side};
    if (matrix.swizzle == Swizzle::none) trace_.fail("a SharedMatrix needs a swizzle.");
    in.expose(array_, form.alignment());
    // A branch around a product would keep a GPU from overlapping it with the next.
    const std::int64_t size = std::int64_t{matrix.rows} * matrix.columns;
    start = in.either(in.holds_tile(array_, size, form.alignment(), "a product's"), in.offset_of(array_), 0);
  }

  /// `outer` is a row of a left factor, or a column of a right one.
  Value element(const Index& outer, const Index& k, Elem as, Location where) const {
    const int size = array_.element_bytes(), width = form.span() / size;
    const Index &line = form.along_depth ? outer : k, &along = form.along_depth ? k : outer;
    const Index plain = (along / width * lines_ + line) * width + along % width;
    const ir::Value swizzled =
        trace::TransferTrace(where).swizzled(trace_.resolve(read(plain.place(), where)), form.span(), size);
    const ir::Value address = trace_.apply(Op::add, start, swizzled), always = trace_.integer(Elem::boolean, 1);
    return convert(trace_.handle(trace_.emit(Op::load, array_.type.elem, false, {address, always}, array_.memory)),
                   {as}, where);
  }

  ir::TileFactor form;
  ir::Value start;

 private:
  trace::Trace& trace_;
  trace::ViewData array_;
  int lines_;
};

void check_shapes(const trace::Trace& trace, ir::MatrixShape sum, const AnySharedMatrix& left,
                  const AnySharedMatrix& right) {
  const auto spans = [](int side, int block) {
    return side >= block && side % block == 0 && side / block <= ir::TileFactor::max_planes;
  };
  if (left.columns == right.rows && spans(left.rows, sum.rows) && spans(right.columns, sum.columns)) return;
  trace.fail("mma_async cannot cut the product of {} x {} and {} x {} into up to {} blocks of {} x {} along each side.",
             left.rows, left.columns, right.rows, right.columns, ir::TileFactor::max_planes, sum.rows, sum.columns);
}

struct LeftFactor {
  ir::TileFactor form;
  ir::Value start;
  std::function<Value(const Index& row, const Index& k, Elem as)> element;
};

void record_product(trace::TransferTrace& in, Value sum, const LeftFactor& a, const TracedFactor& b, int depth,
                    Location where) {
  ir::Kernel& kernel = in.trace.builder.kernel;
  const ir::Value matrix = in.trace.resolve(sum);
  const std::vector<ir::Value> operands = {matrix, a.start, in.number(a.form.form()), b.start,
                                           in.number(b.form.form())};
  const Elem rounded = kernel.type_of(matrix).elem, elem = rounded == Elem::f16 ? Elem::f32 : rounded;
  const Index first_column = plane_pos(where) / a.form.planes % b.form.planes * shape_of(kernel, matrix).columns;
  EachElement each(sum, where);
  const Place total = declare(convert(each.get(sum), {elem}, where), where);
  for (const Index& k : range(0, depth, where).unroll(1)) {
    const Value first = a.element(each.row(), k, elem);
    const Value product = apply(Op::mul, first, b.element(first_column + each.column(), k, elem, where), where);
    assign(total, declare(apply(Op::add, read(total, where), product, where), where));
  }
  each.set(convert(read(total, where), {rounded}, where));
  each.finish();

  ir::Inst& recorded = kernel[kernel.regions[in.trace.builder.region].back()];
  recorded.operands = operands;
  recorded.immediate = depth;
  if (const auto fault = ir::find_tile_product_fault(kernel, recorded)) in.trace.fail("{}.", *fault);
}

}  // namespace

void multiply_tiles(Value sum, const AnySharedMatrix& left, const AnySharedMatrix& right, Location where) {
  trace::TransferTrace in(where);
  const ir::MatrixShape shape = shape_of(in.trace.builder.kernel, in.trace.resolve(sum));
  check_shapes(in.trace, shape, left, right);
  const TracedFactor a(in, left, true, shape.rows), b(in, right, false, shape.columns);
  const Index top = plane_pos(where) % a.form.planes * shape.rows;
  const auto element = [&](const Index& row, const Index& k, Elem as) { return a.element(top + row, k, as, where); };
  record_product(in, sum, {a.form, a.start, element}, b, left.columns, where);
}

void multiply_by_tile(Value sum, Value left, const AnySharedMatrix& right, int planes, Location where) {
  trace::TransferTrace in(where);
  const ir::Kernel& kernel = in.trace.builder.kernel;
  const ir::MatrixShape c = shape_of(kernel, in.trace.resolve(sum)), a = shape_of(kernel, in.trace.resolve(left));
  if (a.rows != c.rows || a.columns != right.rows || right.columns != c.columns) {
    in.trace.fail("mma_async cannot add the product of {} x {} and {} x {} to {} x {}.", a.rows, a.columns, right.rows,
                  right.columns, c.rows, c.columns);
  }
  if (planes < 1 || planes > ir::TileFactor::max_planes)
    in.trace.fail("1 to {} planes multiply together, not {}.", ir::TileFactor::max_planes, planes);
  const auto element = [&](const Index& row, const Index& k, Elem as) {
    return convert(matrix_element(left, read(row.place(), where), read(k.place(), where), where), {as}, where);
  };
  record_product(in, sum, {{.swizzle = Swizzle::none, .planes = planes}, in.number(0), element},
                 TracedFactor(in, right, false, c.columns), a.columns, where);
}

}  // namespace cubelet::detail
