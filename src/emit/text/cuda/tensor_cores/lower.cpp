// A product's factors lie in shared memory, and its sum in a local array whose addresses are all constant.
//
//   each sum { f(row, column, sum[row, column]) }    =>    f(row of register 0, its column, sums[0]); f(..., sums[1])
//   sum += left * right                              =>    for each 32 bytes of depth { ldmatrix...; mma... }
//
// A matrix that has to live elsewhere is copied to such a place for the time of a product.
#include "emit/text/cuda/tensor_cores/lower.hpp"

#include <algorithm>

#include "emit/text/cuda/tensor_cores/instructions.hpp"
#include "ir/rewriter.hpp"
#include "passes/passes.hpp"

namespace cubelet::text {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

constexpr int block_rows = 8, block_row_bytes = 16;

class TensorCoreLowering final : public ir::Rewriter {
 public:
  TensorCoreLowering(const ir::Kernel& from, TensorCores cores, const TensorCorePlan& plan)
      : Rewriter(from),
        cores_(cores),
        plan_(plan),
        to_zero_(find_matrices_to_zero(from)),
        instructions_(*this, cores.architecture) {}

 private:
  struct Stored {
    Home home;
    ir::MatrixShape shape;
    Elem elem;
    std::uint32_t memory = none;
    Value start = none;  ///< Of this plane's copy in shared memory. For a portable matrix, the matrix.

    int depth() const { return home == Home::left ? shape.columns : shape.rows; }
  };
  struct Element {
    Value row = none, column = none;
    int slot = 0;  ///< Among the unit's registers, if the elements are taken in the order of fragments.
  };
  /// Where a warp's first fragment starts.
  struct Corner {
    Value row, column;
  };

  Value number(std::int64_t value) { return integer(source.index(), value); }
  Value unit() { return append(Op::unit_pos, source.index(), {}, ir::all_axes); }
  Value plus(Value a, std::int64_t b) { return natural(Op::add, a, number(b)); }
  Value sum_of(Value a, Value b) { return natural(Op::add, a, b); }
  Value times(Value a, std::int64_t b) { return natural(Op::mul, a, number(b)); }
  Value over(Value a, std::int64_t b) { return apply_integer(Op::div, a, b); }
  Value modulo(Value a, std::int64_t b) { return apply_integer(Op::rem, a, b); }
  Value lane() { return modulo(unit(), warp_units); }
  std::int64_t cube_units() const { return source.settings.cube_dim.product(); }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the plan asks only for shapes that have one.
  FragmentLayout layout_of(ir::MatrixShape shape) const { return *choose_layout(source, shape, cores_); }

  void meet(ir::MatrixShape shape) {
    const Op sync = shape.of_cube ? Op::sync_cube : Op::sync_plane;
    const std::vector<Value>& before = kernel.regions[region];
    if (before.empty() || kernel[before.back()].op != sync) append(sync, {});
  }
  /// Ends an operation that wrote to `matrix`.
  void finish(const Stored& matrix) {
    const bool is_factor = matrix.home == Home::left || matrix.home == Home::right;
    if (is_factor && cores_.has_wgmma && matrix.shape.of_cube) instructions_.publish();
    meet(matrix.shape);
  }

  Stored allocate(Home home, ir::MatrixShape shape, Elem elem) {
    ir::Memory memory{.space = ir::Space::local, .type = elem, .name = "sums", .location = location};
    if (home == Home::registers) {
      memory.count = layout_of(shape).registers();
      return {home, shape, elem, add_memory(std::move(memory))};
    }
    const std::int64_t size = std::int64_t{shape.rows} * shape.columns;
    memory.space = ir::Space::shared;
    memory.name = "matrix";
    memory.count = shape.of_cube ? size : size * (cube_units() / warp_units);
    return {home, shape, elem, add_memory(std::move(memory)),
            shape.of_cube ? number(0) : times(over(unit(), warp_units), size)};
  }

  /// `outer` is a row of a left factor or a column of a right one. The blocks of 8 of them follow each other in depth.
  Pointer locate(const Stored& factor, Value outer, Value depth) {
    const int width = block_row_bytes / ir::size_of(factor.elem);
    const Value block = sum_of(times(over(outer, block_rows), factor.depth() / width), over(depth, width));
    const Value row = sum_of(times(block, block_rows), modulo(outer, block_rows));
    return {factor.memory, sum_of(factor.start, sum_of(times(row, width), modulo(depth, width)))};
  }
  Value address(const Stored& matrix, const Element& at) {
    if (matrix.home == Home::registers) return number(at.slot);
    return (matrix.home == Home::left ? locate(matrix, at.row, at.column) : locate(matrix, at.column, at.row)).offset;
  }
  Value read(const Stored& matrix, const Element& at) {
    if (matrix.home == Home::portable) return append(Op::matrix_get, matrix.elem, {matrix.start, at.row, at.column});
    return load(matrix.memory, matrix.elem, address(matrix, at));
  }
  void write(const Stored& matrix, const Element& at, Value value) {
    if (matrix.home == Home::portable) {
      append(Op::matrix_set, {}, {matrix.start, at.row, at.column, value});
    } else {
      store(matrix.memory, address(matrix, at), value);
    }
  }

