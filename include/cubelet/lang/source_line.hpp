// Lets a helper's errors and reports name the line that called it.
#pragma once

#include <cubelet/core/location.hpp>

namespace cubelet {

/// A `file` and a `line`. It is the last parameter, `where`, of the language's and the runtime's functions.
using SourceLine = detail::Location;

/// As a default argument, the line of the call.
constexpr SourceLine this_line(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  return {file, line};
}

}  // namespace cubelet
