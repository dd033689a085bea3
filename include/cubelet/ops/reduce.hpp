// Reductions and scans.
#pragma once

#include <cubelet/ops/into.hpp>

namespace cubelet {
namespace ops {

/// What a reduction combines: an axis, several in braces, or with `{}` all. A negative axis counts from the last.
struct Axes {
  Axes() = default;
  Axes(int axis) : numbers(axis) {}
  Axes(std::initializer_list<int> axes) {
    for (const int axis : axes) numbers.push_back(axis);
  }
  /// The same, but they stay in the result with the size 1, so that it broadcasts against the input.
  Axes kept() const {
    Axes same = *this;
    same.are_kept = true;
    return same;
  }

  Shape numbers;
  bool are_kept = false;
};

/// The type of a sum or a product: `T`, but 32 bits for `bool` and the narrow integers, and `float` for minifloats.
template <class T>
using SumOf =
    std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4,
                       std::conditional_t<std::is_signed_v<T> || std::is_same_v<T, bool>, std::int32_t, std::uint32_t>,
                       std::conditional_t<detail::is_minifloat<T>, float, T>>;
template <class T>
using MeanOf = std::conditional_t<detail::is_float<T>, T, float>;

}  // namespace ops

namespace detail {

enum class Combiner : std::uint8_t { sum, product, mean, min, max, argmin, argmax, reduce };

CUBELET_API RawBuffer reduce_buffer(Combiner combiner, const AnyBuffer& x, const ops::Axes& axes, const Destination& to,
                                    TracedFunction function = nullptr, const void* identity = nullptr);
CUBELET_API RawBuffer scan_buffer(Combiner combiner, bool is_inclusive, const AnyBuffer& x, int axis,
                                  const Destination& to);

template <auto Function, class Result, class... Operands>
struct Reduce {
  static_assert(
      sizeof...(Operands) == 2 && (std::is_same_v<Operands, Result> && ...) && std::is_arithmetic_v<Result> &&
          sizeof(Result) >= 4,
      "The function of a reduction takes two values and returns a third, all F32, F64, I32, U32, I64 or U64.");

  template <class T>
  Buffer<Result> operator()(const Buffer<T>& x, Result identity, const ops::Axes& axes = {},
                            const Into<Result>& into = {}, SourceLine where = this_line()) const {
    return Buffer<Result>(
        reduce_buffer(Combiner::reduce, x, axes, into.from(where), call_traced<Function, Operands...>, &identity));
  }
};

}  // namespace detail

namespace ops {

#define CUBELET_REDUCTION(name, Result)                                                              \
  template <class T>                                                                                 \
  Buffer<Result> name(const Buffer<T>& x, const Axes& axes = {}, const Into<Result>& into = {},      \
                      SourceLine where = this_line()) {                                              \
    return Buffer<Result>(detail::reduce_buffer(detail::Combiner::name, x, axes, into.from(where))); \
  }
/// Narrow floats accumulate in `float`. The order is fixed, so every run gives the same bits.
CUBELET_REDUCTION(sum, SumOf<T>)
CUBELET_REDUCTION(product, SumOf<T>)
CUBELET_REDUCTION(mean, MeanOf<T>)
/// NaN if there is one. It is an error to ask for that of no elements.
CUBELET_REDUCTION(min, T)
CUBELET_REDUCTION(max, T)
/// The position of the first NaN, or else of the first extreme. Several axes count as one, the last varying fastest.
CUBELET_REDUCTION(argmin, std::int64_t)
CUBELET_REDUCTION(argmax, std::int64_t)
#undef CUBELET_REDUCTION

/// `reduce<f>(x, identity, axes)` converts the elements to the type that `f` takes, and combines them by `f`, which
/// must be associative and commutative.
template <auto Function>
inline constexpr decltype(detail::with_signature<detail::Reduce, Function>(+Function)) reduce = {};

#define CUBELET_SCAN(name, combiner, is_inclusive)                                                                     \
  template <class T>                                                                                                   \
  Buffer<SumOf<T>> name(const Buffer<T>& x, int axis = -1, const Into<SumOf<T>>& into = {},                            \
                        SourceLine where = this_line()) {                                                              \
    return Buffer<SumOf<T>>(detail::scan_buffer(detail::Combiner::combiner, is_inclusive, x, axis, into.from(where))); \
  }
/// Each element combined with all before it along the axis.
CUBELET_SCAN(inclusive_sum, sum, true)
CUBELET_SCAN(inclusive_product, product, true)
/// Only those before it.
CUBELET_SCAN(exclusive_sum, sum, false)
CUBELET_SCAN(exclusive_product, product, false)
#undef CUBELET_SCAN

}  // namespace ops
}  // namespace cubelet
