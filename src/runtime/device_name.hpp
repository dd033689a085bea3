#pragma once

#include "runtime/backend.hpp"

namespace cubelet::runtime {

struct DeviceName {
  const backend::Driver* driver = nullptr;
  int index = 0;

  /// "cpu", "cuda:0".
  std::string text() const;
};

/// Throws, and suggests the nearest, if no back end has this name. The device may still be absent.
DeviceName parse_device_name(std::string_view text, detail::Location where);

}  // namespace cubelet::runtime
