// Arrays and tensors. They refer to memory, as `std::span` does: a copy sees the same elements.
#pragma once

#include <cubelet/lang/var.hpp>
#include <initializer_list>

namespace cubelet {
namespace detail {

/// A stretch of one memory. Assigning to it happens while tracing, so it is refused inside a traced branch or loop
/// that the view was made outside of: the assignment would hold whether or not the branch ran.
class CUBELET_API View {
 public:
  View();
  View(std::uint32_t trace_serial, std::uint32_t view_id);
  View(const View& other) : View(other.trace, other.id) {}
  View& operator=(const View& other);
  ~View() = default;

  std::uint32_t trace = 0, id = 0;

 private:
  std::uint32_t home_;
};

CUBELET_API View allocate(bool shared, ElementType type, std::int64_t count, int width, Location where);
CUBELET_API View constant_table(ElementType type, const void* data, std::size_t count, Location where);
CUBELET_API View slice(const View& view, Value begin, Value end, Location where);
/// The same bytes, as elements of `type` and `width`. A last partial element is left out.
CUBELET_API View retype(const View& view, ElementType type, int width, Location where);
CUBELET_API Value size_of(const View& view, Location where);
CUBELET_API int width_of(const View& view, Location where);
CUBELET_API int rank_of(const View& view, Location where);
CUBELET_API Value extent(const View& view, Op shape_or_stride, int axis, Location where);
CUBELET_API Place element(const View& view, Value index, Location where);
CUBELET_API Place element(const View& view, std::span<const Value> coordinates, Location where);
CUBELET_API void set_name(const View& view, const char* name, Location where);

/// What subscripting memory of `T` gives: a read-only variable if `T` is const.
template <class T>
using Reference =
    std::conditional_t<std::is_const_v<T>, const Var<std::remove_const_t<T>>&, Var<std::remove_const_t<T>>&>;

}  // namespace detail

/// Elements in a row, in global, shared, local or constant memory. `Array<const T>` is read-only.
template <class T>
class Array {
  using Location = detail::Location;

 public:
  Array() = default;
  explicit Array(const detail::View& view) : view_(view) {}
  template <class U>
    requires std::is_same_v<const U, T>
  Array(const Array<U>& writable) : view_(writable.view()) {}

  /// The element itself: `auto v = a[i]` copies it, and `auto& r = a[i]` refers to it.
  detail::Reference<T> operator[](detail::Subscript index) const {
    return detail::refer_to<std::remove_const_t<T>>(detail::element(view_, index.value, index.where));
  }
  /// In elements, of which a vector is one.
  Index size(Location where = detail::here()) const {
    return detail::make_var<index_t>(detail::size_of(view_, where), where);
  }
  /// The components of an element: 1 unless `T` is a `Vec`.
  int width(Location where = detail::here()) const { return detail::width_of(view_, where); }

  /// The elements from `begin` up to `end`, as far as they exist. Out of range then means outside the slice.
  Array slice(detail::Operand<index_t> begin, detail::Operand<index_t> end) const {
    return Array(detail::slice(view_, begin.value, end.value, begin.where));
  }
  /// The same memory as vectors. A slice cannot be vectorized, since it might start in mid-vector: slice the result.
  auto vectorized(int width, Location where = detail::here()) const {
    static_assert(!detail::is_record<T>, "Structs cannot be vectorized.");
    using Vector = std::conditional_t<std::is_const_v<T>, const Vec<detail::ScalarOf<T>>, Vec<detail::ScalarOf<T>>>;
    return Array<Vector>(detail::retype(view_, detail::element_type<Vector>(), width, where));
  }

  const detail::View& view() const { return view_; }

 private:
  detail::View view_;
};

/// Elements with a shape and strides, outermost axis first. `Tensor<const T>` is read-only.
template <class T>
class Tensor {
  using Location = detail::Location;

 public:
  Tensor() = default;
  explicit Tensor(const detail::View& view) : view_(view) {}
  template <class U>
    requires std::is_same_v<const U, T>
  Tensor(const Tensor<U>& writable) : view_(writable.view()) {}

  /// One subscript per axis. Each is checked against its own axis.
  template <class... Rest>
  detail::Reference<T> operator()(detail::Subscript first, const Rest&... rest) const {
    const detail::Value coordinates[] = {first.value, detail::Subscript(rest, first.where).value...};
    return detail::refer_to<std::remove_const_t<T>>(detail::element(view_, coordinates, first.where));
  }
  /// The same, for a kernel that works at any rank.
  detail::Reference<T> at(std::span<const Index> position, Location where = detail::here()) const {
    detail::Value coordinates[detail::max_rank + 1];
    const std::size_t count = position.size() <= detail::max_rank ? position.size() : detail::max_rank + 1;
    for (std::size_t axis = 0; axis < count; ++axis) coordinates[axis] = detail::read(position[axis].place(), where);
    return detail::refer_to<std::remove_const_t<T>>(detail::element(view_, {coordinates, count}, where));
  }

  int rank(Location where = detail::here()) const { return detail::rank_of(view_, where); }
  int width(Location where = detail::here()) const { return detail::width_of(view_, where); }
  /// A negative axis counts from the last.
  Index shape(int axis, Location where = detail::here()) const {
    return detail::make_var<index_t>(detail::extent(view_, detail::Op::shape, axis, where), where);
  }
  /// In elements.
  Index stride(int axis, Location where = detail::here()) const {
    return detail::make_var<index_t>(detail::extent(view_, detail::Op::stride, axis, where), where);
  }
  /// The product of the shape.
  Index size(Location where = detail::here()) const {
    Index product(1, where);
    for (int axis = 0; axis < rank(where); ++axis) product *= {shape(axis, where), where};
    return Index(product.place());
  }
  /// The memory from the first element to the last, gaps included, for a kernel that applies the strides itself.
  Array<T> storage() const { return Array<T>(view_); }

  const detail::View& view() const { return view_; }

 private:
  detail::View view_;
};

/// `count` elements that the units of a cube share, with unspecified values. A `Vec` also needs its `width`.
template <class T>
Array<T> shared(std::int64_t count, int width = 0, detail::Location where = detail::here()) {
  return Array<T>(detail::allocate(true, detail::element_type<T>(), count, width, where));
}

/// `count` elements of this unit's own, with unspecified values. A `Vec` also needs its `width`.
template <class T>
Array<T> local(std::int64_t count, int width = 0, detail::Location where = detail::here()) {
  return Array<T>(detail::allocate(false, detail::element_type<T>(), count, width, where));
}

/// A table that is built into the kernel, from a `std::vector`, a `std::array` or another contiguous range.
template <class Values>
auto constants(const Values& values, detail::Location where = detail::here()) {
  const std::span all(values);
  using T = typename decltype(all)::value_type;
  return Array<const T>(detail::constant_table(detail::element_type<T>(), all.data(), all.size(), where));
}
template <class T>
Array<const T> constants(std::initializer_list<T> values, detail::Location where = detail::here()) {
  return Array<const T>(detail::constant_table(detail::element_type<T>(), values.begin(), values.size(), where));
}

}  // namespace cubelet
