#include "passes/structure.hpp"

#include <algorithm>
#include <cmath>

#include "passes/ranges.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

bool has_leaving_jump(const ir::Kernel& kernel, const ir::Inst& branch) {
  return count_leaving_jumps(kernel, branch.regions[0]) + count_leaving_jumps(kernel, branch.regions[1]) > 0;
}

std::vector<bool> find_carried_variables(const ir::Kernel& kernel) {
  std::vector<bool> is_carried(kernel.insts.size());
  std::vector<int> depths(kernel.insts.size());
  const auto scan = [&](const auto& self, ir::RegionId region, int depth) -> void {
    for (const ir::Value value : kernel.regions[region]) {
      const ir::Inst& inst = kernel[value];
      depths[value] = depth;
      if (inst.op == ir::Op::set && depth > depths[inst.operands[0]]) is_carried[inst.operands[0]] = true;
      const bool repeats = is_real_loop(kernel, value);
      for (int i = 0; i < ir::region_count(inst.op); ++i) self(self, inst.regions[i], depth + (repeats ? 1 : 0));
    }
  };
  for (const ir::Function& function : kernel.functions) scan(scan, function.body, 0);
  scan(scan, ir::Kernel::body, 0);
  return is_carried;
}

std::vector<bool> find_jumps(const ir::Kernel& kernel) {
  return find_holders(kernel, [](const ir::Inst& inst) { return ir::is_jump(inst.op); });
}

bool has_op(const ir::Kernel& kernel, ir::Op op) {
  return contains(kernel, [&](const ir::Inst& inst) { return inst.op == op; });
}

bool has_real_loop(const ir::Kernel& kernel) {
  bool found = false;
  walk(kernel, [&](Value value) { found = found || is_real_loop(kernel, value); });
  return found;
}

bool asks_for_rows(const ir::Kernel& kernel) {
  const Dim3 dim = kernel.settings.cube_dim;
  return dim.y * dim.z > 1 || contains(kernel, [&](const ir::Inst& inst) {
           return !inst.natural &&
                  std::ranges::any_of(inst.operands, [&](Value used) { return is_upper_axis(kernel[used]); });
         });
}

bool needs_planes(const ir::Kernel& kernel) { return needs_planes_in_turn(kernel) || has_op(kernel, Op::cube_reduce); }

bool needs_no_order(const ir::Inst& inst) {
  const auto combine = static_cast<Op>(inst.immediate);
  return inst.op == Op::cube_reduce && (!ir::is_float(inst.type.elem) || combine == Op::min || combine == Op::max);
}

bool needs_planes_in_turn(const ir::Kernel& kernel) {
  return contains(kernel, [](const ir::Inst& inst) {
    return ir::meets_plane(inst.op) || (is_barrier(inst) && inst.op != Op::sync_cube && !needs_no_order(inst));
  });
}

bool uses_space(const ir::Kernel& kernel, ir::Space space) {
  return contains(kernel, [&](const ir::Inst& inst) {
    return ir::is_access(inst.op) && kernel.memories[inst.immediate].space == space;
  });
}

int count_leaving_jumps(const ir::Kernel& kernel, ir::RegionId region) {
  int count = 0;
  for_each_leaving_jump(kernel, region, [&](Value) { ++count; });
  return count;
}

bool only_leaves(const ir::Kernel& kernel, const ir::Inst& branch) {
  const std::vector<Value>& side = kernel.regions[branch.regions[0]];
  return kernel.regions[branch.regions[1]].empty() && !side.empty() && kernel[side.back()].op == Op::break_ &&
         std::all_of(side.begin(), side.end() - 1, [&](Value value) { return kernel[value].op == Op::set; });
}

bool has_continue(const ir::Kernel& kernel, Value loop) {
  bool found = false;
  for_each_leaving_jump(kernel, kernel[loop].regions[0],
                        [&](Value jump) { found = found || kernel[jump].op == Op::continue_; });
  return found;
}

bool runs_once(const ir::Kernel& kernel, Value loop) {
  return kernel[loop].op == Op::loop && kernel.ends_in_jump(kernel[loop].regions[0]) && !has_continue(kernel, loop);
}

bool is_real_loop(const ir::Kernel& kernel, Value value) {
  return ir::is_loop(kernel[value].op) && !runs_once(kernel, value);
}

bool can_unroll(const ir::Kernel& kernel, Value loop) {
  return kernel[loop].op == Op::for_ && count_leaving_jumps(kernel, kernel[loop].regions[0]) == 0;
}

