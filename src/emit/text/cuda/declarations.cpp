// CUDA's types, literals, memories and function heads.
#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "emit/text/cuda/dialect.hpp"
#include "emit/text/cuda/tensor_cores/instructions.hpp"
#include "ir/inline_ptx.hpp"
#include "passes/intrinsic.hpp"

namespace cubelet::text {
namespace {

using ir::Op;
using ir::Space;

std::string field_name(const ir::Kernel& kernel, const ir::Inst& inst) {
  if (inst.op == Op::scalar) {
    const std::string& name = kernel.scalars[inst.immediate].name;
    return name.empty() ? "scalar" : name;
  }
  if (inst.op == Op::length) return kernel.memories[inst.immediate].name + "_size";
  return fmt::format("{}_{}{}", kernel.memories[inst.immediate / 8].name, ir::info(inst.op).name, inst.immediate % 8);
}

std::string float_literal(Elem elem, ir::Bits bits) {
  const double value = ir::to_double(elem, bits);
  const bool is_single = elem == Elem::f32;
  if (!std::isfinite(value) || (value != 0 && std::abs(value) < (is_single ? 0x1p-126 : 0x1p-1022))) {
    return is_single ? fmt::format("__uint_as_float({:#x}u)", bits)
                     : fmt::format("__longlong_as_double(i64({:#x}ull))", bits);
  }
  std::string text = is_single ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return is_single ? text + 'f' : text;
}

/// PTX has no registers of 8 bits, and the tracer refuses those types.
char constraint_of(Elem elem) {
  if (elem == Elem::f32 || elem == Elem::f64) return elem == Elem::f32 ? 'f' : 'd';
  return ir::size_of(elem) == 2 ? 'h' : ir::size_of(elem) == 4 ? 'r' : 'l';
}

}  // namespace

CudaDialect::CudaDialect(const ir::Kernel& kernel, const ir::InfoLayout& info, const passes::SharedLayout& shared,
                         CudaOptions options, Names& names)
    : kernel_(kernel),
      info_(info),
      shared_(shared),
      options_(options),
      transfers_(kernel, options.architecture, memory_names_, names),
      used_memories_(memories_used(kernel, ir::Kernel::body)),
      is_atomic_(kernel.memories.size()) {
  for (const ir::Memory& memory : kernel.memories) {
    memory_names_.push_back(names.add(memory.name, "array"));
  }
  walk(kernel, [&](ir::Value value) {
    const ir::Inst& inst = kernel[value];
    const ir::Effect effect = ir::info(inst.op).effect;
    if (effect == ir::Effect::fence || effect == ir::Effect::barrier) units_communicate_ = true;
    if (ir::is_atomic(inst.op)) is_atomic_[inst.immediate] = true;
    if (ir::InfoLayout::reads_info(inst.op) && !fields_.contains(info.offset_of(inst))) {
      fields_.emplace(info.offset_of(inst), Field{inst.type.elem, names.add(field_name(kernel, inst))});
    }
  });
}

std::string CudaDialect::type(ir::Type type) const {
  if (type.is_void()) return "void";
  if (type.width > 1) return ir::name_of(type);
  switch (type.elem) {
    case Elem::f32:
      return "float";
    case Elem::f64:
      return "double";
    case Elem::i32:
      return "int";
    default:
      return ir::name_of(type);
  }
}

std::string CudaDialect::literal(ir::Type part, ir::Bits bits) const {
  if (part.width == 2) return fmt::format("{:#x}u", bits << 16 | bits);
  const std::int64_t number = ir::to_integer(part.elem, bits);
  switch (part.elem) {
    case Elem::boolean:
      return bits != 0 ? "true" : "false";
    case Elem::f16:
    case Elem::bf16:
      return fmt::format("{}({:#x})", type(part), bits);
    case Elem::f32:
    case Elem::f64:
      return float_literal(part.elem, bits);
    case Elem::i32:
      return number == INT32_MIN ? "int(0x80000000u)" : fmt::format("{}", number);
    case Elem::i64:
      return number == INT64_MIN ? "i64(0x8000000000000000ull)" : fmt::format("{}ll", number);
    case Elem::u32:
    case Elem::u64:
      return (bits > 0xffff ? fmt::format("{:#x}", bits) : fmt::format("{}", bits)) +
             (part.elem == Elem::u32 ? "u" : "ull");
    default:
      return fmt::format("{}({})", type(part), number);
  }
}

int CudaDialect::part_width(const ir::Inst& inst) const {
  if (ir::is_access(inst.op)) {
    const ir::Type accessed = kernel_.accessed_type(inst);
    const ir::Memory& memory = kernel_.memories[inst.immediate];
    return memory.space != Space::global || memory.alignment >= alignment_of(accessed) ? accessed.width : 1;
  }
  const bool is_half = inst.type.elem == Elem::f16 || inst.type.elem == Elem::bf16;
  const ir::Rule rule = ir::info(inst.op).rule;
  const bool computes = rule == ir::Rule::unary || rule == ir::Rule::binary || rule == ir::Rule::ternary;
  return is_half && computes && inst.type.width % 2 == 0 ? 2 : 1;
}

std::string CudaDialect::part(ir::Type vector, const std::string& whole, int first, int width) const {
  if (!is_packed(vector)) return fmt::format("{}.at[{}]", whole, first);
  const int bit = first * ir::bits_of(vector.elem);
  const std::string word = fmt::format("{}.words[{}]", whole, bit / 32);
  if (width == 2) return word;
  return fmt::format("{}({}{})", type(vector.scalar()), word, bit % 32 == 0 ? "" : fmt::format(" >> {}", bit % 32));
}

std::string CudaDialect::compose(ir::Type vector, std::span<const std::string> parts) const {
  std::vector<std::string> members(parts.begin(), parts.end());
  if (is_packed(vector) && parts.size() == vector.width) {
    const std::size_t per_word = 4 / ir::size_of(vector.elem);
    members.clear();
    for (std::size_t first = 0; first < parts.size(); first += per_word) {
      members.push_back(fmt::format("pack{}({})", per_word, fmt::join(parts.subspan(first, per_word), ", ")));
    }
  }
  return fmt::format("{}{{{{{}}}}}", type(vector), fmt::join(members, ", "));
}

std::string CudaDialect::guarded(const std::string& guard, const std::string& value, const std::string& zero) const {
  return fmt::format("{} ? {} : {}", parenthesised(guard), value, zero);
}

std::string CudaDialect::declare(ir::Type declared, const std::string& name, bool is_mutable) const {
  return fmt::format("{}{} {}", is_mutable ? "" : "const ", type(declared), name);
}

std::string CudaDialect::unroll_hint(std::uint64_t unroll) const {
  return unroll == 0 || unroll == ir::unroll_fully ? "" : fmt::format("#pragma unroll {}", unroll);
}

std::string CudaDialect::line_marker(const ir::SourceLine& line) const {
  return line.line > 0 ? fmt::format("#line {} {}", line.line, string_literal(line.file)) : "";
}

std::optional<std::string> CudaDialect::own_body(const ir::Function& function,
                                                 std::span<const std::string> parameters) const {
  if (passes::is_intrinsic(function)) return intrinsic_body(function, parameters, memory_names_);
  const std::optional<ir::InlinePtx> ptx = ir::InlinePtx::of(function);
  if (!ptx) return std::nullopt;
  std::vector<std::string> inputs;
  for (const ir::Value value : kernel_.regions[function.body]) {
    if (kernel_[value].op != Op::param) continue;
    inputs.push_back(fmt::format("\"{}\"({})", constraint_of(kernel_[value].type.elem), parameters[inputs.size()]));
  }
  const ir::Type result = kernel_.type_of(function.result);
  return fmt::format("  {} result;\n  asm volatile({} : \"={}\"(result){}{});\n  return result;\n", type(result),
                     string_literal(ptx->text), constraint_of(result.elem), inputs.empty() ? "" : " : ",
                     fmt::join(inputs, ", "));
}

std::string CudaDialect::memory_parameter(std::uint32_t memory) const {
  const ir::Memory& described = kernel_.memories[memory];
  return fmt::format("{}{}* {}{}", described.writable ? "" : "const ", type(described.type.scalar()),
                     is_restricted(memory) ? "__restrict__ " : "", memory_names_[memory]);
}

/// The compiler takes it that not even another unit writes through a restricted pointer, and carries values across a
/// barrier in registers. So what is written is restricted only where units have no way to order their accesses.
bool CudaDialect::is_restricted(std::uint32_t memory) const {
  if (kernel_.memories[memory].space != Space::global || is_atomic_[memory]) return false;
  if (kernel_.is_invariant(memory)) return true;
  for (std::uint32_t other = 0; other < kernel_.memories.size(); ++other) {
    if (other != memory && kernel_.may_overlap(memory, other)) return false;
  }
  return !units_communicate_;
}

std::string CudaDialect::function_head(const ir::Function& function, const std::string& name,
                                       std::span<const std::string> parameters) const {
  std::vector<std::string> declared;
  for (const ir::Value value : kernel_.regions[function.body]) {
    if (kernel_[value].op == Op::param)
      declared.push_back(declare(kernel_[value].type, parameters[declared.size()], true));
  }
  for (const std::uint32_t memory : memories_used(kernel_, function.body)) declared.push_back(memory_parameter(memory));
  const ir::Type result = function.result == ir::none ? ir::Type() : kernel_.type_of(function.result);
  return fmt::format("static __device__ {} {}({})", type(result), name, fmt::join(declared, ", "));
}

std::string CudaDialect::info_struct() const {
  std::string text = "struct alignas(8) Info {\n";
  std::size_t end = 0;
  const auto skip_to = [&](std::size_t offset) {
    if (offset > end) text += fmt::format("  u8 unused{}[{}];\n", end, offset - end);
  };
  for (const auto& [offset, field] : fields_) {
    skip_to(offset);
    text += fmt::format("  {} {};\n", type(field.elem), field.name);
    end = offset + ir::size_of(field.elem);
  }
  skip_to(info_.size());
  return text + "};\n\n";
}

std::string CudaDialect::globals() const {
  std::string text = info_.size() > 0 ? info_struct() : "";
  for (const std::uint32_t memory : used_memories_) {
    const ir::Memory& table = kernel_.memories[memory];
    if (table.space != Space::constant) continue;
    // Not __constant__, where units that read different words take turns.
    text += fmt::format("static __device__ __align__(16) const u32 table{}[] = {{", memory);
    for (std::size_t byte = 0; byte < std::max<std::size_t>(table.data.size(), 1); byte += 4) {
      std::uint32_t word = 0;
      if (!table.data.empty())
        std::memcpy(&word, &table.data[byte], std::min<std::size_t>(4, table.data.size() - byte));
      text += fmt::format("{}{:#010x},", byte % 32 == 0 ? "\n  " : " ", word);
    }
    text += "\n};\n\n";
  }
  if (shared_.bytes > 0)
    text += fmt::format("extern __shared__ __align__({}) u8 shared_memory[];\n\n", transfers_.shared_alignment());
  return text;
}

std::string CudaDialect::kernel_head(const std::string& name) const {
  std::vector<std::string> parameters;
  for (const std::uint32_t memory : kernel_.memories_in(Space::global)) parameters.push_back(memory_parameter(memory));
  for (std::string& descriptor : transfers_.parameters()) parameters.push_back(std::move(descriptor));
  if (info_.size() > 0) parameters.emplace_back("const __grid_constant__ Info info");
  if (options_.in_pieces) parameters.emplace_back("const __grid_constant__ GridPiece piece");
  return fmt::format("extern \"C\" __global__ void {}__launch_bounds__({}) {}({}{})", transfers_.cluster_attribute(),
                     kernel_.settings.cube_dim.product(), name, parameters.empty() ? "" : "\n    ",
                     fmt::join(parameters, ",\n    "));
}

std::vector<std::string> CudaDialect::kernel_prologue() const {
  std::vector<std::string> lines;
  for (const std::uint32_t memory : used_memories_) {
    const ir::Memory& array = kernel_.memories[memory];
    const std::string elem = type(array.type.scalar()), &name = memory_names_[memory];
    if (array.space == Space::shared) {
      lines.push_back(fmt::format("{0}* const {1} = ({0}*)({2} + {3});", elem, name,
                                  shared_.bytes > 0 ? "shared_memory" : "(u8*)0",
                                  shared_.offsets[array.window_on == ir::none ? memory : array.window_on]));
    } else if (array.space == Space::local) {
      lines.push_back(fmt::format("__align__({}) {} {}[{}];", std::max(alignment_of(array.type), 8), elem, name,
                                  std::max<std::int64_t>(array.count, 1) * array.type.width));
    } else if (array.space == Space::constant) {
      lines.push_back(fmt::format("const {0}* const {1} = (const {0}*)table{2};", elem, name, memory));
    }
  }
  return lines;
}

}  // namespace cubelet::text
