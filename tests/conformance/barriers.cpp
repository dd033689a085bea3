#include <algorithm>
#include <numeric>

#include "suite.hpp"

namespace cubelet::suite {
namespace {

/// Each unit takes the value of the next one, round the first `count` units of the cube.
I32 from_next(Array<int> tile, I32 value, Index count) {
  tile[unit_pos()] = value;
  sync_cube();
  const I32 next = tile[(unit_pos() + 1) % count];
  sync_cube();
  return I32(next);
}

enum class Bound : std::uint8_t { loaded, looks_varying, broken_from, in_called_helper };

void rotate_in_a_loop(Array<const int> rounds, Array<int> out, Comptime<Bound> bound) {
  const Array<int> tile = shared<int>(cube_dim()), own = local<int>(2);
  I32 value(unit_pos());
  own[unit_pos() % 2] = rounds[cube_pos()];
  if (*bound == Bound::broken_from) {
    I32 left = own[unit_pos() % 2];
    while_ (Bool(true)) {
      if_ (--left < 0) break_();
      value = from_next(tile, value, cube_dim());
      if_ (left % 2 == 0) continue_();
      sync_cube();
    }
  } else {
    for ([[maybe_unused]] I32 round :
         range(*bound == Bound::looks_varying ? I32(own[unit_pos() % 2]) : rounds[cube_pos()])) {
      value = *bound == Bound::in_called_helper ? call<from_next>(tile, value, Index(cube_dim()))
                                                : from_next(tile, value, cube_dim());
    }
  }
  out[cube_pos() * cube_dim() + unit_pos()] = value;
}

TEST(Barriers, TheyWorkInALoopWhoseBoundIsLoadedOrOnlyLooksVarying) {
  const std::vector<int> rounds = {3, 0, 1, 8};
  for (const Bound bound : {Bound::loaded, Bound::looks_varying, Bound::broken_from, Bound::in_called_helper}) {
    for (const Dim3 units : {Dim3(75), Dim3(5, 3, 5)}) {
      const Buffer<int> out = filled({4, 75});
      device().launch<rotate_in_a_loop>(Grid{.cubes = {4}, .units = units}, device().upload(rounds), out, bound);
      EXPECT_TRUE(holds(out, table(300, [&](int i) { return (i + rounds[i / 75]) % 75; }), 75))
          << static_cast<int>(bound);
    }
  }
}

TEST(Barriers, AUnitThatHasReturnedIsNotWaitedFor) {
  const auto kernel = [](Array<int> out, Index count) {
    const Array<int> tile = shared<int>(cube_dim());
    if_ (unit_pos() >= count) return_();
    out[unit_pos()] = from_next(tile, from_next(tile, I32(unit_pos()), count), count);
  };
  for (const int count : {0, 1, 17, 64, 99, 100}) {
    const Buffer<int> out = filled(100);
    device().launch(kernel, Grid{.units = {100}}, out, count);
    EXPECT_TRUE(holds(out, table(100, [&](int i) { return i < count ? (i + 2) % count : -1; }))) << count;
  }
}

TEST(Barriers, ALoopTakesNoTimeIfAllUnitsHaveReturned) {
  const auto kernel = [](Array<int> out, Index n, I64 rounds) {
    if_ (unit_pos() >= n) return_();
    for ([[maybe_unused]] U64 round : range(U64(n - 1))) {
      out[unit_pos()] += 1;
      sync_cube();
    }
    for ([[maybe_unused]] I64 round : range(rounds)) {
      out[unit_pos()] += 10;
      sync_cube();
    }
  };
  for (const int n : {0, 5}) {
    const Buffer<int> out = filled({64}, 0);
    device().launch(kernel, Grid{.units = {64}}, out, n, n == 0 ? INT64_MAX : 2);
    EXPECT_TRUE(holds(out, table(64, [&](int i) { return i < n ? n - 1 + 20 : 0; })));
  }
}

I32 from_next_unit(I32 value) {
  const Array<int> tile = shared<int>(cube_dim());
  tile[unit_pos()] = value;
  sync_cube();
  return tile[(unit_pos() + 1) % cube_dim()];
}

I32 doubled_from_next_unit(I32 value) { return call<from_next_unit>(2 * value); }

TEST(Barriers, EachCallOfAHelperHasItsOwnSharedArrays) {
  const auto kernel = [](Array<int> out) {
    const I32 moved = call<from_next_unit>(call<from_next_unit>(I32(unit_pos())));
    out[unit_pos()] = call<doubled_from_next_unit>(call<doubled_from_next_unit>(moved));
  };
  const Buffer<int> out = filled({128});
  device().launch(kernel, Grid{.units = {128}}, out);
  EXPECT_TRUE(holds(out, table(128, [](int i) { return (i + 4) % 128 * 4; })));
}

TEST(Barriers, UnitsMayReturnInDifferentRoundsOfALoop) {
  const auto kernel = [](Array<int> out) {
    I32 seen = 0;
    while_ (Bool(true)) {
      seen += cube::sum(I32(1));
      out[unit_pos()] = seen;
      if_ (seen > I32(unit_pos() * 7 % 90) * 3) return_();
    }
  };
  std::vector<int> want(90, 0);
  for (int seen = 0, left = 90; left > 0;) {
    seen += left;
    for (int unit = 0; unit < 90; ++unit) {
      if (want[unit] == 0 && seen > unit * 7 % 90 * 3) want[unit] = seen, --left;
    }
  }
  const Buffer<int> out = filled(90);
  device().launch(kernel, Grid{.units = {90}}, out);
  EXPECT_TRUE(holds(out, want));
}

TEST(Barriers, EachCubeMayTakeItsOwnSideOfABranchThatHoldsOne) {
  const auto kernel = [](Array<int> out) {
    const Array<int> tile = shared<int>(cube_dim());
    I32 value(unit_pos());
    switch_ (absolute_pos() / cube_dim() % 3) {
      case_ (0) value = from_next(tile, value, cube_dim());
      case_ (1) {
        if_ (cube::any(unit_pos() * cube_pos() == 160))
          value = cube::max(value);
        else
          value = -from_next(tile, value, 2);
      }
    }
    out[absolute_pos()] = value;
  };
  const Buffer<int> out = filled({6, 50});
  device().launch(kernel, Grid{.cubes = {6}, .units = {50}}, out);
  EXPECT_TRUE(
      holds(out,
            table(300,
                  [](int i) {
                    const int cube = i / 50, unit = i % 50;
                    return cube % 3 == 0 ? (unit + 1) % 50 : cube == 4 ? 49 : cube == 1 ? -((unit + 1) % 2) : unit;
                  }),
            50));
}

TEST(Barriers, TheyOrderGlobalMemoryAndKeepWhatWasLoadedBefore) {
  const auto kernel = [](Array<int> x) {
    const Index own = absolute_pos(), mirrored = (cube_pos() + 1) * cube_dim() - 1 - unit_pos();
    const I32 first = x[mirrored];
    sync_cube();
    x[own] = first * 2;
    sync_cube();
    const I32 second = x[mirrored];
    sync_cube();
    x[own] = first * 1000 + second;
  };
  const Buffer<int> x = device().upload(table(210, [](int i) { return i; }));
  device().launch(kernel, Grid{.cubes = {3}, .units = {70}}, x);
  EXPECT_TRUE(holds(x, table(210, [](int i) { return (i / 70 * 70 + 69 - i % 70) * 1000 + 2 * i; })));
}

TEST(Barriers, ATreeOfThemSumsAFullCube) {
  const auto kernel = [](Array<const int> x, Array<int> sums) {
    const Array<int> partial = shared<int>(cube_dim());
    partial[unit_pos()] = x[absolute_pos()];
    Index half = cube_dim() / 2;
    while_ (half > 0) {
      sync_cube();
      if_ (unit_pos() < half) partial[unit_pos()] += partial[unit_pos() + half];
      half /= 2;
    }
    if_ (unit_pos() == 0) sums[cube_pos()] = partial[0];
  };
  const std::int64_t units = device().properties().max_units_per_cube >= 1024 ? 1024 : 128;
  const std::vector<int> x = scattered(2 * units);
  const Buffer<int> sums = filled(2);
  device().launch(kernel, Grid{.cubes = {2}, .units = {units}}, device().upload(x), sums);
  EXPECT_TRUE(
      holds(sums, {std::accumulate(x.begin(), x.begin() + units, 0), std::accumulate(x.begin() + units, x.end(), 0)}));
}

TEST(Barriers, SharedArraysThatLiveAtDifferentTimesKeepTheirValues) {
  const auto kernel = [](Array<int> out) {
    const Array<int> kept = shared<int>(cube_dim());
    kept[unit_pos()] = I32(unit_pos()) * 1000;
    I32 value(unit_pos());
    for (int i = 0; i < 3; ++i) value = from_next(shared<int>(cube_dim()), value, cube_dim());
    out[unit_pos()] = value + kept[cube_dim() - 1 - unit_pos()];
  };
  const Buffer<int> out = filled(80);
  device().launch(kernel, Grid{.units = {80}}, out);
  EXPECT_TRUE(holds(out, table(80, [](int i) { return (i + 3) % 80 + (79 - i) * 1000; })));
}

template <class T>
void across_the_cube(Array<const int> x, Array<T> out, Index leaving) {
  const Index i = cube_pos() * cube_dim() + unit_pos();
  if_ (unit_pos() % 4 == leaving) return_();
  const Var<T> v(x[i]), factor(select(unit_pos() % 23 == 5, I32(-2), 1));
  write_row<T>(out, i,
               {cube::sum(v), cube::min(v), cube::max(v), cube::inclusive_sum(v), cube::exclusive_sum(v),
                cube::product(factor), cube::inclusive_product(factor), cube::exclusive_product(factor),
                Var<T>(cube::all(v > -50)), Var<T>(cube::any(v > 48))});
}

template <class T>
void expect_cube_reductions_and_scans(Dim3 shape) {
  const int units = static_cast<int>(shape.product());
  const std::vector<int> x = scattered(3 * units);
  for (const int leaving : {-1, 0}) {
    std::vector<int> want;
    for (int i = 0; i < 3 * units; ++i) {
      const auto factor = [&](int at) { return at % units % 23 == 5 ? -2 : 1; };
      int sum = 0, low = x[i], high = x[i], before = 0, product = 1, product_before = 1;
      for (int other = i - i % units; other < i - i % units + units; ++other) {
        if (other % units % 4 == leaving) continue;
        if (other == i) before = sum, product_before = product;
        sum += x[other];
        product *= factor(other);
        low = std::min(low, x[other]);
        high = std::max(high, x[other]);
      }
      append(want, i % units % 4 == leaving
                       ? std::vector(10, 99)
                       : std::vector{sum, low, high, before + x[i], before, product, product_before * factor(i),
                                     product_before, low > -50 ? 1 : 0, high > 48 ? 1 : 0});
    }
    const Buffer<T> out = filled<T>(want.size(), 99);
    device().launch<across_the_cube<T>>(Grid{.cubes = {3}, .units = shape}, device().upload(x), out, leaving);
    EXPECT_TRUE(holds(out, want, 10)) << " of " << units << " units of " << detail::elem_of<T>();
  }
}

TEST(Barriers, OneValueIsSummedOverTheFirstFewUnitsOfAPlane) {
  const auto kernel = [](Array<const int> x, Array<int> out) {
    for (int few = 1; few <= 3; ++few) {
      if_ (unit_pos_plane() < few) out[3 * unit_pos() + few - 1] = plane::sum(I32(x[0]));
    }
  };
  const Buffer<int> out = filled(9, 0);
  device().launch(kernel, Grid{.units = {3}}, device().upload(std::vector{7}), out);
  const auto sum = [](int i) {
    const int few = i % 3 + 1, in_plane = i / 3 % plane_width(), first = i / 3 - in_plane;
    return in_plane < few ? 7 * std::min({few, plane_width(), 3 - first}) : 0;
  };
  EXPECT_TRUE(holds(out, table(9, sum)));
}

TEST(Barriers, CubeReductionsAndScansCountTheUnitsThatHaveNotReturned) {
  for (const Dim3 shape : {Dim3(1), Dim3(100), Dim3(16, 8), Dim3(3, 5, 7)})
    expect_cube_reductions_and_scans<int>(shape);
  expect_cube_reductions_and_scans<float>(100);
  expect_cube_reductions_and_scans<std::int64_t>(70);
}

}  // namespace
}  // namespace cubelet::suite
