// Writes random programs in the shapes of real GPU kernels, which a back end may rearrange, and which random statements
// would seldom hit upon. Their stores go to `plain` arrays, at subscripts that each shape keeps apart.
//
// Operators evaluate their operands in any order too, so no expression here holds more than one draw.
#pragma once

#include "generator.hpp"

namespace cubelet::fuzz {

/// A node, or a number that takes the type of the node beside it.
struct Operand {
  Operand(Node expression) : node(std::move(expression)) {}
  Operand(std::int64_t number) : node{"constant", {}, {number}} {}
  Node node;
};

Node apply(const char* head, Operand a, Operand b);
inline Node operator+(Operand a, Operand b) { return apply("add", std::move(a), std::move(b)); }
inline Node operator-(Operand a, Operand b) { return apply("sub", std::move(a), std::move(b)); }
inline Node operator*(Operand a, Operand b) { return apply("mul", std::move(a), std::move(b)); }
inline Node operator/(Operand a, Operand b) { return apply("div", std::move(a), std::move(b)); }
inline Node operator%(Operand a, Operand b) { return apply("rem", std::move(a), std::move(b)); }
inline Node below(Operand a, Operand b) { return apply("lt", std::move(a), std::move(b)); }

inline Node sequence(std::vector<Node> statements) { return {"do", {}, {}, std::move(statements)}; }
inline Node only_if(Node test, Node then, Node otherwise = {"do"}) {
  return {"if", {}, {}, {std::move(test), sequence({std::move(then)}), std::move(otherwise)}};
}
inline Node assign(const Node& variable, Node value) { return {"set", {}, {variable.id()}, {std::move(value)}}; }

class Walker : Generator {
 public:
  using Generator::Generator;
  Node program();

 private:
  /// An argument or a constant, and its value.
  struct Size {
    Node node;
    std::int64_t value;
  };

  /// An array with `fields` elements for each of `count` items.
  struct Items {
    Node array;
    std::int64_t count, fields;
  };

  // walk_shapes.cpp
  Node elements();
  Node records();
  Node pixels();
  Node tap(const Items& image, const Node& x, const Node& y, const Size& w, const Size& h, std::int64_t edges);
  Node columns();
  Node products();
  Node rows();
  Node grid_stride();
  Node cube_rows();
  Node ragged();
  Node search();
  Node window();
  Node window_round(const Node& tile, const Items& in, const Node& round, const Node& total);

  // walk_parts.cpp
  void choose_grid();
  void choose_types();
  Node declare(const char* head, Type type, std::vector<std::int64_t> numbers);
  Size size(std::int64_t value);
  /// For a grid of `extent` units to cover.
  Size size_within(std::int64_t extent);
  Items input(std::int64_t count);
  Items output(std::int64_t count);
  Items items(const char* head, std::int64_t count);
  Node fresh(Type type) { return {"get", type, {next_id_++}}; }
  /// On one axis, or with 3 on all.
  Node grid_position(std::int64_t axis);
  Node as_position(Node from) { return adapted(std::move(from), position_); }
  Node element(const Node& array, const Node& subscript);
  /// Some or all fields of an item, combined.
  Node read(const Items& from, const Node& item);
  /// A subscript below about `count` that follows from `item`.
  Node elsewhere(const Node& item, std::int64_t count);
  Node combine(const Node& a, const Node& b);
  Node accumulate_in(const Node& total, const Node& value) { return assign(total, combine(total, value)); }
  /// No other unit may use that item.
  Node write(const Items& to, const Node& item, const Node& value);
  Node with_total(const Node& total, std::vector<Node> statements);
  /// `may_return` if nothing but the end of the kernel follows.
  Node guarded(const std::vector<Node>& tests, Node body, bool may_return = true);
  /// Mostly `body` itself, or else a branch around it, on data or on `item`.
  Node perhaps(const Node& item, Node body);
  Node loop(const Node& counter, Operand begin, Operand end, Operand step, std::vector<Node> body);
  /// Mostly nothing, or else a statement of the general generator.
  Node aside(const Node& item);

  Type position_, stored_, computed_;
  bool is_fused_ = false, has_asides_ = false;
};

}  // namespace cubelet::fuzz
