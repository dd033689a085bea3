// Lifts barriers out of control flow that units may take differently. Such control flow becomes a flag, `active`, which
// guards each effect. Pure operations run for every unit, so their values stay in scope and keep their form.
//
//   if (i >= n) return            active = i < n
//   store tile[u], x[i]     =>    store tile[u], x[i] if active
//   sync_cube                     sync_cube
//   while (c) { sync_cube }       loop { live &= c; if (!cube_any(live)) break; sync_cube }
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

class BarrierLifter final : public ir::Rewriter {
 public:
  explicit BarrierLifter(const Kernel& from)
      : Rewriter(from),
        uniformity_(Uniformity::across_cube(from)),
        wide_(find_cube_wide(from)),
        is_flagless_(from.insts.size()),
        home_(from.insts.size(), none) {
    walk(from, Kernel::body, [&](Value value) {
      const ir::Inst& inst = from[value];
      is_flagless_[value] = (ir::is_pure(inst.op) || inst.op == Op::for_ || inst.op == Op::param) &&
                            std::ranges::all_of(inst.operands, [&](Value operand) { return is_flagless_[operand]; });
    });
  }

 private:
  /// Whether every unit will have one value here, the inactive ones too, whose loads and assignments are skipped.
  bool is_agreed(Value old) const { return uniformity_.is_uniform(old) && (active_ == none || is_flagless_[old]); }

  bool jumps_are_agreed(ir::RegionId from) const {
    return std::ranges::all_of(source.regions[from], [&](Value value) {
      const ir::Inst& inst = source[value];
      if (inst.op != Op::if_ || !has_leaving_jump(source, inst)) {
        return true;
      }
      return is_agreed(inst.operands[0]) && jumps_are_agreed(inst.regions[0]) && jumps_are_agreed(inst.regions[1]);
    });
  }

  Value is_active() { return active_ == none ? boolean(true) : get(active_); }
  Value any_unit(Value flag) {
    return append(Op::cube_reduce, Elem::boolean, {flag}, static_cast<std::uint64_t>(Op::bit_or));
  }

  /// Rewrites a region for the units where `start` holds, and gives whether each has reached its end.
  Value visit_for(Value start, ir::RegionId from) {
    const Value outer = std::exchange(active_, variable(start));
    visit_region(from);
    const Value reached = jumped() ? none : get(active_);
    active_ = outer;
    return reached;
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (wide_[old]) {
      if (ir::is_jump(inst.op)) return rewrite_jump(old);
      if (inst.op == Op::if_) return rewrite_branch(old);
      return ir::is_loop(inst.op) ? rewrite_loop(old) : rewrite_barrier(old);
    }
    if (inst.op == Op::var) home_[old] = active_;
    if (active_ == none || ir::is_pure(inst.op) || inst.op == Op::var || inst.op == Op::get) return copy(old);
    if (inst.op == Op::set) return rewrite_set(old);
    if (ir::is_access(inst.op)) {
      ir::Inst access = translated(old);
      access.operands[1] = apply(Op::bit_and, access.operands[1], is_active());
      return append(std::move(access));
    }
    return copy_if_active(old);
  }

  Value rewrite_set(Value old) {
    // A unit that has become inactive since the variable was declared at this level never reads it again.
    if (home_[source[old].operands[0]] == active_) return copy(old);
    const Value held = operand(old, 0);
    set(held, apply(Op::select, splat(is_active(), type_of(held).width), operand(old, 1), get(held)));
    return none;
  }

  Value copy_if_active(Value old) {
    const ir::Type type = source.type_of(old);
    const Value result = type.is_void() || source[old].op == Op::for_ ? none : variable(constant(type, 0));
    const Value condition = is_active();
    const Value outer = std::exchange(active_, none);
    if_then(condition, [&] {
      const Value value = copy(old);
      if (result != none) set(result, value);
    });
    active_ = outer;
    return result == none ? none : get(result);
  }

  Value rewrite_barrier(Value old) {
    ir::Inst inst = translated(old);
    if (active_ != none && inst.op != Op::sync_cube) {
      const Value nothing = emit_identity(*this, inst);
      inst.operands[0] = apply(Op::select, splat(is_active(), inst.type.width), inst.operands[0], nothing);
    }
    return append(std::move(inst));
  }

  Value rewrite_jump(Value old) {
    if (live_ == none) return copy(old);
    if (source[old].op == Op::break_) set(live_, apply(Op::bit_and, get(live_), apply(Op::bit_not, is_active())));
    set(active_, boolean(false));
    return none;
  }

  Value rewrite_branch(Value old) {
    const ir::Inst& inst = source[old];
    if (is_agreed(inst.operands[0])) return copy(old);
    const Value before = is_active(), condition = operand(old, 0);
    const Value first = visit_for(apply(Op::bit_and, before, condition), inst.regions[0]);
    const Value second = visit_for(apply(Op::bit_and, before, apply(Op::bit_not, condition)), inst.regions[1]);
    if (has_leaving_jump(source, inst)) {
      set(active_, apply(Op::bit_or, first, second));
    }
    return none;
  }

  Value rewrite_loop(Value old) {
    const ir::Inst& inst = source[old];
    const ir::RegionId body = inst.regions[0];
    const bool bounds_are_agreed = std::ranges::all_of(inst.operands, [&](Value bound) { return is_agreed(bound); });
    const bool once = runs_once(source, old);
    // With no unit active, only a count is sure to end a loop.
    const bool stays = bounds_are_agreed && jumps_are_agreed(body) && (active_ == none || once || inst.op == Op::for_);
    const Value outer = std::exchange(live_, stays ? none : variable(is_active()));
    const auto run_round = [&] {
      break_unless(any_unit(get(live_)));
      visit_for(get(live_), body);
    };
    if (stays && !once && active_ != none && active_ != voted_) {
      // The count may be huge where no unit has passed a guard.
      const Value outer_vote = std::exchange(voted_, active_);
      if_then(any_unit(is_active()), [&] { copy(old); });
      voted_ = outer_vote;
    } else if (stays) {
      copy(old);
    } else if (once) {
      visit_for(is_active(), body);
    } else if (bounds_are_agreed) {
      const Value kept = open(translated(old));
      bind(old, kept);
      inside(kernel[kept].regions[0], run_round);
    } else {
      const Value step = operand(old, 2), counter = variable(operand(old, 0));
      const Value left = variable(emit_rounds(*this, operand(old, 0), operand(old, 1), step));
      loop([&] {
        bind(old, get(counter));
        set(live_, apply(Op::bit_and, get(live_), apply_integer(Op::ne, get(left), 0)));
        run_round();
        set(counter, apply(Op::add, get(counter), step));
        set(left, apply_integer(Op::sub, get(left), 1));
      });
    }
    live_ = outer;
    return none;
  }

  Uniformity uniformity_;
  std::vector<bool> wide_;
  std::vector<bool> is_flagless_;  ///< Whether a value is computed without anything that `active` could skip.
  std::vector<Value> home_;        ///< The `active_` under which each variable was declared.
  Value active_ = none;            ///< A variable: whether the unit is on this path. `none` where all are.
  Value voted_ = none;             ///< An `active_` that holds in some unit, all through the loop around this place.
  Value live_ = none;              ///< A variable: whether the unit is in the innermost loop. `none` if its jumps stay.
};

}  // namespace

Kernel make_barriers_uniform(const Kernel& kernel) {
  if (!contains(kernel, is_barrier)) return kernel;
  const Kernel prepared = promote_variables(remove_returns(kernel));
  return checked(BarrierLifter(prepared).run(), "make_barriers_uniform");
}

}  // namespace cubelet::passes
