#include "passes/slopes.hpp"

#include <algorithm>

#include "passes/structure.hpp"
#include "passes/uniformity.hpp"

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
    case Op::convert:  // A narrow type wraps too soon for that to be ignored.
      return ir::size_of(inst.type.elem) < 4 ? irregular : a;
    default:
      return irregular;
  }
}

/// `given(value, slopes so far)` is the slope of a value, or nothing if that follows from its operands.
template <class Given>
std::vector<Slope> find_slopes(const ir::Kernel& kernel, Given given) {
  std::vector<Slope> slopes(kernel.insts.size(), irregular);
  walk(kernel, ir::Kernel::body, [&](Value value) {
    const std::optional<Slope> own = given(value, slopes);
    slopes[value] = own ? *own : slope_of(kernel, kernel[value], slopes);
  });
  return slopes;
}

template <class IsSource>
std::vector<Slope> slopes_by_sources(const ir::Kernel& kernel, IsSource is_source) {
  return find_slopes(kernel, [&](Value value, const std::vector<Slope>& /*slopes*/) {
    return is_source(value) ? std::optional(of_number(1)) : std::nullopt;
  });
}

}  // namespace

std::vector<Slope> slopes_by_unit(const ir::Kernel& kernel, std::uint64_t axis) {
  return slopes_by_sources(
      kernel, [&](Value value) { return is_own_position(kernel[value]) && kernel[value].immediate == axis; });
}

std::vector<Slope> slopes_within_row(const ir::Kernel& kernel) {
  constexpr ir::Bits shortest_row = 64;
  return find_slopes(kernel, [&](Value value, const std::vector<Slope>& slopes) -> std::optional<Slope> {
    const ir::Inst& inst = kernel[value];
    if (is_own_position(inst)) return of_number(inst.immediate == 0 ? 1 : 0);
    const bool clamps = inst.op == Op::min || inst.op == Op::max;
    if (!clamps && inst.op != Op::div && inst.op != Op::rem) return std::nullopt;
    const Slope a = slopes[inst.operands[0]], b = slopes[inst.operands[1]];
    if (clamps && a.is(0) && b.is(1)) return b;
    const bool is_long = clamps || kernel.constant(inst.operands[1]).value_or(shortest_row) >= shortest_row;
    return a.is(1) && b.is(0) && is_long ? std::optional(of_number(inst.op == Op::div ? 0 : 1)) : std::nullopt;
  });
}

std::vector<bool> find_common_to_row(const ir::Kernel& kernel) {
  const Uniformity uniformity = Uniformity::across_cube(kernel);
  const std::vector<Slope> slopes = slopes_by_unit(kernel);
  std::vector<bool> is_common(kernel.insts.size());
  walk(kernel, [&](Value value) { is_common[value] = uniformity.is_uniform(value) || slopes[value].is(0); });
  return is_common;
}

std::vector<Slope> slopes_by(const ir::Kernel& kernel, Value source) {
  return slopes_by_sources(kernel, [&](Value value) { return value == source; });
}

std::vector<Slope> slopes_by_round(const ir::Kernel& kernel, Value loop) {
  std::vector<Slope> slopes(kernel.insts.size());
  slopes[loop] = of_number(1);
  walk(kernel, kernel[loop].regions[0], [&](Value value) { slopes[value] = slope_of(kernel, kernel[value], slopes); });
  return slopes;
}

}  // namespace cubelet::passes
