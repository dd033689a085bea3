// Fragments of 16 x 8, whose factors `ldmatrix` fetches for `mma`, or `wgmma` reads by itself.
#include "emit/text/cuda/tensor_cores/lower.hpp"

#include "emit/text/cuda/tensor_cores/instructions.hpp"

namespace cubelet::text {
namespace {

using ir::Value;
using passes::block_rows, passes::FragmentLayout, passes::Home, passes::step_bytes;

/// Past 32 columns, `wgmma` takes integers only in multiples of 16.
bool has_wgmma_of(int columns, Elem factor) {
  return columns <= 256 && (!ir::is_integer(factor) || columns <= 32 || columns % 16 == 0);
}

class TensorCoreLowering final : public passes::FragmentLowering {
 public:
  TensorCoreLowering(const ir::Kernel& from, TensorCores cores)
      : FragmentLowering(from, 8), cores_(cores), instructions_(*this, cores.architecture) {}

 private:
  bool multiplies(Elem left, Elem right) const override {
    if (passes::is_byte(left) && passes::is_byte(right)) return true;
    if (passes::is_fp8(left) && passes::is_fp8(right)) return cores_.architecture >= 89;
    return left == right &&
           (left == Elem::f16 || ((left == Elem::bf16 || left == Elem::tf32) && cores_.architecture >= 80));
  }

  /// Whether four warps hold what one `wgmma` does.
  bool is_in_groups(const FragmentLayout& layout) const {
    return cores_.has_wgmma && layout.planes_down % 4 == 0 && layout.run <= 32;
  }
  /// Then the most warps, and then the fewest bytes read from shared memory.
  std::array<int, 3> merit(const FragmentLayout& layout) const override {
    if (is_in_groups(layout)) return {1, layout.planes(), -layout.bands * (8 + layout.run)};
    return {0, layout.planes(), -(2 * layout.bands + layout.run)};
  }

  Corner first_element() override { return {over(lane(), 4), times(modulo(lane(), 4), 2)}; }
  std::pair<int, int> distance_of(int slot) const override { return {slot / 2 * 8, slot % 2}; }

  /// The four blocks of a left fragment go down first, and the two of a right one go deeper.
  Value first_fetch(const Stored& factor, Value outer) override {
    const int rows = factor.home == Home::left ? 16 : 8;
    const Value row = sum_of(outer, modulo(lane(), rows));
    return locate(factor, row, times(modulo(over(lane(), rows), 2), step_bytes / 2 / ir::size_of(factor.elem))).offset;
  }
  std::vector<Value> fetch(const Stored& factor, Value offset) override {
    return {instructions_.load_blocks(factor.home == Home::left ? 4 : 2, {factor.memory, offset})};
  }
  Value multiply(Elem left, Elem right, Value rows, Value columns, Value sums) override {
    return instructions_.multiply(left, right, rows, columns, sums);
  }
  void publish(const Stored& factor) override {
    if (cores_.has_wgmma && factor.shape.of_cube) instructions_.publish();
  }

  void accumulate(const Stored& sums, const Stored& left, const Stored& right, const FragmentLayout& layout,
                  Corner corner) override {
    const bool fits = is_in_groups(layout) && has_wgmma_of(layout.run * 8, left.elem);
    fits ? multiply_in_groups(sums, left, right, layout, corner)
         : FragmentLowering::accumulate(sums, left, right, layout, corner);
  }

  void multiply_in_groups(const Stored& sums, const Stored& left, const Stored& right, const FragmentLayout& layout,
                          Corner corner) {
    const int size = ir::size_of(left.elem), depth = left.depth();
    const Value rows = locate(left, times(over(corner.row, 64), 64), number(0)).offset;
    const Value columns = locate(right, corner.column, number(0)).offset;
    const auto describe = [&](passes::Pointer start) {
      return Described{start, block_rows * passes::block_row_bytes, block_rows * depth * size};
    };
    instructions_.begin_group(sums.memory, layout.registers());
    for (int k = 0; k < depth; k += step_bytes / size) {
      for (int i = 0; i < layout.bands; ++i) {
        const std::int64_t deeper = std::int64_t{k} * block_rows,
                           lower = std::int64_t{i} * layout.planes_down * 16 * depth;
        instructions_.multiply_in_group(sums.memory, i * layout.run * 4, layout.run * 8,
                                        describe({left.memory, plus(rows, lower + deeper)}),
                                        describe({right.memory, plus(columns, deeper)}));
      }
    }
    instructions_.end_group(sums.memory, layout.registers(), 0);
  }

  bool keeps_rows() const override { return true; }

  bool reads(const Tile& left, const Tile& right) const override {
    const auto is_readable = [](const Tile& tile) { return tile.form.along_depth || ir::size_of(tile.elem) == 2; };
    return is_readable(left) && is_readable(right);
  }

