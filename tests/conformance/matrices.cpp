#include <algorithm>
#include <cmath>

#include "skips.hpp"

namespace cubelet::suite {
namespace {

struct Tile {
  int rows, columns, depth;
  bool operator==(const Tile&) const = default;
};

/// Each cube, or each plane of it along y, makes one tile of the product.
template <template <class> class Matrix, class In, class Out>
void product(TensorView<const In> a, TensorView<const In> b, TensorView<Out> c, Comptime<Tile> tile) {
  constexpr bool by_plane = std::is_same_v<Matrix<In>, plane::Matrix<In>>;
  const Index tile_row = by_plane ? cube_pos_y() * (cube_dim() / plane_dim()) + plane_pos() : cube_pos_y();
  const Index row = tile_row * tile->rows, column = cube_pos_x() * tile->columns;
  Matrix<Out> sum(tile->rows, tile->columns);
  for (Index k : range(0, a.shape(1), tile->depth)) {
    Matrix<In> left(tile->rows, tile->depth), right(tile->depth, tile->columns);
    left.load(a, {row, k});
    right.load(b, {k, column});
    sum.mma(left, right);
  }
  sum.store(c, {row, column});
}

/// The right factor is stored transposed.
template <template <class> class Matrix, class In, class Out>
testing::AssertionResult multiplies(int m, int k, int n, Tile tile, int units) {
  const std::vector<int> a = scattered(m * k, 4), b = table(n * k, [](int i) { return i % 7 - 3; });
  const Buffer<In> left = device().upload(table<In>(m * k, [&](int i) { return a[i]; }), {m, k});
  const Buffer<In> right = device().upload(table<In>(n * k, [&](int i) { return b[i]; }), {n, k}).permuted({1, 0});
  const Buffer<Out> c = filled<Out>({m, n});
  const Grid grid{.cubes = {n / tile.columns + 1, m / tile.rows + 1}, .units = {units}};
  device().launch<product<Matrix, In, Out>>(grid, validating, left, right, c, tile);
  const auto want = [&](int i) {
    int sum = 0;
    for (int j = 0; j < k; ++j) sum += a[i / n * k + j] * b[i % n * k + j];
    return sum;
  };
  return holds(c, table(m * n, want), n);
}

TEST(Matrices, ACubeMultipliesRaggedSizesExactly) {
  EXPECT_TRUE((multiplies<cube::Matrix, float, float>(16, 3, 17, {8, 8, 8}, 64)));
  EXPECT_TRUE((multiplies<cube::Matrix, float, float>(1, 1, 1, {8, 8, 8}, 64)));
  EXPECT_TRUE((multiplies<cube::Matrix, float, float>(5, 0, 3, {8, 8, 8}, 64)));
  EXPECT_TRUE((multiplies<cube::Matrix, float, float>(70, 33, 130, {40, 64, 16}, 100)));
  EXPECT_TRUE((multiplies<cube::Matrix, float, float>(30, 20, 30, {16, 24, 8}, 3)));
  EXPECT_TRUE((multiplies<cube::Matrix, f16, float>(130, 40, 70, {64, 32, 16}, 128)));
  EXPECT_TRUE((multiplies<cube::Matrix, f16, f16>(20, 17, 20, {16, 16, 16}, 64)));
  if (!has_doubles()) return;
  EXPECT_TRUE((multiplies<cube::Matrix, double, double>(33, 9, 35, {32, 32, 8}, 64)));
}

TEST(Matrices, EachPlaneMultipliesItsOwn) {
  EXPECT_TRUE((multiplies<plane::Matrix, float, float>(37, 19, 21, {8, 16, 8}, 2 * plane_width())));
  EXPECT_TRUE((multiplies<plane::Matrix, bf16, float>(50, 35, 20, {16, 16, 16}, 3 * plane_width())));
  EXPECT_TRUE((multiplies<plane::Matrix, std::int8_t, int>(20, 70, 9, {16, 8, 32}, 2 * plane_width())));
}

TEST(Matrices, FloatsKeepAllTheirBits) {
  const auto kernel = [](TensorView<float> c) {
    cube::Matrix<float> a(16, 8), b(8, 8), sum(16, 8);
    a.fill(1 + 0x1p-20F);
    b.apply_at([](const Index& row, const Index& column, const F32&) { return F32(row == column); });
    sum.mma(a, b);
    sum.store(c, {0, 0});
  };
  const Buffer<float> c = filled<float>({16, 8});
  device().launch(kernel, Grid{.units = {64}}, c);
  EXPECT_TRUE(holds(c, std::vector<float>(128, 1 + 0x1p-20F), 8));
}

TEST(Matrices, TheyGoThroughSharedMemoryInBothOrdersAndReduceAlongBothAxes) {
  const auto kernel = [](TensorView<const int> input, TensorView<int> out) {
    Array<int> staging = shared<int>(4 + 16 * 9);
    cube::Matrix<int> wide(8, 16), tall(16, 8);
    wide.load(input, {1, -1, 2});
    wide.store(staging.slice(4, staging.size()), 9, MatrixOrder::column_major);
    tall.load(staging.slice(4, staging.size()), 9);
    const cube::Matrix<int> before = tall;
    tall.apply([](const I32& x, const I32& least, const I32& sum) { return (x - least) * 1000 + sum; },
               tall.row_minima(), tall.column_sums());
    tall.store(out, {0, 0});
    cube::Matrix<int>(cube::Matrix<float>(before).row_maxima()).store(out, {0, 8});
    tall = before.column_maxima();
    tall.store(out, {0, 9});
  };
  const std::vector<int> input = scattered(2 * 6 * 20);
  const Buffer<int> out = filled({16, 10});
  device().launch(kernel, Grid{.units = {8, 5}}, validating, device().upload(input, {2, 6, 20}), out);

  const auto tall = [&](int row, int column) {
    return column >= 1 && column < 7 ? input[120 + (column - 1) * 20 + row + 2] : 0;
  };
  const auto want = [&](int i) {
    const std::vector<int> row = table(8, [&](int k) { return tall(i / 10, k); });
    const std::vector<int> column = table(16, [&](int k) { return tall(k, i % 10 % 9); });
    if (i % 10 >= 8) return std::ranges::max(i % 10 == 8 ? row : column);
    int sum = 0;
    for (const int value : column) sum += value;
    return (row[i % 10] - std::ranges::min(row)) * 1000 + sum;
  };
  EXPECT_TRUE(holds(out, table(160, want), 10));
}

/// Flash attention with a causal mask: a block of queries for each cube, and a running softmax over blocks of keys.
void attention(TensorView<const f16> queries, TensorView<const f16> keys, TensorView<const f16> values,
               TensorView<float> out) {
  constexpr int block = 16, features = 16;
  const Index first = cube_pos() * block;
  cube::Matrix<f16> q(block, features), k(features, block), v(block, features);
  cube::Matrix<float> sum(block, features), peak(block, 1), weight(block, 1);
  q.load(queries, {first, 0});
  peak.fill(-infinity);
  for (Index start : range(0, first + 1, block)) {
    cube::Matrix<float> scores(block, block);
    k.load(keys.permuted({1, 0}), {0, start});
    v.load(values, {start, 0});
    scores.mma(q, k);
    scores.apply_at([&](const Index& row, const Index& column, const F32& x) {
      return select(start + column <= first + row, x / 4, -infinity);
    });
    cube::Matrix<float> fading = peak;
    peak.apply([](const F32& old, const F32& now) { return max(old, now); }, scores.row_maxima());
    const auto relative = [](const F32& x, const F32& top) { return exp(x - top); };
    fading.apply(relative, peak);
    scores.apply(relative, peak);
    weight.apply([](const F32& old, const F32& fade, const F32& more) { return old * fade + more; }, fading,
                 scores.row_sums());
    sum.apply([](const F32& x, const F32& fade) { return x * fade; }, fading);
    sum.mma(cube::Matrix<f16>(scores), v);
  }
  sum.apply([](const F32& x, const F32& total) { return x / total; }, weight);
  sum.store(out, {first, 0});
}

TEST(Matrices, FlashAttentionNeedsNoLayout) {
  constexpr int length = 41, features = 16;
  const std::vector<int> numbers = scattered(3 * length * features, 8);
  const auto at = [&](int which, int position, int feature) {
    return numbers[(which * length + position) * features + feature] / 8.0;
  };
  const auto upload = [&](int which) {
    return device().upload(table<f16>(length * features, [&](int i) { return at(which, 0, i); }), {length, features});
  };
  const Buffer<float> out = filled<float>({length, features});
  device().launch<attention>(Grid{.cubes = {3}, .units = {64}}, upload(0), upload(1), upload(2), out);

  const std::vector<float> got = out.download();
  for (int i = 0; i < length * features; ++i) {
    double sum = 0, total = 0;
    for (int key = 0; key <= i / features; ++key) {
      double score = 0;
      for (int f = 0; f < features; ++f) score += at(0, i / features, f) * at(1, key, f);
      total += std::exp(score / 4);
      sum += std::exp(score / 4) * at(2, key, i % features);
    }
    // Each weight is rounded to f16, by at most 2^-11 of itself, and no value is larger than 1.
    ASSERT_NEAR(got[i], sum / total, 0x1p-11 + 1e-5) << i;
  }
}

TEST(Matrices, AnArrayOfThemIsAssignedElementByElement) {
  const auto kernel = [](TensorView<float> view) {
    std::array from = {cube::Matrix<float>(8, 8), cube::Matrix<float>(8, 8)}, to = from;
    from[1].fill(3);
    to = from;
    to[1].store(view, {0, 0});
  };
  const Buffer<float> buffer = filled<float>({8, 8});
  device().launch(kernel, one_unit, buffer);
  EXPECT_TRUE(holds(buffer, std::vector(64, 3.0F)));
}

TEST(Matrices, MistakesNameTheirLinesAndValues) {
  const auto kernel = [](TensorView<float> view, Comptime<int> mistake) {
    cube::Matrix<float> a(8, 16), b(8, 8);
    F32 outside = 0;
    if (*mistake == 0) b.mma(a, a);
    if (*mistake == 1) cube::Matrix<float>(8, 12).fill(0);
    if (*mistake == 2) b.mma(cube::Matrix<int>(8, 8), cube::Matrix<int>(8, 8));
    if (*mistake == 3) a = b;
    if (*mistake == 4) a.load(view, {0});
    if (*mistake == 5) a.apply([](const F32& x) { return plane::sum(x); });
    if (*mistake == 6) a.apply([&](const F32& x) { return outside += x; });
    if (*mistake == 7) b.mma(b, b);
    if (*mistake == 8) a.apply([](const F32& x, const F32& y) { return x + y; }, b);
    if (*mistake == 9) a.apply([&, met = Barrier(1)](const F32& x) { return met.arrive(), x; });
    if (*mistake == 10) cube::Matrix<float>(4096, 4096).store(view, {0, 0});
  };
  const std::vector<std::vector<std::string>> words = {
      {"8 x 16", "shapes"}, {"12", "multiple of 8"}, {"i32", "f32"}, {"8 x 16", "8 x 8"},
      {"rank 2", "is 1"},   {"other units"},         {"outside"},    {"copy"},
      {"8 x 16", "8 x 8"},  {"other units"}};
  const Buffer<float> buffer = filled<float>({8, 8});
  for (int mistake = 0; mistake < 10; ++mistake) {
    std::vector<std::string> said = words[mistake];
    said.push_back(line(mistake == 3 ? -20 : mistake - 19));  // An assignment cannot learn its own line.
    EXPECT_TRUE(fails(ErrorKind::kernel, said, [&] { device().launch(kernel, one_unit, buffer, mistake); }));
  }
  EXPECT_TRUE(
      fails(ErrorKind::limit, {"shared memory", "67108864"}, [&] { device().launch(kernel, one_unit, buffer, 10); }));
  if (plane_width() == 1) return;
  const auto of_planes = [] { plane::Matrix<float>(8, 8).fill(0); };
  EXPECT_TRUE(fails(ErrorKind::kernel, {"whole planes"},
                    [&] { device().launch(of_planes, Grid{.units = {plane_width() + 1}}); }));
}

}  // namespace
}  // namespace cubelet::suite
