#include "emit/llvm/conversions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

namespace cubelet::cpu {
namespace {

using ir::Op;

class Converter {
 public:
  Converter(Code& code, const Operation& operation, Ref operand)
      : code_(code), operation_(operation), is_signed_(ir::is_signed(operation.from)), a_(operand) {}

  Ref convert() {
    const Elem from = operation_.from, to = operation_.to;
    LLVMTypeRef half = Code::shaped(LLVMHalfTypeInContext(code_.context), a_);
    if (from == Elem::f16 && to == Elem::f32)
      return code_.cast(LLVMFPExt, code_.cast(LLVMBitCast, a_, half), result_type());
    if (from == Elem::f32 && to == Elem::f16)
      return code_.cast(LLVMBitCast, code_.cast(LLVMFPTrunc, a_, half), result_type());
    if (to == Elem::boolean) {
      Ref zero = Code::zero_like(a_);
      return code_.to_mask(ir::is_float(from) ? code_.compare(LLVMRealUNE, a_, zero)
                                              : code_.compare(LLVMIntNE, a_, zero));
    }
    if (from == Elem::boolean) {
      Ref ones = code_.to_integers(a_, ir::bits_of(to));
      // A sum takes in the negation.
      if (ir::is_integer(to)) return code_.binary(LLVMSub, Code::zero_like(ones), ones);
      Ref one = Code::number_like(ones, static_cast<std::int64_t>(ir::from_double(to, 1)));
      return code_.cast(LLVMBitCast, code_.binary(LLVMAnd, ones, one), result_type());
    }
    if (ir::is_float(from))
      return ir::is_float(to) ? LLVMBuildFPCast(code_.builder, a_, result_type(), "") : saturate();
    if (!ir::is_float(to)) return code_.resize(a_, ir::bits_of(to), is_signed_);
    if (code_.target.isa == Isa::neon && ir::size_of(from) == 8 && to == Elem::f32) a_ = fit_for_double(a_);
    return code_.cast(is_signed_ || operation_.natural_operands ? LLVMSIToFP : LLVMUIToFP, a_, result_type());
  }

 private:
  LLVMTypeRef result_type() const { return Code::shaped(code_.scalar_type(operation_.to), a_); }

  /// For NEON, LLVM 19 takes a vector of 64-bit integers to float by way of double, and so rounds twice. This folds the
  /// bits that a double may lose into the lowest that it keeps, so that the first step is exact.
  Ref fit_for_double(Ref whole) {
    const auto with = [&](LLVMOpcode opcode, Ref a, std::int64_t b) {
      return code_.binary(opcode, a, Code::number_like(a, b));
    };
    constexpr std::int64_t exact = std::int64_t{1} << 53, low_bits = 0x7ff;
    Ref sticky = with(LLVMAdd, with(LLVMAnd, whole, low_bits), low_bits);
    Ref odd = with(LLVMAnd, code_.binary(LLVMOr, whole, sticky), ~low_bits);
    Ref is_large = code_.compare(LLVMIntUGT, with(LLVMAdd, whole, is_signed_ ? exact : 0),
                                 Code::number_like(whole, is_signed_ ? 2 * exact : exact));
    return code_.select(is_large, odd, whole);
  }

  /// x86's own conversion to `int`, of each register that the operand fills. It gives the least `int` for a NaN and for
  /// whatever does not fit. Nothing if the operand is too short for any.
  std::vector<Ref> truncate_registers() {
    const bool is_single = operation_.from == Elem::f32;
    if (!is_vector(a_)) {
      return {code_.target_intrinsic(is_single ? "llvm.x86.sse.cvttss2si" : "llvm.x86.sse2.cvttsd2si",
                                     {code_.splat(a_, is_single ? 4 : 2)})};
    }
    const int widest = code_.target.has("avx512f") ? 64 : code_.target.isa == Isa::avx2 ? 32 : 16;
    const int size = ir::size_of(operation_.from), bytes = std::gcd(widest, size * length_of(a_));
    const int length = bytes / size;
    std::vector<Ref> parts;
    for (int first = 0; first < length_of(a_) && length >= 4; first += length) {
      Ref part = code_.slice(a_, first, length);
      const char kind = is_single ? 's' : 'd';
      parts.push_back(bytes == 16   ? code_.target_intrinsic("llvm.x86.sse2.cvttps2dq", {part})
                      : bytes == 32 ? code_.target_intrinsic(fmt::format("llvm.x86.avx.cvtt.p{}2dq.256", kind), {part})
                                    : code_.target_intrinsic(fmt::format("llvm.x86.avx512.mask.cvttp{}2dq.512", kind),
                                                             {part, code_.constant_vector(Elem::i32, length, 0),
                                                              code_.integer(length, -1), code_.integer(32, 4)}));
    }
    return parts;
  }

