// Ranges cannot follow the tricks with bits that place a unit's elements in a tile or a butterfly. But a subscript that
// follows from the unit's position alone has only as many values as a cube has units, and all can be tried.
//
//   if (unit < 128) tile[2 * unit - (unit & 7) + 8] = v  if in_range(…, 256)    =>    the same with no check
#include <algorithm>
#include <unordered_map>

#include "ir/rewriter.hpp"
#include "passes/passes.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

/// A value in each unit of the cube.
using Table = std::vector<ir::Bits>;

/// Bounds the time, to a few milliseconds, and the recursion.
constexpr std::int64_t most_trials = 1 << 19;
constexpr int deepest = 32;

class Prover {
 public:
  explicit Prover(const Kernel& kernel) : kernel_(kernel), heights_(kernel.insts.size(), deepest) {
    walk(kernel, Kernel::body, [&](Value value) {
      const ir::Inst& inst = kernel[value];
      const bool is_known = inst.op == Op::constant || inst.op == Op::unit_pos || ir::info(inst.op).fold != nullptr;
      if (!is_known || inst.type.width != 1 || ir::is_float(inst.type.elem)) return;
      int height = 0;
      for (const Value operand : inst.operands) height = std::max(height, heights_[operand] + 1);
      heights_[value] = std::min(height, deepest);
    });
    scan(Kernel::body);
  }

  std::vector<Value> proven;

 private:
  bool can_try(Value value) const { return heights_[value] < deepest && trials_ < most_trials; }

  const Table& table_of(Value value) {
    if (const auto found = tables_.find(value); found != tables_.end()) return found->second;
    const ir::Inst& inst = kernel_[value];
    const Dim3 dim = kernel_.settings.cube_dim;
    Table table(dim.product(), inst.immediate);
    trials_ += std::ssize(table);
    std::vector<const Table*> operands;
    for (const Value operand : inst.operands) operands.push_back(&table_of(operand));
    for (std::int64_t unit = 0; unit < std::ssize(table) && inst.op != Op::constant; ++unit) {
      const auto bits = [&](std::size_t i) { return i < operands.size() ? (*operands[i])[unit] : 0; };
      const std::int64_t position[] = {unit % dim.x, unit / dim.x % dim.y, unit / dim.x / dim.y, unit};
      table[unit] = inst.op == Op::unit_pos
                        ? position[inst.immediate]
                        : ir::info(inst.op).fold(inst.type.elem, kernel_.type_of(inst.operands[0]).elem, bits(0),
                                                 bits(1), bits(2));
    }
    return tables_[value] = std::move(table);
  }

  bool holds_here(Value guard) {
    const Table& holds = table_of(guard);
    std::vector<bool> fails(holds.begin(), holds.end());
    fails.flip();
    for (const auto& [condition, wanted] : around_) {
      if (!can_try(condition)) continue;
      const Table& table = table_of(condition);
      trials_ += std::ssize(table);
      for (std::size_t unit = 0; unit < table.size(); ++unit) fails[unit] = fails[unit] && (table[unit] != 0) == wanted;
    }
    return std::ranges::count(fails, true) == 0;
  }

  void enter(Value condition, bool wanted, int depth) {
    const ir::Inst& inst = kernel_[condition];
    if (heights_[condition] < deepest) {
      around_.emplace_back(condition, wanted);
    } else if (inst.op == (wanted ? Op::bit_and : Op::bit_or) && depth < 4) {
      for (const Value term : inst.operands) enter(term, wanted, depth + 1);
    }
  }

  void scan(ir::RegionId region) {
    for (const Value value : kernel_.regions[region]) {
      const ir::Inst& inst = kernel_[value];
      if (ir::is_access(inst.op) && !kernel_.constant(inst.operands[1]) && can_try(inst.operands[1]) &&
          holds_here(inst.operands[1])) {
        proven.push_back(value);
      }
      for (int side = 0; side < ir::region_count(inst.op); ++side) {
        const std::size_t outer = around_.size();
        if (inst.op == Op::if_) enter(inst.operands[0], side == 0, 0);
        scan(inst.regions[side]);
        around_.resize(outer);
      }
    }
  }

  const Kernel& kernel_;
  std::vector<int> heights_;  ///< Of the formula for each value, and `deepest` if it has none.
  std::unordered_map<Value, Table> tables_;
  std::vector<std::pair<Value, bool>> around_;  ///< What the branches around the current point have found.
  std::int64_t trials_ = 0;
};

}  // namespace

Kernel prove_checks_by_trial(Kernel kernel) {
  std::vector<Value> proven = Prover(kernel).proven;
  if (proven.empty()) return kernel;
  std::ranges::sort(proven);
  const auto change = [&](ir::Rewriter& out, Value old) {
    if (!std::ranges::binary_search(proven, old)) return out.copy(old);
    ir::Inst access = out.translated(old);
    access.operands[1] = out.boolean(true);
    return out.append(std::move(access));
  };
  return clean_up(checked(ir::rewrite_each(kernel, change), "prove_checks_by_trial"));
}

}  // namespace cubelet::passes
