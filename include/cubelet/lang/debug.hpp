// Seeing what a kernel does.
#pragma once

#include <cubelet/lang/memory.hpp>
#include <string>
#include <string_view>

namespace cubelet {
namespace detail {

/// Text in which each `{}` stands for an argument, and `{{` and `}}` for braces.
struct Format {
  std::string_view text;
  Location where;

  Format(const char* format, Location at = here()) : text(format), where(at) {}
  Format(const std::string& format, Location at = here()) : text(format), where(at) {}
};

struct PrintArgument {
  Value value;
  std::string_view text;  ///< If there is no value.

  template <class T>
  PrintArgument(const Var<T>& var, Location where) : value(read(var.place(), where)) {
    static_assert(!is_record<T>, "A struct is printed field by field.");
  }
  template <HostNumber N>
  PrintArgument(N number, Location where)
      : value(literal({elem_of<std::conditional_t<std::is_enum_v<N>, std::int64_t, N>>()}, to_literal(number), where)) {
  }
  PrintArgument(std::string_view string, Location /*where*/) : text(string) {}
};

CUBELET_API void record_print(Format format, std::initializer_list<PrintArgument> arguments);
CUBELET_API void record_assertion(Value condition, Format format, std::initializer_list<PrintArgument> arguments);

}  // namespace detail

/// Prints a line for this unit on standard output, by the next wait at the latest: `print("x[{}] is {}", i, x[i])`.
template <class... Arguments>
void print(detail::Format format, const Arguments&... arguments) {
  detail::record_print(format, {detail::PrintArgument(arguments, format.where)...});
}

/// Unless `condition` holds, ends this unit and makes the next wait throw an error of kind `check` with the message.
template <class... Arguments>
void assert_(detail::Operand<bool> condition, detail::Format format, const Arguments&... arguments) {
  detail::record_assertion(condition.value, format, {detail::PrintArgument(arguments, format.where)...});
}
inline void assert_(detail::Operand<bool> condition) { assert_(condition, {"", condition.where}); }

/// Names a variable, an array or a tensor in generated code and in errors. Does nothing for anything else.
template <class T>
void set_debug_name(const T& value, const std::string& name, detail::Location where = detail::here()) {
  if constexpr (detail::is_var<T>) {
    detail::set_name(value.place(), name.c_str(), where);
  } else if constexpr (requires { detail::set_name(value.view(), "", where); }) {
    detail::set_name(value.view(), name.c_str(), where);
  }
}

}  // namespace cubelet
