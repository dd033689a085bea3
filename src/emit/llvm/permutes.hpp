// Each lane picks one of the scalars that a few registers hold, which is many times quicker than a gather.
#pragma once

#include "emit/llvm/code.hpp"

namespace cubelet::cpu {

/// Whether AVX-512's permutes of whole registers serve scalars of this size. Those of bytes came with VBMI.
bool has_wide_permutes(const Target& target, int scalar_bytes);
/// The most scalars of this size that so many lanes had better pick from than gather. It may be 0.
int longest_table(const Target& target, int scalar_bytes, int lanes);

/// Whole registers with the first `reach` integers of a memory, and zeros for those past its `length`.
Ref load_table(Code& code, Ref memory, Ref length, int scalar_bytes, int reach, int lanes);
/// From integers that fill a power of 2 of registers. Only the low bits of the positions count.
Ref pick_from_table(Code& code, Ref table, Ref positions);

}  // namespace cubelet::cpu
