#include "ir/parse.hpp"

#include <algorithm>
#include <unordered_map>

#include "ir/builder.hpp"
#include "ir/scanner.hpp"
#include "ir/syntax.hpp"
#include "ir/transfer.hpp"
#include "ir/vet.hpp"

namespace cubelet::ir {
namespace {

constexpr std::int64_t max_units = 1 << 20;

class Parser {
 public:
  Parser(std::string_view text, std::string_view file) : in_(text, file), size_(text.size()) {}

  Kernel run() {
    read_version();
    while (in_.next_line() && in_.peek() != "kernel") read_declaration();
    if (!in_.accept("kernel")) in_.fail("the text ends before its kernel.");
    kernel_.settings.name = in_.string();
    read_region(Kernel::body, 0);
    if (in_.next_line()) in_.fail_expecting("nothing after the kernel");
    resolve_index(kernel_);
    if (const std::optional<Fault> fault = vet(kernel_)) {
      const bool is_known = fault->value != none;
      in_.fail_at(is_known ? lines_[fault->value] : in_.line(),
                  fault->is_limit ? ErrorKind::limit : ErrorKind::argument,
                  is_known ? fmt::format("in this {}, {}.", info(kernel_[fault->value].op).name, fault->text)
                           : fault->text + ".");
    }
    return std::move(kernel_);
  }

 private:
  void read_version() {
    if (size_ > max_text_bytes) {
      in_.fail_at(1, ErrorKind::limit,
                  fmt::format("the text has {} bytes, and the limit is {}.", size_, max_text_bytes));
    }
    if (!in_.next_line() || !in_.accept("cubelet") || !in_.accept("ir")) {
      in_.fail("this is not a kernel's IR, which starts with 'cubelet ir {}'.", syntax::version);
    }
    const std::int64_t version = in_.integer("a version", 1, INT32_MAX);
    if (version <= syntax::version) return;
    in_.fail_at(
        in_.line(), ErrorKind::unsupported,
        fmt::format("the text has version {}, and this Cubelet reads up to version {}.", version, syntax::version));
  }

  void read_declaration() {
    if (in_.accept("line")) return read_source_line();
    if (in_.accept("memory")) return read_memory();
    if (in_.accept("scalar")) return read_scalar();
    if (in_.accept("message")) return read_message();
    if (in_.accept("function")) return read_function();
    const std::string_view word = in_.peek();
    bool found = false;
    syntax::for_each_setting(kernel_.settings, [&](std::string_view name, auto& field) {
      if (word != name) return;
      if (!kernel_.functions.empty()) in_.fail("the setting {} comes after a function.", name);
      in_.take();
      read_setting(name, field);
      found = true;
    });
    if (!found) in_.fail_expecting("a setting, line, memory, scalar, message, function or kernel");
  }

  void read_setting(std::string_view name, Dim3& size) {
    const std::int64_t most = name == "cluster_dim" ? max_cluster_cubes : max_units;
    size.x = in_.integer("a size", 1, most);
    size.y = in_.integer("a size", 1, most / size.x);
    size.z = in_.integer("a size", 1, most / size.x / size.y);
  }
  void read_setting(std::string_view /*name*/, Mode& mode) {
    mode = static_cast<Mode>(in_.choice("a mode", syntax::modes));
  }
  void read_setting(std::string_view /*name*/, AddressType& type) {
    type = static_cast<AddressType>(in_.choice("an address type", syntax::address_types));
  }
  void read_setting(std::string_view /*name*/, bool& flag) { flag = in_.literal(Elem::boolean) != 0; }
  void read_setting(std::string_view /*name*/, std::int64_t& limit) { limit = in_.integer("a number", 0, INT64_MAX); }
  void read_setting(std::string_view name, int& plane_dim) { plane_dim = power_of_two(name, 64); }

  int power_of_two(std::string_view what, int largest) {
    const auto number = static_cast<int>(in_.integer("a power of 2", 1, largest));
    if ((number & (number - 1)) != 0) in_.fail("{} is a power of 2, and not {}.", what, number);
    return number;
  }

  /// Declarations of one kind are numbered in order.
  void expect_number(std::size_t next, std::string_view prefix = "#") {
    in_.integer("the number", static_cast<std::int64_t>(next), static_cast<std::int64_t>(next), prefix);
  }

  std::uint32_t read_location() {
    if (!in_.peek().starts_with('@')) return 0;
    return static_cast<std::uint32_t>(in_.integer("a declared line", 0, std::ssize(kernel_.locations) - 1, "@"));
  }

  Elem read_elem() {
    const Type type = in_.type();
    if (type.width != 1) in_.fail("expected a scalar type, but found {}.", name_of(type));
    return type.elem;
  }

