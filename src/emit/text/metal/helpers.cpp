// The types and functions that Metal's spellings use, and the names that a user cannot have.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "emit/text/metal/dialect.hpp"

namespace cubelet::text {
namespace {

constexpr Snippet fixed[] = {
    // `atomic_float` is for device memory alone.
    {"add_float_threadgroup", R"(static float add_float_threadgroup(threadgroup atomic_uint* at, float more) {
  uint seen = atomic_load_explicit(at, memory_order_relaxed);
  while (!atomic_compare_exchange_weak_explicit(at, &seen, as_type<uint>(as_type<float>(seen) + more),
                                                memory_order_relaxed, memory_order_relaxed)) {
  }
  return as_type<float>(seen);
})"},
    {"multiply_blocks", R"(static ulong multiply_blocks(float a0, float a1, float b0, float b1, float c0, float c1) {
  simdgroup_float8x8 left, right, before, after;
  reinterpret_cast<thread float2&>(left.thread_elements()) = float2(a0, a1);
  reinterpret_cast<thread float2&>(right.thread_elements()) = float2(b0, b1);
  reinterpret_cast<thread float2&>(before.thread_elements()) = float2(c0, c1);
  simdgroup_multiply_accumulate(after, left, right, before);
  const float2 both = reinterpret_cast<thread float2&>(after.thread_elements());
  return as_type<ulong>(both);
})"}};

/// Metal's own may fail for no reason.
std::string strong_compare_exchange(std::string_view name, std::string_view space) {
  return fmt::format(R"(static uint {}({} atomic_uint* at, uint expected, uint desired) {{
  uint seen = expected;
  while (!atomic_compare_exchange_weak_explicit(at, &seen, desired, memory_order_relaxed, memory_order_relaxed)) {{
    if (seen != expected) break;
  }}
  return seen;
}})",
                     name, space);
}

/// Metal says nothing of a float that does not fit.
std::string saturating(const Dialect& dialect, Elem to) {
  const auto real = [&](double value) { return dialect.literal(Elem::f32, ir::from_double(Elem::f32, value)); };
  const double limit = std::ldexp(1.0, ir::bits_of(to) - (ir::is_signed(to) ? 1 : 0));
  return fmt::format("isnan(a) ? {} : a <= {} ? {} : a >= {} ? {} : {}(a)", dialect.literal(to, 0),
                     real(ir::is_signed(to) ? -limit : 0), dialect.literal(to, ir::identity(ir::Op::max, to)),
                     real(limit), dialect.literal(to, ir::identity(ir::Op::min, to)), dialect.type(to));
}

constexpr std::string_view scalars =
    " bool char uchar short ushort int uint long ulong half bfloat float double llong ullong ";
constexpr std::string_view keywords =
    " kernel vertex fragment device constant thread threadgroup threadgroup_imageblock ray_data object_data coherent "
    "half bfloat metal ";

/// What `using namespace metal` would make ambiguous, beside the names that start like `library_starts`.
constexpr std::string_view library =
    " abs absdiff access acos acosh addsat address all any array array_ref as_type asin asinh atan atan2 atanh bias "
    "ceil clamp clz complex component conditional coord copysign cos cosh cospi cross ctz declval determinant dfdx "
    "dfdy discard_fragment distance distance_squared divide dot enable_if exp exp10 exp2 extent extract_bits fabs "
    "faceforward fast fdim filter floor fma fmax fmax3 fmedian3 fmin fmin3 fmod fract frexp fwidth gradient2d "
    "gradient3d gradientcube hadd ilogb imageblock imaginary insert_bits interpolant isfinite isinf isnan isnormal "
    "isordered isunordered ldexp length length_squared level log log10 log2 mad24 madhi madsat main matrix max max3 "
    "median3 mesh min min3 mix modf mul24 mulhi nextafter normalize numeric_limits popcount pow powr precise rank "
    "raytracing reflect refract reverse_bits rhadd rint rotate round rsqrt sampler saturate select sign signbit sin "
    "sincos sinh sinpi smoothstep sqrt step subsat tan tanh tanpi transpose trunc uniform vec ";
constexpr std::string_view library_starts[] = {"atomic",  "depth", "is_",  "make_",   "mem_",    "memory_", "pack_",
                                               "packed_", "quad",  "simd", "texture", "thread_", "unpack_"};

}  // namespace

std::optional<std::string> MetalDialect::definition_of(std::string_view identifier) const {
  if (std::optional<std::string> found = find_snippet(fixed, identifier)) return found;
  const std::size_t last = identifier.rfind('_');
  if (last == std::string_view::npos) return std::nullopt;
  const std::string_view stem = identifier.substr(0, last), ending = identifier.substr(last + 1);
  if (stem == "any") return fmt::format("typedef {} __attribute__((__may_alias__)) {};", ending, identifier);
  if (stem == "compare_exchange") {
    return strong_compare_exchange(identifier, ending == "device" && has_fences_ ? "device coherent(device)" : ending);
  }

  const std::optional<ir::Type> named = parse_type(ending);
  if (!named) return std::nullopt;
  const std::string result = type(*named);
  if (stem == "opaque") return fmt::format("static {0} {1}(volatile {0} a) {{ return a; }}", result, identifier);
  if (stem == "f32_to") {
    return fmt::format("static {} {}(float a) {{ return {}; }}", result, identifier, saturating(*this, named->elem));
  }
  const std::optional<std::string> pattern = integer_pattern(stem, named->elem);
  if (!pattern) return std::nullopt;
  return fmt::format("static {0} {1}({2}) {{ return {0}({3}); }}", result, identifier,
                     parameter_list(result, operand_count(stem)), fill_integer_pattern(*this, *pattern, named->elem));
}

bool MetalDialect::is_reserved(std::string_view name, bool is_global) const {
  if (CppDialect::is_reserved(name, is_global) || is_listed(keywords, name)) return true;
  if (!is_global) return false;
  const std::string_view vector = name.substr(name.starts_with("vector_") ? 7 : 0);
  const auto starts_it = [&](std::string_view start) { return name.starts_with(start); };
  return is_listed(library, name) || std::ranges::any_of(library_starts, starts_it) || name.ends_with("_t") ||
         name.ends_with("_v") || is_listed(scalars, vector.substr(0, vector.find_first_of("12348")));
}

}  // namespace cubelet::text
