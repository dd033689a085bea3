// Atomics. What belongs to one thread needs no lock: shared memory, and its copy of a tally. Lanes with one address are
// combined first.
#include <algorithm>

#include "emit/llvm/body.hpp"

namespace cubelet::cpu {
namespace {

using ir::Op;
using ir::Value;

LLVMAtomicRMWBinOp llvm_operation(Op op, Elem elem) {
  const bool is_float = ir::is_float(elem), is_signed = ir::is_signed(elem);
  switch (op) {
    case Op::atomic_add:
      return is_float ? LLVMAtomicRMWBinOpFAdd : LLVMAtomicRMWBinOpAdd;
    case Op::atomic_min:
      return is_float ? LLVMAtomicRMWBinOpFMin : is_signed ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin;
    case Op::atomic_max:
      return is_float ? LLVMAtomicRMWBinOpFMax : is_signed ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax;
    case Op::atomic_and:
      return LLVMAtomicRMWBinOpAnd;
    case Op::atomic_or:
      return LLVMAtomicRMWBinOpOr;
    case Op::atomic_xor:
      return LLVMAtomicRMWBinOpXor;
    default:
      return LLVMAtomicRMWBinOpXchg;
  }
}

/// A look first then saves the lock, and leaves the line in the other threads' caches.
bool often_changes_nothing(Op op) {
  return op == Op::atomic_min || op == Op::atomic_max || op == Op::atomic_and || op == Op::atomic_or;
}

}  // namespace

Ref Body::emit_scalar_atomic(const ir::Inst& inst, bool is_own, Ref pointer, std::span<const Ref> operands) {
  const Elem elem = kernel_.accessed_type(inst).elem;
  constexpr LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic;
  LLVMTypeRef type = code_.scalar_type(elem), bits = code_.integer_type(ir::bits_of(elem));
  if (inst.op == Op::atomic_load || inst.op == Op::atomic_store) {
    Ref access = inst.op == Op::atomic_load ? code_.load(type, pointer) : code_.store(operands[0], pointer);
    if (!is_own) LLVMSetOrdering(access, relaxed);
    return inst.op == Op::atomic_load ? access : operands[0];
  }
  if (inst.op == Op::atomic_compare_exchange) {
    Ref expected = code_.cast(LLVMBitCast, operands[0], bits), desired = code_.cast(LLVMBitCast, operands[1], bits);
    Ref old = is_own
                  ? code_.load(bits, pointer)
                  : LLVMBuildExtractValue(
                        code_.builder,
                        LLVMBuildAtomicCmpXchg(code_.builder, pointer, expected, desired, relaxed, relaxed, 0), 0, "");
    if (is_own) code_.store(code_.select(code_.compare(LLVMIntEQ, old, expected), desired, old), pointer);
    return code_.cast(LLVMBitCast, old, type);
  }
  if (!is_own && locks_pages(inst.immediate)) {
    emit_under_lock(inst.immediate, pointer, 1, [&] { emit_scalar_atomic(inst, true, pointer, operands); });
    return LLVMConstNull(type);  // No unit looks at a tally.
  }
  const auto update = [&] {
    count_for_tally(inst.immediate, passes::Tally::looks_in_lock);
    return LLVMBuildAtomicRMW(code_.builder, llvm_operation(inst.op, elem), pointer, operands[0], relaxed, 0);
  };
  if (!is_own && !often_changes_nothing(inst.op)) return update();
  Ref old = code_.load(type, pointer);
  Ref result = ir::combines(inst.op) ? combine(ir::combiner_of(inst.op), elem, old, operands[0]) : operands[0];
  if (is_own) {
    code_.store(result, pointer);
    return old;
  }
  LLVMSetOrdering(old, relaxed);
  count_for_tally(inst.immediate, 1);
  Ref seen = code_.variable(old);
  Ref changes = code_.compare(LLVMIntNE, code_.cast(LLVMBitCast, result, bits), code_.cast(LLVMBitCast, old, bits));
  code_.if_else(changes, [&] { code_.set(seen, update()); }, [] {});
  return code_.get(seen);
}

/// One atomic for each run of lanes that add to one element, as those of a sorted list do.
void Body::emit_sums_of_runs(const ir::Inst& inst, Ref mask, const ForLane& pointer_of, const ForLane& term_of) {
  Ref nowhere = LLVMConstNull(code_.pointer_type());
  Ref place = code_.variable(nowhere), sum = code_.variable(code_.constant(inst.type.elem, 0));
  const auto finish_run = [&] {
    const Ref total[] = {code_.get(sum)};
    code_.if_else(
        code_.compare(LLVMIntNE, code_.get(place), nowhere),
        [&] { emit_scalar_atomic(inst, false, code_.get(place), total); }, [] {});
  };
  code_.for_each_lane(mask, lanes_, [&](Ref lane) {
    Ref pointer = pointer_of(lane), term = term_of(lane);
    const auto start_run = [&] {
      finish_run();
      code_.set(place, pointer);
      code_.set(sum, term);
    };
    code_.if_else(
        code_.compare(LLVMIntEQ, pointer, code_.get(place)),
        [&] { code_.set(sum, combine(Op::add, inst.type.elem, code_.get(sum), term)); }, start_run);
  });
  finish_run();
}

Ref Body::emit_atomic(Value value) {
  const ir::Inst& inst = kernel_[value];
  Ref use = use_of_tally(inst.immediate);
  if (use == nullptr) return emit_updates(value, kernel_.memories[inst.immediate].space == ir::Space::shared);
  code_.if_else(
      code_.likely(code_.compare(LLVMIntEQ, use, Code::zero_like(use))), [&] { emit_updates(value, true); },
      [&] { emit_updates(value, false); });
  return nullptr;
}

/// Of neighbouring elements, or fields of them, that no other thread has.
void Body::emit_dense_update(const ir::Inst& inst) {
  const Access access = describe_access(inst, 1);
  Ref old = cpu::emit_load(code_, access);
  cpu::emit_store(code_, access, combine(ir::combiner_of(inst.op), inst.type.elem, old, varying(inst.operands[2])));
}

Ref Body::emit_updates(Value value, bool is_own) {
  const ir::Inst& inst = kernel_[value];
  const Elem elem = kernel_.accessed_type(inst).elem;
  const Value address = inst.operands[0];
  const bool is_used = variant_.is_used[value];
  LLVMTypeRef type = code_.scalar_type(elem);
  Ref mask = guard_mask(inst), zeros = code_.constant_vector(elem, lanes_, 0);

  // The identity of a float minimum or maximum would replace a NaN, and a float's scan would not match its sum.
  const bool is_exact = ir::is_integer(elem) || (inst.op == Op::atomic_add && !is_used);
  if (is_uniform(address) && ir::combines(inst.op) && is_exact) {
    const Op op = ir::combiner_of(inst.op);
    Ref values = varying(inst.operands[2]), old = code_.variable(LLVMConstNull(type));
    const auto update = [&] {
      const Ref total[] = {code_.extract(reduce(op, elem, values, mask), 0)};
      code_.set(old, emit_scalar_atomic(inst, is_own, address_in_lane_0(inst, 0), total));
    };
    code_.if_else(kernel_.constant(inst.operands[1]) == 1 ? code_.integer(1, 1) : code_.any(mask), update, [] {});
    if (!is_used) return nullptr;
    Ref before_lane = scan(op, elem, values, mask, false);
    return as_held(value,
                   code_.select(mask, combine(op, elem, code_.splat(code_.get(old), lanes_), before_lane), zeros));
  }

  if (inst.op == Op::atomic_store && is_uniform(address) && is_uniform(inst.operands[2])) {
    const Ref stored[] = {held(inst.operands[2])};
    code_.if_else(
        code_.any(mask), [&] { emit_scalar_atomic(inst, is_own, address_in_lane_0(inst, 0), stored); }, [] {});
    return nullptr;
  }

  const std::int64_t stride = spread(address).stride().value_or(0);
  const bool is_run = ir::combines(inst.op) && !is_used && passes::is_stride_of_run(stride);
  if (is_run && is_own) {
    emit_dense_update(inst);
    return nullptr;
  }
  if (is_run && locks_pages(inst.immediate)) {
    emit_under_lock(inst.immediate, address_in_lane_0(inst, 0), lanes_ * stride * ir::size_of(elem),
                    [&] { emit_dense_update(inst); });
    return nullptr;
  }

  LLVMTypeRef index = code_.scalar_type(kernel_.type_of(address).elem);
  Ref addresses = code_.spill(varying(address), 0), results = is_used ? code_.spill(zeros, 1) : nullptr;
  std::vector<Ref> arrays;
  for (std::size_t i = 2; i < inst.operands.size(); ++i)
    arrays.push_back(code_.spill(varying(inst.operands[i]), static_cast<int>(i)));
  const auto operand_of = [&](Ref array, Ref lane) { return code_.load(type, code_.offset(array, type, lane)); };
  const auto pointer_of = [&](Ref lane) {
    Ref position = code_.resize(code_.load(index, code_.offset(addresses, index, lane)), 64, true);
    return code_.offset(base_of(inst.immediate), type, position);
  };
  const auto update = [&](Ref lane) {
    std::vector<Ref> operands;
    for (Ref array : arrays) operands.push_back(operand_of(array, lane));
    Ref old = emit_scalar_atomic(inst, is_own, pointer_of(lane), operands);
    if (is_used) code_.store(old, code_.offset(results, type, lane));
  };
  const bool is_shared = kernel_.memories[inst.immediate].space == ir::Space::shared;
  // Without a lock, the loop would take longer than the updates.
  const auto update_all = [&] {
    for (int lane = 0; lane < lanes_; ++lane) update(code_.integer(64, lane));
  };
  // A kernel that is so long would take too long to compile.
  const bool may_unroll = is_own && (is_shared || variant_.parts.lengths.empty());
  if (may_unroll && mask == nullptr) {
    update_all();
  } else if (is_shared && inst.op == Op::atomic_add && ir::is_integer(elem) && !is_used) {
    // If most lanes are on, the others add 0 to what lies before the array, in scratch memory or its margin.
    static_assert(64 * sizeof(std::int64_t) <= scratch_margin, "The widest gang reaches so far back.");
    const auto add_zeros_too = [&] {
      Ref before = Code::integers(index, sequence(lanes_, [](int lane) { return -1 - lane; }));
      code_.spill(code_.select(mask, varying(address), before), 0);
      code_.spill(code_.zero_unless(mask, varying(inst.operands[2])), 2);
      update_all();
    };
    Ref on = code_.resize(code_.intrinsic("llvm.ctpop", {code_.to_bits(mask)}), 32, false);
    code_.if_else(code_.compare(LLVMIntUGT, on, code_.integer(32, lanes_ / 2)), add_zeros_too,
                  [&] { code_.for_each_lane(mask, lanes_, update); });
  } else if (may_unroll && mask_ == nullptr) {
    code_.if_else(code_.all(mask), update_all, [&] { code_.for_each_lane(mask, lanes_, update); });
  } else if (!is_own && inst.op == Op::atomic_add && !is_used) {
    emit_sums_of_runs(inst, mask, pointer_of, [&](Ref lane) { return operand_of(arrays[0], lane); });
  } else {
    code_.for_each_lane(mask, lanes_, update);
  }
  return is_used ? as_held(value, code_.load(LLVMTypeOf(zeros), results)) : nullptr;
}

}  // namespace cubelet::cpu
