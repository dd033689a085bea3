// Loads and stores of a whole gang, each by the quickest means that its addresses allow.
#pragma once

#include "emit/llvm/code.hpp"
#include "emit/llvm/slow_path.hpp"
#include "passes/lanes/likely.hpp"

namespace cubelet::cpu {

using passes::Likely;

/// Scratch memory has this many spare bytes at each end.
inline constexpr int scratch_margin = 512;

/// The scalars that a gang reads or writes, one for each component of each lane.
struct Access {
  LLVMTypeRef scalar = nullptr;
  int scalar_bytes = 0;
  Ref base = nullptr;
  /// Where each scalar is, counted from `base`: either numbers, of which the least is 0, or a vector of integers.
  std::vector<std::int64_t> offsets = {};
  Ref positions = nullptr;  ///< If a lane is off, `base` itself must be readable, or `last_position`.
  /// If given, the scalars that are off are those above it, and the one at it can be read.
  Ref last_position = nullptr;
  int position_bytes = 0;  ///< What one of them stands for, if that is less than a scalar.
  /// May be empty. Gives where each scalar is, more cheaply than `positions` do, from the type that those count.
  std::function<std::vector<Ref>(LLVMTypeRef)> emit_places = {};
  /// If given, the first position as an i64, and how far each is from the one before.
  Ref first_position = nullptr, position_step = nullptr;
  /// If given, all of the memory, and how many scalars that is as an i32. Windows of it are worth trying.
  Ref memory = nullptr, memory_length = nullptr;
  /// If given, an i32 that all `positions` have in common, and what is left of them.
  Ref row = nullptr, positions_in_row = nullptr;
  Ref likely_step = nullptr;     ///< If given, an i32: how far each position is from the one before, unless it wraps.
  Ref mask = nullptr;            ///< For each scalar.
  bool is_mask_regular = false;  ///< It follows from positions, so branches on it are foreseen.
  bool may_alternate = false;    ///< The mask may well have every other lane on.
  bool may_be_prefix = false;    ///< The mask may well have just the first few lanes on.
  int width = 1;                 ///< So many scalars in a row are one lane's, and lie side by side.
  /// All of it is in scratch memory or its margins, which no other thread sees.
  bool is_private = false;
  bool is_global = false;  ///< It is in a buffer, and so may be in no cache.
  /// If given, an i64: the store streams if none of these bits is set in its address.
  Ref bits_against_streaming = nullptr;
  int stream_alignment = 0;
  Likely pattern = Likely::data;                      ///< Of `positions`.
  std::function<void(SlowPath)> note_slow_path = {};  ///< May be empty.
};

/// A scalar that is masked off reads as 0, unless the access is private.
Ref emit_load(Code& code, const Access& access);
/// Where each scalar is. One that is masked off is at a readable place if `positions` are given.
std::vector<Ref> emit_addresses(Code& code, const Access& access);
/// Of several scalars with one address, the last is stored.
void emit_store(Code& code, const Access& access, Ref values);

inline constexpr std::int64_t zero_page_fields = 1024;
/// Read-only zeros, enough for any one value after `zero_page_fields` bytes.
Ref zero_page(Code& code);

}  // namespace cubelet::cpu
