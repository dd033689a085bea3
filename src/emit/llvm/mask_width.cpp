#include "emit/llvm/mask_width.hpp"

#include <map>

#include "passes/structure.hpp"

namespace cubelet::cpu {
namespace {

using ir::Op;
using ir::Value;

/// The type whose lanes an instruction ties to those of a mask, or void.
ir::Type masked_type(const ir::Kernel& kernel, const passes::Uniformity& uniformity, Value value) {
  const ir::Inst& inst = kernel[value];
  if (inst.op == Op::set) return uniformity.is_partial(value) ? kernel.type_of(inst.operands[1]) : ir::Type();
  if (inst.op == Op::for_)
    return uniformity.is_uniform(inst.operands[1]) && uniformity.is_uniform(value) ? ir::Type() : inst.type;
  if (inst.op == Op::store) return kernel.constant(inst.operands[1]) ? ir::Type() : kernel.accessed_type(inst);
  if (inst.operands.empty() || uniformity.is_uniform(value)) return {};
  if (inst.op == Op::select || inst.op == Op::convert) {
    const Value first = inst.operands[0];
    return kernel.type_of(first).elem == Elem::boolean && !uniformity.is_uniform(first) ? inst.type : ir::Type();
  }
  // Most checks are made on scalars.
  return ir::info(inst.op).rule == ir::Rule::compare && inst.op != Op::in_range ? kernel.type_of(inst.operands[0])
                                                                                : ir::Type();
}

}  // namespace

int choose_mask_bits(const ir::Kernel& kernel, const passes::Uniformity& uniformity, int lanes) {
  constexpr int fewest_bits = 128;
  std::map<int, double> weights;
  passes::walk_weighted(kernel, ir::Kernel::body, [&](Value value, double times) {
    const ir::Type type = masked_type(kernel, uniformity, value);
    if (!type.is_void()) weights[std::min(ir::bits_of(type.elem), 32)] += times;
  });
  int best = 32;
  for (const int bits : {16, 8}) {
    if (bits * lanes >= fewest_bits && weights[bits] > weights[best]) best = bits;
  }
  return best;
}

bool wants_short_masks(const ir::Kernel& kernel, const Target& target, int lanes) {
  const auto is_narrow = [&](const ir::Inst& inst) {
    const ir::Type type = ir::is_access(inst.op) ? kernel.accessed_type(inst) : inst.type;
    return !type.is_void() && ir::size_of(type.elem) < 4 && (type.elem != Elem::boolean || ir::is_access(inst.op));
  };
  return target.has("avx512bw") && lanes > target.plane_dim() && !contains(kernel, is_narrow) &&
         passes::has_diverging_loop(kernel, passes::Uniformity::across_lanes(kernel, lanes));
}

}  // namespace cubelet::cpu