bool touches_memory(const ir::Kernel& kernel, const ir::Inst& inst) {
  const ir::Effect effect = ir::info(inst.op).effect;
  if (inst.op == Op::load) return !kernel.is_invariant(inst.immediate);
  return !ir::is_pure(inst.op) && effect != ir::Effect::variable && effect != ir::Effect::control;
}

bool is_plain_loop(const ir::Kernel& kernel, Value loop) {
  bool is_plain = kernel[loop].op == Op::for_;
  if (!is_plain) return false;
  walk(kernel, kernel[loop].regions[0], [&](Value value) {
    const Op op = kernel[value].op;
    const bool is_simple = ir::is_pure(op) || ir::is_access(op) || ir::info(op).effect == ir::Effect::variable;
    is_plain = is_plain && (is_simple || op == Op::if_);
  });
  return is_plain;
}

std::vector<bool> find_cube_wide(const ir::Kernel& kernel) {
  std::vector<bool> wide = find_holders(kernel, is_barrier);
  const auto mark_jumps = [&](const auto& self, ir::RegionId region) -> bool {
    bool any = false;
    for (const Value value : kernel.regions[region]) {
      bool jumps = ir::is_jump(kernel[value].op);
      if (kernel[value].op == Op::if_) {
        for (const ir::RegionId branch : kernel[value].regions) jumps = self(self, branch) || jumps;
      }
      if (jumps) wide[value] = any = true;
    }
    return any;
  };
  walk(kernel, ir::Kernel::body, [&](Value value) {
    if (ir::is_loop(kernel[value].op) && wide[value]) mark_jumps(mark_jumps, kernel[value].regions[0]);
  });
  return wide;
}

Value emit_identity(ir::Builder& out, const ir::Inst& collective) {
  const auto combine = static_cast<Op>(collective.immediate);
  const ir::Type type = collective.type;
  if (out.kernel.settings.fast_math && ir::is_float(type.elem) && (combine == Op::min || combine == Op::max)) {
    return out.real(type, combine == Op::min ? HUGE_VAL : -HUGE_VAL);
  }
  return out.constant(type, ir::identity(combine, type.elem));
}

bool counts_down(const ir::Kernel& kernel, Value loop) {
  const Elem elem = kernel.type_of(loop).elem;
  return ir::is_signed(elem) && ir::to_integer(elem, kernel.constant(kernel[loop].operands[2]).value_or(0)) < 0;
}

bool counts_by_one(const ir::Kernel& kernel, ir::Value value) {
  const ir::Inst& inst = kernel[value];
  return inst.op == ir::Op::for_ && kernel.constant(inst.operands[2]) == 1 && ir::is_signed(inst.type.elem) &&
         ir::size_of(inst.type) >= 4;
}

std::optional<std::int64_t> known_rounds(const ir::Kernel& kernel, Value loop) {
  Wide bounds[3];
  for (int i = 0; i < 3; ++i) {
    const std::optional<ir::Bits> bits = kernel.constant(kernel[loop].operands[i]);
    if (!bits) return std::nullopt;
    bounds[i] = to_wide(kernel.type_of(loop).elem, *bits);
  }
  const auto [begin, end, step] = bounds;
  const Wide span = step < 0 ? begin - end : end - begin;
  if (step == 0 || span <= 0) return 0;
  return static_cast<std::int64_t>(std::min((span - 1) / (step < 0 ? -step : step) + 1, Wide{1} << 40));
}

Value emit_rounds(ir::Builder& out, Value begin, Value end, Value step) {
  const Elem elem = out.type_of(begin).elem, as_unsigned = ir::unsigned_of_size(ir::size_of(elem));
  const Value zero = out.integer(elem, 0);
  const Value falls = out.apply(Op::lt, step, zero);
  const Value low = out.apply(Op::select, falls, end, begin), high = out.apply(Op::select, falls, begin, end);
  const Value span = out.convert(out.apply(Op::sub, high, low), as_unsigned);
  const Value stride = out.convert(out.apply(Op::abs, step), as_unsigned);
  const Value rounds = out.apply_integer(Op::add, out.apply(Op::div, out.apply_integer(Op::sub, span, 1), stride), 1);
  const Value runs = out.apply(Op::bit_and, out.apply(Op::lt, low, high), out.apply(Op::ne, step, zero));
  return out.apply(Op::select, runs, rounds, out.integer(as_unsigned, 0));
}

}  // namespace cubelet::passes
