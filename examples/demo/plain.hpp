// The same work as ordinary loops on one core, compiled with -O3.
#pragma once

#include <vector>

#include "picture.hpp"

namespace demo::plain {

struct Size {
  int width, height;
};

void paint(Size size, std::vector<Pixel>& picture);
void brightness(const std::vector<Pixel>& picture, std::vector<float>& grey);
void blur(Size size, const std::vector<float>& sharp, std::vector<float>& soft);
void ink(Size size, const std::vector<Pixel>& picture, const std::vector<float>& grey, std::vector<Pixel>& drawing);

}  // namespace demo::plain
