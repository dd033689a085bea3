// That the CPU's passes on gangs act on their patterns.
// That they keep a kernel's meaning is tested by the random programs.
#include <gtest/gtest.h>

#include <algorithm>
#include <cubelet/cubelet.hpp>

#include "passes/cut_into_gangs.hpp"
#include "passes/lanes/find_dot_products.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"
#include "traced.hpp"

#ifdef CUBELET_HAS_CPU
#include "backends/cpu/gathers.hpp"
#endif

namespace cubelet::passes {
namespace {

using ir::Op;

constexpr int lanes = 8;

Kernel in_gangs(Traced kernel) { return clean_up(cut_into_gangs(optimised(kernel), lanes)); }

TEST(Lanes, TheLoadsOfARecordShareOneBranch) {
  const Kernel kernel = in_gangs([](In x, Out y) {
    const Index first = 3 * Index(x[absolute_pos()]);
    y[absolute_pos()] = x[first] + x[first + 1] + x[first + 2];
  });
  EXPECT_EQ(added(Op::plane_reduce, check_loads_together, kernel, lanes), 1);
  EXPECT_EQ(added(Op::load, check_loads_together, kernel, lanes), 3);
}

TEST(Lanes, AFlatPositionIsDividedOutsideTheLoopOverItsGangs) {
  const Kernel fused =
      fuse_cubes(optimised([](In x, Out y) { y[absolute_pos()] = x[absolute_pos() / x.size()]; })).value();
  const Kernel gangs = clean_up(cut_into_gangs(share_quotients(fused, lanes, true), lanes, {1024}));
  const auto divisions_of_gang = [](const Kernel& kernel) {
    int found = 0;
    walk(kernel, [&](ir::Value value) {
      if (kernel[value].op == Op::for_) found += count(kernel, Op::div, kernel[value].regions[0]);
    });
    return found;
  };
  // One is left for the gangs that span two rows.
  EXPECT_EQ(divisions_of_gang(gangs), 2);
  EXPECT_EQ(divisions_of_gang(divide_once_per_row(gangs, lanes)), 1);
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

TEST(Lanes, ALoopGetsAVersionWithOneCounterOnlyIfMostGangsShareItsBounds) {
  const Traced frames = [](In x, Out y) {
    for (Index f : range(absolute_pos() / x.size(), x.size())) y[0] += x[absolute_pos() + f];
  };
  const Traced picked = [](In x, Out y) {
    for (Index f : range(Index(x[absolute_pos()]), x.size())) y[0] += x[absolute_pos() + f];
  };
  EXPECT_EQ(added(Op::for_, agree_on_bounds, in_gangs(frames), lanes), 1);
  EXPECT_EQ(added(Op::for_, agree_on_bounds, in_gangs(picked), lanes), 0);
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

template <int Stride>
void add_if_positive(In x, Out y) {
  const Index i = absolute_pos();
  I32 value = x[i];
  if_ (value > 0) value += x[Stride * i + 1];
  y[i] = value;
}

TEST(Lanes, AShortBranchIsFlattenedUnlessItGathers) {
  EXPECT_EQ(added(Op::if_, flatten_short_branches, in_gangs(add_if_positive<1>), lanes, false), -1);
  EXPECT_EQ(added(Op::if_, flatten_short_branches, in_gangs(add_if_positive<5>), lanes, true), 0);
}

template <bool FallsBackOnOne>
void choose_twice(In x, Out y) {
  const I32 a = x[absolute_pos()], b = y[absolute_pos()];
  y[absolute_pos()] = select(a > 3, select(b > 5, a * b, FallsBackOnOne ? a : b), a);
}

TEST(Lanes, TwoSelectsMergeIfTheyFallBackOnOneValue) {
  EXPECT_EQ(added(Op::select, merge_selects, in_gangs(choose_twice<true>)), -1);
  EXPECT_EQ(added(Op::select, merge_selects, in_gangs(choose_twice<false>)), 0);
}

template <int Start>
void look_up_twice(In x, Out y) {
  I32 value = x[absolute_pos()];
  if_ (value > 0) {
    const I32 next = x[value];
    if (Start != 0) value = Start;
    if_ (next > 0) value = x[next];
  }
  y[absolute_pos()] = value;
}

TEST(Lanes, AnInnerResultSharesTheVariableThatItStartsFrom) {
  EXPECT_EQ(added(Op::var, share_variables, in_gangs(look_up_twice<0>), lanes), -1);
  EXPECT_EQ(added(Op::var, share_variables, in_gangs(look_up_twice<9>), lanes), 0);
}

template <int Extra>
void follow_links(In x, Out y) {
  I32 at = y[absolute_pos()];
  for ([[maybe_unused]] Index round : range(x.size())) {
    at = x[at];
    if_ (at < 0) break_();
    at += Extra;
  }
  y[absolute_pos()] = at;
}

TEST(Lanes, AVariableIsSetOnceIfThoseThatLeaveAndThoseThatStaySetItAlike) {
  EXPECT_EQ(added(Op::set, share_variables, in_gangs(follow_links<0>), lanes), -1);
  EXPECT_EQ(added(Op::set, share_variables, in_gangs(follow_links<1>), lanes), 0);
}

template <int Drift>
void compare_row(In x, Out y) {
  const Index i = absolute_pos(), n = y.size();
  I32 total = 0;
  for (Index c : range(x.size())) {
    for (Index j : range(n)) total += x[i * n + j + Drift * c] * I32(c);
  }
  y[i] = total;
}

TEST(Lanes, ARowIsKeptIfEachRoundReadsTheSame) {
  EXPECT_EQ(added(Op::store, keep_rows, in_gangs(compare_row<0>), lanes), 1);
  EXPECT_EQ(added(Op::store, keep_rows, in_gangs(compare_row<1>), lanes), 0);
}

TEST(Lanes, OnlyAQuotientOfAllLanesBecomesAProductOfScalars) {
  const Traced common = [](In x, Out y) { y[absolute_pos()] = I32(cube_pos() / x.size()); };
  const Traced own = [](In x, Out y) { y[absolute_pos()] = I32(unit_pos() / x.size()); };
  EXPECT_EQ(added(Op::mul_high, divide_in_scalars, in_gangs(common), lanes), 1);
  EXPECT_EQ(added(Op::mul_high, divide_in_scalars, in_gangs(own), lanes), 0);
}

template <class Counter>
void sum_from_start(In x, Out y) {
  const Index start = Index(y[absolute_pos()]);
  I32 total = 0;
  for (Index k : range(y.size())) total += x[start + Index(Var<Counter>(k))];
  y[absolute_pos()] = total;
}

TEST(Lanes, ALoopIsCheckedOnceUnlessItsSubscriptMayWrapOnTheWay) {
  EXPECT_EQ(added(Op::for_, check_loops_once, in_gangs(sum_from_start<unsigned>), lanes), 1);
  EXPECT_EQ(added(Op::for_, check_loops_once, in_gangs(sum_from_start<std::uint8_t>), lanes), 0);
}

template <int Period>
void store_in_first(In x, Out y) {
  const I32 value = x[absolute_pos()];
  if_ (unit_pos() % Period == 0) y[absolute_pos()] = value;
}

TEST(Lanes, ABranchIsScalarIfOnlyOneLaneCanTakeIt) {
  EXPECT_EQ(added(Op::plane_broadcast, single_out_lanes, in_gangs(store_in_first<16>), lanes), 1);
  EXPECT_EQ(added(Op::plane_broadcast, single_out_lanes, in_gangs(store_in_first<4>), lanes), 0);
}

TEST(Lanes, WhatARowLoadsLeavesTheLoopOverItsGangsWithItsGuard) {
  const Kernel gangs = in_gangs([](In x, Out y) {
    if_ (cube_pos_x() >= x.size()) return_();
    y[absolute_pos_x()] = x[cube_pos_x()];
  });
  const auto loads_in_loop = [](const Kernel& kernel) {
    return count(kernel, Op::load, std::ranges::find(kernel.insts, Op::for_, &ir::Inst::op)->regions[0]);
  };
  EXPECT_EQ(loads_in_loop(gangs), 1);
  EXPECT_EQ(loads_in_loop(hoist_guards(gangs, lanes)), 0);
}

TEST(Lanes, OnlyAGuardWithAnOffsetFromMemoryGetsASideForWholeGangs) {
  const Kernel shifted = in_gangs([](In x, Out y) {
    const Index i = absolute_pos() + Index(x[0]);
    if_ (i >= 0 && i < 99) y[absolute_pos()] = 1;
  });
  EXPECT_EQ(added(Op::store, branch_on_whole_gangs, shifted, lanes), 1);
  const Kernel picked = in_gangs([](In x, Out y) {
    if_ (x[absolute_pos()] < 99) y[absolute_pos()] = 1;
  });
  EXPECT_EQ(added(Op::store, branch_on_whole_gangs, picked, lanes), 0);
}

TEST(Lanes, TheFieldsOfAScatteredRecordShareOneTestAndOneMove) {
  const Kernel kernel = in_gangs([](In x, Out y) {
    const Index record(x[absolute_pos()]);
    y[2 * record] = 1;
    y[2 * record + 1] = 2;
  });
  const auto stores_pair = [](const Kernel& gangs) {
    const Kernel merged = merge_neighbours(gangs, lanes, false);
    return contains(
        merged, [&](const ir::Inst& inst) { return inst.op == Op::store && merged.accessed_type(inst).width == 2; });
  };
  EXPECT_FALSE(stores_pair(kernel));
  EXPECT_TRUE(stores_pair(check_stores_together(kernel, lanes)));
}

TEST(Lanes, TheEndsOfAGangSettleTheChecksOfItsStore) {
  const Kernel kernel = in_gangs([](In x, Out y) { y[Index(x[0]) + absolute_pos()] = 1; });
  const Kernel branched = branch_on_checks(kernel, lanes);
  EXPECT_TRUE(contains(branched, [&](const ir::Inst& inst) {
    return inst.op == Op::store && branched.constant(inst.operands[1]) == 1;
  }));
}

template <bool Counts>
void find_own_position(In x, Out y) {
  I32 found = 0;
  for (Index k : range(x.size())) {
    if_ (x[k] == I32(absolute_pos())) {
      found += I32(k);
      break_();
    }
    if (Counts) y[absolute_pos()] += x[k];
  }
  y[absolute_pos()] += found;
}

TEST(Lanes, UnitsSearchAloneIfAFindEndsThemToo) {
  const Kernel gangs = in_gangs([](In x, Out y) {
    for (Index k : range(x.size())) {
      if_ (x[k] == I32(absolute_pos())) return_();
    }
    y[absolute_pos()] = 1;
  });
  EXPECT_GT(added(Op::plane_ballot, search_along_rounds, gangs, lanes, false), 0);
}

TEST(Lanes, UnitsSearchAloneOnlyIfTheirRoundsChangeNothing) {
  EXPECT_GT(added(Op::plane_ballot, search_along_rounds, in_gangs(find_own_position<false>), lanes, false), 0);
  EXPECT_EQ(added(Op::plane_ballot, search_along_rounds, in_gangs(find_own_position<true>), lanes, false), 0);
}

template <bool IsCommon>
void guard_twice(In x, Out y) {
  const Bool is_inside = (IsCommon ? cube_pos() : absolute_pos()) < x.size();
  for (int k = 0; k < 2; ++k) {
    if_ (is_inside) y[2 * absolute_pos() + k] = k;
  }
}

TEST(Lanes, BranchesOnOneConditionAreJoinedIfAllLanesAgree) {
  EXPECT_EQ(added(Op::if_, join_branches, in_gangs(guard_twice<true>), lanes), -1);
  EXPECT_EQ(added(Op::if_, join_branches, in_gangs(guard_twice<false>), lanes), 0);
}

TEST(Lanes, EachChoiceIsLoadedIfAllAreRuns) {
  const Traced near = [](In x, Out y) {
    const Index i = absolute_pos();
    y[i] = x[i + select(y[i] > 0, y.size(), Index(-1))];
  };
  const Traced anywhere = [](In x, Out y) {
    const Index i = absolute_pos();
    y[i] = x[i + select(y[i] > 0, Index(y[i]), Index(-1))];
  };
  EXPECT_EQ(added(Op::load, load_each_choice, in_gangs(near), lanes), 1);
  EXPECT_EQ(added(Op::load, load_each_choice, in_gangs(anywhere), lanes), 0);
}

template <int Turn>
void multiply_bytes(In x, Out y) {
  const I32 a = x[absolute_pos()], b = y[absolute_pos()];
  I32 sum = 7;
  for (int i = 0; i < 4; ++i) sum += (a >> 8 * i & 255) * I32(Var<std::int8_t>(b >> (i + Turn) % 4 * 8));
  y[absolute_pos()] = sum;
}

TEST(Lanes, BytesMakeADotProductIfTheyLieAlike) {
  EXPECT_EQ(added(Op::packed_dot, find_dot_products, in_gangs(multiply_bytes<0>), lanes), 1);
  EXPECT_EQ(added(Op::packed_dot, find_dot_products, in_gangs(multiply_bytes<1>), lanes), 0);
}

#ifdef CUBELET_HAS_CPU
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
    return cpu::scatters_from_few_lanes(gangs, Uniformity::across_lanes(gangs, lanes));
  };
  EXPECT_TRUE(is_scalar(in_gangs(scatter_row<true>)));
  EXPECT_FALSE(is_scalar(in_gangs(scatter_row<false>)));
}

TEST(Lanes, ASearchInARaggedLoopIsLeftToScalarCode) {
  const Kernel kernel = in_gangs([](In x, Out y) {
    I32 place = 0;
    for (I32 k : range(x[absolute_pos()])) {
      while_ (x[place] < k) ++place;
    }
    y[absolute_pos()] = place;
  });
  EXPECT_TRUE(cpu::is_bound_by_gathers(kernel, Uniformity::across_lanes(kernel, lanes), false));
}
#endif

}  // namespace
}  // namespace cubelet::passes
