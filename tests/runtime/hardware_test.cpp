#include <cubelet/runtime/hardware.hpp>

#include "common.hpp"

namespace cubelet::test {
namespace {

TEST(Hardware, TheCpuNamesItsInstructionSetFirstAndTheInterpreterHasNone) {
  const Device device = Device::best();
  if (device.name() == "cpu") {
    const std::string& first = features_of(device).at(0);
    EXPECT_TRUE(first == "avx512" || first == "avx2" || first == "sse4" || first == "neon") << first;
    EXPECT_NE(target_of(device).find("LLVM"), std::string::npos);
  }
  const Device interpreter = Device::open("reference");
  EXPECT_EQ(target_of(interpreter), "reference");
  EXPECT_TRUE(features_of(interpreter).empty());
  EXPECT_EQ(processors_of(interpreter), 0);
}

}  // namespace
}  // namespace cubelet::test
