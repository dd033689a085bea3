// That the CPU's passes on the code of one unit act on their patterns.
// That they keep a kernel's meaning is tested by the random programs.
#include "passes/lanes/lanes.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <cubelet/cubelet.hpp>

#include "ir/info_layout.hpp"
#include "passes/addresses.hpp"
#include "passes/lanes/find_trim.hpp"
#include "passes/lanes/make_rounds_units.hpp"
#include "passes/lanes/small_sizes.hpp"
#include "passes/lanes/unflatten_grid.hpp"
#include "passes/structure.hpp"
#include "traced.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;

template <int Radius>
void sum_window(In x, Out y) {
  const Index i = absolute_pos();
  for (Index k : range(max(i - Radius, 0), min(i + Radius + 1, x.size()))) y[i] += x[k];
}

TEST(Lanes, OnlyAShortWindowIsGoneThroughWhole) {
  EXPECT_EQ(added(Op::for_, mask_short_windows, optimised(sum_window<1>)), -1);
  EXPECT_EQ(added(Op::if_, mask_short_windows, optimised(sum_window<8>)), 0);
}

/// The bytes of the type in which the least of two bytes, one of them scaled, is found.
int bytes_of_minimum(int factor) {
  const KernelSettings settings{.cube_dim = 64};
  KernelBuilder builder(settings);
  const Array<std::uint8_t> x = builder.array<std::uint8_t>("x");
  x[absolute_pos()] = Var<std::uint8_t>(min(I32(x[absolute_pos()]) * factor, I32(x[absolute_pos() + 1])));
  const Kernel kernel = narrow_integers(optimise(to_ir(KernelIntegrator(builder.finish()).integrate(settings))));
  return ir::size_of(std::ranges::find(kernel.insts, Op::min, &ir::Inst::op)->type);
}

TEST(Lanes, AMinimumIsAsNarrowAsItsOperandsAllow) {
  EXPECT_EQ(bytes_of_minimum(1), 1);
  EXPECT_EQ(bytes_of_minimum(257), 2);
  EXPECT_EQ(bytes_of_minimum(258), 4);
}

template <int Mask>
void divide_masked(In x, Out y) {
  y[absolute_pos()] = (x[absolute_pos()] & Mask) / (y[absolute_pos()] & 255);
}

TEST(Lanes, ATableBoundsWhatIsReadFromIt) {
  const Kernel kernel = optimised([](In x, Out y) { y[0] = constants({7, 300, 20})[Index(x[0])]; });
  const ir::Inst& store = *std::ranges::find(kernel.insts, Op::store, &ir::Inst::op);
  const Range range = Ranges(kernel)[store.operands[2]];
  EXPECT_TRUE(range.low == 0 && range.high == 300);
}

TEST(Lanes, OnlySmallNumbersAreDividedAsFloats) {
  EXPECT_EQ(added(Op::select, divide_small_numbers, optimised(divide_masked<0xfffff>)), 1);
  EXPECT_EQ(added(Op::select, divide_small_numbers, optimised(divide_masked<0x1fffff>)), 0);
}

template <bool HasOtherSide>
void keep_greater(In x, Out y) {
  const Index t = unit_pos();
  if_ (t < x.size() && x[t + 8] > x[t]) {
    y[t] = 1;
  } else {
    if (HasOtherSide) y[t + 64] = 2;
  }
}

TEST(Lanes, AChainOfConditionsIsNestedUnlessTheOtherUnitsHaveWork) {
  const auto outer_branches = [](Traced traced_kernel) {
    const Kernel kernel = nest_conditions(lower(traced(traced_kernel)));
    return std::ranges::count(kernel.regions[Kernel::body], Op::if_, [&](ir::Value value) { return kernel[value].op; });
  };
  EXPECT_EQ(outer_branches(keep_greater<false>), 1);
  EXPECT_EQ(outer_branches(keep_greater<true>), 2);
}

