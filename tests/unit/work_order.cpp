// When the CPU's passes share out a cube's units, rows and rounds anew: fusing, striding, sweeping and jamming.
#include <gtest/gtest.h>

#include <cubelet/cubelet.hpp>

#include "ir/print.hpp"
#include "passes/cut_into_gangs.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/make_rounds_units.hpp"
#include "passes/structure.hpp"
#include "traced.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;

auto grid_stride(const Index& n) { return range(absolute_pos(), n, cube_count() * cube_dim()); }

/// Whether the rounds are free, if they become units.
std::optional<bool> are_free(Traced traced_kernel) {
  Kernel kernel = find_counters(optimised(traced_kernel, 256));
  if (std::optional<Assumed> assumed = assume_strides_count(kernel)) kernel = std::move(assumed->kernel);
  const std::optional<Strides> strides = make_rounds_units(kernel);
  EXPECT_EQ(has_real_loop(kernel), !strides) << ir::print(kernel);
  return strides ? std::optional(strides->are_free) : std::nullopt;
}

TEST(Passes, TheRoundsOfAGridStrideLoopAreFreeOnlyIfEachHasItsOwnElements) {
  EXPECT_EQ(true, are_free([](In x, Out y) {
              for (Index i : grid_stride(y.size())) y[i] += x[2 * i] * x[0];
            }));
  EXPECT_EQ(true, are_free([](In x, Out y) {
              Index i = cube_pos_x() * cube_dim_x() + unit_pos_x();
              while_ (i < y.size()) {
                y[i] = x[i];
                i += cube_count_x() * cube_dim_x();
              }
            }));
  EXPECT_EQ(false, are_free([](In x, Out y) {
              for (Index i : grid_stride(y.size())) y[i + 1] = y[i] + x[i];
            }));
}

TEST(Passes, RoundsThatAreTiedToTheirUnitStayALoop) {
  EXPECT_FALSE(are_free([](In x, Out y) {
    for (Index i : grid_stride(y.size())) y[i] += x[unit_pos()];
  }));
  EXPECT_FALSE(are_free([](In x, Out y) {
    I32 sum = 0;
    for (Index i : grid_stride(y.size())) y[i] = sum += x[i];
  }));
  EXPECT_FALSE(are_free([](In x, Out y) {
    for (Index i : grid_stride(y.size())) {
      if_ (x[i] == 0) break_();
      y[i] = 1;
    }
  }));
}

TEST(Passes, AGridStrideLoopThatMayBeSkippedStaysALoop) {
  EXPECT_FALSE(are_free([](In x, Out y) {
    if_ (x.size() > y.size()) return_();
    for (Index i : grid_stride(x.size())) y[i] += 1;
  }));
  EXPECT_FALSE(are_free([](In x, Out y) {
    if_ (x.size() <= y.size()) {
      for (Index i : grid_stride(x.size())) y[i] += 1;
    }
  }));
  EXPECT_TRUE(are_free([](In x, Out y) {
    if_ (absolute_pos() < x.size()) {
      for (Index i : grid_stride(x.size())) y[i] += 1;
    }
  }));
}

TEST(Passes, TheLanesTakeAnotherAxisOnlyIfItIsClearlyBetter) {
  const auto axis = [](Traced kernel) { return choose_axis_of_lanes(optimised(kernel, {16, 16})); };
  EXPECT_EQ(1, axis([](In x, Out y) {
              const Index i = absolute_pos_x() * x.size() + absolute_pos_y();
              y[i] = x[i];
            }));
  EXPECT_EQ(0, axis([](In x, Out y) {
              y[absolute_pos_x() * x.size() + absolute_pos_y()] = x[absolute_pos_y() * x.size() + absolute_pos_x()];
            }));
  EXPECT_EQ(0, axis([](In x, Out y) {
              const Index i = absolute_pos_x() * x.size() + absolute_pos_y();
              y[i] = plane::sum(I32(x[i]));
            }));
  const Traced tiled = [](In x, Out y) {
    const Array<int> tile = shared<int>(256);
    const Index i = absolute_pos_x() * x.size() + absolute_pos_y();
    tile[unit_pos_x() * cube_dim_y() + unit_pos_y()] = x[i];
    sync_cube();
    y[i] = tile[(unit_pos_x() + 1) * cube_dim_y() - 1 - unit_pos_y()];
  };
  EXPECT_EQ(1, axis(tiled));
  EXPECT_EQ(0, choose_axis_of_lanes(optimised(tiled, {32, 8})));
}

