// Where each lane has 16 bytes of its own in memory, those move whole, and are transposed in registers.
#pragma once

#include "emit/llvm/code.hpp"

namespace cubelet::cpu {

inline constexpr int block_bytes = 16;

/// Of a block of 2 or 4 scalars for each lane, a vector for each component.
std::vector<Ref> components_of(Code& code, std::span<const Ref> blocks);
/// The reverse, which stores each lane's block at its place.
void store_blocks(Code& code, const std::vector<Ref>& components, std::span<const Ref> places);

}  // namespace cubelet::cpu
