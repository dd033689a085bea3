// `print`, `assert_` and validate mode.
#include "suite.hpp"

namespace cubelet::suite {
namespace {

TEST(Debugging, PrintWritesALineForEachUnitThatReachesIt) {
  const auto kernel = [](F32 x) {
    if_ (unit_pos() % 20 == 3) print("{{{}}} {} {} {} {}", unit_pos(), x, unit_pos() > 5, make_vec(I64(-1), 2), "end");
  };
  device().sync();
  testing::internal::CaptureStdout();
  device().launch(kernel, Grid{.units = {40}}, 0.1F);
  device().sync();
  const std::string printed = testing::internal::GetCapturedStdout();
  const std::string first = "{3} 0.1 false (-1, 2) end\n", second = "{23} 0.1 true (-1, 2) end\n";
  EXPECT_TRUE(printed == first + second || printed == second + first) << printed;
}

TEST(Debugging, AFailedAssertionEndsItsUnitAndThrowsAtTheNextWait) {
  const std::string where = line(2);
  const auto kernel = [](Array<int> x) {
    assert_(x[unit_pos()] >= 0, "element {} is {}", unit_pos(), x[unit_pos()]);
    sync_cube();
    x[unit_pos()] += 1;
  };
  const Buffer<int> good = device().upload(std::vector{1, 2, 3}), bad = device().upload(std::vector{1, -7, 3});
  device().launch(kernel, Grid{.units = {3}}, good);
  EXPECT_TRUE(holds(good, {2, 3, 4}));
  EXPECT_TRUE(
      fails(ErrorKind::check, {where, "element 1 is -7"}, [&] { device().launch(kernel, Grid{.units = {3}}, bad); }));
  EXPECT_TRUE(holds(bad, {2, -7, 4}));
}

const std::string lines_of_reach[] = {line(7), line(8), line(9), line(10), line(11), line(12)};

void reach(Array<int> x, Tensor<const int> t, I32 which, I64 far) {
  const Array<int> tile = shared<int>(11), own = local<int>(13);
  set_debug_name(tile, "tile");
  const auto& never_used = x[far];
  switch_ (which) {
    case_ (0) x[0] = x[far];
    case_ (1) atomic::add(x[far], 1);
    case_ (2) tile[far] = 1;
    case_ (3) own[far] = 1;
    case_ (4) x[0] = t(0, far);
    case_ (5) const I32 unused = x.slice(1, 3)[far];
  }
  (void)never_used;
}

TEST(Debugging, ValidateModeNamesTheLineTheIndexAndTheSize) {
  const Buffer<int> x = filled(17), t = filled({40, 19});
  const std::string sizes[] = {"is 17", "is 17", "\"tile\", whose size is 11", "is 13", "is 19", "is 2"};
  for (int which = 0; which < 6; ++which) {
    for (const std::int64_t far : {std::int64_t{23}, std::int64_t{-1}, std::int64_t{1} << 32}) {
      EXPECT_TRUE(fails(ErrorKind::check, {lines_of_reach[which], "index " + std::to_string(far) + " ", sizes[which]},
                        [&] { device().launch<reach>(one_unit, validating, x, t, which, far); }));
    }
  }
  device().launch<reach>(one_unit, validating, x, t, 6, 23);
  EXPECT_NO_THROW(device().sync());
}

}  // namespace
}  // namespace cubelet::suite
