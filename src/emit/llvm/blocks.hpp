// Where each lane has 16 bytes of its own in memory, those move whole, and are transposed in registers.
#pragma once

#include "emit/llvm/code.hpp"

namespace cubelet::cpu {

inline constexpr int block_bytes = 16;

/// Reads a block of `width` scalars, 2 or 4, from each of `places`. Gives a vector for each component.
std::vector<Ref> load_blocks(Code& code, LLVMTypeRef scalar, int width, std::span<const Ref> places);
/// The reverse.
void store_blocks(Code& code, const std::vector<Ref>& components, std::span<const Ref> places);

}  // namespace cubelet::cpu