  /// Runs `work` in the warps that hold a part of a sum.
  template <class Work>
  void in_warps(ir::MatrixShape shape, Work work) {
    const FragmentLayout layout = layout_of(shape);
    const Value warp = shape.of_cube ? over(unit(), warp_units) : number(0);
    const Corner corner{times(modulo(warp, layout.warps_down), 16),
                        times(over(warp, layout.warps_down), std::int64_t{layout.run} * 8)};
    if (!shape.of_cube || std::int64_t{layout.warps()} * warp_units == cube_units()) return work(layout, corner);
    if_then(apply_integer(Op::lt, warp, layout.warps()), [&] { work(layout, corner); });
  }

  template <class Body>
  void for_each_register(ir::MatrixShape shape, Body body) {
    in_warps(shape, [&](const FragmentLayout& layout, Corner corner) {
      const Value row = sum_of(corner.row, over(lane(), 4)),
                  column = sum_of(corner.column, times(modulo(lane(), 4), 2));
      for (int slot = 0; slot < layout.registers(); ++slot) {
        const int band = slot / 4 / layout.run, fragment = slot / 4 % layout.run;
        body(Element{plus(row, band * layout.warps_down * 16 + slot % 4 / 2 * 8), plus(column, fragment * 8 + slot % 2),
                     slot});
      }
    });
  }

  /// Neighbouring units take neighbours in a row, as they most often lie in global memory.
  template <class Body>
  void for_each_in_rows(ir::MatrixShape shape, Body body) {
    const std::int64_t units = shape.of_cube ? cube_units() : warp_units,
                       size = std::int64_t{shape.rows} * shape.columns;
    for_range(number(0), number(size), number(units), [&](Value first) {
      const Value position = sum_of(first, shape.of_cube ? unit() : lane());
      if_then(size % units == 0 ? boolean(true) : apply_integer(Op::lt, position, size),
              [&] { body(Element{over(position, shape.columns), modulo(position, shape.columns)}); });
    });
  }

  Value declare(Value old) {
    const Home home = plan_.home_of(old);
    const ir::MatrixShape shape = shape_of(source, old);
    const Elem elem = source.type_of(old).elem;
    if (home == Home::portable) return (stored_[old] = {home, shape, elem, none, copy(old)}).start;
    const Stored& matrix = stored_[old] = allocate(home, shape, elem);
    if (!to_zero_[old]) return none;
    if (home == Home::registers) {
      for (int slot = 0; slot < kernel.memories[matrix.memory].count; ++slot)
        write(matrix, {.slot = slot}, constant(elem, 0));
      return none;
    }
    meet(shape);
    for_each_in_rows(shape, [&](const Element& at) { write(matrix, at, constant(elem, 0)); });
    finish(matrix);
    return none;
  }

  Value rewrite_each(Value old) {
    const Stored& matrix = stored_.at(source[old].operands[0]);
    const bool follows_fragments = plan_.follows_fragments(old);
    if (matrix.home == Home::portable && !follows_fragments) return copy(old);
    const auto body = [&](const Element& at) {
      element_ = at;
      visit_region(source[old].regions[0]);
    };
    meet(matrix.shape);
    follows_fragments ? for_each_register(matrix.shape, body) : for_each_in_rows(matrix.shape, body);
    finish(matrix);
    element_ = {};
    return none;
  }

  Stored as_factor(Value old, Home role) {
    const Stored& matrix = stored_.at(old);
    if (matrix.home == role) return matrix;
    const Stored staged = allocate(role, matrix.shape, matrix.elem);
    meet(matrix.shape);
    for_each_in_rows(matrix.shape, [&](const Element& at) { write(staged, at, read(matrix, at)); });
    finish(staged);
    return staged;
  }

  void multiply_in_warps(const Stored& sums, const Stored& left, const Stored& right, const FragmentLayout& layout,
                         Corner corner) {
    const int step = step_bytes / ir::size_of(left.elem);
    // The four blocks of a left fragment go down first, and the two of a right one go deeper.
    const Value rows = locate(left, sum_of(corner.row, modulo(lane(), 16)), times(over(lane(), 16), step / 2)).offset;
    const Value columns =
        locate(right, sum_of(corner.column, modulo(lane(), 8)), times(modulo(over(lane(), 8), 2), step / 2)).offset;
    for_range(number(0), number(std::int64_t{left.depth()} * block_rows), number(std::int64_t{step} * block_rows),
              [&](Value deeper) {
                const auto fetch = [&](int blocks, const Stored& factor, Value first, std::int64_t outer) {
                  return instructions_.load_blocks(
                      blocks, {factor.memory, plus(sum_of(first, deeper), outer * factor.depth())});
                };
                std::vector<Value> bands(layout.bands);
                for (int i = 0; i < layout.bands; ++i)
                  bands[i] = fetch(4, left, rows, std::int64_t{i} * layout.warps_down * 16);
                for (int j = 0; j < layout.run; ++j) {
                  const Value factor = fetch(2, right, columns, std::int64_t{j} * 8);
                  for (int i = 0; i < layout.bands; ++i) {
                    const int first = (i * layout.run + j) * 4;
                    std::vector<Value> before(4);
                    for (int k = 0; k < 4; ++k) before[k] = read(sums, {.slot = first + k});
                    const Value after = instructions_.multiply(left.elem, right.elem, bands[i], factor,
                                                               append(Op::compose, {sums.elem, 4}, std::move(before)));
                    for (int k = 0; k < 4; ++k)
                      write(sums, {.slot = first + k}, append(Op::extract, sums.elem, {after}, k));
                  }
                }
              });
  }

