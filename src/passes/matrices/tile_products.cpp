// The part of `FragmentLowering` for `mma_async`, whose factors are read where they lie.
#include <algorithm>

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
  const ir::Type type =
      left.is_held() ? source.type_of(ir::find_other_matrix(source, each)) : source.memories[left.memory].type;
  return {{left, type.elem, shape.rows, depth}, {right, source.memories[right.memory].type.elem, shape.columns, depth}};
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
  if (left.form.is_held()) left.words = words_of(ir::find_other_matrix(source, source[old]), goes_on);
  // The call promises that the earlier products are over, whichever sums they add to.
  for (const Value other : busy_) {
    if (!goes_on && stored_.contains(other)) settle(other);
  }
  const bool is_left_running = goes_on && sum.is_in_place();
  add_to(sum, [&](const Stored& sums) {
    start_product(sums, left, right, corner);
    if (!goes_on || is_left_running) return;
    wait_for_products();
    take_sums(sums);
  });
  in_use_ = is_left_running ? matrices_of(source[old]) : std::set<Value>();
  known_in_ = region;
}

/// A factor that lives elsewhere is fetched for each product, once the last has finished with the words.
std::uint32_t FragmentLowering::words_of(Value left, bool goes_on) {
  const Stored& matrix = stored_.at(left);
  if (matrix.words != ir::none) return matrix.words;
  const std::uint32_t words = allocate_words(matrix.shape);
  if (goes_on) wait_for_products();
  meet(matrix.shape);
  pack(matrix, words);
  return words;
}

std::set<Value> FragmentLowering::matrices_of(const ir::Inst& product) const {
  if (!ir::TileProduct::of(source, product).left.is_held()) return {product.operands[0]};
  return {product.operands[0], ir::find_other_matrix(source, product)};
}

void FragmentLowering::find_busy_matrices() {
  walk(source, [&](Value value) {
    if (!ir::TileProduct::is(source[value]) || !is_native(source[value])) return;
    const auto [left, right] = tiles_of(source[value]);
    if (is_asynchronous(left, right)) busy_.merge(matrices_of(source[value]));
  });
}

/// Comes before any other use of a matrix. Only the latest product can still be running, so where that is known to be
/// another sum's, it is left to run.
void FragmentLowering::settle(Value matrix) {
  if (!busy_.contains(matrix)) return;
  const Stored& stored = stored_.at(matrix);
  if (!stored.is_in_place() && stored.words == ir::none) return;
  if (known_in_ != region || in_use_.contains(matrix)) {
    wait_for_products();
    in_use_.clear();
    known_in_ = region;
  }
  if (stored.is_in_place()) take_sums(stored);
}

bool FragmentLowering::starts_products(const ir::Kernel& kernel, ir::RegionId region) {
  bool starts = false;
  walk(kernel, region, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    starts = starts || ir::TileProduct::is(inst) ||
             (inst.op == Op::call && starts_products(kernel, kernel.functions[inst.immediate].body));
  });
  return starts;
}

/// What is known before a branch or a loop that starts no product holds within it, and after it.
Value FragmentLowering::copy_control(Value old) {
  const std::span<const ir::RegionId> inner(source[old].regions.data(), ir::region_count(source[old].op));
  const bool holds =
      known_in_ == region && std::ranges::none_of(inner, std::bind_front(starts_products, std::cref(source)));
  const std::set<Value> before = in_use_;
  const Value copied = open(translated(old));
  bind(old, copied);
  for (std::size_t i = 0; i < inner.size(); ++i) {
    inside(kernel[copied].regions[i], [&] {
      in_use_ = before;
      known_in_ = holds ? region : ir::none;
      visit_region(inner[i]);
    });
  }
  in_use_ = before;
  known_in_ = holds ? region : ir::none;
  return copied;
}

}  // namespace cubelet::passes