TEST(Lanes, AFlatGridGetsRowsIfTheyAreLongAndFillIt) {
  const Kernel flat = optimised([](In x, Out y) {
    if_ (absolute_pos() < y.size()) y[absolute_pos()] = x[absolute_pos() % x.size()];
  });
  const Unflattened rows = unflatten_grid(flat, {.shortest_row = 12, .most_unaligned = 5000}).value();
  EXPECT_EQ(count(rows.kernel, Op::rem), 0);
  const auto grid_for = [&](int width, int size, Dim3 launched) {
    const ir::InfoLayout layout(flat);
    std::vector<std::uint64_t> info(layout.size() / 8 + 1);
    const int lengths[] = {width, size};
    for (const std::uint64_t i : {0, 1})
      std::memcpy(reinterpret_cast<char*>(info.data()) + layout.offset_of({Op::length, {}, {}, i}), &lengths[i],
                  sizeof(int));
    return rows.regrid.cube_count(info, launched);
  };
  EXPECT_EQ(grid_for(49, 4900, {100}), Dim3(4, 7, 100));
  EXPECT_EQ(grid_for(48, 6000, {100}), Dim3(3, 8, 100));
  for (const auto& [width, size] : {std::pair{49, 4901}, {10, 4900}, {0, 4900}, {50, 6000}, {48, 9600}})
    EXPECT_EQ(grid_for(width, size, {100}), std::nullopt) << width << ' ' << size;
  EXPECT_EQ(grid_for(49, 4900, {100, 2}), std::nullopt);
}

template <int Divisor, bool Adds>
void copy_inside(In x, Out y) {
  const Index i = absolute_pos_x();
  if_ (i < 1 || i >= y.size()) return_();
  y[i] = Adds ? y[i] + x[i / Divisor] : I32(x[i / Divisor]);
}

TEST(Lanes, AUnitMayRunTwiceOnlyIfItReadsNothingThatIsWritten) {
  const auto trim_of = [](Traced kernel) { return find_trim(fuse_cubes(optimised(kernel)).value()); };
  EXPECT_TRUE(trim_of(copy_inside<1, false>).value().may_repeat);
  EXPECT_FALSE(trim_of(copy_inside<1, true>).value().may_repeat);
  EXPECT_TRUE(trim_of(copy_inside<1, true>).value().is_free);
  EXPECT_FALSE(trim_of(copy_inside<2, false>).value().is_free);
  EXPECT_FALSE(trim_of([](In x, Out y) { y[absolute_pos_x()] = x[0]; }).has_value());
}

TEST(Lanes, BothSidesOfABranchShareTheirExponentialAndDivision) {
  const Kernel sigmoid = optimised([](In x, Out y) {
    F32 value = F32(x[absolute_pos()]);
    if_ (value >= 0) {
      value = 1 / (1 + exp(-value));
    } else {
      const F32 power = exp(value);
      value = power / (1 + power);
    }
    y[absolute_pos()] = I32(99 * value);
  });
  for (const Op op : { Op::exp, Op::div, Op::if_ }) EXPECT_EQ(added(op, share_slow_steps, sigmoid), -1);
}

TEST(Lanes, BytesAreSummedApartAndWidenedOnce) {
  const Kernel kernel = optimised([](In x, Out y) {
    const Array<std::uint8_t> bytes = shared<std::uint8_t>(72);
    bytes[unit_pos()] = Var<std::uint8_t>(x[unit_pos()]);
    sync_cube();
    I32 sum = x[0];
    for (int k = 0; k < 8; ++k) sum += I32(bytes[unit_pos() + k]);
    y[unit_pos()] = sum;
  });
  const auto narrow_sums = [](const Kernel& of) {
    return std::ranges::count_if(narrow_integers(of).insts,
                                 [](const ir::Inst& inst) { return inst.op == Op::add && inst.type == Elem::i16; });
  };
  EXPECT_EQ(narrow_sums(kernel), 0);
  EXPECT_EQ(narrow_sums(group_narrow_terms(kernel)), 7);
}

