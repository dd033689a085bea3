// Which bounds checks, guards and clamps the passes remove, and which launches and cubes may go without them.
#include <gtest/gtest.h>

#include <cubelet/cubelet.hpp>

#include "ir/info_layout.hpp"
#include "ir/print.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/launch_test.hpp"
#include "passes/structure.hpp"
#include "traced.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using In = const Array<const int>&;
using Out = const Array<int>&;

/// Whether a launch of `cubes` cubes, or one `cube` of it, over arrays of these sizes may go without checks.
bool passes_test(const Assumed& assumed, int cubes, int x_size, int y_size, int cube = 0) {
  const Kernel& test = assumed.test;
  std::vector<ir::Bits> values(test.insts.size());
  for (const ir::Value value : test.regions[Kernel::body]) {
    const ir::Inst& inst = test[value];
    const auto operand = [&](std::size_t i) { return i < inst.operands.size() ? values[inst.operands[i]] : 0; };
    values[value] = inst.op == Op::constant   ? inst.immediate
                    : inst.op == Op::length   ? (inst.immediate == 0 ? x_size : y_size)
                    : inst.op == Op::cube_pos ? (inst.immediate == 0 ? cube : 0)
                    : inst.op == Op::cube_count
                        ? (inst.immediate == 0 ? cubes : 1)
                        : ir::info(inst.op).fold(inst.type.elem, test.type_of(inst.operands[0]).elem, operand(0),
                                                 operand(1), operand(2));
  }
  return values[assumed.holds] != 0;
}

TEST(Passes, AGuardedAccessNeedsOnlyTheSizesCompared) {
  const auto assumed = assume_checks(optimised([](const Array<const int>& x, const Array<int>& y) {
                                       Index i = absolute_pos();
                                       if_ (i < x.size()) y[i + 1] = x[i];
                                     }),
                                     Extent::launch);
  ASSERT_TRUE(assumed.has_value());
  EXPECT_EQ(count(assumed->kernel, Op::in_range), 0) << ir::print(assumed->kernel);
  EXPECT_TRUE(passes_test(*assumed, 2, 100, 101));
  EXPECT_FALSE(passes_test(*assumed, 2, 100, 100));
  EXPECT_TRUE(passes_test(*assumed, 1, 100, 65));
  EXPECT_FALSE(passes_test(*assumed, 1, 100, 64));
}

TEST(Passes, AnAndThatReadsMemoryStillProvesItsFirstHalf) {
  const Kernel kernel = optimised([](const Array<const int>& x, const Array<int>& y) {
    Array<int> tile = shared<int>(64);
    Index i = unit_pos();
    tile[i] = x[0];
    sync_cube();
    if_ (i < 63 && tile[i] > 0) y[0] = tile[i + 1];
  });
  EXPECT_EQ(count(kernel, Op::in_range), 2) << ir::print(kernel);
}

TEST(Passes, UnsignedPositionsAreFusedAndLoseTheirChecks) {
  const Kernel kernel = convert_last(optimised([](const Array<const int>& x, const Array<int>& y) {
    U32 i = U32(cube_pos_x()) * U32(cube_dim_x()) + U32(unit_pos_x());
    if_ (i > 0 && i < U32(x.size())) y[Index(i)] = x[Index(i - 1)];
  }));
  EXPECT_TRUE(fuse_cubes(kernel)) << ir::print(kernel);
  const auto assumed = assume_checks(kernel, Extent::launch);
  ASSERT_TRUE(assumed);
  EXPECT_EQ(count(assumed->kernel, Op::in_range), 0) << ir::print(assumed->kernel);
  EXPECT_TRUE(passes_test(*assumed, 2, 100, 100));
  EXPECT_FALSE(passes_test(*assumed, 2, 100, 99));
}