  void read_source_line() {
    expect_number(kernel_.locations.size(), "@");
    kernel_.locations.push_back({in_.string(), static_cast<int>(in_.integer("a line", 0, INT32_MAX))});
  }

  detail::TileFormat read_format(const Memory& tensor) {
    const auto option = [&](std::string_view name, std::span<const std::string_view> words) {
      in_.expect(name);
      return in_.choice("an option of a map", words);
    };
    detail::TileFormat format{static_cast<detail::TileKind>(in_.choice("a kind of map", syntax::tile_kinds)),
                              static_cast<Swizzle>(option("swizzle", syntax::swizzles)),
                              static_cast<L2Promotion>(option("l2_promotion", syntax::l2_promotions)),
                              static_cast<Fill>(option("fill", syntax::fills)), tensor.rank};
    for (int axis = 0; axis < std::min(format.rank, detail::max_map_rank); ++axis) {
      in_.expect("[");
      for (int* const numbers : {format.box, format.steps, format.lower, format.upper}) {
        numbers[axis] = static_cast<int>(in_.integer("a number", INT16_MIN, INT16_MAX));
      }
      in_.expect("]");
    }
    if (tensor.type.width != 1) in_.fail("a tensor map holds scalars.");
    if (const auto fault = find_format_fault(format, tensor.type.elem)) in_.fail("in this map, {}.", *fault);
    return format;
  }

  void read_exposure(Memory& memory) {
    memory.exposed = in_.accept("exposed");
    if (memory.exposed && memory.type == Elem::u64 && in_.accept("arrivals")) {
      memory.arrivals = static_cast<int>(in_.integer("a number of arrivals", 1, max_barrier_count));
    }
    if (memory.exposed || memory.count != 0 || !in_.accept("window_on")) return;
    memory.window_on = in_.integer("a memory that is declared above", 0, std::ssize(kernel_.memories) - 1, "#");
    const Memory& origin = kernel_.memories[memory.window_on];
    if (!origin.exposed || origin.count == 0) in_.fail("a window is on exposed memory that is not empty.");
  }

  void read_memory() {
    expect_number(kernel_.memories.size());
    Memory memory{.space = static_cast<Space>(in_.choice("a space", syntax::spaces))};
    const bool is_global = memory.space == Space::global, is_table = memory.space == Space::constant;
    memory.writable = !((is_global || is_table) && in_.accept("const"));
    if (is_table && memory.writable) in_.fail_expecting("'const'");
    memory.type = in_.type();
    if (memory.type.elem == Elem::index && (is_global || is_table))
      in_.fail("only shared and local memory holds index.");
    if (!is_global) {
      in_.expect("[");
      memory.count = in_.integer("a count", 0, INT32_MAX / size_of(memory.type));
      in_.expect("]");
    }
    memory.name = in_.string();
    if (is_global && in_.accept("rank")) memory.rank = static_cast<int>(in_.integer("a rank", 0, detail::max_rank));
    if (memory.may_hold_structs() && in_.accept("words"))
      memory.words = static_cast<int>(in_.integer("a number of words", 1, INT32_MAX));
    if (in_.accept("alignment")) memory.alignment = power_of_two("an alignment", 1 << 16);
    if (in_.accept("overlap_group")) memory.overlap_group = static_cast<int>(in_.integer("a group", 0, INT32_MAX));
    if (is_global && in_.accept("map")) memory.map = read_format(memory);
    if (memory.space == Space::shared) read_exposure(memory);
    memory.location = read_location();
    if (is_table && memory.count > 0) in_.expect("=");
    while (is_table && std::ssize(memory.data) < memory.bytes()) {
      const Bits bits = in_.literal(memory.type.elem);
      for (int byte = 0; byte < size_of(memory.type.elem); ++byte) {
        memory.data.push_back(static_cast<std::uint8_t>(bits >> 8 * byte));
      }
    }
    kernel_.memories.push_back(std::move(memory));
  }

  void read_scalar() {
    expect_number(kernel_.scalars.size());
    kernel_.scalars.push_back({read_elem(), in_.string()});
  }

  void read_message() {
    expect_number(kernel_.messages.size());
    Message message{.kind = static_cast<MessageKind>(in_.choice("a kind of message", syntax::message_kinds))};
    message.pieces.push_back(in_.string());
    while (!in_.peek().empty() && !in_.peek().starts_with('@')) {
      message.arguments.push_back(read_elem());
      message.pieces.push_back(in_.string());
    }
    if (message.kind == MessageKind::out_of_range && message.arguments != std::vector{Elem::i64, Elem::i64}) {
      in_.fail("an out_of_range message has two arguments of type i64.");
    }
    message.location = read_location();
    kernel_.messages.push_back(std::move(message));
  }

