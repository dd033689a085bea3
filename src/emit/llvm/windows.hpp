// Lanes whose addresses are near each other can load a window of memory together, and each pick from it.
#pragma once

#include "emit/llvm/access.hpp"

namespace cubelet::cpu {

/// Whether that is quicker than a gather of so many scalars.
bool has_quick_windows(const Target& target, int scalar_bytes, int count);

inline constexpr int longest_window = 16;  ///< In words.

/// One or two registers with the first `reach` words of a memory, and zeros for those past its `length`.
Ref load_table(Code& code, Ref memory, Ref length, int reach);
Ref pick_from_table(Code& code, Ref table, Ref positions);

class Windows {
 public:
  /// For a load that has `positions` and `memory`.
  Windows(Code& code, const Access& access);

  /// Goes on if each lane that is on lies in its window, and every window in the memory.
  void go_unless_fit(Block otherwise);
  Ref load();

 private:
  Ref pick_words(int first, bool from_one_register);
  Ref pick_narrow(int first);
  Ref address_of_window(int lane);

  Code& code_;
  const Access& access_;
  Ref mask_;
  int group_;  ///< So many lanes share a window.
  std::vector<Ref> starts_, tests_;
  Ref picks_, needs_two_registers_ = nullptr;
};

}  // namespace cubelet::cpu
