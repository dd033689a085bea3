// What the passes must achieve. That they keep a kernel's meaning is tested by the random programs.
#include "passes/passes.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cubelet/cubelet.hpp>

#include "ir/print.hpp"
#include "passes/cut_into_gangs.hpp"
#include "passes/structure.hpp"
#include "passes/tallies.hpp"
#include "traced.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;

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

}  // namespace
}  // namespace cubelet::passes
