// What units do together. The namespace is the scope: `plane::sum` adds over a plane, and `cube::sum` over a cube.
#pragma once

#include <cubelet/lang/var.hpp>

namespace cubelet {
namespace detail {

template <Op Combine, class T>
Var<T> across_units(Op op, const Var<T>& value, Location where) {
  return make_var<T>(collective(op, checked_op<Combine, T>(), read(value.place(), where), where), where);
}

template <class T>
Var<T> shuffle(Op op, const Var<T>& value, Subscript unit) {
  static_assert(!is_record<T>, "A struct is shuffled field by field.");
  const Location where = unit.where;
  return make_var<T>(apply(op, read(value.place(), where), convert(unit.value, {Elem::i32}, where), where), where);
}

}  // namespace detail

/// Waits for every unit of the cube that has not returned, and makes their writes visible to each other.
inline void sync_cube(detail::Location where = detail::here()) { detail::statement(detail::Op::sync_cube, 0, where); }

/// The same for the active units of a plane.
inline void sync_plane(detail::Location where = detail::here()) { detail::statement(detail::Op::sync_plane, 0, where); }

#define CUBELET_COLLECTIVE(name, op, combine)                                       \
  template <class T>                                                                \
  Var<T> name(const Var<T>& value, detail::Location where = detail::here()) {       \
    return detail::across_units<detail::Op::combine>(detail::Op::op, value, where); \
  }
// Reductions give every unit the result. An inclusive scan counts the unit itself, and an exclusive one does not.
#define CUBELET_COLLECTIVES(scope)                                                              \
  CUBELET_COLLECTIVE(sum, scope##_reduce, add)                                                  \
  CUBELET_COLLECTIVE(product, scope##_reduce, mul)                                              \
  CUBELET_COLLECTIVE(min, scope##_reduce, min)                                                  \
  CUBELET_COLLECTIVE(max, scope##_reduce, max)                                                  \
  CUBELET_COLLECTIVE(inclusive_sum, scope##_inclusive, add)                                     \
  CUBELET_COLLECTIVE(exclusive_sum, scope##_exclusive, add)                                     \
  CUBELET_COLLECTIVE(inclusive_product, scope##_inclusive, mul)                                 \
  CUBELET_COLLECTIVE(exclusive_product, scope##_exclusive, mul)                                 \
  inline Bool all(const Bool& value, detail::Location where = detail::here()) {                 \
    return detail::across_units<detail::Op::bit_and>(detail::Op::scope##_reduce, value, where); \
  }                                                                                             \
  inline Bool any(const Bool& value, detail::Location where = detail::here()) {                 \
    return detail::across_units<detail::Op::bit_or>(detail::Op::scope##_reduce, value, where);  \
  }

/// Operations on the plane's active units: those on the same traced path.
namespace plane {

CUBELET_COLLECTIVES(plane)

/// The value of `unit`, which must be the same for the whole plane.
template <class T>
Var<T> broadcast(const Var<T>& value, detail::Subscript unit) {
  return detail::shuffle(detail::Op::plane_broadcast, value, unit);
}

/// The value of `unit`, modulo `plane_dim()`. In every shuffle, an inactive unit gives an unspecified value.
template <class T>
Var<T> shuffle(const Var<T>& value, detail::Subscript unit) {
  return detail::shuffle(detail::Op::plane_shuffle, value, unit);
}

/// The value of the unit at `unit_pos_plane() ^ mask`, modulo `plane_dim()`.
template <class T>
Var<T> shuffle_xor(const Var<T>& value, detail::Subscript mask) {
  return detail::shuffle(detail::Op::plane_shuffle_xor, value, mask);
}

/// The value of the unit `distance` before this one, or its own if the plane has none there.
template <class T>
Var<T> shuffle_up(const Var<T>& value, detail::Subscript distance) {
  return detail::shuffle(detail::Op::plane_shuffle_up, value, distance);
}

/// The value of the unit `distance` after this one, or its own if the plane has none there.
template <class T>
Var<T> shuffle_down(const Var<T>& value, detail::Subscript distance) {
  return detail::shuffle(detail::Op::plane_shuffle_down, value, distance);
}

/// True in the first active unit alone.
inline Bool elect(detail::Location where = detail::here()) {
  return detail::make_var<bool>(detail::source(detail::Op::plane_elect, Elem::boolean, 0, where), where);
}

/// Bit `k` is set if unit `k` is active and its `vote` is true.
inline U64 ballot(const Bool& vote, detail::Location where = detail::here()) {
  return detail::make_var<std::uint64_t>(
      detail::apply(detail::Op::plane_ballot, detail::read(vote.place(), where), where), where);
}

}  // namespace plane

/// Operations on the cube's units that have not returned. Each is also a `sync_cube()`, with the same rule.
namespace cube {

CUBELET_COLLECTIVES(cube)

}  // namespace cube

#undef CUBELET_COLLECTIVES
#undef CUBELET_COLLECTIVE

}  // namespace cubelet
