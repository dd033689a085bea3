// Compiles a generated kernel as C++ into a shared library, once for each text.
#pragma once

#include <string>

namespace shim {

struct Compiled {
  std::string path;  ///< Empty if it failed.
  std::string log;
};

/// `source` includes its dialect's built-ins, relative to this folder.
Compiled compile_for_host(const std::string& source);

}  // namespace shim
