// Operations on each element.
#pragma once

#include <cubelet/ops/into.hpp>

namespace cubelet {
namespace detail {

CUBELET_API RawBuffer map_buffers(TracedFunction function, const std::vector<AnyBuffer>& inputs, const Destination& to);
CUBELET_API RawBuffer copy_buffer(const AnyBuffer& x, const Destination& to);

template <auto Function, class Result, class... Inputs>
struct Map {
  static_assert(sizeof...(Inputs) > 0, "The function of a map takes at least one value.");

  Buffer<Result> operator()(const Buffer<Inputs>&... inputs, const Into<Result>& into = {},
                            SourceLine where = this_line()) const {
    return Buffer<Result>(map_buffers(call_traced<Function, Inputs...>, {inputs...}, into.from(where)));
  }
};

}  // namespace detail

namespace ops {

/// `map<f>(a, b, …)` gives `f` of each element of the buffers, which are broadcast together. `f` takes and returns
/// traced scalars of the buffers' types.
template <auto Function>
inline constexpr decltype(detail::with_signature<detail::Map, Function>(+Function)) map = {};

/// The elements as `To`, converted as a `Var`'s constructor does. `x` is broadcast to a buffer that is given.
template <class To, class T>
Buffer<To> convert(const Buffer<T>& x, const Into<To>& into = {}, SourceLine where = this_line()) {
  return Buffer<To>(detail::copy_buffer(x, into.from(where)));
}

/// A contiguous copy, or a copy into a buffer with any strides, to which `x` is broadcast.
template <class T>
Buffer<T> copy(const Buffer<T>& x, const Into<T>& into = {}, SourceLine where = this_line()) {
  return convert<T>(x, into, where);
}

}  // namespace ops
}  // namespace cubelet
