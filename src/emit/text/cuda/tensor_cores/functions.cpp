// The CUDA functions that hold the tensor cores' PTX. The name of each says which variant it is.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "emit/text/cpp/dialect.hpp"
#include "emit/text/cuda/tensor_cores/instructions.hpp"

namespace cubelet::text {
namespace {

constexpr Snippet fixed[] = {
    {"fence_for_wgmma",
     R"(static __device__ void fence_for_wgmma() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); })"},
    {"wgmma_fence",
     R"(static __device__ void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); })"},
    {"wgmma_commit",
     R"(static __device__ void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); })"},
    {"wgmma_wait",
     R"(template <int pending> static __device__ void wgmma_wait() { asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(pending) : "memory"); })"},
    // A descriptor's lowest 14 bits are its start, in units of 16 bytes. Nothing carries into the upper word.
    {"describe_factor",
     "static __device__ u64 describe_factor(const void* start, u64 rest) { return rest >> 32 << 32 | "
     "(((u32(__cvta_generic_to_shared(start)) & 0x3ffff) >> 4) + u32(rest)); }"},
    // The compiler does not know that wgmma is asynchronous. This keeps it from moving a use of a sum past a fence.
    {"pin_sum", R"(static __device__ void pin_sum(float& sum) { asm volatile("" : "+f"(sum) :: "memory"); }
static __device__ void pin_sum(u32& word) { asm volatile("" : "+r"(word) :: "memory"); }
static __device__ void pin_sum(int& sum) { asm volatile("" : "+r"(sum) :: "memory"); })"},
    {"pin_sums",
     "template <int count, class T> static __device__ __forceinline__ void pin_sums(T* sums) {\n#pragma unroll\n  for "
     "(int i = 0; i < count; ++i) pin_sum(sums[i]);\n}"},
};

/// What a name such as "m16n8k16_f32_f16_f16" says.
struct Variant {
  int rows = 0, columns = 0, depth = 0;
  std::string shape, types;  ///< "m16n8k16" and "f32.f16.f16".

