// Inline PTX for NVIDIA GPUs, beside what every other device runs.
#pragma once

#include <cubelet/lang/call.hpp>

namespace cubelet {
namespace detail {

/// The instructions, and the first architecture that has them: `{"tanh.approx.f32 %0, %1;", 75}`.
struct PtxText {
  std::string text;
  int since;
  Location where;

  PtxText(const char* ptx, int architecture = 0, Location at = here()) : text(ptx), since(architecture), where(at) {}
  PtxText(std::string ptx, int architecture = 0, Location at = here())
      : text(std::move(ptx)), since(architecture), where(at) {}
};

/// Checks the text against the operands, and gives a number that tells it from any other.
CUBELET_API std::uint64_t check_ptx(const PtxText& ptx, std::size_t inputs);
/// Gives the text to the helper that was called last.
CUBELET_API void attach_ptx(const PtxText& ptx);

template <class T>
inline constexpr bool fits_ptx_register = false;
template <class T>
inline constexpr bool fits_ptx_register<Var<T>> = is_scalar<T> && sizeof(T) >= 2 && !std::is_same_v<T, index_t>;

template <auto Fallback, class Result, class... Parameters>
Result ptx_fallback(Comptime<std::uint64_t> /*text*/, const Parameters&... inputs) {
  static_assert(
      (fits_ptx_register<Result> && ... && fits_ptx_register<Parameters>),
      "PTX takes and gives scalars of 16, 32 or 64 bits. Convert a Bool, a byte or an Index, and split a Vec.");
  return Fallback(inputs...);
}

template <auto Fallback, class Result, class... Parameters, class... Arguments>
Result call_ptx(Result (* /*fallback*/)(Parameters...), const PtxText& ptx, const Arguments&... arguments) {
  const std::uint64_t identity = check_ptx(ptx, sizeof...(Parameters));
  Result result = call<ptx_fallback<Fallback, Result, std::remove_cvref_t<Parameters>...>>(identity, arguments...);
  attach_ptx(ptx);
  return result;
}

}  // namespace detail

/// On an NVIDIA GPU, runs `text` with the result as `%0` and the arguments from `%1` on. On any other device, and on a
/// GPU older than the text asks for, it is `Fallback(arguments...)`, whose signature gives the types.
template <auto Fallback, class... Arguments>
auto ptx(const detail::PtxText& text, const Arguments&... arguments) {
  return detail::call_ptx<Fallback>(+Fallback, text, arguments...);
}

}  // namespace cubelet
