// The rules by which a `Combiner` rewrites one instruction. Each holds for every value, NaN and wrapping included.
//
// Integers are kept in a normal form, so that equal addresses and conditions are found to be equal: a constant is added
// last, and the only comparisons are `lt`, `eq` and `in_range`.
#include <bit>
#include <cmath>

#include "passes/addresses.hpp"
#include "passes/combiner.hpp"

namespace cubelet::passes {
namespace {

using ir::Bits;
using ir::none;
using ir::Op;
using ir::Value;
using Result = std::optional<Value>;

class Algebra {
 public:
  Algebra(Combiner& combiner, const ir::Inst& inst)
      : make_(combiner), kernel_(combiner.kernel()), inst_(inst), type_(inst.type), a_(operand(0)), b_(operand(1)) {}

  Result apply() {
    switch (inst_.op) {
      case Op::select:
        return select();
      case Op::convert:
      case Op::bitcast:
        return cast();
      case Op::splat:
      case Op::compose:
      case Op::extract:
        return vector();
      default:
        break;
    }
    if (a_ == none) return std::nullopt;
    if (ir::is_float(kernel_.type_of(a_).elem)) return real();
    if (ir::info(inst_.op).rule == ir::Rule::compare) return comparison();
    return ir::info(inst_.op).domain == ir::Domain::bits ? bitwise() : integer();
  }

 private:
  Value operand(std::size_t i) const { return i < inst_.operands.size() ? inst_.operands[i] : none; }
  bool is(Value value, Op op) const { return value != none && kernel_[value].op == op; }
  Value part(Value value, int i) const { return kernel_[value].operands[i]; }
  bool equals(Value value, Bits bits) const { return value != none && kernel_.constant(value) == bits; }
  Value truth(bool value) { return make_.constant(type_, value ? 1 : 0); }
  /// Whether the value is `x op constant`, and may be taken apart without forgetting that it is natural.
  bool has_constant(Value value, Op op) const {
    return is(value, op) && is(part(value, 1), Op::constant) && !kernel_[value].natural && !inst_.natural;
  }

  Result real() {
    if (inst_.op == Op::neg && is(a_, Op::neg)) return part(a_, 0);
    if (!is(b_, Op::constant) || (inst_.op != Op::mul && inst_.op != Op::div)) return std::nullopt;
    const double number = ir::to_double(type_.elem, kernel_[b_].immediate);
    if (number == 1) return a_;
    if (inst_.op == Op::mul) return std::nullopt;
    const Bits reciprocal = ir::from_double(type_.elem, 1 / number);
    int exponent = 0;
    const bool is_exact = std::abs(std::frexp(number, &exponent)) == 0.5 && std::abs(exponent) < 14;
    const bool is_close = kernel_.settings.fast_math && std::isnormal(ir::to_double(type_.elem, reciprocal));
    return is_exact || is_close ? Result(make_.make(Op::mul, a_, make_.constant(type_, reciprocal))) : std::nullopt;
  }

  Result integer() {
    const Range a = make_.ranges[a_], b = b_ == none ? a : make_.ranges[b_];
    switch (inst_.op) {
      case Op::add:
        return sum();
      case Op::sub:
        return difference();
      case Op::mul:
        return product();
      case Op::div:
      case Op::rem:
        return division(a, b);
      case Op::shift_left:
      case Op::shift_right:
        return equals(b_, 0) ? Result(a_) : std::nullopt;
      case Op::abs:
        return a.low >= 0 ? Result(a_) : std::nullopt;
      case Op::min:
      case Op::max:
        if (a_ == b_ || a.high <= b.low) return inst_.op == Op::min ? a_ : b_;
        if (b.high <= a.low) return inst_.op == Op::min ? b_ : a_;
        return std::nullopt;
      default:
        return std::nullopt;
    }
  }

  Result sum() {
    if (equals(b_, 0)) return a_;
    if (has_constant(a_, Op::add)) {
      const Value x = part(a_, 0), offset = part(a_, 1);
      if (is(b_, Op::constant)) return make_.make(Op::add, x, make_.make(Op::add, offset, b_));
      return make_.make(Op::add, make_.make(Op::add, x, b_), offset);
    }
    if (has_constant(b_, Op::add)) return make_.make(Op::add, make_.make(Op::add, a_, part(b_, 0)), part(b_, 1));
    if (const Result whole = rejoined(a_, b_)) return whole;
    return rejoined(b_, a_);
  }

  /// x / d * d + x % d is x, unless d is 0.
  Result rejoined(Value multiple, Value remainder) {
    if (!is(multiple, Op::mul) || !is(remainder, Op::rem)) return std::nullopt;
    const Value divisor = part(remainder, 1);
    const Value quotient = part(multiple, part(multiple, 0) == divisor ? 1 : 0);
    const bool matches = (part(multiple, 0) == divisor || part(multiple, 1) == divisor) && is(quotient, Op::div) &&
                         kernel_[quotient].operands == kernel_[remainder].operands;
    return matches && make_.ranges[divisor].low > 0 ? Result(part(remainder, 0)) : std::nullopt;
  }

