#pragma once

namespace bench {

inline constexpr int radius = 2;

/// No two are alike, so that neither contestant can share or separate anything.
constexpr float weight(int dy, int dx) {
  return static_cast<float>((dy + radius) * (2 * radius + 1) + dx + radius + 3);
}

/// The filter on a square image, clamped to its edge.
void filter_with_loops(const float* image, float* out, int side);

}  // namespace bench
