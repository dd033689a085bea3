// That the CPU's passes act on their patterns. That they keep a kernel's meaning is tested by the random programs.
#include "passes/lanes/lanes.hpp"

#include <gtest/gtest.h>

#include <cubelet/cubelet.hpp>

#include "ir/info_layout.hpp"
#include "passes/cut_into_gangs.hpp"
#include "passes/launch_test.hpp"
#include "passes/structure.hpp"
#include "traced.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using In = const Array<const int>&;
using Out = const Array<int>&;

constexpr int lanes = 8;

Kernel in_gangs(Traced kernel) { return clean_up(cut_into_gangs(optimised(kernel), lanes)); }

/// How many more of `op` there are after `pass`.
template <class Pass, class... Arguments>
int added(Op op, Pass pass, const Kernel& kernel, Arguments... arguments) {
  return count(pass(kernel, arguments...), op) - count(kernel, op);
}

TEST(Lanes, TheLoadsOfARecordShareOneBranch) {
  const Kernel kernel = in_gangs([](In x, Out y) {
    const Index first = 3 * Index(x[absolute_pos()]);
    y[absolute_pos()] = x[first] + x[first + 1] + x[first + 2];
  });
  EXPECT_EQ(added(Op::plane_reduce, check_loads_together, kernel, lanes), 1);
  EXPECT_EQ(added(Op::load, check_loads_together, kernel, lanes), 3);
}

template <int Radius>
void sum_window(In x, Out y) {
  const Index i = absolute_pos();
  for (Index k : range(max(i - Radius, 0), min(i + Radius + 1, x.size()))) y[i] += x[k];
}

TEST(Lanes, OnlyAShortWindowIsGoneThroughWhole) {
  EXPECT_EQ(count(mask_short_windows(optimised(sum_window<1>)), Op::for_), 0);
  EXPECT_EQ(added(Op::if_, mask_short_windows, optimised(sum_window<8>)), 0);
}

template <int Stride>
void sum_rest(In x, Out y) {
  I32 total = 0;
  for (Index j : range(absolute_pos() + 1, y.size())) total += x[Stride * j];
  y[absolute_pos()] = total;
}

TEST(Lanes, ARaggedStartIsAlignedUnlessItsLoadsAreOneRun) {
  EXPECT_EQ(added(Op::for_, align_rounds, in_gangs(sum_rest<3>), lanes), 1);
  EXPECT_EQ(added(Op::for_, align_rounds, in_gangs(sum_rest<1>), lanes), 0);
}

template <bool IsChain>
void sum_block(In x, Out y) {
  std::vector<I32> sums(8);
  for (Index k : range(x.size() / 8)) {
    for (int c = 0; c < 8; ++c) sums[c] += x[8 * k + c] * (IsChain ? sums[(c + 1) % 8] : I32(absolute_pos()));
  }
  for (int c = 0; c < 8; ++c) y[8 * absolute_pos() + c] = sums[c];
}

TEST(Lanes, ALoopIsSplitIfItsSumsAreTooManyAndNeedNothingOfEachOther) {
  EXPECT_EQ(added(Op::for_, split_crowded_loops, in_gangs(sum_block<false>), lanes, 16), 1);
  EXPECT_EQ(added(Op::for_, split_crowded_loops, in_gangs(sum_block<false>), lanes, 32), 0);
  EXPECT_EQ(added(Op::for_, split_crowded_loops, in_gangs(sum_block<true>), lanes, 16), 0);
}

TEST(Lanes, AColumnMeetsNoClampInsideItsRow) {
  const std::optional<Kernel> fused = fuse_cubes(optimised([](In x, Out y) {
    const Index i = absolute_pos_x();
    y[i] = x[max((i & 255) - 1, 0)];
  }));
  ASSERT_TRUE(fused.has_value());
  EXPECT_EQ(added(Op::load, share_quotients, *fused, lanes, true), 1);
  EXPECT_EQ(added(Op::max, share_quotients, *fused, lanes, true), 0);
}

TEST(Lanes, ASkippedRoundBecomesABranchOnItsCommonTermAroundAMask) {
  const Traced skips = [](In x, Out y) {
    for (Index k : range(x.size())) {
      if_ ((k % 3 == 0) | (absolute_pos() < k)) continue_();
      y[absolute_pos()] += x[k];
    }
  };
  const Kernel nested = nest_tails(lower(traced(skips)), Op::continue_);
  EXPECT_EQ(count(nested, Op::continue_), 0);
  EXPECT_EQ(added(Op::if_, branch_on_common_terms, clean_up(cut_into_gangs(nested, lanes)), lanes), 1);
}

template <bool IsPicked>
void scatter_row(In x, Out y) {
  const Index i = absolute_pos();
  if (IsPicked) {
    if_ (x[i] == 0) return_();
  }
  for (Index k : range(Index(x[i]), Index(x[i + 1]))) atomic::add(y[x[k]], 1);
}

TEST(Lanes, ScatteredAtomicsAreScalarOnlyIfTheDataPicksTheirUnits) {
  const auto is_scalar = [](const Kernel& gangs) {
    return scatters_from_few_lanes(gangs, Uniformity::across_lanes(gangs, lanes));
  };
  EXPECT_TRUE(is_scalar(in_gangs(scatter_row<true>)));
  EXPECT_FALSE(is_scalar(in_gangs(scatter_row<false>)));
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

}  // namespace
}  // namespace cubelet::passes
