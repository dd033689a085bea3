// Products of matrices.
#pragma once

#include <cubelet/ops/quantise.hpp>

namespace cubelet {
namespace ops {

/// The type of a product: that of both factors if it is `f16`, `bf16` or `double`, `int` for integers, and else
/// `float`.
template <class Left, class Right = Left>
using ProductOf =
    std::conditional_t<std::is_integral_v<Left> && std::is_integral_v<Right>, std::int32_t,
                       std::conditional_t<std::is_same_v<Left, Right> && detail::is_float<Left>, Left, float>>;

}  // namespace ops

namespace detail {

/// A buffer, or quantised numbers.
struct AnyFactor {
  AnyBuffer plain;
  const ops::Quantised* quantised = nullptr;

  template <class T>
  AnyFactor(const Buffer<T>& buffer) : plain(buffer) {}
  AnyFactor(const ops::Quantised& numbers) : quantised(&numbers) {}
};

CUBELET_API RawBuffer multiply_buffers(const AnyBuffer& left, const AnyFactor& right, TracedFunction epilogue,
                                       const std::vector<AnyBuffer>& extras, const Destination& to);

template <auto Function, class Result, class Sum, class... Extras>
struct FusedMatmul {
  Buffer<Result> operator()(const AnyBuffer& left, const AnyFactor& right, const Buffer<Extras>&... extras,
                            const Into<Result>& into = {}, SourceLine where = this_line()) const {
    return Buffer<Result>(
        multiply_buffers(left, right, call_traced<Function, Sum, Extras...>, {extras...}, into.from(where)));
  }
};

}  // namespace detail

namespace ops {

/// NumPy's `matmul`: the last two axes are matrices, the others are broadcast, and a factor of rank 1 is a vector.
/// For a transposed factor, permute its buffer.
template <class Left, class Right>
Buffer<ProductOf<Left, Right>> matmul(const Buffer<Left>& left, const Buffer<Right>& right,
                                      const Into<ProductOf<Left, Right>>& into = {}, SourceLine where = this_line()) {
  return Buffer<ProductOf<Left, Right>>(detail::multiply_buffers(left, right, nullptr, {}, into.from(where)));
}

/// The same straight from quantised weights, which are never expanded in memory.
template <class T>
Buffer<T> matmul(const Buffer<T>& left, const Quantised& right, const Into<T>& into = {},
                 SourceLine where = this_line()) {
  static_assert(detail::is_float<T>, "Quantised weights are multiplied with f16, bf16, float or double.");
  return Buffer<T>(detail::multiply_buffers(left, right, nullptr, {}, into.from(where)));
}

/// `fused_matmul<f>(left, right, extras…)` gives `f(sum, elements of the extras…)` for each element of the product, in
/// the same kernel. The extras, such as a bias, are broadcast to it.
template <auto Function>
inline constexpr decltype(detail::with_signature<detail::FusedMatmul, Function>(+Function)) fused_matmul = {};

}  // namespace ops
}  // namespace cubelet
