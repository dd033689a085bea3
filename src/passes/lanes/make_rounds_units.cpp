// If a kernel is one grid-stride loop, and no round can tell which unit runs it, each round is as good as a unit of a
// larger grid. The loop is left to the code that goes through the cubes, and all that serves fused cubes applies.
//
//   for i in absolute_pos..n by units { f(i) }    =>    if (absolute_pos < n) f(absolute_pos)
#include "passes/lanes/make_rounds_units.hpp"

#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/cut_into_gangs.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/polynomial.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// Whether it asks if the loop has a round, as a load does that was moved out of it.
bool tests_first_round(const ir::Inst& inst, const ir::Inst& loop) {
  return inst.op == Op::lt && inst.operands[0] == loop.operands[0] && inst.operands[1] == loop.operands[1];
}

/// The only loop that is in no other, if nothing outside it has an effect, and no unit that has rounds can skip it.
Value find_loop(const Kernel& kernel) {
  Value only = none;
  const auto scan = [&](const auto& self, ir::RegionId region) -> bool {
    return std::ranges::all_of(kernel.regions[region], [&](Value value) {
      const ir::Inst& inst = kernel[value];
      if (inst.op == Op::for_) return std::exchange(only, value) == none;
      if (inst.op != Op::if_) return inst.op != Op::loop && !touches_memory(kernel, inst);
      const Value before = only;
      if (!self(self, inst.regions[0])) return false;
      const Value inside = only;
      return (inside == before || tests_first_round(kernel[inst.operands[0]], kernel[only])) &&
             self(self, inst.regions[1]) && only == inside;
    });
  };
  return scan(scan, Kernel::body) ? only : none;
}

/// The `Index` that has the same value, or `none`.
Value as_index(const Kernel& kernel, Value value) {
  if (kernel[value].op == Op::convert && ir::size_of(kernel[value].type) >= ir::size_of(kernel.index()))
    value = kernel[value].operands[0];
  return kernel.type_of(value) == kernel.index() ? value : none;
}

bool goes_over_grid(const Kernel& kernel, const ir::Inst& loop, bool has_all_axes) {
  const auto source = [&](Op op, std::uint64_t axis) {
    const std::vector<Value>& body = kernel.regions[Kernel::body];
    const auto found =
        std::ranges::find_if(body, [&](Value v) { return kernel[v].op == op && kernel[v].immediate == axis; });
    return found == body.end() ? none : *found;
  };
  const Value first = as_index(kernel, loop.operands[0]), units = as_index(kernel, loop.operands[2]);
  if (first == none || units == none) return false;
  const Value columns = source(Op::cube_count, 0), rows = source(Op::cube_count, 1);
  const std::int64_t width = kernel.settings.cube_dim.x;
  Polynomial begin(kernel, first), step(kernel, units);
  begin.add_product({source(Op::unit_pos, 0)}, -1);
  begin.add_product({source(Op::cube_pos, 0)}, -width);
  if (has_all_axes) {
    begin.add_product({source(Op::cube_pos, 1), columns}, -width);
    begin.add_product({source(Op::cube_pos, 2), columns, rows}, -width);
  }
  step.add_product(has_all_axes ? std::vector{columns, rows, source(Op::cube_count, 2)} : std::vector{columns}, -width);
  return begin.is(0) && step.is(0);
}

/// Whether the unit matters to the kernel other than as the start of the loop, or a round hands anything on to the
/// next.
bool ties_rounds_to_unit(const Kernel& kernel, Value loop, bool has_all_axes) {
  std::vector<bool> knows_unit(kernel.insts.size());
  bool ties = uses_space(kernel, ir::Space::local);
  walk(kernel, Kernel::body, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (tests_first_round(inst, kernel[loop])) return;
    const bool is_told = value == loop
                             ? knows_unit[inst.operands[1]]
                             : std::ranges::any_of(inst.operands, [&](Value used) { return knows_unit[used]; });
    knows_unit[value] =
        is_told || inst.op == Op::unit_pos || (inst.op == Op::cube_pos && (has_all_axes || inst.immediate == 0));
    ties = ties || (is_told && !ir::is_pure(inst.op));
  });
  const ir::RegionId body = kernel[loop].regions[0];
  walk(kernel, body, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    ties = ties || inst.op == Op::return_ || (inst.op == Op::set && inst.operands[0] < loop);
  });
  for_each_leaving_jump(kernel, body, [&](Value jump) { ties = ties || kernel[jump].op == Op::break_; });
  return ties;
}

