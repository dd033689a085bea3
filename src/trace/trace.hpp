// The state of one kernel that is being traced. The functions of `cubelet/lang/` work on the thread's current one.
#pragma once

#include <cubelet/lang/control.hpp>
#include <cubelet/lang/tensor_view.hpp>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "ir/builder.hpp"
#include "support/fail.hpp"

namespace cubelet::trace {

using detail::ElementType;
using detail::Location;
using ir::none;
using ir::Op;

inline constexpr std::size_t max_operations = std::size_t{1} << 20;
inline constexpr std::size_t max_nesting = 256;

/// A subscript and the size that it must be below.
struct Check {
  ir::Value index, size;
  std::uint32_t message;
};

/// The way to an element.
struct Reach {
  ir::Value index = none;  ///< In elements, from the start of the memory.
  std::vector<Check> checks = {};
  ir::Value inside = none;  ///< Of a tensor view: whether there is an element at all. The checks are made only if so.
};

/// What a `detail::Place` stands for.
struct PlaceData {
  enum class Kind : std::uint8_t { variable, element, component, field };

  Kind kind = Kind::variable;
  ElementType type = {};
  Location where = {};

  /// variable: one per word of a struct, and otherwise one.
  std::vector<ir::Value> variables = {};

  /// element: the bytes at `reach.index * element_bytes + byte_offset`, then `component` scalars on, if all checks
  /// hold.
  std::uint32_t memory = none;
  Reach reach = {};
  int element_bytes = 0;
  int width = 1;
  std::optional<Reach> read_reach = {};  ///< Of a view that clamps: where a read goes instead.
  ir::Bits outside = 0;                  ///< Of a view: what a read gives where there is no element.

  /// component and field: a part of the variable `parent`.
  std::uint32_t parent = none;
  ir::Value component = none;
  int byte_offset = 0;
};

/// Where a slice of a tensor view lies in the view that it was cut from.
struct Window {
  std::vector<ir::Value> origin, outer_shape;
};

/// What a `detail::View` stands for. `offset`, `size` and the strides count elements.
struct ViewData {
  std::uint32_t memory = none;
  ElementType type = {};
  int width = 1;
  ir::Value offset = none;  ///< `none` for 0.
  ir::Value size = none;
  std::vector<ir::Value> shape = {};
  std::vector<ir::Value> strides = {};  ///< `none` for 1.

  // Of a tensor view.
  std::optional<TensorClampMode> clamp = {};
  ir::Bits outside = 0;
  std::vector<Window> windows = {};  ///< Outermost first.
  bool fits_memory = true;           ///< The shape and strides are a buffer's own, so that they cannot lead outside it.

  int element_bytes() const { return ir::size_of(type.elem) * (type.words > 0 ? type.words : width); }
};

/// A jump that has to leave several of the IR's loops goes from each to the next by a flag.
struct Escape {
  ir::Value flag;
  Op jump;  ///< What to do after the loop, if the flag is set.
};

/// A construct that has been opened and not yet closed.
struct OpenConstruct {
  detail::ConstructKind kind;
  ir::Value inst;  ///< `none` for a function.
  ir::RegionId parent;
  Location where;
  std::vector<Escape> escapes = {};

  // Of a switch.
  ir::Value selector = none;
  ir::Value matched = none;
  std::vector<ir::Bits> labels = {};
  bool has_default = false;
};

/// A helper that has been traced for one combination of arguments.
struct TracedFunction {
  std::uint32_t id = none;  ///< `none` while its body is being traced.
  std::optional<ElementType> result = {};
  int width = 1;
  std::size_t first_memory = 0;  ///< How many the kernel had before the body.
  bool declares_shared = false;
};

/// On standard error, once for each line.
void warn_once(Location where, std::string_view text);

class Trace {
 public:
  /// Becomes the thread's current trace, until it is finished or destroyed.
  explicit Trace(const KernelSettings& settings);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  /// The current trace, which will give its next instructions the line `where`. An unknown line keeps the last one.
  static Trace& at(Location where);
  static Trace* current();

  /// The kernel, with its vector widths settled and without the variables that were never assigned.
  ir::Kernel finish();

  /// Throws an error of kind `kernel` at the current line, unless an earlier one is waiting, which is the cause.
  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    throw_at(ErrorKind::kernel, fmt::format(format, std::forward<Args>(args)...));
  }
  [[noreturn]] void throw_at(ErrorKind kind, const std::string& message) const;
  /// For a destructor, which cannot throw: `finish` will.
  void fail_later(Location where, const std::string& message);

  // Instructions.