TEST(Passes, CubesOfOneRowAreStackedOnlyIfTheirRowsShareLoads) {
  const Traced product = [](In x, Out y) {
    I32 sum = 0;
    for (Index k : range(x.size())) sum += x[cube_pos_y() * x.size() + k] * x[k * x.size() + absolute_pos_x()];
    y[cube_pos_y() * x.size() + absolute_pos_x()] = sum;
  };
  const Traced filter = [](In x, Out y) {
    I32 sum = 0;
    for (Index k : range(x.size())) sum += x[cube_pos_y() * x.size() + absolute_pos_x() + k];
    y[cube_pos_y() * x.size() + absolute_pos_x()] = sum;
  };
  EXPECT_TRUE(stack_rows(optimised(product)));
  EXPECT_FALSE(stack_rows(optimised(filter)));
}

TEST(Passes, LanesLieAlongARowOnlyIfItsRoundsNeedNoOrder) {
  const auto is_laid = [](Traced kernel) {
    const Kernel gangs = clean_up(cut_into_gangs(optimised(kernel), 8));
    return count(lay_lanes_along_rows(gangs, 8, 64, false), Op::plane_broadcast) > 0;
  };
  EXPECT_TRUE(is_laid([](In x, Out y) {
    I32 sum = 0;
    for (Index k : range(y.size())) sum += x[absolute_pos() * y.size() + k];
    y[absolute_pos()] = sum;
  }));
  EXPECT_FALSE(is_laid([](In x, Out y) {
    F32 sum = 0;
    for (Index k : range(y.size())) sum += F32(x[absolute_pos() * y.size() + k]);
    y[absolute_pos()] = I32(sum);
  }));
  EXPECT_FALSE(is_laid([](In x, Out y) {
    for (Index k : range(x.size())) y[absolute_pos() * x.size() + k + 1] = y[absolute_pos() * x.size() + k];
  }));
}

TEST(Passes, RoundsThatLoadTheSameElementsInAnInnerLoopShareThem) {
  const Kernel kernel = optimised([](In x, Out y) {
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

TEST(Passes, RoundsThatMayReturnLoadNothingEarly) {
  const Kernel kernel = optimised([](In x, Out y) {
    for (Index j : range(y.size())) {
      I32 sum = 0;
      for (Index k : range(y.size())) sum += x[k * 64 + absolute_pos()] * x[j + k];
      if_ (sum > 0) return_();
      y[j * 64 + absolute_pos()] = sum;
    }
  });
  EXPECT_EQ(count(jam_rounds(kernel), Op::load), 2);
}

TEST(Passes, ALoopDownAColumnIsSweptAndOneAlongARowIsNot) {
  const auto barriers = [](Traced kernel) { return count(sweep_loops(optimised(kernel, 256), false), Op::sync_cube); };
  EXPECT_EQ(1, barriers([](In x, Out y) {
              for (Index row : range(x.size() / y.size())) y[absolute_pos()] += x[row * y.size() + absolute_pos()];
            }));
  EXPECT_EQ(0, barriers([](In x, Out y) {
              for (Index k : range(x.size() / y.size())) y[absolute_pos()] += x[absolute_pos() + k];
            }));
}

TEST(Passes, ASweptLoopUnderAGuardIsOnlyEnteredIfSomeUnitComes) {
  const std::optional<Kernel> fused = fuse_cubes(optimised([](In x, Out y) {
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

TEST(Passes, CubesAreFusedUnlessAUnitCouldTell) {
  EXPECT_TRUE(fuse_cubes(optimised([](In x, Out y) { y[cube_pos_x() * 64 + unit_pos_x()] = x[2 * absolute_pos()]; })));
  EXPECT_FALSE(fuse_cubes(optimised([](In x, Out y) { y[absolute_pos()] = x[unit_pos_x()]; })));
}

TEST(Passes, RowsThatLoadTheSameElementsInALoopShareThem) {
  const std::optional<Kernel> jammed = jam_rows(optimised(
      [](In x, Out y) {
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

}  // namespace
}  // namespace cubelet::passes
