// The part of `FragmentLowering` for `mma_async`, whose factors are read where they lie.
#include "passes/matrices/fragments.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

/// The constant parts stay apart, so that all the fragments of a step share a few addresses.
Pointer FragmentLowering::locate(const Tile& tile, Place varying, int outer, int depth) {
  const auto [line, along] =
      tile.form.along_depth ? std::pair(varying.outer, varying.depth) : std::pair(varying.depth, varying.outer);
  const auto [more_lines, further] = tile.form.along_depth ? std::pair(outer, depth) : std::pair(depth, outer);
  const int width = tile.width(), per_chunk = block_row_bytes / ir::size_of(tile.elem);
  const Value position = plus(along, further % width);
  const Value plain =
      sum_of(times(sum_of(times(over(position, width), tile.lines()), line), width), modulo(position, width));
  const Value twist = apply_integer(Op::bit_and, apply_integer(Op::shift_right, plain, 3), width - per_chunk);
  const Value first = sum_of(tile.start, apply(Op::bit_xor, plain, twist));
  return {tile.form.memory, plus(first, (std::int64_t{further} / width * tile.lines() + more_lines) * width)};
}

std::pair<FragmentLowering::Tile, FragmentLowering::Tile> FragmentLowering::tiles_of(const ir::Inst& each) const {
  const auto [left, right, depth] = ir::TileProduct::of(source, each);
  const ir::MatrixShape shape = shape_of(source, each.operands[0]);
  return {{left, source.memories[left.memory].type.elem, shape.rows, depth},
          {right, source.memories[right.memory].type.elem, shape.columns, depth}};
}

void FragmentLowering::rewrite_tile_product(Value old) {
  Tile left, right;
  std::tie(left, right) = tiles_of(source[old]);
  left.start = operand(old, ir::TileProduct::left_start);
  right.start = operand(old, ir::TileProduct::right_start);
  const Value plane = over(unit(), plane_units());
  const Corner corner{times(modulo(plane, left.form.planes), left.side),
                      times(modulo(over(plane, left.form.planes), right.form.planes), right.side)};
  const Stored& sum = stored_.at(source[old].operands[0]);
  const bool goes_on = is_asynchronous(left, right);
  // The call promises that the earlier products are over, whichever sums they add to.
  for (const Value other : busy_) {
    if (!goes_on && stored_.contains(other)) settle(other);
  }
  add_to(sum, [&](const Stored& sums) {
    start_product(sums, left, right, corner);
    if (goes_on && !sum.is_in_place()) wait_for_products(sums);
  });
}

void FragmentLowering::find_busy_sums() {
  walk(source, [&](Value value) {
    if (!ir::TileProduct::is(source[value]) || !is_native(source[value])) return;
    const auto [left, right] = tiles_of(source[value]);
    if (is_asynchronous(left, right)) busy_.insert(source[value].operands[0]);
  });
}

/// Comes before any other use of a sum.
void FragmentLowering::settle(Value matrix) {
  if (busy_.contains(matrix) && stored_.at(matrix).is_in_place()) wait_for_products(stored_.at(matrix));
}

}  // namespace cubelet::passes
