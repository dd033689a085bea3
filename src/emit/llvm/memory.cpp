// The IR's loads and stores.
#include <algorithm>
#include <bit>
#include <utility>

#include "emit/llvm/blocks.hpp"
#include "emit/llvm/body.hpp"
#include "passes/addresses.hpp"

namespace cubelet::cpu {

using ir::Op;
using ir::Value;

Ref Body::to_memory(Ref value, Elem elem) {
  return elem == Elem::boolean ? code_.resize(code_.to_bools(value), 8, false) : value;
}

Ref Body::from_memory(Ref value, Elem elem) {
  return elem == Elem::boolean ? code_.to_mask(code_.compare(LLVMIntNE, value, Code::zero_like(value))) : value;
}

/// Whether each lane's vector is apart from the others, and small enough to move as one integer.
bool Body::moves_words(const ir::Inst& inst) const {
  const ir::Type type = kernel_.accessed_type(inst);
  const passes::Spread& addresses = spread(inst.operands[0]);
  const std::int64_t stride = addresses.stride().value_or(0);
  const bool skips_words = inst.op == Op::load && stride > type.width && stride % type.width == 0 && mask_ == nullptr &&
                           kernel_.constant(inst.operands[1]) == 1;
  return (addresses.varying || skips_words) && type.width > 1 && ir::size_of(type) <= 8 &&
         std::has_single_bit<unsigned>(type.width) && type.elem != Elem::boolean;
}

Access Body::describe_words(const ir::Inst& inst) {
  Access access = describe_access(inst, 1);
  for (std::int64_t& offset : access.offsets) offset /= kernel_.accessed_type(inst).width;
  access.position_bytes = std::exchange(access.scalar_bytes, ir::size_of(kernel_.accessed_type(inst)));
  access.scalar = code_.integer_type(8 * access.scalar_bytes);
  return access;
}

/// Whether each lane's vector is a block that is best moved alone: it is apart from the others, or its components are
/// wanted apart.
bool Body::moves_blocks(const ir::Inst& inst, bool are_components_apart) const {
  const ir::Type type = kernel_.accessed_type(inst);
  const passes::Spread& addresses = spread(inst.operands[0]);
  if (ir::size_of(type) != block_bytes || type.width > 4 || lanes_ % type.width != 0) return false;
  if (addresses.stride() == type.width && sorts_whole_registers(code_.target, type, lanes_)) return false;
  return addresses.varying || (are_components_apart && addresses.stride().value_or(0) >= type.width &&
                               mask_ == nullptr && kernel_.constant(inst.operands[1]) == 1);
}

/// Gives the vector as it is held, and keeps its components for those who only want one.
Ref Body::emit_block_load(Value load) {
  const ir::Inst& inst = kernel_[load];
  const int width = inst.type.width;
  const Access access = describe_access(inst, 1);
  if (access.positions != nullptr && access.note_slow_path) access.note_slow_path(SlowPath::unknown_addresses);
  std::vector<Ref> blocks;
  for (Ref place : emit_addresses(code_, access))
    blocks.push_back(code_.load(LLVMVectorType(access.scalar, width), place));
  std::vector<Ref>& components = components_[load] = components_of(code_, blocks);
  for (Ref& component : components) component = code_.zero_unless(access.mask, component);
  return code_.zero_unless(per_component(access.mask, width),
                           code_.slice(code_.concatenate(blocks), 0, width * lanes_));
}

void Body::emit_block_store(const ir::Inst& inst) {
  const Value value = inst.operands[2];
  const int width = kernel_.type_of(value).width;
  const Access access = describe_access(inst, 1);
  const auto store_all = [&] {
    if (access.positions != nullptr && access.note_slow_path) access.note_slow_path(SlowPath::unknown_addresses);
    const std::vector<Ref> places = emit_addresses(code_, access);
    if (const auto found = components_.find(value); found != components_.end())
      return store_blocks(code_, found->second, places);
    Ref values = varying(value);
    for (int lane = 0; lane < lanes_; ++lane) code_.store(code_.slice(values, lane * width, width), places[lane]);
  };
  if (access.mask == nullptr) return store_all();
  const Access whole = describe_access(inst, width);
  Ref values = varying(value);
  code_.if_else(code_.all(access.mask), store_all, [&] { cpu::emit_store(code_, whole, values); });
}

/// Whether only some lanes read at known distances in a buffer, and a mask is slow. There is none for bytes, halves,
/// strides and lanes that share elements, and one that only makes a check is hardly ever needed in the interior.
/// AVX-512 has one for every size. Only on Intel's processors is any as quick as none.
bool Body::lacks_masked_load(const ir::Inst& inst) const {
  const ir::Memory& memory = kernel_.memories[inst.immediate];
  const passes::Spread& addresses = spread(inst.operands[0]);
  const bool is_masked = mask_ != nullptr || kernel_.constant(inst.operands[1]) != 1;
  if (!is_masked || memory.space != ir::Space::global || inst.type != memory.type || inst.type.width != 1 ||
      addresses.offsets.empty())
    return false;
  if (const auto [least, most] = std::ranges::minmax(addresses.offsets); most - least + 1 < lanes_) return true;
  if (const std::int64_t stride = std::abs(addresses.stride().value_or(0)); stride > 1)
    return stride * ir::size_of(inst.type) <= block_bytes || mask_ == nullptr;
  if (code_.target.is_amd()) return true;
  if (code_.target.isa == Isa::avx512) return false;
  const bool only_checks = variant_.is_interior && mask_ == nullptr && passes::is_own_check(kernel_, inst);
  return ir::size_of(inst.type) < 4 || only_checks;
}

/// With AVX-512, LLVM would put the mask of a value's use on its load, from which AMD's processors foresee nothing.
Ref Body::kept_unmasked(Ref loaded, ir::Type type) {
  const bool is_at_risk = code_.target.has("avx512f") && code_.target.is_amd();
  return is_at_risk && Code::suits_opaque(lanes_ * ir::size_of(type)) ? code_.opaque(loaded) : loaded;
}

/// If all the lanes' addresses lie in the array, those that are off can read too.
Ref Body::emit_load_if_inside(const ir::Inst& inst) {
  const Value address = inst.operands[0], guard = inst.operands[1];
  const std::int64_t least = std::ranges::min(spread(address).offsets),
                     most = std::ranges::max(spread(address).offsets);
  Ref length = length_of_buffer(inst.immediate);
  Ref starts = code_.at_entry(
      [&] { return code_.intrinsic("llvm.usub.sat", {length, Code::number_like(length, most - least)}); });
  Ref is_inside =
      code_.compare(LLVMIntULT, code_.binary(LLVMAdd, held(address), Code::number_like(length, least)), starts);
  const bool is_settled = kernel_.constant(guard) == 1 || passes::is_own_check(kernel_, inst);
  Ref result = code_.variable(code_.constant_vector(stored_elem(inst.type.elem), lanes_, 0));
  const auto load_all = [&] {
    const std::vector<std::int64_t>& offsets = spread(address).offsets;
    Access all{.scalar = code_.scalar_type(stored_elem(inst.type.elem)), .scalar_bytes = ir::size_of(inst.type)};
    all.base = address_in_lane_0(inst, least);
    all.offsets = sequence(lanes_, [&](int i) { return offsets[i] - least; });
    Ref values = kept_unmasked(cpu::emit_load(code_, all), inst.type);
    code_.set(result, code_.zero_unless(is_settled ? nullptr : varying(guard), values));
  };
  if (code_.target.isa != Isa::neon) code_.finish_sums();
  code_.if_else(code_.likely(is_inside), load_all,
                [&] { code_.set(result, cpu::emit_load(code_, describe_access(inst, 1))); });
  return code_.get(result);
}

Ref Body::emit_load_of_runs(const ir::Inst& load, const std::vector<Run>& runs) {
  const int width = load.type.width, count = lanes_ * width;
  Ref result = code_.constant_vector(stored_elem(load.type.elem), count, 0);
  for (const Run& run : runs) {
    const std::vector<std::int64_t> scalars = run.scalars(width);
    Ref own = cpu::emit_load(code_, describe_run(load, run));
    own =
        code_.shuffle(own, sequence(count, [&](int i) { return std::min<std::int64_t>(i, std::ssize(scalars) - 1); }));
    std::vector<std::int64_t> sources = sequence(count, [](int i) { return i; });
    for (std::int64_t i = 0; i < std::ssize(scalars); ++i) sources[scalars[i]] = count + i;
    result = code_.shuffle(result, sources, own);
  }
  return from_memory(result, load.type.elem);
}

Ref Body::emit_load(Value load) {
  const ir::Inst& inst = kernel_[load];
  const Elem elem = inst.type.elem;
  components_.erase(load);  // A loop's body may be emitted twice, with and without a mask.
  if (const std::vector<Run> runs = find_runs(kernel_, variant_.uniformity, lanes_, inst.operands[0]); !runs.empty())
    return emit_load_of_runs(inst, runs);
  if (moves_blocks(inst, !variant_.is_used_whole[load])) return emit_block_load(load);
  if (moves_words(inst))
    return code_.cast(LLVMBitCast, cpu::emit_load(code_, describe_words(inst)), held_type(code_, variant_, load));
  if (const int reach = reach_in_table(inst); reach > 0) return emit_table_load(inst, reach);
  if (const std::optional<Value> row = row_of_lookup(inst)) return emit_lookup(inst, *row);
  const Value guard = inst.operands[1];
  if (lacks_masked_load(inst)) return from_memory(emit_load_if_inside(inst), elem);
  if (!is_uniform(inst.operands[0])) {
    const Access access = describe_access(inst, inst.type.width);
    Ref values = cpu::emit_load(code_, access);
    if (access.is_global && access.mask == nullptr && variant_.is_used_under_mask[load] &&
        spread(inst.operands[0]).stride() == inst.type.width)
      values = kept_unmasked(values, inst.type);
    if (access.is_private && kernel_.constant(guard) != 1)
      values = code_.zero_unless(per_component(varying(guard), inst.type.width), values);
    return from_memory(values, elem);
  }

  Ref pointer = address_in_lane_0(inst, 0);
  const int width = inst.type.width;
  LLVMTypeRef scalar = code_.scalar_type(stored_elem(elem)), type = width == 1 ? scalar : LLVMVectorType(scalar, width);
  // In scalar code, a branch that is foreseen costs least.
  if (lanes_ == 1 && is_uniform(guard) && kernel_.constant(guard) != 1) {
    Ref result = code_.variable(LLVMConstNull(type));
    code_.if_else(code_.likely(held(guard)), [&] { code_.set(result, code_.load(type, pointer)); }, [] {});
    return from_memory(code_.get(result), elem);
  }
  if (kernel_.constant(guard) != 1) {
    // The fields of a record that have one guard then share the choice.
    const std::int64_t bytes = passes::split_address(kernel_, inst.operands[0]).second * ir::size_of(elem);
    const std::int64_t field =
        bytes > 0 && bytes <= zero_page_fields && is_uniform(guard) && kernel_[guard].op != Op::in_range ? bytes : 0;
    pointer = code_.select(is_uniform(guard) ? held(guard) : code_.any(guard_mask(inst)),
                           code_.byte_offset(pointer, -field), zero_page(code_));
    pointer = code_.byte_offset(pointer, field);
  }
  Ref value = code_.load(type, pointer);
  if (is_uniform(guard)) return from_memory(value, elem);
  Ref repeated = width == 1 ? code_.splat(value, lanes_)
                            : code_.shuffle(value, sequence(lanes_ * width, [&](int i) { return i % width; }));
  return from_memory(code_.select(per_component(varying(guard), width), repeated, Code::zero_like(repeated)), elem);
}

void Body::emit_store(Value store) {
  const ir::Inst& inst = kernel_[store];
  const Value guard = inst.operands[1], value = inst.operands[2];
  const Elem elem = kernel_.type_of(value).elem;
  if (const std::vector<Run> runs = find_runs(kernel_, variant_.uniformity, lanes_, inst.operands[0]); !runs.empty()) {
    Ref values = to_memory(varying(value), elem);
    for (const Run& run : runs)
      cpu::emit_store(code_, describe_run(inst, run), code_.shuffle(values, run.scalars(kernel_.type_of(value).width)));
    return;
  }
  if (moves_blocks(inst, components_.contains(value))) return emit_block_store(inst);
  if (!is_uniform(inst.operands[0]) || !is_uniform(value)) {
    Ref values = to_memory(varying(value), elem);
    Access access = moves_words(inst) ? describe_words(inst) : describe_access(inst, kernel_.type_of(value).width);
    access.is_mask_regular = !variant_.is_picked_by_data[store] && variant_.patterns[guard] != Likely::data;
    access.may_alternate = access.is_mask_regular && variant_.is_picked_by_parity[store];
    access.may_be_prefix = !entries_.empty() && spread(entries_.back().first).stride() == 1;
    if (access.position_bytes != 0) values = code_.cast(LLVMBitCast, values, LLVMVectorType(access.scalar, lanes_));
    if (const auto found = variant_.streams.find(store); found != variant_.streams.end()) {
      access.bits_against_streaming = bits_against_streaming(inst.immediate, found->second);
      access.stream_alignment = found->second.alignment;
    }
    return cpu::emit_store(code_, access, values);
  }
  const auto store_once = [&] {
    Ref pointer = address_in_lane_0(inst, 0);
    code_.store(to_memory(held(value), elem), pointer);
  };
  if (kernel_.constant(guard) == 1) return store_once();
  code_.if_else(is_uniform(guard) ? held(guard) : code_.any(guard_mask(inst)), store_once, [] {});
}

}  // namespace cubelet::cpu
