// Turns the tensor cores' inline PTX into calls of their host twins, operand by operand as the PTX has them:
//
//   asm volatile("mma.x {%0, %1}, [%2], 1;" : "+f"(a), "+f"(b) : "r"(c));
//   tensor::mma("mma.x", {{tensor::out(a), tensor::out(b)}}, tensor::in(c), 1);
#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace shim {

/// The operands that follow the text of an `asm`, from `start` to its closing parenthesis, where `start` is left.
inline std::vector<std::string> read_asm_operands(const std::string& source, std::size_t& start) {
  std::vector<std::string> operands;
  for (; source[start] != ')'; ++start) {
    if (source[start] != '(') continue;
    const char first_of_constraint = source[source.rfind('"', start - 2) + 1];
    const std::size_t open = start;
    for (int depth = 1; depth > 0;) depth += source[++start] == '(' ? 1 : source[start] == ')' ? -1 : 0;
    const bool is_written = first_of_constraint == '=' || first_of_constraint == '+';
    operands.push_back((is_written ? "tensor::out" : "tensor::in") + source.substr(open, start + 1 - open));
  }
  return operands;
}

inline std::string call_of_twin(const std::string& text, const std::vector<std::string>& operands) {
  if (text.empty()) return "(void)0";
  const std::string opcode = text.substr(0, text.find_first_of(" ;"));
  std::string twin = opcode.substr(0, opcode.find('.', opcode.starts_with("wgmma") ? 6 : 0));
  std::ranges::replace(twin, '.', '_');
  std::string call = "tensor::" + twin + "(\"" + opcode + '"' + (text[opcode.size()] == ' ' ? "," : "");
  for (std::size_t i = opcode.size(); text[i] != ';'; ++i) {
    if (text[i] == '%') {
      std::size_t digits = 0;
      call += operands.at(std::stoul(text.substr(i + 1), &digits));
      i += digits;
    } else if (text[i] != '[' && text[i] != ']') {
      call.append(text[i] == '{' || text[i] == '}' ? 2 : 1, text[i]);
    }
  }
  return call + ')';
}

inline std::string call_tensor_core_twins(std::string source, const std::string& target) {
  const bool has_wgmma = source.find("\"wgmma.") != std::string::npos;
  if (has_wgmma && !target.ends_with("_90a")) return "#error wgmma needs sm_90a\n";
  const std::string opening = "asm volatile(\"";
  const std::string before = source;
  for (const char* family : {"ldmatrix.", "mma.", "wgmma.", "\" : \"+", "fence.proxy.async.shared::cta;"}) {
    for (std::size_t start = 0; (start = source.find(opening + family, start)) != std::string::npos;) {
      const std::size_t text = start + opening.size(), text_end = source.find('"', text);
      std::size_t end = text_end;
      const std::vector<std::string> operands = read_asm_operands(source, end);
      source.replace(start, end + 1 - start, call_of_twin(source.substr(text, text_end - text), operands));
    }
  }
  return source == before ? source : "#include \"cuda/tensor_cores.hpp\"\n" + source;
}

}  // namespace shim
