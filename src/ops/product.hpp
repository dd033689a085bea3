// The skeletons of whatever is a product of matrices: `matmul` and `conv`.
#pragma once

#include "ops/strategies.hpp"

namespace cubelet::library {

struct Tile {
  int rows, columns, depth;

  bool operator==(const Tile&) const = default;
};

/// What the factors are held as while they are multiplied, or nothing if they do not go together.
std::optional<Elem> factor_type(Elem left, Elem right);

/// Calls `use.operator()<Sum, Factor>()` for such a type.
template <class Use>
void with_product_types(Elem factor, Use use) {
  among<f16, bf16, tf32, e4m3, e5m2, float>(factor, [&]<class T>() { use.template operator()<float, T>(); });
  among<std::int8_t, std::int32_t>(factor, [&]<class T>() { use.template operator()<std::int32_t, T>(); });
  among<double>(factor, [&]<class T>() { use.template operator()<double, T>(); });
}

const Strategies& product_strategies();

struct ProductShape {
  std::int64_t batch, rows, columns, depth;
};
/// A tile up to the plan's that wastes little and fits the device, and its grid: x for columns, y for rows, z for the
/// batch.
std::pair<Tile, Grid> plan_tiles(const Call& call, const Plan& plan, Elem factor, const ProductShape& shape);

/// Sets each element of `matrix` to `value(row, column)` of a larger one in which it starts at `top` and `left`, and to
/// zero beyond that one's `rows` and `columns`.
template <class T, class Value>
void load_tile(cube::Matrix<T>& matrix, const Index& top, const Index& left, const Index& rows, const Index& columns,
               const Value& value) {
  const auto load = [&](const Index& row, const Index& column) {
    return value(top + row, left + column).template as<T>();
  };
  if_ ((top + matrix.rows() <= rows) & (left + matrix.columns() <= columns)) {
    matrix.apply_at([&](const Index& row, const Index& column, const Var<T>& /*old*/) { return load(row, column); });
  } else {
    matrix.apply_at([&](const Index& row, const Index& column, const Var<T>& /*old*/) {
      return only_if<T>((top + row < rows) & (left + column < columns), [&] { return load(row, column); });
    });
  }
}

/// Calls `use(row, column, element)` for the part of such a tile that lies inside.
template <class T, class Use>
void store_tile(cube::Matrix<T>& matrix, const Index& top, const Index& left, const Index& rows, const Index& columns,
                const Use& use) {
  matrix.apply_at([&](const Index& row, const Index& column, const Var<T>& element) {
    if_ ((top + row < rows) & (left + column < columns)) use(top + row, left + column, element);
    return element;
  });
}

/// The depth is counted in steps of `parts` each, so that a convolution's addresses need no division for most taps.
struct Product {
  using Load = std::function<Element(const Index& column, const Index& step, const Index& part)>;

  Index rows, columns, steps;
  int parts;
  std::function<Element(const Index& row, const Index& k)> left;
  Load right;
  std::function<void(const Index& row, const Index& column, const Element& sum)> store;
  bool lies_in_rows = false;  ///< Whether the right factor's steps are far apart in memory, and have one part.

  /// The body of a kernel in which each cube works out one tile.
  template <class Sum, class T>
  void run(const Tile& tile) const {
    const Index top = cube_pos_y() * tile.rows, first_column = cube_pos_x() * tile.columns, depth = steps * parts;
    cube::Matrix<Sum> sum(tile.rows, tile.columns);
    cube::Matrix<T> a(tile.rows, tile.depth), b(tile.depth, tile.columns);
    for (const Index& first : range(0, depth, tile.depth)) {
      load_tile(a, top, first, rows, depth, left);
      load_tile(b, first, first_column, depth, columns,
                [&](const Index& k, const Index& column) { return right(column, k / parts, k % parts); });
      sum.mma(a, b);
    }
    store_tile(sum, top, first_column, rows, columns, store);
  }
};

}  // namespace cubelet::library
