#pragma once

#include <functional>

#include "backends/cudalike/api.hpp"
#include "runtime/backend.hpp"

namespace cubelet::cudalike {

/// What is known of a GPU without a context, so that looking costs it no memory.
struct Candidate {
  std::string name;
  std::string why_unusable = {};  ///< Empty if Cubelet can use it.
};

struct Survey {
  std::string why_no_driver;  ///< Empty if it was loaded.
  const char* why_none;       ///< For a driver that finds no GPU.
  std::function<Candidate(int index)> look_at;
  std::function<void()> load_compiler;  ///< Throws if there is none.
};

/// A GPU that cannot be used keeps its place beside those that can, so that the numbers are the driver's own.
backend::Discovery discover(const DriverApi& api, const Survey& survey);

}  // namespace cubelet::cudalike
