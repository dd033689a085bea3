// Views: tensors that say what lies beyond their edges.
#pragma once

#include <cubelet/lang/memory.hpp>

namespace cubelet {

/// What a view gives for a coordinate outside its shape.
class TensorClampMode {
 public:
  enum class Kind : std::uint8_t { constant, clamp_to_edge, repeat, repeat_mirrored, undefined };

  /// `constant(0)`.
  TensorClampMode() = default;

  /// This number, which must fit the view's element.
  template <detail::HostNumber N>
  static TensorClampMode constant(N value) {
    return {Kind::constant, detail::to_literal(value)};
  }
  /// The nearest element.
  static TensorClampMode clamp_to_edge() { return {Kind::clamp_to_edge, {}}; }
  /// The tensor again: `a b c | a b c`.
  static TensorClampMode repeat() { return {Kind::repeat, {}}; }
  /// Its reflection about the last element: `a b c | b a b`.
  static TensorClampMode repeat_mirrored() { return {Kind::repeat_mirrored, {}}; }
  /// Any value.
  static TensorClampMode undefined() { return {Kind::undefined, {}}; }

  Kind kind() const { return kind_; }
  detail::Literal value() const { return value_; }
  bool operator==(const TensorClampMode& other) const {
    return kind_ == other.kind_ && value_.kind == other.value_.kind && value_.integer == other.value_.integer &&
           __builtin_bit_cast(std::uint64_t, value_.real) == __builtin_bit_cast(std::uint64_t, other.value_.real);
  }

 private:
  TensorClampMode(Kind kind, detail::Literal value) : kind_(kind), value_(value) {}

  Kind kind_ = Kind::constant;
  detail::Literal value_ = {};
};

namespace detail {

/// One `Index` or host number per axis.
using Coordinates = std::initializer_list<Operand<index_t>>;

CUBELET_API View with_shape(const View& array, Coordinates shape, Location where);
CUBELET_API View with_strides(const View& tensor, Coordinates strides, Location where);
CUBELET_API View with_clamp_mode(const View& tensor, const TensorClampMode& mode, Location where);
CUBELET_API View window(const View& view, Coordinates origin, Coordinates shape, Location where);
CUBELET_API View permute(const View& view, std::initializer_list<int> axes, Location where);

}  // namespace detail

/// A tensor of rank 1 to 5 that can be subscripted anywhere. Outside its shape a read follows its clamp mode and a
/// write is dropped, in every `Mode`, and neither is an error.
template <class T>
class TensorView {
  using Location = detail::Location;

 public:
  TensorView() = default;
  explicit TensorView(const detail::View& view) : tensor_(view) {}
  template <class U>
    requires std::is_same_v<const U, T>
  TensorView(const TensorView<U>& writable) : tensor_(writable.view()) {}

  template <class... Rest>
  detail::Reference<T> operator()(detail::Subscript first, const Rest&... rest) const {
    return tensor_(first, rest...);
  }
  /// The same, for a kernel that works at any rank.
  detail::Reference<T> at(std::span<const Index> position, Location where = detail::here()) const {
    return tensor_.at(position, where);
  }

  int rank(Location where = detail::here()) const { return tensor_.rank(where); }
  int width(Location where = detail::here()) const { return tensor_.width(where); }
  /// A negative axis counts from the last.
  Index shape(int axis, Location where = detail::here()) const { return tensor_.shape(axis, where); }

  /// A view of this shape that starts at `origin` of this one. It may overhang: the clamp mode holds at the edges of
  /// both.
  TensorView slice(detail::Coordinates origin, detail::Coordinates shape, Location where = detail::here()) const {
    return TensorView(detail::window(view(), origin, shape, where));
  }
  /// A view whose axis `k` is axis `axes[k]` of this one.
  TensorView permuted(std::initializer_list<int> axes, Location where = detail::here()) const {
    return TensorView(detail::permute(view(), axes, where));
  }

  const detail::View& view() const { return tensor_.view(); }

 private:
  Tensor<T> tensor_;
};

/// Describes a `TensorView`. As a kernel's parameter, it brings its buffer's shape and strides.
template <class T>
class TensorViewBuilder {
  using Location = detail::Location;

 public:
  TensorViewBuilder(const Tensor<T>& tensor) : view_(tensor.view()) {}
  /// The elements of `array`, contiguous in this shape.
  TensorViewBuilder(const Array<T>& array, detail::Coordinates shape, Location where = detail::here())
      : view_(detail::with_shape(array.view(), shape, where)) {}

  /// In elements.
  TensorViewBuilder with_strides(detail::Coordinates strides, Location where = detail::here()) const {
    return TensorViewBuilder(Tensor<T>(detail::with_strides(view_, strides, where)), mode_);
  }
  TensorViewBuilder with_clamp_mode(TensorClampMode mode) const { return TensorViewBuilder(Tensor<T>(view_), mode); }
  TensorView<T> finish(Location where = detail::here()) const {
    return TensorView<T>(detail::with_clamp_mode(view_, mode_, where));
  }

 private:
  TensorViewBuilder(const Tensor<T>& tensor, TensorClampMode mode) : view_(tensor.view()), mode_(mode) {}

  detail::View view_;
  TensorClampMode mode_;
};

}  // namespace cubelet
