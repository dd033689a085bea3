// Tensor views and their builders as a kernel's parameters.
#pragma once

#include <cubelet/codegen/launch_arg.hpp>
#include <cubelet/lang/tensor_view.hpp>

namespace cubelet {

/// What to pass for a `TensorView` parameter to give it a clamp mode. A plain `Buffer` gives it `constant(0)`.
template <class T>
struct ClampedBuffer {
  ClampedBuffer(Buffer<T> elements, TensorClampMode clamp_mode = {}) : buffer(std::move(elements)), mode(clamp_mode) {}

  Buffer<T> buffer;
  TensorClampMode mode;
};

template <class T>
struct LaunchArg<TensorViewBuilder<T>> : LaunchArg<Tensor<T>> {
  static TensorViewBuilder<T> expand(const detail::BufferForm& form, KernelBuilder& builder) {
    return LaunchArg<Tensor<T>>::expand(form, builder);
  }
};

template <class T>
struct LaunchArg<TensorView<T>> {
  using RuntimeArg = ClampedBuffer<std::remove_const_t<T>>;
  struct CompilationArg {
    detail::BufferForm form;
    TensorClampMode mode;
    bool operator==(const CompilationArg&) const = default;
  };

  template <class Given = RuntimeArg>
  static CompilationArg register_arg(const Given& given, KernelLauncher& launcher) {
    if constexpr (requires { given.mode; }) {
      return {LaunchArg<Tensor<T>>::register_arg(given.buffer, launcher), given.mode};
    } else {
      return {LaunchArg<Tensor<T>>::register_arg(given, launcher), {}};
    }
  }
  static TensorView<T> expand(const CompilationArg& known, KernelBuilder& builder) {
    return LaunchArg<TensorViewBuilder<T>>::expand(known.form, builder).with_clamp_mode(known.mode).finish({});
  }
};

}  // namespace cubelet
