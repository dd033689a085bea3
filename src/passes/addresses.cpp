#include "passes/addresses.hpp"

#include <algorithm>
#include <utility>

#include "passes/structure.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

bool stands_for_index(const ir::Kernel& kernel, ir::Type type) {
  return ir::is_integer(type.elem) && type.width == 1 && type.elem != kernel.index() &&
         ir::size_of(type) >= ir::size_of(kernel.index());
}

std::vector<bool> find_address_parts(const ir::Kernel& kernel) {
  std::vector<bool> is_part(kernel.insts.size());
  walk(kernel, [&](Value value) {
    if (ir::is_access(kernel[value].op)) is_part[kernel[value].operands[0]] = true;
  });
  for (auto value = static_cast<Value>(kernel.insts.size()); value-- > 0;) {
    const Op op = kernel[value].op;
    if (!is_part[value] || (!ir::is_pure(op) && op != Op::get && op != Op::var && op != Op::for_)) continue;
    for (const Value operand : kernel[value].operands) is_part[operand] = true;
  }
  return is_part;
}

std::pair<Value, std::int64_t> split_address(const ir::Kernel& kernel, Value address) {
  constexpr std::int64_t farthest = 1 << 24;
  const ir::Inst& sum = kernel[address];
  const std::optional<ir::Bits> bits = sum.op == Op::add ? kernel.constant(sum.operands[1]) : std::nullopt;
  const std::int64_t offset = ir::to_integer(sum.type.elem, bits.value_or(0));
  if (!bits || offset <= -farthest || offset >= farthest) return {address, 0};
  return {sum.operands[0], offset};
}

Value divisor_of_remainder(const ir::Kernel& kernel, const ir::Inst& difference) {
  if (difference.op != Op::sub) return ir::none;
  const ir::Inst& product = kernel[difference.operands[1]];
  for (int i = 0; i < 2 && product.op == Op::mul; ++i) {
    const ir::Inst& quotient = kernel[product.operands[i]];
    if (quotient.op == Op::div && quotient.operands == std::vector{difference.operands[0], product.operands[1 - i]})
      return quotient.operands[1];
  }
  return ir::none;
}

std::optional<std::int64_t> offset_from_position(const ir::Kernel& kernel, Ranges& ranges, Value value) {
  if (kernel[value].op == Op::absolute_pos) return 0;
  const auto [rest, number] = kernel[value].op == Op::convert ? std::pair(kernel[value].operands[0], std::int64_t{0})
                                                              : split_address(kernel, value);
  if (rest == value || !ir::is_integer(kernel.type_of(rest).elem)) return std::nullopt;
  const Range exact = {ranges[rest].low + number, ranges[rest].high + number};
  if (!exact.within(Range::of_type(kernel.type_of(value).elem))) return std::nullopt;
  const std::optional<std::int64_t> offset = offset_from_position(kernel, ranges, rest);
  return offset ? std::optional(*offset + number) : std::nullopt;
}

bool is_own_check(const ir::Kernel& kernel, const ir::Inst& access) {
  const ir::Inst& guard = kernel[access.operands[1]];
  if (guard.op != Op::in_range || guard.operands[0] != access.operands[0]) return false;
  // A view's extent may go beyond its array.
  const ir::Inst& size = kernel[guard.operands[1]];
  const ir::Memory& memory = kernel.memories[access.immediate];
  if (memory.space == ir::Space::global) return size.op == Op::length && size.immediate == access.immediate;
  return size.op == Op::constant && std::cmp_less_equal(size.immediate, memory.count);
}

bool can_hold_to_memory(const ir::Kernel& kernel, const ir::Inst& load) {
  const ir::Memory& memory = kernel.memories[load.immediate];
  return memory.element_words() != 0 && ir::size_of(memory.type) % ir::size_of(load.type) == 0;
}

Value emit_is_in_memory(ir::Builder& out, const ir::Inst& load, Value address) {
  const ir::Memory& memory = out.kernel.memories[load.immediate];
  const Value count = memory.space == ir::Space::global ? out.append(Op::length, out.kernel.index(), {}, load.immediate)
                                                        : out.integer(out.kernel.index(), memory.count);
  const int scalars = memory.element_words() * ir::size_of(memory.type) / ir::size_of(load.type.elem);
  return out.append(Op::in_range, Elem::boolean, {address, out.apply_integer(Op::mul, count, scalars)}, ir::silent);
}

Value emit_as_guarded(ir::Rewriter& out, Value load, Value loaded) {
  const ir::Inst& inst = out.source[load];
  const ir::Memory& memory = out.source.memories[inst.immediate];
  const bool is_same_guard = memory.space == ir::Space::global && memory.type == inst.type &&
                             memory.element_words() == 1 && is_own_check(out.source, inst);
  return is_same_guard ? loaded : out.apply(Op::select, out.operand(load, 1), loaded, out.constant(inst.type, 0));
}

Value guard_in_memory(ir::Rewriter& out, Value load) {
  if (is_own_check(out.source, out.source[load])) return out.operand(load, 1);
  return out.apply(Op::bit_and, out.operand(load, 1), emit_is_in_memory(out, out.source[load], out.operand(load, 0)));
}

}  // namespace cubelet::passes
