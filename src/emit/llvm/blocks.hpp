// Where each lane has 16 bytes of its own in memory, those move whole, and are transposed in registers.
#pragma once

#include "emit/llvm/code.hpp"

namespace cubelet::cpu {

inline constexpr int block_bytes = 16;

/// Of a block of 2 or 4 scalars for each lane, a vector for each component.
std::vector<Ref> components_of(Code& code, std::span<const Ref> blocks);
/// The reverse, which stores each lane's block at its place.
void store_blocks(Code& code, const std::vector<Ref>& components, std::span<const Ref> places);

/// Whether vectors of this type that lie side by side had better move as whole registers, and be sorted by these two.
bool sorts_whole_registers(const Target& target, ir::Type type, int lanes);
/// Of a vector with each lane's components side by side, one component.
Ref sort_out(Code& code, Ref whole, int width, int component);
Ref interleave(Code& code, const std::vector<Ref>& components);

}  // namespace cubelet::cpu
