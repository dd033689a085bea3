// Buffers that a kernel only adds to, or the like. Since no unit looks at them, their updates may be grouped in any
// way.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// Plain data, which can be stored.
struct Tally {
  /// What updates of a shared tally cost is counted in looks at an element. One that takes a lock costs so many.
  static constexpr std::int64_t looks_in_lock = 32;

  std::uint32_t binding = 0;
  ir::Op combine = ir::Op::add;
  Elem elem = Elem::i32;
  std::uint8_t may_have_gaps = 0;  ///< Which are not its own.
  /// Its updates are of runs of elements. One lock for a run is quicker than an atomic for each element.
  std::uint8_t locks_pages = 0;
};

/// What a thread that shares a tally gives the kernel.
struct TallyUse {
  struct alignas(64) Lock {
    std::uint32_t is_held = 0;
  };
  static constexpr std::int64_t lock_count = 1024, page_bytes = 4096;

  std::int64_t looks = 0;  ///< What its updates have cost.
  Lock* locks = nullptr;   ///< Pages take them in turn.
};

inline constexpr std::size_t most_tallies = 8;

/// The buffers that get nothing but one kind of atomic update, whose results nobody uses.
std::vector<Tally> find_tallies(const ir::Kernel& kernel);

/// Whether lanes that are so far apart have neighbouring elements, or fields of them.
inline bool is_stride_of_run(std::int64_t stride) { return stride > 0 && stride <= 4; }

/// Sets `locks_pages` of those tallies that get only sums of runs from a kernel that was cut into gangs.
void choose_locks(std::span<Tally> tallies, const ir::Kernel& gangs, int lanes);

}  // namespace cubelet::passes
