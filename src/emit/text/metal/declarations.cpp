// Metal's types, literals, memories and function heads.
#include <fmt/format.h>

#include <algorithm>

#include "emit/text/metal/dialect.hpp"
#include "passes/structure.hpp"
#include "support/fail.hpp"

namespace cubelet::text {
namespace {

using ir::Op;
using ir::Space;

std::string_view scalar_name(Elem elem) {
  constexpr std::pair<Elem, std::string_view> names[] = {
      {Elem::boolean, "bool"}, {Elem::i8, "char"},  {Elem::u8, "uchar"},    {Elem::i16, "short"},
      {Elem::u16, "ushort"},   {Elem::i32, "int"},  {Elem::u32, "uint"},    {Elem::i64, "long"},
      {Elem::u64, "ulong"},    {Elem::f16, "half"}, {Elem::bf16, "bfloat"}, {Elem::f32, "float"}};
  for (const auto& [known, name] : names) {
    if (known == elem) return name;
  }
  fail_internal("Metal has no type for {}.", ir::name_of(elem));
}

}  // namespace

bool overlaps_another(const ir::Kernel& kernel, std::uint32_t memory) {
  if (kernel.memories[memory].space != Space::global) return false;
  return std::ranges::any_of(kernel.memories_in(Space::global), [&](std::uint32_t other) {
    const bool is_written = kernel.memories[memory].writable || kernel.memories[other].writable;
    return other != memory && is_written && kernel.may_overlap(memory, other);
  });
}

MetalDialect::MetalDialect(const passes::portable::Lowered& lowered, std::span<const MetalBinding> bindings,
                           Names& names)
    : CppDialect(lowered.kernel, names),
      lowered_(lowered),
      bindings_(bindings),
      used_memories_(memories_used(kernel_, ir::Kernel::body)),
      parameter_names_(lowered.interface.parameter_words),
      has_fences_(passes::has_op(kernel_, Op::fence)) {
  for (std::uint32_t memory = 0; memory < kernel_.memories.size(); ++memory) {
    overlaps_.push_back(overlaps_another(kernel_, memory));
  }
  walk(kernel_, [&](ir::Value value) {
    const ir::Inst& inst = kernel_[value];
    if (inst.op != Op::scalar || !parameter_names_[inst.immediate].empty()) return;
    parameter_names_[inst.immediate] = names.add(kernel_.scalars[inst.immediate].name, "word");
  });
}

std::string MetalDialect::type(ir::Type type) const {
  if (type.is_void()) return "void";
  return type.width == 1 ? std::string(scalar_name(type.elem))
                         : fmt::format("{}{}", scalar_name(type.elem), type.width);
}

std::string MetalDialect::literal(ir::Type part, ir::Bits bits) const {
  const Elem elem = part.elem;
  if (part.width > 1) return compose(part, std::vector(part.width, literal(elem, bits)));
  if (elem == Elem::boolean) return bits != 0 ? "true" : "false";
  if (ir::is_float(elem)) {
    const std::optional<std::string> digits =
        float_digits(Elem::f32, ir::from_double(Elem::f32, ir::to_double(elem, bits)));
    if (!digits)
      return fmt::format("as_type<{}>({})", type(elem), literal(ir::unsigned_of_size(ir::size_of(elem)), bits));
    return elem == Elem::f32 ? *digits : fmt::format("{}({})", type(elem), *digits);
  }
  const std::int64_t number = ir::to_integer(elem, bits);
  const std::string_view suffix = ir::size_of(elem) == 8 ? "l" : "";
  if (ir::size_of(elem) < 4) return fmt::format("{}({})", type(elem), number);
  if (ir::is_unsigned(elem))
    return fmt::format("{}u{}", bits > 0xffff ? fmt::format("{:#x}", bits) : fmt::to_string(bits), suffix);
  const bool is_least = bits == ir::Bits{1} << (ir::bits_of(elem) - 1);
  return is_least ? fmt::format("{}({:#x}u{})", type(elem), bits, suffix) : fmt::format("{}{}", number, suffix);
}

/// Only buffers and shared memory gain from wide accesses, and shared arrays are aligned to 16 bytes.
int MetalDialect::part_width(const ir::Inst& inst) const {
  const ir::Type accessed = kernel_.accessed_type(inst);
  const Space space = kernel_.memories[inst.immediate].space;
  return (space == Space::global || space == Space::shared) && ir::size_of(accessed) <= 16 ? accessed.width : 1;
}

std::string MetalDialect::part(ir::Type /*vector*/, const std::string& whole, int first, int /*width*/) const {
  return fmt::format("{}.{}", parenthesised(whole), "xyzw"[first]);
}

std::string MetalDialect::compose(ir::Type vector, std::span<const std::string> parts) const {
  return fmt::format("{}({})", type(vector), fmt::join(parts, ", "));
}

std::string MetalDialect::space_of(std::uint32_t memory) const {
  switch (kernel_.memories[memory].space) {
    case Space::shared:
      return "threadgroup";
    case Space::local:
      return "thread";
    case Space::constant:
      return "constant";
    default:
      return fmt::format("{}device{}", kernel_.memories[memory].writable ? "" : "const ",
                         has_fences_ && !kernel_.is_invariant(memory) ? " coherent(device)" : "");
  }
}

/// A memory keeps the type that it was traced with, even if no access has it.
Elem MetalDialect::element_of(std::uint32_t memory) const {
  const Elem elem = kernel_.memories[memory].type.elem;
  return elem == Elem::boolean || elem == Elem::f64 ? ir::unsigned_of_size(ir::size_of(elem)) : ir::erased(elem);
}

std::string MetalDialect::pointer_to(std::uint32_t memory) const {
  return fmt::format("{} {}*", space_of(memory), type(element_of(memory)));
}

bool MetalDialect::is_used(std::uint32_t memory) const { return std::ranges::binary_search(used_memories_, memory); }

std::string MetalDialect::function_head(const ir::Function& function, const std::string& name,
                                        std::span<const std::string> parameters) const {
  std::vector<std::string> declared;
  for (const ir::Value value : kernel_.regions[function.body]) {
    if (kernel_[value].op != Op::param) continue;
    declared.push_back(declare(kernel_[value].type, parameters[declared.size()], true));
  }
  for (const std::uint32_t memory : memories_used(kernel_, function.body)) {
    declared.push_back(fmt::format("{} {}", pointer_to(memory), memory_names_[memory]));
  }
  const ir::Type result = function.result == ir::none ? ir::Type() : kernel_.type_of(function.result);
  return fmt::format("static {} {}({})", type(result), name, fmt::join(declared, ", "));
}

std::string MetalDialect::preamble() const {
  std::string text = fmt::format("// MSL {}. Compile it with fast maths off.\n", has_fences_ ? "3.2" : "3.1");
  text += "#include <metal_stdlib>\nusing namespace metal;\n";
  // Older compilers know only the first, and newer ones document only the second.
  if (!kernel_.settings.fuse_multiply_add) text += "#pragma STDC FP_CONTRACT OFF\n#pragma METAL fp contract(off)\n";
  return text + '\n';
}

std::string MetalDialect::parameter_struct() const {
  std::string text = "struct Parameters {\n";
  for (auto word = parameter_names_.begin(); word != parameter_names_.end();) {
    const auto next = std::find_if_not(word, parameter_names_.end(), std::mem_fn(&std::string::empty));
    if (next == word) {
      text += fmt::format("  uint {};\n", *word++);
    } else {
      text += fmt::format("  uint unused{}[{}];\n", word - parameter_names_.begin(), next - word);
      word = next;
    }
  }
  return text + "};\n\n";
}

std::string MetalDialect::globals() const {
  std::string text = parameter_names_.empty() ? "" : parameter_struct(), addresses;
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    const std::uint32_t memory = lowered_.bindings[i];
    if (bindings_[i] != MetalBinding::slot)
      addresses += fmt::format("  {} {};\n", pointer_to(memory), memory_names_[memory]);
  }
  if (!addresses.empty()) text += "struct Addresses {\n" + addresses + "};\n\n";
  for (const std::uint32_t memory : used_memories_) {
    const ir::Memory& table = kernel_.memories[memory];
    if (table.space != Space::constant) continue;
    text += fmt::format("{}constant uint table{}[] = {};\n\n", ir::size_of(table.type.elem) == 8 ? "alignas(8) " : "",
                        memory, table_words(table));
  }
  return text;
}

