// A WGSL compiler refuses a constant expression that overflows, is not finite or subscripts out of range, even where it
// never runs. It may also reassociate floats, and fuse them. It can do neither with a value that has passed through a
// word of the parameter block, which it does not know to be 0.
//
//   1 - 2               =>    -1
//   inf                 =>    bitcast (0x7f800000 ^ zero)
//   (x + 0x1p23) - y    =>    bitcast (bitcast (x + 0x1p23) ^ zero) - y
//
// Where a kernel may fuse, only what a compiler would gain by regrouping is hidden: a sum beside a difference, two
// constants that could be merged, and a conversion that another would undo. Where it may not, every operand is, and
// comparisons look at the bits for a NaN.
#include <cmath>

#include "emit/text/wgsl/passes.hpp"
#include "ir/rewriter.hpp"
#include "passes/passes.hpp"
#include "passes/portable/term.hpp"

namespace cubelet::text {
namespace {

using ir::Inst;
using ir::Op;
using ir::Value;
using passes::portable::Term;

bool is_sum(Op op) { return op == Op::add || op == Op::sub; }
bool is_product(Op op) { return op == Op::mul || op == Op::div; }

/// Whether a literal can say it. A compiler may flush a subnormal, and drop the sign of a zero.
bool is_plain(Elem elem, ir::Bits bits) {
  if (!ir::is_float(elem) || bits == 0) return true;
  const double value = ir::to_double(elem, bits);
  return elem == Elem::f32 ? std::isnormal(static_cast<float>(value)) : std::isnormal(value);
}

class Hider final : public ir::Rewriter {
 public:
  explicit Hider(const ir::Kernel& from) : Rewriter(from) { kernel.scalars.push_back({Elem::u32, "zero"}); }

 private:
  Value rewrite(Value old) override {
    Inst inst = translated(old);
    if (inst.op == Op::constant) return literal(inst.type, inst.immediate);
    if (const std::optional<ir::Bits> known = fold(inst)) return literal(inst.type, *known);
    if (ir::info(inst.op).rule == ir::Rule::compare && ir::is_float(type_of(inst.operands[0]).elem))
      return compare(inst);
    if (ir::is_access(inst.op) && is_known_outside(inst)) inst.operands[0] = hide(inst.operands[0]);
    // The operands are hidden in different ways, or a compiler that finds them equal takes x - x for 0, and x / x
    // for 1.
    Op way = Op::bit_xor;
    for (Value& value : inst.operands) {
      if (could_be_regrouped(inst, value)) value = hide(value, way);
      way = Op::add;
    }
    return copy_as(old, std::move(inst));
  }

  Value hide(Value value, Op way = Op::bit_xor) {
    const Term term{this, value}, bits = term.bits();
    const Term zero{this, append(Op::scalar, Elem::u32, {}, source.scalars.size())};
    return bits.apply(way, zero.to(bits.type().elem)).as(term.type().elem).value;
  }

  /// A compiler may take it that nothing is a NaN, and wgpu's `!=` is false for one.
  Value compare(const Inst& inst) {
    const Term a{this, inst.operands[0]}, b{this, inst.operands[1]};
    Term holds = a.apply(inst.op == Op::ne ? Op::eq : inst.op, b);
    if (!source.settings.fuse_multiply_add || a.value == b.value) {
      const Elem elem = a.type().elem;
      for (const Term side : {a, b}) {
        if (kernel.constant(side.value)) continue;
        holds = holds & ((side.bits() & (ir::all_ones(elem) >> 1)) <= ir::from_double(elem, HUGE_VAL));
      }
    }
    return (inst.op == Op::ne ? !holds : holds).value;
  }

  Value literal(ir::Type type, ir::Bits bits) {
    if (is_plain(type.elem, bits)) return constant(type, bits);
    const Value scalar = bitcast(hide(constant(ir::unsigned_of_size(ir::size_of(type.elem)), bits)), type.elem);
    return splat(scalar, type.width);
  }

  std::optional<ir::Bits> fold(const Inst& inst) const {
    if (inst.op == Op::extract) return kernel.constant(inst.operands[0]);
    if (ir::info(inst.op).fold == nullptr) return std::nullopt;
    ir::Bits operands[3] = {};
    for (std::size_t i = 0; i < inst.operands.size(); ++i) {
      const std::optional<ir::Bits> known = kernel.constant(inst.operands[i]);
      if (!known) return std::nullopt;
      operands[i] = *known;
    }
    return ir::info(inst.op).fold(inst.type.elem, type_of(inst.operands[0]).elem, operands[0], operands[1],
                                  operands[2]);
  }

  bool is_known_outside(const Inst& access) const {
    const ir::Memory& memory = kernel.memories[access.immediate];
    const ir::Bits size = memory.space == ir::Space::global ? INT32_MAX / 16 : memory.count * memory.type.width;
    return kernel.constant(access.operands[0]).value_or(0) >= size;
  }

  bool has_constant(const Inst& inst) const {
    return std::ranges::any_of(inst.operands, [&](Value value) { return kernel.constant(value).has_value(); });
  }

  bool could_be_regrouped(const Inst& outer, Value operand) const {
    const bool is_real = ir::is_float(type_of(operand).elem);
    if (outer.op == Op::convert && kernel[operand].op == Op::convert) {
      return is_real || (ir::is_float(outer.type.elem) && ir::is_float(type_of(kernel[operand].operands[0]).elem));
    }
    if (!is_real || (!is_sum(outer.op) && !is_product(outer.op))) return false;
    if (!source.settings.fuse_multiply_add) return true;
    const bool is_negated = kernel[operand].op == Op::neg;
    const Inst& inner = kernel[is_negated ? kernel[operand].operands[0] : operand];
    const bool has_constants = has_constant(outer) && has_constant(inner);
    if (is_product(outer.op)) return is_product(inner.op) && has_constants && !source.settings.fast_math;
    return is_sum(inner.op) && (has_constants || is_negated || outer.op == Op::sub || inner.op == Op::sub);
  }
};

}  // namespace

ir::Kernel hide_from_compiler(const ir::Kernel& lowered) {
  return passes::remove_dead_code(passes::checked(Hider(lowered).run(), "hide_from_compiler"));
}

}  // namespace cubelet::text
