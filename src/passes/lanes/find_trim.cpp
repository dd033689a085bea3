// In a short row, the gangs that a guard cuts off are much of the work. If the row starts where the guard lets units
// in, and its last gang moves back to end where the guard does, none needs a mask.
//
//   if (x >= 3 && x < 45) f(x)    =>    gangs of 16 from 3, 19 and 29
#include "passes/lanes/find_trim.hpp"

#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/formulas.hpp"
#include "passes/guards.hpp"
#include "passes/ranges.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// Whether it takes a position apart, which is quick only if a gang starts at a multiple of its width.
bool needs_alignment(const Kernel& kernel) {
  const std::vector<Slope> slopes = slopes_within_row(kernel);
  return contains(kernel, [&](const ir::Inst& inst) {
    constexpr Op ops[] = {Op::div, Op::rem, Op::shift_right, Op::bit_and, Op::bit_xor};
    return std::ranges::count(ops, inst.op) > 0 && std::ranges::any_of(inst.operands, [&](Value used) {
             return slopes[used].kind == Slope::number && slopes[used].value != 0;
           });
  });
}

/// Whether all that it does is to store what it has computed from memory that nothing writes, or from its own.
bool may_repeat(const Kernel& kernel) {
  return !contains(kernel, [&](const ir::Inst& inst) {
    if (ir::is_access(inst.op) && kernel.memories[inst.immediate].space == ir::Space::local) return false;
    return inst.op != Op::store && inst.op != Op::call && !ir::is_jump(inst.op) && touches_memory(kernel, inst);
  });
}

}  // namespace

std::optional<Trim> find_trim(const Kernel& kernel) {
  ir::Rewriter out(kernel);
  Ranges ranges(kernel);
  Value first = out.integer(Elem::i64, 0), end = none;
  for (const auto& [test, value] : find_guards(kernel, Kernel::body)) {
    const ir::Inst& inst = kernel[test];
    for (int side = 0; side < 2 && (inst.op == Op::lt || inst.op == Op::eq); ++side) {
      const Value edge = inst.operands[1 - side];
      const std::optional<std::int64_t> offset = offset_from_position(kernel, ranges, inst.operands[side]);
      if (!offset || !is_known_at_launch(kernel, edge) || kernel.type_of(edge).elem == Elem::u64) continue;
      // An edge that is further out than any position does the same as a nearer one, which leaves room for sums.
      constexpr std::int64_t farthest = std::int64_t{1} << 62;
      Value at = out.convert(emit_at_launch(out, edge), Elem::i64);
      at = out.apply_integer(Op::max, out.apply_integer(Op::min, at, farthest), -farthest);
      at = out.apply_integer(Op::add, at, inst.op == Op::lt ? side - *offset : -*offset);
      if (inst.op == Op::eq) {
        if (value) continue;
        first = out.apply(Op::select, out.apply(Op::eq, at, first), out.apply_integer(Op::add, first, 1), first);
        if (end != none)
          end = out.apply(Op::select, out.apply(Op::eq, out.apply_integer(Op::add, at, 1), end), at, end);
      } else if (value == (side == 0)) {
        end = end == none ? at : out.apply(Op::min, end, at);
      } else {
        first = out.apply(Op::max, first, at);
      }
    }
  }
  if (end == none) return std::nullopt;
  end = out.apply_integer(Op::max, end, 0);
  const bool is_free = !needs_alignment(kernel);
  return Trim{checked(std::move(out.kernel), "find_trim"), first, end, is_free, is_free && may_repeat(kernel)};
}

}  // namespace cubelet::passes
