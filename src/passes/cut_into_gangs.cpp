// Cuts the kernel at its barriers, and puts a loop over the cube's gangs around each segment. The control flow that
// holds barriers stays outside those loops, as scalar code. A value that is needed in a later segment is computed again
// if that is cheap, and otherwise waits in memory: one cell if all units agree on it, and a slot for each unit if not.
//
//   v = x[unit]                    for first in 0..256 by 16 { v = x[first + lane]; kept[first + lane] = v }
//   sync_cube                =>    for first in 0..s by 16 { if (first + lane < s) f(kept[first + lane]) }
//   if (unit < s) f(v)
#include "passes/cut_into_gangs.hpp"

#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// The most instructions that are repeated in a later segment to save a value from going through memory.
constexpr int max_recomputed = 32;

/// Where a value of the code around the barriers lives.
enum class Home : std::uint8_t {
  segment,     ///< Only in the gang loop that computes it.
  cube,        ///< Outside the gang loops.
  recomputed,  ///< In each gang loop that needs it.
  cell,        ///< Computed in a gang loop, and read from a cell after it.
  slots,       ///< In an array with a slot for each unit.
};

class Cutter final : public ir::Rewriter {
 public:
  Cutter(const Kernel& from, int lanes, SpanShape shape)
      : Rewriter(from),
        lanes_(lanes),
        in_spans_(shape.longest > 0),
        gangs_(from.settings.cube_dim, lanes, needs_planes_in_turn(from), shape),
        uniformity_(Uniformity::across_cube(from)),
        wide_(find_cube_wide(from)),
        is_address_part_(find_address_parts(from)),
        values_(from.insts.size()),
        has_barrier_(contains(from, is_barrier)) {
    plan(Kernel::body);
    widen_local_memory();
  }

 private:
  struct Plan {
    Home home = Home::segment;
    int segment = -1;     ///< That computes it; -1 inside a construct without barriers.
    int cost = 0;         ///< Of computing it again, or 0 if that cannot be done.
    int present_in = -1;  ///< The gang loop in which `mapped` gives it.
    std::uint32_t memory = none;
  };

  // Planning.

  bool is_cube_level(Value value) const { return values_[value].home == Home::cube; }

  /// A variable that a cube-wide construct assigns to.
  bool crosses(Value variable) const { return values_[variable].memory != none || is_cube_level(variable); }

  std::uint32_t add_array(Value value, std::int64_t count) {
    return add_memory({.space = ir::Space::shared,
                       .type = source.type_of(value),
                       .count = count,
                       .name = "kept",
                       .keeps_values = true});
  }

  void plan(ir::RegionId from) {
    ++segment_;
    const std::vector<Value>& insts = source.regions[from];
    for (std::size_t i = 0; i < insts.size(); ++i) {
      const Value value = insts[i];
      const ir::Inst& inst = source[value];
      if (wide_[value]) {
        plan_wide(value);
        continue;
      }
      values_[value].segment = segment_;
      if (inst.op == Op::var) {
        // `promote_variables` has put each variable just before its construct.
        const auto owner = std::find_if(insts.begin() + static_cast<std::ptrdiff_t>(i), insts.end(),
                                        [&](Value next) { return source[next].op != Op::var; });
        if (owner != insts.end() && wide_[*owner]) plan_variable(value);
      }
      plan_home(value);
    }
    ++segment_;
  }

  void plan_variable(Value variable) {
    if (uniformity_.is_uniform(variable)) {
      values_[variable].home = Home::cube;
    } else {
      values_[variable].memory = add_array(variable, gangs_.slots());
    }
  }

  void plan_wide(Value value) {
    const ir::Inst& inst = source[value];
    values_[value].segment = segment_;
    if (is_barrier(inst) && inst.op != Op::sync_cube) {
      use(inst.operands[0]);
      if (inst.op == Op::cube_reduce) values_[value].home = Home::cube;
    } else {
      for (const Value operand : inst.operands) keep(operand, true);
      if (inst.op == Op::for_) values_[value].home = Home::cube;
    }
    for (int i = 0; i < ir::region_count(inst.op); ++i) plan(inst.regions[i]);
    ++segment_;
  }

