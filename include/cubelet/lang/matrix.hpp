// Matrices that a plane or a cube holds together, in a layout that the device chooses.
#pragma once

#include <cubelet/lang/control.hpp>
#include <cubelet/lang/functions.hpp>
#include <cubelet/lang/packed.hpp>
#include <cubelet/lang/tensor_view.hpp>

namespace cubelet {

/// How a matrix lies in an array.
enum class MatrixOrder : std::uint8_t { row_major, column_major };

namespace detail {

enum class MatrixScope : std::uint8_t { plane, cube };

CUBELET_API Value declare_matrix(Elem elem, MatrixScope scope, int rows, int columns, Location where);
CUBELET_API Value matrix_element(Value matrix, Value row, Value column, Location where);
CUBELET_API void multiply_matrices(Value sum, Value left, Value right, Location where);
CUBELET_API void multiply_scaled_matrices(Value sum, Value left, Value left_scales, Value right, Value right_scales,
                                          Location where);

/// Says that the last operation combined rows by `combine`, and that any order would do.
CUBELET_API void mark_row_reduction(Op combine, Location where);

/// Records what is done for each element of a matrix.
class CUBELET_API EachElement : Construct {
 public:
  EachElement(Value matrix, Location where);

  Index row() const { return make_var<index_t>(row_, where_); }
  Index column() const { return make_var<index_t>(column_, where_); }
  /// The element here of a matrix of the same shape, or of one with a single row or column.
  Value get(Value matrix) const;
  void set(Value value) const;
  /// The element of `view` that corresponds, if the matrix starts at `origin` and spans the view's last two axes.
  Place in_view(const View& view, Coordinates origin) const;
  void finish();

 private:
  Value matrix_, row_, column_;
  Location where_;
};

/// Every unit of the scope must reach each operation, with the same arguments, and each is a barrier of the scope.
template <class T, MatrixScope Scope>
class Matrix {
  static_assert(!is_record<T> && !is_vec<T> && !std::is_const_v<T>, "A matrix holds scalars.");
  template <class U>
  using Of = Matrix<U, Scope>;

 public:
  /// Zeros. Each side is a multiple of 8, or 1.
  Matrix(int rows, int columns, Location where = here())
      : matrix_(declare_matrix(elem_of<T>(), Scope, rows, columns, where)), rows_(rows), columns_(columns) {}
  Matrix(const Matrix& other, Location where = here()) : Matrix(other.rows_, other.columns_, where) {
    convert(other, where);
  }
  /// Converts each element.
  template <class U>
  explicit Matrix(const Of<U>& other, Location where = here()) : Matrix(other.rows(), other.columns(), where) {
    convert(other, where);
  }
  /// Copies the elements of a matrix of the same shape, or repeats a single row or column.
  Matrix& operator=(const Matrix& other) {
    if (this != &other) convert(other, {});
    return *this;
  }
  ~Matrix() = default;

  int rows() const { return rows_; }
  int columns() const { return columns_; }

  void fill(Operand<T> value) {
    for_each(value.where, [&](const EachElement& each) { each.set(value.value); });
  }

  /// From the last two axes of a view, starting at `origin`. For the transpose, permute the view.
  void load(const TensorView<const T>& view, Coordinates origin, Location where = here()) {
    for_each(where, [&](const EachElement& each) { each.set(read(each.in_view(view.view(), origin), where)); });
  }
  void store(const TensorView<T>& view, Coordinates origin, Location where = here()) const {
    for_each(where, [&](const EachElement& each) {
      assign(each.in_view(view.view(), origin), declare(each.get(matrix_), where));
    });
  }

  /// From the start of an array, such as a slice of shared memory, whose rows or columns are `pitch` elements apart.
  void load(const Array<const T>& array, Operand<index_t> pitch, MatrixOrder order = MatrixOrder::row_major) {
    for_each(pitch.where, [&](const EachElement& each) {
      each.set(read(array[{position(each, pitch, order), pitch.where}].place(), pitch.where));
    });
  }
  /// The same from fp4 numbers that lie two to a byte. `pitch` counts numbers.
  template <class Pair>
    requires(std::is_same_v<T, e2m1> && std::is_same_v<std::remove_const_t<Pair>, e2m1x2>)
  void load(const Array<Pair>& pairs, Operand<index_t> pitch, MatrixOrder order = MatrixOrder::row_major) {
    for_each(pitch.where, [&](const EachElement& each) {
      const Index at = position(each, pitch, order);
      each.set(read(unpack(pairs[{at >> 1, pitch.where}], at, pitch.where).place(), pitch.where));
    });
  }
  void store(const Array<T>& array, Operand<index_t> pitch, MatrixOrder order = MatrixOrder::row_major) const {
    for_each(pitch.where, [&](const EachElement& each) {
      array[{position(each, pitch, order), pitch.where}] = make_var<T>(each.get(matrix_), pitch.where);
    });
  }

