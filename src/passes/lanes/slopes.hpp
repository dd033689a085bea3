// How fast integers change with others, as far as sums and products tell. Wrapping is ignored.
#pragma once

#include <functional>

#include "ir/rewriter.hpp"

namespace cubelet::passes {

struct Slope {
  enum Kind : std::uint8_t { number, unknown_number, irregular } kind = number;
  std::int64_t value = 0;

  bool is(std::int64_t wanted) const { return kind == number && value == wanted; }
};

/// The slope of each value. Those for which `is_variable` holds have the slope 1. Whatever is loaded
/// from an address that changes is irregular, and so is what is read from a variable of the kernel.
std::vector<Slope> find_slopes(const ir::Kernel& kernel, const std::function<bool(ir::Value)>& is_variable);

/// Whether a real loop holds no other, nothing that makes units meet, and no jump.
bool is_plain_loop(const ir::Kernel& kernel, ir::Value loop);

/// Emits a round of `loop` in which a flat cube's units take the positions from `first` on, as far as `end`, and then
/// wait for each other. `first` is not negative, and is below `end`.
void emit_round_of_cube(ir::Rewriter& out, ir::Value loop, ir::Value first, ir::Value end);

}  // namespace cubelet::passes