  bool is_integer() const { return types.starts_with("s32"); }
  int factor_bytes() const { return types.ends_with("f16") ? 2 : types.ends_with("tf32") ? 4 : 1; }
};

std::optional<Variant> parse_variant(std::string_view text) {
  Variant variant;
  const char *next = text.data(), *const end = next + text.size();
  for (const auto& [letter, number] : {std::pair('m', &variant.rows), {'n', &variant.columns}, {'k', &variant.depth}}) {
    if (next == end || *next != letter) return std::nullopt;
    next = std::from_chars(next + 1, end, *number).ptr;
  }
  if (std::count(next, end, '_') != 3) return std::nullopt;
  variant.shape.assign(text.data(), next);
  variant.types.assign(next + 1, end);
  std::ranges::replace(variant.types, '_', '.');
  return variant;
}

/// `pattern` for each number from `first` on, with commas between.
std::string listed(std::string_view pattern, int count, int first = 0) {
  std::string text;
  for (int i = 0; i < count; ++i) text += (i == 0 ? "" : ", ") + fmt::format(fmt::runtime(pattern), first + i);
  return text;
}

/// "ldmatrix_x4" or "ldmatrix_x2_trans".
std::string define_ldmatrix(std::string_view name) {
  const int blocks = name[name.find("_x") + 2] - '0';
  return fmt::format(
      R"(static __device__ u32x{0} {1}(const void* row) {{ u32x{0} r; asm volatile("ldmatrix.sync.aligned.m8n8.x{0}{2}.shared.b16 {{{3}}}, [%{0}];" : {4} : "r"(u32(__cvta_generic_to_shared(row))) : "memory"); return r; }})",
      blocks, name, name.ends_with("_trans") ? ".trans" : "", listed("%{}", blocks),
      listed("\"=r\"(r.at[{}])", blocks));
}

std::string define_mma(std::string_view name, const Variant& variant) {
  constexpr int bytes_per_word_of_a_warp = 128;
  const int depth_bytes = variant.depth * variant.factor_bytes(), sums = variant.rows / 4;
  const int a = variant.rows * depth_bytes / bytes_per_word_of_a_warp, b = 8 * depth_bytes / bytes_per_word_of_a_warp;
  const auto type = [](int words) { return words == 1 ? "u32" : fmt::format("u32x{}", words); };
  const auto inputs = [](const std::string& factor, int words) {
    return listed("\"r\"(" + factor + (words == 1 ? ")" : ".at[{}])"), words);
  };
  return fmt::format(
      R"(static __device__ {0} {1}({2} a, {3} b, {0} c) {{ asm volatile("mma.sync.aligned.{4}.row.col.{5}.{6} {{{7}}}, {{{8}}}, {{{9}}}, {{{7}}};" : {10} : {11}, {12}); return c; }})",
      fmt::format("{}x{}", variant.is_integer() ? "i32" : "f32", sums), name, type(a), type(b), variant.shape,
      variant.types, variant.types.substr(0, 3), listed("%{}", sums), listed("%{}", a, sums),
      listed("%{}", b, sums + a), listed(variant.is_integer() ? "\"+r\"(c.at[{}])" : "\"+f\"(c.at[{}])", sums),
      inputs("a", a), inputs("b", b));
}

std::string define_wgmma(std::string_view name, const Variant& variant) {
  const int sums = variant.columns / 2;
  // The sum is kept, and floats are not negated. Only those of 16 bits can be transposed.
  const bool transposes = variant.factor_bytes() == 2;
  const std::string options = variant.is_integer() ? "1"
                              : transposes         ? "1, 1, 1, " + listed("%{}", 2, sums + 2)
                                                   : "1, 1, 1";
  return fmt::format(
      R"({}static __device__ __forceinline__ void {}({}* d, u64 a, u64 b) {{ asm volatile("wgmma.mma_async.sync.aligned.{}.{} {{{}}}, %{}, %{}, {};" : {} : "l"(a), "l"(b){} : "memory"); }})",
      transposes ? "template <int a_across, int b_across> " : "", name, variant.is_integer() ? "int" : "float",
      variant.shape, variant.types, listed("%{}", sums), sums, sums + 1, options,
      listed(variant.is_integer() ? "\"+r\"(d[{}])" : "\"+f\"(d[{}])", sums),
      transposes ? R"(, "n"(a_across), "n"(b_across))" : "");
}

/// With the left factor in registers.
std::string define_wgmmar(std::string_view name, const Variant& variant) {
  const int sums = variant.columns / 2;
  return fmt::format(
      R"(template <int b_across> static __device__ __forceinline__ void {}(float* d, const u32* a, u64 b) {{ asm volatile("wgmma.mma_async.sync.aligned.{}.{} {{{}}}, {{{}}}, %{}, 1, 1, 1, %{};" : {} : {}, "l"(b), "n"(b_across) : "memory"); }})",
      name, variant.shape, variant.types, listed("%{}", sums), listed("%{}", 4, sums), sums + 4, sums + 5,
      listed("\"+f\"(d[{}])", sums), listed("\"r\"(a[{}])", 4));
}

}  // namespace

std::optional<std::string> define_tensor_core_function(std::string_view name) {
  if (std::optional<std::string> found = find_snippet(fixed, name)) return found;
  for (const char* known : {"ldmatrix_x2", "ldmatrix_x4", "ldmatrix_x2_trans", "ldmatrix_x4_trans"}) {
    if (name == known) return define_ldmatrix(name);
  }
  const std::string_view stem = name.substr(0, name.find('_'));
  if (stem != "mma" && stem != "wgmma" && stem != "wgmmar") return std::nullopt;
  const std::optional<Variant> variant = parse_variant(name.substr(name.find('_') + 1));
  if (!variant) return std::nullopt;
  return (stem == "mma" ? define_mma : stem == "wgmma" ? define_wgmma : define_wgmmar)(name, *variant);
}

}  // namespace cubelet::text
