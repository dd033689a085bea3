#pragma once

#include <cubelet/core/export.hpp>
#include <stdexcept>
#include <string>

namespace cubelet {

/// What went wrong, for callers that handle some errors and pass others on.
enum class ErrorKind {
  kernel,         ///< A mistake in a kernel, found while tracing it.
  argument,       ///< A launch or another call was given something that it cannot take.
  limit,          ///< More than the device or the language allows.
  out_of_memory,  ///< An allocation failed.
  unsupported,    ///< The device cannot do this at all.
  check,          ///< A running kernel failed a check: an assertion, or an access in validate mode.
  device,         ///< The device or its driver is absent, lost or failing.
  internal,       ///< A fault in Cubelet itself.
};

/// Every error that Cubelet throws.
class CUBELET_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace cubelet