  /// Appends an instruction. A `vector` result shares its width with the operands that are vectors.
  ir::Value emit(Op op, Elem elem, bool vector, std::vector<ir::Value> operands, std::uint64_t immediate = 0);
  /// An instruction with no result.
  ir::Value emit_statement(Op op, std::vector<ir::Value> operands, std::uint64_t immediate = 0);
  /// An instruction with new, empty regions.
  ir::Value emit_construct(Op op, std::vector<ir::Value> operands, std::uint64_t immediate = 0);
  /// Records `compute` under a branch. Gives its values where `condition` holds, and `otherwise` elsewhere.
  std::vector<ir::Value> choose(ir::Value condition, std::vector<ir::Value> otherwise,
                                const std::function<std::vector<ir::Value>()>& compute);
  /// An operation whose type follows from its operands.
  ir::Value apply(Op op, ir::Value a, ir::Value b = none, ir::Value c = none);
  /// A constant of the same type as `like`.
  ir::Value constant_like(ir::Value like, ir::Bits bits);
  ir::Value integer(Elem elem, std::int64_t value);
  ir::Value convert(ir::Value value, Elem to);
  ir::Value extract(ir::Value vector, int component);
  ir::Value compose(std::vector<ir::Value> components);
  /// Counts one operation or subscript against the limit.
  void count_operation();

  Elem elem_of(ir::Value value) const { return builder.type_of(value).elem; }
  bool is_vector(ir::Value value) const { return values_[value].width_class != none; }
  /// 1 for a scalar. Throws if a vector's width is still open.
  int width_of(ir::Value value);
  void fix_width(ir::Value vector, int width);
  /// From now on, two vectors have one width.
  void unify_widths(ir::Value first, ir::Value second);
  void check_width(int width) const;

  // Handles, which are checked to be of this trace and in scope.

  detail::Value handle(ir::Value value) const { return {serial_, value}; }
  ir::Value resolve(detail::Value value) const;
  /// Throws unless `value` can be used in the current region.
  ir::Value in_scope(ir::Value value) const;
  detail::Place add_place(PlaceData place);
  const PlaceData& resolve(detail::Place place) const;
  detail::View add_view(ViewData view);
  const ViewData& resolve(const detail::View& view) const;
  std::uint32_t serial() const { return serial_; }

  // Regions.

  ir::RegionId add_region();
  void enter(ir::RegionId region);
  /// Closes the current region for good, and goes on in `next`.
  void leave_for(ir::RegionId next);
  /// Hides or shows again the values of the regions around a function's body.
  void set_visible(ir::RegionId region, bool visible) { open_[region] = visible; }
  /// Moves the last instructions of the current region, from `position` on, into `to`.
  void move_tail(std::size_t position, ir::RegionId to);

  std::uint32_t add_name(std::string name);
  std::uint32_t add_message(ir::Message message);
  Location where() const { return where_; }

  ir::Builder builder;
  std::deque<PlaceData> places;
  std::deque<ViewData> views;
  std::deque<detail::Place> arena;
  std::vector<OpenConstruct> constructs;
  std::unordered_map<std::string, TracedFunction> functions;
  std::set<ir::Value> were_floats;  ///< The integer constants that were written as floats.
  /// The out-of-range message for each memory, line and axis.
  std::map<std::tuple<std::uint32_t, std::uint32_t, int>, std::uint32_t> range_messages;

 private:
  struct ValueData {
    ir::RegionId region;
    std::uint32_t width_class;
  };
  /// Vectors that must have one width, as a disjoint-set forest. Width 0 is still open.
  struct WidthClass {
    std::uint32_t parent;
    int width;
  };

  void set_location(Location where);
  void check_serial(std::uint32_t serial, std::string_view what) const;
  std::uint32_t root_of(std::uint32_t width_class);
  void detach();

  std::uint32_t serial_;
  Trace* outer_;
  Location where_;
  std::optional<Error> pending_;
  std::vector<ValueData> values_;
  std::vector<WidthClass> width_classes_;
  std::vector<bool> open_ = {true};
  std::map<std::pair<const char*, int>, std::uint32_t> locations_;
  std::vector<std::size_t> operations_by_line_ = {0};
  std::size_t operations_ = 0;
};

/// The values that a place holds now: a struct's words, or else one.
std::vector<ir::Value> read_words(Trace& trace, const PlaceData& place);
/// A new variable that holds these.
detail::Place declare_words(Trace& trace, ElementType type, const std::vector<ir::Value>& words);
/// An element of a tensor view.
PlaceData viewed_element(Trace& trace, const ViewData& view, std::span<const ir::Value> coordinates);
/// The number of components that a memory of `type` has, given the user's `width`, in which 0 means none was given.
int element_width(Trace& trace, ElementType type, int width);
/// Both as one integer type that holds either.
Check make_check(Trace& trace, ir::Value index, ir::Value size, std::uint32_t message);
/// The message for a subscript of `memory` on this line. `axis` is a tensor's, or one of the two below.
std::uint32_t range_message(Trace& trace, std::uint32_t memory, int axis);
inline constexpr int whole_array = -1, vector_component = -2;

}  // namespace cubelet::trace
