// Cuts the IR's text into lines and tokens. Whatever does not find what it expects throws an error with the line.
#pragma once

#include <span>

#include "ir/type.hpp"
#include "support/fail.hpp"

namespace cubelet::ir {

class Scanner {
 public:
  Scanner(std::string_view text, std::string_view file);

  /// Moves to the next line that holds a token, once this one is used up. False at the end of the text.
  bool next_line();
  int line() const { return line_; }

  /// The next token of this line, or nothing: a word or number, a string with its quotes, or one of `{ } [ ] : =`.
  std::string_view peek() const { return token_; }
  std::string_view take();
  /// Takes the next token if it is this one.
  bool accept(std::string_view token);
  void expect(std::string_view token);

  /// A decimal number in a range, after `prefix`.
  std::int64_t integer(std::string_view what, std::int64_t low, std::int64_t high, std::string_view prefix = "");
  /// The position of the next token among `words`.
  std::size_t choice(std::string_view what, std::span<const std::string_view> words);
  std::string string();
  Type type();
  /// A decimal number, `true` or `false`, or after `0x` the bits.
  Bits literal(Elem elem);

  [[noreturn]] void fail_expecting(std::string_view what) const;
  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    fail_at(line_, ErrorKind::argument, fmt::format(format, std::forward<Args>(args)...));
  }
  [[noreturn]] void fail_at(int line, ErrorKind kind, const std::string& message) const;

  /// A token as an error shows it: quoted, short and printable.
  static std::string shown(std::string_view token);

 private:
  void advance();

  std::string file_;
  std::string_view later_lines_, rest_of_line_, token_;
  int line_ = 0;
};

}  // namespace cubelet::ir
