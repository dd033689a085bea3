// Clusters: cubes that run at the same time, and reach each other's shared memory. `Grid::cluster` gives their size.
#pragma once

#include <cubelet/lang/barrier.hpp>
#include <cubelet/lang/position.hpp>

namespace cubelet {
namespace detail {

/// The cube's position in its cluster, or if `of_cluster` the cluster's in the grid. Axis 3 is all in one number.
CUBELET_API Value cluster_position(bool of_cluster, int axis, Location where);
CUBELET_API View view_in_cube(const View& view, Value cube, Location where);
CUBELET_API void record_sync_cluster(Location where);

}  // namespace detail

#define CUBELET_CLUSTER_AXIS(suffix, axis, size)                                           \
  inline int cluster_dim##suffix(detail::Location where = detail::here()) {                \
    return static_cast<int>(detail::traced_settings(where).cluster_dim.size);              \
  }                                                                                        \
  inline Index cluster_pos##suffix(detail::Location where = detail::here()) {              \
    return detail::make_var<index_t>(detail::cluster_position(true, axis, where), where);  \
  }                                                                                        \
  inline Index cube_pos_cluster##suffix(detail::Location where = detail::here()) {         \
    return detail::make_var<index_t>(detail::cluster_position(false, axis, where), where); \
  }
/// `cluster_dim` is the cubes in a cluster, `cluster_pos` the cluster's position in the grid, and `cube_pos_cluster`
/// the cube's in its cluster. Each comes per axis, and as one number in which x varies fastest.
CUBELET_CLUSTER_AXIS(, 3, product())
CUBELET_CLUSTER_AXIS(_x, 0, x)
CUBELET_CLUSTER_AXIS(_y, 1, y)
CUBELET_CLUSTER_AXIS(_z, 2, z)
#undef CUBELET_CLUSTER_AXIS

/// `sync_cube()` for all the cubes of the cluster.
inline void sync_cluster(detail::Location where = detail::here()) { detail::record_sync_cluster(where); }

/// The same shared array in the cube whose `cube_pos_cluster()` is `cube`. It is empty if there is no such cube.
template <class T>
Array<T> in_cube(const Array<T>& array, detail::Subscript cube) {
  return Array<T>(detail::view_in_cube(array.view(), cube.value, cube.where));
}

/// The same barrier in that cube. A unit can arrive there, and cannot wait there.
inline Barrier in_cube(const Barrier& barrier, detail::Subscript cube) {
  return Barrier(detail::view_in_cube(barrier.view(), cube.value, cube.where));
}

}  // namespace cubelet
