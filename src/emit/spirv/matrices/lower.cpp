// Vulkan does not say which unit holds which element of a tile. So a product's matrices lie in shared memory, row by
// row, where each `each` finds them. A plane loads a block of the sum's tiles, adds to it and stores it.
//
//   for k { ...; sum += left * right }    =>    load the sum's tiles
//                                               for k { ...; for each step of depth { load factors; multiply } }
//                                               store the sum's tiles
//
// The tiles stay for a whole loop, as here, if nothing else in it touches the sum and each plane has one block.
#include "emit/spirv/matrices/lower.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "emit/spirv/matrices/tile.hpp"
#include "emit/spirv/matrices/view_access.hpp"
#include "ir/matrix.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"

namespace cubelet::spirv {
namespace {

using ir::none;
using ir::Op;
using ir::Value;
using Kind = TileOperation::Kind;

/// The instruction of each native `matrix_mma`.
using Plan = std::map<Value, int>;

/// The largest that fits. Sums of f16 are left out, since the language rounds those once for each product.
std::optional<int> choose_instruction(const ir::Kernel& kernel, const ir::Inst& product, const Features& features) {
  const auto elem = [&](int operand) { return kernel.type_of(product.operands[operand]).elem; };
  const ir::MatrixShape sum = shape_of(kernel, product.operands[0]), left = shape_of(kernel, product.operands[1]);
  std::optional<int> best;
  int most = 0;
  for (int i = 0; i < std::ssize(features.products); ++i) {
    const MatrixInstruction& one = features.products[i];
    if (one.left != elem(1) || one.right != elem(2) || ir::size_of(one.sum) != 4 || ir::size_of(elem(0)) != 4) continue;
    if (sum.rows % one.rows != 0 || sum.columns % one.columns != 0 || left.columns % one.depth != 0) continue;
    if (most < one.rows * one.columns * one.depth) best = i;
    most = std::max(most, one.rows * one.columns * one.depth);
  }
  return best;
}

/// A product is native only if every other product of its matrices is.
Plan plan_products(const ir::Kernel& kernel, const Features& features) {
  Plan plan;
  // Planes that wait for each other may have to take turns in one set of registers.
  const bool waits = passes::has_op(kernel, Op::barrier_wait);
  const int plane_dim = kernel.settings.device.plane_dim;
  if (waits || plane_dim == 1 || kernel.settings.cube_dim.product() < plane_dim) return plan;
  std::set<Value> portable;
  const auto give_up = [&](Value product) {
    portable.insert(kernel[product].operands.begin(), kernel[product].operands.end());
  };
  walk(kernel, [&](Value value) {
    if (kernel[value].op != Op::matrix_mma) return;
    const std::optional<int> instruction = choose_instruction(kernel, kernel[value], features);
    instruction ? void(plan[value] = *instruction) : give_up(value);
  });
  const auto meets_portable = [&](const Plan::value_type& entry) {
    if (std::ranges::none_of(kernel[entry.first].operands, [&](Value matrix) { return portable.contains(matrix); }))
      return false;
    give_up(entry.first);
    return true;
  };
  while (std::erase_if(plan, meets_portable) > 0) {
  }
  return plan;
}

class TileLowering final : public ir::Rewriter {
 public:
  TileLowering(const ir::Kernel& from, const Features& features, Plan plan)
      : Rewriter(from),
        features_(features),
        plan_(std::move(plan)),
        to_zero_(find_matrices_to_zero(from)),
        calls_(*this, features) {
    for (const auto& [product, instruction] : plan_) {
      const std::vector<Value>& operands = from[product].operands;
      stored_[operands[0]].tile = {instruction, Role::sum};
      stored_[operands[1]].tile = {instruction, Role::left};
      stored_[operands[2]].tile = {instruction, Role::right};
    }
  }