std::string MetalDialect::kernel_head(const std::string& name) const {
  std::vector<std::string> parameters;
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    const std::uint32_t memory = lowered_.bindings[i];
    if (bindings_[i] != MetalBinding::slot) continue;
    parameters.push_back(fmt::format("{} {} [[buffer({})]]", pointer_to(memory), memory_names_[memory], i));
  }
  if (parameters.size() < bindings_.size()) {
    parameters.push_back(fmt::format("constant Addresses& addresses [[buffer({})]]", metal_address_slot));
  }
  if (!parameter_names_.empty()) {
    parameters.push_back(fmt::format("constant Parameters& info [[buffer({})]]", metal_parameter_slot));
  }
  if (passes::has_op(kernel_, Op::unit_pos) && lowered_.interface.uses_planes != 0) {
    parameters.emplace_back("uint plane_pos [[simdgroup_index_in_threadgroup]]");
    parameters.emplace_back("uint unit_pos_plane [[thread_index_in_simdgroup]]");
  } else if (passes::has_op(kernel_, Op::unit_pos)) {
    parameters.emplace_back("uint3 unit_pos [[thread_position_in_threadgroup]]");
  }
  if (passes::has_op(kernel_, Op::cube_pos)) parameters.emplace_back("uint3 cube_pos [[threadgroup_position_in_grid]]");
  if (passes::has_op(kernel_, Op::cube_count)) parameters.emplace_back("uint3 cube_count [[threadgroups_per_grid]]");
  // Without the attribute, the compiler may use so many registers that a cube does not fit. With a limit of 32 or
  // less, it has been seen to get barriers wrong.
  return fmt::format("[[kernel, max_total_threads_per_threadgroup({})]] void {}({}{})",
                     std::max<std::int64_t>(lowered_.interface.workgroup.product(), 64), name,
                     parameters.empty() ? "" : "\n    ", fmt::join(parameters, ",\n    "));
}

