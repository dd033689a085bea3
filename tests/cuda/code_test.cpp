// What NVRTC makes of the generated source, read in its SASS. The environment names nvcc and nvdisasm.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cubelet/cubelet.hpp>
#include <fstream>
#include <sstream>

#include "../../bench/cuda/kernels.hpp"
#include "backends/cuda/toolchain.hpp"
#include "codegen/definition.hpp"
#include "sass.hpp"

namespace cubelet {
namespace {

Disassembly sass_of(const KernelDefinition& definition, int architecture = 90) {
  const cuda::Toolchain toolchain(cuda::Nvrtc(13), architecture);
  std::ofstream("code.cubin", std::ios::binary)
      << toolchain.compile(to_ir(definition), cudalike::Variant::assumed).image;
  return disassemble("code");
}

void expect_like_nvcc(const std::string& name, Dim3 cube_dim, int wide_loads, const Trace& trace) {
  const Disassembly ours = sass_of(define({.name = name, .cube_dim = cube_dim}, trace));
  EXPECT_EQ(std::system(fmt::format("\"$NVCC\" -arch=sm_90a -cubin -o code.cubin \"$PEERS/{}.cu\"", name).c_str()), 0);
  const Disassembly theirs = disassemble("code");
  fmt::print("{}: {} instructions, and nvcc's has {}\n", name, ours.instructions.size(), theirs.instructions.size());
  EXPECT_LE(ours.instructions.size() * 10, theirs.instructions.size() * 11);
  EXPECT_EQ(ours.count(" STL") + ours.count(" LDL"), 0);
  EXPECT_GT(ours.count(".CONSTANT"), 0);
  EXPECT_GE(ours.count("LDG.E.128"), wide_loads);
  EXPECT_EQ(ours.count("LDG.E.128"), wide_loads > 0 ? ours.count("LDG") : 0);
}

TEST(Sass, SaxpyIsAsShortAsNvccs) {
  expect_like_nvcc("saxpy", {256}, 2, [](KernelBuilder& b) {
    bench::saxpy(b.scalar<float>("a"), b.array<const Vec<float>>("x", 4), b.array<Vec<float>>("y", 4));
  });
}

TEST(Sass, GeluIsAsShortAsNvccs) {
  expect_like_nvcc("gelu", {256}, 1, [](KernelBuilder& b) {
    bench::gelu(b.array<const Vec<float>>("x", 4), b.array<Vec<float>>("y", 4));
  });
}

TEST(Sass, AReductionIsAsShortAsNvccs) {
  expect_like_nvcc("reduction", {256}, 1, [](KernelBuilder& b) {
    bench::reduction(b.array<const Vec<float>>("x", 4), b.array<float>("total"));
  });
}

TEST(Sass, ATransposeIsAsShortAsNvccs) {
  expect_like_nvcc("transpose", {bench::tile, bench::tile_rows}, 0, [](KernelBuilder& b) {
    bench::transpose(b.tensor<const float>("in", 2, 1), b.tensor<float>("out", 2, 1));
  });
}

TEST(Sass, EightHalvesAreOneLoadAndFourInstructions) {
  for (const Trace& trace : {Trace(square_and_add<f16>), Trace(square_and_add<bf16>)}) {
    const Disassembly sass = sass_of(define({.cube_dim = {64}}, trace), 80);
    EXPECT_EQ(sass.count("LDG"), 1);
    EXPECT_EQ(sass.count("LDG.E.128") + sass.count("STG.E.128"), 2);
    EXPECT_EQ(sass.count("HFMA2") - sass.count("-RZ, RZ"), 4);  // The second kind only loads a constant.
  }
}

TEST(Sass, AnIntegerSumUnderABranchIsOneReduxWhereThereIsOne) {
  const KernelDefinition definition = define({.cube_dim = {64}}, [](KernelBuilder& builder) {
    const Array<int> x = builder.array<int>("x");
    if_ (x[unit_pos()] > 0) x[unit_pos()] = plane::sum(x[unit_pos()]);
  });
  EXPECT_GT(sass_of(definition, 80).count("REDUX"), 0);
  EXPECT_EQ(sass_of(definition, 80).count("SHFL"), 0);
  EXPECT_GE(sass_of(definition, 75).count("SHFL"), 5);
}

F32 portable_tanh(F32 x) { return tanh(x); }

TEST(Sass, InlinePtxReplacesItsFallbackFromItsArchitectureOn) {
  const KernelDefinition definition = define({}, [](KernelBuilder& builder) {
    const Array<float> x = builder.array<float>("x");
    x[0] = ptx<portable_tanh>({"tanh.approx.f32 %0, %1;", 80}, x[0]);
  });
  EXPECT_EQ(sass_of(definition, 80).count("MUFU.TANH"), 1);
  EXPECT_EQ(sass_of(definition, 80).count("MUFU"), 1);
  EXPECT_EQ(sass_of(definition, 75).count("MUFU.TANH"), 0);
}

TEST(Sass, AProductRunsOnTensorCoresWithItsSumInRegisters) {
  struct Case {
    Trace trace;
    int architecture;
    std::string_view instruction;
  };
  const Case cases[] = {
      {multiply_tiles<f16, float>, 75, "HMMA.1688.F32"},
      {multiply_tiles<std::int8_t, int>, 75, "IMMA.8816.S8.S8"},
      {multiply_tiles<f16, float>, 80, "HMMA.16816.F32"},
      {multiply_tiles<bf16, float>, 80, "HMMA.16816.F32.BF16"},
      {multiply_tiles<tf32, float>, 80, "HMMA.1688.F32.TF32"},
      {multiply_tiles<std::int8_t, int>, 80, "IMMA.16832.S8.S8"},
      {multiply_tiles<e4m3, float>, 89, "QMMA.16832.F32.E4M3.E4M3"},
      {multiply_tiles<f16, float>, 90, "HGMMA.64x64x16.F32"},
      {multiply_tiles<tf32, float>, 90, "HGMMA.64x64x8.F32.TF32"},
      {multiply_tiles<std::int8_t, int>, 90, "IGMMA.64x64x32.S8.S8"},
      {multiply_tiles<e5m2, float>, 90, "QGMMA.64x64x32.F32.E5M2.E5M2"},
      {multiply_tiles<f16, float>, 120, "HMMA.16816.F32"},
  };
  for (const auto& [trace, architecture, instruction] : cases) {
    SCOPED_TRACE(fmt::format("{} on sm_{}", instruction, architecture));
    const Disassembly sass = sass_of(define({.cube_dim = {256}}, trace), architecture);
    EXPECT_GT(sass.count(instruction), 0);
    EXPECT_EQ(sass.count("LDSM") > 0, architecture != 90);
    EXPECT_EQ(
        sass.count(" STL") + sass.count(" LDL") + sass.count(" LDS ") + sass.count(" LDS.U8") + sass.count("FFMA"), 0);
  }
}

TEST(Sass, AGpuThatNvrtcDoesNotKnowGetsNoWgmma) {
  const Disassembly sass = sass_of(define({.cube_dim = {256}}, multiply_tiles<f16, float>), 91);
  EXPECT_GT(sass.count("HMMA.16816.F32"), 0);
  EXPECT_EQ(sass.count("HGMMA"), 0);
}

TEST(Source, OnlySm90aGetsWgmmaAndFloatsGetNoTensorCores) {
  KernelSettings settings{.cube_dim = {256}};
  settings.device.max_shared_memory = 64 * 1024;
  const auto has = [&](const char* architecture, const Trace& trace, const char* instruction) {
    return CudaCompiler(architecture).compile(define(settings, trace)).source.find(instruction) != std::string::npos;
  };
  EXPECT_TRUE(has("sm_90a", multiply_tiles<f16, float>, "wgmma."));
  EXPECT_FALSE(has("sm_90", multiply_tiles<f16, float>, "wgmma."));
  EXPECT_FALSE(has("sm_100a", multiply_tiles<f16, float>, "wgmma."));
  EXPECT_FALSE(has("sm_80", multiply_tiles<e4m3, float>, "mma."));
  EXPECT_FALSE(has("sm_90a", multiply_tiles<float, float>, "mma."));
}

TEST(Source, ATegrasCubinIsForThatGpuAlone) {
  const cuda::Nvrtc nvrtc(13);
  EXPECT_EQ(nvrtc.target_for(87), "sm_87");
  EXPECT_TRUE(nvrtc.target_for(111).starts_with("compute_")) << nvrtc.target_for(111);
}

TEST(Source, ALocalArrayIsAlignedForAnyVector) {
  const ComputeKernel kernel = CudaCompiler().compile(define({}, [](KernelBuilder& builder) {
    const Array<float> x = builder.array<float>("x"), own = local<float>(10);
    own[Index(x[0])] = 1;
    x[0] = Var<Vec<float>>(own.vectorized(4)[Index(x[1])]).sum();
  }));
  EXPECT_NE(kernel.source.find("__align__(16) float"), std::string::npos) << kernel.source;
}

TEST(Source, AnyNameCompiles) {
  const cuda::Nvrtc nvrtc(13);
  for (const char* name :
       {"exp", "sinf", "float4", "class", "3 */ \"\n#", "", "info", "A7", "function_name", "libraryPropertyType"}) {
    const ComputeKernel kernel = CudaCompiler().compile(define({.name = name}, [](KernelBuilder& builder) {
      F32 sum = 0;
      for (const char* word :
           {"int", "erff", "threadIdx", "NULL", "info", "u32", "__x", "v1", "x", "x", "\xc3\xa9\\"}) {
        const Array<float> x = builder.array<float>(word);
        x[unit_pos()] = sum += erf(x[0]) + builder.scalar<float>(word);
      }
    }));
    EXPECT_NE(nvrtc.compile(kernel.source, "names", "compute_75").find(".entry " + kernel.entry_point + '('),
              std::string::npos);
  }
}

TEST(Source, DebugSymbolsCarryTheUsersLinesIntoThePtx) {
  const int line = __LINE__ + 2;
  const ComputeKernel kernel = CudaCompiler().compile(
      define({.debug_symbols = true}, [](KernelBuilder& builder) { builder.array<int>("x")[0] = 7; }));
  const std::string ptx = cuda::Nvrtc(13).compile(kernel.source, "lines", "compute_75", true);
  EXPECT_NE(ptx.find("code_test.cpp\""), std::string::npos);
  EXPECT_NE(kernel.source.find(fmt::format("#line {} ", line)), std::string::npos) << kernel.source;
}

TEST(Source, WhatIsWrittenIsNotRestrictedAcrossABarrier) {
  const auto source = [](bool has_barrier) {
    return CudaCompiler()
        .compile(define({.cube_dim = {64}},
                        [&](KernelBuilder& builder) {
                          const Array<int> x = builder.array<int>("x");
                          x[unit_pos()] = 1;
                          if (has_barrier) sync_cube();
                          x[64 + unit_pos()] = x[0];
                        }))
        .source;
  };
  EXPECT_NE(source(false).find("__restrict__"), std::string::npos);
  EXPECT_EQ(source(true).find("__restrict__"), std::string::npos);
}

TEST(Compiler, RefusesWhatTheArchitectureLacks) {
  EXPECT_THROW(CudaCompiler("sm_70"), Error);
  EXPECT_THROW(CudaCompiler().compile(define({.cube_dim = {1, 1, 65}}, [](KernelBuilder&) {})), Error);
  const KernelDefinition large = define({.cube_dim = {2}}, [](KernelBuilder& builder) {
    const Array<int> x = builder.array<int>("x"), tile = shared<int>(25'000);
    tile[x[0]] = 1;
    sync_cube();
    x[1] = tile[x[2]];
  });
  EXPECT_THROW(CudaCompiler("sm_75").compile(large), Error);
  EXPECT_EQ(CudaCompiler("sm_80").compile(large).shared_memory_size, 100'000U);
  EXPECT_EQ((std::ostringstream() << CudaCompiler("sm_90a")).str(), "CUDA for sm_90a");
}

TEST(Binary, ADamagedOneNeverReachesTheDriver) {
  gpu::Binary binary;
  binary.entry_point = "name";
  binary.image = "image";
  const std::string stored = binary.store();
  EXPECT_EQ(gpu::Binary::restore(stored, 0).image, "image");
  for (std::size_t i = 0; i < stored.size(); ++i) {
    std::string changed = stored;
    changed[i] ^= 1;
    EXPECT_THROW(gpu::Binary::restore(changed, 0), Error);
    EXPECT_THROW(gpu::Binary::restore(stored.substr(0, i), 0), Error);
  }
}

using Maps = TensorMap<float, Tiled>;

Maps add_map(KernelBuilder& builder) {
  const detail::TileFormat format{.swizzle = Swizzle::bytes128, .rank = 2, .box = {8, 32}, .steps = {1, 1}};
  return LaunchArg<Maps>::expand(format, builder);
}

void move_tiles(KernelBuilder& builder) {
  const Maps from = add_map(builder), to = add_map(builder);
  const Array<float> tile = shared<float>(from.tile_size());
  const Barrier loaded(1);
  if_ (unit_pos() == 0) {
    loaded.arrive_and_expect(1024);
    from.multicast(tile, {cube_pos() * 8, 0}, loaded, 1 << (cluster_dim() - 1));
  }
  loaded.wait(0);
  if_ (unit_pos() == 0) {
    to.store(tile, {cube_pos() * 8, 0});
    to.store_add(tile, {0, 32});
  }
}

TEST(Sass, TilesMoveByTheTensorMemoryAcceleratorOnHopper) {
  const Disassembly sass = sass_of(define({.cube_dim = {64}}, move_tiles));
  for (const char* name : {"UTMALDG.2D", "UTMASTG.2D", "UTMAREDG.2D.ADD"}) EXPECT_EQ(sass.count(name), 1) << name;
  EXPECT_GT(sass.count("SYNCS.PHASECHK"), 0);
  EXPECT_EQ(sass.count(" LDG") + sass.count(" STL"), 0);  // No descriptor is copied either.
  EXPECT_LE(sass.count(" STG"), 2);  // A chunk and an element, in the loop for a row that ends within 16 bytes.

  const Disassembly clustered = sass_of(define({.cube_dim = {64}, .cluster_dim = {2}}, move_tiles));
  EXPECT_EQ(clustered.count("UTMALDG.2D.MULTICAST"), 1);
  EXPECT_GT(clustered.count("UCGABAR_WAIT"), 0);
}

TEST(Compiler, AWideMapOnBlackwellNeedsTheSpecificTarget) {
  const KernelDefinition definition = define({}, [](KernelBuilder& builder) {
    const detail::TileFormat format{.kind = detail::TileKind::im2col_wide,
                                    .swizzle = Swizzle::bytes128,
                                    .rank = 3,
                                    .box = {8, 1, 32},
                                    .steps = {1, 1, 1}};
    LaunchArg<TensorMap<const float, Im2colWide>>::expand(format, builder);
  });
  EXPECT_THROW(CudaCompiler("sm_100").compile(definition), Error);
  EXPECT_NE(CudaCompiler("sm_100a").compile(definition).source.find("TensorMap"), std::string::npos);
}

/// What `action` throws.
Error error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  return {ErrorKind::internal, "nothing was thrown"};
}

TEST(Compiler, TheDescriptorsOfMapsCountAsParameters) {
  const auto with_maps = [](int count) {
    return define({}, [&](KernelBuilder& builder) {
      for (int i = 0; i < count; ++i) LaunchArg<Maps>::expand({.rank = 1, .box = {4}, .steps = {1}}, builder);
    });
  };
  EXPECT_GT(sass_of(with_maps(200)).instructions.size(), 0);
  const KernelDefinition too_many = with_maps(256);  // Their descriptors alone take 32,768 bytes.
  const Error error = error_of([&] { CudaCompiler("sm_90").compile(too_many); });
  EXPECT_EQ(error.kind(), ErrorKind::limit);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "CUDA allows 32764", error.what());
  EXPECT_NO_THROW(CudaCompiler("sm_80").compile(too_many));  // It has no descriptors.
}

TEST(Compiler, OnlyTheUsersPtxIsBlamedWhenNvrtcRefuses) {
  // The source is for sm_90, and so has Cubelet's own PTX that sm_75 lacks.
  const KernelDefinition definition = define({.cube_dim = {64}}, move_tiles);
  const ComputeKernel kernel = CudaCompiler("sm_90").compile(definition);
  ASSERT_NE(kernel.source.find("asm volatile("), std::string::npos);
  const Error error = error_of([&] { cuda::Toolchain(cuda::Nvrtc(13), 75).build(kernel, to_ir(definition)); });
  EXPECT_EQ(error.kind(), ErrorKind::device);
  EXPECT_PRED_FORMAT2(testing::IsNotSubstring, "inline PTX", error.what());
}

TEST(Sass, TilesLoadByAsynchronousCopiesOnAmpere) {
  const KernelDefinition definition = define({.cube_dim = {64}}, move_tiles);
  EXPECT_GT(sass_of(definition, 80).count("LDGSTS.E.BYPASS.128"), 0);
  EXPECT_EQ(sass_of(definition, 75).count("LDGSTS"), 0);
}

}  // namespace
}  // namespace cubelet
