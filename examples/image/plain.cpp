#include "plain.hpp"

#include <algorithm>
#include <cmath>

using example::Picture, example::Pixel;

namespace plain {
namespace {

int channel(Pixel pixel, int which) { return static_cast<int>(pixel >> 8 * which & 255); }
int brightness(Pixel pixel) {
  return (77 * channel(pixel, 0) + 150 * channel(pixel, 1) + 29 * channel(pixel, 2)) / 256;
}

/// `value(near, which)` gives each colour's channel, and `near(dy, dx)` a neighbour of its pixel.
template <class Value>
Picture recoloured(const Picture& old, Value value) {
  Picture picture{old.width, old.height};
  for (std::int64_t y = 0; y < old.height; ++y) {
    for (std::int64_t x = 0; x < old.width; ++x) {
      const auto near = [&](int dy, int dx) {
        return old.pixels[std::clamp<std::int64_t>(y + dy, 0, old.height - 1) * old.width +
                          std::clamp<std::int64_t>(x + dx, 0, old.width - 1)];
      };
      Pixel pixel = near(0, 0) & 0xff000000;
      for (int which = 0; which < 3; ++which) pixel |= std::clamp<int>(value(near, which), 0, 255) << 8 * which;
      picture.pixels.push_back(pixel);
    }
  }
  return picture;
}

}  // namespace

Picture blur(const Picture& picture) {
  return recoloured(picture, [](const auto& near, int which) {
    constexpr double weights[] = {0.375, 0.25, 0.0625};
    double sum = 0;
    for (int dy = -2; dy <= 2; ++dy) {
      for (int dx = -2; dx <= 2; ++dx)
        sum += weights[std::abs(dy)] * weights[std::abs(dx)] * channel(near(dy, dx), which);
    }
    return std::lround(sum);
  });
}

Picture edges(const Picture& picture) {
  return recoloured(picture, [](const auto& near, int which) {
    int across = 0, down = 0;
    for (int k = -1; k <= 1; ++k) {
      across += (2 - k * k) * (channel(near(k, 1), which) - channel(near(k, -1), which));
      down += (2 - k * k) * (channel(near(1, k), which) - channel(near(-1, k), which));
    }
    return static_cast<int>(std::sqrt(across * across + down * down));
  });
}

Picture equalise(const Picture& picture) {
  std::vector<std::uint8_t> sorted;
  for (const Pixel pixel : picture.pixels) sorted.push_back(brightness(pixel));
  std::ranges::sort(sorted);
  const auto darkest = std::ranges::upper_bound(sorted, sorted[0]);
  if (darkest == sorted.end()) return picture;
  return recoloured(picture, [&](const auto& near, int which) {
    const int old = brightness(near(0, 0));
    const auto level = 255 * (std::ranges::upper_bound(sorted, old) - darkest) / (sorted.end() - darkest);
    return channel(near(0, 0), which) + level - old;
  });
}

}  // namespace plain