template <int Stride>
void read_pairs(In x, Out y) {
  const Array<Vec<int>> pairs = shared<Vec<int>>(64 * Stride + 1, 2);
  pairs[unit_pos()] = make_vec(I32(x[unit_pos()]), I32(1));
  sync_cube();
  const Var<Vec<int>> pair = pairs[Stride * unit_pos() + 1];
  y[unit_pos()] = pair[0] * pair[1];
}

TEST(Lanes, SharedVectorsGetPlanesIfNeighboursReadNeighbours) {
  EXPECT_EQ(added(Op::store, split_shared_vectors, optimised(read_pairs<1>)), 1);
  EXPECT_EQ(added(Op::store, split_shared_vectors, optimised(read_pairs<2>)), 0);
}

TEST(Lanes, UnitsArePairedIfTheirParityPicksALoad) {
  const std::optional<Kernel> paired = pair_units(optimised([](In x, Out y) {
    const Index i = absolute_pos_x();
    I32 value = x[i / 2];
    if_ (i % 2 == 1) value += x[i / 2 + 1];
    y[i] = value;
  }));
  ASSERT_TRUE(paired);
  EXPECT_EQ(paired.value().settings.cube_dim.x, 32);
  for (const Op op : { Op::if_, Op::div, Op::rem }) EXPECT_EQ(count(paired.value(), op), 0);
  EXPECT_FALSE(pair_units(optimised([](In x, Out y) { y[absolute_pos_x()] = x[absolute_pos_x() / 2]; })));
  EXPECT_FALSE(pair_units(optimised([](In x, Out y) {
    for (Index i : range(absolute_pos(), x.size(), cube_count() * cube_dim())) {
      if_ (i % 2 == 1) y[i] = x[i];
    }
  })));
}

TEST(Lanes, LoopsOverBothAxesOfTheGridBecomeUnits) {
  Kernel kernel = optimised(
      [](In x, Out y) {
        for (Index row : range(absolute_pos_y(), 99, cube_count_y() * cube_dim_y())) {
          for (Index column : range(absolute_pos_x(), x.size(), cube_count_x() * cube_dim_x()))
            y[row * x.size() + column] = x[column];
        }
      },
      {32, 8});
  EXPECT_EQ(make_rounds_units(kernel).value().cube_height, 8);
  EXPECT_EQ(count(kernel, Op::for_), 0);
}

TEST(Lanes, AnUnsignedEndOfAGridStrideLoopIsTakenToFitAnIndex) {
  Kernel kernel = optimised([](In x, Out y) {
    for (U32 i : range(U32(absolute_pos()), U32(x.size() - 1), U32(cube_count() * cube_dim()))) y[i] = x[i];
  });
  Kernel assumed = assume_sizes_fit(kernel).value().kernel;
  EXPECT_FALSE(make_rounds_units(kernel));
  EXPECT_TRUE(make_rounds_units(assumed));
}

TEST(Lanes, AWideLoopCountsInAnIndexIfItsEndFits) {
  const Kernel kernel = optimised([](In x, Out y) {
    for (U64 k : range(U64(x.size() - 1))) y[U64(absolute_pos()) * 3 + k] = x[k];
  });
  const Kernel assumed = assume_sizes_fit(kernel).value().kernel;
  EXPECT_EQ(std::ranges::find(assumed.insts, Op::for_, &ir::Inst::op)->type, assumed.index());
}

TEST(Lanes, AGridStrideLoopThatRebuildsItsPositionHasFreeRounds) {
  Kernel kernel = optimised([](In x, Out y) {
    for (Index p : range(absolute_pos(), y.size(), cube_count() * cube_dim()))
      y[p / x.size() * x.size() + p % x.size()] = 1;
  });
  Kernel assumed = rejoin_positions(kernel).value().kernel;
  EXPECT_FALSE(make_rounds_units(kernel).value().are_free);
  EXPECT_TRUE(make_rounds_units(assumed).value().are_free);
}

template <bool IsKnown>
void go_down_a_tree(In x, Out y) {
  Index half = IsKnown ? Index(8) : x.size();
  while_ (half > 0) {
    y[half] = 1;
    half /= 2;
  }
}

