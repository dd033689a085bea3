#include "ir/hash.hpp"

#include <gtest/gtest.h>

#include <set>

#include "ir/parse.hpp"
#include "stored.hpp"

namespace cubelet {
namespace {

ir::Hash hash_of(const std::string& text) { return ir::hash(ir::parse(text)); }

TEST(Hash, ChangesWithAllThatReachesTheGeneratedCode) {
  const std::pair<std::string_view, std::string_view> edits[] = {
      {"8 1 1", "1 8 1"},
      {"mode validate", "mode checked"},
      {"fast_math false", "fast_math true"},
      {"fuse_multiply_add false", "fuse_multiply_add true"},
      {"debug_symbols true", "debug_symbols false"},
      {"plane_dim 4", "plane_dim 8"},
      {"flushes_subnormals false", "flushes_subnormals true"},
      {"stored.cpp\" 12", "stored.cpp\" 13"},
      {"alignment 8", "alignment 4"},
      {"overlap_group 1", "overlap_group 0"},
      {"global const", "global"},
      {"rank 1", "rank 2"},
      {"0xffc00001", "0xffc00002"},
      {"i32[1]", "i32[2]"},
      {"local f16", "shared f16"},
      {"scalar #0 index", "scalar #0 i32"},
      {"gives %7", "gives %6"},
      {"mul %0 %3", "mul %3 %0"},
      {"mul %0 %3", "div %0 %3"},
      {" natural", ""},
      {"constant 100", "constant 101"},
      {"%25 #add", "%25 #max"},
      {"\"total\"", "\"sum\""},
      {"kernel \"stored\"", "kernel \"other\""},
      {"    return\n", "  } else {\n    return\n"},
      {"    fence #0\n    break\n  }\n", "    break\n  }\n  fence #0\n"},
  };
  std::set<ir::Hash> seen = {hash_of(stored_text())};
  for (const auto& [from, to] : edits)
    EXPECT_TRUE(seen.insert(hash_of(replaced(stored_text(), from, to))).second) << to;
}

TEST(Hash, IgnoresTheTextOfMessagesAndWithoutDebugSymbolsTheLines) {
  const std::string plain = replaced(stored_text(), "debug_symbols true", "debug_symbols false");
  EXPECT_EQ(hash_of(replaced(plain, "stored.cpp\" 12", "moved.cpp\" 13")), hash_of(plain));
  EXPECT_EQ(hash_of(replaced(plain, "\"unit \"", "\"thread \"")), hash_of(plain));
}

TEST(Hash, IgnoresHowValuesAreNumbered) {
  const ir::Kernel kernel = ir::parse(stored_text());
  ir::Kernel shifted = kernel;
  shifted.insts.insert(shifted.insts.begin(), ir::Inst{});
  for (ir::Inst& inst : shifted.insts) {
    for (ir::Value& operand : inst.operands) ++operand;
  }
  for (std::vector<ir::Value>& region : shifted.regions) {
    for (ir::Value& value : region) ++value;
  }
  ++shifted.functions[0].result;
  EXPECT_EQ(ir::hash(shifted), ir::hash(kernel));
}

TEST(Hash, IsWrittenAsThirtyTwoDigits) { EXPECT_EQ((ir::Hash{0xab, 1}.text()), "00000000000000ab0000000000000001"); }

}  // namespace
}  // namespace cubelet
