#include <algorithm>
#include <cubelet/lang/staging.hpp>
#include <numeric>

#include "skips.hpp"

namespace cubelet::suite {
namespace {

/// Copies a tile to `out` in plain order, through the second of two stages.
void load_by_all(TensorMap<const int, Tiled> from, Array<int> out, Index plane, Index row, Index column) {
  const int size = from.tile_size(), stage = (size + 255) / 256 * 256;
  const Array<int> tiles = shared<int>(2 * stage);
  cube::load_tile(from, tiles.slice(stage, 2 * stage), {plane, row, column});
  wait_loads(1);
  cube::load_tile(from, tiles, {0, 0, 0});
  wait_loads(1);
  sync_cube();
  for (const Index& i : range(unit_pos(), size, cube_dim())) out[i] = tiles[stage + from.swizzled(i)];
  wait_loads();
}

TEST(Staging, ACubeLoadsATileTogetherAndFillsWhatLiesOutside) {
  const Buffer<int> x = device().upload(table(4 * 9 * 24, [](int i) { return i + 1; }), {4, 9, 24});
  const Buffer<int> ragged = x.strided({4, 9, 22}, {9 * 24, 24, 1});
  const auto loads = [&](const Tiled& kind, int step, int plane, int row, int column) {
    const int rows = static_cast<int>(kind.shape[1] + step - 1) / step, columns = static_cast<int>(kind.shape[2]);
    const Buffer<int> out = filled(2 * rows * columns);
    device().launch<load_by_all>(Grid{.units = {24}}, validating, tensor_map(ragged, kind), out, plane, row, column);
    const auto want = [&](int i) {
      const int z = plane + i / columns / rows, y = row + i / columns % rows * step, at = column + i % columns;
      return z < 4 && y >= 0 && y < 9 && at >= 0 && at < 22 ? (z * 9 + y) * 24 + at + 1 : 0;
    };
    return holds(out, table(out.size(), want), columns);
  };
  const Tiled swizzled{.shape = {2, 7, 16}, .swizzle = Swizzle::bytes64};
  EXPECT_TRUE(loads(swizzled, 1, 1, 2, 4));
  EXPECT_TRUE(loads(swizzled, 1, 3, 5, 12));
  EXPECT_TRUE(loads(swizzled, 1, 0, -2, -8));
  EXPECT_TRUE(loads({.shape = {2, 5, 12}, .element_strides = {1, 2, 1}}, 2, 2, 1, 8));
}

struct Blocks {
  int rows, columns, depth, down, across;  ///< Of a plane's sum, and the planes.
  int left_span, right_span;               ///< In bytes.
  MatrixOrder left_order, right_order;