  void plan_home(Value value) {
    const ir::Inst& inst = source[value];
    Plan& own = values_[value];
    const bool on_crossing_variable =
        inst.op == Op::var ? crosses(value) : (inst.op == Op::get || inst.op == Op::set) && crosses(inst.operands[0]);
    if (on_crossing_variable && is_cube_level(inst.op == Op::var ? value : inst.operands[0])) {
      own.home = Home::cube;
      if (inst.op != Op::get) keep(inst.operands.back(), true);
    } else if (is_own_position(inst) || (inst.op == Op::get && on_crossing_variable)) {
      own.cost = 1;  // A variable is set only as its construct is left or repeated, after every use of this.
    } else if ((ir::is_pure(inst.op) || inst.op == Op::param) &&
               std::ranges::all_of(inst.operands, [&](Value v) { return is_cube_level(v); })) {
      own.home = Home::cube;
    } else {
      if (ir::is_pure(inst.op)) own.cost = cost_of(inst);
      for_each_outer_use(value, [&](Value used) { use(used); });
    }
  }

  int cost_of(const ir::Inst& inst) const {
    int cost = 1;
    for (const Value operand : inst.operands) {
      if (uniformity_.is_uniform(operand)) continue;
      if (values_[operand].cost == 0) return 0;
      cost += values_[operand].cost;
    }
    return cost <= max_recomputed ? cost : 0;
  }

  /// Visits the operands, of the instruction and of those nested in it, that are values of the cube-wide code.
  template <class Visit>
  void for_each_outer_use(Value value, Visit visit) const {
    const auto visit_operands = [&](Value user) {
      for (const Value operand : source[user].operands) {
        if (values_[operand].segment >= 0 && source[operand].op != Op::var && operand != value) visit(operand);
      }
    };
    visit_operands(value);
    for (int i = 0; i < ir::region_count(source[value].op); ++i) walk(source, source[value].regions[i], visit_operands);
  }

  void use(Value value) {
    if (values_[value].segment != segment_) keep(value, false);
  }

  /// What is known of an address or a condition would be lost in memory. Anything else is only worth a step or two.
  bool is_worth_recomputing(Value value) const {
    const int cost = values_[value].cost;
    return cost > 0 && (cost <= 2 || is_address_part_[value] || source.type_of(value).elem == Elem::boolean);
  }

  /// Makes a value outlive its segment. Cube-wide code can use only values that all units agree on.
  void keep(Value value, bool for_cube) {
    Plan& own = values_[value];
    if (own.home != Home::segment) return;
    if (for_cube || uniformity_.is_uniform(value)) {
      own.home = Home::cell;
      own.memory = add_array(value, 1);
    } else if (is_worth_recomputing(value)) {
      own.home = Home::recomputed;
      for (const Value operand : source[value].operands) {
        if (source[operand].op != Op::var) keep(operand, false);
      }
    } else {
      own.home = Home::slots;
      own.memory = add_array(value, gangs_.slots());
    }
  }

  /// Local memory becomes shared memory with a part for each unit, or without barriers for each lane.
  void widen_local_memory() {
    is_interleaved_.assign(source.memories.size(), true);
    walk(source, [&](Value value) {
      const ir::Inst& inst = source[value];
      if (ir::is_access(inst.op) && source.accessed_type(inst) != source.memories[inst.immediate].type) {
        is_interleaved_[inst.immediate] = false;
      }
    });
    for (const std::uint32_t memory : source.memories_in(ir::Space::local)) {
      kernel.memories[memory].space = ir::Space::shared;
      kernel.memories[memory].count *= has_barrier_ ? gangs_.slots() : lanes_;
    }
  }

  // Emitting.

  void rewrite_body(ir::RegionId old) override {
    if (old != Kernel::body) return visit_region(old);
    if (in_spans_) span_ = Span::parameters(*this, Op::absolute_pos);
    emit_wide_region(old);
  }

  void emit_wide_region(ir::RegionId from) {
    const std::span<const Value> insts = source.regions[from];
    std::size_t start = 0;
    for (std::size_t i = 0; i < insts.size(); ++i) {
      const ir::Inst& inst = source[insts[i]];
      if (!wide_[insts[i]]) continue;
      emit_segment(insts.subspan(start, i - start), is_barrier(inst) && inst.op != Op::sync_cube ? insts[i] : none);
      start = i + 1;
      if (is_barrier(inst)) continue;
      const Value construct = open(translated(insts[i]));
      bind(insts[i], construct);
      for (int k = 0; k < ir::region_count(inst.op); ++k) {
        inside(kernel[construct].regions[k], [&] { emit_wide_region(inst.regions[k]); });
      }
    }
    emit_segment(insts.subspan(start), none);
  }

