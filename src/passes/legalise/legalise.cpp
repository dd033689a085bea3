#include "passes/legalise/legalise.hpp"

#include "ir/rewriter.hpp"
#include "passes/legalise/fragment.hpp"
#include "passes/legalise/minifloats.hpp"
#include "passes/legalise/together.hpp"
#include "support/fail.hpp"

namespace cubelet::passes {
namespace {

using namespace ir;
using expansions::Expansion;

bool is_narrow(Elem elem) { return elem == Elem::f16 || elem == Elem::bf16; }

Expansion find_expansion(Op op, Elem elem) {
  using namespace expansions;
  if (is_integer(elem)) return integer_division(op, elem);
  if (is_narrow(elem)) return narrow_operation(op, elem);
  if (!is_float(elem)) return nullptr;
  for (const auto family : {exponential, logarithmic, trigonometric, special, exact}) {
    if (const Expansion found = family(op, elem)) return found;
  }
  return nullptr;
}

class Legaliser final : public Rewriter {
 public:
  Legaliser(const Kernel& from, const Capabilities& target) : Rewriter(from), target_(target) {}

 private:
  Value rewrite(Value old) override {
    const Op op = source[old].op;
    is_users_own_ = true;
    if (region_count(op) == 0) return emit(translated(old));
    loop_depth_ += is_loop(op) ? 1 : 0;
    const Value value = copy(old);
    loop_depth_ -= is_loop(op) ? 1 : 0;
    return value;
  }

  /// Appends an instruction that has no regions, or what it is rewritten to. That comes back here, until all is legal.
  Value emit(Inst inst) {
    const bool is_users_own = std::exchange(is_users_own_, false);
    if (inst.op == Op::convert) return emit_conversion(inst.operands[0], inst.type.elem);
    if (!is_users_own && is_too_rough(inst)) return emit_refined(inst);
    const Rule rule = info(inst.op).rule;
    const bool on_operand = rule == Rule::compare || rule == Rule::exponent;
    const Elem elem = on_operand ? type_of(inst.operands[0]).elem : kernel.accessed_type(inst).elem;
    // A target's compiler divides by a constant with a multiplication.
    const bool by_constant = is_integer(elem) && rule == Rule::binary && kernel.constant(inst.operands[1]);
    if (target_.has(inst.op, elem) || (by_constant && (inst.op == Op::div || inst.op == Op::rem))) {
      return append(std::move(inst));
    }

    if (const std::optional<Value> power = inst.op == Op::pow ? emit_small_power(inst) : std::nullopt) return *power;
    if (inst.op == Op::fma) return emit_fma(inst);
    if (const Expansion expansion = find_expansion(inst.op, elem)) return splice(expansion, inst.operands);
    const bool is_collective = rule == Rule::unary && info(inst.op).effect >= Effect::plane;
    if (is_narrow(elem) && (info(inst.op).fold != nullptr || is_collective)) return emit_in_float(std::move(inst));
    if (is_collective && info(inst.op).effect == Effect::barrier) {
      return expansions::across_cube(*this, inst, loop_depth_ > 0);
    }
    if (rule == Rule::update && inst.op != Op::atomic_exchange && target_.has(Op::atomic_compare_exchange, elem)) {
      return expansions::atomic_by_exchange(*this, inst, elem);
    }
    refuse(fmt::format("{} of {}", info(inst.op).name, name_of(elem)));
  }

  /// `pow` by products, for a constant exponent. Up to the fourth power their roundings add up to at most 3 ULP.
  std::optional<Value> emit_small_power(const Inst& inst) {
    const std::optional<Bits> bits = kernel.constant(inst.operands[1]);
    const double exponent = to_double(inst.type.elem, bits.value_or(0));
    if (exponent != 2 && (is_narrow(inst.type.elem) || (exponent != 3 && exponent != 4))) return std::nullopt;
    const auto times = [&](Value a, Value b) { return emit({.op = Op::mul, .type = inst.type, .operands = {a, b}}); };
    const Value x = inst.operands[0], square = times(x, x);
    return exponent == 2 ? square : times(square, exponent == 3 ? x : square);
  }

  bool is_too_rough(const Inst& inst) const {
    return target_.rough_division && (inst.op == Op::div || inst.op == Op::sqrt) && inst.type.elem == Elem::f32 &&
           !source.settings.fast_math && !is_refining_;
  }