 private:
  struct Stored {
    Tile tile;  ///< Of one of its products.
    ir::MatrixShape shape;
    std::uint32_t memory = none;
    Value start = none;
  };
  /// A plane works on so many tiles of a matrix at once.
  struct Block {
    int down = 1, across = 1;
  };
  using Work = std::function<void(Value row, Value column)>;

  Value number(std::int64_t value) { return integer(source.index(), value); }
  Value plus(Value a, std::int64_t b) { return natural(Op::add, a, number(b)); }
  Value times(Value a, std::int64_t b) { return natural(Op::mul, a, number(b)); }
  Value plane() {
    return apply_integer(Op::div, append(Op::unit_pos, source.index(), {}, ir::all_axes),
                         source.settings.device.plane_dim);
  }
  int whole_planes() const {
    return static_cast<int>(source.settings.cube_dim.product()) / source.settings.device.plane_dim;
  }
  int planes_of(const Stored& matrix) const { return matrix.shape.of_cube ? whole_planes() : 1; }

  void meet(const Stored& matrix) {
    const Op sync = matrix.shape.of_cube ? Op::sync_cube : Op::sync_plane;
    const std::vector<Value>& before = kernel.regions[region];
    if (before.empty() || kernel[before.back()].op != sync) append(sync, {});
    if (!std::exchange(has_met_, true)) append(Op::sync_plane, {});  // So that units are numbered by subgroups.
  }

  Value address(const Stored& matrix, Value row, Value column) {
    return natural(Op::add, matrix.start, natural(Op::add, times(row, matrix.shape.columns), column));
  }
  void move_tile(Kind kind, Tile tile, const Stored& matrix, Value row, Value column) {
    const auto pitch =
        static_cast<std::uint32_t>(matrix.shape.columns * ir::size_of(kernel.memories[matrix.memory].type));
    calls_.call({kind, tile, matrix.memory, pitch}, {address(matrix, row, column)});
  }

  int count_blocks(const Stored& matrix, Tile tile, Block block) const {
    const TileShape shape = shape_of(features_, tile);
    return matrix.shape.rows / (block.down * shape.rows) * (matrix.shape.columns / (block.across * shape.columns));
  }

  /// The fewest products for the busiest plane, and then the fewest loads.
  Block choose_block(const Stored& sum, Tile tile) const {
    constexpr int longest_side = 4;
    const TileShape shape = shape_of(features_, tile);
    const auto cost = [&](Block block) {
      const int rounds = (count_blocks(sum, tile, block) - 1) / planes_of(sum) + 1;
      return std::pair(rounds * block.down * block.across, rounds * (block.down + block.across));
    };
    Block best;
    for (int down = 1; down <= longest_side; ++down) {
      for (int across = 1; across <= longest_side; ++across) {
        const bool fits =
            sum.shape.rows % (down * shape.rows) == 0 && sum.shape.columns % (across * shape.columns) == 0;
        if (fits && cost({down, across}) < cost(best)) best = {down, across};
      }
    }
    return best;
  }

  /// Runs `work` at the corner of each of this plane's blocks. A last plane that is not whole stays idle.
  void for_each_block(const Stored& matrix, Tile tile, Block block, const Work& work) {
    const TileShape shape = shape_of(features_, tile);
    const int rows = block.down * shape.rows, columns = block.across * shape.columns,
              in_row = matrix.shape.columns / columns;
    const int count = count_blocks(matrix, tile, block), planes = std::min(planes_of(matrix), count);
    const auto at = [&](Value which) {
      work(times(apply_integer(Op::div, which, in_row), rows), times(apply_integer(Op::rem, which, in_row), columns));
    };
    const Value own = matrix.shape.of_cube ? plane() : number(0);
    if_then(apply_integer(Op::lt, own, planes),
            [&] { count == planes ? at(own) : for_range(own, number(count), number(planes), at); });
  }

