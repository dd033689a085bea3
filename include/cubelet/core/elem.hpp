#pragma once

#include <cstdint>
#include <cubelet/core/export.hpp>
#include <cubelet/core/half.hpp>
#include <cubelet/core/minifloat.hpp>
#include <iosfwd>
#include <type_traits>

namespace cubelet {

// clang-format off
/// The scalar types, in the order in which the info block groups them.
enum class Elem : std::uint8_t {
  index,
  e2m1, e2m3, e3m2, e4m3, e5m2, ue8m0, f16, bf16, tf32, f32, f64,
  i8, i16, i32, i64,
  u8, u16, u32, u64,
  boolean
};
// clang-format on

/// The width of `Index` and of the sizes in the info block.
enum class AddressType : std::uint8_t { u32, u64 };

/// The element type of `Index`: a signed integer as wide as the kernel's address type.
struct index_t {
  std::int64_t value;
};

/// Several `T` as one element. The width is fixed when tracing, from 1 to 16.
template <class T>
struct Vec;

CUBELET_API std::ostream& operator<<(std::ostream& out, Elem elem);

namespace detail {

inline constexpr int elem_count = static_cast<int>(Elem::boolean) + 1;
inline constexpr int max_rank = 8;
inline constexpr int max_width = 16;

template <class T>
inline constexpr bool is_float =
    std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, f16> || std::is_same_v<T, bf16>;
template <class T>
inline constexpr bool is_integer =
    (std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8) || std::is_same_v<T, index_t>;
template <class T>
inline constexpr bool is_scalar = is_float<T> || is_minifloat<T> || is_integer<T> || std::is_same_v<T, bool>;

template <class T>
struct VecTraits {
  using Scalar = T;
  template <class U>
  using With = U;
};
template <class T>
struct VecTraits<Vec<T>> {
  using Scalar = T;
  template <class U>
  using With = Vec<U>;
};

/// `float` for both `float` and `Vec<float>`.
template <class T>
using ScalarOf = typename VecTraits<std::remove_const_t<T>>::Scalar;
/// `U`, as a vector if `T` is one.
template <class T, class U>
using Like = typename VecTraits<std::remove_const_t<T>>::template With<U>;
template <class T>
inline constexpr bool is_vec = !std::is_same_v<ScalarOf<T>, std::remove_const_t<T>>;
/// A user's plain struct.
template <class T>
inline constexpr bool is_record = !is_scalar<ScalarOf<T>>;

/// The scalar type of `T`. A struct moves as unsigned words, as wide as its alignment allows up to 32 bits.
template <class T>
constexpr Elem elem_of() {
  using S = ScalarOf<T>;
  if constexpr (std::is_same_v<S, index_t>) {
    return Elem::index;
  } else if constexpr (std::is_same_v<S, bool>) {
    return Elem::boolean;
  } else if constexpr (is_minifloat<S>) {
    return std::is_same_v<S, e2m1>    ? Elem::e2m1
           : std::is_same_v<S, e2m3>  ? Elem::e2m3
           : std::is_same_v<S, e3m2>  ? Elem::e3m2
           : std::is_same_v<S, e4m3>  ? Elem::e4m3
           : std::is_same_v<S, e5m2>  ? Elem::e5m2
           : std::is_same_v<S, ue8m0> ? Elem::ue8m0
                                      : Elem::tf32;
  } else if constexpr (is_float<S>) {
    return sizeof(S) == 8 ? Elem::f64 : sizeof(S) == 4 ? Elem::f32 : std::is_same_v<S, f16> ? Elem::f16 : Elem::bf16;
  } else if constexpr (is_integer<S>) {
    constexpr int step = sizeof(S) == 8 ? 3 : static_cast<int>(sizeof(S)) / 2;
    return static_cast<Elem>(static_cast<int>(std::is_signed_v<S> ? Elem::i8 : Elem::u8) + step);
  } else {
    static_assert(std::is_class_v<S> && std::is_trivially_copyable_v<S> && !is_vec<T>,
                  "An element is bool, an integer, a float of any size, a Vec of one of those, or a plain "
                  "(trivially copyable) struct.");
    return alignof(S) == 1 ? Elem::u8 : alignof(S) == 2 ? Elem::u16 : Elem::u32;
  }
}

/// A C++ element type, as the untyped builder sees it.
struct ElementType {
  Elem elem = Elem::f32;
  bool vector = false;
  int words = 0;  ///< How many `elem` a struct holds; 0 for anything else.

  bool operator==(const ElementType&) const = default;
};

template <class T>
constexpr ElementType element_type() {
  if constexpr (is_record<T>) {
    return {elem_of<T>(), false, static_cast<int>(sizeof(T) / (alignof(T) < 4 ? alignof(T) : 4))};
  } else {
    return {elem_of<T>(), is_vec<T>, 0};
  }
}

}  // namespace detail
}  // namespace cubelet
