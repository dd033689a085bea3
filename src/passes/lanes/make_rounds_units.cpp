// If a kernel is one grid-stride loop, and no round can tell which unit runs it, each round is as good as a unit of a
// larger grid. The loop is left to the code that goes through the cubes, and all that serves fused cubes applies.
//
//   for i in absolute_pos..n by units { f(i) }    =>    if (absolute_pos < n) f(absolute_pos)
//
// The same goes for a loop over the grid's y around one over its x.
#include "passes/lanes/make_rounds_units.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/polynomial.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// The axes of the grid over which a loop strides.
enum class Axes : std::uint8_t { x, y, all };

/// The only loop of a region that is in no other of it, if nothing outside it has an effect, and no unit that has
/// rounds can skip it.
Value find_loop(const Kernel& kernel, ir::RegionId within) {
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
  return scan(scan, within) ? only : none;
}

/// The `Index` that has the same value, or `none`.
Value as_index(const Kernel& kernel, Value value) {
  if (kernel[value].op == Op::convert && ir::size_of(kernel[value].type) >= ir::size_of(kernel.index()))
    value = kernel[value].operands[0];
  return kernel.type_of(value) == kernel.index() ? value : none;
}

bool goes_over_grid(const Kernel& kernel, const ir::Inst& loop, Axes axes) {
  const auto source = [&](Op op, std::uint64_t axis) {
    const std::vector<Value>& body = kernel.regions[Kernel::body];
    const auto found =
        std::ranges::find_if(body, [&](Value v) { return kernel[v].op == op && kernel[v].immediate == axis; });
    return found == body.end() ? none : *found;
  };
  const Value first = as_index(kernel, loop.operands[0]), units = as_index(kernel, loop.operands[2]);
  if (first == none || units == none) return false;
  const int axis = axes == Axes::y ? 1 : 0;
  const std::int64_t width = kernel.settings.cube_dim[axis];
  Polynomial begin(kernel, first), step(kernel, units);
  begin.add_product({source(Op::unit_pos, axis)}, -1);
  begin.add_product({source(Op::cube_pos, axis)}, -width);
  std::vector<Value> counts = {source(Op::cube_count, axis)};
  for (int upper = 1; axes == Axes::all && upper < 3; ++upper) {
    std::vector<Value> factors = counts;
    factors.push_back(source(Op::cube_pos, upper));
    begin.add_product(std::move(factors), -width);
    counts.push_back(source(Op::cube_count, upper));
  }
  step.add_product(std::move(counts), -width);
  return begin.is(0) && step.is(0);
}

