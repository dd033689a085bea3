#include <algorithm>
#include <optional>

#include "suite.hpp"

namespace cubelet::suite {
namespace {

const std::vector<TensorClampMode>& defined_modes() {
  static const std::vector modes = {TensorClampMode::constant(-7), TensorClampMode::clamp_to_edge(),
                                    TensorClampMode::repeat(), TensorClampMode::repeat_mirrored()};
  return modes;
}

/// Walks to coordinate `c` of an axis of `n`, one step at a time. Gives nothing where a read gives the constant.
std::optional<int> walk_to(int mode, int c, int n) {
  if (n == 0 || (mode == 0 && (c < 0 || c >= n))) return std::nullopt;
  if (mode <= 1 || n == 1) return std::clamp(c, 0, n - 1);
  int position = 0, direction = c < 0 ? -1 : 1;
  for (int step = 0; step < std::abs(c); ++step) {
    const bool at_end = position + direction < 0 || position + direction == n;
    if (at_end && mode == 3) direction = -direction;
    position = (position + direction + n) % n;
  }
  return position;
}

constexpr int reach = 9;

void read_around(TensorViewBuilder<const int> input, Tensor<int> out) {
  Index row = absolute_pos_y(), column = absolute_pos_x();
  if_ (row >= out.shape(1) || column >= out.shape(2)) return_();
  for (int mode = 0; mode < 4; ++mode) {
    out(mode, row, column) = input.with_clamp_mode(defined_modes()[mode]).finish()(row - reach, column - reach);
  }
}

TEST(TensorViews, EachClampModeHoldsOnBothAxesAtEverySizeAndInEveryMode) {
  for (const LaunchOptions& options : {LaunchOptions{}, validating, unchecked}) {
    for (const auto& [rows, columns] : {std::pair(5, 3), {1, 2}, {2, 1}, {0, 4}, {3, 0}, {21, 203}}) {
      const int height = rows + 2 * reach, width = columns + 2 * reach, across = columns, down = rows;
      const Buffer<int> input = device().upload(table(down * across, [](int i) { return i + 1; }), {rows, columns});
      const Buffer<int> out = filled({4, height, width});
      device().launch<read_around>(cover(width, height), options, input, out);
      const auto want = [&](int i) {
        const int mode = i / (height * width);
        const auto row = walk_to(mode, i / width % height - reach, down),
                   column = walk_to(mode, i % width - reach, across);
        return row && column ? *row * across + *column + 1 : mode == 0 ? -7 : 0;
      };
      EXPECT_TRUE(holds(out, table(4 * height * width, want), width)) << rows << " x " << columns;
    }
  }
}

TEST(TensorViews, AWriteOutsideIsDroppedWhateverTheClampMode) {
  const auto kernel = [](TensorView<int> view) {
    Index row = absolute_pos_y() - 2, column = absolute_pos_x() - 2;
    view(row, column) += 100;
    atomic::add(view(row, column), 1000);
  };
  for (const LaunchOptions& options : {validating, unchecked}) {
    const Buffer<int> whole = device().upload(table(6 * 7, [](int i) { return i; }), {6, 7});
    const ClampedBuffer inner(whole.sliced(0, 1, 4).sliced(1, 2, 5), TensorClampMode::repeat());
    device().launch(kernel, Grid{.units = {8, 8}}, options, inner);
    const auto is_inner = [](int i) { return i / 7 >= 1 && i / 7 < 4 && i % 7 >= 2 && i % 7 < 5; };
    EXPECT_TRUE(holds(whole, table(6 * 7, [&](int i) { return is_inner(i) ? i + 1100 : i; }), 7));
  }
}

TEST(TensorViews, ASliceClampsAtItsOwnEdgesAndAtThoseOfWhatItOverhangs) {
  const auto kernel = [](TensorViewBuilder<const int> input, Array<int> out, Index origin) {
    const Index c = unit_pos() - 3;
    std::vector<I32> row;
    for (const TensorClampMode& mode : defined_modes())
      row.push_back(input.with_clamp_mode(mode).finish().slice({origin}, {4})(c));
    write_row(out, unit_pos(), row);
  };
  const Buffer<int> input = device().upload(std::vector{10, 11, 12, 13, 14, 15});
  for (const int origin : {1, -2, 4, 9}) {
    const Buffer<int> out = filled({12, 4});
    device().launch(kernel, Grid{.units = {12}}, validating, input, out, origin);
    const auto want = [&](int i) {
      const std::optional<int> in_slice = walk_to(i % 4, i / 4 - 3, 4);
      const std::optional<int> in_input = in_slice ? walk_to(i % 4, *in_slice + origin, 6) : std::nullopt;
      return in_input ? 10 + *in_input : -7;
    };
    EXPECT_TRUE(holds(out, table(48, want), 4)) << origin;
  }
}

TEST(TensorViews, AnOriginAndACoordinateMayAddUpToMoreThanAnIndexHolds) {
  const auto kernel = [](TensorViewBuilder<const int> input, TensorView<int> out, Index origin) {
    for (int mode = 0; mode < 4; ++mode) {
      const TensorView<const int> view = input.with_clamp_mode(defined_modes()[mode]).finish();
      out(mode, 0, unit_pos()) = view.slice({0, origin}, {1, 8})(0, unit_pos());
      cube::Matrix<int> row(1, 8);
      row.load(view, {0, origin});
      row.store(out, {mode, 1, 0});
    }
  };
  const Buffer<int> input = device().upload(table(7, [](int i) { return 10 + i; }), {1, 7});
  for (const std::int64_t origin : {std::int64_t{INT32_MAX - 2}, std::int64_t{INT64_MAX - 2}}) {
    const Buffer<int> out = filled({4, 2, 8});
    device().launch(kernel, Grid{.units = {8}}, input, out, origin);
    const int alike = static_cast<int>(origin % 84) + 84;  // Both periods, 7 and 12, divide 84.
    const auto want = [&](int i) { return 10 + walk_to(i / 16, alike + i % 8, 7).value_or(-17); };
    EXPECT_TRUE(holds(out, table(64, want), 8)) << origin;
  }
}

TEST(TensorViews, AMirroredSliceMayBeAsLongAsAnIndexHolds) {
  const auto kernel = [](TensorViewBuilder<const int> input, Array<int> out, Index size) {
    const auto view = input.with_clamp_mode(TensorClampMode::repeat_mirrored()).finish().slice({0}, {size});
    write_row<int>(out, unit_pos(), {view(unit_pos()), view(-unit_pos()), view(U64(size) * 2 - 2 - U64(unit_pos()))});
  };
  const Buffer<int> out = filled({4, 3});
  device().launch(kernel, Grid{.units = {4}}, device().upload(std::vector{10, 11, 12, 13}), out, INT64_MAX - 2);
  EXPECT_TRUE(holds(out, table(12, [](int i) { return 10 + i / 3; }), 3));
}

I32 corner(TensorView<const int> view, Index a, Index b) { return view(a, b, 1, 0, 2); }

TEST(TensorViews, RankFiveSlicesAndPermutesAndGoesToACalledHelper) {
  const auto kernel = [](Array<const int> flat, Array<int> out) {
    const TensorView<const int> whole = TensorViewBuilder<const int>(flat, {2, 3, 4, 5, 6}).finish();
    const auto turned =
        whole.slice({0, 1, 0, 1, 2}, {2, 2, 4, 4, 3}).permuted({3, 4, 1, 0, 2}).slice({1, 0, 0, 1, 1}, {3, 3, 2, 1, 3});
    write_row<int>(out, unit_pos(),
                   {call<corner>(turned, unit_pos_y(), unit_pos_x()), I32(turned.shape(-1)), turned.rank()});
  };
  const Buffer<int> out = filled({16, 3});
  device().launch(kernel, Grid{.units = {4, 4}}, validating, device().upload(table(720, [](int i) { return i; })), out);
  const auto want = [](int i) {
    const int a = i / 3 / 4, b = i / 3 % 4;
    return i % 3 == 1 ? 3 : i % 3 == 2 ? 5 : a > 2 || b > 2 ? 0 : 1 * 360 + 2 * 120 + 3 * 30 + (a + 2) * 6 + b + 2;
  };
  EXPECT_TRUE(holds(out, table(48, want), 3));
}

TEST(TensorViews, WideCoordinatesAndVectorsAreClampedWhole) {
  const auto kernel = [](TensorViewBuilder<const Vec<float>> input, Array<Vec<float>> out, I64 far) {
    out[0] = input.with_clamp_mode(TensorClampMode::constant(0.5)).finish()(far);
    out[1] = input.with_clamp_mode(TensorClampMode::clamp_to_edge()).finish()(far);
    out[2] = input.with_clamp_mode(TensorClampMode::repeat()).finish()(far);
    out[3] = input.with_clamp_mode(TensorClampMode::undefined()).finish()(I32(1));
  };
  const Buffer<float> out = filled<float>({8});
  const Buffer<float> input = device().upload(std::vector<float>{1, 2, 3, 4, 5, 6});
  device().launch(kernel, one_unit, input.vectorized(2), out.vectorized(2), std::int64_t{1} << 32);  // 1 modulo 3.
  EXPECT_TRUE(holds(out, std::vector{0.5, 0.5, 5.0, 6.0, 3.0, 4.0, 3.0, 4.0}));
}

TEST(TensorViews, AnUnsignedCoordinateIsNeverNegativeAndAnAtomicLoadIsClamped) {
  const auto kernel = [](TensorViewBuilder<int> input, Array<int> out, U64 far) {
    const TensorView<int> clamped = input.with_clamp_mode(TensorClampMode::clamp_to_edge()).finish();
    write_row<int>(
        out, 0,
        {clamped(far), input.with_clamp_mode(TensorClampMode::repeat()).finish()(far),
         input.with_clamp_mode(TensorClampMode::repeat_mirrored()).finish()(far), atomic::load(clamped(-1))});
  };
  const Buffer<int> out = filled({4});
  // That is 4 modulo 5, and 3 modulo 8.
  device().launch(kernel, one_unit, device().upload(std::vector{10, 20, 30, 40, 50}), out, UINT64_MAX - 36);
  EXPECT_TRUE(holds(out, std::vector{50, 50, 40, 10}));
}

TEST(TensorViews, StridesThatLeadOutsideTheArrayAreOutOfRange) {
  const auto kernel = [](Array<int> flat, Array<int> out) {
    out[unit_pos()] = TensorViewBuilder<int>(flat, {3}).with_strides({4}).finish()(unit_pos());
  };
  const std::string where = line(-2);
  const Buffer<int> whole = device().upload(table(12, [](int i) { return i + 1; })), out = filled({4});
  device().launch(kernel, Grid{.units = {4}}, whole.sliced(0, 0, 6), out);
  EXPECT_TRUE(holds(out, std::vector{1, 5, 0, 0}));
  EXPECT_TRUE(fails(ErrorKind::check, {where, "index 8", "size is 6"},
                    [&] { device().launch(kernel, Grid{.units = {4}}, validating, whole.sliced(0, 0, 6), out); }));
}

TEST(TensorViews, MistakesNameTheirValues) {
  const auto kernel = [](TensorViewBuilder<std::uint8_t> builder, Comptime<int> mistake) {
    const TensorView<std::uint8_t> view = builder.finish();
    if (*mistake == 0) view(0) = 1;
    if (*mistake == 1) view.permuted({1, 1});
    if (*mistake == 2) view.slice({0}, {1, 1});
    if (*mistake == 3) view.slice({0, 0}, {1, -4});
    if (*mistake == 4) builder.with_clamp_mode(TensorClampMode::constant(300)).finish();
  };
  const std::vector<std::vector<std::string>> words = {
      {line(-7), "rank 2"}, {"(1, 1)"}, {"rank 2", "is 1"}, {"-4"}, {"300", "u8"}};
  for (int mistake = 0; mistake < 5; ++mistake) {
    EXPECT_TRUE(fails(ErrorKind::kernel, words[mistake],
                      [&] { device().launch(kernel, one_unit, filled<std::uint8_t>({2, 2}), mistake); }));
  }
  EXPECT_TRUE(fails(ErrorKind::limit, {"rank 6", "1 to 5"},
                    [&] { device().launch(kernel, one_unit, filled<std::uint8_t>({1, 1, 1, 1, 1, 2}), 5); }));
}

}  // namespace
}  // namespace cubelet::suite
