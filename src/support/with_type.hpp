// From an element type that is a value to one that is a type.
#pragma once

#include <cubelet/core/elem.hpp>

namespace cubelet {

/// Calls `use.operator()<T>()` with the one of `Types` that is `elem`.
template <class... Types, class Use>
void among(Elem elem, Use use) {
  ((detail::elem_of<Types>() == elem ? use.template operator()<Types>() : void()), ...);
}

/// Among all the scalars that a buffer can hold.
template <class Use>
void with_type(Elem elem, Use use) {
  among<e2m1, e2m3, e3m2, e4m3, e5m2, ue8m0, f16, bf16, tf32, float, double, std::int8_t, std::int16_t, std::int32_t,
        std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, bool>(elem, use);
}

}  // namespace cubelet
