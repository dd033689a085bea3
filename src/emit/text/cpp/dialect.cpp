#include "emit/text/cpp/dialect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "passes/intrinsic.hpp"

namespace cubelet::text {
namespace {

using ir::Op;

constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class "
    "compl concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype "
    "default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int "
    "long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch "
    "template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void "
    "volatile wchar_t while xor xor_eq assert errno linux unix offsetof stdin stdout stderr va_arg va_copy va_end "
    "va_start ";

}  // namespace

CppDialect::CppDialect(const ir::Kernel& kernel, Names& names) : kernel_(kernel) {
  for (const ir::Memory& memory : kernel.memories) memory_names_.push_back(names.add(memory.name, "array"));
}

std::string CppDialect::guarded(const std::string& guard, const std::string& value, const std::string& zero) const {
  return fmt::format("{} ? {} : {}", parenthesised(guard), value, zero);
}

std::string CppDialect::declare(ir::Type declared, const std::string& name, bool is_mutable) const {
  return fmt::format("{}{} {}", is_mutable ? "" : "const ", type(declared), name);
}

std::string CppDialect::unroll_hint(std::uint64_t unroll) const {
  return unroll == 0 || unroll == ir::unroll_fully ? "" : fmt::format("#pragma unroll {}", unroll);
}

std::string CppDialect::line_marker(const ir::SourceLine& line) const {
  // The name goes on into the assembly, and NVIDIA's assembler reads no escapes.
  std::string file(line.file);
  std::ranges::replace(file, '\\', '/');
  std::ranges::replace_if(file, [](unsigned char c) { return c == '"' || c < ' ' || c > '~'; }, '_');
  return line.line > 0 ? fmt::format("#line {} {}", line.line, string_literal(file)) : "";
}

std::optional<std::string> CppDialect::own_body(const ir::Function& function,
                                                std::span<const std::string> parameters) const {
  if (!passes::is_intrinsic(function)) return std::nullopt;
  return fmt::format("  {}{};\n", function.result == ir::none ? "" : "return ",
                     passes::intrinsic_text(function, parameters, memory_names_));
}

bool CppDialect::is_reserved(std::string_view name, bool /*is_global*/) const {
  const bool may_be_macro = name.size() > 2 && std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
  return may_be_macro || is_listed(keywords, name);
}

std::string CppDialect::spell_integer(const ir::Inst& inst) const {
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

}  // namespace cubelet::text
