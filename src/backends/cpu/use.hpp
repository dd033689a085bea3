#pragma once

namespace cubelet::cpu {

/// Who will launch a compiled kernel, and which of its `Conditions` it may have.
struct Use {
  /// Any program may, which gives it only its arguments. The runtime also looks after tallies.
  bool is_exported = false;
  bool premise = false, whole_pixels = false, regrid = false, in_range = false;
  bool small_sizes = false;  ///< They may get a variant.
};

inline constexpr Use exported = {.is_exported = true}, any_launch = {};
inline constexpr Use usual_launch = {
    .premise = true, .whole_pixels = true, .regrid = true, .in_range = true, .small_sizes = true};

}  // namespace cubelet::cpu