  /// `collective` is the `cube_` operation that ends the segment, if one does.
  void emit_segment(std::span<const Value> insts, Value collective) {
    if (insts.empty() && collective == none) return;
    const auto assigns = [&](Value value) { return source[value].op == Op::var || source[value].op == Op::set; };
    for (const Value value : insts) {
      if (is_cube_level(value) && !assigns(value)) visit(value);
    }
    const Value zero = integer(source.index(), 0);
    const Value total = collective != none ? variable(emit_identity(*this, source[collective])) : none;

    gangs_.emit(*this, span_, collective == none ? find_limit(insts) : none, [&](const GangLoop::Gang& gang) {
      gang_ = gang;
      ++gang_loop_;
      for (const Value value : insts) {
        if (!is_cube_level(value)) emit_for_gang(value);
      }
      if (collective != none) emit_collective(collective, total);
      // Last, since what was read from these variables may be read again by any of the above.
      for (const Value value : insts) {
        if (is_cube_level(value) || !is_crossing_assignment(value)) continue;
        const Value variable = source[value].op == Op::var ? value : source[value].operands[0];
        store(values_[variable].memory, slot_of(variable), mapped(source[value].operands.back()));
      }
    });

    for (const Value value : insts) {
      if (values_[value].home == Home::cell) bind(value, load(values_[value].memory, source.type_of(value), zero));
      if (is_cube_level(value) && assigns(value)) visit(value);
    }
    if (collective == none || !is_cube_level(collective)) return;
    const ir::Inst& inst = source[collective];
    // A ragged last plane leaves the total behind in some lanes, but never in the first.
    const Value totals = get(total);
    bind(collective, needs_no_order(inst) ? plane_reduce(static_cast<Op>(inst.immediate), totals)
                                          : append(Op::plane_broadcast, inst.type, {totals, integer(Elem::i32, 0)}));
  }

  bool is_crossing_assignment(Value value) const {
    const ir::Inst& inst = source[value];
    return (inst.op == Op::var && crosses(value)) || (inst.op == Op::set && crosses(inst.operands[0]));
  }

  Value slot_of(Value value) {
    return apply_integer(Op::mul, natural(Op::add, gang_.first_slot, gang_.lane), source.type_of(value).width);
  }

  void emit_for_gang(Value value) {
    for_each_outer_use(value, [&](Value used) { make_present(used); });
    if (is_crossing_assignment(value)) return;
    visit(value);
    put_away(value);
  }

  void put_away(Value value) {
    Plan& own = values_[value];
    own.present_in = gang_loop_;
    if (own.home == Home::cell) store(own.memory, integer(source.index(), 0), mapped(value));
    if (own.home == Home::slots) store(own.memory, slot_of(value), mapped(value));
  }

  void make_present(Value value) {
    Plan& own = values_[value];
    if (own.home == Home::cube || own.home == Home::cell || own.present_in == gang_loop_) return;
    own.present_in = gang_loop_;
    if (own.home == Home::slots) return bind(value, load(own.memory, source.type_of(value), slot_of(value)));
    for_each_outer_use(value, [&](Value used) { make_present(used); });
    visit(value);
  }

  /// One thread runs the gangs in order. What needs no order has a running total for each lane, and the rest one for
  /// all.
  void emit_collective(Value old, Value total) {
    const ir::Inst& inst = source[old];
    make_present(inst.operands[0]);
    const auto combine = static_cast<Op>(inst.immediate);
    const Value before = get(total);
    const auto across_plane = [&](Op op) {
      return apply(combine, before, append(op, inst.type, {operand(old, 0)}, inst.immediate));
    };
    if (needs_no_order(inst)) return set(total, apply(combine, before, operand(old, 0)));
    if (inst.op == Op::cube_reduce) return set(total, across_plane(Op::plane_reduce));
    // A scan's total is in the plane's last unit. A ragged last plane lacks that one, but nothing comes after it.
    const Value inclusive = across_plane(Op::plane_inclusive);
    set(total, append(Op::plane_broadcast, inst.type, {inclusive, integer(Elem::i32, lanes_ - 1)}));
    bind(old, inst.op == Op::cube_inclusive ? inclusive : across_plane(Op::plane_exclusive));
    put_away(old);
  }

  /// If all that the segment does is under one `if (unit_pos < limit)`, that limit.
  Value find_limit(std::span<const Value> insts) {
    Value guard = none;
    for (const Value value : insts) {
      const ir::Inst& inst = source[value];
      const Home home = values_[value].home;
      if (home == Home::cube) continue;
      if (home == Home::cell || home == Home::slots || is_crossing_assignment(value)) return none;
      if (ir::is_pure(inst.op) || inst.op == Op::load || inst.op == Op::get || inst.op == Op::var) continue;
      if (inst.op != Op::if_ || guard != none || !source.regions[inst.regions[1]].empty()) return none;
      guard = inst.operands[0];
    }
    return guard != none ? limit_from(guard, 0) : none;
  }

