#include <algorithm>
#include <cmath>

#include "suite.hpp"

namespace cubelet::suite {
namespace {

using Ints = Var<Vec<int>>;
using Reals = Var<Vec<float>>;

constexpr int count = 45;

class Vectors : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Width, Vectors, testing::Values(1, 2, 3, 4, 8, 16), testing::PrintToStringParamName());

void per_component(Array<const Vec<int>> x, Array<Vec<int>> out) {
  const Index i = absolute_pos();
  if_ (i >= count) return_();
  const Ints a = x[i], next = x[(i + 1) % count];
  Ints sum = 1;  // It takes its width from the first vector that it meets.
  for (Index round : range(i % 3)) sum += a * I32(round + 1);
  Ints changed = a;
  changed[i % a.width()] = 1000;
  changed[0] += 1;
  write_row<Vec<int>>(out, i,
                      {a * next - 3, a / 7, (a << 2) ^ next, max(a, 0), select(a < next, a, -1),
                       select(i % 2 == 0, a, next), sum, Ints(floor(Reals(a) / 4)), Ints(Var<Vec<std::uint8_t>>(a)),
                       reinterpret<int>(Reals(a)) >> 31, changed, splat(I32(i), a.width())});
}

TEST_P(Vectors, OperationsWorkOnEachComponent) {
  const int width = GetParam();
  const std::vector<int> x = scattered(count * width);
  const Buffer<int> out = filled(count * 12 * width);
  device().launch<per_component>(cover(count), device().upload(x).vectorized(width), out.vectorized(width));
  EXPECT_TRUE(holds(out,
                    table(count * 12 * width,
                          [&](int at) {
                            const int i = at / width / 12, k = at % width, a = x[i * width + k],
                                      next = x[(i + 1) % count * width + k];
                            const int row[] = {a * next - 3,
                                               a / 7,
                                               a * 4 ^ next,
                                               std::max(a, 0),
                                               a < next ? a : -1,
                                               i % 2 == 0 ? a : next,
                                               1 + a * (i % 3 * (i % 3 + 1) / 2),
                                               a >> 2,
                                               a & 255,
                                               a < 0 ? -1 : 0,
                                               (k == i % width ? 1000 : a) + (k == 0 ? 1 : 0),
                                               i};
                            return row[at / width % 12];
                          }),
                    12 * width));
}

void across_components(Array<const float> x, Array<float> out, Comptime<int> width) {
  const Index i = unit_pos();
  const Array<const Vec<float>> vectors = x.vectorized(*width);
  const Array<Vec<float>> tile = shared<Vec<float>>(count, *width), own = local<Vec<float>>(2, *width);
  tile[i] = vectors[i];
  tile[i][*width - 1] += 1;
  own[i % 2] = vectors[i];
  sync_cube();
  const Reals v = own[i % 2];
  write_row<float>(out, i,
                   {v.sum(), v.min(), v.max(), dot(v, v), F32((v > -40).all()), F32((v > 30).any()), v[i % *width],
                    vectors[i][i % *width], tile[count - 1 - i].sum(), cube::sum(v)[*width - 1], F32(vectors.size())});
}

TEST_P(Vectors, ComponentsCombineAndAreSubscriptedInEverySpace) {
  const int width = GetParam();
  const std::vector<int> values = scattered(count * width + width - 1);
  const std::vector<float> x(values.begin(), values.end());
  const Buffer<float> out = filled<float>({count, 11});
  device().launch<across_components>(Grid{.units = {count}}, device().upload(x), out, width);
  float last_components = 0;
  for (int i = 0; i < count; ++i) last_components += x[i * width + width - 1];
  std::vector<float> want;
  for (int i = 0; i < count; ++i) {
    float sum = 0, squares = 0, mirrored = 1;
    for (int k = 0; k < width; ++k) {
      sum += x[i * width + k];
      squares += x[i * width + k] * x[i * width + k];
      mirrored += x[(count - 1 - i) * width + k];
    }
    const auto [low, high] = std::minmax_element(&x[i * width], &x[i * width] + width);
    const float picked = x[i * width + i % width];
    append(want, {sum, *low, *high, squares, *low > -40 ? 1.0F : 0, *high > 30 ? 1.0F : 0, picked, picked, mirrored,
                  last_components, count});
  }
  EXPECT_TRUE(holds(out, want, 11));
}

TEST(Vector, ItIsMadeOfScalarsAndStoredAtAnyAlignment) {
  const auto kernel = [](Tensor<Vec<std::int16_t>> t) {
    const Var<std::int16_t> row(unit_pos_y()), column(unit_pos_x());
    t(unit_pos_y(), unit_pos_x()) += make_vec(row, column, 7, row * column);
  };
  const Buffer<std::int16_t> all = filled<std::int16_t>(1 + 3 * 20, 100);
  device().launch(kernel, Grid{.units = {5, 3}}, all.sliced(0, 1, 61).reshaped({3, 20}).vectorized(4));
  std::vector<int> want = {100};
  for (int i = 0; i < 15; ++i) append(want, {100 + i / 5, 100 + i % 5, 107, 100 + i / 5 * (i % 5)});
  EXPECT_TRUE(holds(all, want));
}

TEST(Vector, OneOutOfRangeOrAComponentThatItLacksReadsZeroAndIsNotWritten) {
  const auto kernel = [](Array<Vec<int>> x, Array<int> rows) {
    const Index i = unit_pos();
    const Ints own = x[i];
    write_row<int>(rows, i, {own.sum(), own[i + 2], x[i][i + 2]});
    x[i] = own + 1;
  };
  for (const int width : {3, 4}) {
    const Buffer<int> all = filled(3 * width, 5), rows = filled({3, 3});
    device().launch(kernel, Grid{.units = {3}}, all.sliced(0, 0, std::int64_t{2} * width).vectorized(width), rows);
    const int fourth = width == 4 ? 5 : 0;
    EXPECT_TRUE(holds(rows, {5 * width, 5, 5, 5 * width, fourth, fourth, 0, 0, 0}, 3));
    EXPECT_TRUE(holds(all, table(3 * width, [&](int i) { return i < 2 * width ? 6 : 5; })));
  }
}

TEST(Vector, UnitsMayWriteNeighbouringComponents) {
  const auto kernel = [](Array<Vec<std::uint8_t>> x) {
    x[absolute_pos() / 4][absolute_pos() % 4] = Var<std::uint8_t>(absolute_pos());
  };
  const Buffer<std::uint8_t> x = filled<std::uint8_t>(200);
  device().launch(kernel, Grid{.cubes = {40}, .units = {5}}, x.vectorized(4));
  EXPECT_TRUE(holds(x, table(200, [](int i) { return i; })));
}

}  // namespace
}  // namespace cubelet::suite
