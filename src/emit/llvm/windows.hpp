// Lanes whose addresses are near each other can load a window of memory together, and each pick from it.
#pragma once

#include "emit/llvm/access.hpp"

namespace cubelet::cpu {

/// Whether that is quicker than a gather of so many scalars.
bool has_quick_windows(const Target& target, int scalar_bytes, int count);

class Windows {
 public:
  /// For a load that has `positions` and `memory`.
  Windows(Code& code, const Access& access);

  /// Whether each lane that is on lies in its window, and every window in the memory.
  Ref fit() const { return fit_; }
  Ref load();

 private:
  Ref pick_words(int first);
  Ref pick_narrow(int first);
  Ref address_of_window(int lane);

  Code& code_;
  const Access& access_;
  Ref mask_, starts_, picks_, fit_;
};

}  // namespace cubelet::cpu
