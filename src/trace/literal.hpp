#pragma once

#include <cubelet/lang/trace.hpp>
#include <optional>
#include <string>

#include "ir/type.hpp"

namespace cubelet::detail {

/// The bits of `number` as an `elem`, if it fits. A float may round, but not to an infinity.
std::optional<ir::Bits> fit(Literal number, Elem elem);

std::string to_string(Literal number);

}  // namespace cubelet::detail
