// Turns the `asm` statements of barriers, copies and clusters into calls of the fake driver's engine.
#pragma once

#include <cctype>
#include <cstdlib>
#include <string>
#include <vector>

namespace shim {

/// The expressions of an `asm` statement's operands, from `position`, which is left after the statement.
inline std::vector<std::string> operands_of_asm(const std::string& source, std::size_t& position) {
  std::vector<std::string> operands;
  for (int depth = 1; depth > 0; ++position) {
    const char c = source[position];
    if (c == '(' && depth == 1) operands.emplace_back();
    if (depth > 1 || c == '(') operands.back() += c;
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
  }
  return operands;
}

/// `asm("mapa.u64 %0, %2, %1;" : "=l"(r) : "r"(x), "l"(y))` becomes `(r) = shim::instruction("mapa.u64", (y), (x))`.
inline std::string call_engine(std::string source) {
  const std::string with_predicate = "{ .reg .pred p; ";
  for (const std::string opening : {" asm(\"", " asm volatile(\""}) {
    for (std::size_t start = 0; (start = source.find(opening, start)) != std::string::npos; ++start) {
      std::size_t first = start + opening.size();
      if (source.compare(first, with_predicate.size(), with_predicate) == 0) first += with_predicate.size();
      const std::string text = source.substr(first, source.find(';', first) - first);
      const std::string family = text.substr(0, text.find('.'));
      if (family != "mbarrier" && family != "cp" && family != "mapa" && family != "fence" && family != "barrier")
        continue;

      std::size_t end = source.find('"', first);
      const bool gives = source.compare(end, 6, "\" : \"=") == 0;
      const std::vector<std::string> operands = operands_of_asm(source, end);
      std::string call =
          (gives ? operands[0] + " = " : "") + "shim::instruction(\"" + text.substr(0, text.find(' ')) + '"';
      for (std::size_t i = text.find(' '); i < text.size(); ++i) {
        if (std::isdigit(text[i]) == 0 || std::isdigit(text[i - 1]) != 0) continue;
        const int number = std::atoi(&text[i]);
        if (text[i - 1] != '%') call += ", " + std::to_string(number);
        if (text[i - 1] == '%' && (number > 0 || !gives)) call += ", " + operands[number];
      }
      source.replace(start, end - start, ' ' + call + ')');
    }
  }
  return source;
}

/// As the arguments of the kernel's `__cluster_dims__`.
inline std::string cluster_of(const std::string& source) {
  const std::size_t name = source.find("__cluster_dims__(");
  if (name == std::string::npos) return "1, 1, 1";
  const std::size_t first = source.find('(', name) + 1;
  return source.substr(first, source.find(')', first) - first);
}

}  // namespace shim
