// Pictures and their files, through stb.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace example {

/// Red in the lowest byte, then green, blue and alpha.
using Pixel = std::uint32_t;

struct Picture {
  int width = 0, height = 0;
  std::vector<Pixel> pixels = {};  ///< Row by row, from the top.
};

/// PNG, JPEG, BMP, PNM and others.
Picture read_picture(const std::string& path);
/// PNG or JPEG, by the end of the name.
void write_picture(const std::string& path, const Picture& picture);

}  // namespace example
