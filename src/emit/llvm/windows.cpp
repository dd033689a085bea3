// With AVX2, eight words share a window of two registers, and four narrower scalars one of a block. With AVX-512,
// sixteen lanes share two or four registers.
#include "emit/llvm/windows.hpp"

#include "emit/llvm/blocks.hpp"
#include "emit/llvm/permutes.hpp"

namespace cubelet::cpu {
namespace {

constexpr int words = 8, wide_words = 16;

}  // namespace

std::optional<WindowShape> shape_of_windows(const Target& target, int scalar_bytes, int count) {
  if ((target.isa != Isa::avx2 && target.isa != Isa::avx512) || scalar_bytes > 4 || count % words != 0)
    return std::nullopt;
  if (count % wide_words == 0 && has_wide_permutes(target, scalar_bytes))
    return WindowShape{wide_words, (scalar_bytes == 1 ? 8 : 4) * wide_words};
  return scalar_bytes == 4 ? WindowShape{words, 2 * words} : WindowShape{4, block_bytes / scalar_bytes};
}

// A lane that fits passes its check, so a mask that says no more than that is needless.
Windows::Windows(Code& code, const Access& access)
    : code_(code),
      access_(access),
      mask_(access.last_position != nullptr ? nullptr : access.mask),
      shape_(shape_of_windows(code.target, access.scalar_bytes, length_of(access.positions)).value()) {
  const int count = length_of(access.positions), length = shape_.length, group = shape_.lanes;
  const int in_register = std::max(group, words);
  Ref last = code.binary(LLVMSub, access.memory_length, code.integer(32, length));
  // Loads from several rows then share all the work on vectors.
  const bool has_row = mask_ == nullptr && access.row != nullptr;
  Ref positions = has_row ? access.positions_in_row : access.positions;
  Ref firsts = code.shuffle(positions, sequence(count, [&](int i) { return i / group * group; }));
  if (!has_row)
    firsts = code.intrinsic(mask_ == nullptr ? "llvm.umin" : "llvm.smin", {firsts, code.splat(last, count)});
  if (mask_ != nullptr) firsts = code.intrinsic("llvm.smax", {firsts, Code::zero_like(firsts)});
  picks_ = code.binary(LLVMSub, positions, firsts);

  Ref on = code.zero_unless(mask_, picks_), together = code.slice(on, 0, in_register);
  for (int first = in_register; first < count; first += in_register)
    together = code.binary(LLVMOr, together, code.slice(on, first, in_register));
  const auto has_any = [&](int bits) {
    Ref wanted = Code::number_like(together, bits);
    if (in_register == wide_words) {
      Ref some = code.binary(LLVMAnd, together, wanted);
      return code.any(code.compare(LLVMIntNE, some, Code::zero_like(some)));
    }
    // LLVM would compare 256 bits in scalars, if the branch is in another block.
    Ref has_none = code.target_intrinsic("llvm.x86.avx.ptestz.256", {together, wanted});
    return code.compare(LLVMIntEQ, has_none, Code::zero_like(has_none));
  };
  tests_ = {code.binary(LLVMAnd, code.invert(has_any(-length)), code.compare(LLVMIntSGE, last, Code::zero_like(last)))};
  if (!picks_in_blocks()) needs_upper_half_ = has_any(length / 2);
  for (int first = 0; first < count; first += group) {
    Ref start = code.extract(firsts, first);
    if (has_row) {
      start = code.binary(LLVMAdd, start, access.row);
      tests_.push_back(code.compare(LLVMIntULE, start, last));
    }
    starts_.push_back(start);
  }
}

void Windows::go_unless_fit(Block otherwise) {
  for (Ref holds : tests_) {
    Block next = code_.add_block();
    code_.branch(code_.likely(holds), next, otherwise);
    code_.resume(next);
  }
}

Ref Windows::address_of_window(int lane) {
  return code_.offset(access_.memory, access_.scalar, code_.resize(starts_[lane / shape_.lanes], 64, false));
}

bool Windows::picks_in_blocks() const { return shape_.lanes < words; }

/// A narrow scalar is picked by the low part of its lane's word, and arrives there.
Ref Windows::pick_from_window(int first, int length) {
  LLVMTypeRef scalar = code_.integer_type(8 * access_.scalar_bytes);
  Ref picks = code_.slice(picks_, first, shape_.lanes);
  Ref window = code_.load(LLVMVectorType(scalar, length), address_of_window(first));
  Ref parts = code_.cast(LLVMBitCast, picks, LLVMVectorType(scalar, 4 * shape_.lanes / access_.scalar_bytes));
  return code_.cast(LLVMBitCast, pick_from_table(code_, window, parts), LLVMTypeOf(picks));
}

Ref Windows::pick_from_blocks(int first) {
  LLVMTypeRef block = code_.vector_type(Elem::u8, block_bytes);
  Ref lower = code_.load(block, address_of_window(first)), upper = code_.load(block, address_of_window(first + 4));
  Ref blocks = code_.concatenate({lower, upper}), picks = code_.slice(picks_, first, words), bytes = picks;
  const auto shifted = [&](int bits) { return code_.binary(LLVMShl, picks, Code::number_like(picks, bits)); };
  if (access_.scalar_bytes == 2) bytes = code_.binary(LLVMOr, shifted(1), shifted(9));
  // A byte whose top bit is set picks 0.
  bytes = code_.binary(LLVMOr, bytes, Code::number_like(picks, access_.scalar_bytes == 2 ? 0x80800100 : 0x80808000));
  Ref picked =
      code_.target_intrinsic("llvm.x86.avx2.pshuf.b", {blocks, code_.cast(LLVMBitCast, bytes, LLVMTypeOf(blocks))});
  return code_.cast(LLVMBitCast, picked, LLVMTypeOf(picks));
}

Ref Windows::load() {
  const int count = length_of(access_.positions);
  Ref result = code_.variable(Code::zero_like(picks_));
  const auto pick_all = [&](int length) {
    std::vector<Ref> parts;
    for (int first = 0; first < count; first += length_of(parts[0]))
      parts.push_back(picks_in_blocks() ? pick_from_blocks(first) : pick_from_window(first, length));
    code_.set(result, code_.concatenate(parts));
  };
  if (needs_upper_half_ != nullptr) {
    code_.if_else(needs_upper_half_, [&] { pick_all(shape_.length); }, [&] { pick_all(shape_.length / 2); });
  } else {
    pick_all(shape_.length);
  }
  Ref picked = code_.zero_unless(mask_, code_.get(result));
  return code_.cast(LLVMBitCast, code_.resize(picked, 8 * access_.scalar_bytes, false),
                    LLVMVectorType(access_.scalar, count));
}

}  // namespace cubelet::cpu
