// What the threads that share a tally do around their updates. See runtime/host/tallies.hpp.
#include <algorithm>

#include "emit/llvm/body.hpp"

namespace cubelet::cpu {

using passes::Tally;
using passes::TallyUse;

/// Null unless the memory is a tally.
Ref Body::use_of_tally(std::uint64_t memory) {
  const auto tally = std::ranges::find(variant_.tallies, binding_of(memory), &Tally::binding);
  if (tally == variant_.tallies.end()) return nullptr;
  const std::size_t position = kernel_.memories_in(ir::Space::global).size() + (tally - variant_.tallies.begin());
  return code_.at_entry([&] { return buffer_at(position); });
}

void Body::count_for_tally(std::uint64_t memory, std::int64_t looks) {
  Ref use = use_of_tally(memory);
  if (use == nullptr) return;
  Ref counter = code_.byte_offset(use, offsetof(TallyUse, looks));
  code_.store(code_.binary(LLVMAdd, code_.load(code_.integer_type(64), counter), code_.integer(64, looks)), counter);
}

bool Body::locks_pages(std::uint64_t memory) const {
  const auto tally = std::ranges::find(variant_.tallies, binding_of(memory), &Tally::binding);
  return tally != variant_.tallies.end() && tally->locks_pages != 0;
}

/// Holds the locks of up to a page of bytes. Of two it takes the lower first, so that no threads wait for each other.
void Body::emit_under_lock(std::uint64_t memory, Ref start, std::int64_t bytes, const std::function<void()>& update) {
  const auto number = [&](std::int64_t value) { return code_.integer(64, value); };
  const auto lock_of = [&](std::int64_t byte) {
    Ref address = code_.cast(LLVMPtrToInt, code_.byte_offset(start, byte), code_.integer_type(64));
    Ref page = code_.binary(LLVMUDiv, address, number(TallyUse::page_bytes));
    return code_.binary(LLVMURem, page, number(TallyUse::lock_count));
  };
  Ref locks = code_.load(code_.pointer_type(), code_.byte_offset(use_of_tally(memory), offsetof(TallyUse, locks)));
  Ref first = lock_of(0), last = lock_of(bytes - 1), open = code_.integer(32, 0);
  const auto for_each_lock = [&](const auto& visit) {
    const auto place = [&](const char* pick) {
      return code_.offset(locks, code_.integer_type(8 * sizeof(TallyUse::Lock)), code_.intrinsic(pick, {first, last}));
    };
    visit(place("llvm.umin"));
    code_.if_else(code_.likely(code_.compare(LLVMIntEQ, first, last)), [] {}, [&] { visit(place("llvm.umax")); });
  };
  const auto wait_for = [&](Ref lock) {
    code_.repeat([&] {
      if (code_.target.isa != Isa::neon) code_.target_intrinsic("llvm.x86.sse2.pause", {});
      Ref seen = code_.load(LLVMTypeOf(open), lock);
      LLVMSetOrdering(seen, LLVMAtomicOrderingMonotonic);
      return code_.compare(LLVMIntNE, seen, open);
    });
  };
  for_each_lock([&](Ref lock) {
    code_.repeat([&] {
      Ref before = LLVMBuildAtomicRMW(code_.builder, LLVMAtomicRMWBinOpXchg, lock, code_.integer(32, 1),
                                      LLVMAtomicOrderingAcquire, 0);
      Ref was_open = code_.compare(LLVMIntEQ, before, open);
      code_.if_else(code_.likely(was_open), [] {}, [&] { wait_for(lock); });
      return code_.invert(was_open);
    });
  });
  update();
  for_each_lock([&](Ref lock) { LLVMSetOrdering(code_.store(open, lock), LLVMAtomicOrderingRelease); });
  count_for_tally(memory, Tally::looks_in_lock);
}

}  // namespace cubelet::cpu
