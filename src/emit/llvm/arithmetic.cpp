#include "emit/llvm/arithmetic.hpp"

#include <cfloat>
#include <cmath>

#include "emit/llvm/conversions.hpp"
#include "support/fail.hpp"

namespace cubelet::cpu {
namespace {

using ir::Op;

class Arithmetic {
 public:
  Arithmetic(Code& code, const KernelSettings& settings, Operation operation, std::span<const Ref> operands)
      : code_(code),
        settings_(settings),
        operation_(operation),
        is_signed_(ir::is_signed(operation.from)),
        bits_(ir::bits_of(operation.from)),
        a_(operands[0]),
        b_(operands.size() > 1 ? operands[1] : nullptr),
        c_(operands.size() > 2 ? operands[2] : nullptr) {}

  Ref emit() {
    switch (operation_.op) {
      case Op::select:
        return code_.select(a_, b_, c_);
      case Op::convert:
        return emit_conversion(code_, operation_, a_);
      case Op::bitcast:
        return code_.cast(LLVMBitCast, a_, result_type());
      default:
        return ir::is_float(operation_.from) ? real() : integer();
    }
  }

 private:
  LLVMTypeRef result_type() const { return Code::shaped(code_.scalar_type(operation_.to), a_); }
  Ref number(std::int64_t value) const { return Code::number_like(a_, value); }
  template <class Predicate>
  Ref compare(Predicate predicate) {
    return code_.to_mask(code_.compare(predicate, a_, b_));
  }

  [[noreturn]] void refuse() const {
    fail_internal("the CPU emitter has no {} for {}", ir::info(operation_.op).name, ir::name_of(operation_.from));
  }

  /// Nothing is ever reassociated here: the expansions of maths functions depend on their order.
  Ref with_flags(Ref value) const {
    if (LLVMIsAInstruction(value) == nullptr) return value;
    LLVMFastMathFlags flags = settings_.fuse_multiply_add ? LLVMFastMathAllowContract : LLVMFastMathNone;
    const bool chooses = operation_.op == Op::min || operation_.op == Op::max;
    if (settings_.fast_math && chooses) flags |= LLVMFastMathNoNaNs | LLVMFastMathNoSignedZeros;
    LLVMSetFastMathFlags(value, flags);
    return value;
  }

  /// x86 has one instruction for a minimum or a maximum of which one operand is no NaN, and three for any other.
  Ref choose(std::string_view intrinsic, LLVMRealPredicate wins) {
    const bool is_x86 = code_.target.isa != Isa::neon;
    if (is_x86 && !operation_.floats.first.may_be_nan) return code_.select(code_.compare(wins, b_, a_), b_, a_);
    if (is_x86 && !operation_.floats.second_may_be_nan) return code_.select(code_.compare(wins, a_, b_), a_, b_);
    return with_flags(code_.intrinsic(intrinsic, {a_, b_}));
  }

  bool has_fine_estimates() const { return code_.target.has("avx512f"); }

  /// With the same instruction for any number of floats, so that all units get the same result.
  Ref estimate_inverse_root(Ref floats) {
    Ref all = is_vector(floats) ? floats : code_.splat(floats, 8);
    const int count = length_of(all), length = has_fine_estimates() && count > 8 ? 16 : 8;
    std::vector<Ref> parts;
    for (int first = 0; first < count; first += length) {
      Ref part = code_.shuffle(all, sequence(length, [&](int i) { return std::min(first + i, count - 1); }));
      parts.push_back(has_fine_estimates()
                          ? code_.target_intrinsic(fmt::format("llvm.x86.avx512.rsqrt14.ps.{}", 32 * length),
                                                   {part, Code::zero_like(part), code_.integer(length, -1)})
                          : code_.target_intrinsic("llvm.x86.avx.rsqrt.ps.256", {part}));
    }
    return is_vector(floats) ? code_.slice(code_.concatenate(parts), 0, count) : code_.extract(parts[0], 0);
  }

  /// The processor's estimate y has 11 bits. With e = 1 - x y^2, the root is y (1 + e / 2 + 3 e^2 / 8). For a 0, an
  /// infinity, a subnormal or a NaN, y e is a NaN or minus infinity. AVX-512's has 14 bits, which leave no need for the
  /// last term, and is right for a subnormal.
  Ref inverse_root() {
    const auto number = [&](double value) { return Code::real_like(a_, value); };
    const auto fused = [&](Ref a, Ref b, Ref c) { return code_.intrinsic("llvm.fma", {a, b, c}); };
    Ref y = estimate_inverse_root(a_), largest = number(FLT_MAX);
    // A large x is no 0 or subnormal, and a NaN stays one. The estimate of an infinity stays 0 if e uses a finite x.
    const bool is_large = operation_.floats.first.low >= FLT_MIN;
    Ref x = is_large ? code_.select(code_.compare(LLVMRealOLT, a_, largest), a_, largest) : a_;
    Ref e = fused(LLVMBuildFNeg(code_.builder, code_.binary(LLVMFMul, x, y), ""), y, number(1));
    Ref step = code_.binary(LLVMFMul, y, e);
    Ref refined = fused(step, has_fine_estimates() ? number(0.5) : fused(e, number(0.375), number(0.5)), y);
    if (is_large) return refined;
    Ref is_normal = code_.to_mask(code_.compare(LLVMRealOGT, step, number(-HUGE_VAL)));
    if (has_fine_estimates()) return code_.select(is_normal, refined, y);
    Ref result = code_.variable(refined);
    const auto mend = [&] {
      Ref exact = code_.binary(LLVMFDiv, number(1), code_.intrinsic("llvm.sqrt", {a_}));
      code_.set(result, code_.select(is_normal, refined, exact));
    };
    code_.if_else(code_.likely(is_vector(a_) ? code_.all(is_normal) : is_normal), [] {}, mend);
    return code_.get(result);
  }

