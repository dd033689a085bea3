#include "ir/verify.hpp"

#include <algorithm>

#include "ir/matrix.hpp"
#include "ir/print.hpp"
#include "ir/transfer.hpp"
#include "support/fail.hpp"

namespace cubelet::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Kernel& kernel)
      : kernel_(kernel), visible_(kernel.insts.size()), placed_(kernel.insts.size()) {}

  void run() {
    for (const Function& function : kernel_.functions) {
      check_region(function.body, false);
      const std::vector<Value>& body = kernel_.regions[function.body];
      require(function.result == none || std::ranges::find(body, function.result) != body.end(),
              "a function's result is not in its body");
      ++callable_;
    }
    check_region(Kernel::body, false);
  }

 private:
  void require(bool holds, std::string_view what) const {
    if (!holds) throw Fault{std::string(what), current_};
  }

  void check_region(RegionId region, bool in_loop) {
    const std::vector<Value>& values = kernel_.regions[region];
    for (const Value value : values) {
      current_ = value;
      const Inst& inst = kernel_[value];
      require(!placed_[value], "an instruction stands in two places");
      placed_[value] = true;
      check_operands(inst);
      if (info(inst.op).rule != Rule::matrix) check_types(inst);
      check_immediate(inst);
      require(!is_jump(inst.op) || value == values.back(), "a jump is not last in its region");
      require(in_loop || (inst.op != Op::break_ && inst.op != Op::continue_), "a jump has no loop");
      visible_[value] = true;
      for (int i = 0; i < region_count(inst.op); ++i) check_region(inst.regions[i], in_loop || is_loop(inst.op));
      if (inst.op == Op::for_ || inst.op == Op::each) visible_[value] = false;
      if (info(inst.op).rule != Rule::matrix) continue;
      if (const auto fault = find_matrix_fault(kernel_, value)) throw Fault{*fault, value};
    }
    for (const Value value : values) visible_[value] = false;
  }

  void check_operands(const Inst& inst) const {
    for (std::size_t i = 0; i < inst.operands.size(); ++i) {
      const Value operand = inst.operands[i];
      require(operand < visible_.size() && visible_[operand], "an operand is out of scope");
      require(!kernel_.type_of(operand).is_void(), "an operand has no value");
      const bool wants_variable = i == 0 && (inst.op == Op::get || inst.op == Op::set);
      require((kernel_[operand].op == Op::var) == wants_variable, "a variable and a value are confused");
      const bool is_handle = kernel_[operand].op == Op::matrix || kernel_[operand].op == Op::each;
      require(!is_handle || info(inst.op).rule == Rule::matrix, "a matrix is used as a value");
    }
  }

  /// The operand types that the instruction's rule asks for, given the ones that it leaves open.
  std::vector<Type> expected_operands(const Inst& inst) const {
    const Type type = inst.type, guard = Elem::boolean;
    const auto given = [&](std::size_t i) {
      return i < inst.operands.size() ? kernel_.type_of(inst.operands[i]) : Type();
    };
    const Type first = {given(0).elem, type.width}, address = given(0).scalar();
    switch (info(inst.op).rule) {
      case Rule::source:
      case Rule::statement:
      case Rule::matrix:
        return {};
      case Rule::unary:
      case Rule::get:
        return {type};
      case Rule::binary:
        return {type, type};
      case Rule::ternary:
        return {type, type, type};
      case Rule::dot:
        return {type, given(1), given(2)};
      case Rule::compare:
        return {first, first};
      case Rule::select:
        return {type.with(Elem::boolean), type, type};
      case Rule::convert:
      case Rule::exponent:
        return {first};
      case Rule::scale:
        return {type, type.with(Elem::i32)};
      case Rule::splat:
        return {type.scalar()};
      case Rule::compose:
        return std::vector<Type>(type.width, type.scalar());
      case Rule::extract:
        return {given(0).with(type.elem)};
      case Rule::set:
        return {given(0), given(0)};
      case Rule::load:
        return {address, guard};
      case Rule::store:
        return {address, guard, given(2)};
      case Rule::update:
        return {address, guard, type};
      case Rule::exchange:
        return {address, guard, type, type};
      case Rule::shuffle:
        return {type, Elem::i32};
      case Rule::branch:
        return {guard};
      case Rule::transfer:
        if (const std::optional<std::string> fault = find_transfer_fault(kernel_, inst)) require(false, *fault);
        return std::vector<Type>(inst.operands.size(), address.elem == Elem::index ? Elem::index : kernel_.index());
      case Rule::call:
        return parameters_of(inst);
      case Rule::report:
        require(inst.immediate < kernel_.messages.size(), "no such message");
        return {kernel_.messages[inst.immediate].arguments.begin(), kernel_.messages[inst.immediate].arguments.end()};
    }
    return {};
  }

  std::vector<Type> parameters_of(const Inst& call) const {
    require(call.immediate < callable_, "no such function before this one");
    const Function& function = kernel_.functions[call.immediate];
    require(call.type == (function.result == none ? Type() : kernel_.type_of(function.result)), "wrong result type");
    std::vector<Type> types;
    for (const Value value : kernel_.regions[function.body]) {
      if (kernel_[value].op == Op::param) types.push_back(kernel_.type_of(value));
    }
    return types;
  }

  void check_types(const Inst& inst) const {
    const Rule rule = info(inst.op).rule;
    const std::vector<Type> expected = expected_operands(inst);
    require(expected.size() == inst.operands.size(), "wrong number of operands");
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const Type found = kernel_.type_of(inst.operands[i]);
      if (found == expected[i] || (rule == Rule::report && found == erased(expected[i].elem))) continue;
      require(false, fmt::format("an operand has the wrong type: {}, not {}", name_of(found), name_of(expected[i])));
    }
    const bool gives_nothing = rule == Rule::set || rule == Rule::store || rule == Rule::statement ||
                               rule == Rule::branch || rule == Rule::report || rule == Rule::transfer;
    require(rule == Rule::call || gives_nothing == inst.type.is_void(),
            "a result is missing, or there is one too many");
    require(inst.type.width <= detail::max_width, "a vector is too wide");
    require(rule != Rule::compare || inst.type.elem == Elem::boolean, "a comparison gives no bool");
    require(rule != Rule::exponent || inst.type.elem == Elem::i32, "an exponent is no i32");
    require((rule != Rule::extract && inst.op != Op::for_) || inst.type.width == 1, "not a scalar");

    const bool on_operand = rule == Rule::compare || rule == Rule::exponent;
    const Elem worked_on = on_operand ? expected[0].elem : kernel_.accessed_type(inst).elem;
    require(accepts(info(inst.op).domain, worked_on), "the operation does not take this type");
    require(rule != Rule::compare || !is_minifloat(worked_on), "the operation does not take this type");
    if (inst.op == Op::bitcast) require(inst.type.elem != Elem::boolean, "the operation does not take this type");
    if (inst.op == Op::bitcast) require(size_of(inst.type) == size_of(expected[0]), "a bitcast changes the size");
    if (is_access(inst.op)) require(is_integer(expected[0].elem), "an address is no integer");
  }

  void check_immediate(const Inst& inst) const {
    const std::uint64_t immediate = inst.immediate;
    const auto is_buffer = [&](std::uint64_t memory) {
      return memory < kernel_.memories.size() && kernel_.memories[memory].space == Space::global;
    };
    if (is_access(inst.op)) {
      require(immediate < kernel_.memories.size(), "no such memory");
      const bool reads_only = only_reads(inst.op);
      require(reads_only || kernel_.memories[immediate].writable, "a write to read-only memory");
    }
    switch (inst.op) {
      case Op::constant:
        return require(immediate <= all_ones(inst.type.elem), "a constant has stray bits");
      case Op::scalar:
        return require(immediate < kernel_.scalars.size(), "no such scalar");
      case Op::length:
        return require(is_buffer(immediate), "no such buffer");
      case Op::shape:
      case Op::stride:
        return require(
            is_buffer(immediate / 8) && static_cast<int>(immediate % 8) < kernel_.memories[immediate / 8].rank,
            "no such axis");
      case Op::unit_pos:
      case Op::cube_pos:
      case Op::cube_count:
      case Op::absolute_pos:
        return require(immediate <= all_axes, "no such axis");
      case Op::sync_cube:
        return require(immediate == 0 || kernel_.is_plain_assertion(immediate - 1), "no such assertion");
      case Op::extract:
        return require(immediate < kernel_.type_of(inst.operands[0]).width, "no such component");
      default:
        return;
    }
  }

  const Kernel& kernel_;
  std::vector<bool> visible_, placed_;
  std::size_t callable_ = 0;
  Value current_ = none;
};

}  // namespace

std::optional<Fault> locate_fault(const Kernel& kernel) {
  try {
    Verifier(kernel).run();
  } catch (const Fault& fault) {
    return fault;
  }
  return std::nullopt;
}

std::optional<std::string> find_fault(const Kernel& kernel) {
  const std::optional<Fault> fault = locate_fault(kernel);
  if (!fault) return std::nullopt;
  if (fault->value == none) return fault->text;
  const Inst& inst = kernel[fault->value];
  return fmt::format("{} (instruction {}, a {} from {})", fault->text, fault->value, info(inst.op).name,
                     describe(kernel.where(inst.location)));
}

void verify(const Kernel& kernel, std::string_view stage) {
  if (const auto fault = find_fault(kernel)) fail_internal("after {}, {}:\n{}", stage, *fault, print(kernel));
}

}  // namespace cubelet::ir
