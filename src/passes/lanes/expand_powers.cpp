// `pow` takes a logarithm in twice the precision. A constant exponent often needs only roots, or products of doubles.
//
//   pow(x, 1.5)    =>    abs(x) * sqrt(x)
//   pow(x, 32)     =>    float(double(x) squared five times)
//
// Each keeps C's special cases, and the roundings of each add up to at most 3.5 ULP.
#include <bit>
#include <cmath>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// For an exponent that is not 0.
Value emit_whole_power(ir::Builder& out, Value x, int exponent) {
  const Value base = out.convert(x, Elem::f64);
  const auto size = static_cast<unsigned>(std::abs(exponent));
  Value power = base;
  for (unsigned bit = std::bit_floor(size) / 2; bit > 0; bit /= 2) {
    power = out.apply(Op::mul, power, power);
    if ((size & bit) != 0) power = out.apply(Op::mul, power, base);
  }
  if (exponent < 0) power = out.apply(Op::div, out.real(out.type_of(power), 1), power);
  return out.convert(power, Elem::f32);
}

/// No step overflows or vanishes unless the result does.
Value emit_by_roots(ir::Builder& out, Value x, double exponent) {
  const auto number = [&](double value) { return out.real(out.type_of(x), value); };
  const auto times = [&](Value a, Value b) { return out.apply(Op::mul, a, b); };
  const auto inverse = [&](Value a) { return out.apply(Op::div, number(1), a); };
  if (exponent == -1) return inverse(x);
  if (exponent == -2) return times(inverse(x), inverse(x));
  const Value size = out.apply(Op::abs, x), is_infinite = out.apply(Op::eq, size, number(HUGE_VAL));
  const Value root = out.apply(Op::abs, out.apply(Op::sqrt, out.apply(Op::select, is_infinite, size, x)));
  const Value fourth_root = out.apply(Op::sqrt, root);
  if (std::abs(exponent) == 0.5) return exponent > 0 ? root : inverse(root);
  if (std::abs(exponent) == 0.25) return exponent > 0 ? fourth_root : inverse(fourth_root);
  if (exponent == 0.75) return times(root, fourth_root);
  if (exponent == 1.5) return times(size, root);
  if (exponent == 2.5) return times(times(size, root), size);
  if (exponent == -1.5) return out.apply(Op::div, inverse(root), size);
  if (exponent != -0.75) return none;
  const Value is_extreme = out.apply(Op::bit_or, is_infinite, out.apply(Op::eq, size, number(0)));
  return out.apply(Op::div, out.apply(Op::select, is_extreme, number(1), fourth_root), size);
}

}  // namespace

Kernel expand_powers(const Kernel& kernel) {
  const auto is_power = [&](const ir::Inst& inst) {
    return inst.op == Op::pow && ir::size_of(inst.type.elem) >= 4 && kernel.constant(inst.operands[1]);
  };
  if (!contains(kernel, is_power)) return kernel;
  const auto change = [&](ir::Rewriter& out, Value old) {
    const ir::Inst& inst = kernel[old];
    if (!is_power(inst)) return out.copy(old);
    // The legaliser has products for 2, 3 and 4.
    constexpr double largest = 1024;
    const double exponent = ir::to_double(inst.type.elem, kernel[inst.operands[1]].immediate);
    const bool is_whole =
        exponent == std::trunc(exponent) && std::abs(exponent) <= largest && (exponent > 4 || exponent < -2);
    const Value power = is_whole && inst.type.elem == Elem::f32
                            ? emit_whole_power(out, out.operand(old, 0), static_cast<int>(exponent))
                            : emit_by_roots(out, out.operand(old, 0), exponent);
    return power != none ? power : out.copy(old);
  };
  return clean_up(checked(ir::rewrite_each(kernel, change), "expand_powers"));
}

}  // namespace cubelet::passes
