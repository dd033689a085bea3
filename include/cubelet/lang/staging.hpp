// Pipelines of matrix products: tiles are staged in shared memory, and multiplied where they lie while the next come.
#pragma once

#include <cubelet/lang/matrix.hpp>
#include <cubelet/lang/tensor_map.hpp>

namespace cubelet {

/// A matrix at the start of a shared array, as tensor maps with this swizzle leave it. Its rows, or with `column_major`
/// its columns, are cut into panels as wide as the swizzle. Each panel is one tile, and they follow each other.
template <class T>
struct SharedMatrix {
  Array<T> array;
  int rows = 0, columns = 0;
  Swizzle swizzle = Swizzle::bytes128;
  MatrixOrder order = MatrixOrder::row_major;
};

namespace detail {

struct AnySharedMatrix {
  const View& array;
  int rows, columns;
  Swizzle swizzle;
  MatrixOrder order;

  template <class T>
  AnySharedMatrix(const SharedMatrix<T>& matrix)
      : array(matrix.array.view()),
        rows(matrix.rows),
        columns(matrix.columns),
        swizzle(matrix.swizzle),
        order(matrix.order) {
    static_assert(is_scalar<std::remove_const_t<T>>, "A matrix holds scalars.");
  }
};

CUBELET_API void multiply_tiles(Value sum, const AnySharedMatrix& left, const AnySharedMatrix& right, Location where);
CUBELET_API void multiply_by_tile(Value sum, Value left, const AnySharedMatrix& right, int planes, Location where);
CUBELET_API void load_tile_together(const View& map, const View& tile, const TileCoordinates& at, Location where);
CUBELET_API void record_wait_loads(int pending, Location where);
CUBELET_API void record_arrival_after_reading(const View& barrier, Location where);

}  // namespace detail

/// Starts to add a block of `left` times `right` to `sum`. The product is cut into blocks of the sum's shape, numbered
/// down each column in turn, and plane `p` takes block `p` modulo their number. The planes that take the blocks of one
/// product all make the call, with the same factors. The factors may be read until the plane's next `mma_async` has
/// returned, or until it uses the sum in another way.
template <class T>
void mma_async(plane::Matrix<T>& sum, const detail::AnySharedMatrix& left, const detail::AnySharedMatrix& right,
               detail::Location where = detail::here()) {
  detail::multiply_tiles(sum.value(), left, right, where);
}

/// The same for the whole product of a plane's own matrix and `right`. The cube's planes form groups of `planes`, and a
/// whole group makes the call, with the same `right`.
template <class T, class Left>
void mma_async(plane::Matrix<T>& sum, const plane::Matrix<Left>& left, const detail::AnySharedMatrix& right, int planes,
               detail::Location where = detail::here()) {
  detail::multiply_by_tile(sum.value(), left.value(), right, planes, where);
}

/// Waits until the products that add to `sum` have read their factors.
template <class T>
void wait_mma(const plane::Matrix<T>& sum, detail::Location where = detail::here()) {
  detail::EachElement(sum.value(), where).finish();
}

namespace cube {

/// `map.load` without a barrier: every unit of the cube calls it with the same arguments, and starts to copy its share.
template <class T>
void load_tile(const TensorMap<T, Tiled>& map, const Array<std::remove_const_t<T>>& tile,
               const detail::TileCoordinates& at, detail::Location where = detail::here()) {
  detail::load_tile_together(map.view(), tile.view(), at, where);
}

}  // namespace cube

/// Makes a group of the shares that this unit has started since its last call, and waits for all its groups but the
/// last `pending`, at most 63. After a `sync_cube()`, the whole tiles of those groups are there.
inline void wait_loads(int pending = 0, detail::Location where = detail::here()) {
  detail::record_wait_loads(pending, where);
}

/// `barrier.arrive()` for a unit that has finished reading a tile. It does not make the unit's writes visible to
/// another cube, and so costs a GPU no fence.
inline void arrive_after_reading(const Barrier& barrier, detail::Location where = detail::here()) {
  detail::record_arrival_after_reading(barrier.view(), where);
}

}  // namespace cubelet
