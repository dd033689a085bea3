// Buffers, tensors and variables whose element type is a value. One C++ kernel then serves every type.
#pragma once

#include <cubelet/codegen/launch_arg.hpp>
#include <cubelet/lang/any.hpp>

namespace cubelet {

/// A `Buffer` of any scalars, which is what a launch passes for a `Tensor<Any>`.
struct CUBELET_API AnyBuffer {
  detail::RawBuffer raw;
  Elem elem = Elem::f32;

  /// No buffer.
  AnyBuffer() = default;
  AnyBuffer(detail::RawBuffer untyped, Elem of) : raw(std::move(untyped)), elem(of) {}
  template <class T>
  AnyBuffer(const Buffer<T>& buffer) : raw(buffer.raw()), elem(elem_of<T>()) {
    static_assert(
        !detail::is_vec<T> && !detail::is_record<T>,
        "An operation or a Tensor<Any> takes buffers of scalars, and no vectors or structs. For a Tensor<Any> "
        "of vectors, pass AnyBuffer(scalars).vectorized(width).");
  }

  /// The same elements with their type, which is a `Vec` if the width is not 1. Throws if it is another.
  template <class T>
  Buffer<T> as(SourceLine where = this_line()) const {
    static_assert(!detail::is_record<T>, "An AnyBuffer holds no structs.");
    require_type(detail::element_type<T>(), where);
    return Buffer<T>(raw);
  }

  bool exists() const { return raw.block != nullptr; }
  const Shape& shape() const { return raw.layout.shape; }
  const Shape& strides() const { return raw.layout.strides; }
  /// A negative axis counts from the last.
  std::int64_t shape(int axis, SourceLine where = this_line()) const { return raw.extent(axis, where); }
  std::int64_t stride(int axis, SourceLine where = this_line()) const { return raw.stride(axis, where); }
  int rank() const { return shape().rank(); }
  std::int64_t size() const { return raw.layout.size; }
  int width() const { return raw.layout.width; }
  AnyBuffer vectorized(int width, SourceLine where = this_line()) const { return {raw.vectorized(width, where), elem}; }

 private:
  void require_type(detail::ElementType type, SourceLine where) const;
};

namespace detail {

struct AnyForm {
  Elem elem = Elem::f32;
  BufferForm buffer;
  bool operator==(const AnyForm&) const = default;
};

CUBELET_API AnyForm register_any(const AnyBuffer& buffer, KernelLauncher& launcher, Visibility visibility);
CUBELET_API View expand_any(const AnyForm& form, KernelBuilder& builder, Visibility visibility);

}  // namespace detail

template <detail::Untyped T>
struct LaunchArg<Tensor<T>> {
  using RuntimeArg = AnyBuffer;
  using CompilationArg = detail::AnyForm;

  static CompilationArg register_arg(const AnyBuffer& buffer, KernelLauncher& launcher) {
    return detail::register_any(buffer, launcher, detail::visibility_of<T>);
  }
  static Tensor<T> expand(const CompilationArg& form, KernelBuilder& builder) {
    return Tensor<T>(detail::expand_any(form, builder, detail::visibility_of<T>));
  }
};

}  // namespace cubelet
