#include "plain.hpp"

#include <algorithm>
#include <cmath>

namespace demo::plain {
namespace {

float channel(Pixel pixel, int which) { return static_cast<float>(pixel >> 8 * which & 255); }

float read(Size size, const std::vector<float>& values, int row, int column) {
  const bool inside = row >= 0 && row < size.height && column >= 0 && column < size.width;
  return inside ? values[row * size.width + column] : 0;
}

}  // namespace

void paint(Size size, std::vector<Pixel>& picture) {
  const float step = view_width / static_cast<float>(size.width);
  const int middle_row = size.height / 2, middle_column = size.width / 2;
  for (int row = 0; row < size.height; ++row) {
    for (int column = 0; column < size.width; ++column) {
      float x = static_cast<float>(column - middle_column) * step, y = static_cast<float>(row - middle_row) * step;
      unsigned rounds = 0;
      for (; rounds < max_rounds && x * x + y * y <= 4; ++rounds) {
        const float next_x = x * x - y * y + c_real;
        y = 2 * x * y + c_imaginary;
        x = next_x;
      }
      picture[row * size.width + column] = colour_of(rounds);
    }
  }
}

void brightness(const std::vector<Pixel>& picture, std::vector<float>& grey) {
  for (std::size_t i = 0; i < picture.size(); ++i) {
    grey[i] = 0.299f * channel(picture[i], 0) + 0.587f * channel(picture[i], 1) + 0.114f * channel(picture[i], 2);
  }
}

void blur(Size size, const std::vector<float>& sharp, std::vector<float>& soft) {
  for (int row = 0; row < size.height; ++row) {
    for (int column = 0; column < size.width; ++column) {
      float total = 0;
      for (int dy = 0; dy < 5; ++dy) {
        for (int dx = 0; dx < 5; ++dx) {
          total += blur_weights[dy] * blur_weights[dx] * read(size, sharp, row + dy - 2, column + dx - 2);
        }
      }
      soft[row * size.width + column] = total;
    }
  }
}

void ink(Size size, const std::vector<Pixel>& picture, const std::vector<float>& grey, std::vector<Pixel>& drawing) {
  for (int row = 0; row < size.height; ++row) {
    for (int column = 0; column < size.width; ++column) {
      const auto at = [&](int dy, int dx) { return read(size, grey, row + dy, column + dx); };
      const float across = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
      const float down = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
      const float light = std::max(1 - std::sqrt(across * across + down * down) / full_ink, 0.0f);
      const Pixel pixel = picture[row * size.width + column];
      Pixel inked = pixel & 0xff000000;
      for (int which = 0; which < 3; ++which) inked |= static_cast<Pixel>(channel(pixel, which) * light) << 8 * which;
      drawing[row * size.width + column] = inked;
    }
  }
}

}  // namespace demo::plain
