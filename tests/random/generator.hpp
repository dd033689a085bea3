// Writes random programs that have one right result, weighted towards what a SIMD compiler finds hard.
//
// Every draw stands in its own statement or inside braces, since compilers evaluate arguments in different orders.
#pragma once

#include <cubelet/core/settings.hpp>
#include <functional>

#include "node.hpp"
#include "random.hpp"

namespace cubelet::fuzz {

struct Layout;

class Generator {
 public:
  static constexpr int usual_size = 36;

  /// The kernel's body gets at most about `size` statements.
  Generator(std::uint64_t seed, int size, bool needs_structs)
      : random_(seed), size_(size), needs_structs_(needs_structs) {}
  Node program();

 protected:
  /// Whether a value must be the same in all the units that compute it.
  enum Sameness : std::uint8_t { varying, uniform };

  struct Variable {
    std::int64_t id;
    Type type;
    Sameness sameness;
    int divergence;         ///< Where it was declared.
    bool is_small = false;  ///< An `Index` that is never assigned, and small enough to bound a loop.
  };

  /// A loop, switch, block or phase around the current statement.
  struct Target {
    std::string head;
    std::int64_t id;
    int divergence;  ///< Of its body.
    Sameness sameness;
  };

  /// Ways to make a node, each with its weight.
  using Choices = std::initializer_list<std::pair<int, std::function<Node()>>>;
  Node choose(Choices choices);

  // generate_program.cpp
  Dim3 cube_shape();
  /// A program with the grid that was chosen, a seed for its data, and nothing else.
  Node start_program();
  void declare_arrays();
  void declare_function();
  std::int64_t length_near(std::int64_t count);
  Elem number_elem();
  Elem integer_elem();
  Type any_type();
  /// A declaration with one of these heads, or null.
  const Node* find(std::initializer_list<std::string_view> heads, bool of_structs = false);

  // generate_statements.cpp
  Node block(std::vector<Node> start = {});
  Node body_of(const std::string& head, std::int64_t id, Sameness sameness, std::int64_t rounds = 1);
  Node statement();
  Node let(Node value, Sameness sameness, bool is_small = false);
  Node assignment();
  Node store();
  Node reload();
  Node branch(Node test, Sameness sameness, std::vector<Node> start = {});
  Node guarded_access();
  Node early_exit();
  Node last_construct();
  Node for_loop();
  Node for_near_edge();
  Node while_loop();
  Node switch_statement();
  Node together();
  Node accumulate();
  Node rough();
  Sameness any_sameness() { return random_.percent(45) ? uniform : varying; }
  /// Whether all the units that have not returned are here.
  bool may_sync() const { return divergence_ == 0; }
  bool in_phase(std::int64_t array) const;

  // generate_expressions.cpp
  Node value(Type type, int depth, Sameness sameness);
  Node leaf(Type type, Sameness sameness);
  Node arithmetic(Type type, int depth, Sameness sameness);
  Node condition(int depth, Sameness sameness);
  Node load(int depth, Sameness sameness);
  Node view_load(const Node& array, int depth, Sameness sameness);
  Node plane_operation(Type type, int depth);
  Node own_atomic(int depth);
  Node call(const Node& function, int depth);
  Node adapted(Node from, Type type);
  Node position();
  Node extent();
  /// An `Index` that is at most a few times the number of units in size.
  Node small_index(int depth, Sameness sameness);
  Node address(int depth, Sameness sameness);
  Node subscript(Sameness sameness);

  // generate_structs.cpp
  /// Gives the program's line that names it.
  Node choose_struct();
  void declare_structs();
  const Node* find_structs(std::initializer_list<std::string_view> heads);
  Node field_of(Node whole, std::int64_t field) const;
  /// Each field with that chance, in percent.
  Node emit_fields(const Node& whole, int chance);
  Node struct_at(const Node& array, int depth, Sameness sameness);
  Node readable_struct(int depth, Sameness sameness);
  Node writable_struct();
  Node field_load(int depth, Sameness sameness);
  Node struct_store(const Node& to);
  Node mixed_accesses();
  Node let_struct();
  Node struct_statement();

  Random random_;
  int size_;
  bool needs_structs_;
  std::int64_t units_ = 1, total_ = 1, next_id_ = 1;
  Dim3 cubes_, cube_dim_;
  /// Most subscripts are simple and most arrays long, so that a compiler's paths without bounds checks run too.
  bool tame_ = false;
  std::vector<Elem> elems_;
  int width_ = 1;
  const Layout* layout_ = nullptr;  ///< Of the program's struct, if it has one.
  std::vector<Node> declarations_;

  std::vector<Variable> variables_;
  std::vector<std::int64_t> struct_variables_;
  std::vector<Target> targets_;
  int divergence_ = 0;       ///< How many constructs around here only some units may be in.
  std::int64_t rounds_ = 1;  ///< Roughly how often a unit gets here.
  int statements_left_ = 0;
  bool in_function_ = false;
};

inline Node index_constant(std::int64_t number) { return constant(index_type, number); }

}  // namespace cubelet::fuzz