  bool operator==(const Blocks&) const = default;
};

/// Lays a row-major matrix out as the manual describes a `SharedMatrix`.
template <class T>
SharedMatrix<T> stage(const Array<const int>& from, int rows, int columns, int span, MatrixOrder order) {
  const Array<T> array = shared<T>(rows * columns);
  const bool by_rows = order == MatrixOrder::row_major;
  constexpr int size = sizeof(T);
  for (const Index& i : range(unit_pos(), rows * columns, cube_dim()).unroll(1)) {
    const Index line = by_rows ? i / columns : i % columns, along = (by_rows ? i % columns : i / columns) * size;
    const Index byte = (along / span * (by_rows ? rows : columns) + line) * span + along % span;
    array[(byte ^ (byte / 128 % (span / 16) * 16)) / size] = Var<T>(from[i]);
  }
  return {array, rows, columns,
          span == 32   ? Swizzle::bytes32
          : span == 64 ? Swizzle::bytes64
                       : Swizzle::bytes128,
          order};
}

template <class T, class Sum>
void multiply_twice(Array<const int> a, Array<const int> b, Array<Sum> c, Comptime<Blocks> blocks) {
  const int rows = blocks->rows * blocks->down, columns = blocks->columns * blocks->across;
  const SharedMatrix<T> left = stage<T>(a, rows, blocks->depth, blocks->left_span, blocks->left_order),
                        right = stage<T>(b, blocks->depth, columns, blocks->right_span, blocks->right_order);
  fence_async();
  sync_cube();
  plane::Matrix<Sum> sum(blocks->rows, blocks->columns);
  mma_async(sum, left, right);
  mma_async(sum, left, right);
  const Index first =
      plane_pos() % blocks->down * blocks->rows * columns + plane_pos() / blocks->down * blocks->columns;
  sum.store(c.slice(first, c.size()), columns);
}

template <class T, class Sum>
testing::AssertionResult multiplies_tiles(const Blocks& blocks) {
  const int rows = blocks.rows * blocks.down, columns = blocks.columns * blocks.across, depth = blocks.depth;
  const std::vector<int> a = scattered(rows * depth, 3), b = table(depth * columns, [](int i) { return i % 7 - 3; });
  const Buffer<Sum> c = filled<Sum>(rows * columns);
  device().launch<multiply_twice<T, Sum>>(Grid{.units = {blocks.down * blocks.across * plane_width()}}, validating,
                                          device().upload(a), device().upload(b), c, blocks);
  const auto want = [&](int i) {
    int sum = 0;
    for (int k = 0; k < depth; ++k) sum += 2 * a[i / columns * depth + k] * b[k * columns + i % columns];
    return sum;
  };
  return holds(c, table(c.size(), want), columns);
}

TEST(Staging, PlanesMultiplyTilesOfAnySwizzleAndOrder) {
  using enum MatrixOrder;
  EXPECT_TRUE((multiplies_tiles<f16, float>({16, 24, 32, 4, 1, 32, 64, row_major, column_major})));
  EXPECT_TRUE((multiplies_tiles<f16, float>({16, 32, 32, 4, 1, 128, 32, column_major, row_major})));
  EXPECT_TRUE((multiplies_tiles<f16, f16>({32, 8, 16, 1, 2, 64, 32, column_major, row_major})));
  EXPECT_TRUE((multiplies_tiles<std::int8_t, int>({16, 16, 64, 4, 1, 64, 32, row_major, column_major})));
  EXPECT_TRUE((multiplies_tiles<float, float>({8, 8, 8, 2, 1, 32, 32, row_major, row_major})));
}

/// The first product's rows are reduced, and then it is the left factor of the second. With over 16 rows, a function of
/// a column has an effect, and the factor is read across its rows.
void multiply_on(Array<const int> a, Array<const int> b, Array<float> c, Array<int> counts, Comptime<int> rows) {
  const int planes = cube_dim() / plane_dim();
  const SharedMatrix<f16> left = stage<f16>(a, *rows * planes, 16, 32, MatrixOrder::row_major),
                          right = stage<f16>(b, 16, 16, 32, MatrixOrder::row_major);
  fence_async();
  sync_cube();
  plane::Matrix<float> first(*rows, 16), second(*rows, 16);
  mma_async(first, left, right);
  plane::Matrix<float> spans = first.row_maxima();
  spans.apply(std::minus(), first.row_minima());
  const plane::Matrix<f16> factor(first);
  mma_async(second, factor, right, planes);
  second.apply([](const F32& x, const F32& span, const F32& sum) { return x + 3 * span + sum; }, spans,
               first.row_sums());
  if (*rows > 16) {
    factor.column_sums();
    spans.apply([&](const F32& span) { return atomic::add(counts[0], 1), span; });
  }
  second.store(c.slice(plane_pos() * *rows * 16, c.size()), 16);
}

TEST(Staging, ASumIsReducedAlongItsRowsAndIsTheNextLeftFactor) {
  for (const auto& [rows, planes] : {std::pair(16, 4), {16, 1}, {32, 2}}) {
    const std::vector<int> a = scattered(rows * planes * 16, 3), b = table(256, [](int i) { return i % 7 - 3; });
    const auto times_b = [&](const std::vector<int>& left) {
      return table(std::ssize(left), [&](int i) {
        int sum = 0;
        for (int k = 0; k < 16; ++k) sum += left[i / 16 * 16 + k] * b[k * 16 + i % 16];
        return sum;
      });
    };
    const std::vector<int> first = times_b(a), second = times_b(first);
    const Buffer<float> c = filled<float>(std::ssize(a));
    const Buffer<int> counts = filled(1, 0);
    device().launch<multiply_on>(Grid{.units = {planes * plane_width()}}, validating, device().upload(a),
                                 device().upload(b), c, counts, rows);
    const auto want = [&](int i) {
      const std::span<const int> row = std::span(first).subspan(i - i % 16, 16);
      return second[i] + 3 * (std::ranges::max(row) - std::ranges::min(row)) + std::reduce(row.begin(), row.end());
    };
    EXPECT_TRUE(holds(c, table(c.size(), want), 16)) << rows << " rows in " << planes << " planes";
    EXPECT_TRUE(holds(counts, std::vector{rows > 16 ? rows * planes : 0}));
  }
}

void misuse_held_factor(Comptime<int> mistake) {
  plane::Matrix<f16> sum(16, 16), left(16, *mistake == 0 ? 8 : 16);
  const SharedMatrix<f16> right{shared<f16>(256), 16, 16, Swizzle::bytes32};
  mma_async(sum, *mistake == 1 ? sum : left, right, std::array{1, 1, 0, 3}[*mistake]);
}

TEST(Staging, AHeldFactorThatDoesNotFitIsRefused) {
  const auto with = [](int mistake) {
    return [=] { device().launch<misuse_held_factor>(Grid{.units = {plane_width()}}, mistake); };
  };
  EXPECT_TRUE(fails(ErrorKind::kernel, {"staging.cpp:", "16 x 8 and 16 x 16"}, with(0)));
  EXPECT_TRUE(fails(ErrorKind::kernel, {"left factor too"}, with(1)));
  EXPECT_TRUE(fails(ErrorKind::kernel, {"planes multiply together, not 0"}, with(2)));
  EXPECT_TRUE(fails(ErrorKind::kernel, {"3 x 1", "only 1 planes"}, with(3)));
}

void misuse_tiles(Array<float> out, Comptime<int> mistake) {
  const Array<f16> tiles = shared<f16>(*mistake == 3 ? 100 : 1024);
  plane::Matrix<float> sum(16, 8);
  const SharedMatrix<f16> left{tiles.slice(*mistake == 4 ? 8 : 0, 1024), *mistake == 1 ? 32 : 16, 16,
                               *mistake == 2 ? Swizzle::bytes64 : Swizzle::bytes32};
  for (const Index& i : range(unit_pos(), tiles.size(), cube_dim())) tiles[i] = 1;
  sync_cube();
  mma_async(sum, left,
            SharedMatrix<f16>{tiles, 16, *mistake == 0 ? 12 : 8, Swizzle::bytes32, MatrixOrder::column_major});
  sum.store(out, 8);
}

TEST(Staging, AProductOfTilesThatDoNotFitIsRefused) {
  const auto with = [](int mistake) {
    return
        [=] { device().launch<misuse_tiles>(Grid{.units = {plane_width()}}, validating, filled<float>(128), mistake); };
  };
  EXPECT_TRUE(fails(ErrorKind::kernel, {"staging.cpp:", "16 x 16 and 16 x 12", "16 x 8"}, with(0)));
  EXPECT_TRUE(fails(ErrorKind::kernel, {"2 x 1 blocks", "only 1 planes"}, with(1)));
  EXPECT_TRUE(fails(ErrorKind::kernel, {"32 bytes", "swizzle of 64"}, with(2)));
  EXPECT_TRUE(fails(ErrorKind::kernel, {"512 bytes", "200"}, with(3)));
  EXPECT_TRUE(fails(ErrorKind::check, {"byte 16", "multiple of 256"}, with(4)));
}

}  // namespace
}  // namespace cubelet::suite
