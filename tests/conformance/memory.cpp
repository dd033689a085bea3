#include <algorithm>
#include <array>

#include "suite.hpp"

namespace cubelet::suite {
namespace {

TEST(Memory, AnElementIsCopiedByAutoAndReferredToByAReference) {
  const auto kernel = [](Array<int> x) {
    auto copy = x[0];
    auto& alias = x[1];
    Index i = 2;
    auto& fixed = x[i];
    i = 3;
    x[0] = 100;
    x[1] = 200;
    fixed = copy + alias;
    x[i++] = I32(i);
    std::swap(x[4], x[5]);
    x[6] = x[7] = x[0] + 1;
  };
  const Buffer<int> x = device().upload(std::vector{1, 2, 3, 4, 5, 6, 7, 8});
  device().launch(kernel, one_unit, x);
  EXPECT_TRUE(holds(x, {100, 200, 201, 3, 6, 5, 101, 101}));
}

void access_patterns(Array<const int> x, Array<int> out, Index step) {
  const Index i = absolute_pos(), last = x.size() - 1;
  write_row<int>(out, i,
                 {x[i], x[i + 1], x[i - 1], x[2 * i], x[3 * i + 1], x[last - i], x[last - 2 * i], x[i * step], x[i / 2],
                  x[i % 5], x[clamp(i - 2, 0, last)], x[x[i]], x[cube_pos()], x[i ^ 1], x[Var<std::uint8_t>(i * 3)]});
}

TEST(Memory, EveryPatternOfSubscriptsReadsZeroBeyondEitherEnd) {
  for (const LaunchOptions& options : {LaunchOptions{}, wide}) {
    for (const int size : {1, 37, 64, 191, 192, 700}) {
      // The neighbours of the buffer are not 0, so a read that is not stopped shows.
      const std::vector<int> all = table(size + 6, [](int i) { return i * 7 % 90 + 1; });
      const auto x = [&](int i) { return i >= 0 && i < size ? all[i + 3] : 0; };
      const Buffer<int> out = filled({192, 15});
      device().launch<access_patterns>(Grid{.cubes = {3}, .units = {64}}, options,
                                       device().upload(all).sliced(0, 3, size + 3), out, 5);
      std::vector<int> want;
      for (int i = 0, last = size - 1; i < 192; ++i) {
        append(want, {x(i), x(i + 1), x(i - 1), x(2 * i), x(3 * i + 1), x(last - i), x(last - 2 * i), x(i * 5),
                      x(i / 2), x(i % 5), x(std::clamp(i - 2, 0, last)), x(x(i)), x(i / 64), x(i ^ 1), x(i * 3 % 256)});
      }
      EXPECT_TRUE(holds(out, want, 15)) << " of size " << size;
    }
  }
}

template <class T>
void scatter(Array<T> out, Index first, Comptime<int> step) {
  out[first + absolute_pos() * *step] = Var<T>(absolute_pos() % 100 + 1);
}

template <class T>
void expect_writes_stay_inside(int step) {
  for (const int size : {0, 1, 45, 100, 400}) {
    for (const int first : {-7, 0, 90}) {
      const Buffer<T> all = filled<T>(size + 40, 0);
      device().launch<scatter<T>>(Grid{.cubes = {2}, .units = {50}}, all.sliced(0, 21, size + 21), first, step);
      std::vector<T> want(size + 40);
      for (int i = 0; i < 100; ++i) {
        if (const int at = first + i * step; at >= 0 && at < size) want[at + 21] = static_cast<T>(i + 1);
      }
      EXPECT_TRUE(holds(all, want)) << " of size " << size << ", from " << first << " by " << step;
    }
  }
}

TEST(Memory, AWriteOutOfRangeIsDroppedAndTouchesNoNeighbour) {
  for (const int step : {1, -1, 2, 3}) expect_writes_stay_inside<int>(step);
  for (const int step : {1, 2}) expect_writes_stay_inside<std::uint8_t>(step);
  expect_writes_stay_inside<std::int64_t>(-1);
}

TEST(Memory, AWideSubscriptIsCheckedBeforeItIsNarrowed) {
  const auto kernel = [](Array<int> x, I64 far, U32 high) {
    x[0] = x[far] + x[U64(far) << 31] + x[high] + x[-far + 2] + x[0x100000001];
    x[far] = 9;
    x[high] = 9;
  };
  const Buffer<int> x = device().upload(std::vector{1, 2, 3, 4});
  device().launch(kernel, one_unit, x, 0x100000001, 0x80000001U);
  EXPECT_TRUE(holds(x, {0, 2, 3, 4}));
}

TEST(Memory, SharedLocalAndConstantMemoryAreCheckedToo) {
  const auto kernel = [](Array<int> rows) {
    const Array<int> before = shared<int>(8), tile = shared<int>(8), after = shared<int>(8), own = local<int>(4),
                     next = local<int>(4);
    const Index i = unit_pos() - 4;
    before[i] = after[i] = 5;
    for (int k = 0; k < 4; ++k) own[k] = next[k] = k + 1;
    sync_cube();
    tile[i] = I32(i) + 10;
    own[i] = 50;
    sync_cube();
    write_row<int>(rows, unit_pos(),
                   {tile[i], before[i & 7] + after[i & 7], own[i], own[3] + next[i & 3], constants({7, 8, 9})[i]});
  };
  const Buffer<int> out = filled({20, 5});
  device().launch(kernel, Grid{.units = {20}}, out);
  std::vector<int> want;
  for (int i = -4; i < 16; ++i) {
    append(want, {i >= 0 && i < 8 ? i + 10 : 0, 10, i >= 0 && i < 4 ? 50 : 0, (i == 3 ? 50 : 4) + (i & 3) + 1,
                  i >= 0 && i < 3 ? 7 + i : 0});
  }
  EXPECT_TRUE(holds(out, want, 5));
}

TEST(Memory, EachUnitHasLocalArraysOfItsOwnAcrossBarriers) {
  const auto kernel = [](Array<const int> x, Array<int> sorted) {
    const Array<int> own = local<int>(9);
    for (Index i : range(9)) {
      own[i] = x[absolute_pos() * 9 + i];
      for (Index j : range(i, 0, -1)) {
        if_ (own[j - 1] <= own[j]) break_();
        std::swap(own[j - 1], own[j]);
      }
      sync_cube();
    }
    for (int i = 0; i < 9; ++i) sorted[absolute_pos() * 9 + i] = own[i];
  };
  std::vector<int> values = scattered(140 * 9);
  const Buffer<int> out = filled(values.size());
  device().launch(kernel, Grid{.cubes = {2}, .units = {70}}, device().upload(values), out);
  for (auto row = values.begin(); row != values.end(); row += 9) std::sort(row, row + 9);
  EXPECT_TRUE(holds(out, values, 9));
}

TEST(Memory, ASliceEndsWhereItsArrayDoesAndIsCheckedByItself) {
  const auto kernel = [](Array<int> x, Array<int> rows) {
    const Index unit = unit_pos();
    const Array<int> own = x.slice(3 * unit - 2, 3 * unit + 1);
    const Array<const int> inner = own.slice(1, 100);
    write_row<int>(rows, unit, {I32(own.size()), own[0], own[-1], own[3], inner[0], I32(x.slice(5, 2).size())});
    own[2] = -1;
    own[3] = -2;
  };
  const Buffer<int> x = device().upload(table(9, [](int i) { return 10 + i; })), out = filled({5, 6});
  device().launch(kernel, Grid{.units = {5}}, x, out);
  EXPECT_TRUE(
      holds(out, {1, 10, 0, 0, 0, 0, 3, 11, 0, 0, 12, 0, 3, 14, 0, 0, 15, 0, 2, 17, 0, 0, 18, 0, 0, 0, 0, 0, 0, 0}, 6));
  EXPECT_TRUE(holds(x, {10, 11, 12, -1, 14, 15, -1, 17, 18}));
}

TEST(Memory, AConstantTableComesFromAnyContiguousRange) {
  const auto kernel = [](Array<float> out) {
    const auto squares = constants(table<std::int16_t>(100, [](int i) { return i * i; }));
    const auto halves = constants(std::array{0.5F, 1.5F, 2.5F});
    out[unit_pos()] = F32(squares[99 - unit_pos()]) + halves[unit_pos() % 3] + halves[1] + F32(squares.size());
  };
  const Buffer<float> out = filled<float>(100);
  device().launch(kernel, Grid{.units = {100}}, out);
  EXPECT_TRUE(holds(out, table<double>(100, [](int i) { return (99 - i) * (99 - i) + i % 3 + 102; })));
}

void write_then_read(Array<int> a, Array<int> b, Array<const int> c) {
  const Index i = absolute_pos();
  if_ (i >= c.size()) return_();
  const I32 before = c[i];
  for (int round = 0; round < 2; ++round) {
    a[i] += 1;
    b[i] *= 2;
  }
  a[i] += 100 * c[i] + before;
}

TEST(Memory, OneBufferMayBeSeveralArguments) {
  const Buffer<int> a = filled(70, 1), b = filled(70, 1), c = filled(70, 1), same = filled(70, 1);
  device().launch<write_then_read>(cover(70), a, b, c);
  EXPECT_TRUE(holds(a, std::vector(70, 104)));
  device().launch<write_then_read>(cover(70), same, same, same);
  EXPECT_TRUE(holds(same, std::vector(70, 1011)));
}

TEST(Memory, SlicesThatOverlapInPartSeeEachOthersWrites) {
  const auto kernel = [](Array<const int> from, Array<int> to) {
    for (Index i : range(to.size())) to[i] = from[i] + 1;
  };
  const Buffer<int> x = filled(41, 0);
  device().launch(kernel, one_unit, x.sliced(0, 0, 40), x.sliced(0, 1, 41));
  EXPECT_TRUE(holds(x, table(41, [](int i) { return i; })));
}

void describe_tensor(Tensor<const int> t, Array<int> out) {
  const std::vector<Index> position = {Index(1), Index(0), Index(1)};
  write_row<int>(out, 0,
                 {t.rank(), I32(t.size()), I32(t.shape(0)), I32(t.shape(-1)), I32(t.stride(0)), I32(t.stride(2)),
                  t(1, 2, 1), t.at(position), t(0, 3, 0), t(1, -1, 0), t(0, 0, 4), t.storage()[1]});
}

TEST(Memory, ATensorHasItsBuffersShapeAndEachAxisIsChecked) {
  const Buffer<int> t = device().upload(table(24, [](int i) { return 100 + i; }), {2, 3, 4}), out = filled(12);
  device().launch<describe_tensor>(one_unit, t, out);
  EXPECT_TRUE(holds(out, {3, 24, 2, 4, 12, 1, 121, 113, 0, 0, 0, 101}));
  device().launch<describe_tensor>(one_unit, wide, t.sliced(2, 1, 4).permuted({2, 1, 0}), out);
  EXPECT_TRUE(holds(out, {3, 18, 3, 2, 1, 12, 122, 114, 0, 0, 0, 102}));
  device().launch<describe_tensor>(one_unit, t.strided({2, 3, 2}, {0, 5, 1}), out);
  EXPECT_TRUE(holds(out, {3, 12, 2, 2, 0, 1, 111, 101, 0, 0, 0, 101}));
}

void add_coordinates(Tensor<int> t) {
  std::vector<Index> position(t.rank());
  Index rest = absolute_pos(), sum = 0;
  for (int axis = t.rank() - 1; axis >= 0; --axis) {
    position[axis] = rest % t.shape(axis);
    rest /= t.shape(axis);
    sum += position[axis] * (axis + 1);
  }
  if_ (rest == 0) t.at(position) += I32(sum) + 1;
}

TEST(Memory, OneKernelServesRanksZeroToEight) {
  const Buffer<int> scalar = filled(Shape(), 5), eight = filled({2, 2, 2, 2, 2, 2, 2, 2}, 0);
  device().launch<add_coordinates>(cover(1), scalar);
  EXPECT_TRUE(holds(scalar, {6}));
  device().launch<add_coordinates>(cover(256), eight);
  EXPECT_TRUE(holds(eight, table(256, [](int i) {
                      int sum = 1;
                      for (int bit = 0; bit < 8; ++bit) sum += (i >> bit & 1) * (8 - bit);
                      return sum;
                    })));
}

}  // namespace
}  // namespace cubelet::suite
