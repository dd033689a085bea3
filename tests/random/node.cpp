#include "node.hpp"

#include <sstream>
#include <stdexcept>

namespace cubelet::fuzz {
namespace {

void print(const Node& node, std::size_t depth, std::string& text) {
  text += "(" + node.head + (node.type.is_void() ? "" : ":" + ir::name_of(node.type));
  for (const std::int64_t number : node.numbers) text += " " + std::to_string(number);
  const bool is_list = node.head == "do" || node.head == "program";
  for (const Node& child : node.children) {
    text += is_list ? "\n" + std::string(2 * depth + 2, ' ') : " ";
    print(child, is_list ? depth + 1 : depth, text);
  }
  text += ")";
}

Type parse_type(const std::string& name) {
  for (int elem = 0; elem < detail::elem_count; ++elem) {
    for (int width = 1; width <= detail::max_width; ++width) {
      if (const Type type(static_cast<Elem>(elem), width); ir::name_of(type) == name) return type;
    }
  }
  throw std::runtime_error("no type is called " + name);
}

/// Reads up to the closing parenthesis; the opening one has been read.
Node parse_rest(std::istream& words) {
  Node node;
  words >> node.head;
  if (const std::size_t colon = node.head.find(':'); colon != std::string::npos) {
    node.type = parse_type(node.head.substr(colon + 1));
    node.head.resize(colon);
  }
  for (std::string word; words >> word;) {
    if (word == ")") return node;
    if (word == "(") {
      node.children.push_back(parse_rest(words));
    } else {
      node.numbers.push_back(std::stoll(word));
    }
  }
  throw std::runtime_error("a parenthesis is not closed");
}

}  // namespace

Node constant(Type type, std::int64_t number) {
  return {"constant", type, {ir::to_integer(type.elem, ir::from_integer(type.elem, number))}};
}

std::string print(const Node& node) {
  std::string text;
  print(node, 0, text);
  return text;
}

Node parse(std::string_view text) {
  std::string spaced;
  bool in_comment = false;
  for (const char c : text) {
    in_comment = c == ';' || (in_comment && c != '\n');
    if (!in_comment) spaced += c == '(' || c == ')' ? std::string{' ', c, ' '} : std::string{c};
  }
  std::istringstream words(spaced);
  std::string first;
  if (!(words >> first) || first != "(") throw std::runtime_error("a program starts with a parenthesis");
  return parse_rest(words);
}

}  // namespace cubelet::fuzz