  void move_block(Kind kind, Tile first, const Stored& sum, Block block, Value row, Value column) {
    const TileShape shape = shape_of(features_, first);
    for (int i = 0; i < block.down * block.across; ++i) {
      move_tile(kind, {first.product, Role::sum, first.number + i}, sum,
                plus(row, std::int64_t{i / block.across} * shape.rows),
                plus(column, std::int64_t{i % block.across} * shape.columns));
    }
  }

  void multiply(Value old) {
    const std::vector<Value>& operands = source[old].operands;
    const Stored &sum = stored_.at(operands[0]), &left = stored_.at(operands[1]), &right = stored_.at(operands[2]);
    const int instruction = plan_.at(old);
    const bool stays = resident_.contains(operands[0]);
    const Tile first = stays ? resident_.at(operands[0]) : Tile{instruction};
    const Block block = choose_block(sum, first);
    const MatrixInstruction& step = features_.products[instruction];
    meet(sum);
    for_each_block(sum, first, block, [&](Value row, Value column) {
      if (!stays) move_block(Kind::load, first, sum, block, row, column);
      for_range(number(0), number(left.shape.columns), number(step.depth), [&](Value depth) {
        for (int i = 0; i < block.down; ++i) {
          move_tile(Kind::load, {instruction, Role::left, i}, left, plus(row, std::int64_t{i} * step.rows), depth);
        }
        for (int j = 0; j < block.across; ++j) {
          move_tile(Kind::load, {instruction, Role::right}, right, depth, plus(column, std::int64_t{j} * step.columns));
          for (int i = 0; i < block.down; ++i) {
            calls_.call({.tile = {instruction, Role::sum, first.number + i * block.across + j}, .left = i});
          }
        }
      });
      if (!stays) move_block(Kind::store, first, sum, block, row, column);
    });
    meet(sum);
  }

  /// The sums from outside `loop` to which one instruction adds, and which nothing else in it touches.
  std::map<Value, Tile> find_residents(Value loop) {
    std::map<Value, Tile> sums;
    std::set<Value> touched;
    walk(source, source[loop].regions[0], [&](Value value) {
      const ir::Inst& inst = source[value];
      touched.insert(value);
      const bool adds = plan_.contains(value) &&
                        sums.emplace(inst.operands[0], Tile{plan_.at(value)}).first->second.product == plan_.at(value);
      touched.insert(inst.operands.begin() + (adds ? 1 : 0), inst.operands.end());
    });
    std::erase_if(sums, [&](const auto& entry) {
      const auto& [matrix, tile] = entry;
      const Stored& sum = stored_.at(matrix);
      return touched.contains(matrix) || resident_.contains(matrix) ||
             count_blocks(sum, tile, choose_block(sum, tile)) > planes_of(sum);
    });
    return sums;
  }

  Value rewrite_loop(Value old) {
    constexpr int tiles_per_block = 16;
    std::map<Value, Tile> sums = find_residents(old);
    for (auto& [matrix, tile] : sums) tile.number = ++blocks_ * tiles_per_block;
    const auto move_all = [&](Kind kind) {
      for (const std::pair<const Value, Tile>& entry : sums) {
        const Stored& sum = stored_.at(entry.first);
        const Block block = choose_block(sum, entry.second);
        meet(sum);
        for_each_block(sum, entry.second, block,
                       [&](Value row, Value column) { move_block(kind, entry.second, sum, block, row, column); });
        meet(sum);
      }
    };
    move_all(Kind::load);
    resident_.insert(sums.begin(), sums.end());
    const Value loop = copy(old);
    for (const auto& [matrix, tile] : sums) resident_.erase(matrix);
    move_all(Kind::store);
    return loop;
  }

