// Values, variables, vectors, calls and reports.
#include "emit/llvm/body.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "emit/llvm/abi.hpp"
#include "emit/llvm/arithmetic.hpp"
#include "emit/llvm/blocks.hpp"
#include "emit/llvm/dots.hpp"
#include "passes/old_values.hpp"
#include "support/fail.hpp"

namespace cubelet::cpu {

using ir::Op;
using ir::Value;

namespace {

/// Shifts take such a vector apart and put it together more quickly than shuffles do.
bool fills_word(ir::Type type) { return ir::size_of(type) == 4 && type.width > 1 && type.elem != Elem::boolean; }

}  // namespace

Body::Body(Code& code, Lines& lines, Variant& variant, Frame frame)
    : code_(code),
      lines_(lines),
      variant_(variant),
      kernel_(variant.kernel),
      lanes_(variant.lanes),
      frame_(std::move(frame)),
      mask_(frame_.mask) {
  code_.mask_bits = variant.mask_bits;
}

Ref Body::export_address(Value value) {
  const auto found = variant_.export_offsets.find(value);
  return found == variant_.export_offsets.end() ? nullptr : code_.byte_offset(frame_.scratch, found->second);
}

Ref Body::held(Value value) {
  if (const auto found = values_.find(value); found != values_.end()) return found->second;
  if (variant_.is_put_off[value]) return emit_map(value);
  if (is_remade(kernel_[value])) return values_[value] = emit_source(kernel_[value]);
  return code_.load(held_type(code_, variant_, value), export_address(value));
}

void Body::define(Value value, Ref as_held) {
  values_[value] = as_held;
  if (Ref address = export_address(value)) code_.store(as_held, address);
}

Ref Body::get(Value variable) {
  if (const auto found = values_.find(variable); found != values_.end()) return code_.get(found->second);
  return code_.load(held_type(code_, variant_, variable), export_address(variable));
}

void Body::set(Value variable, Ref as_held) {
  if (const auto found = values_.find(variable); found != values_.end()) return code_.set(found->second, as_held);
  code_.store(as_held, export_address(variable));
}

LLVMTypeRef Body::held_type(const Code& code, const Variant& variant, Value value) {
  const ir::Type type = variant.kernel.type_of(value);
  if (variant.uniformity[value].varying) return code.vector_type(type.elem, variant.lanes * type.width);
  return type.width == 1 ? code.scalar_type(type.elem) : code.vector_type(type.elem, type.width);
}

Ref Body::to_component(Ref scalar, Elem elem) {
  return elem == Elem::boolean && code_.target.isa != Isa::avx512 ? code_.resize(scalar, code_.mask_bits, true)
                                                                  : scalar;
}

Ref Body::from_component(Ref component, Elem elem) {
  return elem == Elem::boolean ? code_.to_bools(component) : component;
}

/// Before the loops that it is older than. LLVM would leave it in those that are short of registers, where it costs
/// more than a spill.
Ref Body::varying(Value value) {
  Ref own = held(value);
  if (spread(value).varying) return own;
  const auto loop = std::ranges::find_if(entries_, [&](const auto& entry) { return value < entry.first; });
  // What another function has made is loaded later.
  if (loop == entries_.end() || variant_.export_offsets.contains(value)) return spread_over_lanes(value, own);
  return code_.at_end_of(loop->second, [&] { return spread_over_lanes(value, own); });
}

Ref Body::spread_over_lanes(Value value, Ref own) {
  const ir::Type type = kernel_.type_of(value);
  if (type.width > 1) return code_.shuffle(own, sequence(lanes_ * type.width, [&](int i) { return i % type.width; }));
  Ref repeated = code_.splat(to_component(own, type.elem), lanes_);
  if (is_uniform(value)) return repeated;
  return code_.binary(LLVMAdd, repeated, Code::integers(LLVMTypeOf(own), spread(value).offsets));
}

Ref Body::held_like(Value value, Value like) { return spread(like).varying ? varying(value) : held(value); }

Ref Body::as_words(Value value) {
  if (is_uniform(value)) return code_.splat(code_.cast(LLVMBitCast, held(value), code_.integer_type(32)), lanes_);
  return code_.cast(LLVMBitCast, varying(value), code_.vector_type(Elem::i32, lanes_));
}

Ref Body::as_held(Value value, Ref lanes) {
  const ir::Type type = kernel_.type_of(value);
  if (spread(value).varying) return lanes;
  return type.width == 1 ? from_component(code_.extract(lanes, 0), type.elem) : code_.slice(lanes, 0, type.width);
}

Ref Body::per_component(Ref mask, int width) {
  return mask == nullptr ? nullptr : code_.shuffle(mask, sequence(lanes_ * width, [&](int i) { return i / width; }));
}

Ref Body::combine(Op op, Elem elem, Ref a, Ref b) {
  KernelSettings exact;
  exact.fuse_multiply_add = false;
  const Ref operands[] = {a, b};
  return emit_operation(code_, exact, {op, elem, elem}, operands);
}

Ref Body::launch_field(LLVMTypeRef type, std::size_t offset) {
  return code_.load(type, code_.byte_offset(frame_.launch, offset));
}

Ref Body::emit_inst(Value value) {
  const ir::Inst& inst = kernel_[value];
  const ir::OpInfo& info = ir::info(inst.op);
  if (info.fold != nullptr) return emit_map(value);
  if (info.effect == ir::Effect::plane) return emit_plane(value);
  if (info.rule == ir::Rule::source) return emit_source(inst);
  if (ir::is_atomic(inst.op)) return emit_atomic(value);
  switch (inst.op) {
    case Op::var:
      return code_.variable(held_like(inst.operands[0], value));
    case Op::get:
      return get(inst.operands[0]);
    case Op::splat:
    case Op::compose:
    case Op::extract:
      return emit_vector(value);
    case Op::packed_dot:
      return as_held(value, emit_packed_dot(code_, inst.immediate, varying(inst.operands[0]),
                                            as_words(inst.operands[1]), as_words(inst.operands[2])));
    case Op::load:
      emit_prefetch(value);
      return emit_load(value);
    case Op::call:
      return emit_call(inst);
    case Op::set:
      emit_set(value);
      break;
    case Op::store:
      emit_prefetch(value);
      emit_store(value);
      break;
    case Op::report:
      emit_report(inst);
      break;
    case Op::fence:  // Within a cube, one thread sees its own order.
      if (inst.immediate == 1) LLVMBuildFence(code_.builder, LLVMAtomicOrderingSequentiallyConsistent, 0, "");
      break;
    case Op::sync_plane:
      break;
    default:
      fail_internal("the CPU emitter has no {}", info.name);
  }
  return nullptr;
}

Ref Body::emit_source(const ir::Inst& inst) {
  const Elem elem = inst.type.elem;
  switch (inst.op) {
    case Op::constant:
      return inst.type.width == 1 ? code_.constant(elem, inst.immediate)
                                  : code_.constant_vector(elem, inst.type.width, inst.immediate);
    case Op::param:
      return frame_.parameters[inst.immediate];
    case Op::lane:
      return code_.constant(elem, 0);
    case Op::cube_pos:
      return frame_.cube_pos[inst.immediate];
    case Op::cube_count:
      return code_.at_entry([&] {
        const std::size_t offset = offsetof(LaunchData, cube_count) + inst.immediate * sizeof(std::int64_t);
        return code_.resize(launch_field(code_.integer_type(64), offset), ir::bits_of(elem), true);
      });
    default:
      if (!ir::InfoLayout::reads_info(inst.op)) fail_internal("the CPU emitter has no {}", ir::info(inst.op).name);
      return code_.at_entry([&] {
        Ref info = launch_field(code_.pointer_type(), offsetof(LaunchData, info));
        LLVMTypeRef type = code_.scalar_type(stored_elem(elem));
        return from_memory(code_.load(type, code_.byte_offset(info, variant_.info.offset_of(inst))), elem);
      });
  }
}

Ref Body::emit_map(Value value) {
  const ir::Inst& inst = kernel_[value];
  // As a unit's position in its plane is in lane 0.
  if (!spread(value).offsets.empty() && spread(value).zero_bits == ir::bits_of(inst.type.elem))
    return code_.constant(inst.type.elem, 0);
  std::vector<Ref> operands;
  for (const Value operand : inst.operands) {
    const bool is_one_condition =
        inst.op == Op::select && operands.empty() && is_uniform(operand) && inst.type.width == 1;
    operands.push_back(is_one_condition ? held(operand) : held_like(operand, value));
  }
  Operation operation{inst.op, kernel_.type_of(inst.operands[0]).elem, inst.type.elem};
  operation.floats = variant_.float_operands[value];
  if (ir::is_integer(operation.from)) {
    // Ranges say nothing of lanes that are off. Lane 0 of an affine value may be one, and any might divide by 0.
    const auto is_natural = [&](Value operand) {
      return variant_.ranges[operand].within(
          {0, passes::Range::of_type(ir::signed_of_size(ir::size_of(operation.from))).high});
    };
    operation.natural_operands = spread(value).offsets.empty() && std::ranges::all_of(inst.operands, is_natural);
    operation.safe_divisor = is_uniform(inst.operands.back()) && variant_.ranges[inst.operands.back()].low > 0;
    operation.safe_count = variant_.ranges[inst.operands.back()].within({0, ir::bits_of(operation.from) - 1});
    const ir::Bits divisor = kernel_.constant(inst.operands.back()).value_or(0);
    const passes::Range dividend = variant_.ranges[inst.operands[0]];
    if (spread(value).varying && ir::size_of(operation.from) == 4 && divisor < Operation::small &&
        std::popcount(divisor) > 1 && dividend.within({0, Operation::small - 1})) {
      operation.small_divisor = static_cast<std::int64_t>(divisor);
      operation.largest_dividend = static_cast<std::int64_t>(dividend.high);
    }
    // Lane 0 is within 2^24 of one that is on.
    const auto is_small = [&](Value number) { return variant_.ranges[number].within({-(1 << 29), 1 << 29}); };
    operation.cannot_wrap = !spread(value).varying && ir::size_of(inst.type.elem) >= 4 && is_small(value) &&
                            std::ranges::all_of(inst.operands, is_small);
  }
  return emit_operation(code_, kernel_.settings, operation, operands);
}

Ref Body::emit_vector(Value value) {
  const ir::Inst& inst = kernel_[value];
  const Elem elem = inst.type.elem;
  const int width = inst.type.width;
  const bool varies = spread(value).varying;
  if (inst.op == Op::extract) {
    const int component = static_cast<int>(inst.immediate), of = kernel_.type_of(inst.operands[0]).width;
    if (!varies) return from_component(code_.extract(held(inst.operands[0]), component), elem);
    if (const auto found = components_.find(inst.operands[0]); found != components_.end())
      return found->second[component];
    if (const ir::Type whole = kernel_.type_of(inst.operands[0]); fills_word(whole)) {
      Ref words = as_words(inst.operands[0]);
      const int bits = ir::bits_of(elem);
      return code_.resize(code_.binary(LLVMLShr, words, Code::number_like(words, component * bits)), bits, false);
    }
    if (sorts_whole_registers(code_.target, kernel_.type_of(inst.operands[0]), lanes_))
      return sort_out(code_, varying(inst.operands[0]), of, component);
    return code_.shuffle(varying(inst.operands[0]), sequence(lanes_, [&](int lane) { return lane * of + component; }));
  }
  std::vector<Ref> parts;
  for (const Value operand : inst.operands)
    parts.push_back(varies ? varying(operand) : code_.splat(to_component(held(operand), elem), 1));
  if (varies && inst.op == Op::compose) components_[value] = parts;
  if (varies && inst.op == Op::compose && fills_word(inst.type)) {
    Ref words = code_.constant_vector(Elem::i32, lanes_, 0);
    for (int k = 0; k < width; ++k) {
      Ref part =
          code_.binary(LLVMShl, code_.resize(parts[k], 32, false), Code::number_like(words, k * ir::bits_of(elem)));
      words = code_.binary(LLVMOr, part, words);
    }
    return code_.cast(LLVMBitCast, words, held_type(code_, variant_, value));
  }
  if (varies && inst.op == Op::compose && sorts_whole_registers(code_.target, inst.type, lanes_))
    return interleave(code_, parts);
  const int lanes = varies ? lanes_ : 1, count = static_cast<int>(parts.size());
  return code_.shuffle(code_.concatenate(parts),
                       sequence(lanes * width, [&](int i) { return i % width % count * lanes + i / width; }));
}

/// What a variable becomes if only the lanes that are on make this `set`. One that may leave it as it was, or that adds
/// to an integer, needs no blend of its own.
Ref Body::blend(Value set) {
  const Value variable = kernel_[set].operands[0], assigned = kernel_[set].operands[1], old = variant_.old_values[set];
  const ir::Inst& inst = kernel_[assigned];
  Ref mask = per_component(mask_, inst.type.width), now = get(variable);
  const auto position = std::ranges::find(inst.operands, old) - inst.operands.begin();
  if (inst.op == Op::select && (position == 1 || position == 2) && variant_.parts.lengths.empty()) {
    Ref condition = varying(inst.operands[0]);
    Ref changes = code_.both(mask, position == 2 ? condition : code_.invert(condition));
    return code_.select(changes, varying(inst.operands[3 - position]), now);
  }
  if (passes::keeps_with_zero(inst, position) && code_.target.isa != Isa::avx512 && variant_.parts.lengths.empty()) {
    const Value term = inst.operands[1 - position];
    if (inst.op == Op::add && kernel_.constant(term) == 1)
      return code_.binary(LLVMSub, now, code_.to_integers(mask, ir::bits_of(inst.type.elem)));
    return combine(inst.op, inst.type.elem, now, code_.zero_unless(mask, varying(term)));
  }
  return code_.select(mask, varying(assigned), now);
}

void Body::emit_set(Value value) {
  const Value variable = kernel_[value].operands[0];
  const bool is_partial = variant_.uniformity.is_partial(value) && mask_ != nullptr;
  set(variable, is_partial ? blend(value) : held_like(kernel_[value].operands[1], variable));
}

Ref Body::emit_call(const ir::Inst& inst) {
  std::vector<Ref> arguments = {frame_.launch, frame_.scratch,
                                mask_ != nullptr ? mask_ : code_.constant_vector(Elem::boolean, lanes_, 1)};
  for (const Value parameter : kernel_.regions[kernel_.functions[inst.immediate].body]) {
    if (kernel_[parameter].op == Op::param)
      arguments.push_back(held_like(inst.operands[kernel_[parameter].immediate], parameter));
  }
  return code_.call(variant_.functions[inst.immediate], std::move(arguments));
}

void Body::emit_report(const ir::Inst& inst) {
  LLVMTypeRef word = code_.integer_type(64), pointer = code_.pointer_type();
  std::vector<Ref> arrays;
  for (const Value operand : inst.operands) {
    const Elem elem = kernel_.type_of(operand).elem;
    Ref bits = code_.cast(LLVMBitCast, to_memory(varying(operand), elem),
                          LLVMVectorType(code_.integer_type(ir::size_of(elem) * 8), lanes_));
    arrays.push_back(code_.spill(code_.resize(bits, 64, false), static_cast<int>(arrays.size())));
  }
  code_.for_each_lane(mask_, lanes_, [&](Ref lane) {
    Ref words = LLVMConstNull(LLVMVectorType(word, arrays.size() + 1));
    for (int i = 0; i < std::ssize(arrays); ++i)
      words = code_.insert(words, i, code_.load(word, code_.offset(arrays[i], word, lane)));
    Ref arguments[] = {launch_field(pointer, offsetof(LaunchData, sink)),
                       code_.integer(32, static_cast<std::int64_t>(inst.immediate)), code_.spill(words, -1)};
    LLVMTypeRef parameters[] = {pointer, code_.integer_type(32), pointer};
    LLVMBuildCall2(code_.builder, LLVMFunctionType(LLVMVoidTypeInContext(code_.context), parameters, 3, 0),
                   launch_field(pointer, offsetof(LaunchData, report)), arguments, 3, "");
  });
}

}  // namespace cubelet::cpu
