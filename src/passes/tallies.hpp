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
  std::uint8_t unused = 0;
};

inline constexpr std::size_t most_tallies = 8;

/// The buffers that get nothing but one kind of atomic update, whose results nobody uses.
std::vector<Tally> find_tallies(const ir::Kernel& kernel);

}  // namespace cubelet::passes