std::vector<std::string> MetalDialect::kernel_prologue() const {
  std::vector<std::string> lines;
  // Not a parameter, across whose barriers Apple's compiler has been seen to move loads.
  if (const std::int64_t bytes = lowered_.shared.bytes; bytes > 0) {
    lines.push_back(fmt::format("threadgroup uint4 threadgroup_memory[{}];", (bytes + 15) / 16));
  }
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    const std::uint32_t memory = lowered_.bindings[i];
    if (bindings_[i] == MetalBinding::slot || !is_used(memory)) continue;
    lines.push_back(fmt::format("{0} {1} = addresses.{1};", pointer_to(memory), memory_names_[memory]));
  }
  for (const std::uint32_t memory : used_memories_) {
    const ir::Memory& array = kernel_.memories[memory];
    const std::string pointer = pointer_to(memory), &name = memory_names_[memory];
    if (array.space == Space::shared && lowered_.shared.bytes > 0) {
      lines.push_back(
          fmt::format("{0} {1} = ({0})&threadgroup_memory[{2}];", pointer, name, lowered_.shared.offsets[memory] / 16));
    } else if (array.space == Space::shared) {
      lines.push_back(fmt::format("{} {} = nullptr;", pointer, name));
    } else if (array.space == Space::local) {
      lines.push_back(fmt::format("{} {}[{}];", type(element_of(memory)), name,
                                  std::max<std::int64_t>(array.count, 1) * array.type.width));
    } else if (array.space == Space::constant) {
      lines.push_back(fmt::format("{0} {1} = ({0})table{2};", pointer, name, memory));
    }
  }
  return lines;
}

}  // namespace cubelet::text
