#pragma once

#include <cstdint>

namespace cubelet::detail {

/// The IR's operations. g++ and clang extend a byte of 128 or more differently when they pass it, so this has two.
enum class Op : std::uint16_t {  // NOLINT(performance-enum-size)
#define CUBELET_OP(name, ...) name,
#define CUBELET_MAP CUBELET_OP
#define CUBELET_MATH CUBELET_OP
#include <cubelet/core/op_table.inc>
#undef CUBELET_OP
#undef CUBELET_MAP
#undef CUBELET_MATH
};

}  // namespace cubelet::detail
