// A user's inline PTX is a function whose body is the portable fallback, and whose name holds the PTX:
// "ptx sm_75 tanh.approx.f32 %0, %1;". So every pass keeps it, the hash covers it, and only CUDA needs to know of it.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::ir {

struct InlinePtx {
  int since = 0;  ///< The first architecture that has it.
  std::string text;

  std::string function_name() const { return std::string(prefix) + std::to_string(since) + ' ' + text; }

  static std::optional<InlinePtx> of(const Function& function) {
    if (!function.name.starts_with(prefix)) return std::nullopt;
    const std::string rest = function.name.substr(prefix.size());
    return InlinePtx{std::stoi(rest), rest.substr(rest.find(' ') + 1)};
  }

  /// No C++ function has a space in its name.
  static constexpr std::string_view prefix = "ptx sm_";
};

}  // namespace cubelet::ir