  Value emit_refined(const Inst& inst) {
    is_refining_ = true;
    const Value result = splice(expansions::refined(inst.op), inst.operands);
    is_refining_ = false;
    return result;
  }

  Value emit_fma(const Inst& inst) {
    const std::vector<Value>& operands = inst.operands;
    if (!source.settings.fast_math) {
      return splice(expansions::fused(inst.type.elem, target_.has(Op::mul, Elem::f64)), operands);
    }
    const Value product = emit({.op = Op::mul, .type = inst.type, .operands = {operands[0], operands[1]}});
    return emit({.op = Op::add, .type = inst.type, .operands = {product, operands[2]}});
  }

  /// Float has over twice the precision of f16 and bf16, so rounding its sums, products, quotients and roots again
  /// gives what one rounding would.
  Value emit_in_float(Inst inst) {
    for (Value& value : inst.operands) {
      if (is_narrow(type_of(value).elem)) value = emit_conversion(value, Elem::f32);
    }
    const Elem result = inst.type.elem;
    if (is_narrow(result)) inst.type.elem = Elem::f32;
    return emit_conversion(emit(std::move(inst)), result);
  }

  Value emit_conversion(Value value, Elem to) {
    const Elem from = type_of(value).elem;
    if (from != to && (is_minifloat(from) || is_minifloat(to))) {
      if (const Expansion expansion = expansions::minifloat_conversion(from, to)) return splice(expansion, {value});
      return emit_conversion(emit_conversion(value, Elem::f32), to);
    }
    if (from == to || target_.converts(from, to)) return convert(value, to);
    if (!is_narrow(from) && !is_narrow(to)) refuse(fmt::format("conversion from {} to {}", name_of(from), name_of(to)));
    if (const Expansion expansion = expansions::narrow_conversion(from, to)) return splice(expansion, {value});
    return emit_conversion(emit_conversion(value, Elem::f32), to);
  }

  /// A fragment that is being copied in.
  struct Splice {
    const Kernel& fragment;
    const std::vector<Value>& arguments;
    std::vector<Value> values;
  };

  Value splice(Expansion expansion, const std::vector<Value>& arguments) {
    std::vector<Type> types;
    types.reserve(arguments.size());
    for (const Value argument : arguments) types.push_back(type_of(argument));
    const Kernel& fragment = expansions::fragment(expansion, types, {target_.fast_fma, source.settings.fast_math});
    Splice state{fragment, arguments, std::vector<Value>(fragment.insts.size(), none)};
    splice_region(state, fragment.functions[0].body);
    return state.values[fragment.functions[0].result];
  }

  void splice_region(Splice& state, RegionId from) {
    for (const Value old : state.fragment.regions[from]) {
      Inst inst = state.fragment[old];
      inst.location = inst.name = 0;  // It takes the user's line.
      for (Value& value : inst.operands) value = state.values[value];
      Value& result = state.values[old];
      if (inst.op == Op::param) {
        result = state.arguments[inst.immediate];
      } else if ((inst.op == Op::splat || inst.op == Op::extract) && inst.type == type_of(inst.operands[0])) {
        result = inst.operands[0];  // A vector of one component is a scalar.
      } else if (region_count(inst.op) == 0) {
        result = emit(std::move(inst));
      } else {
        result = open(std::move(inst));
        for (int i = 0; i < region_count(kernel[result].op); ++i) {
          inside(kernel[result].regions[i], [&] { splice_region(state, state.fragment[old].regions[i]); });
        }
      }
    }
  }

  [[noreturn]] void refuse(const std::string& what) const {
    fail(ErrorKind::unsupported, kernel.where(location), "kernel \"{}\" needs {}, which this device does not have.",
         kernel.settings.name, what);
  }

  const Capabilities& target_;
  int loop_depth_ = 0;
  bool is_users_own_ = false;  ///< Whether the next instruction to be emitted is in the source, and no part of another.
  bool is_refining_ = false;
};

}  // namespace

Kernel legalise(const Kernel& kernel, const Capabilities& target) {
  return expansions::erase_minifloats(Legaliser(kernel, target).run());
}

}  // namespace cubelet::passes
