// The SASS of the kernel library's default strategies. It runs on the shim, whose GPUs are an sm_90 and an sm_80, and
// which leaves the real NVRTC's cubins in the current folder. It prints the table of docs/tensor-cores.md.
#include <cubelet/ops.hpp>
#include <filesystem>
#include <optional>

#include "occupancy.hpp"

namespace cubelet {
namespace {

Device hopper() { return Device::open("cuda:0"); }
Device ampere() { return Device::open("cuda:1"); }

std::optional<Occupancy> occupancy;  ///< Of the kernel that was read last.

/// Of the last kernel of that name. It must not spill. With a title, it gets a row in the table.
Disassembly sass_of(const std::string& kernel, const std::string& title = "") {
  Disassembly sass = disassemble(kernel);
  const std::ptrdiff_t spills = sass.count(" STL") + sass.count(" LDL");
  EXPECT_EQ(spills, 0) << kernel;
  occupancy.emplace(kernel);
  if (!title.empty()) occupancy->print(title, spills);
  for (const char* ending : {".cubin", ".launch"}) std::filesystem::remove(kernel + ending);
  return sass;
}

/// From the first instruction that has `first`, up to the next that has `end`.
Disassembly between(const Disassembly& sass, std::string_view first, std::string_view end) {
  const auto has = [](std::string_view part) {
    return [=](const std::string& text) { return text.find(part) != text.npos; };
  };
  const auto start = std::ranges::find_if(sass.instructions, has(first));
  return {{start, std::find_if(start, sass.instructions.end(), has(end))}};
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

/// A multiprocessor's share of 3.35 TB/s is 25 KB in a microsecond. `loads` are what a unit starts before it waits.
void expect_loads_under_way(const Disassembly& loads) {
  EXPECT_GE(loads.count("LDG.E.128") * 16 * occupancy->units * occupancy->resident(), 32 * 1024);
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
Disassembly matmul_on(const Device& device, const std::string& kernel, bool right_by_rows,
                      const std::string& title = "", const Shape& sides = {2048, 512, 2048}) {
  const Buffer<T> a = device.empty<T>({sides[0], sides[1]});
  ops::matmul(a, right_by_rows ? device.empty<T>({sides[1], sides[2]})
                               : device.empty<T>({sides[2], sides[1]}).permuted({1, 0}));
  return sass_of(kernel, title);
}

TEST(LibrarySass, HopperOverlapsItsProductsWithEachOtherAndWithTheirLoads) {
  const std::string kernel = "multiply_with_producer";
  const Disassembly sass = matmul_on<bf16>(hopper(), kernel, true, "`matmul`, tiles of 128 × 256");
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

TEST(LibrarySass, TheTileAndThePartsOfTheDepthKeepTheMultiprocessorsBusy) {
  const std::string kernel = "multiply_with_producer";
  const auto expect_busy = [&](const Shape& sides, int columns, const std::string& title) {
    matmul_on<bf16>(hopper(), kernel, false, title, sides);
    expect_overlapped_products(kernel, "HGMMA.64x" + std::to_string(columns) + "x16.F32.BF16");
    EXPECT_GE(occupancy->cubes, 128) << sides;
  };
  expect_busy({1024, 768, 3072}, 192, "128 × 192");
  expect_busy({1024, 768, 2048}, 128, "128 × 128");
  expect_busy({64, 768, 8192}, 64, "64 × 64");
  expect_busy({16, 8192, 2048}, 128, "64 × 128, with the depth in parts");
  sass_of("add_parts", "Adding the parts");
}

Var<f16> add_and_rectify(F32 sum, F32 bias) { return Var<f16>(max(sum + bias, 0)); }

TEST(LibrarySass, AnEpilogueLeavesTheProductsOverlapped) {
  const Buffer<f16> a = hopper().empty<f16>({2048, 2048});
  const Buffer<float> bias = hopper().empty<float>({2048});
  ops::fused_matmul<add_and_rectify>(a, a.permuted({1, 0}), bias);
  sass_of("multiply_with_producer");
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
  ops::conv(x, weights, {}, {.padding = 1});
  const Disassembly sass = sass_of("convolve_with_producer", "`conv`");
  EXPECT_EQ(sass.count("UTMALDG.4D.IM2COL"), 1);
  expect_overlapped_products("convolve_with_producer", "HGMMA.64x256x16.F32");
}

TEST(LibrarySass, HopperWorksOutASoftmaxWhileItMultiplies) {
  const std::string kernel = "attend_with_producer";
  for (const auto& [features, keys] : {std::pair(128, 128), {64, 112}}) {
    const Buffer<bf16> x = hopper().empty<bf16>({1, 2, 768, features});
    ops::attention(x, x, x, {.causal = features == 128});
    const Disassembly sass = sass_of(kernel, "`attention`, " + std::to_string(features) + " features");
    // With fewer at the start, the groups would wait for ever for the registers that they ask for.
    EXPECT_EQ(occupancy->registers, features == 128 ? 168 : 128);
    EXPECT_EQ(sass.count("USETMAXREG"), 2);
    const Disassembly loop = loop_around(kernel, ".tnspB");
    EXPECT_EQ(loop.count("HGMMA"), (features + keys) / 16);
    EXPECT_EQ(loop.count("gsb0 ;") + loop.count("gsb0;"), 2);  // The last of each product, which ends its group.
    EXPECT_EQ(loop.count(" LDS") + loop.count(" STS") + loop.count(" BAR.") + loop.count("PRMT"), 0);
    EXPECT_EQ(loop.count("DEPBAR.LE gsb0, 0x0"), 1);
    EXPECT_GE(between(loop, "gsb0, 0x1", "gsb0, 0x0").count("MUFU.EX2"), keys / 2);
  }
}

TEST(LibrarySass, AmpereKeepsItsScoresInRegisters) {
  const Buffer<bf16> x = ampere().empty<bf16>({1, 2, 512, 128});
  ops::attention(x, x, x, {.causal = true});
  const Disassembly sass = sass_of("attend_with_stages");
  EXPECT_EQ(sass.count("HMMA.16816.F32.BF16"), 128);
  EXPECT_EQ(sass.count(" STS"), 0);
  EXPECT_EQ(sass.count("LDGSTS.E.BYPASS.128"), sass.count(" LDG") - sass.count("LDGDEPBAR"));
}

TEST(LibrarySass, DecodingHasManyLoadsUnderWay) {
  const Buffer<bf16> cache = hopper().empty<bf16>({1, 2, 4096, 128});
  for (const int heads : {1, 4}) {
    ops::attention(hopper().empty<bf16>({1, 2 * heads, 1, 128}), cache, cache);
    sass_of("attend_to_split", heads == 1 ? "Decoding, one query to a cube" : "Decoding, four queries to a cube");
    expect_loads_under_way(between(loop_around("attend_to_split", "LDG.E.128"), "LDG.E.128", "MUFU.EX2"));
  }
  sass_of("merge_splits", "Merging the splits");
}

TEST(LibrarySass, LinesAreReadOnceAndSixteenBytesAtATime) {
  const Buffer<bf16> x = hopper().empty<bf16>({64, 4096}), weights = hopper().empty<bf16>({4096});
  ops::softmax(x, -1);
  const Disassembly softmax = sass_of("normalise_held_lines", "`softmax` of 4,096");
  ops::layer_norm(x, weights, weights);
  const Disassembly norm = sass_of("normalise_held_lines", "`layer_norm` of 4,096");
  for (const Disassembly& sass : {softmax, norm})
    EXPECT_EQ(sass.count("LDG.E.128") + sass.count("STG.E.128"), sass.count(" LDG") + sass.count(" STG"));
  EXPECT_EQ(softmax.count(" LDG"), softmax.count(" STG"));
  EXPECT_EQ(between(softmax, " LDG", "FMNMX").count(" LDG"), softmax.count(" LDG"));

  const Buffer<float> y = hopper().empty<float>({64, 4096});
  ops::sum(y, 1);
  const Disassembly sum = sass_of("reduce_lines", "`sum`");
  expect_loads_under_way(between(sum, " LDG", "FADD"));
  EXPECT_EQ(sum.count("LDG.E.128"), sum.count(" LDG"));
  ops::inclusive_sum(y, 1);
  const Disassembly scan = sass_of("scan_chunks", "Scan of short lines");
  EXPECT_GT(scan.count("STG.E.128"), 0);
  EXPECT_EQ(scan.count("LDG.E.128") + scan.count("STG.E.128"), scan.count(" LDG") + scan.count(" STG"));
}

TEST(LibrarySass, ALongScanLoadsItsWholeTileAtOnceAndNeedsNoFence) {
  ops::inclusive_sum(hopper().empty<float>({1 << 16}));
  const Disassembly sass = sass_of("scan_tiles", "Scan of long lines");
  EXPECT_EQ(between(sass, "LDG.E.128", "FADD").count("LDG.E.128"), 8);
  EXPECT_EQ(sass.count("LDG.E.128") + sass.count("STG.E.128"), 16);
  EXPECT_EQ(sass.count("MEMBAR"), 0);
  EXPECT_EQ(loop_around("scan_tiles", "LDG.E.64.STRONG").count("LDG.E.64.STRONG"), 1);
  EXPECT_GE(occupancy->resident(), 3);
}

TEST(LibrarySass, ASortKeepsItsTileInRegistersAndSharedMemory) {
  const Buffer<int> keys = hopper().empty<int>({1 << 16});
  ops::sort(keys);
  EXPECT_GT(sass_of("count_all_digits", "`sort`, counting").count("LDG.E.128"), 0);
  const Disassembly sass = sass_of("sweep_digit", "`sort`, a round");
  EXPECT_EQ(sass.count("MEMBAR"), 0);
  EXPECT_EQ(loop_around("sweep_digit", "LDG.E.STRONG").count("LDG.E.STRONG"), 4);
  EXPECT_LE(sass.count(" LOP3") + sass.count(" SHF") + sass.count(" SEL") + sass.count(" ISETP"),
            32 * 45);  // Of 32 keys.
  EXPECT_GE(occupancy->resident(), 3);
  ops::sort_by_key(keys, keys);
  sass_of("sweep_digit", "`sort_by_key`, a round");
}

}  // namespace
}  // namespace cubelet