  Result difference() {
    if (a_ == b_) return make_.constant(type_, 0);
    if (equals(b_, 0)) return a_;
    if (is(a_, Op::add) && part(a_, 0) == b_) return part(a_, 1);
    if (is(a_, Op::add) && part(a_, 1) == b_) return part(a_, 0);
    if (is(b_, Op::constant) && !inst_.natural) return make_.make(Op::add, a_, make_.make(Op::neg, b_));
    // `i - i / w * w` must stay whole to be known as a remainder.
    if (has_constant(a_, Op::add) && divisor_of_remainder(kernel_, inst_) == none)
      return make_.make(Op::add, make_.make(Op::sub, part(a_, 0), b_), part(a_, 1));
    return std::nullopt;
  }

  Result product() {
    if (equals(b_, 0)) return b_;
    if (equals(b_, 1)) return a_;
    if (!is(b_, Op::constant)) return std::nullopt;
    if (has_constant(a_, Op::mul)) return make_.make(Op::mul, part(a_, 0), make_.make(Op::mul, part(a_, 1), b_));
    if (has_constant(a_, Op::add)) {
      const Value scaled = make_.make(Op::mul, part(a_, 0), b_);
      return make_.make(Op::add, scaled, make_.make(Op::mul, part(a_, 1), b_));
    }
    return std::nullopt;
  }

  Result division(Range a, Range b) {
    const bool wants_quotient = inst_.op == Op::div;
    if (equals(b_, 0)) return b_;
    if (equals(b_, 1)) return wants_quotient ? a_ : make_.constant(type_, 0);
    if (!wants_quotient && a.low >= 0 && a.high < b.low) return a_;
    return std::nullopt;
  }

  bool are_opposite(Value x, Value y) const {
    return (is(x, Op::bit_not) && part(x, 0) == y) || (is(y, Op::bit_not) && part(y, 0) == x);
  }

  Result bitwise() {
    const Bits ones = ir::all_ones(type_.elem);
    if (inst_.op == Op::bit_not) return is(a_, Op::bit_not) ? Result(make_.refined(part(a_, 0))) : std::nullopt;
    if (inst_.op == Op::bit_xor) {
      if (a_ == b_) return make_.constant(type_, 0);
      return equals(b_, 0) ? Result(a_) : equals(b_, ones) ? Result(make_.make(Op::bit_not, a_)) : std::nullopt;
    }
    const Bits neutral = inst_.op == Op::bit_and ? ones : 0;
    if (a_ == b_ || equals(b_, neutral)) return a_;
    if (equals(b_, neutral ^ ones) || are_opposite(a_, b_)) return make_.constant(type_, neutral ^ ones);
    if (inst_.op == Op::bit_and && is(b_, Op::constant) && std::has_single_bit(kernel_[b_].immediate + 1) &&
        make_.ranges[a_].within({0, kernel_[b_].immediate})) {
      return a_;
    }
    return std::nullopt;
  }

  /// Whether the ranges, a loop around or a branch around say that x < y.
  bool is_below(Value x, Value y) {
    if (make_.ranges[x].high < make_.ranges[y].low) return true;
    if (is(x, Op::for_) && part(x, 1) == y && make_.ranges[part(x, 2)].low >= 0) return true;
    const Result test = make_.recall({.op = Op::lt, .type = type_, .operands = {x, y}}, 0);
    return test && equals(make_.refined(*test), 1);
  }

  /// `x & 3` for `x % 4`. They are 0 together, whatever the sign.
  Result low_bits_for(Value remainder) {
    const Bits divisor = is(remainder, Op::rem) ? kernel_.constant(part(remainder, 1)).value_or(0) : 0;
    if (!std::has_single_bit(divisor) || make_.ranges[part(remainder, 0)].low >= 0) return std::nullopt;
    return make_.make(Op::bit_and, part(remainder, 0), make_.constant(kernel_.type_of(remainder), divisor - 1));
  }