TEST(Lanes, AWhileIsWrittenOutOnlyIfItsRoundsFollowFromConstants) {
  EXPECT_EQ(added(Op::store, unroll_whiles, optimised(go_down_a_tree<true>)), 3);
  EXPECT_EQ(added(Op::store, unroll_whiles, optimised(go_down_a_tree<false>)), 0);
}

TEST(Lanes, TheSizeOfAPixelIsCompiledInOnlyIfItIsSmall) {
  const ir::Kernel kernel = traced_apart({.cube_dim = {64}}, [](KernelBuilder& builder) {
    const Array<int> y = builder.array<int>("y");
    const Index channels = builder.scalar<index_t>("channels");
    y[absolute_pos() * channels] = 1;
  });
  const std::vector<SmallSize> sizes = find_small_sizes(optimise(kernel));
  ASSERT_EQ(sizes.size(), 1);
  const auto small_with = [&](std::int32_t channels) {
    std::vector<std::uint64_t> info(ir::InfoLayout(kernel).size() / 8);
    std::memcpy(reinterpret_cast<char*>(info.data()) + sizes[0].offset, &channels, sizeof channels);
    return key_of_small_sizes(sizes, info);
  };
  for (const int channels : {0, 5, -1, 259}) EXPECT_EQ(small_with(channels), 0) << channels;
  EXPECT_EQ(count(compile_in(kernel, sizes, small_with(3)), Op::scalar), 0);
}

TEST(Lanes, BothSizesOfAShareThatDividesAreSmall) {
  const ir::Kernel kernel = traced_apart({.cube_dim = {64}}, [](KernelBuilder& builder) {
    const Array<int> y = builder.array<int>("y");
    const Index channels = builder.scalar<index_t>("channels"), groups = builder.scalar<index_t>("groups");
    y[absolute_pos() / (channels / groups)] = 1;
  });
  EXPECT_EQ(find_small_sizes(optimise(kernel)).size(), 2);
}

TEST(Lanes, RowsOfAPowerOf2StayFlatIfAGangHoldsThem) {
  const auto gets_rows = [](Traced kernel) { return unflatten_grid(optimised(kernel), {12}).has_value(); };
  EXPECT_FALSE(gets_rows([](In x, Out y) { y[absolute_pos()] = x[absolute_pos() % 32] + x[absolute_pos() / 32]; }));
  EXPECT_TRUE(gets_rows([](In x, Out y) { y[absolute_pos()] = x[absolute_pos() % 64] + x[absolute_pos() / 64]; }));
  EXPECT_TRUE(gets_rows([](In x, Out y) { y[absolute_pos()] = x[absolute_pos() % 24] + x[absolute_pos() / 24]; }));
}

TEST(Lanes, AFlagThatFlipsIsCompiledInEitherWay) {
  const ir::Kernel kernel = traced_apart({.cube_dim = {64}}, [](KernelBuilder& builder) {
    const Array<int> y = builder.array<int>("y");
    const Bool flips = builder.scalar<bool>("flips");
    y[select(flips, y.size() - 1 - absolute_pos(), absolute_pos())] = 1;
  });
  const std::vector<SmallSize> sizes = find_small_sizes(optimise(kernel));
  ASSERT_EQ(sizes.size(), 1);
  for (const bool flips : {false, true}) {
    std::vector<std::uint64_t> info(ir::InfoLayout(kernel).size() / 8);
    std::memcpy(reinterpret_cast<char*>(info.data()) + sizes[0].offset, &flips, sizeof flips);
    const Kernel known = optimise(compile_in(kernel, sizes, key_of_small_sizes(sizes, info)));
    EXPECT_EQ(count(known, Op::select), 0);
    EXPECT_EQ(count(known, Op::sub), flips ? 1 : 0);
  }
}

