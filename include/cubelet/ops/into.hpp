// What all operations share: where a result goes, and how a user's function gets into a kernel.
#pragma once

#include <cubelet/any.hpp>
#include <cubelet/runtime/device.hpp>

namespace cubelet {
namespace detail {

/// An `Into`, the type of the result and the caller's line.
struct Destination {
  AnyBuffer buffer;  ///< Need not exist.
  StreamState* stream = nullptr;
  SourceLine where;
};

template <class T>
class Into {
 public:
  Into() = default;
  Into(const Buffer<T>& buffer) : buffer_(buffer) {}
  Into(const LaunchTarget& target, const Buffer<T>& buffer = {}) : buffer_(buffer), stream_(target.stream_state()) {}

  Destination from(SourceLine where, Elem elem = elem_of<T>()) const {
    return {{buffer_.raw(), elem}, stream_ ? &stream_->stream_state() : nullptr, where};
  }

 private:
  Buffer<T> buffer_;
  std::optional<Stream> stream_;
};

/// A user's function on traced values. It converts the operands to its parameters' types, and gives its result.
using TracedFunction = AnyRef (*)(const std::vector<AnyRef>& operands);

template <auto Function, class... Parameters>
AnyRef call_traced(const std::vector<AnyRef>& operands) {
  return [&]<std::size_t... I>(std::index_sequence<I...> /*positions*/) {
    return AnyRef(Function(operands[I].template as<Parameters>({})...));
  }(std::index_sequence_for<Parameters...>());
}

template <class T>
struct VarTraits {
  static_assert(never<T>, "The function takes and returns traced scalars, such as F32.");
};
template <class T>
struct VarTraits<Var<T>> {
  using Element = T;
};
template <class T>
using ElementOf = typename VarTraits<std::remove_cvref_t<T>>::Element;

/// Only for `decltype`: `Of` with the elements of a function's result and parameters.
template <template <auto, class...> class Of, auto Function, class Result, class... Parameters>
Of<Function, ElementOf<Result>, ElementOf<Parameters>...> with_signature(Result (*function)(Parameters...));

}  // namespace detail

namespace ops {

/// The last argument of an operation: a buffer to write into, a stream to queue on, or `{stream, buffer}`. Left out,
/// the result is a new contiguous buffer, and the work goes to the device's own stream.
template <class T>
using Into = detail::Into<std::type_identity_t<T>>;

}  // namespace ops
}  // namespace cubelet
