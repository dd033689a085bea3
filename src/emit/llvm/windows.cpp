// Eight words share a window of two registers, and four narrower scalars one of a block.
#include "emit/llvm/windows.hpp"

#include "emit/llvm/blocks.hpp"

namespace cubelet::cpu {
namespace {

constexpr int words = 8;

/// From one register, or from two if there is an `upper` one.
Ref permute(Code& code, Ref picks, Ref lower, Ref upper) {
  const auto pick_from = [&](Ref half) { return code.target_intrinsic("llvm.x86.avx2.permd", {half, picks}); };
  Ref from_lower = pick_from(lower);
  if (upper == nullptr) return from_lower;
  Ref from_upper = pick_from(upper);
  return code.select(code.binary(LLVMShl, picks, Code::number_like(picks, 28)), from_upper, from_lower);
}

}  // namespace

bool has_quick_windows(const Target& target, int scalar_bytes, int count) {
  const bool can_pick = target.isa == Isa::avx2 || target.isa == Isa::avx512;
  return can_pick && count % words == 0 && (scalar_bytes < 4 || (scalar_bytes == 4 && target.isa == Isa::avx2));
}

Ref load_table(Code& code, Ref memory, Ref length, int reach) {
  const int count = reach <= words ? words : longest_window;
  LLVMTypeRef type = code.vector_type(Elem::i32, count);
  Ref positions = Code::integers(LLVMTypeOf(length), sequence(count, [](int i) { return i; }));
  Ref are_inside = code.compare(LLVMIntSLT, positions, code.splat(length, count));
  return code.intrinsic("llvm.masked.load", {memory, code.integer(32, 4), are_inside, LLVMConstNull(type)},
                        {type, code.pointer_type()});
}

Ref pick_from_table(Code& code, Ref table, Ref positions) {
  Ref lower = code.slice(table, 0, words), upper = length_of(table) > words ? code.slice(table, words, words) : nullptr;
  std::vector<Ref> parts;
  for (int first = 0; first < length_of(positions); first += words)
    parts.push_back(permute(code, code.slice(positions, first, words), lower, upper));
  return code.concatenate(parts);
}

// A lane that fits passes its check, so a mask that says no more than that is needless.
Windows::Windows(Code& code, const Access& access)
    : code_(code),
      access_(access),
      mask_(access.last_position != nullptr ? nullptr : access.mask),
      group_(access.scalar_bytes == 4 ? words : 4) {
  const int count = length_of(access.positions);
  const int length = access.scalar_bytes == 4 ? longest_window : block_bytes / access.scalar_bytes;
  Ref last = code.binary(LLVMSub, access.memory_length, code.integer(32, length));
  // Loads from several rows then share all the work on vectors.
  const bool has_row = mask_ == nullptr && access.row != nullptr;
  Ref positions = has_row ? access.positions_in_row : access.positions;
  Ref firsts = code.shuffle(positions, sequence(count, [&](int i) { return i / group_ * group_; }));
  if (!has_row)
    firsts = code.intrinsic(mask_ == nullptr ? "llvm.umin" : "llvm.smin", {firsts, code.splat(last, count)});
  if (mask_ != nullptr) firsts = code.intrinsic("llvm.smax", {firsts, Code::zero_like(firsts)});
  picks_ = code.binary(LLVMSub, positions, firsts);

  Ref on = code.zero_unless(mask_, picks_), together = code.slice(on, 0, words);
  for (int first = words; first < count; first += words)
    together = code.binary(LLVMOr, together, code.slice(on, first, words));
  Ref beyond = code.binary(LLVMAnd, together, Code::number_like(together, -length));
  beyond = code.cast(LLVMBitCast, beyond, code.integer_type(32 * words));
  tests_ = {code.binary(LLVMAnd, code.compare(LLVMIntEQ, beyond, Code::zero_like(beyond)),
                        code.compare(LLVMIntSGE, last, Code::zero_like(last)))};
  if (access.scalar_bytes == 4)
    needs_two_registers_ = code.any(code.binary(LLVMShl, together, Code::number_like(together, 28)));
  for (int first = 0; first < count; first += group_) {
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
  return code_.offset(access_.memory, access_.scalar, code_.resize(starts_[lane / group_], 64, false));
}

Ref Windows::pick_words(int first, bool from_one_register) {
  Ref picks = code_.slice(picks_, first, words), window = address_of_window(first);
  Ref lower = code_.load(LLVMTypeOf(picks), window);
  Ref upper = from_one_register ? nullptr : code_.load(LLVMTypeOf(picks), code_.byte_offset(window, 4 * words));
  return permute(code_, picks, lower, upper);
}

Ref Windows::pick_narrow(int first) {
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
  const auto pick_all = [&](bool from_one_register) {
    std::vector<Ref> parts;
    for (int first = 0; first < count; first += words)
      parts.push_back(access_.scalar_bytes == 4 ? pick_words(first, from_one_register) : pick_narrow(first));
    code_.set(result, code_.concatenate(parts));
  };
  if (needs_two_registers_ != nullptr) {
    code_.if_else(needs_two_registers_, [&] { pick_all(false); }, [&] { pick_all(true); });
  } else {
    pick_all(false);
  }
  Ref picked = code_.zero_unless(mask_, code_.get(result));
  return code_.cast(LLVMBitCast, code_.resize(picked, 8 * access_.scalar_bytes, false),
                    LLVMVectorType(access_.scalar, count));
}

}  // namespace cubelet::cpu
