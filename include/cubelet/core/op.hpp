#pragma once

#include <cstdint>

namespace cubelet::detail {

/// The IR's operations.
enum class Op : std::uint8_t {
#define CUBELET_OP(name, ...) name,
#define CUBELET_MAP CUBELET_OP
#define CUBELET_MATH CUBELET_OP
#include <cubelet/core/op_table.inc>
#undef CUBELET_OP
#undef CUBELET_MAP
#undef CUBELET_MATH
};

}  // namespace cubelet::detail
