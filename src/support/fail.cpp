#include "support/fail.hpp"

namespace cubelet {

std::string describe(std::string_view file, int line) {
  return fmt::format("{}:{}", file.substr(file.find_last_of("/\\") + 1), line);
}

void throw_error(ErrorKind kind, detail::Location where, const std::string& message) {
  throw Error(kind, where.line > 0 ? describe(where) + ": " + message : message);
}

void throw_internal(const std::string& message) {
  throw Error(ErrorKind::internal, "a fault in Cubelet, not in your program: " + message);
}

}  // namespace cubelet
