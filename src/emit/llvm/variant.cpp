#include "emit/llvm/variant.hpp"

#include <utility>

#include "emit/llvm/abi.hpp"
#include "emit/llvm/mask_width.hpp"
#include "passes/old_values.hpp"
#include "passes/uses.hpp"

namespace cubelet::cpu {

using ir::Op;
using ir::Value;

Variant::Variant(const ir::Kernel& cut, int gang_lanes, Value result)
    : kernel(cut),
      lanes(gang_lanes),
      uniformity(passes::Uniformity::across_lanes(cut, gang_lanes)),
      patterns(passes::guess_patterns(cut, uniformity)),
      is_picked_by_data(passes::find_picked_by_data(cut, patterns)),
      is_picked_by_parity(passes::find_picked_by_parity(cut, uniformity)),
      ranges(cut),
      float_operands(passes::find_ranges_of_operands(cut, ranges)),
      old_values(passes::find_old_values(cut)),
      mask_bits(choose_mask_bits(cut, uniformity, gang_lanes)),
      info(cut),
      parts(cut, result),
      is_used(passes::find_used(cut)),
      is_used_whole(cut.insts.size()),
      is_used_under_mask(cut.insts.size()),
      is_put_off(cut.insts.size()),
      scratch_offsets(cut.memories.size()),
      tables(cut.memories.size()) {
  walk(cut, [&](Value value) {
    is_put_off[value] = cut[value].op == Op::in_range && uniformity[value].varying && parts.lengths.empty();
    for (const Value operand : cut[value].operands) {
      if (cut[value].op != Op::load) is_put_off[operand] = false;
      if (cut[value].op != Op::extract) is_used_whole[operand] = true;
      if (cut[value].op != Op::select && (cut[value].op != Op::set || !uniformity.is_partial(value))) continue;
      is_used_under_mask[operand] = true;
      for (const Value inner : cut[operand].operands) is_used_under_mask[inner] = true;
    }
  });
  std::int64_t end = scratch_margin;
  const auto take = [&](std::int64_t bytes) {
    return std::exchange(end, end + (bytes + scratch_alignment - 1) / scratch_alignment * scratch_alignment);
  };
  for (const std::uint32_t memory : memories_used(cut, ir::Kernel::body)) {
    if (cut.memories[memory].space == ir::Space::shared) scratch_offsets[memory] = take(cut.memories[memory].bytes());
  }
  for (const Value value : parts.exported) {
    const ir::Type type = cut.type_of(value);
    const std::int64_t bytes = ir::size_of(type.elem == Elem::boolean ? type.with(Elem::i32) : type);
    export_offsets[value] = take(bytes * (uniformity[value].varying ? lanes : 1));
  }
  scratch_bytes = end == scratch_margin ? 0 : end + scratch_margin;
}

}  // namespace cubelet::cpu
