// What the passes must achieve. That they keep a kernel's meaning is tested by the random programs.
#include "passes/passes.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cubelet/cubelet.hpp>

#include "ir/print.hpp"
#include "passes/cut_into_gangs.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"
#include "passes/tallies.hpp"
#include "traced.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;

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

TEST(Passes, OnlyAGridStrideLoopWhoseRoundsAreFreeIsChunked) {
  const auto barriers = [](Traced kernel) { return count(chunk_grid_strides(traced(kernel, 256)), Op::sync_cube); };
  EXPECT_EQ(1, barriers([](const Array<const int>& x, const Array<int>& y) {
              for (Index i : range(absolute_pos(), y.size(), cube_count() * cube_dim())) y[i] += x[2 * i];
            }));
  EXPECT_EQ(0, barriers([](const Array<const int>& x, const Array<int>& y) {
              for (Index i : range(absolute_pos(), y.size(), cube_count() * cube_dim())) y[i] += x[unit_pos()];
            }));
  EXPECT_EQ(0, barriers([](const Array<const int>& x, const Array<int>& y) {
              for (Index i : range(absolute_pos(), y.size(), cube_count() * cube_dim())) y[i + 1] = y[i] + x[i];
            }));
}

TEST(Passes, AWhileThatStridesOverTheGridIsChunkedToo) {
  const Traced kernel = [](const Array<const int>& x, const Array<int>& y) {
    Index i = absolute_pos();
    while_ (i < y.size()) {
      y[i] = x[i];
      i += cube_count() * cube_dim();
    }
  };
  EXPECT_EQ(count(chunk_grid_strides(traced(kernel, 128)), Op::sync_cube), 1);
}

