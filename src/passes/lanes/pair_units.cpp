// Where even and odd columns do different things, as they do in upsampling, half of the lanes are off in each branch.
// If a unit does the work of two neighbours in turn, the lanes agree, and their halved positions are consecutive.
//
//   if (x % 2 == 0) f(x / 2) else g(x / 2)    =>    f(x); g(x)
#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/likely.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

constexpr std::size_t longest_kernel = 500;

bool halves(const Kernel& kernel, const ir::Inst& inst) {
  return (inst.op == Op::div || inst.op == Op::shift_right) &&
         kernel.constant(inst.operands[1]) == (inst.op == Op::div ? 2 : 1);
}

/// Whether the parity of the column picks a branch that accesses memory, or its half is where a loop starts.
bool parts_neighbours(const Kernel& kernel) {
  const std::vector<Slope> across = slopes_by_unit(kernel), down = slopes_by_unit(kernel, 1);
  // The rounds of a grid-stride loop gain more as units of their own.
  const std::vector<bool> strides = find_derived(
      kernel, [&](const ir::Inst& inst) { return inst.op == Op::for_ && !kernel.constant(inst.operands[2]); });
  // On a chessboard, a gang that computes both colours is quicker than one that picks its own out of memory.
  const auto is_column = [&](Value value) { return across[value].is(1) && down[value].is(0) && !strides[value]; };
  const std::vector<bool> accesses = find_holders(kernel, [](const ir::Inst& inst) { return ir::is_access(inst.op); });
  const std::vector<bool> from_parity = find_derived(
      kernel, [&](const ir::Inst& inst) { return takes_parity(kernel, inst) && is_column(inst.operands[0]); });
  bool parts = false;
  walk(kernel, Kernel::body, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (inst.op == Op::if_)
      parts = parts || (from_parity[inst.operands[0]] && (accesses[value] || has_leaving_jump(kernel, inst)));
    if (inst.op != Op::for_) return;
    const ir::Inst& start = kernel[inst.operands[0]];
    parts = parts || (halves(kernel, start) && is_column(start.operands[0]));
  });
  return parts;
}

class Pairer final : public ir::Rewriter {
 public:
  explicit Pairer(const Kernel& from) : Rewriter(from), ranges_(from) { kernel.settings.cube_dim.x /= 2; }

 private:
  void rewrite_body(ir::RegionId old) override {
    pair_ = emit_position(*this, 0);
    for (parity_ = 0; parity_ < 2; ++parity_) visit_region(old);
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (inst.op == Op::absolute_pos)
      return apply_integer(Op::add, natural(Op::mul, pair_, integer(inst.type, 2)), parity_);
    const bool wants_parity = takes_parity(source, inst);
    const std::optional<std::int64_t> offset =
        wants_parity || halves(source, inst) ? offset_from_position(source, ranges_, inst.operands[0]) : std::nullopt;
    if (!offset || ir::size_of(inst.type) < ir::size_of(source.index())) return copy(old);
    const std::int64_t number = *offset + parity_;
    // A division rounds towards 0.
    const bool is_floor =
        inst.op == Op::bit_and || inst.op == Op::shift_right || (number & 1) == 0 || ranges_[inst.operands[0]].low >= 0;
    if (!is_floor) return copy(old);
    if (wants_parity) return integer(inst.type, number & 1);
    return apply_integer(Op::add, convert(pair_, inst.type.elem), number >> 1);
  }

  Ranges ranges_;
  Value pair_ = none;
  int parity_ = 0;
};

}  // namespace

std::optional<Kernel> pair_units(const Kernel& kernel) {
  const auto divides_by_2 = [&](const ir::Inst& inst) { return takes_parity(kernel, inst) || halves(kernel, inst); };
  if (kernel.settings.cube_dim.x % 2 != 0 || !contains(kernel, divides_by_2) || !kernel.functions.empty() ||
      uses_space(kernel, ir::Space::local) || count_insts(kernel, Kernel::body) > longest_kernel ||
      !parts_neighbours(kernel)) {
    return std::nullopt;
  }
  const std::optional<Kernel> fused = fuse_for_repeating(kernel);
  if (!fused) return std::nullopt;
  return clean_up(checked(Pairer(*fused).run(), "pair_units"));
}

}  // namespace cubelet::passes
