#include "emit/llvm/permutes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace cubelet::cpu {
namespace {

constexpr int words_of_avx2 = 8;

/// One instruction. It picks from one register, or with AVX-512 from two.
Ref permute(Code& code, Ref table, Ref picks) {
  const int bits = code.component_bits(table), length = length_of(picks);
  if (bits * length == 256) return code.target_intrinsic("llvm.x86.avx2.permd", {table, picks});
  if (length_of(table) == length) {
    const char* const kind = bits == 8 ? "qi" : bits == 16 ? "hi" : bits == 32 ? "si" : "di";
    return code.target_intrinsic(fmt::format("llvm.x86.avx512.permvar.{}.512", kind), {table, picks});
  }
  const char* const kind = bits == 8 ? "qi" : bits == 16 ? "hi" : bits == 32 ? "d" : "q";
  return code.target_intrinsic(fmt::format("llvm.x86.avx512.vpermi2var.{}.512", kind),
                               {code.slice(table, 0, length), picks, code.slice(table, length, length)});
}

/// A register of picks. The highest bit that counts chooses between the halves of a long table.
Ref pick_register(Code& code, Ref table, Ref picks) {
  const int bits = code.component_bits(table), half = length_of(table) / 2;
  const bool is_wide = bits * length_of(picks) == 512;
  if (half < length_of(picks) || (is_wide && half == length_of(picks))) return permute(code, table, picks);
  Ref lower = pick_register(code, code.slice(table, 0, half), picks);
  Ref upper = pick_register(code, code.slice(table, half, half), picks);
  if (!is_wide) return code.select(code.binary(LLVMShl, picks, Code::number_like(picks, 28)), upper, lower);
  Ref bit = code.binary(LLVMAnd, picks, Code::number_like(picks, half));
  return code.select(code.compare(LLVMIntNE, bit, Code::zero_like(bit)), upper, lower);
}

}  // namespace

bool has_wide_permutes(const Target& target, int scalar_bytes) {
  return target.has(scalar_bytes == 1 ? "avx512vbmi" : scalar_bytes == 2 ? "avx512bw" : "avx512f");
}

int longest_table(const Target& target, int scalar_bytes, int lanes) {
  constexpr int most_scalars = 256, bytes_for_each_lane = 64;
  if (lanes % words_of_avx2 != 0) return 0;
  if (has_wide_permutes(target, scalar_bytes)) {
    const int in_register = target.register_bytes() / scalar_bytes;
    return std::min(most_scalars, std::min(lanes, in_register) * bytes_for_each_lane / scalar_bytes);
  }
  return scalar_bytes == 4 && (target.isa == Isa::avx2 || target.isa == Isa::avx512) ? 2 * words_of_avx2 : 0;
}

Ref load_table(Code& code, Ref memory, Ref length, int scalar_bytes, int reach, int lanes) {
  const bool is_wide = has_wide_permutes(code.target, scalar_bytes) && (scalar_bytes != 4 || lanes > words_of_avx2);
  const int fewest = is_wide ? code.target.register_bytes() / scalar_bytes : words_of_avx2;
  const int count = std::max(static_cast<int>(std::bit_ceil<unsigned>(reach)), fewest);
  LLVMTypeRef type = LLVMVectorType(code.integer_type(8 * scalar_bytes), count);
  Ref positions = Code::integers(LLVMTypeOf(length), sequence(count, [](int i) { return i; }));
  Ref are_inside = code.compare(LLVMIntSLT, positions, code.splat(length, count));
  return code.intrinsic("llvm.masked.load", {memory, code.integer(32, scalar_bytes), are_inside, LLVMConstNull(type)},
                        {type, code.pointer_type()});
}

Ref pick_from_table(Code& code, Ref table, Ref positions) {
  const int bits = code.component_bits(table), count = length_of(positions);
  const bool is_wide = has_wide_permutes(code.target, bits / 8) && bits * length_of(table) >= 512;
  const int length = is_wide ? 512 / bits : words_of_avx2;
  Ref picks = code.resize(positions, bits, false);
  std::vector<Ref> parts;
  for (int first = 0; first < count; first += length)
    parts.push_back(pick_register(code, table, code.padded(code.slice(picks, first, std::min(length, count)), length)));
  return code.slice(code.concatenate(parts), 0, count);
}

}  // namespace cubelet::cpu
