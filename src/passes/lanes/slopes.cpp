#include "passes/lanes/slopes.hpp"

#include <algorithm>
#include <utility>

#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

constexpr Slope irregular = {Slope::irregular}, unknown_number = {Slope::unknown_number};
constexpr std::int64_t steepest = 1 << 24;

Slope of_number(std::int64_t value) {
  return std::abs(value) <= steepest ? Slope{Slope::number, value} : unknown_number;
}

Slope slope_of(const ir::Kernel& kernel, const ir::Inst& inst, const std::vector<Slope>& slopes) {
  if (inst.op == Op::for_) return slopes[inst.operands[2]].is(0) ? slopes[inst.operands[0]] : irregular;
  if (inst.op == Op::param) return {};
  if (!ir::is_pure(inst.op) && inst.op != Op::load) return irregular;
  const auto operands = std::span(inst.operands).first(inst.op == Op::load ? 1 : inst.operands.size());
  if (std::ranges::all_of(operands, [&](Value operand) { return slopes[operand].is(0); })) return {};
  if (!ir::is_integer(inst.type.elem) || inst.type.width != 1) return irregular;

  const Slope a = slopes[operands.front()], b = slopes[operands.back()];
  if (a.kind == Slope::irregular || b.kind == Slope::irregular) return irregular;
  const bool are_numbers = a.kind == Slope::number && b.kind == Slope::number;
  const std::optional<ir::Bits> bits = kernel.constant(operands.back());
  switch (inst.op) {
    case Op::add:
    case Op::sub:
      return are_numbers ? of_number(inst.op == Op::add ? a.value + b.value : a.value - b.value) : unknown_number;
    case Op::mul:
      if (bits && are_numbers && *bits <= steepest) return of_number(a.value * static_cast<std::int64_t>(*bits));
      return a.is(0) || b.is(0) ? unknown_number : irregular;
    case Op::neg:
      return are_numbers ? of_number(-a.value) : unknown_number;
    case Op::convert:
      return a;
    default:
      return irregular;
  }
}

}  // namespace

std::vector<Slope> slopes_by_unit(const ir::Kernel& kernel, std::uint64_t axis) {
  std::vector<Slope> slopes(kernel.insts.size(), irregular);
  walk(kernel, ir::Kernel::body, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    slopes[value] = is_own_position(inst) && inst.immediate == axis ? of_number(1) : slope_of(kernel, inst, slopes);
  });
  return slopes;
}

std::vector<Slope> slopes_by_round(const ir::Kernel& kernel, Value loop) {
  std::vector<Slope> slopes(kernel.insts.size());
  slopes[loop] = of_number(1);
  walk(kernel, kernel[loop].regions[0], [&](Value value) { slopes[value] = slope_of(kernel, kernel[value], slopes); });
  return slopes;
}

bool is_formula(const ir::Kernel& kernel, Value value, Value start) {
  constexpr int longest = 200;
  int steps = 0;
  const auto follows = [&](const auto& self, Value part) -> bool {
    if (part < start) return true;
    return ++steps <= longest && ir::is_pure(kernel[part].op) &&
           std::ranges::all_of(kernel[part].operands, [&](Value operand) { return self(self, operand); });
  };
  return follows(follows, value);
}

bool are_one_formula(const ir::Kernel& kernel, Value first, Value second, Value start) {
  const auto match = [&](const auto& self, Value a, Value b) -> bool {
    if (a == b) return true;
    const ir::Inst &x = kernel[a], &y = kernel[b];
    // Once the mode is applied, the message of a check no longer matters.
    return x.op == y.op && x.type == y.type && ir::is_pure(x.op) && x.natural == y.natural &&
           (x.immediate == y.immediate || x.op == Op::in_range) &&
           std::ranges::equal(x.operands, y.operands, [&](Value p, Value q) { return self(self, p, q); });
  };
  return is_formula(kernel, first, start) && is_formula(kernel, second, start) && match(match, first, second);
}

Value emit_formula(ir::Rewriter& out, Value value, Value start) {
  if (value < start) return out.mapped(value);
  ir::Inst inst = out.source[value];
  for (Value& part : inst.operands) part = emit_formula(out, part, start);
  return out.append(std::move(inst));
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
  const ir::Inst& sum = kernel[address];
  const std::optional<ir::Bits> bits = sum.op == Op::add ? kernel.constant(sum.operands[1]) : std::nullopt;
  const std::int64_t offset = ir::to_integer(sum.type.elem, bits.value_or(0));
  if (!bits || offset <= -steepest || offset >= steepest) return {address, 0};
  return {sum.operands[0], offset};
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

bool touches_memory(const ir::Kernel& kernel, const ir::Inst& inst) {
  const ir::Effect effect = ir::info(inst.op).effect;
  if (inst.op == Op::load) return !kernel.is_invariant(inst.immediate);
  return !ir::is_pure(inst.op) && effect != ir::Effect::variable && effect != ir::Effect::control;
}

bool is_plain_loop(const ir::Kernel& kernel, Value loop) {
  bool is_plain = kernel[loop].op == Op::for_;
  if (!is_plain) return false;
  walk(kernel, kernel[loop].regions[0], [&](Value value) {
    const Op op = kernel[value].op;
    const bool is_simple = ir::is_pure(op) || ir::is_access(op) || ir::info(op).effect == ir::Effect::variable;
    is_plain = is_plain && (is_simple || op == Op::if_);
  });
  return is_plain;
}

void emit_round_of_cube(ir::Rewriter& out, Value loop, Value first, Value end) {
  const Elem elem = out.type_of(first).elem;
  const Value unit = out.convert(out.append(Op::unit_pos, out.kernel.index(), {}, 0), elem);
  const Value left = out.apply(Op::sub, end, first);
  const auto run = [&] {
    out.bind(loop, out.natural(Op::add, first, unit));
    out.visit_region(out.source[loop].regions[0]);
  };
  out.if_else(
      out.apply_integer(Op::lt, left, out.kernel.settings.cube_dim.x),
      [&] { out.if_then(out.apply(Op::lt, unit, left), run); }, run);
  out.append(Op::sync_cube, {});
}

}  // namespace cubelet::passes
