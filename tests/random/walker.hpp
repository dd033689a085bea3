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
inline Node at_most(Operand a, Operand b) { return apply("le", std::move(a), std::move(b)); }
inline Node equal(Operand a, Operand b) { return apply("eq", std::move(a), std::move(b)); }
inline Node select(const Node& test, const Node& yes, const Node& no) {
  return {"select", yes.type, {}, {test, yes, no}};
}
inline Node clamped(Operand value, Operand last) {
  return apply("min", apply("max", std::move(value), 0), std::move(last));
}
/// `a - b`, but an unsigned one stops at 0, so that it can bound a loop.
Node minus(const Node& a, const Operand& b);
/// A position or a count, on one axis or with 3 on all.
inline Node where(const char* head, std::int64_t axis = 3) { return {head, index_type, {axis}}; }

inline Node barrier() { return {"sync_cube"}; }
inline Node sequence(std::vector<Node> statements) { return {"do", {}, {}, std::move(statements)}; }
inline Node only_if(Node test, Node then, Node otherwise = {"do"}) {
  return {"if", {}, {}, {std::move(test), sequence({std::move(then)}), std::move(otherwise)}};
}
inline Node assign(const Node& variable, Node value) { return {"set", {}, {variable.id()}, {std::move(value)}}; }
inline Node define(const Node& variable, Node value) { return {"let", {}, {variable.id()}, {std::move(value)}}; }
/// A `while` loop with no limit but its test.
inline Node repeat_while(std::int64_t id, Node test, std::vector<Node> body) {
  return {"while", {}, {id, 0}, {std::move(test), sequence(std::move(body))}};
}

class Walker : Generator {
 public:
  using Generator::Generator;
  /// In one of the named shapes, or with no names in any.
  Node program(const std::vector<std::string>& names);
  static std::vector<std::string> shape_names();

 private:
  struct Shape {
    const char* name;
    Node (Walker::*write)();
    int weight;
    int two_axes, small_cubes;    ///< How often its grid has those, in percent.
    int tidy = 0;                 ///< How often `is_tidy_` holds, in percent.
    bool has_many_cubes = false;  ///< So that a thread takes several at once.
    bool has_flat_cubes = false;  ///< Even on a grid of two axes.
  };
  static const std::vector<Shape>& shapes();

  /// Of all units together. It keeps the interpreter quick.
  static constexpr std::int64_t most_rounds = 12000;

  /// An argument or a constant, and its value.
  struct Size {
    Node node;
    std::int64_t value;
  };

  /// An array with `fields` elements for each of `count` items, or with one struct.
  struct Items {
    Node array;
    std::int64_t count, fields;
  };

  /// The unit's place in an image that the grid covers.
  struct Pixel {
    Node x, y;
    Size w, h;
  };

  /// Makes a node from a subscript or a counter.
  using AtIndex = std::function<Node(const Node&)>;
  /// Makes a level of a tree from the distance between partners, and the number of pairs.
  using Level = std::function<Node(const Node& distance, const Node& pairs)>;

  // walk_shapes.cpp
  Node elements();
  Node records();
  Node powers();
  Node pixels();
  Node tap(const Items& image, const Node& x, const Node& y, const Size& w, const Size& h, std::int64_t edges);
  Node columns();
  Node products();
  Node rows();
  Node row_maps();
  Node centres();
  Node grid_stride();
  Node cube_rows();
  Node ragged();
  Node search();

  // walk_rounds.cpp
  Node layers();
  Node neighbours();
  Node neighbour_round(const Node& array, const AtIndex& at, const Node& j, const Node& other, const Node& total);
  Node insertion_sort(const Node& array, const AtIndex& at, const Node& n);
  Node counting();

  // walk_lookups.cpp
  Node lookups();
  Node look_up(const Items& table, const Node& item, const Node& total);
  Node from_data(const Node& item, const Node& total, Type type, std::int64_t extent);
  AtIndex bounding(const Node& bound, std::int64_t extent, std::int64_t reach);

  // walk_gathers.cpp
  Node resamples();
  Node blends();
  Node scatters();
  Node permutes();

  // walk_sums.cpp
  Node boxes();
  Node groups();
  Node pairs();
  Node blocks();

  // walk_channels.cpp
  Node channels();
  Node subpixels();
  Node points();
  Node averages();

  // walk_spans.cpp
  Node spans();
  Node overlaps();
  Node slices();
  Node triangles();
  Node filters();
  Node lags();

  // walk_borders.cpp
  Node borders();
  /// `at`, mirrored, wrapped or clamped at the ends.
  Node folded(const Node& at, const Size& extent);
  /// A `select`, or a helper that gives one of the two early.
  Node either(const Node& test, const Node& yes, const Node& no);
  /// A call of a helper that runs `body` and gives `result`. It may only read what no unit writes.
  Node in_helper(const Node& body, const Node& result);