TEST(Passes, AGuardOnACounterIsAssumedOnlyIfThatIsASmallOffset) {
  const auto branches = [](Traced kernel) {
    const std::optional<Assumed> assumed = assume_checks(optimised(kernel), Extent::cube);
    return assumed ? count(assumed->kernel, Op::if_) : -1;
  };
  EXPECT_EQ(0, branches([](const Array<const int>& x, const Array<int>& y) {
              for (Index k : range(y.size() % 5)) {
                if_ (absolute_pos() + k < x.size()) y[absolute_pos()] += x[absolute_pos() + k];
              }
            }));
  EXPECT_EQ(1, branches([](const Array<const int>& x, const Array<int>& y) {
              for (Index k : range(cube_pos_x() * x.size(), y.size())) {
                if_ (unit_pos() * x.size() + k < x.size()) y[unit_pos()] += x[k];
              }
            }));
}

TEST(Passes, ASubscriptThatWasLoadedKeepsItsCheckAndCostsTheOthersNothing) {
  const auto assumed = assume_checks(
      optimised([](const Array<const int>& x, const Array<int>& y) { y[absolute_pos()] = x[x[absolute_pos()]]; }),
      Extent::launch);
  ASSERT_TRUE(assumed.has_value());
  EXPECT_EQ(count(assumed->kernel, Op::in_range), 1) << ir::print(assumed->kernel);
  EXPECT_TRUE(passes_test(*assumed, 1, 64, 64));
}

TEST(Passes, ASubscriptThatFollowsFromTheUnitAloneIsCheckedOnlyIfSomeUnitFails) {
  const Kernel kernel = optimised([](const Array<const int>& /*x*/, const Array<int>& /*y*/) {
    const Array<int> fits = shared<int>(128), too_short = shared<int>(127);
    const Index to = 2 * unit_pos() - (unit_pos() & 7) + 8;
    fits[to] = 1;
    too_short[to] = 1;
    if_ (unit_pos() % 8 != 7) too_short[to] = 2;
    sync_cube();
    fits[unit_pos()] += too_short[unit_pos()];
    print("{}", fits[0]);
  });
  int checked_stores = 0;
  walk(kernel, [&](ir::Value value) {
    checked_stores += kernel[value].op == Op::store && !kernel.constant(kernel[value].operands[1]) ? 1 : 0;
  });
  EXPECT_EQ(count(kernel, Op::store), 4);
  EXPECT_EQ(checked_stores, 1) << ir::print(kernel);
}

/// Whether units 512 to 575 of 1024 run the interior, with `x` of `x_size` and `y` of 1024.
bool runs_interior(Traced kernel, int x_size) {
  const std::optional<Assumed> assumed = assume_checks(optimised(kernel), Extent::cube);
  return assumed && passes_test(*assumed, 16, x_size, 1024, 8);
}