TEST(Passes, LanesLieAlongARowOnlyIfItsRoundsNeedNoOrder) {
  const auto is_laid = [](Traced kernel) {
    const Kernel gangs = clean_up(cut_into_gangs(optimised(kernel), 8, 0));
    return count(lay_lanes_along_rows(gangs, 8, 64, false), Op::plane_broadcast) > 0;
  };
  EXPECT_TRUE(is_laid([](const Array<const int>& x, const Array<int>& y) {
    I32 sum = 0;
    for (Index k : range(y.size())) sum += x[absolute_pos() * y.size() + k];
    y[absolute_pos()] = sum;
  }));
  EXPECT_FALSE(is_laid([](const Array<const int>& x, const Array<int>& y) {
    F32 sum = 0;
    for (Index k : range(y.size())) sum += F32(x[absolute_pos() * y.size() + k]);
    y[absolute_pos()] = I32(sum);
  }));
  EXPECT_FALSE(is_laid([](const Array<const int>& x, const Array<int>& y) {
    for (Index k : range(x.size())) y[absolute_pos() * x.size() + k + 1] = y[absolute_pos() * x.size() + k];
  }));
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

TEST(Passes, RoundsThatLoadTheSameElementsInAnInnerLoopShareThem) {
  const Kernel kernel = optimised([](const Array<const int>& x, const Array<int>& y) {
    for (Index j : range(8)) {
      I32 sum = 0;
      for (Index k : range(y.size())) sum += x[k * 64 + absolute_pos()] * x[j + k];
      y[j * 64 + absolute_pos()] = sum;
    }
  });
  const Kernel jammed = jam_rounds(kernel);
  EXPECT_EQ(count(jammed, Op::load), 1 + 4) << ir::print(jammed);
  EXPECT_EQ(count(jammed, Op::store), 4);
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

TEST(Passes, ALoopDownAColumnIsSweptAndOneAlongARowIsNot) {
  const auto barriers = [](Traced kernel) { return count(sweep_loops(optimised(kernel, 256), false), Op::sync_cube); };
  EXPECT_EQ(1, barriers([](const Array<const int>& x, const Array<int>& y) {
              for (Index row : range(x.size() / y.size())) y[absolute_pos()] += x[row * y.size() + absolute_pos()];
            }));
  EXPECT_EQ(0, barriers([](const Array<const int>& x, const Array<int>& y) {
              for (Index k : range(x.size() / y.size())) y[absolute_pos()] += x[absolute_pos() + k];
            }));
}

TEST(Passes, ASweptLoopUnderAGuardIsOnlyEnteredIfSomeUnitComes) {
  const std::optional<Kernel> fused = fuse_cubes(optimised([](const Array<const int>& x, const Array<int>& y) {
    if_ (absolute_pos() < y.size()) {
      for (Index row : range(x.size())) y[absolute_pos()] += x[row * y.size() + absolute_pos()];
    }
  }));
  if (!fused) FAIL();
  const Kernel swept = sweep_loops(*fused, true);
  const std::vector<bool> has_barrier = find_holders(swept, is_barrier);
  std::vector<Op> outermost;
  for (const ir::Value value : swept.regions[Kernel::body]) {
    if (has_barrier[value]) outermost.push_back(swept[value].op);
  }
  EXPECT_EQ(outermost, std::vector { Op::if_ }) << ir::print(swept);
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

TEST(Passes, CubesAreFusedUnlessAUnitCouldTell) {
  EXPECT_TRUE(fuse_cubes(optimised([](const Array<const int>& x, const Array<int>& y) {
    y[cube_pos_x() * 64 + unit_pos_x()] = x[2 * absolute_pos()];
  })));
  EXPECT_FALSE(fuse_cubes(
      optimised([](const Array<const int>& x, const Array<int>& y) { y[absolute_pos()] = x[unit_pos_x()]; })));
}

TEST(Passes, RowsThatLoadTheSameElementsInALoopShareThem) {
  const std::optional<Kernel> jammed = jam_rows(optimised(
      [](const Array<const int>& x, const Array<int>& y) {
        I32 sum = 0;
        for (Index k : range(y.size())) sum += x[absolute_pos_y() + k] * x[k * 64 + absolute_pos_x()];
        y[absolute_pos()] = sum;
      },
      {32, 8}));
  if (!jammed) FAIL();
  EXPECT_EQ(jammed->settings.cube_dim.y, 2);
  EXPECT_EQ(count(*jammed, Op::load), 4 + 1) << ir::print(*jammed);
  EXPECT_EQ(count(*jammed, Op::store), 4) << ir::print(*jammed);
}

TEST(Passes, AnElementThatALoopUpdatesIsStoredAfterItUnlessTheLoopMayReadItOtherwise) {
  const auto stores_in_loop = [](Traced traced) {
    const Kernel kernel = optimised(traced);
    const ir::Value loop =
        *std::ranges::find(kernel.regions[Kernel::body], Op::for_, [&](ir::Value v) { return kernel[v].op; });
    return count(kernel, Op::store, kernel[loop].regions[0]);
  };
  EXPECT_EQ(0, stores_in_loop([](const Array<const int>& x, const Array<int>& y) {
              for (Index k : range(x.size())) y[absolute_pos()] += x[k];
            }));
  EXPECT_EQ(1, stores_in_loop([](const Array<const int>& x, const Array<int>& y) {
              for (Index k : range(x.size())) y[absolute_pos()] += y[k];
            }));
}

TEST(Passes, ABufferIsATallyOnlyIfNoUnitSeesIt) {
  const auto is_tally = [](Traced kernel) { return !find_tallies(optimised(kernel)).empty(); };
  EXPECT_TRUE(is_tally([](const Array<const int>& x, const Array<int>& y) { atomic::add(y[x[absolute_pos()]], 1); }));
  EXPECT_FALSE(
      is_tally([](const Array<const int>& x, const Array<int>& y) { atomic::add(y[x[atomic::add(y[0], 1)]], 1); }));
  EXPECT_FALSE(is_tally([](const Array<const int>& x, const Array<int>& y) { atomic::add(y[x[y[0]]], 1); }));
  EXPECT_FALSE(is_tally([](const Array<const int>& x, const Array<int>& y) {
    atomic::add(y[x[absolute_pos()]], 1);
    atomic::max(y[0], 1);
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

TEST(Passes, ALoopKeepsOnlyWhatDependsOnIt) {
  const Kernel kernel = optimised([](const Array<const int>& x, const Array<int>& y) {
    for (Index i : range(y.size())) y[i] = x[0] * x[1] + x[0];
  });
  for (const ir::Value value : kernel.regions[Kernel::body]) {
    if (kernel[value].op != Op::for_) continue;
    EXPECT_EQ(count_insts(kernel, kernel[value].regions[0]), 1U) << ir::print(kernel);
  }
  EXPECT_EQ(count(kernel, Op::for_), 1);
  EXPECT_EQ(count(kernel, Op::load), 2);
}

TEST(Passes, ALocalArrayInAShortLoopBecomesValues) {
  const Kernel kernel = optimised([](const Array<const int>& x, const Array<int>& y) {
    Array<int> held = local<int>(8);
    for (Index i : range(8)) held[i] = x[i];
    for (Index i : range(8)) y[i] = held[7 - i];
  });
  EXPECT_EQ(memories_used(kernel, Kernel::body), (std::vector<std::uint32_t>{0, 1})) << ir::print(kernel);
}

I32 scaled(const Array<const int>& x, const I32& factor) { return x[absolute_pos()] * factor; }

TEST(Passes, ACalledHelperStaysOneFunction) {
  const Kernel kernel = optimised(
      [](const Array<const int>& x, const Array<int>& y) { y[0] = call<scaled>(x, 2) + call<scaled>(x, y[1]); });
  EXPECT_EQ(kernel.functions.size(), 1U);
  EXPECT_EQ(count(kernel, Op::call), 2);
}

TEST(Passes, AGuardOnTheUnitShortensTheLoopOverGangs) {
  const Kernel kernel = clean_up(cut_into_gangs(optimised([](const Array<const int>&, const Array<int>& y) {
                                                  sync_cube();
                                                  if_ (unit_pos() < 32) y[unit_pos()] = 1;
                                                }),
                                                8));
  ASSERT_EQ(count(kernel, Op::for_), 1) << ir::print(kernel);
  EXPECT_EQ(count(kernel, Op::if_), 0) << ir::print(kernel);
  walk(kernel, [&](ir::Value value) {
    if (kernel[value].op != Op::for_) return;
    EXPECT_EQ(known_rounds(kernel, value), 4);
  });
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
  const Traced kernels[] = {[](const Array<const int>& x, const Array<int>& y) {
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
                              y[absolute_pos()] =
                                  x[U32(absolute_pos()) * 12345679U & 7] + x[U32(absolute_pos()) * 2654435761U % 8];
                            },
                            [](const Array<const int>& /*x*/, const Array<int>& y) {
                              const Index row = cube_pos() + unit_pos_x() / 32 + 1;
                              y[absolute_pos()] = y[select(row < 1000, row, 1998 - row)];
                            },
                            [](const Array<const int>& /*x*/, const Array<int>& y) {
                              Index i = absolute_pos();
                              for (Index k : range(y.size() - i)) y[i] += y[i + k];
                              for (Index k : range(i + 1)) y[i] += y[i - k] + y[floor_mod(k, y.size())];
                            }};
  for (const Traced& kernel : kernels) EXPECT_TRUE(runs_interior(kernel, 8)) << &kernel - kernels;
}

}  // namespace
}  // namespace cubelet::passes