  // walk_updates.cpp
  Node choices();
  Node tallies();
  Node histograms();

  // walk_branches.cpp
  Node branches();
  Node leaders();

  // walk_numbers.cpp
  Node bytes();
  Node quotients();
  Node palettes();
  Node dots();

  // walk_picks.cpp
  Node finds();
  Node upwinds();

  // walk_repeats.cpp
  Node distances();
  Node offsets();

  // walk_positions.cpp
  Node only_strides();
  Node runs();
  Node coordinates();
  Node last_tiles();

  // walk_grids.cpp
  Node digits();
  Node nested_strides();
  Node frames();

  // walk_columns.cpp
  Node parities();
  Node diagonals();

  // walk_butterflies.cpp
  Node butterflies();

  // walk_shared.cpp
  Node window();
  Node window_round(const Node& tile, const Items& in, const Node& round, const Node& total);
  Node tree();
  Node tree_level(const Node& tile, std::int64_t kind, const AtIndex& at, const Node& distance, const Node& pairs);
  Node levels(std::int64_t span, bool widen, const Level& level);
  Node strided();
  Node wavefront();
  Node tiles();
  /// A shared array of about that length.
  Node tile_near(std::int64_t length);
  /// The cube writes all of it, and meets.
  Node fill(const Node& tile);
  /// The cube copies all of it to an output.
  Node drain(const Node& tile);

  // walk_parts.cpp
  void choose_grid(const Shape& shape);
  void choose_types();
  /// Has the launch and all positions exchange x with that axis.
  void turn(Node& node, std::int64_t axis) const;
  Node declare(const char* head, Type type, std::vector<std::int64_t> numbers);
  Size size(std::int64_t value);
  /// For a grid of `extent` units to cover.
  Size size_within(std::int64_t extent);
  /// The same for the whole grid, but a tidy program's data ends where its last gang does.
  Size size_of_data() { return is_tidy_ ? size(total_) : size_within(total_); }
  Items input(std::int64_t count);
  /// Of one field. It is often one element too short, for all the items or for the first few dozen.
  Items snug_input(std::int64_t count);
  Items output(std::int64_t count);
  Items items(const char* head, std::int64_t count, bool of_structs);
  Node fresh(Type type) { return {"get", type, {next_id_++}}; }
  /// On one axis, or with 3 on all.
  Node grid_position(std::int64_t axis);
  Pixel own_pixel();
  Node as_position(Node from) { return adapted(std::move(from), position_); }
  Node element(const Node& array, const Node& subscript);
  Node put(const Node& array, const Node& subscript, const Node& value);
  /// Some or all fields of an item, combined.
  Node read(const Items& from, const Node& item);
  /// A subscript below about `count` that follows from `item`.
  Node elsewhere(const Node& item, std::int64_t count);
  /// `min` and `max`, which may be spelled as a choice.
  Node lesser(const Node& a, const Node& b);
  Node greater(const Node& a, const Node& b);
  Node combine(const Node& a, const Node& b);
  Node accumulate_in(const Node& total, const Node& value) { return assign(total, combine(total, value)); }
  /// No other unit may use that item.
  Node write(const Items& to, const Node& item, const Node& value);
  Node write_fields(const Items& to, const Node& item, const Node& value);
  Node write_struct(const Node& array, const Node& item, const Node& value);
  Node with_total(const Node& total, std::vector<Node> statements);
  /// `may_return` if nothing but the end of the kernel follows.
  Node guarded(const std::vector<Node>& tests, Node body, bool may_return = true);
  /// Mostly `body` itself, or else a branch around it, on data or on `item`.
  Node perhaps(const Node& item, Node body);
  Node loop(const Node& counter, Operand begin, Operand end, Operand step, std::vector<Node> body);
  /// The same rounds from a `while` loop. A step that is no constant must be positive.
  Node loop_by_hand(const Node& counter, Operand begin, Operand end, Operand step, std::vector<Node> body);
  /// Mostly nothing, or else a way out of the round, for some units or for all.
  Node interruption(const Node& counter, const Node& unit, const Node& value);
  /// Mostly nothing, or else a statement of the general generator.
  Node aside(const Node& item);

  Type position_, stored_, computed_;
  bool is_fused_ = false, has_asides_ = false;
  /// It goes without odd cubes, short arrays and the like. Together they would nearly always keep a choosy pass away,
  /// and so hide what the pass makes of the shape's own twists.
  bool is_tidy_ = false;
};

}  // namespace cubelet::fuzz