  void multiply_in_groups(const Stored& sums, const Stored& left, const Stored& right, const FragmentLayout& layout,
                          Corner corner) {
    const int size = ir::size_of(left.elem), depth = left.depth();
    const Value rows = locate(left, times(over(corner.row, 64), 64), number(0)).offset;
    const Value columns = locate(right, corner.column, number(0)).offset;
    instructions_.begin_group(sums.memory, layout.registers());
    for (int k = 0; k < depth; k += step_bytes / size) {
      for (int i = 0; i < layout.bands; ++i) {
        const std::int64_t deeper = std::int64_t{k} * block_rows,
                           lower = std::int64_t{i} * layout.warps_down * 16 * depth;
        instructions_.multiply_in_group(sums.memory, i * layout.run * 4, layout.run * 8,
                                        {left.memory, plus(rows, lower + deeper)},
                                        {right.memory, plus(columns, deeper)}, block_rows * depth * size);
      }
    }
    instructions_.end_group(sums.memory, layout.registers());
  }

  void multiply(const ir::Inst& product) {
    const Stored left = as_factor(product.operands[1], Home::left), right = as_factor(product.operands[2], Home::right);
    const Stored& sum = stored_.at(product.operands[0]);
    const Elem wide = ir::is_integer(sum.elem) ? Elem::i32 : Elem::f32;
    const bool in_place = sum.home == Home::registers && sum.elem == wide;
    const Stored sums = in_place ? sum : allocate(Home::registers, sum.shape, wide);
    const auto move = [&](const Stored& from, const Stored& to) {
      if (in_place) return;
      for_each_register(sum.shape, [&](const Element& at) { write(to, at, convert(read(from, at), to.elem)); });
    };

    meet(sum.shape);
    move(sum, sums);
    in_warps(sum.shape, [&](const FragmentLayout& layout, Corner corner) {
      // Past 32 columns, `wgmma` takes bytes only in multiples of 16.
      const bool fits = layout.in_groups && (wide == Elem::f32 || layout.run <= 4 || layout.run % 2 == 0);
      fits ? multiply_in_groups(sums, left, right, layout, corner)
           : multiply_in_warps(sums, left, right, layout, corner);
    });
    move(sums, sum);
    finish(sum);
  }

  void rewrite_body(ir::RegionId old) override {
    visit_region(old);
    function_numbers_.push_back(kernel.functions.size());  // The intrinsics that it calls have gone before it.
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    switch (inst.op) {
      case Op::matrix:
        return declare(old);
      case Op::each:
        return rewrite_each(old);
      case Op::each_row:
      case Op::each_column:
        return element_.row == none ? copy(old) : inst.op == Op::each_row ? element_.row : element_.column;
      case Op::matrix_get:
        return read(stored_.at(inst.operands[0]), {operand(old, 1), operand(old, 2), element_.slot});
      case Op::matrix_set:
        write(stored_.at(inst.operands[0]), {operand(old, 1), operand(old, 2), element_.slot}, operand(old, 3));
        return none;
      case Op::matrix_mma:
        if (!plan_.is_native(inst)) return copy(old);
        multiply(inst);
        return none;
      case Op::call: {
        ir::Inst call = translated(old);
        call.immediate = function_numbers_[inst.immediate];
        return append(std::move(call));
      }
      default:
        return copy(old);
    }
  }

  TensorCores cores_;
  const TensorCorePlan& plan_;
  std::vector<bool> to_zero_;
  Instructions instructions_;
  std::unordered_map<Value, Stored> stored_;
  std::vector<std::size_t> function_numbers_;
  Element element_;  ///< Of the `each` that is being rewritten, unless that is left to `lower_matrices`.
};

}  // namespace

ir::Kernel use_tensor_cores(const ir::Kernel& kernel, TensorCores cores) {
  const TensorCorePlan plan(kernel, cores);
  return plan.is_empty() ? kernel : passes::checked(TensorCoreLowering(kernel, cores, plan).run(), "use_tensor_cores");
}

}  // namespace cubelet::text
