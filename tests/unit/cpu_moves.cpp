// How the CPU's code moves memory, for every target: shuffles, gathers, streaming and prefetches.
#ifdef CUBELET_HAS_CPU
#include "cpu_assembly.hpp"

namespace cubelet::cpu::assembly_test {
namespace {

TEST_P(Assembly, ReversedAndInterleavedReadsAreShuffled) {
  const Lines code = compile([](const Array<const float>& x, const Array<float>& y, const Index& n) {
    Index i = absolute_pos();
    y[i] = x[n - i] + x[2 * i] * x[2 * i + 1];
  });
  EXPECT_EQ(count(code, {"gather", "pinsr", "}["}), 0) << joined(code);
}

TEST_P(Assembly, ShortRowsAndInterleavedPlanesMoveInRuns) {
  const Lines code = compile([](const Array<const float>& x, const Array<float>& y, const Index& n) {
    Index i = absolute_pos();
    y[i / 4 * n + i % 4] = x[i % 2 * n + i / 2];
  });
  EXPECT_EQ(count(code, {"gather", "scatter", "insertps", "extractps", "}["}), 0) << joined(code);
}

TEST_P(Assembly, ReadsAtLoadedPositionsDoMoveLaneByLane) {
  const Lines code = compile([](const Array<const float>& x, const Array<float>& y, const Index&) {
    y[absolute_pos()] = x[Index(x[absolute_pos()])];
  });
  EXPECT_GT(lane_moves(code), 0) << joined(code);
}

TEST_P(Assembly, UnitsThatEachReadARowLoadRunsOfItAndTranspose) {
  const Lines code = compile([](const Array<const float>& x, const Array<float>& y, const Index& n) {
    F32 sum = 0;
    for (Index k : range(n)) sum += x[absolute_pos() * n + k] * x[k];
    y[absolute_pos()] = sum;
  });
  const Lines loop = hottest_loop(code, multiply_add());
  EXPECT_GE(count(loop, {multiply_add()}), 8) << joined(code);
  EXPECT_EQ(count(loop, {"gather", "insertps", "pinsr"}), 0) << joined(loop);
}

TEST_P(Assembly, ARowThatIsReadBackwardsIsTransposedToo) {
  const Lines code = compile([](const Array<const float>& x, const Array<float>& y, const Index& n) {
    F32 sum = 0;
    for (Index k : range(n - 1, -1, -1)) sum = sum * 0.5f + x[absolute_pos() * n + k];
    y[absolute_pos()] = sum;
  });
  EXPECT_GE(count(code, {"unpck", "zip"}), 8) << joined(code);
}

TEST_P(Assembly, ARowThatIsReadUnderABranchIsTransposedToo) {
  const Lines code = compile([](const Array<const float>& x, const Array<float>& y, const Index& n) {
    F32 sum = 0;
    for (Index k : range(n)) {
      if_ (k != absolute_pos()) sum += x[absolute_pos() * n + k];
    }
    y[absolute_pos()] = sum;
  });
  EXPECT_GE(count(code, {"unpck", "zip"}), 8) << joined(code);
}

TEST_P(Assembly, RowsThatTheDataPicksAreFoundBeforeTheirLoop) {
  const Lines code = compile([](const Array<const float>& x, const Array<float>& y, const Index& n) {
    const Index row = Index(y[absolute_pos()]);
    F32 sum = 0;
    for (Index k : range(n)) sum += x[row * n + k] * x[k];
    y[absolute_pos()] = sum;
  });
  const Lines loop = hottest_loop(code, multiply_add());
  EXPECT_GE(count(loop, {multiply_add()}), 8) << joined(code);
  EXPECT_EQ(lane_moves(loop), 0) << joined(loop);
}

TEST_P(Assembly, AnExclusiveOrAndAWrapAroundNeedNoGather) {
  const Lines code = compile([](const Array<const float>& x, const Array<float>& y, const Index& n) {
    Index i = absolute_pos();
    if_ (i < n) y[i] = x[i ^ 5] + x[(i + n - 1) % n];
  });
  EXPECT_EQ(count(code, {"gather", "insertps", "pinsr", "cvtdq2pd"}), 0) << joined(code);
}

TEST_P(Assembly, RaggedRowsOfGathersRunAsScalarCode) {
  const Lines code = compile([](const Array<const float>& x, const Array<float>& y, const Index& /*n*/) {
    const auto number = [&](const Index& i) { return Index(reinterpret<int>(x[i])); };
    F32 sum = 0;
    for (Index k : range(number(absolute_pos()), number(absolute_pos() + 1))) sum += x[number(k)];
    y[absolute_pos()] = sum;
  });
  EXPECT_EQ(count(code, {"addps", ".4s"}), 0) << joined(code);
  EXPECT_GT(count(code, {"addss", "fadd\ts"}), 0) << joined(code);
}

TEST_P(Assembly, OnlyAResultThatIsNeverReadMayBeStreamed) {
  const Lines written = compile([](const Array<const float>& x, const Array<float>& y, const Index&) {
    y[absolute_pos()] = 2 * x[absolute_pos()];
  });
  EXPECT_EQ(count(written, {"movnt"}) > 0, !is(Isa::neon)) << joined(written);
  EXPECT_EQ(count(written, {"sfence"}) > 0, !is(Isa::neon)) << joined(written);
  const Lines updated = compile(
      [](const Array<const float>& x, const Array<float>& y, const Index&) { y[absolute_pos()] += x[absolute_pos()]; });
  EXPECT_EQ(count(updated, {"movnt", "sfence"}), 0) << joined(updated);
}

TEST_P(Assembly, AResultInPlanesIsNotStreamed) {
  const Lines code = compile([](const Array<const float>& x, const Array<float>& y, const Index& n) {
    for (int plane = 0; plane < 3; ++plane) y[plane * n + absolute_pos()] = x[absolute_pos()];
  });
  EXPECT_EQ(count(code, {"movnt", "sfence"}), 0) << joined(code);
}

TEST_P(Assembly, OnlyTilesThatJumpThroughMemoryArePrefetched) {
  const Lines tiles = compile(
      [](const Array<const float>& x, const Array<float>& y, const Index& n) {
        Array<float> tile = shared<float>(64);
        for (Index z : range(n)) {
          tile[unit_pos()] = x[z * n + absolute_pos()];
          sync_cube();
          y[z * n + absolute_pos()] = tile[63 - unit_pos()];
          sync_cube();
        }
      },
      {64});
  EXPECT_GT(count(tiles, {"prefetcht1", "pldl2"}), 0) << joined(tiles);
  const Lines rows = compile([](const Array<const float>& x, const Array<float>& y, const Index& n) {
    F32 sum = 0;
    for (Index z : range(n)) sum += x[z * n + absolute_pos()];
    y[absolute_pos()] = sum;
  });
  EXPECT_EQ(count(rows, {"prefetcht1", "pldl2"}), 0) << joined(rows);
}

TEST_P(Assembly, ARunIsPrefetchedOnceHoweverManyNeighboursReadIt) {
  const Lines alone = compile(
      [](const Array<const float>& x, const Array<float>& y, const Index&) { y[absolute_pos()] += x[absolute_pos()]; });
  const Lines stencil = compile([](const Array<const float>& x, const Array<float>& y, const Index&) {
    y[absolute_pos()] += x[absolute_pos()] + x[absolute_pos() + 1] + x[absolute_pos() + 2];
  });
  EXPECT_GT(count(alone, {"prefetcht0", "pldl1"}), 0) << joined(alone);
  EXPECT_EQ(count(stencil, {"prefetcht0", "pldl1"}), count(alone, {"prefetcht0", "pldl1"})) << joined(stencil);
}

TEST_P(Assembly, EachPlaneOfASumIsPrefetchedUnlessRowsShareIt) {
  const Traced sum = [](const Array<const float>& x, const Array<float>& y, const Index& n) {
    F32 total = 0;
    for (Index z : range(n)) total += x[(z * n + absolute_pos_y()) * n + absolute_pos_x()];
    y[absolute_pos_x()] = total;
  };
  const Traced product = [](const Array<const float>& x, const Array<float>& y, const Index& n) {
    F32 total = 0;
    for (Index z : range(n)) total += x[(z * n + absolute_pos_y()) * n + absolute_pos_x()] * x[z];
    y[absolute_pos_x()] = total;
  };
  EXPECT_GT(count(compile(sum, {16, 16}), {"prefetcht0", "pldl1"}), 0);
  EXPECT_EQ(count(compile(product, {16, 16}), {"prefetcht0", "pldl1"}), 0);
}

TEST_P(Assembly, AUnitForEachChannelNeedsNoGather) {
  const Traced guarded = [](const Array<const float>& x, const Array<float>& y, const Index& n) {
    const Index i = absolute_pos();
    if_ (i < 3 * n) y[i] = x[i % 3 * n + i / 3];
  };
  const Traced strided = [](const Array<const float>& x, const Array<float>& y, const Index& n) {
    for (Index i : range(absolute_pos(), 3 * n, cube_count() * cube_dim())) y[i] = x[i % 3 * n + i / 3];
  };
  for (const Traced kernel : {guarded, strided}) {
    const Lines code = compile(kernel);
    EXPECT_EQ(count(code, {"gather", "movss", "ld1\t"}), 0) << joined(code);
  }
}

TEST_P(Assembly, AnAddressThatSharesItsPartsIsPrefetchedWithLittleCode) {
  const Lines code = compile(
      [](const Array<const float>& x, const Array<float>& y, const Index& n) {
        for (Index z : range(n)) {
          Index at = z;
          for (int i = 0; i < 40; ++i) at = at + at + n;
          y[unit_pos()] += x[at + unit_pos()];
          sync_cube();
        }
      },
      {64});
  EXPECT_GT(count(code, {"prefetch", "prfm"}), 0);
  EXPECT_LT(code.size(), 2000);
}

// The page of zeros is short, and the lanes that are off read the table's last element.
TEST_P(Assembly, ACheckedGatherFromATableNeverReadsThePageOfZeros) {
  const Lines code = compile([](const Array<const float>& /*x*/, const Array<float>& y, const Index& /*n*/) {
    y[unit_pos()] = constants(std::vector(1024, 7.0f))[Index(y[unit_pos()])];
  });
  EXPECT_GT(count(code, {"constant.table"}), 0) << joined(code);
  EXPECT_EQ(count(code, {"zero.page"}), 0) << joined(code);
}

TEST_P(Assembly, ChannelsThatAreTreatedAlikeAreNotPickedApart) {
  const Traced written_out = [](const Array<const float>& x, const Array<float>& y, const Index& n) {
    for (int c = 0; c < 3; ++c) y[3 * absolute_pos() + c] = x[3 * absolute_pos() + c] + x[3 * (absolute_pos() + n) + c];
  };
  const Traced in_a_loop = [](const Array<const float>& x, const Array<float>& y, const Index& n) {
    for (Index c : range(n)) y[n * absolute_pos() + c] = x[n * absolute_pos() + c] + x[n * (absolute_pos() + 1) + c];
  };
  for (const Traced kernel : {written_out, in_a_loop}) {
    const Lines code = compile(kernel);
    EXPECT_EQ(count(code, {"shufps", "perm", "unpck", "blend", "ld3", "zip", "uzp"}) + lane_moves(code), 0)
        << joined(code);
  }
}

TEST_P(Assembly, PointsThatAreTakenApartInALoopAreNotShuffledThere) {
  const Lines code = compile([](const Array<const float>& x, const Array<float>& y, const Index& n) {
    const Array<const Vec<float>> points = x.vectorized(4);
    Var<Vec<float>> own = points[absolute_pos()];
    F32 sum = 0;
    for (Index k : range(n)) sum += sqrt(dot(points[k] - own, points[k] - own));
    y[absolute_pos()] = sum;
  });
  const Lines loop = hottest_loop(code, "sqrt");
  ASSERT_FALSE(loop.empty()) << joined(code);
  EXPECT_EQ(count(loop, {"perm", "unpck", "hadd", "zip", "uzp"}), 0) << joined(loop);
}

TEST_P(Assembly, ATileOfSixteenUnitsReadsItsRecordWithoutAGather) {
  const Lines code = compile([](const Array<const float>& x, const Array<float>& y, const Index& n) {
    const Index i = absolute_pos();
    F32 sum = 0;
    for (Index k : range(n)) sum += x[i / 16 * n + k] * F32(i);
    y[i] = sum;
  });
  const Lines loop = hottest_loop(code, multiply_add());
  ASSERT_FALSE(loop.empty()) << joined(code);
  EXPECT_EQ(lane_moves(loop) + count(loop, {"unpck", "vinsert"}), 0) << joined(loop);
}

TEST_P(Assembly, AWalkThroughLayersAsksForTheNextOnlyIfItFillsThem) {
  const Traced fills = [](const Array<const float>& x, const Array<float>& y, const Index& n) {
    for (Index z : range(n)) {
      const Index i = (z * n + absolute_pos_y()) * n + absolute_pos_x();
      y[i] = x[i - n] + x[i + n];
    }
  };
  const Traced multiplies = [](const Array<const float>& x, const Array<float>& y, const Index& n) {
    F32 sum = 0;
    for (Index k : range(n)) sum += x[absolute_pos_y() * n + k] * x[k * n + absolute_pos_x()];
    y[absolute_pos_y() * n + absolute_pos_x()] = sum;
  };
  EXPECT_GT(count(compile(fills, {64, 8}), {"prefetcht1", "pldl2"}), 0);
  EXPECT_EQ(count(compile(multiplies, {64, 8}), {"prefetcht1", "pldl2"}), 0);
}

}  // namespace
}  // namespace cubelet::cpu::assembly_test
#endif
