#include "passes/lanes/likely.hpp"

#include <algorithm>

#include "passes/structure.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;

/// The integers that are likely to be the sizes of some data, since something is kept below them.
std::vector<bool> find_sizes(const ir::Kernel& kernel) {
  std::vector<bool> is_size(kernel.insts.size());
  walk(kernel, [&](ir::Value value) {
    const ir::Inst& inst = kernel[value];
    if (inst.op == Op::lt || inst.op == Op::for_) is_size[inst.operands[1]] = !kernel.constant(inst.operands[1]);
    if (inst.op == Op::length || inst.op == Op::shape || inst.op == Op::stride) is_size[value] = true;
  });
  walk(kernel, [&](ir::Value value) {
    const ir::Inst& inst = kernel[value];
    if (inst.op == Op::add || inst.op == Op::mul)
      is_size[value] = is_size[value] || is_size[inst.operands[0]] || is_size[inst.operands[1]];
  });
  return is_size;
}

/// A position times an unknown integer is a stride, unless that is a size or the position was scaled before. Then it is
/// the start of a row.
Likely guess_scaled(const ir::Kernel& kernel, const ir::Inst& inst, const std::vector<Likely>& known,
                    const std::vector<bool>& is_size) {
  constexpr ir::Bits most_channels = 4;
  const auto [least, most] = std::minmax(known[inst.operands[0]], known[inst.operands[1]]);
  if (least != Likely::same || most == Likely::irregular) return Likely::irregular;
  if (ir::is_float(inst.type.elem)) return Likely::near;
  const std::optional<ir::Bits> factor = kernel.constant(inst.operands[1]);
  const bool by_size = is_size[inst.operands[known[inst.operands[0]] == Likely::same ? 0 : 1]];
  return (factor ? *factor <= most_channels : most == Likely::consecutive && !by_size) ? Likely::near
                                                                                       : Likely::irregular;
}

Likely guess(const ir::Kernel& kernel, ir::Value value, const Uniformity& uniformity, const std::vector<Likely>& known,
             const std::vector<bool>& is_size) {
  const ir::Inst& inst = kernel[value];
  const Spread& spread = uniformity[value];
  if (spread.is_uniform()) return Likely::same;
  if (!spread.varying) {
    const std::int64_t step = spread.offsets[1];
    return step == 1 ? Likely::consecutive : step >= 0 && step <= 2 ? Likely::near : Likely::irregular;
  }
  if (inst.op == Op::get) return known[inst.operands[0]];
  if (!ir::is_pure(inst.op)) return Likely::data;
  const auto count = [&](Likely likely) {
    return std::ranges::count_if(inst.operands, [&](ir::Value operand) { return known[operand] == likely; });
  };
  if (count(Likely::data) > 0) return Likely::data;
  // The legaliser's division of integers ends in `trunc`.
  const bool divides = inst.op == Op::trunc || (inst.op == Op::div && ir::is_integer(inst.type.elem)) ||
                       (inst.op == Op::shift_right && !kernel.constant(inst.operands[1]));
  const auto has_short_runs = [&] {
    const ir::Bits longest = std::max<std::size_t>(uniformity[inst.operands[0]].offsets.size() / 2, 4);
    return kernel.constant(inst.operands[1]).value_or(longest + 1) <= longest;
  };
  if (inst.op == Op::div && divides && has_short_runs())
    return std::max(known[inst.operands[0]], count(Likely::same) == 2 ? Likely::same : Likely::near);
  if (inst.op == Op::rem && known[inst.operands[0]] == Likely::consecutive && has_short_runs()) return Likely::near;
  if (divides || inst.type.elem == Elem::boolean || count(Likely::same) == std::ssize(inst.operands))
    return Likely::same;
  if (inst.op == Op::mul || inst.op == Op::div) return guess_scaled(kernel, inst, known, is_size);
  const auto is_scaled = [&](ir::Value operand) {
    return kernel[operand].op == Op::mul && known[operand] >= Likely::near;
  };
  const Likely worst = count(Likely::irregular) > 0 ? Likely::irregular : Likely::near;
  if (inst.op == Op::add && std::ranges::any_of(inst.operands, is_scaled)) return worst;
  constexpr Op keep_order[] = {Op::add, Op::sub,     Op::min,    Op::max, Op::select,
                               Op::rem, Op::bit_and, Op::bit_or, Op::abs, Op::convert};
  const bool keeps = std::ranges::find(keep_order, inst.op) != std::end(keep_order);
  if (keeps && count(Likely::consecutive) > 0) return Likely::consecutive;
  return keeps || inst.op == Op::floor || inst.op == Op::round || inst.op == Op::shift_right ? worst
                                                                                             : Likely::irregular;
}