  Ref saturate() {
    const bool to_signed = ir::is_signed(operation_.to);
    if (code_.target.isa == Isa::neon) {
      return code_.intrinsic(to_signed ? "llvm.fptosi.sat" : "llvm.fptoui.sat", {a_}, {result_type(), LLVMTypeOf(a_)});
    }
    const passes::FloatRange range = operation_.floats.first;
    const bool may_be_high = range.high >= 0x1p31;
    if (ir::size_of(operation_.to) != 4 || (!may_be_high && (!to_signed || range.low >= -0x1p31)))
      return clamp_and_truncate();
    const std::vector<Ref> parts = truncate_registers();
    if (parts.empty()) return clamp_and_truncate();
    Ref whole = is_vector(a_) ? code_.slice(code_.concatenate(parts), 0, length_of(a_)) : parts[0];
    if (!may_be_high && !range.may_be_nan) return whole;

    // Nearly all numbers fit, and one test for that is quicker than clamps.
    Ref least = parts[0];
    for (Ref part : parts | std::views::drop(1)) least = code_.intrinsic("llvm.smin", {least, part});
    Ref is_odd = code_.to_mask(code_.compare(LLVMIntEQ, least, Code::number_like(least, INT32_MIN)));
    const bool may_be_low = !to_signed && range.low <= -1;
    Ref result = code_.variable(may_be_low ? code_.intrinsic("llvm.smax", {whole, Code::zero_like(whole)}) : whole);
    code_.if_else(
        code_.likely(code_.invert(is_vector(a_) ? code_.any(is_odd) : is_odd)), [] {},
        [&] { code_.set(result, clamp_and_truncate()); });
    return code_.get(result);
  }

  /// LLVM's own saturating conversions are scalar on x86.
  Ref clamp_and_truncate() {
    const Elem to = operation_.to;
    const bool to_signed = ir::is_signed(to);
    const double limit = std::ldexp(1.0, ir::bits_of(to) - (to_signed ? 1 : 0));
    const passes::FloatRange range = operation_.floats.first;
    const double least = to_signed ? -limit : 0;
    Ref low = Code::real_like(a_, least), value = a_;
    if (to_signed && range.may_be_nan)
      value = code_.select(code_.compare(LLVMRealORD, a_, a_), a_, Code::zero_like(a_));
    const bool may_be_low = range.low < least && range.low <= least - 1, may_be_high = range.high >= limit;
    if (may_be_low || (!to_signed && range.may_be_nan))
      value = code_.select(code_.compare(LLVMRealOGT, value, low), value, low);
    const bool holds_largest = ir::size_of(to) < ir::size_of(operation_.from);
    if (holds_largest && may_be_high) {
      Ref high = Code::real_like(a_, limit - 1);
      value = code_.select(code_.compare(LLVMRealOLT, value, high), value, high);
    }
    const int bits = std::max(ir::bits_of(to), 32);
    const bool fits_signed = to_signed || ir::bits_of(to) < bits || range.high < limit / 2;
    Ref whole = code_.frozen(
        code_.cast(fits_signed ? LLVMFPToSI : LLVMFPToUI, value, Code::shaped(code_.integer_type(bits), a_)));
    whole = code_.resize(whole, ir::bits_of(to), true);
    if (holds_largest || !may_be_high) return whole;
    Ref largest = Code::number_like(whole, static_cast<std::int64_t>(ir::identity(Op::min, to)));
    return code_.select(code_.compare(LLVMRealOLT, value, Code::real_like(a_, limit)), whole, largest);
  }

  Code& code_;
  const Operation& operation_;
  bool is_signed_;
  Ref a_;
};

}  // namespace

Ref emit_conversion(Code& code, const Operation& operation, Ref operand) {
  return Converter(code, operation, operand).convert();
}

}  // namespace cubelet::cpu
