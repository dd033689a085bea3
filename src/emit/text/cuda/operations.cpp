// How CUDA spells each operation. A name such as `div_i32` is a helper of helpers.cpp.
#include <fmt/format.h>

#include "emit/text/cuda/dialect.hpp"
#include "support/fail.hpp"

namespace cubelet::text {
namespace {

using ir::Op;

bool is_half(Elem elem) { return elem == Elem::f16 || elem == Elem::bf16; }

std::string helper(Op op, ir::Type type) { return fmt::format("{}_{}($*)", ir::info(op).name, ir::name_of(type)); }

/// C's operator, where there is one.
std::string_view symbol_of(Op op) {
  static const std::map<Op, std::string_view> symbols = {
      {Op::add, "+"},     {Op::sub, "-"},    {Op::mul, "*"},     {Op::div, "/"},         {Op::rem, "%"},
      {Op::bit_and, "&"}, {Op::bit_or, "|"}, {Op::bit_xor, "^"}, {Op::shift_left, "<<"}, {Op::shift_right, ">>"},
      {Op::eq, "=="},     {Op::ne, "!="},    {Op::lt, "<"},      {Op::le, "<="}};
  const auto found = symbols.find(op);
  return found == symbols.end() ? "" : found->second;
}

std::string infix(Op op) { return fmt::format("$0 {} $1", symbol_of(op)); }

std::string spell_bitcast(Elem from, Elem to, const std::string& type) {
  if (from == to) return "$0";
  if (to == Elem::f32) return "__uint_as_float(u32($0))";
  if (to == Elem::f64) return "__longlong_as_double(i64($0))";
  return type + (from == Elem::f32   ? "(__float_as_uint($0))"
                 : from == Elem::f64 ? "(__double_as_longlong($0))"
                                     : "($0)");
}

}  // namespace

std::string CudaDialect::spell(const ir::Inst& inst, int width) const {
  if (ir::InfoLayout::reads_info(inst.op)) return "info." + fields_.at(info_.offset_of(inst)).name;
  if (CudaTransfers::spells(inst)) return transfers_.spell(inst);
  if (ir::is_access(inst.op)) return spell_access(inst, width);
  if (ir::info(inst.op).effect == ir::Effect::plane) return spell_plane(inst);
  const Elem from = inst.operands.empty() ? inst.type.elem : kernel_.type_of(inst.operands[0]).elem;
  switch (inst.op) {
    case Op::unit_pos:
    case Op::cube_pos:
    case Op::cube_count:
      return spell_position(inst);
    case Op::fence:
      return inst.immediate == 0 ? "__threadfence_block()" : "__threadfence()";
    case Op::sync_plane:
      return "__syncwarp($k)";
    case Op::sync_cube:
      return "__syncthreads()";
    case Op::eq:
    case Op::ne:
    case Op::lt:
    case Op::le:
      return infix(inst.op);
    case Op::in_range:
      return fmt::format("{0}($0) < {0}($1)", type(ir::unsigned_of_size(ir::size_of(from))));
    case Op::select:
      return "$0 ? $1 : $2";
    case Op::convert:
      return spell_conversion(from, inst.type.elem);
    case Op::bitcast:
      return spell_bitcast(from, inst.type.elem, type(inst.type.scalar()));
    default:
      if (ir::info(inst.op).fold == nullptr) fail_internal("CUDA has no spelling for {}.", ir::info(inst.op).name);
      return ir::is_float(from) ? spell_float(inst, width) : spell_integer(inst);
  }
}

std::string CudaDialect::spell_position(const ir::Inst& inst) const {
  if (inst.immediate >= ir::all_axes) fail_internal("a position over all axes was not lowered.");
  const char axis = "xyz"[inst.immediate];
  const std::string index = type(inst.type);
  if (inst.op == Op::unit_pos) return fmt::format("{}(threadIdx.{})", index, axis);
  if (!options_.in_pieces)
    return fmt::format("{}({}.{})", index, inst.op == Op::cube_pos ? "blockIdx" : "gridDim", axis);
  if (inst.op == Op::cube_count) return fmt::format("{}(piece.grid[{}])", index, inst.immediate);
  return fmt::format("{}(piece.first[{}] + blockIdx.{})", index, inst.immediate, axis);
}

std::string CudaDialect::spell_access(const ir::Inst& inst, int width) const {
  const ir::Type accessed = {kernel_.accessed_type(inst).elem, width};
  const Elem elem = accessed.elem;
  const std::string_view constness = kernel_.memories[inst.immediate].writable ? "" : "const ";
  const std::string base =
      kernel_.memories[inst.immediate].type.elem == elem ? "$m" : fmt::format("(({}{}*)$m)", constness, type(elem));
  const std::string element =
      kernel_.memories[inst.immediate].window_on == ir::none ? base + "[$0]" : transfers_.through_window(inst, base);
  const auto through = [&](std::string_view qualifier, ir::Type as) {
    return fmt::format("*({}{}{}*)&{}", constness, qualifier, type(as), element);
  };
  const std::string plain = width == 1 ? element : through("", accessed);

  // CUDA's atomics on 64 bits are unsigned, but for the comparisons.
  const Elem word = ir::unsigned_of_size(ir::size_of(elem));
  const auto on_bits = [&](std::string_view function, bool has_two_values) {
    std::string values = spell_bitcast(elem, word, type(word));
    values.replace(values.find("$0"), 2, "$2");
    if (has_two_values) values += ", " + std::string(values).replace(values.find("$2"), 2, "$3");
    std::string result = spell_bitcast(word, elem, type(elem));
    const std::string pointer = elem == word ? "&" + element : fmt::format("({}*)&{}", type(word), element);
    return result.replace(result.find("$0"), 2, fmt::format("{}({}, {})", function, pointer, values));
  };
  const auto typed = [&](std::string_view function) { return fmt::format("{}(&{}, $2)", function, element); };
  const auto either = [&](std::string_view function) {
    return elem == Elem::i64 ? on_bits(function, false) : typed(function);
  };
  switch (inst.op) {
    case Op::load:
      return plain;
    case Op::store:
      return plain + " = $2";
    case Op::atomic_load:  // PTX's memory model makes a volatile access a relaxed one.
      return fmt::format("{}({})", type(elem), through("volatile ", accessed));
    case Op::atomic_store:
      return through("volatile ", accessed) + " = $2";
    case Op::atomic_exchange:
      return on_bits("atomicExch", false);
    case Op::atomic_compare_exchange:
      return on_bits("atomicCAS", true);
    case Op::atomic_min:
      return typed("atomicMin");
    case Op::atomic_max:
      return typed("atomicMax");
    case Op::atomic_add:
      return either("atomicAdd");
    case Op::atomic_and:
      return either("atomicAnd");
    case Op::atomic_or:
      return either("atomicOr");
    default:
      return either("atomicXor");
  }
}

std::string CudaDialect::spell_float(const ir::Inst& inst, int width) const {
  const Op op = inst.op;
  const Elem elem = kernel_.type_of(inst.operands[0]).elem;
  if (is_half(elem)) return helper(op, {elem, width});
  const bool is_single = elem == Elem::f32;
  const std::string_view name = ir::info(op).name, suffix = is_single ? "f" : "";
  if (is_single && kernel_.settings.fast_math) {
    if (op == Op::div) return "__fdividef($*)";
    if (op == Op::sqrt) return "rough_sqrt($0)";
    for (const Op rough : {Op::exp, Op::exp10, Op::log, Op::log2, Op::log10, Op::sin, Op::cos}) {
      if (op == rough) return fmt::format("__{}f($0)", name);
    }
  }
  // A product with an explicit rounding is never merged into a sum.
  if (op == Op::mul && !kernel_.settings.fuse_multiply_add) return is_single ? "__fmul_rn($*)" : "__dmul_rn($*)";
  if (op == Op::neg) return "-$0";
  if (!symbol_of(op).empty()) return infix(op);
  const bool has_prefix = op == Op::abs || op == Op::min || op == Op::max;
  return fmt::format("{}{}{}($*)", has_prefix ? "f" : "", name, suffix);
}

std::string CudaDialect::spell_integer(const ir::Inst& inst) const {
  const Op op = inst.op;
  const Elem elem = inst.type.elem;
  if (elem == Elem::boolean) {
    return op == Op::bit_not ? "!$0" : op == Op::bit_and ? "$0 && $1" : op == Op::bit_or ? "$0 || $1" : "$0 != $1";
  }
  // C computes narrow integers as int.
  const bool is_narrow = ir::size_of(elem) < 4;
  const auto fitted = [&](const std::string& text) {
    return is_narrow ? fmt::format("{}({})", type(elem), text) : text;
  };
  const std::optional<ir::Bits> right = inst.operands.size() > 1 ? kernel_.constant(inst.operands[1]) : std::nullopt;
  const bool is_small_count = right && *right < static_cast<ir::Bits>(ir::bits_of(elem));
  const bool cannot_overflow = inst.natural || (ir::is_unsigned(elem) && !is_narrow);
  bool is_as_in_c = false;
  switch (op) {
    case Op::bit_not:
      return fitted("~$0");
    case Op::min:
    case Op::max:
      return fitted(fmt::format("{}($*)", ir::info(op).name));
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
      is_as_in_c = true;
      break;
    case Op::add:
    case Op::sub:
    case Op::mul:
      is_as_in_c = cannot_overflow;
      break;
    case Op::div:
    case Op::rem:
      is_as_in_c = right && *right != 0 && (ir::is_unsigned(elem) || *right != ir::all_ones(elem));
      break;
    case Op::shift_left:
      is_as_in_c = is_small_count && ir::is_unsigned(elem);
      break;
    case Op::shift_right:
      is_as_in_c = is_small_count;
      break;
    default:
      break;
  }
  return is_as_in_c ? fitted(infix(op)) : helper(op, elem);
}

std::string CudaDialect::spell_conversion(Elem from, Elem to) const {
  if (from == to) return "$0";
  if (to == Elem::boolean) return "$0 != 0";
  if (is_half(from) || is_half(to) || (ir::is_float(from) && ir::is_integer(to))) {
    return fmt::format("{}_to_{}($0)", ir::name_of(from), ir::name_of(to));
  }
  return type(to) + "($0)";
}

std::string CudaDialect::spell_plane(const ir::Inst& inst) const {
  const Elem elem = inst.type.elem;
  if (inst.op == Op::plane_ballot) return elem == Elem::u32 ? "__ballot_sync($k, $0)" : "u64(__ballot_sync($k, $0))";
  if (inst.op == Op::plane_reduce) {
    std::string_view combine = ir::info(static_cast<Op>(inst.immediate)).name;
    if (!combine.starts_with("bit_")) return fmt::format("__reduce_{}_sync($k, $0)", combine);
    return fmt::format("{}(__reduce_{}_sync($k, u32($0)))", type(elem), combine.substr(4));
  }
  const std::string_view kind = inst.op == Op::plane_shuffle_xor    ? "_xor"
                                : inst.op == Op::plane_shuffle_up   ? "_up"
                                : inst.op == Op::plane_shuffle_down ? "_down"
                                                                    : "";
  if (ir::size_of(elem) >= 4) return fmt::format("__shfl{}_sync($k, $0, $1)", kind);
  return fmt::format("{}(__shfl{}_sync($k, int($0), $1))", type(elem), kind);
}

}  // namespace cubelet::text