TEST(Passes, TheMiddleOfTheDataRunsTheInteriorHoweverItsEdgesAreSpelt) {
  const Traced kernels[] = {
      [](const Array<const int>& x, const Array<int>& y) {
        if_ (absolute_pos() >= y.size()) return_();
        for (Index k : range(min(absolute_pos() + 1, x.size()))) y[absolute_pos()] += x[k];
      },
      [](const Array<const int>& x, const Array<int>& y) {
        Index left = y.size() - absolute_pos();
        if_ (left > x.size()) left = x.size();
        for (Index k : range(left)) y[absolute_pos()] += x[k];
      },
      [](const Array<const int>& x, const Array<int>& y) {
        if_ (absolute_pos() >= y.size()) return_();
        if_ (absolute_pos() < x.size() / 2) y[absolute_pos()] = x[0];
        y[absolute_pos()] += I32(min(absolute_pos(), x.size()));
      },
      [](const Array<const int>& x, const Array<int>& y) {
        y[absolute_pos()] = x[U32(absolute_pos()) * 12345679U & 7] + x[U32(absolute_pos()) * 2654435761U % 8];
      },
      [](const Array<const int>& /*x*/, const Array<int>& y) {
        const Index row = cube_pos() + unit_pos_x() / 32 + 1;
        y[absolute_pos()] = y[select(row < 1000, row, 1998 - row)];
      },
      [](const Array<const int>& /*x*/, const Array<int>& y) {
        Index i = absolute_pos();
        for (Index k : range(y.size() - i)) y[i] += y[i + k];
        for (Index k : range(i + 1)) y[i] += y[i - k] + y[floor_mod(k, y.size())];
      },
      [](const Array<const int>& /*x*/, const Array<int>& y) {
        const auto ring = TensorViewBuilder<int>(y, {y.size()}).with_clamp_mode(TensorClampMode::repeat()).finish();
        y[absolute_pos()] = ring(absolute_pos() - 1) + ring(cube_pos());
      },
      [](const Array<const int>& /*x*/, const Array<int>& y) {
        const Index place = clamp(Index(F32(absolute_pos()) * 0.7f), 0, y.size() - 1);
        y[absolute_pos()] = y[select(place + 1 < y.size(), place + 1, 0)];
      },
      [](const Array<const int>& x, const Array<int>& y) {
        const Index i = absolute_pos();
        for (Index frame : range(i / 7, i / 7 + 1)) y[i] += x[i - frame * 7];
      }};
  for (const Traced& kernel : kernels) EXPECT_TRUE(runs_interior(kernel, 8)) << &kernel - kernels;
}

/// Whether a launch of 256 units over arrays of these sizes goes without any check.
bool drops_checks(Traced traced_kernel, std::uint32_t x_size, std::uint32_t y_size) {
  Kernel kernel = optimised(traced_kernel);
  const std::optional<LaunchTest> test = drop_checks(kernel);
  const ir::InfoLayout layout(kernel);
  std::vector<std::uint64_t> info(layout.size() / 8 + 1);
  for (const std::uint64_t memory : {0, 1}) {
    const std::size_t offset = layout.offset_of({.op = Op::length, .type = kernel.index(), .immediate = memory});
    info[offset / 8] |= std::uint64_t{memory == 0 ? x_size : y_size} << offset % 8 * 8;
  }
  return test && !has_op(kernel, Op::in_range) && test->holds(info, {4});
}

TEST(Bounds, AGuardOnAMultipleBoundsTheRestOfItsGroup) {
  const Traced kernel = [](In x, Out y) {
    const Index first = 3 * absolute_pos();
    if_ (first < y.size()) y[first] = x[first + 2];
  };
  EXPECT_TRUE(drops_checks(kernel, 99, 99));
  EXPECT_FALSE(drops_checks(kernel, 98, 99));
  EXPECT_FALSE(drops_checks(kernel, 101, 100));
}

TEST(Bounds, AGuardOnPartOfASumBoundsTheWhole) {
  const Traced shifted = [](In x, Out y) {
    const Index i = absolute_pos();
    if_ (i + 2 < y.size()) y[i] = x[i + 3];
  };
  EXPECT_TRUE(drops_checks(shifted, 101, 100));
  EXPECT_FALSE(drops_checks(shifted, 100, 100));

  const Traced regrouped = [](In x, Out y) {
    const Index i = absolute_pos(), w = y.size();
    for (Index k : range(w)) {
      if_ (i + k < w) y[k] = x[3 * w + i + k];
    }
  };
  EXPECT_TRUE(drops_checks(regrouped, 400, 100));
  EXPECT_FALSE(drops_checks(regrouped, 399, 100));
}

TEST(Bounds, AShortLastTileNeedsNoMoreThanItsCount) {
  const Traced kernel = [](In x, Out y) {
    for (Index first : range(0, y.size(), 64)) {
      for (Index k : range(3 * min(y.size() - first, 64))) y[0] += x[3 * first + k];
    }
  };
  EXPECT_TRUE(drops_checks(kernel, 300, 100));
  EXPECT_FALSE(drops_checks(kernel, 299, 100));
}

}  // namespace
}  // namespace cubelet::passes
