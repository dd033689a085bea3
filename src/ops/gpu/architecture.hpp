#pragma once

#include <cubelet/runtime/hardware.hpp>

#include "ops/strategies.hpp"

namespace cubelet::library {

/// 90 for sm_90a, and 0 for what is not NVIDIA's.
inline int architecture_of(const Call& call) {
  const std::string_view target = forced_kind().starts_with("sm_") ? forced_kind() : target_of(call.stream.device());
  const bool is_nvidia = target.starts_with("sm_") || target.starts_with("compute_");
  return is_nvidia ? std::stoi(std::string(target.substr(target.find('_') + 1, 4))) : 0;
}

}  // namespace cubelet::library