  void read_function() {
    expect_number(kernel_.functions.size());
    Function function{in_.string(), out_.add_region()};
    read_region(function.body, 0);
    if (in_.accept("gives")) {
      function.result = read_value();
      const Op op = kernel_[function.result].op;
      if (std::ranges::count(kernel_.regions[function.body], function.result) == 0 || op == Op::var || op == Op::for_) {
        in_.fail("a function gives a value that is visible at the end of its body, and no variable.");
      }
    }
    kernel_.functions.push_back(std::move(function));
  }

  /// From a `{` to its `}`.
  void read_region(RegionId region, std::size_t depth) {
    const int first_line = in_.line();
    if (depth > max_depth) {
      in_.fail_at(first_line, ErrorKind::limit, fmt::format("regions are nested more than {} deep.", max_depth));
    }
    in_.expect("{");
    while (true) {
      if (!in_.next_line()) in_.fail("the text ends inside the region that starts on line {}.", first_line);
      if (in_.accept("}")) return;
      out_.region = region;
      const Value value = read_inst();
      const auto [first, second] = kernel_[value].regions;
      if (first != none) read_region(first, depth + 1);
      if (second != none && in_.accept("else")) read_region(second, depth + 1);
    }
  }

  Value read_inst() {
    if (kernel_.insts.size() == max_instructions) {
      in_.fail_at(in_.line(), ErrorKind::limit, fmt::format("there are more than {} instructions.", max_instructions));
    }
    Inst inst;
    std::string_view result;
    if (in_.peek().starts_with('%')) {
      result = in_.take();
      in_.expect(":");
      inst.type = in_.type();
      in_.expect("=");
    }
    inst.op = read_op("");
    while (in_.peek().starts_with('%')) inst.operands.push_back(read_value());
    if (inst.op == Op::constant) {
      if (result.empty()) in_.fail("a constant needs a name and a type, as in %1: i32 = constant 5.");
      // A constant of type index has 64 bits until it is resolved, but must fit afterwards.
      const Elem elem = inst.type.elem == Elem::index ? kernel_.index() : inst.type.elem;
      inst.immediate = from_integer(inst.type.elem, to_integer(elem, in_.literal(elem)));
    } else if (syntax::combines(inst.op)) {
      inst.immediate = static_cast<std::uint64_t>(read_op("#"));
    } else if (is_transfer(inst.op)) {
      for (int i = 0; i < field_count(inst.op); ++i) {
        inst.immediate |= in_.integer("a memory or a message", 0, (1 << field_bits) - 1, "#") << i * field_bits;
      }
      if (inst.op == Op::barrier_arrive && in_.accept("after_reading")) inst.immediate |= pack_fields(0, 1);
    } else if (in_.peek().starts_with('#')) {
      const int bits = inst.op == Op::matrix ? 33 : 32;  // A `MatrixShape` has its scope above its sides.
      inst.immediate = in_.integer("an immediate", 0, (std::int64_t{1} << bits) - 1, "#");
    }
    inst.natural = in_.accept("natural");
    if (in_.peek().starts_with('"')) {
      inst.name = static_cast<std::uint32_t>(kernel_.names.size());
      kernel_.names.push_back(in_.string());
    }
    inst.location = read_location();

    const Value value = out_.open(std::move(inst));
    lines_.push_back(in_.line());
    if (!result.empty() && !values_.emplace(result, value).second) {
      in_.fail("{} is already defined on line {}.", Scanner::shown(result), lines_[values_[result]]);
    }
    return value;
  }

  Op read_op(std::string_view prefix) {
    if (in_.peek().starts_with(prefix)) {
      const auto found = std::ranges::find(op_table, in_.peek().substr(prefix.size()), &OpInfo::name);
      if (found != op_table.end()) {
        in_.take();
        return static_cast<Op>(found - op_table.begin());
      }
    }
    in_.fail_expecting(prefix.empty() ? "an operation" : "the operation that combines, such as #add");
  }

  Value read_value() {
    const auto found = values_.find(in_.peek());
    if (found == values_.end()) in_.fail_expecting("a value that is defined above");
    in_.take();
    return found->second;
  }

  Scanner in_;
  std::size_t size_;
  Builder out_;
  Kernel& kernel_ = out_.kernel;
  std::unordered_map<std::string_view, Value> values_;
  std::vector<int> lines_;  ///< Of each instruction.
};

}  // namespace

Kernel parse(std::string_view text, std::string_view file) { return Parser(text, file).run(); }

}  // namespace cubelet::ir
