// Names in generated code. The text is written with a token in place of each name. Once it is complete, each token
// gets the nearest thing to the user's wish that is an identifier and that nothing else in the text is called. So no
// name can collide with a keyword or a helper, in any dialect.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace cubelet::text {

class Names {
 public:
  using IsReserved = std::function<bool(std::string_view name, bool is_global)>;

  /// A token. Of equal wishes, the earliest is granted. An empty wish gives `fallback` and a number.
  std::string add(std::string_view wish, std::string_view fallback = "v", bool is_global = false);

  /// Settles every name that `text` uses.
  void choose(std::string_view text, const IsReserved& is_reserved);
  std::string substitute(std::string_view text) const;

 private:
  struct Name {
    std::string text;
    bool is_numbered, is_global;
  };
  std::vector<Name> names_;
};

/// Calls `visit` for each identifier of `text`, outside tokens, numbers and string literals, unless it follows a dot.
void for_each_identifier(std::string_view text, const std::function<void(std::string_view)>& visit);

/// A C string literal that holds any bytes.
std::string string_literal(std::string_view text);

/// `expression`, in parentheses unless it binds as tightly as a name does.
std::string parenthesised(const std::string& expression);

}  // namespace cubelet::text