  Ref real() {
    if (ir::size_of(operation_.from) < 4) refuse();
    switch (operation_.op) {
      case Op::add:
        return with_flags(code_.binary(LLVMFAdd, a_, b_));
      case Op::sub:
        return with_flags(code_.binary(LLVMFSub, a_, b_));
      case Op::mul:
        return with_flags(code_.binary(LLVMFMul, a_, b_));
      case Op::div:
        return code_.binary(LLVMFDiv, a_, b_);
      case Op::neg:
        return LLVMBuildFNeg(code_.builder, a_, "");
      case Op::abs:
        return code_.intrinsic("llvm.fabs", {a_});
      case Op::min:
        return choose("llvm.minnum", LLVMRealOLT);
      case Op::max:
        return choose("llvm.maxnum", LLVMRealOGT);
      case Op::fma:
        return code_.intrinsic("llvm.fma", {a_, b_, c_});
      case Op::rsqrt:
        return inverse_root();
      case Op::sqrt:
      case Op::floor:
      case Op::ceil:
      case Op::trunc:
      case Op::rint:
        return code_.intrinsic(fmt::format("llvm.{}", ir::info(operation_.op).name), {a_});
      case Op::copysign:
        return code_.intrinsic("llvm.copysign", {a_, b_});
      case Op::eq:
        return compare(LLVMRealOEQ);
      case Op::ne:
        return compare(LLVMRealUNE);
      case Op::lt:
        return compare(LLVMRealOLT);
      case Op::le:
        return compare(LLVMRealOLE);
      default:
        refuse();
    }
  }

  Ref integer() {
    switch (operation_.op) {
      case Op::add:
        return operation_.cannot_wrap ? LLVMBuildNSWAdd(code_.builder, a_, b_, "") : code_.binary(LLVMAdd, a_, b_);
      case Op::sub:
        return code_.binary(LLVMSub, a_, b_);
      case Op::mul:
        return operation_.cannot_wrap ? LLVMBuildNSWMul(code_.builder, a_, b_, "") : code_.binary(LLVMMul, a_, b_);
      case Op::div:
      case Op::rem:
        return divide(operation_.op == Op::div);
      case Op::neg:
        return code_.binary(LLVMSub, number(0), a_);
      case Op::abs:
        return is_signed_ ? code_.intrinsic("llvm.abs", {a_, code_.integer(1, 0)}) : a_;
      case Op::min:
        return code_.intrinsic(is_signed_ ? "llvm.smin" : "llvm.umin", {a_, b_});
      case Op::max:
        return code_.intrinsic(is_signed_ ? "llvm.smax" : "llvm.umax", {a_, b_});
      case Op::mul_high:
        return multiply_high();
      case Op::bit_and:
        return code_.binary(LLVMAnd, a_, b_);
      case Op::bit_or:
        return code_.binary(LLVMOr, a_, b_);
      case Op::bit_xor:
        return code_.binary(LLVMXor, a_, b_);
      case Op::bit_not:
        return code_.invert(a_);
      case Op::shift_left:
        return shift(LLVMShl);
      case Op::shift_right:
        return shift(is_signed_ ? LLVMAShr : LLVMLShr);
      case Op::popcount:
        return code_.intrinsic("llvm.ctpop", {a_});
      case Op::leading_zeros:
        return counts_by_floats() ? leading_zeros() : code_.intrinsic("llvm.ctlz", {a_, code_.integer(1, 0)});
      case Op::trailing_zeros:
        return counts_by_floats() ? trailing_zeros() : code_.intrinsic("llvm.cttz", {a_, code_.integer(1, 0)});
      case Op::reverse_bits:
        return code_.intrinsic("llvm.bitreverse", {a_});
      case Op::eq:
        return compare(LLVMIntEQ);
      case Op::ne:
        return compare(LLVMIntNE);
      case Op::lt:
        return compare(is_signed_ ? LLVMIntSLT : LLVMIntULT);
      case Op::le:
        return compare(is_signed_ ? LLVMIntSLE : LLVMIntULE);
      case Op::in_range:  // Before AVX-512, x86 compares vectors only as signed.
        return compare(operation_.natural_operands ? LLVMIntSLT : LLVMIntULT);
      default:
        refuse();
    }
  }