TEST(Lanes, ASumOfBytesUnderBranchesIsSmallEnoughToDivideAsFloats) {
  const Kernel kernel = optimised([](In x, Out y) {
    I32 sum = 0, terms = 0;
    for (int k = 0; k < 3; ++k) {
      if_ (absolute_pos() >= k) {
        sum += x[absolute_pos() - k] & 255;
        ++terms;
      }
    }
    y[absolute_pos()] = sum / terms;
  });
  const Kernel divided = divide_small_numbers(kernel);
  EXPECT_FALSE(contains(divided, [&](const ir::Inst& inst) { return divides_by_variable(divided, inst); }));
}

TEST(Lanes, ARemainderThatIsWrittenOutSurvivesAConstantInItsDividend) {
  const Kernel kernel = optimised([](In x, Out y) {
    const Index i = absolute_pos() + 256;
    y[0] = I32(i - i / x.size() * x.size());
  });
  EXPECT_TRUE(contains(kernel, [&](const ir::Inst& inst) { return divisor_of_remainder(kernel, inst) != ir::none; }));
}

TEST(Lanes, AKnownPowerNeedsNoLogarithmUnlessItsExponentIsAwkward) {
  const Kernel kernel = optimised([](In x, Out y) {
    const F32 base = F32(x[absolute_pos()]);
    y[absolute_pos()] = I32(pow(base, 1.5f) + pow(base, 32.0f) + pow(base, 2.2f));
  });
  EXPECT_EQ(added(Op::pow, expand_powers, kernel), -2);
}

template <int Back>
void add_up_in_place(In x, Out y) {
  for (Index k : range(Back, x.size())) y[k * 64 + unit_pos()] = y[(k - Back) * 64 + unit_pos()] + 1;
}

TEST(Lanes, AStoreIsHandedOnOnlyToTheNextRound) {
  EXPECT_EQ(added(Op::var, carry_stores, optimised(add_up_in_place<1>)), 1);
  EXPECT_EQ(added(Op::var, carry_stores, optimised(add_up_in_place<2>)), 0);
}

TEST(Lanes, TheyLieAlongTheAxisThatAgreesOnALoopsBounds) {
  const Traced sum_bands = [](In x, Out y) {
    const Index band = absolute_pos_x(), row = absolute_pos_y();
    I32 sum = 0;
    for (I32 bin : range(I32(x[band]), I32(x[band + 1]))) sum += x[row * 500 + bin] * x[band * 500 + bin];
    y[row * 80 + band] = sum;
  };
  EXPECT_EQ(choose_axis_of_lanes(optimised(sum_bands, {16, 16})), 1);
}

TEST(Lanes, TheyStayAlongARowThatMemoryPicks) {
  const Traced sum_rows = [](In x, Out y) {
    const Index feature = absolute_pos_x(), first = x[absolute_pos_y()];
    I32 sum = 0;
    for (int k = 0; k < 32; ++k) sum += x[(first + k) * 192 + feature];
    y[absolute_pos_y() * 192 + feature] = sum;
  };
  EXPECT_EQ(choose_axis_of_lanes(optimised(sum_rows, {16, 16})), 0);
}

TEST(Lanes, TheInteriorTakesNeitherSideOfAJoin) {
  const Traced join = [](In x, Out y) {
    const Index i = absolute_pos(), left = x.size() / 2;
    if_ (i >= left + y.size()) return_();
    if_ (i < left) {
      y[i] = x[2 * i];
    } else {
      y[i] = x[i - left] + 1;
    }
  };
  const Kernel inside = assume_checks(fuse_cubes(optimised(join)).value(), Extent::units).value().kernel;
  EXPECT_EQ(count(inside, Op::load), 2);
}

TEST(Lanes, AGridStrideLoopIsStillOneOnceItsChannelsAreGrouped) {
  const Traced scale = [](In x, Out y) {
    for (Index i : range(absolute_pos_x(), y.size(), cube_count_x() * cube_dim_x())) y[i] = x[i / 3] * x[0];
  };
  Kernel kernel = traced(scale);
  kernel.settings.mode = Mode::unchecked;
  EXPECT_TRUE(find_strides(group_channels(optimise(kernel)).value().kernel).has_value());
}

}  // namespace
}  // namespace cubelet::passes
