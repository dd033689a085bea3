#include "picture.hpp"

#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <cctype>
#include <fstream>
#include <memory>
#include <stdexcept>

namespace example {

Picture read_picture(const std::string& path) {
  Picture picture;
  const std::unique_ptr<void, void (*)(void*)> data(
      stbi_load(path.c_str(), &picture.width, &picture.height, nullptr, 4), stbi_image_free);
  if (!data) {
    const char* const why = stbi_failure_reason();
    throw std::runtime_error("cannot read the picture " + path + ": " +
                             (why != nullptr && *why ? why : "it is damaged"));
  }
  const auto* const pixels = static_cast<const Pixel*>(data.get());
  picture.pixels.assign(pixels, pixels + std::ptrdiff_t{picture.width} * picture.height);
  return picture;
}

void write_picture(const std::string& path, const Picture& picture) {
  const auto refuse_unless = [&](bool holds, const std::string& why) {
    if (!holds) throw std::runtime_error("cannot write the picture " + path + why);
  };
  std::string name = path;
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const bool is_png = name.ends_with(".png");
  refuse_unless(is_png || name.ends_with(".jpg") || name.ends_with(".jpeg"), ": its name must end in .png or .jpg");
  refuse_unless(is_png || std::max(picture.width, picture.height) <= 65535, ": a JPEG's sides are at most 65535");
  refuse_unless(picture.pixels.size() <= 200'000'000, ": stb writes at most 200 million pixels");

  // stb's own functions for files do not notice a full disk.
  std::ofstream file(path, std::ios::binary);
  const auto put = [](void* to, void* bytes, int count) {
    static_cast<std::ofstream*>(to)->write(static_cast<char*>(bytes), count);
  };
  const auto& [width, height, pixels] = picture;
  const int is_done = is_png ? stbi_write_png_to_func(put, &file, width, height, 4, pixels.data(), 0)
                             : stbi_write_jpg_to_func(put, &file, width, height, 4, pixels.data(), 92);
  refuse_unless(is_done != 0 && file.flush(), "");
}

}  // namespace example