  /// The `matrix` stays, without elements, for each `each` to run over.
  Value declare(Value old) {
    Stored& matrix = stored_.at(old);
    matrix.shape = shape_of(source, old);
    const ir::Type elem = source.type_of(old);
    const std::int64_t size = std::int64_t{matrix.shape.rows} * matrix.shape.columns;
    matrix.memory = add_memory({.space = ir::Space::shared,
                                .type = elem,
                                .count = matrix.shape.of_cube ? size : size * whole_planes(),
                                .name = "matrix",
                                .location = location});
    matrix.start = matrix.shape.of_cube ? number(0) : times(plane(), size);
    const Value kept = copy(old);
    if (!to_zero_[old]) return kept;
    const Value each = open({.op = Op::each, .type = source.index(), .operands = {kept}});
    inside(kernel[each].regions[0], [&] {
      const Value row = append(Op::each_row, source.index(), {each}),
                  column = append(Op::each_column, source.index(), {each});
      store(matrix.memory, address(matrix, row, column), constant(elem, 0));
    });
    return kept;
  }

  Value rewrite_each(Value old) {
    const auto found = stored_.find(source[old].operands[0]);
    if (!features_.has(Feature::tensor_addressing) || found == stored_.end()) return copy(old);
    const std::optional<ViewAccess> view = match_view_access(*this, old);
    if (!view) return copy(old);
    const Stored& matrix = found->second;
    const auto move = [&](Value row, Value column) {
      if (!view->loads) move_tile(Kind::load, matrix.tile, matrix, row, column);
      calls_.call({.kind = view->loads ? Kind::load_view : Kind::store_view,
                   .tile = matrix.tile,
                   .memory = view->memory,
                   .outside = static_cast<std::uint32_t>(view->outside)},
                  {view->address, view->rows, view->columns, view->row_stride, view->column_stride,
                   apply(Op::sub, row, view->first_row), apply(Op::sub, column, view->first_column)});
      if (view->loads) move_tile(Kind::store, matrix.tile, matrix, row, column);
    };
    const auto in_tiles = [&] {
      meet(matrix);
      for_each_block(matrix, matrix.tile, {}, move);
      meet(matrix);
    };
    if_else(view->is_plain, in_tiles, [&] { copy(old); });
    return none;
  }

  void rewrite_body(ir::RegionId old) override {
    visit_region(old);
    function_numbers_.push_back(kernel.functions.size());  // The intrinsics that it calls have gone before it.
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (inst.op == Op::matrix && stored_.contains(old)) return declare(old);
    if (inst.op == Op::each) return rewrite_each(old);
    if (ir::is_loop(inst.op)) return rewrite_loop(old);
    if (plan_.contains(old)) {
      multiply(old);
      return none;
    }
    if ((inst.op == Op::matrix_get || inst.op == Op::matrix_set) && stored_.contains(inst.operands[0])) {
      const Stored& matrix = stored_.at(inst.operands[0]);
      const Value place = address(matrix, operand(old, 1), operand(old, 2));
      if (inst.op == Op::matrix_get) return load(matrix.memory, inst.type, place);
      store(matrix.memory, place, operand(old, 3));
      return none;
    }
    if (inst.op != Op::call) return copy(old);
    ir::Inst call = translated(old);
    call.immediate = function_numbers_[inst.immediate];
    return append(std::move(call));
  }

  const Features& features_;
  Plan plan_;
  std::vector<bool> to_zero_;
  TileCalls calls_;
  std::map<Value, Stored> stored_;
  std::map<Value, Tile> resident_;  ///< The first tile of each sum that is not in shared memory now.
  std::vector<std::size_t> function_numbers_;
  int blocks_ = 0;
  bool has_met_ = false;
};

}  // namespace

ir::Kernel use_cooperative_matrices(const ir::Kernel& traced, const Features& features) {
  Plan plan = features.has(Feature::matrices) ? plan_products(traced, features) : Plan();
  if (plan.empty()) return traced;
  return passes::checked(TileLowering(traced, features, std::move(plan)).run(), "use_cooperative_matrices");
}

}  // namespace cubelet::spirv
