// What the demo's kernels and its plain loops agree on.
#pragma once

#include <array>

#include "../common/picture.hpp"

namespace demo {

using example::Pixel;

/// The Julia set of z^2 + c.
inline constexpr float c_real = -0.7269f, c_imaginary = 0.1889f;
inline constexpr float view_width = 1.0f;
inline constexpr int max_rounds = 300;

inline constexpr std::array<float, 5> blur_weights = {1 / 16.0f, 4 / 16.0f, 6 / 16.0f, 4 / 16.0f, 1 / 16.0f};
/// A gradient of this size draws a black line.
inline constexpr float full_ink = 200;

/// A template over the type of its numbers serves the host and a kernel alike.
template <class Unsigned>
Unsigned colour_of(Unsigned rounds) {
  const auto wave = [&](unsigned speed, unsigned phase) {
    Unsigned angle = (rounds * speed + phase) & 255;
    return 255 - angle * (255 - angle) / 80;
  };
  return wave(1, 90) | wave(2, 40) << 8 | wave(1, 220) << 16 | 0xff000000;
}

}  // namespace demo
