// Throwing errors. A user's mistake and a broken invariant are different things, and read differently.
#pragma once

#include <fmt/core.h>

#include <cubelet/core/error.hpp>
#include <cubelet/core/location.hpp>
#include <string>
#include <string_view>

namespace cubelet {

/// "blur.cpp:14", without the folder.
std::string describe(std::string_view file, int line);
inline std::string describe(detail::Location where) { return describe(where.file, where.line); }

/// Throws `message`, after the line if that is known.
[[noreturn]] void throw_error(ErrorKind kind, detail::Location where, const std::string& message);

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, detail::Location where, fmt::format_string<Args...> format, Args&&... args) {
  throw_error(kind, where, fmt::format(format, std::forward<Args>(args)...));
}

[[noreturn]] void throw_internal(const std::string& message);

/// For what no program should be able to cause.
template <class... Args>
[[noreturn]] void fail_internal(fmt::format_string<Args...> format, Args&&... args) {
  throw_internal(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace cubelet
