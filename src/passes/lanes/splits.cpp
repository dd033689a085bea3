#include "passes/lanes/splits.hpp"

#include <algorithm>
#include <bit>

#include "passes/addresses.hpp"
#include "passes/formulas.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {

using ir::none;
using ir::Op;
using ir::Value;

std::optional<Split> as_split(const Kernel& kernel, const ir::Inst& inst) {
  if (!ir::is_pure(inst.op) || inst.operands.size() != 2 || !ir::is_integer(inst.type.elem)) return std::nullopt;
  const Value a = inst.operands[0], b = inst.operands[1];
  if (inst.op == Op::div || inst.op == Op::rem) return Split{a, b, Split::divisor, inst.op == Op::rem};
  if (inst.op == Op::shift_right) return Split{a, b, Split::bits, false};
  if (const Value divisor = divisor_of_remainder(kernel, inst); divisor != none)
    return Split{a, divisor, Split::divisor, true};
  const auto is_mask = [&](Value value) {
    const std::optional<ir::Bits> bits = kernel.constant(value);
    return inst.op == Op::bit_and &&
           (bits ? std::has_single_bit(*bits + 1) : split_address(kernel, value).second == -1);
  };
  if (is_mask(b)) return Split{a, b, Split::mask, true};
  return is_mask(a) ? std::optional(Split{b, a, Split::mask, true}) : std::nullopt;
}

std::optional<ir::Bits> known_size(const Kernel& kernel, const Split& split) {
  const std::optional<ir::Bits> bits = kernel.constant(split.by);
  if (!bits || split.spelling == Split::divisor) return bits;
  return split.spelling == Split::mask ? *bits + 1 : ir::Bits{1} << std::min<ir::Bits>(*bits, 63);
}

bool keeps_position(const Kernel& kernel, const ir::Inst& inst) {
  return inst.op == Op::convert && (inst.type == kernel.index() || stands_for_index(kernel, inst.type));
}

bool ends_grid(const Kernel& kernel, std::span<const Term> guards, Value value) {
  return kernel[value].op == Op::lt && std::ranges::count(guards, Term{value, true}) > 0 &&
         is_known_at_launch(kernel, kernel[value].operands[1]);
}

Kernel on_one_axis(const Kernel& kernel) {
  return clean_up(ir::rewrite_each(kernel, [&](ir::Rewriter& out, Value old) {
    const ir::Inst& inst = kernel[old];
    return is_upper_axis(inst) ? out.integer(inst.type, inst.op == Op::cube_count ? 1 : 0) : out.copy(old);
  }));
}

}  // namespace cubelet::passes