  /// Adds the product of two matrices to this one.
  template <class Left, class Right>
  void mma(const Of<Left>& left, const Of<Right>& right, Location where = here()) {
    multiply_matrices(matrix_, left.value(), right.value(), where);
  }
  /// The same after multiplying `left[i, k]` by `left_scales[i, k / 32]`, and `right[k, j]` by
  /// `right_scales[k / 32, j]`.
  template <class Left, class Right>
  void mma(const Of<Left>& left, const Of<ue8m0>& left_scales, const Of<Right>& right, const Of<ue8m0>& right_scales,
           Location where = here()) {
    static_assert(
        std::is_same_v<T, float> && is_minifloat<Left> && is_minifloat<Right> && sizeof(Left) + sizeof(Right) == 2,
        "A block-scaled product takes factors of fp8, fp6 or fp4, and adds to float.");
    multiply_scaled_matrices(matrix_, left.value(), left_scales.value(), right.value(), right_scales.value(), where);
  }

  /// Sets each element to `function(element, others' elements...)`. Another matrix has the same shape, or a single row
  /// or column, which is repeated. The function must give the same whichever unit runs it.
  template <class Function, class... Others>
  void apply(Function function, const Of<Others>&... others) {
    apply_at([&](const Index&, const Index&, const auto&... elements) { return function(elements...); }, others...);
  }
  /// The same with `function(row, column, element, others' elements...)`.
  template <class Function, class... Others>
  void apply_at(Function function, const Of<Others>&... others) {
    for_each({}, [&](const EachElement& each) {
      const Var<T> result = function(each.row(), each.column(), make_var<T>(each.get(matrix_), {}),
                                     make_var<Others>(each.get(others.value()), {})...);
      each.set(read(result.place(), {}));
    });
  }

  /// A single column that holds each row combined by `function(so_far, element)`, from first to last.
  template <class Function>
  Matrix reduce_rows(Function function, Location where = here()) const {
    return Matrix(*this, true, function, where);
  }
  /// A single row that holds each column combined likewise.
  template <class Function>
  Matrix reduce_columns(Function function, Location where = here()) const {
    return Matrix(*this, false, function, where);
  }
  /// These combine in an order that is fixed on one device.
  Matrix row_sums(Location where = here()) const { return Matrix(*this, by<Op::add>, Op::add, where); }
  Matrix row_minima(Location where = here()) const { return Matrix(*this, by<Op::min>, Op::min, where); }
  Matrix row_maxima(Location where = here()) const { return Matrix(*this, by<Op::max>, Op::max, where); }
  Matrix column_sums(Location where = here()) const { return reduce_columns(by<Op::add>, where); }
  Matrix column_minima(Location where = here()) const { return reduce_columns(by<Op::min>, where); }
  Matrix column_maxima(Location where = here()) const { return reduce_columns(by<Op::max>, where); }

  Value value() const { return matrix_; }

 private:
  template <class Function>
  Matrix(const Matrix& whole, bool along_rows, Function function, Location where)
      : Matrix(along_rows ? whole.rows_ : 1, along_rows ? 1 : whole.columns_, where) {
    for_each(where, [&](const EachElement& each) {
      const auto element = [&](Operand<index_t> k) {
        const Operand<index_t> kept(along_rows ? each.row() : each.column(), where);
        return make_var<T>(
            matrix_element(whole.matrix_, (along_rows ? kept : k).value, (along_rows ? k : kept).value, where), where);
      };
      Var<T> total = element(0);
      for (const Index& k : range(1, along_rows ? whole.columns_ : whole.rows_, where))
        total = function(total, element(k));
      each.set(read(total.place(), where));
    });
  }

  Matrix(const Matrix& whole, Var<T> (*function)(const Var<T>&, const Var<T>&), Op combine, Location where)
      : Matrix(whole, true, function, where) {
    mark_row_reduction(combine, where);
  }

  template <Op Combine>
  static Var<T> by(const Var<T>& a, const Var<T>& b) {
    return map<T>(checked_op<Combine, T>(), {}, a, b);
  }
  static Index position(const EachElement& each, Operand<index_t> pitch, MatrixOrder order) {
    return order == MatrixOrder::row_major ? each.row() * pitch + each.column() : each.column() * pitch + each.row();
  }
  template <class Body>
  void for_each(Location where, Body body) const {
    EachElement each(matrix_, where);
    body(each);
    each.finish();
  }
  template <class U>
  void convert(const Of<U>& other, Location where) {
    for_each(where, [&](const EachElement& each) {
      each.set(detail::convert(each.get(other.value()), element_type<T>(), where));
    });
  }

  Value matrix_;
  int rows_, columns_;
};

}  // namespace detail

namespace plane {
/// A matrix of each plane's own. The cube must be a whole number of planes.
template <class T>
using Matrix = detail::Matrix<T, detail::MatrixScope::plane>;
}  // namespace plane

namespace cube {
/// One matrix for the whole cube.
template <class T>
using Matrix = detail::Matrix<T, detail::MatrixScope::cube>;
}  // namespace cube

}  // namespace cubelet
