// Functions on numbers of any type: choosing, integers' bits, and vectors. All work per component of a `Vec`.
#pragma once

#include <cubelet/lang/var.hpp>

namespace cubelet {
namespace detail {

/// Applies `op` to operands that all become a `T`.
template <class T, class... Operands>
Var<T> map(Op op, Location where, const Operands&... operands) {
  return make_var<T>(apply(op, Operand<T>(operands, where).value..., where), where);
}

}  // namespace detail

/// The same bits as another type of the same size. For a `Vec`, `T` is the new component.
template <class T, class From>
Var<detail::Like<From, T>> reinterpret(const Var<From>& value, detail::Location where = detail::here()) {
  static_assert(sizeof(T) == sizeof(detail::ScalarOf<From>), "reinterpret needs types of one size.");
  return detail::make_var<detail::Like<From, T>>(
      detail::bitcast(detail::read(value.place(), where), detail::elem_of<T>(), where), where);
}

/// `if_true` or `if_false`. Both are computed; `if_` runs only one side. One of the two must be traced.
template <class Condition, class A, class B>
auto select(const Var<Condition>& condition, const A& if_true, const B& if_false,
            detail::Location where = detail::here()) {
  static_assert(std::is_same_v<detail::ScalarOf<Condition>, bool>, "select takes a Bool. Write x != 0.");
  using Traced = detail::CommonOf<A, B>;
  if constexpr (std::is_void_v<Traced>) {
    return select(condition, Var<std::common_type_t<A, B>>(if_true, where), if_false, where);
  } else {
    static_assert(!detail::is_record<Traced>, "select takes numbers. Choose between structs with if_.");
    using T = std::conditional_t<detail::is_vec<Condition>, Vec<detail::ScalarOf<Traced>>, Traced>;
    const detail::Operand<detail::Like<T, bool>> test(condition, where);
    const detail::Operand<T> a(if_true, where), b(if_false, where);
    return detail::make_var<T>(detail::apply(detail::Op::select, test.value, a.value, b.value, where), where);
  }
}

#define CUBELET_UNARY(name, allowed, what)                                                                             \
  template <class T>                                                                                                   \
  Var<T> name(const Var<T>& x, detail::Location where = detail::here()) {                                              \
    using S = detail::ScalarOf<T>;                                                                                     \
    if constexpr (detail::is_minifloat<S>) detail::refuse_minifloat<S>();                                              \
    static_assert((allowed) || detail::is_minifloat<S>, #name " takes " what ". Convert the argument, as in F32(i)."); \
    return detail::map<T>(detail::Op::name, where, x);                                                                 \
  }
#define CUBELET_BINARY(name, allowed, what)                                       \
  template <class A, class B>                                                     \
    requires detail::Traced<A, B>                                                 \
  auto name(const A& a, const B& b, detail::Location where = detail::here()) {    \
    using S = detail::ScalarOf<detail::CommonOf<A, B>>;                           \
    if constexpr (detail::is_minifloat<S>) detail::refuse_minifloat<S>();         \
    static_assert((allowed) || detail::is_minifloat<S>,                           \
                  #name " takes " what ". Convert the arguments, as in F32(i)."); \
    return detail::map<detail::CommonOf<A, B>>(detail::Op::name, where, a, b);    \
  }

CUBELET_UNARY(abs, detail::is_integer<S> || detail::is_float<S>, "a number")
/// `min` and `max` ignore one NaN.
CUBELET_BINARY(min, detail::is_integer<S> || detail::is_float<S>, "numbers")
CUBELET_BINARY(max, detail::is_integer<S> || detail::is_float<S>, "numbers")
/// How many bits are set.
CUBELET_UNARY(popcount, detail::is_integer<S>, "an integer")
/// For 0, both counts of zeros are the type's width.
CUBELET_UNARY(leading_zeros, detail::is_integer<S>, "an integer")
CUBELET_UNARY(trailing_zeros, detail::is_integer<S>, "an integer")
CUBELET_UNARY(reverse_bits, detail::is_integer<S>, "an integer")
/// The upper half of the product of twice the width.
CUBELET_BINARY(mul_high, detail::is_integer<S>, "integers")

/// `min(max(x, low), high)`.
template <class X, class Low, class High>
  requires detail::Traced<X, Low, High>
auto clamp(const X& x, const Low& low, const High& high, detail::Location where = detail::here()) {
  return min(max(Var<detail::CommonOf<X, Low, High>>(x, where), low, where), high, where);
}

namespace detail {
CUBELET_API Value floor_divide(Value a, Value b, bool want_remainder, Location where);

template <class T, class A, class B>
Var<T> floor_divide(const A& a, const B& b, bool want_remainder, Location where) {
  static_assert(is_integer<ScalarOf<T>>, "floor_div and floor_mod take integers.");
  return make_var<T>(floor_divide(Operand<T>(a, where).value, Operand<T>(b, where).value, want_remainder, where),
                     where);
}
}  // namespace detail

/// `a / b`, rounded down rather than towards zero.
template <class A, class B>
  requires detail::Traced<A, B>
auto floor_div(const A& a, const B& b, detail::Location where = detail::here()) {
  return detail::floor_divide<detail::CommonOf<A, B>>(a, b, false, where);
}

/// The remainder of `floor_div`, which has the sign of `b`.
template <class A, class B>
  requires detail::Traced<A, B>
auto floor_mod(const A& a, const B& b, detail::Location where = detail::here()) {
  return detail::floor_divide<detail::CommonOf<A, B>>(a, b, true, where);
}

/// A vector of these components, of which at least one is traced.
template <class... Components>
  requires detail::Traced<Components...>
auto make_vec(const Components&... components) {
  using T = detail::CommonOf<Components...>;
  static_assert(detail::is_scalar<T>, "A vector's components are scalars.");
  const detail::Value values[] = {detail::Operand<T>(components, detail::Location{}).value...};
  return detail::make_var<Vec<T>>(detail::compose(values, {}), {});
}

/// A vector of `width` copies of `value`.
template <class T>
Var<Vec<T>> splat(const Var<T>& value, int width, detail::Location where = detail::here()) {
  return detail::make_var<Vec<T>>(detail::with_width(detail::Operand<Vec<T>>(value, where).value, width, where), where);
}

/// The sum of the products of two vectors' components, from first to last.
template <class T>
Var<T> dot(const Var<Vec<T>>& a, const Var<Vec<T>>& b, detail::Location where = detail::here()) {
  return detail::map<Vec<T>>(detail::checked_op<detail::Op::mul, T>(), where, a, b).sum(where);
}

}  // namespace cubelet