/// A kernel whose last value is that one.
Kernel only_formula(const Kernel& kernel, Value value, Elem elem) {
  ir::Rewriter out(kernel);
  out.convert(emit_formula(out, value, Naturals::dropped, [](Value /*part*/) { return none; }), elem);
  return std::move(out.kernel);
}

/// Whether what can be written is touched only at the counter, through one argument.
bool has_free_rounds(const Kernel& kernel, Value loop) {
  std::map<int, std::uint64_t> by_group;
  return !contains(kernel, [&](const ir::Inst& inst) {
    if (!ir::is_access(inst.op)) return touches_memory(kernel, inst) && !ir::is_jump(inst.op);
    if (kernel.is_invariant(inst.immediate)) return false;
    const ir::Memory& memory = kernel.memories[inst.immediate];
    const ir::Inst& address = kernel[inst.operands[0]];
    const bool is_own = memory.type.width == 1 ? inst.operands[0] == loop
                                               : address.op == Op::mul && address.operands[0] == loop &&
                                                     kernel.constant(address.operands[1]) == memory.type.width;
    return !is_own || kernel.accessed_type(inst) != memory.type ||
           by_group.try_emplace(memory.overlap_group, inst.immediate).first->second != inst.immediate;
  });
}

Kernel one_round(const Kernel& kernel, Value loop) {
  const ir::RegionId body = kernel[loop].regions[0];
  std::vector<bool> ends_round(kernel.insts.size());
  for_each_leaving_jump(kernel, body, [&](Value jump) { ends_round[jump] = true; });
  Kernel round = ir::rewrite_each(kernel, [&](ir::Rewriter& out, Value old) {
    if (ends_round[old]) return out.append(Op::return_, {});
    if (old != loop && !tests_first_round(kernel[old], kernel[loop])) return out.copy(old);
    const Value counter = out.convert(out.append(Op::absolute_pos, kernel.index(), {}, 0), kernel[loop].type.elem);
    const Value runs = out.apply(Op::lt, counter, out.operand(loop, 1));
    if (old != loop) return runs;
    out.bind(loop, counter);
    out.if_then(runs, [&] { out.visit_region(body); });
    return none;
  });
  round.settings.cube_dim = {1};
  return convert_last(clean_up(checked(remove_dead_code(round), "make_rounds_units")));
}

}  // namespace

std::optional<Strides> make_rounds_units(Kernel& kernel) {
  const Dim3 dim = kernel.settings.cube_dim;
  const Value loop = dim.x == dim.product() && has_op(kernel, Op::cube_count) ? find_loop(kernel) : none;
  if (loop == none || uses_space(kernel, ir::Space::shared) || contains(kernel, is_barrier) || needs_planes(kernel))
    return std::nullopt;
  const Value end = kernel[loop].operands[1];
  const bool has_all_axes = goes_over_grid(kernel, kernel[loop], true);
  if ((!has_all_axes && !goes_over_grid(kernel, kernel[loop], false)) ||
      ties_rounds_to_unit(kernel, loop, has_all_axes) || !is_known_at_launch(kernel, end) ||
      !Ranges(kernel)[end].within(Range::of_type(kernel.index()))) {
    return std::nullopt;
  }
  Strides strides{only_formula(kernel, end, kernel.index()), none, has_all_axes, has_free_rounds(kernel, loop)};
  strides.end = strides.extent.regions[Kernel::body].back();
  kernel = one_round(kernel, loop);
  return strides;
}

std::optional<Assumed> assume_while_counts(const Kernel& kernel) {
  const auto holds = [&](ir::RegionId side, Op op) {
    return std::ranges::any_of(kernel.regions[side], [&](Value value) { return kernel[value].op == op; });
  };
  const std::vector<Value>& body = kernel.regions[Kernel::body];
  const auto branch = std::ranges::find_if(body, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    return inst.op == Op::if_ && holds(inst.regions[0], Op::for_) && holds(inst.regions[1], Op::loop) &&
           is_known_at_launch(kernel, inst.operands[0]);
  });
  if (branch == body.end() || !has_op(kernel, Op::cube_count)) return std::nullopt;
  const Value counts = kernel[*branch].operands[0];
  const auto change = [&](ir::Rewriter& out, Value old) { return old == counts ? out.boolean(true) : out.copy(old); };
  Assumed assumed{clean_up(ir::rewrite_each(kernel, change)), only_formula(kernel, counts, Elem::boolean)};
  assumed.holds = assumed.test.regions[Kernel::body].back();
  return assumed;
}

}  // namespace cubelet::passes
