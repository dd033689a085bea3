// The kernels' parameters: tensors of any element type, which may be absent or broadcast. A kernel is written for the
// type that it computes in, and is specialised on the types in memory while it is traced.
#pragma once

#include <cubelet/any.hpp>
#include <cubelet/lang.hpp>
#include <functional>

#include "ops/layout.hpp"

namespace cubelet::library {

using Position = std::vector<Index>;
using Element = AnyRef;

class AnyTensor {
 public:
  /// What a kernel is specialised on.
  struct Form {
    std::optional<LaunchArg<Tensor<Any>>::CompilationArg> tensor;  ///< Nothing if there is no buffer.
    unsigned repeated = 0;  ///< A bit for each axis along which nothing changes. Its subscript is ignored.

    bool operator==(const Form&) const = default;
  };

  static Form register_buffer(const AnyBuffer& buffer, KernelLauncher& launcher, Visibility visibility);
  AnyTensor(const Form& form, KernelBuilder& builder, Visibility visibility);

  bool exists() const { return form_.tensor.has_value(); }
  Elem elem() const { return exists() ? readable_.elem({}) : Elem::f32; }
  int rank() const { return exists() ? readable_.rank({}) : -1; }
  int width() const { return exists() ? readable_.width({}) : 1; }
  Index shape(int axis) const { return readable_.shape(axis); }

  /// At `outer`, followed by `inner`.
  Element operator()(const Position& outer, std::initializer_list<Index> inner = {},
                     SourceLine where = this_line()) const;
  /// The position along the first `count` axes that is number `number`, the last varying fastest.
  Position unravel(const Index& number, int count) const;
  /// Shared memory for such elements, as a function from a subscript.
  std::function<Element(const Index&)> shared_like(int count) const;

 private:
  Form form_;
  std::optional<Tensor<Any>> writable_;
  Tensor<const Any> readable_;
};

struct Source : AnyTensor {
  static constexpr Visibility visibility = Visibility::read;
};
struct Sink : AnyTensor {
  static constexpr Visibility visibility = Visibility::read_write;
};
using Sources = std::vector<Source>;

/// `value()` where `condition` holds, and otherwise `fallback`. Only then is it computed.
template <class T, class Value>
Var<T> only_if(const Bool& condition, Value value, Var<T> fallback = {}) {
  if_ (condition) fallback = value();
  return fallback;
}

}  // namespace cubelet::library

namespace cubelet {

template <std::derived_from<library::AnyTensor> T>
struct LaunchArg<T> {
  using RuntimeArg = AnyBuffer;
  using CompilationArg = library::AnyTensor::Form;

  static CompilationArg register_arg(const RuntimeArg& buffer, KernelLauncher& launcher) {
    return T::register_buffer(buffer, launcher, T::visibility);
  }
  static T expand(const CompilationArg& form, KernelBuilder& builder) { return {{form, builder, T::visibility}}; }
};

template <>
struct LaunchArg<library::Sources> {
  using RuntimeArg = library::Buffers;
  using CompilationArg = std::vector<library::AnyTensor::Form>;

  static CompilationArg register_arg(const RuntimeArg& buffers, KernelLauncher& launcher);
  static library::Sources expand(const CompilationArg& forms, KernelBuilder& builder);
};

}  // namespace cubelet
