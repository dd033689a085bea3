// What every contestant's kernels have in common. OpenCL gets these as macros.
#pragma once

namespace bench {

inline constexpr float saxpy_factor = 0.75f;
inline constexpr int tree_size = 256;
inline constexpr int tile = 16;
inline constexpr int max_rounds = 256;
/// The picture shows the square of this side whose corner is here.
inline constexpr float view_left = -2.0f, view_top = -1.25f, view_side = 2.5f;
inline constexpr float softening = 0.015625f;

struct Body {
  float x, y, z, mass;
};

}  // namespace bench