  bool is_linear_position(Value value) const {
    const auto is_on_axis = [&](Value part, std::uint64_t axis) {
      return source[part].op == Op::unit_pos && source[part].immediate == axis;
    };
    if (gangs_.is_flat()) return is_on_axis(value, 0);
    const Dim3 dim = source.settings.cube_dim;
    const auto is_start_of_row = [&](Value part) {
      return source[part].op == Op::mul && is_on_axis(source[part].operands[0], 1) &&
             source.constant(source[part].operands[1]) == dim.x;
    };
    const ir::Inst& sum = source[value];
    return dim.z == 1 && sum.op == Op::add && std::ranges::any_of(sum.operands, is_start_of_row) &&
           std::ranges::any_of(sum.operands, [&](Value part) { return is_on_axis(part, 0); });
  }

  Value limit_from(Value condition, int depth) {
    const ir::Inst& inst = source[condition];
    if (inst.op == Op::bit_and && depth < 4) {
      const Value first = limit_from(inst.operands[0], depth + 1);
      return first != none ? first : limit_from(inst.operands[1], depth + 1);
    }
    if ((inst.op != Op::lt && inst.op != Op::eq) || !is_linear_position(inst.operands[0]) ||
        !is_cube_level(inst.operands[1]))
      return none;
    const Value bound = operand(condition, 1);
    if (inst.op == Op::lt) return bound;
    const std::optional<ir::Bits> known = kernel.constant(bound);
    return known ? constant(type_of(bound), (*known + 1) & ir::all_ones(source.index()))
                 : apply_integer(Op::add, bound, 1);
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (is_own_position(inst)) return gang_.unit_pos[inst.immediate];
    if (inst.op == Op::get && values_[inst.operands[0]].memory != none) {
      return load(values_[inst.operands[0]].memory, inst.type, slot_of(old));
    }
    if (!ir::is_access(inst.op) || source.memories[inst.immediate].space != ir::Space::local) return copy(old);

    // Interleaving the lanes makes one load of an element that all of them ask for.
    ir::Inst access = translated(old);
    const ir::Type type = source.accessed_type(inst);
    const std::int64_t scalars = source.memories[inst.immediate].bytes() / ir::size_of(type.elem);
    const bool interleaved = is_interleaved_[inst.immediate];
    Value& address = access.operands[0];
    address = apply(Op::add, apply_integer(Op::mul, address, interleaved ? lanes_ : 1),
                    apply_integer(Op::mul, gang_.lane, interleaved ? type.width : scalars));
    if (has_barrier_) address = apply(Op::add, address, apply_integer(Op::mul, gang_.first_slot, scalars));
    return append(std::move(access));
  }

  int lanes_;
  bool in_spans_;
  Span span_;
  GangLoop gangs_;
  Uniformity uniformity_;
  std::vector<bool> wide_, is_address_part_, is_interleaved_;
  std::vector<Plan> values_;
  bool has_barrier_;
  int segment_ = 0, gang_loop_ = 0;
  GangLoop::Gang gang_ = {};
};

/// A loop that ends in a barrier sets its variables after it. Set before it, they need no gang loop of their own.
void set_before_barriers(Kernel& kernel) {
  for (std::vector<Value>& region : kernel.regions) {
    const auto is = [&](Op op) { return [&kernel, op](Value value) { return kernel[value].op == op; }; };
    const auto end = region.rbegin() + (!region.empty() && ir::is_jump(kernel[region.back()].op) ? 1 : 0);
    const auto sets = std::find_if_not(end, region.rend(), is(Op::set));
    std::rotate(end, sets, std::find_if_not(sets, region.rend(), is(Op::sync_cube)));
  }
}

}  // namespace

Kernel cut_into_gangs(const Kernel& kernel, int lanes, SpanShape shape) {
  const Kernel lifted = contains(kernel, is_barrier) ? clean_up(make_barriers_uniform(kernel)) : remove_returns(kernel);
  Kernel prepared = remove_dead_code(promote_variables(lifted));
  set_before_barriers(prepared);
  return checked(Cutter(prepared, lanes, shape).run(), "cut_into_gangs");
}

}  // namespace cubelet::passes