  /// Whether four warps hold what one `wgmma` does, and their parts of the factors start where a descriptor can.
  bool is_in_groups(const Tile& left, const Tile& right) const {
    return cores_.has_wgmma && left.side == passes::fragment_rows && left.form.planes % 4 == 0 &&
           has_wgmma_of(right.side, right.elem) && (right.form.along_depth || right.side % right.width() == 0);
  }
  bool is_asynchronous(const Tile& left, const Tile& right) const override { return is_in_groups(left, right); }

  void start_product(const Stored& sums, const Tile& left, const Tile& right, Corner corner) override {
    if (!is_in_groups(left, right)) return multiply_tiles(sums, left, right, corner);
    const auto describe = [&](const Tile& tile, Value outer) {
      const int size = ir::size_of(tile.elem), span = tile.form.span();
      const Value offset = times(outer, tile.form.along_depth ? tile.width() : tile.depth);
      return Described{{tile.form.memory, sum_of(tile.start, offset)},
                       tile.form.along_depth ? 16 : tile.depth * tile.width() * size,
                       block_rows * span,
                       tile.form.swizzle,
                       !tile.form.along_depth};
    };
    const bool is_held = left.form.is_held();
    Described rows = is_held ? Described{} : describe(left, times(over(corner.row, 64), 64)),
              columns = describe(right, corner.column);
    const auto bytes_to = [](const Tile& tile, int k) {
      const int width = tile.width();
      return (tile.form.along_depth ? k / width * tile.lines() * width + k % width : k * width) *
             ir::size_of(tile.elem);
    };
    if (is_held) instructions_.pin(left.words, left.depth / 4);
    instructions_.begin_group(sums.memory, right.side / 2);
    for (int k = 0; k < left.depth; k += step_bytes / ir::size_of(left.elem)) {
      rows.further = bytes_to(left, k);
      columns.further = bytes_to(right, k);
      is_held ? instructions_.multiply_words_in_group(sums.memory, right.side, left.words, k / 4, columns)
              : instructions_.multiply_in_group(sums.memory, 0, right.side, rows, columns);
    }
    instructions_.end_group(sums.memory, right.side / 2, 1);
  }
  void wait_for_products() override { instructions_.wait_for_groups(); }
  void take_sums(const Stored& sums) override { instructions_.pin(sums.memory, sums.shape.columns / 2); }

  Value fetch_words(const Tile& tile, int row, int k) {
    std::vector<Value> words(4);
    for (int i = 0; i < 4; ++i)
      words[i] = load(tile.words, Elem::u32, number((row / passes::fragment_rows * tile.depth + k) / 4 + i));
    return append(ir::Op::compose, {Elem::u32, 4}, std::move(words));
  }

  /// The blocks of a left fragment go down first. Those of two right ones go deeper first.
  Value fetch_blocks(const Tile& tile, bool is_left, int blocks, Value first, int outer, int k) {
    const Value block = modulo(over(lane(), block_rows), blocks), row = modulo(lane(), block_rows);
    const Value even = modulo(block, 2), pair = over(block, 2);
    Place own = {sum_of(first, times(is_left ? even : pair, block_rows)),
                 times(is_left ? pair : even, passes::block_row_bytes / ir::size_of(tile.elem))};
    Value& line = tile.form.along_depth ? own.outer : own.depth;
    line = sum_of(line, row);
    return instructions_.load_blocks(blocks, locate(tile, own, outer, k), !tile.form.along_depth);
  }

  void multiply_tiles(const Stored& sums, const Tile& left, const Tile& right, Corner corner) {
    const int run = right.side / 8;
    for (int k = 0; k < left.depth; k += step_bytes / ir::size_of(left.elem)) {
      std::vector<Value> bands;
      for (int row = 0; row < left.side; row += passes::fragment_rows)
        bands.push_back(left.form.is_held() ? fetch_words(left, row, k)
                                            : fetch_blocks(left, true, 4, corner.row, row, k));
      Value blocks = ir::none;
      for (int j = 0; j < run; ++j) {
        if (j % 2 == 0) blocks = fetch_blocks(right, false, j + 1 < run ? 4 : 2, corner.column, 8 * j, k);
        const Value columns = instructions_.pair_of(blocks, j % 2 * 2);
        for (int i = 0; i < std::ssize(bands); ++i)
          add_fragment(sums, i * run + j, left.elem, right.elem, {bands[i]}, {columns});
      }
    }
  }

  TensorCores cores_;
  Instructions instructions_;
};

}  // namespace

ir::Kernel use_tensor_cores(const ir::Kernel& kernel, TensorCores cores) {
  return TensorCoreLowering(kernel, cores).lower();
}

}  // namespace cubelet::text
