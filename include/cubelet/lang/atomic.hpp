// Atomic operations on an element of global or shared memory: a 32- or 64-bit integer, a `float` or a `double`.
// They are relaxed, and each that changes the element gives the value from before. Order them with a fence.
#pragma once

#include <cubelet/lang/var.hpp>

namespace cubelet {
namespace detail {

template <class T, class... Values>
Var<T> atomic_on(Op op, const Var<T>& element, Location where, Values... values) {
  static_assert((is_integer<T> || is_float<T>) && sizeof(T) >= 4,
                "Atomics take 32- and 64-bit integers, float and double.");
  const Value operands[] = {values..., {}};
  return make_var<T>(apply_atomic(op, element.place(), {operands, sizeof...(values)}, where), where);
}

/// Keeps a value from deciding the type, which the element does.
template <class T>
using AtomicOperand = std::type_identity_t<Operand<T>>;

}  // namespace detail

namespace atomic {

template <class T>
Var<T> load(const Var<T>& element, detail::Location where = detail::here()) {
  return detail::atomic_on(detail::Op::atomic_load, element, where);
}

template <class T>
void store(Var<T>& element, detail::AtomicOperand<T> value) {
  detail::atomic_on(detail::Op::atomic_store, element, value.where, value.value);
}

#define CUBELET_ATOMIC(name, op)                                                 \
  template <class T>                                                             \
  Var<T> name(Var<T>& element, detail::AtomicOperand<T> value) {                 \
    return detail::atomic_on(detail::Op::op, element, value.where, value.value); \
  }
CUBELET_ATOMIC(exchange, atomic_exchange)
CUBELET_ATOMIC(add, atomic_add)
CUBELET_ATOMIC(min, atomic_min)
CUBELET_ATOMIC(max, atomic_max)
/// These three take integers.
CUBELET_ATOMIC(bit_and, atomic_and)
CUBELET_ATOMIC(bit_or, atomic_or)
CUBELET_ATOMIC(bit_xor, atomic_xor)
#undef CUBELET_ATOMIC

template <class T>
Var<T> sub(Var<T>& element, detail::AtomicOperand<T> value) {
  const detail::Value negated = detail::apply(detail::Op::neg, value.value, value.where);
  return detail::atomic_on(detail::Op::atomic_add, element, value.where, negated);
}

/// Stores `desired` if the element has the bits of `expected`. It did if the result has them too.
template <class T>
Var<T> compare_exchange(Var<T>& element, detail::AtomicOperand<T> expected, detail::AtomicOperand<T> desired) {
  return detail::atomic_on(detail::Op::atomic_compare_exchange, element, expected.where, expected.value, desired.value);
}

#define CUBELET_REFUSE_READ_ONLY(name)                                     \
  template <class T>                                                       \
  Var<T> name(const Var<T>& element, detail::AtomicOperand<T> /*value*/) { \
    return detail::refuse_read_only(element);                              \
  }
CUBELET_REFUSE_READ_ONLY(store)
CUBELET_REFUSE_READ_ONLY(exchange)
CUBELET_REFUSE_READ_ONLY(add)
CUBELET_REFUSE_READ_ONLY(sub)
CUBELET_REFUSE_READ_ONLY(min)
CUBELET_REFUSE_READ_ONLY(max)
CUBELET_REFUSE_READ_ONLY(bit_and)
CUBELET_REFUSE_READ_ONLY(bit_or)
CUBELET_REFUSE_READ_ONLY(bit_xor)
#undef CUBELET_REFUSE_READ_ONLY
template <class T>
Var<T> compare_exchange(const Var<T>& element, detail::AtomicOperand<T> /*expected*/,
                        detail::AtomicOperand<T> /*desired*/) {
  return detail::refuse_read_only(element);
}

/// Orders this unit's accesses before it against those after it, as every unit of the device sees them.
inline void fence(detail::Location where = detail::here()) { detail::statement(detail::Op::fence, 1, where); }

/// The same, as the units of its cube see them.
inline void fence_cube(detail::Location where = detail::here()) { detail::statement(detail::Op::fence, 0, where); }

}  // namespace atomic
}  // namespace cubelet
