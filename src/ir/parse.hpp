#pragma once

#include "ir/kernel.hpp"

namespace cubelet::ir {

inline constexpr std::size_t max_text_bytes = std::size_t{1} << 28;

/// Reads what `print` writes. The kernel is verified and has `Index` resolved, so it is as good as one from `to_ir`.
/// Throws an error that starts with `file` and the line: of kind `limit` for a text that is too long or too deeply
/// nested, `unsupported` for a later version of the format, and otherwise `argument`.
Kernel parse(std::string_view text, std::string_view file = "text");

}  // namespace cubelet::ir