/// Whether the unit matters to the kernel other than as the start of the loop, or a round hands anything on to the
/// next.
bool ties_rounds_to_unit(const Kernel& kernel, Value loop, Axes axes) {
  std::vector<bool> knows_unit(kernel.insts.size());
  bool ties = uses_space(kernel, ir::Space::local);
  walk(kernel, Kernel::body, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (tests_first_round(inst, kernel[loop])) return;
    const bool is_told = value == loop
                             ? knows_unit[inst.operands[1]]
                             : std::ranges::any_of(inst.operands, [&](Value used) { return knows_unit[used]; });
    const bool is_on_axes = axes == Axes::all || inst.immediate == (axes == Axes::y ? 1 : 0);
    knows_unit[value] = is_told || ((inst.op == Op::unit_pos || inst.op == Op::cube_pos) && is_on_axes);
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

/// The `n` of an access that keeps to the elements from `n * counter` up to those of the next round. Otherwise 0.
std::int64_t elements_of_round(const Kernel& kernel, const ir::Inst& access, Value loop) {
  const std::int64_t width = kernel.accessed_type(access).width;
  const auto [start, offset] = split_address(kernel, access.operands[0]);
  const ir::Inst& product = kernel[start];
  const bool scales = product.op == Op::mul && product.operands[0] == loop;
  const ir::Bits count = start == loop ? 1 : scales ? kernel.constant(product.operands[1]).value_or(0) : 0;
  const bool cannot_wrap = product.natural || std::cmp_equal(count, kernel.memories[access.immediate].type.width);
  return cannot_wrap && offset >= 0 && std::cmp_less_equal(offset + width, count) ? static_cast<std::int64_t>(count)
                                                                                  : 0;
}

/// Whether each round touches elements of its own in what can be written, through one argument.
bool has_free_rounds(const Kernel& kernel, Value loop) {
  std::map<int, std::pair<std::uint64_t, std::int64_t>> by_group;
  return !contains(kernel, [&](const ir::Inst& inst) {
    if (!ir::is_access(inst.op)) return touches_memory(kernel, inst) && !ir::is_jump(inst.op);
    if (kernel.is_invariant(inst.immediate)) return false;
    const ir::Memory& memory = kernel.memories[inst.immediate];
    const std::pair use(inst.immediate, elements_of_round(kernel, inst, loop));
    return use.second == 0 || kernel.accessed_type(inst) != memory.type ||
           by_group.try_emplace(memory.overlap_group, use).first->second != use;
  });
}

/// `rows` is the loop over y around it, or `none`.
Kernel one_round(const Kernel& kernel, Value loop, Value rows) {
  const ir::RegionId body = kernel[loop].regions[0];
  std::vector<bool> ends_round(kernel.insts.size());
  for_each_leaving_jump(kernel, body, [&](Value jump) { ends_round[jump] = true; });
  Kernel round = ir::rewrite_each(kernel, [&](ir::Rewriter& out, Value old) {
    if (ends_round[old]) return out.append(Op::return_, {});
    if (old == rows) {
      out.bind(rows, out.convert(out.append(Op::cube_pos, kernel.index(), {}, 1), kernel[rows].type.elem));
      out.visit_region(kernel[rows].regions[0]);
      return none;
    }
    // No row is run that is not wanted, but a gang may have units that are not.
    if (rows != none && tests_first_round(kernel[old], kernel[rows])) return out.boolean(true);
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

/// Whether the rounds of that loop could be units.
bool strides_over(const Kernel& kernel, Value loop, Axes axes) {
  if (loop == none || !goes_over_grid(kernel, kernel[loop], axes) || ties_rounds_to_unit(kernel, loop, axes))
    return false;
  const Value end = kernel[loop].operands[1];
  return is_known_at_launch(kernel, end) && Ranges(kernel)[end].within(Range::of_type(kernel.index()));
}

Strides::End end_of(const Kernel& kernel, Value loop) {
  ir::Rewriter out(kernel);
  const Value end = out.convert(emit_at_launch(out, kernel[loop].operands[1]), kernel.index());
  return {std::move(out.kernel), end};
}

}  // namespace

std::optional<Strides> find_strides(const Kernel& kernel) {
  const Dim3 dim = kernel.settings.cube_dim;
  const Value loop = dim.z == 1 && has_op(kernel, Op::cube_count) ? find_loop(kernel, Kernel::body) : none;
  if (loop == none || uses_space(kernel, ir::Space::shared) || contains(kernel, is_barrier) || needs_planes(kernel))
    return std::nullopt;
  if (strides_over(kernel, loop, Axes::y)) {
    const Value inner = find_loop(kernel, kernel[loop].regions[0]);
    if (!strides_over(kernel, inner, Axes::x)) return std::nullopt;
    return Strides{.loop = inner, .units = end_of(kernel, inner), .rows = end_of(kernel, loop), .cube_height = dim.y};
  }
  const Axes axes = goes_over_grid(kernel, kernel[loop], Axes::all) ? Axes::all : Axes::x;
  if (dim.y > 1 || !strides_over(kernel, loop, axes)) return std::nullopt;
  return Strides{.loop = loop,
                 .units = end_of(kernel, loop),
                 .has_all_axes = axes == Axes::all,
                 .are_free = has_free_rounds(kernel, loop)};
}

std::optional<Strides> make_rounds_units(Kernel& kernel) {
  std::optional<Strides> strides = find_strides(kernel);
  if (strides) kernel = one_round(kernel, strides->loop, strides->rows ? find_loop(kernel, Kernel::body) : none);
  return strides;
}

}  // namespace cubelet::passes
