// The types and functions that CUDA's spellings use, and the names that a user cannot have.
#include <fmt/format.h>

#include <algorithm>

#include "emit/text/cuda/dialect.hpp"
#include "emit/text/cuda/tensor_cores/instructions.hpp"

namespace cubelet::text {
namespace {

struct Entry {
  std::string_view name, text;
};

constexpr Entry fixed[] = {
    {"i8", "typedef signed char i8;"},
    {"u8", "typedef unsigned char u8;"},
    {"i16", "typedef short i16;"},
    {"u16", "typedef unsigned short u16;"},
    {"u32", "typedef unsigned u32;"},
    {"i64", "typedef long long i64;"},
    {"u64", "typedef unsigned long long u64;"},
    {"f16", "typedef unsigned short f16;"},
    {"bf16", "typedef unsigned short bf16;"},
    {"GridPiece", "struct GridPiece { i64 first[3], grid[3]; };"},
    {"pack2", "static __device__ u32 pack2(u16 a, u16 b) { return a | u32(b) << 16; }"},
    {"pack4",
     "static __device__ u32 pack4(u8 a, u8 b, u8 c, u8 d) { return a | u32(b) << 8 | u32(c) << 16 | u32(d) << 24; }"},
    {"bf16_to_f32", "static __device__ float bf16_to_f32(bf16 a) { return __uint_as_float(u32(a) << 16); }"},
    {"f16_to_f32",
     R"(static __device__ float f16_to_f32(f16 a) { float r; asm("cvt.f32.f16 %0, %1;" : "=f"(r) : "h"(a)); return r; })"},
    {"f32_to_f16",
     R"(static __device__ f16 f32_to_f16(float a) { f16 r; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(r) : "f"(a)); return r; })"},
    {"f32_to_bf16",
     R"(static __device__ bf16 f32_to_bf16(float a) { bf16 r; asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(r) : "f"(a)); return r; })"},
    {"rough_sqrt",
     R"(static __device__ float rough_sqrt(float a) { float r; asm("sqrt.approx.f32 %0, %1;" : "=f"(r) : "f"(a)); return r; })"},
};

/// What C leaves undefined or lacks. {T} is the type, {B} its bits, {Z} its unsigned twin, and {U} that but at least
/// 32 bits wide, with {W} bits. {ll} picks the intrinsic for {U}.
constexpr Entry on_integers[] = {
    {"add", "{U}(a) + {U}(b)"},
    {"sub", "{U}(a) - {U}(b)"},
    {"mul", "{U}(a) * {U}(b)"},
    {"neg", "0 - {U}(a)"},
    {"abs", "a > 0 ? {U}(a) : 0 - {U}(a)"},
    {"shift_left", "{U}(a) << (b & ({B} - 1))"},
    {"shift_right", "a >> (b & ({B} - 1))"},
    {"popcount", "__popc{ll}({Z}(a))"},
    {"leading_zeros", "__clz{ll}({Z}(a)) - ({W} - {B})"},
    {"trailing_zeros", "a == 0 ? {B} : __ffs{ll}(a) - 1"},
    {"reverse_bits", "__brev{ll}({Z}(a)) >> ({W} - {B})"},
};

std::optional<ir::Type> parse_type(std::string_view name) {
  const std::size_t x = name.find('x');
  for (int elem = 1; elem < detail::elem_count; ++elem) {
    if (name.substr(0, x) != ir::name_of(static_cast<Elem>(elem))) continue;
    for (int width = 1; width <= detail::max_width; ++width) {
      const ir::Type type = {static_cast<Elem>(elem), width};
      if (name == ir::name_of(type)) return type;
    }
  }
  return std::nullopt;
}

std::optional<std::string> integer_result(std::string_view stem, Elem elem) {
  const bool is_signed = ir::is_signed(elem);
  const int size = ir::size_of(elem);
  if (stem == "div") return is_signed ? "b == 0 ? 0 : b == -1 ? {T}(0 - {U}(a)) : a / b" : "b == 0 ? 0 : a / b";
  if (stem == "rem") return is_signed ? "b == 0 || b == -1 ? 0 : a % b" : "b == 0 ? 0 : a % b";
  if (stem == "mul_high") {
    if (size < 4) return "{U}(a) * {U}(b) >> {B}";
    return fmt::format("__{}mul{}hi(a, b)", is_signed ? "" : "u", size == 8 ? "64" : "");
  }
  const Entry* found = std::ranges::find(on_integers, stem, &Entry::name);
  return found == std::end(on_integers) ? std::nullopt : std::optional(std::string(found->text));
}

/// PTX's conversion saturates at 32 or 64 bits, and gives 0 for NaN only from a float to 32 bits.
std::string saturating(Elem from, Elem to) {
  const int size = ir::size_of(to);
  const std::string_view target = size == 8 ? (ir::is_signed(to) ? "ll" : "ull") : to == Elem::u32 ? "uint" : "int";
  std::string text = fmt::format("__{}2{}_rz(a)", from == Elem::f32 ? "float" : "double", target);
  if (size < 4) {
    text = fmt::format("min(max({}, {}), {})", text, ir::to_integer(to, ir::identity(ir::Op::max, to)),
                       ir::identity(ir::Op::min, to));
  }
  return from == Elem::f32 && size < 8 ? text : "a != a ? 0 : " + text;
}

int operand_count(std::string_view stem) {
  const ir::Rule rule = std::ranges::find(ir::op_table, stem, &ir::OpInfo::name)->rule;
  return rule == ir::Rule::unary ? 1 : rule == ir::Rule::binary ? 2 : 3;
}

std::string parameters(const std::string& type, int count) {
  std::string text = type + " a";
  for (int i = 1; i < count; ++i) text += fmt::format(", {} {}", type, static_cast<char>('a' + i));
  return text;
}

/// For one half or a pair. Before sm_90, bf16 has `fma` but no sum or product.
std::string half_body(std::string_view stem, ir::Type type, int architecture, bool may_fuse) {
  const std::string name = ir::name_of(type);
  const bool is_pair = type.width == 2, is_arithmetic = stem == "add" || stem == "sub" || stem == "mul";
  if (is_arithmetic && type.elem == Elem::bf16 && architecture < 90) {
    const auto number = [&](double value) { return ir::from_double(Elem::bf16, value) * (is_pair ? 0x10001 : 1); };
    if (stem == "mul") return fmt::format("return fma_{}(a, b, {:#x});", name, number(-0.0));
    return fmt::format("return fma_{}(b, {:#x}, a);", name, number(stem == "add" ? 1 : -1));
  }
  const char kind = is_pair ? 'r' : 'h';
  std::string registers = "%0", inputs;
  for (int i = 0; i < operand_count(stem); ++i) {
    registers += fmt::format(", %{}", i + 1);
    inputs += fmt::format("{}\"{}\"({})", i == 0 ? "" : ", ", kind, static_cast<char>('a' + i));
  }
  const bool rounds = stem == "fma" || (is_arithmetic && !may_fuse);
  return fmt::format(R"({} r; asm("{}{}.{} {};" : "={}"(r) : {}); return r;)", is_pair ? "u32" : name, stem,
                     rounds ? ".rn" : "", name, registers, kind, inputs);
}

bool is_listed(std::string_view list, std::string_view word) {
  return list.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class "
    "compl "
    "concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default "
    "delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long "
    "mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch "
    "template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void "
    "volatile wchar_t while xor xor_eq assert errno linux unix offsetof stdin stdout stderr va_arg va_copy va_end "
    "va_start threadIdx blockIdx blockDim gridDim warpSize ";

/// What CUDA declares without a header. Most come with an `f` after them too.
constexpr std::string_view library =
    " abs acos acosh asin asinh atan atan2 atanh cbrt ceil clock clock64 copysign cos cosh cospi cyl_bessel_i0 "
    "cyl_bessel_i1 dim3 erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs fdim fdivide floor fma fmax fmin fmod "
    "free frexp hypot ilogb isfinite isinf isnan j0 j1 jn labs ldexp lgamma llabs llmax llmin llrint llround log log10 "
    "log1p log2 logb lrint lround main malloc max memcpy memset min modf nan nearbyint nextafter norm norm3d norm4d "
    "normcdf normcdfinv nv pow print rcbrt remainder remquo rhypot rint rnorm rnorm3d rnorm4d round rsqrt saturate "
    "scalbln scalbn signbit sin sincos sincospi sinh sinpi sqrt std tan tanh tgamma trunc ullmax ullmin umax umin "
    "va_list vprint y0 y1 yn all any ballot mulhi mul24 umul24 mul64hi syncthreads ";
constexpr std::string_view vector_stems =
    " char uchar short ushort int uint long ulong longlong ulonglong float double ";

}  // namespace

std::optional<std::string> CudaDialect::definition_of(std::string_view identifier) const {
  if (const Entry* found = std::ranges::find(fixed, identifier, &Entry::name); found != std::end(fixed)) {
    return std::string(found->text);
  }
  if (std::optional<std::string> found = transfers_.definition_of(identifier)) return found;
  if (std::optional<std::string> found = define_tensor_core_function(identifier)) return found;
  const std::size_t last = identifier.rfind('_');
  const std::optional<ir::Type> named = parse_type(identifier.substr(last + 1));
  if (!named || (last == std::string_view::npos && named->width == 1)) return std::nullopt;
  if (last == std::string_view::npos) {
    const std::string members = is_packed(*named) ? fmt::format("u32 words[{}]", ir::size_of(*named) / 4)
                                                  : fmt::format("{} at[{}]", type(named->scalar()), named->width);
    return fmt::format("struct alignas({}) {} {{ {}; }};", alignment_of(*named), identifier, members);
  }

  const std::string_view stem = identifier.substr(0, last);
  const Elem elem = named->elem;
  const std::string result = named->width == 2 ? "u32" : type(elem);
  const auto function = [&](const std::string& given, const std::string& body) {
    return fmt::format("static __device__ {} {}({}) {{ {} }}", result, identifier, given, body);
  };
  if (stem == "f32_to" || stem == "f64_to") {
    const Elem from = stem == "f32_to" ? Elem::f32 : Elem::f64;
    return function(parameters(type(from), 1), fmt::format("return {}({});", result, saturating(from, elem)));
  }
  if (ir::is_float(elem)) {
    return function(parameters(result, operand_count(stem)),
                    half_body(stem, *named, options_.architecture, kernel_.settings.fuse_multiply_add));
  }
  const std::optional<std::string> pattern = integer_result(stem, elem);
  if (!pattern) return std::nullopt;
  const bool is_wide = ir::size_of(elem) == 8;
  const std::string value =
      fmt::format(fmt::runtime(*pattern), fmt::arg("T", result), fmt::arg("B", ir::bits_of(elem)),
                  fmt::arg("Z", type(ir::unsigned_of_size(ir::size_of(elem)))), fmt::arg("U", is_wide ? "u64" : "u32"),
                  fmt::arg("W", is_wide ? 64 : 32), fmt::arg("ll", is_wide ? "ll" : ""));
  return function(parameters(result, operand_count(stem)), fmt::format("return {}({});", result, value));
}

bool CudaDialect::is_reserved(std::string_view name, bool is_global) const {
  const bool may_be_macro = name.size() > 2 && std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
  if (may_be_macro || name.starts_with("cuda") || is_listed(keywords, name)) return true;
  if (!is_global) return false;
  const std::string_view stem = name.substr(0, name.size() - 1);
  return is_listed(library, name) || (name.ends_with('f') && is_listed(library, stem)) || name.ends_with("_t") ||
         name.starts_with("CU") || is_listed(vector_stems, name.substr(0, name.find_first_of("1234")));
}

}  // namespace cubelet::text
