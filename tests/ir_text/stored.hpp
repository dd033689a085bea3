#pragma once

#include <fstream>
#include <sstream>
#include <string>

namespace cubelet {

/// `path` starts at this folder.
inline std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(CUBELET_TEST_FOLDER + path, std::ios::binary).rdbuf();
  return text.str();
}

/// A kernel that uses every kind of line in version 1 of the format. The file must stay as it is.
inline std::string stored_text() { return read_file("/version_1.ir"); }

/// `text` with the first `from` replaced. Throws if there is none.
inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

}  // namespace cubelet
