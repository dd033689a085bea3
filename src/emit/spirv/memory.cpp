#include "emit/spirv/memory.hpp"

#include <algorithm>
#include <cstring>

#include "emit/spirv/arithmetic.hpp"
#include "support/fail.hpp"

namespace cubelet::spirv {
namespace {

using ir::Op;
using ir::Space;
using spv::Capability;
using spv::Decoration;
using spv::StorageClass;
using enum spv::Op;

/// One instruction cannot list a longer table, which becomes rows of this many.
constexpr std::uint32_t table_row = 1 << 15;

std::vector<bool> find_exchanged(const ir::Kernel& kernel) {
  const bool orders = contains(kernel, [](const ir::Inst& inst) {
    return inst.op == Op::fence || inst.op == Op::sync_cube || inst.op == Op::sync_plane;
  });
  std::vector<bool> exchanged(kernel.memories.size());
  for (std::size_t memory = 0; memory < exchanged.size(); ++memory) {
    const Space space = kernel.memories[memory].space;
    exchanged[memory] = space == Space::shared || (space == Space::global && orders && !kernel.is_invariant(memory));
  }
  return exchanged;
}

spv::Op atomic_of(Op op, Elem elem) {
  switch (op) {
    case Op::atomic_exchange:
      return OpAtomicExchange;
    case Op::atomic_add:
      return ir::is_float(elem) ? OpAtomicFAddEXT : OpAtomicIAdd;
    case Op::atomic_min:
      return ir::is_signed(elem) ? OpAtomicSMin : OpAtomicUMin;
    case Op::atomic_max:
      return ir::is_signed(elem) ? OpAtomicSMax : OpAtomicUMax;
    case Op::atomic_and:
      return OpAtomicAnd;
    case Op::atomic_or:
      return OpAtomicOr;
    case Op::atomic_xor:
      return OpAtomicXor;
    default:
      fail_internal("{} updates no memory.", ir::info(op).name);
  }
}

}  // namespace

Memories::Memories(Module& out, const passes::portable::Lowered& lowered, const Features& features, Layout layout)
    : out_(out),
      lowered_(lowered),
      kernel_(lowered.kernel),
      features_(features),
      layout_(layout),
      is_exchanged_(find_exchanged(kernel_)),
      variables_(kernel_.memories.size()) {
  if (features.has(Feature::memory_model)) out.require(Capability::VulkanMemoryModel);
  if (layout.by_address) out.require(Capability::PhysicalStorageBufferAddresses);
}

Id Memories::strided_array(ir::Type element, std::uint32_t count) {
  const Id type = out_.type(element);
  const Id array =
      count == 0 ? out_.new_type(OpTypeRuntimeArray, {type}) : out_.new_type(OpTypeArray, {type, out_.number(count)});
  out_.decorate(array, Decoration::ArrayStride, {word(ir::size_of(element))});
  return array;
}

void Memories::bind(Id variable, std::uint32_t binding) {
  out_.decorate(variable, Decoration::DescriptorSet, {0});
  out_.decorate(variable, Decoration::Binding, {binding});
}

Id Memories::block_type() {
  if (block_type_ != 0) return block_type_;
  Words members, offsets;
  if (layout_.words_offset() > 0) {
    members.push_back(strided_array(Elem::u64, layout_.bindings));
    offsets.push_back(0);
  }
  if (layout_.parameter_words > 0) {
    members.push_back(strided_array(Elem::u32, layout_.parameter_words));
    offsets.push_back(layout_.words_offset());
  }
  block_type_ = out_.new_type(OpTypeStruct, members);
  out_.decorate(block_type_, Decoration::Block);
  for (std::uint32_t i = 0; i < members.size(); ++i) {
    out_.decorate_member(block_type_, i, Decoration::Offset, {offsets[i]});
    if (!layout_.is_pushed()) out_.decorate_member(block_type_, i, Decoration::NonWritable);
  }

  if (layout_.is_pushed()) {
    block_ = out_.global(StorageClass::PushConstant, block_type_);
  } else if (layout_.by_address) {
    const Id pushed = out_.new_type(OpTypeStruct, {out_.type(Elem::u64)});
    out_.decorate(pushed, Decoration::Block);
    out_.decorate_member(pushed, 0, Decoration::Offset, {0});
    block_ = out_.global(StorageClass::PushConstant, pushed);
  } else {
    block_ = out_.global(StorageClass::StorageBuffer, block_type_);
    bind(block_, layout_.bindings);
  }
  out_.name(block_, "parameters");
  return block_type_;
}

Id Memories::block_field(std::uint32_t member, std::uint32_t position, Elem elem) {
  const Id type = block_type();
  const auto field = [&](StorageClass storage, Id block) {
    return out_.value(OpAccessChain, out_.pointer_type(storage, out_.type(elem)),
                      {block, out_.number(member), out_.number(position)});
  };
  if (layout_.is_pushed()) return out_.value(OpLoad, elem, {field(StorageClass::PushConstant, block_)});
  if (!layout_.by_address) return out_.value(OpLoad, elem, {field(StorageClass::StorageBuffer, block_)});
  const Id pushed = out_.value(OpAccessChain, out_.pointer_type(StorageClass::PushConstant, out_.type(Elem::u64)),
                               {block_, out_.number(0)});
  const Id block = out_.value(OpConvertUToPtr, out_.pointer_type(StorageClass::PhysicalStorageBuffer, type),
                              {out_.value(OpLoad, Elem::u64, {pushed})});
  return out_.value(OpLoad, elem,
                    {field(StorageClass::PhysicalStorageBuffer, block), word(spv::MemoryAccessMask::Aligned),
                     word(ir::size_of(elem))});
}

Id Memories::parameter(std::uint32_t position) {
  return block_field(layout_.words_offset() > 0 ? 1 : 0, position, Elem::u32);
}

Id Memories::buffer_type(std::uint32_t memory, ir::Type element) {
  Id& type = buffer_types_[{memory, out_.type(element)}];
  if (type != 0) return type;
  if (ir::size_of(element.elem) == 1) out_.require(Capability::StorageBuffer8BitAccess);
  if (ir::size_of(element.elem) == 2) out_.require(Capability::StorageBuffer16BitAccess);
  type = out_.new_type(OpTypeStruct, {strided_array(element)});
  out_.decorate(type, Decoration::Block);
  out_.decorate_member(type, 0, Decoration::Offset, {0});
  if (kernel_.is_invariant(memory)) out_.decorate_member(type, 0, Decoration::NonWritable);
  if (is_exchanged_[memory] && !features_.has(Feature::memory_model)) {
    out_.decorate_member(type, 0, Decoration::Coherent);
  }
  return type;
}

Id Memories::buffer_pointer(std::uint32_t memory, ir::Type type, Id element, Elem index) {
  const auto binding = word(std::ranges::find(lowered_.bindings, memory) - lowered_.bindings.begin());
  const Id structure = buffer_type(memory, type);
  if (layout_.by_address) {
    Id address = block_field(0, binding, Elem::u64);
    if (ir::size_of(index) == 8) {  // A driver may work out the offset of an access chain in 32 bits.
      const Id offset = out_.value(OpIMul, Elem::u64, {element, out_.constant(Elem::u64, ir::size_of(type))});
      address = out_.value(OpIAdd, Elem::u64, {address, offset});
      element = out_.number(0);
    }
    const Id start =
        out_.value(OpConvertUToPtr, out_.pointer_type(StorageClass::PhysicalStorageBuffer, structure), {address});
    return out_.value(OpAccessChain, out_.pointer_type(StorageClass::PhysicalStorageBuffer, out_.type(type)),
                      {start, out_.number(0), element});
  }
  Id& variable = variables_[memory];
  if (variable == 0) {
    variable = out_.global(StorageClass::StorageBuffer, structure);
    out_.name(variable, kernel_.memories[memory].name);
    bind(variable, binding);
    const auto overlaps = [&](std::uint32_t other) { return other != memory && kernel_.may_overlap(memory, other); };
    out_.decorate(variable,
                  std::ranges::any_of(lowered_.bindings, overlaps) ? Decoration::Aliased : Decoration::Restrict);
  }
  return out_.value(OpAccessChain, out_.pointer_type(StorageClass::StorageBuffer, out_.type(type)),
                    {variable, out_.number(0), emit_conversion(out_, element, index, Elem::u32)});
}

Id Memories::table_variable(const ir::Memory& table) {
  const Id element = out_.type(table.type);
  const auto count = word(std::max<std::int64_t>(table.count, 1)), columns = std::min(count, table_row);
  const Id row_type = out_.type(OpTypeArray, {element, out_.number(columns)});
  const std::size_t size = ir::size_of(table.type.elem);
  Words rows, row, components;
  for (std::size_t offset = 0; rows.size() * columns < count; offset += size) {
    ir::Bits bits = 0;
    if (offset < table.data.size()) std::memcpy(&bits, &table.data[offset], std::min(size, table.data.size() - offset));
    components.push_back(out_.constant(table.type.elem, bits));
    if (components.size() < table.type.width) continue;
    row.push_back(components.size() == 1 ? components[0] : out_.constant(OpConstantComposite, element, components));
    components.clear();
    if (row.size() == columns) rows.push_back(out_.constant(OpConstantComposite, row_type, std::exchange(row, {})));
  }
  if (rows.size() == 1) return out_.global(StorageClass::Private, row_type, rows[0]);
  const Id type = out_.type(OpTypeArray, {row_type, out_.number(word(rows.size()))});
  return out_.global(StorageClass::Private, type, out_.constant(OpConstantComposite, type, rows));
}

Id Memories::array_variable(std::uint32_t memory) {
  Id& variable = variables_[memory];
  if (variable != 0) return variable;
  const ir::Memory& array = kernel_.memories[memory];
  if (array.space == Space::constant) {
    variable = table_variable(array);
  } else {
    const Id count = out_.number(word(std::max<std::int64_t>(array.count, 1)));
    variable = out_.global(array.space == Space::shared ? StorageClass::Workgroup : StorageClass::Private,
                           out_.type(OpTypeArray, {out_.type(array.type), count}));
  }
  out_.name(variable, array.name);
  return variable;
}

Id Memories::pointer(std::uint32_t memory, ir::Type type, Id address, Elem index) {
  const ir::Memory& array = kernel_.memories[memory];
  Id element = address;
  if (type.width > 1) element = out_.value(OpShiftRightLogical, index, {address, out_.number(type.width / 2)});
  if (array.space == Space::global) return buffer_pointer(memory, type, element, index);

  element = emit_conversion(out_, element, index, Elem::u32);
  Words chain = {array_variable(memory), element};
  if (array.space == Space::constant && array.count > table_row) {
    chain[1] = out_.value(OpUDiv, Elem::u32, {element, out_.number(table_row)});
    chain.push_back(out_.value(OpUMod, Elem::u32, {element, out_.number(table_row)}));
  }
  const StorageClass storage = array.space == Space::shared ? StorageClass::Workgroup : StorageClass::Private;
  return out_.value(OpAccessChain, out_.pointer_type(storage, out_.type(type)), chain);
}

Words Memories::access_operands(std::uint32_t memory, std::uint32_t alignment) {
  const bool is_ordered = is_exchanged_[memory] && features_.has(Feature::memory_model);
  const std::uint32_t mask = is_ordered ? word(spv::MemoryAccessMask::NonPrivatePointer) : 0;
  if (!layout_.by_address || kernel_.memories[memory].space != Space::global) return {mask};
  return {mask | word(spv::MemoryAccessMask::Aligned), alignment};
}

/// Under the Vulkan memory model, the scope of the whole device is a further feature, and no kernel needs it.
Id Memories::device_scope() {
  return out_.number(word(features_.has(Feature::memory_model) ? spv::Scope::QueueFamily : spv::Scope::Device));
}

Id Memories::atomic(const ir::Inst& inst, Id pointer, const Words& operands) {
  const Elem elem = kernel_.accessed_type(inst).elem;
  if (elem == Elem::f32) out_.require(Capability::AtomicFloat32AddEXT, "SPV_EXT_shader_atomic_float_add");
  if (elem == Elem::f64) out_.require(Capability::AtomicFloat64AddEXT, "SPV_EXT_shader_atomic_float_add");
  if (elem == Elem::i64 || elem == Elem::u64) out_.require(Capability::Int64Atomics);
  const bool is_shared = kernel_.memories[inst.immediate].space == Space::shared;
  const Id scope = is_shared ? out_.number(word(spv::Scope::Workgroup)) : device_scope(), relaxed = out_.number(0);
  switch (inst.op) {
    case Op::atomic_load:
      return out_.value(OpAtomicLoad, elem, {pointer, scope, relaxed});
    case Op::atomic_store:
      out_.statement(OpAtomicStore, {pointer, scope, relaxed, operands[2]});
      return 0;
    case Op::atomic_compare_exchange:
      return out_.value(OpAtomicCompareExchange, elem, {pointer, scope, relaxed, relaxed, operands[3], operands[2]});
    default:
      return out_.value(atomic_of(inst.op, elem), elem, {pointer, scope, relaxed, operands[2]});
  }
}

/// A zero that the driver must take to differ between units. No address has its top bit set.
Id Memories::varying_zero() {
  out_.require(Capability::GroupNonUniform);
  const Id top = out_.value(OpShiftRightLogical, Elem::u64, {block_field(0, 0, Elem::u64), out_.number(63)});
  Id own = out_.builtin(spv::BuiltIn::SubgroupLocalInvocationId, Elem::u32);
  if (lowered_.interface.workgroup.product() == 1) {  // The driver knows that number to be 0.
    const Id is_first = out_.value(OpGroupNonUniformElect, Elem::boolean, {out_.number(word(spv::Scope::Subgroup))});
    own = out_.value(OpSelect, Elem::u32, {is_first, out_.number(1), out_.number(0)});
  }
  return out_.value(OpBitwiseAnd, Elem::u32, {own, emit_conversion(out_, top, Elem::u64, Elem::u32)});
}

Id Memories::access(const ir::Inst& inst, const Words& operands) {
  const auto memory = word(inst.immediate);
  const ir::Type type = kernel_.accessed_type(inst);
  const Elem index = kernel_.type_of(inst.operands[0]).elem;
  Id address = operands[0];
  const bool is_load = ir::only_reads(inst.op);
  if (is_load && features_.loads_for_nobody && layout_.by_address && kernel_.memories[memory].space == Space::global) {
    address = out_.value(OpIAdd, index, {address, emit_conversion(out_, varying_zero(), Elem::u32, index)});
  }
  const Id place = pointer(memory, type, address, index);
  if (ir::is_atomic(inst.op)) return atomic(inst, place, operands);
  Words all = access_operands(memory, ir::size_of(type));
  if (inst.op == Op::store) all.insert(all.begin(), operands[2]);
  all.insert(all.begin(), place);
  if (inst.op == Op::load) return out_.value(OpLoad, type, all);
  out_.statement(OpStore, all);
  return 0;
}

void Memories::barrier(const ir::Inst& inst) {
  using Semantics = spv::MemorySemanticsMask;
  std::uint32_t semantics = word(Semantics::AcquireRelease) | word(Semantics::WorkgroupMemory);
  if (std::ranges::any_of(lowered_.bindings, [&](std::uint32_t memory) { return bool{is_exchanged_[memory]}; })) {
    semantics |= word(Semantics::UniformMemory);
  }
  if (features_.has(Feature::memory_model)) semantics |= word(Semantics::MakeAvailable) | word(Semantics::MakeVisible);
  const Id scope = out_.number(word(inst.op == Op::sync_plane ? spv::Scope::Subgroup : spv::Scope::Workgroup));
  if (inst.op == Op::fence || (inst.op == Op::sync_plane && features_.widens_barriers)) {
    out_.statement(OpMemoryBarrier, {inst.immediate == 0 ? scope : device_scope(), out_.number(semantics)});
  } else {
    out_.statement(OpControlBarrier, {scope, scope, out_.number(semantics)});
  }
}

}  // namespace cubelet::spirv
