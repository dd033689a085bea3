#pragma once

namespace cubelet::detail {

/// A line of the user's source. `file` has static storage.
struct Location {
  const char* file = "";
  int line = 0;
};

/// As a default argument, the caller's line. clang 14 has no `std::source_location`.
constexpr Location here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) { return {file, line}; }

/// A `Location` for an overload in which a list in braces must not be taken for one.
struct Caller {
  constexpr explicit Caller(Location at) : where(at) {}
  Location where;
};

}  // namespace cubelet::detail