  Ref shift(LLVMOpcode opcode) {
    if (operation_.safe_count && LLVMIsConstant(b_) == 0) return code_.frozen(code_.binary(opcode, a_, b_));
    return code_.binary(opcode, a_, code_.binary(LLVMAnd, b_, number(bits_ - 1)));
  }

  /// Before AVX-512, x86 counts the bits of a vector by tables, in three times as many instructions.
  bool counts_by_floats() const {
    return is_vector(a_) && bits_ == 32 && (code_.target.isa == Isa::avx2 || code_.target.isa == Isa::sse4);
  }
  /// The bits of a float, for a signed word.
  Ref as_float(Ref word) {
    return code_.cast(LLVMBitCast, code_.cast(LLVMSIToFP, word, Code::shaped(code_.scalar_type(Elem::f32), a_)),
                      LLVMTypeOf(a_));
  }

  Ref leading_zeros() {
    // A zero 8 bits below the first one keeps the conversion from rounding up to the next power.
    Ref thinned = code_.binary(LLVMAnd, a_, code_.invert(code_.binary(LLVMLShr, a_, number(8))));
    Ref count = code_.binary(LLVMSub, number(127 + 31), code_.binary(LLVMLShr, as_float(thinned), number(23)));
    return code_.intrinsic("llvm.smin", {code_.intrinsic("llvm.smax", {count, number(0)}), number(32)});
  }

  Ref trailing_zeros() {
    Ref lowest = as_float(code_.binary(LLVMAnd, a_, code_.binary(LLVMSub, number(0), a_)));
    Ref exponent = code_.binary(LLVMLShr, code_.binary(LLVMShl, lowest, number(1)), number(24));
    return code_.intrinsic("llvm.umin", {code_.binary(LLVMSub, exponent, number(127)), number(32)});
  }

  Ref multiply_high() {
    // LLVM 19 would widen a quotient that leads to a factor, and then call a function to divide 128 bits.
    Ref b = bits_ == 64 && LLVMIsConstant(b_) == 0 ? code_.frozen(b_) : b_;
    Ref a = bits_ == 64 && LLVMIsConstant(a_) == 0 ? code_.frozen(a_) : a_;
    Ref wide_a = code_.resize(a, 2 * bits_, is_signed_), wide_b = code_.resize(b, 2 * bits_, is_signed_);
    Ref product = code_.binary(LLVMMul, wide_a, wide_b);
    return code_.resize(code_.binary(LLVMLShr, product, Code::number_like(product, bits_)), bits_, false);
  }

  /// LLVM takes six instructions for the high half of a product of words.
  Ref divide_small() {
    const std::int64_t divisor = operation_.small_divisor, largest = operation_.largest_dividend;
    for (int shift = 1; shift < 32; ++shift) {
      const std::int64_t power = std::int64_t{1} << shift, factor = power / divisor + 1;
      if ((factor * divisor - power) * largest < power && factor * largest >> 32 == 0)
        return code_.binary(LLVMLShr, code_.binary(LLVMMul, a_, number(factor)), number(shift));
    }
    // (a + 1/2) / b is further from any integer than the roundings can move it.
    Ref real = code_.cast(LLVMSIToFP, a_, Code::shaped(code_.scalar_type(Elem::f32), a_));
    const double inverse = 1 / static_cast<double>(divisor);
    real = code_.intrinsic("llvm.fmuladd", {real, Code::real_like(real, inverse), Code::real_like(real, inverse / 2)});
    return code_.frozen(code_.cast(LLVMFPToSI, real, LLVMTypeOf(a_)));
  }

  Ref divide(bool wants_quotient) {
    if (operation_.small_divisor != 0) {
      Ref quotient = divide_small();
      return wants_quotient ? quotient : code_.binary(LLVMSub, a_, code_.binary(LLVMMul, quotient, b_));
    }
    const bool as_signed = is_signed_ && !operation_.natural_operands;
    const LLVMOpcode opcode = wants_quotient ? (as_signed ? LLVMSDiv : LLVMUDiv) : (as_signed ? LLVMSRem : LLVMURem);
    if (operation_.safe_divisor) return code_.binary(opcode, a_, b_);
    // The processor traps on 0, and on INT_MIN / -1. Dividing by 1 instead gives the right remainder for both.
    Ref is_zero = code_.compare(LLVMIntEQ, b_, number(0));
    Ref negates = as_signed ? code_.compare(LLVMIntEQ, b_, number(-1)) : Code::zero_like(is_zero);
    Ref result = code_.binary(opcode, a_, code_.select(code_.binary(LLVMOr, is_zero, negates), number(1), b_));
    if (!wants_quotient) return result;
    return code_.select(is_zero, number(0), code_.select(negates, code_.binary(LLVMSub, number(0), a_), result));
  }

  Code& code_;
  const KernelSettings& settings_;
  Operation operation_;
  bool is_signed_;
  int bits_;
  Ref a_, b_, c_;
};

}  // namespace

Ref emit_operation(Code& code, const KernelSettings& settings, Operation operation, std::span<const Ref> operands) {
  return Arithmetic(code, settings, operation, operands).emit();
}

}  // namespace cubelet::cpu
