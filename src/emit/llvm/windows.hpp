// Lanes whose addresses are near each other can load a window of memory together, and each pick from it.
#pragma once

#include "emit/llvm/access.hpp"

namespace cubelet::cpu {

struct WindowShape {
  int lanes;   ///< That share a window.
  int length;  ///< In scalars.

  /// From one lane's position to the next.
  int longest_step() const { return (length - 1) / (lanes - 1); }
};

/// Nothing unless windows are quicker than a gather of so many scalars.
std::optional<WindowShape> shape_of_windows(const Target& target, int scalar_bytes, int count);

class Windows {
 public:
  /// For a load that has `positions` and `memory`.
  Windows(Code& code, const Access& access);

  /// Goes on if each lane that is on lies in its window, and every window in the memory.
  void go_unless_fit(Block otherwise);
  Ref load();

 private:
  bool picks_in_blocks() const;
  Ref pick_from_window(int first, int length);
  Ref pick_from_blocks(int first);
  Ref address_of_window(int lane);

  Code& code_;
  const Access& access_;
  Ref mask_;
  WindowShape shape_;
  std::vector<Ref> starts_, tests_;
  Ref picks_, needs_upper_half_ = nullptr;
};

}  // namespace cubelet::cpu
