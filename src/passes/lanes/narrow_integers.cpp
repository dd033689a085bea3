// Arithmetic on bytes is written with `int`s, of which a register holds half as many as of 16-bit integers.
//
//   u8(min(i32(a) + i32(b), 255))    =>    u8(min(i16(a) + i16(b), 255))
//
// Each such value gets a twin, which is its low 16 bits. The twin stands in for it if its range fits, or if no more
// bits are wanted.
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/ranges.hpp"
#include "passes/slopes.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

bool is_narrow(ir::Type type) { return ir::is_integer(type.elem) && ir::size_of(type.elem) <= 2; }
bool widens(const Kernel& kernel, const ir::Inst& inst) {
  return inst.op == Op::convert && ir::is_integer(inst.type.elem) && ir::size_of(inst.type.elem) == 4 &&
         is_narrow(kernel.type_of(inst.operands[0]));
}

class Narrower final : public ir::Rewriter {
 public:
  explicit Narrower(const Kernel& from)
      : Rewriter(from), ranges_(from), slopes_(slopes_by_unit(from)), twins_(from.insts.size(), none) {}

 private:
  /// The shuffle that picks such elements gives words.
  bool is_spread_out(const ir::Inst& inst) const {
    return inst.op == Op::load && inst.type.width == 1 && !slopes_[inst.operands[0]].is(0) &&
           !slopes_[inst.operands[0]].is(1);
  }

  /// A type of 16 bits that holds all of these.
  std::optional<Elem> type_for(std::span<const Value> values) {
    for (const Elem elem : {Elem::u16, Elem::i16}) {
      if (std::ranges::all_of(values, [&](Value value) { return ranges_[value].within(Range::of_type(elem)); }))
        return elem;
    }
    return std::nullopt;
  }

  /// The type in which an operation on twins gives the low bits of its result.
  std::optional<Elem> type_to_compute(const ir::Inst& inst) {
    const bool is_short_shift = source.constant(inst.operands.back()).value_or(16) < 16;
    switch (inst.op) {
      case Op::add:
      case Op::sub:
      case Op::mul:
      case Op::neg:
      case Op::bit_and:
      case Op::bit_or:
      case Op::bit_xor:
        return Elem::i16;
      case Op::shift_left:
        return is_short_shift ? std::optional(Elem::i16) : std::nullopt;
      case Op::shift_right:
        return is_short_shift ? type_for(inst.operands) : std::nullopt;
      case Op::div:
      case Op::rem:
        return ranges_[inst.operands[1]].low >= 0 ? type_for(inst.operands) : std::nullopt;
      case Op::min:
      case Op::max:
      case Op::abs:
        return type_for(inst.operands);
      default:
        return std::nullopt;
    }
  }

  Value make_twin(const ir::Inst& inst) {
    const auto has_twin = [&](Value value) { return twins_[value] != none; };
    const auto is_ready = [&](Value value) { return has_twin(value) || source.constant(value); };
    if (std::ranges::none_of(inst.operands, has_twin) || !std::ranges::all_of(inst.operands, is_ready)) return none;
    const std::optional<Elem> elem = type_to_compute(inst);
    if (!elem) return none;
    std::vector<Value> operands;
    for (const Value value : inst.operands)
      operands.push_back(convert(has_twin(value) ? twins_[value] : mapped(value), *elem));
    return append(inst.op, inst.type.with(*elem), std::move(operands));
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (widens(source, inst)) {
      if (!is_spread_out(source[inst.operands[0]])) twins_[old] = convert(operand(old, 0), Elem::i16);
      return copy(old);
    }
    if (inst.op == Op::convert && is_narrow(inst.type) && twins_[inst.operands[0]] != none)
      return convert(twins_[inst.operands[0]], inst.type.elem);
    twins_[old] = make_twin(inst);
    // A lone product of bytes is quicker made wide than widened.
    const auto is_widened = [&](Value value) { return widens(source, source[value]); };
    const bool is_lone = inst.op == Op::mul && std::ranges::all_of(inst.operands, is_widened);
    const std::optional<Elem> exact = twins_[old] == none || is_lone ? std::nullopt : type_for({&old, 1});
    return exact ? convert(convert(twins_[old], *exact), inst.type.elem) : copy(old);
  }

  Ranges ranges_;
  std::vector<Slope> slopes_;
  std::vector<Value> twins_;
};

}  // namespace

Kernel narrow_integers(const Kernel& kernel) {
  if (!contains(kernel, [&](const ir::Inst& inst) { return widens(kernel, inst); })) return kernel;
  return clean_up(checked(Narrower(kernel).run(), "narrow_integers"));
}

}  // namespace cubelet::passes