  Result comparison() {
    const Range a = make_.ranges[a_], b = make_.ranges[b_];
    switch (inst_.op) {
      case Op::le:
        return make_.make(Op::bit_not, make_.make(Op::lt, b_, a_));
      case Op::ne:
        return make_.make(Op::bit_not, make_.make(Op::eq, a_, b_));
      case Op::eq:
        if (a_ == b_ || a.high < b.low || b.high < a.low) return truth(a_ == b_);
        if (const Result bits = equals(b_, 0) ? low_bits_for(a_) : std::nullopt) return make_.make(Op::eq, *bits, b_);
        if (kernel_.type_of(a_).elem != Elem::boolean || !is(b_, Op::constant)) return std::nullopt;
        return equals(b_, 1) ? a_ : make_.make(Op::bit_not, a_);
      case Op::lt:
        if (a_ == b_ || a.low >= b.high) return truth(false);
        if (is(a_, Op::rem) && part(a_, 1) == b_) return make_.make(Op::lt, make_.constant(kernel_.type_of(b_), 0), b_);
        return is_below(a_, b_) ? Result(truth(true)) : std::nullopt;
      default:
        if (a.high < 0 || a.low >= b.high) return truth(false);
        return a.low >= 0 && is_below(a_, b_) ? Result(truth(true)) : std::nullopt;
    }
  }

  Result select() {
    const Value condition = a_, yes = b_, no = operand(2);
    if (is(condition, Op::constant)) return equals(condition, 1) ? yes : no;
    if (yes == no) return yes;
    if (is(condition, Op::bit_not)) return make_.make(Op::select, part(condition, 0), no, yes);
    if (is(yes, Op::select) && part(yes, 0) == condition) return make_.make(Op::select, condition, part(yes, 1), no);
    if (is(no, Op::select) && part(no, 0) == condition) return make_.make(Op::select, condition, yes, part(no, 2));
    if (is(condition, Op::lt) && ir::is_integer(type_.elem)) {
      if (part(condition, 0) == yes && part(condition, 1) == no) return make_.make(Op::min, yes, no);
      if (part(condition, 0) == no && part(condition, 1) == yes) return make_.make(Op::max, yes, no);
    }
    if (type_.elem != Elem::boolean) return std::nullopt;
    if (equals(no, 0) || no == condition) return make_.make(Op::bit_and, condition, yes);
    if (equals(yes, 1) || yes == condition) return make_.make(Op::bit_or, condition, no);
    if (equals(no, 1) || are_opposite(no, condition))
      return make_.make(Op::bit_or, make_.make(Op::bit_not, condition), yes);
    if (equals(yes, 0) || are_opposite(yes, condition))
      return make_.make(Op::bit_and, make_.make(Op::bit_not, condition), no);
    return std::nullopt;
  }

  Result cast() {
    const Elem from = kernel_.type_of(a_).elem;
    if (from == type_.elem) return a_;
    if (inst_.op == Op::bitcast) {
      if (is(a_, Op::bitcast)) return make_.make({.op = Op::bitcast, .type = type_, .operands = {part(a_, 0)}});
      return ir::is_integer(from) && ir::is_integer(type_.elem) ? Result(make_.convert(a_, type_.elem)) : std::nullopt;
    }
    if (!ir::is_integer(from)) return std::nullopt;
    if (is(a_, Op::convert) && !ir::is_float(kernel_.type_of(part(a_, 0)).elem)) {
      const bool kept_value = make_.ranges[part(a_, 0)].within(Range::of_type(from));
      const bool keeps_low_bits = ir::is_integer(type_.elem) && ir::size_of(type_.elem) <= ir::size_of(from);
      if (kept_value || keeps_low_bits) return make_.convert(part(a_, 0), type_.elem);
    }
    return std::nullopt;
  }

  Result vector() {
    if (inst_.op == Op::extract) {
      if (kernel_.type_of(a_).width == 1) return a_;
      if (is(a_, Op::constant)) return make_.constant(type_, kernel_[a_].immediate);
      if (is(a_, Op::splat)) return part(a_, 0);
      return is(a_, Op::compose) ? Result(part(a_, static_cast<int>(inst_.immediate))) : std::nullopt;
    }
    if (type_.width == 1) return a_;
    if (inst_.op == Op::splat)
      return is(a_, Op::constant) ? Result(make_.constant(type_, kernel_[a_].immediate)) : std::nullopt;
    bool all_same = true, is_copy = is(a_, Op::extract) && kernel_.type_of(part(a_, 0)) == type_;
    for (std::size_t i = 0; i < inst_.operands.size(); ++i) {
      const Value component = inst_.operands[i];
      all_same = all_same && component == a_;
      is_copy = is_copy && is(component, Op::extract) && part(component, 0) == part(a_, 0) &&
                kernel_[component].immediate == i;
    }
    if (is_copy) return part(a_, 0);
    return all_same ? Result(make_.make({.op = Op::splat, .type = type_, .operands = {a_}})) : std::nullopt;
  }

  Combiner& make_;
  const ir::Kernel& kernel_;
  const ir::Inst& inst_;
  ir::Type type_;
  Value a_, b_;
};

}  // namespace

std::optional<Value> apply_algebra(Combiner& combiner, const ir::Inst& inst) { return Algebra(combiner, inst).apply(); }

}  // namespace cubelet::passes
