// How WGSL spells each operation, the helpers that this needs, and the names that a user cannot have.
#include <fmt/format.h>

#include "emit/text/cpp/dialect.hpp"
#include "emit/text/wgsl/dialect.hpp"
#include "support/fail.hpp"

namespace cubelet::text {
namespace {

using ir::Op;

/// Followed by a memory's number. A function cannot be given a buffer.
constexpr std::string_view exchange_prefix = "compare_exchange_";

constexpr std::string_view keywords =
    " alias break case const const_assert continue continuing default diagnostic discard else enable false fn for if "
    "let loop override requires return struct switch true var while NULL Self abstract active alignas alignof as asm "
    "asm_fragment async attribute auto await become binding_array cast catch class co_await co_return co_yield "
    "coherent column_major common compile compile_fragment concept const_cast consteval constexpr constinit crate "
    "debugger decltype delete demote demote_to_helper do dynamic_cast enum explicit export extends extern external "
    "fallthrough filter final finally friend from fxgroup get goto groupshared highp impl implements import inline "
    "instanceof interface layout lowp macro macro_rules match mediump meta mod module move mut mutable namespace new "
    "nil noexcept noinline nointerpolation non_coherent noncoherent noperspective null nullptr of operator package "
    "packoffset partition pass patch pixelfragment precise precision premerge priv protected pub public readonly ref "
    "regardless register reinterpret_cast require resource restrict self set shared sizeof smooth snorm static "
    "static_assert static_cast std subroutine super target template this thread_local throw trait try type typedef "
    "typeid typename typeof union unless unorm unsafe unsized use using varying virtual volatile wgsl where with "
    "writeonly yield "
    // wgpu keeps these too.
    "array atomic bitcast bool f16 f32 f64 i32 i64 u32 u64 ptr sampler sampler_comparison "
    "acceleration_structure ray_query RayDesc RayIntersection ";

/// What the helpers call. A name at file scope would hide it from them.
constexpr std::string_view called_by_helpers = " atomicCompareExchangeWeak subgroupBallot ";

std::string_view function_of(Op op) {
  static const std::map<Op, std::string_view> renamed = {{Op::popcount, "countOneBits"},
                                                         {Op::leading_zeros, "countLeadingZeros"},
                                                         {Op::trailing_zeros, "countTrailingZeros"},
                                                         {Op::reverse_bits, "reverseBits"},
                                                         {Op::rint, "round"},
                                                         {Op::rsqrt, "inverseSqrt"}};
  const auto found = renamed.find(op);
  return found == renamed.end() ? ir::info(op).name : found->second;
}

/// "Add" for add, and "And" for bit_and.
std::string capitalised(Op combine) {
  std::string name(ir::info(combine).name);
  if (name.starts_with("bit_")) name.erase(0, 4);
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  return name;
}

}  // namespace

std::string WgslDialect::spell(const ir::Inst& inst, int /*width*/) const {
  if (ir::is_access(inst.op)) return spell_access(inst);
  if (ir::info(inst.op).effect == ir::Effect::plane) return spell_plane(inst);
  switch (inst.op) {
    case Op::scalar:
      return "info." + fields_.at(inst.immediate);
    case Op::unit_pos:
    case Op::cube_pos:
    case Op::cube_count:
      return spell_position(inst);
    case Op::sync_cube:
      return barriers_order_buffers_ ? "storageBarrier(); workgroupBarrier()" : "workgroupBarrier()";
    case Op::select:
      return "select($2, $1, $0)";
    case Op::convert:
      return spell_conversion(kernel_.type_of(inst.operands[0]).elem, inst.type.elem);
    case Op::bitcast:
      return fmt::format("bitcast<{}>($0)", type(inst.type));
    default:
      return spell_arithmetic(inst);
  }
}

std::string WgslDialect::as_word(const ir::Inst& inst, int position) const {
  const ir::Value operand = inst.operands[position];
  // wgpu cannot convert a constant of 64 bits.
  if (const std::optional<ir::Bits> known = kernel_.constant(operand)) return literal(Elem::u32, *known & UINT32_MAX);
  return fmt::format(fmt::runtime(kernel_.type_of(operand) == Elem::u32 ? "${}" : "u32(${})"), position);
}

std::string WgslDialect::spell_position(const ir::Inst& inst) const {
  return fmt::format("{}({}.{})", type(inst.type), ir::info(inst.op).name, "xyz"[inst.immediate]);
}

std::string WgslDialect::spell_access(const ir::Inst& inst) const {
  const ir::Memory& memory = kernel_.memories[inst.immediate];
  const Elem address = kernel_.type_of(inst.operands[0]).elem;
  const std::string word = as_word(inst, 0);
  const std::string index = memory.type.width > 1      ? fmt::format("{} / {}u", word, memory.type.width)
                            : ir::size_of(address) > 4 ? word
                                                       : "$0";
  const std::string element = "$m[" + index + ']';
  if (inst.op == Op::atomic_compare_exchange) {
    return fmt::format("{}{}({}, $2, $3)", exchange_prefix, inst.immediate, word);
  }
  if (ir::only_reads(inst.op)) {
    if (inst.immediate == lowered_.uniform_slot) return fmt::format("workgroupUniformLoad(&{})", element);
    if (lowered_.is_atomic[inst.immediate]) return fmt::format("atomicLoad(&{})", element);
    const bool is_bits = memory.space == ir::Space::constant && !ir::is_unsigned(inst.type.elem);
    return is_bits ? fmt::format("bitcast<{}>({})", type(inst.type), element) : element;
  }
  if (!lowered_.is_atomic[inst.immediate]) return element + " = $2";
  const std::string name = inst.type.is_void()              ? "Store"
                           : inst.op == Op::atomic_exchange ? "Exchange"
                                                            : capitalised(ir::combiner_of(inst.op));
  return fmt::format("atomic{}(&{}, $2)", name, element);
}

std::string WgslDialect::spell_plane(const ir::Inst& inst) const {
  switch (inst.op) {
    case Op::plane_shuffle:
      return fmt::format("subgroupShuffle($0, {}{})", shares_subgroups_ ? "first_lane | " : "", as_word(inst, 1));
    case Op::plane_shuffle_xor:
      return fmt::format("subgroupShuffleXor($0, {})", as_word(inst, 1));
    case Op::plane_ballot:
      return shares_subgroups_ ? "plane_ballot($0)" : fmt::format("subgroupBallot($0)[{}]", inst.immediate);
    default:
      return fmt::format("subgroup{}{}($0)",
                         inst.op == Op::plane_reduce      ? ""
                         : inst.op == Op::plane_inclusive ? "Inclusive"
                                                          : "Exclusive",
                         capitalised(static_cast<Op>(inst.immediate)));
  }
}

/// An integer changes its size first, so that it is extended by its own sign.
std::string WgslDialect::spell_conversion(Elem from, Elem to) const {
  if (from == to) return "$0";
  if (!ir::is_integer(from) || !ir::is_integer(to)) return type(to) + "($0)";
  const Elem resized =
      ir::is_signed(from) ? ir::signed_of_size(ir::size_of(to)) : ir::unsigned_of_size(ir::size_of(to));
  const std::string value = resized == from ? "$0" : type(resized) + "($0)";
  return resized == to ? value : fmt::format("{}({})", type(to), value);
}

std::string WgslDialect::spell_arithmetic(const ir::Inst& inst) const {
  if (ir::info(inst.op).fold == nullptr) fail_internal("WGSL has no spelling for {}.", ir::info(inst.op).name);
  const bool is_flag = inst.type.elem == Elem::boolean;
  if (inst.op == Op::bit_not) return is_flag ? "!$0" : "~$0";
  if (inst.op == Op::bit_xor && is_flag) return "$0 != $1";
  if (inst.op == Op::neg) return "-$0";
  if (inst.op == Op::shift_left) return fmt::format("$0 << {}", as_word(inst, 1));
  // Without the parentheses, `f(a < b, c >> d)` would be read as a template's arguments.
  if (inst.op == Op::shift_right) return fmt::format("($0 >> {})", as_word(inst, 1));
  const std::string symbolic = infix(inst.op);
  return symbolic.empty() ? fmt::format("{}($*)", function_of(inst.op)) : symbolic;
}

// The helpers' own names end in an underscore, as no user's does.
std::optional<std::string> WgslDialect::definition_of(std::string_view identifier) const {
  if (identifier == "first_lane") return "var<private> first_lane: u32;";
  if (identifier == "plane_ballot") {
    return fmt::format(
        "fn plane_ballot(vote_: bool) -> u32 {{\n"
        "  return (subgroupBallot(vote_)[first_lane / 32u] >> (first_lane % 32u)) & {:#x}u;\n}}",
        ~std::uint32_t{0} >> (32 - kernel_.settings.device.plane_dim));
  }
  if (!identifier.starts_with(exchange_prefix)) return std::nullopt;
  const std::size_t memory = std::stoul(std::string(identifier.substr(exchange_prefix.size())));
  return fmt::format(
      "fn {0}(at_: u32, expected_: {1}, desired_: {1}) -> {1} {{\n"
      "  var found_ = expected_;\n"
      "  loop {{\n"
      "    let attempt_ = atomicCompareExchangeWeak(&{2}[at_], expected_, desired_);\n"
      "    found_ = attempt_.old_value;\n"
      "    if (attempt_.exchanged | (found_ != expected_)) {{ break; }}\n"
      "  }}\n"
      "  return found_;\n}}",
      identifier, type(kernel_.memories[memory].type), memory_names_[memory]);
}

bool WgslDialect::is_reserved(std::string_view name, bool is_global) const {
  const bool is_sized = name.size() > 3 && name.size() <= 7 && name[3] >= '2' && name[3] <= '4';  // vec4f, mat2x3h
  const bool is_type =
      name.starts_with("texture_") || (is_sized && (name.starts_with("vec") || name.starts_with("mat")));
  return is_type || is_listed(keywords, name) || (is_global && is_listed(called_by_helpers, name));
}

}  // namespace cubelet::text