Likely either(Likely a, Likely b) {
  const auto [best, worst] = std::minmax(a, b);
  return best == Likely::consecutive && worst != Likely::data ? best : worst;
}

/// For each instruction of the kernel's body, whether branches on such conditions pick the lanes that come to it.
template <class Test>
std::vector<bool> find_picked(const ir::Kernel& kernel, Test is_such) {
  std::vector<bool> picked(kernel.insts.size());
  const auto scan = [&](const auto& self, ir::RegionId region, bool is_picked) -> void {
    for (const ir::Value value : kernel.regions[region]) {
      const ir::Inst& inst = kernel[value];
      picked[value] = is_picked;
      const bool picks = inst.op == Op::if_ && is_such(inst.operands[0]);
      for (int i = 0; i < ir::region_count(inst.op); ++i) self(self, inst.regions[i], is_picked || picks);
      is_picked = is_picked || (picks && has_leaving_jump(kernel, inst));
    }
  };
  scan(scan, ir::Kernel::body, false);
  return picked;
}

}  // namespace

std::vector<Likely> guess_patterns(const ir::Kernel& kernel, const Uniformity& uniformity) {
  std::vector<Likely> known(kernel.insts.size(), Likely::data);
  const std::vector<bool> is_size = find_sizes(kernel);
  const std::vector<bool> is_carried = find_carried_variables(kernel);
  // A variable that branches on positions set is taken for a `select`.
  const auto scan = [&](const auto& self, ir::RegionId region, bool is_on_data) -> void {
    for (const ir::Value value : kernel.regions[region]) {
      const ir::Inst& inst = kernel[value];
      if (inst.op == Op::var) {
        if (!is_carried[value] && ir::is_integer(inst.type.elem)) known[value] = known[inst.operands[0]];
      } else if (inst.op == Op::set) {
        Likely& held = known[inst.operands[0]];
        held = is_on_data ? Likely::data : either(held, known[inst.operands[1]]);
      } else {
        known[value] = guess(kernel, value, uniformity, known, is_size);
      }
      const bool nests_on_data = is_on_data || (inst.op == Op::if_ && known[inst.operands[0]] == Likely::data);
      for (int i = 0; i < ir::region_count(inst.op); ++i) self(self, inst.regions[i], nests_on_data);
    }
  };
  for (const ir::Function& function : kernel.functions) scan(scan, function.body, false);
  scan(scan, ir::Kernel::body, false);
  return known;
}

std::vector<bool> find_picked_by_data(const ir::Kernel& kernel, const std::vector<Likely>& patterns) {
  return find_picked(kernel, [&](ir::Value condition) { return patterns[condition] == Likely::data; });
}

bool takes_parity(const ir::Kernel& kernel, const ir::Inst& inst) {
  return (inst.op == Op::rem || inst.op == Op::bit_and) &&
         kernel.constant(inst.operands[1]) == (inst.op == Op::rem ? 2 : 1);
}

std::vector<bool> find_picked_by_parity(const ir::Kernel& kernel, const Uniformity& uniformity) {
  const std::vector<bool> from_parity = find_derived(kernel, [&](const ir::Inst& inst) {
    return takes_parity(kernel, inst) && uniformity[inst.operands[0]].stride() == 1;
  });
  return find_picked(kernel, [&](ir::Value condition) { return from_parity[condition]; });
}

}  // namespace cubelet::passes
