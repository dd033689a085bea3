// Traces a random program, through the untyped builder that the kernel language itself uses.
#pragma once

#include <cubelet/cubelet.hpp>
#include <functional>
#include <map>

#include "node.hpp"
#include "structs.hpp"

namespace cubelet::fuzz {

/// A buffer that a traced program takes.
struct BufferPlan {
  std::int64_t id;
  Type type;             ///< Void if it holds structs.
  Shape shape, strides;  ///< In elements. An array has one axis.
  bool is_tensor = false, writable = true;
  std::int64_t margin = 0;      ///< Elements of its allocation that lie before it.
  bool repeats_last = false;    ///< It is the buffer before it, passed again.
  bool small_integers = false;  ///< What it starts with, so that sums of floats are exact in any order.
  bool has_subnormals = true;   ///< Whether it may start with any.
  std::int64_t limit = 0;       ///< Unless 0, it holds subscripts below this,
  bool ascends = false;         ///< or sums of steps up to this,
  bool cycles = false;          ///< or each element's own subscript modulo this.
  bool approximate = false;     ///< It holds the results of maths functions.
  std::int64_t struct_number = 0;
};

struct TracedProgram {
  KernelDefinition definition;
  Dim3 cubes;
  std::vector<BufferPlan> buffers;
  std::vector<std::pair<Elem, ir::Bits>> scalars;
  std::uint64_t data_seed = 0;
};

/// Calls `use(T())` with the C++ type of an element other than `index`.
template <class Use>
void with_elem(Elem elem, Use use) {
  const auto among = [&]<class... T>(T... zero) { ((detail::elem_of<T>() == elem ? use(zero) : void()), ...); };
  among(f16(), bf16(), float(), double(), std::int8_t(), std::int16_t(), std::int32_t(), std::int64_t(), std::uint8_t(),
        std::uint16_t(), std::uint32_t(), std::uint64_t(), bool());
}

/// Calls `use(T())` with the C++ type of a buffer's scalars or structs.
template <class Use>
void with_contents(const BufferPlan& plan, Use use) {
  plan.type.is_void() ? with_struct(plan.struct_number, use) : with_elem(plan.type.elem, use);
}

class Recorder {
 public:
  static TracedProgram record(const Node& program, const DeviceProperties& device);

 private:
  using Value = detail::Value;
  using Place = detail::Place;
  using View = detail::View;

  struct Memory {
    const Node* declaration;
    std::vector<View> views;  ///< Two, of a buffer that is passed twice.
  };

  /// What the statements of one function, or of the kernel, can refer to.
  struct Scope {
    std::map<std::int64_t, Place> variables;
    std::map<std::int64_t, Memory> memories;
    std::map<std::int64_t, const Give<void>*> blocks;
    std::int64_t breakable = -1, loop = -1;  ///< The innermost of each.
  };

  explicit Recorder(const KernelSettings& settings) : builder_(settings) {}

  // record_memory.cpp
  void declare(const Node& node);
  detail::ElementType element_type(Type type) const;
  View bind(BufferPlan plan);
  void fill(const View& view, Type type, Value first, std::int64_t step);
  const Memory* memory(const Node& access) const;
  /// Null where a store does nothing.
  const View* written_view(const Node& store) const;
  /// Calls `use` with an element, which in unchecked mode is first tested to exist.
  void with_element(const View& view, const std::vector<Value>& subscripts, const std::function<void(Place)>& use);
  /// The subscripts that an access may use without a race.
  std::vector<Value> permitted(const Node& declaration, const View& view, const Node& access);
  Value own_output(const Node& declaration, const View& view, const Node& slot);
  Value load(const Node& node);
  Value view_load(const Node& node);
  void view_store(const Node& node);
  Value atomic(const Node& node);
  void store(const Node& node);
  void accumulate(const Node& node);
  void mark(const Node& node);
  void phase(const Node& node);
  void tree(const Node& node);
  void emit(Value value, Type type);

  // record_structs.cpp
  const Layout& layout() const { return layout_of(struct_number_); }
  const Field& field_of(const Node& access) const;
  void declare_struct_argument(const Node& node);
  /// A variable whose fields all follow from `first`.
  Place counting_struct(Value first);
  /// Calls `use` with the struct that `node` names, if there is one.
  void use_struct(const Node& node, bool writes, const std::function<void(Place)>& use);
  /// A variable that holds one of its fields, or with null all of it.
  Place copy_of(const Node& node, const Field* field);
  Value field_value(const Node& node);
  void set_struct(const Node& node);
  void set_field(const Node& node);

  // record_statements.cpp
  void run(const Node& node);
  void run_loop_body(const Node& loop);
  void for_loop(const Node& node);
  void while_loop(const Node& node);
  void switch_statement(const Node& node);
  void jump(const Node& node);

  // record_expressions.cpp
  Value value(const Node& node);
  Value operation(const Node& node);
  Value shuffle(Op op, const Node& node);
  Value call(const Node& node);
  Value component_number(const Node& node, int width);

  KernelBuilder builder_;
  TracedProgram result_;
  Scope scope_;
  std::int64_t struct_number_ = 0;
  std::map<std::int64_t, const Node*> functions_;
  /// The shared arrays that are being written: by a position in `atomics`, or with -1 by their elements' owners.
  std::map<std::int64_t, std::int64_t> phases_;
};

// Shorthand for the untyped builder, in record_expressions.cpp.
detail::Value number(Type type, std::int64_t value);
detail::Value compute(Op op, detail::Value a, detail::Value b);
/// `a op b` with an integer of a's type.
detail::Value compute(Op op, detail::Value a, std::int64_t b);
detail::Value choose(detail::Value condition, detail::Value if_true, detail::Value if_false);
detail::Value converted(detail::Value value, Elem to);
detail::Value where_is(Op position, int axis = 3);
/// One NaN for all, since the sign and the payload of a NaN are unspecified.
detail::Value one_nan(detail::Value value, Type type);
void write(detail::Place place, detail::Value value);
void when(detail::Value condition, const std::function<void()>& then);
/// `body` gets the counter.
void count(std::span<const detail::Value, 3> bounds, std::uint64_t unroll,
           const std::function<void(detail::Value)>& body);

}  // namespace cubelet::fuzz
