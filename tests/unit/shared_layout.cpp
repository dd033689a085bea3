// Where shared arrays are placed, and when one may take the bytes of another.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "ir/parse.hpp"
#include "passes/layout_shared_memory.hpp"

namespace cubelet {
namespace {

using Offsets = std::vector<std::int64_t>;

/// The offsets of arrays a, b and c, of 100, 40 and 20 bytes, and then the total. In `program`, those letters use an
/// array, `f` calls a function that uses b, and `|` is a barrier. `(…)` is a loop, and `[…:…]` a branch.
Offsets layout(std::string_view program) {
  std::string text = R"(cubelet ir 1
    memory #0 shared i32[25] "a"
    memory #1 shared i32[10] "b"
    memory #2 shared i32[5] "c"
    function #0 "f" {
      %0: i32 = constant 0
      %1: bool = constant true
      store %0 %1 %0 #1
    }
    kernel "k" {
      %zero: i32 = constant 0
      %true: bool = constant true
  )";
  constexpr std::string_view signs = "|f()[:]";
  constexpr std::string_view lines[] = {"sync_cube", "call #0", "loop {", "}", "if %true {", "} else {", "}"};
  for (const char c : program) {
    const std::size_t sign = signs.find(c);
    text +=
        sign < signs.size() ? fmt::format("{}\n", lines[sign]) : fmt::format("store %zero %true %zero #{}\n", c - 'a');
  }
  passes::SharedLayout result = passes::layout_shared_memory(ir::parse(text + "}"));
  result.offsets.push_back(result.bytes);
  return result.offsets;
}

const Offsets all_apart = {0, 112, 160, 180}, a_and_b_apart = {0, 112, 0, 152}, reused = {0, 0, 0, 100};

TEST(SharedLayout, ArraysThatAreLiveTogetherAreApartAndAligned) {
  EXPECT_EQ(layout("abc"), all_apart);
  EXPECT_EQ(layout("a|bc|a"), all_apart);
}

TEST(SharedLayout, ABarrierLetsADeadArraysBytesBeReused) {
  EXPECT_EQ(layout("a|a|b|c"), reused);
  EXPECT_EQ(layout("(a|a)|(b|b)"), reused);
  EXPECT_EQ(layout("a|bc"), (Offsets{0, 0, 48, 100}));
  EXPECT_EQ(layout("a|ab|bc"), a_and_b_apart);
}

TEST(SharedLayout, AnArrayThatIsNeverUsedTakesNoRoom) { EXPECT_EQ(layout("c"), (Offsets{0, 0, 0, 20})); }

TEST(SharedLayout, WhatALoopUsesLivesThroughIt) {
  EXPECT_EQ(layout("(a|b|)"), a_and_b_apart);
  EXPECT_EQ(layout("a(|)b"), a_and_b_apart);
}

TEST(SharedLayout, ABarrierInABranchCountsOnlyIfBothSidesHaveOne) {
  EXPECT_EQ(layout("a[|:]b"), a_and_b_apart);
  EXPECT_EQ(layout("a[|:|]b"), reused);
  EXPECT_EQ(layout("[|a:|]b"), a_and_b_apart);
  EXPECT_EQ(layout("a[|:b|]"), a_and_b_apart);
}

TEST(SharedLayout, ACallUsesWhatItsFunctionDoes) {
  EXPECT_EQ(layout("af"), a_and_b_apart);
  EXPECT_EQ(layout("a|f"), reused);
}

}  // namespace
}  // namespace cubelet
