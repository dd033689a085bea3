// The SASS of the kernel library's default strategies. It runs on the shim, whose GPUs are an sm_90 and an sm_80, and
// which leaves the real NVRTC's cubins in the current folder.
#include <cubelet/ops.hpp>
#include <filesystem>

#include "sass.hpp"

namespace cubelet {
namespace {

Device hopper() { return Device::open("cuda:0"); }
Device ampere() { return Device::open("cuda:1"); }

/// Of the last kernel of that name that `work` launches. It must not spill.
Disassembly sass_of(const Device& device, const std::string& kernel, const std::function<void(Stream&)>& work) {
  std::filesystem::remove(kernel + ".cubin");
  device.compile(work);
  Disassembly sass = disassemble(kernel);
  EXPECT_EQ(sass.count(" STL") + sass.count(" LDL"), 0);
  return sass;
}

/// The instructions of the innermost loop around the first that has `part`.
Disassembly loop_around(const std::string& kernel, std::string_view part) {
  std::vector<std::string> lines;
  std::ifstream file(kernel + ".sass");
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  const auto first = std::ranges::find_if(lines, [&](const std::string& line) { return line.find(part) != line.npos; });
  for (auto last = first; last != lines.end(); ++last) {
    const std::size_t name = last->find("`(");
    if (last->find(" BRA") == last->npos || name == last->npos) continue;
    const auto label = std::find(lines.begin(), first, last->substr(name + 2, last->find(')', name) - name - 2) + ':');
    if (label != first) return {{label, last}};
  }
  ADD_FAILURE() << kernel << " has no loop with " << part;
  return {};
}

/// ptxas waits after each wgmma where it cannot prove that they may overlap.
void expect_overlapped_products(const std::string& kernel, const std::string& instruction) {
  const Disassembly loop = loop_around(kernel, instruction);
  EXPECT_EQ(loop.count(instruction), 4);
  EXPECT_EQ(loop.count("WARPGROUP.DEPBAR"), 1);
  EXPECT_EQ(loop.count("WARPGROUP.DEPBAR.LE gsb0, 0x1"), 1);
  EXPECT_EQ(loop.count("MEMBAR") + loop.count("CCTL") + loop.count(" BAR."), 0);
}

template <class T>
Disassembly matmul_on(const Device& device, const std::string& kernel, bool right_by_rows) {
  const Buffer<T> a = device.empty<T>({2048, 512});
  const Buffer<T> b = right_by_rows ? device.empty<T>({512, 2048}) : device.empty<T>({2048, 512}).permuted({1, 0});
  return sass_of(device, kernel, [&](Stream& stream) { ops::matmul(a, b, stream); });
}

TEST(LibrarySass, HopperOverlapsItsProductsWithEachOtherAndWithTheirLoads) {
  const std::string kernel = "multiply_with_producer";
  const Disassembly sass = matmul_on<bf16>(hopper(), kernel, true);
  expect_overlapped_products(kernel, "HGMMA.64x256x16.F32.BF16");
  EXPECT_EQ(sass.count("UTMALDG.2D.MULTICAST"), 2);
  EXPECT_EQ(sass.count("UTMALDG.2D"), 3);
  EXPECT_GT(sass.count("UTMASTG.2D"), 0);
  EXPECT_EQ(sass.count(" LDG") + sass.count("STS.U16"), 0);
  EXPECT_EQ(loop_around(kernel, "F2FP").count("MEMBAR.ALL.GPU"), 0);

  matmul_on<std::int8_t>(hopper(), kernel, false);
  expect_overlapped_products(kernel, "IGMMA.64x256x32.S8.S8");
  matmul_on<e4m3>(hopper(), kernel, false);
  expect_overlapped_products(kernel, "QGMMA.64x256x32.F32.E4M3.E4M3");
}

Var<f16> add_and_rectify(F32 sum, F32 bias) { return Var<f16>(max(sum + bias, 0)); }

TEST(LibrarySass, AnEpilogueLeavesTheProductsOverlapped) {
  const Buffer<f16> a = hopper().empty<f16>({2048, 2048});
  const Buffer<float> bias = hopper().empty<float>({2048});
  sass_of(hopper(), "multiply_with_producer",
          [&](Stream& stream) { ops::fused_matmul<add_and_rectify>(a, a.permuted({1, 0}), bias, stream); });
  expect_overlapped_products("multiply_with_producer", "HGMMA.64x256x16.F32");
}

TEST(LibrarySass, AmpereCopiesWholeChunksWhileItMultiplies) {
  const std::string kernel = "multiply_in_stages";
  matmul_on<bf16>(ampere(), kernel, true);
  const Disassembly loop = loop_around(kernel, "HMMA");
  EXPECT_EQ(loop.count("HMMA.16816.F32.BF16"), 128);
  EXPECT_EQ(loop.count("LDSM.16.M88.4"), 16);
  EXPECT_EQ(loop.count("LDSM.16.MT88.4"), 16);
  EXPECT_GT(loop.count("LDGSTS"), 0);
  EXPECT_EQ(loop.count("LDGSTS.E.BYPASS.128"), loop.count(" LDG") - loop.count("LDGDEPBAR"));
  EXPECT_EQ(loop.count("DEPBAR.LE SB0, 0x1"), 1);
  EXPECT_EQ(loop.count(" BAR."), 1);
  EXPECT_GT(matmul_on<std::int8_t>(ampere(), kernel, false).count("IMMA.16832.S8.S8"), 0);
}

TEST(LibrarySass, HopperGathersAConvolutionsWindowsByItself) {
  const Buffer<f16> x = hopper().empty<f16>({16, 64, 32, 32}), weights = hopper().empty<f16>({256, 64, 3, 3});
  const Disassembly sass = sass_of(hopper(), "convolve_with_producer",
                                   [&](Stream& stream) { ops::conv(x, weights, {}, {.padding = 1}, stream); });
  EXPECT_EQ(sass.count("UTMALDG.4D.IM2COL"), 1);
  expect_overlapped_products("convolve_with_producer", "HGMMA.64x256x16.F32");
}

TEST(LibrarySass, AttentionRunsOnTensorCores) {
  const Buffer<bf16> x = hopper().empty<bf16>({1, 2, 512, 128});
  const Disassembly sass = sass_of(hopper(), "attend_with_stages",
                                   [&](Stream& stream) { ops::attention(x, x, x, {.causal = true}, stream); });
  EXPECT_EQ(sass.count("HGMMA.64x64x16"), 8);
  EXPECT_EQ(sass.count("HGMMA.64x128x16"), 4);
  EXPECT_EQ(sass.count("gsb0 ;") + sass.count("gsb0;"), 2);  // The last of each product, which ends its group.
  EXPECT_EQ(sass.count("LDGSTS.E.BYPASS.128"), sass.count(" LDG") - sass.count("LDGDEPBAR"));
}

TEST(LibrarySass, LinesAreReadOnceAndSixteenBytesAtATime) {
  const Buffer<bf16> x = hopper().empty<bf16>({64, 4096});
  const Disassembly softmax =
      sass_of(hopper(), "normalise_held_lines", [&](Stream& stream) { ops::softmax(x, -1, stream); });
  const Disassembly norm =
      sass_of(hopper(), "normalise_held_lines", [&](Stream& stream) { ops::layer_norm(x, {}, {}, 1e-5, stream); });
  for (const Disassembly& sass : {softmax, norm}) {
    EXPECT_EQ(sass.count(" LDG") + sass.count(" STG"), 4);
    EXPECT_EQ(sass.count("LDG.E.128") + sass.count("STG.E.128"), 4);
  }
  const Buffer<float> y = hopper().empty<float>({64, 4096});
  const Disassembly sum = sass_of(hopper(), "reduce_lines", [&](Stream& stream) { ops::sum(y, 1, stream); });
  EXPECT_GE(sum.count("LDG.E.128"), 4);
  EXPECT_EQ(sum.count("LDG.E.128"), sum.count(" LDG"));
  const Disassembly scan = sass_of(hopper(), "scan_chunks", [&](Stream& stream) { ops::inclusive_sum(y, 1, stream); });
  EXPECT_GT(scan.count("STG.E.128"), 0);
  EXPECT_EQ(scan.count("LDG.E.128") + scan.count("STG.E.128"), scan.count(" LDG") + scan.count(" STG"));
}

TEST(LibrarySass, ASortKeepsItsTileInRegistersAndSharedMemory) {
  const Buffer<int> keys = hopper().empty<int>({1 << 16});
  const Disassembly sass =
      sass_of(hopper(), "move_tiles_by_digit", [&](Stream& stream) { ops::sort(keys, {}, stream); });
  EXPECT_EQ(sass.count(" STG"), 8);
}

}  // namespace
}  // namespace cubelet
