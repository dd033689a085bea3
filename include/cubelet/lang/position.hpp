// Where a unit is. A unit is a thread, a plane a warp or subgroup, and a cube a block or workgroup.
#pragma once

#include <cubelet/core/settings.hpp>
#include <cubelet/lang/functions.hpp>

namespace cubelet {
namespace detail {

CUBELET_API const KernelSettings& traced_settings(Location where);

inline Index position(Op op, int axis, Location where) {
  return make_var<index_t>(source(op, Elem::index, axis, where), where);
}

}  // namespace detail

/// The device that the kernel is being traced for.
inline const DeviceProperties& device_properties(detail::Location where = detail::here()) {
  return detail::traced_settings(where).device;
}

/// Units in a plane.
inline int plane_dim(detail::Location where = detail::here()) { return device_properties(where).plane_dim; }

/// Units in a cube: in all, and along each axis.
inline int cube_dim(detail::Location where = detail::here()) {
  return static_cast<int>(detail::traced_settings(where).cube_dim.product());
}
inline int cube_dim_x(detail::Location where = detail::here()) {
  return static_cast<int>(detail::traced_settings(where).cube_dim.x);
}
inline int cube_dim_y(detail::Location where = detail::here()) {
  return static_cast<int>(detail::traced_settings(where).cube_dim.y);
}
inline int cube_dim_z(detail::Location where = detail::here()) {
  return static_cast<int>(detail::traced_settings(where).cube_dim.z);
}

// Each comes per axis, and as one number in which x varies fastest.
#define CUBELET_POSITION(name)                                                                                        \
  inline Index name(detail::Location where = detail::here()) { return detail::position(detail::Op::name, 3, where); } \
  inline Index name##_x(detail::Location where = detail::here()) {                                                    \
    return detail::position(detail::Op::name, 0, where);                                                              \
  }                                                                                                                   \
  inline Index name##_y(detail::Location where = detail::here()) {                                                    \
    return detail::position(detail::Op::name, 1, where);                                                              \
  }                                                                                                                   \
  inline Index name##_z(detail::Location where = detail::here()) {                                                    \
    return detail::position(detail::Op::name, 2, where);                                                              \
  }
/// The unit's position in its cube.
CUBELET_POSITION(unit_pos)
/// The cube's position in the grid.
CUBELET_POSITION(cube_pos)
/// Cubes in the grid.
CUBELET_POSITION(cube_count)
/// The unit's position among all the units of the grid.
CUBELET_POSITION(absolute_pos)
#undef CUBELET_POSITION

/// The plane's position in its cube.
inline Index plane_pos(detail::Location where = detail::here()) {
  return detail::map<index_t>(detail::Op::div, where, unit_pos(where), plane_dim(where));
}

/// The unit's position in its plane.
inline Index unit_pos_plane(detail::Location where = detail::here()) {
  return detail::map<index_t>(detail::Op::rem, where, unit_pos(where), plane_dim(where));
}

}  // namespace cubelet
