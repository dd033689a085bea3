// Tensor maps, barriers and clusters in the IR's text.
#include <gtest/gtest.h>

#include <cubelet/core/error.hpp>

#include "ir/hash.hpp"
#include "ir/parse.hpp"
#include "ir/print.hpp"
#include "stored.hpp"

namespace cubelet {
namespace {

const std::string text = R"(cubelet ir 1
cluster_dim 2 1 1
memory #0 global f32 "map" rank 2 map tiled swizzle bytes32 l2_promotion none fill nan [4 2 0 0] [8 1 0 0]
memory #1 shared f32[16] "tile" alignment 256 exposed
memory #2 shared u64[1] "barriers" exposed arrivals 1
memory #3 shared u64[0] "barriers" window_on #2
message #0 assertion "deadlock"
kernel "k" {
  %0: i32 = constant 0
  barrier_arrive %0 %0 #3
  tile_load %0 %0 %0 %0 %0 #0 #1 #2
  barrier_wait %0 %0 #2 #0
  sync_cube #1
  tile_add %0 %0 %0 #0 #1
}
)";

TEST(IrTransfers, WhatIsPrintedReadsBackAndEachFieldChangesTheHash) {
  const ir::Kernel kernel = ir::parse(text);
  EXPECT_EQ(ir::hash(ir::parse(ir::print(kernel))), ir::hash(kernel));
  const char* const changes[][2] = {
      {"dim 2", "dim 4"}, {"bytes32", "none"}, {"nan", "zero"}, {"[4 2", "[4 4"}, {"arrivals 1", "arrivals 2"}};
  for (const auto& [from, to] : changes)
    EXPECT_NE(ir::hash(ir::parse(replaced(text, from, to))), ir::hash(kernel)) << to;
}

TEST(IrTransfers, WhatNoTraceCouldGiveIsRefused) {
  const char* const changes[][2] = {
      {"dim 2", "dim 9"},       {"[4 2", "[4 0"},         {"alignment 256", "alignment 128"},
      {"on #2", "on #3"},       {"#0 #1 #2", "#0 #1 #1"}, {"%0 #0 #1 #2", "#0 #1 #2"},
      {"%0 #2 #0", "%0 #3 #0"}, {"cube #1", "cube #2"},   {"tile_add", "tile_xor"}};
  for (const auto& [from, to] : changes) EXPECT_THROW(ir::parse(replaced(text, from, to)), Error) << to;
}

}  // namespace
}  // namespace cubelet
