// How an argument gets from a launch into a kernel.
#pragma once

#include <cubelet/codegen/builder.hpp>
#include <cubelet/codegen/launcher.hpp>
#include <cubelet/lang/comptime.hpp>

namespace cubelet {

/// Specialise this to make `T` a kernel's parameter. It needs:
/// - `RuntimeArg`, what a launch passes, and `CompilationArg`, what the kernel is specialised on, with `==`;
/// - `static CompilationArg register_arg(const RuntimeArg&, KernelLauncher&)`;
/// - `static T expand(const CompilationArg&, KernelBuilder&)`, which asks for what was registered, in the same order.
template <class T>
struct LaunchArg;

namespace detail {

template <class Given>
struct BufferTraits {
  using Element = void;
};
template <class T>
struct BufferTraits<Buffer<T>> {
  using Element = T;
};

/// Whether `Given` can be passed for memory of `T`. If not, it fails with the reason.
template <class T, class Given>
constexpr bool check_buffer() {
  using Wanted = std::remove_const_t<T>;
  using Held = typename BufferTraits<Given>::Element;
  if constexpr (std::is_void_v<Held>) {
    static_assert(never<Given>, "An Array or Tensor parameter takes a Buffer. Make one with device.upload(values).");
    return false;
  } else {
    constexpr bool same_scalar =
        is_record<Wanted> || is_record<Held> ? std::is_same_v<Wanted, Held> : elem_of<Wanted>() == elem_of<Held>();
    static_assert(same_scalar, "The buffer's element type is not that of the kernel's Array or Tensor.");
    static_assert(!is_vec<Wanted> || is_vec<Held>, "The kernel takes vectors. Pass buffer.vectorized(width).");
    static_assert(is_vec<Wanted> || !is_vec<Held>,
                  "The buffer is vectorized, but the kernel takes scalars. Take an Array or Tensor of Vec<T>.");
    return same_scalar && is_vec<Wanted> == is_vec<Held>;
  }
}

template <class T>
inline constexpr Visibility visibility_of = std::is_const_v<T> ? Visibility::read : Visibility::read_write;

/// What a kernel knows about a buffer when it is traced.
struct BufferForm {
  int width = 1, rank = -1, unit_axis = -1;
  bool operator==(const BufferForm&) const = default;
};

struct NothingKnown {
  bool operator==(const NothingKnown&) const = default;
};

/// Floats are compared by their bits, so that NaN is itself and -0 is not 0.
template <class T>
struct KnownValue {
  T value;

  bool operator==(const KnownValue& other) const {
    if constexpr (is_float<T> || is_minifloat<T>) {
      return __builtin_memcmp(&value, &other.value, sizeof(T)) == 0;
    } else {
      static_assert(requires { value == other.value; }, "The type of a Comptime needs operator==.");
      return value == other.value;
    }
  }
};

}  // namespace detail

template <class T>
struct LaunchArg<Array<T>> {
  using RuntimeArg = Buffer<std::remove_const_t<T>>;
  using CompilationArg = detail::BufferForm;

  template <class Given = RuntimeArg>
  static CompilationArg register_arg(const Given& buffer, KernelLauncher& launcher) {
    if constexpr (detail::check_buffer<T, Given>()) {
      launcher.register_array(buffer, detail::visibility_of<T>);
      return {.width = buffer.width()};
    }
    return {};
  }
  static Array<T> expand(const CompilationArg& form, KernelBuilder& builder) {
    return builder.array<T>("", form.width, {});
  }
};

template <class T>
struct LaunchArg<Tensor<T>> {
  using RuntimeArg = Buffer<std::remove_const_t<T>>;
  using CompilationArg = detail::BufferForm;

  template <class Given = RuntimeArg>
  static CompilationArg register_arg(const Given& buffer, KernelLauncher& launcher) {
    if constexpr (detail::check_buffer<T, Given>()) {
      return {buffer.width(), buffer.rank(), launcher.register_tensor(buffer, detail::visibility_of<T>)};
    }
    return {};
  }
  static Tensor<T> expand(const CompilationArg& form, KernelBuilder& builder) {
    return builder.tensor<T>("", form.rank, form.unit_axis, form.width, {});
  }
};

/// A scalar takes any host number that fits it, and a struct takes itself.
template <class T>
struct LaunchArg<Var<T>> {
  using RuntimeArg = std::conditional_t<std::is_same_v<T, index_t>, std::int64_t, T>;
  using CompilationArg = detail::NothingKnown;

  template <class Given = RuntimeArg>
  static CompilationArg register_arg(const Given& value, KernelLauncher& launcher) {
    if constexpr (detail::is_vec<T>) {
      static_assert(detail::never<Given>, "A vector cannot be a scalar argument. Pass its components.");
    } else if constexpr (std::is_same_v<Given, T>) {
      launcher.register_scalar(value);
    } else if constexpr (detail::is_record<T>) {
      static_assert(detail::never<Given>, "A Var of a struct takes a value of that very struct.");
    } else if constexpr (std::is_same_v<T, index_t> && std::is_integral_v<Given> && std::is_signed_v<Given>) {
      launcher.register_scalar(index_t{value});
    } else if constexpr (detail::HostNumber<Given>) {
      launcher.register_number(detail::elem_of<T>(), value);
    } else {
      static_assert(detail::never<Given>, "A scalar parameter takes a host number. A Buffer needs an Array or Tensor.");
    }
    return {};
  }
  static Var<T> expand(const CompilationArg& /*nothing*/, KernelBuilder& builder) { return builder.scalar<T>("", {}); }
};

template <class T>
struct LaunchArg<Comptime<T>> {
  using RuntimeArg = T;
  using CompilationArg = detail::KnownValue<T>;

  template <class Given = T>
  static CompilationArg register_arg(const Given& value, KernelLauncher& launcher) {
    if constexpr (std::is_same_v<Given, Comptime<T>>) {
      return {*value};
    } else {
      static_assert(std::is_convertible_v<const Given&, T>, "The argument does not convert to the Comptime's type.");
      if constexpr (detail::is_scalar<T> && detail::HostNumber<Given> && !std::is_same_v<Given, T>) {
        launcher.fit(detail::elem_of<T>(), detail::to_literal(value));
      }
      return {static_cast<T>(value)};
    }
  }
  static Comptime<T> expand(const CompilationArg& known, KernelBuilder& /*builder*/) { return known.value; }
};

}  // namespace cubelet
